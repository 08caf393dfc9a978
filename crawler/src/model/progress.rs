//! How far a crawl has come.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use url::Url;

/// Whether a crawl has ended, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Running, paused or interrupted. The next start continues it.
    #[default]
    Unfinished,
    /// Its queue ran empty, and at least one seed was captured.
    Finished,
    /// It ran out of time or budget. The next crawl fetches the remaining URLs first.
    Partial,
    /// A curator ended it. What it captured is kept.
    Cancelled,
    /// It ended with no seed captured.
    Failed,
}

/// A crawl's counters. They are saved at each checkpoint, so they survive a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// Responses that were recorded, except the inconclusive ones.
    pub captured: u64,
    /// Of those, the ones that were deduplicated: recorded as revisits.
    pub unchanged: u64,
    /// URLs that got no response, a 5xx, a bot challenge or a proxy's error.
    pub failed: u64,
    /// Of the failed and the skipped, those whose response was recorded.
    pub inconclusive: u64,
    /// URLs that a rule skipped or that require sign-in, not counting links to other sites.
    #[serde(rename = "left")]
    pub skipped: u64,
    /// URLs that wait for their first attempt or for a retry.
    pub queued: u64,
    /// Payload bytes, without HTTP headers.
    pub fetched_bytes: u64,
    /// Of those, the bytes that the archive did not hold yet.
    pub new_bytes: u64,
    /// Bytes added to the WARCs, after compression.
    pub stored_bytes: u64,
    /// Running time, without pauses and interruptions.
    pub milliseconds: u64,
}

impl Totals {
    /// All responses that were recorded. Budgets count these.
    pub fn responses(&self) -> u64 {
        self.captured + self.inconclusive
    }
}

/// A running crawl, at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Progress {
    /// The crawl's id. It is empty until the crawl has its folder.
    pub crawl: String,
    /// Ahead of the last checkpoint by up to half a second.
    pub totals: Totals,
    /// In JSON, this is its sentence.
    pub activity: Activity,
    /// The crawl is paused, and no fetch is under way.
    pub paused: bool,
}

/// What a running crawl did last, or what it is waiting for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Activity {
    /// No visit has ended yet.
    #[default]
    Starting,
    /// The visit to this URL was the last to end.
    Visited(Url),
    /// This page is open in the browser.
    Rendering(Url),
    /// The replay of this page is being checked.
    Checking(Url),
    /// A curator has paused the crawl.
    Paused,
    /// Less than `min_free` is free, or the disk is full.
    WaitingForDiskSpace,
    /// The `hours` setting does not allow this URL or origin now.
    WaitingForHours(String),
    /// Only retries remain.
    WaitingToRetry {
        /// The URL or origin whose retry is due first.
        target: String,
        /// The time until then.
        seconds: u64,
    },
    /// Fetching has ended, and the WARC is being sealed and indexed.
    Sealing,
}

impl Activity {
    /// The URL that the sentence names, so that a caller can check it against the takedowns.
    pub fn url(&self) -> Option<Url> {
        match self {
            Self::Visited(url) | Self::Rendering(url) | Self::Checking(url) => Some(url.clone()),
            Self::WaitingForHours(target) | Self::WaitingToRetry { target, .. } => target.parse().ok(),
            Self::Starting | Self::Paused | Self::WaitingForDiskSpace | Self::Sealing => None,
        }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => Ok(()),
            Self::Visited(url) => write!(out, "{url}"),
            Self::Rendering(url) => write!(out, "{url}, in the browser"),
            Self::Checking(url) => write!(out, "checking the replay of {url}"),
            Self::Paused => write!(out, "paused"),
            Self::WaitingForDiskSpace => write!(out, "waiting for disk space"),
            Self::WaitingForHours(target) => write!(out, "waiting for the allowed hours of {target}"),
            Self::WaitingToRetry { target, seconds } => write!(out, "waiting {seconds} s to try {target} again"),
            Self::Sealing => write!(out, "sealing and indexing"),
        }
    }
}

impl Serialize for Activity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
