//! Brings a copy up to date. Only what it lacks is sent, and all that is sent is read back.
//!
//! A copy must outlive mistakes here, so it gives up a WARC, a list or a log only for an erasure, and never a sound file
//! for a damaged one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use yearbook_archive::{Digester, Effect, Sealed, Sha256, Timestamp};

use super::manifest::{self, FILES, Manifest, Stored, WARCS};
use super::store::Store;
use super::writer::Writer;
use super::{Occasion, sources};
use crate::appliance::Appliance;
use crate::console::{Console, Progress};
use crate::wording::{count, size};

/// Within this, each object is read back again.
const CHECK_EVERY_SECONDS: i64 = 365 * 24 * 3600;
/// It only ever grows.
const AUDIT_TRAIL: &str = "custody/audit.jsonl";
/// Nothing here ever deletes these, so if one is gone it was lost.
const LASTING: [&str; 2] = ["custody/accounts.json", AUDIT_TRAIL];

#[derive(Default, Serialize)]
pub struct Copied {
    pub files: u64,
    pub bytes: u64,
    pub sent_files: u64,
    pub sent_bytes: u64,
    pub deleted_files: u64,
    /// What is wrong with files of the archive. The copy is as good as it can be all the same.
    pub problems: Vec<String>,
}

pub struct Copier<'a> {
    pub appliance: &'a Appliance,
    pub store: &'a Store<'a>,
    pub console: &'a mut dyn Console,
    pub checks_all: bool,
    /// The sizes of the objects that the store has.
    pub objects: BTreeMap<String, u64>,
    pub copied: Copied,
}

