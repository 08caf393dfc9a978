//! A crawl's report: its statistics, its findings and its verdict, beside those of earlier crawls.
//!
//! [`summary`] is what `crawl.json` stores, and [`history`] finds those files. A [`Report`] adds what is computed each
//! time that it is read. [`tracking`] keeps findings open from one crawl to the next.

mod alike;
mod browser;
pub mod disk;
pub mod estimate;
pub mod exclusions;
pub mod explain;
mod failures;
pub mod finding;
pub mod history;
pub mod hosts;
mod links;
pub mod log;
mod losses;
pub mod obstacle;
pub mod overrule;
mod redaction;
mod review;
pub mod seeds;
pub mod summary;
mod text;
mod thresholds;
pub mod tracking;
mod unsafe_links;
pub mod verdict;
pub mod wording;

use serde::Serialize;
use yearbook_archive::access::view::Reader;
use yearbook_archive::archive::Archive;
use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_archive::recording::screenshots::Shot;
use yearbook_formats::time::Timestamp;

use crate::error::Result;
use crate::model::progress::State;
use crate::scope::Scope;
use disk::DiskForecast;
use estimate::Estimate;
use summary::CrawlSummary;
use verdict::{Reason, Verdict};

/// Three years of monthly crawls.
const MAX_EARLIER: usize = 36;

/// What `yearbook report` shows. Serialised, it is the output of `--json`.
#[derive(Serialize)]
pub struct Report {
    /// Follows from `reasons`.
    pub verdict: Verdict,
    /// Empty if the verdict is `good`.
    pub reasons: Vec<Reason>,
    /// The id of the collection's last ended crawl, if that is a later one. It has the findings that are open today.
    pub superseded_by: Option<String>,
    /// The ids of the findings that `yearbook overrule` takes.
    pub can_be_overruled: Vec<String>,
    /// Without the URLs that are taken down.
    #[serde(flatten)]
    pub crawl: CrawlSummary,
    /// It is under way and not paused.
    #[serde(skip)]
    pub is_running: bool,
    /// The collection's crawls up to this one, oldest first.
    pub history: Vec<PastCrawl>,
    /// As it is today, and not as it was at the time of the crawl.
    pub disk: DiskForecast,
    /// For a test crawl.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

/// One row of a collection's history.
#[derive(Serialize)]
pub struct PastCrawl {
    /// As [`CrawlSummary::id`].
    pub id: String,
    /// When it first started.
    pub started: Timestamp,
    /// By the rules of this version.
    pub verdict: Verdict,
    /// The sum over its hosts.
    pub pages: PageCounts,
    /// Payload bytes, without HTTP headers.
    pub fetched_bytes: u64,
    /// Of those, the bytes that the archive did not hold yet.
    pub new_bytes: u64,
    /// Bytes added to the WARCs, after compression.
    pub stored_bytes: u64,
}

impl Report {
    /// The report names nothing that is taken down. `is_active` says whether this process has the crawl under way.
    /// `scope` is the collection's as it is today, if it has one.
    pub fn of(
        archive: &Archive,
        mut crawl: CrawlSummary,
        scope: Option<&Scope>,
        is_active: bool,
        disk: DiskForecast,
    ) -> Result<Self> {
        let (folder, rules) = (archive.folder(), archive.rules.in_force()?);
        crawl.redact(|url, time| rules.hides(url, time));
        for finding in &mut crawl.findings {
            finding
                .screenshots
                .take_if(|time| !finding.examples.first().is_some_and(|page| is_pictured(archive, page, *time)));
        }
        let mut earlier =
            if crawl.capture { Vec::new() } else { history::crawls_until(folder, &crawl.collection, crawl.removed)? };
        earlier.retain(|other| other.state != State::Unfinished);
        let superseded_by = earlier.last().filter(|last| last.number > crawl.number).map(|last| last.id.clone());
        earlier.retain(|other| other.number <= crawl.number);
        let is_current = superseded_by.is_none() && crawl.removed.is_none();
        let scope = scope.filter(|_| is_current && !crawl.capture && !crawl.test);
        let overrulable = crawl.findings.iter().filter(|own| scope.is_some_and(|scope| own.overrule(scope).is_some()));
        let past = |crawl: &CrawlSummary| PastCrawl {
            id: crawl.id.clone(),
            started: crawl.started,
            verdict: crawl.verdict(),
            pages: crawl.pages,
            fetched_bytes: crawl.totals.fetched_bytes,
            new_bytes: crawl.totals.new_bytes,
            stored_bytes: crawl.totals.stored_bytes,
        };
        Ok(Self {
            estimate: Estimate::of(&crawl),
            verdict: crawl.verdict(),
            reasons: crawl.reasons(is_current),
            can_be_overruled: overrulable.map(|own| own.id.clone()).collect(),
            superseded_by,
            is_running: is_active && !crawl.paused,
            history: earlier[earlier.len().saturating_sub(MAX_EARLIER)..].iter().map(past).collect(),
            disk,
            crawl,
        })
    }
}

/// Whether staff may see both screenshots of a capture. A takedown of anything that it loaded reaches them.
fn is_pictured(archive: &Archive, page: &str, time: Timestamp) -> bool {
    let has_both = || {
        let view = archive.view(Reader::Staff).ok()?;
        let screenshots = view.screenshots(&page.parse().ok()?).ok()?;
        [Shot::Capture, Shot::Replay].into_iter().try_for_each(|shot| screenshots.standing(time, shot).ok()?.map(drop))
    };
    has_both().is_some()
}
