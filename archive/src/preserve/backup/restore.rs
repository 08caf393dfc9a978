//! Brings back from a backup what the data folder lacks. It can be run again, and continues where it stopped.
//!
//! The rules come first, so nothing that is taken down shows at any moment. The seeds come last, so no crawl starts in
//! half an archive.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use tempfile::NamedTempFile;
use yearbook_formats::digest::Sha256;
use yearbook_formats::quantity::count;

use super::Backups;
use super::destination::Objects;
use super::environment::{Observer, Step};
use super::manifest::{self, Manifest, ManifestEntry, WARCS};
use super::s3::{Archived, RETRIEVED_DAYS};
use crate::access::audit::AuditEntry;
use crate::store::durable;

const MERGED: [&str; 2] = ["custody/audit.jsonl", "custody/replaced.sha256"];

/// What a restore brings back.
#[derive(Clone, Copy, PartialEq)]
pub enum RestoreScope<'a> {
    /// The rules, the WARCs and all other files.
    Everything,
    /// The WARCs that the archive has sealed, and that are now damaged or missing.
    Damaged,
    /// Those of them that have one of these names.
    Among(&'a BTreeSet<String>),
    /// Those of them that can be identified without reading any: all that may keep an erasure from the backup.
    Owed,
}

/// What a restore did.
#[derive(Default, Serialize)]
pub struct RestoreSummary {
    /// How many it brought back.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// How many are archived in the bucket, and must be retrieved before another restore can bring them back.
    pub awaited_files: u64,
    /// How long that usually takes at most.
    pub awaited_hours: u32,
    /// What the user should know, though nothing is wrong.
    pub notes: Vec<String>,
    /// What the backup could not give.
    pub problems: Vec<String>,
}

pub struct Restore<'a> {
    pub backups: &'a Backups,
    pub store: &'a Objects<'a>,
    pub observer: &'a mut dyn Observer,
    pub by: &'a str,
    pub restored: RestoreSummary,
    /// An earlier stage awaits archived files. To keep the order, the later ones only request theirs.
    pub only_requests: bool,
}

