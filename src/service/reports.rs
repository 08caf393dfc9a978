//! Supplies the crawler's reports with what only the service knows: the schedules, and which crawls are running.

use chrono::{Local, TimeDelta};
use yearbook_archive::archive::Archive;
use yearbook_archive::transfer::export::Sheet;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::disk::{DiskForecast, Workload, YEAR_SECONDS};
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::tracking::{self, Accepted};
use yearbook_crawler::report::{Report, history};
use yearbook_crawler::scope::Scope;
use yearbook_formats::time::Timestamp;

use super::appliance::Appliance;
use crate::config::collection::{self, Name};
use crate::config::schedule::Schedule;
use crate::error::usage;

/// Slots are counted over this many years, so that leap days even out.
const YEARS_COUNTED: i64 = 4;
/// A sample is enough for a schedule that runs every few minutes.
const MAX_SLOTS_COUNTED: usize = 400;

pub fn report(appliance: &Appliance, mut crawl: CrawlSummary) -> anyhow::Result<Report> {
    let (folder, run) = (appliance.folder(), appliance.crawls.with_id(&crawl.id));
    // An invalid seed list must not hide a crawl that continues under the last valid one, or that has ended.
    let name: Name = crawl.collection.parse().map_err(anyhow::Error::msg)?;
    let plan = run.as_ref().map_or_else(|| appliance.plan(&name).map(Into::into), |run| Ok(run.plan()));
    let scope = plan.as_ref().ok().filter(|plan| plan.seeds.has_seeds()).map(|plan| Scope::new(plan));
    if crawl.state == State::Unfinished {
        crawl.catch_up(folder, &*plan?)?;
    }
    Ok(Report::of(&appliance.archive, crawl, scope.as_ref(), run.is_some(), disk_forecast(appliance)?)?)
}

/// As CSV, each document outside the scope that a crawl's pages link to, unless it or its page is taken down.
pub fn outside_documents(archive: &Archive, crawl: &CrawlSummary) -> anyhow::Result<Vec<u8>> {
    let documents = crawl.all_outside_documents(archive.folder())?;
    let documents = documents.ok_or_else(|| usage("only a collection's last crawl keeps its list of documents"))?;
    let (rules, times, mut csv) = (archive.rules.in_force()?, [crawl.started, Timestamp::now()], Vec::new());
    let mut sheet = Sheet::new(&mut csv, ["Document", "Linked from"])?;
    for row in documents.iter().filter(|row| !row.iter().any(|url| times.iter().any(|&time| rules.hides(url, time)))) {
        sheet.row(row)?;
    }
    sheet.finish()?;
    Ok(csv)
}

/// Accepts a finding of one of some collections, and returns a line that says so. Accepting it twice is no error.
pub fn accept(appliance: &Appliance, names: &[Name], id: &str, by: &str, reason: &str) -> anyhow::Result<String> {
    if reason.trim().is_empty() {
        return Err(usage("a reason is needed, for the audit trail"));
    }
    let names: Vec<&str> = names.iter().map(Name::as_str).collect();
    let is_a_crawl = |crawl: CrawlSummary| names.contains(&&*crawl.collection);
    match tracking::accept(&appliance.archive, &names, id, by, reason.trim())? {
        Accepted::Now => Ok(format!("accepted {id}; it opens again if it gets worse")),
        Accepted::NotOpen => Ok(format!("{id} is not open, so nothing was changed")),
        Accepted::Unknown if history::find_crawl(appliance.folder(), Some(id))?.is_some_and(is_a_crawl) => {
            Err(usage(format!(
                "{id} is a crawl, and only its findings can be accepted; to stop crawling a collection, set its schedule to \"never\""
            )))
        }
        Accepted::Unknown => Err(usage(format!(
            "no collection's last crawl has a finding {id:?}; to list the open ones, run: yearbook report"
        ))),
    }
}

pub fn disk_forecast(appliance: &Appliance) -> anyhow::Result<DiskForecast> {
    let (settings, names) = (appliance.settings(), collection::names(appliance.folder())?);
    let workload = |name: &Name| Workload {
        collection: name.to_string(),
        crawls_a_year: crawls_a_year(&settings.of(name).schedule),
    };
    let min_free = |name: &Name| settings.of(name).policy.min_free;
    let min_free = names.iter().map(min_free).fold(min_free(&Name::default()), u64::max);
    Ok(DiskForecast::of(&appliance.archive, &names.iter().map(workload).collect::<Vec<_>>(), min_free)?)
}

fn crawls_a_year(schedule: &Schedule) -> f64 {
    let now = Local::now();
    let slots = std::iter::successors(schedule.next_after(&now), |slot| schedule.next_after(slot));
    let end = now + TimeDelta::days(YEARS_COUNTED * 365 + 1);
    let slots: Vec<_> = slots.take_while(|slot| *slot <= end).take(MAX_SLOTS_COUNTED).collect();
    let years = slots
        .get(MAX_SLOTS_COUNTED - 1)
        .map_or(YEARS_COUNTED as f64, |last| (*last - now).as_seconds_f64() / YEAR_SECONDS);
    slots.len() as f64 / years
}
