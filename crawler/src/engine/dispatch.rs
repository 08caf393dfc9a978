//! Starts the visits. At the head of its queue a URL is judged once more, by all that the crawl has learnt meanwhile.

use std::time::{Duration, Instant};

use super::{Crawl, Event};
use crate::error::Result;
use crate::frontier::Queued;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, host_of};
use crate::model::outcome::{Cause, Failure, Outcome};
use crate::model::validators::is_audited;
use crate::visit::{Job, Prelude, Report};

const MAX_VISITS: usize = 4096;
/// How many URLs are judged before reports and orders are looked at again.
const MAX_BATCH: usize = 512;
const HOURS_RECHECK: Duration = Duration::from_secs(5);

impl Crawl<'_> {
    /// Tells whether more could be started at once.
    pub(super) fn start_visits(&mut self) -> Result<bool> {
        if self.visitor.recorder.is_far_ahead() {
            return Ok(false);
        }
        for _ in 0..MAX_BATCH {
            let room = self
                .plan
                .policy
                .budget
                .urls
                .is_none_or(|most| self.summary.totals.captured + (self.queues.visiting() as u64) < most);
            let Some(origin) = (room && self.queues.visiting() < MAX_VISITS).then(|| self.queues.take()).flatten()
            else {
                return Ok(false);
            };
            let probing = self.queues.health(&origin).is_probed();
            let Some(queued) = (if probing { self.frontier.any_of(&origin) } else { self.frontier.head(&origin) })?
            else {
                self.queues.found_empty(&origin);
                continue;
            };
            if let Some(refusal) = self.refusal(&queued.candidate)? {
                self.frontier.mark_failed(queued.id, &refusal)?;
                self.count_failure(&queued.candidate, &refusal, queued.attempts)?;
                self.queues.go_on(&origin);
            } else if self.is_among_failures(&queued.candidate)? {
                self.frontier.demote(queued.id)?;
                self.queues.go_on(&origin);
            } else if self.host_policy(&queued.candidate.url).hours.allow_now() {
                self.start(queued)?;
            } else {
                self.queues.hold(&origin, Instant::now() + HOURS_RECHECK);
            }
        }
        Ok(true)
    }

    fn refusal(&mut self, candidate: &Candidate) -> Result<Option<Failure>> {
        // The rules may have changed since it was queued.
        let by_rule = self
            .visitor
            .scope
            .decide(candidate)
            .refusal()
            .or_else(|| self.queues.health(candidate.origin()).given_up.clone());
        if by_rule.is_some() {
            return Ok(by_rule);
        }
        self.refusal_on_evidence(candidate)?.map_or_else(|| self.over_budget(candidate), |refusal| Ok(Some(refusal)))
    }

    fn over_budget(&self, candidate: &Candidate) -> Result<Option<Failure>> {
        let (host, budget) = (host_of(&candidate.url), self.host_policy(&candidate.url).budget);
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

    fn start(&mut self, Queued { id, candidate, attempts }: Queued) -> Result<()> {
        let url = &candidate.url;
        let note = self.frontier.note(url)?;
        let conditional = note.is_some()
            && !is_audited(url, self.summary.number)
            && self.frontier.tally(Tally::Distrusted, host_of(url))? == 0;
        let job = Job { id, candidate, attempts, note, conditional, abandon: self.abandon.clone() };
        let (visitor, reporter) = (self.visitor.clone(), self.reporter.clone());
        self.runtime.spawn(async move {
            let report = tokio::spawn(visitor.visit(job.clone())).await.unwrap_or_else(|panic| {
                let outcome = Ok(Outcome::Failed(Failure::new(Cause::Internal, panic.to_string())));
                Report { job, prelude: Prelude::default(), outcome, took: Duration::ZERO }
            });
            // Nobody listens once the crawl has failed.
            let _ = reporter.send(Event::Visited(report.into()));
        });
        Ok(())
    }
}
