//! `yearbook pause`, `resume` and `cancel`

use std::time::Duration;

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::model::progress::{Activity, Progress, State};
use yearbook_crawler::report::wording::headline;

use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;

#[derive(Args, Serialize, Deserialize)]
pub struct Steer {
    /// The collection whose crawl is meant. Without this, all are
    #[arg(long, value_name = "NAME")]
    collection: Option<Name>,
}

impl Steer {
    pub fn pause(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.for_each(appliance, console, |name| {
            let ordered = appliance.crawls.set_paused(name, true)?;
            // When this command returns, no request is under way.
            if let Some(run) = appliance.crawls.of(name) {
                let is_still =
                    |progress: Progress| progress.paused || progress.activity == Activity::WaitingForDiskSpace;
                while !is_still(run.progress())
                    && run.control().pause_order() == Some(true)
                    && run.wait(Duration::from_millis(20)).is_none()
                {}
            }
            Ok(ordered.then(|| format!("the crawl of {name} is paused until: yearbook resume")))
        })
    }

    pub fn resume(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.for_each(appliance, console, |name| {
            let ordered = appliance.crawls.set_paused(name, false)?;
            if ordered && appliance.address.is_some() && appliance.crawls.of(name).is_none() {
                appliance.crawls.start(collection::plan(appliance.folder(), name)?);
            }
            let when = if appliance.crawls.of(name).is_some() {
                "goes on"
            } else {
                "will go on with the next yearbook crawl or serve"
            };
            Ok(ordered.then(|| format!("the crawl of {name} {when}")))
        })
    }

    pub fn cancel(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        self.for_each(appliance, console, |name| {
            Ok(appliance
                .crawls
                .end(name, State::Cancelled, &collection::plan(appliance.folder(), name)?)?
                .as_ref()
                .map(headline))
        })
    }

    /// `act` gives a line to print, if the collection had a crawl to act on.
    fn for_each(
        &self,
        appliance: &Appliance,
        console: &mut dyn Console,
        act: impl Fn(&Name) -> anyhow::Result<Option<String>>,
    ) -> anyhow::Result<Exit> {
        let names =
            self.collection.clone().map_or_else(|| collection::names(appliance.folder()), |name| Ok(vec![name]))?;
        let lines = names.iter().filter_map(|name| act(name).transpose()).collect::<anyhow::Result<Vec<String>>>()?;
        if lines.is_empty() {
            bail!(
                "no crawl{} is running or interrupted",
                self.collection.as_ref().map(|name| format!(" of {name}")).unwrap_or_default()
            );
        }
        writeln!(console, "{}", lines.join("\n"))?;
        Ok(Exit::Done)
    }
}
