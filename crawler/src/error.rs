//! What stops a crawl. A URL that fails is an outcome, and is not one of these.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] yearbook_archive::Error),
    #[error("the crawl's frontier.sqlite: {0}")]
    Frontier(rusqlite::Error),
    #[error("the HTTP client cannot be set up: {0}")]
    Client(String),
}

impl Error {
    pub(crate) fn is_out_of_space(&self) -> bool {
        match self {
            Self::Archive(fault) => fault.is_out_of_space(),
            Self::Frontier(fault) => fault.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull),
            Self::Client(_) => false,
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Frontier(cause)
    }
}
