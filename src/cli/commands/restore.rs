//! `yearbook restore`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::preserve::backup::{self, Destination, RestoreScope, RestoreSummary, S3Access};
use yearbook_formats::quantity::{count, size};

use super::common::backup::{destination, source};
use crate::cli::arguments::Operator;
use crate::cli::command::{Command, Mode};
use crate::cli::console::{BackupConsole, Console};
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;

/// Restore from the backup everything that the data folder lacks. Existing files are kept, and erased captures stay
/// erased. Lost takedown rules can be restored even without a backup
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook restore /mnt/second-disk/yearbook")]
pub struct Restore {
    /// A folder, or s3://BUCKET/PREFIX. The default is the backup in the settings
    #[arg(value_name = "DEST", value_parser = destination)]
    from: Option<Destination>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
    #[arg(skip)]
    by: Operator,
}

impl Command for Restore {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let Some(from) = source(appliance, &self.from, &self.access, &self.by, console)? else { return Ok(Exit::Done) };
        let restored = appliance.archive.backups.restore(
            appliance,
            &from,
            &self.access,
            RestoreScope::Everything,
            &self.by.0,
            &mut BackupConsole(console),
        )?;
        let RestoreSummary { files, bytes, notes, problems, .. } = &restored;
        notes.iter().chain(problems).for_each(|line| console.note(line));
        match self.json {
            true => print_json(console, &restored)?,
            false => writeln!(console, "{} of {} restored and checked", count(*files, "file"), size(*bytes))?,
        }
        if backup::statuses(appliance.folder())
            .get(&from.to_string())
            .is_some_and(|own| appliance.archive.backups.is_read_only(own))
        {
            console.note(&backup::read_only_notice(&from.to_string()));
        }
        appliance.notifier.notify();
        Ok(if problems.is_empty() { Exit::Done } else { Exit::Failed })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }

    fn changes_the_index(&self) -> bool {
        true
    }
}
