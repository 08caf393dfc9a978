//! A URL that a crawl has come upon, and how it got there.

use percent_encoding::percent_decode_str;
use url::Url;

/// A longer path is remembered by its end.
const MAX_HOPS_KEPT: usize = 50;

/// One step from a URL to another. Its letter is Heritrix's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hop {
    Link,
    Embed,
    Redirect,
    /// From a URL to its `robots.txt`.
    Prerequisite,
    /// Known from an earlier crawl.
    Inferred,
}

impl Hop {
    fn letter(self) -> char {
        match self {
            Self::Link => 'L',
            Self::Embed => 'E',
            Self::Redirect => 'R',
            Self::Prerequisite => 'P',
            Self::Inferred => 'I',
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub url: Url,
    pub via: Option<Url>,
    /// A letter for each hop from the seed.
    pub hops: String,
    /// How many links lie between it and the seed. A page's embeds share its depth, and so come right after it.
    pub depth: u32,
    /// A URL in scope led here by redirects alone, and one of those on the way is named like a document.
    pub document: bool,
}

impl Candidate {
    pub fn seed(url: Url) -> Self {
        Self { url: normalised(url), via: None, hops: String::new(), depth: 0, document: false }
    }

    pub fn carried_forward(url: Url) -> Self {
        Self { hops: Hop::Inferred.letter().into(), ..Self::seed(url) }
    }

    pub fn child(&self, url: Url, hop: Hop) -> Self {
        let kept = &self.hops[self.hops.len().saturating_sub(MAX_HOPS_KEPT - 1)..];
        Self {
            url: normalised(url),
            via: Some(self.url.clone()),
            hops: format!("{kept}{}", hop.letter()),
            depth: self.depth + u32::from(hop == Hop::Link),
            document: false,
        }
    }

    /// The key of the URL's queue and of its `robots.txt`.
    pub fn origin(&self) -> &str {
        origin_of(&self.url)
    }

    pub fn redirects(&self) -> usize {
        self.hops.len() - self.hops.trim_end_matches('R').len()
    }

    /// How many embeds deep it lies below the last page that was linked to. Zero if it is not an embed.
    pub fn embed_depth(&self) -> usize {
        self.hops.chars().rev().take_while(|hop| matches!(hop, 'E' | 'R')).filter(|&hop| hop == 'E').count()
    }
}

pub fn origin_of(url: &Url) -> &str {
    &url[..url::Position::BeforePath]
}

pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default()
}

/// Drops only what is never sent to a server. Anything more could merge two different pages.
fn normalised(mut url: Url) -> Url {
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_username("").and(url.set_password(None)).expect("an http URL can have its user removed");
    }
    url
}

/// The ending of the file that a URL names, in lower case.
pub fn extension(url: &Url) -> Option<String> {
    let name = percent_decode_str(url.path().rsplit('/').next()?).decode_utf8_lossy();
    Some(name.split(';').next()?.rsplit_once('.')?.1.to_ascii_lowercase())
}
