//! All that is indexed, with nothing taken out.

use std::sync::Arc;

use super::captures::{CaptureFilter, CaptureIndex};
use super::records::Records;
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::store::capture::Capture;
use crate::store::folder::DataFolder;

/// The archive as of one commit, including what is taken down. It is for maintenance, and never for showing.
///
/// Only the indexer makes one, and `query` is given no indexer.
#[derive(Clone)]
pub struct Unfiltered {
    pub folder: DataFolder,
    pub snapshot: Arc<Snapshot>,
    pub records: Records,
}

impl Unfiltered {
    pub(super) fn new(folder: DataFolder, snapshot: Arc<Snapshot>) -> Self {
        Self { records: Records::new(folder.clone(), snapshot.clone()), folder, snapshot }
    }

    pub fn index(&self) -> CaptureIndex<'_> {
        CaptureIndex::new(&self.snapshot, &Everything)
    }
}

struct Everything;

impl CaptureFilter for Everything {
    fn visible(&self, _: &str, history: Vec<Capture>) -> Result<Vec<Capture>> {
        Ok(history)
    }
}
