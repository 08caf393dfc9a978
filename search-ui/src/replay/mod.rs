//! The replay origin: captures, either unchanged or with their URLs rewritten to point into the archive.

mod bodies;
mod body;
mod cache;
mod client_tag;
mod download;
mod echo;
mod headers;
pub(crate) mod lookup;
mod placeholder;
mod playlist;
pub(crate) mod post;
mod range;
pub(crate) mod retired;
mod rewrite;
pub mod script;
mod script_headers;

use std::io;
use std::sync::Arc;

use axum::Extension;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::query::history::{Match, When};
use yearbook_archive::query::listing;
use yearbook_archive::store::capture::Capture;
use yearbook_archive::store::payload::Message;
use yearbook_extract::markup::Content;
use yearbook_formats::media::FileType;

use crate::access::caller::Caller;
use crate::access::cookies::CookieKind;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::request::accepts_html;
use crate::http::stamp::Stamp;
use crate::http::wayback::{CaptureRequest, Modifier, WaybackPath};
use crate::replay::script::{Script, ScriptKind};
use crate::server::limits::{GENERATED_CODE, LARGE_MARKUP, LARGE_SCRIPTS, LARGE_SOURCE_BYTES, REPLAY};
use crate::server::queue::Queue;
use crate::server::stream::{self, Responder};
use bodies::Slot;
use body::{ReplayBody, Syntax};
use client_tag::ClientTag;
use lookup::find_capture;
use placeholder::{Placeholder, Subject};
use rewrite::Rewriter;

/// An extension of an empty response, which means: the capture is large, so retry it in this queue.
#[derive(Clone)]
struct Deferred(&'static Queue);

/// Replays a capture. Any other Wayback path is redirected to the pages origin.
pub(crate) async fn capture(reader: ReaderContext, uri: Uri, request: HeaderMap) -> Result<Response, HttpError> {
    let target = match WaybackPath::of(&uri)? {
        WaybackPath::Capture(target) if target.modifier != Modifier::Banner => target,
        _ => return Ok(Redirect::temporary(&reader.pages.join(&uri.to_string())).into_response()),
    };
    // It would outlive the page, and intercept the archive's requests from then on.
    if request.contains_key("service-worker") {
        return Err(HttpError::new(
            StatusCode::FORBIDDEN,
            "Not replayed",
            "Archived service workers are never installed.",
        ));
    }
    let shared = Arc::new((reader, target, request));
    let attempt = |queue, may_be_large| {
        let shared = shared.clone();
        stream::respond(queue, shared.0.client, move |responder| {
            let (reader, target, request) = &*shared;
            replay(reader, target, request, may_be_large, responder)
        })
    };
    let response = attempt(&REPLAY, false).await?;
    match response.extensions().get() {
        Some(&Deferred(queue)) => attempt(queue, true).await,
        None => Ok(response),
    }
}

/// Replays a capture behind a ticket. A document is redirected to its plain URL with the replay cookie set, so that no
/// archived script sees the ticket and all its resources are authorised.
pub(crate) async fn with_ticket(
    reader: ReaderContext,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    request: HeaderMap,
) -> Result<Response, HttpError> {
    let inner_path = uri
        .path_and_query()
        .and_then(|inner_path| inner_path.as_str().splitn(5, '/').nth(4))
        .filter(|rest| rest.starts_with("web/"));
    let inner_path = format!("/{}", inner_path.ok_or_else(|| HttpError::bad_request("no capture is named"))?);
    let inner: Uri = inner_path.parse().map_err(HttpError::bad_request)?;
    let replay_token =
        caller.session.map(|(session, _)| [CookieKind::Replay.set(&session.replay_token, &reader.replay)]);
    // A program may ask for HTML too, and keep no cookie. What is not rewritten runs no script.
    let is_inert =
        matches!(WaybackPath::of(&inner), Ok(WaybackPath::Capture(target)) if target.modifier == Modifier::Identity);
    if accepts_html(&request) && (is_a_browser_going_there(&request) || !is_inert) {
        return Ok((replay_token, Redirect::temporary(&inner_path)).into_response());
    }
    let behind_the_ticket = reader.to_replay("");
    let mut response = capture(reader, inner, request).await?;
    // An archived redirect must be followed behind the ticket too.
    let onward =
        response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).filter(|to| to.starts_with("/web/"));
    let onward = onward.map(|to| behind_the_ticket + to);
    headers::set(response.headers_mut(), header::LOCATION, onward);
    Ok((replay_token, response).into_response())
}

