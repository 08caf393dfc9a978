//! `yearbook resume`

use clap::Args;
use serde::{Deserialize, Serialize};

use super::common::crawl_control::{WhichCrawls, plan_of};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::service::appliance::Appliance;
use crate::service::crawls::Target;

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
        self.crawls.for_each(appliance, console, |target| {
            let ordered = appliance.crawls.set_paused(target, false)?;
            if ordered && appliance.address.is_some() && appliance.crawls.of(target).is_none() {
                appliance.crawls.start(plan_of(appliance, target)?);
            }
            let when = match target {
                _ if appliance.address.is_some() || appliance.crawls.of(target).is_some() => "continues",
                Target::Collection(_) => "will continue with the next yearbook crawl or serve",
                Target::Capture(_) => "will continue when the server starts",
            };
            Ok(ordered.then(|| format!("{target} {when}")))
        })
    }
}
