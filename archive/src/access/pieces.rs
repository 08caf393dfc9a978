//! A joined file and its pieces are one thing to a reader, and to a takedown.

use std::collections::HashSet;

use foldhash::HashMap;
use yearbook_formats::time::Timestamp;

use crate::index::pieces::grouping::joined_files;
use crate::store::capture::{Capture, Location};

/// Where the captures are that no reader sees: the pieces of each joined file, and the file itself unless `permit`
/// keeps every piece. `history` is the whole history of one exact URL.
pub(super) fn withheld(history: &[Capture], permit: impl Fn(&mut Vec<Capture>)) -> HashSet<&Location> {
    let mut withheld = HashSet::new();
    for file in joined_files(history) {
        let mut permitted: Vec<Capture> = file.pieces.iter().map(|piece| piece.as_recorded().clone()).collect();
        permit(&mut permitted);
        let shown = usize::from(permitted.len() == file.pieces.len());
        withheld.extend(file.pieces[shown..].iter().map(|piece| &piece.location));
    }
    withheld
}

/// Where the pieces are that belong to a joined file, other than the first, in whose place the file stands.
pub(super) fn later_pieces(history: &[Capture]) -> HashSet<&Location> {
    withheld(history, |_| {})
}

/// Adds the times of all pieces of each joined file that has a piece at one of `times`. A rule goes by seconds, so a
/// file that shares a second with one that goes, goes too.
pub(super) fn with_whole_files(history: &[Capture], mut times: HashSet<Timestamp>) -> HashSet<Timestamp> {
    let (mut files, mut by_time) = (Vec::from_iter(joined_files(history)), HashMap::<_, Vec<usize>>::default());
    for (position, file) in files.iter().enumerate() {
        file.pieces.iter().for_each(|piece| by_time.entry(piece.time).or_default().push(position));
    }
    let mut unfollowed = Vec::from_iter(times.iter().copied());
    while let Some(time) = unfollowed.pop() {
        for position in by_time.remove(&time).unwrap_or_default() {
            let pieces = files[position].pieces.drain(..);
            unfollowed.extend(pieces.map(|piece| piece.time).filter(|&time| times.insert(time)));
        }
    }
    times
}
