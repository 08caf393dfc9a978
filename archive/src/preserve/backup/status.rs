//! `custody/backups.json`: what is known of each backup.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use super::s3::RetainedVersions;
use crate::store::durable;
use crate::store::folder::DataFolder;

/// What is known of one backup. `custody/backups.json` has one for each place.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BackupStatus {
    /// When the last whole backup began.
    pub succeeded: Option<Timestamp>,
    /// When the last attempt began.
    pub tried: Option<Timestamp>,
    /// Why the last one failed, if it did.
    #[serde(rename = "fault")]
    pub error: Option<String>,
    /// What its bucket keeps of the files that were deleted up to the last erasure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained: Option<RetainedVersions>,
    /// How many erasures had been done when the bucket's versions were last examined.
    pub(super) erasures_examined: usize,
    /// Something may have been sent there, though no backup has ended.
    pub(super) is_begun: bool,
    /// Of the archive as it was copied.
    pub(super) fingerprint: String,
    /// How many erasures had been done by then.
    pub(super) erasures: usize,
    /// The id of the data folder that last wrote there from here. A copy of the folder has another.
    pub(super) writer: Option<String>,
}

impl BackupStatus {
    pub(super) fn whole(time: Timestamp, erasures: usize) -> Self {
        Self { succeeded: Some(time), is_begun: true, erasures, ..Self::default() }
    }
}

pub(super) fn statuses_path(folder: &DataFolder) -> PathBuf {
    folder.custody().join("backups.json")
}

/// By place. A file that is damaged only costs a backup more.
pub fn statuses(folder: &DataFolder) -> BTreeMap<String, BackupStatus> {
    durable::read_json(&statuses_path(folder)).unwrap_or_default()
}

pub(super) fn save(folder: &DataFolder, statuses: &BTreeMap<String, BackupStatus>) -> anyhow::Result<()> {
    Ok(folder.with_reserve(|| durable::write_json(&statuses_path(folder), statuses))?)
}
