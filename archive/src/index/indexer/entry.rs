//! What one record says for the index, before anything is looked up.

use std::io::{self, BufRead, Read};

use url::Url;
use yearbook_extract::documents::ReaderError;
use yearbook_extract::interception;
use yearbook_extract::markup::MAX_MARKUP_BYTES;
use yearbook_extract::payload::extract;
use yearbook_extract::text::Text;
use yearbook_formats::digest::{Sha1, Sha256, fingerprint};
use yearbook_formats::http::{self, Head};
use yearbook_formats::media::Format;
use yearbook_formats::surt::{is_post, surt};
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::integrity::{self, Checked};
use yearbook_formats::warc::{Header, Record, field, read_head};

use super::loaded::loaded_by;
use crate::index::original_key;
use crate::store::capture::{Capture, Location, Obstacle, RecordType, Redirect, Rendering};
use crate::store::pieces::Assembly;
use crate::store::subject::{capture_of, is_public, rendering_of};
use crate::store::transcripts::Revision;

/// So much of a page is searched for the markers of a bot challenge.
const EXAMINED_BYTES: u64 = 32 << 10;

pub struct IndexEntry {
    pub url: Url,
    pub time: Timestamp,
    pub header: Header,
    pub head: Option<Head>,
    /// `None` for a revisit.
    pub payload: Option<Payload>,
}

pub struct Payload {
    pub digest: Sha1,
    /// Known only for an imported record.
    sha256: Option<Sha256>,
    pub size: u64,
    /// It does not match the digests that its record states.
    pub corrupt: bool,
    obstacle: Option<Obstacle>,
    /// For a rendering, the URLs that the page loaded.
    pub loaded: Vec<Url>,
    /// An error is no error of the record, which must be indexed later.
    pub text: Result<Option<Text>, ReaderError>,
}

impl IndexEntry {
    /// `None` for a record that is no capture of a web URL and no rendering of one, such as a request, metadata or a DNS answer.
    /// The digests of one that `is_imported` are checked.
    pub fn read(record: &mut Record<&mut dyn BufRead>, is_imported: bool) -> io::Result<Option<Self>> {
        let Some((url, time)) = capture_of(&record.header).or_else(|| rendering_of(&record.header)) else {
            return Ok(None);
        };
        let header = record.header.clone();
        let (head, payload) = match &*header.record_type() {
            "revisit" => (read_head(&header, record)?, None),
            _ => Payload::read(&url, record, is_imported).map(|(head, payload)| (Some(head), Some(payload)))?,
        };
        Ok(Some(Self { url, time, header, head, payload }))
    }

    /// The capture, as far as the heads of this record describe it.
    pub fn capture(&self, location: Location, length: u64) -> Capture {
        let field = |name| self.header.fields.get(name).unwrap_or_default();
        Capture {
            url: self.url.as_str().into(),
            time: self.time,
            status: self.head.as_ref().map_or(200, |head| head.status),
            media_type: self.head.as_ref().map(Head::media_type).unwrap_or_default().into(),
            kind: match &*self.header.record_type() {
                "revisit" => RecordType::Revisit,
                "resource" => RecordType::Resource,
                _ => RecordType::Response,
            },
            digest: self.payload.as_ref().map(|payload| payload.digest),
            size: self.payload.as_ref().map_or(0, |payload| payload.size),
            // Heritrix marks every revisit as truncated, since it leaves the payload out.
            truncated: self.payload.is_some() && self.header.is_truncated(),
            corrupt: self.payload.as_ref().is_some_and(|payload| payload.corrupt),
            is_a_shell: false,
            obstacle: self.obstacle(),
            assembly: self.head.as_ref().map(Assembly::of).unwrap_or_default(),
            unverified: field(field::CERTIFICATE) == "unverified",
            legacy_tls: !field(field::LEGACY_TLS).is_empty(),
            is_public: is_public(&self.header),
            rendering: if self.is_a_rendering() { Rendering::Itself } else { Rendering::None },
            collection: field(field::COLLECTION).into(),
            location,
            length,
            version: None,
            template: None,
            transcript: Revision::UNREAD,
            hops: field(field::HOPS)
                .parse::<u32>()
                .map_or_else(|_| guessed_hops(&self.url), |hops| hops.min(255) as u8),
            reads_as_html: false,
            charset: self.head.as_ref().and_then(Head::charset).map_or("", |charset| charset.name()).into(),
            redirect: self.head.as_ref().and_then(|head| head.redirect_target(&self.url)).map(|target| Redirect {
                target: fingerprint(&[target.as_str().as_bytes()]),
                loops: surt(&target) == surt(&self.url),
            }),
        }
    }

