//! A file as chunks of uncompressed bytes, each of which starts with a record.
//!
//! A plain file is one chunk. In a compressed one, a chunk is a member together with those after it that start no
//! record. So a file in the usual framing is taken a record at a time, and any other is still read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use tempfile::SpooledTempFile;

use super::compression::Compression;
use super::dialect::{Dialect, MAX_LINE_BYTES};
use crate::error::{At, Error, Result};
use crate::store::folder::DataFolder;

const IN_MEMORY_BYTES: usize = 16 << 20;
/// A file may expand to this, and besides to so many times its size. Real ones expand about five times.
const ANY_FILE_BYTES: u64 = 2 << 30;
const MAX_EXPANSION: u64 = 100;

pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

pub struct Chunk {
    pub bytes: Box<dyn Seekable>,
    /// Where it stands in a compressed file.
    pub members: Option<Range<u64>>,
    /// It is one gzip member, as the archive stores a record.
    pub is_one_member: bool,
    /// What is wrong with its last member.
    pub damage: Option<io::Error>,
    /// From here on its bytes may be wrong.
    pub doubtful_from: u64,
}

pub struct Chunks<'a> {
    file: BufReader<File>,
    path: &'a Path,
    folder: &'a DataFolder,
    length: u64,
    compression: Compression,
    /// How much more may be decompressed.
    allowance: u64,
}

impl<'a> Chunks<'a> {
    pub fn open(path: &'a Path, folder: &'a DataFolder) -> Result<Self> {
        let mut file = BufReader::with_capacity(64 << 10, File::open(path).at(path)?);
        let length = file.get_ref().metadata().at(path)?.len();
        let compression = Compression::read(&mut file).map_err(|cause| Error::reading(path, 0, cause))?;
        Ok(Self { file, path, folder, length, compression, allowance: ANY_FILE_BYTES + MAX_EXPANSION * length })
    }

    /// The name of the file's compression.
    pub fn compression(&self) -> &'static str {
        self.compression.name()
    }

    pub fn next(&mut self) -> Result<Option<Chunk>> {
        let is_compressed = !matches!(self.compression, Compression::None);
        // Tapes and some writers pad a file with zeros.
        while is_compressed && self.file.fill_buf().at(self.path)?.first().is_some_and(|byte| b"\0\r\n".contains(byte))
        {
            self.file.consume(1);
        }
        let start = self.position()?;
        if start >= self.length {
            return Ok(None);
        }
        if !is_compressed {
            self.file.seek(SeekFrom::End(0)).at(self.path)?;
            let bytes = Box::new(File::open(self.path).at(self.path)?);
            return Ok(Some(Chunk {
                bytes,
                members: None,
                is_one_member: false,
                damage: None,
                doubtful_from: u64::MAX,
            }));
        }
        let mut bytes = SpooledTempFile::new_in(IN_MEMORY_BYTES, self.folder.spool());
        let (mut count, mut damage, mut doubtful_from) = (0, None, u64::MAX);
        while damage.is_none() && (count == 0 || self.should_continue()?) {
            let (member, written) = (self.position()?, bytes.stream_position().at(self.folder.spool())?);
            damage = self.expand(&mut bytes)?;
            count += 1;
            if let Some(cause) = &damage {
                let found = self.find_record(member + 1)?;
                // A file that is only cut short is right as far as it goes.
                if found || cause.kind() != io::ErrorKind::UnexpectedEof {
                    doubtful_from = written;
                }
            }
        }
        let members = Some(start..self.position()?);
        let is_one_member = count == 1 && matches!(self.compression, Compression::Gzip);
        Ok(Some(Chunk { bytes: Box::new(bytes), members, is_one_member, damage, doubtful_from }))
    }

    /// Copies some bytes of the file as they are.
    pub fn copy(&mut self, part: &Range<u64>, out: &mut impl Write) -> io::Result<()> {
        let position = self.file.stream_position()?;
        self.file.seek_relative(part.start as i64 - position as i64)?;
        io::copy(&mut self.file.by_ref().take(part.end - part.start), out)?;
        self.file.seek_relative(position as i64 - part.end as i64)
    }

    fn position(&mut self) -> Result<u64> {
        self.file.stream_position().at(self.path)
    }

    /// Decompresses one member, and reports any damage in it.
    fn expand(&mut self, out: &mut SpooledTempFile) -> Result<Option<io::Error>> {
        let (offset, mut buffer) = (self.position()?, vec![0; 32 << 10]);
        let mut member = self.compression.member(&mut self.file).at(self.path)?;
        loop {
            let count = match member.read(&mut buffer) {
                Ok(0) => return Ok(None),
                Err(cause) if cause.raw_os_error().is_none() => return Ok(Some(cause)),
                read => read.at(self.path)?,
            };
            let problem = || format!("the file expands to more than {MAX_EXPANSION} times its size");
            self.allowance = self.allowance.checked_sub(count as u64).ok_or_else(|| Error::Record {
                path: self.path.into(),
                offset,
                problem: problem(),
            })?;
            out.write_all(&buffer[..count]).at(self.folder.spool())?;
        }
    }

    /// Whether a member comes next that starts no record.
    fn should_continue(&mut self) -> Result<bool> {
        Ok(self.peek()?.is_some_and(|start| Dialect::of(&start).is_none()))
    }

    /// The first bytes of the member that comes next, if one does and is intact so far.
    fn peek(&mut self) -> Result<Option<Vec<u8>>> {
        let (position, mut start) = (self.position()?, Vec::new());
        let mut member = self.compression.member(&mut self.file).at(self.path)?;
        let mut read = member.by_ref().take(64).read_to_end(&mut start);
        if read.is_ok() && !start.starts_with(b"WARC/") {
            read = member.by_ref().take(MAX_LINE_BYTES as u64).read_to_end(&mut start);
        }
        drop(member);
        let moved = self.position()? - position;
        self.file.seek_relative(-(moved as i64)).at(self.path)?;
        Ok((moved > 0 && (read.is_ok() || Dialect::of(&start).is_some())).then_some(start))
    }

    /// Moves to the next member that starts a record, or else to the end.
    fn find_record(&mut self, from: u64) -> Result<bool> {
        self.file.seek(SeekFrom::Start(from)).at(self.path)?;
        let [first, second] = self.compression.signature();
        while self.file.skip_until(first).at(self.path)? > 0 && self.position()? < self.length {
            if self.file.fill_buf().at(self.path)?.first() == Some(&second) {
                self.file.seek_relative(-1).at(self.path)?;
                if self.peek()?.is_some_and(|start| Dialect::of(&start).is_some()) {
                    return Ok(true);
                }
                self.file.seek_relative(1).at(self.path)?;
            }
        }
        Ok(false)
    }
}
