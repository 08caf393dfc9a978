//! Requests with another method than GET. A script's POST gets the answer that was recorded, and nothing is sent on.

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::Response;
use yearbook_formats::http::post::{MAX_BODY_BYTES, lookup_url};

use super::headers::SERVER_TIMING;
use crate::api::memento;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::request::content_type;
use crate::http::wayback::{Modifier, WaybackPath};
use crate::server::limits::LOOKUPS;

/// Replays the capture of a POST's lookup URL: the closest for a script, and only the exact one for `id_`.
pub(crate) async fn answer(
    reader: ReaderContext,
    uri: Uri,
    request: HeaderMap,
    body: Body,
) -> Result<Response, HttpError> {
    let target = match WaybackPath::of(&uri)? {
        WaybackPath::Capture(target) if matches!(target.modifier, Modifier::Data | Modifier::Identity) => target,
        _ => return Err(not_sent()),
    };
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| {
        let why = format!("The archive looks up only whole requests of at most {} MB.", MAX_BODY_BYTES >> 20);
        HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "Nothing was sent", why)
    })?;
    let (is_for_a_script, stated) = (target.modifier == Modifier::Data, content_type(&request).to_string());
    let path = move || target.modifier.path(&target.stamp, lookup_url(&target.url, &stated, &body));
    let path = LOOKUPS.run(reader.client, path).await?;
    let mut response = super::capture(reader, path.parse().map_err(HttpError::bad_request)?, request).await?;
    let headers = response.headers_mut();
    if !is_for_a_script && !headers.contains_key(memento::DATETIME) {
        return Err(not_sent());
    }
    // Memento's links would each repeat the body, and lead nowhere.
    headers.remove(header::LINK);
    headers.append(SERVER_TIMING, HeaderValue::from_static("post"));
    Ok(response)
}

/// Responds with 405.
pub(crate) async fn reject_form(_: ReaderContext) -> HttpError {
    not_sent()
}

/// A crawl never submits a form, so the archive holds no response to one.
fn not_sent() -> HttpError {
    HttpError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "Nothing was sent",
        "Forms on archived pages do not work. The archive has no response to this form.",
    )
}
