//! Backups: a second copy of all that cannot be made again. docs/backup.md has its layout and its promises.

mod copy;
mod manifest;
mod restore;
mod sources;
mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_archive::{DataFolder, Digester, Preview, Timestamp, durable};

use crate::appliance::Appliance;
use crate::console::{Console, Recording};
use crate::wording::{count, size};
pub use copy::Copied;
use copy::Copier;
use manifest::Manifest;
use restore::Restorer;
pub use restore::{Extent, Restored};
use store::Store;
pub use store::{Destination, S3Access};

const RETRY_SECONDS: i64 = 3600;
/// A crawl can take weeks, and what it has by then cannot be had again.
const DURING_A_CRAWL_SECONDS: i64 = 24 * 3600;

/// Held for a backup, a restore or a repair.
static COPYING: Mutex<()> = Mutex::new(());

/// What is known of one copy. `custody/backups.json` has one for each place.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// When the last whole backup began.
    pub succeeded: Option<Timestamp>,
    pub tried: Option<Timestamp>,
    /// Why the last one failed, if it did.
    pub fault: Option<String>,
    /// Something may have been sent there, though no backup has ended.
    is_begun: bool,
    /// Of the archive as it was copied.
    fingerprint: String,
    /// How many erasures had been ordered by then.
    erasures: usize,
}

/// Whether someone is there who has named the place.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Asked { checks_all: bool },
    Unattended,
}

fn standings_path(folder: &DataFolder) -> PathBuf {
    folder.custody().join("backups.json")
}

/// By place. A file that is damaged only costs a backup more.
pub fn standings(folder: &DataFolder) -> BTreeMap<String, Standing> {
    durable::read_json(&standings_path(folder)).unwrap_or_default()
}

fn erasures(appliance: &Appliance) -> usize {
    appliance.archive.rules().rules.takedowns.iter().filter(|rule| rule.effect.erases()).count()
}

impl Standing {
    fn whole(time: Timestamp, erasures: usize) -> Self {
        Self { succeeded: Some(time), is_begun: true, erasures, ..Self::default() }
    }

    pub fn awaits_an_erasure(&self, appliance: &Appliance) -> bool {
        self.is_begun && self.erasures < erasures(appliance)
    }
}

/// Changes with every WARC, rule, account, setting and seed.
fn fingerprint(folder: &DataFolder) -> anyhow::Result<String> {
    let custody = ["checksums.sha256", "rules.json", "accounts.json"].map(|name| folder.custody().join(name));
    let mut digester = Digester::default();
    for path in custody
        .into_iter()
        .chain([folder.settings()])
        .chain(durable::entries(&folder.seeds())?)
        .filter(|path| path.is_file())
    {
        digester.write_all(&durable::read_if_present(&path)?.unwrap_or_default())?;
    }
    Ok(digester.finish().sha256.hex())
}

/// What came of it is noted for `status`, the alerts and the next one.
pub fn back_up(
    appliance: &Appliance,
    to: &Destination,
    access: &S3Access,
    occasion: Occasion,
    console: &mut dyn Console,
) -> anyhow::Result<Copied> {
    let (_alone, folder, began) = (COPYING.lock(), appliance.folder(), Timestamp::now());
    let mut all = standings(folder);
    let mut standing = all.get(&to.to_string()).cloned().unwrap_or_default();
    let may_be_new = occasion != Occasion::Unattended || !standing.is_begun;
    let mut attempt = |standing: &mut Standing| {
        let gone = || {
            format!(
                "the copy in {to} has gone. If its disk is not mounted, mount it. To make it anew, run: yearbook backup {to}"
            )
        };
        let store = Store::open(appliance, to, access, may_be_new);
        let store = if may_be_new { store? } else { store.with_context(gone)? };
        let is_first = may_be_new || (standing.succeeded.is_none() && manifest::read_rules(&store)?.is_some());
        let old = Manifest::read(&store)?.or(is_first.then(|| Manifest::new(0))).with_context(gone)?;
        let (files, state) = (sources::list(folder)?, (erasures(appliance), appliance.archive.seal_for_copying()?));
        let fingerprint = fingerprint(folder)?;
        let checks_all = occasion == Occasion::Asked { checks_all: true };
        let copier = Copier {
            appliance,
            store: &store,
            console: &mut *console,
            checks_all,
            objects: BTreeMap::new(),
            copied: Copied::default(),
        };
        copier.begin(&old, &state.1, &files)?;
        // So that an erasure reaches it, however this ends.
        if !standing.is_begun {
            (standing.is_begun, standing.erasures) = (true, state.0);
            all.insert(to.to_string(), standing.clone());
            durable::write_json(&standings_path(folder), &all)?;
        }
        anyhow::Ok((copier.run(&old, &state.1, &files, state.0), state.0, fingerprint))
    };
    let outcome = loop {
        match attempt(&mut standing) {
            // An erasure has taken files from under it, or has made what it copied obsolete.
            Ok((_, erased, _)) if erased != erasures(appliance) => {}
            Ok((Ok(copied), erased, fingerprint)) if copied.problems.is_empty() => {
                standing = Standing { fingerprint, ..Standing::whole(began, erased) };
                break Ok(copied);
            }
            outcome => break outcome.and_then(|(copied, ..)| copied),
        }
    };
    standing.tried = Some(began);
    standing.fault =
        outcome.as_ref().map_or_else(|fault| Some(format!("{fault:#}")), |copied| copied.problems.first().cloned());
    // A place that was mistyped once is not worth remembering, and one that was cut off has not failed.
    let is_kept = standing.is_begun || appliance.settings().backup.to.as_ref() == Some(to);
    if is_kept && !(outcome.is_err() && appliance.stop.is_cancelled()) {
        all.insert(to.to_string(), standing);
        durable::write_json(&standings_path(folder), &all)?;
    }
    outcome
}

