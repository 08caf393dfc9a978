//! The index: shards, spans and the ledger. All of it is derived from the WARCs.
//!
//! Readers take a [`Snapshot`], which never changes. The one [`ShardWriter`] publishes a new one at each commit.

mod cursor;
pub(crate) mod generations;
mod joining;
mod keys;
mod ledger;
mod names;
mod postings;
mod purge;
mod schema;
mod shard;
mod snapshot;
mod spans;
mod terms;
mod version;
mod versions;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::RwLock;

use crate::{Result, durable};
pub(crate) use cursor::Cursor;
pub(crate) use generations::Generations;
pub(crate) use keys::{capture_key, url_of_key};
use ledger::Ledger;
pub use ledger::{LedgerEntry, Stretch};
pub(crate) use purge::purge;
pub(crate) use schema::{FIELDS, Place, original_key};
pub use shard::ShardSummary;
pub(crate) use shard::{Original, Segment, Shard};
pub(crate) use snapshot::{Snapshot, put_in_order};
pub(crate) use spans::{Span, SpanTable, collection_key, spans_of, spans_to_store};
pub(crate) use terms::{EDGE, Tag, link_key, link_term_start, link_term_target};
pub(crate) use version::{StoredVersion, Version, words_by_place};
pub(crate) use versions::Versions;
pub(crate) use writer::ShardWriter;

/// Raise this with any change to what the index holds. An index of another layout is made again from the WARCs.
pub(crate) const LAYOUT: &str = "7\n";

pub(crate) struct Index {
    folder: PathBuf,
    snapshot: RwLock<Arc<Snapshot>>,
    /// What readers get in its place, while the index is between two states that make sense.
    held: RwLock<Option<Arc<Snapshot>>>,
    pub ledger: Ledger,
    /// It was made when it was opened.
    pub is_fresh: AtomicBool,
}

impl Index {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let is_fresh = !Self::is_whole(&folder)?;
        if is_fresh {
            start_afresh(&folder)?;
        }
        let mut shards = Vec::new();
        for path in durable::entries(&folder.join("shards"))? {
            if path.join("meta.json").exists() {
                shards.push(Arc::new(Shard::open(&path, shards.len() + 1)?));
            }
        }
        let ledger = Ledger::open(&folder.join("ledger"))?;
        let snapshot = Snapshot { shards, spans: SpanTable::open(&folder)? };
        ledger.reconcile(&snapshot)?;
        Ok(Self {
            folder,
            snapshot: RwLock::new(Arc::new(snapshot)),
            held: RwLock::default(),
            ledger,
            is_fresh: is_fresh.into(),
        })
    }

    /// Whether the index is of this layout and lacks no part, but for the end of its last shard.
    pub fn is_whole(folder: &Path) -> Result<bool> {
        let layout = durable::read_if_present(&folder.join("layout"))?;
        if layout.as_deref() != Some(LAYOUT.as_bytes()) || !SpanTable::exists(folder) || !folder.join("shards").is_dir()
        {
            return Ok(false);
        }
        let shards = durable::entries(&folder.join("shards"))?;
        let numbered = shards.iter().zip(1..).all(|(path, number)| *path == shard_path(folder, number));
        Ok(numbered && shards.iter().rev().skip(1).all(|path| path.join("meta.json").exists()))
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.read().clone()
    }

    pub fn for_readers(&self) -> Arc<Snapshot> {
        // The lock is kept meanwhile, so that no holding back can begin between the two.
        let held = self.held.read();
        held.clone().unwrap_or_else(|| self.snapshot())
    }

    /// Keeps all commits from readers until the answer is dropped.
    pub fn hold_back(&self) -> impl Drop {
        struct Held<'a>(&'a Index);
        impl Drop for Held<'_> {
            fn drop(&mut self) {
                *self.0.held.write() = None;
            }
        }
        *self.held.write() = Some(self.snapshot());
        Held(self)
    }

    /// The files of the shards that do not match their checksums.
    pub fn damaged_files(&self) -> Result<Vec<PathBuf>> {
        let mut damaged = Vec::new();
        for shard in &self.snapshot().shards {
            let (folder, check) =
                (shard_path(&self.folder, shard.number), || shard.searcher.index().validate_checksum());
            // A merge may remove a file while it is being read.
            match check().or_else(|_| check()) {
                Ok(files) => damaged.extend(files.iter().map(|file| folder.join(file))),
                Err(_) => damaged.push(folder),
            }
        }
        Ok(damaged)
    }

    fn publish(&self, snapshot: Snapshot) -> Result<()> {
        let snapshot = Arc::new(snapshot);
        *self.snapshot.write() = snapshot.clone();
        self.ledger.reconcile(&snapshot)
    }
}

fn shard_path(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("shards/{number:05}"))
}

fn start_afresh(folder: &Path) -> Result<()> {
    generations::remove(folder)?;
    durable::create_folder(folder)?;
    durable::create_folder(&folder.join("shards"))?;
    SpanTable::create(folder)?;
    durable::replace(&folder.join("layout"), |file| file.write_all(LAYOUT.as_bytes()))
}
