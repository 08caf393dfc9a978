//! Copies the sound records of one WARC or ARC into a new file, with one gzip member for each.
//!
//! A member that is such a record already is copied as it is, so a well-formed file is kept byte for byte.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::Url;

use super::records::{Found, Records, Sound};
use super::stretches::{Stretch, Stretches};
use crate::digest::fingerprint;
use crate::ingest::{Indexer, capture_of};
use crate::warc::{Header, field, write_member};
use crate::{At, Capture, InForce, Result, Sha1, Timestamp, View};

/// Of one file's faults, so many are told and the rest are counted.
const MAX_FAULTS: usize = 1000;
const MAX_HISTORIES: usize = 1000;

/// What was wrong with a record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// In a gzipped file, of the member.
    pub offset: u64,
    /// How far into what that member and the next decompress to.
    pub within: u64,
    pub problem: String,
    pub is_kept: bool,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = if self.within > 0 { format!(" (and {} uncompressed bytes)", self.within) } else { String::new() };
        write!(
            out,
            "offset {}{within}: {}; {}",
            self.offset,
            self.problem,
            if self.is_kept { "kept" } else { "left out" }
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub records: u64,
    pub captures: u64,
    /// Those of them that a rule erases.
    pub erased: u64,
    /// Records with content that is no capture of a web URL.
    pub other_content: u64,
    /// Captures that the archive had already.
    pub held: u64,
    /// The files that it had them in.
    pub held_in: BTreeSet<String>,
    pub left_out: u64,
    pub faults: Vec<Fault>,
}

pub struct Converter<'a> {
    /// For reading records.
    pub view: &'a View,
    /// It knows all that the archive holds, the files before this one too.
    pub indexer: &'a Indexer,
    pub rules: Option<&'a InForce>,
    /// The name that the new file is to have. What is indexed under it does not count as held.
    pub warc: &'a str,
}

impl Converter<'_> {
    pub fn convert(&self, source: &Path) -> Result<(NamedTempFile, Tally)> {
        let (spool, mut draft, mut tally) = (self.view.folder.spool(), self.view.folder.draft()?, Tally::default());
        let (mut stretches, mut out) =
            (Stretches::open(source, &self.view.folder)?, BufWriter::new(draft.as_file_mut()));
        let (mut dialect, mut held_url, mut known) = (None, None, Known::default());
        while let Some(Stretch { bytes, members, is_one_member, damage, doubtful_from }) = stretches.next()? {
            let place = |at| members.as_ref().map_or((at, 0), |members| (members.start, at));
            let (mut records, faults_before) = (Records::new(bytes, doubtful_from).at(source)?, tally.left_out);
            while let Some(Found { offset, record }) = records.next(&mut dialect).at(source)? {
                let Sound { header, block, mended, is_the_whole } = match record {
                    Ok(sound) => sound,
                    Err(problem) => {
                        tally.note(place(offset), problem, false);
                        continue;
                    }
                };
                if let Some(stated) = mended {
                    tally.note(
                        place(offset),
                        format!(
                            "the record states {stated} bytes and has {}, which is mended",
                            block.end - block.start
                        ),
                        true,
                    );
                }
                let (url, kind) = (header.web_url(field::TARGET_URI), header.record_type());
                if let Some((url, time)) = capture_of(&header) {
                    let payload = (kind != "revisit").then(|| records.payload(&header, &block).ok()).flatten();
                    if payload.is_some_and(|(_, agrees)| !agrees) {
                        tally.note(place(offset), "the payload does not match its digest".into(), true);
                    }
                    let holder = self.holder(&mut known, &header, (&url, time), payload.map(|(digest, _)| digest));
                    *if holder.is_some() { &mut tally.held } else { &mut tally.captures } += 1;
                    tally.erased +=
                        u64::from(holder.is_none() && self.rules.is_some_and(|rules| rules.erases(&url, time)));
                    held_url = holder.is_some().then_some(url);
                    tally.held_in.extend(holder);
                } else if matches!(&*kind, "response" | "resource" | "conversion") {
                    let is_a_lookup =
                        header.fields.get(field::TARGET_URI).is_some_and(|target| target.contains("dns:"));
                    tally.other_content += u64::from(!is_a_lookup && (url.is_none() || url != held_url));
                }
                // The request and the metadata that follow a capture go with it.
                if url.is_some() && url == held_url {
                    continue;
                }
                tally.records += 1;
                match members.as_ref().filter(|_| is_the_whole && is_one_member && damage.is_none()) {
                    Some(member) => stretches.copy(member, &mut out),
                    None => records.read(&block).and_then(|block| write_member(&mut out, &header.to_bytes(), block)),
                }
                .at(&spool)?;
            }
            if let Some(cause) = damage.filter(|_| tally.left_out == faults_before) {
                tally.note(place(0), format!("the gzip data is damaged ({cause})"), false);
            }
        }
        out.flush().at(&spool)?;
        drop(out);
        Ok((draft, tally))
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
                && self.view.header(capture).is_ok_and(|held| held.fields.bytes(field::RECORD_ID) == Some(id))
                && (payload.is_none() || (capture.digest == payload && self.view.can_read(capture)))
        };
        let mut same_time = history[history.partition_point(|capture| capture.time < time)..]
            .iter()
            .take_while(|capture| capture.time == time);
        same_time.find(is_it).map(|capture| capture.location.warc.to_string())
    }
}

/// What has been met and looked up, for one file.
#[derive(Default)]
struct Known {
    in_this_file: HashSet<u64>,
    histories: HashMap<Url, Vec<Capture>>,
}

impl Tally {
    fn note(&mut self, (offset, within): (u64, u64), problem: String, is_kept: bool) {
        self.left_out += u64::from(!is_kept);
        if self.faults.len() < if is_kept { MAX_FAULTS / 10 } else { MAX_FAULTS } {
            self.faults.push(Fault { offset, within, problem, is_kept });
        }
    }
}
