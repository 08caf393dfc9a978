//! Decides which pieces make up which file, without reading any record.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use yearbook_formats::digest::Sha1;

use crate::store::capture::Capture;
use crate::store::pieces::Piece;

/// After a longer pause, pieces belong to another visit, and the file may have changed unnoticed.
const MAX_PAUSE_SECONDS: i64 = 3600;
/// The same for the time from the first piece on. It allows for a long recording that is played to its end.
const MAX_VISIT_SECONDS: i64 = 6 * 3600;

/// Pieces that together have every byte of a file.
pub struct File<'a> {
    /// Oldest first, as they stand in the history. Those that only repeat some bytes are among them.
    pub pieces: Vec<&'a Capture>,
    /// Those from which it is read, as they were recorded, in the order of the file.
    pub parts: Vec<&'a Capture>,
}

/// The whole files among some captures, which are in order.
pub fn files(history: &[Capture]) -> Vec<File<'_>> {
    let (mut visits, mut files) = (HashMap::<_, Visit<'_>>::default(), Vec::new());
    for capture in history {
        let recorded = capture.as_recorded();
        let Some((piece, digest)) = recorded.piece().filter(|own| is_sound(recorded, own)).zip(recorded.digest) else {
            continue;
        };
        let visit = visits.entry((&capture.url, piece.length, piece.edition)).or_default();
        if !visit.admits(capture, piece, digest) {
            files.extend(std::mem::take(visit).end());
        }
        visit.add(capture, piece, digest);
    }
    files.extend(visits.into_values().flat_map(Visit::end));
    files
}

/// Those that the index has joined, which it has not if a piece could not be read.
pub fn joined_files(history: &[Capture]) -> impl Iterator<Item = File<'_>> {
    files(history).into_iter().filter(|file| file.pieces[0].is_joined())
}

fn is_sound(capture: &Capture, piece: &Piece) -> bool {
    capture.size == piece.range.end - piece.range.start
        && capture.obstacle.is_none()
        && !capture.truncated
        && !capture.corrupt
}

/// Pieces of one edition that follow each other closely. The file may be fetched several times in one visit.
#[derive(Default)]
struct Visit<'a> {
    files: Vec<File<'a>>,
    /// A server that sends no validators shows a new edition only by other bytes for the same range.
    digests: HashMap<Range<u64>, Sha1>,
    /// Since the last file was complete.
    pieces: Vec<&'a Capture>,
    parts: Vec<&'a Capture>,
    /// The parts have all bytes before this.
    reach: u64,
    /// The pieces that start beyond the reach, by their start, and then the longest first.
    waiting: BTreeMap<(u64, Reverse<u64>), &'a Capture>,
}

impl<'a> Visit<'a> {
    fn admits(&self, capture: &Capture, piece: &Piece, digest: Sha1) -> bool {
        let is_within =
            |earlier: Option<&&Capture>, seconds| earlier.is_none_or(|own| capture.time.0 - own.time.0 <= seconds);
        let last = self.pieces.last().or_else(|| self.files.last()?.pieces.last());
        is_within(last, MAX_PAUSE_SECONDS)
            && is_within(self.pieces.first(), MAX_VISIT_SECONDS)
            && self.digests.get(&piece.range).is_none_or(|known| *known == digest)
    }

    fn add(&mut self, capture: &'a Capture, piece: &Piece, digest: Sha1) {
        self.digests.insert(piece.range.clone(), digest);
        self.pieces.push(capture);
        self.waiting.entry((piece.range.start, Reverse(piece.range.end))).or_insert(capture.as_recorded());
        while let Some(next) = self.waiting.first_entry().filter(|next| next.key().0 <= self.reach) {
            let ((_, Reverse(end)), part) = next.remove_entry();
            self.parts.extend((end > self.reach).then_some(part));
            self.reach = self.reach.max(end);
        }
        if self.reach == piece.length {
            self.files.push(File { pieces: std::mem::take(&mut self.pieces), parts: std::mem::take(&mut self.parts) });
            self.reach = 0;
        }
    }

    /// Pieces that complete no further file repeat bytes of the last, and so belong to it.
    fn end(mut self) -> Vec<File<'a>> {
        if let Some(last) = self.files.last_mut() {
            last.pieces.append(&mut self.pieces);
        }
        self.files
    }
}
