//! The first origin's pages, rendered on the server. Templates escape all that they are given.

pub mod banner;
mod calendar;
pub mod changes;
pub mod compare;
pub mod evidence;
pub mod history;
mod home;
mod iframe;
pub mod last_capture;
pub mod research;
mod search;
pub mod site_tree;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use crate::api::{cdx, memento};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::wayback::{Address, Modifier};
use crate::server::limits::LOOKUPS;
pub use home::home;
pub use search::{search, search_api};

/// The Content-Security-Policy of our own pages.
pub const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn web(visit: Visit, uri: Uri, request: HeaderMap) -> Result<Response, Problem> {
    match Address::of(&uri)? {
        Address::Capture(wanted) if wanted.modifier == Modifier::Banner && wanted.date.is_empty() => {
            let gate = move |visit| {
                memento::time_gate(&visit, &wanted.url, &request)?
                    .map_or_else(|| history::absent(&visit, &wanted.url), Ok)
            };
            visit.read(&LOOKUPS, gate).await
        }
        Address::TimeMap(format, url) if format == "link" => {
            visit.read(&LOOKUPS, move |visit| memento::time_map(&visit, &url)).await
        }
        Address::TimeMap(format, url) => cdx::time_map(visit, &url, &format).await,
        Address::Capture(wanted) if wanted.modifier == Modifier::Banner => {
            visit.read(&LOOKUPS, move |visit| banner::show(&visit, wanted, &request)).await
        }
        Address::Capture(wanted) => Ok(Redirect::temporary(&visit.to_replay(&wanted.path())).into_response()),
        Address::History(url, period) => {
            visit.read(&LOOKUPS, move |visit| history::of_url(&visit, &url, period, &Uri::default())).await
        }
        Address::Prefix(prefix) => visit.read(&LOOKUPS, move |visit| history::under_prefix(&visit, &prefix)).await,
    }
}

pub async fn not_found() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "No such page", "Start from the home page, and search for words or an address.")
}
