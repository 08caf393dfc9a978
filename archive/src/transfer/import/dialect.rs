//! How a record starts in WARC and in ARC. An ARC record is given the header that it would have in a WARC.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use regex::bytes::Regex;
use yearbook_formats::error::malformed;
use yearbook_formats::http::{Fields, read_line};
use yearbook_formats::time::Period;
use yearbook_formats::warc::{Header, field, record_id_for};

/// The line that starts a record is no longer.
pub const MAX_LINE_BYTES: usize = 16 << 10;

static WARC_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"WARC/[01]\.[0-9]{1,2}\r?\n[A-Za-z-]+:"));
/// The URL, address, date and media type, version 2's further fields, and the length. Old URLs have spaces in them.
static ARC_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^((?:https?|filedesc|dns|ftp|news|whois):[^\n]*?) ([0-9a-fA-F.:]+|-) ([0-9]{12,17}) ([^ \n]*)[^\n]*? ([0-9]+)\r?\n",
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Warc,
    Arc,
}

impl Dialect {
    /// Of the record that some bytes start with.
    pub fn of(start: &[u8]) -> Option<Self> {
        [Self::Warc, Self::Arc].into_iter().find(|dialect| dialect.starts(start).next() == Some(0))
    }

    /// The places in some bytes where a record seems to start.
    pub fn starts(self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        if self == Self::Warc { &WARC_LINE } else { &ARC_LINE }.find_iter(bytes).map(|found| found.start())
    }

    /// What stands between a block and the next record.
    pub fn suffix(self) -> &'static [u8] {
        if self == Self::Warc { b"\r\n\r\n" } else { b"\n" }
    }

    /// Reads a record's header, and returns the length that it states.
    pub fn read_header(self, source: &mut impl BufRead) -> io::Result<(Header, u64)> {
        let line = read_line(source)?.unwrap_or_default();
        let header = match self {
            Self::Warc => Header { version: line, fields: Fields::read(source)? },
            Self::Arc => {
                from_arc(&[&line[..], b"\n"].concat()).ok_or_else(|| malformed("no ARC record starts here"))?
            }
        };
        let length = header.fields.get(field::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        Ok((header, length.ok_or_else(|| malformed("the record has no valid Content-Length"))?))
    }
}

fn from_arc(line: &[u8]) -> Option<Header> {
    let (_, parts) = ARC_LINE.captures(line)?.extract::<5>();
    let [url, address, date, media_type, length] = parts.map(String::from_utf8_lossy);
    let (record_type, content_type) = match url.split(':').next()? {
        "filedesc" => ("warcinfo", "text/plain"),
        "http" | "https" => ("response", "application/http; msgtype=response"),
        _ => ("resource", &*media_type),
    };
    let mut fields = Fields::default();
    fields.push(field::TYPE, record_type);
    // The same for the same record, by which an ARC that comes again in another form is known.
    fields.push(field::RECORD_ID, record_id_for(line));
    fields
        .push(field::DATE, Period::named(&date[..date.len().min(14)]).map_or(date.into(), |period| period.from.iso()));
    if record_type != "warcinfo" {
        fields.push(field::TARGET_URI, url.replace(' ', "%20"));
        fields.push(field::ADDRESS, &*address);
    }
    fields.push(field::CONTENT_TYPE, content_type);
    fields.push(field::CONTENT_LENGTH, &*length);
    Some(Header { version: b"WARC/1.1".into(), fields })
}
