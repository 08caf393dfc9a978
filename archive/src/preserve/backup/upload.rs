//! Brings a backup up to date. Only what it lacks is sent, and all that is sent is read back.
//!
//! A backup must outlive mistakes here, so it gives up a WARC, a list or a log only for an erasure, and never an intact file
//! for a damaged one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use yearbook_formats::digest::{Digester, Sha256};
use yearbook_formats::quantity::{count, size};
use yearbook_formats::time::Timestamp;

use super::destination::Objects;
use super::environment::{Environment, Observer, Step};
use super::manifest::{self, FILES, Manifest, ManifestEntry, WARCS};
use super::s3::{Archived, PartDigester};
use super::writer::Writer;
use super::{Backups, Occasion, sources};
use crate::access::rules::Effect;
use crate::store::sealed::SealedFiles;

/// Within this, each object is read back again.
const CHECK_EVERY_SECONDS: i64 = 365 * 24 * 3600;
/// It only ever grows.
const AUDIT_TRAIL: &str = "custody/audit.jsonl";
/// Nothing here ever deletes these, so if one is gone it was lost.
const LASTING: [&str; 2] = ["custody/accounts.json", AUDIT_TRAIL];

/// What a backup did.
#[derive(Default, Serialize)]
pub struct BackupSummary {
    /// How many it now has.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// How many were sent this time.
    pub sent_files: u64,
    /// Their size.
    pub sent_bytes: u64,
    /// How many were deleted, since they were replaced or erased.
    pub deleted_files: u64,
    /// How many were due to be read back, and were checked by their stored checksums since they are archived.
    pub checked_by_checksum: u64,
    /// How many archived files had no such checksum, and were checked by their size alone.
    pub checked_by_size: u64,
    /// What is wrong with files of the archive. The backup is as good as it can be all the same.
    pub problems: Vec<String>,
}

pub struct Upload<'a> {
    pub backups: &'a Backups,
    pub environment: &'a dyn Environment,
    pub store: &'a Objects<'a>,
    pub observer: &'a mut dyn Observer,
    pub checks_all: bool,
    /// The sizes of the objects that the store has.
    pub objects: BTreeMap<String, u64>,
    pub summary: BackupSummary,
}

