//! `yearbook audit`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::audit::AuditEntry;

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
}

impl Command for Audit {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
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
