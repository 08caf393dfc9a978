//! Proof that the archive is what was written: the checksums of sealed files, and `verify`, which changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::digest::Digesting;
use crate::index::{Snapshot, original_key};
use crate::payload::{payload_of, read_head};
use crate::warc::{Header, Members, Record, field};
use crate::{Archive, At, DataFolder, Digests, Error, Location, Result, Sha256, durable, ingest};

fn checksum_list(folder: &DataFolder) -> PathBuf {
    folder.custody().join("checksums.sha256")
}

/// Adds a file to the list, in the form that `sha256sum --check` reads from within `warcs/`.
pub(crate) fn record_checksum(folder: &DataFolder, warc: &str, path: &Path) -> Result<()> {
    durable::append_line(&checksum_list(folder), &format!("{}  {warc}", checksum_of(path)?))
}

fn checksum_of(path: &Path) -> Result<String> {
    let file = File::open(path).at(path)?;
    Ok(Sha256::of(BufReader::with_capacity(256 << 10, file)).at(path)?.hex())
}

/// The checksum of each file by its name. Of two lines for one name, the later counts.
pub(crate) fn checksums(folder: &DataFolder) -> Result<BTreeMap<String, String>> {
    let list = durable::read_if_present(&checksum_list(folder))?.unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    let rows = list.lines().filter_map(|line| line.split_once("  ")).filter(|(_, warc)| warc.ends_with(".warc.gz"));
    Ok(rows.map(|(checksum, warc)| (warc.into(), checksum.into())).collect())
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub warc: String,
    pub offset: Option<u64>,
    pub problem: String,
    pub remedy: &'static str,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub files: u64,
    pub records: u64,
    pub bytes: u64,
    pub findings: Vec<Finding>,
}

const RESTORE: &str = "restore the file from a backup; the next crawl stores again whatever is still online";
const AS_WRITTEN: &str = "the file is as it came in, so the program that wrote it was at fault; nothing needs doing";
const IMPORT_ORIGINAL: &str = "import or restore the file that holds the original";
const REINDEX: &str = "stop yearbook and delete the index folder; the next start makes it again";
const ADD_CHECKSUM: &str = "restore custody/checksums.sha256, or add the file's line from sha256sum to it";

impl Archive {
    /// Reads every sealed file whole. `progress` is told of each file, with the number done and the number of all.
    pub fn verify(&self, progress: &mut dyn FnMut(&str, u64, u64)) -> Result<Verification> {
        // Files that are open or being sealed are left for the next time.
        let (_no_import, writing) = (self.importing.lock(), self.writing.lock());
        let checksums = checksums(&self.folder)?;
        let mut warcs: BTreeSet<String> = self.folder.sealed_warcs()?.into_iter().collect();
        warcs.extend(checksums.keys().cloned().chain(self.index.ledger.entries()?.into_iter().map(|entry| entry.warc)));
        for open in self.folder.open_warcs()? {
            warcs.remove(&open);
        }
        drop(writing);
        let mut verification = Verification::default();
        for (warc, done) in warcs.iter().zip(0..) {
            progress(warc, done, warcs.len() as u64);
            let indexed = self.index.ledger.entry(warc)?.indexed;
            let check = FileCheck {
                archive: self,
                snapshot: &self.index.snapshot(),
                warc,
                indexed,
                verification: &mut verification,
            };
            check.run(checksums.get(warc))?;
        }
        Ok(verification)
    }
}

struct FileCheck<'a> {
    archive: &'a Archive,
    snapshot: &'a Snapshot,
    warc: &'a str,
    indexed: u64,
    verification: &'a mut Verification,
}

