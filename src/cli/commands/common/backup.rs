//! Which backup `backup`, `restore` and `verify --repair` use.

use yearbook_archive::preserve::backup::{self, Destination, S3Access};

use crate::cli::arguments::Operator;
use crate::cli::console::{BackupConsole, Console};
use crate::error::usage;
use crate::service::appliance::Appliance;

pub fn destination(typed: &str) -> Result<Destination, &'static str> {
    Destination::parse(typed, "".as_ref())
}

/// The one that was typed, or else the one in the settings, or else the last that was backed up to.
pub fn place(appliance: &Appliance, typed: &Option<Destination>) -> anyhow::Result<Destination> {
    let last = || {
        let (place, _) = backup::statuses(appliance.folder()).into_iter().max_by_key(|(_, status)| status.succeeded)?;
        destination(&place).ok()
    };
    let place = typed.clone().or_else(|| appliance.settings().backup.to.clone()).or_else(last);
    place.ok_or_else(|| usage("no backup is known; name a folder or s3://BUCKET/PREFIX, or set `to` under [backup]"))
}

/// The [`place`] to restore or repair from, after any lost rules are brought back. `None` if that was all that can be
/// done.
pub fn source(
    appliance: &Appliance,
    typed: &Option<Destination>,
    access: &S3Access,
    by: &Operator,
    console: &mut dyn Console,
) -> anyhow::Result<Option<Destination>> {
    let place = place(appliance, typed);
    if appliance.archive.rules.in_force().is_ok() {
        return place.map(Some);
    }
    appliance.archive.backups.recover_rules(
        appliance,
        place.as_ref().ok(),
        access,
        &by.0,
        &mut BackupConsole(console),
    )?;
    appliance.notifier.notify();
    Ok(place.ok())
}
