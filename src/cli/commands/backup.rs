//! `yearbook backup` and `yearbook restore`

use clap::Args;
use serde::{Deserialize, Serialize};
use yearbook_archive::Act;

use super::{Operator, print_json};
use crate::backup::{self, Destination, Extent, Occasion, Restored, S3Access};
use crate::cli::console::Console;
use crate::cli::exit::{Exit, usage};
use crate::service::appliance::Appliance;
use yearbook_crawler::report::wording::count;
use yearbook_crawler::report::wording::size;

/// Bring a copy of the archive up to date, in a folder or on S3. It can run during a crawl
#[derive(Args, Serialize, Deserialize)]
#[command(
    after_help = "Examples:\n  yearbook backup /mnt/second-disk/yearbook\n  yearbook backup s3://archive-copies/yearbook\n  yearbook backup --take-over"
)]
pub struct Backup {
    /// A folder, or s3://BUCKET/PREFIX. Without it, the place in the settings
    #[arg(value_name = "DEST", value_parser = destination)]
    to: Option<Destination>,
    /// Read the whole copy back, and send again whatever is damaged there
    #[arg(long)]
    check: bool,
    /// Make this data folder the one that writes to the backup. The one that did is refused from then on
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

/// Bring back from a copy all that the data folder lacks, and lost rules even without one. What it has is kept, and what is erased stays so
#[derive(Args, Serialize, Deserialize)]
#[command(after_help = "Example:\n  yearbook restore /mnt/second-disk/yearbook")]
pub struct Restore {
    /// A folder, or s3://BUCKET/PREFIX. Without it, the place in the settings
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

pub fn destination(typed: &str) -> Result<Destination, &'static str> {
    Destination::parse(typed, "".as_ref())
}

/// The one that was typed, or else the one in the settings, or else the last that was backed up to.
fn place(appliance: &Appliance, typed: &Option<Destination>) -> anyhow::Result<Destination> {
    let last = || {
        let (place, _) =
            backup::standings(appliance.folder()).into_iter().max_by_key(|(_, standing)| standing.succeeded)?;
        destination(&place).ok()
    };
    let place = typed.clone().or_else(|| appliance.settings().backup.to.clone()).or_else(last);
    place.ok_or_else(|| usage("no copy is known; name a folder or s3://BUCKET/PREFIX, or set to under [backup]"))
}

/// The [`place`] to restore or repair from, after any lost rules are brought back. `None` if that was all that can be done.
pub(super) fn source(
    appliance: &Appliance,
    typed: &Option<Destination>,
    access: &S3Access,
    by: &Operator,
    console: &mut dyn Console,
) -> anyhow::Result<Option<Destination>> {
    let place = place(appliance, typed);
    if appliance.archive.rules().is_ok() {
        return place.map(Some);
    }
    backup::recover_rules(appliance, place.as_ref().ok(), access, &by.0, console)?;
    Ok(place.ok())
}

impl Backup {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let to = place(appliance, &self.to)?;
        let occasion = Occasion::Asked { checks_all: self.check, takes_over: self.take_over };
        let copied = backup::back_up(appliance, &to, &self.access, occasion, console)?;
        if self.take_over {
            appliance.archive.record_act(Act::new(&self.by.0, "take over the backup", &to))?;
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
}

impl Restore {
    pub fn run(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let Some(from) = source(appliance, &self.from, &self.access, &self.by, console)? else { return Ok(Exit::Done) };
        let restored = backup::restore(appliance, &from, &self.access, Extent::Everything, &self.by.0, console)?;
        let Restored { files, bytes, notes, problems } = &restored;
        notes.iter().chain(problems).for_each(|line| console.note(line));
        match self.json {
            true => print_json(console, &restored)?,
            false => writeln!(console, "{} of {} restored and checked", count(*files, "file"), size(*bytes))?,
        }
        if backup::standings(appliance.folder()).get(&from.to_string()).is_some_and(|own| own.is_only_read(appliance)) {
            console.note(&backup::only_reads(&from.to_string()));
        }
        appliance.bell.ring();
        Ok(if problems.is_empty() { Exit::Done } else { Exit::Failed })
    }
}
