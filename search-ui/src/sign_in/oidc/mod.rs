//! Sign-in with OpenID Connect: the code flow, with PKCE, a state and a nonce that a cookie binds to the browser.

mod protocol;
mod roles;

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;
use yearbook_archive::access::secrets::{is_same_secret, new_secret};

use super::account::start_session;
use crate::access::caller::Caller;
use crate::access::cookies::CookieKind;
use crate::access::sessions::Identity;
use crate::access::settings::Provider;
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::http::links::local_path;
use crate::http::query::parameter;
use protocol::{Client, Failure};

/// The redirect URI that is registered with the provider.
pub const RETURN_PATH: &str = "/account/provider/return";
/// A longer ID token is not kept for the sign-out. By default nginx takes 4 kB for all of a response's headers.
const MAX_HINT_BYTES: usize = 2500;
/// Begins the value of [`CookieKind::IdToken`] while its session lasts, and once that has ended.
const SIGNED_IN: &str = "in.";
const LEAVING: &str = "out.";

/// What the cookie holds while the reader is at the provider.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
    next: String,
}

impl Failure {
    fn log(&self) {
        tracing::warn!("OpenID Connect: {:?}: {}", self.summary, self.cause);
    }
}

impl From<Failure> for HttpError {
    fn from(failure: Failure) -> Self {
        failure.log();
        let text = format!("{}. Try again. The administrator can find the cause in the server's log.", failure.summary);
        Self::new(StatusCode::BAD_GATEWAY, "The sign-in failed", text)
    }
}

impl Provider {
    fn of(app: &AppState) -> Result<&Self, HttpError> {
        app.access.settings.provider.as_ref().ok_or_else(|| {
            HttpError::new(StatusCode::NOT_FOUND, "Page not found", "No OpenID Connect provider is set.")
        })
    }
}

/// Redirects to the provider.
pub async fn begin(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, HttpError> {
    let provider = Provider::of(&app)?;
    let next =
        Some(local_path(&parameter(&uri, "next"))).filter(|next| next.len() < 2000).unwrap_or_else(|| "/".into());
    let attempt = Attempt { state: new_secret(), nonce: new_secret(), verifier: new_secret() + &new_secret(), next };
    let mut url = Client::discover(provider).await?.metadata.authorization_endpoint;
    let scopes = provider.scopes.iter().map(String::as_str).filter(|&scope| scope != "openid");
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", &provider.client_id),
        ("redirect_uri", &caller.pages.join(RETURN_PATH)),
        ("scope", &["openid"].into_iter().chain(scopes).collect::<Vec<_>>().join(" ")),
        ("state", &attempt.state),
        ("nonce", &attempt.nonce),
        ("code_challenge", &BASE64URL_NOPAD.encode(&Sha256::digest(&attempt.verifier))),
        ("code_challenge_method", "S256"),
    ]);
    let cookie = BASE64URL_NOPAD.encode(&serde_json::to_vec(&attempt).map_err(HttpError::internal)?);
    Ok(([CookieKind::Provider.set(&cookie, &caller.pages)], Redirect::to(url.as_str())).into_response())
}

/// Checks the provider's response, and starts a session for someone who has a role.
pub async fn finish(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    request: HeaderMap,
) -> Result<Response, HttpError> {
    let (provider, refusal) =
        (Provider::of(&app)?, |why: String| HttpError::new(StatusCode::FORBIDDEN, "Not signed in", why));
    let attempt = CookieKind::Provider
        .values(&request, &caller.pages)
        .filter_map(|cookie| serde_json::from_slice::<Attempt>(&BASE64URL_NOPAD.decode(cookie.as_bytes()).ok()?).ok())
        .find(|attempt| is_same_secret(&attempt.state, &parameter(&uri, "state")))
        .ok_or_else(|| {
            refusal(
                "This sign-in was not started in this browser, or a newer one has replaced it. Sign in again.".into(),
            )
        })?;
    let code = Some(parameter(&uri, "code")).filter(|code| !code.is_empty());
    let code = code.ok_or_else(|| {
        refusal(format!(
            "The sign-in provider reported an error: {} {}",
            parameter(&uri, "error"),
            parameter(&uri, "error_description")
        ))
    })?;

    let client = Client::discover(provider).await?;
    let tokens = client.redeem(&code, &attempt.verifier, &caller.pages.join(RETURN_PATH)).await?;
    let (mut claims, mut of_user_info) = (client.identify(&tokens, &attempt.nonce).await?, None);
    // AD FS refuses this request. Without it a person has no groups, and so gains nothing.
    if provider.groups(&claims).is_empty() {
        match client.user_info(&tokens, &claims["sub"]).await.inspect_err(Failure::log) {
            Ok(more) => claims.extend(more),
            Err(failure) => of_user_info = Some(failure),
        }
    }
    // People can choose their own names at some providers, so the audit trail gets the subject too.
    let subject = claims["sub"].as_str().unwrap_or_default();
    let name = ["preferred_username", "email", "upn"].iter().find_map(|&claim| claims.get(claim)?.as_str());
    let (name, role) = (name.unwrap_or(subject), provider.roles.of(subject, &provider.groups(&claims)));
    let role = role.ok_or_else(|| refusal(provider.explain_refusal(name, &claims, of_user_info)))?;
    if !app.access.sessions.has_settings(&app.access.revision) {
        return Err(refusal("The archive's settings changed during this sign-in. Sign in again.".into()));
    }
    let identity =
        Identity::vouched_for(format!("{name} (provider's {subject})"), role, subject, &provider.groups(&claims));
    let hint = Some(tokens.id_token.as_str()).filter(|token| token.len() <= MAX_HINT_BYTES).unwrap_or_default();
    let kept = client.metadata.end_session_endpoint.map(|_| format!("{SIGNED_IN}{hint}")).unwrap_or_default();
    let cookies = [CookieKind::Provider.set("", &caller.pages), CookieKind::IdToken.set(&kept, &caller.pages)];
    Ok((AppendHeaders(cookies), start_session(&app, &caller, identity, &attempt.next).await?).into_response())
}

/// For a session that is ending: the cookie that makes [`sign_out_url`] lead on to the provider, if it began there.
pub(super) fn mark_as_leaving(caller: &Caller, request: &HeaderMap) -> Option<(HeaderName, String)> {
    let hint = CookieKind::IdToken.values(request, &caller.pages).find_map(|value| value.strip_prefix(SIGNED_IN))?;
    let is_the_provider_s = caller.session.as_ref().is_some_and(|(session, _)| session.identity.account.is_none());
    Some(
        CookieKind::IdToken
            .set(&if is_the_provider_s { format!("{LEAVING}{hint}") } else { String::new() }, &caller.pages),
    )
}

/// Where someone who has just signed out here does so at the provider. The inner `None` says that it cannot be reached.
///
/// No address to return to is sent, since providers refuse the whole request if that is not registered.
pub(super) async fn sign_out_url(app: &AppState, caller: &Caller, request: &HeaderMap) -> Option<Option<Url>> {
    let hint = CookieKind::IdToken.values(request, &caller.pages).find_map(|value| value.strip_prefix(LEAVING))?;
    let provider = app.access.settings.provider.as_ref()?;
    let Ok(client) = Client::discover(provider).await.inspect_err(Failure::log) else { return Some(None) };
    let mut url = client.metadata.end_session_endpoint.filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let hint = Some(("id_token_hint", hint)).filter(|_| !hint.is_empty());
    url.query_pairs_mut().append_pair("client_id", &provider.client_id).extend_pairs(hint);
    Some(Some(url))
}
