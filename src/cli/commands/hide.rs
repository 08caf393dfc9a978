//! `yearbook hide`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::Effect;
use yearbook_archive::store::folder::DataFolder;

use super::common::takedown::{Listing, Target};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Hide captures from replay, search, every API and exports. They stay in the WARCs
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:
  yearbook hide www.example.edu/results.pdf --reason 'names students' --copies
  yearbook hide 'www.example.edu/theses/2027/*' --until 2029-10-01 --reason embargo")]
pub struct Hide {
    #[command(flatten)]
    target: Target,
    /// Set an embargo: the captures are shown again automatically from the start of this date
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
}

impl Command for Hide {
    fn prepare(&mut self, _: &DataFolder) -> anyhow::Result<()> {
        self.effect().map(drop)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (effect, (order, preview)) = (self.effect()?, self.target.preview(appliance)?);
        // Before anything is printed, since the reader of the output may exit.
        if !self.target.dry_run {
            self.target.take_down(appliance, &order, &preview, effect)?;
        }
        console.write_all(&self.target.listing(&Listing { preview: &preview, damage: None })?)?;
        preview
            .outcome(&order, effect, self.target.reason.as_deref().unwrap_or_default().trim(), !self.target.dry_run)
            .iter()
            .for_each(|line| console.note(line));
        Ok(Exit::Done)
    }

    fn needs_a_complete_index(&self) -> bool {
        false
    }
}

impl Hide {
    pub fn effect(&self) -> anyhow::Result<Effect> {
        self.target.period().and(Effect::hiding(self.until.as_deref()).map_err(usage))
    }
}
