//! What adds to a match's score without being needed for it.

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

impl Planner<'_> {
    /// A phrase from each word to the next, with the stop words between them. A single word makes one with the stop
    /// words beside it, as in `the Hague`.
    pub(super) fn neighbours<'q>(&self, Sentence { conditions, content }: &Sentence<'_>) -> Result<Vec<Plan<'q>>> {
        let words = |position: usize| match conditions.get(position) {
            Some(Query::Words(words)) if words.scope == Scope::Anywhere && words.form != Form::Prefix => Some(words),
            _ => None,
        };
        let ends: Vec<(usize, usize)> = match content[..] {
            [only] => only.checked_sub(1).map(|before| (before, only)).into_iter().chain([(only, only + 1)]).collect(),
            _ => content.windows(2).map(|pair| (pair[0], pair[1])).collect(),
        };
        let mut phrases = Vec::new();
        for (first, last) in ends {
            let Some(run) = (first..=last).map(words).collect::<Option<Vec<_>>>() else { continue };
            let telling = [first, last].into_iter().filter(|end| content.contains(end)).filter_map(words);
            let mut idf = 0.0;
            for word in telling.flat_map(|own| &own.folded) {
                idf += self.idf(self.versions_with_word(word)?);
            }
            let folded = run.iter().flat_map(|words| words.folded.clone()).collect();
            let leaf = self.leaf(&Words { folded, ..Words::new("", Form::Exact) }, &Wider::default())?;
            phrases.push(Plan::Words(Leaf { idf: idf.min(self.idf(0)) * NEIGHBOURS / 2.0, ..leaf }.into()));
        }
        Ok(phrases)
    }
}

/// A query that a title has in full is likely to name its page.
pub fn all_in_the_title<'q>(clauses: &[Clause<'q>]) -> Option<Plan<'q>> {
    let in_the_title = |clause: &Clause<'_>| {
        let (leaf, (weight, length_effect)) = (*clause.plan.leaves().first()?, WHOLE_TITLE);
        let title = leaf.fields.iter().find(|own| own.field == TextField::Title)?;
        let fields = vec![Weighted { weight, length_effect, ..title.clone() }];
        Some(Plan::Words(Leaf { fields, ..leaf.clone() }.into()))
    };
    let words = clauses.iter().filter(|clause| !clause.is_excused && matches!(clause.query, Query::Words(_)));
    let parts: Vec<_> = words.filter_map(in_the_title).collect();
    (!parts.is_empty()).then(|| Plan::all(parts, Vec::new()))
}
