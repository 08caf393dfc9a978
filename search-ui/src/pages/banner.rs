//! `/web/DATE/URL`: the banner, above a frame in which the replay origin shows the capture.

use askama::Template;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use url::Url;
use yearbook_archive::query::history::Run;
use yearbook_archive::query::history::{capture_at, timeline};
use yearbook_archive::query::plain_text::{PlainText, plain_text};
use yearbook_archive::store::capture::Capture;

use super::history;
use super::iframe::{self, FrameSource};
use crate::api::memento;
use crate::context::reader::ReaderContext;
use crate::http::csp::Allow;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::{Layout, page_in_layout};
use crate::http::wayback::{CaptureRequest, WaybackPath};
use crate::layout::wording;
use crate::replay::lookup::{CaptureMatch, find_capture};
use crate::server::limits::LOOKUPS;

/// How much text is shown of a file that browsers cannot display.
const MAX_PREVIEW_BYTES: usize = 100_000;

#[derive(Template)]
#[template(path = "pages/banner.html")]
struct Banner<'a> {
    reader: &'a ReaderContext,
    url: Url,
    matched: Option<CaptureMatch>,
    /// The nearest captures on either side whose content differs.
    previous: Option<Capture>,
    next: Option<Capture>,
    /// The date that the reader entered, if this is the capture for that date.
    on: Option<String>,
}

#[derive(Template)]
#[template(path = "pages/replay_frame.html")]
struct ReplayFramePage<'a> {
    reader: &'a ReaderContext,
    banner: &'a Banner<'a>,
    capture: &'a Capture,
    source: Option<FrameSource>,
    preview: PlainText,
}

impl<'a> Banner<'a> {
    fn of(reader: &'a ReaderContext, target: &CaptureRequest) -> Result<Self, HttpError> {
        let matched = find_capture(&reader.view, target)?;
        let mut banner = Self { reader, url: target.url.clone(), matched, previous: None, next: None, on: None };
        if let Some(CaptureMatch { capture, .. }) = &banner.matched {
            let runs = timeline(&reader.view, &Url::parse(&capture.url).map_err(HttpError::internal)?)?.runs;
            if let Some(position) =
                runs.iter().position(|run| run.captures.iter().any(|other| other.location == capture.location))
            {
                banner.previous = runs[..position].last().map(Run::last).cloned();
                banner.next = runs.get(position + 1).map(Run::first).cloned();
            }
        }
        Ok(banner)
    }
}

/// The whole page. For a URL without captures, it is a 404 that lists nearby URLs.
pub fn show(reader: &ReaderContext, target: CaptureRequest, request: &HeaderMap) -> Result<Response, HttpError> {
    let mut banner = Banner::of(reader, &target)?;
    // All of a capture's address is its URL, so the date can come only from the page that led here.
    let referrer = request.get(header::REFERER).and_then(|referrer| referrer.to_str().ok()?.parse::<Uri>().ok());
    let on = referrer.map(|referrer| DateField::of(&referrer, "on")).unwrap_or_default();
    let statement = on.period.map(|date| capture_at(&reader.view, &target.url, date)).transpose()?.flatten();
    let is_for_that_date = statement
        .zip(banner.matched.as_ref())
        .is_some_and(|(statement, matched)| statement.location == matched.capture.location);
    banner.on = is_for_that_date.then_some(on.input);
    let Some(CaptureMatch { capture, .. }) = &banner.matched else { return history::not_archived(reader, &target.url) };
    let source = FrameSource::of(reader, capture, Some(&target.url))?;
    let mut preview = if source.is_none() { plain_text(&reader.view, capture)? } else { PlainText::default() };
    preview.shorten(MAX_PREVIEW_BYTES);
    let headers = [
        Allow::Frames(&reader.replay).header(),
        (memento::DATETIME, memento::http_date(capture.time)),
        (header::LINK, memento::links(reader, &capture.url)),
    ];
    let page = ReplayFramePage { reader, banner: &banner, capture, source, preview };
    Ok((headers, page_in_layout(Layout::Replay, StatusCode::OK, &banner.url, &page)?).into_response())
}

/// `/banner/DATE/URL`: the banner alone, for when the frame has gone on to another page.
pub async fn alone(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let WaybackPath::Capture(target) = WaybackPath::after("/banner/", &uri)? else {
        return Err(HttpError::bad_request("no capture is named"));
    };
    reader.run(&LOOKUPS, move |reader| Ok(Html(Banner::of(&reader, &target)?.render()?).into_response())).await
}
