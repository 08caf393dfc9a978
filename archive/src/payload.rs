//! From a place in a WARC to the HTTP head and payload that stand there.

use std::io::{self, BufRead, Read};

use crate::http::{self, Head};
use crate::warc::{self, Header, field};
use crate::{DataFolder, Error, Location, Result};

/// What a capture answered with.
pub struct Message {
    pub head: Head,
    /// As it was sent: without chunk framing, and with its content encoding. Damage ends it with an error.
    pub payload: Box<dyn Read + Send>,
}

/// A record, opened as far as its payload.
pub(crate) struct Stored {
    pub header: Header,
    /// `None` for a revisit that has no head of its own to show.
    pub head: Option<Head>,
    pub payload: Box<dyn Read + Send>,
}

impl Stored {
    pub fn open(folder: &DataFolder, location: &Location) -> Result<Self> {
        let (file, path) = folder.read_warc(&location.warc)?;
        let open = || {
            let mut record = warc::read_at(file, location.offset)?;
            let header = record.header.clone();
            let head = read_head(&header, &mut record)?;
            let chunked = head.as_ref().is_some_and(Head::is_chunked);
            let payload: Box<dyn Read + Send> =
                if chunked { Box::new(http::unchunk(record)) } else { Box::new(record) };
            Ok(Self { header, head, payload })
        };
        open().map_err(|cause| Error::reading(&path, location.offset, cause))
    }
}

/// Reads the HTTP head at the start of a block, or makes up the one that is implied.
pub(crate) fn read_head(header: &Header, block: &mut impl BufRead) -> io::Result<Option<Head>> {
    Ok(match &*header.record_type() {
        "revisit" => Head::read(block)?.filter(|head| head.status != 304),
        "response" => Some(Head::read(block)?.unwrap_or_else(|| Head::implied(None))),
        _ => Some(Head::implied(header.fields.get(field::CONTENT_TYPE).as_deref())),
    })
}

/// The payload of a record whose head has been read.
pub(crate) fn payload_of<'a>(head: &Head, rest: impl BufRead + 'a) -> Box<dyn Read + 'a> {
    if head.is_chunked() { Box::new(http::unchunk(rest)) } else { Box::new(rest) }
}
