//! The tag that loads the client into a page, with what the client must know of the capture.

use askama::Template;
use yearbook_archive::query::history::Crawl;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::http::Head;
use yearbook_formats::time::Timestamp;

use super::script_headers;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::stamp::Stamp;

/// It displays as a `<script>` element.
#[derive(Template)]
#[template(path = "replay/client_script.html")]
pub struct ClientTag {
    /// Where the page's clock starts.
    time: Timestamp,
    zone: String,
    /// Pages share storage if this is the same: their crawl, or their day if they name none.
    crawl: String,
    /// For the address bar.
    stamp: Stamp,
    modified: Option<String>,
    /// Those that scripts could read, one on each line.
    cookies: String,
    /// Where the client goes once it has stored the cookies.
    pub redirect: Option<String>,
}

impl ClientTag {
    /// It reads the capture's record.
    pub fn new(reader: &ReaderContext, capture: &Capture, head: &Head, stamp: Stamp) -> Result<Self, HttpError> {
        let crawl = Crawl::of(&reader.view, capture).id;
        Ok(Self {
            time: capture.time,
            zone: reader.view.records().zone(capture)?,
            crawl: crawl.map_or_else(|| capture.time.day().to_string(), |id| id.to_string()),
            stamp,
            modified: head.fields.get("Last-Modified").map(String::from),
            cookies: script_headers::cookies(head).collect::<Vec<_>>().join("\n"),
            redirect: None,
        })
    }
}
