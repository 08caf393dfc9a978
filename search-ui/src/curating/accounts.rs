//! `/accounts`: the people and scripts that may sign in.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::{Curator, Outcome};
use crate::access::accounts::{Account, AccountError, Kind, MIN_PASSWORD_CHARS, plain};
use crate::access::{Role, new_secret};
use crate::frame::page;
use crate::problem::Problem;
use crate::steering::Fault;

const MESSAGES: [(&str, &str); 3] = [
    ("add", "The account is made."),
    ("password", "The password is changed, and the account is signed out everywhere."),
    ("remove", "It is removed, and works nowhere any more."),
];

#[derive(Template)]
#[template(path = "curating/accounts.html")]
struct AccountsPage<'a> {
    curator: &'a Curator,
    outcome: Outcome,
    users: Vec<Account>,
    tokens: Vec<Account>,
    /// A password or token that was just made, and what it is.
    secret: Option<(String, String)>,
}

pub async fn list(curator: Curator) -> Result<Response, Problem> {
    curator.work(|curator| show(curator, Outcome::told(curator, &MESSAGES), None)).await
}

pub async fn change(curator: Curator) -> Result<Response, Problem> {
    let work =
        |curator: &Curator| match carry_out(curator) {
            Ok(None) => Ok(Redirect::to(&crate::links::with_query("/accounts", &[("done", &curator.typed("action"))]))
                .into_response()),
            Ok(secret) => show(curator, Outcome::default(), secret),
            Err(fault) => show(curator, Outcome::failed(fault), None),
        };
    curator.work(work).await
}

fn carry_out(curator: &Curator) -> Result<Option<(String, String)>, Fault> {
    let (accounts, by, name) = (&curator.site.accounts, curator.who.name(), plain(&curator.typed("name")));
    let role = if curator.typed("role") == "curator" { Role::Curator } else { Role::Reader };
    let kind = if curator.typed("kind") == "token" { Kind::Token } else { Kind::User };
    let typed = Some(curator.typed("password")).filter(|password| !password.is_empty());
    let password = typed.clone().unwrap_or_else(|| new_secret()[..20].into());
    let made_up = || typed.is_none().then(|| (format!("The password of {name}"), password.clone()));
    let done = match (&*curator.typed("action"), kind) {
        ("add", Kind::Token) => {
            accounts.add_token(&name, role, by).map(|token| Some((format!("The token {name}"), token)))
        }
        ("add", Kind::User) => accounts.add_user(&name, role, &password, by).map(|_| made_up()),
        ("password", _) => accounts.set_password(&name, &password, by).map(|()| made_up()),
        // So there is always a curator left.
        ("remove", _) if curator.is(kind, &name) => {
            return Err(Fault::of_input("only another curator can remove your own account"));
        }
        ("remove", _) => accounts.remove(kind, &name, by).map(|()| None),
        _ => return Err(Fault::of_input("the form names no action")),
    };
    done.map_err(|fault| Fault { is_of_input: !matches!(fault, AccountError::Storage(_)), message: fault.to_string() })
}

fn show(curator: &Curator, outcome: Outcome, secret: Option<(String, String)>) -> Result<Response, Problem> {
    let [users, tokens] = [Kind::User, Kind::Token].map(|kind| curator.site.accounts.list(kind));
    let shown = page(outcome.status(), "Accounts", &AccountsPage { curator, outcome, users, tokens, secret })?;
    Ok(([(axum::http::header::CACHE_CONTROL, "no-store")], shown).into_response())
}

impl Curator {
    fn is(&self, kind: Kind, name: &str) -> bool {
        let own = self.who.session.as_ref().and_then(|(session, _)| session.identity.account.as_ref());
        own.is_some_and(|own| own.kind == kind && own.name == name)
    }
}
