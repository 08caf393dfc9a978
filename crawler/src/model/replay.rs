//! The archive's replay, as a crawl sees it when it checks its own pages.

use url::Url;
use yearbook_formats::http::Fields;
use yearbook_formats::time::Timestamp;

/// Answers what a browser asks of the replay origin, with no server or network between them.
pub trait Replay: Send + Sync {
    /// Where the capture of a page is replayed.
    fn address_of(&self, page: &Url, time: Timestamp) -> String;

    /// A request with a body is a POST. `None` if it is not for the replay origin, or cannot be answered.
    fn respond(&self, address: &Url, fields: &Fields, body: Option<Vec<u8>>) -> Option<Replayed>;
}

/// A response of the replay origin.
pub struct Replayed {
    /// The HTTP status.
    pub status: u16,
    /// The header fields.
    pub fields: Fields,
    /// Without any content encoding.
    pub body: Vec<u8>,
    /// The URL whose capture was asked for, if one was.
    pub original: Option<Url>,
    /// The archive has no such capture.
    pub is_lacking: bool,
}
