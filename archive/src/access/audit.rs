//! The audit trail: who did what and why, as a line of JSON for each act. It is only ever added to.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use crate::error::Result;
use crate::store::durable;
use crate::store::folder::DataFolder;

const FILE: &str = "audit.jsonl";

/// One line of the audit trail.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    /// When it was done.
    pub time: Timestamp,
    /// An account's name, a user of the machine, or `yearbook`.
    pub by: String,
    /// Such as `hide` or `user add`.
    pub action: String,
    /// What it was done to.
    pub subject: String,
    /// As it was typed, or empty.
    #[serde(default)]
    pub reason: String,
    /// Counts and periods, for people to read.
    #[serde(default)]
    pub detail: String,
}

impl AuditEntry {
    /// Of now, with no reason and no detail.
    pub fn new(by: &str, action: &str, subject: impl ToString) -> Self {
        let (reason, detail) = Default::default();
        Self {
            time: Timestamp::now(),
            by: by.into(),
            action: action.into(),
            subject: subject.to_string(),
            reason,
            detail,
        }
    }

    /// With a reason.
    pub fn because(self, reason: &str) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// With a detail.
    pub fn with_detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }
}

/// Oldest first. A line that a crash tore is of an act that was not carried out.
pub(super) fn read(folder: &DataFolder) -> Result<Vec<AuditEntry>> {
    let trail = durable::read_if_present(&folder.custody().join(FILE))?.unwrap_or_default();
    Ok(trail.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

/// `custody/audit.jsonl`.
pub struct AuditTrail {
    folder: DataFolder,
    appending: Mutex<()>,
}

impl AuditTrail {
    pub(crate) fn new(folder: DataFolder) -> Self {
        Self { folder, appending: Mutex::default() }
    }

    /// Adds an entry durably, even if the disk is full.
    pub fn record(&self, entry: AuditEntry) -> Result<()> {
        let (_alone, line) = (self.appending.lock(), serde_json::to_string(&entry).expect("strings always serialise"));
        self.folder.with_reserve(|| durable::append_line(&self.folder.custody().join(FILE), &line))
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<AuditEntry>> {
        read(&self.folder)
    }

    /// Until the guard is dropped, nothing is added.
    pub(crate) fn pause(&self) -> impl Drop {
        self.appending.lock()
    }
}
