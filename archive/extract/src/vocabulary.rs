//! The terms that a text is indexed by besides its words.

use foldhash::HashMap;

use crate::compounds::{Lexicon, hump_term, humps, is_identifier};
use crate::stems::{MIN_WORD_CHARS, Stemmers};
use crate::tokens::{Joins, MAX_WORD_CHARS, folded, stands_alone, words};

/// About 10 MB.
const MAX_KNOWN_WORDS: usize = 110_000;

type Terms = HashMap<Box<str>, Box<str>>;

/// The terms of the words that were stemmed lately. Most words of a page have stood on others.
#[derive(Default)]
pub struct Vocabulary {
    /// By the stemmers, and then apart for the words that were written as identifiers.
    known: HashMap<u64, [Terms; 2]>,
    size: usize,
}

impl Vocabulary {
    /// The terms for a text's stems and for the [parts of its words](crate::compounds), with spaces between them. A
    /// word that is its own stem has no term for that, since the word itself is indexed.
    pub fn terms(&mut self, stemmers: Stemmers, text: &str) -> String {
        if self.size >= MAX_KNOWN_WORDS {
            *self = Self::default();
        }
        let (mut terms, known) = (String::with_capacity(text.len() / 2), self.known.entry(stemmers.0).or_default());
        let mut joins = Joins::of(text);
        for position in words(text) {
            let word = &text[position.clone()];
            terms.extend(joins.go_on_to(Some(position.clone())).map(|word| joined_term(&folded(&word)) + " "));
            if word.len() < MIN_WORD_CHARS || word.starts_with(stands_alone) {
                continue;
            }
            let is_identifier = is_identifier(text, &position);
            let known = &mut known[usize::from(is_identifier)];
            if let Some(own) = known.get(word) {
                terms.push_str(own);
                continue;
            }
            let (start, plain) = (terms.len(), folded(word));
            terms.extend(stemmers.stems(word).iter().filter(|stem| stem.word != plain).map(|stem| stem.term() + " "));
            let humps = humps(word);
            terms.extend(humps.iter().map(|part| hump_term(part) + " "));
            if is_identifier && humps.is_empty() {
                Lexicon::Identifiers.add_terms(word, &mut terms);
            }
            for language in stemmers.with_compounds().each() {
                Lexicon::Language(language).add_terms(word, &mut terms);
            }
            if self.size < MAX_KNOWN_WORDS && word.len() < MAX_WORD_CHARS {
                known.insert(word.into(), terms[start..].into());
                self.size += 1;
            }
        }
        terms.extend(joins.go_on_to(None).map(|word| joined_term(&folded(&word))));
        terms
    }
}

/// Stands among the stems for a word that the text has in parts.
pub fn joined_term(folded: &str) -> String {
    format!("-{folded}")
}
