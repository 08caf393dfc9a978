//! `/account/first`: the link that makes the first curator.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};

use super::account::{account_of, signed_in};
use crate::access::accounts::{Account, AccountError, MIN_PASSWORD_CHARS};
use crate::access::caller::Caller;
use crate::access::hashing::{self, Refusal};
use crate::access::secrets::is_same_secret;
use crate::context::state::Site;
use crate::http::error::Problem;
use crate::http::form::Fields;
use crate::http::page::page;
use crate::http::query::parameter;

const NEXT: &str = "/collections";

#[derive(Template)]
#[template(path = "sign_in/first_curator.html")]
struct FirstCuratorPage<'a> {
    key: &'a str,
    name: &'a str,
    problem: Option<&'a str>,
}

impl FirstCuratorPage<'_> {
    fn shown(&self) -> Result<Response, Problem> {
        page(StatusCode::OK, "The first curator", self)
    }
}

fn is_the_key(site: &Site, key: &str) -> bool {
    site.access.first_key.as_ref().is_some_and(|own| is_same_secret(own, key))
}

fn dead_link() -> Problem {
    let advice = "It works once, until the server stops, and only while there is no curator. Sign in, or run: yearbook user add NAME --curator";
    Problem::new(StatusCode::FORBIDDEN, "This link does not work", advice)
}

/// The form. A curator who comes back to it has nothing more to do here.
pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, Problem> {
    match &parameter(&uri, "key") {
        key if !is_the_key(&site, key) => Err(dead_link()),
        key if site.access.accounts.awaits_the_first_curator() => {
            FirstCuratorPage { key, name: "", problem: None }.shown()
        }
        _ if caller.is_curator => Ok(Redirect::to(NEXT).into_response()),
        _ => Err(dead_link()),
    }
}

/// Makes the account, and signs it in.
pub async fn make(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<Fields>,
) -> Result<Response, Problem> {
    let (key, name) = (&form.text("key"), &form.text("name"));
    if !is_the_key(&site, key) {
        return Err(dead_link());
    }
    match curator_of(&site, &caller, &form).await? {
        Ok(account) => signed_in(&site, &caller, account.into(), NEXT).await,
        Err(refusal) => Ok(refusal.answer(FirstCuratorPage { key, name, problem: Some(&refusal.message) }.shown()?)),
    }
}

async fn curator_of(site: &Site, caller: &Caller, form: &Fields) -> Result<Result<Account, Refusal>, Problem> {
    if site.access.accounts.awaits_the_first_curator() {
        let (accounts, name, password) = (site.access.accounts.clone(), form.text("name"), form.text("password"));
        let made = match hashing::enqueue() {
            Ok(place) => place.run(move || accounts.add_the_first_curator(&name, &password)).await?,
            Err(refusal) => return Ok(Err(refusal)),
        };
        match made {
            Ok(account) => return Ok(Ok(account)),
            Err(AccountError::NotTheFirst) => {}
            Err(AccountError::Storage(fault)) => return Err(fault.into()),
            Err(fault) => return Ok(Err(Refusal::new(StatusCode::BAD_REQUEST, format!("That will not do: {fault}.")))),
        }
    }
    // After a double click the account is there, and the form is a sign-in.
    match account_of(site, caller, form).await? {
        Err(refusal) if refusal.status == StatusCode::FORBIDDEN => Err(dead_link()),
        checked => Ok(checked),
    }
}
