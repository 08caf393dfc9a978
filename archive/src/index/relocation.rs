//! How the rows of a WARC follow their records into the file that an erasure makes of it.
//!
//! A row's offset is in a column, and cannot change. So the shard's list of files gets the new name, and says how far
//! the records have moved.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Snapshot;
use super::shard::Indexed;
use crate::store::names::is_imported;

/// Each commit writes a shard's list of files. A file that has had more cuts is indexed again, which clears them.
const MAX_CUTS: usize = 2000;

/// A record that was removed, or was written again.
#[derive(Clone, Debug)]
pub struct Cut {
    /// Its bytes in the old file.
    pub old: Range<u64>,
    /// Those in the new file, which are none if it was removed.
    pub new: Range<u64>,
    pub is_capture: bool,
}

/// A file that takes the place of another.
pub struct Successor {
    pub old: Arc<str>,
    pub new: Arc<str>,
    pub length: u64,
    /// All the differences between the two, in order, if they are known.
    pub cuts: Option<Vec<Cut>>,
}

/// A successor that need not be indexed, but for the records that were written again.
#[derive(Clone)]
pub struct Relocation {
    pub old: Arc<str>,
    pub new: Arc<str>,
    pub cuts: Arc<[Cut]>,
}

/// For each erasure that a file has been through, where each of its cuts ended before it and after it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shifts(Vec<Vec<(u64, u64)>>);

impl Shifts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the record stands now that was indexed at an offset.
    pub fn apply(&self, offset: u64) -> u64 {
        self.0.iter().fold(offset, |offset, ends| shifted(ends, offset))
    }
}

fn shifted(ends: &[(u64, u64)], offset: u64) -> u64 {
    ends[..ends.partition_point(|&(old, _)| old <= offset)].last().map_or(offset, |(old, new)| offset - old + new)
}

impl Successor {
    /// Whether the index has some of it beside the old file, or has it both relocated and read.
    pub fn is_begun(&self, snapshot: &Snapshot) -> bool {
        let parts = || snapshot.parts_of(&self.new);
        let is_read = parts().any(|part| part.shifts.is_empty() && part.from < part.to);
        (parts().next().is_some() && snapshot.parts_of(&self.old).next().is_some())
            || (is_read && parts().any(|part| !part.shifts.is_empty()))
    }

    /// `None` if the old file's rows cannot stand for the new one's.
    pub fn relocation(&self, snapshot: &Snapshot) -> Option<Relocation> {
        let (cuts, parts) = (self.cuts.as_deref()?, || snapshot.parts_of(&self.old));
        let old_length = cuts.last().map_or(self.length, |last| self.length - last.new.end + last.old.end);
        let earlier_cuts = parts().map(|part| part.shifts.0.iter().map(Vec::len).sum()).max().unwrap_or(0);
        let is_whole = parts().map(|part| part.to).max() == Some(old_length) && !parts().any(|part| part.was_damaged);
        // Another program's capture is read together with the requests beside it.
        let can_be_read_alone = !is_imported(&self.old) || cuts.iter().all(|cut| cut.new.is_empty());
        // The row of a joined file has the offsets of its pieces.
        let has_pieces =
            || snapshot.segments_with(|warc| warc == &*self.old).any(|segment| segment.has_pieces_in(&self.old));
        (is_whole && can_be_read_alone && earlier_cuts + cuts.len() <= MAX_CUTS && !has_pieces()).then(|| Relocation {
            old: self.old.clone(),
            new: self.new.clone(),
            cuts: cuts.into(),
        })
    }
}

impl Relocation {
    /// Whether the old file's record at an offset is not in the new file as it was.
    pub fn drops(&self, offset: u64) -> bool {
        self.cuts.binary_search_by_key(&offset, |cut| cut.old.start).is_ok()
    }

    /// Makes a part of the old file one of the new.
    pub(super) fn apply(&self, part: &mut Indexed) {
        let removed = self.cuts.iter().filter(|cut| cut.is_capture && cut.new.is_empty());
        let removed = removed.filter(|cut| (part.from..part.to).contains(&cut.old.start)).count();
        let ends = Vec::from_iter(self.cuts.iter().map(|cut| (cut.old.end, cut.new.end)));
        (part.warc, part.from, part.to) = (self.new.clone(), shifted(&ends, part.from), shifted(&ends, part.to));
        part.captures = part.captures.saturating_sub(removed as u64);
        part.shifts.0.push(ends);
    }
}
