//! `yearbook user` and `yearbook token`

use std::io::{self, IsTerminal};

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use yearbook_search_ui::{Account, AccountError, Kind, Role, new_password};

use super::{Operator, print_json, print_table};
use crate::cli::console::Console;
use crate::cli::exit::{Exit, usage};
use crate::service::appliance::Appliance;

#[derive(Subcommand, Serialize, Deserialize)]
pub enum User {
    /// Make an account. The password is asked for, or read from standard input, or else made up and printed
    #[command(after_help = "Example:\n  yearbook user add registrar --curator")]
    Add(New),
    /// Give an account another password, in the same way. It is signed out everywhere
    #[command(after_help = "Example:\n  yearbook user password registrar")]
    Password(Named),
    /// Remove an account, unless it is the last curator. It is signed out everywhere
    #[command(after_help = "Example:\n  yearbook user remove registrar")]
    Remove(Named),
    /// List the accounts
    #[command(after_help = "Example:\n  yearbook user list --json")]
    List(List),
}

#[derive(Subcommand, Serialize, Deserialize)]
pub enum Token {
    /// Make a token and print it, this once. A script sends it as "Authorization: Bearer TOKEN"
    #[command(after_help = "Example:\n  yearbook token add catalogue")]
    Add(New),
    /// Make a token worthless
    #[command(after_help = "Example:\n  yearbook token remove catalogue")]
    Remove(Named),
    /// List the tokens' names
    #[command(after_help = "Example:\n  yearbook token list --json")]
    List(List),
}

#[derive(Args, Serialize, Deserialize)]
pub struct Named {
    name: String,
    /// `None` if one is to be made up.
    #[arg(skip)]
    password: Option<String>,
    #[arg(skip)]
    by: Operator,
}

#[derive(Args, Serialize, Deserialize)]
pub struct New {
    #[command(flatten)]
    named: Named,
    /// Let it change things, and not only read
    #[arg(long)]
    curator: bool,
}

#[derive(Args, Serialize, Deserialize)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl User {
    pub fn prepare(&mut self) -> anyhow::Result<()> {
        let (Self::Add(New { named, .. }) | Self::Password(named)) = self else { return Ok(()) };
        let typed = match io::stdin().is_terminal() {
            true => {
                let password = rpassword::prompt_password("Password (or none, to have one made up): ")?;
                if !password.is_empty() && rpassword::prompt_password("Once more: ")? != password {
                    return Err(usage("the two passwords differ"));
                }
                password
            }
            false => io::stdin().lines().next().transpose()?.unwrap_or_default().trim_start_matches('\u{feff}').into(),
        };
        named.password = Some(typed).filter(|password| !password.is_empty());
        Ok(())
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let accounts = &appliance.accounts;
        let (Named { name, password: given, by }, role) = match self {
            Self::Add(new) => (&new.named, Some(new.role())),
            Self::Password(named) => (named, None),
            Self::Remove(named) => return named.remove(Kind::User, appliance),
            Self::List(list) => return list.print(accounts.list(Kind::User), console),
        };
        let password = given.clone().unwrap_or_else(new_password);
        match role {
            Some(role) => done(accounts.add_user(name, role, &password, &by.0).map(drop)),
            None => done(accounts.set_password(name, &password, None, &by.0).map(drop)),
        }?;
        console.note(&format!("{name} can sign in{}", if given.is_none() { ", with this password:" } else { "" }));
        if given.is_none() {
            writeln!(console, "{password}")?;
        }
        Ok(Exit::Done)
    }
}

impl Token {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let accounts = &appliance.accounts;
        match self {
            Self::Add(new) => {
                let (_, token) = accounts.add_token(&new.named.name, new.role(), &new.named.by.0).map_err(explained)?;
                Ok(writeln!(console, "{token}").map(|()| Exit::Done)?)
            }
            Self::Remove(named) => named.remove(Kind::Token, appliance),
            Self::List(list) => list.print(accounts.list(Kind::Token), console),
        }
    }
}

impl Named {
    fn remove(&self, kind: Kind, appliance: &Appliance) -> anyhow::Result<Exit> {
        done(appliance.accounts.remove(kind, &self.name, &appliance.settings().access, &self.by.0))
    }
}

impl New {
    fn role(&self) -> Role {
        if self.curator { Role::Curator } else { Role::Reader }
    }
}

impl List {
    fn print(&self, accounts: Vec<Account>, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let rows =
            accounts.into_iter().map(|Account { name, role, created, .. }| [name, role.to_string(), created.iso()]);
        match self.json {
            true => print_json(
                console,
                &rows
                    .map(|[name, role, created]| serde_json::json!({ "name": name, "role": role, "created": created }))
                    .collect::<Vec<_>>(),
            ),
            false => print_table(console, ["Name", "Role", "Created"], rows.collect()),
        }?;
        Ok(Exit::Done)
    }
}

fn done(result: Result<(), AccountError>) -> anyhow::Result<Exit> {
    result.map(|()| Exit::Done).map_err(explained)
}

fn explained(fault: AccountError) -> anyhow::Error {
    if matches!(fault, AccountError::BadName | AccountError::BadPassword) { usage(fault) } else { fault.into() }
}
