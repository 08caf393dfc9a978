//! `inbox/`: the files that other programs write there are imported once they are complete, and are left in place.
//!
//! No sign tells that every writer has finished, so a file is taken when it has stood still for a while. If it grows
//! after that it is taken again, and only its new records are added.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Imported, Outcome, archives_in};
use crate::{Archive, Result, durable, erase};

const STILL_FOR: Duration = Duration::from_secs(5);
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
    /// Imports one file that is due, if there is one.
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
        let Some((path, (stamp, due))) = self.0.iter_mut().find(|(_, (_, due))| *due <= Instant::now()) else {
            return Ok(None);
        };
        *due = Instant::now() + AFTER_A_FAULT;

        let files = archive.import_noting(path, "inbox", |files| {
            let mut received = archive.received()?;
            received.retain(|name, _| folder.join(name).exists());
            let mut warcs = received.remove(&name(path)).map(|earlier| earlier.warcs).unwrap_or_default();
            let holders = files.iter().flat_map(|file| file.warc.iter().chain(&file.tally.held_in));
            warcs.extend(holders.map(|warc| erase::lineage(warc).into()));
            let briefly = |mut file: Imported| {
                file.tally.faults.truncate(3);
                file
            };
            received.insert(
                name(path),
                Received { stamp: *stamp, files: files.iter().cloned().map(briefly).collect(), warcs },
            );
            durable::write_json(&archive.inbox_list(), &received)
        });
        // A file that was all there already starts no erasure.
        let files = files?;
        let duplicates = files.iter().filter(|file| file.outcome == Outcome::Duplicate).flat_map(|file| &file.warc);
        archive.remove_from_inbox(
            &duplicates.map(String::as_str).filter(|warc| erase::is_replacement(warc)).collect::<Vec<_>>(),
        )?;
        Ok(Some(files))
    }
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
            received.iter().any(|(name, received)| folder.join(name) == *path && received.is_spare(path))
        };
        Ok(archives_in(&folder)?.into_iter().filter(|path| !is_spare(path)).collect())
    }

    /// Deletes the sources of some WARCs that an erasure has replaced. One that holds anything which the archive does
    /// not is left for a curator.
    pub(crate) fn remove_from_inbox(&self, warcs: &[&str]) -> Result<()> {
        for (name, received) in self.received()? {
            let path = self.folder.inbox().join(name);
            if !warcs.iter().any(|warc| received.warcs.iter().any(|own| own == erase::lineage(warc))) {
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
