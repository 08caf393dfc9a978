//! The walk over an HTML document, as a stream and in the document's own charset.

use std::io::{self, Read, Write};

use encoding_rs::Encoding;
use url::Url;

use super::attributes::{Syntax, syntax};
use super::values::{walk_refresh, walk_srcset};
use super::{Base, Content, Element, MAX_SOURCE_BYTES, Role, TextKind, Token, Visitor, tokenize, walk_css};

/// Documents within documents (`srcdoc`, `noscript`) that lie deeper are left as they are.
const MAX_NESTING: usize = 4;
/// A visitor is shown about this much of one text node.
const MAX_NODE_BYTES: usize = 1 << 20;

/// Walks a page, and writes it to `out` with the visitor's changes. On an error, what was written is walked whole.
pub fn walk_html(page: Content<'_>, url: &Url, visitor: &mut dyn Visitor, out: &mut impl Write) -> io::Result<()> {
    let charset = page.charset;
    Walk::new(Base { url: url.clone(), charset }, visitor, 0).run(page, charset, out)
}

/// Walks HTML that stands inside something else, such as a feed or a script's string. Gives it again if it changed.
pub fn walk_fragment(html: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    Walk::new(base.clone(), visitor, 0).nested(html)
}

/// The languages that stand as text within an element.
#[derive(Clone, Copy)]
enum Embedded {
    Script,
    Css,
    Html,
}

impl Embedded {
    fn within(element: &str) -> Option<Self> {
        match element {
            "script" => Some(Self::Script),
            "style" => Some(Self::Css),
            "noscript" | "noframes" | "noembed" => Some(Self::Html),
            _ => None,
        }
    }
}

struct Walk<'a> {
    base: Base,
    base_settled: bool,
    visitor: &'a mut dyn Visitor,
    /// What the text is in.
    embedded: Option<Embedded>,
    /// The earlier pieces of the text node.
    node: Vec<u8>,
    depth: usize,
}

impl<'a> Walk<'a> {
    fn new(base: Base, visitor: &'a mut dyn Visitor, depth: usize) -> Self {
        Self { base, base_settled: false, visitor, embedded: None, node: Vec::new(), depth }
    }

    fn run(mut self, source: impl Read, charset: &'static Encoding, out: &mut impl Write) -> io::Result<()> {
        let reads_text = self.visitor.reads_text();
        tokenize(source, charset, |token| match token {
            Token::Start(mut element) => {
                self.element(&mut element);
                element.write(out)
            }
            Token::End { name, source } => {
                self.embedded.take_if(|_| Embedded::within(name).is_some() || matches!(name, "svg" | "math"));
                self.visitor.end(name);
                out.write_all(source)
            }
            Token::Text { source, kind, is_last } => match self.embedded {
                Some(language) => self.embedded_text(language, source, is_last, charset, out),
                None if !reads_text || matches!(kind, TextKind::Script | TextKind::Raw) => out.write_all(source),
                None => {
                    self.text(source, is_last, charset);
                    out.write_all(source)
                }
            },
            Token::Other(source) => out.write_all(source),
        })
    }

    fn element(&mut self, element: &mut Element<'_>) {
        // Within SVG, a script or a style sheet can have tags in it.
        let outer = self.embedded.filter(|_| element.is_foreign);
        self.embedded = Embedded::within(element.name()).filter(|_| element.can_have_content()).or(outer);
        self.visitor.element(element, &self.base);
        for (name, value) in element.attributes() {
            let Some(syntax) = syntax(name, element) else { continue };
            let value = value();
            // A document within an attribute is the visitor's business even if it has no URL in it.
            if let Some(new) =
                self.value(&value, syntax).or_else(|| matches!(syntax, Syntax::Html).then(|| value.to_string()))
            {
                self.visitor.change(element, name, &value, new);
            }
        }
    }

    fn value(&mut self, value: &str, syntax: Syntax) -> Option<String> {
        match syntax {
            Syntax::Url(Role::Base) if !std::mem::replace(&mut self.base_settled, true) => {
                self.base.url = self.base.resolve(value)?;
                self.visitor.url(&self.base.url, Role::Base)
            }
            Syntax::Url(role) => self.base.visit_url(value, role, self.visitor),
            Syntax::Srcset => walk_srcset(value, &self.base, self.visitor),
            Syntax::Css => walk_css(value, &self.base, self.visitor),
            Syntax::Refresh => walk_refresh(value, &self.base, self.visitor),
            Syntax::Html => self.nested(value),
        }
    }

    fn text(&mut self, piece: &[u8], is_last: bool, charset: &'static Encoding) {
        if (!is_last || !self.node.is_empty()) && self.node.len() < MAX_NODE_BYTES {
            self.node.extend_from_slice(piece);
        }
        if is_last {
            let node = if self.node.is_empty() { piece } else { &self.node };
            if !node.trim_ascii().is_empty() {
                self.visitor.text(&htmlize::unescape(charset.decode_without_bom_handling(node).0));
            }
            self.node.clear();
        }
    }

