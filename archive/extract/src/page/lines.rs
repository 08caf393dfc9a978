//! Gathers a page's lines from its tags and text nodes, each with the place where it stands.

use std::collections::BTreeSet;

use encoding_rs::Encoding;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use url::Url;
use yearbook_formats::media::FileType;

use super::elements::{is_a_mount, is_hidden, is_inline, is_unseen};
use super::links::Links;
use super::outline::Outline;
use super::regions::{Landmark, LandmarkKind, Region};
use super::variants;
use crate::markup::{Element, TextKind};
use crate::text::display::{self, END, HIDDEN, LOWERED_AGAIN, RAISED, STRUCK};
use crate::text::tidy::{push_line, tidy_line};
use crate::text::{MAX_TEXT_BYTES, Placing, Prominence, Standing, Text, blocks};

/// A line with more letters than this outside links is prose, whatever its wrapper is called.
const PROSE_LETTERS: usize = 200;

/// A shell has at most so many words in all, and in the element that its application is drawn in.
const SHELL_WORDS: (usize, usize) = (50, 8);

/// Of the e-mail addresses that a page links to, so many are kept.
const MAX_ADDRESSES: usize = 1000;
/// The most that SMTP allows.
const MAX_ADDRESS_CHARS: usize = 254;
/// So many of its pictures and documents are enough to distinguish a page from another.
const MAX_EXHIBITS: usize = 1000;

/// What a start tag began, and its end tag must end.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Opened {
    block: bool,
    unseen: bool,
    region: bool,
    container: bool,
    link: bool,
    struck: bool,
    hidden: bool,
    raised: bool,
    main: bool,
    trapping: bool,
    /// It is a mount, which began at this place in the body.
    mount: Option<usize>,
    role: Option<TextRole>,
}

#[derive(Clone, Copy, PartialEq)]
enum TextRole {
    Title,
    MainHeading,
    Heading,
    Caption,
}

pub struct Page {
    text: Text,
    links: Links,
    /// Of all lines, in order.
    hasher: Sha256,
    /// The text node so far. A character may be split between its pieces.
    node: Vec<u8>,
    line: String,
    /// How many letters and digits the line has outside links, and within them.
    letters: [usize; 2],
    follows_a_link: bool,
    regions: Vec<Region>,
    outline: Outline,
    role: Option<TextRole>,
    unseen: usize,
    struck: usize,
    hidden: usize,
    /// Whether the table's row has had a line, and how many cells have begun since the last.
    row: (bool, usize),
    /// What stands in for a title that is missing.
    first_heading: String,
    has_a_script: bool,
    has_a_bare_mount: bool,
    mains: usize,
    trappings: usize,
    line_is_a_trapping: bool,
    /// The line's one link only leads to another view of the page. `None` until it has a link.
    switches_the_view: Option<bool>,
    addresses: BTreeSet<String>,
    asks_not_to_be_indexed: bool,
}

impl Page {
    pub fn new(links: Links) -> Self {
        Self {
            text: Text { kind: FileType::Html, ..Text::default() },
            links,
            hasher: Sha256::new(),
            node: Vec::new(),
            line: String::new(),
            letters: [0; 2],
            follows_a_link: false,
            regions: Vec::new(),
            outline: Outline::new(),
            role: None,
            unseen: 0,
            struck: 0,
            hidden: 0,
            row: (false, 0),
            first_heading: String::new(),
            has_a_script: false,
            has_a_bare_mount: false,
            mains: 0,
            trappings: 0,
            line_is_a_trapping: false,
            switches_the_view: None,
            addresses: BTreeSet::new(),
            asks_not_to_be_indexed: false,
        }
    }

    fn region(&self) -> Region {
        self.regions.last().copied().unwrap_or_default()
    }

