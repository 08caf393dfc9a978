//! The URLs that a response leads to, and what it says for the rules on traps and sign-in pages.
//!
//! What a browser would load or a reader could reach is a link or an embed. What merely looks like a URL is a guess,
//! and guesses are followed only for as long as they keep being right.

mod alternates;
mod anchor;
pub mod cache;
mod dash;
pub mod features;
mod figures;
mod guess;
mod html;
mod lexer;
pub mod noise;
pub mod novelty;
mod pdf;
mod playlist;
pub mod prose;
pub mod reading;
mod script;
pub mod scripting;
pub mod sign_in;
mod xml;
mod xml_elements;

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::read::GzDecoder;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_extract::markup::{self, Base, Content, MAX_SOURCE_BYTES, Role, Visitor};
use yearbook_formats::digest::fingerprint;
use yearbook_formats::http::{Fields, Head};
use yearbook_formats::media::{Format, Purpose};

use crate::model::candidate::{Candidate, Hop, LinkSign, Need, extension};
use html::PageSigns;
use prose::Prose;
use scripting::{ScriptProfile, Scripting};

/// Further URLs in one response are not followed. A sitemap may have 50,000.
const MAX_LINKS: usize = 100_000;
const MAX_LINK_BYTES: usize = 16 << 20;
/// The header fields that say how to read a payload, or that have links. Discovery sees no others.
const TELLING_FIELDS: [&str; 6] =
    ["Content-Type", "Content-Encoding", "Location", "Refresh", "Link", "Content-Location"];
/// Cloudflare puts this in the place of a `mailto:` link. It is no page of the site.
const OBFUSCATED_ADDRESS: &str = "/cdn-cgi/l/email-protection";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub url: Url,
    pub hop: Hop,
    /// The page asks robots not to follow it.
    pub nofollow: bool,
    pub sign: LinkSign,
}

impl Link {
    pub fn new(url: Url, hop: Hop) -> Self {
        Self { url, hop, nofollow: false, sign: LinkSign::Neutral }
    }
}

/// What kind of thing a response is, as far as its novelty goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ContentKind {
    Page,
    /// A feed, JSON or other text, which is judged by its words like a page.
    Data,
    /// A script or style sheet.
    Code,
    #[default]
    File,
}

/// All that a [`Discovery`] depends on besides the payload and the program. It is given nothing else, so equal
/// contexts give equal results.
#[derive(Clone, Debug)]
pub struct Context {
    url: Url,
    /// With only the [`TELLING_FIELDS`].
    head: Head,
    is_an_embed: bool,
    is_a_sitemap: bool,
    /// The page that loads it, or else its own URL.
    page: Url,
}

impl Context {
    pub fn new(candidate: &Candidate, head: &Head) -> Self {
        let is_an_embed = candidate.need == Need::Embed;
        Self {
            url: candidate.url.clone(),
            head: Head { status_line: Vec::new(), status: head.status, fields: telling_fields(&head.fields) },
            is_an_embed,
            is_a_sitemap: candidate.is_sitemap(),
            page: candidate.via.as_ref().filter(|_| is_an_embed).unwrap_or(&candidate.url).clone(),
        }
    }

    /// The same for equal contexts.
    fn fingerprint(&self) -> u64 {
        let Self { url, head, is_an_embed, is_a_sitemap, page } = self;
        let flags = [u8::from(*is_an_embed), u8::from(*is_a_sitemap)];
        let (url, page) = (url.as_str().as_bytes(), page.as_str().as_bytes());
        fingerprint(&[url, &head.status.to_le_bytes(), &head.to_bytes(), &flags, page])
    }
}

/// Those of a response's fields that its [`Context`] keeps.
pub fn telling_fields(all: &Fields) -> Fields {
    let mut telling = Fields::default();
    for (name, value) in all.iter() {
        if let Some(name) = TELLING_FIELDS.iter().find(|own| own.eq_ignore_ascii_case(name)) {
            telling.push(name, value);
        }
    }
    telling
}

#[derive(Default)]
pub struct Discovery {
    /// In the order of the page, each once.
    pub links: Vec<Link>,
    pub content_kind: ContentKind,
    pub prose: Prose,
    pub signs: PageSigns,
    pub scripting: Scripting,
    /// The payload could not be read or parsed to its end.
    pub is_cut_short: bool,
    places: HashMap<(Url, Hop), usize>,
    link_bytes: usize,
    /// While it is set, it collects the places of the links and guesses that are added.
    watched: Option<Vec<usize>>,
}

