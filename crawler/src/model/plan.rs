//! What one crawl is asked to do.

use url::Url;
use yearbook_formats::time::Clock;

use super::policy::Policy;
use super::seeds::{Entry, SeedList};

/// What to crawl, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The collection's name. It becomes part of the crawl's id and is written into the WARCs.
    pub collection: String,
    /// Defines the scope, and where a full crawl starts.
    pub seeds: SeedList,
    /// The collection's settings.
    pub policy: Policy,
    /// If set, only these URLs and their embeds are fetched, and no link is followed.
    pub capture: Option<CaptureRequest>,
    /// It dates the crawl, its captures and its log.
    pub clock: Clock,
}

/// Single URLs to capture, with the files that they need in order to display.
#[derive(Clone, Debug, PartialEq)]
pub struct CaptureRequest {
    /// Seeds only: `+` and `-` lines have no meaning here.
    pub urls: SeedList,
    /// The archived page that lacks these URLs. They are then treated as its embeds, and are not trusted like URLs that
    /// a curator typed.
    pub for_page: Option<Url>,
}

impl Plan {
    /// Adds another plan's exclusions to this one's.
    pub fn also_excluding(mut self, other: Self) -> Self {
        self.policy.exclude.add_all(&other.policy.exclude);
        self.seeds.add(other.seeds.entries.into_iter().filter(Entry::excludes));
        self
    }

    /// The URLs that are queued first.
    pub(crate) fn starts(&self) -> &SeedList {
        self.capture.as_ref().map_or(&self.seeds, |wanted| &wanted.urls)
    }

    #[cfg(test)]
    pub(crate) fn of(list: &str) -> Self {
        Self {
            collection: "main".into(),
            seeds: SeedList::parse(list.as_bytes()).unwrap(),
            policy: Policy::default(),
            capture: None,
            clock: Clock::SYSTEM,
        }
    }
}
