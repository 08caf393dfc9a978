//! `/api/takedowns`, for a curator's scripts.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::access::caller::Caller;
use crate::api::takedown_request::TakedownRequest;
use crate::context::state::AppState;
use crate::http::error::HttpError;

/// The takedowns and releases that are in force, as JSON.
pub async fn list(State(app): State<Arc<AppState>>) -> Response {
    app.archive
        .rules
        .in_force()
        .map_or_else(|error| HttpError::from(error).as_json(), |in_force| Json(&in_force.rules).into_response())
}

/// Executes the request in the JSON body.
pub async fn change(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    body: Bytes,
) -> Response {
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return HttpError::bad_request("the fields go in the JSON body, and not in the address").as_json();
    }
    let work = move || {
        serde_json::from_slice::<TakedownRequest>(&body)
            .map_err(HttpError::bad_request)?
            .execute(&app.archive, caller.name())
    };
    match tokio::task::spawn_blocking(work).await.map_err(HttpError::internal).flatten() {
        Ok(done) => Json(done).into_response(),
        Err(error) => error.as_json(),
    }
}
