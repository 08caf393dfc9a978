//! `yearbook report`

use anyhow::anyhow;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::report::history::{self, find_crawl};
use yearbook_crawler::report::summary::CrawlSummary;

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::reports;

/// Show a crawl's verdict and its reasons, how it compares with earlier crawls, and what it did not capture
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook report 2027-03-01-main-3")]
pub struct Report {
    /// A crawl's id, or a collection's name for its last crawl. The default is the last crawl of any collection
    crawl: Option<String>,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
    /// Print CSV of the documents outside the scope that its pages link to
    #[arg(long, conflicts_with = "json")]
    documents: bool,
}

impl Command for Report {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let test = self.crawl.as_deref().map(|id| appliance.tests.find(appliance, id)).transpose()?.flatten();
        let crawl = test.as_ref().map_or_else(|| self.in_the_archive(appliance), |test| test.summary())?;
        if self.documents {
            let archive = test.as_ref().map_or(&appliance.archive, |test| &test.archive);
            console.write_all(&reports::outside_documents(archive, &crawl)?)?;
            return Ok(Exit::Done);
        }
        let report = match &test {
            Some(test) => test.report(appliance)?,
            None => reports::report(appliance, crawl)?,
        };
        if self.json {
            print_json(console, &report)?
        } else {
            console.write_all(report.text().as_bytes())?
        }
        Ok(Exit::Done)
    }
}

impl Report {
    fn in_the_archive(&self, appliance: &Appliance) -> anyhow::Result<CrawlSummary> {
        let folder = appliance.folder();
        match (find_crawl(folder, self.crawl.as_deref())?, &self.crawl) {
            (Some(crawl), _) => Ok(crawl),
            (None, Some(name)) => history::crawls(folder, name)?
                .pop()
                .ok_or_else(|| usage(format!("there is no crawl {name:?} in {}", folder.crawls().display()))),
            (None, None) => Err(anyhow!("there has been no crawl yet")),
        }
    }
}
