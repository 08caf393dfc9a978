//! `robots.txt`, by RFC 9309. The robotstxt crate splits it into directives; groups and matching are here.

use std::time::Duration;

use percent_encoding::percent_decode;
use robotstxt::RobotsParseHandler;
use url::{Position, Url};

use crate::model::identity::product_token;

/// The least that the RFC lets a crawler read.
pub const MAX_ROBOTS_BYTES: u64 = 512 << 10;
const PRODUCT_TOKEN: &str = "yearbook";
/// A longer `Crawl-delay` is cut to this. Even so, a host gets under 9,000 requests a month.
const MAX_CRAWL_DELAY: Duration = Duration::from_secs(5 * 60);
/// Longer lines can match no URL that is crawled, and they make the parser panic.
const MAX_LINE_BYTES: usize = 16_000;

/// What one origin's `robots.txt` asks of this crawler. The default asks nothing.
#[derive(Debug, Default)]
pub struct RobotsRules {
    /// The one that takes precedence first.
    rules: Vec<Directive>,
    pub crawl_delay: Duration,
    pub sitemaps: Vec<String>,
}

#[derive(Clone, Debug)]
struct Directive {
    allow: bool,
    line: u32,
    written: String,
    /// The literal parts, between `*`s.
    parts: Vec<String>,
    anchored: bool,
}

impl RobotsRules {
    /// The groups for `yearbook` always apply, and so do those for the robot that a host's `user_agent` names.
    pub fn parse(text: &str, user_agent: Option<&str>) -> Self {
        let lines: Vec<&str> = text
            .lines()
            .flat_map(|line| line.split('\r'))
            .map(|line| if line.len() < MAX_LINE_BYTES { line } else { "" })
            .collect();
        let mut groups = Groups { alias: user_agent.and_then(product_token).map(String::from), ..Groups::default() };
        robotstxt::parse_robotstxt(lines.join("\n").trim_start_matches('\u{feff}'), &mut groups);
        let mut chosen = groups.ours.or(groups.anyones).unwrap_or_default();
        chosen.rules.sort_by_key(|rule| std::cmp::Reverse((rule.length(), rule.allow)));
        Self { sitemaps: groups.sitemaps, ..chosen }
    }

    /// The line that forbids a URL, if one does.
    pub fn forbids(&self, url: &Url) -> Option<String> {
        let path = comparable(&url[Position::BeforePath..Position::AfterQuery]);
        let decisive =
            self.rules.iter().find(|rule| rule.matches(&path)).filter(|rule| !rule.allow && path != "/robots.txt")?;
        Some(format!("line {}, Disallow: {}", decisive.line, decisive.written))
    }
}

impl Directive {
    fn new(allow: bool, line: u32, pattern: &str) -> Self {
        let (body, anchored) = pattern.strip_suffix('$').map_or((pattern, false), |body| (body, true));
        Self { allow, line, written: pattern.into(), parts: body.split('*').map(comparable).collect(), anchored }
    }

    fn length(&self) -> usize {
        self.parts.iter().map(|part| part.len() + 1).sum::<usize>() + usize::from(self.anchored)
    }

    /// Taking each part at its first place is always right, so there is no backtracking.
    fn matches(&self, path: &str) -> bool {
        let Some(rest) = path.strip_prefix(&self.parts[0]) else { return false };
        let Some((last, middle)) = self.parts[1..].split_last() else { return !self.anchored || rest.is_empty() };
        let rest = middle.iter().try_fold(rest, |rest, part| Some(rest.split_once(part.as_str())?.1));
        rest.is_some_and(|rest| if self.anchored { rest.ends_with(last) } else { rest.contains(last) })
    }
}

/// One spelling for each path: unreserved characters plain, delimiters as they were written, and all else escaped.
fn comparable(path: &str) -> String {
    let (mut out, mut rest) = (String::new(), path.as_bytes());
    while let Some(&first) = rest.first() {
        let escaped = rest.get(..3).filter(|code| first == b'%' && code[1..].iter().all(u8::is_ascii_hexdigit));
        let byte = escaped.and_then(|code| percent_decode(code).next()).unwrap_or(first);
        let delimiter = escaped.is_none() && b":/?#[]@!&()+,;=".contains(&byte);
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || delimiter {
            out.push(byte.into());
        } else {
            out += &format!("%{byte:02X}");
        }
        rest = &rest[escaped.map_or(1, <[u8]>::len)..];
    }
    out
}

#[derive(Default)]
struct Groups {
    alias: Option<String>,
    ours: Option<RobotsRules>,
    anyones: Option<RobotsRules>,
    sitemaps: Vec<String>,
    for_us: bool,
    for_anyone: bool,
    /// A `User-agent` line after this starts a new group.
    in_rules: bool,
}

