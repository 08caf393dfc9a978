//! One record, read from uncompressed bytes.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Take};

use url::Url;

use super::field;
use crate::digest::Sha256;
use crate::error::malformed;
use crate::http::{Fields, post, read_line};
use crate::time::{Period, Timestamp};

/// The version line and the named fields of a record.
#[derive(Clone, Debug)]
pub struct Header {
    /// Such as `WARC/1.1`.
    pub version: Vec<u8>,
    /// In the order in which they stand.
    pub fields: Fields,
}

impl Header {
    /// The URL and the time of the capture that a revisit repeats, or that a conversion was made from.
    pub fn refers_to(&self) -> Option<(Url, Timestamp)> {
        let url = self.web_url(field::REFERS_TO_TARGET_URI).or_else(|| self.web_url(field::TARGET_URI))?;
        Some((url, self.date(field::REFERS_TO_DATE)?))
    }

    /// The value of `WARC-Type`.
    pub fn record_type(&self) -> Cow<'_, str> {
        self.fields.get(field::TYPE).unwrap_or_default()
    }

    /// The URL in a field, if it is one of the web. WARC/1.0 writers disagree about `<>` round it.
    /// Where a writer has added the body of a POST to it, the secrets in that are withheld.
    pub fn web_url(&self, name: &str) -> Option<Url> {
        let mut url = Url::parse(self.fields.get(name)?.trim_start_matches('<').trim_end_matches('>')).ok()?;
        url.set_fragment(None);
        matches!(url.scheme(), "http" | "https").then(|| post::canonical(url))
    }

    /// The URL that the record is indexed under, as far as its header says: its target, or a POST's lookup URL.
    pub fn lookup_url(&self) -> Option<Url> {
        let target = self.web_url(field::TARGET_URI)?;
        let is_its_own = |lookup: &Url| {
            post::target(lookup).is_some_and(|own| own.path() == target.path() && own.origin() == target.origin())
        };
        Some(self.web_url(field::LOOKUP_URI).filter(is_its_own).unwrap_or(target))
    }

    /// `None` if the field is missing or is no date.
    pub fn date(&self, name: &str) -> Option<Timestamp> {
        Period::named(&self.fields.get(name)?).ok().map(|period| period.from)
    }

    /// The SHA-256 that yearbook states of each payload that it records.
    pub fn strong_digest(&self) -> Option<Sha256> {
        Sha256::from_label(&self.fields.get(field::STRONG_DIGEST)?)
    }

    /// A record that continues in other segments is, since those are not joined to it.
    pub fn is_truncated(&self) -> bool {
        self.fields.bytes(field::TRUNCATED).or(self.fields.bytes("WARC-Segment-Number")).is_some()
    }

    /// Whether it is the revisit of a 304.
    pub fn is_not_modified(&self) -> bool {
        self.fields.get(field::PROFILE).is_some_and(|profile| profile.ends_with("not-modified"))
    }

    /// As it is stored, with the blank line after it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.fields.under(&self.version)
    }
}

/// Reading a record gives its block. Its source is one gzip member, so a block that ends early or late is an error.
pub struct Record<R> {
    /// It is read already, and the block is not.
    pub header: Header,
    block: Take<R>,
}

impl<R: BufRead> Record<R> {
    /// Reads the next record's header, or gives `None` at the end of the input.
    pub fn read(mut source: R) -> io::Result<Option<Self>> {
        skip_line_ends(&mut source)?;
        let Some(version) = read_line(&mut source)? else { return Ok(None) };
        if !version.starts_with(b"WARC/") {
            return Err(malformed("no WARC record starts here"));
        }
        let fields = Fields::read(&mut source)?;
        let length = fields.get(field::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        let length = length.ok_or_else(|| malformed("the record has no valid Content-Length"))?;
        Ok(Some(Self { header: Header { version, fields }, block: source.take(length) }))
    }

    /// How much of the block has not been read.
    pub fn remaining(&self) -> u64 {
        self.block.limit()
    }

    /// Passes the rest of the record, which proves it whole.
    pub fn finish(mut self) -> io::Result<()> {
        io::copy(&mut self, &mut io::sink()).map(drop)
    }
}

fn skip_line_ends(source: &mut impl BufRead) -> io::Result<()> {
    while let Some(b'\r' | b'\n') = source.fill_buf()?.first() {
        source.consume(1);
    }
    Ok(())
}

impl<R: BufRead> BufRead for Record<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let expected = self.block.limit() > 0;
        if !expected {
            // Looking past the block brings gzip to its checksum, so damage is never read as a clean end.
            skip_line_ends(self.block.get_mut())?;
            if !self.block.get_mut().fill_buf()?.is_empty() {
                return Err(malformed("the gzip member does not end with its record"));
            }
        }
        match self.block.fill_buf()? {
            [] if expected => Err(malformed("the record is shorter than its Content-Length")),
            bytes => Ok(bytes),
        }
    }

    fn consume(&mut self, count: usize) {
        self.block.consume(count);
    }
}

impl<R: BufRead> Read for Record<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.block.read(buffer)?;
        // The last bytes wait for the checksum: a reader that knows the length would take them as the end.
        if self.remaining() == 0 || count == 0 {
            self.fill_buf()?;
        }
        Ok(count)
    }
}
