//! Proof that the archive is what was written. Verifying changes nothing in it.

mod file;
mod rota;
mod rows;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::custody::checksums;
use crate::{Archive, Error, Result};
use file::{FileCheck, Memory};
pub use rota::Rota;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Or the path of another file.
    pub warc: String,
    pub offset: Option<u64>,
    pub problem: String,
    pub remedy: String,
}

#[derive(Clone, Copy)]
enum Remedy {
    Restore,
    ImportOriginal,
    Rebuild,
    AddChecksum,
    RestoreRules,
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
            Self::Rebuild => "run: yearbook rebuild",
            Self::AddChecksum => "restore custody/checksums.sha256, or add the file's line from sha256sum to it",
        }
    }
}

impl Finding {
    /// As opposed to something that the archive was never given.
    fn is_damage(&self) -> bool {
        self.remedy != Remedy::ImportOriginal.text()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub files: u64,
    pub records: u64,
    pub bytes: u64,
    /// Imported records that came with a wrong digest, in files that are unchanged since.
    pub misstated: u64,
    pub findings: Vec<Finding>,
}

impl Archive {
    /// Reads every sealed file and the index whole. `progress` is told of each file, with the number done and the
    /// number of all.
    pub fn verify(&self, progress: &mut dyn FnMut(&str, u64, u64)) -> Result<Verification> {
        let (warcs, mut verification) = (self.files_to_verify()?, Verification::default());
        for path in self.index().damaged_files() {
            let (problem, remedy) = ("this file of the index is damaged".into(), Remedy::Rebuild.text().into());
            verification.findings.push(Finding { warc: path.display().to_string(), offset: None, problem, remedy });
        }
        if let Err(Error::RulesLost { path, problem }) = self.rules() {
            let (problem, remedy) =
                (format!("the file {problem}, so nothing is shown"), Remedy::RestoreRules.text().into());
            verification.findings.push(Finding { warc: path.display().to_string(), offset: None, problem, remedy });
        }
        let mut memory = Memory::default();
        for (warc, done) in warcs.iter().zip(0..) {
            progress(warc, done, warcs.len() as u64);
            self.verify_file(warc, &mut memory, &mut verification)?;
        }
        Ok(verification)
    }

    /// All that are there or should be. Those that are open or being sealed are left for the next time.
    fn files_to_verify(&self) -> Result<BTreeSet<String>> {
        let _nothing_is_sealed_meanwhile = self.writing.lock();
        let mut warcs: BTreeSet<String> = self.folder.sealed_warcs()?.into_iter().collect();
        warcs.extend(
            checksums::all(&self.folder)?
                .by_name
                .keys()
                .cloned()
                .chain(self.index().ledger.entries()?.into_iter().map(|entry| entry.warc)),
        );
        self.folder.open_warcs()?.iter().for_each(|open| _ = warcs.remove(open));
        Ok(warcs)
    }

    fn verify_file(&self, warc: &str, memory: &mut Memory, verification: &mut Verification) -> Result<()> {
        let _not_replaced_meanwhile = self.filing.lock();
        let (index, checksum) = (self.index(), checksums::all(&self.folder)?.by_name.get(warc).cloned());
        let entry = index.ledger.entry(warc)?;
        let has_been_replaced = checksum.is_none() && entry.indexed == 0 && !self.folder.sealed_path(warc).exists();
        if has_been_replaced {
            return Ok(());
        }
        let unmet = entry.stretches.iter().map(|stretch| stretch.captures).sum();
        let snapshot = &index.snapshot();
        let rows = memory.places.rows(snapshot, warc, entry.stretches.iter().map(|stretch| stretch.shard));
        FileCheck { archive: self, snapshot, warc, rows, indexed: entry.indexed, unmet, memory, verification }
            .run(checksum.as_ref())
    }
}
