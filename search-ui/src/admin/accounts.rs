//! `/accounts`: the people and scripts that may sign in.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::accounts::{
    Account, AccountError, AccountKind, MIN_PASSWORD_CHARS, Role, new_password, plain,
};

use super::notice::Notice;
use crate::access::hashing;
use crate::access::receipts::Receipt;
use crate::access::sessions::Session;
use crate::context::curator::CuratorContext;
use crate::crawl_control::ControlError;
use crate::http::error::HttpError;
use crate::http::links::with_query;
use crate::http::page::page;
use crate::http::query::parameter;

const MESSAGES: [(&str, &str); 3] = [
    ("add", "The account was created."),
    ("password", "The password is changed, and the account is signed out everywhere else."),
    ("remove", "The account or token was removed. It no longer works."),
];

#[derive(Template)]
#[template(path = "admin/accounts.html")]
struct AccountsPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    users: Vec<Account>,
    tokens: Vec<Account>,
    /// Whether the address asks for a generated password or token.
    asks_for_a_secret: bool,
    receipt: Option<Receipt>,
}

#[derive(Template)]
#[template(path = "admin/confirm_remove_account.html")]
struct ConfirmRemovePage<'a> {
    curator: &'a CuratorContext,
    account: Account,
}

/// The list, or with `remove` the page that confirms the removal of that account.
pub async fn list(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let (kind, name) = (kind_of(&parameter(&curator.uri, "kind")), parameter(&curator.uri, "remove"));
        match curator.app.access.accounts.named(kind, &name) {
            Some(account) => {
                page(StatusCode::OK, format!("Remove {}?", account.name), &ConfirmRemovePage { curator, account })
            }
            None => show(curator, Notice::from_query(curator, &MESSAGES)),
        }
    };
    curator.work(work).await
}

/// Executes a form once, however often it is sent, and redirects to a page that can be reloaded.
pub async fn change(curator: CuratorContext) -> Result<Response, HttpError> {
    let work = |curator: &CuratorContext| {
        let (app, session) = (&curator.app, curator.session()?);
        let id = match app
            .access
            .receipts
            .once(&app.access.accounts, session, &curator.fields, || execute(curator, session))
        {
            Ok(id) => id,
            Err(error) => return show(curator, Notice::failed(error)),
        };
        let location =
            match app.access.receipts.find(&app.access.accounts, session, &id).and_then(|receipt| receipt.secret) {
                Some(_) => with_query("/accounts", &[("made", &id)]),
                None => with_query("/accounts", &[("done", &curator.field("action"))]),
            };
        Ok(Redirect::to(&location).into_response())
    };
    // A flood of sign-ins must not hold up a removal.
    if curator.field("action") == "remove" {
        return curator.work(work).await;
    }
    match hashing::enqueue() {
        Ok(slot) => slot.run(move || work(&curator)).await?,
        Err(refusal) => {
            let error = ControlError::input(
                "the server is checking too many passwords; wait a few seconds, then reload this page",
            );
            Ok(refusal.respond(curator.work(|curator| show(curator, Notice::failed(error))).await?))
        }
    }
}

fn execute(curator: &CuratorContext, session: &Session) -> Result<Receipt, ControlError> {
    let (accounts, by, name) = (&curator.app.access.accounts, curator.caller.name(), plain(&curator.field("name")));
    let role = if curator.field("role") == "curator" { Role::Curator } else { Role::Reader };
    let kind = kind_of(&curator.field("kind"));
    let [input, revision] =
        ["password", "revision"].map(|field| Some(curator.field(field)).filter(|text| !text.is_empty()));
    let password = input.clone().unwrap_or_else(new_password);
    let with_password = |account| (Some(account), input.is_none().then(|| password.clone()));
    let set_password = || accounts.set_password(&name, &password, revision.as_deref(), by);
    let done = match (&*curator.field("action"), kind) {
        ("add", AccountKind::Token) => {
            accounts.add_token(&name, role, by).map(|(account, token)| (Some(account), Some(token)))
        }
        ("add", AccountKind::User) => accounts.add_user(&name, role, &password, by).map(with_password),
        // Signed out, they would never see a generated password.
        ("password", AccountKind::User) if curator.is(kind, &name) => {
            curator.app.access.sessions.change_own_password(session, set_password).map(with_password)
        }
        ("password", AccountKind::User) => set_password().map(with_password),
        ("remove", _) if curator.is(kind, &name) => {
            return Err(ControlError::input("only another curator can remove your own account"));
        }
        ("remove", _) => {
            accounts.remove(kind, &name, curator.app.access.settings.has_curators(), by).map(|()| (None, None))
        }
        _ => return Err(ControlError::input("the form names no action")),
    };
    let (account, secret) = done.map_err(|error| ControlError {
        is_input_error: !matches!(error, AccountError::Storage(_)),
        message: error.to_string(),
    })?;
    Ok(Receipt { kind, name, revision: account.map(|account| account.revision()), secret })
}

fn show(curator: &CuratorContext, notice: Notice) -> Result<Response, HttpError> {
    let (app, made) = (&curator.app, parameter(&curator.uri, "made"));
    let [users, tokens] = [AccountKind::User, AccountKind::Token].map(|kind| app.access.accounts.list(kind));
    let (session, asks_for_a_secret) = (curator.session()?, !made.is_empty());
    let receipt = asks_for_a_secret.then(|| app.access.receipts.find(&app.access.accounts, session, &made)).flatten();
    page(notice.status(), "Accounts", &AccountsPage { curator, notice, users, tokens, asks_for_a_secret, receipt })
}

fn kind_of(input: &str) -> AccountKind {
    if input == "token" { AccountKind::Token } else { AccountKind::User }
}

impl CuratorContext {
    fn session(&self) -> Result<&Session, HttpError> {
        self.caller
            .session
            .as_ref()
            .map(|(session, _)| &**session)
            .ok_or_else(|| HttpError::internal("nobody is signed in"))
    }

    fn is(&self, kind: AccountKind, name: &str) -> bool {
        let signed_in = self.caller.session.as_ref().and_then(|(session, _)| session.identity.account.as_ref());
        signed_in.is_some_and(|signed_in| signed_in.kind == kind && signed_in.name == name)
    }
}
