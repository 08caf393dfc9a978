//! From a place in a WARC to the HTTP head and payload that stand there.

use std::io::Read;

use yearbook_formats::http::{self, Head};
use yearbook_formats::warc::{self, Header, read_head};

use super::capture::Location;
use super::folder::DataFolder;
use crate::error::{Error, Result};

/// What a capture answered with.
pub struct Message {
    /// Its own or, for a revisit that has none, an earlier capture's.
    pub head: Head,
    /// As it was sent: without chunk framing, and with its content encoding. Damage ends it with an error.
    pub payload: Box<dyn Read + Send>,
}

/// A payload from some place on.
pub struct PayloadEnd {
    /// How many of its bytes are left out.
    pub start: u64,
    /// Damage ends them with an error.
    pub bytes: Box<dyn Read + Send>,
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

    /// The end of a record's payload, from as shortly before a place in it as can be. `None` if the record can only be
    /// read from its start.
    pub fn enter(folder: &DataFolder, location: &Location, place: u64) -> Result<Option<PayloadEnd>> {
        let (file, path) = folder.read_warc(&location.warc)?;
        let enter = || {
            let mut record = warc::read_at(file.try_clone()?, location.offset)?;
            let (header, block) = (record.header.clone(), record.remaining());
            if read_head(&header, &mut record)?.is_none_or(|head| head.is_chunked()) {
                return Ok(None);
            }
            let head = block - record.remaining();
            let entered = warc::enter(file, location.offset, block, head + place)?;
            Ok(entered
                .and_then(|(start, rest)| Some(PayloadEnd { start: start.checked_sub(head)?, bytes: Box::new(rest) })))
        };
        enter().map_err(|cause| Error::reading(&path, location.offset, cause))
    }
}
