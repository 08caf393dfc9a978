//! A capture: a URL at a time.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use yearbook_extract::interception::Interception;
use yearbook_formats::digest::Sha1;
use yearbook_formats::media::{FileType, Format};
use yearbook_formats::surt::is_post;
use yearbook_formats::time::Timestamp;

use super::pieces::Assembly;
use super::transcripts::Revision;

/// Where a record starts: the offset of its gzip member in a file of `warcs/`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The file's name, as it is once sealed.
    pub warc: Arc<str>,
    /// In bytes.
    pub offset: u64,
}

/// The type of the capture's WARC record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordType {
    /// An HTTP response with its payload.
    Response,
    /// The payload is that of an earlier record, its original.
    Revisit,
    /// A payload with no HTTP message round it.
    Resource,
}

/// What a URL answered at one time.
#[derive(Clone, Debug, Serialize)]
pub struct Capture {
    /// Exactly as it was requested. For the answer to a POST, it is the lookup URL.
    pub url: Arc<str>,
    /// When the request began.
    #[serde(rename = "timestamp")]
    pub time: Timestamp,
    /// The HTTP status.
    pub status: u16,
    /// In lower case, without parameters; empty if none was given.
    #[serde(rename = "mime")]
    pub media_type: Arc<str>,
    /// How it is stored.
    pub kind: RecordType,
    /// Of the payload. `None` for a revisit whose original has not arrived.
    pub digest: Option<Sha1>,
    /// Of the payload, in bytes.
    pub size: u64,
    /// Only the start of the payload was stored.
    pub truncated: bool,
    /// Its record came in with digests that its bytes do not match.
    pub corrupt: bool,
    /// What stood between the request and the page, if the response is not the page's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    #[serde(rename = "joined", skip_serializing_if = "Assembly::is_not_joined")]
    pub(crate) assembly: Assembly,
    /// The certificate of the https server could not be verified.
    pub unverified: bool,
    /// The https server could be reached only with legacy TLS.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub legacy_tls: bool,
    /// It is known to have been fetched from a public address, and without credentials.
    #[serde(rename = "public")]
    pub is_public: bool,
    /// Empty for what another program captured.
    pub collection: Arc<str>,
    /// Where its record is.
    #[serde(flatten)]
    pub location: Location,
    /// Of the record in its file, in bytes.
    pub length: u64,
    #[serde(skip)]
    pub(crate) version: Option<u64>,
    #[serde(skip)]
    pub(crate) template: Option<Template>,
    /// The revision of the transcript that its version was made with.
    #[serde(skip)]
    pub(crate) transcript: Revision,
    /// How many links lie between it and a seed.
    #[serde(skip)]
    pub(crate) hops: u8,
    #[serde(skip)]
    pub(crate) reads_as_html: bool,
    /// Its markup is only the frame in which scripts draw a page.
    #[serde(skip)]
    pub(crate) is_a_shell: bool,
    /// The name of the charset that the head states, or nothing.
    #[serde(skip)]
    pub(crate) charset: Arc<str>,
    #[serde(skip)]
    pub(crate) redirect: Option<Redirect>,
    #[serde(skip)]
    pub(crate) rendering: Rendering,
}

/// Why a response says nothing about its page, whatever its status. The index stores it by its position here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// A firewall asked for proof that the visitor is a person.
    BotChallenge,
    /// It is a redirect to a sign-in page or an identity provider.
    SignIn,
    /// A proxy answered with an error page of its own.
    ProxyError,
    /// Another program recorded it as the response to a HEAD, a sign-in or the like.
    OtherMethod,
    /// A curator has marked it as the notice of an outage. The rules say so, and the index never does.
    Outage,
}

impl Obstacle {
    pub(crate) const ALL: [Self; 4] = [Self::BotChallenge, Self::SignIn, Self::ProxyError, Self::OtherMethod];
}

impl From<Interception> for Obstacle {
    fn from(interception: Interception) -> Self {
        match interception {
            Interception::Challenge(_) => Self::BotChallenge,
            Interception::SignIn => Self::SignIn,
            Interception::ProxyError => Self::ProxyError,
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::BotChallenge => "a bot challenge",
            Self::SignIn => "a redirect to a sign-in page",
            Self::ProxyError => "a proxy's error page",
            Self::OtherMethod => "the response to a request other than GET",
            Self::Outage => "the notice of an outage",
        })
    }
}

