//! `yearbook grant`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::Hosts;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Show an intranet to every reader who has signed in, and not only to curators
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook grant intranet.example.edu --reason 'all staff can read it live'")]
pub struct Grant {
    /// A host on which a crawl has signed in
    host: Hosts,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Grant {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if !appliance.archive.takedowns.grant(&self.host, &self.by.0, &self.reason)? {
            return Err(usage(format!("{} is no intranet; to see which there are, run: yearbook rules", self.host)));
        }
        console.note(&format!("readers who have signed in now see all of {}", self.host));
        super::release::note_restricted(appliance, console)?;
        Ok(Exit::Done)
    }
}
