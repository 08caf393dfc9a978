//! Takes off the gzip that a request asked for, so that the payload is the same as it would have been without.
//!
//! A server that compresses on the fly may send other bytes for the same page each time. Stored as sent, they would
//! defeat deduplication, and would match no earlier capture and no takedown.

use std::io::{self, Read, Write};

use flate2::read::MultiGzDecoder;
use yearbook_archive::store::spool::{Spool, SpooledBody};
use yearbook_formats::http::Head;

/// Bounds the work that a few kilobytes can cause. A larger body is requested without compression.
const MAX_INFLATED_BYTES: u64 = 64 << 20;
/// The fields that are untrue of the inflated body.
const ABOUT_THE_GZIP: [&str; 5] = ["Content-Encoding", "Content-MD5", "Content-Digest", "Repr-Digest", "Digest"];
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// Whether a response has a content encoding.
pub fn is_encoded(head: &Head) -> bool {
    head.fields.list("Content-Encoding").iter().any(|coding| coding != "identity")
}

/// Inflates a body into `plain`, and makes its head agree. `None` if it is anything but 1 flawless layer of gzip round
/// at most `max_bytes`. An error is the spool's.
pub fn inflated(
    head: &mut Head,
    body: &mut SpooledBody,
    mut plain: Spool,
    max_bytes: u64,
) -> io::Result<Option<SpooledBody>> {
    if head.fields.list("Content-Encoding") != ["gzip"] {
        return Ok(None);
    }
    let (mut content, mut piece) = (MultiGzDecoder::new(body.reader()?), [0; 32 << 10]);
    loop {
        let Ok(length) = content.read(&mut piece) else { return Ok(None) };
        // A program and its server may each have compressed it.
        let has_another_layer = plain.length() == 0 && piece[..length].starts_with(&GZIP_SIGNATURE);
        if has_another_layer || plain.length() + length as u64 > max_bytes.min(MAX_INFLATED_BYTES) {
            return Ok(None);
        }
        if length == 0 {
            ABOUT_THE_GZIP.iter().for_each(|name| head.fields.rename(name, &format!("X-Crawler-{name}")));
            return Ok(Some(plain.finish()));
        }
        plain.write_all(&piece[..length])?;
    }
}
