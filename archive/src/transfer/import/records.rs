//! The records of one chunk. Each is found by its header and its neighbour together, so that a length which is a
//! little off is repaired, and a bad record costs no other.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use yearbook_formats::digest::{Digests, Sha1};
use yearbook_formats::http::Head;
use yearbook_formats::warc::{Header, field, integrity};

use super::chunks::Seekable;
use super::dialect::{Dialect, MAX_LINE_BYTES};

/// How far a record's length may be off.
const TOLERANCE: u64 = 4096;
const WINDOW_BYTES: u64 = 4 * MAX_LINE_BYTES as u64;

pub struct FoundRecord {
    pub offset: u64,
    pub record: Result<IntactRecord, String>,
}

pub struct IntactRecord {
    pub header: Header,
    pub block: Range<u64>,
    /// The length that it stated, if that was wrong.
    pub corrected: Option<u64>,
    /// It is a WARC record to the letter, and all that the chunk holds.
    pub is_the_whole: bool,
}

pub struct ChunkRecords {
    bytes: BufReader<Box<dyn Seekable>>,
    length: u64,
    position: u64,
    doubtful_from: u64,
}

impl ChunkRecords {
    pub fn new(mut bytes: Box<dyn Seekable>, doubtful_from: u64) -> io::Result<Self> {
        let length = bytes.seek(SeekFrom::End(0))?;
        Ok(Self { bytes: BufReader::new(bytes), length, position: 0, doubtful_from })
    }

