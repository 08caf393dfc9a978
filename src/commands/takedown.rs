//! `yearbook hide` and `yearbook erase`

use std::io::{self, IsTerminal};

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Capture, Effect, Order, Period, Preview, UrlPattern};

use super::{Operator, print_json, reason};
use crate::appliance::Appliance;
use crate::backup::{self, S3Access};
use crate::cluster;
use crate::console::Console;
use crate::exit::{Exit, usage};
use crate::wording::count;

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Target {
    /// In any spelling. One that ends in * is a prefix, and *.example.edu is a domain with all below it
    url: UrlPattern,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason, required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Only the captures from this date on
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// Only the captures up to the end of this date
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Also the captures of other URLs that have the same content
    #[arg(long)]
    copies: bool,
    /// List the captures, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the captures as JSON
    #[arg(long)]
    json: bool,
    #[arg(skip)]
    by: Operator,
}

/// Take captures out of replay, search, every API and exports. They stay in the WARCs
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:
  yearbook hide www.example.edu/results.pdf --reason 'names students' --copies
  yearbook hide 'www.example.edu/theses/2027/*' --until 2029-10-01 --reason embargo")]
pub struct Hide {
    #[command(flatten)]
    target: Target,
    /// An embargo: they show again by themselves from the start of this date
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
}

/// Remove captures from the WARCs, the index, the logs and the backups, for good. Later crawls and imports leave them out too
#[derive(Args, Clone, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook erase www.example.edu/results.pdf --reason 'request 2027-14'")]
pub struct Erase {
    #[command(flatten)]
    target: Target,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
}

impl Target {
    pub fn order(&self) -> anyhow::Result<Order> {
        let period = Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)?;
        Ok(Order { urls: self.url.clone(), period, with_copies: self.copies })
    }

    /// Makes the rule, unless `effect` is `None`, and then lists the captures. Tells how many it covers.
    fn apply(
        &self,
        effect: Option<Effect>,
        access: &S3Access,
        appliance: &Appliance,
        console: &mut dyn Console,
    ) -> anyhow::Result<String> {
        let order = self.order()?;
        let preview = appliance.archive.preview(&order)?;
        if let Some(effect) = effect {
            appliance.archive.take_down(
                &order,
                &preview,
                effect,
                &self.by.0,
                self.reason.as_deref().unwrap_or_default(),
            )?;
            // Before anything is printed, since whatever reads that may leave.
            if effect.erases() {
                console.note("the captures are hidden; their files and the index are being written anew");
                backup::repair_before_erasing(appliance, &preview, access, &self.by.0);
                appliance.archive.finish_erasures().map_err(|fault| {
                    anyhow::anyhow!("{fault}; the captures stay hidden, and the erasure goes on at the next start")
                })?;
            }
        }
        if self.json { print_json(console, &preview) } else { self.print(&preview, console) }?;
        if preview.captures.iter().any(|capture| capture.is_rendered() || capture.media_type.ends_with("json")) {
            console.note("scripts show one URL's data on another's page, and each keeps its own copy of the words; search for them, and list a page's data with: yearbook export URL --resources");
        }
        if preview.captures.is_empty() {
            console.note(&format!(
                "no capture matches {}, {}; check the spelling. A rule also covers captures that come later",
                order.urls, order.period
            ));
        }
        Ok(count(preview.count(&order) as u64, "capture"))
    }

    fn print(
        &self,
        Preview { captures, copies, outside_the_period, .. }: &Preview,
        console: &mut dyn Console,
    ) -> anyhow::Result<()> {
        let copies_heading = if self.copies {
            "The same content at other URLs, included, with later captures where it is still the last"
        } else {
            "The same content at other URLs, which --copies would include"
        };
        for (heading, rows) in [
            ("Captures", captures),
            (copies_heading, copies),
            ("The same content outside the period, which stays", outside_the_period),
        ] {
            if !rows.is_empty() {
                writeln!(console, "{heading}:")?;
            }
            rows.iter().try_for_each(|Capture { time, status, url, .. }| {
                writeln!(console, "  {}  {status}  {url}", time.iso())
            })?;
        }
        Ok(())
    }
}

impl Hide {
    pub fn effect(&self) -> anyhow::Result<Effect> {
        self.target.order().and(Effect::hiding(self.until.as_deref()).map_err(usage))
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (effect, is_dry) = (self.effect()?, self.target.dry_run);
        let captures = self.target.apply((!is_dry).then_some(effect), &S3Access::default(), appliance, console)?;
        console.note(&format!("{captures}{} {effect}", if is_dry { " would be" } else { ":" }));
        Ok(Exit::Done)
    }
}

impl Erase {
    /// At a terminal, has `preview` list the captures and then asks. Tells whether to go on.
    pub fn confirm(&mut self, preview: impl FnOnce(Self) -> anyhow::Result<Exit>) -> anyhow::Result<bool> {
        self.target.order()?;
        if self.yes || self.target.dry_run || !io::stdin().is_terminal() {
            return Ok(true);
        }
        if preview(Self { target: Target { dry_run: true, ..self.target.clone() }, yes: false, ..self.clone() })?
            == Exit::Done
        {
            eprint!("This cannot be undone. Type yes to erase them: ");
            self.yes =
                io::stdin().lines().next().transpose()?.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"));
        }
        Ok(self.yes)
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let is_meant = self.yes && !self.target.dry_run;
        let captures = self.target.apply(is_meant.then_some(Effect::Erasing), &self.access, appliance, console)?;
        console.note(&match is_meant {
            true => format!("{captures}: erased. Exports, the sources of imports, and copies that yearbook did not make are not touched"),
            false => format!("{captures} would be erased"),
        });
        for path in appliance.archive.beyond_erasure()? {
            console.note(&format!(
                "{} is not wholly imported, so no erasure reaches it; delete it if it may hold them",
                path.display()
            ));
        }
        if is_meant
            && !(backup::pass_on_erasures(appliance, &self.access, console)
                & cluster::pass_on_erasures(appliance, console)?)
        {
            Ok(Exit::Failed)
        } else if is_meant || self.target.dry_run {
            Ok(Exit::Done)
        } else {
            Err(usage("nothing was erased; to go on, add --yes"))
        }
    }
}
