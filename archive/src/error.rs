//! What can go wrong with the data folder. Every error names the file.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use tantivy::TantivyError;
use tantivy::directory::error::{LockError, OpenDirectoryError, OpenReadError, OpenWriteError};
use yearbook_extract::documents::ReaderError;
use yearbook_formats::error::ReadError;

/// A result with the archive's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong with an archive.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system failed to read or write a file.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
    /// A WARC record is damaged.
    #[error("{}, offset {offset}: {problem}", path.display())]
    Record {
        /// The file or folder.
        path: PathBuf,
        /// Where the record starts.
        offset: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// The data folder is of a format that this program does not know.
    #[error("{}: the data has format {found}, and this program reads format {known}; run a newer yearbook", path.display())]
    Format {
        /// The file or folder.
        path: PathBuf,
        /// The format that it states.
        found: String,
        /// The format that this program reads.
        known: u32,
    },
    /// A folder that would be emptied belongs to something else.
    #[error("{} is in use, and is not in a yearbook data folder; choose another folder with --data", path.display())]
    NotOurs {
        /// The file or folder.
        path: PathBuf,
    },
    /// The access rules cannot be read, so nothing may be shown.
    #[error(
        "{} {problem}, so nothing is shown, because content that was taken down cannot be identified. To bring the rules back, run: yearbook restore",
        path.display()
    )]
    RulesLost {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A legal hold covers something that an order would erase.
    #[error("nothing was erased, because of {0}. To keep readers from it meanwhile, use: yearbook hide")]
    Held(String),
    /// The index is incomplete, so nothing may be shown.
    #[error(
        "the index is being rebuilt, and nothing can be shown until that is done; yearbook status shows the progress"
    )]
    Rebuilding,
    /// The index could be neither opened nor made again, so nothing may be shown.
    #[error("the index cannot be opened: {0}")]
    IndexUnavailable(String),
    /// A revisit's original is not in the archive.
    #[error("the capture of {url} repeats an earlier one, whose content is not in the archive")]
    MissingOriginal {
        /// The revisit's.
        url: String,
    },
    /// A document's text could not be extracted just now.
    #[error(transparent)]
    Reader(#[from] ReaderError),
    /// Another data folder cannot be attached.
    #[error("{}: its shards cannot be attached: {problem}", path.display())]
    Share {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// OpenSearch refused a request, or could not be reached.
    #[error("the search cluster: {0}")]
    Cluster(String),
    /// A research question ran out of time.
    #[error("this is too broad to count in time; name a host, a shorter period or a rarer word")]
    TooBroad,
    /// tantivy failed.
    #[error("index: {0}")]
    Index(TantivyError),
    /// sled failed.
    #[error("index ledger: {0}")]
    Ledger(sled::Error),
}

impl Error {
    /// Whether the disk is full, which passes without anything being repaired here.
    pub fn is_out_of_space(&self) -> bool {
        self.io_cause()
            .is_some_and(|cause| matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
    }

    /// What the system reported, if that is the cause.
    pub(crate) fn io_cause(&self) -> Option<&io::Error> {
        match self {
            Self::Io { cause, .. } | Self::Ledger(sled::Error::Io(cause)) => Some(cause),
            Self::Index(
                TantivyError::IoError(cause)
                | TantivyError::LockFailure(LockError::IoError(cause), _)
                | TantivyError::OpenReadError(OpenReadError::IoError { io_error: cause, .. })
                | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error: cause, .. })
                | TantivyError::OpenDirectoryError(OpenDirectoryError::IoError { io_error: cause, .. }),
            ) => Some(cause),
            _ => None,
        }
    }

    /// If the archive shows nothing for now, why that is, in words for any reader.
    pub fn reason_for_closing(&self) -> Option<&'static str> {
        match self {
            Self::RulesLost { .. } => Some(
                "Its access rules are lost, so nothing is shown. Whoever runs it can bring them back with: yearbook restore",
            ),
            Self::Rebuilding => {
                Some("Its index is being rebuilt, and it opens by itself when that is done. Try again later.")
            }
            Self::IndexUnavailable(_) => {
                Some("Its index cannot be opened. Whoever runs it will find the cause in its log.")
            }
            _ => None,
        }
    }

    /// A failure to read a record: caused by the disk if the system reported it, and otherwise the record's.
    pub(crate) fn reading(path: &Path, offset: u64, cause: io::Error) -> Self {
        ReadError::at(path, offset, cause).into()
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Io { path, cause } => Self::Io { path, cause },
            ReadError::Record { path, offset, problem } => Self::Record { path, offset, problem },
        }
    }
}

impl From<TantivyError> for Error {
    fn from(cause: TantivyError) -> Self {
        Self::Index(cause)
    }
}

impl From<sled::Error> for Error {
    fn from(cause: sled::Error) -> Self {
        Self::Ledger(cause)
    }
}

/// Adds the path to an I/O error.
pub trait At<T> {
    /// Names the file that the error is about.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().into(), cause: cause.into() })
    }
}

/// The index's library may panic on a file that is damaged.
pub(crate) fn catch_index_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let damaged = || Error::Index(TantivyError::InternalError("it is damaged".into()));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(damaged()))
}
