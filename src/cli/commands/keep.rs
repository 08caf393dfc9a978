//! `yearbook keep`

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Move a test crawl into the archive, and add its seeds to its collection
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook keep 2027-03-01-main-test-3f2a9c")]
pub struct Keep {
    /// As `yearbook crawl --test` printed it. `yearbook status` lists the test crawls
    id: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Keep {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        console.note(&appliance.tests.keep(appliance, self.id.trim(), &self.by.0)?);
        Ok(Exit::Done)
    }

    fn may_add_scans(&self) -> bool {
        true
    }

    fn changes_the_index(&self) -> bool {
        true
    }
}
