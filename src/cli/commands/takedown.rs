//! `yearbook hide` and `yearbook erase`

use std::io::{self, IsTerminal, Write};

use anyhow::{anyhow, bail, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::{Capture, Damage, Effect, Order, Period, Preview, Sha256, UrlPattern};

use super::{Operator, reason};
use crate::backup::{self, S3Access};
use crate::cli::console::{Console, Recording};
use crate::cli::exit::{Exit, usage};
use crate::service::appliance::Appliance;
use crate::service::cluster;
use crate::service::wording::waiting_erasure;

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Target {
    /// In any spelling, or as the archive's own /web/ link. One that ends in * is a prefix, and *.example.edu is a domain
    /// with all below it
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
    /// Also the same content at any other address, now and in later crawls and imports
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
    /// Do not wait for damaged files that cannot be repaired. The preview lists what that may cost
    #[arg(long)]
    despite_damage: bool,
    /// The SHA-256 of the listing that was agreed to at the terminal.
    #[arg(skip)]
    agreed_to: Option<String>,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
}

#[derive(Serialize)]
struct Listing<'a> {
    #[serde(flatten)]
    preview: &'a Preview,
    #[serde(skip_serializing_if = "Option::is_none")]
    damage: Option<Damage>,
}

impl Target {
    fn period(&self) -> anyhow::Result<Period> {
        Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)
    }

    fn preview(&self, appliance: &Appliance) -> anyhow::Result<(Order, Preview)> {
        let order =
            Order { urls: appliance.archive.meant_by(&self.url), period: self.period()?, with_copies: self.copies };
        let preview = appliance.archive.preview(&order)?;
        Ok((order, preview))
    }

    /// Gives the order's id.
    fn take_down(
        &self,
        appliance: &Appliance,
        order: &Order,
        preview: &Preview,
        effect: Effect,
    ) -> anyhow::Result<String> {
        let reason = self.reason.as_deref().unwrap_or_default();
        Ok(appliance.archive.take_down(order, preview, effect, &self.by.0, reason)?)
    }

    /// What goes to standard output.
    fn listing(&self, listing: &Listing<'_>) -> anyhow::Result<Vec<u8>> {
        if self.json {
            return Ok((serde_json::to_string_pretty(listing)? + "\n").into());
        }
        let (Listing { preview, damage }, mut out) = (listing, Vec::new());
        let copies = if self.copies { "included" } else { "which --copies would include" };
        for (heading, rows) in [
            ("Captures", &preview.captures[..]),
            ("The same content under the same path with another query, included", &preview.variants),
            (&format!("The same content at other URLs, {copies}"), &preview.copies),
            ("Data that only these pages were built from, included", &preview.data),
            ("Pages that were built from it, whose renderings are included", &preview.renderings),
            ("Data that other pages use too, which stays", &preview.shared_data),
            ("The same content outside the period, which stays", &preview.outside_the_period),
            ("Unreadable for damage, and may be lost for good", damage.as_ref().map_or(&[], |damage| &damage.captures)),
        ] {
            if !rows.is_empty() {
                writeln!(out, "{heading}:")?;
            }
            for Capture { time, status, url, .. } in rows {
                writeln!(out, "  {}  {status}  {url}", time.iso())?;
            }
        }
        if !preview.rules.is_empty() {
            writeln!(out, "Rules that are there already:")?;
        }
        for rule in &preview.rules {
            writeln!(out, "  {}", format!("{rule}, because: {}", rule.reason).replace(char::is_control, " "))?;
        }
        Ok(out)
    }
}

impl Hide {
    pub fn effect(&self) -> anyhow::Result<Effect> {
        self.target.period().and(Effect::hiding(self.until.as_deref()).map_err(usage))
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let (effect, (order, preview)) = (self.effect()?, self.target.preview(appliance)?);
        // Before anything is printed, since whatever reads that may leave.
        if !self.target.dry_run {
            self.target.take_down(appliance, &order, &preview, effect)?;
        }
        console.write_all(&self.target.listing(&Listing { preview: &preview, damage: None })?)?;
        preview
            .outcome(&order, effect, self.target.reason.as_deref().unwrap_or_default().trim(), !self.target.dry_run)
            .iter()
            .for_each(|line| console.note(line));
        Ok(Exit::Done)
    }
}

