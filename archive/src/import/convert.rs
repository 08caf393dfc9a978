//! Copies the sound records of one WARC or ARC into a new file, with one gzip member for each.
//!
//! A member that is such a record already is copied as it is, so a well-formed file is kept byte for byte.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::records::{Found, Records, Sound};
use super::stretches::{Stretch, Stretches};
use crate::ingest::capture_of;
use crate::warc::{Header, field, write_member};
use crate::{At, DataFolder, Result, View};

/// Of one file's faults, so many are told and the rest are counted.
const MAX_FAULTS: usize = 1000;

/// A record that was left out, or that was mended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// In a gzipped file, of the member.
    pub offset: u64,
    /// How far into what that member and the next decompress to.
    pub within: u64,
    pub problem: String,
    pub is_mended: bool,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = if self.within > 0 { format!(" (and {} uncompressed bytes)", self.within) } else { String::new() };
        write!(
            out,
            "offset {}{within}: {}; {}",
            self.offset,
            self.problem,
            if self.is_mended { "mended" } else { "left out" }
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub records: u64,
    pub captures: u64,
    /// Captures that the archive had already.
    pub held: u64,
    /// The files that it had them in.
    pub held_in: BTreeSet<String>,
    pub left_out: u64,
    pub faults: Vec<Fault>,
}

pub struct Converter<'a> {
    pub folder: &'a DataFolder,
    /// All that the archive holds.
    pub view: &'a View,
    /// The name that the new file is to have. What is indexed under it does not count as held.
    pub warc: &'a str,
}

impl Converter<'_> {
    pub fn convert(&self, source: &Path) -> Result<(NamedTempFile, Tally)> {
        let (spool, mut draft, mut tally) = (self.folder.spool(), self.folder.draft()?, Tally::default());
        let (mut stretches, mut out) = (Stretches::open(source, self.folder)?, BufWriter::new(draft.as_file_mut()));
        let (mut dialect, mut held_url) = (None, None);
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
                        format!("the record states {stated} bytes and has {}", block.end - block.start),
                        true,
                    );
                }
                // The request and the metadata that follow a capture go with it.
                let (url, is_capture) = (header.web_url(field::TARGET_URI), capture_of(&header).is_some());
                if is_capture {
                    let holder = self.holder(&header);
                    held_url = url.clone().filter(|_| holder.is_some());
                    tally.held_in.extend(holder);
                    *if held_url.is_some() { &mut tally.held } else { &mut tally.captures } += 1;
                }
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

    /// The file in which the archive has this very record, and can read it.
    fn holder(&self, header: &Header) -> Option<String> {
        let (url, time) = capture_of(header)?;
        let id = header.fields.bytes(field::RECORD_ID);
        let is_it = |capture: &&crate::Capture| {
            let same =
                self.view.header(capture).is_ok_and(|held| id.is_some() && held.fields.bytes(field::RECORD_ID) == id);
            let is_whole =
                || self.view.open(capture).is_ok_and(|mut held| io::copy(&mut held.payload, &mut io::sink()).is_ok());
            same && (header.record_type() == "revisit" || is_whole())
        };
        let history = self.view.history(&url).unwrap_or_default();
        history
            .iter()
            .filter(|capture| capture.time == time && *capture.location.warc != *self.warc)
            .find(is_it)
            .map(|capture| capture.location.warc.to_string())
    }
}

impl Tally {
    fn note(&mut self, (offset, within): (u64, u64), problem: String, is_mended: bool) {
        self.left_out += u64::from(!is_mended);
        if self.faults.len() < if is_mended { MAX_FAULTS / 10 } else { MAX_FAULTS } {
            self.faults.push(Fault { offset, within, problem, is_mended });
        }
    }
}
