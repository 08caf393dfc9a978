//! `yearbook rules`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::{Hold, Release};

use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::service::appliance::Appliance;

/// List the takedowns, legal holds and releases
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook rules --json")]
pub struct Rules {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command for Rules {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let rules = &appliance.archive.rules.in_force()?.rules;
        if self.json {
            return print_json(console, rules).map(|()| Exit::Done);
        }
        let takedowns = rules.orders().into_iter().flatten().map(|rule| match rule.is_named() {
            true => [rule.time.day(), rule.by.clone(), rule.id.clone(), rule.to_string(), rule.reason.clone()],
            false => [String::new(), String::new(), String::new(), format!("  {rule}"), String::new()],
        });
        let releases = rules.releases.iter().map(|Release { hosts, reason, by, time }| {
            [time.day(), by.clone(), String::new(), format!("{hosts}: released"), reason.clone()]
        });
        let holds = rules.holds.iter().map(|Hold { urls, reason, by, time }| {
            [time.day(), by.clone(), String::new(), format!("{urls}: under a legal hold"), reason.clone()]
        });
        let intranets = rules.intranets.iter().map(|(host, &is_granted)| {
            let readers = if is_granted { "granted to all who sign in" } else { "for curators" };
            [String::new(), String::new(), String::new(), format!("{host}: an intranet, {readers}"), String::new()]
        });
        print_table(
            console,
            ["Since", "By", "Id", "Rule", "Reason"],
            takedowns.chain(holds).chain(releases).chain(intranets).collect(),
        )?;
        let matches = appliance.archive.takedowns.later_matches().unwrap_or_default();
        if !matches.is_empty() {
            writeln!(console, "\nFound since, with the same content:")?;
        }
        matches.iter().try_for_each(|found| writeln!(console, "  {found}"))?;
        Ok(Exit::Done)
    }
}
