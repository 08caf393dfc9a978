//! One file of the [span table](super::spans): rows that are sorted by their versions, and mapped into memory.
//!
//! It ends with the number of its rows and their CRC-32, which together are shorter than a row.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use flate2::Crc;
use foldhash::HashSet;
use memmap2::{Mmap, MmapMut};
use yearbook_formats::error::malformed;

use crate::error::{At, Result};
use crate::store::durable;

/// It starts with the id of its version, big-endian.
pub type Row = [u8; 26];

/// Ids are hashes, so a bucket has about so many rows.
const BUCKET_ROWS: usize = 2;
/// Until so many versions are looked up together, a binary search costs less than making the directory.
pub const READ_AHEAD: usize = 64;

pub struct SpanFile {
    bytes: Mmap,
    /// The first row of each bucket, and then the end of the last.
    directory: OnceLock<Vec<u32>>,
}

impl SpanFile {
    #[allow(unsafe_code)]
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let file = File::open(path).at(path)?;
        // SAFETY: these files are replaced by renaming and are never changed in place.
        let bytes = unsafe { Mmap::map(&file) }.at(path)?;
        let (rows, suffix) = bytes.as_chunks::<{ size_of::<Row>() }>();
        let is_whole = suffix.starts_with(&(rows.len() as u64).to_be_bytes());
        is_whole.then(|| Self::of(bytes)).ok_or_else(|| malformed("the file is cut short")).at(path)
    }

    pub fn empty() -> std::io::Result<Arc<Self>> {
        MmapMut::map_anon(1)?.make_read_only().map(Self::of)
    }

    fn of(bytes: Mmap) -> Arc<Self> {
        Arc::new(Self { bytes, directory: OnceLock::new() })
    }

    pub fn rows(&self) -> &[Row] {
        self.bytes.as_chunks().0
    }

    pub fn is_damaged(&self) -> bool {
        let mut crc = Crc::new();
        crc.update(self.rows().as_flattened());
        !self.bytes.ends_with(&crc.sum().to_be_bytes())
    }

    #[inline]
    pub fn rows_of(&self, version: u64) -> &[Row] {
        let rows = self.directory.get().map_or(self.rows(), |directory| self.bucket(directory, version));
        let rows = &rows[rows.partition_point(|row| version_of(row) < version)..];
        // Most versions have one span, and a page that goes back and forth has thousands.
        match rows {
            [first, ..] if version_of(first) != version => &[],
            [_, second, ..] if version_of(second) != version => &rows[..1],
            _ => &rows[..rows.partition_point(|row| version_of(row) == version)],
        }
    }

    /// Brings the rows of some versions into the processor's cache. Each lookup by itself waits for memory twice,
    /// whereas these reads overlap.
    pub fn read_ahead(&self, versions: [u64; READ_AHEAD]) {
        let directory = self.directory.get_or_init(|| directory_of(self.rows()));
        let buckets = versions.map(|version| self.bucket(directory, version).as_flattened());
        let ends = buckets.iter().flat_map(|bytes| [bytes.first(), bytes.last()]).flatten();
        std::hint::black_box(ends.fold(0, |all, byte| all ^ byte));
    }

    fn bucket(&self, directory: &[u32], version: u64) -> &[Row] {
        let bucket = position(version, directory.len() - 1);
        &self.rows()[directory[bucket] as usize..directory[bucket + 1] as usize]
    }
}

fn directory_of(rows: &[Row]) -> Vec<u32> {
    let buckets = 1 + rows.len() / BUCKET_ROWS;
    let mut directory = vec![0; buckets + 1];
    rows.iter().for_each(|row| directory[1 + position(version_of(row), buckets)] += 1);
    (1..=buckets).for_each(|bucket| directory[bucket] += directory[bucket - 1]);
    directory
}

#[inline]
pub fn version_of(row: &Row) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|byte| row[byte]))
}

/// Where an id would stand among so many that were evenly spread.
#[inline]
pub fn position(id: u64, among: usize) -> usize {
    ((u128::from(id) * among as u128) >> 64) as usize
}

/// Merges two sorted tables. A version that is in both keeps its rows from `upper`.
pub fn overlay(upper: &[Row], lower: &[Row]) -> impl Iterator<Item = Row> {
    let replaced: HashSet<u64> = upper.iter().map(version_of).collect();
    let mut lower = lower.iter().filter(move |row| !replaced.contains(&version_of(row))).peekable();
    let mut upper = upper.iter().peekable();
    std::iter::from_fn(move || {
        lower.next_if(|row| upper.peek().is_none_or(|other| row < other)).or_else(|| upper.next()).copied()
    })
}

pub fn write(path: &Path, rows: impl Iterator<Item = Row>) -> Result<()> {
    durable::replace(path, |file| {
        let (mut crc, mut count) = (Crc::new(), 0_u64);
        for row in rows {
            crc.update(&row);
            count += 1;
            file.write_all(&row)?;
        }
        file.write_all(&[&count.to_be_bytes()[..], &crc.sum().to_be_bytes()].concat())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_version_is_found_however_the_ids_lie(
            mut ids in prop::collection::vec(prop_oneof![any::<u64>(), 0..9u64], 0..300),
            other in any::<u64>(),
        ) {
            ids.sort_unstable();
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("spans");
            write(&path, ids.iter().map(|id| std::array::from_fn(|byte| id.to_be_bytes()[byte % 8]))).unwrap();
            let file = SpanFile::open(&path).unwrap();
            for _without_and_with_its_directory in 0..2 {
                for id in ids.iter().chain([&other]) {
                    prop_assert_eq!(file.rows_of(*id).len(), ids.iter().filter(|own| *own == id).count());
                }
                file.read_ahead([other; READ_AHEAD]);
            }
        }
    }
}
