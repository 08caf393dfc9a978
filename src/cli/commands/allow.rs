//! `yearbook allow`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_formats::time::Timestamp;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Let crawls capture erased URLs again. What was erased stays erased
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook allow 'lab.example.edu/*' --reason 'the private pages are gone'")]
pub struct Allow {
    /// The URL as it was given to erase
    url: UrlPattern,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Allow {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (archive, urls) = (&appliance.archive, appliance.archive.takedowns.meant_by(&self.url));
        let had_a_ban = archive.takedowns.allow_crawls(&urls, &self.by.0, &self.reason)?;
        let rules = archive.rules.in_force()?;
        let others = rules.overlapping(&urls).filter(|rule| rule.period.to > Timestamp::now());
        let others: String = others.map(|rule| format!("\n  {rule}")).collect();
        let others = if others.is_empty() { others } else { format!("; these rules cover new captures:{others}") };
        if !had_a_ban {
            return Err(usage(format!("no erasure of just {urls} bans crawls{others}")));
        }
        console.note(&format!("the erasure of {urls} no longer bans crawls{others}"));
        Ok(Exit::Done)
    }
}
