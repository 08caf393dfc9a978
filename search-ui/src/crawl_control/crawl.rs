//! A crawl, its report and its log, as the pages show them.

use std::time::Duration;

use url::Url;
use yearbook_archive::access::rules::Outage;
use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_formats::time::{Period, Timestamp};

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
    /// Someone cancelled it, or it was interrupted and cannot continue.
    Cancelled,
    /// It ended with the verdict `failed`.
    Failed,
}

impl CrawlState {
    /// Whether the crawl fetches nothing more, unless one of its findings is overruled.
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
    /// The addresses that an unfinished capture was asked for.
    pub requested: Vec<String>,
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
    /// When its collection was removed.
    pub removed: Option<Timestamp>,
    /// Why the verdict is not `good`.
    pub reasons: Vec<Reason>,
    /// The number of broken links that it found.
    pub broken_links: u64,
    /// The number of resources that pages need and that could not be captured.
    pub missing_embeds: u64,
    /// The number of documents outside the scope that pages link to.
    pub outside_documents: u64,
    /// What the browser did, in a sentence.
    pub browser: Option<String>,
    /// The collection's crawls up to and including this one, oldest first.
    pub history: Vec<PastCrawl>,
    /// A sentence on free space and growth.
    pub disk: String,
}

/// An open finding, or the fact that the crawl failed.
pub struct Reason {
    /// What [`CrawlControl::accept`](super::CrawlControl::accept) takes.
    pub id: String,
    /// What happened, in a sentence.
    pub what: String,
    /// What to do about it.
    pub advice: String,
    /// When the finding opened. `None` if it is not followed from crawl to crawl.
    pub since: Option<Timestamp>,
    /// A few of the URLs.
    pub examples: Vec<String>,
    /// As [`Finding::screenshots`].
    pub screenshots: Option<Timestamp>,
    /// The curator must judge it by its examples on the live site, so all of them are shown.
    pub needs_live_check: bool,
    /// Only the findings of a collection's last ended crawl can be.
    pub can_be_accepted: bool,
    /// Whether [`CrawlControl::mark_outage`](super::CrawlControl::mark_outage) takes it.
    pub may_be_an_outage: bool,
    /// `None` if it cannot be overruled.
    pub overrule: Option<OverruleOffer>,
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
    /// The time of the first example's capture, if that has screenshots of both the page and its replay.
    pub screenshots: Option<Timestamp>,
    /// Opening an example on the live site could change something there.
    pub has_unsafe_examples: bool,
    /// Who accepted it and why, or when it closed by itself, in a sentence.
    pub settlement: Option<String>,
    /// What to do. Neighbours with the same advice share it on the page.
    pub advice: String,
    /// A curator should act on it.
    pub needs_attention: bool,
    /// `None` if it cannot be overruled.
    pub overrule: Option<OverruleOffer>,
}

/// A finding whose URLs a curator can have fetched.
pub struct OverruleOffer {
    /// Its id.
    pub finding: String,
    /// They are unsafe links, which are chosen one by one.
    pub needs_confirmation: bool,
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