impl Restore<'_> {
    pub fn everything(mut self, manifest: &Manifest) -> anyhow::Result<RestoreSummary> {
        let (local, destination) = (&self.backups.local, self.store.destination.to_string());
        let unsafe_to_go_on = || {
            format!(
                "{destination}/rules.json is missing, and without it what was taken down would show; nothing was restored"
            )
        };
        let rules = manifest::read_rules(self.store)?.with_context(unsafe_to_go_on)?;
        let had_warcs = !local.store.sealed()?.warcs.is_empty();
        let adopted = local.adopt_rules(&rules, self.by, &destination)?;
        self.restored.notes.extend((adopted.takedowns > 0 && had_warcs).then(|| {
            let takedowns = count(adopted.takedowns as u64, "takedown");
            format!("{takedowns} came back from the backup; to see them, run: yearbook rules")
        }));
        self.restored.notes.extend(adopted.only_hidden.iter().map(|urls| {
            format!("{urls} is erased in the backup, and is only hidden here. To erase it here too, run yearbook erase; to show it, yearbook unhide")
        }));
        let (last, first): (Vec<_>, Vec<_>) =
            manifest.files.iter().partition(|(path, _)| !path.starts_with("crawls/") && !path.starts_with("custody/"));
        let namesakes = self.namesakes(manifest)?;
        self.begin_stage();
        for (path, stored) in first {
            let of_a_namesake = path.rsplit_once('/').filter(|(crawl, _)| namesakes.contains(crawl));
            match of_a_namesake {
                None => self.file(path, stored)?,
                Some((crawl, "crawl.json")) => self.file(&format!("{crawl}.from-backup/report.json"), stored)?,
                Some((crawl, file)) => self.file(&format!("{crawl}.from-backup/{file}"), stored)?,
            }
        }
        self.backups.accounts.read_again()?;
        self.begin_stage();
        self.warcs(manifest, RestoreScope::Everything)?;
        self.begin_stage();
        last.into_iter().try_for_each(|(path, stored)| self.file(path, stored))?;
        self.finish("restore")
    }

    fn begin_stage(&mut self) {
        self.only_requests = self.restored.awaited_files > 0;
    }

    /// Returns whether there is such an object, or `None` if it is left for a later restore.
    fn read(&mut self, object: &str, out: &mut dyn Write) -> anyhow::Result<Option<bool>> {
        if !self.only_requests {
            match self.store.read(object, out) {
                Err(error) if error.is::<Archived>() => {}
                is_there => return is_there.map(Some),
            }
        }
        if let Some(hours) = self.store.retrieve(object, !self.only_requests)? {
            self.restored.awaited_files += 1;
            self.restored.awaited_hours = self.restored.awaited_hours.max(hours);
        }
        Ok(None)
    }

    /// The folders of the backup's crawls whose ids other crawls have here. A new installation counts from one again.
    fn namesakes<'m>(&mut self, manifest: &'m Manifest) -> anyhow::Result<Vec<&'m str>> {
        let started = |json: &[u8]| Some(serde_json::from_slice::<serde_json::Value>(json).ok()?["started"].take());
        let mut namesakes = Vec::new();
        for (path, stored) in &manifest.files {
            let (own, mut backed_up) = (self.backups.folder().root().join(path), Vec::new());
            if let Some(crawl) = path.strip_suffix("/crawl.json")
                && own.exists()
                && !has_checksum(&own, &stored.sha256)
                && self.read(&stored.object(), &mut backed_up)? == Some(true)
                && started(&fs::read(&own)?) != started(&backed_up)
            {
                self.restored
                    .notes
                    .push(format!("{crawl} is another crawl here; the one from the backup is in {crawl}.from-backup"));
                namesakes.push(crawl);
            }
        }
        Ok(namesakes)
    }

    pub fn repair(mut self, manifest: &Manifest, scope: RestoreScope<'_>) -> anyhow::Result<RestoreSummary> {
        self.warcs(manifest, scope)?;
        self.finish("repair")
    }

    fn finish(mut self, action: &str) -> anyhow::Result<RestoreSummary> {
        let RestoreSummary { awaited_files, awaited_hours, .. } = self.restored;
        self.restored.problems.extend((awaited_files > 0).then(|| format!(
                "the {action} is not finished, because {} must be retrieved from an archive storage class. That is requested, \
                 and usually takes up to {awaited_hours} hours. Run this command again then, and within {RETRIEVED_DAYS} days",
count(awaited_files, "file"))));
        if self.restored.files > 0 {
            let entry = AuditEntry::new(self.by, action, self.store.destination)
                .with_detail(format!("files: {}", self.restored.files));
            self.backups.audit.record(entry)?;
        }
        Ok(self.restored)
    }

    fn warcs(&mut self, manifest: &Manifest, scope: RestoreScope<'_>) -> anyhow::Result<()> {
        let (local, total) = (&self.backups.local, manifest.warcs.len() as u64);
        let sealed = local.store.sealed()?;
        for ((warc, stored), done) in manifest.warcs.iter().zip(0..) {
            self.observer.progress(Step::restoring(done, total, self.restored.bytes), warc)?;
            let path = local.path_of(warc);
            let is_wanted = match sealed.warcs.get(warc) {
                _ if matches!(scope, RestoreScope::Among(named) if !named.contains(warc)) => false,
                None => scope == RestoreScope::Everything && !sealed.has_superseded(warc, Some(stored.checksum())),
                Some(recorded) if recorded.as_deref().is_some_and(|recorded| recorded != stored.checksum()) => false,
                Some(_) if !path.exists() => true,
                Some(_) if scope == RestoreScope::Owed => false,
                // A file without a checksum gets the backup's, if it is the same file.
                Some(recorded) => {
                    stored.sealed_as.is_none() && (recorded.is_none() || !has_checksum(&path, &stored.sha256))
                }
            };
            if is_wanted && let Some(draft) = self.fetch(&format!("{WARCS}/{warc}"), warc, stored)? {
                local.restore_file(warc, stored.checksum(), draft)?;
                self.restored.problems.extend(
                    stored.sealed_as.is_some().then(|| format!("{warc} was damaged already when it was copied")),
                );
            }
        }
        let (sealed, mut heirs) = (local.store.sealed()?, Vec::new());
        for (warc, stored) in &manifest.warcs {
            if let Some(heir) = sealed.damaged_heir(warc, &stored.sha256)
                && let Some(draft) = self.fetch(&format!("{WARCS}/{warc}"), warc, stored)?
            {
                local.restore_file(warc, &stored.sha256, draft)?;
                heirs.push(heir);
            }
        }
        if matches!(scope, RestoreScope::Among(_) | RestoreScope::Owed) && self.restored.files == 0 {
            return Ok(());
        }
        self.take_in()?;
        heirs.iter().try_for_each(|heir| local.retire(heir))?;
        if heirs.is_empty() { Ok(()) } else { self.take_in() }
    }

    fn take_in(&mut self) -> anyhow::Result<()> {
        // If nobody is watching any more, the work is still to be finished.
        Ok(self.backups.local.index_restored_files(&mut |warc| drop(self.observer.progress(Step::INDEXING, warc)))?)
    }

    /// What the folder has is never overwritten, unless it is empty.
    fn file(&mut self, name: &str, stored: &ManifestEntry) -> anyhow::Result<()> {
        let mut path = self.backups.folder().root().join(name);
        let is_there = path.metadata().is_ok_and(|own| own.len() > 0);
        let is_edited = name == "yearbook.toml" || name == "custody/accounts.json" || name.starts_with("seeds/");
        if has_checksum(&path, &stored.sha256) || (is_there && !is_edited && !MERGED.contains(&name)) {
            return Ok(());
        }
        let Some(draft) = self.fetch(&stored.object(), name, stored)? else { return Ok(()) };
        if MERGED.contains(&name) {
            let (local, bytes) = (&self.backups.local, fs::read(draft.path())?);
            let lines = String::from_utf8_lossy(&bytes);
            if name != MERGED[0] {
                return Ok(local.merge_replaced(&lines)?);
            }
            self.restored.notes.extend(local.audit.merge(&lines)?);
            return Ok(());
        }
        if is_there {
            path.add_extension("from-backup");
            self.restored.notes.push(format!(
                "{name} was here already and stays; the one from the backup is beside it, as {}",
                path.display()
            ));
        }
        if stored.is_gone && is_edited {
            self.restored
                .notes
                .push(format!("{name} had been deleted, and is back; delete it again if that was meant"));
        }
        let put = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            // The spool may be on another disk than a folder that is a link.
            let beside = path.with_added_extension("new");
            let mut file = File::create(&beside)?;
            file.set_permissions(Permissions::from_mode(stored.mode & 0o777 | 0o600))?;
            io::copy(&mut draft.reopen()?, &mut file).and_then(|_| file.sync_all())?;
            anyhow::Ok(durable::rename(&beside, &path)?)
        };
        put().with_context(|| path.display().to_string())
    }

    /// `None` if the backup's is missing, damaged or awaited, which is noted.
    fn fetch(&mut self, object: &str, name: &str, stored: &ManifestEntry) -> anyhow::Result<Option<NamedTempFile>> {
        let draft = self.backups.folder().draft()?;
        let mut out = BufWriter::with_capacity(256 << 10, draft.as_file());
        let Some(is_there) = self.read(object, &mut out)? else { return Ok(None) };
        out.flush().with_context(|| draft.path().display().to_string())?;
        drop(out);
        if !is_there || !has_checksum(draft.path(), &stored.sha256) {
            let error = if is_there { "damaged" } else { "missing" };
            self.restored.problems.push(format!(
                "the backup of {name} is {error} ({}/{object}), and was not restored",
                self.store.destination
            ));
            return Ok(None);
        }
        (self.restored.files, self.restored.bytes) = (self.restored.files + 1, self.restored.bytes + stored.bytes);
        Ok(Some(draft))
    }
}

fn has_checksum(path: &Path, sha256: &str) -> bool {
    File::open(path)
        .and_then(|file| Sha256::of(BufReader::with_capacity(256 << 10, file)))
        .is_ok_and(|own| own.hex() == sha256)
}
