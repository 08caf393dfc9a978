//! `/healthz` and `/metrics`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use yearbook_archive::Reader;

use crate::access::caller::Caller;
use crate::context::state::Site;
use crate::http::error::Problem;
use crate::server::limits::METRICS;

/// Anyone may ask, so it gives no detail.
pub async fn health(State(site): State<Arc<Site>>) -> Response {
    match tokio::task::spawn_blocking(move || site.steering.is_well()).await {
        Ok(true) => "ok\n".into_response(),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "failing; run: yearbook status\n").into_response(),
    }
}

pub async fn metrics(State(site): State<Arc<Site>>, Extension(caller): Extension<Caller>) -> Result<Response, Problem> {
    if caller.reader != Some(Reader::Staff) {
        return Err(Problem::forbidden("Sign in, or send an API token."));
    }
    let text = METRICS.run(caller.address.into(), move || site.steering.metrics()).await??;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
