//! `custody/erasure.json`: which files are being replaced. Each step after it is written can be taken any number of times.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::access::rules::{InForce, RuleBook};
use crate::error::{At, Result};
use crate::index::indexer::Indexer;
use crate::index::relocation::{Cut, Successor};
use crate::store::folder::DataFolder;
use crate::store::{checksums, durable};

const DRAFT: &str = "erasing";

/// Takes what the rules erase out of the logs that are not the archive's own.
pub type LogCleaner = fn(&DataFolder, &InForce) -> Result<()>;

/// Removes the traces of erased captures from files that higher layers own.
#[derive(Clone, Copy)]
pub(crate) struct Cleaners {
    pub logs: LogCleaner,
    /// Deletes the sources of the WARCs that were replaced.
    pub inbox: fn(&DataFolder, &[&str]) -> Result<()>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Replacement {
    pub old: String,
    /// Its name and checksum, unless nothing is left of the old one.
    pub new: Option<(String, String)>,
    /// The old one is missing. It keeps its checksum, so that `verify` keeps asking for it.
    pub is_lost: bool,
    /// How the two differ. After a crash that is not known, and the new one is indexed whole.
    #[serde(skip)]
    pub cuts: Option<Vec<Cut>>,
}

pub(super) struct Journal {
    pub folder: DataFolder,
    pub indexer: Arc<Indexer>,
    pub rules: Arc<RuleBook>,
    pub cleaners: Cleaners,
}

impl Journal {
    pub fn path(&self) -> PathBuf {
        self.folder.custody().join("erasure.json")
    }

    /// Writes the journal, and takes the steps after it.
    pub fn replace(&self, replacements: &[Replacement]) -> Result<()> {
        durable::write_json(&self.path(), &replacements)?;
        self.carry_out(replacements)
    }

    pub fn draft_path(&self, warc: &str) -> PathBuf {
        self.folder.sealed_path(warc).with_added_extension(DRAFT)
    }

    /// Takes the steps after the journal, if there is one.
    pub fn apply(&self) -> Result<()> {
        if !self.path().exists() {
            return Ok(());
        }
        self.carry_out(&durable::read_json::<Vec<Replacement>>(&self.path())?)
    }

    fn carry_out(&self, replacements: &[Replacement]) -> Result<()> {
        for (warc, checksum) in replacements.iter().filter_map(|replacement| replacement.new.as_ref()) {
            if self.draft_path(warc).exists() {
                checksums::record(&self.folder, warc, checksum)?;
                durable::rename(&self.draft_path(warc), &self.folder.sealed_path(warc))?;
            }
        }
        let old: Vec<&str> = replacements.iter().map(|replacement| &*replacement.old).collect();
        let mut successors = Vec::new();
        for Replacement { old, new, cuts, .. } in replacements {
            let Some((new, _)) = new else { continue };
            let path = self.folder.sealed_path(new);
            let length = path.metadata().at(&path)?.len();
            successors.push(Successor {
                old: old.as_str().into(),
                new: new.as_str().into(),
                length,
                cuts: cuts.clone(),
            });
        }
        self.indexer.replace(&old, &successors)?;
        let replaced = replacements
            .iter()
            .filter(|replacement| replacement.new.is_some() || self.folder.sealed_path(&replacement.old).exists());
        (self.cleaners.inbox)(&self.folder, &replaced.map(|replacement| &*replacement.old).collect::<Vec<_>>())?;
        old.iter().try_for_each(|warc| durable::remove_if_present(&self.folder.sealed_path(warc)))?;
        self.remove_drafts()?;
        checksums::forget(&self.folder, |warc| {
            replacements.iter().any(|replacement| replacement.old == warc && !replacement.is_lost)
        })?;
        // Last, so that a log or a cache that cannot be changed keeps no erased record on the disk.
        (self.cleaners.logs)(&self.folder, &*self.rules.in_force()?)?;
        durable::remove_if_present(&self.path())
    }

    pub fn remove_drafts(&self) -> Result<()> {
        let drafts = durable::entries(&self.folder.warcs())?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == DRAFT));
        drafts.into_iter().try_for_each(|path| durable::remove_if_present(&path))
    }
}
