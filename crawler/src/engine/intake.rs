//! Takes in a visit's report: the links, the outcome, and what the next crawl should know.

use url::Url;

use super::Crawl;
use crate::discover::Link;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Hop, Priority, host_of};
use crate::model::outcome::{Captured, Cause, Outcome, Reading};
use crate::scope::traps::Standing;
use crate::visit::{Job, Report};

/// A longer way back to a URL is not a check for cookies.
const MAX_LOOP: usize = 8;

impl Crawl<'_> {
    pub(super) fn take_in(&mut self, Report { job, prelude, outcome, took }: Report) -> Result<()> {
        self.unsaved = true;
        let (candidate, origin) = (&job.candidate, job.candidate.origin());
        self.control.progress.lock().activity = candidate.url.to_string();
        self.frontier.count(Tally::Milliseconds, host_of(&candidate.url), took.as_millis() as i64)?;
        for (robots, captured) in &prelude.captures {
            self.count(robots, captured, 0)?;
        }
        match outcome? {
            Outcome::Captured(outcome) => self.take_in_capture(&job, &outcome.0, outcome.1)?,
            Outcome::Failed(failure) => {
                self.frontier.mark_failed(job.id, &failure)?;
                self.count_failure(candidate, &failure, job.attempts)?;
                if failure.cause == Cause::SignIn {
                    self.weigh(&job, None)?;
                } else if failure.is_outage() {
                    return self.note_fault(&job, failure);
                }
            }
            Outcome::Retry(failure) => {
                self.postpone(&job, failure.as_ref())?;
                if let Some(failure) = failure {
                    return self.note_fault(&job, failure);
                }
            }
            Outcome::OriginDown(failure) => return self.origin_down(&job, failure),
            Outcome::Abandoned => {}
        }
        // After the links of the first page, so that what readers can reach comes first.
        for sitemap in prelude.sitemaps {
            self.offer(sitemap)?;
        }
        self.queues.go_on(origin);
        Ok(())
    }

    fn take_in_capture(&mut self, job: &Job, captured: &Captured, mut reading: Reading) -> Result<()> {
        let (candidate, url) = (&job.candidate, &job.candidate.url);
        self.count(candidate, captured, job.attempts)?;
        if !matches!(captured.status, 429 | 502..=504) {
            self.note_health(candidate)?;
        }
        let judgement = self.weigh(job, Some((captured, &reading)))?;
        self.frontier.mark_captured(job.id, captured, judgement.awaits_credit)?;
        self.note_scripts(job, captured, &reading)?;
        for link in std::mem::take(&mut reading.links) {
            if let Some(child) = self.child(job.id, candidate, link, judgement.leads_on)? {
                self.offer(child)?;
            }
        }
        if let Some(target) = &captured.redirect
            && self.leads_back(url, target)?
            && self.frontier.try_again(target)?
        {
            self.queues.wake(crate::model::candidate::origin_of(target));
        }

        if reading.validators_lied {
            self.frontier.count(Tally::Distrusted, host_of(url), 1)?;
        }
        // Any other status says nothing about the URL. A redirect that a redirect led to is found again if it matters.
        let dubious = candidate.standing != Standing::Firm && !judgement.leads_on;
        match captured.status {
            _ if captured.redirect.is_some() && candidate.redirects() > 0 => self.frontier.forget(url),
            200..400 if dubious && candidate.standing == Standing::Guess => Ok(()),
            200..400 => self.frontier.remember(url, self.summary.number, dubious, reading.note.as_ref()),
            404 | 410 => self.frontier.note_gone(url),
            _ => Ok(()),
        }
    }

    fn note_scripts(&self, Job { id, candidate, .. }: &Job, captured: &Captured, reading: &Reading) -> Result<()> {
        if let Some(place) = captured.recorded.place.as_ref().filter(|_| self.uses_a_browser) {
            self.frontier.note_place(*id, place)?;
        }
        let is_of_interest =
            |_: &u64| (self.uses_a_browser || reading.is_a_shell) && self.visitor.scope.contains(&candidate.url);
        match reading.scripts.filter(is_of_interest) {
            Some(scripts) if self.host_policy(&candidate.url).browser => {
                self.queue_rendering(*id, &candidate.url, scripts)
            }
            Some(_) if reading.is_a_shell && candidate.standing != Standing::Guess => self.frontier.mark_shell(*id),
            _ => Ok(()),
        }
    }

    /// `leads_on` tells whether the page was good enough for its links to be firm.
    pub(super) fn child(&self, id: i64, page: &Candidate, link: Link, leads_on: bool) -> Result<Option<Candidate>> {
        let Some(child) = self.visitor.scope.follow(page, link.url, link.hop) else { return Ok(None) };
        let (standing, parent) = match link.hop {
            Hop::Redirect => (page.standing, page.parent),
            Hop::Guess => (Standing::Guess, Some(id)),
            _ if leads_on && !link.nofollow => (Standing::Firm, Some(id)),
            _ if leads_on || page.standing == Standing::Firm => (Standing::Doubtful, Some(id)),
            _ => (Standing::Remote, Some(id)),
        };
        // What the last crawl did not get to leads to more that it did not.
        let unreached = page.priority < Priority::NORMAL
            && page.priority != Priority::AWAITED
            && self.frontier.last_answered(&child.url)? + 1 < self.summary.number;
        Ok(Some(Candidate {
            standing,
            parent,
            acts: link.acts,
            priority: if unreached { page.priority } else { Priority::NORMAL },
            ..child
        }))
    }

    /// Whether redirects lead from `target` round to `url`. A site that checks for cookies sets one on the way, and
    /// answers properly the second time.
    fn leads_back(&self, url: &Url, target: &Url) -> Result<bool> {
        let mut at = target.clone();
        for _ in 0..MAX_LOOP {
            if at == *url {
                return Ok(true);
            }
            let Some(next) = self.frontier.fate(&at)?.and_then(|fate| fate.redirect) else { break };
            at = next;
        }
        Ok(false)
    }

    fn count(&mut self, candidate: &Candidate, captured: &Captured, attempts: u32) -> Result<()> {
        let totals = &mut self.summary.totals;
        totals.captured += 1;
        totals.unchanged += u64::from(captured.recorded.revisit);
        totals.fetched_bytes += captured.size;
        totals.new_bytes += if captured.recorded.revisit { 0 } else { captured.size };
        totals.stored_bytes += captured.recorded.bytes;
        self.frontier.count(Tally::Urls, host_of(&candidate.url), 1)?;
        self.frontier.count(Tally::Bytes, host_of(&candidate.url), captured.size as i64)?;
        if captured.status >= 500 {
            self.frontier.count(Tally::ServerErrors, candidate.origin(), 1)?;
        }
        if captured.unverified {
            self.frontier.count(Tally::Unverified, candidate.origin(), 1)?;
        }
        Ok(self.log.captured(candidate, captured, attempts)?)
    }
}
