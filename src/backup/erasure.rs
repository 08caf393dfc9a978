//! What backups have to do with an erasure: they repair the files that it waits for, and it is passed on to them.

use std::collections::BTreeSet;

use super::{Destination, Extent, Occasion, S3Access, back_up, restore, standings};
use crate::appliance::Appliance;
use crate::console::{Console, Recording};

/// Finishes the erasures, after repairing from the backups what they wait for. Gives the files that are still damaged.
pub fn finish_erasures(appliance: &Appliance, access: &S3Access, by: &str) -> anyhow::Result<BTreeSet<String>> {
    let (archive, mut tried) = (&appliance.archive, BTreeSet::new());
    archive.finish_erasures()?;
    // The files that are known to be damaged are named first, and others may turn up after them.
    while let Some(damaged) = Some(archive.erasures_wait_for()).filter(|damaged| !damaged.is_subset(&tried)) {
        for from in standings(appliance.folder()).keys().filter_map(|place| Destination::parse(place, "".as_ref()).ok())
        {
            // One that is out of reach leaves the files on the list.
            drop(restore(appliance, &from, access, Extent::Among(&damaged), by, &mut Recording::default()));
        }
        tried.extend(damaged);
    }
    Ok(archive.erasures_wait_for())
}

/// Brings every copy that was ever made up to date, and says of each whether the erasure has reached it. Tells whether
/// it has reached all.
pub fn pass_on_erasures(appliance: &Appliance, access: &S3Access, console: &mut dyn Console) -> bool {
    let mut has_reached_all = true;
    for (place, standing) in
        standings(appliance.folder()).into_iter().filter(|(_, standing)| standing.awaits_an_erasure(appliance))
    {
        if standing.is_only_read(appliance) {
            console.note(&format!(
                "the backup in {place} is left as it is, with what was erased here. {}",
                super::only_reads(&place)
            ));
            has_reached_all = false;
            continue;
        }
        let to = Destination::parse(&place, "".as_ref()).map_err(anyhow::Error::msg);
        let copied = to.and_then(|to| {
            // If that fails, the copy keeps what it has, and the backup says why.
            drop(restore(appliance, &to, access, Extent::Owed, "yearbook", &mut Recording::default()));
            back_up(appliance, &to, access, Occasion::Unattended, console)
        });
        match copied.map_or_else(|fault| Some(format!("{fault:#}")), |copied| copied.problems.into_iter().next()) {
            None => console.note(&format!("the copy in {place} is up to date, and no longer has what was erased")),
            Some(fault) => {
                console.note(&format!("the copy in {place} may still have what was erased: {fault}. When that is mended, run: yearbook backup {place}"));
                has_reached_all = false;
            }
        }
    }
    has_reached_all
}