/// Backs up to the place in the settings, if the archive has changed and no crawl is about to change it further.
pub fn if_due(appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Option<Copied>> {
    let (settings, now) = (appliance.settings(), Timestamp::now());
    let Some(to) = &settings.backup.to else { return Ok(None) };
    let standing = standings(appliance.folder()).remove(&to.to_string()).unwrap_or_default();
    let within = |time: Option<Timestamp>, seconds| time.is_some_and(|time| (0..seconds).contains(&(now.0 - time.0)));
    let is_due = match standing.fault {
        Some(_) => !within(standing.tried, RETRY_SECONDS) || appliance.address.is_none(),
        None if standing.awaits_an_erasure(appliance) => true,
        None if appliance.crawls.all().is_empty() => standing.fingerprint != fingerprint(appliance.folder())?,
        None => !within(standing.succeeded, DURING_A_CRAWL_SECONDS),
    };
    is_due.then(|| back_up(appliance, to, &S3Access::of_the_environment(), Occasion::Unattended, console)).transpose()
}

/// An erasure hands a shared payload on from one file to another, and can do so only between sound ones. A copy that
/// is out of reach does not hold it up, and is told of afterwards.
pub fn repair_before_erasing(appliance: &Appliance, preview: &Preview, access: &S3Access, by: &str) {
    let Preview { captures, copies, outside_the_period, .. } = preview;
    let warcs: BTreeSet<&str> =
        captures.iter().chain(copies).chain(outside_the_period).map(|capture| &*capture.location.warc).collect();
    for from in standings(appliance.folder()).keys().filter_map(|place| Destination::parse(place, "".as_ref()).ok()) {
        drop(restore(appliance, &from, access, Extent::Among(&warcs), by, &mut Recording::default()));
    }
}

/// Brings every copy that was ever made up to date, and says of each whether the erasure has reached it. Tells whether
/// it has reached all.
pub fn pass_on_erasures(appliance: &Appliance, access: &S3Access, console: &mut dyn Console) -> bool {
    let mut has_reached_all = true;
    for (place, _) in
        standings(appliance.folder()).into_iter().filter(|(_, standing)| standing.awaits_an_erasure(appliance))
    {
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

pub fn restore(
    appliance: &Appliance,
    from: &Destination,
    access: &S3Access,
    extent: Extent<'_>,
    by: &str,
    console: &mut dyn Console,
) -> anyhow::Result<Restored> {
    let (_alone, store) = (COPYING.lock(), Store::open(appliance, from, access, false)?);
    let Some(manifest) = Manifest::read(&store)? else {
        bail!("there is no backup in {from}: it has no manifest.json")
    };
    console.note(&format!("the copy in {from} is of {}", manifest.made.readable()));
    let restorer = Restorer { appliance, store: &store, console, by, restored: Restored::default() };
    if extent != Extent::Everything {
        return restorer.repair(&manifest, extent);
    }
    let restored = restorer.everything(&manifest)?;
    // So that a later erasure reaches it.
    let mut all = standings(appliance.folder());
    let erasures =
        manifest::read_rules(&store)?.unwrap_or_default().takedowns.iter().filter(|rule| rule.effect.erases()).count();
    all.entry(from.to_string()).or_insert(Standing::whole(manifest.made, erasures));
    durable::write_json(&standings_path(appliance.folder()), &all)?;
    Ok(restored)
}

impl Copied {
    pub fn headline(&self) -> String {
        let Self { files, bytes, sent_files, sent_bytes, deleted_files, .. } = *self;
        format!(
            "the copy has {} of {}; {sent_files} sent and read back ({}), {deleted_files} deleted",
            count(files, "file"),
            size(bytes),
            size(sent_bytes)
        )
    }
}
