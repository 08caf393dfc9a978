//! `yearbook crawl`

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::model::seeds::{Entry, SeedColumns, SeedList};
use yearbook_crawler::report::wording::{headline, seed_problems};

use super::common::crawl::{follow, note_unused_sections, wait_for};
use crate::cli::arguments::Operator;
use crate::cli::command::{Command, Mode};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::{self, Name};
use crate::config::{Settings, descriptions};
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::test_crawls::DEFAULT_URLS;

/// Crawl a collection now, or continue its interrupted crawl
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook crawl https://www.example.edu/\n  yearbook crawl --seeds faculties.csv --collection faculties\n  yearbook crawl 'https://www.example.edu/fees scope=page'\n  yearbook crawl --test https://lab.example.edu/"
)]
pub struct Crawl {
    /// Sites to add to the collection's seeds
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// A text, CSV or .xlsx file with more seeds to add
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    seeds: Option<PathBuf>,
    /// The collection to crawl
    #[arg(long, value_name = "NAME", default_value_t)]
    collection: Name,
    /// Try these seeds outside the archive, and print the id for `keep` or `discard`
    #[arg(long)]
    test: bool,
    /// How many URLs the test may fetch [default: 200]
    #[arg(long, value_name = "NUMBER", requires = "test")]
    max_urls: Option<u64>,
    /// What that file says in its other columns.
    #[arg(skip)]
    columns: Vec<SeedColumns>,
    #[arg(skip)]
    by: Operator,
}

impl Crawl {
    fn run_a_test(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let mut seeds = SeedList::default();
        seeds.add(collection::entries(&self.urls)?);
        seeds.columns = self.columns.clone();
        let max_urls = self.max_urls.unwrap_or(DEFAULT_URLS);
        let (test, run) = appliance.tests.start(appliance, &self.collection, seeds, max_urls, &self.by.0)?;
        // First, so that a test that is interrupted can be discarded too.
        writeln!(console, "{}", test.id)?;
        console.flush()?;
        let crawl = wait_for(&run, console)?;
        let report = test.report(appliance)?;
        console.note(&format!("test {}", headline(&report.crawl)));
        seed_problems(&report.crawl).for_each(|problem| console.note(&problem));
        report.estimate.iter().for_each(|estimate| console.note(&estimate.to_string()));
        let id = if test.id.contains(' ') { format!("'{}'", test.id) } else { test.id.clone() };
        console.note(&format!("to read its report, run: yearbook report {id}"));
        console.note(&format!("then run either: yearbook keep {id}, or: yearbook discard {id}"));
        Ok(if matches!(crawl.state, State::Finished | State::Partial) { Exit::Done } else { Exit::Failed })
    }
}

impl Command for Crawl {
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        if let Some(path) = &self.seeds {
            let bytes = std::fs::read(path).map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
            let list = collection::parse(path, &bytes)?;
            if list.entries.is_empty() {
                return Err(usage(format!("{} has no web address in it", path.display())));
            }
            descriptions::check(&list.columns)?;
            self.columns = list.columns;
            self.urls.extend(list.entries.into_iter().map(|entry| entry.line));
        }
        let given = collection::entries(&self.urls)?;
        if !self.test && !collection::seeds(folder, &self.collection)?.has_seeds() && !given.iter().any(Entry::is_seed)
        {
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

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if self.test {
            return self.run_a_test(appliance, console);
        }
        let folder = appliance.folder();
        let (seeds, _) = collection::add_seeds(folder, &self.collection, &self.urls)?;
        descriptions::keep_columns(folder, &self.collection, &self.columns)?;
        // A server may have started before the settings were last changed.
        let settings = Settings::load(folder)?;
        appliance.check_is_not_retired(&self.collection)?;
        note_unused_sections(folder, &settings, console)?;
        if let Some(address) = &appliance.address {
            console.note(&format!(
                "the server at {address} is running this crawl, and continues it if you close this command"
            ));
        }
        let run = appliance.crawls.start(settings.plan(&self.collection, seeds));
        run.control().set_paused(false);
        let crawl = follow(&run, console)?;

        if crawl.seeds.iter().any(|seed| seed.problem.is_some()) {
            console.note(&format!(
                "the seeds are in {}, where you can fix or remove a wrong one",
                collection::path(folder, &self.collection).display()
            ));
        }
        // That older seeds still answer must not hide that none of those just given did.
        let typed: std::collections::HashSet<&str> = self.urls.iter().map(|url| url.trim()).collect();
        let given: Vec<_> = crawl.seeds.iter().filter(|seed| typed.contains(&*seed.seed)).collect();
        let all_given_failed = !given.is_empty() && given.iter().all(|seed| seed.problem.is_some());
        Ok(if crawl.state == State::Partial || (crawl.state == State::Finished && !all_given_failed) {
            Exit::Done
        } else {
            Exit::Failed
        })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Crawl
    }

    fn may_add_scans(&self) -> bool {
        true
    }

    fn changes_the_index(&self) -> bool {
        true
    }
}
