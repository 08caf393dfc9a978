//! Retries, and hosts that are down. An outage costs a host's URLs few of their retries, and a dead host costs minutes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::Utc;

use super::control::Control;
use super::fallback::FallbackAddresses;
use super::origins::Origins;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Priority, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::model::plan::Plan;
use crate::model::policy::Policy;
use crate::scope::traps::family::Families;
use crate::visit::Visitor;
use crate::visit::job::Job;

/// After this many errors in a row the host counts as down. Fewer can be a handful of broken URLs.
const ERRORS_IN_AN_OUTAGE: u32 = 5;
/// After this many errors in a row in one folder, the rest of the folder waits for the rest of the host.
const ERRORS_IN_A_FOLDER: i64 = 3;
/// The attempts that a host which was down gets at the end of the crawl, by when it may be back.
const LAST_CHANCES: u32 = 2;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(24 * 3600);
/// For a host that is not worth minutes of waiting: one outside the scope, or any host before the first capture. In
/// that case the seeds are probably wrong, and the user should learn it soon.
const BRIEF_RETRY_DELAY: Duration = Duration::from_millis(500);

/// In its methods, `has_captures` says whether the crawl has captured anything yet.
pub struct Outages<'a> {
    frontier: &'a Frontier,
    policy: &'a Policy,
    visitor: &'a Visitor,
    control: &'a Control,
    fallbacks: FallbackAddresses<'a>,
    /// By origin. One that is healthy has no entry.
    health: HashMap<String, Health>,
}

#[derive(Default)]
struct Health {
    /// How many visits in a row have failed because of the host.
    errors: u32,
    /// How many times in a row its queue has been held.
    outages: u32,
    /// How many attempts remain, once the rest of the crawl is done.
    last_chances: Option<u32>,
    /// Once this is set, its URLs fail with it and no request is sent.
    given_up: Option<Failure>,
}

impl<'a> Outages<'a> {
    pub fn new(frontier: &'a Frontier, plan: &'a Plan, visitor: &'a Visitor, control: &'a Control) -> Self {
        let fallbacks = FallbackAddresses::of(plan.starts());
        Self { frontier, policy: &plan.policy, visitor, control, fallbacks, health: HashMap::new() }
    }

    /// Whether each visit to the origin is a test of whether it is back.
    pub fn is_probed(&self, origin: &str) -> bool {
        self.health.get(origin).is_some_and(|health| health.errors >= ERRORS_IN_AN_OUTAGE && health.given_up.is_none())
    }

    /// The failure of every URL of an origin that the crawl has given up.
    pub fn given_up(&self, origin: &str) -> Option<Failure> {
        self.health.get(origin)?.given_up.clone()
    }

    /// Whether the URL should move to the end of its queue, because its folder keeps failing.
    pub fn is_in_a_failing_folder(&self, candidate: &Candidate) -> Result<bool> {
        Ok(candidate.priority != Priority::LAST
            && self.frontier.tally(Tally::FolderErrors, &folder_of(candidate))? >= ERRORS_IN_A_FOLDER)
    }

    pub fn schedule_retry(&self, job: &Job, failure: Option<&Failure>, has_captures: bool) -> Result<()> {
        let delay = self.retry_delay(&job.candidate, job.attempts, !has_captures);
        let due = Utc::now().timestamp_millis() + delay.as_millis() as i64;
        self.frontier.postpone(job.id, due, failure.map(|failure| failure.detail.as_str()))
    }

    pub fn count_success(&mut self, candidate: &Candidate) -> Result<()> {
        self.health.remove(candidate.origin());
        self.control.clear_outage(candidate.origin());
        self.frontier.reset(Tally::FolderErrors, &folder_of(candidate))
    }

    /// Counts a fetch that failed because of the host, and hands the origin back.
    pub fn count_error(
        &mut self,
        job: &Job,
        failure: Failure,
        has_captures: bool,
        origins: &mut Origins,
    ) -> Result<()> {
        self.frontier.count(Tally::FolderErrors, &folder_of(&job.candidate), 1)?;
        let health = self.health_of(job.candidate.origin());
        // A few bad URLs that are retried again and again are no outage.
        health.errors += u32::from(job.attempts == 0);
        if health.errors < ERRORS_IN_AN_OUTAGE {
            origins.release(job.candidate.origin());
            return Ok(());
        }
        self.visitor.forget_robots(&job.candidate.url);
        self.hold(&job.candidate, failure, has_captures, origins);
        Ok(())
    }

    /// Hands back an origin whose `robots.txt` could not be fetched. Returns the other addresses to try for its seeds.
    pub fn origin_down(
        &mut self,
        job: &Job,
        failure: Failure,
        has_captures: bool,
        origins: &mut Origins,
    ) -> Result<Vec<Candidate>> {
        let origin = job.candidate.origin();
        if self.fallbacks.responded_elsewhere(&job.candidate.url, self.frontier)? {
            origins.release(origin);
            return self.frontier.discard(job.id).map(|()| Vec::new());
        }
        let next = match failure.cause {
            Cause::RobotsUnavailable | Cause::Challenge => Vec::new(),
            _ => self.fallbacks.next_addresses(origin, self.frontier)?,
        };
        self.hold(&job.candidate, failure, has_captures, origins);
        Ok(next.into_iter().map(|address| self.visitor.scope.start_at(address)).collect())
    }

    /// Grants the last attempts to the origins that were set aside. Returns whether there were any.
    pub fn grant_last_chances(&mut self, origins: &mut Origins) -> bool {
        let released = origins.release_set_aside();
        released.iter().for_each(|origin| self.health_of(origin).last_chances = Some(LAST_CHANCES));
        !released.is_empty()
    }

    /// The origin's whole queue waits: longer each time, then for the rest of the crawl, and then it is given up.
    fn hold(&mut self, candidate: &Candidate, failure: Failure, has_captures: bool, origins: &mut Origins) {
        let (origin, host) = (candidate.origin(), host_of(&candidate.url));
        self.control.report_outage(origin, &failure.detail);
        let (outages, retries) = (self.health_of(origin).outages, self.policy.for_host(host).retries);
        let delay = self.retry_delay(candidate, outages, !has_captures || !self.visitor.scope.has_host(host));
        let health = self.health_of(origin);
        health.outages += 1;
        match &mut health.last_chances {
            None if outages < retries => origins.hold(origin, Instant::now() + delay),
            None => origins.set_aside(origin),
            Some(remaining) => {
                *remaining = remaining.saturating_sub(1);
                health.given_up = (*remaining == 0).then_some(failure);
                origins.release(origin);
            }
        }
    }

    fn health_of(&mut self, origin: &str) -> &mut Health {
        self.health.entry(origin.into()).or_default()
    }

    fn retry_delay(&self, candidate: &Candidate, failures: u32, is_brief: bool) -> Duration {
        let first = self.policy.for_host(host_of(&candidate.url)).retry_delay;
        let first = if is_brief { first.min(BRIEF_RETRY_DELAY) } else { first };
        first.saturating_mul(2u32.saturating_pow(failures)).min(MAX_RETRY_DELAY)
    }
}

fn folder_of(candidate: &Candidate) -> String {
    let [_, folder, _] = Families::of(&candidate.url).0;
    folder.pattern
}
