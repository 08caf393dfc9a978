//! What can go wrong with the data folder. Every error names the file.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{}, offset {offset}: {problem}", path.display())]
    Record { path: PathBuf, offset: u64, problem: String },
    #[error("{}: the data has format {found}, and this program reads format {known}; run a newer yearbook", path.display())]
    Format { path: PathBuf, found: String, known: u32 },
    #[error("{} is in use, and is not in a yearbook data folder; choose another folder with --data", path.display())]
    NotOurs { path: PathBuf },
    #[error(
        "{} {problem}, so nothing is shown: what was taken down could not be told apart. To bring the rules back, run: yearbook restore",
        path.display()
    )]
    RulesLost { path: PathBuf, problem: String },
    #[error(
        "the index is being rebuilt, and nothing can be shown until that is done; yearbook status tells how far it is"
    )]
    Rebuilding,
    #[error("the capture of {url} repeats an earlier one, whose content is not in the archive")]
    MissingOriginal { url: String },
    #[error("the process that reads documents failed: {0}")]
    Reader(io::Error),
    #[error("{}: its shards cannot be attached: {problem}", path.display())]
    Share { path: PathBuf, problem: String },
    #[error("the search cluster: {0}")]
    Cluster(String),
    #[error("this is too broad to count in time; name a host, a shorter period or a rarer word")]
    TooBroad,
    #[error("index: {0}")]
    Index(tantivy::TantivyError),
    #[error("index ledger: {0}")]
    Ledger(sled::Error),
}

impl Error {
    /// Whether the disk is full, which passes without anything being mended here.
    pub fn is_out_of_space(&self) -> bool {
        let full =
            |cause: &io::Error| matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        match self {
            Self::Io { cause, .. } | Self::Ledger(sled::Error::Io(cause)) => full(cause),
            // tantivy passes some errors between its threads as text.
            Self::Index(fault) => {
                ["No space left", "StorageFull", "uota"].iter().any(|sign| format!("{fault:?}").contains(sign))
            }
            _ => false,
        }
    }

    /// If the archive shows nothing for now, why that is, in words for any reader.
    pub fn closure(&self) -> Option<&'static str> {
        match self {
            Self::RulesLost { .. } => Some(
                "Its access rules are lost, so nothing is shown. Whoever runs it can bring them back with: yearbook restore",
            ),
            Self::Rebuilding => {
                Some("Its index is being rebuilt, and it opens by itself when that is done. Try again later.")
            }
            _ => None,
        }
    }

    /// A failure to read a record: the disk's fault if the system reported it, and otherwise the record's.
    pub(crate) fn reading(path: &Path, offset: u64, cause: io::Error) -> Self {
        match cause.raw_os_error() {
            Some(_) => Self::Io { path: path.into(), cause },
            None => Self::Record { path: path.into(), offset, problem: cause.to_string() },
        }
    }
}

impl From<tantivy::TantivyError> for Error {
    fn from(cause: tantivy::TantivyError) -> Self {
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
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.as_ref().into(), cause: cause.into() })
    }
}

pub(crate) fn malformed(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}
