//! `yearbook describe`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::audit::AuditEntry;

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::Name;
use crate::config::descriptions;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Describe a collection or one of its seeds for readers. Empty text clears a field
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Example:\n  yearbook describe physics.example.edu --title 'Physics' --subjects 'Optics; Teaching'"
)]
pub struct Describe {
    /// A seed. Without one, the collection itself is described
    #[arg(value_name = "URL")]
    seed: Option<String>,
    /// The collection, or the one that has the seed
    #[arg(long, value_name = "NAME", default_value_t)]
    collection: Name,
    /// What it is called
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// What it holds
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Who made it
    #[arg(long, value_name = "TEXT")]
    creator: Option<String>,
    /// What it is about, separated by semicolons
    #[arg(long, value_name = "TEXT")]
    subjects: Option<String>,
    /// Who may use it, and how
    #[arg(long, value_name = "TEXT")]
    rights: Option<String>,
    #[arg(skip)]
    by: Operator,
}

impl Command for Describe {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let texts = [&self.title, &self.description, &self.creator, &self.subjects, &self.rights];
        let fields = ["title", "description", "creator", "subjects", "rights"].into_iter().zip(texts);
        let fields: Vec<_> = fields.filter_map(|(name, text)| Some((name, text.clone()?))).collect();
        if fields.is_empty() {
            return Err(usage("give a field, such as --title; to see what there is, run: yearbook descriptions"));
        }
        descriptions::describe(appliance.folder(), &self.collection, self.seed.as_deref(), &fields)?;
        let entry = AuditEntry::new(&self.by.0, "describe", &self.collection);
        appliance.archive.audit.record(entry.with_detail(self.seed.clone().unwrap_or_default()))?;
        console.note("the description is saved");
        Ok(Exit::Done)
    }
}
