//! Reads a file that has one gzip member for each record: at an offset, or in order and past damage.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use flate2::bufread::GzDecoder;

use super::{Header, Record};
use crate::error::{ReadError, malformed};

const BUFFER: usize = 32 * 1024;
/// A record is often opened only for its heads. Larger reads pass this buffer by.
const HEAD_BUFFER: usize = 4 * 1024;

type Member<R> = BufReader<GzDecoder<R>>;

fn open_member<R: BufRead>(source: R) -> io::Result<Record<Member<R>>> {
    Record::read(BufReader::with_capacity(HEAD_BUFFER, GzDecoder::new(source)))?
        .ok_or_else(|| malformed("the gzip member is empty"))
}

/// The record whose member starts at `offset`.
pub fn read_at(mut file: File, offset: u64) -> io::Result<Record<impl BufRead + Send + 'static>> {
    file.seek(SeekFrom::Start(offset))?;
    open_member(BufReader::with_capacity(BUFFER, file))
}

/// The header of that record. Hardly any of its block is read or inflated.
pub fn header_at(mut file: &File, offset: u64) -> io::Result<Header> {
    /// Most headers are shorter.
    const HEADER_BYTES: usize = 1024;
    file.seek(SeekFrom::Start(offset))?;
    let member = BufReader::with_capacity(HEADER_BYTES, GzDecoder::new(BufReader::with_capacity(HEADER_BYTES, file)));
    Ok(Record::read(member)?.ok_or_else(|| malformed("the gzip member is empty"))?.header)
}

/// The bytes of a file that one record takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// Where its gzip member starts.
    pub offset: u64,
    /// Where the next starts.
    pub end: u64,
}

/// Reads the records of a file in order, and past damage.
pub struct Members {
    file: BufReader<File>,
    path: PathBuf,
    position: u64,
    end: u64,
}

impl Members {
    /// The records that start within `range`.
    pub fn new(file: File, path: PathBuf, range: std::ops::Range<u64>) -> Result<Self, ReadError> {
        let mut file = BufReader::with_capacity(BUFFER, file);
        file.seek(SeekFrom::Start(range.start)).map_err(|cause| ReadError::Io { path: path.clone(), cause })?;
        Ok(Self { file, path, position: range.start, end: range.end })
    }

    /// Where the next record starts.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Lets `read` look at the next record, and gives its answer only if the whole record proves intact.
    /// After an [`ReadError::Record`], the call that follows continues with the next intact record.
    pub fn next<T>(
        &mut self,
        read: impl FnOnce(&mut Record<&mut dyn BufRead>) -> io::Result<T>,
    ) -> Option<Result<(Extent, T), ReadError>> {
        let offset = self.position;
        if offset >= self.end {
            return None;
        }
        Some(match self.read_member(read) {
            Ok(answer) => Ok((Extent { offset, end: self.position }, answer)),
            Err(cause) => Err(match self.skip_damage() {
                Ok(()) => ReadError::at(&self.path, offset, cause),
                Err(cause) => ReadError::Io { path: self.path.clone(), cause },
            }),
        })
    }

    fn read_member<T>(&mut self, read: impl FnOnce(&mut Record<&mut dyn BufRead>) -> io::Result<T>) -> io::Result<T> {
        let mut member = BufReader::with_capacity(BUFFER, GzDecoder::new(&mut self.file));
        let mut record =
            Record::read(&mut member as &mut dyn BufRead)?.ok_or_else(|| malformed("the gzip member is empty"))?;
        let answer = read(&mut record)?;
        record.finish()?;
        self.position = self.file.stream_position()?;
        Ok(answer)
    }

    /// Moves to the next place where a gzip member opens with a WARC header.
    fn skip_damage(&mut self) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.position + 1))?;
        loop {
            let passed = self.file.skip_until(0x1f)?;
            let candidate = self.file.stream_position()? - 1;
            if passed == 0 || candidate >= self.end {
                self.position = self.end;
                return Ok(());
            }
            if matches!(self.file.fill_buf()?, [0x8b, 8, ..] | [0x8b]) {
                self.file.seek(SeekFrom::Start(candidate))?;
                let found = open_member(&mut self.file).is_ok();
                self.position = self.file.seek(SeekFrom::Start(candidate + u64::from(!found)))?;
                if found {
                    return Ok(());
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::http::Fields;
    use crate::warc::write_member;

    /// A file of these blocks, and where each record ends.
    fn file_of(blocks: &[Vec<u8>]) -> (Vec<u8>, Vec<usize>) {
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        for block in blocks {
            let mut fields = Fields::default();
            fields.push("Content-Length", block.len().to_string());
            write_member(&mut bytes, &fields.under(b"WARC/1.1"), block.as_slice()).unwrap();
            ends.push(bytes.len());
        }
        (bytes, ends)
    }

    fn sound_blocks(bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let mut members = Members::new(file, "test".into(), 0..bytes.len() as u64).unwrap();
        let block = |record: &mut Record<&mut dyn BufRead>| {
            let mut block = Vec::new();
            record.read_to_end(&mut block).map(|_| block)
        };
        std::iter::from_fn(|| members.next(block)).filter_map(|read| Some(read.ok()?.1)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn a_cut_file_gives_exactly_its_whole_records(blocks in vec(vec(any::<u8>(), 0..400), 1..5), cut in any::<prop::sample::Index>()) {
            let (bytes, ends) = file_of(&blocks);
            prop_assert_eq!(&sound_blocks(&bytes), &blocks);
            let cut = cut.index(bytes.len());
            let whole = ends.iter().filter(|&&end| end <= cut).count();
            prop_assert_eq!(sound_blocks(&bytes[..cut]), &blocks[..whole]);
        }

        #[test]
        fn a_flipped_bit_costs_at_most_its_own_record(blocks in vec(vec(any::<u8>(), 0..400), 1..5), at in any::<prop::sample::Index>(), bit in 0..8u8) {
            let (mut bytes, ends) = file_of(&blocks);
            let at = at.index(bytes.len());
            bytes[at] ^= 1u8 << bit;
            let mut others = blocks.clone();
            others.remove(ends.iter().filter(|&&end| end <= at).count());
            let read = sound_blocks(&bytes);
            prop_assert!(read == others || read == blocks);
        }
    }
}
