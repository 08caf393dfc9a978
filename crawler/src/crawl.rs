//! The pipeline of one crawl.
//!
//! One thread owns the frontier. It starts a visit for each origin that has a URL queued, and takes in each visit's
//! report. Visits run side by side on the async runtime, and wait their turn at the gate. So at most one URL for each
//! origin is in memory, and reports cannot pile up.
//!
//! Twice a second comes a checkpoint: the WARC is synced, which also hands it to the indexer, and only then does the
//! frontier commit. To stop, it cancels the fetches, takes in what they had recorded, checkpoints, seals and indexes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use chrono::Utc;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use yearbook_archive::{Archive, At, Provenance, Timestamp};

use crate::Result;
use crate::candidate::{Candidate, host_of};
use crate::crawl_log::CrawlLog;
use crate::fetch::Fetcher;
use crate::frontier::{Frontier, Queued};
use crate::gate::Gate;
use crate::guard::Guard;
use crate::history::{CrawlSummary, Progress, State, Totals, crawls};
use crate::outcome::{Captured, Cause, Failure, Outcome};
use crate::policy::Policy;
use crate::queues::Queues;
use crate::scope::Scope;
use crate::seeds::SeedList;
use crate::validators::is_audited;
use crate::visit::{Job, Report, Visitor};

const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(500);
/// How often retries, holds and the order to stop are looked at.
const TICK: Duration = Duration::from_millis(50);
const MAX_VISITS: usize = 4096;
/// After so many faults in a row, a host is probed before more of its URLs spend their retries.
const FAULTS_BEFORE_PROBE: u32 = 3;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(24 * 3600);
/// Until some server has answered, the seeds are probably wrong, and whoever typed them should soon be told.
const FIRST_CONTACT_RETRY_DELAY: Duration = Duration::from_millis(500);

/// What to crawl, and how.
#[derive(Clone, Debug)]
pub struct Plan {
    pub collection: String,
    pub seeds: SeedList,
    pub policy: Policy,
}

/// For watching and stopping a crawl from another thread.
#[derive(Default)]
pub struct Control {
    pub stop: CancellationToken,
    pub progress: Mutex<Progress>,
}

/// Runs crawls. Those that run at the same time share their politeness.
pub struct Crawler {
    archive: Arc<Archive>,
    runtime: Handle,
    gate: Arc<Gate>,
}

impl Crawler {
    pub fn new(archive: Arc<Archive>, runtime: Handle) -> Self {
        Self { archive, runtime, gate: Arc::default() }
    }

    /// Goes on with the collection's unfinished crawl, or starts a new one. It blocks until the crawl ends or is
    /// stopped, and all that it captured is sealed and searchable.
    pub fn crawl(&self, plan: &Plan, control: &Control) -> Result<CrawlSummary> {
        let folder = self.archive.folder();
        let mut earlier = crawls(folder, &plan.collection)?;
        let resumed = earlier.pop_if(|last| last.state == State::Unfinished);
        let mut summary = resumed.map_or_else(|| CrawlSummary::begin(folder, &plan.collection, &earlier), Ok)?;
        control.progress.lock().crawl = summary.id.clone();

        let previous = earlier.iter().rev().map(|crawl| crawl.frontier(folder)).find(|path| path.exists());
        let frontier = Frontier::open(&summary.frontier(folder), previous.as_deref())?;
        let (reporter, reports) = mpsc::channel();
        let mut crawl = Crawl {
            plan,
            control,
            number: summary.number,
            runtime: &self.runtime,
            visitor: Arc::new(self.visitor(plan, &summary, control)?),
            log: CrawlLog::open(summary.folder(folder).join("crawl.log"))?,
            totals: frontier.totals()?,
            frontier,
            queues: Queues::default(),
            reporter,
            reports,
            unsaved: true,
        };
        let ran = crawl.run();
        let wound_up = crawl.wind_up(ran.is_ok());
        let complete = ran?;
        wound_up?;

        summary.totals = crawl.totals;
        if complete {
            summary.seeds = plan.seeds.outcomes(&crawl.frontier, &crawl.visitor.scope)?;
            summary.state =
                if summary.seeds.iter().any(|seed| seed.problem.is_none()) { State::Finished } else { State::Failed };
            summary.ended = Some(Timestamp::now());
        }
        summary.save(folder)?;
        if complete {
            earlier.iter().try_for_each(|crawl| crawl.discard_frontier(folder))?;
        }
        Ok(summary)
    }

    fn visitor(&self, plan: &Plan, summary: &CrawlSummary, control: &Control) -> Result<Visitor> {
        let scope = Arc::new(Scope::new(&plan.seeds));
        let guard = Arc::new(Guard::new(scope.clone(), plan.policy.allow_networks.clone()));
        Ok(Visitor {
            folder: self.archive.folder().clone(),
            policy: plan.policy.clone(),
            scope,
            fetcher: Fetcher::new(guard.clone(), plan.policy.user_agent())?,
            guard,
            gate: self.gate.clone(),
            recorder: self
                .archive
                .recorder(Provenance { crawl: summary.id.clone(), collection: summary.collection.clone() })?,
            stop: control.stop.child_token(),
            robots: Mutex::default(),
        })
    }
}

