//! Joins the 206 responses in which a browser fetched a file, as PDF viewers and video players do.
//!
//! The piece that completes the file is indexed a second time, as a capture of the whole. Pieces are joined only within
//! one WARC, so the result does not depend on the order in which files are indexed, and an erasure joins them again.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;

use yearbook_formats::http::Head;

use crate::error::Result;
use crate::store::capture::Capture;
use crate::store::payload::Message;

/// After a longer pause, pieces belong to another visit, and the file may have changed unnoticed.
const MAX_PAUSE_SECONDS: i64 = 3600;
/// A file that comes in more pieces is not joined.
const MAX_PIECES: usize = 10_000;

/// Pieces that together have every byte of a file.
#[derive(Default)]
pub struct Pieces {
    /// In the order in which they were captured.
    parts: Vec<(Capture, Range<u64>)>,
    pub length: u64,
}

impl Pieces {
    /// Every whole file among the rows of one URL, oldest first. `head_of` reads a row's own head.
    pub fn among(mut rows: Vec<Capture>, head_of: impl Fn(&Capture) -> Option<Head>) -> Vec<Self> {
        rows.retain(|row| {
            row.status == 206 && row.digest.is_some() && row.obstacle.is_none() && !row.truncated && !row.corrupt
        });
        rows.sort_by(|a, b| a.order().cmp(&b.order()));
        let (mut open, mut whole) = (HashMap::<_, Self>::new(), Vec::new());
        for row in rows {
            let Some(head) = head_of(&row) else { continue };
            let Some((range, length)) = head.content_range().filter(|(range, _)| range.end - range.start == row.size)
            else {
                continue;
            };
            let edition =
                ["ETag", "Last-Modified", "Content-Encoding"].map(|name| head.fields.get(name).map(String::from));
            let file = open.entry((row.location.warc.clone(), length, edition)).or_default();
            let is_stale = file.parts.last().is_some_and(|(last, _)| row.time.0 - last.time.0 > MAX_PAUSE_SECONDS);
            if is_stale || file.parts.len() == MAX_PIECES {
                file.parts.clear();
            }
            file.length = length;
            file.parts.push((row, range));
            if file.is_whole() {
                whole.push(std::mem::take(file));
            }
        }
        whole
    }

    fn is_whole(&self) -> bool {
        if self.parts.iter().map(|(row, _)| row.size).sum::<u64>() < self.length {
            return false;
        }
        let mut ranges: Vec<&Range<u64>> = self.parts.iter().map(|(_, range)| range).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.into_iter().try_fold(0, |end, range| (range.start <= end).then(|| range.end.max(end)))
            == Some(self.length)
    }

    /// The piece that completed the file.
    pub fn last(&self) -> &Capture {
        &self.parts[self.parts.len() - 1].0
    }

    /// Whether the world could have fetched every piece.
    pub fn are_public(&self) -> bool {
        self.parts.iter().all(|(row, _)| row.is_public)
    }

    /// The whole file. Each piece is opened when its turn comes.
    pub fn read<F: Fn(&Capture) -> Result<Message>>(&self, open: F) -> Joined<F> {
        let mut parts = self.parts.clone();
        parts.sort_by_key(|(_, range)| std::cmp::Reverse(range.start));
        Joined { parts, open, current: Box::new(io::empty()), position: 0, end: 0 }
    }
}

pub struct Joined<F> {
    /// Those that are not opened yet, the next one last.
    parts: Vec<(Capture, Range<u64>)>,
    open: F,
    current: Box<dyn Read + Send>,
    /// In the whole file. So is `end`, which is that of the current piece.
    position: u64,
    end: u64,
}

impl<F: Fn(&Capture) -> Result<Message>> Read for Joined<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // A piece is read past its last byte, since only then is its checksum verified.
            let count = self.current.read(buffer)?;
            self.position += count as u64;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            } else if self.position != self.end {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let Some((row, range)) = self.parts.pop() else { return Ok(0) };
            if range.end > self.position {
                self.current = (self.open)(&row).map_err(io::Error::other)?.payload;
                io::copy(&mut self.current.by_ref().take(self.position - range.start), &mut io::sink())?;
                self.end = range.end;
            }
        }
    }
}
