//! `yearbook watches`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::watches::Watch;

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::service::appliance::Appliance;

/// List who is told when pages change
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook watches --json")]
pub struct Watches {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command for Watches {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let all = appliance.archive.watches.all()?.into_iter().filter(|own| own.confirmation.is_none());
        let rows = all.map(|Watch { urls, to, owner, time, .. }| {
            [urls.to_string(), to, owner.map(|own| own.principal.to_string()).unwrap_or_default(), time.day()]
        });
        let as_json = |[url, to, owner, since]: [String; 4]| serde_json::json!({ "url": url, "to": to, "as": owner, "since": since });
        match self.json {
            true => print_json(console, &Vec::from_iter(rows.map(as_json))),
            false => print_table(console, ["URL", "To", "As", "Since"], rows.collect()),
        }?;
        Ok(Exit::Done)
    }
}