struct Crawl<'a> {
    plan: &'a Plan,
    control: &'a Control,
    number: u64,
    runtime: &'a Handle,
    visitor: Arc<Visitor>,
    frontier: Frontier,
    queues: Queues,
    log: CrawlLog,
    totals: Totals,
    reporter: Sender<Report>,
    reports: Receiver<Report>,
    /// Whether anything has changed since the last checkpoint.
    unsaved: bool,
}

impl Crawl<'_> {
    /// Tells whether the crawl came to its end, as opposed to being stopped.
    fn run(&mut self) -> Result<bool> {
        for (_, addresses) in self.plan.seeds.seeds() {
            self.offer(&Candidate::seed(addresses[0].clone()))?;
        }
        self.frontier.origins_with_work()?.iter().for_each(|origin| self.queues.wake(origin));
        let (mut ticked, mut saved) = (Instant::now(), Instant::now());
        let mut has_room = self.has_room()?;
        while !self.control.stop.is_cancelled() {
            if has_room {
                self.start_visits()?;
            }
            if self.queues.is_idle() && !self.frontier.has_retries()? {
                // Linked pages first, then those that only earlier crawls know of, then the hosts that were down.
                if !self.carry_forward()? && !self.queues.grant_last_chance() {
                    return Ok(true);
                }
            } else if let Ok(report) = self.reports.recv_timeout(TICK) {
                self.take_in(report)?;
            }
            if ticked.elapsed() >= TICK {
                ticked = Instant::now();
                self.frontier
                    .release(Utc::now().timestamp_millis())?
                    .iter()
                    .for_each(|origin| self.queues.wake(origin));
                self.show_progress(has_room);
            }
            if saved.elapsed() >= CHECKPOINT_INTERVAL {
                self.checkpoint()?;
                (saved, has_room) = (Instant::now(), self.has_room()?);
            }
        }
        Ok(false)
    }

    /// After a fault nothing more is marked done, since its records may be lost.
    fn wind_up(&mut self, sound: bool) -> Result<()> {
        self.visitor.stop.cancel();
        let mut result = Ok(());
        while self.queues.visiting() > 0 && sound && result.is_ok() {
            result = self.take_in(self.reports.recv().expect("the crawl holds a sender"));
        }
        self.control.progress.lock().activity = "sealing and indexing".into();
        if sound {
            result = result.and_then(|()| self.checkpoint());
        }
        result.and(self.visitor.recorder.finish().map_err(Into::into))
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.visitor.recorder.sync()?;
        if std::mem::take(&mut self.unsaved) {
            self.log.flush()?;
            self.frontier.checkpoint(&self.totals)?;
        }
        Ok(())
    }

    fn has_room(&self) -> Result<bool> {
        let warcs = self.visitor.folder.warcs();
        let disk = rustix::fs::statvfs(&warcs).at(&warcs)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize) >= self.plan.policy.min_free)
    }

    fn show_progress(&self, has_room: bool) {
        let mut progress = self.control.progress.lock();
        progress.totals = self.totals;
        if !has_room {
            progress.activity = "waiting for disk space: less is free than min_free".into();
        } else if self.queues.visiting() == 0 {
            progress.activity = "waiting to try again what failed".into();
        }
    }

    fn offer(&mut self, candidate: &Candidate) -> Result<bool> {
        let queued = self.frontier.offer(candidate, self.visitor.scope.decide(candidate))?;
        if queued {
            self.totals.queued += 1;
            self.queues.wake(candidate.origin());
        }
        Ok(queued)
    }

    /// Queues the URLs that answered in earlier crawls and were not linked in this one. Tells whether there were any.
    fn carry_forward(&mut self) -> Result<bool> {
        let (mut any, mut after) = (false, String::new());
        while let batch @ [.., last] = self.frontier.unvisited(&after)?.as_slice() {
            after = last.to_string();
            for url in batch {
                any |= self.offer(&Candidate::carried_forward(url.clone()))?;
                // What lies outside is only ever fetched for a page that needs it, and none did.
                if !self.visitor.scope.contains(url) {
                    self.frontier.forget(url)?;
                }
            }
        }
        self.unsaved = true;
        Ok(any)
    }

    fn start_visits(&mut self) -> Result<()> {
        while self.queues.visiting() < MAX_VISITS
            && let Some(origin) = self.queues.take()
        {
            let Some(queued) = self.frontier.head(&origin)? else {
                self.queues.found_empty(&origin);
                continue;
            };
            let job = self.job(queued)?;
            // The rules may have changed since an interrupted crawl queued it.
            let rule = self.visitor.scope.decide(&job.candidate);
            let refusal = (!rule.accepts()).then(|| Failure::new(Cause::OutOfScope, rule.to_string()));
            let refusal = refusal.or_else(|| self.queues.health(&origin).given_up.clone());
            let (visitor, reporter) = (self.visitor.clone(), self.reporter.clone());
            self.runtime.spawn(async move {
                let visit = match refusal {
                    Some(failure) => Err(failure),
                    None => tokio::spawn(visitor.visit(job.clone()))
                        .await
                        .map_err(|panic| Failure::new(Cause::Internal, panic.to_string())),
                };
                let report = visit.unwrap_or_else(|failure| Report {
                    job,
                    prerequisites: Vec::new(),
                    outcome: Ok(Outcome::Failed(failure)),
                });
                // Nobody listens once the crawl has failed.
                let _ = reporter.send(report);
            });
        }
        Ok(())
    }

    fn job(&self, Queued { id, candidate, attempts }: Queued) -> Result<Job> {
        let url = &candidate.url;
        let validators = self.frontier.validators(url)?.map(Arc::new);
        let conditional =
            validators.is_some() && !is_audited(url, self.number) && self.frontier.trusts(host_of(url))?;
        Ok(Job { id, candidate, attempts, validators, conditional })
    }

    fn take_in(&mut self, Report { job, prerequisites, outcome }: Report) -> Result<()> {
        self.unsaved = true;
        for (candidate, captured) in &prerequisites {
            self.count(candidate, captured, 0)?;
        }
        let (candidate, origin) = (&job.candidate, job.candidate.origin());
        self.control.progress.lock().activity = candidate.url.to_string();
        match outcome? {
            Outcome::Captured(captured, children) => {
                *self.queues.health(origin) = Default::default();
                for child in &children {
                    self.offer(child)?;
                }
                self.frontier.finish(job.id, captured.status.into(), None, captured.redirect.as_ref())?;
                self.totals.queued -= 1;
                self.count(candidate, &captured, job.attempts)?;
                self.learn(candidate, &captured)?;
            }
            Outcome::Failed(failure) => {
                self.frontier.finish(job.id, failure.cause as i32, Some(&failure.detail), None)?;
                self.totals.queued -= 1;
                *if failure.is_deliberate() { &mut self.totals.forbidden } else { &mut self.totals.failed } += 1;
                self.log.failed(candidate, &failure, job.attempts)?;
            }
            Outcome::Retry { host_at_fault } => {
                let delay = self.retry_delay(candidate, job.attempts);
                self.frontier.postpone(job.id, Utc::now().timestamp_millis() + delay.as_millis() as i64)?;
                let health = self.queues.health(origin);
                health.faults = if host_at_fault { health.faults + 1 } else { 0 };
                if health.faults > 0 && health.faults.is_multiple_of(FAULTS_BEFORE_PROBE) {
                    self.visitor.forget_robots(&candidate.url);
                }
            }
            Outcome::OriginDown(failure) if self.plan.seeds.answered_elsewhere(&candidate.url, &self.frontier)? => {
                self.frontier.finish(job.id, failure.cause as i32, Some(&failure.detail), None)?;
                self.totals.queued -= 1;
            }
            Outcome::OriginDown(failure) => return self.origin_down(candidate, failure),
            Outcome::Abandoned => {}
        }
        self.queues.go_on(origin);
        Ok(())
    }

    fn count(&mut self, candidate: &Candidate, captured: &Captured, attempts: u32) -> Result<()> {
        self.totals.captured += 1;
        self.totals.unchanged += u64::from(captured.recorded.revisit);
        self.totals.fetched_bytes += captured.size;
        self.totals.stored_bytes += captured.recorded.bytes;
        Ok(self.log.captured(candidate, captured, attempts)?)
    }

    /// Notes for the next crawl what this one found. Any other status says nothing about the URL.
    fn learn(&mut self, candidate: &Candidate, captured: &Captured) -> Result<()> {
        if captured.validators_lied {
            self.frontier.distrust(host_of(&candidate.url))?;
        }
        match captured.status {
            200..400 => self.frontier.remember(&candidate.url, captured.validators.as_deref()),
            404 | 410 => self.frontier.note_gone(&candidate.url),
            _ => Ok(()),
        }
    }

    /// The origin's whole queue waits, so that an outage costs its URLs none of their retries.
    fn origin_down(&mut self, candidate: &Candidate, failure: Failure) -> Result<()> {
        let origin = candidate.origin();
        if failure.cause != Cause::RobotsUnavailable {
            for address in self.plan.seeds.next_addresses(origin, &self.frontier)? {
                self.offer(&Candidate::seed(address))?;
            }
        }
        let outages = self.queues.health(origin).outages;
        let delay = self.retry_delay(candidate, outages);
        let health = self.queues.health(origin);
        health.outages += 1;
        if health.on_last_chance {
            health.given_up = Some(failure);
            self.queues.go_on(origin);
        } else if outages < self.plan.policy.for_host(host_of(&candidate.url)).retries {
            self.queues.hold(origin, Instant::now() + delay);
        } else {
            self.queues.set_aside(origin);
        }
        Ok(())
    }

    fn retry_delay(&self, candidate: &Candidate, failures: u32) -> Duration {
        let first = self.plan.policy.for_host(host_of(&candidate.url)).retry_delay;
        let first = if self.totals.captured == 0 { first.min(FIRST_CONTACT_RETRY_DELAY) } else { first };
        first.saturating_mul(2u32.saturating_pow(failures)).min(MAX_RETRY_DELAY)
    }
}
