//! Follows findings from crawl to crawl. One that is open stays open until it is mended, accepted or closed by time.
//!
//! The state is all in the `crawl.json` of a collection's last ended crawl, from which the next one takes it over.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::archive::Archive;
use yearbook_formats::time::Timestamp;

use super::failures::REQUIRED;
use super::finding::{Acceptance, Finding, FindingKind, in_order};
use super::history;
use super::seeds::NOT_REACHED;
use super::summary::CrawlSummary;
use super::thresholds::{FEW, is_much, is_notable, is_worse};
use crate::error::Result;
use crate::model::progress::State;
use crate::scope::Scope;

/// Held while a crawl takes over the findings of the one before it, so that no acceptance falls between the two.
pub(super) static HANDOVER: Mutex<()> = Mutex::new(());

/// Ends the reason of a finding that is carried over as it was.
const UNCHECKED: &str = " (when it was last checked; this crawl could not check it)";

/// What came of [`accept`].
pub enum Accepted {
    /// It was open, and is now accepted.
    Now,
    /// The collection's last crawl has it, but it is not open.
    NotOpen,
    /// No collection's last crawl has a finding with this id.
    Unknown,
}

/// Accepts an open finding of the last ended crawl of one of `collections`, and records that in the audit trail.
pub fn accept(archive: &Archive, collections: &[&str], id: &str, by: &str, reason: &str) -> Result<Accepted> {
    let _alone = HANDOVER.lock();
    for collection in collections {
        let Some(mut crawl) = history::last_ended(archive.folder(), collection)? else { continue };
        let Some(finding) = crawl.findings.iter_mut().filter(|own| own.id == id).min_by_key(|own| !own.needs_attention)
        else {
            continue;
        };
        if !finding.needs_attention {
            return Ok(Accepted::NotOpen);
        }
        // The trail is never erased, so it names no URL.
        let detail = format!("{}: {}, in crawl {}", finding.kind.heading(), finding.host(), crawl.id);
        archive.audit.record(AuditEntry::new(by, "accept", id).because(reason).with_detail(detail))?;
        let acceptance =
            Acceptance { time: Timestamp::now(), by: by.into(), reason: reason.into(), urls: finding.urls };
        (finding.accepted, finding.needs_attention) = (Some(acceptance), false);
        crawl.save(archive.folder())?;
        return Ok(Accepted::Now);
    }
    Ok(Accepted::Unknown)
}

impl CrawlSummary {
    /// Adds the findings that its state and its seeds imply, and gives each finding its id and date. A `crawl.json`
    /// of an earlier version has none of these. Doing it twice changes nothing.
    pub(super) fn complete_findings(&mut self) {
        if !self.findings.iter().any(|own| matches!(own.kind, FindingKind::Incomplete | FindingKind::Seed)) {
            let implied: Vec<Finding> = self.incompleteness().into_iter().chain(self.failed_seeds()).collect();
            self.findings.splice(..0, implied);
        }
        for finding in self.findings.iter_mut().filter(|finding| finding.id.is_empty()) {
            (finding.id, finding.since) = (finding.id_in(&self.collection), self.started);
        }
    }

    fn incompleteness(&self) -> Option<Finding> {
        let first = "The next crawl fetches the remaining URLs first.";
        let (variant, reason, advice) = match (self.state, &self.cut_by) {
            // Each cancellation is accepted by itself.
            (State::Cancelled, _) => (&*self.id, "it was cancelled".into(), None),
            (State::Partial, Some(budget)) => {
                (&**budget, format!("it reached its {budget}"), Some(format!("Raise that setting. {first}")))
            }
            (State::Partial, None) if !self.findings.iter().any(|own| own.kind == FindingKind::Budget) => (
                "schedule",
                "it had not ended when the next crawl was due".into(),
                Some(format!("Crawl less often, or shorten the delays of the largest hosts. {first}")),
            ),
            _ => return None,
        };
        let usual = Finding::new(FindingKind::Incomplete, &self.collection, self.totals.queued, reason);
        Some(Finding {
            needs_attention: true,
            variant: variant.into(),
            advice: advice.unwrap_or(usual.advice),
            ..usual
        })
    }

    /// A crawl that was cut short says so once, and not for each seed that it did not get to.
    fn failed_seeds(&self) -> impl Iterator<Item = Finding> {
        let is_cut_short = matches!(self.state, State::Partial | State::Cancelled);
        self.seeds.iter().filter_map(move |seed| {
            let problem = seed.problem.as_ref().filter(|problem| !is_cut_short || *problem != NOT_REACHED)?;
            let usual = Finding::new(FindingKind::Seed, &seed.seed, 1, problem);
            let examples = Vec::from_iter(seed.seed.starts_with("http").then(|| seed.seed.clone()));
            Some(Finding {
                needs_attention: true,
                examples,
                advice: seed.advice.clone().unwrap_or(usual.advice),
                ..usual
            })
        })
    }

    /// Closes the losses whose time has come.
    pub(super) fn close_due_findings(&mut self, now: Timestamp) {
        self.findings.iter_mut().filter(|own| own.is_settled(now)).for_each(|own| own.needs_attention = false);
    }

