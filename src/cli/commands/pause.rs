//! `yearbook pause`

use std::time::Duration;

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::model::progress::{Activity, Progress};

use super::common::crawl_control::WhichCrawls;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// Pause a crawl until it is resumed
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook pause --collection news")]
pub struct Pause {
    #[command(flatten)]
    #[serde(flatten)]
    crawls: WhichCrawls,
}

impl Command for Pause {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.crawls.for_each(appliance, console, |target| {
            let ordered = appliance.crawls.set_paused(target, true)?;
            // When this command returns, no request is under way.
            if let Some(run) = appliance.crawls.of(target) {
                let is_still =
                    |progress: Progress| progress.paused || progress.activity == Activity::WaitingForDiskSpace;
                while !is_still(run.progress())
                    && run.control().pause_order() == Some(true)
                    && run.wait(Duration::from_millis(20)).is_none()
                {}
            }
            Ok(ordered.then(|| format!("{target} is paused; to continue it, run: yearbook resume")))
        })
    }
}
