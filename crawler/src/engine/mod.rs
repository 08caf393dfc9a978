//! The loop of one crawl, and the order in which it shuts down.
//!
//! ```text
//! seeds ─▶ enqueuer ─▶ frontier ─▶ dispatch ─▶ visit (on tokio: robots.txt, fetch, links, WARC)
//!             ▲                                  │
//!             └───────── links ◀── intake ◀──────┘
//!             └───────── requests ◀── tabs (pages in the browser)
//! ```
//!
//! One thread runs the loop and owns the frontier. Each origin has at most one visit under way, so at most one URL for
//! each origin is in memory, and results cannot pile up.
//!
//! Twice a second comes a checkpoint. The WARC is synced, which also hands it to the indexer, and only then does the
//! frontier commit. So a crash can repeat a visit, and never loses one.

pub mod control;
mod dispatch;
mod enqueuer;
mod event;
mod exemptions;
mod fallback;
mod intake;
mod log;
mod origins;
mod outages;
mod pass;
mod sampling;
mod statistics;
mod tabs;
mod traps;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use chrono::Utc;
use tokio::runtime::Handle;
use url::Url;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Timestamp;

use crate::discover::cache;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::model::candidate::host_of;
use crate::model::plan::Plan;
use crate::model::progress::{Activity, State, Totals};
use crate::model::replay::Replay;
use crate::visit::Visitor;
use control::Control;
use dispatch::Dispatcher;
use enqueuer::Enqueuer;
use event::Event;
use intake::Intake;
use log::CrawlLog;
use origins::Origins;
use outages::Outages;
use pass::TabIntake;
use sampling::Sampler;
use statistics::Statistics;
use tabs::Tabs;
use traps::TrapDetector;

/// A crash repeats about this much work. Each checkpoint costs two syncs.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(500);
/// How often the loop looks at retries, holds and orders.
const TICK: Duration = Duration::from_millis(50);

/// What a crawl runs on.
pub(crate) struct Setup<'a> {
    pub plan: &'a Plan,
    pub control: &'a Control,
    pub folder: &'a DataFolder,
    pub runtime: &'a Handle,
    pub visitor: &'a Arc<Visitor>,
    pub replay: &'a Arc<dyn Replay>,
    pub frontier: &'a Frontier,
    pub log_path: PathBuf,
    /// Among the collection's crawls, from 1.
    pub number: u64,
    pub started: Timestamp,
    pub is_paused: bool,
    /// Stores that the crawl was paused or resumed, so that a restart keeps it so.
    pub save_pause: &'a mut dyn FnMut(bool, Totals) -> Result<()>,
}

/// How the loop ended.
pub(crate) struct Stopped {
    pub state: State,
    /// The budget setting that was reached, if that is why.
    pub cut_by: Option<&'static str>,
    pub totals: Totals,
}

/// Crawls until the end, or until an order to stop. Afterwards all that was captured is sealed and indexed.
pub(crate) fn run(setup: Setup<'_>) -> Result<Stopped> {
    let mut engine = Engine::new(setup)?;
    let ended = engine.crawl();
    engine.shut_down(ended)
}

struct Engine<'a> {
    setup: Setup<'a>,
    events: Receiver<Event>,
    origins: Origins,
    enqueuer: Enqueuer<'a>,
    dispatcher: Dispatcher<'a>,
    outages: Outages<'a>,
    traps: TrapDetector<'a>,
    sampler: Sampler<'a>,
    tabs: Tabs<'a>,
    statistics: Statistics<'a>,
}

impl<'a> Engine<'a> {
    fn new(setup: Setup<'a>) -> Result<Self> {
        let Setup { plan, control, runtime, visitor, replay, frontier, number, started, .. } = setup;
        let (policy, scope, (sender, events)) = (&plan.policy, &*visitor.scope, mpsc::channel());
        let sampler = Sampler::new(frontier, scope, plan)?;
        Ok(Self {
            events,
            origins: Origins::default(),
            enqueuer: Enqueuer::new(frontier, scope, number),
            dispatcher: Dispatcher::new(frontier, policy, number, visitor, runtime, sender.clone()),
            outages: Outages::new(frontier, plan, visitor, control),
            traps: TrapDetector::new(frontier, scope, &policy.not_traps),
            tabs: Tabs::new(frontier, visitor, replay, sender, started, sampler.uses_a_browser()),
            sampler,
            statistics: Statistics::open(frontier, CrawlLog::open(setup.log_path.clone(), visitor.clone())?)?,
            setup,
        })
    }

