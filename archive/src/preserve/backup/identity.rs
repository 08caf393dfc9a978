//! Which data folder this is. A backup has one writer, so a copy of the folder must not pass for it.
//!
//! The identity rests on what no copy keeps: the machine, and the inodes and times of birth that the file system gave
//! the folder. Renaming the folder keeps those.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use yearbook_formats::digest::Digester;

use super::status::{statuses, statuses_path};
use crate::error::{At, Result};
use crate::store::durable;
use crate::store::folder::DataFolder;

pub const FILE: &str = "identity.json";

/// `identity.json`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub id: String,
    /// The folder was restored or copied, and has taken no backup over since.
    pub is_inherited: bool,
    /// It was first met with files younger than its last backup, as a copy from before identities would have.
    #[serde(default)]
    pub may_be_a_copy: bool,
    /// Of the folder that the id was made for.
    fingerprint: String,
    path: String,
}

impl Identity {
    /// A folder that has none yet gets one, as inherited if it `was_restored`. One that cannot be written is the same
    /// the next time.
    pub fn of(folder: &DataFolder, was_restored: bool, backed_up: Option<SystemTime>) -> Result<Self> {
        let root = folder.root().canonicalize().at(folder.root())?;
        let (path, fingerprint) = (root.display().to_string(), fingerprint_of(&root).at(&root)?);
        let known = durable::read_json::<Option<Self>>(&root.join(FILE));
        let identity = match &known {
            Ok(None) => {
                let born = root.join("format").metadata().and_then(|file| file.created()).ok();
                let may_be_a_copy = backed_up.is_some_and(|time| born > Some(time));
                Self { id: fingerprint.clone(), is_inherited: was_restored, may_be_a_copy, fingerprint, path }
            }
            Ok(Some(known)) if known.fingerprint == fingerprint && !known.has_a_snapshot_in(&root) => {
                Self { path, ..known.clone() }
            }
            Ok(Some(known)) => Self {
                id: digest(&[&fingerprint, &path, &known.id]),
                is_inherited: true,
                may_be_a_copy: false,
                fingerprint,
                path,
            },
            Err(_) => Self { id: fingerprint.clone(), is_inherited: true, may_be_a_copy: false, fingerprint, path },
        };
        if known.ok().flatten().as_ref() != Some(&identity)
            && let Err(error) = identity.save(folder)
        {
            tracing::warn!("{error}");
        }
        Ok(identity)
    }

    /// A file system's snapshot keeps inodes, and stands on another device while the folder is still in its place.
    fn has_a_snapshot_in(&self, root: &Path) -> bool {
        let (original, device) = (PathBuf::from(&self.path), |path: &Path| path.metadata().map(|own| own.dev()).ok());
        device(&original) != device(root) && fingerprint_of(&original).is_ok_and(|own| own == self.fingerprint)
    }

    pub fn save(&self, folder: &DataFolder) -> Result<()> {
        folder.with_reserve(|| durable::write_json(&folder.root().join(FILE), self))
    }

    /// For people: where the folder is.
    pub fn location(&self) -> String {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        format!("{}:{}", host.trim(), self.path)
    }
}

fn fingerprint_of(root: &Path) -> std::io::Result<String> {
    let birth = |path: &Path| {
        let own = path.metadata()?;
        let born = own.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        std::io::Result::Ok(format!("{} {}", own.ino(), born.map_or(0, |since| since.as_nanos())))
    };
    let machine = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
    Ok(digest(&[machine.trim(), &birth(root)?, &birth(&root.join("format"))?]))
}

fn digest(parts: &[&str]) -> String {
    let mut digester = Digester::default();
    digester.update(parts.join("\n").as_bytes());
    digester.finish().sha256.hex()[..32].into()
}

/// A folder that had no identity yet was restored if it knows a backup, and has never tried to make one.
pub fn of_folder(folder: &DataFolder) -> Result<Identity> {
    let all = statuses(folder);
    let tried = all.values().filter_map(|own| own.tried).max();
    let was_restored = all.values().any(|own| own.succeeded.is_some()) && tried.is_none();
    // The file's own time is the finer, and a copy may not have kept it.
    let noted = statuses_path(folder).metadata().and_then(|file| file.modified()).ok();
    let tried = tried.map(|time| std::time::UNIX_EPOCH + Duration::from_secs(time.0.unsigned_abs() + 1));
    Identity::of(folder, was_restored, noted.min(tried))
}
