//! The record of what OCR has read in a scan.
//!
//! It is a `conversion` record that refers to one capture, and holds for every capture with the same payload. Of
//! several for one payload, the one with the highest [`Revision`] counts.

use std::io::{self, Write};

use yearbook_extract::documents::ocr::Transcript;
use yearbook_formats::digest::Sha1;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field, new_record_id};

use super::capture::{Capture, Location};
use super::exchange::{opening_fields, write_small};
use super::folder::DataFolder;
use super::names::is_imported;
use super::payload::Stored;
use crate::error::{Error, Result};

/// What a transcript's header says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Of the payload that was read.
    pub digest: Sha1,
    /// Never [`Revision::UNREAD`].
    pub revision: Revision,
}

/// How far a transcript can be relied on, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has some pages of a file that is still being read, and serves only to resume that.
    Part,
    /// It came with an import, so anyone may have written it.
    Imported,
    /// This archive has read it.
    Own,
}

/// Ranks the transcripts of a payload by their standing, and then by when they say they were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub(crate) u64);

impl Revision {
    /// That of a scan without a transcript.
    pub const UNREAD: Self = Self(0);

    /// That of a transcript which is made at a time.
    pub fn new(standing: Standing, time: Timestamp) -> Self {
        Self(((standing as u64) << u32::BITS) | time.0.clamp(1, u32::MAX.into()) as u64)
    }

    /// When it was read.
    pub fn time(self) -> Timestamp {
        Timestamp((self.0 as u32).into())
    }

    /// Whether it has this standing.
    pub fn is(self, standing: Standing) -> bool {
        self == Self::new(standing, self.time())
    }

    /// Whether a capture may have its words. No import puts words into what this archive has captured itself.
    pub fn holds_for(self, capture: &Capture) -> bool {
        self.is(Standing::Own) || (self.is(Standing::Imported) && is_imported(&capture.location.warc))
    }
}

impl Reading {
    /// `None` for a record that is no transcript.
    pub fn of(header: &Header, is_imported: bool) -> Option<Self> {
        let source = header.fields.get(field::OCR_SOURCE).filter(|_| header.record_type() == "conversion")?;
        header.refers_to()?;
        let standing = match header.fields.bytes(field::OCR_PART) {
            Some(_) => Standing::Part,
            None if is_imported => Standing::Imported,
            None => Standing::Own,
        };
        Some(Self { digest: Sha1::from_label(&source)?, revision: Revision::new(standing, header.date(field::DATE)?) })
    }
}

/// Writes the transcript of a capture's payload. `part` is its [`field::OCR_PART`], if it is one.
pub fn write(
    capture: &Header,
    reading: Reading,
    part: Option<&str>,
    transcript: &Transcript,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut fields = opening_fields("conversion", &new_record_id(), reading.revision.time());
    for (name, source) in [
        (field::TARGET_URI, field::TARGET_URI),
        (field::REFERS_TO, field::RECORD_ID),
        (field::REFERS_TO_DATE, field::DATE),
    ] {
        if let Some(value) = capture.fields.get(source) {
            fields.push(name, if name == field::TARGET_URI { value.trim_matches(['<', '>']) } else { &value });
        }
    }
    fields.push(field::OCR, &transcript.engine);
    fields.push(field::OCR_SOURCE, reading.digest.to_string());
    if let Some(part) = part {
        fields.push(field::OCR_PART, part);
    }
    write_small(out, fields, "text/plain; charset=utf-8", transcript.to_plain_text().as_bytes())
}

/// The transcript at a place, with its record's header.
pub fn read(folder: &DataFolder, location: &Location) -> Result<(Header, Transcript)> {
    let Stored { header, payload, .. } = Stored::open(folder, location)?;
    let transcript = Transcript::read(header.fields.get(field::OCR).unwrap_or_default().into(), payload);
    Ok((
        header,
        transcript.map_err(|cause| Error::reading(&folder.sealed_path(&location.warc), location.offset, cause))?,
    ))
}
