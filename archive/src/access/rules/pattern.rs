//! The URLs and the hosts that a rule is about.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_formats::surt::{MatchType, POST_MARK, parse_typed_url, surt};

/// A URL in all its spellings, all that start like it, or a domain with all below it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct UrlPattern {
    /// The URL, the prefix, or the root of the domain.
    pub url: Url,
    /// Which of those it is.
    pub match_type: MatchType,
}

/// Not as it is typed, since a URL itself can end in `*`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stored {
    Url(Url),
    Prefix(Url),
    Domain(Url),
}

impl From<Stored> for UrlPattern {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Url(url) => Self { url, match_type: MatchType::Exact },
            Stored::Prefix(url) => Self { url, match_type: MatchType::Prefix },
            Stored::Domain(url) => Self { url, match_type: MatchType::Domain },
        }
    }
}

impl From<UrlPattern> for Stored {
    fn from(UrlPattern { url, match_type }: UrlPattern) -> Self {
        match match_type {
            MatchType::Exact => Self::Url(url),
            MatchType::Prefix | MatchType::Host => Self::Prefix(url),
            MatchType::Domain => Self::Domain(url),
        }
    }
}

impl UrlPattern {
    /// What the keys of its captures start with.
    pub(crate) fn prefixes(&self) -> Vec<String> {
        self.match_type.prefixes(&self.url)
    }

    /// Whether some URL is among both. Two URLs that share only their POSTs are still two.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let named = Vec::from_iter(other.prefixes().into_iter().filter(|prefix| !prefix.ends_with(POST_MARK)));
        self.prefixes().iter().any(|own| named.iter().any(|prefix| own.starts_with(prefix) || prefix.starts_with(own)))
    }

    /// One URL in all its spellings.
    pub(crate) fn exact(url: Url) -> Self {
        Self { url, match_type: MatchType::Exact }
    }

    /// All that lies below it, if it is one URL that could be a folder's.
    pub(crate) fn folder(&self) -> Option<Self> {
        let mut url =
            Some(self.url.clone()).filter(|url| self.match_type == MatchType::Exact && url.query().is_none())?;
        url.set_path(&format!("{}/", self.url.path().trim_end_matches('/')));
        Some(Self { url, match_type: MatchType::Prefix })
    }

    /// What it would name as a link into a web archive, and whether that is written with its scheme.
    pub(crate) fn archived(&self) -> Option<(Self, bool)> {
        let typed = self.to_string();
        let inner = archived_in(&typed)?;
        Some((inner.parse().ok()?, inner.starts_with("http:") || inner.starts_with("https:")))
    }

    /// Whatever its scheme, its letter case and its `www`.
    pub fn contains(&self, url: &Url) -> bool {
        let key = surt(url) + " ";
        self.prefixes().iter().any(|prefix| key.starts_with(prefix))
    }
}

/// The URL in `/web/DATE/URL`.
fn archived_in(link: &str) -> Option<&str> {
    let (date, url) = link.split_once("/web/")?.1.split_once('/')?;
    date.starts_with(|c: char| c.is_ascii_digit() || c == '*').then_some(url)
}

impl PartialEq for UrlPattern {
    fn eq(&self, other: &Self) -> bool {
        self.prefixes() == other.prefixes()
    }
}

impl FromStr for UrlPattern {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected a URL, one that ends in * for all that start so, or a domain such as *.example.edu";
        let typed = typed.trim();
        let typed = archived_in(typed).filter(|_| typed.starts_with("/web/")).unwrap_or(typed);
        let bare = typed.strip_prefix("https://").or(typed.strip_prefix("http://")).unwrap_or(typed);
        let (text, match_type) = match (bare.strip_prefix("*."), typed.strip_suffix('*')) {
            (Some(domain), _) => (domain.trim_end_matches(['/', '*']), MatchType::Domain),
            (None, Some(start)) => (start, MatchType::Prefix),
            (None, None) => (typed, MatchType::Exact),
        };
        let url = parse_typed_url(text)
            .filter(|url| url.host_str().is_some_and(|host| !host.contains('*')))
            .ok_or(EXPECTED)?;
        // A key has no `www`, so that this would reach the whole domain above it.
        let is_sound =
            match_type != MatchType::Domain || (url.path() == "/" && !text.to_lowercase().starts_with("www."));
        is_sound.then_some(Self { url, match_type }).ok_or(EXPECTED)
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.match_type {
            MatchType::Exact => self.url.fmt(out),
            MatchType::Prefix | MatchType::Host => write!(out, "{}*", self.url),
            MatchType::Domain => write!(out, "*.{}", self.url.authority()),
        }
    }
}

/// One host, `*.` and a domain for it and all below it, or `*` for every host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hosts(String);

impl Hosts {
    /// What the keys of their URLs start with. Some other hosts' do too.
    pub(crate) fn prefixes(&self) -> Vec<String> {
        let domain = parse_typed_url(self.0.trim_start_matches("*.")).filter(|_| self.0 != "*");
        domain.map_or(vec![String::new()], |url| MatchType::Domain.prefixes(&url))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let takes_in = |a: &Self, b: &Self| a.contains(b.0.trim_start_matches("*."));
        takes_in(self, other) || takes_in(other, self)
    }

    pub(crate) fn is_just(&self, host: &str) -> bool {
        self.0 == host
    }

    pub(crate) fn contains(&self, host: &str) -> bool {
        match self.0.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix) || host == &suffix[1..],
            None => host == self.0,
        }
    }
}

impl FromStr for Hosts {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let (lead, name) = typed.trim().strip_prefix("*.").map_or(("", typed.trim()), |name| ("*.", name));
        let url = parse_typed_url(name).filter(|url| url.path() == "/" && url.query().is_none());
        let host = url.as_ref().and_then(Url::host_str).filter(|host| !host.contains('*') || typed == "*");
        host.map(|host| Self(format!("{lead}{host}")))
            .ok_or("expected a host such as www.example.edu, *.example.edu or *")
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_reaches_as_far_as_it_says() {
        for (typed, inside, outside) in [
            ("campus.test/fees", "http://WWW.campus.test:80/%66ees/", "http://campus.test/fees?a"),
            ("https://campus.test/news/*", "http://campus.test/news", "http://campus.test/newsletter"),
            ("campus.test/news*", "http://campus.test/newsletter", "http://campus.test/"),
            ("campus.test*", "http://campus.test/a", "http://campus.tester/"),
            ("*.campus.test", "http://a.b.campus.test:81/c", "http://offcampus.test/"),
        ] {
            let pattern: UrlPattern = typed.parse().unwrap();
            assert_eq!([inside, outside].map(|url| pattern.contains(&url.parse().unwrap())), [true, false], "{typed}");
        }
        for typed in ["*", "", "https://*", "*.campus.test/a", "*.www.campus.test", "a*.test/"] {
            assert!(typed.parse::<UrlPattern>().is_err(), "{typed}");
        }
    }
}
