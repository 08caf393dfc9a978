//! Overruling a finding: which ones can be, what the decision covers, and reopening the crawl that skipped its URLs.

use std::num::NonZeroU64;

use serde::Serialize;
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Timestamp;

use super::finding::{Finding, FindingKind};
use super::history;
use super::summary::CrawlSummary;
use super::thresholds::is_worse;
use super::tracking::HANDOVER;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::host_in;
use crate::model::outcome::{Cause, Failure};
use crate::model::overrule::{Overrule, OverruleKind};
use crate::model::policy::Policy;
use crate::model::progress::State;
use crate::scope::Scope;

/// Overruling a finding again, when its limit has been reached, multiplies the limit by this.
const RAISE: u64 = 10;

/// A link that was skipped because it could change something.
#[derive(Serialize)]
pub struct UnsafeLink {
    /// Its target.
    pub url: Url,
    /// What makes it look unsafe, as a clause in lower case.
    pub reason: String,
    /// `None` if that page is taken down.
    pub found_on: Option<Url>,
}

impl Finding {
    /// The overrule that answers it, with no URLs confirmed. `None` for other kinds, and for the `robots.txt` of a host
    /// that is not in scope.
    pub fn overrule(&self, scope: &Scope) -> Option<Overrule> {
        candidates(&self.subject, scope).find(|own| own.finding_kind() == self.kind)
    }
}

/// The same for the reason that one URL was skipped.
pub(super) fn answering(refusal: &Failure, scope: &Scope) -> Option<Overrule> {
    candidates(refusal.subject.as_ref()?, scope).find(|own| own.kind.cause() == refusal.cause)
}

fn candidates(subject: &str, scope: &Scope) -> impl Iterator<Item = Overrule> {
    use OverruleKind::{Robots, SessionId, Trap, UnsafeLink};
    let kinds = [Trap, SessionId, Robots, UnsafeLink].into_iter();
    let allowed = kinds.filter(|kind| *kind != Robots || scope.has_host(&host_in(subject)));
    allowed.map(|kind| Overrule { kind, subject: subject.into(), urls: Vec::new(), max_urls: None })
}

impl Overrule {
    /// The id of its finding in a collection.
    pub fn id_in(&self, collection: &str) -> String {
        Finding::new(self.finding_kind(), &self.subject, 0, "").id_in(collection)
    }

    /// The kind of finding that it answers.
    pub fn finding_kind(&self) -> FindingKind {
        match self.kind {
            OverruleKind::Trap => FindingKind::Trap,
            OverruleKind::SessionId => FindingKind::SessionId,
            OverruleKind::Robots => FindingKind::Robots,
            OverruleKind::UnsafeLink => FindingKind::UnsafeLink,
        }
    }
}

impl CrawlSummary {
    /// The unsafe links that it skipped on an origin, in order. Those that are taken down are omitted.
    pub fn unsafe_links(&self, folder: &DataFolder, view: &View, origin: &str) -> Result<Vec<UnsafeLink>> {
        let Some(frontier) = Frontier::open_to_read(&self.frontier(folder))? else { return Ok(Vec::new()) };
        let is_shown = |url: &Url| !view.hides(url, Timestamp::now());
        let links = frontier.skipped(Cause::UnsafeLink, origin)?.into_iter().filter(|(url, ..)| is_shown(url));
        Ok(links.map(|(url, reason, page)| UnsafeLink { url, reason, found_on: page.filter(is_shown) }).collect())
    }

    /// The `max_urls` of an overrule that is made again. It is higher if this crawl has reached the present limit.
    pub fn next_limit(&self, folder: &DataFolder, overrule: &Overrule) -> Result<Option<NonZeroU64>> {
        let frontier = Frontier::open_to_read(&self.frontier(folder))?;
        let spent = frontier.map_or(Ok(0), |frontier| frontier.tally(Tally::Overruled, &overrule.subject))? as u64;
        Ok(if spent < overrule.limit() {
            overrule.max_urls
        } else {
            NonZeroU64::new(overrule.limit().saturating_mul(RAISE))
        })
    }

    /// A trap that has been overruled has a finding only if it went on beyond the limit. That needs a new decision.
    pub(super) fn open_spent_overrules(&mut self, policy: &Policy) {
        for overrule in policy.overrules.iter().filter(|own| own.kind.is_limited()) {
            let is_its_own =
                |own: &&mut Finding| own.kind == overrule.finding_kind() && own.subject == overrule.subject;
            for finding in self.findings.iter_mut().filter(is_its_own) {
                finding.needs_attention = true;
                finding.advice = format!(
                    "Open the examples on the live site. If they are real pages, overrule this finding again, which \
                     raises the limit to {} URLs. If the pages never end, undo the overrule.",
                    overrule.limit().saturating_mul(RAISE)
                );
            }
        }
    }

    /// Gives a reopened crawl's findings the acceptances that they had when it first ended.
    pub(super) fn keep_acceptances(&mut self, before: &[Finding]) {
        for (id, acceptance) in before.iter().filter_map(|own| Some((&own.id, own.accepted.as_ref()?))) {
            let is_covered = |own: &&mut Finding| own.id == *id && !is_worse(own.urls, acceptance.urls);
            for finding in self.findings.iter_mut().filter(is_covered) {
                (finding.accepted, finding.needs_attention) = (Some(acceptance.clone()), false);
            }
        }
    }
}

/// Makes a collection's last crawl unfinished, if it has ended, so that it can continue with what the rules now allow.
/// What a crawl that was cut short did not get to stays for the next one. No crawl of the collection may be running.
///
/// Returns whether there is a crawl to continue. There is none if its frontier is gone.
pub fn reopen(folder: &DataFolder, collection: &str) -> Result<bool> {
    let _alone = HANDOVER.lock();
    let Some(crawl) = history::crawls(folder, collection)?.pop() else { return Ok(false) };
    if crawl.state == State::Unfinished {
        return Ok(true);
    }
    let Some(frontier) = Frontier::open_to_read(&crawl.frontier(folder))? else { return Ok(false) };
    let has_a_rest = crawl.cut_by.is_some() || crawl.totals.queued > 0;
    let was_cut_short = crawl.state == State::Cancelled || (crawl.state == State::Partial && has_a_rest);
    if was_cut_short {
        frontier.set_aside()?;
    }
    let returns_to = was_cut_short.then_some(crawl.state);
    CrawlSummary { state: State::Unfinished, ended: None, returns_to, seeds: Vec::new(), ..crawl }.save(folder)?;
    Ok(true)
}
