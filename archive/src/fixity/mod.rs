//! Proof that the archive is what was written. Verifying changes nothing in it.

mod file;
mod rota;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::custody::checksums;
use crate::{Archive, Result};
use file::FileCheck;
pub use rota::Rota;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Or the path of a file of the index.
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
}

impl Remedy {
    fn text(self) -> &'static str {
        match self {
            Self::Restore => {
                "restore the file from a backup with yearbook verify --repair or, if it was imported, import its source \
                 again; the next crawl stores again whatever is still online"
            }
            Self::ImportOriginal => "import or restore the file that holds the original",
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
        for path in self.index().damaged_files()? {
            let (problem, remedy) = ("this file of the index is damaged".into(), Remedy::Rebuild.text().into());
            verification.findings.push(Finding { warc: path.display().to_string(), offset: None, problem, remedy });
        }
        for (warc, done) in warcs.iter().zip(0..) {
            progress(warc, done, warcs.len() as u64);
            self.verify_file(warc, &mut verification)?;
        }
        Ok(verification)
    }

    /// All that are there or should be. Those that are open or being sealed are left for the next time.
    fn files_to_verify(&self) -> Result<BTreeSet<String>> {
        let _nothing_is_sealed_meanwhile = self.writing.lock();
        let mut warcs: BTreeSet<String> = self.folder.sealed_warcs()?.into_iter().collect();
        warcs.extend(
            checksums::all(&self.folder)?
                .into_keys()
                .chain(self.index().ledger.entries()?.into_iter().map(|entry| entry.warc)),
        );
        self.folder.open_warcs()?.iter().for_each(|open| _ = warcs.remove(open));
        Ok(warcs)
    }

    fn verify_file(&self, warc: &str, verification: &mut Verification) -> Result<()> {
        let _not_replaced_meanwhile = self.filing.lock();
        let (index, checksum) = (self.index(), checksums::all(&self.folder)?.remove(warc));
        let entry = index.ledger.entry(warc)?;
        let has_been_replaced = checksum.is_none() && entry.indexed == 0 && !self.folder.sealed_path(warc).exists();
        if has_been_replaced {
            return Ok(());
        }
        let unmet = entry.stretches.iter().map(|stretch| stretch.captures).sum();
        FileCheck { archive: self, snapshot: &index.snapshot(), warc, indexed: entry.indexed, unmet, verification }
            .run(checksum.as_ref())
    }
}
