//! Sets of URLs that the settings name: by prefix, by path or file name on any host, or by regular expression.

use std::collections::HashSet;

use regex::{Regex, RegexBuilder};
use url::{Position, Url};
use yearbook_formats::media::Purpose;

use super::area::{Area, Areas};
use super::seeds::{web_address, with_no_star_inside};

/// How the pattern of a retired host starts.
pub(crate) const RETIRED: &str = "[retired.";

/// One validated entry of `exclude`, `not_traps` or `not_actions`.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Below(Area),
    Regex(Regex),
}

impl Pattern {
    /// A URL, for it and all below it, or `regex:` and an expression to be found anywhere in a URL. `/calendar/` stands
    /// for that path on any host, and `calendar.php` for that file in any folder.
    pub fn parse(written: &str) -> Result<Self, String> {
        let of_a_path = || path_expression(written).filter(|_| names_no_host(written));
        let kind = match written.strip_prefix("regex:").map(String::from).or_else(of_a_path) {
            Some(expression) => Kind::Regex(
                RegexBuilder::new(&expression).size_limit(1 << 20).build().map_err(|error| error.to_string())?,
            ),
            None => Kind::Below(Area::below(
                &with_no_star_inside(written)
                    .and_then(|()| web_address(written.trim()))
                    .map_err(|problem| format!("{written:?} {problem}, or start a pattern with regex:"))?,
            )),
        };
        Ok(Self { written: written.into(), kind })
    }

    /// All of one host, with or without `www`, and none of its subdomains.
    pub fn of_a_retired_host(root: &Url) -> Self {
        Self {
            written: format!("{RETIRED}{:?}] in the settings", root.authority()),
            kind: Kind::Below(Area::of_one_host(root)),
        }
    }

    /// What the text means if it names a file, for one such as `events.pl` that [`parse`](Self::parse) takes for a host.
    pub fn of_a_file(typed: &str) -> Option<Self> {
        Self::parse(&format!("regex:{}", path_expression(typed)?)).ok()
    }

    /// As the settings have it.
    pub fn written(&self) -> &str {
        &self.written
    }

    /// For a `-` line of a seed list, if it names a path or a file and no host.
    pub(super) fn of_a_line(line: &str, rest: &str) -> Option<Self> {
        let pattern = names_no_host(rest).then(|| Self::parse(rest).ok()).flatten()?;
        Some(Self { written: line.into(), ..pattern })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

/// Whether a text starts with a slash, or with a name whose file extension is no top-level domain.
fn names_no_host(text: &str) -> bool {
    let first = text.trim().split(['/', '?', ';', '*']).next().unwrap_or_default().to_ascii_lowercase();
    let is_a_file = |(_, extension): (&str, &str)| {
        Purpose::of_extension(extension).is_some() && !psl::suffix(first.as_bytes()).is_some_and(|own| own.is_known())
    };
    text.trim().starts_with('/') || first.rsplit_once('.').is_some_and(is_a_file)
}

/// Matches a path and what lies below it, as an [`Area`] does. Without a first slash, it may start in any folder.
fn path_expression(text: &str) -> Option<String> {
    let text = text.trim();
    let rest = text.strip_prefix('/').unwrap_or(text);
    let is_plain = !rest.is_empty() && !text.contains("//") && !rest.contains(char::is_whitespace);
    with_no_star_inside(text).ok().filter(|()| is_plain && !text.starts_with('*'))?;
    let url = Url::parse(&format!("http://host/{rest}")).ok()?;
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let (path, end) = match path.strip_suffix('*') {
        Some(prefix) => (prefix, ""),
        None if url.query().is_some() => (path, ""),
        None => (path.trim_end_matches('/'), "([/?;]|$)"),
    };
    let folders = if text.starts_with('/') { "" } else { "(/[^?]*)?" };
    Some(format!("(?i)^https?://[^/]*{folders}{}{end}", regex::escape(path)))
}

/// A set of patterns. Two sets are equal if they were written the same.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    written: Vec<String>,
    areas: Areas,
    expressions: Vec<(Regex, String)>,
    exact: HashSet<String>,
}

impl Patterns {
    /// Adds single URLs, with nothing below them.
    pub fn add_exactly(&mut self, urls: &[Url]) {
        self.exact.extend(urls.iter().map(Url::to_string));
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        self.extend(other.written.iter().filter_map(|written| Pattern::parse(written).ok()));
    }

    /// The pattern that a URL matches, as it was written.
    pub(crate) fn find(&self, url: &Url) -> Option<&str> {
        let by_expression = || {
            self.expressions
                .iter()
                .find(|(expression, _)| expression.is_match(url.as_str()))
                .map(|(_, written)| written.as_str())
        };
        self.areas.find(url).or_else(by_expression).or_else(|| self.exact.get(url.as_str()).map(String::as_str))
    }
}

impl Extend<Pattern> for Patterns {
    fn extend<I: IntoIterator<Item = Pattern>>(&mut self, patterns: I) {
        for Pattern { written, kind } in patterns {
            match kind {
                Kind::Below(area) => self.areas.add(area, &written),
                Kind::Regex(expression) => self.expressions.push((expression, written.clone())),
            }
            self.written.push(written);
        }
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written && self.exact == other.exact
    }
}
