//! The error type of all handlers, and its forms as a page, as JSON and as text.

use std::fmt::Display;

use askama::Template;
use axum::http::{HeaderName, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use yearbook_formats::time::BadDate;

use super::page::page;
use crate::crawl_control::ControlError;

/// The seconds that a client is asked to wait when the server is busy.
pub const RETRY_AFTER: &str = "5";

/// A status with a message for the user. As a response, it is an HTML page.
#[derive(Debug, Template)]
#[template(path = "layout/error.html")]
pub struct HttpError {
    pub status: StatusCode,
    pub title: &'static str,
    pub detail: String,
}

impl HttpError {
    /// `title` is the page's heading. JSON and text have only `detail`.
    pub fn new(status: StatusCode, title: &'static str, detail: impl Display) -> Self {
        Self { status, title, detail: detail.to_string() }
    }

    /// A 400: something in the request is invalid.
    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "The request is not valid", detail)
    }

    /// A 403: the caller may not do this.
    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Access denied", detail)
    }

    /// A limit of the server has been reached, and the same request may succeed soon.
    pub fn busy() -> Self {
        let advice = "The archive has too many requests of this kind at the moment. Try again in a few seconds.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The archive is busy", advice)
    }

    /// Whether the client should try again.
    pub fn is_temporary(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    fn retry_after(&self) -> Option<[(HeaderName, &'static str); 1]> {
        self.is_temporary().then_some([(header::RETRY_AFTER, RETRY_AFTER)])
    }

    /// As a line of plain text.
    pub fn as_text(&self) -> Response {
        (self.status, self.retry_after(), format!("{}\n", self.detail)).into_response()
    }

    /// As `{"error": …}`.
    pub fn as_json(&self) -> Response {
        (self.status, self.retry_after(), axum::Json(serde_json::json!({ "error": self.detail }))).into_response()
    }

    /// As JSON for a path under `/api/`, and as a page for any other.
    pub fn respond_to(self, uri: &Uri) -> Response {
        if uri.path().starts_with("/api/") { self.as_json() } else { self.into_response() }
    }

    /// A 500. The cause is logged too.
    pub fn internal(error: impl Display) -> Self {
        tracing::error!("{error}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The archive could not be read",
            format!("{error}. To check the archive for damage, an administrator can run: yearbook verify"),
        )
    }
}

impl From<yearbook_archive::error::Error> for HttpError {
    fn from(error: yearbook_archive::error::Error) -> Self {
        if matches!(error, yearbook_archive::error::Error::TooBroad) {
            Self::bad_request(error)
        } else if let Some(why) = error.reason_for_closing() {
            Self::new(StatusCode::SERVICE_UNAVAILABLE, "The archive is temporarily unavailable", why)
        } else {
            Self::internal(error)
        }
    }
}

impl ControlError {
    /// 400 if the curator's input caused it, and 500 otherwise.
    pub(crate) fn status(&self) -> StatusCode {
        if self.is_input_error { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR }
    }
}

impl From<ControlError> for HttpError {
    fn from(error: ControlError) -> Self {
        Self::new(error.status(), "The action failed", format!("{}. Fix this, then try again.", error.message))
    }
}

impl From<askama::Error> for HttpError {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}

impl From<BadDate> for HttpError {
    fn from(error: BadDate) -> Self {
        Self::bad_request(error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let page = page(self.status, self.title, &self).unwrap_or_else(|_| self.status.into_response());
        (self.retry_after(), page).into_response()
    }
}
