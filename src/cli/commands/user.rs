//! `yearbook user`

use std::io::{self, IsTerminal};

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use yearbook_archive::access::accounts::{AccountKind, new_password};
use yearbook_archive::store::folder::DataFolder;

use super::common::accounts::{List, Named, New, done};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Add, remove and list the accounts that people sign in with
#[derive(Args, Serialize, Deserialize)]
#[serde(transparent)]
#[command(arg_required_else_help = true, after_help = "Example:\n  yearbook user add registrar --curator")]
pub struct User {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand, Serialize, Deserialize)]
enum Action {
    /// Create an account. The password is asked for or read from standard input. If it is empty, one is generated and
    /// printed
    #[command(after_help = "Example:\n  yearbook user add registrar --curator")]
    Add(New),
    /// Change an account's password, in the same way as for add. The account is signed out everywhere
    #[command(after_help = "Example:\n  yearbook user password registrar")]
    Password(Named),
    /// Remove an account, unless it is the last curator. It is signed out everywhere
    #[command(after_help = "Example:\n  yearbook user remove registrar")]
    Remove(Named),
    /// List the accounts
    #[command(after_help = "Example:\n  yearbook user list --json")]
    List(List),
}

impl Command for User {
    fn prepare(&mut self, _: &DataFolder) -> anyhow::Result<()> {
        let (Action::Add(New { named, .. }) | Action::Password(named)) = &mut self.action else { return Ok(()) };
        let typed = match io::stdin().is_terminal() {
            true => {
                let password = rpassword::prompt_password("Password (or empty, to generate one): ")?;
                if !password.is_empty() && rpassword::prompt_password("Repeat the password: ")? != password {
                    return Err(usage("the two passwords differ"));
                }
                password
            }
            false => io::stdin().lines().next().transpose()?.unwrap_or_default().trim_start_matches('\u{feff}').into(),
        };
        named.password = Some(typed).filter(|password| !password.is_empty());
        Ok(())
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let accounts = &appliance.archive.accounts;
        let (Named { name, password: given, by }, role) = match &self.action {
            Action::Add(new) => (&new.named, Some(new.role())),
            Action::Password(named) => (named, None),
            Action::Remove(named) => return named.remove(AccountKind::User, appliance),
            Action::List(list) => return list.print(accounts.list(AccountKind::User), console),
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