impl Copier<'_> {
    /// Makes sure that this data folder is the copy's writer, and sends the rules and no content.
    pub fn begin(
        &self,
        old: Option<&Manifest>,
        sealed: &Sealed,
        files: &BTreeSet<String>,
        occasion: Occasion,
        is_only_read: bool,
    ) -> anyhow::Result<()> {
        let (store, place, identity) = (self.store, self.store.destination, self.appliance.identity.lock().clone());
        let (rules, takes_over) =
            (self.appliance.archive.rules()?, matches!(occasion, Occasion::Asked { takes_over: true, .. }));
        let writer = Writer::read(store).or_else(|fault| if takes_over { Ok(None) } else { Err(fault) })?;
        let lacking = self.lacking(old, sealed, files, takes_over)?;
        let lacking = lacking.first().map(|first| {
            format!("has {first} and {} that this archive lacks", count(lacking.len() as u64 - 1, "other thing"))
        });
        let is_its_own = writer.as_ref().is_some_and(|writer| writer.id == identity.id);
        match (&writer, lacking) {
            (Some(Writer { place: other, since, .. }), lacking) if !is_its_own && !takes_over => bail!(
                "the backup in {place} has been written by another data folder, {other}, since {}{}, so it was left as it \
                 is. If this folder is the real archive, run: yearbook backup --take-over {place}. If not, back up to \
                 another place",
                since.readable(),
                lacking.map(|lacking| format!(", and {lacking}")).unwrap_or_default()
            ),
            (None, _) if is_only_read && !takes_over && (old.is_some() || occasion == Occasion::Unattended) => {
                bail!("the backup in {place} was left as it is. {}", super::only_reads(&place.to_string()))
            }
            (_, Some(lacking)) => bail!(
                "the copy in {place} {lacking}, so it was left as it is. If it is this archive's copy, run yearbook restore \
                 {place}, which deletes nothing here, and then: yearbook backup --take-over {place}. If it is another's, \
                 back up to another place"
            ),
            _ => {}
        }
        if !is_its_own {
            Writer::write(store, &identity)?;
        }
        store.make_private(&[WARCS, FILES, manifest::NAME]);
        manifest::write_rules(store, &rules.rules)
    }

    pub fn run(
        mut self,
        old: &Manifest,
        sealed: &Sealed,
        files: &BTreeSet<String>,
        erasures: usize,
    ) -> anyhow::Result<Copied> {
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
        let is_kept = |path: &str| sources::is_missed(path) && (erasures == old.erasures || !path.ends_with(".log"));
        for (path, stored) in old.files.iter().filter(|(path, _)| !files.contains(*path) && is_kept(path)) {
            let held = self.still_held(&stored.object(), stored)?;
            new.files.extend(held.map(|held| (path.clone(), Stored { is_gone: true, ..held })));
        }
        for (warc, stored) in &old.warcs {
            let Some(heir) = sealed.damaged_heir(warc, &stored.sha256) else { continue };
            if let Some(held) = self.still_held(&format!("{WARCS}/{warc}"), stored)? {
                self.copied.problems.push(format!(
                    "{heir} is damaged here, so the copy keeps its sound {warc}, with what was erased; run: yearbook verify --repair"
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
        Writer::check(store, &self.appliance.identity.lock().clone())?;
        new.write(store)?;

        let kept: BTreeSet<String> = new.files.values().map(Stored::object).collect();
        for object in self.objects.keys() {
            let is_obsolete = match object.split_once('/') {
                Some((WARCS, warc)) => sealed.has_superseded(warc, None) && !new.warcs.contains_key(warc),
                Some((_, name)) => name.len() == 64 && !kept.contains(object),
                None => false,
            };
            if is_obsolete {
                store.delete(object)?;
                self.copied.deleted_files += 1;
            }
        }
        Ok(Copied { files: (new.warcs.len() + new.files.len()) as u64, bytes: new.bytes(), ..self.copied })
    }

    /// What the copy has and the archive lacks. An empty or half-restored archive must not overwrite the only good copy.
    fn lacking(
        &self,
        old: Option<&Manifest>,
        sealed: &Sealed,
        files: &BTreeSet<String>,
        takes_over: bool,
    ) -> anyhow::Result<Vec<String>> {
        let none = Manifest::default();
        let old = old.unwrap_or(&none);
        let is_unknown = |(warc, stored): &(&String, &Stored)| {
            !sealed.warcs.contains_key(*warc) && !sealed.has_superseded(warc, Some(stored.checksum()))
        };
        let warcs = old.warcs.iter().filter(is_unknown).map(|(warc, _)| warc.clone());
        let lost = LASTING
            .into_iter()
            .filter(|path| old.files.contains_key(*path) && !files.contains(*path))
            .map(String::from);
        let trail = self.appliance.folder().root().join(AUDIT_TRAIL).metadata().ok().zip(old.files.get(AUDIT_TRAIL));
        let lost =
            lost.chain(trail.filter(|(own, old)| own.len() < old.bytes).map(|_| format!("lines of {AUDIT_TRAIL}")));
        let (mut copied, own) =
            (manifest::read_rules(self.store)?.unwrap_or_default(), self.appliance.archive.rules()?);
        // Takedowns are lifted, and erasures never are. Whoever takes over need only hide what another has erased.
        let has_had_rules = self.appliance.folder().custody().join("rules.json").exists();
        copied.takedowns.retain(|rule| rule.effect.erases() || !has_had_rules);
        copied
            .takedowns
            .iter_mut()
            .filter(|rule| takes_over && rule.effect.erases())
            .for_each(|rule| rule.effect = Effect::Hidden);
        let rules = copied.beyond(&own.rules).into_iter().map(|rule| format!("the rule for {}", rule.urls));
        Ok(warcs.chain(lost).chain(rules).collect())
    }

    fn show(&mut self, done: usize, total: u64, name: &str) -> io::Result<()> {
        let summary = format!("{done} of {} backed up, {} sent", count(total, "file"), size(self.copied.sent_bytes));
        self.console.progress(&Progress { done: done as u64, total, summary, activity: name.into() })
    }

    fn warc(&mut self, warc: &str, recorded: Option<&str>, old: Option<&Stored>) -> anyhow::Result<Option<Stored>> {
        let (object, path) = (format!("{WARCS}/{warc}"), self.appliance.archive.path_of(warc));
        let old = old.map(|old| self.still_held(&object, old)).transpose()?.flatten();
        if let Some(sound) = old.as_ref().filter(|old| Some(&*old.sha256) == recorded) {
            if !path.exists() {
                self.copied
                    .problems
                    .push(format!("{warc} is missing here, and the copy keeps it; run: yearbook verify --repair"));
            }
            return Ok(Some(sound.clone()));
        }
        let (file, mut stored) = match measure(&path) {
            Ok(measured) => measured,
            Err(cause) => {
                self.copied
                    .problems
                    .push(format!("{warc} cannot be read here ({cause}), and the copy has no sound one"));
                return Ok(old);
            }
        };
        stored.sealed_as = recorded.filter(|recorded| *recorded != stored.sha256).map(String::from);
        if stored.sealed_as.is_some() {
            self.copied
                .problems
                .push(format!("{warc} is damaged here, and the copy has no sound one; run: yearbook verify"));
            // One that is there may be sound, though no manifest says so.
            let sound = Stored {
                sha256: stored.checksum().into(),
                sealed_as: None,
                bytes: self.objects.get(&object).copied().unwrap_or(0),
                ..stored
            };
            if let Some(held) = old.or(self.still_held(&object, &sound)?) {
                return Ok(Some(held));
            }
        }
        self.send(&object, file, stored).map(Some)
    }

    /// `None` if it has gone meanwhile.
    fn file(&mut self, name: &str, old: Option<&Stored>) -> anyhow::Result<Option<Stored>> {
        let path = self.appliance.folder().root().join(name);
        let stands = |old: &&Stored| {
            path.metadata().is_ok_and(|now| (now.len(), modified(&now)) == (old.bytes, old.modified))
                || sources::is_spoilt(self.appliance, name)
        };
        if let Some(held) = old.filter(stands).map(|old| self.still_held(&old.object(), old)).transpose()?.flatten() {
            return Ok(Some(Stored { is_gone: false, ..held }));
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
    fn still_held(&self, object: &str, stored: &Stored) -> anyhow::Result<Option<Stored>> {
        let (now, mut digester) = (Timestamp::now(), Digester::default());
        if self.objects.get(object) != Some(&stored.bytes) {
            return Ok(None);
        }
        if !self.checks_all && (0..CHECK_EVERY_SECONDS).contains(&(now.0 - stored.checked.0)) {
            return Ok(Some(stored.clone()));
        }
        let is_sound = self.store.read(object, &mut digester)? && digester.finish().sha256.hex() == stored.sha256;
        Ok(is_sound.then(|| Stored { checked: now, ..stored.clone() }))
    }

    /// A backup that was cut off may have sent it already.
    fn send(&mut self, object: &str, file: File, stored: Stored) -> anyhow::Result<Stored> {
        if let Some(held) = self.still_held(object, &stored)? {
            return Ok(held);
        }
        self.store.write(object, file.take(stored.bytes))?;
        self.objects.insert(object.into(), stored.bytes);
        let held = self.still_held(object, &stored)?;
        ensure!(held.is_some(), "{}/{object} does not read back as it was sent", self.store.destination);
        (self.copied.sent_files, self.copied.sent_bytes) =
            (self.copied.sent_files + 1, self.copied.sent_bytes + stored.bytes);
        Ok(held.unwrap_or(stored))
    }
}

fn modified(metadata: &std::fs::Metadata) -> i64 {
    metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec())
}

/// Files are replaced whole or added to at their end, so the open file and its present length are one state of it.
fn measure(path: &Path) -> io::Result<(File, Stored)> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let sha256 = Sha256::of(io::BufReader::with_capacity(256 << 10, (&file).take(metadata.len())))?.hex();
    file.rewind()?;
    let (bytes, mode, modified) = (metadata.len(), metadata.mode() & 0o777, modified(&metadata));
    Ok((file, Stored { sha256, bytes, mode, modified, ..Stored::default() }))
}
