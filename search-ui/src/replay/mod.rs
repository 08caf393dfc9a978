//! The second origin: captures, as they were or with their URLs led back into the archive.

mod headers;
mod rewrite;
mod stream;

use std::io::{self, Write};

use askama::Template;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::markup::{self, Base, Content, Format, MAX_SOURCE_BYTES};
use yearbook_archive::{Capture, Message};

use crate::address::{Address, Modifier, Wanted};
use crate::problem::Problem;
use crate::visit::Visit;
use rewrite::Rewriter;
use stream::Responder;

/// Stands in the frame where there is no archived page to show.
#[derive(Template)]
#[template(path = "stand_in.html")]
struct StandIn<'a> {
    url: &'a Url,
    /// The capture of a file that is not a page. `None` if the URL is not archived.
    file: Option<&'a Capture>,
}

pub async fn capture(visit: Visit, uri: Uri, request: HeaderMap) -> Result<Response, Problem> {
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
    let in_frame = request.get("sec-fetch-dest").is_some_and(|destination| destination == "iframe");
    stream::respond(move |responder| replay(&visit, &wanted, in_frame, responder)).await
}

/// A path from the root that a script built, and that rewriting therefore never saw. The page that asked tells which
/// site and date are meant.
pub async fn stray(visit: Visit, uri: Uri, request: HeaderMap) -> Redirect {
    let meant = || {
        let referrer = request.get(header::REFERER)?.to_str().ok()?.parse().ok()?;
        let Ok(Address::Capture(page)) = Address::of(&referrer) else { return None };
        Some(Modifier::Page.path(&page.date, page.url.join(&uri.to_string()).ok()?))
    };
    Redirect::temporary(&meant().unwrap_or_else(|| visit.pages.join("/")))
}

fn replay(visit: &Visit, wanted: &Wanted, in_frame: bool, responder: &mut Responder) -> Result<(), Problem> {
    let stand_in =
        |status, file| Ok::<_, Problem>((status, Html(StandIn { url: &wanted.url, file }.render()?)).into_response());
    // A redirect to its own key is chosen only when what it leads to was never captured.
    let Some(capture) =
        visit.view.nearest(&wanted.url, wanted.period)?.filter(|capture| !capture.redirects_to_itself())
    else {
        responder.whole(stand_in(StatusCode::NOT_FOUND, None)?);
        return Ok(());
    };
    // A file cannot tell the banner that a link has led to it, so a small page does that in its place.
    if in_frame && wanted.modifier == Modifier::Page && capture.is_success() && !capture.is_page() {
        responder.whole(stand_in(StatusCode::OK, Some(&capture))?);
        return Ok(());
    }

    let Message { head, mut payload } = visit.view.open(&capture)?;
    let url = Url::parse(&capture.url).map_err(Problem::internal)?;
    let mut rewriter = Rewriter::new(wanted, &capture);
    let (status, mut headers) = headers::replayed(visit, wanted, &capture, &head, &Base::new(&url), &mut rewriter);
    let is_markup = matches!(Format::named(&capture.media_type), None | Some(Format::Html | Format::Css));
    let written = if wanted.modifier == Modifier::Identity || !is_markup {
        headers::add_unchanged_body(&mut headers, &head, capture.size);
        io::copy(&mut payload, &mut responder.stream(status, headers)).map(drop)
    } else {
        let mut content = Content::open(&head, payload)
            .map_err(|fault| Problem::internal(format!("the capture of {url} cannot be decoded: {fault}")))?;
        let mut with_type = |media_type: &str, charset: &str| {
            headers::set(&mut headers, header::CONTENT_TYPE, Some(format!("{media_type}; charset={charset}")));
            responder.stream(status, std::mem::take(&mut headers))
        };
        match content.format {
            Format::Html => {
                let media_type = if capture.media_type.contains("xhtml") { &capture.media_type } else { "text/html" };
                let mut body = with_type(media_type, content.charset.name());
                markup::walk_html(content, &url, &mut rewriter, &mut body)
            }
            Format::Css => {
                let css = content.into_text(MAX_SOURCE_BYTES);
                with_type("text/css", "utf-8")
                    .write_all(markup::walk_css(&css, &Base::new(&url), &mut rewriter).unwrap_or(css).as_bytes())
            }
            _ => io::copy(&mut content, &mut responder.stream(status, headers)).map(drop),
        }
    };
    match written {
        Err(fault) if fault.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::internal(format!("the capture of {url} ends early: {fault}")))
        }
        _ => Ok(()),
    }
}
