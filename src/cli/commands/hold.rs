//! `yearbook hold`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_formats::quantity::count;

use crate::cli::arguments::{Operator, reason};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Place a legal hold. Nothing that it covers can be erased, but it can still be hidden
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook hold 'www.example.edu/fees/*' --reason 'claim 2027-31'")]
pub struct Hold {
    /// A URL, a URL prefix that ends in *, or a domain such as *.example.edu
    url: UrlPattern,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Hold {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (archive, urls) = (&appliance.archive, appliance.archive.takedowns.meant_by(&self.url));
        archive.rules.hold(&urls, &self.by.0, &self.reason)?;
        let readable = archive.takedowns.shown(&urls)?.readable;
        let readable =
            readable.map(|captures| format!("; readers can see {} there", count(captures as u64, "capture")));
        console.note(&format!(
            "no capture of {urls} can be erased until the hold is lifted{}",
            readable.unwrap_or_default()
        ));
        for rule in archive.rules.in_force()?.overlapping(&urls).filter(|rule| rule.effect.erases() && rule.is_named())
        {
            console.note(&format!(
                "the erasure of {} still keeps crawls out; what an import brings back is hidden, and kept",
                rule.urls
            ));
        }
        Ok(Exit::Done)
    }

    fn needs_a_complete_index(&self) -> bool {
        false
    }
}
