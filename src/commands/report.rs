//! `yearbook report`

use anyhow::anyhow;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_crawler::{CrawlSummary, Verdict, find_crawl};

use super::print_json;
use crate::appliance::Appliance;
use crate::collection::{self, Name};
use crate::console::Console;
use crate::exit::{Exit, usage};
use crate::wording::{count, describe, headline, seed_problems};

/// Of each kind of finding, so many are printed.
const LISTED: usize = 10;

/// Show how a crawl went: the hosts that failed, the traps that it left, and what else it kept out
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook report 2027-03-01-main-3")]
pub struct Report {
    /// A crawl's id, or a collection's name for its last crawl. Without this, the last crawl of all
    crawl: Option<String>,
    /// Print JSON, with every finding
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Judged<'a> {
    verdict: Verdict,
    #[serde(flatten)]
    crawl: &'a CrawlSummary,
}

impl Report {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let folder = appliance.folder();
        let mut crawl = match (find_crawl(folder, self.crawl.as_deref())?, &self.crawl) {
            (Some(crawl), _) => crawl,
            (None, Some(name)) => yearbook_crawler::crawls(folder, name)?
                .pop()
                .ok_or_else(|| usage(format!("there is no crawl {name:?} in {}", folder.crawls().display())))?,
            (None, None) => return Err(anyhow!("there has been no crawl yet")),
        };
        let name: Name = crawl.collection.parse().map_err(anyhow::Error::msg)?;
        crawl.catch_up(folder, &collection::plan(folder, &name)?)?;
        let view = appliance.view();
        crawl.leave_out(|url, time| view.hides(url, time));
        if self.json {
            print_json(console, &Judged { verdict: crawl.verdict(), crawl: &crawl })?;
            return Ok(Exit::Done);
        }

        let is_running = appliance.crawls.all().iter().any(|run| run.progress().crawl == crawl.id) && !crawl.paused;
        writeln!(
            console,
            "{}",
            if is_running {
                format!("crawl {} is running: {}", crawl.id, describe(&crawl.totals))
            } else {
                headline(&crawl)
            }
        )?;
        writeln!(console, "verdict: {}", format!("{:?}", crawl.verdict()).to_lowercase())?;
        seed_problems(&crawl).try_for_each(|problem| writeln!(console, "{problem}"))?;
        for findings in crawl.findings.chunk_by(|a, b| a.kind == b.kind) {
            writeln!(console, "\n{}", findings[0].heading())?;
            for finding in findings.iter().take(LISTED) {
                writeln!(console, "  {}: {}; {}", finding.subject, count(finding.urls, "URL"), finding.reason)?;
                finding.examples.iter().try_for_each(|example| writeln!(console, "    {example}"))?;
            }
            if findings.len() > LISTED {
                writeln!(console, "  and {} more, which --json lists", findings.len() - LISTED)?;
            }
            writeln!(console, "  What to do: {}", findings[0].advice)?;
        }
        Ok(Exit::Done)
    }
}