    /// Gives its findings what the previous crawl knew of them, and keeps those that this crawl could not check.
    pub(super) fn take_over(&mut self, last: Option<&CrawlSummary>, scope: &Scope) {
        self.complete_findings();
        let mut all = std::mem::take(&mut self.findings);
        let failed_seeds: HashSet<String> =
            all.iter().filter(|own| own.kind == FindingKind::Seed).map(Finding::host).collect();
        for finding in &mut all {
            // The seed's own finding says the same.
            let is_the_seed = finding.urls == 1
                && matches!(finding.kind, FindingKind::Unreachable | FindingKind::Refused | FindingKind::ProxyError)
                && failed_seeds.contains(&finding.host());
            finding.needs_attention &= !is_the_seed;
            finding.is_new &= last.is_some();
        }
        if let Some(last) = last {
            let earlier: HashMap<&str, &Finding> = last.findings.iter().rev().map(|own| (&*own.id, own)).collect();
            for finding in &mut all {
                // Earlier versions had no variants.
                let plain = || Finding { variant: String::new(), ..finding.clone() }.id_in(&self.collection);
                let before = earlier
                    .get(&*finding.id)
                    .or_else(|| (finding.kind == FindingKind::Refused).then(|| earlier.get(&*plain())).flatten());
                self.follow(finding, before.copied(), last);
            }
            let unchecked = self.unchecked(&all, last, scope);
            all.extend(unchecked);
        }
        self.findings = in_order(all);
    }

    /// A finding that comes with `is_new` set is another loss than the one that had its id.
    fn follow(&self, finding: &mut Finding, before: Option<&Finding>, last: &CrawlSummary) {
        let (host, is_another) = (finding.host(), finding.is_new);
        let captured = self.host(&host).map_or(0, |totals| totals.captured);
        finding.is_new |= before.is_none();

        // Some closed pages and missing files are normal, so these open when they grow.
        let usual = before.map_or(0, |own| own.usual.filter(|_| own.needs_attention).unwrap_or(own.urls));
        let growth = finding.urls.saturating_sub(usual);
        let is_comparable =
            before.is_some() || (last.has_seen_all_of(&host) && last.host(&host).is_some_and(|own| own.captured > 0));
        let has_grown = is_comparable
            && growth >= FEW
            && match finding.kind {
                FindingKind::Refused => is_notable(growth, captured),
                FindingKind::SignIn => finding.variant == REQUIRED && is_notable(growth, captured),
                FindingKind::Stripped => is_much(growth, finding.urls),
                _ => false,
            };
        if has_grown {
            (finding.needs_attention, finding.usual) = (true, Some(usual));
        }

        let Some(before) = before else { return };
        let is_covered = |acceptance: &&Acceptance| match finding.kind {
            // An accepted loss became the new baseline, so this one is on top of it.
            _ if is_another || finding.baseline.is_some() => false,
            // These do not get worse when the site gets larger.
            FindingKind::Certificate => true,
            FindingKind::Unreachable if captured == 0 && last.host(&host).is_none_or(|own| own.captured == 0) => true,
            _ => !is_worse(finding.urls, acceptance.urls),
        };
        if let Some(acceptance) = before.accepted.as_ref().filter(is_covered) {
            // What has been mended meanwhile is no longer covered.
            let urls = if self.has_seen_all_of(&host) { acceptance.urls.min(finding.urls) } else { acceptance.urls };
            (finding.accepted, finding.needs_attention) = (Some(Acceptance { urls, ..acceptance.clone() }), false);
        } else {
            finding.accepted = None;
        }
        let was_open = before.is_tracked() && !before.is_settled(self.started);
        if was_open || !finding.needs_attention {
            finding.since = before.since;
        }
    }

    /// The previous crawl's open and accepted findings that this crawl lacks only because it did not see enough.
    fn unchecked(&self, present: &[Finding], last: &CrawlSummary, scope: &Scope) -> Vec<Finding> {
        use FindingKind::{Challenge, Incomplete, ProxyError, Seed, Shrunk, Unreachable, Vanished};
        let ids: HashSet<&str> = present.iter().map(|own| &*own.id).collect();
        let is_unchecked = |finding: &&Finding| {
            let host = finding.host();
            let (pages, failed) = self.host(&host).map_or((0, 0), |own| (own.pages.with_content(), own.failed));
            match finding.kind {
                Incomplete => false,
                Seed => self.seeds.iter().any(|own| own.seed == finding.subject && own.problem.is_some()),
                _ if !self.has_seen_all_of(&host) => {
                    scope.has_host(&host) && (pages == 0 || finding.kind == Shrunk || finding.kind == Vanished)
                }
                // A whole crawl always shows how the host answers, and what it has lost.
                Vanished | Shrunk | Unreachable | Challenge | ProxyError => false,
                _ => self.state == State::Failed || (pages == 0 && failed > 0 && scope.has_host(&host)),
            }
        };
        let tracked = last.findings.iter().filter(|own| own.is_tracked() && !ids.contains(&*own.id));
        let carried = |own: &Finding| Finding {
            reason: format!("{}{UNCHECKED}", own.reason.trim_end_matches(UNCHECKED)),
            is_new: false,
            ..own.clone()
        };
        tracked.filter(is_unchecked).map(carried).collect()
    }
}
