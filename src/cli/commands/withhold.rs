//! `yearbook withhold`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::Hosts;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Withdraw the release of a host, or the grant of an intranet
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook withhold www.example.edu --reason 'released by mistake'")]
pub struct Withhold {
    /// A host, *.example.edu for a domain and its subdomains, or * for every host
    hosts: Hosts,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Withhold {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if !appliance.archive.takedowns.withhold(&self.hosts, &self.by.0, &self.reason)? {
            bail!("there is no release of just {}; to see what there is, run: yearbook rules", self.hosts);
        }
        console.note(&format!("the release of {} is withdrawn", self.hosts));
        for other in appliance.archive.rules.in_force()?.releases_of(&self.hosts) {
            console.note(&format!("the release of {} still opens some or all of it", other.hosts));
        }
        Ok(Exit::Done)
    }
}
