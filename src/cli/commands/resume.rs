//! `yearbook resume`

use clap::Args;
use serde::{Deserialize, Serialize};

use super::common::crawl_control::WhichCrawls;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection;
use crate::service::appliance::Appliance;

/// Continue a paused crawl
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook resume")]
pub struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    crawls: WhichCrawls,
}

impl Command for Resume {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.crawls.for_each(appliance, console, |name| {
            let ordered = appliance.crawls.set_paused(name, false)?;
            if ordered && appliance.address.is_some() && appliance.crawls.of(name).is_none() {
                appliance.crawls.start(collection::plan(appliance.folder(), name)?);
            }
            let when = if appliance.crawls.of(name).is_some() {
                "continues"
            } else {
                "will continue with the next yearbook crawl or serve"
            };
            Ok(ordered.then(|| format!("the crawl of {name} {when}")))
        })
    }
}