    pub fn open(&mut self, element: &Element<'_>) -> Opened {
        let tag = element.name();
        let mut opened = Opened { block: !is_inline(tag), unseen: is_unseen(tag), ..Opened::default() };
        if opened.block {
            self.end_line();
        }
        self.has_a_script |= tag == "script";
        self.links.note_source(element);
        opened.mount = is_a_mount(element).then_some(self.text.body.len());
        self.unseen += usize::from(opened.unseen);
        if self.unseen > 0 {
            return opened;
        }
        match element.get("lang") {
            Some(language) if tag == "html" || tag == "body" => self.text.languages.declare(&language),
            Some(language) => self.text.languages.declare_for_a_part(&language),
            None => {}
        }
        let landmark = opened.block.then(|| Landmark::of(element)).flatten();
        opened.container = opened.block && self.outline.open(tag, landmark);
        if let Some(region) = landmark.and_then(|landmark| self.region().started_by(landmark)) {
            self.regions.push(region);
            opened.region = true;
        }
        opened.main = landmark == Some(Landmark { kind: LandmarkKind::Main, is_only_named: false });
        if opened.block && variants::is_a_trapping(element) {
            // Where the end tag may be omitted, it is known only where the line ends.
            self.line_is_a_trapping = matches!(tag, "p" | "li" | "dt" | "dd" | "tr" | "td" | "th");
            opened.trapping = !self.line_is_a_trapping;
        }
        (self.mains, self.trappings) =
            (self.mains + usize::from(opened.main), self.trappings + usize::from(opened.trapping));
        self.text.is_a_card |= self.text.layout.is_empty() && variants::is_a_card(element);
        let prominence = if self.region().is_aside() { Prominence::Aside } else { Prominence::Content };
        match tag {
            "title" => opened.role = Some(TextRole::Title),
            "h1" => {
                opened.role = Some(TextRole::MainHeading);
                self.outline.note_the_main_heading();
                self.regions
                    .iter_mut()
                    .rev()
                    .take_while(|own| **own == Region::Named)
                    .for_each(|own| *own = Region::Unmarked);
            }
            "h2" | "h3" => opened.role = Some(TextRole::Heading),
            "tr" | "table" => self.row = (false, 0),
            "td" | "th" => self.row.1 += 1,
            "s" | "strike" | "del" => opened.struck = true,
            "sup" => {
                opened.raised = true;
                self.line.push(RAISED);
            }
            "figcaption" => opened.role = Some(TextRole::Caption),
            "br" => {
                self.line.push(' ');
                self.links.part_words();
            }
            "meta" => self.meta(element),
            "base" => self.links.set_base(element),
            "link" if self.text.canonical.is_none() && variants::is_canonical(element) => {
                self.text.canonical = self.links.target_of(element);
            }
            "a" | "area" => {
                opened.link = self.links.open(element, prominence, self.outline.current());
                let switches =
                    || variants::switches_the_view(element, self.links.current(), self.text.canonical.as_ref());
                self.switches_the_view = Some(self.switches_the_view.is_none() && switches());
                if prominence == Prominence::Content {
                    self.note_address(element);
                }
                if self.links.current().is_some_and(|to| FileType::claimed("", to.path()).is_document()) {
                    self.note_exhibit(Links::current);
                }
                // A table of contents is its page's own, though its translations may repeat it.
                if opened.link && !element.get("href").is_some_and(|to| to.len() > 1 && to.starts_with('#')) {
                    self.outline.add_link();
                }
                // Style sheets part the items of a menu, where the markup does not.
                if opened.link && self.follows_a_link {
                    self.line.push(' ');
                }
            }
            "img" => {
                let alt = element.get("alt").unwrap_or_default();
                self.links.show(element, &alt, prominence);
                if self.links.last_picture().is_some_and(|source| !variants::is_an_ornament(element, source)) {
                    self.note_exhibit(Links::last_picture);
                }
                self.add_line(&alt, true, [0; 2], Standing::Apart);
            }
            _ => {}
        }
        opened.hidden = !matches!(tag, "html" | "body") && is_hidden(element);
        (self.struck, self.hidden) =
            (self.struck + usize::from(opened.struck), self.hidden + usize::from(opened.hidden));
        self.role = opened.role.or(self.role);
        opened
    }

    pub fn close(&mut self, opened: Opened) {
        if opened.block {
            self.end_line();
        }
        self.has_a_bare_mount |= opened.mount.is_some_and(|start| has_at_most(&self.text.body[start..], SHELL_WORDS.1));
        if opened.link {
            self.links.close();
        }
        if opened.region {
            self.regions.pop();
        }
        if opened.container {
            self.outline.close();
        }
        self.role = self.role.filter(|_| opened.role.is_none());
        self.unseen -= usize::from(opened.unseen);
        (self.mains, self.trappings) =
            (self.mains - usize::from(opened.main), self.trappings - usize::from(opened.trapping));
        (self.struck, self.hidden) =
            (self.struck - usize::from(opened.struck), self.hidden - usize::from(opened.hidden));
        self.line.extend(opened.raised.then_some(LOWERED_AGAIN));
    }

