//! How a capture was asked for. If another program made it, only its request record shows that.

use std::io::{self, BufRead, Read};

use url::Url;
use yearbook_formats::http::post::MAX_BODY_BYTES;
use yearbook_formats::http::{Fields, read_line, unchunk};
use yearbook_formats::warc::field::CONCURRENT_TO;
use yearbook_formats::warc::{self, Header, Record, field};

use crate::store::capture::Location;
use crate::store::folder::DataFolder;

/// A request record.
pub struct Request {
    header: Header,
    pub location: Location,
    /// It carried a password or a cookie. Any cookie could be a session's.
    pub has_credentials: bool,
    /// Its method is not GET.
    pub is_other_method: bool,
    /// Set for a POST, unless its body is too large or is cut short.
    pub post: Option<Post>,
}

/// What a POST sent.
pub struct Post {
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Request {
    /// `None` for any other record.
    pub fn read(record: &mut Record<impl BufRead>, location: Location) -> io::Result<Option<Self>> {
        if record.header.record_type() != "request" {
            return Ok(None);
        }
        let line = read_line(record)?.unwrap_or_default();
        let method = line.split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_other_method = !method.is_empty() && method.iter().all(u8::is_ascii_uppercase) && method != b"GET";
        let fields = Fields::read(record)?;
        let has_credentials =
            ["Authorization", "Cookie"].iter().any(|name| fields.bytes(name).is_some_and(|value| !value.is_empty()));
        let header = record.header.clone();
        let post = (method == b"POST" && !header.is_truncated()).then(|| Post::read(&fields, record)).flatten();
        Ok(Some(Self { header, location, has_credentials, is_other_method, post }))
    }

    /// The same for the record at a location, if there is one.
    pub fn at(folder: &DataFolder, location: Location) -> Option<Self> {
        Self::read(&mut warc::read_at(folder.read_warc(&location.warc).ok()?.0, location.offset).ok()?, location)
            .ok()?
    }

    fn url(&self) -> Option<Url> {
        self.header.web_url(field::TARGET_URI)
    }

    /// Whether either record names the other.
    fn is_linked_to(&self, response: &Header) -> bool {
        let names = |own: &Header, other: &Header| {
            own.fields.all(CONCURRENT_TO).any(|id| Some(id) == other.fields.get(field::RECORD_ID))
        };
        names(&self.header, response) || names(response, &self.header)
    }
}

impl Post {
    fn read(fields: &Fields, rest: impl BufRead) -> Option<Self> {
        let is_chunked = fields.list("Transfer-Encoding").iter().any(|coding| coding == "chunked");
        let (rest, mut body): (Box<dyn Read>, _) =
            (if is_chunked { Box::new(unchunk(rest)) } else { Box::new(rest) }, Vec::new());
        rest.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body).ok()?;
        let stated = fields.get("Content-Length").and_then(|length| length.parse().ok()).unwrap_or(0);
        let content_type = fields.get("Content-Type").unwrap_or_default().into();
        (stated..=MAX_BODY_BYTES).contains(&body.len()).then_some(Self { content_type, body })
    }
}

/// Finds the request of each response in a file that is read in order. Writers put it before the response or after it.
#[derive(Default)]
pub struct Pairing {
    /// The record before the one that is being read.
    pub last: Option<Request>,
    /// The offset of the request that the last response had.
    claimed: Option<u64>,
}

impl Pairing {
    /// The response's own request, and whether one beside it for its URL had credentials. `next` is where it ends.
    pub fn pair(&mut self, folder: &DataFolder, response: &Header, next: Location) -> (Option<Request>, bool) {
        let (url, beside) = (response.web_url(field::TARGET_URI), [self.last.take(), Request::at(folder, next)]);
        let mut beside = Vec::from_iter(beside.into_iter().flatten().filter(|own| own.url() == url));
        let has_credentials = beside.iter().any(|request| request.has_credentials);
        let is_free = |request: &Request| {
            Some(request.location.offset) != self.claimed
                && [response, &request.header].iter().all(|own| own.fields.bytes(CONCURRENT_TO).is_none())
        };
        let own = beside.iter().position(|own| own.is_linked_to(response)).or_else(|| beside.iter().position(is_free));
        let own = own.map(|position| beside.swap_remove(position));
        self.claimed = own.as_ref().map(|own| own.location.offset);
        (own, has_credentials)
    }
}