/// Rewrites code that a replayed script has generated, as for `eval`. It reads and changes nothing in the archive.
pub(crate) async fn rewrite_generated_code(
    reader: ReaderContext,
    uri: Uri,
    source: String,
) -> Result<Response, HttpError> {
    let WaybackPath::Capture(page) = WaybackPath::after("/_yearbook/rewrite/", &uri)? else {
        return Err(HttpError::bad_request("no page is named"));
    };
    let script = Script { url: page.url, date: page.stamp.to_string(), kind: ScriptKind::Plain, source };
    let queue = if script.source.len() > LARGE_SOURCE_BYTES { &LARGE_SCRIPTS } else { &GENERATED_CODE };
    let code =
        reader.run(queue, move |_| Ok(script.rewritten()?.as_deref().map_or(script.source, String::from))).await?;
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], code).into_response())
}

/// The fallback, for a root-relative URL that rewriting missed. The `Referer` shows which site and date are meant.
pub(crate) async fn redirect_by_referrer(reader: ReaderContext, uri: Uri, request: HeaderMap) -> Redirect {
    let meant = || {
        let referrer = request.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
        let Ok(WaybackPath::Capture(page)) = WaybackPath::of(&referrer) else { return None };
        let modifier = if is_navigation(&request) { Modifier::Page } else { Modifier::Object };
        Some(modifier.path(&page.stamp, page.url.join(&uri.to_string()).ok()?))
    };
    Redirect::temporary(&meant().unwrap_or_else(|| reader.pages.join("/")))
}

fn is_navigation(request: &HeaderMap) -> bool {
    request.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate")
}

/// Browsers send no `Sec-Fetch-` headers over plain HTTP, except to loopback.
fn is_a_browser_going_there(request: &HeaderMap) -> bool {
    request.contains_key("upgrade-insecure-requests") || is_navigation(request)
}

/// Whether a replayed page loads it into a frame, an `object` or an `embed`.
fn is_within_a_page(reader: &ReaderContext, target: &CaptureRequest, request: &HeaderMap) -> bool {
    let is_ours = |referrer: &[u8]| referrer.starts_with(reader.replay.join("/").as_bytes());
    match request.get("sec-fetch-site") {
        _ if matches!(target.modifier, Modifier::Data | Modifier::Pdf) => false,
        Some(site) => site == "same-origin" && is_navigation(request) && !is_top_level(request),
        None => {
            matches!(target.modifier, Modifier::Frame | Modifier::Object)
                && request.get(header::REFERER).is_some_and(|referrer| is_ours(referrer.as_bytes()))
        }
    }
}

fn is_top_level(request: &HeaderMap) -> bool {
    request.get("sec-fetch-dest").is_some_and(|destination| destination == "document")
}

