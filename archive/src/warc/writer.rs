//! Writes one record as one gzip member.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

pub fn new_record_id() -> String {
    format!("<{}>", uuid::Uuid::new_v4().urn())
}

/// `header` is whole, with its empty line, and states the length of `block`.
pub fn write_member(out: impl Write, header: &[u8], mut block: impl Read) -> io::Result<()> {
    let mut member = GzEncoder::new(out, Compression::default());
    member.write_all(header)?;
    io::copy(&mut block, &mut member)?;
    member.write_all(b"\r\n\r\n")?;
    member.finish()?.flush()
}
