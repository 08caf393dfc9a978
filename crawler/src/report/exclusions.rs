//! What exclusions mean for a report. A seed or a host that the curator has excluded needs no attention, from that
//! moment and for as long as the exclusion stands.

use url::Url;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Timestamp;

use super::finding::{Acceptance, Finding, FindingKind};
use super::history;
use super::summary::CrawlSummary;
use super::tracking::HANDOVER;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::model::candidate::{Candidate, host_of, origin_of};
use crate::model::patterns::{Pattern, Patterns, RETIRED};
use crate::model::plan::Plan;
use crate::scope::{Scope, ScopeRule};

/// Stands for the curator in an acceptance that follows from an exclusion. No account can have this name.
const BY_AN_EXCLUSION: &str = "an exclusion (in the settings or the seed list)";

/// Brings the findings of a collection's last ended crawl in line with its exclusions.
pub fn apply_to_findings(folder: &DataFolder, plan: &Plan) -> Result<()> {
    let _alone = HANDOVER.lock();
    let last = history::last_ended(folder, &plan.collection)?;
    let Some(mut crawl) = last.filter(|crawl| crawl.findings.iter().any(Finding::is_tracked)) else { return Ok(()) };
    if crawl.apply_exclusions(plan, &Scope::new(plan)) {
        crawl.save(folder)?;
    }
    Ok(())
}

/// Whether a pattern matches any URL that a collection's last crawl came upon. `None` if there has been no crawl.
pub fn matches_a_known_url(folder: &DataFolder, collection: &str, pattern: &Pattern) -> Result<Option<bool>> {
    let mut patterns = Patterns::default();
    patterns.extend([pattern.clone()]);
    let mut matches = None;
    // A crawl that is under way has not found everything yet, and the one before it still has its frontier.
    for crawl in history::crawls(folder, collection)?.iter().rev().take(2) {
        if let Some(frontier) = Frontier::open_to_read(&crawl.frontier(folder))? {
            matches = Some(matches == Some(true) || frontier.has_any(|url| patterns.find(url).is_some())?);
        }
    }
    Ok(matches)
}

/// The line or pattern that excludes a URL.
pub(super) fn exclusion_of<'s>(scope: &'s Scope, url: &Url) -> Option<&'s str> {
    match scope.decide(&Candidate::seed(url.clone())) {
        ScopeRule::Excluded(line) => Some(line),
        _ => None,
    }
}

/// Such a collection captures nothing, which is as intended only if it [is retired](is_retired).
pub(super) fn excludes_every_seed(plan: &Plan, scope: &Scope) -> bool {
    plan.seeds.seeds().all(|(_, addresses)| exclusion_of(scope, &addresses[0]).is_some()) && !is_retired(plan)
}

/// Whether it has seeds, and all are on retired hosts.
pub fn is_retired(plan: &Plan) -> bool {
    let is_so = |url: &Url| plan.policy.exclude.find(url).is_some_and(|line| line.starts_with(RETIRED));
    plan.seeds.has_seeds() && plan.seeds.seeds().all(|(_, addresses)| is_so(&addresses[0]))
}

impl Finding {
    /// Whether it is closed because its subject is excluded.
    pub(super) fn is_excluded(&self) -> bool {
        self.accepted.as_ref().is_some_and(|own| own.by == BY_AN_EXCLUSION)
    }
}

impl CrawlSummary {
    /// Accepts the open findings whose subject is excluded, and opens those again whose subject no longer is. Returns
    /// whether there were any.
    pub(super) fn apply_exclusions(&mut self, plan: &Plan, scope: &Scope) -> bool {
        let (mut has_changed, has_seeds) = (false, !excludes_every_seed(plan, scope));
        for finding in &mut self.findings {
            let was_excluded = finding.is_excluded();
            if !finding.needs_attention && !was_excluded {
                continue;
            }
            let line = exclusion_of_all(finding, plan, scope).filter(|_| has_seeds);
            if line.is_some() != was_excluded {
                finding.accepted = line.map(|line| Acceptance {
                    time: Timestamp::now(),
                    by: BY_AN_EXCLUSION.into(),
                    reason: ScopeRule::Excluded(line).to_string(),
                    urls: finding.urls,
                });
                (finding.needs_attention, has_changed) = (was_excluded, true);
            }
        }
        has_changed
    }
}

/// The line that excludes a finding's seed, or all that is in scope of its host or origin.
fn exclusion_of_all<'s>(finding: &Finding, plan: &Plan, scope: &'s Scope) -> Option<&'s str> {
    let subject = parse_typed_url(&finding.subject).filter(|_| finding.kind != FindingKind::Incomplete)?;
    if finding.kind == FindingKind::Seed {
        return exclusion_of(scope, &subject);
    }
    let is_its_own = |url: &Url| match finding.subject.contains("://") {
        true => origin_of(url) == origin_of(&subject),
        false => host_of(url) == host_of(&subject),
    };
    let seeds = plan.seeds.seeds().filter_map(|(_, addresses)| addresses.iter().find(|url| is_its_own(url)).cloned());
    // The second stands for any page, since a pattern can match the home page alone.
    let pages = ["/", "/any/page"].into_iter().filter_map(|path| subject.join(path).ok());
    let examples = finding.examples.iter().filter_map(|url| url.parse().ok());
    let wanted = seeds.chain(pages.filter(|url| scope.contains(url))).chain(examples);
    wanted.map(|url| exclusion_of(scope, &url)).collect::<Option<Vec<_>>>()?.first().copied()
}
