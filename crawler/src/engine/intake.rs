//! Takes in the result of a visit: its links, its outcome, and what the next crawl should know.

use url::Url;

use super::enqueuer::Enqueuer;
use super::origins::Origins;
use super::outages::Outages;
use super::sampling::Sampler;
use super::statistics::Statistics;
use super::traps::{Judgement, TrapDetector};
use crate::discover::Link;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::memory::Recall;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Confidence, Hop, Need, host_of, origin_of};
use crate::model::outcome::Captured;
use crate::scope::signed::is_signed;
use crate::visit::job::{Analysis, Job, Outcome, VisitResult};

/// A longer loop of redirects is not a check for cookies.
const MAX_LOOP: usize = 8;

/// The parts that one result changes, borrowed while it is taken in.
pub struct Intake<'i, 'a> {
    pub frontier: &'a Frontier,
    pub crawl_number: u64,
    pub traps: &'i TrapDetector<'a>,
    pub sampler: &'i Sampler<'a>,
    pub enqueuer: &'i mut Enqueuer<'a>,
    pub origins: &'i mut Origins,
    pub outages: &'i mut Outages<'a>,
    pub statistics: &'i mut Statistics<'a>,
}

impl Intake<'_, '_> {
    /// Always hands the visit's origin back to [`Origins`], unless storage has failed.
    pub fn take(mut self, VisitResult { job, robots_fetches, outcome, took }: VisitResult) -> Result<()> {
        let candidate = &job.candidate;
        self.statistics.count_visit(candidate, took)?;
        for (robots, captured) in &robots_fetches.captures {
            self.statistics.count_capture(robots, captured, 0)?;
        }
        let has_captures = self.statistics.totals().responses() > 0;
        match outcome? {
            Outcome::Captured(outcome) => self.take_capture(&job, &outcome.0, outcome.1)?,
            Outcome::Failed(failure) => {
                self.frontier.mark_failed(job.id, &failure)?;
                self.statistics.count_failure(candidate, &failure, job.attempts)?;
                if failure.is_outage() {
                    return self.outages.count_error(&job, failure, has_captures, self.origins);
                }
            }
            Outcome::Retry(failure) => {
                self.outages.schedule_retry(&job, failure.as_ref(), has_captures)?;
                if let Some(failure) = failure {
                    return self.outages.count_error(&job, failure, has_captures, self.origins);
                }
            }
            Outcome::OriginDown(failure) => {
                for fallback in self.outages.origin_down(&job, failure, has_captures, self.origins)? {
                    self.enqueuer.enqueue(fallback, self.origins, self.statistics)?;
                }
                return Ok(());
            }
            Outcome::Abandoned => {}
        }
        // An ordinary page may have led to it while it was being fetched.
        if job.is_anonymous {
            self.frontier.repeat_if_ordinary(job.id)?;
        }
        // After the links of the first page, so that what readers can reach comes first.
        for sitemap in robots_fetches.sitemaps {
            self.enqueuer.enqueue(sitemap, self.origins, self.statistics)?;
        }
        self.origins.release(candidate.origin());
        Ok(())
    }

    fn take_capture(&mut self, job: &Job, captured: &Captured, mut analysis: Analysis) -> Result<()> {
        let (candidate, url) = (&job.candidate, &job.candidate.url);
        self.statistics.count_capture(candidate, captured, job.attempts)?;
        if !matches!(captured.status, 429 | 502..=504) {
            self.outages.count_success(candidate)?;
        }
        let judgement = match captured.interception {
            Some(_) => Judgement::default(),
            None => self.traps.weigh(candidate, captured, &analysis, self.origins)?,
        };
        self.frontier.mark_captured(job.id, captured, judgement.awaits_credit)?;
        self.sampler.note_capture(job, captured, &analysis)?;
        analysis.links.retain(|link| !judgement.is_a_dead_end || link.hop != Hop::Link);
        let earlier_years = judgement.earlier_years.iter().map(|url| Link::new(url.clone(), Hop::Inferred));
        for link in std::mem::take(&mut analysis.links).into_iter().chain(earlier_years) {
            if let Some(child) = self.enqueuer.candidate_for(job.id, candidate, link, judgement.has_firm_links)? {
                self.enqueuer.enqueue(child, self.origins, self.statistics)?;
            }
        }
        if let Some(target) = &captured.redirect
            && self.leads_back(url, target)?
            && self.frontier.try_again(target)?
        {
            self.origins.wake(origin_of(target));
        }
        for earlier in &analysis.again {
            self.origins.wake_all(self.frontier.fetch_again(earlier)?);
        }

        if analysis.has_cookies && !job.expects_cookies {
            self.frontier.count(Tally::Cookies, candidate.origin(), 1)?;
        }
        let is_the_first_lie = analysis.validators_lied && self.frontier.add(Tally::Distrusted, host_of(url), 1)? == 1;
        // Another origin of the host may have been found out while this request was under way.
        let was_believed = captured.status == 304 && job.conditional;
        if is_the_first_lie || (was_believed && self.frontier.tally(Tally::Distrusted, host_of(url))? > 0) {
            self.origins.wake_all(self.frontier.fetch_unmodified_again(host_of(url))?);
        }

        // Any other status says nothing about the URL. A redirect that a redirect led to is found again if it matters.
        let dubious = candidate.confidence != Confidence::Firm && !judgement.has_firm_links;
        let is_incidental = candidate.need == Need::Embed && (analysis.is_generated || !judgement.has_firm_links);
        let recall = match dubious {
            _ if is_incidental || is_signed(url) || candidate.is_a_post() => Recall::Never,
            true => Recall::UnlessInATrap,
            false => Recall::Always,
        };
        match captured.status {
            // A later crawl would take it for an ordinary page, and send it credentials.
            _ if job.is_anonymous => self.frontier.forget(url),
            _ if captured.interception.is_some() => Ok(()),
            _ if captured.redirect.is_some() && candidate.redirects() > 0 => self.frontier.forget(url),
            200..400 if dubious && candidate.confidence == Confidence::Guess => Ok(()),
            200..400 => self.frontier.remember(url, self.crawl_number, recall, analysis.note.as_ref()),
            404 | 410 => self.frontier.note_gone(url),
            _ => Ok(()),
        }
    }

    /// Whether redirects lead from `target` round to `url`. A site that checks for cookies sets one on the way, and
    /// answers properly the second time.
    fn leads_back(&self, url: &Url, target: &Url) -> Result<bool> {
        let mut at = target.clone();
        for _ in 0..MAX_LOOP {
            if at == *url {
                return Ok(true);
            }
            let Some(next) = self.frontier.url_status(&at)?.and_then(|known| known.redirect) else { break };
            at = next;
        }
        Ok(false)
    }
}
