//! `/last/URL`: where a live site's 404 page sends a visitor, to the last capture that had content.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use url::Url;
use yearbook_archive::{Period, parse_typed_url};

use super::history;
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::wayback::{Modifier, Wanted};
use crate::replay::lookup::choose;
use crate::server::limits::LOOKUPS;

pub async fn last(visit: Visit, uri: Uri) -> Result<Response, Problem> {
    let url = named(uri.path_and_query().and_then(|target| target.as_str().strip_prefix("/last/")))?;
    visit.read(&LOOKUPS, move |visit| send_on(&visit, url)).await
}

/// `/last/`: a page that is one file for all missing addresses cannot name its own, but the browser can. The name goes
/// into the address first, where it outlasts a sign-in.
pub async fn referred(request: HeaderMap) -> Result<Redirect, Problem> {
    Ok(Redirect::to(&format!("/last/{}", named(request.get(header::REFERER).and_then(|url| url.to_str().ok()))?)))
}

fn named(url: Option<&str>) -> Result<Url, Problem> {
    let advice = "This link does not say which page was missing. Search for its address from the home page.";
    url.and_then(parse_typed_url).ok_or_else(|| Problem::bad_request(advice))
}

fn send_on(visit: &Visit, url: Url) -> Result<Response, Problem> {
    let view = &visit.view;
    let wanted = Wanted { date: String::new(), period: Period::ALWAYS, modifier: Modifier::Banner, url };
    // As it was captured, without any tracker's parameters; and else where it last redirected to.
    let captured = choose(view, &wanted)?.and_then(|choice| Url::parse(&choice.capture.url).ok());
    for said in view.followed(captured.as_ref().unwrap_or(&wanted.url), Period::ALWAYS.to)? {
        if let Some(good) = view.last_good(&Url::parse(&said.capture.url).map_err(Problem::internal)?)? {
            return Ok((StatusCode::FOUND, [(header::LOCATION, visit.link_to(&good))]).into_response());
        }
    }
    history::absent(visit, &wanted.url)
}
