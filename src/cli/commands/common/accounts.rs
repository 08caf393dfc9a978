//! The arguments and the output that `user` and `token` share.

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::accounts::{Account, AccountError, AccountKind, Role};

use crate::cli::arguments::Operator;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::error::usage;
use crate::service::appliance::Appliance;

#[derive(Args, Serialize, Deserialize)]
pub struct Named {
    /// The name of the account or token
    pub name: String,
    /// `None` if one is to be made up.
    #[arg(skip)]
    pub password: Option<String>,
    #[arg(skip)]
    pub by: Operator,
}

#[derive(Args, Serialize, Deserialize)]
pub struct New {
    #[command(flatten)]
    pub named: Named,
    /// Give it the curator role, which can make changes. Without this, it can only read
    #[arg(long)]
    curator: bool,
}

#[derive(Args, Serialize, Deserialize)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Named {
    pub fn remove(&self, kind: AccountKind, appliance: &Appliance) -> anyhow::Result<Exit> {
        done(appliance.archive.accounts.remove(
            kind,
            &self.name,
            appliance.settings().access.has_curators(),
            &self.by.0,
        ))
    }
}

impl New {
    pub fn role(&self) -> Role {
        if self.curator { Role::Curator } else { Role::Reader }
    }
}

impl List {
    pub fn print(&self, accounts: Vec<Account>, console: &mut dyn Console) -> anyhow::Result<Exit> {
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

pub fn done(result: Result<(), AccountError>) -> anyhow::Result<Exit> {
    result.map(|()| Exit::Done).map_err(explained)
}

pub fn explained(error: AccountError) -> anyhow::Error {
    if matches!(error, AccountError::BadName | AccountError::BadPassword) { usage(error) } else { error.into() }
}
