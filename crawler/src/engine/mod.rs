//! The pipeline of one crawl.
//!
//! One thread owns the frontier. It starts a visit for each origin that has a URL queued ([`dispatch`]), and takes in
//! each visit's report ([`intake`]). Visits run side by side on the async runtime, and wait their turn at the gate.
//! So at most one URL for each origin is in memory, and reports cannot pile up. Where a browser is set, captured pages
//! are also opened in [`tabs`], whose requests go to the same frontier.
//!
//! Twice a second comes a checkpoint: the WARC is synced, which also hands it to the indexer, and only then does the
//! frontier commit. To stop, it cancels the fetches, takes in what they had recorded, checkpoints, seals and indexes.

mod dispatch;
mod intake;
mod log;
mod outages;
mod queues;
mod sampling;
mod tabs;
mod traps;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use chrono::Utc;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use yearbook_archive::Archive;

use crate::browser::News;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::enqueue::Offered;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Hop, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::report::seeds::Guesses;
use crate::report::summary::{CrawlSummary, State};
use crate::runner::{Control, Plan};
use crate::scope::Rule;
use crate::visit::{Report, Visitor};
use log::CrawlLog;
use queues::Queues;
use tabs::Tabs;

const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(500);
/// How often retries, holds and orders are looked at.
const TICK: Duration = Duration::from_millis(50);

pub const WAITING_FOR_ROOM: &str = "waiting for disk space";

enum Event {
    Visited(Box<Report>),
    /// From the tab with this number.
    Browsed(u64, News),
}

pub struct Crawl<'a> {
    plan: &'a Plan,
    guesses: Guesses<'a>,
    control: &'a Control,
    archive: &'a Archive,
    summary: &'a mut CrawlSummary,
    runtime: &'a Handle,
    visitor: Arc<Visitor>,
    frontier: Frontier,
    queues: Queues,
    tabs: Tabs,
    uses_a_browser: bool,
    log: CrawlLog,
    reporter: Sender<Event>,
    reports: Receiver<Event>,
    /// Cancels the fetches under way.
    abandon: CancellationToken,
    /// Whether anything has changed since the last checkpoint.
    unsaved: bool,
}

impl<'a> Crawl<'a> {
    pub fn new(
        plan: &'a Plan,
        control: &'a Control,
        archive: &'a Archive,
        summary: &'a mut CrawlSummary,
        runtime: &'a Handle,
        visitor: Visitor,
        frontier: Frontier,
    ) -> Result<Self> {
        summary.totals = frontier.totals()?;
        let (visitor, queues, abandon) = (Arc::new(visitor), Queues::default(), CancellationToken::new());
        let (log, (reporter, reports)) =
            (CrawlLog::open(summary.log_path(archive.folder()), visitor.clone())?, mpsc::channel());
        Ok(Self {
            plan,
            guesses: Guesses::of(plan.starts()),
            control,
            archive,
            summary,
            runtime,
            visitor,
            frontier,
            queues,
            tabs: Tabs::default(),
            uses_a_browser: plan.policy.uses_a_browser(),
            log,
            reporter,
            reports,
            abandon,
            unsaved: true,
        })
    }

    /// Crawls until the end or an order to stop, and brings the summary up to date.
    pub fn run(mut self) -> Result<()> {
        let ran = self.work().and_then(|ending| self.wind_up().map(|()| ending));
        // After a fault nothing more is marked done, since its records may be lost.
        self.abandon.cancel();
        self.tabs.close();
        let finished = self.visitor.recorder.finish();
        let ending = ran?;
        finished?;
        if ending != State::Unfinished {
            self.summary.conclude(ending, self.archive, self.plan, Some(&self.frontier))?;
        }
        Ok(self.summary.save(self.archive.folder())?)
    }

