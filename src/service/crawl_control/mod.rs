//! What the pages ask about collections and crawls, answered from the data folder and the running crawls.

mod actions;
mod addresses;
mod crawls;
mod remit;
mod test_crawls;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use chrono::Local;
use url::Url;
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::access::rules::Department;
use yearbook_archive::access::view::View;
use yearbook_archive::access::watches::Watch;
use yearbook_archive::transfer::export::descriptions::DescribedCollection;
use yearbook_crawler::model::overrule::Overrule;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::{Report, history};
use yearbook_crawler::scope::Scope;
use yearbook_search_ui::crawl_control::{
    Absence, Collection, CollectionCommand, ControlError, ControlResult, Crawl, CrawlControl, CrawlSignal, FetchTime,
    InventoryHost, LogEntry, Outcome, Overruled, Retirement, ScopeTest, UnsafeLink,
};

use crate::config::collection::{self, Name};
use crate::config::schedule::Schedule;
use crate::config::{Settings, descriptions, edit};
use crate::error::{is_usage, usage};
use crate::service::alerts::problems::ProblemKind;
use crate::service::appliance::Appliance;
use crate::service::overrules::{self, Fetch};
use crate::service::scheduler::{deadline, next_run};
use crate::service::wording::local_time;
use crate::service::{departments, inventory, outages, reports, watches};

const NEXT_RUNS: usize = 5;
/// The scheduler looks each minute, but may wait for a large crawl to be sealed.
const MAX_SILENCE: Duration = Duration::from_secs(30 * 60);

/// With the collections that it is limited to. Without those, it controls the whole archive.
pub struct Controller(pub Arc<Appliance>, pub Option<BTreeSet<String>>);

fn for_the_pages<T>(work: impl FnOnce() -> anyhow::Result<T>) -> ControlResult<T> {
    work().map_err(|error| ControlError { message: format!("{error:#}"), is_input_error: is_usage(&error) })
}

impl CrawlControl for Controller {
    fn limited_to(&self, collections: BTreeSet<String>) -> Arc<dyn CrawlControl> {
        Arc::new(Self(self.0.clone(), Some(collections)))
    }

    fn collections(&self) -> ControlResult<Vec<Collection>> {
        self.0.reload_settings();
        for_the_pages(|| {
            let settings = self.0.settings();
            self.names()?.iter().map(|name| self.collection(name, &settings)).collect()
        })
    }

    fn next_runs(&self, collection: &str, schedule: &str) -> ControlResult<Vec<String>> {
        for_the_pages(|| {
            Ok(next_runs(
                &schedule.parse().map_err(usage)?,
                &history::crawls(self.0.folder(), self.named(collection)?.as_str())?,
            ))
        })
    }

    fn test_scope(&self, collection: &str, url: &Url) -> ControlResult<ScopeTest> {
        self.0.reload_settings();
        for_the_pages(|| self.test_address(&self.named(collection)?, url))
    }

    fn absences(&self, view: &View, url: &Url) -> ControlResult<Vec<Absence>> {
        for_the_pages(|| self.absences(view, url))
    }

    fn covers(&self, url: &Url) -> bool {
        !departments::covering(&self.0, self.names().unwrap_or_default(), std::slice::from_ref(url)).is_empty()
    }

    fn settings_error(&self) -> Option<String> {
        self.0.reload_settings();
        self.0.settings_error()
    }

    fn crawls(&self, skip: usize, limit: usize) -> ControlResult<Vec<Crawl>> {
        for_the_pages(|| self.list(skip, limit))
    }

    fn crawl(&self, id: &str) -> ControlResult<Option<Crawl>> {
        self.0.reload_settings();
        for_the_pages(|| self.find(id)?.map(|crawl| self.detailed(crawl)).transpose())
    }

    fn read_log(
        &self,
        id: &str,
        before: u64,
        max_bytes: u64,
        take: &mut dyn FnMut(LogEntry) -> bool,
    ) -> ControlResult<Option<u64>> {
        for_the_pages(|| {
            let Some(crawl) = self.find(id)? else { return Ok(None) };
            Ok(crawl
                .read_log((self.0.folder(), &self.0.view()?), before, max_bytes, |line| take(crawls::fetch(line)))?)
        })
    }

    fn report(&self, id: &str, as_json: bool) -> ControlResult<Option<String>> {
        self.0.reload_settings();
        let written = |report: Report| Ok(if as_json { serde_json::to_string_pretty(&report)? } else { report.text() });
        for_the_pages(|| self.find(id)?.map(|crawl| written(reports::report(&self.0, crawl)?)).transpose())
    }

