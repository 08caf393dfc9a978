//! `yearbook unhide`, `release`, `withhold`, `rules` and `audit`

use anyhow::bail;
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Act, Hosts, Period, Release, Rule, UrlPattern};

use super::{Operator, print_json, print_table, reason};
use crate::appliance::Appliance;
use crate::console::Console;
use crate::exit::{Exit, usage};

/// Show again what `hide` took down, and its copies
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook unhide www.example.edu/results.pdf")]
pub struct Unhide {
    /// As it was hidden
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

fn described(rule: &Rule) -> String {
    format!("{}, captures {}: {}", rule.urls, rule.period, rule.effect)
}

impl Unhide {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        let had_a_rule = appliance.archive.unhide(
            &self.url,
            Some(period).filter(|period| *period != Period::ALWAYS),
            &self.by.0,
            &self.reason,
        )?;
        let rules = appliance.archive.rules();
        let others: String =
            rules.about(&self.url.url).into_iter().map(|rule| format!("\n  {}", described(rule))).collect();
        let others = if others.is_empty() { others } else { format!("; these rules cover it:{others}") };
        if !had_a_rule {
            bail!("no rule that can be lifted is for just {}, {period}{others}", self.url);
        }
        console.note(&format!("the rule for {} is lifted{others}", self.url));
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
        Ok(Exit::Done)
    }
}

impl Listing {
    pub fn rules(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let rules = &appliance.archive.rules().rules;
        let takedowns =
            rules.takedowns.iter().map(|rule| [rule.time.day(), rule.by.clone(), described(rule), rule.reason.clone()]);
        let releases = rules.releases.iter().map(|Release { hosts, reason, by, time }| {
            [time.day(), by.clone(), format!("{hosts}: released"), reason.clone()]
        });
        if self.json {
            print_json(console, rules)
        } else {
            print_table(console, ["Since", "By", "Rule", "Reason"], takedowns.chain(releases).collect())
        }?;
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
