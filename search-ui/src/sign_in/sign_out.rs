//! `/account/sign-out`, and its step on the replay origin.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use yearbook_archive::access::secrets::new_secret;

use super::oidc;
use crate::access::caller::Caller;
use crate::access::cookies::CookieKind;
use crate::context::state::AppState;
use crate::http::error::HttpError;

/// The route on the replay origin that a sign-out passes through.
pub const SIGNED_OUT_PATH: &str = "/_yearbook/signed-out";

/// Ends the session, on both origins.
pub async fn sign_out(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    request: HeaderMap,
) -> Result<Response, HttpError> {
    let leaving = oidc::mark_as_leaving(&caller, &request);
    if let Some((session, _)) = caller.session {
        let sessions = app.access.sessions.clone();
        tokio::task::spawn_blocking(move || sessions.end(&session)).await.map_err(HttpError::internal)?;
    }
    // The replay origin may have a host of its own, which needs the mark too.
    let next = app
        .access
        .settings
        .replay_url
        .as_ref()
        .map_or_else(|| "/account".into(), |_| caller.replay.join(SIGNED_OUT_PATH));
    let cookies = [CookieKind::Session.set("", &caller.pages), CookieKind::SignedOut.set(&new_secret(), &caller.pages)];
    Ok((AppendHeaders(cookies.into_iter().chain(leaving)), Redirect::to(&next)).into_response())
}

/// Marks a sign-out on the replay origin, and leads back. It ends nothing, so an archived script gains nothing here.
pub async fn signed_out(Extension(caller): Extension<Caller>) -> impl IntoResponse {
    ([CookieKind::SignedOut.set(&new_secret(), &caller.replay)], Redirect::to(&caller.pages.join("/account")))
}
