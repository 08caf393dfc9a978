//! Applies what curators have decided: overrules, exemptions in the settings, and rules that changed during the crawl.

use super::statistics::Statistics;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::frontier::{Frontier, Queued};
use crate::model::candidate::{Anonymity, Candidate, host_of};
use crate::model::outcome::{Cause, Failure};
use crate::model::overrule::Overrule;
use crate::model::policy::Policy;
use crate::scope::unsafe_links::may_end_a_session;
use crate::scope::{Scope, ScopeRule, overrules};

#[derive(Clone, Copy)]
pub struct Exemptions<'a> {
    pub frontier: &'a Frontier,
    pub policy: &'a Policy,
    pub scope: &'a Scope,
}

impl Exemptions<'_> {
    /// For a crawl that continues: skips the queued URLs that are now excluded, and queues the skipped ones that are
    /// now allowed.
    pub fn reconsider(&self, statistics: &mut Statistics<'_>) -> Result<()> {
        let Self { frontier, policy, scope } = *self;
        for id in frontier.pending_where(|candidate| matches!(scope.decide(candidate), ScopeRule::Excluded(_)))? {
            let Queued { candidate, attempts, .. } = frontier.with_id(id)?;
            let Some(refusal) = scope.decide(&candidate).refusal() else { continue };
            frontier.mark_failed(id, &refusal)?;
            statistics.count_failure(&candidate, &refusal, attempts)?;
        }
        let causes = frontier.reconsider(|candidate, refusal| {
            if !overrules::lifts(policy, scope, &candidate, refusal) || scope.decide(&candidate).refusal().is_some() {
                return Ok(false);
            }
            let overrule = overrules::covering(policy, &candidate, refusal);
            Ok(policy.not_traps.find(&candidate.url).is_some()
                || overrule.map_or(Ok(true), |own| self.has_room(own))?)
        })?;
        statistics.uncount_skipped(causes.iter().filter(|cause| **cause != Cause::OutOfScope).count() as u64);
        Ok(())
    }

    /// What remains of a refusal by the trap detector. A URL that an overrule lets in counts against its limit.
    pub fn review(&self, candidate: &Candidate, refusal: Failure) -> Result<Option<Failure>> {
        let Some(overrule) = overrules::covering(self.policy, candidate, &refusal) else { return Ok(Some(refusal)) };
        if !self.has_room(overrule)? {
            let detail = format!("it lies beyond the {} URLs that an overrule allows each crawl", overrule.limit());
            return Ok(Some(Failure::new(refusal.cause, detail).about(&overrule.subject)));
        }
        // Outside the allowed hours, the same URL comes up again and again.
        if self.policy.for_host(host_of(&candidate.url)).hours.allow_now() {
            self.frontier.count(Tally::Overruled, &overrule.subject, 1)?;
        }
        Ok(None)
    }

    /// Makes a URL anonymous if it is an unsafe link that the settings allow, or may end a session. What it leads to
    /// inherits that.
    pub fn anonymise(&self, id: i64, candidate: Candidate) -> Result<Candidate> {
        let is_unsafe = matches!(self.scope.sign_of_harm(&candidate), Some(ScopeRule::UnsafeLink(_)));
        // Such a site may show nothing without them, and signing out there does no harm.
        let has_lasting_credentials = || self.policy.for_host(host_of(&candidate.url)).credentials.outlast_a_session();
        if !is_unsafe && (!may_end_a_session(&candidate) || has_lasting_credentials()) {
            return Ok(candidate);
        }
        self.frontier.mark_unsafe(id)?;
        Ok(Candidate { anonymity: Anonymity::Own, ..candidate })
    }

    fn has_room(&self, overrule: &Overrule) -> Result<bool> {
        Ok((self.frontier.tally(Tally::Overruled, &overrule.subject)? as u64) < overrule.limit())
    }
}
