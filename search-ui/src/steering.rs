//! How the pages watch and steer crawls. The program implements this, so that they need not know the crawler.

use std::time::Duration;

use url::Url;
use yearbook_archive::{Pages, Period, Timestamp};

/// All of it may block. Nothing that it gives names what is taken down.
pub trait Steering: Send + Sync {
    fn collections(&self) -> Answer<Vec<Collection>>;

    /// The next crawls of a collection, in words, if it had this schedule.
    fn next_runs(&self, collection: &str, schedule: &str) -> Answer<Vec<String>>;

    fn test_scope(&self, collection: &str, url: &Url) -> Answer<ScopeTest>;

    /// Those that have not ended, and so many of the others, the latest first. Hosts and findings are left out.
    fn crawls(&self, skip: usize, limit: usize) -> Answer<Vec<Crawl>>;

    fn crawl(&self, id: &str) -> Answer<Option<Crawl>>;

    /// Gives `take` the lines of a crawl's log before an offset, last first, for as long as it asks for more and at
    /// most `reach` bytes back. Gives the offset to go on from.
    fn read_log(&self, id: &str, before: u64, reach: u64, take: &mut dyn FnMut(Fetch) -> bool) -> Answer<Option<u64>>;

    /// A crawl's whole report, as text or as JSON.
    fn report(&self, id: &str, as_json: bool) -> Answer<Option<String>>;

    /// When the disk will be full, and how each copy stands.
    fn outlook(&self) -> Answer<Vec<String>>;

    /// Whether the schedule is being kept and the data folder is there.
    fn is_well(&self) -> bool;

    /// In the OpenMetrics text format.
    fn metrics(&self) -> Answer<String>;

    /// What is left for someone to do, apart from crawls.
    fn attention(&self) -> Answer<Vec<String>>;

    /// Notes it in the audit trail too. Gives the id of the crawl that it started, if it started one.
    fn carry_out(&self, collection: &str, order: Order, by: &str) -> Answer<Option<String>>;

    /// The same for a crawl or capture that is under way.
    fn steer(&self, id: &str, signal: Signal, by: &str) -> Answer<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Pause,
    Resume,
    Cancel,
}

pub type Answer<T> = Result<T, Fault>;

#[derive(Debug)]
pub struct Fault {
    pub message: String,
    /// It lies in what was typed or set.
    pub is_of_input: bool,
}

pub enum Order {
    /// Lists or sheets, each with what to call it in a message. The collection is made if it is new.
    AddSeeds(Vec<(&'static str, Vec<u8>)>),
    /// It fails if the list is no longer at that revision.
    ReplaceSeeds {
        text: String,
        revision: String,
    },
    Schedule(String),
    Exclude(String),
    Include(String),
    /// Its captures stay.
    Remove,
    Start,
    /// Without a collection, it is the first whose scope has the first URL.
    Capture {
        urls: String,
        for_page: Option<Url>,
    },
}

pub struct Collection {
    pub name: String,
    pub seeds: usize,
    /// The seed list as its file has it.
    pub text: String,
    pub revision: String,
    /// What is wrong with the list.
    pub problem: Option<String>,
    pub schedule: String,
    pub next_runs: Vec<String>,
    /// The patterns of its own section of the settings.
    pub exclusions: Vec<String>,
    pub last_crawl: Option<Crawl>,
}

pub struct ScopeTest {
    pub is_in_scope: bool,
    pub rule: String,
    /// What came of it in the last crawl, if that met it.
    pub fate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrawlState {
    Running,
    Paused,
    /// It is not running, and will go on.
    Interrupted,
    Good,
    Attention,
    Partial,
    Cancelled,
    Failed,
}

pub struct Crawl {
    pub id: String,
    pub collection: String,
    /// It fetches single pages.
    pub is_capture: bool,
    pub state: CrawlState,
    pub period: Period,
    /// The last URL, or what it waits for.
    pub activity: String,
    pub captured: u64,
    pub unchanged: u64,
    pub failed: u64,
    pub left_out: u64,
    pub queued: u64,
    pub fetched_bytes: u64,
    pub stored_bytes: u64,
    /// Pauses aside.
    pub took: Duration,
    /// Each with why it was not captured, if it was not.
    pub seeds: Vec<(String, Option<String>)>,
    pub hosts: Vec<HostProgress>,
    pub findings: Vec<Finding>,
    /// Once it has ended.
    pub review: Option<Review>,
}

pub struct Review {
    /// `good`, `attention` or `failed`.
    pub verdict: String,
    /// Each with what to do.
    pub reasons: Vec<(String, String)>,
    pub broken_links: u64,
    pub missing_embeds: u64,
    /// The collection's crawls up to this one, oldest first.
    pub history: Vec<Past>,
    pub disk: String,
}

pub struct Past {
    pub id: String,
    pub started: Timestamp,
    pub verdict: String,
    pub pages: Pages,
    /// Fetched, new and stored.
    pub bytes: [u64; 3],
}

pub struct HostProgress {
    pub host: String,
    pub pages: u64,
    pub captured: u64,
    pub failed: u64,
    /// How many URLs are thought to be left.
    pub left: u64,
    pub fetched_bytes: u64,
    pub urls_a_minute: Option<f64>,
    pub time_left: Option<Duration>,
    /// Why it does not answer, while the crawl waits for it.
    pub outage: Option<String>,
}

/// What kept some URLs out.
pub struct Finding {
    pub heading: &'static str,
    pub subject: String,
    pub urls: u64,
    /// What those are.
    pub unit: &'static str,
    pub is_new: bool,
    pub reason: String,
    pub examples: Vec<String>,
    pub advice: String,
    pub needs_attention: bool,
}

/// A line of a crawl's log.
pub struct Fetch {
    pub time: Timestamp,
    /// HTTP's, or Heritrix's below zero.
    pub status: i32,
    pub size: Option<u64>,
    pub url: Url,
    pub found_on: Option<Url>,
    pub outcome: Outcome,
    /// Nothing says that it exists.
    pub is_a_guess: bool,
    pub note: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Stored,
    Unchanged,
    Failed,
    LeftOut,
}

impl CrawlState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Paused | Self::Interrupted)
    }
}
