//! The sealed files as of one moment, and which files of a backup they have replaced.

use std::collections::{BTreeMap, BTreeSet};

use super::checksums;
use super::folder::DataFolder;
use super::names::{is_replacement, lineage};
use crate::error::Result;

/// The sealed files as of one moment.
pub struct SealedFiles {
    /// All that are there or should be, with their recorded checksums.
    pub warcs: BTreeMap<String, Option<String>>,
    /// The names and checksums of the files that erasures have done away with.
    replaced: BTreeSet<(String, String)>,
}

impl SealedFiles {
    /// Nothing may be sealed or replaced meanwhile.
    pub(super) fn read(folder: &DataFolder) -> Result<Self> {
        let mut warcs: BTreeMap<_, _> = folder.sealed_warcs()?.into_iter().map(|warc| (warc, None)).collect();
        warcs.extend(checksums::all(folder)?.by_name.iter().map(|(warc, own)| (warc.clone(), Some(own.clone()))));
        Ok(Self { warcs, replaced: checksums::replaced(folder)? })
    }

    /// The files that have a lineage in common with one.
    fn relatives<'a>(&'a self, warc: &str) -> impl Iterator<Item = (&'a String, &'a Option<String>)> {
        let start = format!("{}.", lineage(warc));
        let near = self.warcs.range(start.clone()..).take_while(move |(own, _)| own.starts_with(&start));
        near.filter(move |(own, _)| lineage(own) == lineage(warc))
    }

    /// Whether a backup's file has given way to others here, and so may hold what is erased. Without a checksum, it is
    /// enough that a file of its name has.
    pub fn has_superseded(&self, warc: &str, checksum: Option<&str>) -> bool {
        let mut named = self.replaced.range((warc.into(), String::new())..).take_while(|(name, _)| name == warc);
        let was_replaced = named.any(|(_, own)| checksum.is_none_or(|checksum| own == checksum));
        !self.warcs.contains_key(warc) && (was_replaced || self.relatives(warc).next().is_some())
    }

    /// The file that an erasure made from a damaged one, if a backup's file is that one as it was sealed. Such an heir
    /// has the checksum that it was handed.
    pub fn damaged_heir(&self, warc: &str, checksum: &str) -> Option<&str> {
        let is_it = |(own, recorded): &(&String, &Option<String>)| {
            *own != warc && is_replacement(own) && recorded.as_deref() == Some(checksum)
        };
        self.relatives(warc).find(is_it).map(|(heir, _)| &**heir)
    }
}
