//! `yearbook search`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::search::{self, Query};
use yearbook_archive::{Period, View};

use super::print_json;
use crate::console::Console;
use crate::exit::{Exit, usage};
use crate::wording::count;

/// Find the pages that had some words
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook search tuition fees --from 2027 --to 2027-06\n  yearbook search '\"open day\" -online host:physics.example.edu'"
)]
pub struct Search {
    /// Words that must all match; also "a phrase", OR, -word, parentheses, host:, title: and url:
    #[arg(required = true)]
    query: Vec<String>,
    /// The start of the period, such as 2027, 2027-03 or 2027-03-15
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The end of the period, which takes in all of the date
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// How many results to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Search {
    pub fn search(&self) -> anyhow::Result<search::Search> {
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        Ok(search::Search {
            query: Query::parse(&self.query.join(" ")).map_err(usage)?,
            period,
            offset: 0,
            limit: self.limit,
        })
    }

    pub fn run(&self, view: &View, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let found = view.search(&self.search()?)?;
        if self.json {
            print_json(console, &found)?;
            return Ok(Exit::Done);
        }
        for hit in &found.results {
            let title = if hit.title.is_empty() { "(no title)" } else { &hit.title };
            writeln!(
                console,
                "{title}\n  {}\n  captured {}, {}",
                hit.url,
                hit.timestamp.readable(),
                count(hit.versions as u64, "version")
            )?;
            hit.copies.iter().try_for_each(|copy| writeln!(console, "  the same text at {copy}"))?;
            writeln!(console, "  {}\n", hit.snippet.text)?;
        }
        let listed = if found.results.len() < found.total {
            format!("; {} listed, and --limit lists more", found.results.len())
        } else {
            String::new()
        };
        writeln!(console, "{} found{listed}", count(found.total as u64, "page"))?;
        Ok(Exit::Done)
    }
}
