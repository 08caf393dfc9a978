//! Marks outages for the command line and the pages, by a finding of a report or by a site and a period.

use yearbook_archive::access::rules::{Outage, Site};
use yearbook_archive::recording::outages::{MIN_PAGES, Notice, OutageOrder};
use yearbook_crawler::report::finding::{Finding, FindingKind};
use yearbook_crawler::report::history;
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_formats::time::Period;

use super::appliance::Appliance;
use crate::error::usage;

/// The outage that a finding reports, from the crawl in which it opened to the last that had it. A finding can return
/// under its id, so it is the one of `crawl`, or else the latest. `None` if no crawl has such a finding.
pub fn of_a_finding(appliance: &Appliance, id: &str, crawl: Option<&str>) -> anyhow::Result<Option<OutageOrder>> {
    let finding_of = |crawl: &CrawlSummary| crawl.findings.iter().find(|finding| finding.id == id).cloned();
    let named = crawl.map(|crawl| history::find_crawl(appliance.folder(), Some(crawl))).transpose()?.flatten();
    let opened = named.as_ref().and_then(finding_of).map(|finding| finding.since);
    for crawl in history::all_crawls(appliance.folder())? {
        let crawl = crawl?;
        let finding = finding_of(&crawl).filter(|finding| opened.is_none_or(|since| since == finding.since));
        let Some((Finding { kind, subject, since, examples, .. }, ended)) = finding.zip(crawl.ended) else { continue };
        if kind != FindingKind::Alike {
            let heading = FindingKind::Alike.heading();
            return Err(usage(format!("{id} is no outage; only a finding under \"{heading}\" can be marked as one")));
        }
        let example = examples.first().and_then(|example| example.parse().ok());
        return Ok(Some(OutageOrder { site: Site::Host(subject), period: Period { from: since, to: ended }, example }));
    }
    Ok(None)
}

/// The outage that is marked for a finding's host during all of its crawl, and since that crawl ended.
pub fn marked_for<'a>(outages: &'a [Outage], crawl: &CrawlSummary, finding: &Finding) -> Option<&'a Outage> {
    let times = [crawl.started, crawl.ended?];
    outages.iter().find(|outage| {
        matches!(&outage.site, Site::Host(host) if *host == finding.subject)
            && outage.time >= times[1]
            && times.iter().all(|&time| outage.period.contains(time))
    })
}

/// What an order would cover. It is an error if that is nothing.
pub fn preview(appliance: &Appliance, order: &OutageOrder) -> anyhow::Result<Notice> {
    let OutageOrder { site, period, example } = order;
    appliance.archive.outages.preview(order)?.ok_or_else(|| {
        let problem = match example {
            Some(_) => format!("fewer than {MIN_PAGES} different pages changed to the text of the example"),
            None => "there is no one text that many pages changed to. Check the dates, or name a page that showed the \
                     notice with --like"
                .into(),
        };
        usage(format!("nothing was marked: on {site}, {period}, {problem}"))
    })
}

/// Marks an outage. Returns what it covers, and its id unless all of that was marked already.
pub fn add(
    appliance: &Appliance,
    order: &OutageOrder,
    by: &str,
    reason: &str,
) -> anyhow::Result<(Notice, Option<String>)> {
    let (reason, notice) = (required(reason)?, preview(appliance, order)?);
    let id = (notice.unmarked() > 0).then(|| appliance.archive.outages.add(order, &notice, by, reason)).transpose()?;
    Ok((notice, id))
}

/// Undoes a mark, and returns it.
pub fn remove(appliance: &Appliance, id: &str, by: &str, reason: &str) -> anyhow::Result<Outage> {
    let removed = appliance.archive.outages.remove(id, by, required(reason)?)?;
    removed.ok_or_else(|| usage(format!("there is no outage {id:?}; to list them, run: yearbook outage list")))
}

fn required(reason: &str) -> anyhow::Result<&str> {
    Some(reason.trim()).filter(|text| !text.is_empty()).ok_or_else(|| usage("a reason is needed, for the audit trail"))
}
