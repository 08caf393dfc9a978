//! Finds the versions that have scanned pages, and the [transcripts](crate::store::transcripts) of their payloads.
//!
//! A transcript is indexed by itself, under the digest of its payload, so the two can arrive in any order. A scan's
//! version is made with the best transcript that the index has, and is made again when a better one comes. The hash
//! of its text stays the same, so OCR is no change to histories, and none to takedowns.

use tantivy::{DocId, TantivyDocument};
use yearbook_extract::documents::ocr::Transcript;
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::warc::Header;

use super::version::Version;
use super::{FIELDS, Segment, Snapshot};
use crate::error::Result;
use crate::store::capture::Location;
use crate::store::folder::DataFolder;
use crate::store::transcripts::{self, Reading, Revision};

/// What the terms start with, in the field of [notes](super::notes).
const SCAN: char = '?';
const TRANSCRIPT: char = '!';

/// A version that has scanned pages.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    /// Its payload, and the transcript that it was made with.
    pub reading: Reading,
    /// How many of its pages are scans.
    pub pages: u64,
}

/// A transcript that has been read from its record.
pub struct StoredTranscript {
    pub reading: Reading,
    pub location: Location,
    pub header: Header,
    pub transcript: Transcript,
}

impl Scan {
    /// Adds the words of a transcript to a version that has scanned pages, and gives it an id that only this payload
    /// with this transcript has. The high half of the id, which stands for the text, is not changed.
    pub(super) fn of(version: &mut Version, digest: Sha1, stored: Option<StoredTranscript>) -> Self {
        stored.iter().for_each(|stored| stored.transcript.apply_to(&mut version.text));
        let revision = stored.map_or(Revision::UNREAD, |stored| stored.reading.revision);
        version.id ^= fingerprint(&[&digest.0, &revision.0.to_le_bytes(), version.text.body.as_bytes()]) >> 32;
        let pages = version.text.pages.iter().filter(|page| page.is_scan).count() as u64;
        Self { reading: Reading { digest, revision }, pages }
    }

    /// Lets its version's document be found.
    pub(super) fn describe(self, document: &mut TantivyDocument) {
        let Self { reading: Reading { digest, revision: Revision(revision) }, pages } = self;
        document.add_text(FIELDS.notes, format!("{SCAN}{digest} {revision} {pages}"));
    }

    fn of_term(term: &[u8]) -> Option<Self> {
        let (start, pages) = str::from_utf8(term).ok()?.rsplit_once(' ')?;
        Some(Self { reading: reading_of_term(start.as_bytes())?, pages: pages.parse().ok()? })
    }
}

/// Makes a transcript's document of a companion's.
pub(super) fn describe_transcript(document: &mut TantivyDocument, Reading { digest, revision }: Reading) {
    document.add_text(FIELDS.notes, format!("{TRANSCRIPT}{digest} {}", revision.0));
}

fn reading_of_term(term: &[u8]) -> Option<Reading> {
    let (digest, revision) = str::from_utf8(term.get(1..)?).ok()?.split_once(' ')?;
    Some(Reading { digest: Sha1::from_label(digest)?, revision: Revision(revision.parse().ok()?) })
}

fn prefix(start: char, digest: Option<Sha1>) -> String {
    digest.map_or(start.into(), |digest| format!("{start}{digest} "))
}

impl Snapshot {
    /// The versions with scanned pages, of one payload or of all. Those that no capture has any more are among them.
    pub fn scans(&self, digest: Option<Sha1>) -> Result<Vec<(Scan, &Segment, DocId)>> {
        let mut scans = Vec::new();
        for segment in self.segments() {
            segment.each_under(FIELDS.notes, &prefix(SCAN, digest), |term, documents| {
                let scan = Scan::of_term(term);
                scans.extend(documents.into_iter().filter_map(|document| Some((scan?, segment, document))));
            })?;
        }
        Ok(scans)
    }

    /// The transcripts of one payload or of all, the highest revision first.
    pub fn transcripts(&self, digest: Option<Sha1>) -> Result<Vec<(Reading, Location)>> {
        let mut found = Vec::new();
        for segment in self.segments() {
            segment.each_under(FIELDS.notes, &prefix(TRANSCRIPT, digest), |term, documents| {
                let reading = reading_of_term(term);
                found.extend(documents.into_iter().filter_map(|own| Some((reading?, segment.location(own)))));
            })?;
        }
        found.sort_by(|a, b| (b.0.revision, &b.1).cmp(&(a.0.revision, &a.1)));
        Ok(found)
    }

    /// The best transcript of a payload that is wanted and can be read.
    pub fn transcript(
        &self,
        folder: &DataFolder,
        digest: Sha1,
        is_wanted: impl Fn(Revision) -> bool,
    ) -> Result<Option<StoredTranscript>> {
        let mut wanted = self.transcripts(Some(digest))?.into_iter().filter(|(own, _)| is_wanted(own.revision));
        Ok(wanted.find_map(|(reading, location)| {
            let (header, transcript) = transcripts::read(folder, &location).ok()?;
            Some(StoredTranscript { reading, location, header, transcript })
        }))
    }
}
