//! `yearbook audit`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::audit::AuditEntry;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;

/// Show the audit trail: who changed what, when and why
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook audit --json")]
pub struct Audit {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Put on record the breaks that verify finds in the trail, so that they are no longer reported
    #[arg(long, value_name = "REASON", value_parser = reason, conflicts_with = "json")]
    accept_breaks: Option<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Audit {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if let Some(reason) = &self.accept_breaks {
            let breaks = appliance.archive.audit.accept_breaks(&self.by.0, reason)?;
            breaks.iter().for_each(|own| console.note(&format!("accepted: {}", own.problem)));
            console.note("the audit trail has no breaks that are not on record");
            return Ok(Exit::Done);
        }
        let trail = appliance.archive.audit.entries()?;
        if self.json {
            return print_json(console, &trail).map(|()| Exit::Done);
        }
        for AuditEntry { time, by, action, subject, reason, detail } in trail {
            let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
            let reason = if reason.is_empty() { reason } else { format!(", because: {reason}") };
            // No reason can pass for an entry of its own.
            writeln!(
                console,
                "{}",
                format!("{}  {by}: {action} {subject}{detail}{reason}", time.iso()).replace(char::is_control, " ")
            )?;
        }
        Ok(Exit::Done)
    }
}