impl Discovery {
    pub fn of(context: &Context, payload: impl Read) -> Self {
        let (mut found, Context { url, head, .. }) = (Self::default(), context);
        let mut payload = Watched { source: payload, has_failed: false };
        // What was found before an error still counts.
        let error = match catch_unwind(AssertUnwindSafe(|| found.read(context, &mut payload))) {
            Ok(read) => read.err().map(|error| error.to_string()),
            Err(_) => Some("a parser failed".into()),
        };
        error.iter().for_each(|error| tracing::warn!("{url} was not searched for links to its end: {error}"));
        found.is_cut_short = error.is_some() || payload.has_failed;
        // Relative links on an error page lead to more error pages, without end. It still needs its styles.
        found.links.retain(|link| head.status < 400 || link.hop == Hop::Embed);
        found.places = HashMap::default();
        found
    }

    fn read(&mut self, context: &Context, payload: impl Read) -> io::Result<()> {
        let &Context { ref url, ref head, is_an_embed, is_a_sitemap, ref page } = context;
        if let Some(target) = head.redirect_target(url) {
            self.add(&target, Hop::Redirect);
            return Ok(());
        }
        let base = Base::new(url);
        for refresh in head.fields.all("Refresh") {
            markup::walk_refresh(&refresh, &base, self);
        }
        for links in head.fields.all("Link") {
            markup::walk_link_header(&links, &base, self);
        }
        for location in head.fields.all("Content-Location") {
            self.resolve(&base, &location, Hop::Guess);
        }

        let mut content = Content::open(head, payload)?;
        let ext = extension(url).unwrap_or_default();
        if content.start.starts_with(&[0x1f, 0x8b]) && (is_a_sitemap || url.path().ends_with(".xml.gz")) {
            content = Content::open(&Head::implied(None), GzDecoder::new(content))?;
        }
        // A script's URLs are relative to the page that runs it, except for its imports.
        let page = Base::new(page);
        let opening = String::from_utf8_lossy(&content.start).trim_start_matches('\u{feff}').trim_start().to_owned();
        let (content_kind, format) = true_format(content.format, &opening, &ext, &head.media_type());
        self.content_kind = content_kind;
        match format {
            // A page that answers for a picture or a script is a soft 404, and no browser would load what it names.
            Reader::Html
                if content_kind == ContentKind::Page
                    && is_an_embed
                    && Purpose::of_extension(&ext).is_some_and(Purpose::is_embed) => {}
            Reader::Html => {
                let mut reader = html::PageReader::new(self);
                let walked = markup::walk_html(content, url, &mut reader, &mut io::sink());
                reader.finish();
                walked?
            }
            Reader::Pdf => pdf::read(content, &base, self)?,
            Reader::None => {}
            Reader::Text(format) => {
                // A sitemap may have 50 MB.
                let text = content.into_text(if is_a_sitemap { markup::MAX_MARKUP_BYTES } else { MAX_SOURCE_BYTES });
                if content_kind == ContentKind::Data && !is_a_sitemap {
                    self.prose.add(&text);
                }
                match format {
                    TextFormat::Css => drop(markup::walk_css(&text, &base, self)),
                    TextFormat::Script => script::read_module(&text, &base, &page, self),
                    TextFormat::Json => script::read_json(&text, &base, &page, self),
                    TextFormat::Xml => xml::read(&text, &base, self),
                    TextFormat::Playlist => playlist::read(&text, &base, self),
                    TextFormat::Plain if is_a_sitemap => xml::read_plain_sitemap(&text, &base, self),
                    TextFormat::Plain => {}
                }
            }
        }
        Ok(())
    }

    /// Of a page.
    pub fn script_profile(&self) -> ScriptProfile {
        let is_for_readers = |link: &&Link| link.hop == Hop::Link && link.sign != LinkSign::ForMachines;
        self.scripting.profile(|| self.prose.words(), || self.links.iter().filter(is_for_readers).count())
    }

    fn resolve(&mut self, base: &Base, reference: &str, hop: Hop) {
        if let Some(url) = base.resolve(reference) {
            self.add(&url, hop);
        }
    }

    /// Returns the link's place in the list, if it has one.
    fn add(&mut self, url: &Url, hop: Hop) -> Option<usize> {
        self.add_with(url, hop, LinkSign::Neutral)
    }

