//! The second origin: captures, as they were or with their URLs led back into the archive.

mod body;
mod download;
mod headers;
pub(crate) mod lookup;
mod range;
mod rewrite;
pub mod script;

use std::io;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::markup::{Content, Format};
use yearbook_archive::{Capture, Message, UrlSummary};

use crate::access::caller::Caller;
use crate::access::cookies::Cookie;
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::page::page;
use crate::http::request::wants_a_page;
use crate::http::wayback::{Address, Modifier, Wanted};
use crate::replay::script::{Kind, Script};
use crate::server::limits::{LARGE_MARKUP, LARGE_SCRIPTS, LARGE_SOURCE_BYTES, MADE_CODE, REPLAY};
use crate::server::queue::Queue;
use crate::server::stream::{self, Responder};
use body::{Body, treatment};
use lookup::{Choice, choose};
use rewrite::Rewriter;

/// Stands in the frame where there is no archived page to show.
#[derive(Template)]
#[template(path = "replay/placeholder.html")]
struct StandIn<'a> {
    wanted: &'a Wanted,
    /// The capture of a file that is not a page. `None` if the URL is not archived.
    file: Option<&'a Capture>,
    near: Vec<UrlSummary>,
    /// The same address on the first origin. A new tab on another site has lost the reader's pass.
    front: Option<String>,
}

/// In place of an answer, as an extension of an empty response: the capture is large, and belongs in this queue.
#[derive(Clone)]
struct Deferred(&'static Queue);

pub(crate) async fn capture(visit: Visit, uri: Uri, request: HeaderMap) -> Result<Response, Problem> {
    let wanted = match Address::of(&uri)? {
        Address::Capture(wanted) if wanted.modifier != Modifier::Banner => wanted,
        _ => return Ok(Redirect::temporary(&visit.pages.join(&uri.to_string())).into_response()),
    };
    // It would outlive the page, and answer for the archive from then on.
    if request.contains_key("service-worker") {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "Not replayed",
            "Archived service workers are never installed.",
        ));
    }
    let asked = Arc::new((visit, wanted, request));
    let attempt = |queue, may_be_large| {
        let asked = asked.clone();
        stream::respond(queue, asked.0.client, move |responder| {
            let (visit, wanted, request) = &*asked;
            replay(visit, wanted, request, may_be_large, responder)
        })
    };
    let response = attempt(&REPLAY, false).await?;
    match response.extensions().get() {
        Some(&Deferred(queue)) => attempt(queue, true).await,
        None => Ok(response),
    }
}

/// The same behind a ticket. A document is sent on to its plain address with a pass, so that no archived script sees
/// the ticket and all that it loads is admitted.
pub(crate) async fn with_ticket(
    visit: Visit,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    request: HeaderMap,
) -> Result<Response, Problem> {
    let target = uri
        .path_and_query()
        .and_then(|target| target.as_str().splitn(5, '/').nth(4))
        .filter(|rest| rest.starts_with("web/"));
    let target = format!("/{}", target.ok_or_else(|| Problem::bad_request("no capture is named"))?);
    let inner: Uri = target.parse().map_err(Problem::bad_request)?;
    let pass = caller.session.map(|(session, _)| [Cookie::Pass.set(&session.pass, &visit.replay)]);
    // A program may ask for HTML too, and keep no cookie. What is not rewritten runs no script.
    let is_a_browser = request.contains_key("upgrade-insecure-requests") || is_navigation(&request);
    let is_inert = matches!(Address::of(&inner), Ok(Address::Capture(wanted)) if wanted.modifier == Modifier::Identity);
    if wants_a_page(&request) && (is_a_browser || !is_inert) {
        return Ok((pass, Redirect::temporary(&target)).into_response());
    }
    let behind_the_ticket = visit.to_replay("");
    let mut response = capture(visit, inner, request).await?;
    // So must an archived redirect be followed.
    let onward =
        response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).filter(|to| to.starts_with("/web/"));
    let onward = onward.map(|to| behind_the_ticket + to);
    headers::set(response.headers_mut(), header::LOCATION, onward);
    Ok((pass, response).into_response())
}

/// A crawl never sends a form, so nothing holds its answer.
pub(crate) async fn sent_form(_: Visit) -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "Nothing was sent",
        "An archived page cannot send anything, and the archive holds no answer to this form.",
    )
}

/// Rewrites code that a replayed script has made. It reads and changes nothing.
pub(crate) async fn made_code(visit: Visit, uri: Uri, source: String) -> Result<Response, Problem> {
    let Address::Capture(page) = Address::after("/_yearbook/rewrite/", &uri)? else {
        return Err(Problem::bad_request("no page is named"));
    };
    let script = Script { url: page.url, date: page.date, kind: Kind::Plain, source };
    let queue = if script.source.len() > LARGE_SOURCE_BYTES { &LARGE_SCRIPTS } else { &MADE_CODE };
    let code =
        visit.read(queue, move |_| Ok(script.rewritten()?.as_deref().map_or(script.source, String::from))).await?;
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], code).into_response())
}

