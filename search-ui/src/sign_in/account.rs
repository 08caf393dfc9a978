//! `/account`: the sign-in form for local accounts, and the page of whoever has signed in.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use yearbook_archive::access::accounts::{Account, MIN_PASSWORD_CHARS, plain};

use super::oidc;
use crate::access::caller::{AuthMethod, Caller};
use crate::access::cookies::CookieKind;
use crate::access::hashing::{self, Refusal};
use crate::access::saved_forms;
use crate::access::sessions::Identity;
use crate::context::state::AppState;
use crate::http::csp::Allow;
use crate::http::error::HttpError;
use crate::http::form::FormFields;
use crate::http::links::local_path;
use crate::http::page::page;
use crate::http::query::parameter;

const STILL_AT_THE_PROVIDER: &str = "You are signed out of the archive, but your institution's sign-in service cannot be \
    reached, so you may still be signed in there. On a shared computer, close the browser.";

/// The page of whoever has signed in.
#[derive(Template)]
#[template(path = "sign_in/account.html")]
pub(super) struct AccountPage<'a> {
    pub user: &'a Caller,
    /// Why the change of password was refused.
    pub error: Option<&'a str>,
    pub has_a_new_password: bool,
}

#[derive(Template)]
#[template(path = "sign_in/sign_in.html")]
struct SignInPage<'a> {
    name: &'a str,
    next: &'a str,
    has_a_provider: bool,
    awaits_a_curator: bool,
    error: Option<&'a str>,
}

impl AccountPage<'_> {
    /// Renders it with status 200.
    pub fn shown(&self) -> Result<Response, HttpError> {
        render_with_redirects(self.user, "Account", self)
    }
}

impl SignInPage<'_> {
    fn has_a_saved_form(&self) -> bool {
        self.next.starts_with(saved_forms::PATH)
    }
}

/// Signing in or out may redirect to the replay origin, so the page's policy must allow that.
fn render_with_redirects(caller: &Caller, title: &str, content: &impl Template) -> Result<Response, HttpError> {
    Ok(([Allow::FormRedirects(&caller.replay).header()], page(StatusCode::OK, title, content)?).into_response())
}

/// Starts a session, and redirects to `next`. Any session that the browser had is ended, since it could no longer sign
/// out of it.
pub(super) async fn start_session(
    app: &AppState,
    caller: &Caller,
    identity: Identity,
    next: &str,
) -> Result<Response, HttpError> {
    tracing::info!("{:?} has signed in as a {}, from {}", identity.name, identity.role, caller.address);
    let (sessions, former) = (app.access.sessions.clone(), caller.session.clone());
    let begin = move || {
        former
            .iter()
            .filter(|(_, method)| *method == AuthMethod::Cookie)
            .for_each(|(session, _)| sessions.end(session));
        sessions.begin(identity)
    };
    let secret = tokio::task::spawn_blocking(begin).await.map_err(HttpError::internal)?;
    let cookie = CookieKind::Session.set(&secret, &caller.pages);
    Ok((AppendHeaders([cookie]), Redirect::to(&local_path(next))).into_response())
}

/// Counts a password attempt. The caller refunds it if the password is right.
pub(super) fn throttle_attempt(app: &AppState, caller: &Caller, name: &str) -> Result<(), Refusal> {
    app.access.throttle.acquire(name, caller.address).map_err(|wait| {
        Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, "There have been too many attempts.", wait.as_secs() + 1)
    })
}

/// The account whose `name` and `password` a form has. The inner error is for the person who entered them.
pub(super) async fn verify_password(
    app: &AppState,
    caller: &Caller,
    form: &FormFields,
) -> Result<Result<Account, Refusal>, HttpError> {
    let (name, password, accounts) = (plain(&form.text("name")), form.text("password"), app.access.accounts.clone());
    let slot = match hashing::enqueue().and_then(|slot| throttle_attempt(app, caller, &name).map(|()| slot)) {
        Ok(slot) => slot,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let Some(account) = slot.run(move || accounts.with_password(&name, &password)).await? else {
        tracing::warn!("a sign-in from {} has failed", caller.address);
        return Ok(Err(Refusal::new(StatusCode::FORBIDDEN, "The name or the password is wrong.")));
    };
    app.access.throttle.refund(&account.name, caller.address);
    Ok(Ok(account))
}

/// The sign-in form, or the account of whoever has signed in.
pub async fn show(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    request: HeaderMap,
) -> Result<Response, HttpError> {
    let next = parameter(&uri, "next");
    if caller.session.is_none() {
        let at_the_provider = oidc::sign_out_url(&app, &caller, &request).await;
        let page = SignInPage {
            name: "",
            next: &local_path(&next),
            has_a_provider: app.access.settings.provider.is_some(),
            awaits_a_curator: app.access.offers_the_first_curator_link(),
            error: (at_the_provider == Some(None)).then_some(STILL_AT_THE_PROVIDER),
        };
        // The last page's `form-action` would block a redirect to another origin.
        let onward = at_the_provider.iter().flatten().map(|url| (header::REFRESH, format!("0; url={url}")));
        let done = at_the_provider.iter().map(|_| CookieKind::IdToken.set("", &caller.pages));
        return Ok(
            (AppendHeaders(onward.chain(done)), render_with_redirects(&caller, "Sign in", &page)?).into_response()
        );
    }
    // They have signed in meanwhile, in another tab.
    if next.starts_with(saved_forms::PATH) {
        return Ok(Redirect::to(&local_path(&next)).into_response());
    }
    AccountPage { user: &caller, error: None, has_a_new_password: parameter(&uri, "done") == "password" }.shown()
}

/// Signs in with a local account.
pub async fn sign_in(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<FormFields>,
) -> Result<Response, HttpError> {
    let (name, next, has_a_provider) = (&form.text("name"), &form.text("next"), app.access.settings.provider.is_some());
    match verify_password(&app, &caller, &form).await? {
        Ok(account) => start_session(&app, &caller, account.into(), next).await,
        Err(refusal) => {
            let page = SignInPage {
                name,
                next,
                has_a_provider,
                awaits_a_curator: app.access.offers_the_first_curator_link(),
                error: Some(&refusal.message),
            };
            Ok(refusal.respond(render_with_redirects(&caller, "Sign in", &page)?))
        }
    }
}