fn replay(
    reader: &ReaderContext,
    target: &CaptureRequest,
    request: &HeaderMap,
    may_be_large: bool,
    responder: &mut Responder,
) -> Result<(), HttpError> {
    // A link that is opened in a new tab gets its banner, which tells whether the page is of the reader's time.
    let keeps_time = target.modifier == Modifier::Page && !matches!(target.stamp.when, When::Nearest(_));
    let under_banner = || reader.pages.join(&Modifier::Banner.path(Stamp::of(target.stamp.when), &target.url));
    if keeps_time && is_top_level(request) {
        responder.whole(Redirect::temporary(&under_banner()).into_response());
        return Ok(());
    }
    let Some(Match { capture, substitution }) = find_capture(reader, target)? else {
        let near = if is_navigation(request) { listing::near(&reader.view, &target.url)? } else { Vec::new() };
        let subject = Subject::Missing { near, pages_url: is_top_level(request).then(under_banner) };
        responder.whole(Placeholder { target, stamp: target.stamp.linked(), subject }.response(reader)?);
        return Ok(());
    };
    let shown_as = || address_bar_stamp(reader, target.stamp.when, &capture);
    let placeholder = |subject| Placeholder { target, stamp: shown_as(), subject }.response(reader);
    let syntax = Syntax::of(target, &capture);
    // A file cannot notify the banner that a link has led to it, so a placeholder page does.
    let in_frame = request.get("sec-fetch-dest").is_some_and(|destination| destination == "iframe");
    let is_linked = in_frame && target.modifier == Modifier::Page && !capture.is_page();
    if capture.is_success() && capture.file_type() == FileType::Pdf && is_within_a_page(reader, target, request) {
        responder.whole(placeholder(Subject::pdf(reader, &capture)?)?);
        return Ok(());
    }
    if capture.is_success() && is_linked {
        responder.whole(placeholder(Subject::File(&capture))?);
        return Ok(());
    }
    if is_linked && capture.status >= 400 && syntax != Some(Syntax::Html) {
        responder.whole(placeholder(Subject::error(reader, &capture)?)?);
        return Ok(());
    }
    // The page's resources are chosen by its time, which must therefore be in its address.
    if keeps_time && !capture.is_redirect() && target.stamp.page != Some(capture.time) {
        let path = target.modifier.path(target.stamp.within(capture.time), &target.url);
        responder.whole(Redirect::temporary(&path).into_response());
        return Ok(());
    }
    let url = Url::parse(&capture.url).map_err(HttpError::internal)?;
    if let Some(respelled) = respelled(reader, target, &capture, &url).filter(|_| is_navigation(request)) {
        responder.whole(Redirect::temporary(&respelled.path()).into_response());
        return Ok(());
    }

    let message = reader.view.records().open(&capture)?;
    let client_tag = || ClientTag::new(reader, &capture, &message.head, shown_as());
    let client = (syntax == Some(Syntax::Html)).then(client_tag).transpose()?.map(|tag| tag.to_string());
    let slot = Slot::new(&reader.view, target, &capture, client.as_deref())?;
    let mut rewriter = Rewriter::new(target, client);
    let (status, mut headers) = headers::replayed(reader, target, &capture, &message.head, &url, &mut rewriter);
    if substitution.is_some() {
        headers.append(headers::SERVER_TIMING, HeaderValue::from_static("closest"));
    }
    if let Some(location) = headers.get(header::LOCATION).filter(|_| status.is_redirection()) {
        let is_a_document = matches!(target.modifier, Modifier::Page | Modifier::Frame);
        if is_a_document && is_a_browser_going_there(request) && script_headers::cookies(&message.head).next().is_some()
        {
            let mut client = client_tag()?;
            client.redirect = Some(String::from_utf8_lossy(location.as_bytes()).into());
            responder.whole(placeholder(Subject::Redirect(client.into()))?);
            return Ok(());
        }
        if script_headers::wants_the_redirect(request) {
            responder.whole((StatusCode::NO_CONTENT, [(header::CACHE_CONTROL, "no-store")], headers).into_response());
            return Ok(());
        }
    }
    // A browser must revalidate each time, so that a takedown applies at once. Only the body need not be sent again.
    let tag = headers::tag(target, &capture);
    if status.is_success() && request.get_all(header::IF_NONE_MATCH).iter().any(|candidate| candidate == &tag) {
        responder.whole((StatusCode::NOT_MODIFIED, headers::for_not_modified(headers)).into_response());
        return Ok(());
    }
    if let Some(answer) = substitution.and_then(|_| echo::updated(reader, target, &capture, &url)) {
        responder.whole((status, headers, answer).into_response());
        return Ok(());
    }
    let body =
        ReplayBody { view: &reader.view, target, capture: &capture, url: &url, status, headers, responder, slot };
    let written = match (syntax, body.slot.get()) {
        (None, kept) => body.unchanged(message, kept, request, &tag),
        (Some(_), Some(kept)) => {
            body.whole(kept);
            Ok(())
        }
        (Some(syntax), None) => {
            let Message { head, payload } = message;
            let content = match may_be_large {
                true => Content::open(&head, payload).map(Some),
                false => body::open_within(LARGE_SOURCE_BYTES, &head, payload, capture.size),
            };
            content.and_then(|content| match content {
                Some(content) => body.rewritten(syntax, &head, content, &mut rewriter),
                None => {
                    let queue = if syntax == Syntax::Script { &LARGE_SCRIPTS } else { &LARGE_MARKUP };
                    body.responder.whole(Extension(Deferred(queue)).into_response());
                    Ok(())
                }
            })
        }
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(HttpError::internal(format!("the capture of {url} cannot be read to its end: {error}")))
        }
        _ => rewriter.error.map_or(Ok(()), Err),
    }
}

/// The stamp that shows a capture again and keeps the reader's time. A capture's own second implies its crawl.
fn address_bar_stamp(reader: &ReaderContext, when: When, capture: &Capture) -> Stamp {
    match when {
        When::Nearest(_) | When::In(_) if when.includes(&reader.view, capture) => reader.stamp_of(capture),
        _ => Stamp::of(when),
    }
}

/// A page's scripts take its URL from the address, so that must be spelt as the capture's is, if it can be.
fn respelled(
    reader: &ReaderContext,
    target: &CaptureRequest,
    capture: &Capture,
    captured: &Url,
) -> Option<CaptureRequest> {
    let mut url = captured.clone();
    url.set_query(target.url.query());
    let respelled = Some(CaptureRequest { url, ..target.clone() })
        .filter(|respelled| respelled != target && target.modifier != Modifier::Identity)?;
    find_capture(reader, &respelled)
        .ok()?
        .filter(|matched| matched.capture.location == capture.location)
        .map(|_| respelled)
}
