//! `yearbook unhold`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::{Effect, UrlPattern};

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Lift a legal hold
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unhold 'www.example.edu/fees/*' --reason 'claim 2027-31 is settled'")]
pub struct Unhold {
    /// The URL as it was given to hold
    url: UrlPattern,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Unhold {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (archive, urls) = (&appliance.archive, appliance.archive.takedowns.meant_by(&self.url));
        let lifted = archive.rules.in_force()?.rules.holds.iter().find(|hold| hold.urls == urls).cloned();
        let was_held = archive.rules.unhold(&urls, &self.by.0, self.reason.trim())?;
        let rules = archive.rules.in_force()?;
        let others: String = rules.holds_on(&urls).map(|hold| format!("\n  still in force: {hold}")).collect();
        let lifted =
            lifted.filter(|_| was_held).ok_or_else(|| usage(format!("there is no hold on just {urls}{others}")))?;
        console.note(&format!("lifted {lifted}{others}"));
        for rule in rules.overlapping(&urls).filter(|rule| rule.effect == Effect::Erasing && rule.is_named()) {
            console
                .note(&format!("an erasure of {} was waiting, and continues unless another hold covers it", rule.urls));
        }
        Ok(Exit::Done)
    }
}
