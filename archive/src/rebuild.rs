//! Makes the index anew from the WARCs, beside the one in use, which serves until the new one is whole.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::index::{Index, generations};
use crate::ingest::Indexer;
use crate::recovery::despite_panics;
use crate::{Archive, At, Result};

impl Archive {
    /// Whether a rebuild has begun and not ended.
    pub fn is_being_rebuilt(&self) -> bool {
        self.generations.next().exists()
    }

    /// Whether opening the archive has just made its whole index. It tells so only once.
    pub fn take_freshness(&self) -> bool {
        self.index().is_fresh.swap(false, Ordering::Relaxed)
    }

    /// Goes on from where an earlier rebuild stopped, with the shards in the data folders `shares`. `goes_on` is told of each file, with the number done and the
    /// number of all, and can stop it. Tells whether the new index is in use.
    pub fn rebuild(&self, shares: &[PathBuf], goes_on: &mut dyn FnMut(&str, u64, u64) -> bool) -> Result<bool> {
        let _alone = self.rebuilding.lock();
        let open = || despite_panics(|| Index::open(self.generations.next()));
        let index = Arc::new(open().or_else(|_| self.generations.discard_next().and_then(|()| open()))?);
        index.is_fresh.store(false, Ordering::Relaxed);
        let next = Indexer::new(self.folder.clone(), index.clone(), self.limits.shard_size);
        self.attach_to(&next, shares)?;
        let warcs = self.folder.sealed_warcs()?;
        for (warc, done) in warcs.iter().zip(0..) {
            if !goes_on(warc, done, warcs.len() as u64) {
                return next.settle(&mut |_| {}).map(|()| false);
            }
            let path = self.folder.sealed_path(warc);
            next.extend(warc.as_str().into(), path.metadata().at(&path)?.len());
            next.catch_up(false)?;
        }
        next.settle(&mut |_| {})?;

        // Nothing more is indexed in the old one while the new one takes in what came meanwhile.
        let mut old = None;
        self.indexer.switch(|current| {
            for entry in
                current.ledger.entries()?.into_iter().filter(|entry| self.folder.read_warc(&entry.warc).is_ok())
            {
                next.extend(entry.warc.into(), entry.indexed);
            }
            next.settle(&mut |_| {})?;
            index.note_complete()?;
            old = Some(self.generations.advance()?);
            Ok(index)
        })?;
        old.map_or(Ok(()), |folder| generations::remove(&folder)).map(|()| true)
    }
}
