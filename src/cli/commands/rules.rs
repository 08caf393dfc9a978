//! `yearbook unhide`, `release`, `withhold`, `rules` and `audit`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Act, Hosts, Lift, Period, Release, Shown, UrlPattern};

use super::{Operator, print_json, print_table, reason};
use crate::cli::console::Console;
use crate::cli::exit::{Exit, usage};
use crate::service::appliance::Appliance;
use yearbook_crawler::report::wording::count;

/// Show again what `hide` took down, and its copies
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unhide www.example.edu/results.pdf")]
pub struct Unhide {
    /// As it was hidden. A URL that is hidden as a copy of another is shown again by itself
    url: UrlPattern,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
    /// Only the rules that lie within the period from this date
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// The end of that period
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Only the rule with this id, which `yearbook rules` gives
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    #[arg(skip)]
    by: Operator,
}

#[derive(Args, Serialize, Deserialize)]
pub struct HostRule {
    /// A host, *.example.edu for a domain with all below it, or * for every host
    hosts: Hosts,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

#[derive(Args, Serialize, Deserialize)]
pub struct Listing {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Unhide {
    pub fn run(&self, Appliance { archive, .. }: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        let urls = archive.meant_by(&self.url);
        let lift = Lift {
            urls: urls.clone(),
            period: Some(period).filter(|own| *own != Period::ALWAYS),
            id: self.rule.clone(),
        };
        let had_a_rule = archive.unhide(&lift, &self.by.0, &self.reason)?;
        let Shown { readable, still_hidden } = archive.shown(&urls)?;
        let others: String = still_hidden.iter().map(|rule| format!("\n  {rule}")).collect();
        let others = if others.is_empty() { others } else { format!("; these rules cover it:{others}") };
        if !had_a_rule {
            bail!("no rule that can be lifted is for just {urls}, {period}{others}");
        }
        let readable = readable.map(|captures| format!(", and {} can be read", count(captures as u64, "capture")));
        console.note(&format!("the rule for {urls} is lifted{}{others}", readable.unwrap_or_default()));
        Ok(Exit::Done)
    }
}

impl HostRule {
    pub fn release(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        appliance.archive.release(&self.hosts, &self.by.0, &self.reason)?;
        console.note(&format!("whoever reads without signing in now sees all of {}", self.hosts));
        Ok(Exit::Done)
    }

    pub fn withhold(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if !appliance.archive.withhold(&self.hosts, &self.by.0, &self.reason)? {
            bail!("there is no release of just {}; to see what there is, run: yearbook rules", self.hosts);
        }
        console.note(&format!("the release of {} is taken back", self.hosts));
        for other in appliance.archive.rules()?.releases_of(&self.hosts) {
            console.note(&format!("the release of {} still opens some or all of it", other.hosts));
        }
        Ok(Exit::Done)
    }
}

impl Listing {
    pub fn rules(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let rules = &appliance.archive.rules()?.rules;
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
        print_table(console, ["Since", "By", "Id", "Rule", "Reason"], takedowns.chain(releases).collect())?;
        let matches = appliance.archive.later_matches().unwrap_or_default();
        if !matches.is_empty() {
            writeln!(console, "\nFound since, with the same content:")?;
        }
        matches.iter().try_for_each(|found| writeln!(console, "  {found}"))?;
        Ok(Exit::Done)
    }

    pub fn audit(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let trail = appliance.archive.audit_trail()?;
        if self.json {
            return print_json(console, &trail).map(|()| Exit::Done);
        }
        for Act { time, by, action, subject, reason, detail } in trail {
            let detail = if detail.is_empty() { detail } else { format!(" ({detail})") };
            let reason = if reason.is_empty() { reason } else { format!(", because: {reason}") };
            // No reason can pass for an act of its own.
            writeln!(
                console,
                "{}",
                format!("{}  {by}: {action} {subject}{detail}{reason}", time.iso()).replace(char::is_control, " ")
            )?;
        }
        Ok(Exit::Done)
    }
}
