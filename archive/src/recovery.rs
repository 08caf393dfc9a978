//! Keeps the index level with the WARCs. It is derived, so nothing that is wrong with it keeps the archive from opening:
//! it is made again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rustix::io::Errno;

use crate::index::{Generations, Index, generations};
use crate::{Archive, Error, Result};

/// The index's library may panic on a file that is damaged.
pub(crate) fn despite_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let damaged = || Error::Index(tantivy::TantivyError::InternalError("it is damaged".into()));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(damaged()))
}

/// The index in use, or an empty one in the place of one that does not open.
pub(crate) fn open_index(generations: &Generations) -> Result<Index> {
    generations.tidy()?;
    despite_panics(|| Index::open(generations.current())).or_else(|fault| {
        // A sound index takes hours to make, so it is not given up for what the machine lacks at the moment.
        let lacks = |errno: Errno| fault.to_string().contains(&std::io::Error::from(errno).to_string());
        if [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::ACCESS].into_iter().any(lacks) {
            return Err(fault);
        }
        tracing::warn!("the index is damaged, and is made again from the WARCs: {fault}");
        generations::remove(&generations.current())?;
        Index::open(generations.current())
    })
}

impl Archive {
    /// Whether the index has had every WARC once. Until then nothing is shown.
    pub fn index_is_complete(&self) -> bool {
        self.index().is_complete()
    }

    /// Whether there is work for [`catch_up`](Self::catch_up).
    pub fn index_lags(&self) -> bool {
        !self.index_is_complete() || self.indexer.has_backlog() || !matches!(self.index().unsettled(), Ok(None))
    }

    /// Indexes whatever the index lacks, which is all of it if that was lost, and finishes an erasure that was cut
    /// off. After an error, reading goes on with what the index has, and this can be tried again.
    pub fn catch_up(&self) -> Result<()> {
        match despite_panics(|| self.index_the_rest()) {
            Err(fault) if fault.is_out_of_space() || !self.mend_index(&|| true)? => return Err(fault),
            _ => {}
        }
        self.finish_erasures()
    }

    fn index_the_rest(&self) -> Result<()> {
        if self.index().check_is_on_disk().is_err() {
            let _alone = self.rebuilding.lock();
            self.indexer.switch(|current| match current.check_is_on_disk() {
                Ok(()) => Ok(self.index()),
                Err(_) => open_index(&self.generations).map(Arc::new),
            })?;
        }
        if self.index_is_complete() {
            self.finish_replacing()?;
        }
        self.queue_sealed_warcs()?;
        if self.index_lags() {
            self.indexer.settle(&mut |warc| tracing::info!("indexing {warc}"))?;
        }
        self.index().note_complete()
    }

    /// Reads the whole index, and makes it anew if a file does not match its checksum. The old one serves meanwhile.
    /// Tells whether a new one is in use.
    pub fn mend_index(&self, goes_on: &dyn Fn() -> bool) -> Result<bool> {
        // Looking twice tells damage from a file that a merge was just removing.
        let look = || self.index().damaged_files().pop();
        let Some(damaged) = look().and_then(|_| look()) else { return Ok(false) };
        tracing::warn!("{} is damaged, so the index is made again from the WARCs", damaged.display());
        self.rebuild(&[], &mut |_, _, _| goes_on()).inspect_err(|fault| {
            // Half an index must not keep the room that crawls need.
            if fault.is_out_of_space() {
                drop(self.generations.discard_next());
            }
        })
    }
}
