//! `yearbook capture`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::model::plan::{CaptureRequest, Plan};
use yearbook_crawler::model::progress::State;
use yearbook_crawler::model::seeds::SeedList;

use super::common::crawl::follow;
use crate::cli::command::{Command, Mode};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::config::collection::{self, Name};
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::departments;

/// Capture single pages now, with their pictures, styles and scripts. They do not become seeds
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook capture https://www.example.edu/fees")]
pub struct Capture {
    /// The pages to capture
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// The collection whose settings and exclusions apply. The default is "main", or a restricted one that covers a page
    #[arg(long, value_name = "NAME")]
    collection: Option<Name>,
}

impl Command for Capture {
    fn prepare(&mut self, _: &DataFolder) -> anyhow::Result<()> {
        self.pages().map(drop)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let plan = collection::plan(appliance.folder(), &self.collection(appliance)?)?;
        let capture = follow(
            &appliance.crawls.start(Plan {
                capture: Some(CaptureRequest { urls: self.pages()?, ..CaptureRequest::default() }),
                ..plan
            }),
            console,
        )?;
        let got_all = capture.state == State::Finished && capture.seeds.iter().all(|page| page.problem.is_none());
        Ok(if got_all { Exit::Done } else { Exit::Failed })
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

impl Capture {
    fn collection(&self, appliance: &Appliance) -> anyhow::Result<Name> {
        if let Some(name) = &self.collection {
            return Ok(name.clone());
        }
        let urls: Vec<_> = self.pages()?.entries.iter().flat_map(|entry| entry.addresses().to_vec()).collect();
        let mut names = collection::names(appliance.folder())?;
        names.retain(|name| departments::of(appliance, name).is_ok_and(|own| own.is_restricted));
        let Some(name) = departments::covering(appliance, names, &urls).into_iter().next() else {
            return Ok(Name::default());
        };
        departments::check_is_covered(appliance, &name, &self.pages()?).map(|()| name)
    }

    pub fn pages(&self) -> anyhow::Result<SeedList> {
        let mut pages = SeedList::default();
        pages.add(collection::entries(&self.urls)?);
        match pages.entries.iter().find(|entry| !entry.is_seed()) {
            Some(rule) => Err(usage(format!("{:?} is a rule for a seed list, and not a page", rule.line))),
            None => Ok(pages),
        }
    }
}
