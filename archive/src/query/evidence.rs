//! What proves a capture: where its bytes lie, what its record says, and whether the two still agree.

use yearbook_formats::digest::{Digests, Sha256};
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field};

pub use super::proof::Proof;
use crate::access::view::View;
use crate::error::Result;
use crate::index::scans::StoredTranscript;
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::payload::Stored;
use crate::store::transcripts::Standing;

/// A larger payload is not read for the sake of one page view.
const MAX_CHECKED_BYTES: u64 = 256_000_000;

/// What proves a capture.
pub struct Evidence {
    /// The capture's own.
    pub record: RecordEvidence,
    /// For a revisit, the record that holds the payload. It may be another URL's, which is therefore not named. One of a
    /// restricted collection is not given.
    pub original: Option<RecordEvidence>,
    /// Of the payload: as its record states it, or else as it was just computed.
    pub sha256: Option<Sha256>,
    /// Whether the payload still has its digests.
    pub check: Check,
    /// The server's. The public sees it only where it is a public one.
    pub address: Option<String>,
    /// The id of the crawl, if it was made here.
    pub crawl: Option<String>,
    /// `verified` or `unverified`.
    pub certificate: Option<String>,
    /// The version and cipher suite, if the server could be reached only with legacy TLS.
    pub legacy_tls: Option<String>,
    /// Of the text that OCR has read in it, if it has been through OCR.
    pub ocr: Option<OcrEvidence>,
    /// From the earliest timestamp that covers it. There is none if its payload fails the check.
    pub proof: Option<Proof>,
    /// Its file has been timestamped, but the capture as it is now is not among those that were.
    pub fails_its_timestamp: bool,
}

/// Where a capture's text from OCR comes from. Its record may name another URL with the same payload, which is not given.
pub struct OcrEvidence {
    /// The program and its languages.
    pub engine: String,
    /// It came with an import, so the program and the time are only what its record claims.
    pub is_imported: bool,
    /// When it was read.
    pub time: Timestamp,
    /// The record that holds the text.
    pub record: RecordEvidence,
}

/// Where a record is, and what identifies it.
pub struct RecordEvidence {
    /// Its file and offset.
    pub location: Location,
    /// `None` if the record cannot be read.
    pub id: Option<String>,
    /// The SHA-256 of the whole file, once it is sealed.
    pub checksum: Option<String>,
}

/// What came of reading the payload again.
#[derive(Debug, PartialEq)]
pub enum Check {
    /// It has the digests that were recorded.
    Agrees,
    /// It was not read.
    TooLarge,
    /// It does not, for this reason.
    Fails(String),
}

/// From the earliest timestamp that covers a capture as it is now.
pub fn proof(view: &View, capture: &Capture) -> Result<Option<Proof>> {
    super::proof::proof(view.records(), capture)
}

/// Reads the capture's payload again, unless that is very large.
pub fn evidence(view: &View, capture: &Capture) -> Result<Evidence> {
    let header = view.records().header(capture).ok();
    let value = |header: Option<&Header>, name| header?.fields.get(name).map(String::from);
    let record = |location: Location, header: Option<&Header>| {
        let checksum = view.records().checksum(&location.warc)?;
        Result::<_>::Ok(RecordEvidence { id: value(header, field::RECORD_ID), checksum, location })
    };
    let original = match &header {
        Some(header) if capture.kind == RecordType::Revisit => view.records().original(capture, header)?,
        _ => None,
    };
    let stated = header.iter().chain(original.iter().map(|(_, stored)| &stored.header)).find_map(Header::strong_digest);
    let is_open = |(_, stored): &(Location, Stored)| {
        !stored.header.fields.get(field::COLLECTION).is_some_and(|collection| view.is_closed(&collection))
    };
    let computed = (capture.size <= MAX_CHECKED_BYTES).then(|| {
        Digests::of(view.records().open(capture).map_err(|error| error.to_string())?.payload)
            .map_err(|error| error.to_string())
    });
    let check = match &computed {
        _ if capture.corrupt => Check::Fails("its record came with digests that its bytes do not match".into()),
        None => Check::TooLarge,
        Some(Ok(now)) if Some(now.sha1) == capture.digest && stated.is_none_or(|own| own == now.sha256) => {
            Check::Agrees
        }
        Some(Ok(_)) => Check::Fails("its bytes have other digests than were recorded".into()),
        Some(Err(_)) => Check::Fails("its record is damaged or missing".into()),
    };
    let ocr = |StoredTranscript { reading, location, header, transcript }| {
        let (time, record) = (reading.revision.time(), record(location, Some(&header))?);
        Result::<_>::Ok(OcrEvidence {
            engine: transcript.engine,
            is_imported: reading.revision.is(Standing::Imported),
            time,
            record,
        })
    };
    let proof = if matches!(check, Check::Fails(_)) { None } else { proof(view, capture)? };
    Ok(Evidence {
        fails_its_timestamp: super::proof::contradicts_its_timestamp(view.records(), capture)?,
        proof,
        ocr: view.records().transcript(capture)?.map(ocr).transpose()?,
        record: record(capture.location.clone(), header.as_ref())?,
        original: original
            .filter(is_open)
            .map(|(location, Stored { header, .. })| record(location, Some(&header)))
            .transpose()?,
        sha256: stated.or_else(|| Some(computed?.ok().filter(|_| check == Check::Agrees)?.sha256)),
        check,
        address: value(header.as_ref(), field::ADDRESS).filter(|_| capture.is_public || !view.is_public()),
        crawl: value(header.as_ref(), field::CRAWL),
        certificate: value(header.as_ref(), field::CERTIFICATE),
        legacy_tls: value(header.as_ref(), field::LEGACY_TLS),
    })
}
