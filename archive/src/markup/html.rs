//! The walk over an HTML document, as a stream and in the document's own charset.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use encoding_rs::Encoding;
use lol_html::html_content::{TextChunk, TextType};
use lol_html::{AsciiCompatibleEncoding, HtmlRewriter, MemorySettings, Settings, doc_text, element, text};
use url::Url;

use super::attributes::{Syntax, syntax};
use super::values::{walk_refresh, walk_srcset};
use super::{Base, Content, ContentType, Element, MAX_MARKUP_BYTES, MAX_SOURCE_BYTES, Role, Tag, Visitor, walk_css};

/// Documents within documents (`srcdoc`, `noscript`) that lie deeper are left as they are.
const MAX_NESTING: usize = 4;
/// It holds the tag that is being read, and each element whose end tag is omitted: about a million of those.
const MAX_PARSER_BYTES: usize = 128 << 20;
/// A visitor is shown about this much of one text node.
const MAX_NODE_BYTES: usize = 1 << 20;

/// Walks a page, and writes it to `out` with the visitor's changes. On an error, what was written is walked whole.
pub fn walk_html(page: Content<'_>, url: &Url, visitor: &mut dyn Visitor, out: &mut dyn Write) -> io::Result<()> {
    let base = Base { url: url.clone(), charset: page.charset };
    let charset = page.charset;
    Walk { base, base_settled: false, visitor, text: String::new(), depth: 0 }.run(page, charset, out)
}

/// Walks HTML that stands inside something else, such as a feed or a script's string. Gives it anew if it changed.
pub fn walk_fragment(html: &str, base: &Base, visitor: &mut dyn Visitor) -> Option<String> {
    Walk { base: base.clone(), base_settled: true, visitor, text: String::new(), depth: 0 }.nested(html)
}

/// An attribute's value, with its character references resolved.
pub fn attribute(element: &Element<'_, '_>, name: &str) -> Option<String> {
    element.get_attribute(name).map(|value| htmlize::unescape_attribute(value).into_owned())
}

struct Walk<'a> {
    base: Base,
    base_settled: bool,
    visitor: &'a mut dyn Visitor,
    /// The text so far of the raw text element that the parser is in.
    text: String,
    depth: usize,
}

