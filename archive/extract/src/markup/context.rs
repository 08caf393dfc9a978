//! What a tokenizer needs from a tree builder: whether a start tag is followed by raw text.
//!
//! That depends on whether the tag stands in HTML, or in SVG or MathML, so those are followed here by the standard's
//! rules for foreign content. No other part of the tree is built.

use super::Element;
use super::tokens::TextKind;

/// Browsers nest no deeper.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Namespace {
    Html,
    Svg,
    MathMl,
}

/// The open elements that change the namespace, by name, each with the namespace of its content.
#[derive(Default)]
pub struct Context(Vec<(String, Namespace)>);

impl Context {
    fn namespace(&self) -> Namespace {
        self.0.last().map_or(Namespace::Html, |(_, namespace)| *namespace)
    }

    pub fn is_foreign(&self) -> bool {
        self.namespace() != Namespace::Html
    }

    /// Returns what kind of text follows the tag.
    pub fn open(&mut self, element: &mut Element<'_>) -> TextKind {
        if self.is_foreign() && is_only_in_html(element) {
            self.return_to_html();
        }
        let holds_html = |encoding: &str| {
            ["text/html", "application/xhtml+xml"].iter().any(|own| own.eq_ignore_ascii_case(encoding))
        };
        let inner = match (self.namespace(), element.name()) {
            (_, "svg") => Some(Namespace::Svg),
            (_, "math") => Some(Namespace::MathMl),
            (Namespace::Html, "title" | "textarea") => return TextKind::Escapable,
            (Namespace::Html, "script") => return TextKind::Script,
            (Namespace::Html, "style" | "xmp" | "iframe" | "noembed" | "noframes" | "noscript") => {
                return TextKind::Raw;
            }
            (Namespace::Html, "plaintext") => return TextKind::Plain,
            (Namespace::Html, _) => return TextKind::Normal,
            (Namespace::Svg, "foreignobject" | "desc" | "title")
            | (Namespace::MathMl, "mi" | "mo" | "mn" | "ms" | "mtext") => Some(Namespace::Html),
            (Namespace::MathMl, "annotation-xml") if element.get("encoding").is_some_and(|own| holds_html(&own)) => {
                Some(Namespace::Html)
            }
            _ => None,
        };
        element.is_foreign = true;
        let opened = inner.filter(|_| !element.is_self_closing() && self.0.len() < MAX_DEPTH);
        self.0.extend(opened.map(|namespace| (element.name().into(), namespace)));
        TextKind::Normal
    }

    pub fn close(&mut self, name: &str) {
        // `</svg>` also ends a `<title>` that was left open within it.
        match self.0.iter().rev().take(2).position(|(own, _)| own == name) {
            Some(inner) => self.0.truncate(self.0.len() - inner - 1),
            None if matches!(name, "p" | "br") => self.return_to_html(),
            None => {}
        }
    }

    fn return_to_html(&mut self) {
        while self.is_foreign() {
            self.0.pop();
        }
    }
}

#[rustfmt::skip]
fn is_only_in_html(element: &Element<'_>) -> bool {
    match element.name() {
        "font" => element.attributes().any(|(name, _)| matches!(name, "color" | "face" | "size")),
        name => matches!(name, "b" | "big" | "blockquote" | "body" | "br" | "center" | "code" | "dd" | "div" | "dl" | "dt"
            | "em" | "embed" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "head" | "hr" | "i" | "img" | "li" | "listing"
            | "menu" | "meta" | "nobr" | "ol" | "p" | "pre" | "ruby" | "s" | "small" | "span" | "strong" | "strike"
            | "sub" | "sup" | "table" | "tt" | "u" | "ul" | "var"),
    }
}
