//! The state of the copy in the cluster: whether there is one, and how far it is behind.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::Cluster;
use super::backlog::Backlog;
use super::ledger::ClusterLedger;
use super::sending::{self, SyncProgress};
use crate::error::Result;
use crate::index::indexer::Indexer;
use crate::index::snapshot::Snapshot;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// How far the cluster is behind.
#[derive(Clone, Debug, Serialize)]
pub struct Lag {
    /// The versions that it lacks, has with older spans, or should no longer have.
    pub versions: usize,
    /// When it last had everything.
    pub level_at: Option<Timestamp>,
    /// Whether searches go to it.
    pub answers: bool,
    /// Whether its disks may still hold an erased text.
    pub holds_erased: bool,
    /// Of the last sending.
    #[serde(rename = "fault")]
    pub error: Option<SyncError>,
    /// Of the last search that went to it.
    pub search_error: Option<SyncError>,
    /// The texts that it has refused, which its searches do not find.
    pub refused: Vec<RefusedText>,
}

/// A version that the cluster has without its words.
#[derive(Clone, Debug, Serialize)]
pub struct RefusedText {
    /// The page's.
    pub url: String,
    /// The status and the kind of the refusal.
    pub reason: String,
}

/// Why the cluster could not be brought up to date, or could not search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SyncError {
    /// Of the last attempt.
    pub reason: String,
    /// When the first of the failures in a row was.
    pub since: Timestamp,
}

/// The copy of the index that a cluster holds, if the settings name one.
pub struct Replica {
    indexer: Arc<Indexer>,
    cluster: RwLock<Option<Arc<Cluster>>>,
    ledger: ClusterLedger,
}

impl Replica {
    pub(crate) fn open(folder: &DataFolder, indexer: Arc<Indexer>) -> Self {
        Self { indexer, cluster: RwLock::default(), ledger: ClusterLedger::open(folder) }
    }

    /// It holds from the next search on.
    pub fn use_cluster(&self, cluster: Option<Cluster>) {
        *self.cluster.write() = cluster.map(Arc::new);
    }

    /// The cluster and the index in it, if that can answer for a snapshot.
    pub(crate) fn answering(&self, snapshot: &Snapshot) -> Option<(Arc<Cluster>, String)> {
        let cluster = self.cluster.read().clone()?;
        let state = self.ledger.state();
        let can = !cluster.is_resting() && state.can_answer(snapshot);
        state.index.filter(|index| can && index.starts_with(&cluster.own)).map(|index| (cluster, index))
    }

    /// `None` if no cluster is in use. It does not ask the cluster.
    pub fn lag(&self) -> Result<Option<Lag>> {
        let Some(cluster) = self.cluster.read().clone() else { return Ok(None) };
        let (snapshot, state) = (self.indexer.index().for_readers(), self.ledger.state());
        let backlog = match self.ledger.is_level_with(&snapshot) {
            true => Backlog::default(),
            false => Backlog::of(&snapshot, &self.ledger.spans()?)?,
        };
        let mut refused = Vec::new();
        for (id, reason) in state.refused {
            if let Some((segment, document)) = snapshot.version(id)? {
                refused.push(RefusedText { url: segment.contents.url(document)?, reason });
            }
        }
        Ok(Some(Lag {
            refused,
            search_error: cluster.health.failure(),
            versions: backlog.len(),
            answers: self.answering(&snapshot).is_some(),
            holds_erased: state.is_unswept || !backlog.gone.is_empty(),
            level_at: state.level.map(|(time, _)| time),
            error: state.error,
        }))
    }

    /// Does nothing if no cluster is in use. What fails is left for the next call, and is noted for
    /// [`lag`](Self::lag).
    pub fn sync(&self, should_continue: SyncProgress<'_>) -> Result<()> {
        let ledger = &self.ledger;
        loop {
            let Some(cluster) = self.cluster.read().clone() else { return Ok(()) };
            let alone = ledger.sending.lock();
            let passed = sending::pass(&self.indexer, ledger, &cluster, should_continue);
            ledger.change(|state| {
                let since = state.error.as_ref().map_or_else(Timestamp::now, |error| error.since);
                state.error = passed.as_ref().err().map(|error| SyncError { reason: error.to_string(), since });
            })?;
            parking_lot::MutexGuard::unlock_fair(alone);
            if passed? {
                return Ok(());
            }
        }
    }

    /// The indexes that were filled in clusters no longer in use, which no erasure reaches. Each comes with what to
    /// remove here once it is deleted there.
    pub fn abandoned_indexes(&self) -> Result<Vec<(String, PathBuf)>> {
        let (ledger, state) = (&self.ledger, self.ledger.state());
        let listed = durable::read_if_present(&ledger.list_of_abandoned())?.unwrap_or_default();
        let mut all: Vec<_> =
            String::from_utf8_lossy(&listed).lines().map(|line| (line.into(), ledger.list_of_abandoned())).collect();
        let last = state.index.filter(|_| self.cluster.read().is_none() && ledger.folder.exists());
        all.extend(last.map(|index| (format!("{index} at {}", state.addresses), ledger.folder.clone())));
        Ok(all)
    }
}
