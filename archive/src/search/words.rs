//! Splits text into words, and folds them so that case and accents do not matter.

use std::ops::Range;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs are data, and are known by their start.
const MAX_WORD_CHARS: usize = 64;

/// Where each word stands in a text. In scripts written without spaces each character is a word, and a query for
/// several is a phrase.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|(_, c)| c.is_alphanumeric())?;
        let continues = |c: char| match c {
            '\0'..='\x7f' => c.is_ascii_alphanumeric() && !stands_alone(first),
            _ => {
                is_invisible(c)
                    || is_combining_mark(c)
                    || (c.is_alphanumeric() && !stands_alone(first) && !stands_alone(c))
            }
        };
        while characters.next_if(|&(_, c)| continues(c)).is_some() {}
        Some(start..characters.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// Thai, Lao, Myanmar, Khmer, kana, Hangul and Han.
fn stands_alone(c: char) -> bool {
    matches!(u32::from(c), 0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff | 0x3400..=0x9fff
        | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x3ffff)
}

/// The soft hyphen and the joiners, which stand inside words.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}')
}

/// Replaces `out` with the form of a word that is indexed.
pub fn fold(word: &str, out: &mut String) {
    out.clear();
    if word.is_ascii() {
        out.push_str(&word[..word.len().min(MAX_WORD_CHARS)]);
        return out.make_ascii_lowercase();
    }
    let accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}') || is_invisible(*c);
    for c in word.nfkd().flat_map(char::to_lowercase).filter(|c| !accent(c)).take(MAX_WORD_CHARS) {
        match c {
            'ς' => out.push('σ'),
            'ß' => out.push_str("ss"),
            _ => out.push(c),
        }
    }
}

pub fn folded_words(text: &str) -> Vec<String> {
    let folded = |word: Range<usize>| {
        let mut out = String::new();
        fold(&text[word], &mut out);
        out
    };
    words(text).map(folded).collect()
}

#[derive(Clone)]
pub struct WordTokenizer;

pub struct WordStream<'a> {
    text: &'a str,
    words: Box<dyn Iterator<Item = Range<usize>> + 'a>,
    token: Token,
}

impl Tokenizer for WordTokenizer {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        WordStream { text, words: Box::new(words(text)), token: Token::default() }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(word) = self.words.next() else { return false };
        (self.token.offset_from, self.token.offset_to) = (word.start, word.end);
        self.token.position = self.token.position.wrapping_add(1);
        fold(&self.text[word], &mut self.token.text);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_accents_are_folded() {
        assert_eq!(
            folded_words("Hôpital, ho\u{302}pital; Stra\u{ad}ße ﬁn CS:101"),
            ["hopital", "hopital", "strasse", "fin", "cs", "101"]
        );
        assert_eq!(folded_words("ΟΙΚΟΝΟΜΙΚΟΣ"), folded_words("Οικονομικός"));
        assert_eq!(folded_words("大学library图"), ["大", "学", "library", "图"]);
    }
}