    fn outside_documents(&self, id: &str) -> ControlResult<Option<Vec<u8>>> {
        for_the_pages(|| self.find(id)?.map(|crawl| reports::outside_documents(&self.0.archive, &crawl)).transpose())
    }

    fn descriptions(&self) -> ControlResult<Vec<DescribedCollection>> {
        for_the_pages(|| descriptions::all(self.0.folder()))
    }

    fn department(&self, collection: &str) -> ControlResult<Option<(Department, Vec<String>)>> {
        self.0.reload_settings();
        for_the_pages(|| {
            let Some(name) = self.names()?.into_iter().find(|own| own.as_str() == collection) else { return Ok(None) };
            let overlaps = if self.1.is_none() { departments::overlaps(&self.0, &name)? } else { Vec::new() };
            Ok(Some((departments::of(&self.0, &name)?, overlaps)))
        })
    }

    fn set_department(&self, collection: &str, old: &Department, new: Department, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            if (&new.curators, &new.sites) != (&old.curators, &old.sites) {
                self.require_all("change a department's curators or sites")?;
            }
            departments::set(&self.0, &self.named(collection)?, old, new, by)
        })
    }

    fn inventory(&self) -> ControlResult<Vec<InventoryHost>> {
        self.0.reload_settings();
        for_the_pages(|| inventory::hosts(&self.0))
    }

    fn set_ignored(&self, host: &str, is_ignored: bool, by: &str) -> ControlResult<()> {
        for_the_pages(|| inventory::set_ignored(&self.0, host, is_ignored, by).map(drop))
    }

    fn crawling_host(&self, root: &Url) -> ControlResult<Vec<String>> {
        let has_it = |name: &Name| {
            self.plan(name).is_ok_and(|plan| Scope::new(&plan).has_host(root.host_str().unwrap_or_default()))
        };
        for_the_pages(|| Ok(self.names()?.into_iter().filter(has_it).map(|name| name.to_string()).collect()))
    }

    fn retired(&self) -> Vec<Retirement> {
        self.0.reload_settings();
        let all = self.0.settings().retired.clone().into_iter();
        all.map(|own| Retirement {
            host: own.root.authority().into(),
            date: own.date.map(|date| date.name()).unwrap_or_default(),
            has_a_notice: own.has_a_notice,
        })
        .collect()
    }

    fn retire(&self, root: &Url, terms: Option<(String, bool)>, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            edit::set_retired(
                self.0.folder(),
                root,
                terms.as_ref().map(|(date, has_a_notice)| (&**date, *has_a_notice)),
            )?;
            self.0.reload_settings();
            let entry = AuditEntry::new(by, if terms.is_some() { "retire" } else { "unretire" }, root.authority());
            self.0.archive.audit.record(entry.with_detail(terms.map(|(date, _)| date).unwrap_or_default()))?;
            // The scheduler passes the settings on to the server.
            self.0.notifier.notify();
            self.names()?.iter().try_for_each(|name| self.0.apply_changes(name))
        })
    }

    fn watch(&self, watch: Watch, by: Option<&str>) -> ControlResult<Watch> {
        self.0.reload_settings();
        for_the_pages(|| watches::add(&self.0, watch, by))
    }

    fn storage_forecast(&self) -> ControlResult<Vec<String>> {
        self.0.reload_settings();
        for_the_pages(|| crate::service::status::outlook(&self.0))
    }

    fn is_healthy(&self) -> bool {
        self.0.last_look.lock().0.elapsed() < MAX_SILENCE
            && self.0.folder().warcs().read_dir().is_ok()
            && self.0.archive.rules.in_force().is_ok()
    }

    fn metrics(&self, is_shown: &dyn Fn(&str) -> bool) -> ControlResult<String> {
        self.0.reload_settings();
        for_the_pages(|| crate::service::metrics::text(&self.0, is_shown))
    }

    fn attention(&self) -> ControlResult<Vec<String>> {
        self.0.reload_settings();
        let of_the_archive = || crate::service::status::attention_but(&self.0, &[ProblemKind::Settings]);
        if self.1.is_none() { for_the_pages(of_the_archive) } else { Ok(Vec::new()) }
    }

    fn execute(&self, collection: &str, order: CollectionCommand, by: &str) -> ControlResult<Outcome> {
        self.0.reload_settings();
        for_the_pages(|| self.apply_order(collection, order, by))
    }

    fn signal(&self, id: &str, signal: CrawlSignal, by: &str) -> ControlResult<()> {
        self.0.reload_settings();
        for_the_pages(|| self.signal(id, signal, by))
    }

    fn accept(&self, finding: &str, reason: &str, by: &str) -> ControlResult<()> {
        for_the_pages(|| reports::accept(&self.0, &self.names()?, finding, by, reason).map(drop))
    }

    fn unsafe_links(&self, finding: &str) -> ControlResult<Vec<UnsafeLink>> {
        self.0.reload_settings();
        for_the_pages(|| {
            let links = overrules::find(&self.0, &self.names()?, finding)?.unsafe_links(&self.0)?.into_iter();
            Ok(links.map(|own| UnsafeLink { url: own.url, reason: own.reason, found_on: own.found_on }).collect())
        })
    }

    fn overrule(&self, finding: &str, confirmed: &[Url], by: &str) -> ControlResult<(String, FetchTime)> {
        self.0.reload_settings();
        for_the_pages(|| {
            let case = overrules::find(&self.0, &self.names()?, finding)?;
            let name = case.collection.clone();
            let time = match case.overrule(&self.0, confirmed, by, "")? {
                Fetch::Reopened(run) | Fetch::First(run) => {
                    run.settle();
                    FetchTime::Now
                }
                Fetch::OnResume => FetchTime::OnResume,
                Fetch::NextCrawl => FetchTime::NextCrawl,
            };
            Ok((history::crawls(self.0.folder(), name.as_str())?.pop().unwrap_or_default().id, time))
        })
    }

    fn undo_overrule(&self, finding: &str, by: &str) -> ControlResult<()> {
        self.0.reload_settings();
        for_the_pages(|| overrules::undo(&self.0, &self.names()?, finding, by, ""))
    }

    fn mark_outage(&self, crawl: &str, finding: &str, reason: &str, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            self.require_all("mark an outage")?;
            let order = outages::of_a_finding(&self.0, finding, Some(crawl))?;
            outages::add(&self.0, &order.ok_or_else(|| usage("there is no such finding"))?, by, reason).map(drop)
        })
    }

    fn unmark_outage(&self, id: &str, reason: &str, by: &str) -> ControlResult<()> {
        for_the_pages(|| {
            self.require_all("undo that").and_then(|()| outages::remove(&self.0, id, by, reason).map(drop))
        })
    }
}

