//! The HTTP message in a record's block.

use std::io::{self, BufRead, Read};

use super::{Header, field};
use crate::http::{self, Head};

/// Reads the HTTP head at the start of a block, or makes up the one that is implied.
pub fn read_head(header: &Header, block: &mut impl BufRead) -> io::Result<Option<Head>> {
    Ok(match &*header.record_type() {
        "revisit" => Head::read(block)?.filter(|head| head.status != 304),
        "response" => Some(Head::read(block)?.unwrap_or_else(|| Head::implied(None))),
        _ => Some(Head::implied(header.fields.get(field::CONTENT_TYPE).as_deref())),
    })
}

/// The payload of a record whose head has been read.
pub fn payload_of<'a>(head: &Head, rest: impl BufRead + 'a) -> Box<dyn Read + 'a> {
    if head.is_chunked() { Box::new(http::unchunk(rest)) } else { Box::new(rest) }
}
