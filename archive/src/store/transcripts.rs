//! The record of what OCR has read in a scan.
//!
//! It is a `conversion` record that refers to one capture, and holds for every capture with the same payload. Of
//! several for one payload, the latest counts.

use std::io::{self, Write};

use yearbook_extract::documents::ocr::Transcript;
use yearbook_formats::digest::Sha1;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field, new_record_id};

use super::capture::Location;
use super::exchange::{opening_fields, write_small};
use super::folder::DataFolder;
use super::payload::Stored;
use crate::error::{Error, Result};

/// What a transcript's header says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// Of the payload that was read.
    pub digest: Sha1,
    /// When it was read, in seconds since 1970. It is never 0, which stands for a scan that is unread.
    pub revision: u32,
}

impl Reading {
    /// `None` for a record that is no transcript.
    pub fn of(header: &Header) -> Option<Self> {
        let source = header.fields.get(field::OCR_SOURCE).filter(|_| header.record_type() == "conversion")?;
        header.refers_to()?;
        Some(Self { digest: Sha1::from_label(&source)?, revision: revision_at(header.date(field::DATE)?) })
    }
}

/// That of a transcript which is made at a time.
pub fn revision_at(time: Timestamp) -> u32 {
    time.0.clamp(1, u32::MAX.into()) as u32
}

/// Writes the transcript of a capture's payload.
pub fn write(capture: &Header, reading: Reading, transcript: &Transcript, out: &mut impl Write) -> io::Result<()> {
    let mut fields = opening_fields("conversion", &new_record_id(), Timestamp(reading.revision.into()));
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