impl FileCheck<'_> {
    fn find(&mut self, offset: Option<u64>, problem: impl Into<String>, remedy: &'static str) {
        self.verification.findings.push(Finding { warc: self.warc.into(), offset, problem: problem.into(), remedy });
    }

    fn run(mut self, recorded: Option<&String>) -> Result<()> {
        let path = self.archive.folder.sealed_path(self.warc);
        let checksum = match checksum_of(&path) {
            Ok(checksum) => checksum,
            Err(Error::Io { cause, .. }) => {
                let missing = cause.kind() == io::ErrorKind::NotFound;
                self.find(
                    None,
                    if missing { "the file is missing".into() } else { format!("the file cannot be read: {cause}") },
                    RESTORE,
                );
                return Ok(());
            }
            Err(fault) => return Err(fault),
        };
        let unchanged = recorded == Some(&checksum);
        match recorded {
            None => self.find(None, "the file has no recorded checksum", ADD_CHECKSUM),
            Some(_) if !unchanged => self.find(None, "the file has changed since it was sealed", RESTORE),
            Some(_) => {}
        }
        let length = path.metadata().at(&path)?.len();
        self.verification.files += 1;
        self.verification.bytes += length;
        let mut members = Members::new(File::open(&path).at(&path)?, path, 0..length)?;
        while let Some(member) = members.next(read_digests) {
            self.verification.records += 1;
            match member {
                Ok((extent, (header, wrong_field))) => {
                    if let Some(name) = wrong_field {
                        self.find(
                            Some(extent.offset),
                            format!("the record does not match its {name}"),
                            if unchanged { AS_WRITTEN } else { RESTORE },
                        );
                    }
                    self.check_index(&header, extent.offset)?;
                }
                Err(Error::Record { offset, problem, .. }) => {
                    self.find(Some(offset), format!("the record is damaged: {problem}"), RESTORE)
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(())
    }

    fn check_index(&mut self, header: &Header, offset: u64) -> Result<()> {
        let Some((url, _)) = ingest::capture_of(header).filter(|_| offset < self.indexed) else { return Ok(()) };
        let location = Location { warc: self.warc.into(), offset };
        let Some(capture) = self.snapshot.history(&url)?.into_iter().find(|capture| capture.location == location)
        else {
            self.find(Some(offset), format!("the capture of {url} is not in the index"), REINDEX);
            return Ok(());
        };
        if header.record_type() == "revisit" && (capture.digest.is_none() || capture.size > 0) {
            let originals = capture
                .digest
                .map_or(Ok(Vec::new()), |digest| self.snapshot.originals(original_key(&digest.to_string())))?;
            if !originals.iter().any(|original| self.archive.folder.read_warc(&original.location.warc).is_ok()) {
                self.find(Some(offset), format!("the revisit of {url} has no original"), IMPORT_ORIGINAL);
            }
        }
        Ok(())
    }
}

/// Reads a record, and gives its header and the name of a digest field that is wrong, if one is.
fn read_digests(record: &mut Record<&mut dyn BufRead>) -> io::Result<(Header, Option<&'static str>)> {
    let header = record.header.clone();
    let mut block = BufReader::new(Digesting::new(record));
    // Writers differ over whether a payload's digest takes in its chunk framing, so either will do.
    let mut payloads: Vec<Digests> = Vec::new();
    if header.record_type() == "response"
        && let Some(head) = read_head(&header, &mut block)?
    {
        let mut framed = BufReader::new(Digesting::new(&mut block));
        if head.is_chunked() {
            payloads.push(Digests::of(payload_of(&head, &mut framed))?);
        }
        payloads.push(framed.into_inner().finish()?);
    }
    let block = [block.into_inner().finish()?];
    let wrong = |name: &str, actual: &[Digests]| {
        let stated = header.fields.get(name).unwrap_or_default();
        !actual.is_empty() && actual.iter().all(|digests| digests.agree_with(&stated) == Some(false))
    };
    let fields =
        [(field::BLOCK_DIGEST, &block[..]), (field::PAYLOAD_DIGEST, &payloads), (field::STRONG_DIGEST, &payloads)];
    let wrong_field = fields.into_iter().find(|(name, actual)| wrong(name, actual)).map(|(name, _)| name);
    Ok((header, wrong_field))
}