/// What a page showed in a browser. Where there is such a record, the capture's version is its text.
#[derive(Clone, Debug, Default)]
pub(crate) enum Rendering {
    #[default]
    None,
    /// This row of the index is one. No history has it once that is put in order.
    Itself,
    Applied(Box<Applied>),
}

#[derive(Clone, Debug)]
pub(crate) struct Applied {
    pub location: Location,
    /// The version of the capture's own markup, and then those of any earlier renderings.
    pub displaced: Vec<Option<u64>>,
    /// That of the capture's own markup.
    pub template: Option<Template>,
}

/// The blocks that a page shares with its site, and that are therefore no part of its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Template {
    /// Its first byte is how many blocks it has.
    pub id: u64,
    /// The hash of the page's text with those blocks, by which a takedown knows a copy on another site.
    pub whole_hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Redirect {
    /// The fingerprint of the URL that it leads to.
    pub target: u64,
    /// That URL has the same key.
    pub loops: bool,
}

impl Capture {
    /// What it found at its URL, if it [is conclusive](Self::is_conclusive).
    pub fn class(&self) -> CaptureClass {
        match self.status {
            _ if self.is_redirect() => CaptureClass::Redirect,
            404 | 410 => CaptureClass::Gone,
            _ if self.is_soft_error() && self.is_success() => CaptureClass::Gone,
            200..300 => CaptureClass::Content,
            _ => CaptureClass::Refused,
        }
    }

    /// Captures sort by time, and within a second by their place in the WARCs.
    pub(crate) fn order(&self) -> (Timestamp, &Location) {
        (self.time, &self.location)
    }

    /// Whether it is a revisit for which no intact original has arrived.
    pub(crate) fn awaits_an_original(&self) -> bool {
        self.digest.is_none() || (self.corrupt && self.kind == RecordType::Revisit)
    }

    pub(crate) fn is_a_rendering(&self) -> bool {
        matches!(self.rendering, Rendering::Itself)
    }

    pub(crate) fn applied(&self) -> Option<&Applied> {
        if let Rendering::Applied(applied) = &self.rendering { Some(applied) } else { None }
    }

    /// Whether its text is what a browser showed, and not that of its markup.
    pub fn is_rendered(&self) -> bool {
        self.applied().is_some()
    }

    pub(crate) fn apply(&mut self, rendering: &Self) {
        let mut displaced = self.applied().map(|earlier| earlier.displaced.clone()).unwrap_or_default();
        displaced.push(std::mem::replace(&mut self.version, rendering.version));
        let applied = Applied { location: rendering.location.clone(), displaced, template: self.own_template() };
        (self.truncated, self.template) = (rendering.truncated, rendering.template);
        self.rendering = Rendering::Applied(applied.into());
    }

    /// As if it had no rendering.
    pub(crate) fn drop_rendering(&mut self) {
        if self.is_rendered() {
            self.template = self.own_template();
            (self.version, self.rendering, self.truncated) = (self.own_version(), Rendering::None, false);
        }
    }

    /// The version of its own bytes, whatever a browser showed.
    pub(crate) fn own_version(&self) -> Option<u64> {
        self.applied().map_or(self.version, |applied| applied.displaced[0])
    }

    /// The template of its own bytes.
    pub(crate) fn own_template(&self) -> Option<Template> {
        self.applied().map_or(self.template, |applied| applied.template)
    }

    /// How many blocks its template has.
    pub(crate) fn shared_blocks(&self) -> u8 {
        self.template.map_or(0, |template| template.id.to_be_bytes()[0])
    }

    /// Whether its status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether it leads to another URL.
    pub fn is_redirect(&self) -> bool {
        self.redirect.is_some()
    }

    /// Whether it leads to another page for the time being, and has met no obstacle so far.
    pub(crate) fn is_a_detour(&self) -> bool {
        self.is_redirect() && !matches!(self.status, 301 | 308) && self.obstacle.is_none()
    }

    /// Whether it redirects to another spelling of its own URL, which replay cannot distinguish from it.
    pub fn redirects_to_itself(&self) -> bool {
        self.redirect.is_some_and(|redirect| redirect.loops)
    }

