//! Crawl control: how the admin pages watch and control crawls.
//!
//! The program implements the trait, so that this crate does not depend on the crawler.

use std::time::Duration;

use url::Url;
use yearbook_archive::access::rules::Outage;
use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_formats::time::{Period, Timestamp};

/// The service behind the admin pages. Every method may block, and no result names a URL that is taken down.
pub trait CrawlControl: Send + Sync {
    /// All collections, including those whose seed list is invalid.
    fn collections(&self) -> ControlResult<Vec<Collection>>;
    /// When a collection's next crawls would start under this schedule, as text. Nothing is saved.
    fn next_runs(&self, collection: &str, schedule: &str) -> ControlResult<Vec<String>>;
    /// Whether a crawl of the collection would fetch a URL, under the current seeds and settings.
    fn test_scope(&self, collection: &str, url: &Url) -> ControlResult<ScopeTest>;
    /// All unfinished crawls, then one page of the ended ones, latest first. Seeds, hosts and findings are omitted.
    fn crawls(&self, skip: usize, limit: usize) -> ControlResult<Vec<Crawl>>;
    /// One crawl in full. `None` if no crawl has this id.
    fn crawl(&self, id: &str) -> ControlResult<Option<Crawl>>;
    /// Reads a crawl's log backwards from the byte offset `before`, until `take` returns false or `max_bytes` bytes are read.
    ///
    /// Returns the offset to continue from, or `None` at the start of the log.
    fn read_log(
        &self,
        id: &str,
        before: u64,
        max_bytes: u64,
        take: &mut dyn FnMut(LogEntry) -> bool,
    ) -> ControlResult<Option<u64>>;
    /// A crawl's whole report, as text or as JSON. `None` if no crawl has this id.
    fn report(&self, id: &str, as_json: bool) -> ControlResult<Option<String>>;
    /// When the disk will be full, and the state of each backup, as sentences.
    fn storage_forecast(&self) -> ControlResult<Vec<String>>;
    /// The health check: whether the scheduler is alive, and the data folder and the access rules can be read.
    fn is_healthy(&self) -> bool;
    /// The metrics, in the OpenMetrics text format.
    fn metrics(&self) -> ControlResult<String>;
    /// What needs an administrator's attention, apart from crawls, as sentences.
    fn attention(&self) -> ControlResult<Vec<String>>;
    /// Runs a command and records it in the audit trail under the name `by`. Returns the id of any crawl that it started.
    fn execute(&self, collection: &str, order: CollectionCommand, by: &str) -> ControlResult<Option<String>>;
    /// Pauses, resumes or cancels an unfinished crawl, and records that in the audit trail under the name `by`.
    fn signal(&self, id: &str, signal: CrawlSignal, by: &str) -> ControlResult<()>;
    /// Accepts the open finding with this id, and records that in the audit trail under the name `by`.
    fn accept(&self, finding: &str, reason: &str, by: &str) -> ControlResult<()>;
    /// Marks the notice that a finding of a crawl reports as an outage, under the name `by`.
    fn mark_outage(&self, crawl: &str, finding: &str, reason: &str, by: &str) -> ControlResult<()>;
    /// Undoes the mark with this id, under the name `by`.
    fn unmark_outage(&self, id: &str, reason: &str, by: &str) -> ControlResult<()>;
}

/// What can be done to an unfinished crawl.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CrawlSignal {
    /// Stops fetching until the crawl is resumed.
    Pause,
    /// Continues a paused or interrupted crawl.
    Resume,
    /// Ends the crawl. What it has captured is kept.
    Cancel,
}

/// The result of a call to crawl control.
pub type ControlResult<T> = Result<T, ControlError>;

/// Why a call to crawl control failed.
#[derive(Debug)]
pub struct ControlError {
    /// For the curator. It has no capital and no full stop, since pages put it into a sentence.
    pub message: String,
    /// The cause is what was entered or set (status 400), and not the server (status 500).
    pub is_input_error: bool,
}

impl ControlError {
    /// An error in what the curator entered.
    pub(crate) fn input(message: impl ToString) -> Self {
        Self { message: message.to_string(), is_input_error: true }
    }
}

