//! `yearbook unhide`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::takedown::{UnhideOrder, UnhideOutcome};
use yearbook_formats::quantity::count;
use yearbook_formats::time::Period;

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Show captures again that `hide` took down, and their copies
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unhide www.example.edu/results.pdf")]
pub struct Unhide {
    /// The URL as it was given to hide. For a URL that is hidden as a copy of another, only that URL is shown again
    url: UrlPattern,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    /// Lift only the rules within the period that starts on this date
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The end of that period
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Lift only the rule with this id. `yearbook rules` lists the ids
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Unhide {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let archive = &appliance.archive;
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        let urls = archive.takedowns.meant_by(&self.url);
        let lift = UnhideOrder {
            urls: urls.clone(),
            period: Some(period).filter(|own| *own != Period::ALWAYS),
            id: self.rule.clone(),
        };
        let had_a_rule = archive.takedowns.unhide(&lift, &self.by.0, &self.reason)?;
        let UnhideOutcome { readable, still_hidden } = archive.takedowns.shown(&urls)?;
        let others: String = still_hidden.iter().map(|rule| format!("\n  {rule}")).collect();
        let others = if others.is_empty() { others } else { format!("; these rules cover it:{others}") };
        if !had_a_rule {
            bail!("no rule that can be lifted is for just {urls}, {period}{others}");
        }
        let readable = readable.map(|captures| format!(", and {} can be read", count(captures as u64, "capture")));
        console.note(&format!("the rule for {urls} is lifted{}{others}", readable.unwrap_or_default()));
        Ok(Exit::Done)
    }
}
