//! Keeps the index level with the WARCs, and rebuilds it from them.
//!
//! The index is derived, so nothing that is wrong with it keeps the archive from opening. A new one is made beside the
//! one in use, which serves until the new one is whole.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::erasure::Erasure;
use super::shares;
use crate::error::{At, Result, catch_index_panic};
use crate::index::indexer::Indexer;
use crate::index::{Generations, Index, generations};
use crate::store::Store;
use crate::store::recorder::Catalogue;

/// Catches the index up, repairs it and rebuilds it.
pub struct IndexMaintenance {
    indexer: Arc<Indexer>,
    generations: Arc<Generations>,
    erasure: Arc<Erasure>,
    shard_size: u64,
    store: Arc<Store>,
}

impl IndexMaintenance {
    pub(crate) fn new(
        indexer: Arc<Indexer>,
        generations: Arc<Generations>,
        erasure: Arc<Erasure>,
        shard_size: u64,
        store: Arc<Store>,
    ) -> Self {
        Self { indexer, generations, erasure, shard_size, store }
    }

    /// Seals what a crash left open. An index that was just made starts from the shards in the data folders `shares`.
    pub(crate) fn start(&self, shares: &[PathBuf]) -> Result<()> {
        let index = self.indexer.index();
        if index.is_fresh.load(Ordering::Relaxed) {
            // Or the next try would find an index, and read every text before it came to the shares.
            let discard = |_: &_| drop(generations::remove(&self.generations.current()));
            shares::attach_to(&self.store, &self.indexer, shares).inspect_err(discard)?;
        }
        let recovered = self.store.recorder.recover().and_then(|()| match self.indexer.has_backlog() {
            false if shares.is_empty() && index.check_is_on_disk().is_ok() => index.note_complete(),
            _ => Ok(()),
        });
        if let Err(error) = recovered {
            tracing::warn!("the latest captures cannot be found yet: {error}");
        }
        Ok(())
    }

    /// Whether the index has had every WARC once. Until then nothing is shown.
    pub fn is_complete(&self) -> bool {
        self.indexer.index().is_complete()
    }

    /// Whether there is work for [`catch_up`](Self::catch_up).
    pub fn lags(&self) -> bool {
        !self.is_complete() || self.indexer.has_backlog() || !matches!(self.indexer.index().unsettled(), Ok(None))
    }

    /// Indexes whatever the index lacks, which is all of it if that was lost, and finishes an erasure that was cut
    /// off. After an error, reading continues with what the index has, and this can be tried again.
    pub fn catch_up(&self) -> Result<()> {
        match catch_index_panic(|| self.index_the_rest()) {
            Err(error) if error.is_out_of_space() || self.store.folder.is_full() || !self.repair(&|| true)? => {
                return Err(error);
            }
            _ => {}
        }
        self.erasure.finish()
    }

    fn index_the_rest(&self) -> Result<()> {
        if self.indexer.index().check_is_on_disk().is_err() {
            let _alone = self.generations.lock();
            self.indexer.switch(|current| match current.check_is_on_disk() {
                Ok(()) => Ok(self.indexer.index()),
                Err(_) => self.generations.open_current().map(Arc::new),
            })?;
        }
        if self.is_complete() {
            self.erasure.finish_replacing()?;
        }
        self.store.recorder.enqueue_sealed_warcs()?;
        if self.lags() {
            self.indexer.settle(&mut |warc| tracing::info!("indexing {warc}"))?;
        }
        self.indexer.index().note_complete()
    }

    /// Reads the whole index, and rebuilds it if a file does not match its checksum. The old one serves meanwhile.
    /// Returns whether a new one is in use.
    pub fn repair(&self, should_continue: &dyn Fn() -> bool) -> Result<bool> {
        // Looking twice distinguishes damage from a file that a merge was just removing.
        let look = || self.indexer.index().damaged_files().pop();
        let Some(damaged) = look().and_then(|_| look()) else { return Ok(false) };
        tracing::warn!("{} is damaged, so the index is made again from the WARCs", damaged.display());
        self.rebuild(&[], &mut |_, _, _| should_continue()).inspect_err(|error| {
            // Half an index must not keep the room that crawls need.
            if error.is_out_of_space() || self.store.folder.is_full() {
                drop(self.generations.discard_next());
            }
        })
    }

    /// Whether a rebuild has begun and not ended.
    pub fn is_being_rebuilt(&self) -> bool {
        self.generations.next().exists()
    }

    /// Whether opening the archive has just made its whole index. It says so only once.
    pub fn take_freshness(&self) -> bool {
        self.indexer.index().is_fresh.swap(false, Ordering::Relaxed)
    }

    /// Goes on from where an earlier rebuild stopped, with the shards in the data folders `shares`. `should_continue` is notified of each file, with the number done and the
    /// number of all, and can stop it. Returns whether the new index is in use.
    pub fn rebuild(&self, shares: &[PathBuf], should_continue: &mut dyn FnMut(&str, u64, u64) -> bool) -> Result<bool> {
        let _alone = self.generations.lock();
        let open = || catch_index_panic(|| Index::open(self.generations.next()));
        let index = Arc::new(open().or_else(|_| self.generations.discard_next().and_then(|()| open()))?);
        index.is_fresh.store(false, Ordering::Relaxed);
        let next = Indexer::new(self.store.folder.clone(), index.clone(), self.shard_size);
        shares::attach_to(&self.store, &next, shares)?;
        let warcs = self.store.folder.sealed_warcs()?;
        for (warc, done) in warcs.iter().zip(0..) {
            if !should_continue(warc, done, warcs.len() as u64) {
                return next.settle(&mut |_| {}).map(|()| false);
            }
            let path = self.store.folder.sealed_path(warc);
            next.enqueue(warc.as_str().into(), path.metadata().at(&path)?.len());
            next.catch_up(false)?;
        }
        next.settle(&mut |_| {})?;

        // Nothing more is indexed in the old one while the new one takes in what came meanwhile.
        let mut old = None;
        self.indexer.switch(|current| {
            for entry in
                current.ledger.entries()?.into_iter().filter(|entry| self.store.folder.read_warc(&entry.warc).is_ok())
            {
                next.enqueue(entry.warc.into(), entry.indexed);
            }
            next.settle(&mut |_| {})?;
            index.note_complete()?;
            old = Some(self.generations.advance()?);
            Ok(index)
        })?;
        old.map_or(Ok(()), |folder| generations::remove(&folder)).map(|()| true)
    }
}
