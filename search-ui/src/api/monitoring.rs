//! `/healthz` and `/metrics`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use yearbook_archive::access::rules::Department;
use yearbook_archive::access::view::Reader;

use crate::access::caller::Caller;
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::server::limits::METRICS;

/// `/healthz`. It needs no sign-in, so it gives no detail.
pub async fn health(State(app): State<Arc<AppState>>) -> Response {
    match tokio::task::spawn_blocking(move || app.crawl_control.is_healthy()).await {
        Ok(true) => "ok\n".into_response(),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "failing; run: yearbook status\n").into_response(),
    }
}

/// `/metrics`, for staff only.
pub async fn metrics(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
) -> Result<Response, HttpError> {
    if !matches!(caller.reader, Some(Reader::Staff | Reader::Member)) {
        return Err(HttpError::forbidden("Sign in, or send an API token."));
    }
    let (rules, address) = (app.archive.rules.in_force().ok(), caller.address);
    // Monitoring must work when no view can be had, so it asks the rules.
    let is_shown = move |collection: &str| {
        let is_open = |own: &Department| !own.is_restricted || own.is_read_by(caller.principals());
        caller.reader == Some(Reader::Staff)
            || rules.as_ref().is_some_and(|rules| rules.rules.departments.get(collection).is_none_or(is_open))
    };
    let text = METRICS.run(address.into(), move || app.crawl_control.metrics(&is_shown)).await??;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
