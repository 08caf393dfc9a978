//! The records that one request and its answer become. docs/reference/formats.md lists their fields.

use std::borrow::Cow;
use std::io::{self, Read, Seek, Write};
use std::net::IpAddr;

use url::{Position, Url};
use yearbook_formats::digest::{Sha1, Sha256, sha1_of};
use yearbook_formats::http::post::{self, Secrecy};
use yearbook_formats::http::{Fields, Head};
use yearbook_formats::product::SOFTWARE;
use yearbook_formats::time::{Clock, Timestamp, zone};
use yearbook_formats::warc::{Header, field, new_record_id, write_checked_member, write_member};

use super::capture::Location;
use super::spool::SpooledBody;

const VERSION: &[u8] = b"WARC/1.1";
const REQUEST_TYPE: &str = "application/http; msgtype=request";

/// Which crawl a record belongs to.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// Its id.
    pub crawl: String,
    /// The name of its collection.
    pub collection: String,
    /// It dates the files and the renderings that the crawl writes.
    pub clock: Clock,
}

/// Why a body is not whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truncation {
    /// It was larger than the crawl allows.
    Length,
    /// It took longer than the crawl allows.
    Time,
    /// The connection ended early.
    Disconnect,
}

impl Truncation {
    /// The value of `WARC-Truncated`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Length => "length",
            Self::Time => "time",
            Self::Disconnect => "disconnect",
        }
    }
}

/// A request with its response, ready to be recorded.
pub struct Exchange {
    /// What was requested. For a POST, it is the real URL.
    pub url: Url,
    /// When the request began.
    pub time: Timestamp,
    /// The server's, if it is known.
    pub address: Option<IpAddr>,
    /// Such as `GET / HTTP/1.1`.
    pub request_line: String,
    /// As it is to be stored: the caller withholds the values that are secret.
    pub request: Fields,
    /// Empty for a GET.
    pub request_body: Vec<u8>,
    /// The response's.
    pub head: Head,
    /// Without chunk framing.
    pub body: SpooledBody,
    /// `None` if the body is whole.
    pub truncation: Option<Truncation>,
    /// `None` over plain http.
    pub certificate_verified: Option<bool>,
    /// The version and cipher suite, if the server could be reached only with legacy TLS.
    pub legacy_tls: Option<String>,
    /// The messages travelled in HTTP/2, though they are stored in the syntax of HTTP/1.1.
    pub is_http2: bool,
    /// How many links lie between it and a seed, if the crawl came to it from one.
    pub hops: Option<u32>,
    /// The request carried a password or a secret header, so the world may not see the same.
    pub with_credentials: bool,
}

/// What a revisit says of its original.
#[derive(Clone, Debug)]
pub(super) struct Referent {
    pub location: Location,
    pub record_id: String,
    pub url: String,
    pub date: String,
    pub sha1: Sha1,
    pub sha256: Sha256,
}

impl Referent {
    pub fn of(location: Location, header: &Header, sha1: Sha1, sha256: Sha256) -> Option<Self> {
        let value = |name| header.fields.get(name).map(String::from);
        let url = original_uri(header)?;
        Some(Self { location, record_id: value(field::RECORD_ID)?, url, date: value(field::DATE)?, sha1, sha256 })
    }
}

/// How a revisit names the URL of a response. pywb looks that up in its index, where a POST has its body in its URL.
pub(crate) fn original_uri(response: &Header) -> Option<String> {
    let names = [field::PYWB_URI, field::LOOKUP_URI, field::TARGET_URI];
    Some(names.into_iter().find_map(|name| response.fields.get(name))?.trim_matches(['<', '>']).into())
}

impl Exchange {
    /// The URL that its capture is indexed under: that of a GET, or the lookup URL of a POST.
    pub fn lookup_url(&self) -> Url {
        match self.is_a_post() {
            true => post::lookup_url(&self.url, &self.request_type(), &self.request_body),
            false => self.url.clone(),
        }
    }

    /// `None` if it is the lookup URL, or would hold a secret.
    fn pywb_url(&self) -> Option<Url> {
        let lookup = self.is_a_post().then(|| self.lookup_url()).filter(|url| post::secrecy(url) < Secrecy::Token)?;
        let url = post::peers::pywb_url(self.url.as_str(), &self.request_type(), &self.request_body);
        url.parse().ok().filter(|url| *url != lookup)
    }

