//! `inbox/`: the files that other programs write there are imported once they are complete, and are left in place.
//!
//! No sign shows that every writer has finished, so a file is taken when it has stood still for a while. If it grows
//! after that it is taken again, and only its new records are added.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Imported, Importer, archives_in};
use crate::error::Result;
use crate::store::durable;
use crate::store::folder::DataFolder;
use crate::store::names::{is_replacement, lineage};

const STILL_FOR: Duration = Duration::from_secs(5);
/// The list of what was received is written whole, so it is written once for all that is imported in this time.
const BATCH: Duration = Duration::from_secs(30);
const AFTER_AN_ERROR: Duration = Duration::from_secs(5 * 60);

/// A file's size, and the second and nanosecond of its last change.
type Stamp = (u64, i64, i64);

/// What `custody/inbox.json` has for each file, by its path in the inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Received {
    stamp: Stamp,
    /// One for each WARC or ARC in it.
    pub files: Vec<Imported>,
    /// The lineage of each WARC that holds any of its records.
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
    pub fn take(&mut self, importer: &Importer) -> Result<Option<Vec<Imported>>> {
        let data = &importer.store.folder;
        let (folder, received) = (data.inbox(), received(data)?);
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
        let (now, mut taken, mut error) = (Instant::now(), Vec::new(), None);
        let due = self.0.iter_mut().filter(|(_, (_, due))| *due <= now);
        for (path, (stamp, due)) in due.take_while(|_| now.elapsed() < BATCH) {
            *due = Instant::now() + AFTER_AN_ERROR;
            match importer.import(path, "inbox") {
                Ok(files) => taken.push((name(path), *stamp, files)),
                Err(cause) => error = Some(cause),
            }
        }
        if taken.is_empty() {
            return error.map_or(Ok(None), Err);
        }
        error.inspect(|error| tracing::error!("{error}; it will be tried again"));
        note(data, &taken)?;
        importer.finish()?;
        // An erasure that came before the note, or before the file, did not know that this is its source.
        let files: Vec<Imported> = taken.into_iter().flat_map(|(_, _, files)| files).collect();
        let is_erased = |warc: &&str| is_replacement(warc) || !data.sealed_path(warc).exists();
        remove_from_inbox(
            data,
            &files.iter().filter_map(|file| file.warc.as_deref()).filter(is_erased).collect::<Vec<_>>(),
        )?;
        Ok(Some(files))
    }
}

/// Notes what came of some files, by their names in the inbox.
fn note(data: &DataFolder, taken: &[(String, Stamp, Vec<Imported>)]) -> Result<()> {
    let mut received = received(data)?;
    for (name, stamp, files) in taken {
        let mut warcs = received.remove(name).map(|earlier| earlier.warcs).unwrap_or_default();
        let holders = files.iter().flat_map(|file| file.warc.iter().chain(&file.counts.held_in));
        warcs.extend(holders.map(|warc| lineage(warc).into()));
        let briefly = |mut file: Imported| {
            file.counts.errors.truncate(3);
            file
        };
        received.insert(
            name.clone(),
            Received { stamp: *stamp, files: files.iter().cloned().map(briefly).collect(), warcs },
        );
    }
    durable::write_json(&inbox_list(data), &received)
}

fn inbox_list(data: &DataFolder) -> PathBuf {
    data.custody().join("inbox.json")
}

/// What came of the files that are still in the inbox.
pub fn received(data: &DataFolder) -> Result<BTreeMap<String, Received>> {
    let mut received: BTreeMap<String, Received> = durable::read_json(&inbox_list(data))?;
    received.retain(|name, _| data.inbox().join(name).exists());
    Ok(received)
}

/// The files in the inbox that are not wholly imported, so that no erasure has reached them.
pub fn beyond_erasure(data: &DataFolder) -> Result<Vec<PathBuf>> {
    let (folder, received) = (data.inbox(), received(data)?);
    let is_spare = |path: &PathBuf| {
        let name = path.strip_prefix(&folder).unwrap_or(path).to_string_lossy();
        received.get(&*name).is_some_and(|received| received.is_spare(path))
    };
    Ok(archives_in(&folder)?.into_iter().filter(|path| !is_spare(path)).collect())
}

/// Deletes the sources of some WARCs that an erasure has replaced. One that holds anything which the archive does
/// not is left for a curator.
pub(crate) fn remove_from_inbox(data: &DataFolder, warcs: &[&str]) -> Result<()> {
    let lineages: BTreeSet<&str> = warcs.iter().map(|warc| lineage(warc)).collect();
    for (name, received) in received(data)? {
        let path = data.inbox().join(name);
        if !received.warcs.iter().any(|own| lineages.contains(&**own)) {
            continue;
        }
        if !received.is_spare(&path) || durable::remove_if_present(&path).is_err() {
            tracing::warn!(
                "{} may still hold what was erased; delete it when nothing more is wanted from it",
                path.display()
            );
        }
    }
    Ok(())
}
