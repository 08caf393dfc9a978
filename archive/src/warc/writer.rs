//! Writes one record as one gzip member.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::Digest;

pub fn new_record_id() -> String {
    format!("<{}>", uuid::Uuid::new_v4().urn())
}

/// The same id for the same bytes.
pub fn record_id_for(bytes: &[u8]) -> String {
    let hash = sha2::Sha256::digest(bytes);
    format!("<{}>", uuid::Builder::from_custom_bytes(std::array::from_fn(|byte| hash[byte])).into_uuid().urn())
}

/// `header` is whole, with its empty line, and states the length of `block`.
pub fn write_member(out: impl Write, header: &[u8], mut block: impl Read) -> io::Result<()> {
    let mut member = GzEncoder::new(out, Compression::default());
    member.write_all(header)?;
    io::copy(&mut block, &mut member)?;
    member.write_all(b"\r\n\r\n")?;
    member.finish()?.flush()
}