impl Controller {
    fn collection(&self, name: &Name, settings: &Settings) -> anyhow::Result<Collection> {
        let (folder, schedule) = (self.0.folder(), &settings.of(name).schedule);
        let ((text, revision), list) = (collection::text(folder, name)?, collection::seeds(folder, name));
        let seeds = list.iter().flat_map(|list| &list.entries).filter(|entry| entry.is_seed()).count();
        let mut crawls = history::crawls(folder, name.as_str())?;
        let overruled = |own: &Overrule| Overruled {
            finding: own.id_in(name.as_str()),
            heading: own.finding_kind().heading(),
            subject: own.subject.clone(),
            extent: overrules::extent(own),
        };
        Ok(Collection {
            name: name.to_string(),
            problem: list.err().map(|error| error.to_string()),
            schedule: schedule.to_string(),
            next_runs: if seeds > 0 && !self.0.is_retired(name) { next_runs(schedule, &crawls) } else { Vec::new() },
            exclusions: edit::exclusions(folder, name).unwrap_or_default(),
            overruled: settings.overrules_of(name).iter().map(overruled).collect(),
            last_crawl: crawls.pop().map(|crawl| self.brief(&crawl)),
            seeds,
            text,
            revision,
        })
    }

    fn plan(&self, name: &Name) -> anyhow::Result<Plan> {
        self.0.plan(name)
    }

    fn find(&self, id: &str) -> anyhow::Result<Option<CrawlSummary>> {
        Ok(history::find_crawl(self.0.folder(), Some(id))?.filter(|crawl| self.controls_crawl(crawl)))
    }
}

fn next_runs(schedule: &Schedule, crawls: &[CrawlSummary]) -> Vec<String> {
    let now = Local::now();
    let first = match crawls.last().filter(|last| last.state == State::Unfinished) {
        Some(unfinished) => deadline(schedule, unfinished, &now),
        None => next_run(schedule, crawls, &now),
    };
    let in_words = |due| if due <= now { "Within a minute".into() } else { local_time(&due) };
    std::iter::successors(first, |due| schedule.next_after(due.max(&now))).take(NEXT_RUNS).map(in_words).collect()
}
