//! `/last/URL`: where a live site's 404 page sends a visitor, to the last capture that had content.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::query::history::{When, last_content};
use yearbook_formats::surt::parse_typed_url;
use yearbook_formats::time::Period;

use super::history;
use crate::context::reader::ReaderContext;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::stamp::Stamp;
use crate::http::wayback::{CaptureRequest, Modifier};
use crate::replay::lookup::find_capture;
use crate::server::limits::LOOKUPS;

/// Redirects to the capture, or responds with 404.
pub async fn last(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let url = named(uri.path_and_query().and_then(|target| target.as_str().strip_prefix("/last/")))?;
    reader.run(&LOOKUPS, move |reader| send_on(&reader, url)).await
}

/// `/last/`: a static 404 page cannot name the missing URL, but the browser's `Referer` does. The URL is first put into
/// the path, where it survives a sign-in.
pub async fn referred(request: HeaderMap) -> Result<Redirect, HttpError> {
    Ok(Redirect::to(&format!("/last/{}", named(request.get(header::REFERER).and_then(|url| url.to_str().ok()))?)))
}

fn named(url: Option<&str>) -> Result<Url, HttpError> {
    let advice = "This link does not say which page was missing. Search for its address from the home page.";
    url.and_then(parse_typed_url).ok_or_else(|| HttpError::bad_request(advice))
}

fn send_on(reader: &ReaderContext, url: Url) -> Result<Response, HttpError> {
    let target = CaptureRequest { stamp: Stamp::of(When::Nearest(Period::ALWAYS)), modifier: Modifier::Banner, url };
    // As it was captured, without any tracker's parameters.
    let captured = find_capture(reader, &target)?.and_then(|matched| Url::parse(&matched.capture.url).ok());
    match last_content(&reader.view, captured.as_ref().unwrap_or(&target.url))? {
        Some(content) => Ok((StatusCode::FOUND, [(header::LOCATION, reader.link_to(&content))]).into_response()),
        None => history::not_archived(reader, &target.url, &DateField::default()),
    }
}
