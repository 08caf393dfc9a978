//! Runs a plan over the postings of one segment, and scores the matches by BM25.
//!
//! tantivy's own queries cannot be stopped, and would give each form of a word a IDF and a saturation of its own.

use tantivy::postings::{Postings, SegmentPostings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED, TantivyError};

use super::budget::Budget;
use super::dates::When;
use super::leaf::{FormKind, Leaf, OTHER_FORM, PART, Weighted};
use super::plan::Plan;
use crate::access::text_index::FilteredSegment;
use crate::error::Result;
use crate::index::{SATURATION, Tag};

/// Documents in order, each with a score or a count.
pub type Scored = Vec<(DocId, f32)>;
/// If it is set, no other document is looked at.
type Within<'a> = Option<&'a [(DocId, f32)]>;

pub struct Scorer<'a> {
    pub segment: FilteredSegment<'a>,
    pub when: &'a When<'a>,
    /// Once it is spent, all answers are worthless.
    pub budget: &'a Budget,
}

impl Scorer<'_> {
    pub fn matches(&self, plan: &Plan<'_>, within: Within<'_>) -> Result<Scored> {
        if within.is_some_and(<[_]>::is_empty) || self.budget.is_spent() {
            return Ok(Vec::new());
        }
        let everything = || match within {
            Some(documents) => Ok(documents.iter().map(|&(document, _)| (document, 0.0)).collect()),
            None => self.matches(&Plan::Tag(Tag::Version.term()), None),
        };
        Ok(match plan {
            Plan::Words(leaf) => self.leaf(leaf, within)?,
            Plan::Tag(term) => {
                let mut found = Vec::new();
                if let Some(postings) = self.segment.postings(term, IndexRecordOption::Basic)? {
                    self.each(&mut [postings], within, |document, _| found.push((document, 0.0)));
                }
                found
            }
            Plan::Stemmed(languages) => {
                let mut found: Scored = everything()?;
                found.retain(|&(document, _)| self.segment.versions.stemmers(document).overlaps(*languages));
                found
            }
            Plan::Captures(query) => {
                let spans = |document| self.segment.spans(document);
                let in_time = everything()?
                    .into_iter()
                    .zip(0..)
                    .map_while(|(found, step)| (!self.budget.is_spent_at(step)).then_some(found));
                in_time.filter(|&(document, _)| spans(document).any(|span| self.when.holds_for(query, span))).collect()
            }
            Plan::All(parts, extras) => {
                let mut found = parts.first().map_or_else(everything, |first| self.matches(first, within))?;
                for part in parts.iter().skip(1) {
                    let both = self.matches(part, Some(&found))?;
                    found = add(both, &found);
                }
                for extra in extras {
                    let more = self.matches(extra, Some(&found))?;
                    found = add(found, &more);
                }
                found
            }
            Plan::Any(parts) => {
                let mut sums = ScoreSums::default();
                for part in parts {
                    self.matches(part, within)?.into_iter().for_each(|(document, score)| sums.add(document, score));
                }
                sums.finish()
            }
            Plan::Not(part) => {
                let (mut found, unwanted): (Scored, _) = (everything()?, self.matches(part, within)?);
                found.retain(|(document, _)| unwanted.binary_search_by_key(document, |&(other, _)| other).is_err());
                found
            }
        })
    }

    fn leaf(&self, leaf: &Leaf, within: Within<'_>) -> Result<Scored> {
        let mut scores = ScoreSums::default();
        for field in &leaf.fields {
            let lengths = self.segment.lengths(field.field)?;
            for (document, count) in self.counts(leaf, field, within)? {
                let length = 1.0 + field.length_effect * (lengths.fieldnorm(document) as f32 / field.mean_length - 1.0);
                scores.add(document, leaf.idf * field.weight * count / (count + SATURATION * length));
            }
        }
        Ok(scores.finish())
    }

    /// How often each document has the leaf's words in one field.
    fn counts(&self, leaf: &Leaf, field: &Weighted, within: Within<'_>) -> Result<Scored> {
        let mut counts = ScoreSums::default();
        let index = self.segment.words(field.field)?;
        let exact = &leaf.folded[..leaf.folded.len() - usize::from(leaf.is_prefix)];
        let terms = exact.iter().map(|word| index.terms().get(word)).collect::<Result<Option<Vec<_>>, _>>();
        match (terms.map_err(TantivyError::from)?, leaf.folded.get(exact.len())) {
            (None, _) => {}
            (Some(terms), None) => self.count_phrase(index, &terms, within, &mut counts)?,
            (Some(terms), Some(prefix)) => {
                let mut suffixes = index.terms().range().ge(prefix).into_stream().map_err(TantivyError::from)?;
                while suffixes.advance() && suffixes.key().starts_with(prefix.as_bytes()) && !self.budget.is_spent() {
                    self.count_phrase(index, &[&terms[..], &[suffixes.value().clone()]].concat(), within, &mut counts)?;
                }
            }
        }
        if field.other_forms.is_empty() && field.compounds.is_empty() {
            return Ok(counts.finish());
        }
        // A text in several languages has each word's stem in each of them.
        let (typed, mut stemmed) = (counts.finish(), ScoreSums::by(f32::max));
        let mut counts = ScoreSums::default();
        for form in &field.other_forms {
            let Some(postings) = self.segment.postings(&form.term, IndexRecordOption::WithFreqs)? else { continue };
            let mut typed = &typed[..];
            self.each(&mut [postings], within, |document, postings| {
                let count = postings[0].term_freq() as f32;
                match form.kind {
                    FormKind::Bare(languages) if !self.segment.versions.stemmers(document).overlaps(languages) => {}
                    FormKind::Word | FormKind::Bare(_) => counts.add(document, OTHER_FORM * count),
                    FormKind::Stem { has_typed } => {
                        typed = from(typed, document);
                        let own = typed.first().filter(|(own, _)| has_typed && *own == document);
                        stemmed.add(document, OTHER_FORM * (count - own.map_or(0.0, |(_, own)| *own)).max(0.0));
                    }
                }
            });
        }
        typed.into_iter().chain(stemmed.finish()).for_each(|(document, count)| counts.add(document, count));
        for term in field.compounds.iter().take_while(|_| !self.budget.is_spent()) {
            let Some(postings) = self.segment.postings(term, IndexRecordOption::WithFreqs)? else { continue };
            self.each(&mut [postings], within, |document, postings| {
                counts.add(document, PART * postings[0].term_freq() as f32)
            });
        }
        Ok(counts.finish())
    }

    fn count_phrase(
        &self,
        index: &InvertedIndexReader,
        terms: &[TermInfo],
        within: Within<'_>,
        counts: &mut ScoreSums,
    ) -> Result<()> {
        let detail =
            if terms.len() == 1 { IndexRecordOption::WithFreqs } else { IndexRecordOption::WithFreqsAndPositions };
        let postings = terms.iter().map(|term| index.read_postings_from_terminfo(term, detail));
        let mut postings = postings.collect::<Result<Vec<_>, _>>().map_err(TantivyError::from)?;
        let (mut starts, mut positions) = (Vec::new(), Vec::new());
        self.each(&mut postings, within, |document, postings| {
            if let [word] = postings {
                return counts.add(document, word.term_freq() as f32);
            }
            postings[0].positions(&mut starts);
            for (word, offset) in postings.iter_mut().zip(0..).skip(1) {
                if starts.is_empty() || (positions.len() + starts.len() > 1000 && self.budget.is_spent()) {
                    return;
                }
                word.positions(&mut positions);
                let mut later = positions.iter().peekable();
                starts.retain(|start| {
                    while later.next_if(|&&position| position < start + offset).is_some() {}
                    later.peek() == Some(&&(start + offset))
                });
            }
            if !starts.is_empty() {
                counts.add(document, starts.len() as f32);
            }
        });
        Ok(())
    }

    /// Visits the documents that are in all the postings.
    fn each(
        &self,
        postings: &mut [SegmentPostings],
        mut within: Within<'_>,
        mut visit: impl FnMut(DocId, &mut [SegmentPostings]),
    ) {
        let mut least = 0;
        for step in 0.. {
            if let Some(documents) = &mut within {
                *documents = from(documents, least);
                least = documents.first().map_or(TERMINATED, |&(document, _)| document);
            }
            if least == TERMINATED || self.budget.is_spent_at(step) {
                return;
            }
            let mut reached =
                postings.iter_mut().map(|word| if word.doc() < least { word.seek(least) } else { word.doc() });
            least = reached.find(|&document| document > least).unwrap_or_else(|| {
                visit(least, postings);
                least + 1
            });
        }
    }
}