    fn note_exhibit(&mut self, which: fn(&Links) -> Option<&Url>) {
        let is_apart = self.region().is_aside() || self.trappings > 0 || self.line_is_a_trapping || self.hidden > 0;
        if !is_apart && self.text.exhibits.len() < MAX_EXHIBITS {
            let standing = if self.mains > 0 { Standing::Main } else { Standing::Unmarked };
            self.text.exhibits.extend(which(&self.links).map(|url| (standing, url.clone())));
        }
    }

    fn note_address(&mut self, link: &Element<'_>) {
        let target = link.get("href").unwrap_or_default();
        if let Some((scheme, rest)) = target.trim().split_once(':')
            && scheme.eq_ignore_ascii_case("mailto")
            && self.addresses.len() < MAX_ADDRESSES
        {
            let address = percent_decode_str(rest.split('?').next().unwrap_or_default()).decode_utf8_lossy();
            self.addresses.insert(tidy_line(&address, MAX_ADDRESS_CHARS));
        }
    }

    fn meta(&mut self, element: &Element<'_>) {
        let name = ["name", "property", "http-equiv"].into_iter().find_map(|name| element.get(name));
        let Some((name, content)) = name.zip(element.get("content")) else { return };
        let (name, metadata) = (name.to_ascii_lowercase(), &mut self.text.metadata);
        // Dublin Core, Open Graph and Google Scholar put a prefix before the same words.
        let bare =
            ["dc.", "dcterms.", "og:", "article:", "citation_"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let value = match bare.unwrap_or(&name) {
            "title" => &mut self.first_heading,
            "author" | "creator" => &mut metadata.author,
            "description" => &mut metadata.description,
            "keywords" => &mut metadata.keywords,
            "date" | "created" | "issued" | "published_time" | "publication_date" => &mut metadata.created,
            "modified" | "modified_time" | "updated_time" | "last-modified" => &mut metadata.modified,
            "language" | "content-language" => return self.text.languages.declare(&content),
            "robots" => {
                self.asks_not_to_be_indexed |= content.to_ascii_lowercase().contains("noindex");
                return;
            }
            "image" => return self.links.coverage(&content),
            _ => return,
        };
        if value.trim().is_empty() {
            *value = content.into();
        }
    }

    pub fn read(&mut self, piece: &[u8], kind: TextKind, is_last: bool, charset: &'static Encoding) {
        let shown = self.unseen == 0 && !matches!(kind, TextKind::Script | TextKind::Raw);
        if shown && !self.is_full(self.line.len() + self.node.len()) {
            self.node.extend_from_slice(piece);
        }
        if !is_last || self.node.is_empty() {
            return;
        }
        let words = htmlize::unescape(charset.decode_without_bom_handling(&self.node).0);
        if self.role == Some(TextRole::Title) {
            // Within SVG it is a tooltip, and is parsed as other text is.
            if kind == TextKind::Escapable && self.text.metadata.title.is_empty() {
                self.text.metadata.title = words.into();
            }
        } else {
            self.follows_a_link = self.links.read(&words);
            self.letters[usize::from(self.follows_a_link)] += match words.is_ascii() {
                true => words.bytes().filter(u8::is_ascii_alphanumeric).count(),
                false => words.chars().filter(|c| c.is_alphanumeric()).count(),
            };
            let mark = (self.hidden > 0).then_some(HIDDEN).or((self.struck > 0).then_some(STRUCK));
            self.line.extend(mark);
            self.line.push_str(&words);
            self.line.extend(mark.map(|_| END));
        }
        self.node.clear();
    }

    /// `untidied` bytes may be mostly spaces.
    fn is_full(&self, untidied: usize) -> bool {
        self.text.body.len() + self.text.asides.len() >= MAX_TEXT_BYTES || untidied >= 4 * MAX_TEXT_BYTES
    }

    fn end_line(&mut self) {
        self.links.part_words();
        let switches_the_view = self.switches_the_view.take() == Some(true);
        let is_a_trapping = std::mem::take(&mut self.line_is_a_trapping) || self.trappings > 0;
        if self.line.is_empty() {
            return;
        }
        let (mut line, [plain, linked]) = (std::mem::take(&mut self.line), std::mem::take(&mut self.letters));
        let is_heading = self.role == Some(TextRole::MainHeading)
            || (self.role == Some(TextRole::Heading) && !self.region().is_aside());
        // Old pages do not mark their menus, but a menu's lines are all links.
        let is_prose = self.region() == Region::Named && plain > PROSE_LETTERS;
        let is_aside = !is_heading && !is_prose && (self.region().is_aside() || linked > 4 * plain);
        let standing = match () {
            () if self.role == Some(TextRole::MainHeading) && self.region().is_aside() => Standing::Masthead,
            () if self.role == Some(TextRole::MainHeading) => Standing::Heading,
            () if self.region().is_aside() && !is_prose => Standing::Apart,
            () if is_a_trapping || (switches_the_view && plain == 0) => Standing::Apart,
            () if self.mains > 0 => Standing::Main,
            () => Standing::Unmarked,
        };
        self.add_line(&line, is_aside, [plain, linked], standing);
        if has_marks(&line) {
            line = display::bare(&line);
        }
        if is_heading && self.text.headings.len() < MAX_TEXT_BYTES / 16 {
            push_line(&mut self.text.headings, &line);
        }
        match self.role {
            Some(TextRole::MainHeading) if self.first_heading.is_empty() => push_line(&mut self.first_heading, &line),
            Some(TextRole::Caption) => self.links.caption(&line),
            _ => {}
        }
        line.clear();
        (self.line, self.follows_a_link) = (line, false);
    }

    fn add_line(&mut self, line: &str, is_aside: bool, letters: [usize; 2], standing: Standing) {
        if self.is_full(0) {
            return;
        }
        let part = if is_aside { &mut self.text.asides } else { &mut self.text.body };
        let start = part.len();
        if has_marks(line) {
            push_line(part, &display::bare(line))
        } else {
            push_line(part, line)
        }
        if part.len() > start {
            let (had_a_line, cells) = std::mem::replace(&mut self.row, (true, 0));
            let (shown, empty_cells) = (display::shown(line, is_aside), cells.saturating_sub(1));
            let is_heading = !is_aside && matches!(self.role, Some(TextRole::MainHeading | TextRole::Heading));
            let (follows_a_cell, shown) = (had_a_line && cells > 0, shown.map(Into::into));
            let placing = Placing { is_aside, is_heading, follows_a_cell, empty_cells, shown, block: None, standing };
            placing.hash(part[start..].trim_start(), &mut self.hasher);
            self.text.layout.push(placing);
            self.outline.add_line(letters, self.role == Some(TextRole::MainHeading));
        }
    }

    pub fn finish(&mut self) -> Text {
        self.end_line();
        let mut text = std::mem::take(&mut self.text);
        if text.metadata.title.trim().is_empty() {
            text.metadata.title = std::mem::take(&mut self.first_heading);
        }
        text.is_a_shell =
            self.has_a_script && has_at_most(&text.body, if self.has_a_bare_mount { SHELL_WORDS.0 } else { 1 });
        let url = self.links.page();
        text.is_a_card |= self.asks_not_to_be_indexed
            && variants::asks_for_a_card(url)
            && text.canonical.as_ref().is_some_and(|canonical| !variants::asks_for_a_card(canonical))
            && has_at_most(&text.body, variants::MAX_CARD_WORDS);
        if !self.addresses.is_empty() {
            let words = text.body.split_whitespace().chain(text.asides.split_whitespace());
            for word in words.filter(|word| word.contains('@')) {
                self.addresses.remove(word.trim_matches(|c: char| !c.is_alphanumeric()));
            }
            self.addresses.iter().for_each(|address| push_line(&mut text.addresses, address));
        }
        let grouping = self.outline.finish();
        text.set_blocks(&grouping.blocks, &grouping.by_line);
        let order_hash = Some(blocks::finish(std::mem::take(&mut self.hasher)));
        let sources = std::mem::take(&mut self.links.sources);
        Text { links: self.links.take(&grouping.by_container), sources, order_hash, ..text }
    }
}

fn has_at_most(text: &str, words: usize) -> bool {
    crate::tokens::words(text).nth(words).is_none()
}

fn has_marks(line: &str) -> bool {
    !line.is_ascii() && line.contains(display::is_a_mark)
}
