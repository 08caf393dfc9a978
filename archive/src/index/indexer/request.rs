//! How another program asked for a capture. Only its request record shows that.

use std::io::{self, BufRead};

use url::Url;
use yearbook_formats::http::{Fields, read_line};
use yearbook_formats::warc::{self, Header, Record, field};

use crate::store::capture::Location;
use crate::store::folder::DataFolder;

const CONCURRENT_TO: &str = "WARC-Concurrent-To";

/// A request record that another program wrote. Our own responses say for themselves how they were fetched.
pub struct Request {
    header: Header,
    /// It carried a password or a cookie. Any cookie could be a session's.
    pub has_credentials: bool,
    /// Its method is not GET.
    pub is_other_method: bool,
}

impl Request {
    /// `None` for any other record.
    pub fn read(record: &mut Record<impl BufRead>) -> io::Result<Option<Self>> {
        if record.header.record_type() != "request" || record.header.fields.bytes(field::CRAWL).is_some() {
            return Ok(None);
        }
        let line = read_line(record)?.unwrap_or_default();
        let method = line.split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_other_method = !method.is_empty() && method.iter().all(u8::is_ascii_uppercase) && method != b"GET";
        let fields = Fields::read(record)?;
        let has_credentials =
            ["Authorization", "Cookie"].iter().any(|name| fields.bytes(name).is_some_and(|value| !value.is_empty()));
        Ok(Some(Self { header: record.header.clone(), has_credentials, is_other_method }))
    }

    /// The same for the record at a location, if there is one.
    pub fn at(folder: &DataFolder, Location { warc, offset }: &Location) -> Option<Self> {
        Self::read(&mut warc::read_at(folder.read_warc(warc).ok()?.0, *offset).ok()?).ok()?
    }

    pub fn is_for(&self, url: &Url) -> bool {
        self.header.web_url(field::TARGET_URI).as_ref() == Some(url)
    }

    /// Whether either record names the other.
    fn is_linked_to(&self, response: &Header) -> bool {
        let names = |own: &Header, other: &Header| {
            own.fields.all(CONCURRENT_TO).any(|id| Some(id) == other.fields.get(field::RECORD_ID))
        };
        names(&self.header, response) || names(response, &self.header)
    }
}

/// Of the requests for the same URL just before and just after a response, whether its own had another method than GET.
/// Where the records do not name each other and the two disagree, the response counts as the page.
pub fn had_another_method(response: &Header, beside: &[Request]) -> bool {
    match beside.iter().find(|request| request.is_linked_to(response)) {
        Some(own) => own.is_other_method,
        None => {
            let mut unlinked =
                beside.iter().filter(|request| request.header.fields.bytes(CONCURRENT_TO).is_none()).peekable();
            response.fields.bytes(CONCURRENT_TO).is_none()
                && unlinked.peek().is_some()
                && unlinked.all(|request| request.is_other_method)
        }
    }
}
