//! What backups have to do with an erasure: they repair the files that it waits for, and it is passed on to them.

use std::collections::BTreeSet;

use super::destination::Objects;
use super::{
    BackupStatus, Backups, Destination, Environment, Observer, Occasion, RestoreScope, S3Access, Unobserved, statuses,
};

/// Notes what a bucket's versions keep after an erasure. Later backups only ask what remains of that, since a file that is
/// deleted later is clean. A backup that is not whole may have more to delete.
pub(super) fn examine_versions(
    store: &Objects<'_>,
    status: &mut BackupStatus,
    erasures: usize,
    is_whole: bool,
) -> anyhow::Result<()> {
    status.retained = match &status.retained {
        _ if erasures > status.erasures_examined => store.retained_versions(None)?,
        Some(known) => store.retained_versions(Some(&known.objects).filter(|_| !known.is_unlisted))?,
        None => None,
    };
    if is_whole {
        status.erasures_examined = erasures;
    }
    Ok(())
}

impl Backups {
    /// Finishes the erasures, after repairing from the backups what they wait for. Returns the files that are still damaged.
    pub fn finish_erasures(
        &self,
        environment: &dyn Environment,
        access: &S3Access,
        by: &str,
    ) -> anyhow::Result<BTreeSet<String>> {
        let mut tried = BTreeSet::new();
        self.erasure.finish()?;
        // The files that are known to be damaged are named first, and others may turn up after them.
        while let Some(damaged) = Some(self.erasure.blocked_by()).filter(|damaged| !damaged.is_subset(&tried)) {
            for from in statuses(self.folder())
                .keys()
                .filter_map(|destination| Destination::parse(destination, "".as_ref()).ok())
            {
                // One that is out of reach leaves the files on the list.
                drop(self.restore(environment, &from, access, RestoreScope::Among(&damaged), by, &mut Unobserved));
            }
            tried.extend(damaged);
        }
        Ok(self.erasure.blocked_by())
    }

    /// Brings every backup that was ever made up to date, and says of each whether the erasure has reached it. Returns whether
    /// it has reached all.
    pub fn pass_on_erasures(
        &self,
        environment: &dyn Environment,
        access: &S3Access,
        observer: &mut dyn Observer,
    ) -> bool {
        let mut has_reached_all = true;
        for (destination, status) in
            statuses(self.folder()).into_iter().filter(|(_, status)| self.awaits_an_erasure(status))
        {
            if self.is_read_only(&status) {
                observer.note(&format!(
                    "the backup in {destination} is left as it is, with what was erased here. {}",
                    super::read_only_notice(&destination)
                ));
                has_reached_all = false;
                continue;
            }
            let to = Destination::parse(&destination, "".as_ref()).map_err(anyhow::Error::msg);
            let summary = to.and_then(|to| {
                // If that fails, the backup keeps what it has, and the backup says why.
                drop(self.restore(environment, &to, access, RestoreScope::Owed, "yearbook", &mut Unobserved));
                self.back_up(environment, &to, access, Occasion::Unattended, observer)
            });
            let retained = statuses(self.folder()).remove(&destination).and_then(|status| status.retained);
            match summary.map_or_else(|error| Some(format!("{error:#}")), |summary| summary.problems.into_iter().next())
            {
                None => {
                    has_reached_all &= retained.is_none();
                    let clean = format!("the backup in {destination} is up to date, and no longer has what was erased");
                    observer.note(&retained.map_or(clean, |retained| retained.notice(&destination)));
                }
                Some(error) => {
                    observer.note(&format!("the backup in {destination} may still have what was erased: {error}. When that is fixed, run: yearbook backup {destination}"));
                    has_reached_all = false;
                }
            }
        }
        has_reached_all
    }
}
