//! `yearbook timestamp`

use anyhow::ensure;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_formats::quantity::count;

use crate::cli::command::{Command, Mode};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::timestamps;

/// Get an RFC 3161 timestamp now, for the sealed WARCs and the audit entries that have none
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook timestamp")]
pub struct Timestamp {}

impl Command for Timestamp {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let url = appliance.settings().timestamp_url.clone();
        let url = url.ok_or_else(|| usage("no authority is set; set timestamp_url under [evidence]"))?;
        let done = timestamps::request(appliance, &url)?;
        done.iter().for_each(|line| console.note(line));
        let rest = appliance.archive.timestamps.unstamped()?.warcs.len() as u64;
        ensure!(rest == 0, "{} could not be read, or not yet; run: yearbook verify", count(rest, "WARC"));
        if done.is_none() {
            console.note("everything has a timestamp already");
        }
        Ok(Exit::Done)
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }
}
