//! `yearbook accept`

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection;
use crate::service::appliance::Appliance;
use crate::service::reports;

/// Close an open finding of a crawl report. It opens again if it gets worse
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook accept vanished-3f2a9c1b --reason 'the department has closed'")]
pub struct Accept {
    /// Its id, as `yearbook report` shows it
    #[arg(required = true, value_name = "FINDING")]
    findings: Vec<String>,
    /// The reason, for the audit trail and later reports
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Accept {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        for id in &self.findings {
            console.note(&reports::accept(
                appliance,
                &collection::names(appliance.folder())?,
                id,
                &self.by.0,
                &self.reason,
            )?);
        }
        Ok(Exit::Done)
    }
}
