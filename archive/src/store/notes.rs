//! Notes: what a browser saw of a page, kept as Browsertrix keeps it. Each is a `resource` record whose URI is
//! `urn:KIND:` and then the URL that the browser was sent to.

use std::io::{self, Read, Write};

use serde_json::{Map, Value, json};
use url::Url;
use yearbook_formats::digest::sha1_of;
use yearbook_formats::http::post;
use yearbook_formats::surt::MAX_URL_BYTES;
use yearbook_formats::warc::{Header, field, new_record_id};

use super::exchange::{opening_fields, write_small};
use super::subject::capture_of;

/// No more is read of a list of what a page loaded. It is room for 100,000 URLs.
const MAX_LIST_BYTES: u64 = 32 << 20;

/// What a note holds. Screenshots are in the order in which they are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteKind {
    /// A screenshot of the window.
    View,
    /// A small one.
    Thumbnail,
    /// One of the whole page.
    FullPage,
    /// A screenshot of the window as the archive replayed the page.
    ReplayView,
    /// The page's text.
    Text,
    /// The list of what the page loaded.
    PageInfo,
    /// Anything else, which is taken to show the page too.
    Other,
}

/// Of several names for a kind, the first is written.
const NAMES: [(NoteKind, &str); 9] = [
    (NoteKind::View, "view"),
    (NoteKind::Thumbnail, "thumbnail"),
    (NoteKind::FullPage, "fullPage"),
    (NoteKind::FullPage, "fullPageFinal"),
    (NoteKind::ReplayView, "replayView"),
    (NoteKind::Text, "text"),
    (NoteKind::Text, "textFinal"),
    (NoteKind::PageInfo, "pageinfo"),
    (NoteKind::Other, "other"),
];

impl NoteKind {
    /// `None` for a record that is no note.
    pub fn of(header: &Header) -> Option<Self> {
        let target = header.fields.get(field::TARGET_URI).filter(|_| header.record_type() == "resource")?;
        Some(Self::named(target.trim_start_matches('<').strip_prefix("urn:")?.split_once(":http")?.0))
    }

    /// By the word after `urn:`.
    pub fn named(name: &str) -> Self {
        NAMES.iter().find(|(_, own)| *own == name).map_or(Self::Other, |(kind, _)| *kind)
    }

    /// The word after `urn:`.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(kind, _)| *kind == self).map_or("", |(_, name)| name)
    }

    /// Whether it holds a picture.
    pub fn is_a_screenshot(self) -> bool {
        self <= Self::ReplayView
    }
}

/// A URL that a page loaded.
pub struct Loaded {
    pub url: Url,
    /// Empty if the list does not say.
    pub media_type: String,
}

/// What a [`NoteKind::PageInfo`] lists. Nothing, if it is not of that form.
pub fn read_list(block: impl Read) -> io::Result<Vec<Loaded>> {
    let info = parse_list(block)?;
    let loaded = |(url, about): (&String, &Value)| {
        let url = Url::parse(url.split('#').next()?).ok()?;
        (matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES)
            .then(|| Loaded { url, media_type: about["mime"].as_str().unwrap_or_default().into() })
    };
    Ok(info["urls"].as_object().into_iter().flatten().filter_map(loaded).collect())
}

/// Writes a list again under its own name, date and id, without the secrets of requests.
pub fn copy_list(header: &Header, block: impl Read, out: &mut impl Write) -> io::Result<()> {
    let own = |name| header.fields.get(name).ok_or(io::ErrorKind::InvalidData);
    let time = header.date(field::DATE).ok_or(io::ErrorKind::InvalidData)?;
    let id = own(field::RECORD_ID).map_or_else(|_| new_record_id(), String::from);
    let mut fields = opening_fields("resource", &id, time);
    fields.push(field::TARGET_URI, own(field::TARGET_URI)?.trim_matches(['<', '>']));
    write_small(out, fields, "application/json", parse_list(block)?.to_string().as_bytes())
}

/// The JSON, without the secrets of requests.
fn parse_list(block: impl Read) -> io::Result<Value> {
    let mut json = Vec::new();
    block.take(MAX_LIST_BYTES).read_to_end(&mut json)?;
    let mut info: Value = serde_json::from_slice(&json).unwrap_or_default();
    if let Some(Value::Object(urls)) = info.get_mut("urls") {
        // Browsertrix lists a POST with its body in its URL, and that may hold a password.
        let safe = |url: String| -> String {
            url.parse().map_or_else(|_| url.split('?').take(1).collect(), |url| post::canonical(url).into())
        };
        *urls = std::mem::take(urls).into_iter().map(|(url, about)| (safe(url), about)).collect();
    }
    Ok(info)
}

/// Writes the list of what a capture's page loaded.
pub fn write_list<'a>(capture: &Header, loaded: impl Iterator<Item = &'a Url>, out: &mut impl Write) -> io::Result<()> {
    let (url, time) = capture_of(capture).ok_or(io::ErrorKind::InvalidInput)?;
    let urls: Map<String, Value> = loaded.map(|url| (url.to_string(), json!({}))).collect();
    let info = json!({ "url": url, "ts": time.iso(), "urls": urls }).to_string();
    write_note(capture, NoteKind::PageInfo, "application/json", info.as_bytes(), out)
}

/// The note has its capture's date, which ties the two together in any file and any order.
pub fn write_note(
    capture: &Header,
    kind: NoteKind,
    media_type: &str,
    block: &[u8],
    out: &mut impl Write,
) -> io::Result<()> {
    let (url, time) = capture_of(capture).ok_or(io::ErrorKind::InvalidInput)?;
    let mut fields = opening_fields("resource", &new_record_id(), time);
    fields.push(field::TARGET_URI, format!("urn:{}:{url}", kind.name()));
    let same = [field::CRAWL, field::COLLECTION].map(|name| (name, name));
    for (name, source) in same.into_iter().chain([("WARC-Concurrent-To", field::RECORD_ID)]) {
        if let Some(value) = capture.fields.bytes(source) {
            fields.push(name, value);
        }
    }
    fields.push(field::PAYLOAD_DIGEST, sha1_of(block)?.to_string());
    write_small(out, fields, media_type, block)
}
