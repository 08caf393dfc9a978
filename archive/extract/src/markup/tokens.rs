//! HTML as a stream of tokens, each of which is a piece of the page's own bytes. Together they are the whole page.
//!
//! html5gum finds where they start and end. It is shown a copy in which every byte that it would decode or replace is
//! masked, so that its lengths are the page's in any charset, and nothing is decoded that nobody reads.

use std::cell::RefCell;
use std::io::{self, Read};

use encoding_rs::Encoding;
use html5gum::{Emitter, IoReader, State, Tokenizer};

use super::MAX_MARKUP_BYTES;
use super::context::Context;
use super::element::{Attribute, Element, MASK, Outline};

/// Longer text comes in pieces.
const PIECE_BYTES: usize = 32 << 10;
/// The tokenizer has read no further than this past the text that it gives.
const LOOKAHEAD: usize = 4;
/// A missing `>` makes one of each word. Those beyond this are dropped, but for the last.
const MAX_ATTRIBUTES: usize = 10_000;
const CDATA_END: &str = "]]>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextKind {
    Normal,
    /// Of a title or a text area, where no tag counts.
    Escapable,
    Raw,
    Script,
    /// All the rest of the page.
    Plain,
}

pub enum Token<'a> {
    Start(Element<'a>),
    End {
        name: &'a str,
        source: &'a [u8],
    },
    /// A piece may end within a character, unless it is the last of its node.
    Text {
        source: &'a [u8],
        kind: TextKind,
        is_last: bool,
    },
    /// A comment, a doctype or the like.
    Other(&'a [u8]),
}

pub fn too_large(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, problem)
}

/// Past the limit of size it fails with `FileTooLarge`. An error from `take` stops it.
pub fn tokenize(
    source: impl Read,
    charset: &'static Encoding,
    take: impl FnMut(Token<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let window = RefCell::default();
    let (outline, context, last_start_tag) = Default::default();
    let cutter = Cutter {
        window: &window,
        take,
        charset,
        outline,
        context,
        last_start_tag,
        is_end_tag: false,
        kind: TextKind::Normal,
        in_cdata: false,
        position: 0,
        opening: 0,
        given: 0,
        error: None,
    };
    let masked = IoReader::new(Masked { source, window: &window });
    Tokenizer::new_with_emitter(masked, cutter).next().map_or(Ok(()), |error| Err(error?))
}

/// The bytes that have been read, from no later than the first that is in no token yet.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    start: usize,
    is_needed_from: usize,
}

struct Masked<'a, R> {
    source: R,
    window: &'a RefCell<Window>,
}

impl<R: Read> Read for Masked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, window) = (self.source.read(buffer)?, &mut *self.window.borrow_mut());
        if (window.start + window.bytes.len() + count) as u64 > MAX_MARKUP_BYTES {
            return Err(too_large(format!("the page is larger than {} MB", MAX_MARKUP_BYTES >> 20)));
        }
        window.bytes.drain(..window.is_needed_from - window.start);
        window.start = window.is_needed_from;
        window.bytes.extend_from_slice(&buffer[..count]);
        for byte in &mut buffer[..count] {
            *byte = match *byte {
                b'\r' => b'\n',
                0 | b'&' | 0x80.. => MASK,
                other => other,
            };
        }
        Ok(count)
    }
}

/// Cuts the page into tokens, where the tokenizer says.
struct Cutter<'a, F> {
    window: &'a RefCell<Window>,
    take: F,
    charset: &'static Encoding,
    outline: Outline,
    context: Context,
    last_start_tag: String,
    is_end_tag: bool,
    kind: TextKind,
    in_cdata: bool,
    /// Offsets in the page: how far the tokenizer is, its last `<`, and the end of the last token.
    position: usize,
    opening: usize,
    given: usize,
    error: Option<io::Error>,
}

/// What the bytes up to some offset are.
enum Cut {
    Tag,
    Text { is_last: bool },
    Other,
}

