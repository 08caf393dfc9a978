//! `/accounts`: the people and scripts that may sign in.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};

use super::notice::Outcome;
use crate::access::accounts::{Account, AccountError, Kind, MIN_PASSWORD_CHARS, new_password, plain};
use crate::access::receipts::Receipt;
use crate::access::sessions::Session;
use crate::access::{Role, hashing};
use crate::context::curator::Curator;
use crate::http::error::Problem;
use crate::http::links::with_query;
use crate::http::page::page;
use crate::http::query::parameter;
use crate::steering::Fault;

const MESSAGES: [(&str, &str); 3] = [
    ("add", "The account is made."),
    ("password", "The password is changed, and the account is signed out everywhere else."),
    ("remove", "It is removed, and works nowhere any more."),
];

#[derive(Template)]
#[template(path = "admin/accounts.html")]
struct AccountsPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    users: Vec<Account>,
    tokens: Vec<Account>,
    /// Whether the address asks for a generated password or token.
    asks_for_a_secret: bool,
    receipt: Option<Receipt>,
}

#[derive(Template)]
#[template(path = "admin/confirm_remove_account.html")]
struct RemovingPage<'a> {
    curator: &'a Curator,
    account: Account,
}

/// The list, or with `remove` the question whether to remove that account.
pub async fn list(curator: Curator) -> Result<Response, Problem> {
    let work = |curator: &Curator| {
        let (kind, name) = (kind_of(&parameter(&curator.uri, "kind")), parameter(&curator.uri, "remove"));
        match curator.site.access.accounts.named(kind, &name) {
            Some(account) => {
                page(StatusCode::OK, format!("Remove {}?", account.name), &RemovingPage { curator, account })
            }
            None => show(curator, Outcome::told(curator, &MESSAGES)),
        }
    };
    curator.work(work).await
}

/// Carries out a form once, however often it is sent, and leads to a page that can be reloaded.
pub async fn change(curator: Curator) -> Result<Response, Problem> {
    let work = |curator: &Curator| {
        let (site, session) = (&curator.site, curator.session()?);
        let id = match site
            .access
            .receipts
            .once(&site.access.accounts, session, &curator.fields, || carry_out(curator, session))
        {
            Ok(id) => id,
            Err(fault) => return show(curator, Outcome::failed(fault)),
        };
        let location =
            match site.access.receipts.find(&site.access.accounts, session, &id).and_then(|receipt| receipt.secret) {
                Some(_) => with_query("/accounts", &[("made", &id)]),
                None => with_query("/accounts", &[("done", &curator.typed("action"))]),
            };
        Ok(Redirect::to(&location).into_response())
    };
    // A flood of sign-ins must not hold up a removal.
    if curator.typed("action") == "remove" {
        return curator.work(work).await;
    }
    match hashing::enqueue() {
        Ok(place) => place.run(move || work(&curator)).await?,
        Err(refusal) => {
            let fault = Fault::of_input("the server is checking too many passwords; load this page again in a moment");
            Ok(refusal.answer(curator.work(|curator| show(curator, Outcome::failed(fault))).await?))
        }
    }
}

fn carry_out(curator: &Curator, session: &Session) -> Result<Receipt, Fault> {
    let (accounts, by, name) = (&curator.site.access.accounts, curator.who.name(), plain(&curator.typed("name")));
    let role = if curator.typed("role") == "curator" { Role::Curator } else { Role::Reader };
    let kind = kind_of(&curator.typed("kind"));
    let [typed, revision] =
        ["password", "revision"].map(|field| Some(curator.typed(field)).filter(|text| !text.is_empty()));
    let password = typed.clone().unwrap_or_else(new_password);
    let with_password = |account| (Some(account), typed.is_none().then(|| password.clone()));
    let set_password = || accounts.set_password(&name, &password, revision.as_deref(), by);
    let done = match (&*curator.typed("action"), kind) {
        ("add", Kind::Token) => {
            accounts.add_token(&name, role, by).map(|(account, token)| (Some(account), Some(token)))
        }
        ("add", Kind::User) => accounts.add_user(&name, role, &password, by).map(with_password),
        // Signed out, they would never see a generated password.
        ("password", Kind::User) if curator.is(kind, &name) => {
            curator.site.access.sessions.outlast(session, set_password).map(with_password)
        }
        ("password", Kind::User) => set_password().map(with_password),
        ("remove", _) if curator.is(kind, &name) => {
            return Err(Fault::of_input("only another curator can remove your own account"));
        }
        ("remove", _) => accounts.remove(kind, &name, &curator.site.access.settings, by).map(|()| (None, None)),
        _ => return Err(Fault::of_input("the form names no action")),
    };
    let (account, secret) = done.map_err(|fault| Fault {
        is_of_input: !matches!(fault, AccountError::Storage(_)),
        message: fault.to_string(),
    })?;
    Ok(Receipt { kind, name, revision: account.map(|account| account.revision()), secret })
}

fn show(curator: &Curator, outcome: Outcome) -> Result<Response, Problem> {
    let (site, made) = (&curator.site, parameter(&curator.uri, "made"));
    let [users, tokens] = [Kind::User, Kind::Token].map(|kind| site.access.accounts.list(kind));
    let (session, asks_for_a_secret) = (curator.session()?, !made.is_empty());
    let receipt = asks_for_a_secret.then(|| site.access.receipts.find(&site.access.accounts, session, &made)).flatten();
    page(outcome.status(), "Accounts", &AccountsPage { curator, outcome, users, tokens, asks_for_a_secret, receipt })
}

fn kind_of(typed: &str) -> Kind {
    if typed == "token" { Kind::Token } else { Kind::User }
}

impl Curator {
    fn session(&self) -> Result<&Session, Problem> {
        self.who.session.as_ref().map(|(session, _)| &**session).ok_or_else(|| Problem::internal("nobody is signed in"))
    }

    fn is(&self, kind: Kind, name: &str) -> bool {
        let own = self.who.session.as_ref().and_then(|(session, _)| session.identity.account.as_ref());
        own.is_some_and(|own| own.kind == kind && own.name == name)
    }
}
