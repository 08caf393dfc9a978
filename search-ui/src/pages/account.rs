//! `/account`: signing in and out, and making the first curator.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::POLICY;
use crate::Site;
use crate::access::accounts::{AccountError, MIN_PASSWORD_CHARS, plain};
use crate::access::caller::{Caller, Proof};
use crate::access::cookies::Cookie;
use crate::access::sessions::Identity;
use crate::access::{Role, is_same_secret};
use crate::frame;
use crate::problem::Problem;
use crate::visit::parameter;

/// A hash takes 19 MB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    name: String,
    password: String,
    next: String,
    key: String,
}

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    who: &'a Caller,
    typed: Typed,
    has_a_provider: bool,
    problem: Option<String>,
}

#[derive(Template)]
#[template(path = "first_curator.html")]
struct FirstCuratorPage<'a> {
    who: &'a Caller,
    typed: Typed,
    problem: Option<String>,
}

/// A path of our own, so that no link can send a reader elsewhere after a sign-in.
pub fn next_of(wanted: &str) -> String {
    let is_ours = wanted.starts_with('/')
        && !wanted[1..].starts_with(['/', '\\'])
        && wanted.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { wanted } else { "/" }.into()
}

pub fn signed_in(site: &Site, caller: &Caller, identity: Identity, next: &str) -> Response {
    tracing::info!("{:?} has signed in as a {}, from {}", identity.name, identity.role, caller.address);
    let cookie = Cookie::Session.set(&site.sessions.begin(identity), &caller.pages);
    (AppendHeaders([cookie]), Redirect::to(&next_of(next))).into_response()
}

/// A sign-in may lead on to the second origin, and browsers hold a form to its policy through redirects.
fn shown(status: StatusCode, page: &AccountPage<'_>) -> Result<Response, Problem> {
    let policy = POLICY.replace("form-action 'self'", &format!("form-action 'self' {}", page.who.replay.as_source()));
    Ok((
        [(header::CONTENT_SECURITY_POLICY, policy)],
        frame::page(status, if page.who.session.is_some() { "Account" } else { "Sign in" }, page)?,
    )
        .into_response())
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    let turn = HASHING.acquire().await.map_err(Problem::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Problem::internal)
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, Problem> {
    let typed = Typed { next: next_of(&parameter(&uri, "next")), ..Typed::default() };
    shown(
        StatusCode::OK,
        &AccountPage { who: &caller, typed, has_a_provider: site.access.provider.is_some(), problem: None },
    )
}

pub async fn sign_in(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Form(typed): Form<Typed>,
) -> Result<Response, Problem> {
    let (name, password, accounts) = (plain(&typed.name), typed.password.clone(), site.accounts.clone());
    let next = typed.next.clone();
    let refuse = |status, problem| {
        shown(
            status,
            &AccountPage {
                who: &caller,
                typed,
                has_a_provider: site.access.provider.is_some(),
                problem: Some(problem),
            },
        )
    };
    if let Err(wait) = site.throttle.take(&name, caller.address) {
        let seconds = (wait.as_secs() + 1).to_string();
        let page =
            refuse(StatusCode::TOO_MANY_REQUESTS, format!("There have been too many tries. Wait {seconds} seconds."))?;
        return Ok(([(header::RETRY_AFTER, seconds)], page).into_response());
    }
    match hashing(move || accounts.with_password(&name, &password)).await? {
        Some(account) => {
            site.throttle.give_back(&account.name, caller.address);
            Ok(signed_in(&site, &caller, account.into(), &next))
        }
        None => {
            tracing::warn!("a sign-in from {} has failed", caller.address);
            refuse(StatusCode::FORBIDDEN, "The name or the password is wrong.".into())
        }
    }
}

pub async fn sign_out(State(site): State<Arc<Site>>, Extension(caller): Extension<Caller>) -> Response {
    caller.session.iter().for_each(|(session, _)| site.sessions.end(session));
    ([Cookie::Session.set("", &caller.pages)], Redirect::to("/account")).into_response()
}

fn is_the_key(site: &Site, own: Option<&String>, key: &str) -> Result<(), Problem> {
    let advice = "It works once, until the server stops, and only while there is no curator. Sign in, or run: yearbook user add NAME --curator";
    let is_valid = own.is_some_and(|own| is_same_secret(own, key)) && !site.accounts.has_a_curator();
    is_valid.then_some(()).ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "This link does not work", advice))
}

pub async fn ask_for_the_first(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, Problem> {
    let typed = Typed { key: parameter(&uri, "key"), ..Typed::default() };
    is_the_key(&site, site.first_key.lock().as_ref(), &typed.key)?;
    frame::page(StatusCode::OK, "The first curator", &FirstCuratorPage { who: &caller, typed, problem: None })
}

pub async fn make_the_first(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Form(typed): Form<Typed>,
) -> Result<Response, Problem> {
    let make = move || {
        let mut key = site.first_key.lock();
        is_the_key(&site, key.as_ref(), &typed.key)?;
        match site.accounts.add_user(&typed.name, Role::Curator, &typed.password, "the first curator's link") {
            Ok(account) => {
                *key = None;
                Ok(signed_in(&site, &caller, account.into(), "/collections"))
            }
            Err(AccountError::Storage(fault)) => Err(fault.into()),
            Err(fault) => frame::page(
                StatusCode::BAD_REQUEST,
                "The first curator",
                &FirstCuratorPage { who: &caller, typed, problem: Some(fault.to_string()) },
            ),
        }
    };
    hashing(make).await?
}
