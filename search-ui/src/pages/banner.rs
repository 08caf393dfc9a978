//! `/web/DATE/URL`: the banner, above a frame in which the second origin shows the capture.
//!
//! The frame is what keeps a replayed page in the archive. Its sandbox forbids pop-ups and steering the top window,
//! and this page's `frame-src` forbids the frame itself to go anywhere else.

use askama::Template;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use url::Url;
use yearbook_archive::{Capture, Change, Period};

use super::{Form, POLICY, history, render};
use crate::address::{Address, Modifier, Wanted};
use crate::api::memento;
use crate::problem::Problem;
use crate::replay::choice::{Choice, choose};
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "banner.html")]
struct Banner {
    url: Url,
    choice: Option<Choice>,
    /// The nearest captures on either side that differ from this one.
    previous: Option<Capture>,
    next: Option<Capture>,
}

#[derive(Template)]
#[template(path = "framed.html")]
struct FramedPage<'a> {
    banner: &'a Banner,
    source: String,
    sandboxed: bool,
}

impl Banner {
    fn of(visit: &Visit, wanted: &Wanted) -> Result<Self, Problem> {
        let mut banner =
            Self { url: wanted.url.clone(), choice: choose(&visit.view, wanted)?, previous: None, next: None };
        if let Some(Choice { capture, .. }) = &banner.choice {
            let history = visit.view.history(&Url::parse(&capture.url).map_err(Problem::internal)?)?;
            let differs = |other: &&Capture| other.is_conclusive() && other.change_since(capture) == Change::Changed;
            banner.previous = history.iter().filter(|other| other.time < capture.time).rfind(differs).cloned();
            banner.next = history.iter().filter(|other| other.time > capture.time).find(differs).cloned();
        }
        Ok(banner)
    }
}

pub fn show(visit: &Visit, wanted: Wanted) -> Result<Response, Problem> {
    let banner = Banner::of(visit, &wanted)?;
    let Some(Choice { capture, .. }) = &banner.choice else {
        return history::of_url(
            visit,
            &wanted.url,
            Period::ALWAYS,
            Form { q: wanted.url.to_string(), ..Form::default() },
        );
    };
    // Browsers show no PDF in a sandbox. The viewer runs none of the archived site's scripts.
    let sandboxed = !(capture.is_success() && &*capture.media_type == "application/pdf");
    let modifier = if capture.is_success() && !capture.is_page() { Modifier::Frame } else { Modifier::Page };
    let mut shown = Url::parse(&capture.url).map_err(Problem::internal)?;
    shown.set_query(wanted.url.query());
    let source = visit.to_replay(&modifier.path(capture.time, shown));
    let headers = [
        (
            header::CONTENT_SECURITY_POLICY,
            format!("{POLICY}; connect-src 'self'; frame-src {}", visit.replay.as_source()),
        ),
        (memento::DATETIME, memento::http_date(capture.time)),
        (header::LINK, memento::links(visit, &capture.url)),
    ];
    Ok((headers, render(StatusCode::OK, &FramedPage { banner: &banner, source, sandboxed })?).into_response())
}

/// `/banner/DATE/URL`: the banner alone, for when the frame has gone on to another page.
pub async fn alone(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let Address::Capture(wanted) = Address::after("/banner/", &uri)? else {
        return Err(Problem::bad_request("no capture is named"));
    };
    visit.read(move |visit| render(StatusCode::OK, &Banner::of(&visit, &wanted)?)).await
}
