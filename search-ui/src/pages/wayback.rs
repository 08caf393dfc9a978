//! `/web/…` on the pages origin: passes each form of Wayback URL to the page or API that serves it.

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::query::history::When;
use yearbook_formats::time::Period;

use super::{banner, history};
use crate::api::{cdx, memento};
use crate::context::reader::ReaderContext;
use crate::http::date_field::DateField;
use crate::http::error::HttpError;
use crate::http::wayback::{Modifier, WaybackPath};
use crate::server::limits::LOOKUPS;

/// Dispatches on what follows `/web/`.
pub async fn dispatch(reader: ReaderContext, uri: Uri, request: HeaderMap) -> Result<Response, HttpError> {
    match WaybackPath::of(&uri)? {
        WaybackPath::Capture(target)
            if target.modifier == Modifier::Banner && target.stamp.when == When::Nearest(Period::ALWAYS) =>
        {
            let time_gate = move |reader| {
                memento::time_gate(&reader, &target.url, &request)?
                    .map_or_else(|| history::not_archived(&reader, &target.url, &DateField::default()), Ok)
            };
            reader.run(&LOOKUPS, time_gate).await
        }
        WaybackPath::TimeMap(format, url) if format == "link" => {
            reader.run(&LOOKUPS, move |reader| memento::time_map(&reader, &url)).await
        }
        WaybackPath::TimeMap(format, url) => cdx::time_map(reader, &url, &format).await,
        WaybackPath::Capture(target) if target.modifier == Modifier::Banner => {
            reader.run(&LOOKUPS, move |reader| banner::show(&reader, &target)).await
        }
        WaybackPath::Capture(target) => Ok(Redirect::temporary(&reader.to_replay(&target.path())).into_response()),
        WaybackPath::History(url, period) => {
            reader.run(&LOOKUPS, move |reader| history::of_url(&reader, &url, period, &Uri::default())).await
        }
        WaybackPath::Prefix(prefix) => {
            reader.run(&LOOKUPS, move |reader| history::under_prefix(&reader, &prefix, &DateField::default())).await
        }
    }
}
