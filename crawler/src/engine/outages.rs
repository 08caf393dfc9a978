//! Hosts that fail. An outage costs a host's URLs few of their retries, and a dead host costs the crawl minutes.

use std::time::{Duration, Instant};

use chrono::Utc;

use super::Crawl;
use super::queues::FAULTS_IN_AN_OUTAGE;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Priority, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::scope::traps::family::Families;
use crate::visit::Job;

/// After so many faults in a row in one folder, the rest of it waits for the rest of the host.
const FAULTS_IN_A_FOLDER: i64 = 3;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(24 * 3600);
/// For a host that nobody should wait minutes for: someone else's, or any until some server has answered, when the
/// seeds are probably wrong and whoever typed them should soon be told.
const BRIEF_RETRY_DELAY: Duration = Duration::from_millis(500);

impl Crawl<'_> {
    pub(super) fn postpone(&mut self, job: &Job, failure: Option<&Failure>) -> Result<()> {
        let due =
            Utc::now().timestamp_millis() + self.retry_delay(&job.candidate, job.attempts, false).as_millis() as i64;
        self.frontier.postpone(job.id, due, failure.map(|failure| failure.detail.as_str()))
    }

    pub(super) fn note_health(&mut self, candidate: &Candidate) -> Result<()> {
        *self.queues.health(candidate.origin()) = Default::default();
        self.control.outages.lock().remove(candidate.origin());
        self.frontier.reset(Tally::Faults, &folder_of(candidate))
    }

    pub(super) fn is_among_failures(&self, candidate: &Candidate) -> Result<bool> {
        Ok(candidate.priority != Priority::LAST
            && self.frontier.tally(Tally::Faults, &folder_of(candidate))? >= FAULTS_IN_A_FOLDER)
    }

    /// Counts a fetch that failed through the host's fault, and hands the origin back to the queues.
    pub(super) fn note_fault(&mut self, job: &Job, failure: Failure) -> Result<()> {
        self.frontier.count(Tally::Faults, &folder_of(&job.candidate), 1)?;
        let health = self.queues.health(job.candidate.origin());
        // A few bad URLs that come round again and again are no outage.
        health.faults += u32::from(job.attempts == 0);
        if health.faults < FAULTS_IN_AN_OUTAGE {
            self.queues.go_on(job.candidate.origin());
            return Ok(());
        }
        self.visitor.forget_robots(&job.candidate.url);
        self.hold(&job.candidate, failure);
        Ok(())
    }

    /// For when the origin's `robots.txt` could not be had.
    pub(super) fn origin_down(&mut self, job: &Job, failure: Failure) -> Result<()> {
        let origin = job.candidate.origin();
        if self.guesses.answered_elsewhere(&job.candidate.url, &self.frontier)? {
            self.queues.go_on(origin);
            return self.frontier.discard(job.id);
        }
        if failure.cause != Cause::RobotsUnavailable {
            for address in self.guesses.next_addresses(origin, &self.frontier)? {
                self.offer(Candidate::seed(address))?;
            }
        }
        self.hold(&job.candidate, failure);
        Ok(())
    }

    /// The origin's whole queue waits: for longer each time, then for the rest of the crawl, and then it is given up.
    fn hold(&mut self, candidate: &Candidate, failure: Failure) {
        let (origin, retries) = (candidate.origin(), self.host_policy(&candidate.url).retries);
        self.control.outages.lock().insert(origin.into(), failure.detail.clone());
        let outages = self.queues.health(origin).outages;
        let delay = self.retry_delay(candidate, outages, !self.visitor.scope.has_host(host_of(&candidate.url)));
        let health = self.queues.health(origin);
        health.outages += 1;
        match &mut health.last_chances {
            None if outages < retries => self.queues.hold(origin, Instant::now() + delay),
            None => self.queues.set_aside(origin),
            Some(left) => {
                *left = left.saturating_sub(1);
                health.given_up = (*left == 0).then_some(failure);
                self.queues.go_on(origin);
            }
        }
    }

    fn retry_delay(&self, candidate: &Candidate, failures: u32, foreign: bool) -> Duration {
        let first = self.host_policy(&candidate.url).retry_delay;
        let first = if foreign || self.summary.totals.captured == 0 { first.min(BRIEF_RETRY_DELAY) } else { first };
        first.saturating_mul(2u32.saturating_pow(failures)).min(MAX_RETRY_DELAY)
    }
}

fn folder_of(candidate: &Candidate) -> String {
    let [_, folder, _] = Families::of(&candidate.url).0;
    folder.pattern
}
