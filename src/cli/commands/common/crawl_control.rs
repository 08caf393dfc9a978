//! Which crawls and captures `pause`, `resume` and `cancel` act on.

use anyhow::{Context, bail};
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::history;

use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use crate::service::captures;
use crate::service::crawls::Target;

#[derive(Args, Serialize, Deserialize)]
pub struct WhichCrawls {
    /// Act only on the crawl and the captures of this collection. The default is all collections
    #[arg(long, value_name = "NAME")]
    collection: Option<Name>,
}

impl WhichCrawls {
    /// `action` gives a line to print, if its target was unfinished.
    pub fn for_each(
        &self,
        appliance: &Appliance,
        console: &mut dyn Console,
        action: impl Fn(Target<'_>) -> anyhow::Result<Option<String>>,
    ) -> anyhow::Result<Exit> {
        let names =
            self.collection.clone().map_or_else(|| collection::names(appliance.folder()), |name| Ok(vec![name]))?;
        // A report that cannot be read must not keep the other crawls from being stopped.
        let captures: Vec<_> = history::all_crawls(appliance.folder())?
            .flatten()
            .filter(|crawl| crawl.state == State::Unfinished && crawl.request.is_some())
            .filter(|capture| self.collection.as_ref().is_none_or(|name| name.as_str() == capture.collection))
            .collect();
        let targets = names.iter().map(Target::Collection).chain(captures.iter().map(Target::Capture));
        let lines = targets.filter_map(|target| action(target).transpose()).collect::<anyhow::Result<Vec<String>>>()?;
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

/// The plan under which a target continues or ends.
pub fn plan_of(appliance: &Appliance, target: Target<'_>) -> anyhow::Result<Plan> {
    match target {
        Target::Collection(name) => collection::plan(appliance.folder(), name),
        Target::Capture(capture) => captures::continuation(appliance, capture)?.context("the capture has ended"),
    }
}