    fn work(&mut self) -> Result<State> {
        let page = self.plan.capture.as_ref().and_then(|wanted| wanted.for_page.clone()).map(Candidate::seed);
        for url in self.plan.starts().seeds().map(|(_, addresses)| addresses[0].clone()) {
            let start = match &page {
                Some(page) => self.visitor.scope.follow(page, url, Hop::Embed),
                None => Some(Candidate::seed(url)),
            };
            start.map(|start| self.offer(start)).transpose()?;
        }
        self.frontier.reconsider(|candidate| self.visitor.scope.decide(candidate).refusal().is_none())?;
        let origins = self.frontier.origins_with_work()?;
        self.wake(origins);
        let (mut ticked, mut saved) = (Instant::now(), Instant::now());
        let mut hindrance = self.hindrance()?;
        loop {
            if let Some(ending) = self.control.ending() {
                return Ok(ending);
            }
            let totals = self.summary.totals;
            if let Some(setting) = self.plan.policy.budget.reached(
                totals.captured,
                totals.fetched_bytes,
                Duration::from_millis(totals.milliseconds),
            ) && (self.frontier.pending() > 0 || self.has_renderings()?)
            {
                self.summary.cut_by = Some(setting.into());
                return Ok(State::Partial);
            }
            let has_more = hindrance.is_none() && self.start_visits()?;
            if self.uses_a_browser && hindrance.is_none() {
                self.tend_tabs()?;
            }
            if self.queues.is_idle() && self.frontier.next_retry()?.is_none() && !self.has_renderings()? {
                // Linked pages first, then those that only earlier crawls know of, then the hosts that were down.
                if !self.frontier.release_renderings()? && !self.carry_forward()? && !self.queues.grant_last_chance() {
                    self.frontier.forget_parked()?;
                    return Ok(State::Finished);
                }
            } else if let Ok(report) = self.reports.recv_timeout(if has_more { Duration::ZERO } else { TICK }) {
                self.attend_to(report)?;
            }
            if ticked.elapsed() >= TICK {
                self.summary.totals.milliseconds +=
                    if hindrance.is_none() { ticked.elapsed().as_millis() as u64 } else { 0 };
                (ticked, hindrance) = (Instant::now(), self.hindrance()?);
                let origins = self.frontier.release(Utc::now().timestamp_millis())?;
                self.wake(origins);
                self.show_progress(hindrance)?;
            }
            if saved.elapsed() >= CHECKPOINT_INTERVAL {
                self.checkpoint()?;
                saved = Instant::now();
            }
        }
    }

