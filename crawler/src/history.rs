//! The crawls that a data folder has had: a folder for each in `crawls/`, with its summary in `crawl.json`.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yearbook_archive::{At, DataFolder, Result, Timestamp, durable};

use crate::frontier;

const SUMMARY: &str = "crawl.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Running, or interrupted and to be gone on with.
    Unfinished,
    Finished,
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
    /// URLs that robots.txt or the address guard kept out.
    pub forbidden: u64,
    pub queued: u64,
    pub fetched_bytes: u64,
    pub stored_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub crawl: String,
    pub totals: Totals,
    /// The URL that was last visited, or what the crawl is waiting for.
    pub activity: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedOutcome {
    pub seed: String,
    /// Why the seed was not captured, if it was not.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrawlSummary {
    pub id: String,
    pub collection: String,
    /// Counts the collection's crawls from 1. Unlike the clock, it never goes back.
    pub number: u64,
    pub state: State,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub totals: Totals,
    pub seeds: Vec<SeedOutcome>,
}

/// The crawls of a collection, in order.
pub fn crawls(folder: &DataFolder, collection: &str) -> Result<Vec<CrawlSummary>> {
    let mut crawls: Vec<CrawlSummary> = Vec::new();
    for path in durable::entries(&folder.crawls())?.iter().filter(|path| path.is_dir()).map(|crawl| crawl.join(SUMMARY))
    {
        if let Some(json) = durable::read_if_present(&path)? {
            crawls.push(serde_json::from_slice(&json).at(&path)?);
        }
    }
    crawls.retain(|crawl| crawl.collection == collection);
    crawls.sort_by_key(|crawl| crawl.number);
    Ok(crawls)
}

impl CrawlSummary {
    /// Starts the crawl that follows `earlier`.
    pub(crate) fn begin(folder: &DataFolder, collection: &str, earlier: &[Self]) -> Result<Self> {
        let (started, number) = (Timestamp::now(), earlier.last().map_or(1, |last| last.number + 1));
        let id = format!("{}-{collection}-{number}", started.day());
        let (totals, seeds) = (Totals::default(), Vec::new());
        let crawl = Self {
            id,
            collection: collection.into(),
            number,
            state: State::Unfinished,
            started,
            ended: None,
            totals,
            seeds,
        };
        durable::create_folder(&crawl.folder(folder))?;
        crawl.save(folder)?;
        Ok(crawl)
    }

    pub fn folder(&self, folder: &DataFolder) -> PathBuf {
        folder.crawls().join(&self.id)
    }

    pub(crate) fn frontier(&self, folder: &DataFolder) -> PathBuf {
        self.folder(folder).join(frontier::FILE_NAME)
    }

    pub(crate) fn save(&self, folder: &DataFolder) -> Result<()> {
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
