//! `yearbook search`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use serde::{Deserialize, Serialize};
use yearbook_archive::query::search::{self, Edit, Hit, MatchRun, Sort};
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::media::FileType;
use yearbook_formats::quantity::count;
use yearbook_formats::time::Period;

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Search the archived pages and documents
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:
  yearbook search tuition fees --from 2027 --to 2027-06
  yearbook search '\"open day\" -online host:physics.example.edu'
  yearbook search asbestos --removed --from 2027")]
pub struct Search {
    /// Words or a question. You can also use "a phrase", OR, -word, parentheses, prefix*, and the fields host:
    /// url: title: type: lang: year: links: collection:
    #[arg(required = true)]
    query: Vec<String>,
    /// The start of the period, such as 2027, 2027-03 or 2027-03-15
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The end of the period. The whole year, month or day is included
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Only pages that gained the words within the period
    #[arg(long, conflicts_with = "removed")]
    added: bool,
    /// Only pages that lost the words within the period
    #[arg(long)]
    removed: bool,
    /// The order of the results: by relevance, or by when the words appeared
    #[arg(long, default_value = "relevance", value_parser = sorts())]
    sort: Sort,
    /// How many results to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Which page of results to list
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    page: u32,
    /// Print JSON, with the facets
    #[arg(long)]
    json: bool,
}

fn sorts() -> impl TypedValueParser<Value = Sort> {
    PossibleValuesParser::new(["relevance", "newest", "oldest"]).try_map(|name| serde_json::from_value(name.into()))
}

impl Command for Search {
    fn prepare(&mut self, _: &DataFolder) -> anyhow::Result<()> {
        self.search().map(drop)
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let view = &appliance.view()?;
        let found = search::run(view, &self.search()?)?;
        if self.json {
            print_json(console, &found)?;
            return Ok(Exit::Done);
        }
        found.results.iter().try_for_each(|hit| writeln!(console, "{}\n", lines(hit).join("\n  ")))?;
        let listed = if found.results.len() < found.total {
            format!("; {} listed, and --limit or --page lists more", found.results.len())
        } else {
            String::new()
        };
        writeln!(
            console,
            "{}{} found{listed}",
            if found.is_estimated { "about " } else { "" },
            count(found.total as u64, "page")
        )?;
        let suggestion =
            found.suggestion.map(|query| format!("Did you mean: {}", query.replace(char::is_control, " ")));
        suggestion.iter().chain(&found.incomplete).try_for_each(|note| writeln!(console, "{note}"))?;
        if !found.near.is_empty() {
            writeln!(console, "\nPages that lack some of the words:")?;
            found.near.iter().try_for_each(|hit| writeln!(console, "\n{}", lines(hit).join("\n  ")))?;
        }
        Ok(Exit::Done)
    }
}

impl Search {
    pub fn search(&self) -> anyhow::Result<search::Search> {
        Ok(search::Search {
            is_as_of: false,
            query: self.query.join(" "),
            period: Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?,
            edit: self.added.then_some(Edit::Added).or(self.removed.then_some(Edit::Removed)),
            sort: self.sort,
            offset: self.limit.saturating_mul(self.page as usize - 1),
            limit: self.limit,
        })
    }
}

fn lines(hit: &Hit) -> Vec<String> {
    let title = if hit.metadata.title.is_empty() { "(no title)" } else { &hit.metadata.title };
    let mut lines = vec![
        if hit.kind == FileType::Html { title.into() } else { format!("[{}] {title}", hit.kind.label()) },
        hit.url.clone(),
        format!("captured {}, {}", hit.timestamp.readable(), count(hit.versions as u64, "version")),
    ];
    let lacked = (!hit.lacks.is_empty()).then(|| hit.lacks.join(", ").replace(char::is_control, " "));
    lines.extend(lacked.map(|words| format!("lacks: {words}")));
    lines.extend(hit.runs.iter().map(|MatchRun { appeared, last_seen, went }| match went {
        Some(went) => format!("first seen {}, gone by {}", appeared.day(), went.day()),
        None => format!("first seen {}, still there on {}", appeared.day(), last_seen.day()),
    }));
    lines.extend(hit.copies.iter().map(|copy| format!("the same at {copy}")));
    lines.extend((hit.more_copies > 0).then(|| format!("and at {} more", hit.more_copies)));
    lines.extend(hit.shown_on.iter().map(|page| format!("shown on {}", page.url)));
    lines.extend(hit.problem.iter().map(|problem| format!("not all of it could be read: {problem}")));
    lines.extend(hit.is_ocr.then(|| "read from a scan by OCR".into()));
    lines.extend(hit.page.map(|page| format!("on page {page}:")));
    lines.extend(Some(hit.snippet.text.clone()).filter(|text| !text.is_empty()));
    lines
}
