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
use crate::store::folder::DataFolder;
use crate::store::{durable, stamps};
pub use chain::Break;
use chain::Chain;
pub(crate) use chain::START;

const FILE: &str = "audit.jsonl";
/// For edited entries that a restore has replaced.
const REPLACED_FILE: &str = "audit.replaced.jsonl";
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
        let trail = Self { folder, known: Mutex::default() };
        // A trail from before the chain is covered from now on, and not only from its next entry.
        if trail.head().is_none() {
            trail.last_hash().into_iter().flatten().for_each(|hash| trail.set_head(&hash));
        }
        trail
    }

    /// One that stays behind still names an entry of the trail.
    fn set_head(&self, hash: &str) {
        drop(durable::replace(&self.folder.root().join(HEAD_FILE), |file| writeln!(file, "{hash}")));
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
        self.set_head(&hash);
        Ok(())
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<AuditEntry>> {
        read(&self.folder)
    }

    /// It covers all entries. `None` if there are none, when the chain ends at [`START`].
    pub(crate) fn last_hash(&self) -> Result<Option<String>> {
        Ok(Some(self.chain(&mut self.known.lock())?.end.clone()).filter(|end| end != START))
    }

    /// Where it is not as it was written, or as a timestamp covers it. Those that are on record are left out.
    pub fn breaks(&self) -> Result<Vec<Break>> {
        self.breaks_in(&mut self.known.lock())
    }

    /// How many are on record.
    pub fn accepted_breaks(&self) -> Result<usize> {
        Ok(self.chain(&mut self.known.lock())?.accepted())
    }

    fn breaks_in(&self, known: &mut Known) -> Result<Vec<Break>> {
        let anchor = |stamp: &stamps::Stamp| {
            let problem = format!("it lacks the entry that the timestamp of {} covers", stamp.requested.iso());
            (stamp.audit.clone(), problem)
        };
        let mut anchors = Vec::from_iter(stamps::all(&self.folder)?.iter().flat_map(|(_, stamp)| stamp).map(anchor));
        anchors.extend(self.head().map(|head| (head, "its last entries have been removed or edited".into())));
        Ok(self.chain(known)?.breaks(&anchors))
    }

    /// Puts its breaks on record, so that they are no longer reported. Returns them.
    pub fn accept_breaks(&self, by: &str, reason: &str) -> Result<Vec<Break>> {
        let known = &mut self.known.lock();
        let breaks = self.breaks_in(known)?;
        self.accept(known, &breaks, by, reason).map(|()| breaks)
    }

    fn accept(&self, known: &mut Known, breaks: &[Break], by: &str, reason: &str) -> Result<()> {
        let Some(first) = breaks.first() else { return Ok(()) };
        let keys = Vec::from_iter(breaks.iter().map(|own| &*own.key)).join(" ");
        let entry = AuditEntry::new(by, chain::ACCEPT, format!("in the audit trail, where {}", first.problem));
        self.append(known, &entry.because(reason).with_detail(keys), true)
    }

    /// Takes a backup's trail, and puts after it the lines of this one that it lacks. That mends this one where the
    /// backup can. Where two sound trails had gone different ways, the seam is put on record. Returns what to tell.
    pub(crate) fn merge(&self, backed_up: &str) -> Result<Vec<String>> {
        let (known, own, other) = (&mut self.known.lock(), self.text()?, Chain::of(backed_up));
        let (was_sound, theirs) = (self.breaks_in(known)?.is_empty(), BTreeSet::from_iter(backed_up.lines()));
        let (edited, later): (Vec<_>, Vec<_>) = own
            .lines()
            .filter(|line| !theirs.contains(line))
            .partition(|line| !was_sound && other.has_the_original_of(line));
        edited.iter().try_for_each(|line| durable::append_line(&self.folder.custody().join(REPLACED_FILE), line))?;
        durable::replace(&self.path(), |file| {
            backed_up.lines().chain(later).try_for_each(|line| writeln!(file, "{line}"))
        })?;
        let (mut seams, earlier) = (self.chain(known)?.breaks(&[]), other.breaks(&[]));
        seams.retain(|seam| was_sound && earlier.iter().all(|old| old.at != seam.at));
        self.accept(known, &seams, "yearbook", "a restore has merged a backup's entries with this one's")?;
        let notes = [
            (!edited.is_empty()).then(|| {
                format!("edited entries of the audit trail are replaced, and kept in custody/{REPLACED_FILE}")
            }),
            (!seams.is_empty()).then(|| "this folder's own entries of the audit trail now follow the backup's".into()),
            (!self.breaks_in(known)?.is_empty())
                .then(|| "the audit trail is still broken; run: yearbook verify".into()),
        ];
        Ok(notes.into_iter().flatten().collect())
    }
}
