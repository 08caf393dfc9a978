//! `yearbook release`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::Hosts;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Show a host to readers who have not signed in, although it was not fetched from a public address
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook release www.example.edu --reason 'the public site'")]
pub struct Release {
    /// A host, *.example.edu for a domain and its subdomains, or * for every host
    hosts: Hosts,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Release {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        appliance.archive.takedowns.release(&self.hosts, &self.by.0, &self.reason)?;
        console.note(&format!("readers who have not signed in now see all of {}", self.hosts));
        note_restricted(appliance, console)?;
        Ok(Exit::Done)
    }
}

/// Names the collections whose captures no release or grant opens.
pub(super) fn note_restricted(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<()> {
    for (name, _) in appliance.archive.rules.in_force()?.rules.departments.iter().filter(|(_, own)| own.is_restricted) {
        console.note(&format!(
            "what the collection {name} captured stays restricted, until: yearbook department add {name} --open"
        ));
    }
    Ok(())
}
