//! `/account/password`: changing one's own password.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::account::{AccountPage, take_a_try};
use crate::access::accounts::{AccountError, Kind};
use crate::access::caller::{Caller, Proof};
use crate::access::hashing::{self, Refusal};
use crate::access::receipts::Receipt;
use crate::access::sessions::Session;
use crate::context::state::Site;
use crate::http::error::Problem;
use crate::http::form::Fields;

/// The form is on the account's page. This address is left in the address bar only by a refusal.
pub async fn show() -> Redirect {
    Redirect::to("/account")
}

/// Sets the new password if the old one is right. Only this session of the account goes on.
pub async fn change(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<Fields>,
) -> Result<Response, Problem> {
    let own = |(session, proof): &(Arc<Session>, Proof)| {
        let account = session.identity.account.as_ref().filter(|_| *proof == Proof::Cookie)?;
        Some((session.clone(), account.name.clone()))
    };
    let (session, name) = caller
        .session
        .as_ref()
        .and_then(own)
        .ok_or_else(|| Problem::forbidden("The archive keeps no password of yours."))?;
    let who = caller.clone();
    let work = move || {
        site.access.receipts.once(&site.access.accounts, &session, &form, || set(&site, &who, &session, name, &form))
    };
    let changed = match hashing::enqueue() {
        Ok(place) => place.run(work).await?,
        Err(refusal) => Err(refusal),
    };
    match changed {
        Ok(_) => Ok(Redirect::to("/account?done=password").into_response()),
        Err(refusal) => {
            let page = AccountPage { who: &caller, problem: Some(&refusal.message), has_a_new_password: false };
            Ok(refusal.answer(page.shown()?))
        }
    }
}

fn set(site: &Site, caller: &Caller, session: &Session, name: String, form: &Fields) -> Result<Receipt, Refusal> {
    let password = form.text("new-password");
    if password != form.text("new-password-again") {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "The two new passwords differ."));
    }
    take_a_try(site, caller, &name)?;
    let Some(account) = site.access.accounts.with_password(&name, &form.text("old-password")) else {
        tracing::warn!("a change of password from {} has failed", caller.address);
        return Err(Refusal::new(StatusCode::FORBIDDEN, "The current password is wrong."));
    };
    site.access.throttle.give_back(&name, caller.address);
    // By the revision, a password that a curator has set meanwhile is not overwritten.
    let change = || site.access.accounts.set_password(&name, &password, Some(&account.revision()), caller.name());
    match site.access.sessions.outlast(session, change) {
        Ok(account) => Ok(Receipt { kind: Kind::User, name, revision: Some(account.revision()), secret: None }),
        Err(AccountError::Storage(fault)) => {
            tracing::error!("{fault}");
            let advice =
                "The password is not changed, since the server could not save it. Tell whoever runs the archive.";
            Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, advice))
        }
        Err(fault) => Err(Refusal::new(StatusCode::BAD_REQUEST, format!("That will not do: {fault}."))),
    }
}
