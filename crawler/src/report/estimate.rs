//! What a whole crawl would take, judging by a test crawl.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use yearbook_formats::quantity::{count, size};

use super::summary::CrawlSummary;
use crate::model::progress::State;

/// The size and the duration of a first crawl of the same seeds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// Those that were captured, and those that were found and not reached.
    pub urls: u64,
    /// What the WARCs would take.
    pub stored_bytes: u64,
    /// At the pace of the test.
    pub seconds: u64,
    /// The test reached every URL. Otherwise the figures lack what only the unreached pages link to.
    pub is_whole: bool,
}

impl Estimate {
    /// `None` unless it is a test crawl that has ended and captured something.
    pub(super) fn of(crawl: &CrawlSummary) -> Option<Self> {
        let totals = &crawl.totals;
        if !crawl.test || matches!(crawl.state, State::Unfinished | State::Failed) || totals.captured == 0 {
            return None;
        }
        let unreached = crawl.unreached().max(totals.queued);
        let scaled = |amount: u64| (amount as f64 * (1.0 + unreached as f64 / totals.captured as f64)) as u64;
        Some(Self {
            urls: totals.captured + unreached,
            stored_bytes: scaled(totals.stored_bytes),
            seconds: Duration::from_millis(scaled(totals.milliseconds)).as_secs().max(1),
            is_whole: crawl.state == State::Finished,
        })
    }
}

impl CrawlSummary {
    /// The URLs that budgets kept it from.
    fn unreached(&self) -> u64 {
        self.findings.iter().filter(|own| own.kind == super::finding::FindingKind::Budget).map(|own| own.urls).sum()
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = match self.seconds {
            seconds @ ..120 => count(seconds, "second"),
            seconds @ ..7200 => count(seconds.div_ceil(60), "minute"),
            seconds => count(seconds.div_ceil(3600), "hour"),
        };
        let (urls, stored) = (count(self.urls, "URL"), size(self.stored_bytes));
        if self.is_whole {
            write!(out, "The test reached everything: a crawl fetches {urls}, stores {stored}, and takes about {time}.")
        } else {
            write!(
                out,
                "The test has found {urls}, which would store about {stored} and take about {time}. \
                 The pages that it did not reach may link to more."
            )
        }
    }
}
