//! Reads a joined file from the records of its pieces.

use std::io::{self, Read};
use std::sync::Arc;

use yearbook_formats::digest::Digests;

use crate::error::Result;
use crate::index::schema::original_key;
use crate::index::shard::Original;
use crate::store::capture::Location;
use crate::store::folder::DataFolder;
use crate::store::payload::Stored;
use crate::store::pieces::{Join, Part};

/// The whole file. Each piece is opened when its turn comes.
pub struct JoinedPayload<F> {
    folder: DataFolder,
    /// That of the first piece.
    warc: Arc<str>,
    join: Arc<Join>,
    originals: F,
    /// How many parts have been opened.
    opened: usize,
    current: Box<dyn Read + Send>,
    /// In the whole file.
    position: u64,
}

impl<F: Fn(u64) -> Result<Vec<Original>>> JoinedPayload<F> {
    /// `originals` finds the records that hold a payload, by its [`original_key`].
    pub fn new(folder: &DataFolder, first: &Location, join: Arc<Join>, originals: F) -> Self {
        let (folder, warc) = (folder.clone(), first.warc.clone());
        Self { folder, warc, join, originals, opened: 0, current: Box::new(io::empty()), position: 0 }
    }

    /// Fails if a part differs from the one before it in the bytes that both have, as pieces of two editions may.
    pub fn check_overlaps(&self) -> io::Result<()> {
        for (first, second) in self.join.parts.iter().zip(self.join.parts.iter().skip(1)) {
            let common = second.range.start.max(first.range.start)..first.range.end;
            let digest = |part: &Part| {
                let mut payload = self.open(part)?;
                io::copy(&mut payload.by_ref().take(common.start - part.range.start), &mut io::sink())?;
                Digests::of(payload.take(common.end - common.start)).map(|digests| digests.sha1)
            };
            if !common.is_empty() && digest(first)? != digest(second)? {
                return Err(io::Error::other(format!("two pieces differ after byte {}", common.start)));
            }
        }
        Ok(())
    }

    fn open(&self, part: &Part) -> io::Result<Box<dyn Read + Send>> {
        let payload_at = |location: &Location| Some(Stored::open(&self.folder, location).ok()?.payload);
        if let Some(payload) = part.offset.and_then(|offset| payload_at(&Location { warc: self.warc.clone(), offset }))
        {
            return Ok(payload);
        }
        let originals = (self.originals)(original_key(&part.digest.to_string())).map_err(io::Error::other)?;
        let mut intact = originals.iter().filter(|original| original.digest == part.digest && !original.corrupt);
        intact
            .find_map(|original| payload_at(&original.location))
            .ok_or_else(|| io::Error::other(format!("its piece from byte {} is missing", part.range.start)))
    }
}

impl<F: Fn(u64) -> Result<Vec<Original>>> Read for JoinedPayload<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            // A piece is read past its last byte, since only then is its checksum verified.
            let count = self.current.read(buffer)?;
            self.position += count as u64;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let (done, rest) = self.join.parts.split_at(self.opened);
            if done.last().is_some_and(|part| part.range.end != self.position) {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let Some(next) = rest.first() else { return Ok(0) };
            let mut payload = self.open(next)?;
            io::copy(&mut payload.by_ref().take(self.position - next.range.start), &mut io::sink())?;
            (self.current, self.opened) = (payload, self.opened + 1);
        }
    }
}
