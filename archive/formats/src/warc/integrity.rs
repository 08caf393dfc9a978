//! Holds a record against the digests that it states.
//!
//! Its payload digest decides, with or without chunk framing, and its block digest if it has no other. Writers differ over
//! what the digest of an encoded payload is of, so there a block digest that agrees is enough.

use std::io::{self, BufRead, BufReader, Read};

use super::block::read_head;
use crate::digest::{Digesting, Digests, Matching};
use crate::http::{self, Head};
use crate::warc::{Header, field};

/// A record that has been read to its end.
pub struct Checked {
    /// Its own, or the one that is implied.
    pub head: Head,
    /// Without chunk framing.
    pub payload: Digests,
    /// Its bytes are not those that its writer digested.
    pub corrupt: bool,
}

/// Reads the block of a record that has a payload. `look` may read as much of that as it likes.
pub fn check<T>(
    header: &Header,
    block: impl BufRead,
    look: impl FnOnce(&Head, &mut dyn Read) -> T,
) -> io::Result<(Checked, T)> {
    let stated = |name| header.fields.get(name).unwrap_or_default();
    let mut block = BufReader::new(Matching::new(block, &stated(field::BLOCK_DIGEST)));
    let head = read_head(header, &mut block)?.unwrap_or_else(|| Head::implied(None));
    let mut framed = Digesting::new(&mut block);
    let (plain, seen) = if head.is_chunked() {
        let mut plain = Digesting::new(http::unchunk(BufReader::new(&mut framed)));
        let seen = look(&head, &mut plain);
        (Some(plain.finish()?), seen)
    } else {
        (None, look(&head, &mut framed))
    };
    let framed = framed.finish()?;
    let payload = plain.unwrap_or(framed);
    let of_payload = |name| Some(payload.agree_with(&stated(name))? || framed.agree_with(&stated(name))?);
    let is_encoded = head.is_chunked() || head.fields.bytes("Content-Encoding").is_some();
    let agrees =
        match (of_payload(field::STRONG_DIGEST).or(of_payload(field::PAYLOAD_DIGEST)), block.into_inner().finish()?) {
            (Some(false), Some(true)) => is_encoded,
            (payload, block) => payload.or(block).unwrap_or(true),
        };
    // A truncated record may state the digests of the whole.
    let corrupt = !agrees && !header.is_truncated();
    Ok((Checked { head, payload, corrupt }, seen))
}
