//! What adds to a match's score without being needed for it.

use std::convert::identity;
use std::ops::RangeInclusive;

use super::leaf::{Leaf, Weighted};
use super::plan::{Clause, Plan, Planner};
use super::query::{Form, Query, Scope, Words};
use super::wider::{Sentence, Wider};
use crate::error::Result;
use crate::index::TextField;

/// What it adds that two words of the query stand together as they were typed, against each of them.
const NEIGHBOURS: f32 = 0.5;
/// What the title's weight gains when it has all the words, and how much its length takes from that.
const WHOLE_TITLE: (f32, f32) = (2.0, 0.5);

/// Against that, a title that has them as they were typed, with their stop words.
const AS_TYPED: f32 = 2.0;
/// Only so many of a query's first conditions make phrases.
const MAX_IN_PHRASES: usize = 16;

impl Planner<'_> {
    /// A phrase from each word to the next, with the stop words between them. Stop words can carry the meaning, as in
    /// `before you arrive`, so those at both ends make phrases too, and the whole query does in the title.
    pub(super) fn neighbours<'q>(&self, sentence: &Sentence<'_>) -> Result<Vec<Plan<'q>>> {
        let (Some(&first), Some(&last)) = (sentence.content.first(), sentence.content.last()) else {
            return Ok(Vec::new());
        };
        let between = sentence.content.windows(2).map(|pair| pair[0]..=pair[1]);
        let outer = first.checked_sub(1).map(|before| before..=first).into_iter().chain([last..=last + 1]);
        let mut phrases = Vec::new();
        for run in between.chain(outer) {
            phrases.extend(self.phrase(sentence, run)?.map(|leaf| leaf.scaled(NEIGHBOURS / 2.0)));
        }
        let with_words = sentence.conditions.iter().map(|condition| !condition.wanted().is_empty());
        let whole = with_words.clone().position(identity).zip(with_words.clone().rposition(identity));
        if let Some((start, end)) = whole.filter(|(start, end)| end - start >= sentence.content.len()) {
            phrases.extend(self.phrase(sentence, start..=end)?.and_then(|leaf| in_the_title(&leaf.scaled(AS_TYPED))));
        }
        Ok(phrases.into_iter().map(|leaf| Plan::Words(leaf.into())).collect())
    }

    /// It is as rare as its words that are no stop words. `None` unless all of the run is words.
    fn phrase(&self, sentence: &Sentence<'_>, run: RangeInclusive<usize>) -> Result<Option<Leaf>> {
        let (mut folded, mut idf) = (Vec::new(), 0.0);
        for position in run {
            let words = match sentence.conditions.get(position).filter(|_| position < MAX_IN_PHRASES) {
                Some(Query::Words(words)) if words.scope == Scope::Anywhere && words.form != Form::Prefix => words,
                _ => return Ok(None),
            };
            for word in words.folded.iter().filter(|_| sentence.content.contains(&position)) {
                idf += self.idf(self.versions_with_word(word)?);
            }
            folded.extend(words.folded.iter().cloned());
        }
        let leaf = self.leaf(&Words { folded, ..Words::new("", Form::Exact) }, &Wider::default())?;
        Ok(Some(Leaf { idf: idf.min(self.idf(0)), ..leaf }))
    }
}

fn in_the_title(leaf: &Leaf) -> Option<Leaf> {
    let (weight, length_effect) = WHOLE_TITLE;
    let title = leaf.fields.iter().find(|own| own.field == TextField::Title)?;
    Some(Leaf { fields: vec![Weighted { weight, length_effect, ..title.clone() }], ..leaf.clone() })
}

/// A query that a title has in full is likely to name its page.
pub fn all_in_the_title<'q>(clauses: &[Clause<'q>]) -> Option<Plan<'q>> {
    let words = clauses.iter().filter(|clause| !clause.is_excused && matches!(clause.query, Query::Words(_)));
    let parts: Vec<_> =
        words.filter_map(|clause| Some(Plan::Words(in_the_title(clause.plan.leaves().first()?)?.into()))).collect();
    (!parts.is_empty()).then(|| Plan::all(parts, Vec::new()))
}
