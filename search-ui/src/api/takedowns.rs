//! `/api/takedowns`, for a curator's scripts.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::access::caller::Caller;
use crate::api::takedown_request::Request;
use crate::context::state::Site;
use crate::http::error::Problem;

pub async fn list(State(site): State<Arc<Site>>) -> Response {
    site.archive.rules().map_or_else(|fault| Problem::from(fault).as_json(), |own| Json(&own.rules).into_response())
}

pub async fn change(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    body: Bytes,
) -> Response {
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return Problem::bad_request("the fields go in the JSON body, and not in the address").as_json();
    }
    let work = move || {
        serde_json::from_slice::<Request>(&body).map_err(Problem::bad_request)?.carry_out(&site.archive, caller.name())
    };
    match tokio::task::spawn_blocking(work).await.map_err(Problem::internal).flatten() {
        Ok(done) => Json(done).into_response(),
        Err(problem) => problem.as_json(),
    }
}
