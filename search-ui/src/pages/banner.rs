//! `/web/DATE/URL`: the banner, above a frame in which the replay origin shows the capture.

use askama::Template;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use url::Url;
use yearbook_archive::query::history::{Match, Run, Substitution, When, timeline};
use yearbook_archive::query::plain_text::{PlainText, plain_text};
use yearbook_archive::store::capture::{Capture, Obstacle};
use yearbook_formats::time::Period;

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
use crate::replay::lookup::find_capture;
use crate::server::limits::LOOKUPS;

/// How much text is shown of a file that browsers cannot display.
const MAX_PREVIEW_BYTES: usize = 100_000;

#[derive(Template)]
#[template(path = "pages/banner.html")]
struct Banner<'a> {
    reader: &'a ReaderContext,
    url: Url,
    matched: Option<Match>,
    /// The nearest captures on either side whose content differs.
    previous: Option<Capture>,
    next: Option<Capture>,
    when: When,
    /// The date that the reader has asked for.
    on: DateField,
}

#[derive(Template)]
#[template(path = "pages/replay_frame.html")]
struct ReplayFramePage<'a> {
    reader: &'a ReaderContext,
    banner: &'a Banner<'a>,
    capture: Option<&'a Capture>,
    source: Option<FrameSource>,
    preview: PlainText,
}

impl<'a> Banner<'a> {
    fn of(reader: &'a ReaderContext, target: &CaptureRequest) -> Result<Self, HttpError> {
        let matched = find_capture(reader, target)?;
        let (when, on) = (target.stamp.when, DateField::asked(target.stamp.when));
        let mut banner = Self { reader, url: target.url.clone(), matched, previous: None, next: None, when, on };
        if let Some(Match { capture, substitution }) = &banner.matched {
            let runs = timeline(&reader.view, &Url::parse(&capture.url).map_err(HttpError::internal)?)?.runs;
            if let Some(position) =
                runs.iter().position(|run| run.captures.iter().any(|other| other.location == capture.location))
            {
                banner.previous = runs[..position].last().map(Run::last).cloned();
                // The redirect to the archive would show this very capture again.
                let is_news = |next: &&Capture| !matches!(substitution, Some(Substitution::LastContent(time)) if next.time <= *time);
                banner.next = runs[position + 1..].iter().map(Run::first).find(is_news).cloned();
            }
        }
        Ok(banner)
    }

    /// Why the capture is not the URL's own for that time, if it is not.
    fn note(&self) -> Option<&'static str> {
        Some(match self.matched.as_ref()?.substitution? {
            Substitution::OtherParameters => "Captured under other tracking or session parameters",
            Substitution::Closest => "Captured for another screen or time",
            Substitution::WithoutQuery => "Captured without the query",
            Substitution::LastContent(_) => "Its last content before it redirected to the archive",
        })
    }

    /// What the reader must know of a capture that is from after their date or crawl.
    fn warning(&self) -> Option<String> {
        let later = self.outsider().filter(|capture| capture.time > self.when.period().to)?;
        let time = match self.when {
            When::On(date) => date.name(),
            _ => format!("the crawl of {}", self.when.period().to.date()),
        };
        Some(format!(
            "The archive has no usable copy of this page from {time} or before. It is shown as it was later, on {}.",
            later.time.date()
        ))
    }

    /// The date of the reader's crawl, if the capture is from before it.
    fn missed_by(&self) -> Option<String> {
        let time = self.when.period().to;
        self.outsider().filter(|capture| capture.time <= time && self.note().is_none()).map(|_| time.date())
    }

    fn outsider(&self) -> Option<&Capture> {
        Some(&self.matched.as_ref()?.capture).filter(|capture| !self.when.includes(&self.reader.view, capture))
    }
}

/// The whole page. For a URL without captures, it is a 404 that lists nearby URLs.
pub fn show(reader: &ReaderContext, target: &CaptureRequest) -> Result<Response, HttpError> {
    let banner = Banner::of(reader, target)?;
    let Some(Match { capture, substitution }) = &banner.matched else {
        if target.stamp.page.is_none() {
            return history::not_archived(reader, &target.url, &banner.on);
        }
        // A link in the frame led here. The browser's history is the frame's, so without one Back would do nothing.
        let source = Some(FrameSource::missing(reader, target));
        let page = ReplayFramePage { reader, banner: &banner, capture: None, source, preview: PlainText::default() };
        let page = page_in_layout(Layout::Replay, StatusCode::NOT_FOUND, "Not in the archive", &page)?;
        return Ok(([Allow::Frames(&reader.replay).header()], page).into_response());
    };
    let when = match (banner.when, substitution) {
        // The rest of a retired site is shown as it was left too.
        (When::Nearest(_), Some(Substitution::LastContent(redirected))) => When::On(Period::at(*redirected)),
        (when, _) => when,
    };
    let source = FrameSource::keeping(reader, capture, when, Some(&target.url))?;
    let mut preview = if source.is_none() { plain_text(&reader.view, capture)? } else { PlainText::default() };
    preview.shorten(MAX_PREVIEW_BYTES);
    let headers = [
        Allow::Frames(&reader.replay).header(),
        (memento::DATETIME, memento::http_date(capture.time)),
        (header::LINK, memento::links(reader, &capture.url)),
    ];
    let page = ReplayFramePage { reader, banner: &banner, capture: Some(capture), source, preview };
    Ok((headers, page_in_layout(Layout::Replay, StatusCode::OK, &banner.url, &page)?).into_response())
}

/// `/banner/DATE/URL`: the banner alone, for when the frame has gone on to another page.
pub async fn alone(reader: ReaderContext, uri: Uri) -> Result<Response, HttpError> {
    let WaybackPath::Capture(target) = WaybackPath::after("/banner/", &uri)? else {
        return Err(HttpError::bad_request("no capture is named"));
    };
    reader.run(&LOOKUPS, move |reader| Ok(Html(Banner::of(&reader, &target)?.render()?).into_response())).await
}
