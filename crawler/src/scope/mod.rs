//! Which URLs a crawl fetches: an ordered list of small rules, of which the first to have a view decides.

mod area;

use std::collections::HashSet;
use std::fmt;

use url::Url;
use yearbook_archive::MAX_URL_BYTES;

use crate::candidate::{Candidate, Hop, extension, host_of};
use crate::seeds::{Meaning, SeedList};
pub use area::Area;
use area::Areas;

/// Browsers stop here too.
const MAX_REDIRECTS: usize = 20;
/// Enough for a frame with a style sheet that imports another, which has a font.
const MAX_FOREIGN_EMBED_DEPTH: usize = 5;

const DOCUMENT_ENDINGS: [&str; 44] = [
    "pdf", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "pps", "ppsx", "odt", "ods", "odp", "rtf", "txt", "csv",
    "epub", "ps", "zip", "gz", "tgz", "7z", "jpg", "jpeg", "png", "gif", "webp", "avif", "svg", "tif", "tiff", "mp3",
    "m4a", "wav", "ogg", "flac", "mp4", "m4v", "mov", "avi", "wmv", "mpg", "mpeg", "webm", "mkv",
];

/// The rule that decided about a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule<'a> {
    TooLong,
    TooManyRedirects,
    /// With the line of the seed list.
    Excluded(&'a str),
    InScope(&'a str),
    Embed,
    RedirectedDocument,
    OutOfScope,
}

impl Rule<'_> {
    pub fn accepts(self) -> bool {
        matches!(self, Self::InScope(_) | Self::Embed | Self::RedirectedDocument)
    }
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => write!(out, "the URL is longer than {MAX_URL_BYTES} bytes"),
            Self::TooManyRedirects => write!(out, "it lies behind more than {MAX_REDIRECTS} redirects"),
            Self::Excluded(line) => write!(out, "it is excluded by {line}"),
            Self::InScope(line) => write!(out, "it is in the scope of {line}"),
            Self::Embed => write!(out, "a page needs it in order to show"),
            Self::RedirectedDocument => write!(out, "a URL in scope redirects to this document"),
            Self::OutOfScope => write!(out, "it is outside the scope of every seed"),
        }
    }
}

#[derive(Default)]
pub struct Scope {
    included: Areas,
    excluded: Areas,
    seed_hosts: HashSet<String>,
}

impl Scope {
    pub fn new(list: &SeedList) -> Self {
        let mut scope = Self::default();
        for entry in &list.entries {
            match &entry.meaning {
                Meaning::Seed(addresses) => {
                    scope.included.add(Area::around(&addresses[0]), &entry.line);
                    scope.seed_hosts.insert(host_of(&addresses[0]).into());
                }
                Meaning::Widen(area) => scope.included.add(area.clone(), &entry.line),
                Meaning::Exclude(area) => scope.excluded.add(area.clone(), &entry.line),
            }
        }
        scope
    }