/// A curator's command for a collection.
pub enum CollectionCommand {
    /// Adds seed lists or CSV sheets, each with what to call it in an error. A new collection is created.
    AddSeeds(Vec<(&'static str, Vec<u8>)>),
    /// Replaces the whole seed list.
    ReplaceSeeds {
        /// The new content of the file.
        text: String,
        /// The [`Collection::revision`] that was edited. The command fails if the list has changed since.
        revision: String,
    },
    /// Sets the schedule, written as in the settings.
    Schedule(String),
    /// Excludes a URL pattern, from a running crawl too.
    Exclude(String),
    /// Removes a pattern from [`Collection::exclusions`].
    Include(String),
    /// Removes the collection. Its captures stay.
    Remove,
    /// Starts a crawl now.
    Start,
    /// Captures single pages. With an empty collection name, it uses the first collection whose scope has the first URL.
    Capture {
        /// One on each line.
        urls: String,
        /// The archived page that lacks these URLs, if they are its resources.
        for_page: Option<Url>,
    },
}

/// A seed list with its schedule and exclusions.
pub struct Collection {
    /// Also the name of its file, `seeds/NAME.txt`.
    pub name: String,
    /// The number of seeds. It is 0 if the list is invalid.
    pub seeds: usize,
    /// The content of the seed list's file.
    pub text: String,
    /// It changes whenever `text` does.
    pub revision: String,
    /// Why the seed list is invalid, if it is.
    pub problem: Option<String>,
    /// As written in the settings.
    pub schedule: String,
    /// When the next crawls start, as text. It is empty if none is scheduled.
    pub next_runs: Vec<String>,
    /// The patterns in its own section of the settings.
    pub exclusions: Vec<String>,
    /// Without seeds, hosts and findings. `None` if it has never been crawled.
    pub last_crawl: Option<Crawl>,
}

/// Whether a URL would be crawled, and why.
pub struct ScopeTest {
    /// Whether a crawl would fetch it, if a link or a seed led to it.
    pub is_in_scope: bool,
    /// The rule that decides, as part of a sentence.
    pub rule: String,
    /// The URL's status in the last crawl, as part of a sentence. `None` if there is nothing to add to `rule`.
    pub last_status: Option<String>,
}

/// The progress of a crawl, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrawlState {
    /// It is fetching now.
    Running,
    /// It waits for someone to resume it.
    Paused,
    /// Its process has stopped, and it will continue.
    Interrupted,
    /// It finished with the verdict `good`.
    Good,
    /// It finished with the verdict `attention`.
    Attention,
    /// It ended before all its URLs were fetched.
    Partial,
    /// Someone cancelled it, or it was a capture of single pages and was interrupted.
    Cancelled,
    /// It ended with the verdict `failed`.
    Failed,
}

impl CrawlState {
    /// Whether the crawl will never fetch anything again.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Paused | Self::Interrupted)
    }
}

/// A crawl as the pages show it. While it runs, the counts are those so far.
pub struct Crawl {
    /// Also the name of its folder under `crawls/`.
    pub id: String,
    /// The name of its collection.
    pub collection: String,
    /// It fetches single pages and follows no links.
    pub is_capture: bool,
    /// Its progress, or how it ended.
    pub state: CrawlState,
    /// From its start to its end, or to now.
    pub period: Period,
    /// The last URL, or what it waits for. It is empty unless the crawl is running.
    pub activity: String,
    /// URLs that were captured, including the unchanged ones.
    pub captured: u64,
    /// Captures whose content the archive had already.
    pub unchanged: u64,
    /// URLs that got no response, or an inconclusive one.
    pub failed: u64,
    /// URLs that were skipped.
    pub skipped: u64,
    /// URLs that wait in the frontier.
    pub queued: u64,
    /// Bytes received.
    pub fetched_bytes: u64,
    /// Bytes written, after deduplication and compression.
    pub stored_bytes: u64,
    /// Its running time, without pauses.
    pub took: Duration,
    /// Each seed, with the reason if it was not captured.
    pub seeds: Vec<(String, Option<String>)>,
    /// Statistics for each host.
    pub hosts: Vec<HostProgress>,
    /// Findings with the same heading are adjacent.
    pub findings: Vec<Finding>,
    /// `None` until it has ended.
    pub review: Option<CrawlResult>,
}

/// How a crawl went. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrawlVerdict {
    /// Nothing needs a curator.
    Good,
    /// Something was lost, or may have been.
    Attention,
    /// It captured nothing of use.
    Failed,
}

impl std::fmt::Display for CrawlVerdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(match self {
            Self::Good => "good",
            Self::Attention => "attention",
            Self::Failed => "failed",
        })
    }
}

