//! `yearbook unreadable`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::query::unreadable::unreadable;
use yearbook_formats::quantity::count;

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;

/// List the files whose text could not be fully extracted for search, with the reasons
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unreadable --json")]
pub struct Unreadable {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command for Unreadable {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let view = &appliance.view()?;
        let files = unreadable(view)?;
        if self.json {
            print_json(console, &files)?;
        } else if files.is_empty() {
            writeln!(console, "The words of every page and document could be read.")?;
        } else {
            for file in &files {
                writeln!(console, "{}\n  captured {}: {}", file.url, file.timestamp.day(), file.reason)?;
            }
            let files = count(files.len() as u64, "file");
            writeln!(console, "\n{files}. Each is archived as it was served, and is found by its URL and name.")?;
        }
        Ok(Exit::Done)
    }
}
