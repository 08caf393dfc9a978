//! The SHA-256 of each sealed file, in the form that `sha256sum --check` reads from within `warcs/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::{At, DataFolder, Result, Sha256, durable};

/// A line must not be added while the list is being written anew.
static WRITING: Mutex<()> = Mutex::new(());

fn list(folder: &DataFolder) -> PathBuf {
    folder.custody().join("checksums.sha256")
}

pub fn of_file(path: &Path) -> Result<String> {
    let file = File::open(path).at(path)?;
    Ok(Sha256::of(BufReader::with_capacity(256 << 10, file)).at(path)?.hex())
}

pub fn record(folder: &DataFolder, warc: &str, checksum: &str) -> Result<()> {
    let _alone = WRITING.lock();
    durable::append_line(&list(folder), &format!("{checksum}  {warc}"))
}

/// Their lines go to another list, by which a backup knows what it may delete and a restore what to leave.
pub fn forget(folder: &DataFolder, is_gone: impl Fn(&str) -> bool) -> Result<()> {
    let _alone = WRITING.lock();
    let (gone, kept): (Vec<_>, Vec<_>) = all(folder)?.into_iter().partition(|(warc, _)| is_gone(warc));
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

/// By the file's name. Of two lines for one name, the later counts.
pub fn all(folder: &DataFolder) -> Result<BTreeMap<String, String>> {
    read(&list(folder))
}

fn read<T: FromIterator<(String, String)>>(list: &Path) -> Result<T> {
    let list = durable::read_if_present(list)?.unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    let rows = list.lines().filter_map(|line| line.split_once("  ")).filter(|(_, warc)| warc.ends_with(".warc.gz"));
    Ok(rows.map(|(checksum, warc)| (warc.into(), checksum.into())).collect())
}