    fn add_with(&mut self, url: &Url, hop: Hop, sign: LinkSign) -> Option<usize> {
        let place = self.place_of(url, hop, sign)?;
        if let Some(watched) = self.watched.as_mut().filter(|_| hop != Hop::Embed && sign != LinkSign::ForMachines) {
            watched.push(place);
        }
        Some(place)
    }

    fn place_of(&mut self, url: &Url, hop: Hop, sign: LinkSign) -> Option<usize> {
        if url.path().ends_with(OBFUSCATED_ADDRESS) {
            return None;
        }
        let mut key = (url.clone(), hop);
        key.0.set_fragment(None);
        if let Some(&place) = self.places.get(&key) {
            self.mark(place, sign);
            return Some(place);
        }
        if self.links.len() == MAX_LINKS || self.link_bytes > MAX_LINK_BYTES {
            return None;
        }
        self.link_bytes += key.0.as_str().len();
        self.links.push(Link { sign, ..Link::new(key.0.clone(), hop) });
        Some(*self.places.entry(key).or_insert(self.links.len() - 1))
    }

    fn mark(&mut self, place: usize, sign: LinkSign) {
        self.links[place].sign = self.links[place].sign.max(sign);
    }
}

impl Visitor for Discovery {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        match role {
            // The frontier is told of it, so that it is not fetched as a guess from a script either.
            Role::ForMachines => self.add_with(url, Hop::Link, LinkSign::ForMachines),
            _ => hop_for(role).and_then(|hop| self.add(url, hop)),
        };
        None
    }
}

/// Notes an error that its reader passes over.
struct Watched<R> {
    source: R,
    has_failed: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer).inspect_err(|_| self.has_failed = true)
    }
}

/// A form is never submitted.
fn hop_for(role: Role) -> Option<Hop> {
    match role {
        Role::Link => Some(Hop::Link),
        Role::Frame | Role::Image | Role::Script | Role::Style | Role::Resource => Some(Hop::Embed),
        Role::ForMachines | Role::Form | Role::Base => None,
    }
}

enum Reader {
    Html,
    Pdf,
    Text(TextFormat),
    None,
}

enum TextFormat {
    Css,
    Script,
    Json,
    Xml,
    Playlist,
    Plain,
}

/// Servers mislabel files, and browsers use many of them all the same. So signatures count, and then file extensions.
fn true_format(stated: Format, opening: &str, ext: &str, media_type: &str) -> (ContentKind, Reader) {
    let vague = matches!(media_type, "" | "text/plain" | "application/octet-stream");
    let is_xml = ["<?xml", "<urlset", "<sitemapindex", "<rss", "<feed"].iter().any(|start| opening.starts_with(start));
    let lists_xml = is_xml && ["<urlset", "<sitemapindex", "<rss", "<feed"].iter().any(|root| opening.contains(root));
    let is_playlist = opening.starts_with("#EXTM3U")
        || opening.starts_with("[playlist]")
        || media_type.ends_with("mpegurl")
        || (media_type.ends_with("realaudio") && opening.starts_with("http"));
    let text = |content_kind, format| (content_kind, Reader::Text(format));
    match (stated, if vague { ext } else { "" }) {
        _ if opening.starts_with("%PDF-") || media_type == "application/pdf" => (ContentKind::File, Reader::Pdf),
        _ if is_playlist || (matches!(ext, "m3u" | "ram") && stated != Format::Html) => {
            text(ContentKind::File, TextFormat::Playlist)
        }
        _ if lists_xml => text(ContentKind::Data, TextFormat::Xml),
        (Format::Html, _) => (ContentKind::Page, Reader::Html),
        (Format::Svg, _) | (_, "svg") => (ContentKind::File, Reader::Html),
        (Format::Css, _) | (_, "css") => text(ContentKind::Code, TextFormat::Css),
        (Format::Script, _) | (_, "js" | "mjs") => text(ContentKind::Code, TextFormat::Script),
        (Format::Json, _) | (_, "json" | "webmanifest") => text(ContentKind::Data, TextFormat::Json),
        (Format::Xml, _) | (_, "xml" | "mpd") => text(ContentKind::Data, TextFormat::Xml),
        _ if media_type == "text/calendar" || stated == Format::PlainText => text(ContentKind::Data, TextFormat::Plain),
        _ if opening.starts_with("http") => text(ContentKind::File, TextFormat::Plain),
        _ => (ContentKind::File, Reader::None),
    }
}

#[cfg(test)]
mod tests;
