//! `yearbook token`

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use yearbook_archive::access::accounts::AccountKind;

use super::common::accounts::{List, Named, New, explained};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Add, remove and list the API tokens that scripts use
#[derive(Args, Serialize, Deserialize)]
#[serde(transparent)]
#[command(arg_required_else_help = true, after_help = "Example:\n  yearbook token add catalogue")]
pub struct Token {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand, Serialize, Deserialize)]
enum Action {
    /// Create a token and print it. It cannot be shown again. A script sends it as "Authorization: Bearer TOKEN"
    #[command(after_help = "Example:\n  yearbook token add catalogue")]
    Add(New),
    /// Revoke a token
    #[command(after_help = "Example:\n  yearbook token remove catalogue")]
    Remove(Named),
    /// List the tokens' names
    #[command(after_help = "Example:\n  yearbook token list --json")]
    List(List),
}

impl Command for Token {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let accounts = &appliance.archive.accounts;
        match &self.action {
            Action::Add(new) => {
                let (_, token) = accounts.add_token(&new.named.name, new.role(), &new.named.by.0).map_err(explained)?;
                Ok(writeln!(console, "{token}").map(|()| Exit::Done)?)
            }
            Action::Remove(named) => named.remove(AccountKind::Token, appliance),
            Action::List(list) => list.print(accounts.list(AccountKind::Token), console),
        }
    }
}
