//! What counts for a word besides its own forms, in view of the rest of its query.

use yearbook_extract::compounds::hump_term;

use super::compounds::{Compound, Dictionary};
use super::query::{Form, Query, Words};
use super::stop_words::is_a_particle;
use crate::error::Result;

/// The conditions of a query that must all hold, as they were typed.
pub struct Sentence<'a> {
    pub conditions: &'a [&'a Query],
    /// The positions of those that have words, and are no stop words.
    pub content: Vec<usize>,
}

#[derive(Default)]
pub struct Wider {
    /// The words that it makes with others, as `timezone` for `time zone`.
    pub joined: Vec<String>,
    pub compounds: Vec<Compound>,
    /// Its term as a part of words such as `ProxyPass`.
    pub hump: Option<String>,
}

impl<'a> Sentence<'a> {
    /// `None` if no plain word stands there.
    fn word(&self, position: usize) -> Option<&'a str> {
        match self.conditions.get(position) {
            Some(Query::Words(words @ Words { form: Form::Inflected(word), .. })) if words.is_loose() => Some(word),
            _ => None,
        }
    }

    /// The word at a position with the next. It does not start with a stop word, or `a part` would be `apart`.
    fn joined(&self, first: usize) -> Option<String> {
        Some([self.word(first).filter(|_| self.content.contains(&first))?, self.word(first + 1)?].concat())
    }

    /// German and Dutch questions part a verb: `anlegen` for the first word of `wie lege ich ein Konto an`.
    fn parted_verb(&self, position: usize) -> Option<String> {
        let last = self.conditions.len() - 1;
        let particle = self.word(last).filter(|particle| position < last && is_a_particle(particle))?;
        Some([particle, self.word(position).filter(|_| self.content.first() == Some(&position))?].concat())
    }
}

impl Wider {
    /// For the condition at a position. Alone, a word is not looked for in identifiers: who asks for `java` does not
    /// mean `JavaScript`.
    pub fn of(dictionary: &Dictionary<'_>, sentence: &Sentence<'_>, position: usize) -> Result<Self> {
        let Some(word) = sentence.word(position) else { return Ok(Self::default()) };
        let others = sentence.content.iter().filter(|&&other| other != position);
        let has_company = others.clone().next().is_some();
        let others: Vec<&str> = others.filter_map(|&other| sentence.word(other)).collect();
        let verb = sentence.parted_verb(position);
        let mut wider = Self::as_a_part(dictionary, verb.as_deref().unwrap_or(word), &others, has_company)?;
        let pairs = position.checked_sub(1).into_iter().chain([position]).filter_map(|first| sentence.joined(first));
        wider.joined = pairs.chain(verb).collect();
        Ok(wider)
    }

    /// Only the longer words that it is a part of.
    pub fn as_a_part(dictionary: &Dictionary<'_>, word: &str, others: &[&str], in_identifiers: bool) -> Result<Self> {
        let compounds = dictionary.compounds(word, others, in_identifiers)?;
        Ok(Self { compounds, hump: in_identifiers.then(|| hump_term(word)), ..Self::default() })
    }
}
