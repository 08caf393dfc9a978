//! Copies the intact records of one WARC or ARC into a new file, with one gzip member for each.
//!
//! A member that is such a record already is copied as it is, so a well-formed file is kept byte for byte.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::Url;
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field, write_member};

use super::browsertrix::holder_of_note;
use super::chunks::{Chunk, Chunks};
use super::records::{ChunkRecords, FoundRecord, IntactRecord};
use crate::access::rules::InForce;
use crate::error::{At, Result};
use crate::index::indexer::Indexer;
use crate::index::unfiltered::Unfiltered;
use crate::store::capture::Capture;
use crate::store::subject::capture_of;
use crate::store::transcripts::{Reading, Revision};

/// Of one file's errors, so many are listed and the rest are counted.
const MAX_ERRORS: usize = 1000;
const MAX_HISTORIES: usize = 1000;

/// What was wrong with a record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordError {
    /// In a compressed file, of the member.
    pub offset: u64,
    /// How far into what that member and the next decompress to.
    pub within: u64,
    /// What is wrong, as a phrase.
    pub problem: String,
    /// The record was imported all the same.
    pub is_kept: bool,
}

impl fmt::Display for RecordError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = if self.within > 0 { format!(" (and {} uncompressed bytes)", self.within) } else { String::new() };
        write!(
            out,
            "offset {}{within}: {}; {}",
            self.offset,
            self.problem,
            if self.is_kept { "kept" } else { "skipped" }
        )
    }
}

/// What one file held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportCounts {
    /// How many were copied.
    pub records: u64,
    /// How many of those are captures.
    pub captures: u64,
    /// Those of them that a rule erases.
    pub erased: u64,
    /// Records with content that is no capture of a web URL.
    pub other_content: u64,
    /// Records of what OCR has read.
    #[serde(skip)]
    pub transcripts: u64,
    /// Captures that the archive had already.
    pub held: u64,
    /// The files that it had them in.
    pub held_in: BTreeSet<String>,
    /// How many could not be read.
    #[serde(rename = "left_out")]
    pub skipped: u64,
    /// The first of them, in order.
    #[serde(rename = "faults")]
    pub errors: Vec<RecordError>,
}

pub struct Converter<'a> {
    /// For reading records.
    pub view: &'a Unfiltered,
    /// It knows all that the archive holds, the files before this one too.
    pub indexer: &'a Indexer,
    pub rules: Option<&'a InForce>,
    /// The name that the new file is to have. What is indexed under it does not count as held.
    pub warc: &'a str,
}