    fn attend_to(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Visited(report) => self.take_in(*report),
            Event::Browsed(tab, news) => self.hear(tab, news),
        }
    }

    /// Why nothing may be fetched just now. What is under way is then abandoned, to be fetched later.
    fn hindrance(&mut self) -> Result<Option<&'static str>> {
        if let Some(paused) = self.control.pause_order().filter(|&paused| paused != self.summary.paused) {
            self.summary.paused = paused;
            self.summary.save(self.archive.folder())?;
        }
        let short_of_room = self.archive.folder().free_bytes()? < self.plan.policy.min_free;
        let hindrance = self.summary.paused.then_some("paused").or(short_of_room.then_some(WAITING_FOR_ROOM));
        if hindrance.is_some() {
            std::mem::take(&mut self.abandon).cancel();
            self.tabs.close();
        }
        Ok(hindrance)
    }

    fn wind_up(&mut self) -> Result<()> {
        self.abandon.cancel();
        self.tabs.close();
        while self.queues.visiting() > 0 {
            self.attend_to(self.reports.recv().expect("the crawl holds a sender"))?;
        }
        self.control.progress.lock().activity = "sealing and indexing".into();
        self.unsaved = true;
        self.checkpoint()
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.visitor.recorder.sync()?;
        self.summary.totals.queued = self.frontier.pending();
        if std::mem::take(&mut self.unsaved) {
            self.log.flush()?;
            self.frontier.checkpoint(&self.summary.totals)?;
        }
        Ok(())
    }

    fn show_progress(&mut self, hindrance: Option<&str>) -> Result<()> {
        self.summary.totals.queued = self.frontier.pending();
        let idle = self.queues.visiting() == 0;
        let waiting = if idle && hindrance.is_none() { self.awaited()? } else { hindrance.map(String::from) };
        let mut progress = self.control.progress.lock();
        (progress.totals, progress.paused) = (self.summary.totals, self.summary.paused && idle);
        if let Some(waiting) = waiting {
            progress.activity = waiting;
        }
        Ok(())
    }

    /// What a crawl with no visit under way is waiting for.
    fn awaited(&self) -> Result<Option<String>> {
        let retry = self
            .frontier
            .next_retry()?
            .map(|(url, due)| ((due - Utc::now().timestamp_millis()).max(0) as u64 / 1000, url));
        let hold = self
            .queues
            .next_release()
            .map(|(until, origin)| (until.saturating_duration_since(Instant::now()).as_secs(), origin.clone()));
        Ok(retry.into_iter().chain(hold).min().map(|(seconds, what)| {
            match what.parse().is_ok_and(|url| !self.host_policy(&url).hours.allow_now()) {
                true => format!("waiting for the allowed hours of {what}"),
                false => format!("waiting {seconds} s to try {what} again"),
            }
        }))
    }

    fn host_policy(&self, url: &url::Url) -> crate::model::policy::HostPolicy {
        self.plan.policy.for_host(host_of(url))
    }

    fn wake(&mut self, origins: Vec<String>) {
        origins.iter().for_each(|origin| self.queues.wake(origin));
    }

    /// Puts a URL that was found before the scope rules and the frontier. Tells whether it was queued.
    fn offer(&mut self, candidate: Candidate) -> Result<bool> {
        if self.frontier.was_just_offered(&candidate) {
            return Ok(false);
        }
        let visitor = self.visitor.clone();
        let rule = visitor.scope.decide(&candidate);
        if rule == Rule::TooLong {
            return Ok(false);
        }
        let refusal = rule.refusal();
        match (self.frontier.offer(&candidate, refusal.as_ref())?, refusal) {
            (Offered::Queued, _) => self.queues.wake(candidate.origin()),
            (Offered::Redirects(target), _) => {
                let inheriting = |child| Candidate { standing: candidate.standing, parent: candidate.parent, ..child };
                return visitor
                    .scope
                    .follow(&candidate, target, Hop::Redirect)
                    .map_or(Ok(false), |child| self.offer(inheriting(child)));
            }
            (Offered::Refused, Some(refusal)) if refusal.cause != Cause::OutOfScope => {
                return self.count_failure(&candidate, &refusal, 0).map(|()| false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn count_failure(&mut self, candidate: &Candidate, failure: &Failure, attempts: u32) -> Result<()> {
        let totals = &mut self.summary.totals;
        *if failure.cause.is_deliberate() { &mut totals.left } else { &mut totals.failed } += 1;
        if !failure.cause.is_deliberate() {
            self.frontier.count(Tally::Failures, host_of(&candidate.url), 1)?;
        }
        self.unsaved = true;
        Ok(self.log.failed(candidate, failure, attempts)?)
    }

    /// Queues the URLs that answered in earlier crawls and were not linked in this one. Tells whether there were any.
    fn carry_forward(&mut self) -> Result<bool> {
        let (mut any, mut after) = (false, String::new());
        while let batch @ [.., (last, _)] = self.frontier.unvisited(&after)?.as_slice() {
            after = last.to_string();
            for (url, standing) in batch {
                // What lies outside is only ever fetched for a page that needs it, and none did.
                match self.visitor.scope.contains(url) {
                    true => any |= self.offer(Candidate::carried_forward(url.clone(), *standing))?,
                    false => self.frontier.forget(url)?,
                }
            }
        }
        Ok(any)
    }
}