    /// For a revisit, only what its own head shows.
    fn obstacle(&self) -> Option<Obstacle> {
        match &self.payload {
            Some(payload) => payload.obstacle,
            None => interception::detect(&self.url, self.head.as_ref()?, &[]).map(Obstacle::from),
        }
    }

    pub fn is_a_rendering(&self) -> bool {
        self.header.record_type() == "conversion"
    }

    /// The terms under which revisits may look for this payload: its digests, and the one that its writer stated.
    pub fn original_keys(&self) -> Vec<u64> {
        // A digest over chunk framing is not that of nothing, even where the payload is empty.
        let is_wanted = |payload: &&Payload| payload.size > 0 || self.head.as_ref().is_some_and(Head::is_chunked);
        let Some(payload) =
            self.payload.as_ref().filter(is_wanted).filter(|_| !self.header.is_truncated() && !self.is_a_rendering())
        else {
            return Vec::new();
        };
        let mut keys = vec![original_key(&payload.digest.to_string())];
        keys.extend(self.header.fields.get(field::PAYLOAD_DIGEST).map(|stated| original_key(&stated)));
        keys.extend(payload.sha256.map(|digest| original_key(&digest.to_string())));
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl Payload {
    fn read(url: &Url, record: &mut Record<impl BufRead>, is_imported: bool) -> io::Result<(Head, Self)> {
        let header = record.header.clone();
        let text_of = |head: &Head, payload: &mut dyn Read| {
            let mut dom = Vec::new();
            if header.is_truncated() {
                (Ok(None), None, Vec::new())
            } else if header.record_type() == "conversion"
                && payload.take(MAX_MARKUP_BYTES).read_to_end(&mut dom).is_ok()
            {
                (extract(url, head, &dom[..]), None, loaded_by(&dom))
            } else {
                let (text, obstacle) = examine(url, head, payload);
                (text, obstacle, Vec::new())
            }
        };
        // What a crawl here wrote states digests that can be taken at their word.
        let own = header.strong_digest().and_then(|_| Sha1::from_label(&header.fields.get(field::PAYLOAD_DIGEST)?));
        if let Some(digest) = own.filter(|_| !is_imported) {
            let head = read_head(&header, record)?.unwrap_or_else(|| Head::implied(None));
            let (size, (text, obstacle, loaded)) = (record.remaining(), text_of(&head, record));
            return Ok((head, Self { digest, sha256: None, size, corrupt: false, obstacle, loaded, text }));
        }
        let (Checked { head, payload, corrupt }, (text, obstacle, loaded)) =
            integrity::check(&header, record, text_of)?;
        let (digest, sha256, size) = (payload.sha1, Some(payload.sha256), payload.length);
        Ok((
            head,
            Self { digest, sha256, size, corrupt, obstacle, loaded, text: if corrupt { Ok(None) } else { text } },
        ))
    }
}

/// The text of a payload, unless the response is an error or is not the page's own.
pub fn examine(
    url: &Url,
    head: &Head,
    mut payload: impl Read,
) -> (Result<Option<Text>, ReaderError>, Option<Obstacle>) {
    let (mut raw, mut start) = (Vec::new(), Vec::new());
    // Damage ends each of these early, and is reported by whoever reads the record to its end.
    if matches!(Format::named(&head.media_type()), None | Some(Format::Html)) {
        drop(payload.by_ref().take(EXAMINED_BYTES).read_to_end(&mut raw));
        drop(http::decode(head, &raw[..]).and_then(|content| content.take(EXAMINED_BYTES).read_to_end(&mut start)));
    }
    match interception::detect(url, head, &start) {
        // The words of a POST's answer are found under the page that showed them.
        None if shows_content(head.status) && !is_post(url.as_str()) => (extract(url, head, raw.chain(payload)), None),
        found => (Ok(None), found.map(Obstacle::from)),
    }
}

/// Where the record does not say, the depth of the URL's path stands in.
fn guessed_hops(url: &Url) -> u8 {
    let segments = url.path().split('/').filter(|segment| !segment.is_empty() && !segment.starts_with("index."));
    (segments.take(254).count() + usize::from(url.query().is_some())) as u8
}

/// Error pages and redirects have words too, but they are not what stood at the URL.
fn shows_content(status: u16) -> bool {
    matches!(status, 200 | 203)
}
