//! Requests with another method than GET.

use axum::http::StatusCode;

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;

/// Responds with 405. A crawl never submits a form, so the archive holds no response to one.
pub(crate) async fn reject_form(_: ReaderContext) -> HttpError {
    HttpError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "Nothing was sent",
        "Forms on archived pages do not work. The archive has no response to this form.",
    )
}
