//! Which crawls `pause`, `resume` and `cancel` act on.

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;

#[derive(Args, Serialize, Deserialize)]
pub struct WhichCrawls {
    /// Act only on the crawl of this collection. The default is all collections
    #[arg(long, value_name = "NAME")]
    collection: Option<Name>,
}

impl WhichCrawls {
    /// `action` gives a line to print, if the collection had a crawl to act on.
    pub fn for_each(
        &self,
        appliance: &Appliance,
        console: &mut dyn Console,
        action: impl Fn(&Name) -> anyhow::Result<Option<String>>,
    ) -> anyhow::Result<Exit> {
        let names =
            self.collection.clone().map_or_else(|| collection::names(appliance.folder()), |name| Ok(vec![name]))?;
        let lines =
            names.iter().filter_map(|name| action(name).transpose()).collect::<anyhow::Result<Vec<String>>>()?;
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
