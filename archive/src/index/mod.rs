//! The index: shards, spans and the ledger. All of it is derived from the WARCs.
//!
//! Readers take a [`Snapshot`], which never changes. The one [`ShardWriter`] publishes a new one at each commit.

pub mod captures;
pub mod cluster;
mod committing;
mod cursor;
pub(crate) mod generations;
pub(crate) mod indexer;
mod joining;
mod keys;
mod ledger;
pub(crate) mod marks;
pub(crate) mod materialise;
mod names;
pub(crate) mod needs;
pub(crate) mod notes;
pub(crate) mod page_history;
pub(crate) mod pieces;
mod postings;
pub(crate) mod posts;
mod purge;
pub mod records;
pub(crate) mod relocation;
pub(crate) mod scans;
mod schema;
mod shard;
mod snapshot;
mod span_file;
mod spans;
pub(crate) mod tallies;
mod templates;
mod terms;
mod tokenizer;
pub(crate) mod unfiltered;
mod version;
mod versions;
pub(crate) mod visits;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::error::{At, Error, Result};
use crate::store::durable;
pub(crate) use generations::Generations;
pub(crate) use keys::{capture_key, page_family, surt_of_key, url_of_key};
use ledger::Ledger;
pub use ledger::{ByteRange, LedgerEntry};
pub(crate) use purge::{Leaving, purge};
pub(crate) use schema::{FIELDS, SATURATION, TextField, original_key, weighting};
pub use shard::ShardSummary;
pub(crate) use shard::{HiddenVersions, Original, Segment, Shard};
pub(crate) use snapshot::{Snapshot, keys_among, put_in_order, text_terms};
pub(crate) use span_file::READ_AHEAD;
pub(crate) use spans::{FewestHops, Span, SpanTable, collection_key, spans_of_key, spans_to_store};
pub use templates::BlockChange;
pub(crate) use templates::block_id;
pub use terms::node_name;
pub(crate) use terms::{EDGE, KEY_MASK, MENTION, Mention, Tag, link_key, link_term_start, link_term_target};
pub(crate) use version::{StoredVersion, words_by_field};
pub(crate) use versions::{Batch, Batched, VersionRow, Versions};
pub(crate) use writer::ShardWriter;

/// Raise this with any change to what the index holds. An index of another layout is made again from the WARCs.
pub(crate) const LAYOUT: &str = "18\n";

/// The file that marks an index as [complete](Index::is_complete).
const COMPLETE: &str = "complete";

pub(crate) struct Index {
    /// Empty for one that is not on the disk.
    folder: PathBuf,
    /// Why it is not on the disk.
    failure: Option<String>,
    snapshot: RwLock<Arc<Snapshot>>,
    /// What readers get in its place, while the index is between two states that make sense.
    held: RwLock<Option<Arc<Snapshot>>>,
    pub ledger: Ledger,
    /// It was made when it was opened.
    pub is_fresh: AtomicBool,
    /// It has had every WARC. Until then its answers would be untrue.
    is_complete: AtomicBool,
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
        Ok(Self::new(folder, snapshot, ledger, is_fresh))
    }

    /// Stands in for an index that cannot be made just now. It is empty, and takes nothing.
    pub fn placeholder(cause: &Error) -> Result<Self> {
        let snapshot = Snapshot { shards: Vec::new(), spans: SpanTable::empty().at("memory")? };
        Ok(Self {
            failure: Some(cause.to_string()),
            ..Self::new(PathBuf::new(), snapshot, Ledger::temporary()?, false)
        })
    }

    fn new(folder: PathBuf, snapshot: Snapshot, ledger: Ledger, is_fresh: bool) -> Self {
        let is_complete = (folder != Path::new("") && folder.join(COMPLETE).exists()).into();
        let (snapshot, held) = (RwLock::new(Arc::new(snapshot)), RwLock::default());
        Self { folder, failure: None, snapshot, held, ledger, is_fresh: is_fresh.into(), is_complete }
    }

    /// Fails for a [placeholder](Self::placeholder).
    pub fn check_is_on_disk(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), |cause| Err(Error::IndexUnavailable(cause)))
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete.load(Ordering::Acquire)
    }

    pub fn note_complete(&self) -> Result<()> {
        if !self.is_complete() {
            self.check_is_on_disk()?;
            durable::replace(&self.folder.join(COMPLETE), |_| Ok(()))?;
            self.is_complete.store(true, Ordering::Release);
        }
        Ok(())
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

    /// Its files that do not match their checksums.
    pub fn damaged_files(&self) -> Vec<PathBuf> {
        let snapshot = self.snapshot();
        if self.check_is_on_disk().is_err() {
            return Vec::new();
        }
        let mut damaged: Vec<PathBuf> = snapshot.spans.damaged_files().map(|name| self.folder.join(name)).collect();
        for shard in &snapshot.shards {
            let (folder, check) =
                (shard_path(&self.folder, shard.number), || shard.searcher.index().validate_checksum());
            // A merge may remove a file while it is being read.
            match check().or_else(|_| check()) {
                Ok(files) => damaged.extend(files.iter().map(|file| folder.join(file))),
                Err(_) => damaged.push(folder),
            }
        }
        damaged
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