    /// Whether it is the answer to a POST. That is data for a page, whatever its type.
    pub fn is_post(&self) -> bool {
        is_post(&self.url)
    }

    /// Whether it is HTML that has an address. One with no stated type is if its content is.
    pub fn is_page(&self) -> bool {
        Format::named(&self.media_type).map_or(self.reads_as_html, |format| format == Format::Html) && !self.is_post()
    }

    /// What it is said to be, by its media type or else by its name.
    pub fn file_type(&self) -> FileType {
        let name = self.url.split('?').next().unwrap_or_default().splitn(4, '/').nth(3).unwrap_or_default();
        match FileType::claimed(&self.media_type, name) {
            _ if self.is_page() => FileType::Html,
            FileType::Html => FileType::Other,
            claimed => claimed,
        }
    }

    /// Whether it is a page or a document, as opposed to something that a page loads.
    pub fn is_for_reading(&self) -> bool {
        let kind = self.file_type();
        kind == FileType::Html
            || (kind.is_document() && !self.is_post())
            || (kind == FileType::Text && self.version.is_some())
    }

    /// The same, except for data that is served as a page. That has no version.
    pub(crate) fn is_read(&self) -> bool {
        self.is_for_reading() && (self.version.is_some() || !self.is_page() || !self.is_conclusive())
    }

    /// Whether its words are all that it says. A document can also differ in its pictures and its layout.
    pub fn is_all_text(&self) -> bool {
        self.is_page() || self.file_type() == FileType::Text
    }

    /// Whether it is a page with status 200 that only reports an error, and is therefore not searched.
    pub fn is_soft_error(&self) -> bool {
        self.reads_as_html && self.version.is_none()
    }

    /// Whether the capture shows what stood at its URL. A busy or broken server, an obstacle, part of a file, or
    /// a corrupt record does not.
    pub fn is_conclusive(&self) -> bool {
        let passing = matches!(self.status, ..200 | 206 | 304 | 408 | 429 | 500..);
        !passing && self.obstacle.is_none() && !self.truncated && !self.corrupt && self.digest.is_some()
    }

    /// Whether a later 304 can mean this capture's payload.
    pub(crate) fn has_served(&self) -> bool {
        self.is_conclusive() && self.is_success()
    }

    /// The same for captures of one URL that have the same text.
    pub(crate) fn text(&self) -> Option<u32> {
        self.version.map(text_of_version)
    }

    /// How its bytes and its version differ from an earlier capture's. Both must be conclusive.
    pub(crate) fn change_since(&self, earlier: &Self) -> Change {
        let same_text =
            self.url == earlier.url && self.is_all_text() && self.text().is_some() && self.text() == earlier.text();
        let same_bytes = self.is_redirect() || (self.digest, &self.charset) == (earlier.digest, &earlier.charset);
        // One shell can show anything.
        let shown = |capture: &Self| (capture.text(), capture.template);
        let shows_the_same = !(self.is_rendered() || earlier.is_rendered()) || shown(self) == shown(earlier);
        match (self.status, self.redirect) == (earlier.status, earlier.redirect) && same_bytes && shows_the_same {
            true => Change::Unchanged,
            false if same_text => Change::SameText,
            false => Change::Changed,
        }
    }
}

/// How a capture compares with the last conclusive one of the same exact URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// There is none before it.
    First,
    /// Its content differs.
    Changed,
    /// Only a menu, sidebar or footer differs, which changed across the site.
    TemplateOnly,
    /// The bytes of a page differ and its text does not.
    SameText,
    /// Its status and its bytes are the same.
    Unchanged,
    /// It says nothing about the page.
    Inconclusive,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::First => "first",
            Self::Changed => "changed",
            Self::TemplateOnly => "template only",
            Self::SameText => "same text",
            Self::Unchanged => "unchanged",
            Self::Inconclusive => "incomplete",
        })
    }
}

/// What a conclusive capture found at its URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureClass {
    /// A page or a file.
    Content,
    /// It leads to another URL.
    Redirect,
    /// A 404, a 410, or a page that only reports an error.
    Gone,
    /// The server would not show it.
    Refused,
}

/// The same for the ids of one URL's versions that have the same text.
pub(crate) fn text_of_version(id: u64) -> u32 {
    (id >> 32) as u32
}
