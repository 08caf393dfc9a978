//! `/web/DATE/URL`: the banner, above a frame in which the second origin shows the capture.
//!
//! The frame is what keeps a replayed page in the archive. Its sandbox forbids pop-ups and steering the top window,
//! and this page's `frame-src` forbids the frame itself to go anywhere else.

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use yearbook_archive::{Capture, Period};

use super::{Form, POLICY, history, render};
use crate::address::{Modifier, Wanted};
use crate::problem::Problem;
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "banner.html")]
struct BannerPage {
    capture: Capture,
    source: String,
    sandboxed: bool,
}

pub fn show(visit: &Visit, Wanted { url, period, .. }: Wanted) -> Result<Response, Problem> {
    let Some(capture) = visit.view.nearest(&url, period)? else {
        return history::of_url(visit, &url, Period::ALWAYS, Form { q: url.to_string(), ..Form::default() });
    };
    // Browsers show no PDF in a sandbox. The viewer runs none of the archived site's scripts.
    let sandboxed = !(capture.is_success() && &*capture.media_type == "application/pdf");
    let modifier = if capture.is_success() && !capture.is_page() { Modifier::Frame } else { Modifier::Page };
    let source = visit.replay.join(&modifier.path(capture.time, &capture.url));
    let policy = format!("{POLICY}; frame-src {}; frame-ancestors 'none'", visit.replay.as_source());
    Ok((
        [(header::CONTENT_SECURITY_POLICY, policy)],
        render(StatusCode::OK, &BannerPage { capture, source, sandboxed })?,
    )
        .into_response())
}
