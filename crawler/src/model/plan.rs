//! What one crawl is asked to do.

use serde::{Deserialize, Serialize};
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
    /// The collection's schedule, as text. A crawl notes when it changes.
    pub schedule: String,
    /// If set, only these URLs and their embeds are fetched, and no link is followed.
    pub capture: Option<CaptureRequest>,
    /// It dates the crawl, its captures and its log.
    pub clock: Clock,
}

/// Single URLs to capture, with the files that they need in order to display.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaptureRequest {
    /// Seeds only: `+` and `-` lines have no meaning here.
    #[serde(with = "as_lines")]
    pub urls: SeedList,
    /// The archived page that lacks these URLs. They are then treated as its embeds, and are not trusted like URLs that
    /// a curator typed.
    pub for_page: Option<Url>,
    /// That page was captured without credentials, so none are sent for what it names.
    #[serde(default)]
    pub is_anonymous: bool,
    /// The other collections whose exclusions apply.
    pub also_under: Vec<String>,
    /// The id of the unfinished capture that this continues.
    #[serde(skip)]
    pub continues: Option<String>,
}

mod as_lines {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Entry, SeedList};

    pub fn serialize<S: Serializer>(list: &SeedList, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(list.entries.iter().map(|entry| &entry.line))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SeedList, D::Error> {
        let lines = Vec::<String>::deserialize(deserializer)?;
        let entries: Result<Vec<_>, _> = lines.iter().map(|line| Entry::parse(line)).collect();
        let mut list = SeedList::default();
        list.add(entries.map_err(D::Error::custom)?);
        Ok(list)
    }
}

impl Plan {
    /// Adds another plan's exclusions to this one's.
    pub fn also_excluding(mut self, other: Self) -> Self {
        self.policy.exclude.add_all(&other.policy.exclude);
        self.seeds.add(other.seeds.entries.into_iter().filter(Entry::excludes));
        self
    }

    /// The same with other seeds. The lines that exclude stay.
    pub fn starting_at(mut self, mut seeds: SeedList) -> Self {
        seeds.add(self.seeds.entries.drain(..).filter(Entry::excludes));
        Self { seeds, ..self }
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
            schedule: String::new(),
            capture: None,
            clock: Clock::SYSTEM,
        }
    }
}
