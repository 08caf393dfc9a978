//! `/account`: the sign-in form for local accounts, and the page of whoever has signed in.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};

use crate::access::accounts::{Account, MIN_PASSWORD_CHARS, plain};
use crate::access::caller::{Caller, Proof};
use crate::access::cookies::Cookie;
use crate::access::hashing::{self, Refusal};
use crate::access::saved_forms;
use crate::access::sessions::Identity;
use crate::context::state::Site;
use crate::http::csp::Allow;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::http::links::next_of;
use crate::http::page::page;
use crate::http::query::parameter;

#[derive(Template)]
#[template(path = "sign_in/account.html")]
pub(super) struct AccountPage<'a> {
    pub who: &'a Caller,
    /// Why the change of password was refused.
    pub problem: Option<&'a str>,
    pub has_a_new_password: bool,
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
    pub fn shown(&self) -> Result<Response, Problem> {
        leading_on(self.who, "Account", self)
    }
}

impl SignInPage<'_> {
    fn has_a_kept_form(&self) -> bool {
        self.next.starts_with(saved_forms::PATH)
    }
}

/// Signing in or out may lead on to the second origin, and browsers hold a form to its policy through redirects.
fn leading_on(who: &Caller, title: &str, content: &impl Template) -> Result<Response, Problem> {
    Ok(([Allow::FormRedirects(&who.replay).header()], page(StatusCode::OK, title, content)?).into_response())
}

/// Begins a session, and leads on to `next`. A session that the browser had ends, since it could not sign out of it.
pub(super) async fn signed_in(
    site: &Site,
    caller: &Caller,
    identity: Identity,
    next: &str,
) -> Result<Response, Problem> {
    tracing::info!("{:?} has signed in as a {}, from {}", identity.name, identity.role, caller.address);
    let (sessions, former) = (site.access.sessions.clone(), caller.session.clone());
    let begin = move || {
        former.iter().filter(|(_, proof)| *proof == Proof::Cookie).for_each(|(session, _)| sessions.end(session));
        sessions.begin(identity)
    };
    let secret = tokio::task::spawn_blocking(begin).await.map_err(Problem::internal)?;
    let cookie = Cookie::Session.set(&secret, &caller.pages);
    Ok((AppendHeaders([cookie]), Redirect::to(&next_of(next))).into_response())
}

/// Takes one of the throttle's tries. Whoever finds the password right gives it back.
pub(super) fn take_a_try(site: &Site, caller: &Caller, name: &str) -> Result<(), Refusal> {
    site.access.throttle.take(name, caller.address).map_err(|wait| {
        Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, "There have been too many tries.", wait.as_secs() + 1)
    })
}

/// The account that a form's `name` and `password` are of.
pub(super) async fn account_of(
    site: &Site,
    caller: &Caller,
    form: &Fields,
) -> Result<Result<Account, Refusal>, Problem> {
    let (name, password, accounts) = (plain(&form.text("name")), form.text("password"), site.access.accounts.clone());
    let place = match hashing::enqueue().and_then(|place| take_a_try(site, caller, &name).map(|()| place)) {
        Ok(place) => place,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let Some(account) = place.run(move || accounts.with_password(&name, &password)).await? else {
        tracing::warn!("a sign-in from {} has failed", caller.address);
        return Ok(Err(Refusal::new(StatusCode::FORBIDDEN, "The name or the password is wrong.")));
    };
    site.access.throttle.give_back(&account.name, caller.address);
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
        let has_a_provider = site.access.settings.provider.is_some();
        return leading_on(
            &caller,
            "Sign in",
            &SignInPage { name: "", next: &next_of(&next), has_a_provider, problem: None },
        );
    }
    // They have signed in meanwhile, in another tab.
    if next.starts_with(saved_forms::PATH) {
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
    let (name, next, has_a_provider) =
        (&form.text("name"), &form.text("next"), site.access.settings.provider.is_some());
    match account_of(&site, &caller, &form).await? {
        Ok(account) => signed_in(&site, &caller, account.into(), next).await,
        Err(refusal) => {
            let page = SignInPage { name, next, has_a_provider, problem: Some(&refusal.message) };
            Ok(refusal.answer(leading_on(&caller, "Sign in", &page)?))
        }
    }
}
