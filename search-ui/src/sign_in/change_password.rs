//! `/account/password`: changing one's own password.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::accounts::{AccountError, AccountKind};

use super::account::{AccountPage, throttle_attempt};
use crate::access::caller::{AuthMethod, Caller};
use crate::access::hashing::{self, Refusal};
use crate::access::receipts::Receipt;
use crate::access::sessions::Session;
use crate::context::state::AppState;
use crate::http::error::HttpError;
use crate::http::form::FormFields;

/// The form is on the account's page. The address bar shows this path only after an error.
pub async fn show() -> Redirect {
    Redirect::to("/account")
}

/// Sets the new password if the old one is right. Only this session of the account goes on.
pub async fn change(
    State(app): State<Arc<AppState>>,
    Extension(caller): Extension<Caller>,
    Extension(form): Extension<FormFields>,
) -> Result<Response, HttpError> {
    let local_account = |(session, method): &(Arc<Session>, AuthMethod)| {
        let account = session.identity.account.as_ref().filter(|_| *method == AuthMethod::Cookie)?;
        Some((session.clone(), account.name.clone()))
    };
    let (session, name) = caller.session.as_ref().and_then(local_account).ok_or_else(|| {
        HttpError::forbidden("You did not sign in with a password of this archive, so you cannot change one here.")
    })?;
    let sender = caller.clone();
    let work = move || {
        app.access.receipts.once(&app.access.accounts, &session, &form, || set(&app, &sender, &session, name, &form))
    };
    let changed = match hashing::enqueue() {
        Ok(slot) => slot.run(work).await?,
        Err(refusal) => Err(refusal),
    };
    match changed {
        Ok(_) => Ok(Redirect::to("/account?done=password").into_response()),
        Err(refusal) => {
            let page = AccountPage { user: &caller, error: Some(&refusal.message), has_a_new_password: false };
            Ok(refusal.respond(page.shown()?))
        }
    }
}

fn set(
    app: &AppState,
    caller: &Caller,
    session: &Session,
    name: String,
    form: &FormFields,
) -> Result<Receipt, Refusal> {
    let password = form.text("new-password");
    if password != form.text("new-password-again") {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "The two new passwords are not the same."));
    }
    throttle_attempt(app, caller, &name)?;
    let Some(account) = app.access.accounts.with_password(&name, &form.text("old-password")) else {
        tracing::warn!("a change of password from {} has failed", caller.address);
        return Err(Refusal::new(StatusCode::FORBIDDEN, "The current password is wrong."));
    };
    app.access.throttle.refund(&name, caller.address);
    // By the revision, a password that a curator has set meanwhile is not overwritten.
    let change = || app.access.accounts.set_password(&name, &password, Some(&account.revision()), caller.name());
    match app.access.sessions.change_own_password(session, change) {
        Ok(account) => Ok(Receipt { kind: AccountKind::User, name, revision: Some(account.revision()), secret: None }),
        Err(AccountError::Storage(error)) => {
            tracing::error!("{error}");
            let advice =
                "The password was not changed, because the server could not save it. Report this to the administrator.";
            Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, advice))
        }
        Err(error) => Err(Refusal::new(StatusCode::BAD_REQUEST, format!("Nothing was changed: {error}."))),
    }
}
