//! `yearbook crawl`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::DataFolder;
use yearbook_crawler::{Entry, Plan, State};

use crate::appliance::Appliance;
use crate::collection::{self, Name};
use crate::console::{Console, Progress};
use crate::crawls::{account, describe};
use crate::exit::{Exit, usage};
use crate::settings::Settings;

/// Crawl a collection now, or go on with its interrupted crawl
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook crawl https://www.example.edu/\n  yearbook crawl --seeds faculties.csv --collection faculties"
)]
pub struct Crawl {
    /// Sites to add to the collection's seeds
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// A list or CSV sheet of more seeds to add
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    seeds: Option<PathBuf>,
    /// The collection to crawl
    #[arg(long, value_name = "NAME", default_value_t)]
    collection: Name,
}

impl Crawl {
    pub fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        if let Some(path) = &self.seeds {
            let bytes = std::fs::read(path).map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
            let list = collection::parse(path, &bytes)?;
            if list.entries.is_empty() {
                return Err(usage(format!("{} has no web address in it", path.display())));
            }
            self.urls.extend(list.entries.into_iter().map(|entry| entry.line));
        }
        let given = collection::entries(&self.urls)?;
        if !collection::seeds(folder, &self.collection)?.has_seeds() && !given.iter().any(Entry::is_seed) {
            let others: Vec<String> = collection::names(folder)?
                .iter()
                .filter(|name| **name != self.collection)
                .map(Name::to_string)
                .collect();
            let choice = if others.is_empty() {
                String::new()
            } else {
                format!(", or name another with --collection ({})", others.join(", "))
            };
            let path = collection::path(folder, &self.collection);
            return Err(usage(format!(
                "the collection {} has no seeds; give a URL, or list some in {}{choice}",
                self.collection,
                path.display()
            )));
        }
        Ok(())
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        // A server may have started before the settings were last changed.
        let policy = Settings::load(appliance.folder())?.of(&self.collection).policy.clone();
        let (seeds, grew) = collection::add_seeds(appliance.folder(), &self.collection, &self.urls)?;
        if let Some(address) = &appliance.address {
            console.note(&format!("the server at {address} is doing this crawl, and goes on with it if you leave"));
        }
        let run = appliance.crawls.start(
            &self.collection,
            Plan { collection: self.collection.to_string(), seeds, policy },
            grew,
        );
        let crawl = loop {
            match run.wait(Duration::from_millis(100)) {
                Some(result) => {
                    break result.map_err(|fault| anyhow!("{fault}; when that is mended, crawl again to go on"))?;
                }
                None => console.progress(&shown(run.progress()))?,
            }
        };
        let account = account(&crawl);
        writeln!(console, "{}", account[0])?;
        account[1..].iter().for_each(|problem| console.note(problem));
        Ok(if crawl.state == State::Finished { Exit::Done } else { Exit::Failed })
    }
}

pub fn shown(progress: yearbook_crawler::Progress) -> Progress {
    let totals = progress.totals;
    let done = totals.captured + totals.failed + totals.forbidden;
    Progress { done, total: done + totals.queued, summary: describe(&totals), activity: progress.activity }
}
