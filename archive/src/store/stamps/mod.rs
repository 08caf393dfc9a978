//! The files of `custody/timestamps/`. docs/reference/formats.md describes them.

pub mod rfc3161;
pub mod tree;

use std::path::PathBuf;
use std::sync::Arc;

use data_encoding::{BASE64, HEXLOWER};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::digest::sha256_hex;
use yearbook_formats::time::Timestamp;

use crate::error::Result;
use crate::store::durable;
use crate::store::folder::DataFolder;
use crate::store::names::lineage;

/// One timestamp, with all that it covers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stamp {
    /// By this machine's clock.
    pub requested: Timestamp,
    /// The host that was asked.
    pub authority: String,
    /// The hash of the audit trail's last entry.
    pub audit: String,
    pub warcs: Vec<StampedWarc>,
    /// In Base64.
    pub reply: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StampedWarc {
    pub name: String,
    pub sha256: String,
    /// The root of the tree of its captures' statements.
    pub captures: String,
}

/// Each file of a stamp, with what it holds or with what is wrong with it.
pub type Stamps = Arc<Vec<(PathBuf, Result<Stamp, String>)>>;

pub fn folder_of(folder: &DataFolder) -> PathBuf {
    folder.custody().join("timestamps")
}

/// Oldest first. They are read again only when there are others.
pub fn all(folder: &DataFolder) -> Result<Stamps> {
    static KNOWN: Mutex<Option<Stamps>> = Mutex::new(None);
    let (paths, mut known) = (paths(folder)?, KNOWN.lock());
    let is_current = |own: &Stamps| own.iter().map(|(path, _)| path).eq(&paths) && own.iter().all(|own| own.1.is_ok());
    let current = known.take().filter(is_current).unwrap_or_else(|| read(paths));
    Ok(known.insert(current).clone())
}

/// The same, as they are on the disk now.
pub fn all_anew(folder: &DataFolder) -> Result<Stamps> {
    paths(folder).map(read)
}

fn paths(folder: &DataFolder) -> Result<Vec<PathBuf>> {
    let mut paths = if folder_of(folder).is_dir() { durable::entries(&folder_of(folder))? } else { Vec::new() };
    paths.retain(|path| path.extension().is_some_and(|own| own == "json"));
    Ok(paths)
}

fn read(paths: Vec<PathBuf>) -> Stamps {
    let read = |path: &PathBuf| anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    Arc::new(paths.into_iter().map(|path| (path.clone(), read(&path).map_err(|error| error.to_string()))).collect())
}

impl StampedWarc {
    /// The file that has the hashes of its captures' statements.
    pub fn list(folder: &DataFolder, sha256: &str) -> PathBuf {
        folder_of(folder).join(format!("{}.hashes", sha256.replace(|c: char| !c.is_ascii_hexdigit(), "")))
    }

    /// In hexadecimal, and in order. `None` if the file is missing.
    pub fn read_list(folder: &DataFolder, sha256: &str) -> Result<Option<Vec<String>>> {
        let bytes = durable::read_if_present(&Self::list(folder, sha256))?;
        Ok(bytes.map(|bytes| bytes.chunks(32).map(|hash| HEXLOWER.encode(hash)).collect()))
    }

    /// `None` if that file is not as it was stamped.
    pub fn hashes(&self, folder: &DataFolder) -> Result<Option<Vec<String>>> {
        Ok(Self::read_list(folder, &self.sha256)?.filter(|hashes| tree::root(hashes.clone()) == self.captures))
    }
}

impl Stamp {
    /// The root of each file's captures and the hash of its line in the list of checksums, and then the audit trail.
    pub fn leaves(&self) -> Vec<String> {
        let of_a_file =
            |own: &StampedWarc| [own.captures.clone(), sha256_hex(format!("{}  {}\n", own.sha256, own.name))];
        self.warcs.iter().flat_map(of_a_file).chain([self.audit.clone()]).collect()
    }

    /// The reply and its time, if it is signed and is for just these leaves.
    pub fn attested(&self) -> Option<(Vec<u8>, Timestamp)> {
        let reply = BASE64.decode(self.reply.as_bytes()).ok()?;
        let attested = rfc3161::read(&reply).ok().filter(|own| own.hash == tree::root(self.leaves()))?;
        Some((reply, attested.time))
    }
}

/// The leaves of a file, or of one that it has replaced, under the earliest timestamp.
pub fn first_leaves(folder: &DataFolder, warc: &str) -> Result<Option<Vec<String>>> {
    let all = all(folder)?;
    let mut stamped = all.iter().flat_map(|(_, stamp)| stamp).flat_map(|own| &own.warcs);
    stamped.find(|own| lineage(&own.name) == lineage(warc)).map_or(Ok(None), |own| own.hashes(folder))
}
