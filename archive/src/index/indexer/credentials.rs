//! Whether another program fetched a capture as someone who had signed in. Only its request record shows that.

use std::io::{self, BufRead};

use url::Url;
use yearbook_formats::http::{Fields, read_line};
use yearbook_formats::warc::{self, Record, field};

use crate::store::capture::Location;
use crate::store::folder::DataFolder;

/// The URL of a request record that carried a password or a cookie. Any cookie could be a session's.
pub fn sent_for(record: &mut Record<impl BufRead>) -> io::Result<Option<Url>> {
    // Our own records say so themselves.
    if record.header.record_type() != "request" || record.header.fields.bytes(field::CRAWL).is_some() {
        return Ok(None);
    }
    read_line(record)?;
    let fields = Fields::read(record)?;
    let has_some =
        ["Authorization", "Cookie"].iter().any(|name| fields.bytes(name).is_some_and(|value| !value.is_empty()));
    Ok(record.header.web_url(field::TARGET_URI).filter(|_| has_some))
}

/// The same for the record at a place, if there is one.
pub fn sent_at(folder: &DataFolder, Location { warc, offset }: &Location) -> Option<Url> {
    sent_for(&mut warc::read_at(folder.read_warc(warc).ok()?.0, *offset).ok()?).ok()?
}
