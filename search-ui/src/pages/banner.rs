//! `/web/DATE/URL`: the banner, above a frame in which the second origin shows the capture.

use askama::Template;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use url::Url;
use yearbook_archive::{Capture, Prose, Run};

use super::history;
use super::iframe::{self, Source};
use crate::api::memento;
use crate::context::reader::Visit;
use crate::http::csp::Allow;
use crate::http::date_field::DateBox;
use crate::http::error::Problem;
use crate::http::links;
use crate::http::page::{Layout, laid_out};
use crate::http::wayback::{Address, Wanted};
use crate::layout::wording;
use crate::replay::lookup::{Choice, choose};
use crate::server::limits::LOOKUPS;

/// Of a file that browsers do not show, so much text stands in for it.
const MAX_PREVIEW_BYTES: usize = 100_000;

#[derive(Template)]
#[template(path = "pages/banner.html")]
struct Banner<'a> {
    visit: &'a Visit,
    url: Url,
    choice: Option<Choice>,
    /// The nearest captures on either side that say something else.
    previous: Option<Capture>,
    next: Option<Capture>,
    /// The date that the reader asked about, if this capture answers for it.
    on: Option<String>,
}

#[derive(Template)]
#[template(path = "pages/replay_frame.html")]
struct FramedPage<'a> {
    visit: &'a Visit,
    banner: &'a Banner<'a>,
    capture: &'a Capture,
    source: Option<Source>,
    preview: Prose,
}

impl<'a> Banner<'a> {
    fn of(visit: &'a Visit, wanted: &Wanted) -> Result<Self, Problem> {
        let choice = choose(&visit.view, wanted)?;
        let mut banner = Self { visit, url: wanted.url.clone(), choice, previous: None, next: None, on: None };
        if let Some(Choice { capture, .. }) = &banner.choice {
            let runs = visit.view.timeline(&Url::parse(&capture.url).map_err(Problem::internal)?)?.runs;
            if let Some(own) =
                runs.iter().position(|run| run.captures.iter().any(|other| other.location == capture.location))
            {
                banner.previous = runs[..own].last().map(Run::last).cloned();
                banner.next = runs.get(own + 1).map(Run::first).cloned();
            }
        }
        Ok(banner)
    }
}

pub fn show(visit: &Visit, wanted: Wanted, request: &HeaderMap) -> Result<Response, Problem> {
    let mut banner = Banner::of(visit, &wanted)?;
    // All of a capture's address is its URL, so the date can come only from the page that led here.
    let referrer = request.get(header::REFERER).and_then(|referrer| referrer.to_str().ok()?.parse::<Uri>().ok());
    let on = referrer.map(|referrer| DateBox::of(&referrer, "on")).unwrap_or_default();
    let said = on.period.map(|date| visit.view.at(&wanted.url, date)).transpose()?.flatten();
    let answers =
        said.zip(banner.choice.as_ref()).is_some_and(|(said, choice)| said.location == choice.capture.location);
    banner.on = answers.then_some(on.typed);
    let Some(Choice { capture, .. }) = &banner.choice else { return history::absent(visit, &wanted.url) };
    let source = Source::of(visit, capture, Some(&wanted.url))?;
    let mut preview = if source.is_none() { visit.view.prose(capture)? } else { Prose::default() };
    preview.shorten(MAX_PREVIEW_BYTES);
    let headers = [
        Allow::Frames(&visit.replay).header(),
        (memento::DATETIME, memento::http_date(capture.time)),
        (header::LINK, memento::links(visit, &capture.url)),
    ];
    let page = FramedPage { visit, banner: &banner, capture, source, preview };
    Ok((headers, laid_out(Layout::Replay, StatusCode::OK, &banner.url, &page)?).into_response())
}

/// `/banner/DATE/URL`: the banner alone, for when the frame has gone on to another page.
pub async fn alone(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let Address::Capture(wanted) = Address::after("/banner/", &uri)? else {
        return Err(Problem::bad_request("no capture is named"));
    };
    visit.read(&LOOKUPS, move |visit| Ok(Html(Banner::of(&visit, &wanted)?.render()?).into_response())).await
}
