//! The audit trail: who did what and why, as a line of JSON for each act. It is only ever added to, and
//! each line has the hash of the one before.

mod chain;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::Timestamp;

use crate::error::Result;
use crate::store::durable;
use crate::store::folder::DataFolder;
pub use chain::Break;
use chain::Chain;

const FILE: &str = "audit.jsonl";
/// It has the hash of the last entry, without which the removal of the last entries would not show.
pub(crate) const HEAD_FILE: &str = "audit.head";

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

/// A file's inode, size and time of change.
type FileState = Option<(u64, u64, i64, i64)>;

/// The chain as it was last read, with the state of its file then.
type Known = Option<(FileState, Chain)>;

/// `custody/audit.jsonl`.
pub struct AuditTrail {
    folder: DataFolder,
    /// The lock is also held to change the file.
    known: Mutex<Known>,
}

impl AuditTrail {
    pub(crate) fn new(folder: DataFolder) -> Self {
        Self { folder, known: Mutex::default() }
    }

    /// Where it is.
    pub fn path(&self) -> PathBuf {
        self.folder.custody().join(FILE)
    }

    fn file_state(&self) -> FileState {
        self.path().metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }

    fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&durable::read_if_present(&self.path())?.unwrap_or_default()).into())
    }

    fn chain<'a>(&self, known: &'a mut Known) -> Result<&'a mut Chain> {
        let state = self.file_state();
        let current = known.take().filter(|(then, _)| *then == state);
        let current = current.map_or_else(|| self.text().map(|text| (state, Chain::of(&text))), Ok)?;
        Ok(&mut known.insert(current).1)
    }

    fn head(&self) -> Option<String> {
        let head = std::fs::read_to_string(self.folder.root().join(HEAD_FILE)).ok()?;
        Some(head.trim().to_string()).filter(|hash| hash.len() == 64 && hash.bytes().all(|own| own.is_ascii_hexdigit()))
    }

    /// Adds an entry durably, even if the disk is full.
    pub fn record(&self, entry: AuditEntry) -> Result<()> {
        self.append(&mut self.known.lock(), &entry, false)
    }

    /// Unless it is to `follow_the_end`, an entry follows the last one that was written, so that it hides no removal.
    fn append(&self, known: &mut Known, entry: &AuditEntry, follow_the_end: bool) -> Result<()> {
        let chain = self.chain(known)?;
        let lost = self.head().filter(|head| !follow_the_end && !chain.has(head));
        let (line, hash) = chain::link(entry, lost.as_ref().unwrap_or(&chain.end));
        self.folder.with_reserve(|| durable::append_line(&self.path(), &line))?;
        chain.extend(&line);
        known.iter_mut().for_each(|(state, _)| *state = self.file_state());
        // One that stays behind still names an entry of the trail.
        drop(durable::replace(&self.folder.root().join(HEAD_FILE), |file| writeln!(file, "{hash}")));
        Ok(())
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<AuditEntry>> {
        read(&self.folder)
    }

    /// It covers all entries. `None` if there are none.
    pub(crate) fn last_hash(&self) -> Result<Option<String>> {
        Ok(Some(self.chain(&mut self.known.lock())?.end.clone()).filter(|end| end != chain::START))
    }

    /// Where it is not as it was written. `anchors` are hashes that it had, each with what to say if it has gone.
    pub fn breaks(&self, anchors: Vec<(String, String)>) -> Result<Vec<Break>> {
        self.breaks_in(&mut self.known.lock(), anchors)
    }

    fn breaks_in(&self, known: &mut Known, mut anchors: Vec<(String, String)>) -> Result<Vec<Break>> {
        anchors.extend(self.head().map(|head| (head, "its last entries have been removed or edited".into())));
        Ok(self.chain(known)?.breaks(&anchors))
    }

    /// Puts its breaks on record, so that they are no longer reported. Returns them.
    pub fn accept_breaks(&self, anchors: Vec<(String, String)>, by: &str, reason: &str) -> Result<Vec<Break>> {
        let known = &mut self.known.lock();
        let breaks = self.breaks_in(known, anchors)?;
        self.accept(known, &breaks, by, reason).map(|()| breaks)
    }

    fn accept(&self, known: &mut Known, breaks: &[Break], by: &str, reason: &str) -> Result<()> {
        let keys = Vec::from_iter(breaks.iter().map(|own| &*own.key)).join(" ");
        let entry = AuditEntry::new(by, chain::ACCEPT, "the audit trail").because(reason).with_detail(keys);
        if breaks.is_empty() { Ok(()) } else { self.append(known, &entry, true) }
    }

    /// Takes a backup's trail, and puts after it the lines of this one that it lacks. That mends this one where the
    /// backup can. Where the two had gone different ways, the seam is put on record.
    pub(crate) fn merge(&self, backed_up: &str) -> Result<()> {
        let (known, own) = (&mut self.known.lock(), self.text()?);
        let earlier = [backed_up, &own].map(|trail| Chain::of(trail).breaks(&[]));
        let theirs: BTreeSet<&str> = backed_up.lines().collect();
        let mut lines = backed_up.lines().chain(own.lines().filter(|line| !theirs.contains(line)));
        durable::replace(&self.path(), |file| lines.try_for_each(|line| writeln!(file, "{line}")))?;
        let mut seams = self.chain(known)?.breaks(&[]);
        seams.retain(|seam| earlier.iter().flatten().all(|old| old.at != seam.at));
        self.accept(known, &seams, "yearbook", "a restore has merged a backup's entries with this one's")
    }
}
