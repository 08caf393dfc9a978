//! A request that cannot be answered as asked, and the page that says why.

use std::fmt::Display;

use askama::Template;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use yearbook_archive::BadDate;

use crate::frame;

#[derive(Debug, Template)]
#[template(path = "problem.html")]
pub struct Problem {
    pub status: StatusCode,
    title: &'static str,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, title: &'static str, detail: impl Display) -> Self {
        Self { status, title, detail: detail.to_string() }
    }

    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "That cannot be looked up", detail)
    }

    pub fn as_json(&self) -> Response {
        (self.status, axum::Json(serde_json::json!({ "error": self.detail }))).into_response()
    }

    /// In the form that the address is answered in.
    pub fn answer_to(self, uri: &Uri) -> Response {
        if uri.path().starts_with("/api/") { self.as_json() } else { self.into_response() }
    }

    pub fn internal(fault: impl Display) -> Self {
        tracing::error!("{fault}");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The archive could not be read",
            format!("{fault}. To find any damage, run: yearbook verify"),
        )
    }
}

impl From<yearbook_archive::Error> for Problem {
    fn from(fault: yearbook_archive::Error) -> Self {
        if matches!(fault, yearbook_archive::Error::TooBroad) {
            Self::bad_request(fault)
        } else if let Some(why) = fault.closure() {
            Self::new(StatusCode::SERVICE_UNAVAILABLE, "The archive is closed for now", why)
        } else {
            Self::internal(fault)
        }
    }
}

impl From<askama::Error> for Problem {
    fn from(fault: askama::Error) -> Self {
        Self::internal(fault)
    }
}

impl From<BadDate> for Problem {
    fn from(fault: BadDate) -> Self {
        Self::bad_request(fault)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        frame::page(self.status, self.title, &self).unwrap_or_else(|_| self.status.into_response())
    }
}