    /// Holds back the pieces of a text node, so that it is walked whole. One that is too large passes unchanged.
    fn embedded_text(
        &mut self,
        language: Embedded,
        piece: &[u8],
        is_last: bool,
        charset: &'static Encoding,
        out: &mut impl Write,
    ) -> io::Result<()> {
        self.node.extend_from_slice(piece);
        if self.node.len() as u64 > MAX_SOURCE_BYTES {
            self.embedded = None;
            return out.write_all(&std::mem::take(&mut self.node));
        }
        if !is_last {
            return Ok(());
        }
        let node = std::mem::take(&mut self.node);
        let text = charset.decode_without_bom_handling(&node).0;
        let new = match language {
            Embedded::Script => self.visitor.script(&text, &self.base),
            Embedded::Css => walk_css(&text, &self.base, self.visitor),
            Embedded::Html => self.nested(&text),
        };
        match new {
            Some(new) => out.write_all(&charset.encode(&new).0),
            None => out.write_all(&node),
        }
    }

    fn nested(&mut self, html: &str) -> Option<String> {
        if self.depth == MAX_NESTING {
            return None;
        }
        let mut out = Vec::new();
        Walk::new(self.base.clone(), self.visitor, self.depth + 1)
            .run(html.as_bytes(), encoding_rs::UTF_8, &mut out)
            .ok()?;
        String::from_utf8(out).ok().filter(|new| new != html)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use yearbook_formats::http::Head;

    use super::*;

    fn marked(content_type: &str, page: impl Read) -> Vec<u8> {
        let content = Content::open(&Head::implied(Some(content_type)), page).unwrap();
        let mut mark = |url: &Url, role| Some(format!("{role:?}:{}", &url[url::Position::BeforePath..]));
        let mut out = Vec::new();
        walk_html(content, &"http://campus.test/d/p".parse().unwrap(), &mut mark, &mut out).unwrap();
        out
    }

    const CASES: [(&str, &str); 12] = [
        ("<link rel=shortlink href=/?p=1>", "<link rel=shortlink href=\"ForMachines:/?p=1\">"),
        ("<x-model src=m.glb poster=/p>", "<x-model src=\"Resource:/d/m.glb\" poster=\"Image:/p\">"),
        ("<x-icon src=home><x-img src={{a.b}}>", "<x-icon src=home><x-img src={{a.b}}>"),
        (
            "<svg><style><g></g>p{b:url(v)}</style>url(w)</svg>",
            "<svg><style><g></g>p{b:url(\"Resource:/d/v\")}</style>url(w)</svg>",
        ),
        ("<A HREF=' a?x=1&amp;y&copy=2 '>", "<A HREF=\"Link:/d/a?x=1&amp;y&amp;copy=2\">"),
        ("<a href=#top><a href=mailto:x><img src=''>", "<a href=#top><a href=mailto:x><img src=''>"),
        ("<link rel='Shortcut Icon' href=/i>", "<link rel='Shortcut Icon' href=\"Image:/i\">"),
        ("<style>p{b:url(b)}</style>", "<style>p{b:url(\"Resource:/d/b\")}</style>"),
        ("<p style='b:url(&quot;c&quot;)'>", "<p style=\"b:url(&quot;Resource:/d/c&quot;)\">"),
        ("<noscript><img src=n></noscript>", "<noscript><img src=\"Image:/d/n\"></noscript>"),
        ("<script>'<img src=s>'</script><!-- <img src=c> -->", "<script>'<img src=s>'</script><!-- <img src=c> -->"),
        (
            "<base href=e/><base href=/x><img src=f>",
            "<base href=\"Base:/d/e/\"><base href=\"Base:/x\"><img src=\"Image:/d/e/f\">",
        ),
    ];

    #[test]
    fn urls_are_resolved_as_a_browser_does() {
        for (page, expected) in CASES {
            assert_eq!(String::from_utf8(marked("text/html", page.as_bytes())).unwrap(), expected);
        }
    }

    #[test]
    fn a_query_is_escaped_in_the_charset_of_the_page_which_is_kept() {
        let page = b"<a href='\xf3?\xf3'>\xf3";
        assert_eq!(marked("text/html; charset=iso-8859-7", &page[..]), b"<a href=\"Link:/d/%CF%83?%F3\">\xf3");
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn where_the_input_is_split_changes_nothing(split in any::<prop::sample::Index>()) {
            let padding = " ".repeat(40_000);
            let page = CASES.map(|(page, _)| page).concat();
            let (start, rest) = page.as_bytes().split_at(split.index(page.len()));
            let out = marked("text/html", padding.as_bytes().chain(start).chain(rest));
            prop_assert_eq!(str::from_utf8(&out).unwrap().trim_start(), CASES.map(|(_, expected)| expected).concat());
        }
    }
}
