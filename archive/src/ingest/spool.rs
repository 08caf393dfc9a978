//! A body on its way in: digested as it arrives, and on disk unless it is small.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use tempfile::SpooledTempFile;

use crate::Digests;
use crate::digest::Digester;

const IN_MEMORY_BYTES: usize = 256 << 10;

pub(super) fn scratch(folder: &Path) -> SpooledTempFile {
    SpooledTempFile::new_in(IN_MEMORY_BYTES, folder)
}

pub struct Spool {
    file: SpooledTempFile,
    digester: Digester,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { file: scratch(folder), digester: Digester::default() }
    }

    pub fn length(&self) -> u64 {
        self.digester.length()
    }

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

pub struct SpooledBody {
    file: SpooledTempFile,
    pub digests: Digests,
}

impl SpooledBody {
    /// The body from its start.
    pub fn reader(&mut self) -> io::Result<impl Read> {
        self.file.rewind()?;
        Ok(BufReader::with_capacity(if self.file.is_rolled() { 64 << 10 } else { 0 }, &mut self.file))
    }
}
