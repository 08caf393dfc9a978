//! What a page shows to a reader without scripts, less the notices that ask for them and the pictures that track.

use std::io;
use std::sync::LazyLock;

use regex::Regex;

use super::copy;
use crate::markup::{Base, Element, TextKind, Token, tokenize};
use crate::page::{is_hidden, is_inline, is_unseen};
use crate::tokens::words;

/// A sentence of more words is prose, whatever it mentions.
const MAX_NOTICE_WORDS: usize = 60;
/// Fewer words than this beside a notice may be the rest of it, such as an apology.
const CONTENT_WORDS: usize = 25;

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

/// Replaces each `noscript` that has content with that content.
pub fn unwrap(page: &[u8], base: &Base) -> io::Result<Option<Vec<u8>>> {
    let (mut out, mut has_changed) = (Vec::with_capacity(page.len()), false);
    // Where the open `noscript` starts in `out`, and where its content does.
    let (mut open, mut last_alt) = (None, String::new());
    tokenize(page, base.charset, |token| {
        let start = out.len();
        match &token {
            Token::Start(element) if element.name() == "noscript" => {
                copy(token, &mut out)?;
                open = Some((start, out.len()));
                return Ok(());
            }
            Token::Start(element) if element.name() == "img" => {
                last_alt = element.get("alt").unwrap_or_default().into()
            }
            Token::End { name: "noscript", .. } => {
                if let Some((start, inside)) = open.take()
                    && let Some(content) = content_of(&out[inside..], base, &last_alt)?
                {
                    out.splice(start.., content);
                    has_changed = true;
                    return Ok(());
                }
            }
            _ => {}
        }
        copy(token, &mut out)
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
        if is_a_notice || (self.is_strict && [&SUBJECT, &DEMAND, &COURTESY].iter().any(|own| own.is_match(&sentence))) {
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
                for piece in sentences(source) {
                    sieve.kept.extend_from_slice(piece);
                    sieve.sentence += &htmlize::unescape(base.charset.decode_without_bom_handling(piece).0);
                    if ends_a_sentence(piece) {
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

/// In every charset that is read, these bytes stand only for themselves.
fn ends_a_sentence(text: &[u8]) -> bool {
    matches!(text, [.., b'.' | b'!' | b'?', last] if last.is_ascii_whitespace())
}

fn sentences(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = text.windows(2).position(ends_a_sentence).map_or(text.len(), |at| at + 2);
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
