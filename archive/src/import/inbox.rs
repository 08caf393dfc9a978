//! `inbox/`: the files that other programs write there are imported once they are complete, and are left in place.
//!
//! No sign tells that every writer has finished, so a file is taken when it has stood still for a while. If it grows
//! after that it is taken again, and only its new records are added.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Imported, archives_in};
use crate::{Archive, Result, durable, erase};

const STILL_FOR: Duration = Duration::from_secs(5);
/// The list of what was received is written whole, so it is written once for all that is imported in this time.
const BATCH: Duration = Duration::from_secs(30);
const AFTER_A_FAULT: Duration = Duration::from_secs(5 * 60);

/// A file's size, and the second and nanosecond of its last change.
type Stamp = (u64, i64, i64);

/// What `custody/inbox.json` has for each file, by its path in the inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Received {
    stamp: Stamp,
    pub files: Vec<Imported>,
    /// The [`lineage`](erase::lineage) of each WARC that holds any of its records.
    warcs: Vec<String>,
}

/// Which files are waiting, and from when each may be taken.
#[derive(Default)]
pub struct Inbox(BTreeMap<PathBuf, (Stamp, Instant)>);

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()))
}

impl Received {
    /// Whether the archive has all that the file holds.
    fn is_spare(&self, path: &Path) -> bool {
        stamp(path) == Some(self.stamp) && self.files.iter().all(Imported::is_whole) && !path.is_symlink()
    }
}

impl Inbox {
    /// Imports the files that are due, if there are any.
    pub fn take(&mut self, archive: &Archive) -> Result<Option<Vec<Imported>>> {
        let (folder, received) = (archive.folder.inbox(), archive.received()?);
        let name = |path: &Path| path.strip_prefix(&folder).unwrap_or(path).to_string_lossy().into_owned();
        let mut waiting = BTreeMap::new();
        for (path, stamp) in
            archives_in(&folder)?.into_iter().filter_map(|path| stamp(&path).map(|stamp| (path, stamp)))
        {
            if stamp.0 > 0 && received.get(&name(&path)).is_none_or(|known| known.stamp != stamp) {
                let unchanged = self.0.get(&path).filter(|(earlier, _)| *earlier == stamp).copied();
                waiting.insert(path, unchanged.unwrap_or((stamp, Instant::now() + STILL_FOR)));
            }
        }
        self.0 = waiting;
        let (now, mut taken, mut fault) = (Instant::now(), Vec::new(), None);
        let due = self.0.iter_mut().filter(|(_, (_, due))| *due <= now);
        for (path, (stamp, due)) in due.take_while(|_| now.elapsed() < BATCH) {
            *due = Instant::now() + AFTER_A_FAULT;
            match archive.import(path, "inbox") {
                Ok(files) => taken.push((name(path), *stamp, files)),
                Err(cause) => fault = Some(cause),
            }
        }
        if taken.is_empty() {
            return fault.map_or(Ok(None), Err);
        }
        fault.inspect(|fault| tracing::error!("{fault}; it will be tried again"));
        note(archive, &taken)?;
        archive.finish_imports()?;
        // An erasure that came before the note, or before the file, did not know that this is its source.
        let files: Vec<Imported> = taken.into_iter().flat_map(|(_, _, files)| files).collect();
        let is_erased = |warc: &&str| erase::is_replacement(warc) || !archive.folder.sealed_path(warc).exists();
        archive.remove_from_inbox(
            &files.iter().filter_map(|file| file.warc.as_deref()).filter(is_erased).collect::<Vec<_>>(),
        )?;
        Ok(Some(files))
    }
}

/// Notes what came of some files, by their names in the inbox.
fn note(archive: &Archive, taken: &[(String, Stamp, Vec<Imported>)]) -> Result<()> {
    let mut received = archive.received()?;
    for (name, stamp, files) in taken {
        let mut warcs = received.remove(name).map(|earlier| earlier.warcs).unwrap_or_default();
        let holders = files.iter().flat_map(|file| file.warc.iter().chain(&file.tally.held_in));
        warcs.extend(holders.map(|warc| erase::lineage(warc).into()));
        let briefly = |mut file: Imported| {
            file.tally.faults.truncate(3);
            file
        };
        received.insert(
            name.clone(),
            Received { stamp: *stamp, files: files.iter().cloned().map(briefly).collect(), warcs },
        );
    }
    durable::write_json(&archive.inbox_list(), &received)
}

impl Archive {
    fn inbox_list(&self) -> PathBuf {
        self.folder.custody().join("inbox.json")
    }

    /// What came of the files that are still in the inbox.
    pub fn received(&self) -> Result<BTreeMap<String, Received>> {
        let mut received: BTreeMap<String, Received> = durable::read_json(&self.inbox_list())?;
        received.retain(|name, _| self.folder.inbox().join(name).exists());
        Ok(received)
    }

    /// The files in the inbox that are not wholly imported, so that no erasure has reached them.
    pub fn beyond_erasure(&self) -> Result<Vec<PathBuf>> {
        let (folder, received) = (self.folder.inbox(), self.received()?);
        let is_spare = |path: &PathBuf| {
            let name = path.strip_prefix(&folder).unwrap_or(path).to_string_lossy();
            received.get(&*name).is_some_and(|received| received.is_spare(path))
        };
        Ok(archives_in(&folder)?.into_iter().filter(|path| !is_spare(path)).collect())
    }

    /// Deletes the sources of some WARCs that an erasure has replaced. One that holds anything which the archive does
    /// not is left for a curator.
    pub(crate) fn remove_from_inbox(&self, warcs: &[&str]) -> Result<()> {
        let lineages: BTreeSet<&str> = warcs.iter().map(|warc| erase::lineage(warc)).collect();
        for (name, received) in self.received()? {
            let path = self.folder.inbox().join(name);
            if !received.warcs.iter().any(|own| lineages.contains(&**own)) {
                continue;
            }
            if !received.is_spare(&path) || erase::remove(&path).is_err() {
                tracing::warn!(
                    "{} may still hold what was erased; delete it when nothing more is wanted from it",
                    path.display()
                );
            }
        }
        Ok(())
    }
}