    /// `dialect` is that of the file's first record, once there has been one.
    pub fn next(&mut self, dialect: &mut Option<Dialect>) -> io::Result<Option<FoundRecord>> {
        let from = self.position;
        let dialects = dialect.map_or(vec![Dialect::Warc, Dialect::Arc], |known| vec![known]);
        let next = self.find(&dialects, from)?;
        let offset = next.map_or(self.length, |(offset, _)| offset);
        self.position = offset;
        if !self.is_blank(from..offset)? {
            return Ok(Some(FoundRecord {
                offset: from,
                record: Err(format!("{} bytes are no WARC or ARC record", offset - from)),
            }));
        }
        let Some((_, own)) = next else { return Ok(None) };
        *dialect = Some(own);
        let record = match self.record(own, offset) {
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause),
            record => record.map_err(|cause| cause.to_string()),
        };
        if record.is_err() && self.position == offset {
            self.position = self.find(&[own], offset + 1)?.map_or(self.length, |(next, _)| next);
        }
        Ok(Some(FoundRecord { offset, record }))
    }

    pub fn read(&mut self, part: &Range<u64>) -> io::Result<io::Take<&mut BufReader<Box<dyn Seekable>>>> {
        let position = self.bytes.stream_position()?;
        self.bytes.seek_relative(part.start as i64 - position as i64)?;
        Ok(self.bytes.by_ref().take(part.end.min(self.length).saturating_sub(part.start)))
    }

    fn window(&mut self, part: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read(&part)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn is_blank(&mut self, part: Range<u64>) -> io::Result<bool> {
        let other = self.read(&part)?.bytes().find(|byte| !matches!(byte, Ok(0 | b'\r' | b'\n' | b' ')));
        Ok(other.transpose()?.is_none())
    }

    /// The first record at or after a place.
    fn find(&mut self, dialects: &[Dialect], mut from: u64) -> io::Result<Option<(u64, Dialect)>> {
        // It is nearly always right there.
        let mut size = 512;
        while from < self.length {
            let window = self.window(from..from + size)?;
            let firsts =
                dialects.iter().filter_map(|dialect| Some((from + dialect.starts(&window).next()? as u64, *dialect)));
            if let Some(first) = firsts.min_by_key(|(offset, _)| *offset) {
                return Ok(Some(first));
            }
            (from, size) = (from + size.saturating_sub(MAX_LINE_BYTES as u64), WINDOW_BYTES);
        }
        Ok(None)
    }

    fn record(&mut self, dialect: Dialect, offset: u64) -> io::Result<IntactRecord> {
        let (mut header, stated) = dialect.read_header(&mut self.read(&(offset..u64::MAX))?)?;
        let start = self.bytes.stream_position()?;
        let (block, next) = match self.block(dialect, &header, start..start.saturating_add(stated)) {
            // The records of an archive that was itself downloaded are not this file's.
            Err(error) if self.holds_an_archive(start)? => {
                self.position = start.saturating_add(stated).min(self.length);
                return Err(error);
            }
            found => found?,
        };
        self.position = next;
        if header.date(field::DATE).is_none() {
            return Err(io::Error::other("the record has no valid date"));
        }
        if block.end > self.doubtful_from && self.digest_agrees(&header, &block)? != Some(true) {
            return Err(io::Error::other("the record is damaged"));
        }
        let corrected = Some(stated).filter(|stated| block.end - start != *stated);
        header.fields.set(field::CONTENT_LENGTH, (block.end - start).to_string());
        let is_the_whole = dialect == Dialect::Warc
            && corrected.is_none()
            && offset == 0
            && self.window(block.end..block.end + 5)? == dialect.suffix();
        Ok(IntactRecord { header, block, corrected, is_the_whole })
    }

    /// Where a block really ends, and where the next record starts.
    fn block(&mut self, dialect: Dialect, header: &Header, stated: Range<u64>) -> io::Result<(Range<u64>, u64)> {
        let suffix = dialect.suffix();
        if stated.end > self.length.saturating_add(TOLERANCE) {
            return Err(cut_short());
        }
        let after = self.window(stated.end..stated.end + 512)?;
        if after.strip_prefix(suffix).is_some_and(|rest| rest.is_empty() || Dialect::of(rest) == Some(dialect)) {
            return Ok((stated.clone(), stated.end + suffix.len() as u64));
        }

        let from = stated.end.saturating_sub(TOLERANCE).max(stated.start);
        let window = self.window(from..stated.end + TOLERANCE + MAX_LINE_BYTES as u64)?;
        let starts = dialect.starts(&window).map(|at| from + at as u64).chain([self.length]);
        let next = starts
            .filter(|next| next.abs_diff(stated.end) <= TOLERANCE)
            .min_by_key(|next| next.abs_diff(stated.end + suffix.len() as u64));
        let ends_there = |next: &u64| window[..(next - from) as usize].ends_with(suffix);
        let corrected = next.filter(ends_there).map(|next| (stated.start..next - suffix.len() as u64, next));
        let is_there = stated.end <= self.length;
        let only_blanks_follow = match next {
            Some(next) => next >= stated.end && self.is_blank(stated.end..next)?,
            None => false,
        };
        let is_set_off = only_blanks_follow || after.starts_with(suffix);
        let is_intact = is_there && self.digest_agrees(header, &stated)? == Some(true);
        let is_vouched_for = self.is_as_long_as_its_head_says(&stated)?;
        // Some writers end their records with fewer line breaks or with more.
        let has_room = only_blanks_follow && next.is_some_and(|next| next >= stated.end + suffix.len() as u64);
        let as_stated = (stated.clone(), stated.end + if after.starts_with(suffix) { suffix.len() as u64 } else { 0 });
        if is_intact || (is_set_off && (is_vouched_for || corrected.is_none() || has_room)) {
            return Ok(as_stated);
        }
        match corrected {
            // A block that has lost its end looks like one whose length is too great. Its digest or its head shows which.
            Some((block, next)) if self.digest_agrees(header, &block)?.unwrap_or(!is_vouched_for) => Ok((block, next)),
            _ if is_set_off => Ok(as_stated),
            _ if !is_there => Err(cut_short()),
            _ => Err(io::Error::other("the record does not end where its length says")),
        }
    }

    fn holds_an_archive(&mut self, block: u64) -> io::Result<bool> {
        let head = Head::read(&mut self.read(&(block..u64::MAX))?)?;
        // A page that is cut off after its head is followed by a record too.
        let is_page = head.is_some_and(|head| head.media_type().contains("html"));
        let payload = self.bytes.stream_position()?;
        Ok(!is_page && Dialect::of(&self.window(payload..payload + 512)?).is_some())
    }

    /// The SHA-1 of a response's payload, and whether that is as its header states.
    pub fn payload(&mut self, header: &Header, block: &Range<u64>) -> io::Result<(Sha1, bool)> {
        let (checked, ()) = integrity::check(header, self.read(block)?, |_, _| ())?;
        Ok((checked.payload.sha1, !checked.corrupt))
    }

    fn is_as_long_as_its_head_says(&mut self, block: &Range<u64>) -> io::Result<bool> {
        let head = Head::read(&mut self.read(block)?)?;
        let stated = head.and_then(|head| head.fields.get("Content-Length")?.parse::<u64>().ok());
        Ok(stated == Some(block.end - self.bytes.stream_position()?))
    }

    fn digest_agrees(&mut self, header: &Header, block: &Range<u64>) -> io::Result<Option<bool>> {
        let mut bytes = self.read(block)?;
        if let Some(stated) = header.fields.get(field::BLOCK_DIGEST) {
            return Ok(Digests::of(bytes)?.agree_with(&stated));
        }
        let Some(stated) = header.fields.get(field::PAYLOAD_DIGEST).filter(|_| header.record_type() == "response")
        else {
            return Ok(None);
        };
        Head::read(&mut bytes)?;
        Ok(Digests::of(bytes)?.agree_with(&stated))
    }
}

fn cut_short() -> io::Error {
    io::Error::other("the record is shorter than its length says")
}
