//! `yearbook captures`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::query::history::changes;
use yearbook_archive::store::capture::{Capture, Change};
use yearbook_formats::quantity::size;

use crate::cli::arguments::web_address;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::service::appliance::Appliance;

/// List the captures of a URL, oldest first
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook captures www.example.edu/fees")]
pub struct Captures {
    /// The URL, with or without its scheme. Other spellings of it are listed too
    #[arg(value_parser = web_address)]
    url: Url,
    /// Print JSON, with each capture's digest, file and offset
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    capture: &'a Capture,
    change: Change,
}

impl Command for Captures {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let view = &appliance.view()?;
        let captures = view.captures(&self.url)?;
        let rows: Vec<Row<'_>> = captures
            .iter()
            .zip(changes(view.records(), &captures)?)
            .map(|(capture, change)| Row { capture, change })
            .collect();
        if self.json {
            print_json(console, &rows)?;
        } else if !rows.is_empty() {
            let cells = |Row { capture, change }: &Row<'_>| {
                [
                    capture.time.iso(),
                    capture.status.to_string(),
                    if capture.corrupt { "corrupt".into() } else { change.to_string() },
                    size(capture.size),
                    capture.media_type.to_string(),
                    capture.url.to_string(),
                ]
            };
            print_table(
                console,
                ["Captured", "Status", "Content", "Size", "Type", "URL"],
                rows.iter().map(cells).collect(),
            )?;
        }
        if rows.is_empty() {
            bail!("{} is not in the archive", self.url);
        }
        Ok(Exit::Done)
    }
}
