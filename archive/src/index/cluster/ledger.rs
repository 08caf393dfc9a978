//! What the cluster has: a table of the spans that it has confirmed, and a file for all else.
//!
//! Before a version is sent, its rows give way to [placeholders](in_doubt). So whatever a crash leaves in the cluster is
//! known here, and can be sent again or deleted.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::SyncError;
use crate::error::Result;
use crate::index::{LAYOUT, Snapshot, Span, SpanTable};
use crate::store::durable;
use crate::store::folder::DataFolder;

/// A cluster that lacks something older than this does not answer.
const MAX_LAG_SECONDS: i64 = 300;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterState {
    /// The index that the table is about.
    pub index: Option<String>,
    /// The addresses that it was last reached at.
    #[serde(rename = "place")]
    pub addresses: String,
    /// Of the shards that it was filled from.
    pub layout: String,
    /// When it last had everything, and the [`Snapshot::stamp`] of that.
    pub level: Option<(Timestamp, u64)>,
    /// Texts have been deleted, and its segments may still hold them.
    pub is_unswept: bool,
    /// The versions that it has without their texts, with the reasons.
    #[serde(default)]
    pub refused: BTreeMap<u64, String>,
    #[serde(rename = "fault")]
    pub error: Option<SyncError>,
}

impl ClusterState {
    pub fn can_answer(&self, snapshot: &Snapshot) -> bool {
        let is_close = |time: Timestamp| Timestamp::now().0 - time.0 <= MAX_LAG_SECONDS;
        self.error.is_none()
            && self.layout == LAYOUT
            && self.level.is_some_and(|(time, stamp)| is_close(time) || stamp == snapshot.stamp())
    }
}

pub struct ClusterLedger {
    pub folder: PathBuf,
    state: Mutex<ClusterState>,
    /// The last that was sent whole. It spares comparing the tables while nothing happens.
    sent: Mutex<Weak<Snapshot>>,
    /// Held to send, and so to change anything here.
    pub sending: Mutex<()>,
}

impl ClusterLedger {
    /// One that cannot be read is as good as none, and the cluster is filled again.
    pub fn open(data: &DataFolder) -> Self {
        let folder = data.index().join(crate::index::generations::CLUSTER);
        let state = durable::read_json(&folder.join("state.json")).ok().filter(|_| SpanTable::exists(&folder));
        Self {
            folder,
            state: state.unwrap_or(ClusterState::default()).into(),
            sent: Mutex::default(),
            sending: Mutex::default(),
        }
    }

    pub fn state(&self) -> ClusterState {
        self.state.lock().clone()
    }

    pub fn change(&self, change: impl FnOnce(&mut ClusterState)) -> Result<()> {
        let mut state = self.state();
        change(&mut state);
        let old = std::mem::replace(&mut *self.state.lock(), state.clone());
        if old == state {
            Ok(())
        } else {
            self.spans().and_then(|_| durable::write_json(&self.folder.join("state.json"), &state))
        }
    }

    /// A table that is lost or damaged starts empty, so that all is sent again.
    pub fn spans(&self) -> Result<SpanTable> {
        let _one_at_a_time = self.state.lock();
        SpanTable::open(&self.folder).or_else(|_| {
            durable::create_folder(&self.folder)?;
            SpanTable::create(&self.folder).and_then(|()| SpanTable::open(&self.folder))
        })
    }

    pub fn record(&self, spans: &[Span]) -> Result<()> {
        self.spans()?.updated(&self.folder, spans).map(drop)
    }

    /// The versions are in order.
    pub fn forget(&self, versions: &[u64]) -> Result<()> {
        self.spans()?.remove(&self.folder, versions)
    }

    /// For when the cluster's index has turned out not to be what the table says.
    pub fn forget_all(&self) -> Result<()> {
        self.change(|state| (state.index, state.level, state.refused) = (None, None, BTreeMap::new()))?;
        *self.sent.lock() = Weak::new();
        self.spans().and_then(|_| SpanTable::create(&self.folder))
    }

    /// It has a line for each index that was left in another cluster. Whoever deletes those removes it.
    pub fn list_of_abandoned(&self) -> PathBuf {
        self.folder.join("abandoned.txt")
    }

    pub fn is_level_with(&self, snapshot: &Arc<Snapshot>) -> bool {
        self.sent.lock().ptr_eq(&Arc::downgrade(snapshot))
    }

    /// `time` is when the snapshot was the latest.
    pub fn note_level_with(&self, snapshot: &Arc<Snapshot>, time: Timestamp) -> Result<()> {
        let level = Some((time, snapshot.stamp()));
        if self.is_level_with(snapshot) {
            // An idle archive writes nothing.
            self.state.lock().level = level;
        }
        self.change(|state| state.level = level).map(|()| *self.sent.lock() = Arc::downgrade(snapshot))
    }
}

/// Stands for a span that the cluster may or may not have. It ends before it starts, so it equals no real one.
pub fn in_doubt(version: u64) -> Span {
    Span {
        version,
        first: Timestamp(2),
        last: Timestamp(1),
        next_change: None,
        collection: 0,
        hops: 0,
        is_public: false,
    }
}
