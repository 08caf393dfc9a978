//! The crawls that a data folder has had: a folder for each in `crawls/`, with its summary in `crawl.json`.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yearbook_archive::{Archive, At, DataFolder, Pages, Result, Timestamp, durable};

use super::hosts::HostTotals;
use crate::frontier::{self, Frontier};
use crate::report::Finding;
use crate::runner::Plan;
use crate::scope::Scope;

const SUMMARY: &str = "crawl.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Running, or interrupted and to be gone on with.
    #[default]
    Unfinished,
    Finished,
    /// It ran out of time or budget. The next one takes first what it did not get to.
    Partial,
    Cancelled,
    /// It ended with no seed captured.
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// Answers of any status that were recorded.
    pub captured: u64,
    /// Those of them that were recorded as revisits.
    pub unchanged: u64,
    /// URLs with no answer.
    pub failed: u64,
    /// URLs that a rule kept out, other than links to other sites.
    pub left: u64,
    pub queued: u64,
    pub fetched_bytes: u64,
    /// Those of them that the archive did not hold.
    pub new_bytes: u64,
    /// Added to the WARCs.
    pub stored_bytes: u64,
    /// How long it has run, pauses and interruptions aside.
    pub milliseconds: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub crawl: String,
    pub totals: Totals,
    /// The URL that was last visited, or what the crawl is waiting for.
    pub activity: String,
    /// It is paused, and no fetch is under way.
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedOutcome {
    pub seed: String,
    /// Why the seed was not captured, if it was not.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CrawlSummary {
    pub id: String,
    pub collection: String,
    /// Counts the collection's crawls from 1. Unlike the clock, it never goes back.
    pub number: u64,
    /// It fetched single pages, and is not one of the collection's numbered crawls.
    pub capture: bool,
    pub state: State,
    pub paused: bool,
    /// The budget that ended it.
    pub cut_by: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub totals: Totals,
    /// Those of all its hosts.
    pub pages: Pages,
    pub broken_links: u64,
    pub missing_embeds: u64,
    pub seeds: Vec<SeedOutcome>,
    pub findings: Vec<Finding>,
    /// By name.
    pub hosts: Vec<HostTotals>,
}

/// The crawls of a collection, in order.
pub fn crawls(folder: &DataFolder, collection: &str) -> Result<Vec<CrawlSummary>> {
    let mut crawls = summaries(folder, |id| id.contains(&format!("-{collection}-")))?;
    crawls.retain(|crawl| crawl.collection == collection && !crawl.capture);
    crawls.sort_by_key(|crawl| crawl.number);
    Ok(crawls)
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
            crawls.into_iter().map(Ok).collect()
        }
        Err(fault) => vec![Err(fault)],
    }))
}

/// The crawl or capture with an id, or else the crawl that started last.
pub fn find_crawl(folder: &DataFolder, id: Option<&str>) -> Result<Option<CrawlSummary>> {
    let found = summaries(folder, |own| id.is_none_or(|id| id == own))?;
    Ok(found.into_iter().max_by_key(|crawl| (!crawl.capture, crawl.started, crawl.number)))
}

/// One that is damaged is passed over: it must not stop every later crawl.
pub(crate) fn summaries(folder: &DataFolder, wanted: impl Fn(&str) -> bool) -> Result<Vec<CrawlSummary>> {
    let mut summaries = Vec::new();
    let is_wanted = |path: &&PathBuf| path.file_name().is_some_and(|id| wanted(&id.to_string_lossy())) && path.is_dir();
    for path in durable::entries(&folder.crawls())?.iter().filter(is_wanted).map(|crawl| crawl.join(SUMMARY)) {
        match durable::read_if_present(&path)?.map(|json| serde_json::from_slice(&json)).transpose() {
            Ok(summary) => summaries.extend(summary),
            Err(fault) => tracing::warn!("{} is damaged; restore it, or delete its folder: {fault}", path.display()),
        }
    }
    Ok(summaries)
}

impl CrawlSummary {
    /// Starts the crawl that follows `earlier`.
    pub(crate) fn begin(folder: &DataFolder, plan: &Plan, earlier: &[Self]) -> Result<Self> {
        static NUMBERING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _one_at_a_time = NUMBERING.lock();
        let (collection, capture) = (plan.collection.clone(), plan.capture.is_some());
        let mut crawl = Self {
            collection,
            capture,
            started: Timestamp::now(),
            number: earlier.last().map_or(0, |last| last.number),
            ..Self::default()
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

    /// Ends a crawl that is not running.
    pub fn end_as(&mut self, state: State, archive: &Archive, plan: &Plan) -> crate::error::Result<()> {
        self.conclude(state, archive, plan, Frontier::open_to_read(&self.frontier(archive.folder()))?.as_ref())?;
        Ok(self.save(archive.folder())?)
    }

    /// Gives an unfinished crawl the totals and findings of its last checkpoint.
    pub fn catch_up(&mut self, folder: &DataFolder, plan: &Plan) -> crate::error::Result<()> {
        match Frontier::open_to_read(&self.frontier(folder))?.filter(|_| self.state == State::Unfinished) {
            Some(frontier) => self.take_stock(&Scope::new(plan), &frontier),
            None => Ok(()),
        }
    }

    /// All that it captured must be indexed.
    pub(crate) fn conclude(
        &mut self,
        state: State,
        archive: &Archive,
        plan: &Plan,
        frontier: Option<&Frontier>,
    ) -> crate::error::Result<()> {
        let scope = Scope::new(plan);
        if let Some(frontier) = frontier {
            self.take_stock(&scope, frontier)?;
            self.seeds = plan.starts().outcomes(frontier, &scope)?;
        }
        self.state = match state {
            State::Finished if self.findings.iter().any(|finding| finding.kind == "budget") => State::Partial,
            State::Finished if self.seeds.iter().all(|seed| seed.problem.is_some()) => State::Failed,
            state => state,
        };
        (self.ended, self.paused) = (Some(Timestamp::now()), false);
        frontier.filter(|_| !self.capture).map_or(Ok(()), |frontier| self.review(archive, &scope, frontier))
    }

    pub fn folder(&self, folder: &DataFolder) -> PathBuf {
        folder.crawls().join(&self.id)
    }

    pub fn log_path(&self, folder: &DataFolder) -> PathBuf {
        self.folder(folder).join("crawl.log")
    }

    pub(crate) fn frontier(&self, folder: &DataFolder) -> PathBuf {
        self.folder(folder).join(frontier::FILE_NAME)
    }

    pub fn save(&self, folder: &DataFolder) -> Result<()> {
        durable::replace(&self.folder(folder).join(SUMMARY), |file| Ok(serde_json::to_writer_pretty(file, self)?))
    }

    /// For when a later crawl has taken over what this one knew.
    pub(crate) fn discard_frontier(&self, folder: &DataFolder) -> Result<()> {
        let belongs = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(frontier::FILE_NAME))
        };
        durable::entries(&self.folder(folder))?
            .into_iter()
            .filter(belongs)
            .try_for_each(|path| fs::remove_file(&path).at(&path))
    }
}
