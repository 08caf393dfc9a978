//! `yearbook backup`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::access::audit::AuditEntry;
use yearbook_archive::preserve::backup::{Destination, Occasion, S3Access};

use super::common::backup::{destination, place};
use crate::cli::arguments::Operator;
use crate::cli::command::{Command, Mode};
use crate::cli::console::{BackupConsole, Console};
use crate::cli::exit::Exit;
use crate::cli::output::print_json;
use crate::service::appliance::Appliance;

/// Update the backup, in a folder or on S3. This can run during a crawl
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook backup /mnt/second-disk/yearbook\n  yearbook backup s3://archive-copies/yearbook\n  yearbook backup --take-over"
)]
pub struct Backup {
    /// A folder, or s3://BUCKET/PREFIX. The default is the backup in the settings
    #[arg(value_name = "DEST", value_parser = destination)]
    to: Option<Destination>,
    /// Read the whole backup back, and send every damaged file again
    #[arg(long)]
    check: bool,
    /// Make this data folder the one that writes to the backup. The previous one can no longer write to it
    #[arg(long)]
    take_over: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[arg(skip = S3Access::of_the_environment())]
    access: S3Access,
    #[arg(skip)]
    by: Operator,
}

impl Command for Backup {
    fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let to = place(appliance, &self.to)?;
        let occasion = Occasion::Asked { checks_all: self.check, takes_over: self.take_over };
        let copied =
            appliance.archive.backups.back_up(appliance, &to, &self.access, occasion, &mut BackupConsole(console))?;
        if self.take_over {
            appliance.archive.audit.record(AuditEntry::new(&self.by.0, "take over the backup", &to))?;
            console.note(&format!("this data folder now writes the backup in {to}, and any other is refused"));
        }
        copied.problems.iter().for_each(|problem| console.note(problem));
        if self.json {
            print_json(console, &copied)?
        } else {
            writeln!(console, "{to}: {}", copied.headline())?
        }
        Ok(if copied.problems.is_empty() { Exit::Done } else { Exit::Failed })
    }

    fn mode(&self) -> Mode<'_> {
        Mode::Long
    }

    fn needs_a_complete_index(&self) -> bool {
        false
    }
}