/// The part of a report that exists only once the crawl has ended.
pub struct CrawlResult {
    /// How it went.
    pub verdict: CrawlVerdict,
    /// What a `good` verdict means for this crawl, in a sentence.
    pub all_clear: Option<String>,
    /// The id of the collection's last ended crawl, if that is a later one.
    pub superseded_by: Option<String>,
    /// Why the verdict is not `good`.
    pub reasons: Vec<Reason>,
    /// The number of broken links that it found.
    pub broken_links: u64,
    /// The number of resources that pages need and that could not be captured.
    pub missing_embeds: u64,
    /// The collection's crawls up to and including this one, oldest first.
    pub history: Vec<PastCrawl>,
    /// A sentence on free space and growth.
    pub disk: String,
}

/// An open finding, or the fact that the crawl failed.
pub struct Reason {
    /// What [`CrawlControl::accept`] takes.
    pub id: String,
    /// What happened, in a sentence.
    pub what: String,
    /// What to do about it.
    pub advice: String,
    /// When the finding opened. `None` if it is not followed from crawl to crawl.
    pub since: Option<Timestamp>,
    /// A few of the URLs.
    pub examples: Vec<String>,
    /// Only the findings of a collection's last ended crawl can be.
    pub can_be_accepted: bool,
    /// Whether [`CrawlControl::mark_outage`] takes it.
    pub may_be_an_outage: bool,
    /// The mark that it has.
    pub outage: Option<Outage>,
}

/// One crawl in a collection's history.
pub struct PastCrawl {
    /// As in [`Crawl::id`].
    pub id: String,
    /// When it started.
    pub started: Timestamp,
    /// As in [`CrawlResult::verdict`].
    pub verdict: CrawlVerdict,
    /// How many pages were new, changed, unchanged and removed.
    pub pages: PageCounts,
    /// Bytes fetched, bytes that were new, and bytes stored.
    pub bytes: [u64; 3],
}

/// The statistics of one host in a crawl.
pub struct HostProgress {
    /// The host's name.
    pub host: String,
    /// The pages and documents that the crawl found there.
    pub pages: u64,
    /// URLs that were captured.
    pub captured: u64,
    /// URLs that got no response, or an inconclusive one.
    pub failed: u64,
    /// An estimate of the URLs that remain.
    pub remaining: u64,
    /// Bytes received.
    pub fetched_bytes: u64,
    /// The rate of fetching. `None` until it can be measured.
    pub urls_per_minute: Option<f64>,
    /// An estimate of the time that remains. `None` until one can be made.
    pub time_remaining: Option<Duration>,
    /// Why the host does not respond, while the crawl waits for it.
    pub outage: Option<String>,
}

/// Something that kept URLs from being captured.
pub struct Finding {
    /// The title of its kind.
    pub heading: &'static str,
    /// The host, pattern or rule that it is about.
    pub subject: String,
    /// How many of `unit` it affects.
    pub urls: u64,
    /// What `urls` counts, as a singular noun.
    pub unit: &'static str,
    /// The previous crawl did not have it.
    pub is_new: bool,
    /// What happened, as part of a sentence.
    pub reason: String,
    /// A few of the URLs.
    pub examples: Vec<String>,
    /// Opening an example on the live site could change something there.
    pub has_unsafe_examples: bool,
    /// Who accepted it and why, or when it closed by itself, in a sentence.
    pub settlement: Option<String>,
    /// What to do. Neighbours with the same advice share it on the page.
    pub advice: String,
    /// A curator should act on it.
    pub needs_attention: bool,
}

/// A line of a crawl's log.
pub struct LogEntry {
    /// When the URL was fetched or skipped.
    pub time: Timestamp,
    /// The HTTP status, or one of Heritrix's negative codes.
    pub status: i32,
    /// In bytes. `None` if there was no response.
    pub size: Option<u64>,
    /// The URL that the line is about.
    pub url: Url,
    /// The page that led to it. `None` for a seed.
    pub found_on: Option<Url>,
    /// What became of it.
    pub outcome: FetchOutcome,
    /// The URL was speculative, so a 404 is no failure.
    pub is_speculative: bool,
    /// Why it failed or was skipped. It may be empty.
    pub note: String,
}

/// What became of a URL in a crawl's log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FetchOutcome {
    /// Its content was new, and was stored.
    Stored,
    /// It was deduplicated, and stored as a revisit record.
    Unchanged,
    /// It got no response, or an error.
    Failed,
    /// It was skipped.
    Skipped,
}
