//! The URLs that a response leads to, and what it says for the rules on traps and sign-in pages.
//!
//! What a browser would load or a reader could reach is a link or an embed. What merely looks like a URL is a guess,
//! and guesses are followed only for as long as they keep being right.

mod alternates;
mod anchor;
mod dash;
mod figures;
mod guess;
mod html;
mod lexer;
pub mod noise;
pub mod novelty;
mod pdf;
mod playlist;
pub mod prose;
mod script;
pub mod scripting;
pub mod sign_in;
mod xml;
mod xml_elements;

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use flate2::read::GzDecoder;
use foldhash::HashMap;
use url::Url;
use yearbook_extract::markup::{self, Base, Content, MAX_SOURCE_BYTES, Role, Visitor};
use yearbook_formats::http::Head;
use yearbook_formats::media::{Format, Purpose};

use crate::model::candidate::{Candidate, Hop, LinkSign, Need, extension};
use html::PageSigns;
use prose::Prose;
use scripting::{ScriptProfile, Scripting};

/// Further URLs in one response are not followed. A sitemap may have 50,000.
const MAX_LINKS: usize = 100_000;
const MAX_LINK_BYTES: usize = 16 << 20;
/// Cloudflare puts this in the place of a `mailto:` link. It is no page of the site.
const OBFUSCATED_ADDRESS: &str = "/cdn-cgi/l/email-protection";

#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ContentKind {
    Page,
    /// A feed, JSON or other text, which is judged by its words like a page.
    Data,
    /// A script or style sheet.
    Code,
    #[default]
    File,
}

#[derive(Default)]
pub struct Discovery {
    /// In the order of the page, each once.
    pub links: Vec<Link>,
    pub content_kind: ContentKind,
    pub prose: Prose,
    pub signs: PageSigns,
    pub scripting: Scripting,
    places: HashMap<(Url, Hop), usize>,
    link_bytes: usize,
    /// While it is set, it collects the places of the links and guesses that are added.
    watched: Option<Vec<usize>>,
}

impl Discovery {
    pub fn of(candidate: &Candidate, head: &Head, payload: impl Read) -> Self {
        let (mut found, url) = (Self::default(), &candidate.url);
        // What was found before an error still counts.
        match catch_unwind(AssertUnwindSafe(|| found.read(candidate, head, payload))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!("{url} was not searched for links to its end: {error}"),
            Err(_) => tracing::warn!("{url} was not searched for links to its end: a parser failed"),
        }
        // Relative links on an error page lead to more error pages, without end. It still needs its styles.
        found.links.retain(|link| head.status < 400 || link.hop == Hop::Embed);
        found.places = HashMap::default();
        found
    }

    fn read(&mut self, candidate: &Candidate, head: &Head, payload: impl Read) -> io::Result<()> {
        let url = &candidate.url;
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
        if content.start.starts_with(&[0x1f, 0x8b]) && (candidate.is_sitemap() || url.path().ends_with(".xml.gz")) {
            content = Content::open(&Head::implied(None), GzDecoder::new(content))?;
        }
        // A script's URLs are relative to the page that runs it, except for its imports.
        let page = Base::new(candidate.via.as_ref().filter(|_| candidate.need == Need::Embed).unwrap_or(url));
        let opening = String::from_utf8_lossy(&content.start).trim_start_matches('\u{feff}').trim_start().to_owned();
        let (content_kind, format) = true_format(content.format, &opening, &ext, &head.media_type());
        self.content_kind = content_kind;
        match format {
            // A page that answers for a picture or a script is a soft 404, and no browser would load what it names.
            Reader::Html
                if content_kind == ContentKind::Page
                    && candidate.need == Need::Embed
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
                let text =
                    content.into_text(if candidate.is_sitemap() { markup::MAX_MARKUP_BYTES } else { MAX_SOURCE_BYTES });
                if content_kind == ContentKind::Data && !candidate.is_sitemap() {
                    self.prose.add(&text);
                }
                match format {
                    TextFormat::Css => drop(markup::walk_css(&text, &base, self)),
                    TextFormat::Script => script::read_module(&text, &base, &page, self),
                    TextFormat::Json => script::read_json(&text, &base, &page, self),
                    TextFormat::Xml => xml::read(&text, &base, self),
                    TextFormat::Playlist => playlist::read(&text, &base, self),
                    TextFormat::Plain if candidate.is_sitemap() => xml::read_plain_sitemap(&text, &base, self),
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
