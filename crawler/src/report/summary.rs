//! One crawl's `crawl.json`, and the other files in its folder.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yearbook_archive::error::{At, Result};
use yearbook_archive::recording::host_statistics::PageCounts;
use yearbook_archive::store::durable;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::Timestamp;

use super::finding::{Finding, FindingKind};
use super::hosts::HostTotals;
use super::seeds::SeedOutcome;
use crate::frontier;
use crate::model::plan::CaptureRequest;
use crate::model::progress::{State, Totals};

pub(super) const SUMMARY: &str = "crawl.json";

/// What `crawl.json` holds. The figures of an unfinished crawl are old until [`catch_up`](Self::catch_up) is called.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CrawlSummary {
    /// The name of its folder, such as `2027-03-01-main-3`.
    pub id: String,
    /// The collection's name. Its seed list may have been removed since.
    pub collection: String,
    /// Counts the collection's crawls from 1. Unlike the clock, it never goes back.
    pub number: u64,
    /// It fetched single pages, and is not one of the collection's numbered crawls.
    pub capture: bool,
    /// `Unfinished` does not say whether a process is running it.
    pub state: State,
    /// It stays paused after a restart.
    pub paused: bool,
    /// It is a test crawl, in a data folder of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// The budget setting that ended it, such as `max_urls`.
    pub cut_by: Option<String>,
    /// When it first started. Continuing does not change this.
    pub started: Timestamp,
    /// `None` while it is unfinished.
    pub ended: Option<Timestamp>,
    /// What an unfinished capture was asked for, so that it can continue after a restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<CaptureRequest>,
    /// The collection's schedule when the crawl last ran. It is empty for a capture.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub schedule: String,
    /// When the schedule last changed while it was unfinished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rescheduled: Option<Timestamp>,
    /// While a crawl that was cut short is reopened for an overrule, the state that it returns to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returns_to: Option<State>,
    /// When its collection was removed. A later collection of that name has nothing to do with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<Timestamp>,
    /// For all hosts, in scope or not.
    pub totals: Totals,
    /// The sum over its hosts, counted at the end.
    pub pages: PageCounts,
    /// All of them. `findings` describes only those nearest a seed.
    pub broken_links: u64,
    /// Pictures, styles and scripts that pages need and that were not captured.
    pub missing_embeds: u64,
    /// The PDF and office files outside the scope that pages link to. `findings` describes only the first.
    #[serde(default)]
    pub outside_documents: u64,
    /// The pages that the browser was given to read.
    #[serde(default)]
    pub opened_pages: u64,
    /// The pages that were compared with their replay.
    #[serde(default)]
    pub checked_pages: u64,
    /// In the order of the seed list. Empty until the crawl ends.
    pub seeds: Vec<SeedOutcome>,
    /// How many seeds were excluded when it ended. They are not in `seeds`.
    #[serde(default)]
    pub excluded_seeds: u64,
    /// Grouped by kind, in the order of the report.
    pub findings: Vec<Finding>,
    /// Sorted by name.
    pub hosts: Vec<HostTotals>,
}

impl CrawlSummary {
    /// The first slot of the schedule after this time is when the next crawl is due. A new schedule has no slots in
    /// the past of a crawl that is under way.
    pub fn scheduled_from(&self) -> Timestamp {
        self.rescheduled.map_or(self.started, |changed| changed.max(self.started))
    }

    /// Whether this is another schedule than the one that it has been running under.
    pub fn is_rescheduled_by(&self, schedule: &str) -> bool {
        !self.schedule.is_empty() && self.schedule != schedule
    }

    /// The statistics of one host. `None` if the crawl did not come upon it.
    pub fn host(&self, name: &str) -> Option<&HostTotals> {
        self.hosts.binary_search_by_key(&name, |own| &own.host).ok().map(|place| &self.hosts[place])
    }

    pub(super) fn finding(&self, kind: &FindingKind, subject: &str) -> Option<&Finding> {
        self.findings.iter().find(|own| own.kind == *kind && own.subject == subject)
    }

    /// The finding that a host has vanished, shrunk or been narrowed.
    pub(super) fn loss_of(&self, host: &str) -> Option<&Finding> {
        let kinds = [FindingKind::Vanished, FindingKind::Shrunk, FindingKind::Narrowed];
        kinds.iter().find_map(|kind| self.finding(kind, host))
    }

    /// Whether it tried every URL that it knew of a host, so that what it lacks there is really missing.
    pub(super) fn has_seen_all_of(&self, host: &str) -> bool {
        match self.state {
            State::Finished | State::Failed => true,
            State::Partial => {
                self.cut_by.is_none() && self.totals.queued == 0 && self.finding(&FindingKind::Budget, host).is_none()
            }
            State::Unfinished | State::Cancelled => false,
        }
    }

    /// The crawl's own folder in `crawls/`.
    pub fn folder(&self, folder: &DataFolder) -> PathBuf {
        folder.crawls().join(&self.id)
    }

    /// Its `crawl.log`, which may not exist yet.
    pub fn log_path(&self, folder: &DataFolder) -> PathBuf {
        self.folder(folder).join("crawl.log")
    }

    pub(crate) fn frontier(&self, folder: &DataFolder) -> PathBuf {
        self.folder(folder).join(frontier::FILE_NAME)
    }

    /// Replaces `crawl.json` atomically.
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
