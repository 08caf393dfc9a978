//! Proof that the archive is what was written. Verifying changes nothing in it.

mod file;
mod rows;
mod schedule;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::access::rules::RuleBook;
use crate::error::{Error, Result};
use crate::index::indexer::Indexer;
use crate::store::{Store, checksums};
use file::{Cache, FileCheck};
pub use schedule::FixitySchedule;

/// Something that is wrong with a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixityFinding {
    /// Or the path of another file.
    pub warc: String,
    /// Of the record, if it is about one.
    pub offset: Option<u64>,
    /// What is wrong, as a phrase.
    pub problem: String,
    /// What to do.
    pub remedy: Remedy,
}

/// What to do about a finding. Data folder format 1 stores it as its instruction, so a test pins the one that
/// decides whether a stored finding is damage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Remedy {
    /// The file is damaged or missing.
    Restore,
    /// A revisit refers to a file that the archive never had.
    ImportOriginal,
    /// The index disagrees with the file.
    Rebuild,
    /// The file is not in the list of checksums.
    AddChecksum,
    /// The access rules are lost.
    RestoreRules,
    /// The audit trail is not as it was written.
    RestoreTrail,
    /// A file disagrees with a timestamp.
    Investigate,
}

impl Remedy {
    fn text(self) -> &'static str {
        match self {
            Self::Restore => {
                "restore the file from a backup with yearbook verify --repair or, if it was imported, import its source \
                 again; the next crawl stores again whatever is still online"
            }
            Self::ImportOriginal => "import or restore the file that holds the original",
            Self::RestoreRules => "run: yearbook restore",
            Self::RestoreTrail => {
                "find out who changed it. yearbook restore brings back the entries that the backup has. To put the rest on \
                 record, run: yearbook audit --accept-breaks REASON"
            }
            Self::Investigate => {
                "find out who changed it. Then move the changed files away, take a changed WARC's line out of \
                 custody/checksums.sha256, and restore from a backup that was made before"
            }
            Self::Rebuild => "run: yearbook rebuild",
            Self::AddChecksum => "restore custody/checksums.sha256, or add the file's line from sha256sum to it",
        }
    }
}

impl From<Remedy> for String {
    fn from(remedy: Remedy) -> Self {
        remedy.text().into()
    }
}

/// An instruction that is not known counts as damage, so the file is verified again.
impl From<String> for Remedy {
    fn from(stored: String) -> Self {
        let others = [Self::ImportOriginal, Self::Rebuild, Self::AddChecksum, Self::RestoreRules];
        others.into_iter().find(|remedy| remedy.text() == stored).unwrap_or(Self::Restore)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.text())
    }
}

impl FixityFinding {
    /// As opposed to something that the archive was never given.
    fn is_damage(&self) -> bool {
        self.remedy != Remedy::ImportOriginal
    }
}

/// What a fixity check read and found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    /// How many WARCs it read.
    pub files: u64,
    /// How many records those have.
    pub records: u64,
    /// Their size on the disk.
    pub bytes: u64,
    /// Imported records that came with a wrong digest, in files that are unchanged since.
    pub misstated: u64,
    /// Empty if all is well.
    pub findings: Vec<FixityFinding>,
}

/// Checks that every file is as it was sealed, and that the index agrees with it.
pub struct Fixity {
    store: Arc<Store>,
    indexer: Arc<Indexer>,
    rules: Arc<RuleBook>,
}

impl Fixity {
    pub(crate) fn new(store: Arc<Store>, indexer: Arc<Indexer>, rules: Arc<RuleBook>) -> Self {
        Self { store, indexer, rules }
    }

    /// Reads every sealed file and the index whole. `progress` is notified of each file, with the number done and the
    /// number of all.
    pub fn verify(&self, progress: &mut dyn FnMut(&str, u64, u64)) -> Result<Verification> {
        let (warcs, mut verification) = (self.files_to_verify()?, Verification::default());
        for path in self.indexer.index().damaged_files() {
            let (problem, remedy) = ("this file of the index is damaged".into(), Remedy::Rebuild);
            verification.findings.push(FixityFinding {
                warc: path.display().to_string(),
                offset: None,
                problem,
                remedy,
            });
        }
        if let Err(Error::RulesLost { path, problem }) = self.rules.in_force() {
            let (problem, remedy) = (format!("the file {problem}, so nothing is shown"), Remedy::RestoreRules);
            verification.findings.push(FixityFinding {
                warc: path.display().to_string(),
                offset: None,
                problem,
                remedy,
            });
        }
        let mut cache = Cache::default();
        for (warc, done) in warcs.iter().zip(0..) {
            progress(warc, done, warcs.len() as u64);
            self.verify_file(warc, &mut cache, &mut verification)?;
        }
        Ok(verification)
    }

    /// All that are there or should be. Those that are open or being sealed are left for the next time.
    fn files_to_verify(&self) -> Result<BTreeSet<String>> {
        let _nothing_is_sealed_meanwhile = self.store.recorder.pause();
        let mut warcs: BTreeSet<String> = self.store.folder.sealed_warcs()?.into_iter().collect();
        warcs.extend(
            checksums::all(&self.store.folder)?
                .by_name
                .keys()
                .cloned()
                .chain(self.indexer.index().ledger.entries()?.into_iter().map(|entry| entry.warc)),
        );
        self.store.folder.open_warcs()?.iter().for_each(|open| _ = warcs.remove(open));
        Ok(warcs)
    }

    fn verify_file(&self, warc: &str, cache: &mut Cache, verification: &mut Verification) -> Result<()> {
        let _not_replaced_meanwhile = self.store.lock_files();
        let (index, checksum) = (self.indexer.index(), checksums::all(&self.store.folder)?.by_name.get(warc).cloned());
        let entry = index.ledger.entry(warc)?;
        let has_been_replaced =
            checksum.is_none() && entry.indexed == 0 && !self.store.folder.sealed_path(warc).exists();
        if has_been_replaced {
            return Ok(());
        }
        let unmet = entry.byte_ranges.iter().map(|range| range.captures).sum();
        let snapshot = &index.snapshot();
        let rows = cache.ranges.rows(snapshot, warc);
        FileCheck {
            folder: &self.store.folder,
            rules: &self.rules,
            snapshot,
            warc,
            rows,
            indexed: entry.indexed,
            unmet,
            cache,
            verification,
        }
        .run(checksum.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_original_as_format_1_stores_it_is_not_damage() {
        assert_eq!(
            Remedy::from("import or restore the file that holds the original".to_owned()),
            Remedy::ImportOriginal
        );
    }
}
