//! How pieces and their files are stored in a shard, and which of the rows about a file counts.

use foldhash::HashMap;
use yearbook_formats::digest::fingerprint;

use crate::index::schema::{digest_columns, digest_from_columns};
use crate::store::capture::{Capture, Location};
use crate::store::pieces::{Assembly, Join, Part, Piece};

/// The first number of a row says which of the two it is.
const PIECE: u64 = 0;
const FILE: u64 = 1;

/// The values of the column `assembly`.
pub fn encode(assembly: &Assembly) -> Vec<u64> {
    let numbers = |part: &Part| {
        let [first, second, third] = digest_columns(part.digest);
        [part.range.start, part.range.end, first, second, third, part.offset.map_or(0, |offset| offset + 1)]
    };
    match assembly {
        Assembly::None => Vec::new(),
        Assembly::Piece(piece) => vec![PIECE, piece.range.start, piece.range.end, piece.length, piece.edition],
        Assembly::Row(join) | Assembly::Joined(join, _) => {
            [FILE, join.revision, join.pieces].into_iter().chain(join.parts.iter().flat_map(numbers)).collect()
        }
    }
}

pub fn decode(numbers: impl Iterator<Item = u64>) -> Assembly {
    let part = |&[start, end, first, second, third, offset]: &[u64; 6]| Part {
        range: start..end,
        digest: digest_from_columns([first, second, third]),
        offset: offset.checked_sub(1),
    };
    match Vec::from_iter(numbers)[..] {
        [PIECE, start, end, length, edition] => Assembly::Piece(Piece { range: start..end, length, edition }.into()),
        [FILE, revision, pieces, ref parts @ ..] => {
            Assembly::Row(Join { revision, pieces, parts: parts.as_chunks().0.iter().map(part).collect() }.into())
        }
        _ => Assembly::None,
    }
}

/// The term that only this row about a file has.
pub fn id(location: &Location, join: &Join) -> u64 {
    fingerprint(&[location.warc.as_bytes(), &location.offset.to_le_bytes(), &join.revision.to_le_bytes()])
}

/// Of the rows about files, the last at each location.
pub fn latest(rows: &[Capture]) -> HashMap<&Location, &Capture> {
    let mut about_files: Vec<&Capture> = rows.iter().filter(|row| row.join_row().is_some()).collect();
    about_files.sort_by_key(|row| row.join_row().map(|join| join.revision));
    about_files.into_iter().map(|row| (&row.location, row)).collect()
}

/// Takes out the rows about files that say nothing any more: those that are overridden, and those that only withdraw.
pub fn extract_obsolete(rows: &mut Vec<Capture>) -> Vec<Capture> {
    let live_id =
        |row: &Capture| row.join_row().filter(|join| !join.parts.is_empty()).map(|own| id(&row.location, own));
    let live: foldhash::HashSet<u64> = latest(rows).into_values().filter_map(live_id).collect();
    rows.extract_if(.., |row| row.join_row().is_some_and(|join| !live.contains(&id(&row.location, join)))).collect()
}

/// Puts each file that `rows` describe in the place of its first piece. The captures are in order.
pub fn apply(rows: &[Capture], captures: &mut [Capture]) {
    for row in latest(rows).into_values() {
        if let Some(join) = row.join_row().filter(|join| !join.parts.is_empty())
            && let Ok(position) = captures.binary_search_by(|capture| capture.order().cmp(&row.order()))
        {
            let assembly = Assembly::Joined(join.clone(), captures[position].as_recorded().clone().into());
            captures[position] = Capture { assembly, ..row.clone() };
        }
    }
}