impl Groups {
    fn addressed(&mut self) -> impl Iterator<Item = &mut RobotsRules> {
        self.in_rules = true;
        let (for_us, for_anyone) = (self.for_us, self.for_anyone);
        self.ours.iter_mut().filter(move |_| for_us).chain(self.anyones.iter_mut().filter(move |_| for_anyone))
    }

    fn add(&mut self, allow: bool, line: u32, pattern: &str) {
        for group in self.addressed().filter(|_| !pattern.is_empty()) {
            group.rules.push(Directive::new(allow, line, pattern));
        }
    }
}

impl RobotsParseHandler for Groups {
    fn handle_user_agent(&mut self, _: u32, agent: &str) {
        if std::mem::take(&mut self.in_rules) {
            (self.for_us, self.for_anyone) = (false, false);
        }
        let token =
            agent.split(|c: char| !c.is_ascii_alphabetic() && !matches!(c, '-' | '_')).next().unwrap_or_default();
        if [PRODUCT_TOKEN].into_iter().chain(self.alias.as_deref()).any(|own| token.eq_ignore_ascii_case(own)) {
            self.for_us = true;
            self.ours.get_or_insert_default();
        } else if agent.split_whitespace().next() == Some("*") {
            self.for_anyone = true;
            self.anyones.get_or_insert_default();
        }
    }

    fn handle_allow(&mut self, line: u32, pattern: &str) {
        self.add(true, line, pattern);
    }

    fn handle_disallow(&mut self, line: u32, pattern: &str) {
        self.add(false, line, pattern);
    }

    fn handle_unknown_action(&mut self, _: u32, action: &str, value: &str) {
        let seconds =
            value.parse::<f64>().ok().filter(|seconds| action.eq_ignore_ascii_case("crawl-delay") && *seconds >= 0.0);
        if let Some(seconds) = seconds {
            let delay = Duration::from_secs_f64(seconds.min(MAX_CRAWL_DELAY.as_secs_f64()));
            self.addressed().for_each(|group| group.crawl_delay = delay);
        }
    }

    fn handle_sitemap(&mut self, _: u32, url: &str) {
        self.sitemaps.push(url.into());
    }

    fn handle_robots_start(&mut self) {}

    fn handle_robots_end(&mut self) {}
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn allows(robots: &str, path: &str) -> bool {
        RobotsRules::parse(robots, None).forbids(&format!("http://campus.test{path}").parse().unwrap()).is_none()
    }

    #[test]
    fn the_longest_match_decides_and_allow_wins_a_tie() {
        let robots = "\u{feff}User-agent: *\rDisallow: /a\r\nAllow: /a/open\nDisallow: /*.bak$\nDisallow: /t\nAllow: /t\n\
            Disallow: /%7ejo/\nDisallow: /σ\nDisallow: /x%2Fy\nDisallow: /star%2A\nDisallow: /r\nDisallow:";
        for path in ["/", "/a/open.html", "/n.bak2", "/t", "/x/y", "/stars", "/robots.txt", "/A"] {
            assert!(allows(robots, path), "{path}");
        }
        for path in ["/a", "/%61/b", "/n.bak.bak", "/~jo/", "/%cf%83", "/x%2fy", "/star*"] {
            assert!(!allows(robots, path), "{path}");
        }
    }

    #[test]
    fn our_own_groups_are_joined_and_replace_the_general_one() {
        let robots = "User-agent: *\nDisallow: /\n\nUser-agent: other\nUser-agent: YearBook/2\nDisallow: /a\nCrawl-delay: 9999\n\
            User-agent: yearbooks\nDisallow: /b\nUser-agent: yearbook\nDisallow: /c";
        assert_eq!(["/a", "/b", "/c", "/d"].map(|path| allows(robots, path)), [false, true, false, true]);
        assert_eq!(RobotsRules::parse(robots, None).crawl_delay, MAX_CRAWL_DELAY);
        assert!(allows("User-agent: *\nDisallow: /\nUser-agent: yearbook\nDisallow:", "/a"));
    }

    #[test]
    fn a_long_line_costs_only_itself() {
        assert!(!allows(&format!("User-agent: *\nDisallow: /{}\nDisallow: /a", "é".repeat(20_000)), "/a"));
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn a_pattern_matches_what_its_regex_does(pattern in "/[ab/*]{0,6}\\$?", path in "/[ab/]{0,8}") {
            let regex = regex::Regex::new(&format!("^{}", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(allows(&format!("User-agent: *\nDisallow: {pattern}"), &path), !regex.is_match(&path));
        }

        #[test]
        fn any_text_can_be_parsed(text in "(User-agent: \\*\n|Disallow: |Crawl-delay: |inf|nan|[%é:#\r\n *$a1-]){0,30}") {
            prop_assert!(allows(&text, "/robots.txt"));
        }
    }
}
