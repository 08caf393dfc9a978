//! Other spellings of a query that found nothing, from the archive's own words.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use tantivy::query::FuzzyTermQuery;
use tantivy::{TantivyError, Term};
use yearbook_extract::tokens::{folded, stands_alone, words};

use super::matching::Context;
use super::query::{Excused, Form, Query, Words};
use crate::error::Result;
use crate::index::{FIELDS, TextField};

const MIN_WORD_CHARS: usize = 3;
/// From this length a word may be two letters off, and below it one.
const LONG_WORD_CHARS: usize = 6;
const MAX_WORDS: usize = 8;
const MAX_TRIES: usize = 3;

/// Replacements for words, by where those stand in what was typed, in order.
pub type Correction = Vec<(Range<usize>, String)>;

/// The likeliest first. They change the words that no text has or, if there are none, the rarest.
pub fn corrections(context: &Context<'_>, typed: &str, query: &Query) -> Result<Vec<Correction>> {
    let is_a_stop_word = |words: &Words| words.excused != Excused::NOWHERE;
    let wanted: Vec<&String> = query
        .wanted()
        .into_iter()
        .filter(|words| words.form != Form::Prefix && !is_a_stop_word(words))
        .flat_map(|words| &words.folded)
        .collect();
    let mut suspects = Vec::new();
    for range in words(typed).filter(|range| !typed[range.end..].starts_with(':') && &typed[range.clone()] != "OR") {
        let word = folded(&typed[range.clone()]);
        let is_spelt =
            word.chars().count() >= MIN_WORD_CHARS && word.chars().all(|c| !c.is_numeric() && !stands_alone(c));
        if is_spelt && wanted.contains(&&word) && suspects.len() < MAX_WORDS {
            suspects.push((context.planner().versions_with_any_form(&typed[range.clone()])?, range, word));
        }
    }
    let least = suspects.iter().map(|(count, ..)| *count).min().unwrap_or_default();
    let mut choices = Vec::new();
    for (count, range, word) in suspects.into_iter().filter(|(count, ..)| *count == least) {
        choices.extend(Some((range, neighbours(context, &word, count)?)).filter(|(_, others)| !others.is_empty()));
    }
    let tries = choices.iter().map(|(_, others)| others.len()).max().unwrap_or_default();
    let correction = |rank: usize| {
        choices.iter().map(|(range, others)| (range.clone(), others[rank.min(others.len() - 1)].clone())).collect()
    };
    Ok((0..tries).map(correction).collect())
}

/// The words that are spelt most like one and are commoner than it.
fn neighbours(context: &Context<'_>, word: &str, count: u64) -> Result<Vec<String>> {
    let mut found = HashMap::<String, (u8, u64)>::default();
    for distance in 1..=1 + u8::from(word.chars().count() >= LONG_WORD_CHARS) {
        for field in [TextField::Body, TextField::Title, TextField::Asides, TextField::Template] {
            let automaton =
                FuzzyTermQuery::new(Term::from_field_text(FIELDS.words(field), word), distance, true).automaton()?;
            for segment in context.segments.iter().take_while(|_| !context.budget.is_spent()) {
                let index = segment.words(field)?;
                let mut terms = index.terms().search(&automaton).into_stream().map_err(TantivyError::from)?;
                while let Some((term, info)) = terms.next() {
                    let (nearest, versions) =
                        found.entry(String::from_utf8_lossy(term).into()).or_insert((distance, 0));
                    *versions += if *nearest == distance { u64::from(info.doc_freq) } else { 0 };
                }
            }
        }
    }
    let mut found: Vec<_> =
        found.into_iter().filter(|(other, (_, versions))| other != word && *versions > count).collect();
    found.sort_by_cached_key(|(other, (distance, versions))| (*distance, Reverse(*versions), other.clone()));
    Ok(found.into_iter().take(MAX_TRIES).map(|(other, _)| other).collect())
}

/// What was typed, corrected. The index holds words folded, so each is given the accents that it has in `sample`.
pub fn corrected(typed: &str, correction: &Correction, sample: &str) -> String {
    let mut text = typed.to_string();
    for (range, word) in correction.iter().rev() {
        let written = words(sample).map(|range| &sample[range]).find(|written| folded(written) == *word);
        text.replace_range(range.clone(), &written.map_or_else(|| word.clone(), str::to_lowercase));
    }
    text
}
