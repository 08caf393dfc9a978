//! What a link's markup and its label say of it. The label is gathered from its text, its pictures and its hints.

use url::Url;
use yearbook_extract::markup::{self, Base, Element, Role, Visitor};

use super::{Discovery, hop_for};
use crate::model::candidate::{Hop, LinkSign};
use crate::scope::unsafe_links::{Markup, sign_of_icon, sign_of_label};

/// These bound the memory of a link that is never closed.
const MAX_TEXT_BYTES: usize = 400;
const MAX_HINTS: usize = 6;
const MAX_ICONS: usize = 12;

/// Follows a walk, and marks each link when its element ends. Its buffers serve for all links of a page.
///
/// A control without an `href`, such as a button, is a link to the URLs in its handlers and attributes.
#[derive(Default)]
pub struct Anchor {
    /// That of the open link.
    markup: Markup,
    /// The start tag under way is the one in `tag`.
    is_starting: bool,
    tag: String,
    /// It has no content, so the next tag ends it.
    is_void: bool,
    /// The place of the open link among those that were found.
    pub place: Option<usize>,
    /// The places of the URLs that a script may send it to.
    scripted: Vec<usize>,
    text: String,
    pieces: usize,
    /// Tooltips and the like. They may show a command, and never clear one: a tooltip describes what a button does.
    hints: Vec<String>,
    /// Classes and the names of pictures. They are the label of a link that has no text.
    icons: Vec<String>,
    /// Its markup is that of a control, so its text clears nothing either.
    is_a_control: bool,
}

/// The most that any of an element's attributes shows.
pub fn markup_of(element: &Element<'_>) -> Markup {
    element.attributes().map(|(name, value)| Markup::of_attribute(name, || value().into())).max().unwrap_or_default()
}

impl Anchor {
    /// For every start tag. `scripted` has the places of the URLs in its handlers and its own attributes.
    pub fn element(&mut self, element: &Element<'_>, markup: Markup, scripted: Vec<usize>, found: &mut Discovery) {
        let says = |name, word| element.get(name).is_some_and(|value| value.to_ascii_lowercase().contains(word));
        let tag = element.name();
        let is_clicked = || {
            matches!(tag, "button" | "input")
                || tag.contains('-')
                || element.get("onclick").is_some()
                || says("role", "button")
        };
        self.is_starting = matches!(tag, "a" | "area")
            || (tag.contains('-') && element.get("href").is_some())
            || (!scripted.is_empty() && self.place.is_none() && is_clicked());
        if self.is_starting || self.is_void {
            self.finish(found);
        }
        if self.is_starting {
            self.tag.replace_range(.., tag);
            self.text.clear();
            self.hints.clear();
            self.icons.clear();
            (self.markup, self.scripted, self.is_void) = (markup, scripted, !element.can_have_content());
            (self.pieces, self.is_a_control) = (0, says("rel", "nofollow") || says("role", "button"));
        }
        if self.is_starting || self.is_open() {
            self.note_hints(element);
        }
    }

    fn is_open(&self) -> bool {
        self.place.is_some() || !self.scripted.is_empty()
    }

    fn note_hints(&mut self, element: &Element<'_>) {
        for (name, value) in element.attributes() {
            match (element.name(), name) {
                (_, "title" | "aria-label" | "alt") | ("input", "value") => self.hints.push(value().into_owned()),
                (_, "class") => self.icons.extend(value().split_whitespace().take(MAX_ICONS).map(String::from)),
                ("img" | "input", "src") => {
                    let source = value();
                    let file = source.split('?').next().and_then(|path| path.rsplit('/').next());
                    self.icons.extend(file.and_then(|file| file.split('.').next()).map(String::from));
                }
                ("use", "href" | "xlink:href") => self.icons.extend(value().rsplit('#').next().map(String::from)),
                _ => {}
            }
        }
        self.hints.truncate(MAX_HINTS);
        self.icons.truncate(MAX_ICONS);
    }

