//! What stops a crawl. A URL that fails is an outcome, and is not one of these.

/// The result of anything that can stop a crawl.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of storage or set-up. The crawl can continue from its last checkpoint once the cause is fixed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Writing or reading the data folder failed.
    #[error(transparent)]
    Archive(#[from] yearbook_archive::error::Error),
    /// SQLite failed on the crawl's frontier.
    #[error("the crawl's frontier.sqlite: {0}")]
    Frontier(rusqlite::Error),
    /// TLS or the HTTP client could not be configured.
    #[error("the HTTP client cannot be set up: {0}")]
    Client(String),
}

impl Error {
    pub(crate) fn is_out_of_space(&self) -> bool {
        match self {
            Self::Archive(error) => error.is_out_of_space(),
            Self::Frontier(error) => error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull),
            Self::Client(_) => false,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Frontier(cause)
    }
}
