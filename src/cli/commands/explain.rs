//! `yearbook explain`

use clap::Args;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_archive::access::rules::Rule;
use yearbook_archive::access::takedown::ImpliedMatch;
use yearbook_archive::query::history;
use yearbook_archive::store::capture::Capture;
use yearbook_crawler::report::explain::{Explanation, explain, retain_relevant};
use yearbook_formats::quantity::count;
use yearbook_formats::time::{Period, Timestamp};

use crate::cli::arguments::web_address;
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::config::collection;
use crate::service::appliance::Appliance;

/// Show whether a URL is archived. If it is not, show the rule, trap, robots.txt line or error that is the cause
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook explain https://www.example.edu/private/grades.html")]
pub struct Explain {
    /// The URL, with or without its scheme
    #[arg(value_parser = web_address)]
    url: Url,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ExplainOutput<'a> {
    url: &'a Url,
    archived: bool,
    /// The last crawl of some collection opened it in the browser.
    opened: bool,
    captures: usize,
    last_capture: Option<Capture>,
    takedowns: Vec<Rule>,
    /// Its captures that are hidden with another URL's.
    matches: Vec<ImpliedMatch>,
    collections: Vec<Explanation>,
}

impl Command for Explain {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (folder, view, url) = (appliance.folder(), appliance.view()?, &self.url);
        let last_capture = history::as_of(&view, url, Period::ALWAYS.to)?.map(|statement| statement.capture);
        let of = |name| Ok(explain(folder, &view, &collection::plan(folder, name)?, url)?);
        let takedowns: Vec<Rule> = appliance.archive.rules.in_force()?.about(url).into_iter().cloned().collect();
        let matches = appliance.archive.takedowns.matches_of(url)?;
        let names = if view.hides(url, Timestamp::now()) { Vec::new() } else { collection::names(folder)? };
        let collections: Vec<Explanation> = names.iter().map(of).collect::<anyhow::Result<_>>()?;
        let output = ExplainOutput {
            url,
            archived: last_capture.is_some(),
            opened: collections.iter().any(|own| own.opened),
            captures: view.captures(url)?.len(),
            last_capture,
            takedowns,
            matches,
            collections,
        };
        if self.json {
            print_json(console, &output)?;
            return Ok(Exit::Done);
        }
        let is_taken_down = !output.takedowns.is_empty() || !output.matches.is_empty();
        match &output.last_capture {
            Some(last) => writeln!(
                console,
                "{} is archived: {}, the last on {} with status {}",
                last.url,
                count(output.captures as u64, "capture"),
                last.time.readable(),
                last.status
            ),
            None if is_taken_down => writeln!(console, "{url} is taken down"),
            None if output.collections.is_empty() => {
                writeln!(console, "{url} is not archived, and there are no seeds yet")
            }
            None => writeln!(console, "{url} is not archived"),
        }?;
        for Rule { urls, period, effect, reason, .. } in &output.takedowns {
            writeln!(console, "  {urls}, captures {period}: {effect}, because: {reason}")?;
        }
        output.matches.iter().try_for_each(|found| writeln!(console, "  {found}"))?;
        if output.last_capture.as_ref().is_some_and(Capture::is_soft_error) {
            writeln!(
                console,
                "  that capture only reports an error, such as \"page not found\", so it is not searched"
            )?;
        }
        for Explanation { collection, crawl, found_on, reason, finding, browser, .. } in &output.collections {
            writeln!(
                console,
                "  {}: {reason}",
                crawl.as_ref().map_or_else(|| format!("collection {collection}"), |id| format!("crawl {id}"))
            )?;
            found_on.iter().try_for_each(|page| writeln!(console, "    found on {page}"))?;
            browser.iter().try_for_each(|clause| writeln!(console, "    {clause}"))?;
            finding.iter().try_for_each(|id| writeln!(console, "    to fetch it, run: yearbook overrule {id}"))?;
        }
        let mut relevant = output.collections;
        if !output.archived && !is_taken_down && relevant.iter().all(|own| own.finding.is_none()) {
            let was_tried = relevant.iter().any(|own| own.status.is_some());
            retain_relevant(&mut relevant);
            match relevant.iter().find_map(|own| own.obstacle) {
                Some(obstacle) => writeln!(console, "{}", obstacle.advice(url))?,
                None if was_tried => {}
                None => writeln!(console, "To get it, add it as a seed, or run: yearbook capture URL")?,
            }
        }
        Ok(Exit::Done)
    }
}
