//! `/web/…` on the pages origin: passes each form of Wayback URL to the page or API that serves it.

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use super::{banner, history};
use crate::api::{cdx, memento};
use crate::context::reader::Visit;
use crate::http::error::Problem;
use crate::http::wayback::{Address, Modifier};
use crate::server::limits::LOOKUPS;

/// Dispatches on what follows `/web/`.
pub async fn dispatch(visit: Visit, uri: Uri, request: HeaderMap) -> Result<Response, Problem> {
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
