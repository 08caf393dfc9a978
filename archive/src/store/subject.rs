//! Which capture a WARC record is, or is about.

use url::Url;
use yearbook_formats::address::{AddressClass, class};
use yearbook_formats::surt::MAX_URL_BYTES;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field};

use super::transcripts::Reading;

/// The URL and time of a record that is a capture.
pub fn capture_of(header: &Header) -> Option<(Url, Timestamp)> {
    let url = header.lookup_url().filter(|url| url.as_str().len() <= MAX_URL_BYTES)?;
    matches!(&*header.record_type(), "response" | "revisit" | "resource").then_some((url, header.date(field::DATE)?))
}

/// The URL and time of the capture that a record is a rendering of.
pub fn rendering_of(header: &Header) -> Option<(Url, Timestamp)> {
    header.fields.bytes(field::RENDERING).filter(|_| header.record_type() == "conversion")?;
    header.refers_to().filter(|(url, _)| url.as_str().len() <= MAX_URL_BYTES)
}

/// The URL and time of the capture that any record is about. Browsertrix puts `urn:text:` and the like before a page's
/// URL for the text and the screenshots that it takes.
pub fn subject_of(header: &Header) -> Option<(Url, Timestamp)> {
    let derived = || {
        let target = header.fields.get(field::TARGET_URI)?;
        Url::parse(target[target.find(":http")? + 1..].trim_end_matches('>').split('#').next()?)
            .ok()
            .filter(|url| url.as_str().len() <= MAX_URL_BYTES)
    };
    let transcribed =
        || Reading::of(header, false).and(header.refers_to()).filter(|(url, _)| url.as_str().len() <= MAX_URL_BYTES);
    let own = || header.web_url(field::TARGET_URI).or_else(derived).zip(header.date(field::DATE));
    rendering_of(header).or_else(transcribed).or_else(own)
}

/// Whether a record was fetched from a public address, and without credentials.
pub fn is_public(header: &Header) -> bool {
    let field = |name| header.fields.get(name).unwrap_or_default();
    field(field::ADDRESS).parse().is_ok_and(|address| class(address) == AddressClass::Public)
        && field(field::CREDENTIALS).is_empty()
}