    fn is_a_post(&self) -> bool {
        self.request_line.starts_with("POST ")
    }

    fn request_type(&self) -> Cow<'_, str> {
        self.request.get("Content-Type").unwrap_or_default()
    }

    /// Writes the response record and then its request, and returns how a revisit would name the response. Its
    /// location is left for the caller to fill in.
    pub(super) fn write_in_full(
        &mut self,
        provenance: &Provenance,
        out: &mut (impl Write + Seek),
    ) -> io::Result<Referent> {
        let (id, digests, head) = (new_record_id(), self.body.digests, self.stored_head());
        let mut fields = self.capture_fields("response", &id, provenance, digests.sha1, digests.sha256);
        if let Some(truncation) = self.truncation {
            fields.push(field::TRUNCATED, truncation.as_str());
        }
        let block_digest = sha1_of(head.chain(self.body.reader()?))?;
        let length = head.len() as u64 + digests.length;
        let header = close(fields, "application/http; msgtype=response", block_digest, length);
        write_checked_member(&mut *out, &header, length, head.chain(self.body.reader()?))?;

        self.write_request(&id, provenance, out)?;
        Ok(Referent {
            location: Location::default(),
            record_id: id,
            url: self.pywb_url().unwrap_or_else(|| self.lookup_url()).into(),
            date: self.time.iso(),
            sha1: digests.sha1,
            sha256: digests.sha256,
        })
    }

    pub(super) fn write_as_revisit(
        &self,
        provenance: &Provenance,
        original: &Referent,
        out: &mut impl Write,
    ) -> io::Result<()> {
        // pywb replays a stored 304 head as an empty 304, so that profile's block stays empty.
        let (profile, block) = match self.head.status {
            304 => (field::NOT_MODIFIED, Vec::new()),
            _ => (field::IDENTICAL_PAYLOAD, self.stored_head()),
        };
        let id = new_record_id();
        let mut fields = self.capture_fields("revisit", &id, provenance, original.sha1, original.sha256);
        fields.push(field::PROFILE, profile);
        fields.push(field::REFERS_TO, &original.record_id);
        fields.push(field::REFERS_TO_TARGET_URI, &original.url);
        fields.push(field::REFERS_TO_DATE, &original.date);
        write_small(out, fields, "application/http; msgtype=response", &block)?;
        // Other programs know a POST only by its request.
        if self.is_a_post() { self.write_request(&id, provenance, out) } else { Ok(()) }
    }

    fn write_request(&self, response_id: &str, provenance: &Provenance, out: &mut impl Write) -> io::Result<()> {
        let mut fields = self.common_fields("request", &new_record_id(), provenance);
        fields.push(field::CONCURRENT_TO, response_id);
        let mut request = self.request.clone();
        if self.is_a_post() {
            request.set("content-length", self.request_body.len().to_string());
        }
        let block = [&request.under(self.request_line.as_bytes())[..], &self.request_body].concat();
        write_small(out, fields, REQUEST_TYPE, &block)
    }

    fn common_fields(&self, record_type: &str, id: &str, provenance: &Provenance) -> Fields {
        let mut fields = opening_fields(record_type, id, self.time);
        fields.push(field::TARGET_URI, self.url.as_str());
        fields.push(field::CRAWL, &provenance.crawl);
        fields.push(field::COLLECTION, &provenance.collection);
        if self.is_http2 {
            fields.push(field::PROTOCOL, "h2");
        }
        fields
    }

    fn capture_fields(
        &self,
        record_type: &str,
        id: &str,
        provenance: &Provenance,
        sha1: Sha1,
        sha256: Sha256,
    ) -> Fields {
        let mut fields = self.common_fields(record_type, id, provenance);
        if self.is_a_post() {
            fields.push(field::LOOKUP_URI, self.lookup_url().as_str());
        }
        if let Some(url) = self.pywb_url() {
            fields.push(field::PYWB_URI, url.as_str());
        }
        if let Some(address) = self.address {
            fields.push(field::ADDRESS, address.to_string());
        }
        if let Some(verified) = self.certificate_verified {
            fields.push(field::CERTIFICATE, if verified { "verified" } else { "unverified" });
        }
        if let Some(description) = &self.legacy_tls {
            fields.push(field::LEGACY_TLS, description);
        }
        if self.with_credentials {
            fields.push(field::CREDENTIALS, "sent");
        }
        if let Some(hops) = self.hops {
            fields.push(field::HOPS, hops.to_string());
        }
        fields.push(field::ZONE, zone());
        fields.push(field::PAYLOAD_DIGEST, sha1.to_string());
        fields.push(field::STRONG_DIGEST, sha256.to_string());
        fields
    }

    fn stored_head(&self) -> Vec<u8> {
        self.head.above_a_body_of(self.body.digests.length)
    }
}