impl Converter<'_> {
    pub fn convert(&self, source: &Path) -> Result<(NamedTempFile, ImportCounts)> {
        let (spool, mut draft, mut counts) =
            (self.view.folder.spool(), self.view.folder.draft()?, ImportCounts::default());
        let (mut chunks, mut out) = (Chunks::open(source, &self.view.folder)?, BufWriter::new(draft.as_file_mut()));
        let (mut dialect, mut held_url, mut held_id, mut known) = (None, None, String::new(), Known::default());
        while let Some(Chunk { bytes, members, is_one_member, damage, doubtful_from }) = chunks.next()? {
            let position = |at| members.as_ref().map_or((at, 0), |members| (members.start, at));
            let (mut records, errors_before) = (ChunkRecords::new(bytes, doubtful_from).at(source)?, counts.skipped);
            while let Some(FoundRecord { offset, record }) = records.next(&mut dialect).at(source)? {
                let IntactRecord { header, block, corrected, is_the_whole } = match record {
                    Ok(intact) => intact,
                    Err(problem) => {
                        counts.note(position(offset), problem, false);
                        continue;
                    }
                };
                if let Some(stated) = corrected {
                    counts.note(
                        position(offset),
                        format!(
                            "the record states {stated} bytes and has {}, which was corrected",
                            block.end - block.start
                        ),
                        true,
                    );
                }
                let (url, kind) = (header.web_url(field::TARGET_URI), header.record_type());
                if let Some((url, time)) = capture_of(&header) {
                    let payload = (kind != "revisit").then(|| records.payload(&header, &block).ok()).flatten();
                    if payload.is_some_and(|(_, agrees)| !agrees) {
                        counts.note(position(offset), "the payload does not match its digest".into(), true);
                    }
                    let holder = self.holder(&mut known, &header, (&url, time), payload.map(|(digest, _)| digest));
                    *if holder.is_some() { &mut counts.held } else { &mut counts.captures } += 1;
                    let erases = |rules: &InForce| rules.erases(&url, time) && !rules.holds(&url);
                    counts.erased += u64::from(holder.is_none() && self.rules.is_some_and(erases));
                    held_url = header.web_url(field::TARGET_URI).filter(|_| holder.is_some());
                    held_id = header.fields.get(field::RECORD_ID).unwrap_or_default().into_owned();
                    counts.held_in.extend(holder);
                } else if let Some(reading) = Reading::of(&header, true) {
                    let is_as_late = |own: Revision| own >= reading.revision && own.time() >= reading.revision.time();
                    let held = self.view.snapshot.transcript(&self.view.folder, reading.digest, is_as_late)?;
                    if let Some(held) = held.filter(|own| *own.location.warc != *self.warc) {
                        counts.held_in.insert(held.location.warc.to_string());
                        continue;
                    }
                    counts.transcripts += 1;
                    // It is kept though its capture is held.
                    held_url = None;
                } else if let Some(holder) = holder_of_note(self.view, &header).filter(|own| own != self.warc) {
                    counts.held_in.insert(holder);
                    continue;
                } else if matches!(&*kind, "response" | "resource" | "conversion") {
                    let is_a_lookup =
                        header.fields.get(field::TARGET_URI).is_some_and(|target| target.contains("dns:"));
                    counts.other_content += u64::from(!is_a_lookup && (url.is_none() || url != held_url));
                }
                // The request and the metadata that follow a capture go with it. A request that does not name it may be
                // that of the next answer, which would without it pass for a GET's.
                let is_its_own = kind != "request" || header.fields.all(field::CONCURRENT_TO).any(|id| id == held_id);
                if url.is_some() && url == held_url && is_its_own {
                    continue;
                }
                counts.records += 1;
                match members.as_ref().filter(|_| is_the_whole && is_one_member && damage.is_none()) {
                    Some(member) => chunks.copy(member, &mut out),
                    None => records.read(&block).and_then(|block| write_member(&mut out, &header.to_bytes(), block)),
                }
                .at(&spool)?;
            }
            if let Some(cause) = damage.filter(|_| counts.skipped == errors_before) {
                counts.note(position(0), format!("the {} data is damaged ({cause})", chunks.compression()), false);
            }
        }
        out.flush().at(&spool)?;
        drop(out);
        Ok((draft, counts))
    }

    /// The file in which the archive has this very record with this payload, and can read it.
    fn holder(
        &self,
        known: &mut Known,
        header: &Header,
        (url, time): (&Url, Timestamp),
        payload: Option<Sha1>,
    ) -> Option<String> {
        let id = header.fields.bytes(field::RECORD_ID)?;
        let own =
            [id, url.as_str().as_bytes(), &time.0.to_le_bytes(), payload.as_ref().map_or(&[], |digest| &digest.0)];
        if !known.in_this_file.insert(fingerprint(&own)) {
            return Some(self.warc.into());
        }
        if known.histories.len() > MAX_HISTORIES {
            known.histories.clear();
        }
        let history =
            known.histories.entry(url.clone()).or_insert_with(|| self.indexer.history(url).unwrap_or_default());
        let is_it = |capture: &&Capture| {
            *capture.location.warc != *self.warc
                && self.view.records.header(capture).is_ok_and(|held| held.fields.bytes(field::RECORD_ID) == Some(id))
                && (payload.is_none() || (capture.digest == payload && self.view.records.can_read(capture)))
        };
        let same_time = history[history.partition_point(|capture| capture.time < time)..]
            .iter()
            .take_while(|capture| capture.time == time);
        same_time.map(Capture::as_recorded).find(is_it).map(|capture| capture.location.warc.to_string())
    }
}

/// What has been met and looked up, for one file.
#[derive(Default)]
struct Known {
    in_this_file: HashSet<u64>,
    histories: HashMap<Url, Vec<Capture>>,
}

impl ImportCounts {
    fn note(&mut self, (offset, within): (u64, u64), problem: String, is_kept: bool) {
        self.skipped += u64::from(!is_kept);
        if self.errors.len() < if is_kept { MAX_ERRORS / 10 } else { MAX_ERRORS } {
            self.errors.push(RecordError { offset, within, problem, is_kept });
        }
    }
}
