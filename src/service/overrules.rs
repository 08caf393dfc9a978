//! Overruling a finding, for the command and the pages: the decision goes into the settings and the audit trail, and
//! the collection's last crawl fetches what it had skipped.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use url::Url;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_crawler::model::overrule::{Overrule, OverruleKind};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::finding::Finding;
use yearbook_crawler::report::overrule::UnsafeLink;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::{history, tracking};
use yearbook_crawler::scope::Scope;
use yearbook_formats::quantity::count;

use super::appliance::Appliance;
use super::crawls::Run;
use crate::config::collection::Name;
use crate::config::edit;
use crate::error::usage;

/// A finding that can be overruled.
pub struct Case {
    pub collection: Name,
    /// The latest crawl that has the finding.
    crawl: CrawlSummary,
    finding: Finding,
    overrule: Overrule,
}

/// When the skipped URLs are fetched.
pub enum Fetch {
    /// By this crawl, which had ended and fetches nothing else.
    Reopened(Arc<Run>),
    /// By this crawl, which had not ended, before its other URLs.
    First(Arc<Run>),
    /// When the paused crawl is resumed.
    OnResume,
    /// By the next crawl, since the last has used up its budget or has lost its frontier.
    NextCrawl,
}

/// Looks for a finding in the unfinished crawl of each of some collections, and in its last ended one.
pub fn find(appliance: &Appliance, names: &[Name], id: &str) -> anyhow::Result<Case> {
    let folder = appliance.folder();
    for name in names {
        let Ok(plan) = appliance.plan(name) else { continue };
        for mut crawl in history::crawls(folder, name.as_str())?.into_iter().rev() {
            crawl.catch_up(folder, &plan)?;
            if let Some(finding) = crawl.findings.iter().find(|own| own.id == id).cloned() {
                let overrule = finding.overrule(&Scope::new(&plan)).ok_or_else(|| {
                    usage(format!(
                        "{id} cannot be overruled; only traps, session ids, unsafe links and the robots.txt of a host in scope can"
                    ))
                })?;
                return Ok(Case { collection: name.clone(), crawl, finding, overrule });
            }
            if crawl.state != State::Unfinished {
                break;
            }
        }
    }
    Err(usage(match in_force(appliance, names).iter().any(|(name, own)| own.id_in(name.as_str()) == id) {
        true => format!("{id} is overruled already"),
        false => format!("no collection's last crawl has a finding {id:?}; to list them, run: yearbook report"),
    }))
}

impl Case {
    /// Whether its URLs must be confirmed one by one.
    pub fn needs_confirmation(&self) -> bool {
        self.overrule.kind == OverruleKind::UnsafeLink
    }

    /// The URLs that can be confirmed.
    pub fn unsafe_links(&self, appliance: &Appliance) -> anyhow::Result<Vec<UnsafeLink>> {
        match self.needs_confirmation() {
            true => Ok(self.crawl.unsafe_links(appliance.folder(), &appliance.view()?, &self.overrule.subject)?),
            false => Ok(Vec::new()),
        }
    }

    /// `confirmed` must be some of its unsafe links, if it has those.
    pub fn overrule(self, appliance: &Appliance, confirmed: &[Url], by: &str, reason: &str) -> anyhow::Result<Fetch> {
        let (folder, name) = (appliance.folder(), &self.collection);
        let listed: BTreeSet<Url> = self.unsafe_links(appliance)?.into_iter().map(|link| link.url).collect();
        if let Some(other) = confirmed.iter().find(|url| !listed.contains(url)) {
            return Err(usage(format!("{other} is not one of the unsafe links of {}", self.finding.id)));
        }
        if self.needs_confirmation() && confirmed.is_empty() {
            return Err(usage("no link was chosen; choose those that are ordinary pages"));
        }
        let (settings, Overrule { kind, subject, .. }) = (appliance.settings(), &self.overrule);
        let earlier = settings.overrules_of(name).iter().find(|own| own.is_about(*kind, subject));
        let mut overrule = earlier.unwrap_or(&self.overrule).clone();
        overrule.urls = overrule.urls.iter().chain(confirmed).cloned().collect::<BTreeSet<_>>().into_iter().collect();
        if earlier.is_some() && kind.is_limited() {
            overrule.max_urls = self.crawl.next_limit(folder, &overrule)?;
        }
        edit::set_overrule(folder, name, &overrule, true)?;
        appliance.reload_settings();

        // The trail is never erased, so it names no URL.
        let example = self.finding.examples.first().and_then(|url| url.parse::<Url>().ok());
        let host = example.as_ref().and_then(Url::host_str).unwrap_or_default();
        let urls = count(if self.needs_confirmation() { confirmed.len() as u64 } else { self.finding.urls }, "URL");
        let limit =
            if kind.is_limited() { format!(", up to {} in each crawl", overrule.limit()) } else { String::new() };
        let detail = format!("{}: {host}, {urls} of crawl {}{limit}", self.finding.kind.heading(), self.crawl.id);
        let entry = AuditEntry::new(by, "overrule", &self.finding.id).because(reason.trim()).with_detail(detail);
        appliance.archive.audit.record(entry)?;
        fetch(appliance, name)
    }
}

