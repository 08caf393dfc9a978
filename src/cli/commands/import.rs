//! `yearbook import`

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::transfer::import::{Attached, archives_in};
use yearbook_formats::quantity::count;

use crate::cli::arguments::{Operator, locate_shares};
use crate::cli::command::{Command, Mode};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;
use crate::service::wording::{bad_records, import_outcome, import_refusal};

/// Import WARC, ARC and WACZ files that other programs wrote
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook import /srv/heritrix/jobs/2019/warcs\n  yearbook import --shards /mnt/share-1"
)]
pub struct Import {
    /// Files, plain or compressed with gzip or Zstandard, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The paths are other yearbook data folders. Import their WARCs together with their index shards
    #[arg(long)]
    shards: bool,
    #[arg(skip)]
    by: Operator,
}

impl Command for Import {
    /// Replaces folders with their files, and makes every path absolute.
    fn prepare(&mut self, folder: &DataFolder) -> anyhow::Result<()> {
        if self.shards {
            return locate_shares(&mut self.paths, folder);
        }
        let mut files = Vec::new();
        for path in &self.paths {
            let found = path.canonicalize().map_err(|cause| usage(format!("{}: {cause}", path.display())))?;
            let found = if found.is_dir() { archives_in(&found)? } else { vec![found] };
            if found.is_empty() || !found[0].is_file() {
                return Err(usage(format!("{} is no WARC, ARC or WACZ file, and has none in it", path.display())));
            }
            files.extend(found);
        }
        self.paths = files;
        Ok(())
    }

    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        if self.shards {
            return self.attach(appliance, console);
        }
        let (mut is_whole, total, known) = (true, self.paths.len() as u64, later_matches(appliance));
        for (path, done) in self.paths.iter().zip(0..) {
            let summary = format!("{done} of {} imported", count(total, "file"));
            console.progress(&Progress { done, total, summary, activity: path.display().to_string() })?;
            let files = appliance
                .archive
                .importer
                .import(path, &self.by.0)
                .inspect_err(|error| console.error(&format!("not imported: {error}")));
            is_whole &= files.is_ok();
            for file in files.unwrap_or_default() {
                bad_records(&file).for_each(|line| console.note(&line));
                import_refusal(&file).inspect(|refusal| console.error(refusal));
                import_outcome(&file).iter().try_for_each(|outcome| writeln!(console, "{outcome}"))?;
                is_whole &= file.is_whole();
            }
        }
        appliance.archive.importer.finish()?;
        name_later_matches(appliance, known, console);
        Ok(if is_whole { Exit::Done } else { Exit::Failed })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }

    fn may_add_scans(&self) -> bool {
        true
    }

    fn changes_the_index(&self) -> bool {
        true
    }
}

impl Import {
    fn attach(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let total = self.paths.len() as u64;
        for (path, done) in self.paths.iter().zip(0..) {
            let summary = format!("{done} of {} attached", count(total, "folder"));
            console.progress(&Progress { done, total, summary, activity: path.display().to_string() })?;
            let Attached { warcs, captures, passed_over, hidden } =
                appliance.archive.importer.attach(path, &self.by.0)?;
            let rest = if passed_over > 0 {
                format!("; the archive had {} already", count(passed_over as u64, "WARC"))
            } else {
                String::new()
            };
            writeln!(
                console,
                "{}: {} in {} attached{rest}",
                path.display(),
                count(captures, "capture"),
                count(warcs as u64, "WARC")
            )?;
            for rule in hidden {
                writeln!(console, "  now {} here too, {}: {}", rule.effect, rule.period, rule.urls)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn later_matches(appliance: &Appliance) -> BTreeSet<String> {
    appliance.archive.takedowns.later_matches().unwrap_or_default().iter().map(ToString::to_string).collect()
}

/// Those that were not `known` before.
fn name_later_matches(appliance: &Appliance, known: BTreeSet<String>, console: &mut dyn Console) {
    later_matches(appliance).difference(&known).for_each(|line| console.note(line));
}
