//! A crawl's report: its verdict and reasons, its figures beside those of earlier crawls, and the outlook.

mod disk;
mod text;

use serde::Serialize;
use yearbook_archive::{Pages, Timestamp};
use yearbook_crawler::report::summary::{CrawlSummary, State};
use yearbook_crawler::report::{Reason, Verdict};

use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
pub use disk::Disk;

/// Three years of monthly crawls.
const MAX_EARLIER: usize = 36;

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
    #[serde(flatten)]
    pub crawl: CrawlSummary,
    #[serde(skip)]
    pub is_running: bool,
    /// The collection's crawls up to this one, oldest first.
    pub history: Vec<Past>,
    /// As it is today, and not as it was then.
    pub disk: Disk,
}

#[derive(Serialize)]
pub struct Past {
    pub id: String,
    pub started: Timestamp,
    pub verdict: Verdict,
    pub pages: Pages,
    pub fetched_bytes: u64,
    pub new_bytes: u64,
    pub stored_bytes: u64,
}

impl Report {
    /// It names nothing that is taken down.
    pub fn of(appliance: &Appliance, mut crawl: CrawlSummary) -> anyhow::Result<Self> {
        let (folder, rules, run) =
            (appliance.folder(), appliance.archive.rules()?, appliance.crawls.with_id(&crawl.id));
        if crawl.state == State::Unfinished {
            // Wrong settings must not hide a crawl that runs on under the last right ones.
            let name: Name = crawl.collection.parse().map_err(anyhow::Error::msg)?;
            let plan =
                run.as_ref().map_or_else(|| collection::plan(folder, &name).map(Into::into), |run| Ok(run.plan()))?;
            crawl.catch_up(folder, &plan)?;
        }
        crawl.leave_out(|url, time| rules.hides(url, time));
        let mut earlier = if crawl.capture {
            Vec::new()
        } else {
            yearbook_crawler::report::summary::crawls(folder, &crawl.collection)?
        };
        earlier.retain(|other| other.number <= crawl.number && other.state != State::Unfinished);
        let past = |crawl: &CrawlSummary| Past {
            id: crawl.id.clone(),
            started: crawl.started,
            verdict: crawl.verdict(),
            pages: crawl.pages,
            fetched_bytes: crawl.totals.fetched_bytes,
            new_bytes: crawl.totals.new_bytes,
            stored_bytes: crawl.totals.stored_bytes,
        };
        Ok(Self {
            verdict: crawl.verdict(),
            reasons: crawl.reasons(),
            is_running: run.is_some() && !crawl.paused,
            history: earlier[earlier.len().saturating_sub(MAX_EARLIER)..].iter().map(past).collect(),
            disk: Disk::of(appliance)?,
            crawl,
        })
    }
}
