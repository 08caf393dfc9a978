//! `/account/first`: the link that makes the first curator.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::accounts::{Account, AccountError, MIN_PASSWORD_CHARS};
use yearbook_archive::access::secrets::is_same_secret;

use super::account::{start_session, verify_password};
use crate::access::caller::Caller;
use crate::access::hashing::{self, Refusal};
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::http::form::FormFields;
use crate::http::page::page;
use crate::http::query::parameter;

const NEXT: &str = "/collections";

#[derive(Template)]
#[template(path = "sign_in/first_curator.html")]
struct FirstCuratorPage<'a> {
    key: &'a str,
    name: &'a str,
    error: Option<&'a str>,
}

impl FirstCuratorPage<'_> {
    fn shown(&self) -> Result<Response, HttpError> {
        page(StatusCode::OK, "The first curator", self)
    }
}

fn is_the_key(app: &AppState, key: &str) -> bool {
    app.access.first_key.as_ref().is_some_and(|expected| is_same_secret(expected, key))
}

fn invalid_link() -> HttpError {
    let advice = "The link works only once, only while there is no curator, and only until the server restarts. \
                  Sign in, or create a curator with: yearbook user add NAME --curator";
    HttpError::new(StatusCode::FORBIDDEN, "This link does not work", advice)
}

/// The form. A curator who comes back to it has nothing more to do here.
pub async fn show(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
) -> Result<Response, HttpError> {
    match &parameter(&uri, "key") {
        key if !is_the_key(&app, key) => Err(invalid_link()),
        key if app.access.accounts.awaits_the_first_curator() => {
            FirstCuratorPage { key, name: "", error: None }.shown()
        }
        _ if caller.is_curator => Ok(Redirect::to(NEXT).into_response()),
        _ => Err(invalid_link()),
    }
}

/// Makes the account, and signs it in.
pub async fn make(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<FormFields>,
) -> Result<Response, HttpError> {
    let (key, name) = (&form.text("key"), &form.text("name"));
    if !is_the_key(&app, key) {
        return Err(invalid_link());
    }
    match create_curator(&app, &caller, &form).await? {
        Ok(account) => start_session(&app, &caller, account.into(), NEXT).await,
        Err(refusal) => Ok(refusal.respond(FirstCuratorPage { key, name, error: Some(&refusal.message) }.shown()?)),
    }
}

async fn create_curator(
    app: &AppState,
    caller: &Caller,
    form: &FormFields,
) -> Result<Result<Account, Refusal>, HttpError> {
    if app.access.accounts.awaits_the_first_curator() {
        let (accounts, name, password) = (app.access.accounts.clone(), form.text("name"), form.text("password"));
        let made = match hashing::enqueue() {
            Ok(slot) => slot.run(move || accounts.add_the_first_curator(&name, &password)).await?,
            Err(refusal) => return Ok(Err(refusal)),
        };
        match made {
            Ok(account) => return Ok(Ok(account)),
            Err(AccountError::NotTheFirst) => {}
            Err(AccountError::Storage(error)) => return Err(error.into()),
            Err(error) => {
                return Ok(Err(Refusal::new(StatusCode::BAD_REQUEST, format!("Nothing was changed: {error}."))));
            }
        }
    }
    // After a double click the account is there, and the form is a sign-in.
    match verify_password(app, caller, form).await? {
        Err(refusal) if refusal.status == StatusCode::FORBIDDEN => Err(invalid_link()),
        checked => Ok(checked),
    }
}
