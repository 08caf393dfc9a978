//! Starts the visits. At the head of its queue a URL is checked again, against all that the crawl has learnt meanwhile.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::event::Event;
use super::exemptions::Exemptions;
use super::origins::Origins;
use super::outages::Outages;
use super::statistics::Statistics;
use super::traps::TrapDetector;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::frontier::{Frontier, Queued};
use crate::model::candidate::{Candidate, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::model::policy::Policy;
use crate::model::validators::is_audited;
use crate::visit::Visitor;
use crate::visit::job::{Job, Outcome, RobotsFetches, ScriptRequest, VisitResult};

/// Bounds the tasks in memory. Most of them wait for their politeness delay.
const MAX_VISITS: usize = 4096;
/// How many URLs are checked before the loop looks at results and orders again.
const MAX_BATCH: usize = 512;
const HOURS_RECHECK: Duration = Duration::from_secs(5);

pub struct Dispatcher<'a> {
    frontier: &'a Frontier,
    policy: &'a Policy,
    crawl_number: u64,
    visitor: &'a Arc<Visitor>,
    runtime: &'a Handle,
    events: Sender<Event>,
    /// Cancels the fetches under way.
    abandon: CancellationToken,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        frontier: &'a Frontier,
        policy: &'a Policy,
        crawl_number: u64,
        visitor: &'a Arc<Visitor>,
        runtime: &'a Handle,
        events: Sender<Event>,
    ) -> Self {
        Self { frontier, policy, crawl_number, visitor, runtime, events, abandon: CancellationToken::new() }
    }

    pub fn exemptions(&self) -> Exemptions<'a> {
        Exemptions { frontier: self.frontier, policy: self.policy, scope: &self.visitor.scope }
    }

    /// Starts a visit for each origin that is ready. Returns whether more could be started at once.
    pub fn start_visits(
        &self,
        origins: &mut Origins,
        outages: &Outages<'_>,
        traps: &TrapDetector<'_>,
        statistics: &mut Statistics<'_>,
    ) -> Result<bool> {
        if self.visitor.recorder.is_far_ahead() {
            return Ok(false);
        }
        for _ in 0..MAX_BATCH {
            let spent = statistics.totals().responses() + origins.visiting() as u64;
            let has_room = origins.visiting() < MAX_VISITS && self.policy.budget.urls.is_none_or(|most| spent < most);
            let Some(origin) = has_room.then(|| origins.take()).flatten() else { return Ok(false) };
            let next =
                if outages.is_probed(&origin) { self.frontier.any_of(&origin) } else { self.frontier.head(&origin) };
            let Some(queued) = next? else {
                origins.release_empty(&origin);
                continue;
            };
            let script_request = self.visitor.script_requests.lock().get(&queued.candidate.url).cloned();
            if queued.candidate.is_a_post() && script_request.as_ref().is_none_or(|own| own.body.is_none()) {
                // Its body is unknown: no page has posted it since a restart, or a link only looks like a lookup URL.
                self.frontier.discard(queued.id)?;
                origins.release(&origin);
            } else if let Some(refusal) = self.refusal(&queued.candidate, outages, traps)? {
                self.visitor.script_requests.lock().remove(&queued.candidate.url);
                self.frontier.mark_failed(queued.id, &refusal)?;
                statistics.count_failure(&queued.candidate, &refusal, queued.attempts)?;
                origins.release(&origin);
            } else if outages.is_in_a_failing_folder(&queued.candidate)? {
                self.frontier.demote(queued.id)?;
                origins.release(&origin);
            } else if self.policy.for_host(host_of(&queued.candidate.url)).hours.allow_now() {
                self.start(queued, script_request)?;
            } else {
                origins.hold(&origin, Instant::now() + HOURS_RECHECK);
            }
        }
        Ok(true)
    }

    /// Cancels the fetches under way. Each still sends its result, and its URL stays queued.
    pub fn abandon_fetches(&mut self) {
        std::mem::take(&mut self.abandon).cancel();
    }

    fn refusal(
        &self,
        candidate: &Candidate,
        outages: &Outages<'_>,
        traps: &TrapDetector<'_>,
    ) -> Result<Option<Failure>> {
        // The rules may have changed since it was queued.
        let by_rule = self.visitor.scope.decide(candidate).refusal().or_else(|| outages.given_up(candidate.origin()));
        if by_rule.is_some() {
            return Ok(by_rule);
        }
        let by_evidence = traps.refusal(candidate)?.map(|refusal| self.exemptions().review(candidate, refusal));
        by_evidence.transpose()?.flatten().map_or_else(|| self.over_budget(candidate), |refusal| Ok(Some(refusal)))
    }

    fn over_budget(&self, candidate: &Candidate) -> Result<Option<Failure>> {
        let (host, budget) = (host_of(&candidate.url), self.policy.for_host(host_of(&candidate.url)).budget);
        if budget == Default::default() {
            return Ok(None);
        }
        let spent = |kind| self.frontier.tally(kind, host).map(|count| count as u64);
        let reached = budget.reached(
            spent(Tally::Urls)?,
            spent(Tally::Bytes)?,
            Duration::from_millis(spent(Tally::Milliseconds)?),
        );
        Ok(reached
            .map(|setting| Failure::new(Cause::Budget, format!("its host has reached its {setting}")).about(host)))
    }

    fn start(
        &self,
        Queued { id, candidate, attempts }: Queued,
        script_request: Option<Arc<ScriptRequest>>,
    ) -> Result<()> {
        let url = &candidate.url;
        let note = self.frontier.note(url)?;
        let conditional = note.is_some()
            && !candidate.is_a_post()
            && !is_audited(url, self.crawl_number)
            && self.frontier.tally(Tally::Distrusted, host_of(url))? == 0;
        let candidate = self.exemptions().anonymise(id, candidate)?;
        let is_anonymous = candidate.is_anonymous();
        let expects_cookies = self.frontier.tally(Tally::Cookies, candidate.origin())? > 0;
        let job = Job {
            id,
            candidate,
            is_anonymous,
            attempts,
            note,
            conditional,
            expects_cookies,
            script_request,
            abandon: self.abandon.clone(),
        };
        let (visitor, events) = (self.visitor.clone(), self.events.clone());
        self.runtime.spawn(async move {
            let result = tokio::spawn(visitor.visit(job.clone())).await.unwrap_or_else(|panic| {
                let outcome = Ok(Outcome::Failed(Failure::new(Cause::Internal, panic.to_string())));
                VisitResult { job, robots_fetches: RobotsFetches::default(), outcome, took: Duration::ZERO }
            });
            // Nobody listens once the crawl has failed.
            let _ = events.send(Event::Visited(result.into()));
        });
        Ok(())
    }
}