    /// The loop. Returns the state to stop in, and the budget setting that was reached, if any.
    fn crawl(&mut self) -> Result<(State, Option<&'static str>)> {
        let Setup { plan, control, frontier, .. } = self.setup;
        self.dispatcher.exemptions().reconsider(&mut self.statistics)?;
        self.enqueuer.enqueue_seeds(plan, &mut self.origins, &mut self.statistics)?;
        self.checkpoint()?;
        control.report_under_way(self.statistics.totals());
        let (mut ticked, mut saved) = (Instant::now(), Instant::now());
        let mut suspension = self.suspend_if_needed()?;
        loop {
            if let Some(state) = control.stop_order() {
                return Ok((state, None));
            }
            if let Some(setting) = self.reached_budget()? {
                return Ok((State::Partial, Some(setting)));
            }
            let can_start_more = suspension.is_none() && self.start_work()?;
            if self.origins.is_idle() && frontier.next_retry()?.is_none() && !self.tabs.have_work()? {
                if !self.queue_deferred_work()? {
                    frontier.forget_parked()?;
                    return Ok((State::Finished, None));
                }
            } else if let Ok(event) = self.events.recv_timeout(if can_start_more { Duration::ZERO } else { TICK }) {
                self.handle(event)?;
            }
            if ticked.elapsed() >= TICK {
                if suspension.is_none() {
                    self.statistics.add_running_time(ticked.elapsed());
                }
                (ticked, suspension) = (Instant::now(), self.suspend_if_needed()?);
                self.origins.wake_all(frontier.release(Utc::now().timestamp_millis())?);
                self.publish_progress(suspension.clone())?;
            }
            if saved.elapsed() >= CHECKPOINT_INTERVAL {
                self.checkpoint()?;
                saved = Instant::now();
            }
        }
    }

    /// The shutdown order.
    fn shut_down(mut self, ended: Result<(State, Option<&'static str>)>) -> Result<Stopped> {
        // 1. Cancel the fetches and close the browsers.
        self.stop_fetching();
        // 2. Take in what the visits had recorded, and checkpoint. After an error nothing more is marked as done, since
        //    its records may be lost.
        let ended = ended.and_then(|ended| {
            while self.origins.visiting() > 0 {
                self.handle(self.events.recv().expect("the dispatcher holds a sender"))?;
            }
            self.setup.control.set_activity(Activity::Sealing);
            self.statistics.mark_unsaved();
            self.checkpoint().map(|()| ended)
        });
        // 3. Seal the WARC and wait for the index, even after an error.
        let sealed = self.setup.visitor.recorder.finish();
        let (state, cut_by) = ended?;
        sealed?;
        Ok(Stopped { state, cut_by, totals: self.statistics.totals() })
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.setup.visitor.recorder.sync()?;
        self.statistics.commit()
    }

    /// Starts visits and opens pages. Returns whether more visits could be started at once.
    fn start_work(&mut self) -> Result<bool> {
        let Self { origins, dispatcher, outages, traps, statistics, setup: Setup { control, .. }, .. } = self;
        let (can_start_more, control) = (dispatcher.start_visits(origins, outages, traps, statistics)?, *control);
        let (tabs, mut intake) = self.tabs();
        tabs.advance(&mut intake, control).map(|()| can_start_more)
    }

    fn tabs(&mut self) -> (&mut Tabs<'a>, TabIntake<'_, 'a>) {
        let Self { origins, enqueuer, traps, sampler, tabs, statistics, setup, .. } = self;
        let (frontier, visitor, crawl_number) = (setup.frontier, &**setup.visitor, setup.number);
        (tabs, TabIntake { frontier, visitor, crawl_number, traps, sampler, enqueuer, origins, statistics })
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        let Self { origins, enqueuer, outages, traps, sampler, statistics, setup, .. } = self;
        match event {
            Event::Visited(result) => {
                setup.control.set_activity(Activity::Visited(result.job.candidate.url.clone()));
                let (frontier, crawl_number) = (setup.frontier, setup.number);
                Intake { frontier, crawl_number, traps, sampler, enqueuer, origins, outages, statistics }.take(*result)
            }
            Event::Browsed(tab, event) => {
                let (tabs, mut intake) = self.tabs();
                tabs.handle(tab, event, &mut intake)
            }
        }
    }

    /// When the queues are empty: second passes in the browser come first, then the URLs that only earlier crawls know,
    /// then the hosts that were down, and last the replay checks. Returns whether there was any such work.
    fn queue_deferred_work(&mut self) -> Result<bool> {
        Ok(self.setup.frontier.release_renderings()?
            || self.enqueuer.carry_forward(&mut self.origins, &mut self.statistics)?
            || self.outages.grant_last_chances(&mut self.origins)
            || self.setup.frontier.release_checks()?)
    }

    /// The budget setting that the crawl has reached, if it still has work to do. Replay checks are given up then,
    /// and do not make it partial.
    fn reached_budget(&mut self) -> Result<Option<&'static str>> {
        let totals @ Totals { fetched_bytes, milliseconds, queued, .. } = self.statistics.totals();
        let reached = self.setup.plan.policy.budget.reached(
            totals.responses(),
            fetched_bytes,
            Duration::from_millis(milliseconds),
        );
        if reached.is_none() || queued > 0 || self.tabs.have_renderings()? {
            return Ok(reached);
        }
        self.tabs.close();
        self.setup.frontier.cancel_checks().map(|()| None)
    }