    /// Adds a link of the start tag under way, and returns its place.
    pub fn link(&mut self, url: &Url, hop: Hop, found: &mut Discovery) -> Option<usize> {
        let place = found.add(url, hop);
        if self.is_starting {
            self.place = place;
            // Beside an `href`, these are other things, such as the page to return to.
            self.scripted.clear();
        }
        place
    }

    /// Returns whether it is the open link's first piece with words. A symbol before the label is not the label.
    pub fn text(&mut self, piece: &str) -> bool {
        if !self.is_open() || self.is_void || !piece.contains(char::is_alphanumeric) {
            return false;
        }
        let piece = piece.trim();
        // What follows a command in an element of its own is often its object, for screen readers.
        if self.pieces == 1 && !piece.starts_with(char::is_lowercase) {
            self.hints.push(self.text.clone());
        }
        if let Some(room) = MAX_TEXT_BYTES.checked_sub(self.text.len()) {
            self.text.extend([&piece[..piece.floor_char_boundary(room)], " "]);
        }
        self.pieces += 1;
        self.pieces == 1
    }

    /// For every end tag. That of a cell or an item also ends a link that was left open.
    pub fn end(&mut self, name: &str, found: &mut Discovery) {
        if name == self.tag || matches!(name, "td" | "li") {
            self.finish(found);
        }
    }

    /// Marks the open link, if there is one.
    pub fn finish(&mut self, found: &mut Discovery) {
        if let Some(place) = self.place.take() {
            found.mark(place, self.sign_for(&found.links[place].url));
        }
        // A script may only go to such a URL when its work is done, so an ordinary link to it outweighs this one.
        for place in std::mem::take(&mut self.scripted) {
            let sign = self.sign_for(&found.links[place].url);
            if sign == LinkSign::Invites || sign.is_binding() {
                found.mark(place, LinkSign::Invites);
            }
        }
    }

    fn sign_for(&self, url: &Url) -> LinkSign {
        let by_text = sign_of_label(&self.text, url);
        let by_markup = match self.markup {
            Markup::Plain => LinkSign::Neutral,
            // Sites also ask before they show a page.
            Markup::Warns => LinkSign::Commands,
            Markup::Asks if by_text == LinkSign::Describes => LinkSign::Commands,
            Markup::Asks | Markup::Sends => LinkSign::Acts,
        };
        let by_hints = self.hints.iter().map(|hint| sign_of_label(hint, url)).filter(|&own| own != LinkSign::Describes);
        let by_icons = self.icons.iter().filter(|_| self.text.is_empty()).map(|icon| sign_of_icon(icon, url));
        let by_text = Some(by_text).filter(|&own| own != LinkSign::Describes || !self.is_a_control);
        by_hints.chain(by_icons).chain(by_text).fold(by_markup, LinkSign::max)
    }
}

/// Notes the URLs in markup that stands inside a feed or a script's string. `hop` may change the hop to each, or drop it.
pub fn read_fragment(html: &str, base: &Base, found: &mut Discovery, hop: fn(&Url, Hop) -> Option<Hop>) {
    let mut reader = FragmentReader { found, anchor: Anchor::default(), hop };
    markup::walk_fragment(html, base, &mut reader);
    reader.anchor.finish(reader.found);
}

struct FragmentReader<'a> {
    found: &'a mut Discovery,
    anchor: Anchor,
    hop: fn(&Url, Hop) -> Option<Hop>,
}

impl Visitor for FragmentReader<'_> {
    fn element(&mut self, element: &mut Element<'_>, _: &Base) {
        self.anchor.element(element, markup_of(element), Vec::new(), self.found);
    }

    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        let hop = (self.hop)(url, hop_for(role)?)?;
        match role {
            Role::Link => self.anchor.link(url, hop, self.found),
            _ => self.found.add(url, hop),
        };
        None
    }

    fn end(&mut self, name: &str) {
        self.anchor.end(name, self.found);
    }

    fn reads_text(&self) -> bool {
        true
    }

    fn text(&mut self, text: &str) {
        self.anchor.text(text);
    }
}
