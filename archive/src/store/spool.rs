//! A body on its way in: digested as it arrives, and on disk unless it is small.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use tempfile::SpooledTempFile;
use yearbook_formats::digest::{Digester, Digests};

const IN_MEMORY_BYTES: usize = 256 << 10;

pub(super) fn scratch(folder: &Path) -> SpooledTempFile {
    SpooledTempFile::new_in(IN_MEMORY_BYTES, folder)
}

/// A body that is arriving. Write its bytes to it.
pub struct Spool {
    file: SpooledTempFile,
    digester: Digester,
}

impl Spool {
    /// A large body goes to a file without a name in `folder`.
    pub fn new(folder: &Path) -> Self {
        Self { file: scratch(folder), digester: Digester::default() }
    }

    /// How many bytes it has had.
    pub fn length(&self) -> u64 {
        self.digester.length()
    }

    /// When the body has ended.
    pub fn finish(self) -> SpooledBody {
        SpooledBody { file: self.file, digests: self.digester.finish() }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&count| self.digester.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A body that has arrived, and can be read any number of times.
pub struct SpooledBody {
    file: SpooledTempFile,
    /// Of all of it.
    pub digests: Digests,
}

impl SpooledBody {
    /// Whether reading it never waits for the disk.
    pub fn is_in_memory(&self) -> bool {
        !self.file.is_rolled()
    }

    /// The body from its start.
    pub fn reader(&mut self) -> io::Result<impl Read> {
        self.file.rewind()?;
        Ok(BufReader::with_capacity(if self.file.is_rolled() { 64 << 10 } else { 0 }, &mut self.file))
    }
}
