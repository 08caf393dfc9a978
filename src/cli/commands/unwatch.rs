//! `yearbook unwatch`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::UrlPattern;

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;
use crate::service::watches;

/// Stop the e-mails about a page or a prefix
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unwatch 'www.example.edu/fees/*' --to registrar@example.edu")]
pub struct Unwatch {
    /// The URL as yearbook watches lists it
    url: UrlPattern,
    /// Only for this address. The default is everyone who watches it
    #[arg(long, value_name = "ADDRESS")]
    to: Option<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Unwatch {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let addresses = watches::remove(appliance, &self.url, self.to.as_deref(), &self.by.0)?;
        console.note(&format!("no more e-mails about {} go to {}", self.url, addresses.join(", ")));
        Ok(Exit::Done)
    }
}
