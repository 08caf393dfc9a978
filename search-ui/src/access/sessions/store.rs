//! `custody/sessions.jsonl`: a line for each session.
//!
//! A session is ended by overwriting its line with spaces, which needs no free space on most file systems. Where that
//! fails, the whole file is deleted. So damage, a kill or a full disk can lose a session, and never brings one back.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yearbook_archive::access::accounts::Role;
use yearbook_archive::access::rules::Principal;
use yearbook_archive::store::durable;
use yearbook_formats::time::Timestamp;

/// Several times the size of the largest valid file.
const MAX_BYTES: u64 = 128 << 20;

/// What is stored of a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    /// The CSRF token is derived from it, and it masks the tickets. Neither is of use without a cookie.
    pub key: String,
    pub began: Timestamp,
    pub name: String,
    pub role: Role,
    #[serde(default)]
    pub principals: Vec<Principal>,
    pub basis: Basis,
    /// Whether it belongs to a proxy's user or an API token.
    #[serde(rename = "is_standing")]
    pub is_implicit: bool,
}

/// A digest of what a session depends on. The session ends when that changes, with no need to write to the file.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Account(String),
    /// The `[access]` settings under which a proxy or a provider was trusted.
    Settings(String),
}

/// The file, and the byte range of each session in it.
pub struct Store {
    path: PathBuf,
    line_index: LineIndex,
    /// The file lacks some sessions, since a write has failed.
    is_stale: bool,
}

#[derive(Default)]
struct LineIndex {
    by_id: HashMap<String, Range<u64>>,
    /// Including those that are blank or damaged.
    lines: usize,
    /// The end of the last whole line. Anything after it, from a crash or a full disk, is overwritten.
    end: u64,
}

impl LineIndex {
    /// Returns the range of a line that is added, without its line feed.
    fn extend(&mut self, line: &[u8]) -> Range<u64> {
        let start = self.end;
        (self.lines, self.end) = (self.lines + 1, start + line.len() as u64);
        start..self.end - 1
    }

    fn add(&mut self, record: &Record, line: &[u8]) {
        let range = self.extend(line);
        self.by_id.insert(record.id.clone(), range);
    }
}

impl Store {
    /// Also returns the sessions that can be read, oldest first.
    pub fn open(custody: &Path) -> (Self, Vec<Record>) {
        let mut store =
            Self { path: custody.join("sessions.jsonl"), line_index: LineIndex::default(), is_stale: false };
        match store.read() {
            Ok(records) => (store, records),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (store, Vec::new()),
            Err(error) => {
                tracing::warn!("{}: {error}; everyone must sign in again", store.path.display());
                store.discard();
                (store, Vec::new())
            }
        }
    }

    /// The file is opened for writing too: no session is taken from a file in which it could not be ended.
    fn read(&mut self) -> io::Result<Vec<Record>> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        let (mut reader, mut line, mut records) = (BufReader::new(file.take(MAX_BYTES)), Vec::new(), Vec::new());
        let mut damaged = 0;
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            match serde_json::from_slice::<Record>(&line) {
                Ok(record) if self.line_index.by_id.contains_key(&record.id) => {
                    return Err(io::Error::other("a session is listed twice"));
                }
                Ok(record) => {
                    self.line_index.add(&record, &line);
                    records.push(record);
                }
                Err(_) => {
                    self.line_index.extend(&line);
                    damaged += usize::from(!line.trim_ascii().is_empty());
                }
            }
            line.clear();
        }
        if damaged > 0 {
            tracing::warn!("{} is damaged; some people may have to sign in again", self.path.display());
            self.is_stale = true;
        }
        Ok(records)
    }

    /// It is not synced: a power cut costs only a new sign-in.
    pub fn add(&mut self, record: &Record) {
        let line = line_of(record);
        match private(&self.path).and_then(|file| file.write_all_at(&line, self.line_index.end)) {
            Ok(()) => self.line_index.add(record, &line),
            Err(error) => self.mark_stale(&error),
        }
    }

    /// When this returns, no restart finds these sessions.
    pub fn remove(&mut self, ids: &[String]) {
        let ranges: Vec<Range<u64>> = ids.iter().filter_map(|id| self.line_index.by_id.remove(id)).collect();
        let blank = || {
            let file = private(&self.path)?;
            for range in &ranges {
                file.write_all_at(&vec![b' '; (range.end - range.start) as usize], range.start)?;
            }
            file.sync_data()
        };
        if !ranges.is_empty()
            && let Err(error) = blank()
        {
            self.mark_stale(&error);
            self.discard();
        }
    }

    /// Whether the file should be compacted or repaired, given the number of live sessions.
    pub fn needs_rewriting(&self, sessions: usize) -> bool {
        let length = self.path.metadata().map_or(0, |file| file.len());
        self.is_stale || length != self.line_index.end || self.line_index.lines > 2 * sessions
    }

    /// If this fails, the file stays as it was.
    pub fn rewrite(&mut self, records: &[Record]) {
        let (draft, mut line_index, mut text) =
            (self.path.with_added_extension("new"), LineIndex::default(), Vec::new());
        for record in records {
            let line = line_of(record);
            line_index.add(record, &line);
            text.extend(line);
        }
        let replace = || {
            let mut file = private(&draft)?;
            file.set_len(0).and_then(|()| file.write_all(&text)).and_then(|()| file.sync_all())?;
            fs::rename(&draft, &self.path)
        };
        match replace() {
            Ok(()) => (self.line_index, self.is_stale) = (line_index, durable::sync_parent(&self.path).is_err()),
            Err(error) => {
                drop(fs::remove_file(&draft));
                self.mark_stale(&error);
            }
        }
    }

    /// Deletes the file, or else empties it: the first needs no permission on the file, and the second none on its
    /// folder.
    fn discard(&mut self) {
        let empty = || private(&self.path).and_then(|file| file.set_len(0).and_then(|()| file.sync_all()));
        match fs::remove_file(&self.path).map(|()| drop(durable::sync_parent(&self.path))).or_else(|_| empty()) {
            Ok(()) => self.line_index = LineIndex::default(),
            Err(error) => tracing::error!("{}: {error}; delete it before the next start", self.path.display()),
        }
        self.is_stale = true;
    }

    fn mark_stale(&mut self, error: &io::Error) {
        if !std::mem::replace(&mut self.is_stale, true) {
            tracing::warn!("{}: {error}; until it can be written, a restart may sign people out", self.path.display());
        }
    }
}

fn private(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn line_of(record: &Record) -> Vec<u8> {
    let mut line = serde_json::to_vec(record).expect("strings always serialise");
    line.push(b'\n');
    line
}
