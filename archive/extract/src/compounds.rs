//! The terms by which a word is found inside a longer one: a compound such as `Druckereinrichtung`, or an identifier
//! such as `gitignore`.
//!
//! No dictionary is needed to index them. A word that could have parts gets a term for its stem, and one for its stem
//! backwards, so a search finds those that start or end with a word by reading one range of terms. Only the search
//! decides whether the rest is a word too.

use std::ops::Range;

use crate::stems::Stemmers;
use crate::tokens::folded;

/// The shortest word that is found as a part.
pub const MIN_PART_CHARS: usize = 3;

/// Whose rules of word-building a term follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexicon {
    /// A language that writes its compounds as one word, as the set of just its stemmer.
    Language(Stemmers),
    /// The names of commands, functions and files, which are English in any text.
    Identifiers,
}

/// Where a part stands in a longer word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// As `Drucker` in `Druckereinrichtung`.
    First,
    /// As `ignore` in `gitignore`.
    Last,
}

impl End {
    /// What its terms start with.
    pub fn sign(self) -> char {
        if self == Self::First { '>' } else { '<' }
    }

    /// The letters in the order of its terms, or back again.
    pub fn oriented(self, letters: &str) -> String {
        if self == Self::First { letters.into() } else { letters.chars().rev().collect() }
    }
}

impl Lexicon {
    /// Each one there is.
    pub fn all() -> impl Iterator<Item = Self> {
        Stemmers::compounding().each().map(Self::Language).chain([Self::Identifiers])
    }

    /// What the terms of the words start with that have `letters` at one end.
    pub fn term(self, end: End, letters: &str) -> String {
        let mark = match self {
            Self::Language(stemmer) => stemmer.mark(),
            Self::Identifiers => '_',
        };
        format!("{}{mark}{}", end.sign(), end.oriented(letters))
    }

    /// The set of just its stemmer.
    pub fn stemmer(self) -> Stemmers {
        match self {
            Self::Language(stemmer) => stemmer,
            Self::Identifiers => Stemmers::of("en"),
        }
    }

    /// The term of the whole words that have a stem.
    pub fn stem_term(self, stem: &str) -> String {
        format!("{}{stem}", self.stemmer().mark())
    }

    /// The folded stem of a word, or the word if it has none.
    pub fn stem(self, word: &str) -> String {
        // The Dutch stemmer changes the inside of a word. The German one takes off the same endings, and no more.
        let stemmer = if self.stemmer() == Stemmers::of("nl") { Stemmers::of("de") } else { self.stemmer() };
        stemmer.stems(word).into_iter().next().map_or_else(|| folded(word), |stem| stem.word)
    }

    /// The fewest letters that stand beside a part, unless they are another word of the query.
    pub fn least_rest(self) -> usize {
        MIN_PART_CHARS + usize::from(self != Self::Identifiers)
    }

    /// Adds the terms of a word that is long enough to have parts, each with a space after it.
    pub(crate) fn add_terms(self, word: &str, terms: &mut String) {
        let least = MIN_PART_CHARS + self.least_rest();
        if word.chars().count() >= least && word.starts_with(|c: char| c.is_alphabetic() && c < '\u{250}') {
            let stem = self.stem(word);
            terms.extend([End::First, End::Last].map(|end| self.term(end, &stem) + " "));
        }
    }
}

/// The term for one part of a word such as `getElementById`.
pub fn hump_term(word: &str) -> String {
    format!("={}", Lexicon::Identifiers.stem(word))
}

/// The parts of a word that has capitals within it, and none of any other.
pub fn humps(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let starts_a_part = |&at: &usize| {
        let before_a_word = || bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
        bytes[at].is_ascii_uppercase()
            && (bytes[at - 1].is_ascii_lowercase() || (bytes[at - 1].is_ascii() && before_a_word()))
    };
    let mut starts: Vec<usize> = (1..bytes.len()).filter(starts_a_part).collect();
    if !starts.is_empty() {
        starts.insert(0, 0);
        starts.push(word.len());
    }
    starts.windows(2).map(|ends| &word[ends[0]..ends[1]]).filter(|part| part.len() >= MIN_PART_CHARS).collect()
}

/// Whether a word of a text is written as a program's names are: beside their punctuation, or in lower case where
/// prose has a capital.
pub(crate) fn is_identifier(text: &str, word: &Range<usize>) -> bool {
    let (before, after) = text.as_bytes().split_at(word.start);
    if word.len() < 2 * MIN_PART_CHARS || !after[0].is_ascii_alphabetic() {
        return false;
    }
    let is_lower = after[0].is_ascii_lowercase();
    match (before, &after[word.len()..]) {
        ([.., b'_' | b'$'], _) | (_, [b'_', ..]) => true,
        ([] | [.., b'.'] | [.., b' ' | b'\n', b'/'] | [.., b'-', b'-'], _) | ([.., b'\n'], [] | [b'\n', ..]) => {
            is_lower
        }
        (_, [b'(', b's', b')', ..]) => false,
        (_, [b'(', ..] | [b'.', b'a'..=b'z', ..]) => is_lower,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::words;

    #[test]
    fn identifiers_are_told_from_prose() {
        let text =
            "gitignore(5): A passport. See .htaccess, pg_basebackup, getattr(x) or student(s)\nreadline\nTimetable";
        let found: Vec<_> = words(text).filter(|word| is_identifier(text, word)).map(|word| &text[word]).collect();
        assert_eq!(found, ["gitignore", "htaccess", "basebackup", "getattr", "readline"]);
    }

    #[test]
    fn capitals_part_a_word() {
        assert_eq!(humps("getElementById"), ["get", "Element"]);
        assert_eq!(humps("XMLHttpRequest"), ["XML", "Http", "Request"]);
        assert_eq!(["Campus", "URLs", "NASA", "Überweg"].map(|word| humps(word).len()), [0; 4]);
    }
}
