//! `/account`: signing in and out, and the pages that belong to a sign-in.

pub mod first_curator;
pub mod oidc;
pub mod password;
pub mod saved_form;

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};

use crate::Site;
use crate::access::accounts::{Account, MIN_PASSWORD_CHARS, plain};
use crate::access::caller::{Caller, Proof};
use crate::access::cookies::Cookie;
use crate::access::hashing::{self, Refusal};
use crate::access::new_secret;
use crate::access::sessions::Identity;
use crate::context::reader::parameter;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::layout::shell;
use crate::pages::POLICY;

/// Where signing out passes through the second origin.
pub const SIGNED_OUT_PATH: &str = "/_yearbook/signed-out";

#[derive(Template)]
#[template(path = "sign_in/account.html")]
struct AccountPage<'a> {
    who: &'a Caller,
    /// Why the change of password was refused.
    problem: Option<&'a str>,
    has_a_new_password: bool,
}

#[derive(Template)]
#[template(path = "sign_in/sign_in.html")]
struct SignInPage<'a> {
    name: &'a str,
    next: &'a str,
    has_a_provider: bool,
    problem: Option<&'a str>,
}

impl AccountPage<'_> {
    fn shown(&self) -> Result<Response, Problem> {
        leading_on(self.who, "Account", self)
    }
}

impl SignInPage<'_> {
    fn has_a_kept_form(&self) -> bool {
        self.next.starts_with(crate::access::saved_forms::PATH)
    }
}

/// Signing in or out may lead on to the second origin, and browsers hold a form to its policy through redirects.
fn leading_on(who: &Caller, title: &str, page: &impl Template) -> Result<Response, Problem> {
    let policy = POLICY.replace("form-action 'self'", &format!("form-action 'self' {}", who.replay.as_source()));
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], shell::page(StatusCode::OK, title, page)?).into_response())
}

/// A path of our own, so that no link can send a reader elsewhere after a sign-in.
pub fn next_of(wanted: &str) -> String {
    let is_ours = wanted.starts_with('/')
        && !wanted[1..].starts_with(['/', '\\'])
        && wanted.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { wanted } else { "/" }.into()
}

/// Begins a session, and leads on to `next`. A session that the browser had ends, since it could not sign out of it.
pub async fn signed_in(site: &Site, caller: &Caller, identity: Identity, next: &str) -> Result<Response, Problem> {
    tracing::info!("{:?} has signed in as a {}, from {}", identity.name, identity.role, caller.address);
    let (sessions, former) = (site.sessions.clone(), caller.session.clone());
    let begin = move || {
        former.iter().filter(|(_, proof)| *proof == Proof::Cookie).for_each(|(session, _)| sessions.end(session));
        sessions.begin(identity)
    };
    let secret = tokio::task::spawn_blocking(begin).await.map_err(Problem::internal)?;
    let cookie = Cookie::Session.set(&secret, &caller.pages);
    Ok((AppendHeaders([cookie]), Redirect::to(&next_of(next))).into_response())
}

/// Takes one of the throttle's tries. Whoever finds the password right gives it back.
fn take_a_try(site: &Site, caller: &Caller, name: &str) -> Result<(), Refusal> {
    site.throttle.take(name, caller.address).map_err(|wait| {
        Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, "There have been too many tries.", wait.as_secs() + 1)
    })
}

/// The account that a form's `name` and `password` are of.
async fn account_of(site: &Site, caller: &Caller, form: &Fields) -> Result<Result<Account, Refusal>, Problem> {
    let (name, password, accounts) = (plain(&form.text("name")), form.text("password"), site.accounts.clone());
    let place = match hashing::enqueue().and_then(|place| take_a_try(site, caller, &name).map(|()| place)) {
        Ok(place) => place,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let Some(account) = place.run(move || accounts.with_password(&name, &password)).await? else {
        tracing::warn!("a sign-in from {} has failed", caller.address);
        return Ok(Err(Refusal::new(StatusCode::FORBIDDEN, "The name or the password is wrong.")));
    };
    site.throttle.give_back(&account.name, caller.address);
    Ok(Ok(account))
}

/// The sign-in form, or the account of whoever has signed in.
pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, Problem> {
    let next = parameter(&uri, "next");
    if caller.session.is_none() {
        let has_a_provider = site.access.provider.is_some();
        return leading_on(
            &caller,
            "Sign in",
            &SignInPage { name: "", next: &next_of(&next), has_a_provider, problem: None },
        );
    }
    // They have signed in meanwhile, in another tab.
    if next.starts_with(crate::access::saved_forms::PATH) {
        return Ok(Redirect::to(&next_of(&next)).into_response());
    }
    AccountPage { who: &caller, problem: None, has_a_new_password: parameter(&uri, "done") == "password" }.shown()
}

/// Signs in with a local account.
pub async fn sign_in(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<Fields>,
) -> Result<Response, Problem> {
    let (name, next, has_a_provider) = (&form.text("name"), &form.text("next"), site.access.provider.is_some());
    match account_of(&site, &caller, &form).await? {
        Ok(account) => signed_in(&site, &caller, account.into(), next).await,
        Err(refusal) => {
            let page = SignInPage { name, next, has_a_provider, problem: Some(&refusal.message) };
            Ok(refusal.answer(leading_on(&caller, "Sign in", &page)?))
        }
    }
}

/// Ends the session, on both origins.
pub async fn sign_out(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
) -> Result<Response, Problem> {
    if let Some((session, _)) = caller.session {
        let sessions = site.sessions.clone();
        tokio::task::spawn_blocking(move || sessions.end(&session)).await.map_err(Problem::internal)?;
    }
    // The second origin may have a host of its own, which needs the mark too.
    let next =
        site.access.replay_url.as_ref().map_or_else(|| "/account".into(), |_| caller.replay.join(SIGNED_OUT_PATH));
    let cookies = [Cookie::Session.set("", &caller.pages), Cookie::SignedOut.set(&new_secret(), &caller.pages)];
    Ok((AppendHeaders(cookies), Redirect::to(&next)).into_response())
}

/// Marks a sign-out on the second origin, and leads back. It ends nothing, so an archived script gains nothing here.
pub async fn signed_out(Extension(caller): Extension<Caller>) -> impl IntoResponse {
    ([Cookie::SignedOut.set(&new_secret(), &caller.replay)], Redirect::to(&caller.pages.join("/account")))
}
