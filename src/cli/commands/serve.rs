//! `yearbook serve`

use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use clap::Args;
use yearbook_archive::store::folder::{DataFolder, Ownership};

use super::OwnerCommand;
use super::common::server::ServerOptions;
use crate::cli::command::{Command, LocalCommand};
use crate::cli::console::Console;
use crate::cli::execution::with_runtime;
use crate::cli::exit::Exit;
use crate::cli::signals;
use crate::cli::socket::client::ask;
use crate::cli::socket::{Access, reach};
use crate::config::Settings;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use crate::service::maintenance;

/// Serve the archive's pages, and crawl each collection on its schedule
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook serve https://www.example.edu/")]
pub struct Serve {
    /// Sites to add to the seeds of the collection "main". If any is new, a crawl starts at once
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    #[command(flatten)]
    server: ServerOptions,
}

impl LocalCommand for Serve {
    fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let settings = Settings::load(folder)?;
        collection::entries(&self.urls)?;
        for name in collection::names(folder)? {
            collection::seeds(folder, &name)?;
        }
        let Some(ownership) = take_over(folder, console)? else { return Ok(Exit::Failed) };
        with_runtime(|runtime| {
            let (listeners, address) = runtime.block_on(self.server.bind())?;
            let appliance = Arc::new(Appliance::open(ownership.into(), &settings, runtime, Some(address), &[])?);
            signals::stop_on_signal(&appliance)?;
            maintenance::catch_up_at_the_start(&appliance);
            let main = Name::default();
            let (seeds, grew) = collection::add_seeds(folder, &main, &self.urls)?;
            if grew && seeds.has_seeds() {
                appliance.crawls.start(settings.plan(&main, seeds));
            }
            self.server.serve(&appliance, settings, listeners, console)
        })
    }
}

/// Waits until a `crawl`, `import` or `verify` that owns the folder is done. `None` if a server has it.
fn take_over(folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Option<Ownership>> {
    let mut notified = false;
    loop {
        match reach(folder, console)? {
            Access::Owner(ownership) => return Ok(Some(ownership)),
            Access::Client(socket) => {
                if ask(socket, &OwnerCommand::Takeover, console)?.is_some_and(|exit| exit != Exit::Done) {
                    return Ok(None);
                }
            }
        }
        if !std::mem::replace(&mut notified, true) {
            console.note(&format!("waiting for another yearbook command, which is using {}", folder.root().display()));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// What a `serve` that wants the data folder sends to its owner. It fails if the owner is a server too.
pub struct Takeover;

impl Command for Takeover {
    fn run(&self, owner: &Appliance, _: &mut dyn Console) -> anyhow::Result<Exit> {
        match &owner.address {
            Some(address) if !owner.stop.is_cancelled() => {
                bail!("this data folder is already served, at {address}; to add a site to it, run: yearbook crawl URL")
            }
            _ => Ok(Exit::Done),
        }
    }
}
