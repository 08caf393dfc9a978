//! The ledger: for each WARC, how far it is indexed and in which shards.
//!
//! sled does not fsync, so the ledger is brought into line with the shards' manifests at start-up and after each
//! commit, and is made again if it does not open.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::error::Result;

/// How far one WARC is indexed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LedgerEntry {
    /// Its name in `warcs/`.
    pub warc: String,
    /// Every record before this offset is in a shard.
    pub indexed: u64,
    /// In order.
    #[serde(rename = "stretches")]
    pub byte_ranges: Vec<ByteRange>,
    /// It was damaged when it was indexed, so the index lacks some of its records.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_damaged: bool,
}

/// The bytes of a WARC that one shard holds the captures of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ByteRange {
    /// Its number, from 1.
    pub shard: usize,
    /// The first offset.
    pub from: u64,
    /// The offset after the last.
    pub to: u64,
    /// How many start there.
    pub captures: u64,
}

pub struct Ledger(sled::Db);

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        let again = |_| fs::remove_dir_all(path).map_err(sled::Error::Io).and_then(|()| config().path(path).open());
        // On a full disk, one that lasts as long as the process does as well.
        config().path(path).open().or_else(again).map(Self).or_else(|_| Self::temporary())
    }

    pub fn temporary() -> Result<Self> {
        Ok(Self(config().temporary(true).open()?))
    }

    pub fn reconcile(&self, snapshot: &Snapshot) -> Result<()> {
        let mut truth = BTreeMap::<&str, LedgerEntry>::new();
        for shard in &snapshot.shards {
            for part in shard.manifest.warcs.iter().filter(|part| part.from < part.to) {
                let entry = truth
                    .entry(&part.warc)
                    .or_insert_with(|| LedgerEntry { warc: part.warc.to_string(), ..Default::default() });
                entry.was_damaged |= part.was_damaged;
                entry.indexed = entry.indexed.max(part.to);
                entry.byte_ranges.push(ByteRange {
                    shard: shard.number,
                    from: part.from,
                    to: part.to,
                    captures: part.captures,
                });
            }
        }
        // Not a batch: if the write that ends one fails, sled does not wake `flush`, which then waits for ever.
        for row in self.0.iter() {
            let (name, stored) = row?;
            match truth.remove(&*String::from_utf8_lossy(&name)) {
                Some(entry) if parse(&stored).as_ref() == Some(&entry) => {}
                Some(entry) => drop(self.0.insert(name, entry.to_json())?),
                None => drop(self.0.remove(name)?),
            }
        }
        for (name, entry) in truth {
            self.0.insert(name, entry.to_json())?;
        }
        if let Err(error) = self.0.flush() {
            tracing::debug!("the ledger will be reconciled at the next start: {error}");
        }
        Ok(())
    }

    /// The entry of a WARC. That of one which is not indexed yet is empty.
    pub fn entry(&self, warc: &str) -> Result<LedgerEntry> {
        let stored = self.0.get(warc)?.and_then(|stored| parse(&stored));
        Ok(stored.unwrap_or_else(|| LedgerEntry { warc: warc.into(), ..Default::default() }))
    }

    pub fn entries(&self) -> Result<Vec<LedgerEntry>> {
        let rows = self.0.iter().values().collect::<Result<Vec<_>, _>>()?;
        Ok(rows.iter().filter_map(|stored| parse(stored)).collect())
    }
}

impl LedgerEntry {
    fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("names and numbers always serialise")
    }
}

fn config() -> sled::Config {
    sled::Config::new().cache_capacity(4 << 20).flush_every_ms(None)
}

fn parse(stored: &[u8]) -> Option<LedgerEntry> {
    serde_json::from_slice(stored).ok()
}
