//! Where a URL can stand in HTML and CSS.
//!
//! This is written once, as a walk that passes each URL to a [`Visitor`]. The crawler's visitor takes note and
//! replay's gives a replacement, so what is captured and what is rewritten cannot drift apart.

mod attributes;
mod content;
mod context;
mod css;
mod element;
mod html;
mod relations;
mod tokens;
mod values;

use std::borrow::Cow;

use encoding_rs::Encoding;
use url::Url;

pub use content::{Content, MAX_MARKUP_BYTES, MAX_SOURCE_BYTES};
pub use css::walk_css;
pub use element::Element;
pub use html::{walk_fragment, walk_html};
pub(crate) use tokens::{TextKind, Token, tokenize, too_large};
pub(crate) use values::canonical_in;
pub use values::{walk_link_header, walk_refresh, walk_srcset};

/// What a browser does with a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Goes there when the reader asks.
    Link,
    /// Nothing. It is named for other programs: an API, an oEmbed document, a pingback address or a short link.
    ForMachines,
    /// Sends a form there.
    Form,
    /// Resolves other URLs against it.
    Base,
    /// Loads a page into this one.
    Frame,
    /// Shows a picture.
    Image,
    /// Runs it.
    Script,
    /// Applies it as a style sheet.
    Style,
    /// Loads it for the page in some other way: a font, a video, a manifest.
    Resource,
}

/// Receives each URL that a walk finds, and may replace it.
pub trait Visitor {
    /// Called for each http or https URL, resolved. The answer, if any, takes its place.
    fn url(&mut self, url: &Url, role: Role) -> Option<String>;

    /// Called for each start tag, before its URLs.
    fn element(&mut self, _element: &mut Element<'_>, _base: &Base) {}

    /// Called for each end tag, with its name.
    fn end(&mut self, _name: &str) {}

    /// Called to give an attribute its new value.
    fn change(&mut self, element: &mut Element<'_>, name: &str, _old: &str, new: String) {
        element.set(name, new);
    }

    /// Called for each selector in CSS that tests an attribute's value, such as `href` and `^="http"`.
    /// The answer, if any, takes its place.
    fn attribute_test(&mut self, _name: &str, _test: &str) -> Option<String> {
        None
    }

    /// Called with the text of each `<script>`, after its start tag. The answer, if any, takes its place.
    fn script(&mut self, _text: &str, _base: &Base) -> Option<String> {
        None
    }

    /// Whether to call [`text`](Self::text), which costs decoding the whole page.
    fn reads_text(&self) -> bool {
        false
    }

    /// Called with each text node that a reader sees, and with the title.
    fn text(&mut self, _text: &str) {}
}

impl<F: FnMut(&Url, Role) -> Option<String>> Visitor for F {
    fn url(&mut self, url: &Url, role: Role) -> Option<String> {
        self(url, role)
    }
}

/// What relative URLs are resolved against. As in a browser, a query is escaped in the document's charset.
#[derive(Clone, Debug)]
pub struct Base {
    /// The document's own, until a `<base>` element names another.
    pub url: Url,
    /// Queries are encoded in it.
    pub charset: &'static Encoding,
}

impl Base {
    /// For a document in UTF-8.
    pub fn new(url: &Url) -> Self {
        Self { url: url.clone(), charset: encoding_rs::UTF_8 }
    }

    /// `None` for what needs no request: another scheme, or a place in the same document.
    pub fn resolve(&self, reference: &str) -> Option<Url> {
        let reference = reference.trim_matches(|c: char| c <= ' ');
        if reference.is_empty() || reference.starts_with('#') || reference.len() > yearbook_formats::surt::MAX_URL_BYTES
        {
            return None;
        }
        let charset = self.charset;
        let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &move |query| charset.encode(query).0;
        let url = Url::options().base_url(Some(&self.url)).encoding_override(Some(encode)).parse(reference).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    fn visit_url(&self, reference: &str, role: Role, visitor: &mut dyn Visitor) -> Option<String> {
        visitor.url(&self.resolve(reference)?, role)
    }
}

/// A text with some of its parts replaced, copied only if there are any.
struct Splice<'a> {
    source: &'a str,
    result: String,
    copied: usize,
}

impl<'a> Splice<'a> {
    fn new(source: &'a str) -> Self {
        Self { source, result: String::new(), copied: 0 }
    }

    /// Parts must come in order.
    fn replace(&mut self, part: std::ops::Range<usize>, with: &str) {
        self.result.extend([&self.source[self.copied..part.start], with]);
        self.copied = part.end;
    }

    fn finish(self) -> Option<String> {
        (self.copied > 0).then(|| self.result + &self.source[self.copied..])
    }
}
