//! Brings another program's WARC, ARC or WACZ into the archive. The source is only ever read.

mod attach;
mod browsertrix;
mod chunks;
mod compression;
mod convert;
mod dialect;
pub mod inbox;
mod missing_lists;
mod notices;
mod records;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use yearbook_formats::error::malformed;
use zip::ZipArchive;

use crate::access::audit::{AuditEntry, AuditTrail};
use crate::access::rules::RuleBook;
use crate::error::{At, Error, Result};
use crate::index::Generations;
use crate::index::indexer::Indexer;
use crate::preserve::erasure::Erasure;
use crate::preserve::rebuild::IndexMaintenance;
use crate::store::names::{IMPORT_PREFIX, is_replacement};
use crate::store::recorder::Catalogue;
use crate::store::{Store, checksums, durable};
pub use attach::Attached;
use convert::Converter;
pub use convert::{ImportCounts, RecordError};

const MAX_STEM_CHARS: usize = 100;
/// A WACZ stores its WARCs as they are, or at most deflates plain ones.
const MAX_EXPANSION: u64 = 100;

/// What came of one WARC or ARC.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imported {
    /// Its path and, if it is in a WACZ, its name there.
    pub source: String,
    /// Its name in `warcs/`, unless nothing of it was kept.
    pub warc: Option<String>,
    /// Whether it was added.
    pub outcome: ImportOutcome,
    /// What it held.
    #[serde(flatten)]
    pub counts: ImportCounts,
}

/// What became of a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportOutcome {
    /// It is now a file of `warcs/`.
    Added,
    /// The archive had all of it.
    Duplicate,
    /// It took the place of the archive's copy, which was damaged or missing.
    Restored,
    /// Nothing of it was kept, for this reason.
    Refused(String),
}

impl Imported {
    /// Whether the archive now has all that the file holds.
    pub fn is_whole(&self) -> bool {
        self.counts.skipped == 0 && !matches!(self.outcome, ImportOutcome::Refused(_))
    }

    fn refused(source: String, reason: impl ToString) -> Self {
        Self {
            source,
            warc: None,
            outcome: ImportOutcome::Refused(reason.to_string()),
            counts: ImportCounts::default(),
        }
    }
}

/// The files that are named like archives, at any depth. Links to folders are not followed, since they can lead in a
/// circle.
pub fn archives_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in durable::entries(folder)? {
        if path.is_dir() && !path.is_symlink() {
            files.extend(archives_in(&path)?);
        } else if is_named_like_an_archive(&path) && path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

fn is_named_like_an_archive(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.')
        && [".warc", ".arc", ".wacz"].iter().any(|extension| uncompressed(&name).ends_with(extension))
}

fn uncompressed(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".zst")
}

/// Imports files, and other data folders.
pub struct Importer {
    indexer: Arc<Indexer>,
    generations: Arc<Generations>,
    audit: Arc<AuditTrail>,
    rules: Arc<RuleBook>,
    erasure: Arc<Erasure>,
    indexing: Arc<IndexMaintenance>,
    store: Arc<Store>,
    /// The WARCs of this batch that may have notes by Browsertrix.
    with_notes: Mutex<BTreeSet<String>>,
}

impl Importer {
    pub(crate) fn new(
        indexer: Arc<Indexer>,
        generations: Arc<Generations>,
        audit: Arc<AuditTrail>,
        rules: Arc<RuleBook>,
        erasure: Arc<Erasure>,
        indexing: Arc<IndexMaintenance>,
        store: Arc<Store>,
    ) -> Self {
        Self { indexer, generations, audit, rules, erasure, indexing, store, with_notes: Mutex::default() }
    }