fn fetch(appliance: &Appliance, name: &Name) -> anyhow::Result<Fetch> {
    let (plan, last) = (appliance.plan(name)?, history::crawls(appliance.folder(), name.as_str())?.pop());
    let (last, running) = (last.unwrap_or_default(), appliance.crawls.of(name));
    let is_paused = running.as_ref().and_then(|run| run.control().pause_order()).unwrap_or(last.paused);
    if is_paused && running.is_none() {
        return Ok(Fetch::OnResume);
    }
    let (totals, has_ended) = (last.totals, last.state != State::Unfinished);
    let time = Duration::from_millis(totals.milliseconds);
    let is_spent = has_ended && plan.policy.budget.reached(totals.responses(), totals.fetched_bytes, time).is_some();
    Ok(match appliance.crawls.revisit(name, plan)? {
        None => Fetch::NextCrawl,
        // It ends at once, with the URLs among those that the next crawl starts with.
        Some(run) if is_spent => run.outcome().map(|_| Fetch::NextCrawl).map_err(anyhow::Error::msg)?,
        Some(_) if is_paused => Fetch::OnResume,
        Some(run) if has_ended => Fetch::Reopened(run),
        Some(run) => Fetch::First(run),
    })
}

/// Those in some collections' own sections of the settings.
pub fn in_force(appliance: &Appliance, names: &[Name]) -> Vec<(Name, Overrule)> {
    let settings = appliance.settings();
    names.iter().flat_map(|name| settings.overrules_of(name).iter().map(|own| (name.clone(), own.clone()))).collect()
}

/// The rule applies again, to a running crawl too. What has been captured stays.
pub fn undo(appliance: &Appliance, names: &[Name], id: &str, by: &str, reason: &str) -> anyhow::Result<()> {
    let found = in_force(appliance, names).into_iter().find(|(name, own)| own.id_in(name.as_str()) == id);
    let (name, overrule) = found.ok_or_else(|| usage(format!("no finding {id:?} is overruled")))?;
    edit::set_overrule(appliance.folder(), &name, &overrule, false)?;
    appliance.reload_settings();
    let detail = format!("{}, in the collection {name}", overrule.finding_kind().heading());
    appliance
        .archive
        .audit
        .record(AuditEntry::new(by, "undo overrule", id).because(reason.trim()).with_detail(detail))?;
    // If its limit was reached, the finding asks whether the pages are real, and this is the answer.
    tracking::accept(&appliance.archive, &[name.as_str()], id, by, "its overrule was undone")?;
    appliance.apply_changes(&name)
}

/// What an overrule lets in, as a phrase.
pub fn extent(overrule: &Overrule) -> String {
    match overrule.kind {
        OverruleKind::Trap | OverruleKind::SessionId => {
            format!("up to {} in each crawl", count(overrule.limit(), "URL"))
        }
        OverruleKind::Robots => "all URLs, with the Crawl-delay obeyed".into(),
        OverruleKind::UnsafeLink => format!("{}, without credentials", count(overrule.urls.len() as u64, "URL")),
    }
}
