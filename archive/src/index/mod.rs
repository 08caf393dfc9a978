//! The index: shards, spans and the ledger. All of it is derived from the WARCs.
//!
//! Readers take a [`Snapshot`], which never changes. The one [`ShardWriter`] publishes a new one at each commit.

mod ledger;
mod names;
mod schema;
mod shard;
mod snapshot;
mod spans;
mod terms;
mod version;
mod versions;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::{At, Result, durable};
use ledger::Ledger;
pub use ledger::{LedgerEntry, Stretch};
pub(crate) use schema::{FIELDS, Place, original_key};
pub use shard::ShardSummary;
pub(crate) use shard::{Original, Segment, Shard};
pub(crate) use snapshot::Snapshot;
pub(crate) use spans::{Span, SpanTable, collection_key, spans_of};
pub(crate) use terms::{Tag, link_key, link_term_start, link_term_target};
pub(crate) use version::{StoredVersion, Version};
pub(crate) use versions::Versions;
pub(crate) use writer::ShardWriter;

/// Raise this with any change to what the index holds. An index of another layout is made again from the WARCs.
const LAYOUT: &str = "3\n";

pub(crate) struct Index {
    folder: PathBuf,
    snapshot: RwLock<Arc<Snapshot>>,
    pub ledger: Ledger,
}

impl Index {
    pub fn open(folder: PathBuf) -> Result<Self> {
        if !is_whole(&folder)? {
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
        Ok(Self { folder, snapshot: RwLock::new(Arc::new(snapshot)), ledger })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.read().clone()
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

/// Whether the index is of this layout and lacks no part, but for the end of its last shard.
fn is_whole(folder: &Path) -> Result<bool> {
    let layout = durable::read_if_present(&folder.join("layout"))?;
    if layout.as_deref() != Some(LAYOUT.as_bytes()) || !SpanTable::exists(folder) || !folder.join("shards").is_dir() {
        return Ok(false);
    }
    let shards = durable::entries(&folder.join("shards"))?;
    let numbered = shards.iter().zip(1..).all(|(path, number)| *path == shard_path(folder, number));
    Ok(numbered && shards.iter().rev().skip(1).all(|path| path.join("meta.json").exists()))
}

fn start_afresh(folder: &Path) -> Result<()> {
    // The folder itself stays: it may be a link to another disk, or a mount point.
    for path in durable::entries(folder)? {
        if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }.at(&path)?;
    }
    durable::create_folder(&folder.join("shards"))?;
    SpanTable::create(folder)?;
    durable::replace(&folder.join("layout"), |file| file.write_all(LAYOUT.as_bytes()))
}
