//! Backups: a second copy of all that cannot be made again. docs/backup.md has its layout and its promises.

mod copy;
mod erasure;
mod identity;
mod manifest;
mod restore;
mod sources;
mod store;
mod writer;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_archive::{DataFolder, Digester, Effect, Rules, Timestamp, durable};

use crate::appliance::Appliance;
use crate::console::Console;
use crate::wording::{count, size};
pub use copy::Copied;
use copy::Copier;
pub use erasure::{finish_erasures, pass_on_erasures};
pub use identity::Identity;
use manifest::Manifest;
use restore::Restorer;
pub use restore::{Extent, Restored};
use store::Store;
pub use store::{Destination, S3Access};
use writer::Writer;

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
    /// How many [`erasures`] had been done by then.
    erasures: usize,
    /// The id of the data folder that last wrote there from here. A copy of the folder has another.
    writer: Option<String>,
}

/// Whether someone is there who has named the place.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Asked { checks_all: bool, takes_over: bool },
    Unattended,
}

fn standings_path(folder: &DataFolder) -> PathBuf {
    folder.custody().join("backups.json")
}

/// By place. A file that is damaged only costs a backup more.
pub fn standings(folder: &DataFolder) -> BTreeMap<String, Standing> {
    durable::read_json(&standings_path(folder)).unwrap_or_default()
}

fn save(folder: &DataFolder, standings: &BTreeMap<String, Standing>) -> anyhow::Result<()> {
    Ok(folder.with_reserve(|| durable::write_json(&standings_path(folder), standings))?)
}

/// A folder that had no identity yet was restored if it knows a backup, and has never tried to make one.
pub fn identity(folder: &DataFolder) -> anyhow::Result<Identity> {
    let all = standings(folder);
    let tried = all.values().filter_map(|own| own.tried).max();
    let was_restored = all.values().any(|own| own.succeeded.is_some()) && tried.is_none();
    // The file's own time is the finer, and a copy may not have kept it.
    let noted = standings_path(folder).metadata().and_then(|file| file.modified()).ok();
    let tried = tried.map(|time| UNIX_EPOCH + Duration::from_secs(time.0.unsigned_abs() + 1));
    Ok(Identity::of(folder, was_restored, noted.min(tried))?)
}

/// Makes this the real archive. The backups that it only read stay so, until each is taken over.
fn end_inheritance(appliance: &Appliance, all: &mut BTreeMap<String, Standing>) -> anyhow::Result<()> {
    appliance.settings().backup.to.iter().for_each(|to| _ = all.entry(to.to_string()).or_default());
    for standing in all.values_mut().filter(|standing| standing.is_only_read(appliance)) {
        standing.writer.get_or_insert_with(|| "unknown".into());
    }
    save(appliance.folder(), all)?;
    set_inherited(appliance, false)
}

fn set_inherited(appliance: &Appliance, is_inherited: bool) -> anyhow::Result<()> {
    let mut identity = appliance.identity.lock();
    identity.is_inherited = is_inherited;
    Ok(identity.save(appliance.folder())?)
}

/// What a folder that was restored or copied says of a backup that is not its own.
pub fn only_reads(place: &str) -> String {
    format!(
        "This data folder was restored or copied, so it only reads the backup in {place}. If it is now the real archive, run: yearbook backup --take-over {place}"
    )
}

/// A number that grows with each erasure that is finished.
fn erasures(rules: &Rules) -> usize {
    rules.takedowns.iter().filter(|rule| rule.effect == Effect::Erased).map(|rule| 1 + rule.listed.len()).sum()
}

fn erasures_here(appliance: &Appliance) -> usize {
    appliance.archive.rules().map_or(0, |rules| erasures(&rules.rules))
}

impl Standing {
    fn whole(time: Timestamp, erasures: usize) -> Self {
        Self { succeeded: Some(time), is_begun: true, erasures, ..Self::default() }
    }

    pub fn awaits_an_erasure(&self, appliance: &Appliance) -> bool {
        self.is_begun && self.erasures < erasures_here(appliance)
    }

    /// Whether the place came with a data folder that was restored or copied, and has not been taken over.
    pub fn is_only_read(&self, appliance: &Appliance) -> bool {
        self.is_another_s(appliance)
            || (appliance.identity.lock().may_be_a_copy && self.is_begun && self.writer.is_none())
    }