    /// Brings in all that is intact in a file. An error is caused by the machine, and the same call may succeed later.
    ///
    /// The index is not committed for each file, so the last of a batch must be followed by
    /// [`finish`](Self::finish).
    pub fn import(&self, source: &Path, by: &str) -> Result<Vec<Imported>> {
        // Otherwise it is not known what the archive has already.
        if !self.indexer.index().is_complete() {
            self.indexing.catch_up()?;
        }
        let mut imported = Vec::new();
        {
            let _one_at_a_time = self.store.lock_files();
            self.import_file(source, source.display().to_string(), 0, &mut imported)?;
        }
        for Imported { source, warc, counts, .. } in
            imported.iter().filter(|file| matches!(file.outcome, ImportOutcome::Added | ImportOutcome::Restored))
        {
            let detail = format!("captures: {}, as {}", counts.captures, warc.as_deref().unwrap_or_default());
            self.audit.record(AuditEntry::new(by, "import", source).with_detail(detail))?;
        }
        // A file that the archive has was not read, and importing it again is how an earlier import gets its texts.
        let may_have_notes =
            |file: &&Imported| file.counts.other_content > 0 || file.outcome == ImportOutcome::Duplicate;
        self.with_notes.lock().extend(imported.iter().filter(may_have_notes).filter_map(|file| file.warc.clone()));
        Ok(imported)
    }

    /// Lets readers find all that has come in, and erases whatever of it a rule erases.
    pub fn finish(&self) -> Result<()> {
        self.indexer.settle(&mut |_| {})?;
        let rendered = self.add_browsertrix_texts();
        self.erasure.finish_after_repairs().and(rendered)
    }

    fn add_browsertrix_texts(&self) -> Result<()> {
        let warcs = std::mem::take(&mut *self.with_notes.lock());
        if warcs.is_empty() {
            return Ok(());
        }
        let one_at_a_time = self.store.lock_files();
        let mut draft = self.store.folder.draft()?;
        if browsertrix::complete_notes(&self.indexer.unfiltered(), &warcs, &mut draft)? == 0 {
            return Ok(());
        }
        self.import_records(draft.path(), "browsertrix-text".into())?;
        drop(one_at_a_time);
        self.indexer.settle(&mut |_| {})
    }

    fn import_file(&self, path: &Path, source: String, depth: usize, imported: &mut Vec<Imported>) -> Result<()> {
        let mut start = Vec::new();
        File::open(path).and_then(|file| file.take(4).read_to_end(&mut start)).at(path)?;
        // A collection's WACZ holds one for each of its crawls.
        let done = match &*start {
            b"PK\x03\x04" if depth < 2 => self.import_package(path, &source, depth, imported),
            _ => self.import_records(path, source.clone()).map(|file| imported.push(file)),
        };
        match done {
            Err(Error::Record { problem, .. }) => imported.push(Imported::refused(source, problem)),
            done => done?,
        }
        Ok(())
    }

    fn import_package(&self, path: &Path, source: &str, depth: usize, imported: &mut Vec<Imported>) -> Result<()> {
        let unreadable = |cause: io::Error| Error::reading(path, 0, cause);
        let file = BufReader::new(File::open(path).at(path)?);
        let mut package = ZipArchive::new(file)
            .map_err(|cause| unreadable(malformed(format!("the WACZ is cut short or damaged ({cause})"))))?;
        let mut allowance = MAX_EXPANSION * path.metadata().at(path)?.len();
        let names: Vec<String> = package.file_names().flatten().map(String::from).collect();
        let before = imported.len();
        for name in names.iter().filter(|name| is_named_like_an_archive(Path::new(name))) {
            let (source, mut copy) = (format!("{source}/{name}"), self.store.folder.draft()?);
            let entry = package.by_name(name).map_err(io::Error::from);
            let copied = entry.and_then(|entry| io::copy(&mut entry.take(allowance), &mut copy));
            allowance -= copy.as_file().metadata().at(copy.path())?.len();
            match copied.map_err(unreadable) {
                Ok(_) if allowance == 0 => {
                    return Err(unreadable(malformed(format!(
                        "the file expands to more than {MAX_EXPANSION} times its size"
                    ))));
                }
                Ok(_) => {}
                // Its records have checksums of their own, by which the intact ones are known.
                Err(Error::Record { problem, .. }) => {
                    imported.push(Imported::refused(source.clone(), format!("part of it is damaged ({problem})")))
                }
                Err(error) => return Err(error),
            }
            self.import_file(copy.path(), source, depth + 1, imported)?;
        }
        if imported.len() == before { Err(unreadable(malformed("the ZIP file has no WARC in it"))) } else { Ok(()) }
    }