/// A path from the root that rewriting never saw. The page that asked tells which site and date are meant.
pub(crate) async fn stray(visit: Visit, uri: Uri, request: HeaderMap) -> Redirect {
    let meant = || {
        let referrer = request.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
        let Ok(Address::Capture(page)) = Address::of(&referrer) else { return None };
        let modifier = if is_navigation(&request) { Modifier::Page } else { Modifier::Object };
        Some(modifier.path(&page.date, page.url.join(&uri.to_string()).ok()?))
    };
    Redirect::temporary(&meant().unwrap_or_else(|| visit.pages.join("/")))
}

fn is_navigation(request: &HeaderMap) -> bool {
    request.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate")
}

fn is_top_level(request: &HeaderMap) -> bool {
    request.get("sec-fetch-dest").is_some_and(|destination| destination == "document")
}

fn replay(
    visit: &Visit,
    wanted: &Wanted,
    request: &HeaderMap,
    may_be_large: bool,
    responder: &mut Responder,
) -> Result<(), Problem> {
    let stand_in = |status, file: Option<&Capture>| {
        let near = if file.is_none() && is_navigation(request) { visit.view.near(&wanted.url)? } else { Vec::new() };
        let front = is_top_level(request).then(|| visit.pages.join(&Modifier::Banner.path(&wanted.date, &wanted.url)));
        let mut headers = headers::confining(visit, wanted);
        headers::set(&mut headers, headers::SERVER_TIMING, file.is_none().then_some("capture;desc=none"));
        let title = file.map_or("Not in the archive", |file| &file.url);
        Ok::<_, Problem>((headers, page(status, title, &StandIn { wanted, file, near, front })?).into_response())
    };
    let Some(Choice { capture, .. }) = choose(&visit.view, wanted)? else {
        responder.whole(stand_in(StatusCode::NOT_FOUND, None)?);
        return Ok(());
    };
    // A file cannot tell the banner that a link has led to it, so a small page does that in its place.
    let in_frame = request.get("sec-fetch-dest").is_some_and(|destination| destination == "iframe");
    let is_linked = in_frame && wanted.modifier == Modifier::Page && !capture.is_page();
    // Browsers show no PDF within a sandboxed page, so there it becomes a link.
    let is_within_a_page = is_navigation(request)
        && !is_top_level(request)
        && request.get("sec-fetch-site").is_some_and(|site| site == "same-origin");
    if capture.is_success() && (is_linked || (is_within_a_page && &*capture.media_type == "application/pdf")) {
        responder.whole(stand_in(StatusCode::OK, Some(&capture))?);
        return Ok(());
    }
    let url = Url::parse(&capture.url).map_err(Problem::internal)?;
    if let Some(respelt) = respelt(visit, wanted, &capture, &url).filter(|_| is_navigation(request)) {
        responder.whole(Redirect::temporary(&respelt.path()).into_response());
        return Ok(());
    }

    let (message, format) = (visit.view.open(&capture)?, treatment(wanted, &capture));
    let mut rewriter = Rewriter::new(wanted, &capture, &message.head, format == Some(Format::Html));
    let (status, headers) = headers::replayed(visit, wanted, &capture, &message.head, &url, &mut rewriter);
    // A browser must ask each time, so that what is taken down is gone. Only the body need not be sent again.
    let tag = headers::tag(wanted, &capture);
    if status.is_success() && request.get_all(header::IF_NONE_MATCH).iter().any(|own| own == &tag) {
        responder.whole((StatusCode::NOT_MODIFIED, headers::for_not_modified(headers)).into_response());
        return Ok(());
    }
    let body = Body { wanted, capture: &capture, url: &url, status, headers, responder };
    let written = match format {
        Some(format) => {
            let Message { head, payload } = message;
            let content = match may_be_large {
                true => Content::open(&head, payload).map(Some),
                false => body::open_within(LARGE_SOURCE_BYTES, &head, payload, capture.size),
            };
            content.and_then(|content| match content {
                Some(content) => body.rewritten(format, &head, content, &mut rewriter),
                None => {
                    let queue = if format == Format::Script { &LARGE_SCRIPTS } else { &LARGE_MARKUP };
                    body.responder.whole(Extension(Deferred(queue)).into_response());
                    Ok(())
                }
            })
        }
        None => body.unchanged(message, request, &tag),
    };
    match written {
        Err(fault) if fault.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::internal(format!("the capture of {url} cannot be read to its end: {fault}")))
        }
        _ => rewriter.problem.map_or(Ok(()), Err),
    }
}

/// A page's scripts take its URL from the address, so that must be spelt as the capture's is, if it can be.
fn respelt(visit: &Visit, wanted: &Wanted, capture: &Capture, captured: &Url) -> Option<Wanted> {
    let mut url = captured.clone();
    url.set_query(wanted.url.query());
    let respelt = Some(Wanted { url, ..wanted.clone() })
        .filter(|respelt| respelt != wanted && wanted.modifier != Modifier::Identity)?;
    choose(&visit.view, &respelt).ok()?.filter(|choice| choice.capture.location == capture.location).map(|_| respelt)
}
