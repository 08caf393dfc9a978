//! What a link's markup and its label say of it. The label is gathered from its text, its pictures and its hints.

use url::Url;
use yearbook_extract::markup::{self, Base, Element, Role, Visitor};

use super::{Discovery, hop_for};
use crate::model::candidate::{Hop, LinkSign};
use crate::scope::unsafe_links::{is_unsafe_attribute, sign_of_label};

/// These two bound the memory of a link that is never closed.
const MAX_TEXT_BYTES: usize = 400;
const MAX_HINTS: usize = 6;

/// Follows a walk, and marks each link when its element ends. Its buffers serve for all links of a page.
#[derive(Default)]
pub struct Anchor {
    /// The start tag under way is sent by another method, or asks first.
    pub has_unsafe_markup: bool,
    /// That tag is the one in `tag`.
    is_starting: bool,
    tag: String,
    /// The place of the open link among those that were found.
    pub place: Option<usize>,
    text: String,
    pieces: usize,
    /// Tooltips and the like. They may show a command, and never clear one: a tooltip describes what a button does.
    hints: Vec<String>,
    /// Its markup is that of a control, so its text clears nothing either.
    is_a_control: bool,
}

impl Anchor {
    /// For every start tag.
    pub fn element(&mut self, element: &Element<'_>, found: &mut Discovery) {
        let says = |name, word| element.get(name).is_some_and(|value| value.to_ascii_lowercase().contains(word));
        let tag = element.name();
        self.has_unsafe_markup = element.attributes().any(|(name, value)| is_unsafe_attribute(name, || value().into()));
        self.is_starting = matches!(tag, "a" | "area") || (tag.contains('-') && element.get("href").is_some());
        if self.is_starting || self.tag == "area" {
            self.finish(found);
        }
        if self.is_starting {
            self.tag.replace_range(.., tag);
            self.text.clear();
            self.hints.clear();
            (self.pieces, self.is_a_control) = (0, says("rel", "nofollow") || says("role", "button"));
        }
        if self.is_starting || self.place.is_some() {
            let hints = element.attributes().filter(|(name, _)| matches!(*name, "title" | "aria-label" | "alt"));
            let room = MAX_HINTS.saturating_sub(self.hints.len());
            self.hints.extend(hints.take(room).map(|(_, value)| value().into_owned()));
        }
    }

    /// Adds a link of the start tag under way, and returns its place.
    pub fn link(&mut self, url: &Url, hop: Hop, found: &mut Discovery) -> Option<usize> {
        let place = found.add_with(url, hop, if self.has_unsafe_markup { LinkSign::Acts } else { LinkSign::Neutral });
        if self.is_starting {
            self.place = place;
        }
        place
    }

    /// Returns whether it is the open link's first piece with words. A symbol before the label is not the label.
    pub fn text(&mut self, piece: &str) -> bool {
        if self.place.is_none() || self.tag == "area" || !piece.contains(char::is_alphanumeric) {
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
        let Some(place) = self.place.take() else { return };
        let url = &found.links[place].url;
        let by_text = match sign_of_label(&self.text, url) {
            LinkSign::Describes if self.is_a_control => LinkSign::Neutral,
            sign => sign,
        };
        let by_hints = self.hints.iter().map(|hint| sign_of_label(hint, url)).filter(|&own| own != LinkSign::Describes);
        found.mark(place, by_hints.fold(by_text, LinkSign::max));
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
        self.anchor.element(element, self.found);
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
