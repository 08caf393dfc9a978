//! The pages that the frame shows when there is no archived page. Unlike a file, they tell the banner where it is.

use std::io::Read;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use yearbook_archive::index::captures::UrlSummary;
use yearbook_archive::query::plain_text::{PlainText, plain_text};
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::payload::Message;
use yearbook_formats::http;

use super::client_tag::ClientTag;
use super::headers;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::page::page;
use crate::http::stamp::Stamp;
use crate::http::wayback::{CaptureRequest, Modifier};

/// How much is quoted of an error that is no page.
const MAX_QUOTED_BYTES: u64 = 20_000;
/// How much text stands in for a PDF where no viewer covers it.
const MAX_PDF_TEXT_BYTES: usize = 100_000;

/// What the frame has come to.
pub enum Subject<'a> {
    /// A URL that is not archived.
    Missing {
        near: Vec<UrlSummary>,
        /// The same address on the pages origin. A new tab on another site has lost the reader's replay token.
        pages_url: Option<String>,
    },
    /// A file that is not a page.
    File(&'a Capture),
    /// A PDF within a page, with the start of its text. The banner lays a viewer over it.
    Pdf(&'a Capture, Box<PlainText>),
    /// A redirect that sets cookies. Only the client can store those, so it is the client that follows it.
    Redirect(Box<ClientTag>),
    /// An error that is not a page, with the start of its text.
    Error(&'a Capture, String),
}

impl<'a> Subject<'a> {
    /// It reads the file's text.
    pub fn pdf(reader: &ReaderContext, capture: &'a Capture) -> Result<Self, HttpError> {
        let mut text = plain_text(&reader.view, capture)?;
        text.shorten(MAX_PDF_TEXT_BYTES);
        Ok(Self::Pdf(capture, text.into()))
    }

    /// For an error in plain text, JSON or the like.
    pub fn error(reader: &ReaderContext, capture: &'a Capture) -> Result<Self, HttpError> {
        let (Message { head, payload }, mut start) = (reader.view.records().open(capture)?, Vec::new());
        // Whatever could be read is quoted.
        drop(http::decode(&head, payload).and_then(|body| body.take(MAX_QUOTED_BYTES).read_to_end(&mut start)));
        Ok(Self::Error(
            capture,
            if start.contains(&0) { String::new() } else { String::from_utf8_lossy(&start).into() },
        ))
    }
}

/// Shown in the frame instead of an archived page.
#[derive(Template)]
#[template(path = "replay/placeholder.html")]
pub struct Placeholder<'a> {
    pub target: &'a CaptureRequest,
    /// For the address bar.
    pub stamp: Stamp,
    pub subject: Subject<'a>,
}

impl Placeholder<'_> {
    /// It has an error's own status.
    pub fn response(&self, reader: &ReaderContext) -> Result<Response, HttpError> {
        let mut headers = headers::sandbox_policy(reader, self.target);
        let (status, title) = match self.subject {
            Subject::Missing { .. } => {
                headers::set(&mut headers, headers::SERVER_TIMING, Some("capture;desc=none"));
                // A script would put our page into its own.
                if self.target.modifier == Modifier::Data {
                    return Ok((StatusCode::NOT_FOUND, headers).into_response());
                }
                (StatusCode::NOT_FOUND, "Not in the archive")
            }
            Subject::File(file) | Subject::Pdf(file, _) => (StatusCode::OK, &*file.url),
            Subject::Redirect(_) => (StatusCode::OK, "Redirect"),
            Subject::Error(error, _) => (StatusCode::from_u16(error.status).unwrap_or(StatusCode::OK), &*error.url),
        };
        Ok((headers, page(status, title, self)?).into_response())
    }
}