impl Upload<'_> {
    /// Makes sure that this data folder is the backup's writer, and sends the rules and no content.
    pub fn begin(
        &self,
        old: Option<&Manifest>,
        sealed: &SealedFiles,
        files: &BTreeSet<String>,
        occasion: Occasion,
        is_read_only: bool,
    ) -> anyhow::Result<()> {
        let (store, destination, identity) = (self.store, self.store.destination, self.backups.identity.lock().clone());
        let (rules, takes_over) =
            (self.backups.rules.in_force()?, matches!(occasion, Occasion::Asked { takes_over: true, .. }));
        let writer = Writer::read(store).or_else(|error| if takes_over { Ok(None) } else { Err(error) })?;
        let lacking = self.lacking(old, sealed, files, takes_over)?;
        let lacking = lacking.split_first().map(|(first, others)| match others.len() {
            0 => format!("has {first}, which this archive lacks"),
            others => format!("has {first} and {} that this archive lacks", count(others as u64, "other thing")),
        });
        let is_its_own = writer.as_ref().is_some_and(|writer| writer.id == identity.id);
        match (&writer, lacking) {
            (Some(Writer { location: other, since, .. }), lacking) if !is_its_own && !takes_over => bail!(
                "the backup in {destination} has been written by another data folder, {other}, since {}{}, so it was left as it \
                 is. If this folder is the real archive, run: yearbook backup --take-over {destination}. If not, back up to \
                 another place",
                since.readable(),
                lacking.map(|lacking| format!(", and {lacking}")).unwrap_or_default()
            ),
            (None, _) if is_read_only && !takes_over && (old.is_some() || occasion == Occasion::Unattended) => {
                bail!(
                    "the backup in {destination} was left as it is. {}",
                    super::read_only_notice(&destination.to_string())
                )
            }
            (_, Some(lacking)) => bail!(
                "the backup in {destination} {lacking}, so it was left as it is. If it is this archive's backup, run yearbook restore \
                 {destination}, which deletes nothing here, and then: yearbook backup --take-over {destination}. If it is another's, \
                 back up to another place"
            ),
            _ => {}
        }
        match writer.filter(|_| is_its_own) {
            Some(writer) => writer.keep_readable(store)?,
            None => Writer::write(store, &identity)?,
        }
        store.make_private(&[WARCS, FILES, manifest::NAME]);
        manifest::write_rules(store, &rules.rules)
    }

    pub fn run(
        mut self,
        old: &Manifest,
        sealed: &SealedFiles,
        files: &BTreeSet<String>,
        erasures: usize,
    ) -> anyhow::Result<BackupSummary> {
        let store = self.store;
        for folder in [WARCS, FILES] {
            store.delete_drafts(folder)?;
            self.objects.extend(store.list(folder)?);
        }
        let (mut new, total) = (Manifest::new(erasures), (sealed.warcs.len() + files.len()) as u64);
        // These first, since a crawl that ends meanwhile must not be copied as ended without its last WARC.
        for path in files {
            self.show(new.files.len(), total, path)?;
            new.files.extend(self.file(path, old.files.get(path))?.map(|stored| (path.clone(), stored)));
        }
        // An erasure cannot clean a log that is not here.
        let is_kept = |path: &str| {
            sources::is_essential(self.environment, path) && (erasures == old.erasures || !path.ends_with(".log"))
        };
        for (path, stored) in old.files.iter().filter(|(path, _)| !files.contains(*path) && is_kept(path)) {
            let held = self.still_held(&stored.object(), stored)?;
            new.files.extend(held.map(|held| (path.clone(), ManifestEntry { is_gone: true, ..held })));
        }
        for (warc, stored) in &old.warcs {
            let Some(heir) = sealed.damaged_heir(warc, &stored.sha256) else { continue };
            if let Some(held) = self.still_held(&format!("{WARCS}/{warc}"), stored)? {
                self.summary.problems.push(format!(
                    "{heir} is damaged here, so the backup keeps its intact {warc}, with what was erased; run: yearbook verify --repair"
                ));
                new.warcs.insert(warc.clone(), held);
            }
        }
        for (warc, recorded) in &sealed.warcs {
            self.show(files.len() + new.warcs.len(), total, warc)?;
            new.warcs.extend(
                self.warc(warc, recorded.as_deref(), old.warcs.get(warc))?.map(|stored| (warc.clone(), stored)),
            );
        }
        Writer::check(store, &self.backups.identity.lock().clone())?;
        new.write(store)?;

        let kept: BTreeSet<String> = new.files.values().map(ManifestEntry::object).collect();
        for object in self.objects.keys() {
            let is_obsolete = match object.split_once('/') {
                Some((WARCS, warc)) => sealed.has_superseded(warc, None) && !new.warcs.contains_key(warc),
                Some((_, name)) => name.len() == 64 && !kept.contains(object),
                None => false,
            };
            if is_obsolete {
                store.delete(object)?;
                self.summary.deleted_files += 1;
            }
        }
        Ok(BackupSummary { files: (new.warcs.len() + new.files.len()) as u64, bytes: new.bytes(), ..self.summary })
    }

    /// What the backup has and the archive lacks. An empty or half-restored archive must not overwrite the only good backup.
    fn lacking(
        &self,
        old: Option<&Manifest>,
        sealed: &SealedFiles,
        files: &BTreeSet<String>,
        takes_over: bool,
    ) -> anyhow::Result<Vec<String>> {
        let none = Manifest::default();
        let old = old.unwrap_or(&none);
        let is_unknown = |(warc, stored): &(&String, &ManifestEntry)| {
            !sealed.warcs.contains_key(*warc) && !sealed.has_superseded(warc, Some(stored.checksum()))
        };
        let warcs = old.warcs.iter().filter(is_unknown).map(|(warc, _)| warc.clone());
        let lost = LASTING
            .into_iter()
            .filter(|path| old.files.contains_key(*path) && !files.contains(*path))
            .map(String::from);
        let trail = self.backups.folder().root().join(AUDIT_TRAIL).metadata().ok().zip(old.files.get(AUDIT_TRAIL));
        let lost =
            lost.chain(trail.filter(|(own, old)| own.len() < old.bytes).map(|_| format!("lines of {AUDIT_TRAIL}")));
        let (mut backed_up, own) =
            (manifest::read_rules(self.store)?.unwrap_or_default(), self.backups.rules.in_force()?);
        // Takedowns are lifted, and erasures never are. Whoever takes over need only hide what another has erased.
        let has_had_rules = self.backups.folder().custody().join("rules.json").exists();
        backed_up.takedowns.retain(|rule| rule.effect.erases() || !has_had_rules);
        backed_up
            .takedowns
            .iter_mut()
            .filter(|rule| takes_over && rule.effect.erases())
            .for_each(|rule| rule.effect = Effect::Hidden);
        let rules = backed_up.beyond(&own.rules).into_iter().map(|rule| format!("the rule for {}", rule.urls));
        Ok(warcs.chain(lost).chain(rules).collect())
    }

    fn show(&mut self, done: usize, total: u64, name: &str) -> io::Result<()> {
        self.observer.progress(Step::sending(done as u64, total, self.summary.sent_bytes), name)
    }

    fn warc(
        &mut self,
        warc: &str,
        recorded: Option<&str>,
        old: Option<&ManifestEntry>,
    ) -> anyhow::Result<Option<ManifestEntry>> {
        let (object, path) = (format!("{WARCS}/{warc}"), self.backups.local.path_of(warc));
        let old = old.map(|old| self.still_held(&object, old)).transpose()?.flatten();
        if let Some(intact) = old.as_ref().filter(|old| Some(&*old.sha256) == recorded) {
            if !path.exists() {
                self.summary
                    .problems
                    .push(format!("{warc} is missing here, and the backup keeps it; run: yearbook verify --repair"));
            }
            return Ok(Some(intact.clone()));
        }
        let (file, mut stored) = match measure(&path) {
            Ok(measured) => measured,
            Err(cause) => {
                self.summary
                    .problems
                    .push(format!("{warc} cannot be read here ({cause}), and the backup has no intact copy"));
                return Ok(old);
            }
        };
        stored.sealed_as = recorded.filter(|recorded| *recorded != stored.sha256).map(String::from);
        if stored.sealed_as.is_some() {
            self.summary
                .problems
                .push(format!("{warc} is damaged here, and the backup has no intact copy; run: yearbook verify"));
            // One that is there may be intact, though no manifest says so.
            let intact = ManifestEntry {
                sha256: stored.checksum().into(),
                sealed_as: None,
                bytes: self.objects.get(&object).copied().unwrap_or(0),
                parts_sha256: None,
                ..stored
            };
            if let Some(held) = old.or(self.still_held(&object, &intact)?) {
                return Ok(Some(held));
            }
        }
        self.send(&object, file, stored).map(Some)
    }

    /// `None` if it has gone meanwhile.
    fn file(&mut self, name: &str, old: Option<&ManifestEntry>) -> anyhow::Result<Option<ManifestEntry>> {
        let path = self.backups.folder().root().join(name);
        let stands = |old: &&ManifestEntry| {
            path.metadata().is_ok_and(|now| (now.len(), modified(&now)) == (old.bytes, old.modified))
                || sources::is_unusable(self.backups.folder(), self.environment, name)
        };
        let unchanged = old.filter(stands);
        if let Some(held) = unchanged.map(|old| self.still_held(&old.object(), old)).transpose()?.flatten() {
            return Ok(Some(ManifestEntry { is_gone: false, ..held }));
        }
        match measure(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            measured => {
                let (file, stored) = measured.with_context(|| path.display().to_string())?;
                self.send(&stored.object(), file, stored).map(Some)
            }
        }
    }

    /// Goes by the object's size, and reads it if that is due.
    fn still_held(&mut self, object: &str, stored: &ManifestEntry) -> anyhow::Result<Option<ManifestEntry>> {
        self.check(object, stored, true)
    }

    /// An archived object with no checksum to compare passes only if `trusts_size`.
    fn check(
        &mut self,
        object: &str,
        stored: &ManifestEntry,
        trusts_size: bool,
    ) -> anyhow::Result<Option<ManifestEntry>> {
        let now = Timestamp::now();
        if self.objects.get(object) != Some(&stored.bytes) {
            return Ok(None);
        }
        if !self.checks_all && (0..CHECK_EVERY_SECONDS).contains(&(now.0 - stored.checked.0)) {
            return Ok(Some(stored.clone()));
        }
        let mut digests = Digests {
            whole: Digester::default(),
            parts: self.store.has_parts(stored.bytes).then(PartDigester::default),
        };
        let mut checked = ManifestEntry { checked: now, ..stored.clone() };
        let is_sound = match self.store.read(object, &mut digests) {
            Err(error) if error.is::<Archived>() => {
                let kept = self.store.stored_checksum(object)?;
                let matches =
                    kept.and_then(|kept| kept.matches(&stored.sha256, stored.parts_sha256.as_deref(), stored.bytes));
                self.summary.checked_by_checksum += u64::from(matches == Some(true));
                self.summary.checked_by_size += u64::from(matches.is_none() && trusts_size);
                matches.unwrap_or(trusts_size)
            }
            is_there => {
                checked.parts_sha256 = digests.parts.map(PartDigester::finish);
                is_there? && digests.whole.finish().sha256.hex() == stored.sha256
            }
        };
        Ok(is_sound.then_some(checked))
    }

    /// A backup that was cut off may have sent it already.
    fn send(&mut self, object: &str, file: File, stored: ManifestEntry) -> anyhow::Result<ManifestEntry> {
        if let Some(held) = self.check(object, &stored, false)? {
            return Ok(held);
        }
        self.store.write(object, file.take(stored.bytes))?;
        self.objects.insert(object.into(), stored.bytes);
        let held = self.still_held(object, &stored)?;
        ensure!(held.is_some(), "{}/{object} does not read back as it was sent", self.store.destination);
        (self.summary.sent_files, self.summary.sent_bytes) =
            (self.summary.sent_files + 1, self.summary.sent_bytes + stored.bytes);
        Ok(held.unwrap_or(stored))
    }
}

