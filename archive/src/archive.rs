//! The archive in a data folder, open.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::{Mutex, RwLock};
use serde::Serialize;

use crate::cluster::{self, Cluster};
use crate::custody::{Act, Custody, InForce};
use crate::index::{Generations, Index, generations};
use crate::ingest::{Indexer, Writing};
use crate::recovery::open_index;
use crate::takedown::Covers;
use crate::{DataFolder, LedgerEntry, LogCleaner, Ownership, Result, ShardSummary};

/// The sizes, in bytes, at which a WARC and a shard are sealed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub warc_size: u64,
    pub shard_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { warc_size: 1_000_000_000, shard_size: 1_000_000_000 }
    }
}

pub struct Archive {
    pub(crate) folder: DataFolder,
    pub(crate) limits: Limits,
    pub(crate) custody: Custody,
    pub(crate) covers: Arc<Covers>,
    pub(crate) erasures_wait_for: Mutex<BTreeSet<String>>,
    pub(crate) clean_logs: LogCleaner,
    pub(crate) generations: Generations,
    pub(crate) indexer: Indexer,
    pub(crate) cluster: RwLock<Option<Arc<Cluster>>>,
    pub(crate) cluster_ledger: cluster::Ledger,
    pub(crate) writing: Mutex<Writing>,
    /// Shared by the records that are being written. An erasure waits for those.
    pub(crate) recording: RwLock<()>,
    /// Held to add, replace or verify a sealed file.
    pub(crate) filing: Mutex<()>,
    /// Taken before `filing`, by whoever needs both.
    pub(crate) rebuilding: Mutex<()>,
    /// Last, so that the folder is let go only when everything in it is closed.
    _ownership: Arc<Ownership>,
}

/// The files and shards of an archive.
#[derive(Clone, Debug, Serialize)]
pub struct Holdings {
    pub warcs: Vec<WarcSummary>,
    pub shards: Vec<ShardSummary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WarcSummary {
    #[serde(flatten)]
    pub ledger: LedgerEntry,
    pub sealed: bool,
    /// `None` if the file is missing.
    pub bytes: Option<u64>,
}

impl Archive {
    /// Opens the archive, and seals what a crash left open. It indexes nothing, which is left to
    /// [`catch_up`](Self::catch_up), so neither a damaged index nor a full disk keeps it from opening. An index that is
    /// made anew starts from the shards in the data folders `shares`.
    pub fn open(
        ownership: Arc<Ownership>,
        limits: Limits,
        clean_logs: LogCleaner,
        shares: &[PathBuf],
    ) -> Result<Arc<Self>> {
        let folder = ownership.folder().clone();
        let generations = Generations::new(folder.index());
        let index = open_index(&generations).or_else(|fault| {
            tracing::warn!("the index cannot be made just now: {fault}");
            Index::placeholder()
        })?;
        folder.fill_reserve();
        let archive = Self {
            cluster: RwLock::default(),
            cluster_ledger: cluster::Ledger::open(&folder),
            custody: Custody::open(&folder),
            covers: Arc::default(),
            indexer: Indexer::new(folder.clone(), index.into(), limits.shard_size),
            folder,
            limits,
            clean_logs,
            generations,
            erasures_wait_for: Mutex::default(),
            writing: Mutex::default(),
            recording: RwLock::default(),
            filing: Mutex::default(),
            rebuilding: Mutex::default(),
            _ownership: ownership,
        };
        if archive.index().is_fresh.load(Ordering::Relaxed) {
            // Or the next try would find an index, and read every text before it came to the shares.
            let discard = |_: &_| drop(generations::remove(&archive.generations.current()));
            archive.attach_to(&archive.indexer, shares).inspect_err(discard)?;
        }
        let taken_up = archive.take_up_unindexed().and_then(|()| match archive.indexer.has_backlog() {
            false if shares.is_empty() && archive.index().check_is_on_disk().is_ok() => archive.index().note_complete(),
            _ => Ok(()),
        });
        if let Err(fault) = taken_up {
            tracing::warn!("the latest captures cannot be found yet: {fault}");
        }
        Ok(Arc::new(archive))
    }

    pub(crate) fn index(&self) -> Arc<Index> {
        self.indexer.index()
    }

    /// The rules in force. It fails while they are lost.
    pub fn rules(&self) -> Result<Arc<InForce>> {
        self.custody.in_force()
    }

    /// Adds to the audit trail.
    pub fn record_act(&self, act: Act) -> Result<()> {
        self.custody.record(act)
    }

    /// Oldest first.
    pub fn audit_trail(&self) -> Result<Vec<Act>> {
        self.custody.trail()
    }

    pub fn folder(&self) -> &DataFolder {
        &self.folder
    }

    pub fn holdings(&self) -> Result<Holdings> {
        let open = self.folder.open_warcs()?;
        let mut names = [self.folder.sealed_warcs()?, open.clone()].concat();
        names.extend(self.index().ledger.entries()?.into_iter().map(|entry| entry.warc));
        names.sort();
        names.dedup();
        let summary = |warc: &String| {
            let bytes =
                self.folder.read_warc(warc).ok().and_then(|(file, _)| file.metadata().ok()).map(|file| file.len());
            Ok(WarcSummary { ledger: self.index().ledger.entry(warc)?, sealed: !open.contains(warc), bytes })
        };
        let shards = self.index().snapshot().shards.iter().map(|shard| shard.summary()).collect();
        Ok(Holdings { warcs: names.iter().map(summary).collect::<Result<_>>()?, shards })
    }
}
