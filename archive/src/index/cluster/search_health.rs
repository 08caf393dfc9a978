//! Whether the cluster failed the last search. The shards here then answer, so no reader would report it.

use std::path::PathBuf;

use parking_lot::Mutex;
use yearbook_formats::time::Timestamp;

use super::SyncError;
use crate::error::{At, Error};
use crate::index::generations::CLUSTER;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// It is kept in a file, since without a server `status` is another process than the search.
pub struct SearchHealth {
    path: PathBuf,
    failure: Mutex<Option<SyncError>>,
}

impl SearchHealth {
    pub fn open(folder: &DataFolder) -> Self {
        let path = folder.index().join(CLUSTER).join("search-failure.json");
        Self { failure: Mutex::new(durable::read_json(&path).unwrap_or_default()), path }
    }

    pub fn failure(&self) -> Option<SyncError> {
        self.failure.lock().clone()
    }

    /// Takes the outcome of a search. Only the first failure and the recovery touch the disk.
    pub fn note(&self, error: Option<&Error>) {
        let mut failure = self.failure.lock();
        let since = failure.as_ref().map(|earlier| earlier.since);
        *failure =
            error.map(|error| SyncError { reason: error.to_string(), since: since.unwrap_or_else(Timestamp::now) });
        let saved = match (since, &*failure) {
            (None, Some(first)) => durable::write_json(&self.path, first),
            (Some(_), None) => std::fs::remove_file(&self.path).at(&self.path),
            _ => Ok(()),
        };
        if let Err(error) = saved {
            tracing::warn!("{error}");
        }
    }
}
