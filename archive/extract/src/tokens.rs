//! Splits text into words, and folds them so that case and accents do not matter.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs are data, and are known by their start.
pub const MAX_WORD_CHARS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Digit,
    /// Of a script that does not put spaces between its words.
    Alone,
    /// It belongs to the character before it.
    Mark,
    Gap,
}

impl Class {
    /// Of the character at an offset, with its length.
    #[inline]
    fn at(text: &str, offset: usize) -> Option<(Self, usize)> {
        match text.as_bytes().get(offset)? {
            b'a'..=b'z' | b'A'..=b'Z' => Some((Self::Letter, 1)),
            b'0'..=b'9' => Some((Self::Digit, 1)),
            ..0x80 => Some((Self::Gap, 1)),
            _ => text[offset..].chars().next().map(|c| (Self::beyond_ascii(c), c.len_utf8())),
        }
    }

    fn beyond_ascii(c: char) -> Self {
        match c {
            // The commonest, which spares Unicode's tables.
            '一'..='鿿' | 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '가'..='힣' => Self::Alone,
            // Unicode counts these apostrophes as letters.
            'ʻ' | 'ʼ' => Self::Gap,
            'ﾞ' | 'ﾟ' => Self::Mark,
            _ if is_combining_mark(c) || is_ignored(c) => Self::Mark,
            _ if !c.is_alphanumeric() => Self::Gap,
            _ if stands_alone(c) => Self::Alone,
            _ if c.is_numeric() => Self::Digit,
            _ => Self::Letter,
        }
    }
}

/// Where each word stands in a text. What is typed as one word and is several here is searched as a phrase. So
/// `CS101` finds `CS 101`, and a run of Chinese finds itself within any longer run.
pub fn words(text: &str) -> Words<'_> {
    Words { text, end: 0 }
}

/// Gives the byte range of each word of a text.
pub struct Words<'a> {
    text: &'a str,
    end: usize,
}

impl Iterator for Words<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let (text, mut end) = (self.text, self.end);
        let (start, first) = loop {
            let (class, length) = Class::at(text, end)?;
            end += length;
            if !matches!(class, Class::Gap | Class::Mark) {
                break (end - length, class);
            }
        };
        if first == Class::Letter {
            end += text.as_bytes()[end..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        }
        while let Some((class, length)) = Class::at(text, end)
            && (class == Class::Mark || (class == first && first != Class::Alone))
        {
            end += length;
        }
        self.end = end;
        // C++ and C#.
        let sign = match &text.as_bytes()[start..] {
            _ if end > start + 1 => 0,
            [b'A'..=b'Z' | b'a'..=b'z', b'+', b'+', ..] => 2,
            [b'A'..=b'G' | b'a'..=b'g', b'#', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphanumeric) => 1,
            _ => 0,
        };
        Some(start..end + sign)
    }
}

/// Thai, Lao, Myanmar, Khmer, kana, Hangul and Han.
pub fn stands_alone(c: char) -> bool {
    matches!(u32::from(c), 0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x3400..=0x9fff
        | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x3ffff)
}

/// Accents, Hebrew and Arabic vowel points, and what is invisible within a word.
fn is_ignored(c: char) -> bool {
    matches!(u32::from(c), 0xad | 0x300..=0x36f | 0x591..=0x5bd | 0x5c1 | 0x5c2 | 0x640 | 0x64b..=0x65f | 0x670 | 0x200c | 0x200d
        | 0x2060 | 0xfe00..=0xfe0f | 0xe0100..=0xe01ef)
}

