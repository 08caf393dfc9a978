//! `/healthz` and `/metrics`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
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
    let text = METRICS.run(caller.address.into(), move || app.crawl_control.metrics()).await??;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
