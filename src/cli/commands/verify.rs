//! `yearbook verify`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::preserve::backup::{Destination, RestoreScope, S3Access};
use yearbook_formats::quantity::{count, size};

use super::common::backup::{destination, source};
use crate::cli::arguments::Operator;
use crate::cli::command::{Command, Mode};
use crate::cli::console::{BackupConsole, Console, Progress};
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;
use crate::service::wording::finding;

/// Check fixity: compare every sealed WARC with its checksum, the digests of its records, the index and
/// its timestamp, and check the audit trail's hash chain. Nothing is changed without --repair
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Examples:\n  yearbook verify\n  yearbook verify --repair")]
pub struct Verify {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// First replace each damaged or missing WARC from the backup, restore lost rules, and repair the index
    #[arg(long = "repair")]
    repairs: bool,
    /// The backup to repair from, if it is not the usual one
    #[arg(value_name = "DEST", value_parser = destination, requires = "repairs")]
    from: Option<Destination>,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
    #[arg(skip)]
    by: Operator,
}

impl Command for Verify {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let mut has_reached_all = true;
        appliance.archive.rules.rewrite_if_lost()?;
        let has_repaired_the_index = self.repairs && appliance.archive.indexing.repair(&|| true)?;
        let from = self.repairs.then(|| source(appliance, &self.from, &self.access, &self.by, console));
        if let Some(from) =
            from.transpose().or_else(|error| if has_repaired_the_index { Ok(None) } else { Err(error) })?.flatten()
        {
            let repaired = appliance.archive.backups.restore(
                appliance,
                &from,
                &self.access,
                RestoreScope::Damaged,
                &self.by.0,
                &mut BackupConsole(console),
            )?;
            repaired.problems.iter().for_each(|problem| console.note(problem));
            console.note(&format!("{} replaced from the backup", count(repaired.files, "file")));
            has_reached_all =
                appliance.archive.backups.pass_on_erasures(appliance, &self.access, &mut BackupConsole(console));
        }
        let mut verification = appliance.archive.fixity.verify(&mut |warc, done, total| {
            let summary = format!("{done} of {} verified", count(total, "file"));
            // If nobody is watching any more, the next line that is printed ends the command.
            let _ = console.progress(&Progress { done, total, summary, activity: warc.into() });
        })?;
        verification.findings.extend(appliance.archive.verify_custody()?);
        let findings = &verification.findings;
        if self.json {
            print_json(console, &verification)?;
        } else {
            findings.iter().try_for_each(|found| writeln!(console, "{}", finding(found)))?;
            if verification.misstated > 0 {
                let records = count(verification.misstated, "imported record");
                writeln!(
                    console,
                    "{records} came with a wrong digest; the files are as they came in. One whose payload fails is shown as corrupt, until an intact copy is imported"
                )?;
            }
            custody(appliance)?.iter().try_for_each(|line| writeln!(console, "{line}"))?;
            let verdict = match findings.len() {
                0 if verification.files == 0 => "there is nothing to verify in this data folder".into(),
                0 => "all is intact".into(),
                found => count(found as u64, "finding"),
            };
            writeln!(
                console,
                "{}, {}, {}: {verdict}",
                count(verification.files, "file"),
                count(verification.records, "record"),
                size(verification.bytes)
            )?;
        }
        Ok(if findings.is_empty() && has_reached_all { Exit::Done } else { Exit::Failed })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }
}

/// What no finding would show: how far the timestamps reach, and the breaks that were accepted.
fn custody(appliance: &Appliance) -> anyhow::Result<Vec<String>> {
    let (times, mut lines) = (appliance.archive.timestamps.times()?, Vec::new());
    if !times.is_empty() || appliance.settings().timestamp_url.is_some() {
        let period =
            times.first().zip(times.last()).map(|(first, last)| format!(", from {} to {}", first.iso(), last.iso()));
        let uncovered = count(appliance.archive.timestamps.unstamped()?.warcs.len() as u64, "WARC");
        lines.push(format!(
            "{}{}; {uncovered} without one",
            count(times.len() as u64, "timestamp"),
            period.unwrap_or_default()
        ));
    }
    let accepted = appliance.archive.audit.accepted_breaks()? as u64;
    lines
        .extend((accepted > 0).then(|| format!("the audit trail has {} on record", count(accepted, "accepted break"))));
    Ok(lines)
}