/// Replaces `out` with the form of a word that is indexed.
pub fn fold(word: &str, out: &mut String) {
    out.clear();
    if word.is_ascii() {
        out.push_str(&word[..word.len().min(MAX_WORD_CHARS)]);
        return out.make_ascii_lowercase();
    }
    // These have no other form.
    if word.chars().all(|c| matches!(c, '一'..='鿿' | 'ぁ'..='ゖ' | 'ァ'..='ヺ')) {
        return out.extend(word.chars().take(MAX_WORD_CHARS));
    }
    let mut last = ' ';
    let is_kept = |&c: &char| {
        // These make letters of their own: й, ў and ї.
        let is_letter = matches!((last, c), ('и' | 'у', '\u{306}') | ('і', '\u{308}'));
        last = c;
        is_letter || !is_ignored(c)
    };
    for c in word
        .chars()
        .take(4 * MAX_WORD_CHARS)
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(is_kept)
        .nfc()
        .take(MAX_WORD_CHARS)
    {
        match c {
            'ς' => out.push('σ'),
            'ک' => out.push('ك'),
            'ی' | 'ى' => out.push('ي'),
            '٠'..='٩' | '۰'..='۹' => out.push(char::from(b'0' + (c as u8 & 0xf))),
            'ø' => out.push('o'),
            'ł' => out.push('l'),
            'đ' | 'ð' => out.push('d'),
            'ħ' => out.push('h'),
            'ı' => out.push('i'),
            'ß' => out.push_str("ss"),
            'æ' => out.push_str("ae"),
            'œ' => out.push_str("oe"),
            'þ' => out.push_str("th"),
            _ => out.push(c),
        }
    }
}

/// A word without its letter case and accents.
pub fn folded(word: &str) -> String {
    let mut out = String::new();
    fold(word, &mut out);
    out
}

/// The words that are also written without what joins their parts, and written so: `email` for `e-mail`, and likewise
/// for `O'Brien`, `Ph.D.` and `1,000`.
pub struct Joins<'a> {
    text: &'a str,
    last: Option<Range<usize>>,
    /// The parts before the last.
    joined: String,
}

impl<'a> Joins<'a> {
    /// Before the first word of a text.
    pub fn of(text: &'a str) -> Self {
        Self { text, last: None, joined: String::new() }
    }

    /// Takes each of the text's words in turn, and then `None`. Returns the joined word that ended before it, if one did.
    pub fn go_on_to(&mut self, next: Option<Range<usize>>) -> Option<String> {
        let last = std::mem::replace(&mut self.last, next.clone())?;
        if next.is_some_and(|next| self.joins(&last, &next)) {
            self.joined.push_str(&self.text[last]);
            return None;
        }
        (!self.joined.is_empty()).then(|| std::mem::take(&mut self.joined) + &self.text[last])
    }

    fn joins(&self, left: &Range<usize>, right: &Range<usize>) -> bool {
        let is_number = |part: &Range<usize>| self.text[part.clone()].starts_with(char::is_numeric);
        match &self.text[left.end..right.start] {
            "-" | "‐" | "‑" | "'" | "’" | "ʼ" => !is_number(left) && !is_number(right),
            "." => !is_number(left) && !is_number(right) && left.len() <= 2 && right.len() <= 2,
            "," => is_number(left) && is_number(right) && right.len() == 3,
            _ => false,
        }
    }
}

/// Each word of a text that is written in parts, without what joins them.
pub fn joined_words(text: &str) -> impl Iterator<Item = String> {
    let mut joins = Joins::of(text);
    words(text).map(Some).chain([None]).filter_map(move |word| joins.go_on_to(word))
}

/// The words of a text as the index holds them.
pub fn folded_words(text: &str) -> Vec<String> {
    words(text).map(|word| folded(&text[word])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_accents_are_folded() {
        for (text, expected) in [
            ("Hôpital, ho\u{302}pital; Stra\u{ad}ße ﬁn", "hopital hopital strasse fin"),
            ("Łódź Tromsø İSTANBUL Œuvre", "lodz tromso istanbul oeuvre"),
            ("ΟΙΚΟΝΟΜΙΚΟΣ Οικονομικός", "οικονομικοσ οικονομικοσ"),
            ("Ёлка но́вый Київ", "елка новый київ"),
            ("大学library図ｶﾞ 도서", "大 学 library 図 ガ 도 서"),
            ("CS:101 CS101 ＣＳ１０１ OʼBrien", "cs 101 cs 101 cs 101 o brien"),
            ("کتابخانه ۱۴۰۲", "كتابخانه 1402"),
            ("C++, C# and c#top", "c++ c# and c top"),
        ] {
            assert_eq!(folded_words(text).join(" "), expected);
        }
    }
}
