//! `yearbook hosts`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_search_ui::crawl_control::InventoryHost;

use crate::cli::arguments::Operator;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::service::appliance::Appliance;
use crate::service::inventory;

/// List the hosts that archived pages link to or load from, with likely campus sites first
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:\n  yearbook hosts\n  yearbook hosts --ignore www.youtube.com")]
pub struct Hosts {
    /// List this host, or *.example.org, last from now on. Crawls are not affected
    #[arg(long, value_name = "HOST", num_args = 1.., conflicts_with = "json")]
    ignore: Vec<String>,
    /// Undo --ignore
    #[arg(long, value_name = "HOST", num_args = 1.., conflicts_with = "json")]
    unignore: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[arg(skip)]
    by: Operator,
}

impl Command for Hosts {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        for (typed, is_ignored, done) in [(&self.ignore, true, "ignored"), (&self.unignore, false, "ignored no more")] {
            for host in typed {
                console
                    .note(&format!("{} is {done}", inventory::set_ignored(appliance, host, is_ignored, &self.by.0)?));
            }
        }
        if self.ignore.len() + self.unignore.len() > 0 {
            return Ok(Exit::Done);
        }
        let hosts = inventory::hosts(appliance)?;
        if self.json {
            print_json(console, &hosts)?;
        } else if hosts.is_empty() {
            console.note("no archived page links to another host, or loads from one");
        } else {
            let header = ["Host", "Standing", "Linking", "Loading", "First", "Last", "Change"];
            print_table(console, header, hosts.iter().map(row).collect())?;
        }
        Ok(Exit::Done)
    }
}

fn row(host: &InventoryHost) -> [String; 7] {
    let own = &host.mentioned;
    [
        own.host.clone(),
        host.standing.label().to_lowercase(),
        own.linking_pages.to_string(),
        own.loading_pages.to_string(),
        own.first_seen.day().to_string(),
        own.last_seen.day().to_string(),
        host.change().unwrap_or_default().to_lowercase(),
    ]
}
