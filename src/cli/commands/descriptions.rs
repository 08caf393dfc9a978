//! `yearbook descriptions`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::transfer::export::descriptions::{write_csv, write_dublin_core};

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::config::descriptions;
use crate::service::appliance::Appliance;

/// Print the descriptions of all collections and seeds, as CSV
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook descriptions --dublin-core > catalogue.xml")]
pub struct Descriptions {
    /// Print Dublin Core XML
    #[arg(long, conflicts_with = "json")]
    dublin_core: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command for Descriptions {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let all = descriptions::all(appliance.folder())?;
        match (self.json, self.dublin_core) {
            (true, _) => print_json(console, &all)?,
            (_, true) => write_dublin_core(&all, console)?,
            _ => write_csv(&all, console)?,
        }
        Ok(Exit::Done)
    }
}
