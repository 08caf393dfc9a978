//! `yearbook overrule`

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use yearbook_crawler::model::progress::State;
use yearbook_crawler::report::overrule::UnsafeLink;

use super::common::crawl::follow;
use crate::cli::arguments::{Operator, reason, web_address};
use crate::cli::command::{Command, Mode};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::config::collection;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::overrules::{self, Fetch};

/// Fetch the URLs that were skipped as a trap, for a session id, by robots.txt or as unsafe links, now and in later
/// crawls
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:\n  yearbook overrule trap-3f2a9c1b\n  \
                        yearbook overrule action-5d1c0e7a --url https://www.example.edu/guides/delete\n  \
                        yearbook overrule trap-3f2a9c1b --undo\n  yearbook overrule --list")]
pub struct Overrule {
    /// Its id, as `yearbook report` and `yearbook explain` show it
    #[arg(value_name = "FINDING", required_unless_present = "list")]
    finding: Option<String>,
    /// Confirm one unsafe link of the finding. Without this or --yes, the links are only listed
    #[arg(long = "url", value_name = "URL", value_parser = web_address, conflicts_with = "undo")]
    urls: Vec<Url>,
    /// Confirm all unsafe links of the finding
    #[arg(long, conflicts_with_all = ["urls", "undo"])]
    yes: bool,
    /// Let the rule apply again. What has been captured stays
    #[arg(long)]
    undo: bool,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: Option<String>,
    /// List the findings that are overruled
    #[arg(long, conflicts_with_all = ["finding", "urls", "yes", "undo", "reason"])]
    list: bool,
    /// Print the list as JSON
    #[arg(long, conflicts_with = "finding")]
    json: bool,
    #[arg(skip)]
    by: Operator,
}

impl Command for Overrule {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (by, reason) = (&self.by.0, self.reason.as_deref().unwrap_or_default());
        let Some(id) = &self.finding else { return self.list(appliance, console) };
        if self.undo {
            overrules::undo(appliance, &collection::names(appliance.folder())?, id, by, reason)?;
            console.note(&format!("{id} is no longer overruled; what was captured stays in the archive"));
            return Ok(Exit::Done);
        }
        let case = overrules::find(appliance, &collection::names(appliance.folder())?, id)?;
        let links = case.unsafe_links(appliance)?;
        let confirmed = if self.yes { links.iter().map(|link| link.url.clone()).collect() } else { self.urls.clone() };
        if case.needs_confirmation() && confirmed.is_empty() {
            for UnsafeLink { url, reason, found_on } in &links {
                writeln!(console, "{url}\n  {reason}")?;
                found_on.iter().try_for_each(|page| writeln!(console, "  found on {page}"))?;
            }
            return Err(usage(
                "nothing was fetched; confirm each link that is an ordinary page with --url URL, or all with --yes",
            ));
        }
        let is_running = appliance.crawls.of(&case.collection).is_some();
        let fetch = case.overrule(appliance, &confirmed, by, reason)?;
        console.note(&format!("overruled {id}; to undo that, run: yearbook overrule {id} --undo"));
        match fetch {
            Fetch::OnResume => console.note("the crawl is paused, and fetches the URLs first after: yearbook resume"),
            Fetch::NextCrawl => console.note("the last crawl cannot continue, so the next one fetches the URLs"),
            Fetch::First(_) if is_running => console.note("the running crawl fetches the URLs first"),
            Fetch::First(run) | Fetch::Reopened(run) => {
                if matches!(follow(&run, console)?.state, State::Unfinished | State::Failed) {
                    return Ok(Exit::Failed);
                }
            }
        }
        Ok(Exit::Done)
    }

    fn mode(&self) -> Mode<'_> {
        if self.changes_the_index() { Mode::Crawl } else { Mode::Short }
    }

    fn changes_the_index(&self) -> bool {
        !self.list && !self.undo
    }
}

impl Overrule {
    fn list(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let all = overrules::in_force(appliance, &collection::names(appliance.folder())?);
        if self.json {
            let rows = all.iter().map(|(name, own)| {
                let (id, max_urls) = (own.id_in(name.as_str()), own.kind.is_limited().then(|| own.limit()));
                json!({ "id": id, "collection": name, "kind": own.kind, "subject": own.subject, "urls": own.urls, "max_urls": max_urls })
            });
            print_json(console, &rows.collect::<Vec<_>>())?;
            return Ok(Exit::Done);
        }
        if all.is_empty() {
            console.note("no finding is overruled");
        }
        for (name, own) in &all {
            writeln!(console, "{}  {name}  {}: {}", own.id_in(name.as_str()), own.subject, overrules::extent(own))?;
        }
        Ok(Exit::Done)
    }
}