impl Erase {
    /// At a terminal, has `preview` list the captures and then asks. Tells whether to go on.
    pub fn confirm(
        &mut self,
        console: &mut dyn Console,
        preview: impl FnOnce(Self, &mut dyn Console) -> anyhow::Result<Exit>,
    ) -> anyhow::Result<bool> {
        self.target.period()?;
        if self.yes || self.target.dry_run || !io::stdin().is_terminal() {
            return Ok(true);
        }
        let mut shown = Recording::default();
        let exit =
            preview(Self { target: Target { dry_run: true, ..self.target.clone() }, ..self.clone() }, &mut shown);
        self.agreed_to = Some(Sha256::of(shown.output())?.hex());
        shown.play(console)?;
        if exit? == Exit::Done {
            eprint!("This cannot be undone. Type yes to erase them: ");
            self.yes =
                io::stdin().lines().next().transpose()?.is_some_and(|answer| answer.trim().eq_ignore_ascii_case("yes"));
        }
        Ok(self.yes)
    }

    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let archive = &appliance.archive;
        archive.commit_for_a_preview();
        let (order, preview) = self.target.preview(appliance)?;
        if let Some(problem) = &preview.problem {
            bail!(
                "nothing was erased, since the captures cannot be listed: {problem}. Until they can, use: yearbook hide"
            );
        }
        let damage = self.despite_damage.then(|| archive.damage_in_the_way(&order, &preview)).transpose()?;
        let listing = self.target.listing(&Listing { preview: &preview, damage })?;
        if !self.yes || self.target.dry_run {
            console.write_all(&listing)?;
            preview.outcome(&order, Effect::Erased, "", false).iter().for_each(|line| console.note(line));
            name_what_is_beyond_it(appliance, console)?;
            return if self.target.dry_run {
                Ok(Exit::Done)
            } else {
                Err(usage("nothing was erased; to go on, add --yes"))
            };
        }
        let listed = Sha256::of(&listing[..])?.hex();
        ensure!(
            self.agreed_to.as_ref().is_none_or(|agreed_to| *agreed_to == listed),
            "nothing was erased, since more has come in after the list was shown; run the command again"
        );

        // Before anything is printed, since whatever reads that may leave.
        let id = self.target.take_down(appliance, &order, &preview, Effect::Erasing)?;
        console.note("the captures are hidden; their files and the index are being written anew");
        let unfinished =
            |fault| anyhow!("{fault:#}; the captures stay hidden, and the erasure goes on at the next start");
        let mut damaged = backup::finish_erasures(appliance, &self.access, &self.target.by.0).map_err(unfinished)?;
        if self.despite_damage && !damaged.is_empty() {
            archive.erase_despite_damage(&id).map_err(|fault| unfinished(fault.into()))?;
            damaged = archive.erasures_wait_for();
        }
        console.write_all(&listing)?;
        let waits = archive.rules()?.rules.takedowns.iter().any(|rule| rule.id == id && rule.effect == Effect::Erasing);
        if waits {
            preview.outcome(&order, Effect::Hidden, "", true).iter().for_each(|line| console.note(line));
            bail!("nothing is erased yet: {}", waiting_erasure(&damaged));
        }
        preview.outcome(&order, Effect::Erased, "", true).iter().for_each(|line| console.note(line));
        console.note("exports, the sources of imports, and copies that yearbook did not make are not touched");
        name_what_is_beyond_it(appliance, console)?;
        let has_reached_all =
            backup::pass_on_erasures(appliance, &self.access, console) & cluster::pass_on_erasures(appliance, console)?;
        Ok(if has_reached_all { Exit::Done } else { Exit::Failed })
    }
}

fn name_what_is_beyond_it(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<()> {
    for path in appliance.archive.beyond_erasure()? {
        console.note(&format!(
            "{} is not wholly imported, so no erasure reaches it; delete it if it may hold them",
            path.display()
        ));
    }
    Ok(())
}
