//! The SHA-256 of each sealed file, in the form that `sha256sum --check` reads from within `warcs/`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use yearbook_formats::digest::Sha256;

use super::durable;
use super::folder::DataFolder;
use crate::error::{At, Result};

/// The list as it was last read, with the state of its file then. The lock is also held to change the file.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Option<(Stamp, Arc<Checksums>)>>);

/// A file's inode, size and time of change.
type Stamp = Option<(u64, u64, i64, i64)>;

/// The recorded checksums.
#[derive(Clone, Debug, Default)]
pub struct Checksums {
    /// Of two lines for one name, the later counts.
    pub by_name: BTreeMap<String, String>,
    names: HashMap<String, String>,
}

impl Checksums {
    /// Of a file that has this checksum.
    pub fn name(&self, checksum: &str) -> Option<&String> {
        self.names.get(checksum).filter(|warc| self.by_name[*warc] == checksum)
    }

    fn insert(&mut self, warc: String, checksum: String) {
        self.names.insert(checksum.clone(), warc.clone());
        self.by_name.insert(warc, checksum);
    }
}

fn stamp(folder: &DataFolder) -> Stamp {
    list(folder).metadata().ok().map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}

fn list(folder: &DataFolder) -> PathBuf {
    folder.custody().join("checksums.sha256")
}

pub fn of_file(path: &Path) -> Result<String> {
    let file = File::open(path).at(path)?;
    Ok(Sha256::of(BufReader::with_capacity(256 << 10, file)).at(path)?.hex())
}

/// Whether a file has a recorded checksum, and no longer matches it.
pub fn has_changed(folder: &DataFolder, warc: &str) -> bool {
    let differs = |recorded: &String| of_file(&folder.sealed_path(warc)).ok().as_ref() != Some(recorded);
    all(folder).is_ok_and(|all| all.by_name.get(warc).is_some_and(differs))
}

pub fn record(folder: &DataFolder, warc: &str, checksum: &str) -> Result<()> {
    let mut cache = folder.checksums.0.lock();
    let known = cache.take().filter(|(then, _)| *then == stamp(folder));
    folder.with_reserve(|| durable::append_line(&list(folder), &format!("{checksum}  {warc}")))?;
    *cache = known.map(|(_, mut all)| {
        Arc::make_mut(&mut all).insert(warc.into(), checksum.into());
        (stamp(folder), all)
    });
    Ok(())
}

/// Their lines go to another list, by which a backup knows what it may delete and a restore what to leave.
pub fn forget(folder: &DataFolder, is_gone: impl Fn(&str) -> bool) -> Result<()> {
    let mut cache = folder.checksums.0.lock();
    *cache = None;
    let all: BTreeMap<String, String> = read(&list(folder))?;
    let (gone, kept): (Vec<_>, Vec<_>) = all.into_iter().partition(|(warc, _)| is_gone(warc));
    gone.iter().try_for_each(|(warc, checksum)| {
        durable::append_line(&list_of_replaced(folder), &format!("{checksum}  {warc}"))
    })?;
    durable::replace(&list(folder), |file| {
        kept.iter().try_for_each(|(warc, checksum)| writeln!(file, "{checksum}  {warc}"))
    })
}

fn list_of_replaced(folder: &DataFolder) -> PathBuf {
    folder.custody().join("replaced.sha256")
}

/// The names and checksums of the files that erasures have done away with.
pub fn replaced(folder: &DataFolder) -> Result<BTreeSet<(String, String)>> {
    read(&list_of_replaced(folder))
}

/// The file is read only when it has changed.
pub fn all(folder: &DataFolder) -> Result<Arc<Checksums>> {
    let (mut cache, now) = (folder.checksums.0.lock(), stamp(folder));
    if let Some((_, all)) = cache.as_ref().filter(|(then, _)| *then == now) {
        return Ok(all.clone());
    }
    let mut all = Checksums::default();
    read::<Vec<_>>(&list(folder))?.into_iter().for_each(|(warc, checksum)| all.insert(warc, checksum));
    Ok(cache.insert((now, all.into())).1.clone())
}

fn read<T: FromIterator<(String, String)>>(list: &Path) -> Result<T> {
    let list = durable::read_if_present(list)?.unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    let rows = list.lines().filter_map(|line| line.split_once("  ")).filter(|(_, warc)| warc.ends_with(".warc.gz"));
    Ok(rows.map(|(checksum, warc)| (warc.into(), checksum.into())).collect())
}
