//! Verifies one file: its checksum, its records' digests, its revisits' originals, and the index against it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};

use url::Url;
use yearbook_formats::digest::{Digesting, Digests, Sha1};
use yearbook_formats::error::ReadError;
use yearbook_formats::warc::{Header, Members, Record, field, payload_of, read_head};

use super::rows::{DocumentRanges, Rows};
use super::{FixityFinding, Remedy, Verification};
use crate::access::rules::RuleBook;
use crate::error::{At, Error, Result};
use crate::index::{Snapshot, original_key};
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::checksums;
use crate::store::folder::DataFolder;
use crate::store::names::is_imported;
use crate::store::subject::capture_of;

/// So many payloads and captures are remembered.
const MAX_REMEMBERED: usize = 100_000;

/// What one file's check spares the next.
#[derive(Default)]
pub struct Cache {
    pub ranges: DocumentRanges,
    /// The payloads whose originals are there.
    held: HashSet<Sha1>,
    /// The histories that had to be read.
    histories: HashMap<Url, HashMap<Location, Capture>>,
    remembered: usize,
}

pub struct FileCheck<'a> {
    pub folder: &'a DataFolder,
    pub rules: &'a RuleBook,
    pub snapshot: &'a Snapshot,
    pub warc: &'a str,
    pub rows: Rows<'a>,
    pub cache: &'a mut Cache,
    pub indexed: u64,
    /// How many captures the index has of it, less those that were met.
    pub unmet: u64,
    pub verification: &'a mut Verification,
}

impl FileCheck<'_> {
    fn find(&mut self, offset: Option<u64>, problem: impl Into<String>, remedy: Remedy) {
        self.verification.findings.push(FixityFinding {
            warc: self.warc.into(),
            offset,
            problem: problem.into(),
            remedy,
        });
    }

    pub fn run(mut self, recorded: Option<&String>) -> Result<()> {
        let path = self.folder.sealed_path(self.warc);
        let checksum = match checksums::of_file(&path) {
            Ok(checksum) => checksum,
            Err(Error::Io { cause, .. }) => {
                let missing = cause.kind() == io::ErrorKind::NotFound;
                self.find(
                    None,
                    if missing { "the file is missing".into() } else { format!("the file cannot be read: {cause}") },
                    Remedy::Restore,
                );
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let unchanged = recorded == Some(&checksum);
        match recorded {
            None => self.find(None, "the file has no recorded checksum", Remedy::AddChecksum),
            Some(_) if !unchanged => self.find(None, "the file has changed since it was sealed", Remedy::Restore),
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
                    match wrong_field {
                        // The file is as it came in, so its writer stated the digest wrongly, as wget does for revisits.
                        Some(_) if unchanged && (is_imported(self.warc) || header.strong_digest().is_none()) => {
                            self.verification.misstated += 1
                        }
                        Some(name) => self.find(
                            Some(extent.offset),
                            format!("the record does not match its {name}"),
                            Remedy::Restore,
                        ),
                        None => {}
                    }
                    self.check_index(&header, extent.offset)?;
                }
                Err(ReadError::Record { offset, problem, .. }) => {
                    self.find(Some(offset), format!("the record is damaged: {problem}"), Remedy::Restore)
                }
                Err(error) => return Err(error.into()),
            }
        }
        if unchanged && self.unmet > 0 {
            self.find(None, format!("the index has {} more captures than the file", self.unmet), Remedy::Rebuild);
        }
        Ok(())
    }

    fn check_index(&mut self, header: &Header, offset: u64) -> Result<()> {
        let Some((url, _)) = capture_of(header).filter(|_| offset < self.indexed) else { return Ok(()) };
        let row = match self.rows.capture(&url, offset)? {
            // The record of another program's POST does not say what it is indexed under.
            None => self.in_its_history(&url, &Location { warc: self.warc.into(), offset })?.filter(Capture::is_post),
            row => row,
        };
        let Some(mut capture) = row else {
            self.find(Some(offset), format!("the capture of {url} is not in the index"), Remedy::Rebuild);
            return Ok(());
        };
        self.unmet = self.unmet.saturating_sub(1);
        if self.cache.remembered > MAX_REMEMBERED && !self.cache.histories.contains_key(&url) {
            (self.cache.held, self.cache.histories, self.cache.remembered) = Default::default();
        }
        if !self.has_its_text(&capture)? || self.lacks_an_original(&capture)? {
            capture = self.in_its_history(&url, &capture.location)?.unwrap_or(capture);
        }
        if !self.has_its_text(&capture)? {
            self.find(Some(offset), format!("the text of {url} is not in the index"), Remedy::Rebuild);
        }
        let rules = self.rules;
        let is_erased = || {
            header.refers_to().is_some_and(|(url, time)| rules.in_force().is_ok_and(|rules| rules.erases(&url, time)))
        };
        if self.lacks_an_original(&capture)? && !is_erased() {
            self.find(Some(offset), format!("the revisit of {url} has no original"), Remedy::ImportOriginal);
        }
        Ok(())
    }

    fn has_its_text(&self, capture: &Capture) -> Result<bool> {
        let Some(id) = capture.version else { return Ok(true) };
        Ok(self.snapshot.version(id)?.is_some() && self.snapshot.spans.covers(id, capture.time))
    }

    /// A rendering, or a revisit that was resolved late, makes a capture differ from the row beside its file's others.
    fn in_its_history(&mut self, url: &Url, location: &Location) -> Result<Option<Capture>> {
        if !self.cache.histories.contains_key(url) {
            let history = [self.snapshot.history(url)?, self.snapshot.posts_to(url)?].concat();
            self.cache.remembered += history.len();
            let by_location = history.into_iter().map(|capture| (capture.location.clone(), capture));
            self.cache.histories.insert(url.clone(), by_location.collect());
        }
        Ok(self.cache.histories[url].get(location).cloned())
    }

    fn lacks_an_original(&mut self, capture: &Capture) -> Result<bool> {
        let capture = capture.as_recorded();
        if capture.kind != RecordType::Revisit || (capture.digest.is_some() && capture.size == 0) {
            return Ok(false);
        }
        let Some(digest) = capture.digest else { return Ok(true) };
        if !self.cache.held.contains(&digest) {
            let originals = self.snapshot.originals(original_key(&digest.to_string()))?;
            let is_there = originals.iter().any(|original| self.folder.read_warc(&original.location.warc).is_ok());
            self.cache.held.extend(is_there.then_some(digest));
            self.cache.remembered += 1;
        }
        Ok(!self.cache.held.contains(&digest))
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