    /// Stops fetching while the crawl is paused or the disk is nearly full, and returns which of the two it is. The
    /// caches give way to captures first.
    fn suspend_if_needed(&mut self) -> Result<Option<Activity>> {
        let Setup { plan, control, folder, is_paused, save_pause, .. } = &mut self.setup;
        if let Some(paused) = control.pause_order().filter(|paused| paused != is_paused) {
            *is_paused = paused;
            save_pause(paused, self.statistics.totals())?;
        }
        let lacks_space = || folder.free_bytes().map(|free| free < plan.policy.min_free);
        let lacks_space = lacks_space()? && (cache::delete_all(folder).is_err() || lacks_space()?);
        let suspension = is_paused.then_some(Activity::Paused).or(lacks_space.then_some(Activity::WaitingForDiskSpace));
        if suspension.is_some() {
            self.stop_fetching();
        }
        Ok(suspension)
    }

    /// The abandoned URLs and pages stay queued.
    fn stop_fetching(&mut self) {
        self.dispatcher.abandon_fetches();
        self.tabs.close();
    }

    fn publish_progress(&self, suspension: Option<Activity>) -> Result<()> {
        let is_idle = self.origins.visiting() == 0;
        let waiting = if is_idle && suspension.is_none() { self.next_wait()? } else { suspension };
        self.setup.control.update_progress(|progress| {
            (progress.totals, progress.paused) = (self.statistics.totals(), self.setup.is_paused && is_idle);
            if let Some(waiting) = waiting {
                progress.activity = waiting;
            }
        });
        Ok(())
    }

    /// The retry or hold that ends first.
    fn next_wait(&self) -> Result<Option<Activity>> {
        let retry = self.setup.frontier.next_retry()?;
        let retry = retry.map(|(url, due)| ((due - Utc::now().timestamp_millis()).max(0) as u64 / 1000, url));
        let hold = self.origins.next_hold_end();
        let hold = hold.map(|(end, origin)| (end.saturating_duration_since(Instant::now()).as_secs(), origin.clone()));
        let is_outside_hours = |url: Url| !self.setup.plan.policy.for_host(host_of(&url)).hours.allow_now();
        Ok(retry.into_iter().chain(hold).min().map(|(seconds, target)| {
            match target.parse().is_ok_and(is_outside_hours) {
                true => Activity::WaitingForHours(target),
                false => Activity::WaitingToRetry { target, seconds },
            }
        }))
    }
}