/// The part of a list from a document on. It is quick when that is near the start.
fn from(list: &[(DocId, f32)], least: DocId) -> &[(DocId, f32)] {
    let mut reach = 1;
    while reach < list.len() && list[reach].0 < least {
        reach *= 2;
    }
    &list[list[..reach.min(list.len())].partition_point(|&(document, _)| document < least)..]
}

/// Adds to each score the one that its document has in `more`.
fn add(mut scores: Scored, mut more: &[(DocId, f32)]) -> Scored {
    for (document, score) in &mut scores {
        more = from(more, *document);
        *score += more.first().filter(|(other, _)| other == document).map_or(0.0, |(_, added)| *added);
    }
    scores
}

/// Sums for each document. It never holds much more than twice as many entries as there are documents.
struct ScoreSums {
    entries: Scored,
    /// So many of the first are in order, and each of another document.
    summed: usize,
    plus: fn(f32, f32) -> f32,
}

impl Default for ScoreSums {
    fn default() -> Self {
        Self::by(|a, b| a + b)
    }
}

impl ScoreSums {
    fn by(plus: fn(f32, f32) -> f32) -> Self {
        Self { entries: Vec::new(), summed: 0, plus }
    }

    #[inline]
    fn add(&mut self, document: DocId, amount: f32) {
        let carries_on = self.summed == self.entries.len() && self.entries.last().is_none_or(|last| last.0 < document);
        self.summed += usize::from(carries_on);
        self.entries.push((document, amount));
        if self.entries.len() > 2 * self.summed + (1 << 16) {
            self.sum();
        }
    }

    fn sum(&mut self) {
        // The entries come in sorted runs, which this sort merges.
        self.entries.sort_by_key(|&(document, _)| document);
        self.entries.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            earlier.1 = if is_same { (self.plus)(earlier.1, later.1) } else { earlier.1 };
            is_same
        });
        self.summed = self.entries.len();
    }

    fn finish(mut self) -> Scored {
        if self.summed < self.entries.len() {
            self.sum();
        }
        self.entries
    }
}