    /// The same beyond doubt. In doubt, someone who asks for a backup settles it.
    fn is_another_s(&self, appliance: &Appliance) -> bool {
        let identity = appliance.identity.lock();
        self.writer.as_ref().map_or(identity.is_inherited, |writer| *writer != identity.id)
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
    appliance.archive.keep_rules()?;
    let (mut all, own) = (standings(folder), Some(appliance.identity.lock().id.clone()));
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
        let old = Manifest::read(&store)?;
        ensure!(old.is_some() || is_first, gone());
        let (files, state) =
            (sources::list(folder)?, (erasures_here(appliance), appliance.archive.seal_for_copying()?));
        let fingerprint = fingerprint(folder)?;
        let checks_all = matches!(occasion, Occasion::Asked { checks_all: true, .. });
        let copier = Copier {
            appliance,
            store: &store,
            console: &mut *console,
            checks_all,
            objects: BTreeMap::new(),
            copied: Copied::default(),
        };
        let is_only_read = if occasion == Occasion::Unattended {
            standing.is_only_read(appliance)
        } else {
            standing.is_another_s(appliance)
        };
        copier.begin(old.as_ref(), &state.1, &files, occasion, is_only_read)?;
        // So that an erasure reaches it, however this ends.
        if !standing.is_begun || standing.writer != own {
            standing.erasures = if standing.is_begun { standing.erasures } else { state.0 };
            (standing.is_begun, standing.writer) = (true, own.clone());
            all.insert(to.to_string(), standing.clone());
            save(folder, &all)?;
        }
        if matches!(occasion, Occasion::Asked { takes_over: true, .. }) {
            end_inheritance(appliance, &mut all)?;
        }
        anyhow::Ok((copier.run(&old.unwrap_or_default(), &state.1, &files, state.0), state.0, fingerprint))
    };
    let outcome = loop {
        match attempt(&mut standing) {
            // An erasure has taken files from under it, or has made what it copied obsolete.
            Ok((_, erased, _)) if erased != erasures_here(appliance) => {}
            Ok((Ok(copied), erased, fingerprint)) if copied.problems.is_empty() => {
                standing = Standing { fingerprint, writer: own.clone(), ..Standing::whole(began, erased) };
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
        save(folder, &all)?;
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
        _ if standing.is_only_read(appliance) => false,
        Some(_) => !within(standing.tried, RETRY_SECONDS) || appliance.address.is_none(),
        None if standing.awaits_an_erasure(appliance) || standing.writer.is_none() => true,
        None if appliance.crawls.all().is_empty() => standing.fingerprint != fingerprint(appliance.folder())?,
        None => !within(standing.succeeded, DURING_A_CRAWL_SECONDS),
    };
    is_due.then(|| back_up(appliance, to, &S3Access::of_the_environment(), Occasion::Unattended, console)).transpose()
}

/// Brings lost rules back from their spare, or else from a backup, or else from the audit trail.
pub fn recover_rules(
    appliance: &Appliance,
    from: Option<&Destination>,
    access: &S3Access,
    by: &str,
    console: &mut dyn Console,
) -> anyhow::Result<()> {
    let from = from.filter(|_| !appliance.archive.has_spare_rules());
    let copied = from.map(|from| manifest::read_rules(&Store::open(appliance, from, access, false)?)).transpose()?;
    for urls in appliance.archive.recover_rules(copied.flatten(), by)? {
        console.note(&format!(
            "only the audit trail knew of {urls}, so it is now hidden for all dates, with its copies; hold that against: yearbook audit"
        ));
    }
    let takedowns = appliance.archive.rules()?.rules.orders().len() as u64;
    console.note(&format!("the rules are back, with {}, and the archive is open again", count(takedowns, "takedown")));
    appliance.notifier.notify();
    Ok(appliance.archive.finish_erasures()?)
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
    // Before the settings come, which name the backup.
    let mut all = standings(appliance.folder());
    let is_its_own = match Writer::read(&store).ok().flatten() {
        Some(writer) => writer.id == appliance.identity.lock().id,
        None => all.get(&from.to_string()).is_some_and(|own| own.is_begun && own.tried.is_some()),
    };
    if !is_its_own {
        set_inherited(appliance, true)?;
    }
    let restored = restorer.everything(&manifest)?;
    // So that a later erasure reaches it.
    let standing = all.entry(from.to_string()).or_insert(Standing::whole(manifest.made, manifest.erasures));
    standing.writer.take_if(|_| !is_its_own);
    save(appliance.folder(), &all)?;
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
