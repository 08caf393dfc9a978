//! `yearbook rebuild`

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::quantity::count;

use crate::cli::arguments::locate_shares;
use crate::cli::command::{Command, Mode};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Rebuild the index from the WARCs. The old index stays in use meanwhile, and an interrupted rebuild continues
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:\n  yearbook rebuild\n  yearbook rebuild --shards /mnt/share-1 /mnt/share-2")]
pub struct Rebuild {
    /// Other data folders that have indexed some of these WARCs. Their shards are reused, which saves reading those
    /// WARCs
    #[arg(long, value_name = "DIR", num_args = 1..)]
    shards: Vec<PathBuf>,
}

impl Command for Rebuild {
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        locate_shares(&mut self.shards, folder)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let archive = &appliance.archive;
        let is_done_already =
            archive.indexing.take_freshness() && appliance.address.is_none() && !archive.indexing.is_being_rebuilt();
        if archive.indexing.is_being_rebuilt() {
            console.note("continuing the interrupted rebuild");
        }
        let mut goes_on = |warc: &str, done, total| {
            let summary = format!("{done} of {} indexed", count(total, "file"));
            console.progress(&Progress { done, total, summary, activity: warc.into() }).is_ok()
                && !appliance.stop.is_cancelled()
        };
        if !is_done_already && !archive.indexing.rebuild(&self.shards, &mut goes_on)? {
            bail!("the rebuild was stopped, and the old index is still in use; to continue, run it again");
        }
        archive.erasure.finish()?;
        let shards = archive.holdings()?.shards;
        writeln!(
            console,
            "the new index is in use, with {}",
            count(shards.iter().map(|shard| shard.captures).sum(), "capture")
        )?;
        Ok(Exit::Done)
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }

    fn changes_the_index(&self) -> bool {
        true
    }

    fn shard_sources(&self) -> &[PathBuf] {
        &self.shards
    }
}
