//! What a page shows to a reader without scripts, less the notices that ask for them and the pictures that track.

use std::io;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::Regex;

use super::copy;
use crate::markup::{Base, Element, TextKind, Token, tokenize};
use crate::page::elements::{is_hidden, is_inline, is_unseen};
use crate::tokens::words;

/// A sentence of more words is prose, whatever it mentions.
const MAX_NOTICE_WORDS: usize = 60;
/// Fewer words than this beside a notice may be the rest of it, such as an apology.
const CONTENT_WORDS: usize = 25;
/// "Turn it on to continue" is part of a notice. Longer sentences have such common verbs for other reasons.
const MAX_DEMAND_WORDS: usize = 6;

/// What a notice is about, in lower case.
static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"java ?-?script|jávascript|\b(js|scripts?|scripting|skripte?|browsers?)\b|скрипт|スクリプト|脚本|스크립트")
});
/// Parts of the words for "enable", "disable", "require" and "support".
static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "enabl|disabl|requir|\\bneed|support|turn(ed)? |switch|allow|block|without|activ|aktiv|ativ|attiv|abilit|\
         benötig|erforder|unterstütz|schalt|ohne |nécess|necesi|necess|requi|richied|schakel|vereis|nodig|kräv|kræv|\
         krever|käyt|włącz|wyłącz|wymag|povol|zapn|engedély|etkin|ενεργο|απαιτ|включ|отключ|увімк|треб|فعيل|مكين|\
         有効|無効|必要|启用|啟用|开启|禁用|需要|활성",
    )
});

/// What the other sentences of a notice say.
static COURTESY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "sorry|apolog|please|thank|warning|error|notice|instructions|click here|learn more|reload|refresh|try again|\
         this (app|site|website|page)|bitte|leider|achtung|hinweis|veuillez|désolé|merci|por favor|ください",
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Follows the tokens of a page, in which the markup of a `noscript` is raw text.
#[derive(Default)]
pub struct Finder {
    /// That of the open `noscript`.
    markup: Option<Vec<u8>>,
    last_alt: String,
}

impl Finder {
    /// Takes the next token. If that ends a `noscript` which has content, it gives the content.
    pub fn content_at(&mut self, token: &Token<'_>, base: &Base) -> Option<Vec<u8>> {
        match token {
            Token::Start(element) if element.name() == "noscript" => self.markup = Some(Vec::new()),
            Token::Start(element) if element.name() == "img" => {
                self.last_alt = element.get("alt").unwrap_or_default().into()
            }
            Token::Text { source, .. } => self.markup.as_mut()?.extend_from_slice(source),
            Token::End { name: "noscript", .. } => {
                return content_of(&self.markup.take()?, base, &self.last_alt).ok()?;
            }
            _ => {}
        }
        None
    }
}

/// Replaces each `noscript` that has content with that content.
pub fn unwrap(page: &[u8], base: &Base) -> io::Result<Option<Vec<u8>>> {
    let (mut out, mut has_changed) = (Vec::with_capacity(page.len()), false);
    // Where the last `noscript` starts in `out`.
    let (mut finder, mut start) = (Finder::default(), 0);
    tokenize(page, base.charset, |token| {
        if matches!(&token, Token::Start(element) if element.name() == "noscript") {
            start = out.len();
        }
        let Some(content) = finder.content_at(&token, base) else { return copy(token, &mut out) };
        out.splice(start.., content);
        has_changed = true;
        Ok(())
    })?;
    Ok(has_changed.then_some(out))
}

/// The markup of a `noscript`, as it is sifted a sentence at a time.
#[derive(Default)]
struct Sieve {
    kept: Vec<u8>,
    /// Where the sentence starts in `kept`, and its words so far.
    start: usize,
    sentence: String,
    words: usize,
    has_pictures: bool,
    mentions_scripts: bool,
    has_a_notice: bool,
    /// It is known to be little more than a notice.
    is_strict: bool,
}

