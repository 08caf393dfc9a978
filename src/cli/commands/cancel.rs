//! `yearbook cancel`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::wording::headline;

use super::common::crawl_control::{WhichCrawls, plan_of};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;

/// End a crawl permanently. What it has captured is kept
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook cancel")]
pub struct Cancel {
    #[command(flatten)]
    #[serde(flatten)]
    crawls: WhichCrawls,
}

impl Command for Cancel {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.crawls.for_each(appliance, console, |target| {
            Ok(appliance.crawls.end(target, State::Cancelled, &plan_of(appliance, target)?)?.as_ref().map(headline))
        })
    }
}
