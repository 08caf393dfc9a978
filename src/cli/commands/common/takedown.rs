//! The arguments and the preview that `hide` and `erase` share.

use std::io::Write;

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::rules::{Effect, UrlPattern};
use yearbook_archive::access::takedown::{Preview, TakedownOrder};
use yearbook_archive::preserve::erasure::Damage;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::time::Period;

use crate::cli::arguments::{Operator, reason};
use crate::error::usage;
use crate::service::appliance::Appliance;

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Target {
    /// A URL in any spelling, or the archive's own /web/ link. A URL that ends in * is a prefix, and *.example.edu is a
    /// domain with its subdomains
    url: UrlPattern,
    /// The reason, for the audit trail
    #[arg(long, value_name = "TEXT", value_parser = reason, required_unless_present = "dry_run")]
    pub reason: Option<String>,
    /// Only the captures from this date on
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// Only the captures up to the end of this date
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// Include the same content at any other address, now and in later crawls and imports
    #[arg(long)]
    copies: bool,
    /// List the captures, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the captures as JSON
    #[arg(long)]
    json: bool,
    #[arg(skip)]
    pub by: Operator,
}

#[derive(Serialize)]
pub struct Listing<'a> {
    #[serde(flatten)]
    pub preview: &'a Preview,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
}

impl Target {
    pub fn period(&self) -> anyhow::Result<Period> {
        Period::between(self.from.as_deref(), self.to.as_deref()).map_err(usage)
    }

    pub fn preview(&self, appliance: &Appliance) -> anyhow::Result<(TakedownOrder, Preview)> {
        let order = TakedownOrder {
            urls: appliance.archive.takedowns.meant_by(&self.url),
            period: self.period()?,
            with_copies: self.copies,
        };
        let preview = appliance.archive.takedowns.preview(&order)?;
        Ok((order, preview))
    }

    /// Returns the order's id.
    pub fn take_down(
        &self,
        appliance: &Appliance,
        order: &TakedownOrder,
        preview: &Preview,
        effect: Effect,
    ) -> anyhow::Result<String> {
        let reason = self.reason.as_deref().unwrap_or_default();
        Ok(appliance.archive.takedowns.take_down(order, preview, effect, &self.by.0, reason)?)
    }

    /// The same captures, only to be listed.
    pub fn as_a_dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    /// What goes to standard output.
    pub fn listing(&self, listing: &Listing<'_>) -> anyhow::Result<Vec<u8>> {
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
            (
                "Unreadable because of damage, and may be lost permanently",
                damage.as_ref().map_or(&[], |damage| &damage.captures),
            ),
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
