//! What the crawler and `yearbook-browser` say to each other, as lines of JSON. Both programs compile this file.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToBrowser {
    /// One page is open at a time, with no cookies or storage from another.
    Open(String),
    /// To the request with an id. With no response, that request fails.
    Answer(String, Option<Response>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// In Base64, and without any content encoding.
    pub body: String,
    /// The world could have fetched it, so a page of any origin may read it.
    pub is_public: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromBrowser {
    /// An id, a URL, and the headers that choose among the forms of an answer. The page waits for that.
    Needs(String, String, Vec<(String, String)>),
    /// It has tried to send something.
    Posted,
    /// It is read before its end, for this reason.
    Stopped(String),
    /// A picture, a film or a font, which it can do without.
    Shows(String),
    /// It tried to leave for this.
    GoesTo(String),
    /// The page's final DOM, as HTML. This or the next ends the page.
    Rendered(String),
    /// The helper exits after it.
    Failed(String),
}