impl<F: FnMut(Token<'_>) -> io::Result<()>> Cutter<'_, F> {
    #[inline]
    fn cut(&mut self, end: usize, cut: Cut) {
        if end <= self.given || self.error.is_some() {
            return;
        }
        let window = &mut *self.window.borrow_mut();
        let source = &window.bytes[self.given - window.start..end - window.start];
        let token = match cut {
            Cut::Text { is_last } => Token::Text { source, kind: self.kind, is_last },
            Cut::Other => Token::Other(source),
            Cut::Tag if self.is_end_tag => {
                self.context.close(self.outline.name());
                self.kind = TextKind::Normal;
                Token::End { name: self.outline.name(), source }
            }
            Cut::Tag => {
                self.outline.drop_repeats();
                let mut element = Element::new(&self.outline, source, self.charset);
                self.kind = self.context.open(&mut element);
                Token::Start(element)
            }
        };
        self.error = (self.take)(token).err();
        (self.given, window.is_needed_from) = (end, end);
    }

    /// Emits the markup that has just ended, and the text before it.
    #[inline]
    fn cut_markup(&mut self, cut: Cut) {
        self.cut(self.opening, Cut::Text { is_last: true });
        self.cut(self.position, cut);
    }

    fn begin_tag(&mut self, is_end_tag: bool) {
        self.outline.names.clear();
        self.outline.attributes.clear();
        self.outline.is_abridged = false;
        (self.outline.name_length, self.outline.is_self_closing, self.is_end_tag) = (0, false, is_end_tag);
    }

    #[inline]
    fn push_name(&mut self, masked: &[u8]) -> usize {
        masked.iter().for_each(|&byte| self.outline.names.push(char::from(byte & 0x7f)));
        self.outline.names.len()
    }
}

impl<F: FnMut(Token<'_>) -> io::Result<()>> Emitter for Cutter<'_, F> {
    type Token = io::Error;

    #[inline]
    fn pop_token(&mut self) -> Option<io::Error> {
        self.error.take()
    }

    #[inline]
    fn move_position(&mut self, offset: isize) {
        self.position = self.position.wrapping_add_signed(offset);
    }

    fn start_open_tag(&mut self) {
        self.opening = self.position - 1;
    }

    #[inline]
    fn emit_string(&mut self, _: &[u8]) {
        // So that `<` was no markup.
        self.opening = usize::MAX;
        if self.position > self.given + PIECE_BYTES {
            self.cut(self.position - LOOKAHEAD, Cut::Text { is_last: false });
        }
    }

    fn emit_eof(&mut self) {
        self.opening = self.opening.min(self.position);
        self.cut_markup(Cut::Other);
    }

    fn init_start_tag(&mut self) {
        self.cut(self.opening, Cut::Text { is_last: true });
        self.begin_tag(false);
    }

    fn init_end_tag(&mut self) {
        self.begin_tag(true);
    }

    #[inline]
    fn push_tag_name(&mut self, name: &[u8]) {
        self.outline.name_length = self.push_name(name);
    }

    fn init_attribute(&mut self) {
        if self.outline.attributes.len() > MAX_ATTRIBUTES
            && let Some(dropped) = self.outline.attributes.pop()
        {
            self.outline.names.truncate(dropped.name.start);
            self.outline.is_abridged = true;
        }
        let (at, start) = (self.outline.names.len(), self.position - 1 - self.opening);
        self.outline.attributes.push(Attribute { name: at..at, start, value: 0..0 });
    }

    #[inline]
    fn push_attribute_name(&mut self, name: &[u8]) {
        let end = self.push_name(name);
        if let Some(attribute) = self.outline.attributes.last_mut() {
            attribute.name.end = end;
        }
    }

    fn init_attribute_value(&mut self) {
        if let Some(attribute) = self.outline.attributes.last_mut() {
            attribute.value = self.position - self.opening..self.position - self.opening;
        }
    }

    #[inline]
    fn push_attribute_value(&mut self, value: &[u8]) {
        if let Some(attribute) = self.outline.attributes.last_mut() {
            attribute.value.end += value.len();
        }
    }

    fn set_self_closing(&mut self) {
        self.outline.is_self_closing = true;
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        self.cut_markup(Cut::Tag);
        let state = match self.kind {
            TextKind::Normal => return None,
            TextKind::Escapable => State::RcData,
            TextKind::Raw => State::RawText,
            TextKind::Script => State::ScriptData,
            TextKind::Plain => State::PlainText,
        };
        self.last_start_tag = self.outline.name().into();
        Some(state)
    }

    fn current_is_appropriate_end_tag_token(&mut self) -> bool {
        self.is_end_tag && self.outline.name() == self.last_start_tag
    }

    /// It is asked at each `<![CDATA[`.
    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.in_cdata = self.context.is_foreign();
        if self.in_cdata {
            self.cut_markup(Cut::Other);
        }
        self.in_cdata
    }

    /// It is called on each return to plain text.
    #[inline]
    fn init_string(&mut self) {
        if std::mem::take(&mut self.in_cdata) {
            self.opening = self.position - CDATA_END.len();
        }
        // Of that, and of `</>`, the tokenizer reports nothing else.
        if (self.given..self.position).contains(&self.opening) {
            self.cut_markup(Cut::Other);
        }
    }

    fn emit_current_comment(&mut self) {
        self.cut_markup(Cut::Other);
    }

    fn emit_current_doctype(&mut self) {
        self.cut_markup(Cut::Other);
    }

    fn emit_current_processing_instruction(&mut self) {
        self.cut_markup(Cut::Other);
    }

    #[inline]
    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn emit_error(&mut self, _: html5gum::Error) {}
    fn set_last_start_tag(&mut self, _: Option<&[u8]>) {}
    fn init_comment(&mut self) {}
    fn push_comment(&mut self, _: &[u8]) {}
    fn init_doctype(&mut self) {}
    fn set_force_quirks(&mut self) {}
    fn push_doctype_name(&mut self, _: &[u8]) {}
    fn set_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn set_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_public_identifier(&mut self, _: &[u8]) {}
    fn push_doctype_system_identifier(&mut self, _: &[u8]) {}
    fn init_processing_instruction(&mut self) {}
    fn push_processing_instruction_target(&mut self, _: &[u8]) {}
    fn push_processing_instruction_data(&mut self, _: &[u8]) {}
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each token in short, and all their bytes.
    fn tokens(page: impl Read) -> (Vec<String>, Vec<u8>) {
        let (mut shown, mut whole, mut node) = (Vec::new(), Vec::new(), Vec::new());
        let take = |token: Token<'_>| {
            match token {
                Token::Start(element) => {
                    let attributes: String =
                        element.attributes().map(|(name, value)| format!(" {name}={}", value())).collect();
                    shown.push(format!("<{}{attributes}", element.name()));
                    element.write(&mut whole)?;
                }
                Token::End { name, source } => {
                    shown.push(format!("/{name}"));
                    whole.extend(source);
                }
                Token::Text { source, is_last, .. } => {
                    node.extend(source);
                    whole.extend(source);
                    shown.extend(is_last.then(|| format!("'{}", String::from_utf8_lossy(&std::mem::take(&mut node)))));
                }
                Token::Other(source) => whole.extend(source),
            }
            Ok(())
        };
        tokenize(page, encoding_rs::UTF_8, take).unwrap();
        (shown, whole)
    }

    #[test]
    fn a_page_is_cut_where_a_browser_cuts_it() {
        for (page, expected) in [
            ("a < b<A\r\nB='é&amp;>' c=d/ e f = \"\" b=2 g=>", "'a < b|<a b=é&> c=d/ e= f= g="),
            ("<!doctype html><?xml a?>b<?c>d<!-- <p> --!>e<!-->f</ p>g", "'b|'d|'e|'f|'g"),
            ("<title><b></title ><textarea></title>", "<title|'<b>|/title|<textarea|'</title>"),
            ("<script><!--<script></script>--></SCRIPT>a", "<script|'<!--<script></script>-->|/script|'a"),
            ("<svg><style/><a></a><![CDATA[<b>]]]></svg><![CDATA[<b>", "<svg|<style|<a|/a|'<b>]|/svg"),
            (
                "<svg><foreignObject><style><a></style></foreignObject><style><a>",
                "<svg|<foreignobject|<style|'<a>|/style|/foreignobject|<style|<a",
            ),
            ("<svg><p><style><a>", "<svg|<p|<style|'<a>"),
            ("<svg/><style><a>", "<svg|<style|'<a>"),
            ("<plaintext></plaintext>", "<plaintext|'</plaintext>"),
            ("a<img src='b", "'a"),
            ("a</>b<i é=1 è=2>", "'a|'b|<i ~~=1 ~~=2"),
        ] {
            assert_eq!(tokens(page.as_bytes()).0.join("|"), expected, "{page}");
        }
    }

    #[test]
    fn a_long_text_comes_whole_and_a_tag_past_the_limit_loses_only_attributes() {
        let text = "é < b ".repeat(PIECE_BYTES);
        assert_eq!(tokens(format!("<style>{text}</style>").as_bytes()).0, ["<style", &format!("'{text}"), "/style"]);
        let words: String = (0..MAX_ATTRIBUTES).map(|number| format!(" w{number}")).collect();
        let (_, page) = tokens(format!("<p{words} src=dropped a>after").as_bytes());
        assert!(page.ends_with(b" w9999=\"\" a=\"\">after"));
    }

    const SOUP: &str =
        "(<|>|</|/|<a|<svg>|<script>|script|<title>|<!--|-->|<!|<\\?|<!\\[CDATA\\[|\\]|=|'|\"| |\r\n|\0|&|é|b){0,30}";

    proptest! {
        #![proptest_config(crate::seeded(4096))]

        #[test]
        fn the_tokens_are_the_whole_page_wherever_it_is_split(page in SOUP, split in any::<prop::sample::Index>()) {
            let (start, rest) = page.as_bytes().split_at(split.index(page.len() + 1));
            let (shown, whole) = tokens(start.chain(rest));
            prop_assert_eq!(whole, page.as_bytes());
            prop_assert_eq!(shown, tokens(page.as_bytes()).0);
        }

        #[test]
        fn a_changed_tag_keeps_its_other_attributes(inside in "(b|C|=|'|\"| |/|<|&lt|é){0,12}", value in "[\"'<>&é]{0,4}") {
            let (page, mut changed) = (format!("<a {inside}>"), Vec::new());
            tokenize(page.as_bytes(), encoding_rs::UTF_8, |token| match token {
                Token::Start(mut element) => {
                    element.set("new", value.clone());
                    element.write(&mut changed)
                }
                _ => Ok(()),
            })
            .unwrap();
            let expected: Vec<_> = tokens(page.as_bytes()).0.iter().map(|tag| format!("{tag} new={value}")).collect();
            prop_assert_eq!(tokens(&changed[..]).0, expected);
        }
    }
}
