//! `/thumbnail/TIME/URL` and `/screenshot-thumbnail/TIME/URL`: small versions of a picture and of a screenshot.

use std::io::Read;

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::screenshots::{Screenshot, Shot};
use yearbook_archive::access::view::View;
use yearbook_archive::query::history::{self, Preference};
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::payload::Message;
use yearbook_extract::pictures::{self, Framing, MAX_PICTURE_BYTES, PictureError};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::http;

use super::cache::{self, Made};
use super::{SCREENSHOT_THUMBNAIL, THUMBNAIL, image, not_found, screenshot_for, target};
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::wayback::Modifier;
use crate::layout::assets::{ASSET_VERSION, NO_PICTURE};
use crate::server::limits::{LOOKUPS, THUMBNAILS};

/// A picture that only a browser can decode, such as an SVG, is its own thumbnail up to this size.
const MAX_PASSED_ON_BYTES: u64 = 1 << 20;

/// What a thumbnail is made from.
enum Source {
    Picture(Capture),
    Screenshot(Screenshot),
}

/// `/thumbnail/TIME/URL`.
pub async fn of_picture(reader: ReaderContext, uri: Uri, request: HeaderMap) -> Result<Response, HttpError> {
    let (url, period) = target(THUMBNAIL, &uri)?;
    let find = move |view: &View| {
        let found = history::nearest(view, &url, period, Preference::Success)?;
        found.filter(Capture::is_success).map(Source::Picture).ok_or_else(not_found)
    };
    respond(reader, &request, find).await
}

/// `/screenshot-thumbnail/TIME/URL`.
pub async fn of_screenshot(reader: ReaderContext, uri: Uri, request: HeaderMap) -> Result<Response, HttpError> {
    let (url, period) = target(SCREENSHOT_THUMBNAIL, &uri)?;
    let find = move |view: &View| screenshot_for(view, &url, period, Shot::Capture).map(Source::Screenshot);
    respond(reader, &request, find).await
}

/// The source is looked up for every request, so a takedown applies at once. Only decoding waits in its own queue.
async fn respond(
    reader: ReaderContext,
    request: &HeaderMap,
    find: impl FnOnce(&View) -> Result<Source, HttpError> + Send + 'static,
) -> Result<Response, HttpError> {
    let look_up = |reader: ReaderContext| {
        let source = find(&reader.view)?;
        Ok((source.key(&reader.view), source, reader))
    };
    let (key, source, reader) = reader.run(&LOOKUPS, look_up).await?;
    let tag = format!("\"{:x}\"", fingerprint(&[key.as_bytes(), &ASSET_VERSION.to_le_bytes()]));
    if request.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response());
    }
    let original = match &source {
        Source::Picture(capture) if capture.size <= MAX_PASSED_ON_BYTES && capture.media_type.starts_with("image/") => {
            Some(reader.to_replay(&Modifier::Image.path(capture.time, &capture.url)))
        }
        _ => None,
    };
    let made = match cache::get(&key) {
        Some(made) => made,
        None => reader.run(&THUMBNAILS, move |reader| Ok(source.make(&reader.view, key))).await?,
    };
    Ok(match (made, original) {
        (Ok((media_type, file)), _) => ([(header::ETAG, tag)], image(media_type, file)).into_response(),
        (Err(PictureError::OtherFormat), Some(original)) => Redirect::temporary(&original).into_response(),
        (Err(_), _) => image("image/svg+xml", NO_PICTURE.into()),
    })
}

impl Source {
    /// The same for the same payload, at any URL and time.
    fn key(&self, view: &View) -> String {
        match self {
            Self::Picture(capture) => view.records().payload_identity(capture),
            Self::Screenshot(screenshot) => format!("{:?}", screenshot.location()),
        }
    }

    /// A record that cannot be read is not remembered as broken, since it may be repaired.
    fn make(&self, view: &View, key: String) -> Made {
        // Another reader may have asked for it first.
        if let Some(made) = cache::get(&key) {
            return made;
        }
        let (bytes, framing) = match self {
            Self::Picture(capture) if capture.size > MAX_PICTURE_BYTES => return Err(PictureError::TooLarge),
            Self::Picture(capture) => (content(view, capture), Framing::Whole),
            Self::Screenshot(screenshot) => (view.read_screenshot(screenshot).ok(), Framing::Window),
        };
        let made = pictures::thumbnail(&bytes.ok_or(PictureError::Broken)?, framing);
        let made = made.map(|thumbnail| (thumbnail.media_type, thumbnail.bytes.into_boxed_slice().into()));
        cache::insert(key, made.clone());
        made
    }
}

fn content(view: &View, capture: &Capture) -> Option<Vec<u8>> {
    let (Message { head, payload }, mut bytes) = (view.records().open(capture).ok()?, Vec::new());
    http::decode(&head, payload).ok()?.take(MAX_PICTURE_BYTES + 1).read_to_end(&mut bytes).ok().map(|_| bytes)
}
