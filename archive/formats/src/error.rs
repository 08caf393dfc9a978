//! Why a record cannot be read.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to read a WARC file.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The system could not read the file. Its content may be intact.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
    /// The bytes were read, and are not an intact record.
    #[error("{}, offset {offset}: {problem}", path.display())]
    Record {
        /// The file.
        path: PathBuf,
        /// Where the record's gzip member starts.
        offset: u64,
        /// What is wrong with it.
        problem: String,
    },
}

impl ReadError {
    /// Blames the disk if the system reported `cause`, and otherwise the record.
    pub fn at(path: &Path, offset: u64, cause: io::Error) -> Self {
        match cause.raw_os_error() {
            Some(_) => Self::Io { path: path.into(), cause },
            None => Self::Record { path: path.into(), offset, problem: cause.to_string() },
        }
    }
}

/// The error for bytes that do not follow their format.
pub fn malformed(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}