/// Without `html`, it records that the page could not be read.
pub(crate) fn write_rendering(
    capture: &Header,
    html: Option<&str>,
    time: Timestamp,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut fields = opening_fields("conversion", &new_record_id(), time);
    let same = [field::TARGET_URI, field::CRAWL, field::COLLECTION].map(|name| (name, name));
    for (name, source) in
        same.into_iter().chain([(field::REFERS_TO, field::RECORD_ID), (field::REFERS_TO_DATE, field::DATE)])
    {
        if let Some(value) = capture.fields.bytes(source) {
            fields.push(name, value);
        }
    }
    fields.push(field::RENDERING, "dom");
    if html.is_none() {
        fields.push(field::TRUNCATED, "unspecified");
    }
    write_small(out, fields, "text/html; charset=utf-8", html.unwrap_or_default().as_bytes())
}

/// Writes the request for a response to a POST, with no header that could be a secret.
pub(crate) fn write_bare_post(
    (url, time): (&Url, Timestamp),
    response_id: &[u8],
    content_type: &str,
    body: &[u8],
    out: &mut impl Write,
) -> io::Result<()> {
    let mut fields = opening_fields("request", &new_record_id(), time);
    fields.push(field::TARGET_URI, url.as_str());
    fields.push(field::CONCURRENT_TO, response_id);
    let mut request = Fields::default();
    request.push("Host", &url[Position::BeforeHost..Position::AfterPort]);
    if !content_type.is_empty() {
        request.push("Content-Type", content_type);
    }
    request.push("Content-Length", body.len().to_string());
    let line = format!("POST {} HTTP/1.1", &url[Position::BeforePath..]);
    write_small(out, fields, REQUEST_TYPE, &[&request.under(line.as_bytes()), body].concat())
}

pub(crate) fn write_warcinfo(warc: &str, time: Timestamp, out: &mut impl Write) -> io::Result<()> {
    let mut fields = opening_fields("warcinfo", &new_record_id(), time);
    fields.push("WARC-Filename", warc);
    let block = format!(
        "software: {SOFTWARE}\r\n\
         format: WARC File Format 1.1\r\n\
         conformsTo: https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/\r\n\
         description: HTTP header names have lost their letter case. Bodies are stored without chunk framing, under a \
         Content-Length that agrees with them; a field that would disagree has X-Crawler- before its name. \
         The values of secret request headers are withheld.\r\n"
    );
    write_small(out, fields, "application/warc-fields", block.as_bytes())
}

pub(super) fn opening_fields(record_type: &str, id: &str, time: Timestamp) -> Fields {
    let mut fields = Fields::default();
    fields.push(field::TYPE, record_type);
    fields.push(field::RECORD_ID, id);
    fields.push(field::DATE, time.iso());
    fields
}

fn close(mut fields: Fields, content_type: &str, block_digest: Sha1, length: u64) -> Vec<u8> {
    if length > 0 {
        fields.push(field::BLOCK_DIGEST, block_digest.to_string());
        fields.push(field::CONTENT_TYPE, content_type);
    }
    fields.push(field::CONTENT_LENGTH, length.to_string());
    fields.under(VERSION)
}

pub(super) fn write_small(out: &mut impl Write, fields: Fields, content_type: &str, block: &[u8]) -> io::Result<()> {
    write_member(out, &close(fields, content_type, sha1_of(block)?, block.len() as u64), block)
}
