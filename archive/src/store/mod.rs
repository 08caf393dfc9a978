//! The data folder and the WARC files in it. Nothing here knows how captures are indexed or who may see them.

pub mod capture;
pub(crate) mod checksums;
mod deduplication;
pub mod durable;
pub mod exchange;
pub mod folder;
pub(crate) mod names;
pub(crate) mod notes;
mod open_warc;
pub mod payload;
pub(crate) mod pieces;
pub mod recorder;
mod reserve;
pub mod sealed;
pub mod spool;
pub(crate) mod stamps;
pub(crate) mod subject;
pub(crate) mod transcripts;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use folder::{DataFolder, Ownership};
use recorder::{Catalogue, Recorder};
use sealed::SealedFiles;

/// The WARC files of a data folder that this process owns.
pub(crate) struct Store {
    pub folder: DataFolder,
    pub recorder: Recorder,
    changing: Mutex<()>,
    /// Last, so that the folder is released only when everything in it is closed.
    _ownership: Arc<Ownership>,
}

impl Store {
    pub fn new(ownership: Arc<Ownership>, catalogue: Arc<dyn Catalogue>, warc_size: u64) -> Self {
        let folder = ownership.folder().clone();
        folder.fill_reserve();
        let recorder = Recorder::new(folder.clone(), catalogue, warc_size);
        Self { folder, recorder, changing: Mutex::default(), _ownership: ownership }
    }

    /// Until the guard is dropped, no other thread adds, replaces or verifies a sealed file. A crawl still seals its own.
    pub fn lock_files(&self) -> impl Drop {
        self.changing.lock()
    }

    /// The files as of a moment at which none is being sealed or replaced.
    pub fn sealed(&self) -> Result<SealedFiles> {
        let _unchanging = (self.lock_files(), self.recorder.pause());
        SealedFiles::read(&self.folder)
    }
}