    pub fn decide(&self, candidate: &Candidate) -> Rule<'_> {
        let url = &candidate.url;
        let rules: [&dyn Fn() -> _; 6] = [
            &|| (url.as_str().len() > MAX_URL_BYTES).then_some(Rule::TooLong),
            &|| (candidate.redirects() > MAX_REDIRECTS).then_some(Rule::TooManyRedirects),
            &|| self.excluded.find(url).map(Rule::Excluded),
            &|| self.included.find(url).map(Rule::InScope),
            &|| (1..=MAX_FOREIGN_EMBED_DEPTH).contains(&candidate.embed_depth()).then_some(Rule::Embed),
            &|| candidate.document.then_some(Rule::RedirectedDocument),
        ];
        rules.iter().find_map(|rule| rule()).unwrap_or(Rule::OutOfScope)
    }

    /// The candidate that a hop from `parent` leads to.
    pub fn follow(&self, parent: &Candidate, url: Url, hop: Hop) -> Candidate {
        let is_document = |url: &Url| extension(url).is_some_and(|ending| DOCUMENT_ENDINGS.contains(&ending.as_str()));
        let leaves_as_document = || self.contains(&parent.url) && (is_document(&parent.url) || is_document(&url));
        let document = hop == Hop::Redirect && (parent.document || leaves_as_document());
        Candidate { document, ..parent.child(url, hop) }
    }

    /// Whether the URL is one of the institution's own, as opposed to something that its pages merely need.
    pub fn contains(&self, url: &Url) -> bool {
        self.included.find(url).is_some()
    }

    /// Whether some part of the host is in scope.
    pub fn has_host(&self, host: &str) -> bool {
        self.included.touch(host)
    }

    pub fn seed_names(&self, host: &str) -> bool {
        self.seed_hosts.contains(host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(list: &str) -> Scope {
        Scope::new(&SeedList::parse(list.as_bytes()).unwrap())
    }

    fn at(url: &str) -> Candidate {
        Candidate::seed(url.parse().unwrap())
    }

    #[test]
    fn each_kind_of_line_reaches_as_far_as_it_should() {
        for (list, inside, outside) in [
            (
                "https://www.campus.test/",
                "http://a.b.campus.test:8443/x https://campus.test./",
                "https://notcampus.test/",
            ),
            ("https://www.campus.test/index.php", "https://news.campus.test/", "https://campus.test.other.test/"),
            ("physics.campus.test", "https://lab.physics.campus.test/", "https://campus.test/"),
            (
                "www.campus.test/physics",
                "http://campus.test/Physics/a http://www.campus.test/physics?x",
                "http://campus.test/physicsx http://a.campus.test/physics/",
            ),
            ("campus.test/a/page.html", "https://campus.test/a/other", "https://campus.test/b"),
            ("campus.test/docs/3.11", "https://campus.test/docs/3.11/x", "https://campus.test/docs/3.12/"),
            ("campus.test/~jo.doe", "https://campus.test/%7Ejo.doe/x", "https://campus.test/~al/"),
            ("http://127.0.0.1:8000/", "http://127.0.0.1:8000/x", "http://127.0.0.1:8080/"),
            ("www.gov.uk", "https://www.gov.uk/x", "https://council.gov.uk/"),
            (
                "+http://(test,campus,\n-http://(test,campus,old,)/a",
                "https://old.campus.test/b",
                "https://old.campus.test/ab",
            ),
            (
                "campus.test\n-www.campus.test/cal.php",
                "https://www.campus.test/cal.phps",
                "http://campus.test/cal.php?m=1",
            ),
            (
                "campus.test\n-www.campus.test\n-campus.test/tmp*",
                "https://news.campus.test/",
                "https://www.campus.test/a https://campus.test/tmp2",
            ),
        ] {
            for (urls, accepted) in [(inside, true), (outside, false)] {
                for url in urls.split(' ') {
                    assert_eq!(scope(list).decide(&at(url)).accepts(), accepted, "{url} under {list}");
                }
            }
        }
    }

    #[test]
    fn other_sites_give_only_embeds_and_redirected_documents() {
        let scope = scope("campus.test\n-ads.test");
        let walk = |start: &str, steps: &[(Hop, &str)]| {
            let end =
                steps.iter().fold(at(start), |parent, (hop, url)| scope.follow(&parent, url.parse().unwrap(), *hop));
            scope.decide(&end)
        };
        let (home, cdn) = ("https://campus.test/", "https://cdn.test/x");
        assert_eq!(walk(home, &[(Hop::Link, cdn)]), Rule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Redirect, cdn)]), Rule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, cdn), (Hop::Redirect, cdn), (Hop::Embed, cdn)]), Rule::Embed);
        assert_eq!(walk(home, &[(Hop::Embed, cdn), (Hop::Link, cdn)]), Rule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, cdn); 6]), Rule::OutOfScope);
        assert_eq!(walk(home, &[(Hop::Embed, "https://ads.test/")]), Rule::Excluded("-ads.test"));
        assert_eq!(walk(home, &[(Hop::Redirect, "https://cdn.test/a.PDF")]), Rule::RedirectedDocument);
        assert_eq!(walk("https://campus.test/a.pdf", &[(Hop::Redirect, cdn); 2]), Rule::RedirectedDocument);
        assert_eq!(walk(home, &[(Hop::Redirect, home); 21]), Rule::TooManyRedirects);
    }
}
