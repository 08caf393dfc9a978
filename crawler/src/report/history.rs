//! The crawls that a data folder has had. Each has a folder in `crawls/`.

use std::path::PathBuf;

use yearbook_archive::error::Result;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Timestamp;

use super::summary::{CrawlSummary, SUMMARY};
use super::tracking::HANDOVER;
use crate::discover::cache;
use crate::model::plan::Plan;
use crate::model::progress::State;

/// The crawls of a collection, oldest first, without captures of single pages.
pub fn crawls(folder: &DataFolder, collection: &str) -> Result<Vec<CrawlSummary>> {
    crawls_until(folder, collection, None)
}

/// The same for the collection of this name that was removed at some time.
pub(super) fn crawls_until(folder: &DataFolder, name: &str, removed: Option<Timestamp>) -> Result<Vec<CrawlSummary>> {
    let mut crawls = crawls_ever(folder, name)?;
    crawls.retain(|crawl| crawl.removed == removed);
    // The last one has the collection's present state. The others keep the verdict that they had.
    if let Some(last) = crawls.iter_mut().rfind(|crawl| crawl.state != State::Unfinished) {
        last.close_due_findings(Timestamp::now());
    }
    Ok(crawls)
}

fn crawls_ever(folder: &DataFolder, name: &str) -> Result<Vec<CrawlSummary>> {
    let mut crawls = summaries(folder, |id| id.contains(&format!("-{name}-")))?;
    crawls.retain(|crawl| crawl.collection == name && !crawl.capture);
    crawls.sort_by_key(|crawl| crawl.number);
    Ok(crawls)
}

/// Gives the archive the report and the log of a test crawl that it now holds. It is listed like a capture.
pub fn keep_test(test: &CrawlSummary, from: &DataFolder, into: &DataFolder) -> Result<()> {
    durable::create_folder(&test.folder(into))?;
    if let Some(log) = durable::read_if_present(&test.log_path(from))? {
        durable::replace(&test.log_path(into), |file| file.write_all(&log))?;
    }
    CrawlSummary { capture: true, ..test.clone() }.save(into)
}

pub(super) fn kept_tests(folder: &DataFolder, collection: &str) -> Result<Vec<CrawlSummary>> {
    let mut tests = summaries(folder, |id| id.contains(&format!("-{collection}-test-")))?;
    tests.retain(|test| test.test && test.capture && test.collection == collection);
    Ok(tests)
}

/// Closes the history of a collection that was removed at some time. Its reports stay, and what it knew is dropped.
pub fn mark_removed(folder: &DataFolder, collection: &str, time: Timestamp) -> Result<()> {
    let _alone = HANDOVER.lock();
    for crawl in crawls(folder, collection)? {
        crawl.discard_frontier(folder)?;
        CrawlSummary { removed: Some(time), ..crawl }.save(folder)?;
    }
    cache::delete_for(folder, collection)
}

/// The crawl whose findings are the collection's present ones.
pub fn last_ended(folder: &DataFolder, collection: &str) -> Result<Option<CrawlSummary>> {
    Ok(crawls(folder, collection)?.into_iter().rfind(|crawl| crawl.state != State::Unfinished))
}

/// A crawl as [`crawls`] gives it, if time may have closed one of its findings.
fn as_it_stands(folder: &DataFolder, crawl: CrawlSummary) -> Result<CrawlSummary> {
    if !crawl.findings.iter().any(|own| own.needs_attention && own.is_settled(Timestamp::now())) {
        return Ok(crawl);
    }
    Ok(last_ended(folder, &crawl.collection)?.filter(|last| last.id == crawl.id).unwrap_or(crawl))
}

/// Every crawl and capture, the last day's first. Each day's are read only when they are asked for.
pub fn all_crawls(folder: &DataFolder) -> Result<impl Iterator<Item = Result<CrawlSummary>>> {
    let ids = durable::entries(&folder.crawls())?
        .into_iter()
        .filter_map(|path| Some(path.file_name()?.to_str()?.to_string()));
    let days: std::collections::BTreeSet<String> =
        ids.filter_map(|id| Some(id.get(.."2027-03-15".len())?.into())).collect();
    Ok(days.into_iter().rev().flat_map(|day| match summaries(folder, |id| id.starts_with(&day)) {
        Ok(mut crawls) => {
            crawls.sort_by_key(|crawl| std::cmp::Reverse((crawl.started, crawl.number)));
            crawls.into_iter().map(|crawl| as_it_stands(folder, crawl)).collect()
        }
        Err(error) => vec![Err(error)],
    }))
}

/// The crawl or capture with an id, or else the crawl that started last.
pub fn find_crawl(folder: &DataFolder, id: Option<&str>) -> Result<Option<CrawlSummary>> {
    let found = summaries(folder, |own| id.is_none_or(|id| id == own))?;
    let last = found.into_iter().max_by_key(|crawl| (!crawl.capture, crawl.started, crawl.number));
    last.map(|crawl| as_it_stands(folder, crawl)).transpose()
}

/// One that is damaged is skipped, since it must not stop every later crawl.
pub(crate) fn summaries(folder: &DataFolder, wanted: impl Fn(&str) -> bool) -> Result<Vec<CrawlSummary>> {
    let mut summaries = Vec::new();
    let is_wanted = |path: &&PathBuf| path.file_name().is_some_and(|id| wanted(&id.to_string_lossy())) && path.is_dir();
    for path in durable::entries(&folder.crawls())?.iter().filter(is_wanted).map(|crawl| crawl.join(SUMMARY)) {
        match durable::read_if_present(&path)?.map(|json| serde_json::from_slice(&json)).transpose() {
            Ok(summary) => summaries.extend(summary),
            Err(error) => tracing::warn!("{} is damaged; restore it, or delete its folder: {error}", path.display()),
        }
    }
    summaries.iter_mut().for_each(CrawlSummary::complete_findings);
    Ok(summaries)
}

/// Starts a crawl. Its number follows those of a removed collection of that name too, so that no id is used twice.
pub(crate) fn begin(folder: &DataFolder, plan: &Plan) -> Result<CrawlSummary> {
    static NUMBERING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _one_at_a_time = NUMBERING.lock();
    let (collection, capture) = (plan.collection.clone(), plan.capture.is_some());
    let earlier = if capture { Vec::new() } else { crawls_ever(folder, &collection)? };
    let mut crawl = CrawlSummary {
        collection,
        capture,
        request: plan.capture.clone(),
        schedule: if capture { String::new() } else { plan.schedule.clone() },
        started: plan.clock.timestamp(),
        number: earlier.last().map_or(0, |last| last.number),
        ..CrawlSummary::default()
    };
    while crawl.id.is_empty() || crawl.folder(folder).join(SUMMARY).exists() {
        crawl.number += 1;
        crawl.id = format!(
            "{}-{}-{}{}",
            crawl.started.day(),
            crawl.collection,
            if capture { "capture-" } else { "" },
            crawl.number
        );
    }
    durable::create_folder(&crawl.folder(folder))?;
    crawl.save(folder)?;
    Ok(crawl)
}
