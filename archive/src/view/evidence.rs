//! What proves a capture: where its bytes lie, what its record says, and whether the two still agree.

use super::View;
use crate::custody::checksums;
use crate::payload::Stored;
use crate::warc::{Header, field};
use crate::{Capture, Digests, Kind, Location, Result, Sha256};

/// A larger payload is not read for the sake of one page view.
const MAX_CHECKED_BYTES: u64 = 256_000_000;

pub struct Evidence {
    pub record: RecordEvidence,
    /// For a revisit, the record that holds the payload. It may be another URL's, which is therefore not named.
    pub original: Option<RecordEvidence>,
    /// Of the payload: as its record states it, or else as it was just computed.
    pub sha256: Option<Sha256>,
    pub check: Check,
    /// The server's. The public is told it only where it is a public one.
    pub address: Option<String>,
    pub crawl: Option<String>,
    /// `verified` or `unverified`.
    pub certificate: Option<String>,
}

pub struct RecordEvidence {
    pub location: Location,
    /// `None` if the record cannot be read.
    pub id: Option<String>,
    /// The SHA-256 of the whole file, once it is sealed.
    pub checksum: Option<String>,
}

/// What came of reading the payload again.
#[derive(Debug, PartialEq)]
pub enum Check {
    Agrees,
    TooLarge,
    Fails(String),
}

impl View {
    /// SHA-1 can collide, so where both records state a SHA-256, that must agree too.
    pub fn have_the_same_bytes(&self, a: &Capture, b: &Capture) -> bool {
        let strong = |capture| self.header(capture).ok()?.strong_digest();
        a.digest.is_some() && a.digest == b.digest && strong(a).zip(strong(b)).is_none_or(|(a, b)| a == b)
    }

    pub fn evidence(&self, capture: &Capture) -> Result<Evidence> {
        let (checksums, header) = (checksums::all(&self.folder)?, self.header(capture).ok());
        let value = |header: Option<&Header>, name| header?.fields.get(name).map(String::from);
        let record = |location: Location, header: Option<&Header>| RecordEvidence {
            id: value(header, field::RECORD_ID),
            checksum: checksums.by_name.get(&*location.warc).cloned(),
            location,
        };
        let original = match &header {
            Some(header) if capture.kind == Kind::Revisit => self.original(capture, header)?,
            _ => None,
        };
        let stated =
            header.iter().chain(original.iter().map(|(_, stored)| &stored.header)).find_map(Header::strong_digest);
        let computed = (capture.size <= MAX_CHECKED_BYTES).then(|| {
            Digests::of(self.open(capture).map_err(|fault| fault.to_string())?.payload)
                .map_err(|fault| fault.to_string())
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
        Ok(Evidence {
            record: record(capture.location.clone(), header.as_ref()),
            original: original.map(|(location, Stored { header, .. })| record(location, Some(&header))),
            sha256: stated.or_else(|| Some(computed?.ok().filter(|_| check == Check::Agrees)?.sha256)),
            check,
            address: value(header.as_ref(), field::ADDRESS).filter(|_| capture.is_public || !self.is_public),
            crawl: value(header.as_ref(), field::CRAWL),
            certificate: value(header.as_ref(), field::CERTIFICATE),
        })
    }
}