impl Walk<'_> {
    fn run(self, source: impl Read, charset: &'static Encoding, out: &mut dyn Write) -> io::Result<()> {
        let (reads_text, node) = (self.visitor.reads_text(), RefCell::new(String::new()));
        let (walk, mut tag) = (RefCell::new(self), Tag::default());
        let mut settings = Settings::new()
            .append_element_content_handler(text!("script", |chunk| {
                walk.borrow_mut().whole_text(chunk, |walk, script| walk.visitor.script(script, &walk.base));
                Ok(())
            }))
            .append_element_content_handler(element!("*", |element| {
                tag.read(element);
                Ok(walk.borrow_mut().element(element, &tag)?)
            }))
            .append_element_content_handler(text!("style", |chunk| {
                walk.borrow_mut().whole_text(chunk, |walk, css| walk_css(css, &walk.base, walk.visitor));
                Ok(())
            }))
            .append_element_content_handler(text!("noscript, noframes, noembed", |chunk| {
                walk.borrow_mut().whole_text(chunk, Walk::nested);
                Ok(())
            }));
        if reads_text {
            settings = settings.append_document_content_handler(doc_text!(|chunk| {
                let mut node = node.borrow_mut();
                if !matches!(chunk.text_type(), TextType::ScriptData | TextType::RawText) && node.len() < MAX_NODE_BYTES
                {
                    node.push_str(chunk.as_str());
                }
                if chunk.last_in_text_node() {
                    if !node.trim_ascii().is_empty() {
                        walk.borrow_mut().visitor.text(&htmlize::unescape(node.as_str()));
                    }
                    node.clear();
                }
                Ok(())
            }));
        }
        parse(settings, charset, source, out)
    }

    fn element(
        &mut self,
        element: &mut Element<'_, '_>,
        tag: &Tag,
    ) -> Result<(), lol_html::errors::AttributeNameError> {
        self.visitor.element(element, tag, &self.base);
        let mut bearers: Vec<(&str, Syntax)> = Vec::new();
        for (syntax, name) in tag.attributes.iter().filter_map(|name| Some((syntax(&tag.name, name, element)?, name))) {
            // Of a repeated attribute, browsers read the first.
            if bearers.iter().all(|(earlier, _)| earlier != name) {
                bearers.push((name, syntax));
            }
        }
        for (name, syntax) in bearers {
            let value = attribute(element, name).unwrap_or_default();
            // A document within an attribute is the visitor's business even if it has no URL in it.
            let new = self.value(&value, syntax).or_else(|| matches!(syntax, Syntax::Html).then(|| value.clone()));
            if let Some(new) = new {
                element.set_attribute(name, &new.replace('&', "&amp;"))?;
                self.visitor.changed(element, name, &value);
            }
        }
        Ok(())
    }

    fn value(&mut self, value: &str, syntax: Syntax) -> Option<String> {
        match syntax {
            Syntax::Url(Role::Base) if !std::mem::replace(&mut self.base_settled, true) => {
                self.base.url = self.base.resolve(value)?;
                self.visitor.url(&self.base.url, Role::Base)
            }
            Syntax::Url(role) => self.base.offer(value, role, self.visitor),
            Syntax::Srcset => walk_srcset(value, &self.base, self.visitor),
            Syntax::Css => walk_css(value, &self.base, self.visitor),
            Syntax::Refresh => walk_refresh(value, &self.base, self.visitor),
            Syntax::Html => self.nested(value),
        }
    }

    /// Holds back the chunks of a text node, so that `change` sees it whole. One that is too large passes unchanged.
    fn whole_text(&mut self, chunk: &mut TextChunk<'_>, change: impl FnOnce(&mut Self, &str) -> Option<String>) {
        self.text.push_str(chunk.as_str());
        if self.text.len() as u64 > MAX_SOURCE_BYTES {
            chunk.replace(&std::mem::take(&mut self.text), ContentType::Html);
        } else if chunk.last_in_text_node() {
            let text = std::mem::take(&mut self.text);
            chunk.replace(&change(self, &text).unwrap_or(text), ContentType::Html);
        } else {
            chunk.remove();
        }
    }

    fn nested(&mut self, html: &str) -> Option<String> {
        if self.depth == MAX_NESTING {
            return None;
        }
        let inner = Walk {
            base: self.base.clone(),
            base_settled: false,
            visitor: self.visitor,
            text: String::new(),
            depth: self.depth + 1,
        };
        let mut out = Vec::new();
        inner.run(html.as_bytes(), encoding_rs::UTF_8, &mut out).ok()?;
        String::from_utf8(out).ok().filter(|new| new != html)
    }
}

fn too_large(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, problem)
}

/// Feeds `source` to lol_html within the limits on size and memory, past which it fails with `FileTooLarge`.
pub(crate) fn parse(
    settings: Settings<'_, '_>,
    charset: &'static Encoding,
    mut source: impl Read,
    out: &mut dyn Write,
) -> io::Result<()> {
    let settings = settings
        .with_strict(false)
        .with_encoding(AsciiCompatibleEncoding::new(charset).unwrap_or_else(AsciiCompatibleEncoding::utf_8))
        .with_memory_settings(MemorySettings::new().with_max_allowed_memory_usage(MAX_PARSER_BYTES));
    let written = RefCell::new(Vec::new());
    let mut rewriter = HtmlRewriter::new(settings, |bytes: &[u8]| written.borrow_mut().extend_from_slice(bytes));
    let unparsable = |fault: lol_html::errors::RewritingError| {
        too_large(format!("too many of its elements are open at once ({fault})"))
    };
    let (mut buffer, mut total) = (vec![0; 32 << 10], 0);
    loop {
        let count = source.read(&mut buffer)?;
        total += count as u64;
        if total > MAX_MARKUP_BYTES {
            return Err(too_large(format!("the page is larger than {} MB", MAX_MARKUP_BYTES >> 20)));
        }
        if count == 0 {
            rewriter.end().map_err(unparsable)?;
            return out.write_all(&written.borrow());
        }
        rewriter.write(&buffer[..count]).map_err(unparsable)?;
        out.write_all(&written.borrow())?;
        written.borrow_mut().clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::http::Head;

    fn marked(content_type: &str, page: impl Read) -> Vec<u8> {
        let content = Content::open(&Head::implied(Some(content_type)), page).unwrap();
        let mut mark = |url: &Url, role| Some(format!("{role:?}:{}", &url[url::Position::BeforePath..]));
        let mut out = Vec::new();
        walk_html(content, &"http://campus.test/d/p".parse().unwrap(), &mut mark, &mut out).unwrap();
        out
    }

    const CASES: [(&str, &str); 8] = [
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