impl Sieve {
    fn end_sentence(&mut self) {
        let sentence = std::mem::take(&mut self.sentence).to_lowercase();
        let count = words(&sentence).count();
        let is_about_scripts = count <= MAX_NOTICE_WORDS && SUBJECT.is_match(&sentence);
        let is_a_notice = is_about_scripts && DEMAND.is_match(&sentence);
        let is_its_rest = || {
            // A telephone number, an hour or an address is what such a reader has come for.
            let states_a_fact = sentence.contains(|c: char| c.is_numeric() || c == '@');
            let is_a_demand = count <= MAX_DEMAND_WORDS && DEMAND.is_match(&sentence);
            SUBJECT.is_match(&sentence) || (!states_a_fact && (is_a_demand || COURTESY.is_match(&sentence)))
        };
        if is_a_notice || (self.is_strict && is_its_rest()) {
            self.kept.truncate(self.start);
        } else {
            self.words += count;
        }
        self.mentions_scripts |= is_about_scripts;
        self.has_a_notice |= is_a_notice;
        self.start = self.kept.len();
    }
}

/// `None` if it has none. `last_alt` is that of the picture before it, which it repeats if that is loaded late.
fn content_of(markup: &[u8], base: &Base, last_alt: &str) -> io::Result<Option<Vec<u8>>> {
    let mut sieve = sift(Sieve::default(), markup, base, last_alt)?;
    if sieve.has_a_notice && sieve.words < CONTENT_WORDS {
        sieve = sift(Sieve { is_strict: true, ..Sieve::default() }, markup, base, last_alt)?;
    }
    let tag = if sieve.mentions_scripts && sieve.words < CONTENT_WORDS { "aside" } else { "scriptless" };
    let [start, end] = [format!("<{tag}>"), format!("</{tag}>")].map(String::into_bytes);
    Ok((sieve.words > 0 || sieve.has_pictures).then(|| [start, sieve.kept, end].concat()))
}

fn sift(mut sieve: Sieve, markup: &[u8], base: &Base, last_alt: &str) -> io::Result<Sieve> {
    tokenize(markup, base.charset, |token| {
        let tag = match &token {
            Token::Text { source, kind: TextKind::Normal, .. } => {
                for piece in sentences(source, base.charset) {
                    sieve.kept.extend_from_slice(piece);
                    sieve.sentence += &htmlize::unescape(base.charset.decode_without_bom_handling(piece).0);
                    if ends_a_sentence(piece, base.charset) {
                        sieve.end_sentence();
                    }
                }
                return Ok(());
            }
            Token::Start(element) if element.name() == "img" => {
                if !is_content(element, base, last_alt) {
                    return Ok(());
                }
                sieve.has_pictures = true;
                "img"
            }
            Token::Start(element) => element.name(),
            Token::End { name, .. } => *name,
            Token::Text { .. } | Token::Other(_) => return Ok(()),
        };
        if matches!(tag, "meta" | "link" | "base" | "title" | "iframe" | "noscript") || is_unseen(tag) {
            return Ok(());
        }
        if is_inline(tag) {
            sieve.sentence.extend((tag == "br").then_some(' '));
            return copy(token, &mut sieve.kept);
        }
        sieve.end_sentence();
        copy(token, &mut sieve.kept)?;
        sieve.start = sieve.kept.len();
        Ok(())
    })?;
    sieve.end_sentence();
    Ok(sieve)
}

/// In every charset that is read, the ASCII stops stand only for themselves.
fn ends_a_sentence(text: &[u8], charset: &'static Encoding) -> bool {
    matches!(text, [.., b'.' | b'!' | b'?', last] if last.is_ascii_whitespace())
        || (charset == UTF_8 && ["。", "！", "？"].iter().any(|stop| text.ends_with(stop.as_bytes())))
}

fn sentences<'a>(mut text: &'a [u8], charset: &'static Encoding) -> impl Iterator<Item = &'a [u8]> {
    std::iter::from_fn(move || {
        let end = (1..text.len()).find(|&end| ends_a_sentence(&text[..end], charset)).unwrap_or(text.len());
        text.split_off(..end).filter(|sentence| !sentence.is_empty())
    })
}

/// A counter's picture is tiny, hidden or on another host.
fn is_content(picture: &Element<'_>, base: &Base, last_alt: &str) -> bool {
    let source = picture.get("src").and_then(|source| base.resolve(&source));
    picture.get("alt").is_some_and(|alt| !alt.trim().is_empty() && alt != last_alt)
        && source.is_some_and(|source| source.host() == base.url.host())
        && !is_hidden(picture)
        && !picture.get("width").is_some_and(|width| matches!(&*width, "0" | "1"))
}
