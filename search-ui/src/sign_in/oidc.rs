//! Sign-in with OpenID Connect: the code flow, with PKCE, a state and a nonce that a cookie binds to the browser.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use data_encoding::BASE64URL_NOPAD;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreGenderClaim, CoreProviderMetadata};
use openidconnect::{
    AdditionalClaims, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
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

/// The redirect URI that is registered with the provider.
pub const RETURN_PATH: &str = "/account/provider/return";
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the cookie holds while the reader is at the provider.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
    next: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(HashMap<String, Value>);

impl AdditionalClaims for OtherClaims {}

fn failure(error: impl std::error::Error) -> HttpError {
    let causes: Vec<String> = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    tracing::warn!("a sign-in with the provider failed: {:?}", causes.join(": "));
    HttpError::new(
        StatusCode::BAD_GATEWAY,
        "The sign-in failed",
        format!("{error}. Try again. The administrator can find the cause in the server's log."),
    )
}

impl Provider {
    fn of(app: &AppState) -> Result<&Self, HttpError> {
        app.access.settings.provider.as_ref().ok_or_else(|| {
            HttpError::new(StatusCode::NOT_FOUND, "Page not found", "No OpenID Connect provider is set.")
        })
    }

    fn sender(
        &self,
    ) -> impl Fn(HttpRequest) -> std::pin::Pin<Box<dyn Future<Output = std::io::Result<HttpResponse>> + Send + Sync>> + use<>
    {
        let http = self.http.clone();
        move |request| {
            let response = tokio::spawn(send(http.clone(), request));
            Box::pin(async move { response.await?.map_err(std::io::Error::other) })
        }
    }

    /// Its keys are fetched for each sign-in, so that a change of them needs no restart.
    async fn client(&self, caller: &Caller) -> Result<Client, HttpError> {
        let issuer = IssuerUrl::new(self.issuer.clone()).map_err(failure)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &self.sender()).await.map_err(failure)?;
        let (id, secret) = (ClientId::new(self.client_id.clone()), self.client_secret.clone().map(ClientSecret::new));
        let back = RedirectUrl::new(caller.pages.join(RETURN_PATH)).map_err(failure)?;
        Ok(CoreClient::from_provider_metadata(metadata, id, secret).set_redirect_uri(back))
    }

    /// The claims of the ID token. If they name no groups, those of the UserInfo endpoint are added.
    async fn claims(&self, caller: &Caller, code: String, attempt: &Attempt) -> Result<Value, HttpError> {
        let (client, send) = (self.client(caller).await?, self.sender());
        let exchange = client.exchange_code(AuthorizationCode::new(code)).map_err(failure)?;
        let tokens = exchange
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()))
            .request_async(&send)
            .await
            .map_err(failure)?;
        let token = tokens.id_token().ok_or_else(|| failure(std::io::Error::other("the provider sent no ID token")))?;
        let subject = token
            .claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce.clone()))
            .map_err(failure)?
            .subject()
            .clone();
        let payload = BASE64URL_NOPAD
            .decode(token.to_string().split('.').nth(1).unwrap_or_default().as_bytes())
            .map_err(failure)?;
        let mut claims: serde_json::Map<String, Value> = serde_json::from_slice(&payload).map_err(failure)?;
        if self.groups(&claims.clone().into()).is_empty()
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject))
        {
            let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                request.request_async(&send).await.map_err(failure)?;
            claims.extend(serde_json::to_value(more).map_err(failure)?.as_object().cloned().unwrap_or_default());
        }
        Ok(claims.into())
    }

    fn groups<'a>(&self, claims: &'a Value) -> Vec<&'a str> {
        match claims
            .get(&self.groups_claim)
            .or_else(|| claims.pointer(&format!("/{}", self.groups_claim.replace('.', "/"))))
        {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }
}

async fn send(
    http: reqwest::Client,
    request: HttpRequest,
) -> Result<HttpResponse, Box<dyn std::error::Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    let mut reply = http
        .request(head.method, head.uri.to_string())
        .headers(head.headers)
        .body(body)
        .timeout(TIMEOUT)
        .send()
        .await?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
    while response.body().len() < MAX_RESPONSE_BYTES
        && let Some(chunk) = reply.chunk().await?
    {
        response.body_mut().extend(chunk);
    }
    Ok(response)
}

/// Redirects to the provider.
pub async fn begin(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, HttpError> {
    let provider = Provider::of(&app)?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let next =
        Some(local_path(&parameter(&uri, "next"))).filter(|next| next.len() < 2000).unwrap_or_else(|| "/".into());
    let attempt = Attempt { state: new_secret(), nonce: new_secret(), verifier: verifier.into_secret(), next };
    let (state, nonce) = (CsrfToken::new(attempt.state.clone()), Nonce::new(attempt.nonce.clone()));
    let client = provider.client(&caller).await?;
    let request = client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, move || state, move || nonce);
    let (url, ..) =
        request.add_scopes(provider.scopes.iter().cloned().map(Scope::new)).set_pkce_challenge(challenge).url();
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

    let claims = provider.claims(&caller, code, &attempt).await?;
    // People can choose their own names at some providers, so the audit trail gets the subject too.
    let subject = claims["sub"].as_str().unwrap_or_default();
    let name = ["preferred_username", "email"].iter().find_map(|claim| claims[claim].as_str()).unwrap_or(subject);
    let role = provider.roles.of(subject, &provider.groups(&claims));
    let role = role.ok_or_else(|| {
        refusal(format!(
            "{name} is not in the readers' group or the curators' group. Ask the administrator to add you."
        ))
    })?;
    if !app.access.sessions.has_settings(&app.access.revision) {
        return Err(refusal("The archive's settings changed during this sign-in. Sign in again.".into()));
    }
    let identity = Identity { name: format!("{name} (provider's {subject})"), role, account: None };
    let ended = AppendHeaders([CookieKind::Provider.set("", &caller.pages)]);
    Ok((ended, start_session(&app, &caller, identity, &attempt.next).await?).into_response())
}
