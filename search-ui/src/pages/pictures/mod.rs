//! Pictures for our own pages: `/screenshot/TIME/URL`, `/replay-screenshot/TIME/URL`, and [`thumbnails`].
//!
//! This origin serves only JPEG and PNG from the archive, under a type that is told from the bytes.

mod cache;
pub mod thumbnails;

use std::fmt::Display;

use axum::body::Bytes;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use url::Url;
use yearbook_archive::access::screenshots::{Screenshot, Shot};
use yearbook_archive::access::view::View;
use yearbook_archive::query::history;
use yearbook_extract::pictures::{MAX_PICTURE_BYTES, screenshot_type};
use yearbook_formats::time::{Period, Timestamp};

use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::wayback::WaybackPath;
use crate::server::limits::SCREENSHOTS;

const THUMBNAIL: &str = "/thumbnail/";
const SCREENSHOT_THUMBNAIL: &str = "/screenshot-thumbnail/";

/// Where the thumbnail of a captured picture is.
pub fn thumbnail_path(time: &Timestamp, url: impl Display) -> String {
    format!("{THUMBNAIL}{time}/{url}")
}

/// Where the thumbnail of a screenshot is.
pub fn screenshot_thumbnail_path(screenshot: &Screenshot) -> String {
    format!("{SCREENSHOT_THUMBNAIL}{}/{}", screenshot.capture.time, screenshot.capture.url)
}

/// `/screenshot/TIME/URL`: the page as the crawl's browser saw it.
pub async fn screenshot(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    in_full(reader, target("/screenshot/", &uri)?, Shot::Capture).await
}

/// `/replay-screenshot/TIME/URL`: the page as it replayed, if that was found to be broken.
pub async fn replay_screenshot(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    in_full(reader, target("/replay-screenshot/", &uri)?, Shot::Replay).await
}

async fn in_full(reader: ReaderContext, (url, period): (Url, Period), shot: Shot) -> Result<Response, HttpError> {
    let read = move |reader: ReaderContext| {
        let bytes = reader.view.read_screenshot(&screenshot_for(&reader.view, &url, period, shot)?)?;
        let media_type = screenshot_type(&bytes).filter(|_| bytes.len() as u64 <= MAX_PICTURE_BYTES);
        Ok(image(media_type.ok_or_else(not_found)?, bytes.into()))
    };
    reader.run(&SCREENSHOTS, read).await
}

fn target(route: &str, uri: &Uri) -> Result<(Url, Period), HttpError> {
    match WaybackPath::after(route, uri)? {
        WaybackPath::Capture(target) => Ok((target.url, target.stamp.when.period())),
        _ => Err(HttpError::bad_request(format!("The address must have the form {route}TIME/URL."))),
    }
}

/// The one that stands for the last capture by the end of a period. An exact time must be that of a capture.
fn screenshot_for(view: &View, url: &Url, period: Period, shot: Shot) -> Result<Screenshot, HttpError> {
    let time = if period.from == period.to {
        view.captures(url)?.iter().map(|capture| capture.time).find(|time| *time == period.to)
    } else {
        history::as_of(view, url, period.to)?.map(|state| state.capture.time)
    };
    view.screenshots(url)?.standing(time.ok_or_else(not_found)?, shot)?.ok_or_else(not_found)
}

fn not_found() -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, "No picture", "The archive has no such picture to show.")
}

fn image(media_type: &'static str, file: Bytes) -> Response {
    ([(header::CONTENT_TYPE, media_type), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], file).into_response()
}
