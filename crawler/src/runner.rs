//! Runs a crawl from its plan to its report: it finds or begins the crawl, runs the engine, and saves the summary.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use yearbook_archive::archive::Archive;
use yearbook_archive::store::exchange::Provenance;

use crate::discover::cache::UrlKey;
use crate::engine::control::Control;
use crate::engine::{self, Setup, Stopped};
use crate::error::Result;
use crate::fetch::politeness::Politeness;
use crate::frontier::Frontier;
use crate::frontier::memory::Previous;
use crate::model::plan::Plan;
use crate::model::progress::{Activity, State};
use crate::model::replay::Replay;
use crate::report::history::{self, crawls};
use crate::report::summary::CrawlSummary;
use crate::visit::Visitor;

/// After the disk has filled, crawling continues only with this many bytes free, however low `min_free` is.
const MIN_FREE_AFTER_FULL: u64 = 16 << 20;

/// Runs crawls. Those that run at the same time share one set of politeness limits.
pub struct Crawler {
    archive: Arc<Archive>,
    runtime: Handle,
    politeness: Arc<Politeness>,
    replay: Arc<dyn Replay>,
}

impl Crawler {
    /// Fetches run on `runtime`, which must have several threads. Each crawl checks its pages in `replay`.
    pub fn new(archive: Arc<Archive>, runtime: Handle, replay: Arc<dyn Replay>) -> Self {
        Self { archive, runtime, politeness: Arc::default(), replay }
    }

    /// One that records in another archive, and shares this one's politeness limits.
    pub fn beside(&self, archive: Arc<Archive>, replay: Arc<dyn Replay>) -> Self {
        Self { archive, runtime: self.runtime.clone(), politeness: self.politeness.clone(), replay }
    }

    /// Where its fetches run.
    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    /// The archive that crawls are recorded in.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// Continues the plan's unfinished crawl or capture, or starts a new one. It blocks until that ends or is stopped,
    /// and all that it captured is sealed and searchable. If the disk fills, it waits for free space, and then
    /// continues from its last checkpoint as it would after a crash.
    pub fn crawl(&self, plan: &Plan, control: &Control) -> Result<CrawlSummary> {
        let (folder, mut begun) = (self.archive.folder(), None);
        loop {
            let error = match self.attempt(plan, control, &mut begun) {
                Err(error) if error.is_out_of_space() || folder.is_full() => error,
                ended => return ended,
            };
            tracing::warn!("the disk is full, so the crawl waits for free space: {error}");
            control.set_activity(Activity::WaitingForDiskSpace);
            for waited in 0.. {
                if control.stop_order().is_some() {
                    return Err(error);
                }
                if waited % 10 == 9
                    && folder.free_bytes()? >= plan.policy.min_free.max(MIN_FREE_AFTER_FULL)
                    && !folder.is_full()
                {
                    break;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }

    fn attempt(&self, plan: &Plan, control: &Control, begun: &mut Option<CrawlSummary>) -> Result<CrawlSummary> {
        let folder = self.archive.folder();
        let mut earlier = if plan.capture.is_some() { Vec::new() } else { crawls(folder, &plan.collection)? };
        let resumed = match plan.capture.as_ref().and_then(|request| request.continues.as_deref()) {
            _ if begun.is_some() => begun.clone(),
            Some(id) => history::find_crawl(folder, Some(id))?,
            None => earlier.last().cloned(),
        };
        let resumed = resumed.filter(|crawl| crawl.state == State::Unfinished);
        let summary = begun.insert(resumed.map_or_else(|| history::begin(folder, plan), Ok)?);
        earlier.retain(|crawl| crawl.id != summary.id);
        if !summary.capture && summary.schedule != plan.schedule {
            let changed = summary.is_rescheduled_by(&plan.schedule).then(|| plan.clock.timestamp());
            (summary.schedule, summary.rescheduled) = (plan.schedule.clone(), changed);
            summary.save(folder)?;
        }
        let mut summary = summary.clone();
        control.update_progress(|progress| progress.crawl = summary.id.clone());

        let previous = earlier
            .iter()
            .rev()
            .find(|crawl| crawl.frontier(folder).exists())
            .map(|crawl| Previous { frontier: crawl.frontier(folder), partial: crawl.state == State::Partial });
        let frontier = Frontier::open(&summary.frontier(folder), previous)?;
        // The frontier now has all that the earlier ones knew.
        earlier.iter().rev().skip(1).try_for_each(|crawl| crawl.discard_frontier(folder))?;
        let recorder = self.archive.recording(Provenance {
            crawl: summary.id.clone(),
            collection: summary.collection.clone(),
            clock: plan.clock,
        })?;
        let visitor =
            Arc::new(Visitor::new(plan, folder.clone(), summary.folder(folder), self.politeness.clone(), recorder)?);
        let Stopped { state, cut_by, totals } = engine::run(Setup {
            plan,
            control,
            folder,
            runtime: &self.runtime,
            visitor: &visitor,
            replay: &self.replay,
            frontier: &frontier,
            log_path: summary.log_path(folder),
            number: summary.number,
            started: summary.started,
            is_paused: summary.paused,
            save_pause: &mut |paused, totals| {
                (summary.paused, summary.totals) = (paused, totals);
                Ok(summary.save(folder)?)
            },
        })?;
        // The next crawl expects no other URLs, so the cache grows only with the sites.
        visitor.readings.close(&frontier.known_urls(UrlKey::of)?);
        summary.totals = totals;
        summary.cut_by = cut_by.map(String::from).or(summary.cut_by);
        match state {
            State::Unfinished => summary.save(folder)?,
            ended => summary.conclude(ended, &self.archive, plan, Some(&frontier))?,
        }
        if summary.capture && summary.state != State::Unfinished {
            summary.discard_frontier(folder)?;
        }
        Ok(summary)
    }
}