    fn import_records(&self, path: &Path, source: String) -> Result<Imported> {
        let checksum = checksums::of_file(path)?;
        let prefix = format!("{IMPORT_PREFIX}{}-", &checksum[..16]);
        let mut held = {
            let all = checksums::all(&self.store.folder)?;
            let named = all.by_name.range(prefix.clone()..).next().filter(|(warc, _)| warc.starts_with(&prefix));
            named.map(|(warc, _)| warc).or(all.name(&checksum)).map(|warc| (warc.clone(), all.by_name[warc].clone()))
        };
        // What an erasure made of it cannot be made again, so it comes in again and is erased again.
        if let Some((lost, _)) =
            held.as_ref().filter(|(warc, _)| is_replacement(warc) && !self.store.folder.sealed_path(warc).exists())
            && self.erasure.give_up(lost)?
        {
            held = None;
        }
        let warc = held.as_ref().map_or_else(|| format!("{prefix}{}.warc.gz", stem(&source)), |(warc, _)| warc.clone());
        let sealed = self.store.folder.sealed_path(&warc);
        let mut file = Imported {
            source,
            warc: Some(warc.clone()),
            outcome: ImportOutcome::Duplicate,
            counts: ImportCounts::default(),
        };
        if held.as_ref().is_none_or(|(_, recorded)| checksums::of_file(&sealed).ok().as_ref() != Some(recorded)) {
            let (view, rules) = (self.indexer.unfiltered(), self.rules.in_force().ok());
            let draft;
            let converter = Converter { view: &view, indexer: &self.indexer, rules: rules.as_deref(), warc: &warc };
            (draft, file.counts) = converter.convert(path)?;
            let made = checksums::of_file(draft.path())?;
            file.outcome = match &held {
                Some(_) if is_replacement(&warc) => ImportOutcome::Refused(format!(
                    "the archive's copy, {warc}, is damaged; restore it, or delete it and import this again while no rebuild runs"
                )),
                Some((_, recorded)) if *recorded == made => ImportOutcome::Restored,
                // A crash came between its checksum and its name, and more has come in since.
                Some(_) if !sealed.exists() && self.indexer.index().ledger.entry(&warc)?.indexed == 0 => {
                    ImportOutcome::Added
                }
                Some(_) => ImportOutcome::Refused(format!(
                    "the archive's copy, {warc}, is damaged and cannot be made again; restore it from a backup"
                )),
                None if file.counts.captures + file.counts.other_content + file.counts.transcripts == 0
                    && !file.counts.held_in.is_empty() =>
                {
                    ImportOutcome::Duplicate
                }
                None if file.counts.records == 0 => {
                    ImportOutcome::Refused("it holds no WARC or ARC record that can be read".into())
                }
                None => ImportOutcome::Added,
            };
            if !matches!(file.outcome, ImportOutcome::Added | ImportOutcome::Restored) {
                return Ok(Imported { warc: None, ..file });
            }
            draft.as_file().sync_all().at(draft.path())?;
            checksums::record(&self.store.folder, &warc, &made)?;
            durable::rename(&draft.into_temp_path().keep().at(self.store.folder.spool())?, &sealed)?;
        }
        self.indexer.enqueue(warc.as_str().into(), sealed.metadata().at(&sealed)?.len());
        self.indexer.catch_up(false)?;
        Ok(file)
    }
}

/// The source's name, in characters that are safe in any listing.
fn stem(source: &str) -> String {
    let name = source.rsplit('/').next().unwrap_or_default();
    let safe = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' };
    uncompressed(name).trim_end_matches(".warc").chars().map(safe).take(MAX_STEM_CHARS).collect()
}