/// Of an object that is read back.
struct Digests {
    whole: Digester,
    parts: Option<PartDigester>,
}

impl Write for Digests {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.whole.update(bytes);
        self.parts.iter_mut().try_for_each(|parts| parts.write_all(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn modified(metadata: &std::fs::Metadata) -> i64 {
    metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec())
}

/// Files are replaced whole or added to at their end, so the open file and its present length are one state of it.
fn measure(path: &Path) -> io::Result<(File, ManifestEntry)> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let sha256 = Sha256::of(io::BufReader::with_capacity(256 << 10, (&file).take(metadata.len())))?.hex();
    file.rewind()?;
    let (bytes, mode, modified) = (metadata.len(), metadata.mode() & 0o777, modified(&metadata));
    Ok((file, ManifestEntry { sha256, bytes, mode, modified, ..ManifestEntry::default() }))
}

impl BackupSummary {
    /// All of it in one line.
    pub fn headline(&self) -> String {
        let Self { files, bytes, sent_files, sent_bytes, deleted_files, .. } = *self;
        let archived: String = [(self.checked_by_checksum, "stored checksum"), (self.checked_by_size, "size alone")]
            .into_iter()
            .filter(|(files, _)| *files > 0)
            .map(|(files, means)| format!("; {} checked by {means}", count(files, "archived file")))
            .collect();
        format!(
            "the backup has {} of {}; {sent_files} sent and read back ({}), {deleted_files} deleted{archived}",
            count(files, "file"),
            size(bytes),
            size(sent_bytes)
        )
    }
}
