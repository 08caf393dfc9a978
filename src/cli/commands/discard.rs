//! `yearbook discard`

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Delete a test crawl, with all that it captured
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook discard 2027-03-01-main-test-3f2a9c")]
pub struct Discard {
    /// As `yearbook crawl --test` printed it. `yearbook status` lists the test crawls
    id: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Discard {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        appliance.tests.discard(appliance, self.id.trim(), &self.by.0)?;
        console.note(&format!("discarded {}", self.id.trim()));
        Ok(Exit::Done)
    }
}
