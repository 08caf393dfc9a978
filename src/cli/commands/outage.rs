//! `yearbook outage`

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use yearbook_archive::access::rules;
use yearbook_archive::recording::outages::{Notice, OutageOrder};
use yearbook_formats::quantity::count;
use yearbook_formats::time::{Period, Timestamp};

use crate::cli::arguments::{Operator, reason, web_address};
use crate::cli::command::Command;
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::output::{print_json, print_table};
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::outages;

/// Mark a period in which a site showed a notice in place of its pages, list such periods, or undo a mark
#[derive(Args, Serialize, Deserialize)]
#[serde(transparent)]
#[command(
    arg_required_else_help = true,
    after_help = "Example:\n  yearbook outage add alike-3f2a9c1b --reason 'maintenance'"
)]
pub struct Outage {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand, Serialize, Deserialize)]
enum Action {
    /// Make the captures of the notice inconclusive. Other captures of the period stay as they are
    #[command(after_help = "Examples:\n  yearbook outage add alike-3f2a9c1b --reason 'maintenance'\n  \
                            yearbook outage add www.example.edu --from 2027-03-01 --to 2027-03-04 --dry-run")]
    Add(Box<Add>),
    /// Undo a mark, so that its captures count again
    #[command(after_help = "Example:\n  yearbook outage remove 5d1c0e7a92b4 --reason 'it was the real page'")]
    Remove(Remove),
    /// List the outages
    #[command(after_help = "Example:\n  yearbook outage list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args, Serialize, Deserialize)]
struct Add {
    /// The id of a finding, as `yearbook report` shows it. With --from, a host, a URL prefix or *.example.edu
    #[arg(value_name = "FINDING|SITE")]
    target: String,
    /// When the outage began
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// It lasted to the end of this date [default: now]
    #[arg(long, value_name = "DATE", requires = "from")]
    to: Option<String>,
    /// A page that showed the notice [default: the text that most pages changed to]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    like: Option<Url>,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// List the captures, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(skip)]
    by: Operator,
}

#[derive(Args, Serialize, Deserialize)]
struct Remove {
    /// As `yearbook outage list` shows it
    id: String,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[arg(skip)]
    by: Operator,
}

impl Command for Outage {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        match &self.action {
            Action::Add(add) => add.run(appliance, console)?,
            Action::Remove(Remove { id, reason, by }) => {
                let captures = count(outages::remove(appliance, id, &by.0, reason)?.captures.len() as u64, "capture");
                console.note(&format!("removed outage {id}, which covered {captures}"));
            }
            Action::List { json } => list(&appliance.archive.rules.in_force()?.rules.outages, *json, console)?,
        }
        Ok(Exit::Done)
    }
}

impl Add {
    fn order(&self, appliance: &Appliance) -> anyhow::Result<OutageOrder> {
        let target = &self.target;
        let order = match (outages::of_a_finding(appliance, target, None)?, &self.from) {
            (Some(order), None) => order,
            (Some(_), Some(_)) => {
                return Err(usage("a finding has its own period; to choose another, name its host instead"));
            }
            (None, None) => {
                return Err(usage(format!("no crawl has a finding {target:?}; for a host or a prefix, add --from")));
            }
            (None, Some(from)) => {
                let mut period = Period::between(Some(from), self.to.as_deref()).map_err(usage)?;
                if self.to.is_none() {
                    period.to = Timestamp::now().max(period.from);
                }
                OutageOrder { site: target.parse().map_err(usage)?, period, example: None }
            }
        };
        Ok(OutageOrder { example: self.like.clone().or(order.example), ..order })
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<()> {
        let order = self.order(appliance)?;
        if self.dry_run {
            let notice = outages::preview(appliance, &order)?;
            notice.captures.iter().try_for_each(|own| writeln!(console, "{}  {}", own.time.iso(), own.url))?;
            describe(&notice, console)?;
            console.note("nothing was changed");
            return Ok(());
        }
        let (notice, id) = outages::add(appliance, &order, &self.by.0, self.reason.as_deref().unwrap_or_default())?;
        describe(&notice, console)?;
        console.note(&match id {
            Some(id) => format!("marked as outage {id}; to undo that, run: yearbook outage remove {id} --reason TEXT"),
            None => "they are marked already, so nothing was changed".into(),
        });
        Ok(())
    }
}

fn describe(Notice { excerpt, captures, others }: &Notice, console: &mut dyn Console) -> std::io::Result<()> {
    writeln!(console, "{} captures have the text: {excerpt}", captures.len())?;
    writeln!(console, "Not covered: {} of that period.", count(*others as u64, "other capture"))
}

fn list(outages: &[rules::Outage], as_json: bool, console: &mut dyn Console) -> anyhow::Result<()> {
    if as_json {
        let rows = outages.iter().map(|rules::Outage { id, site, period, captures, reason, by, time }| {
            json!({
                "id": id, "site": site.to_string(), "period": period, "captures": captures.len(),
                "reason": reason, "by": by, "time": time,
            })
        });
        return print_json(console, &rows.collect::<Vec<_>>());
    }
    let rows = outages.iter().map(|rules::Outage { id, site, period, captures, reason, by, .. }| {
        let [from, to] = [period.from, period.to].map(Timestamp::iso);
        [id.clone(), site.to_string(), from, to, captures.len().to_string(), by.clone(), reason.clone()]
    });
    print_table(console, ["Id", "Site", "From", "To", "Captures", "By", "Reason"], rows.collect())
}
