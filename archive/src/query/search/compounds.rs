//! The longer words that a word of a query is a part of, and the parts that it has itself. The words that the reader
//! may see in the archive are the dictionary.

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;

use foldhash::HashMap;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED, TantivyError, Term};
use yearbook_extract::compounds::{End, Lexicon, MIN_PART_CHARS};
use yearbook_extract::stems::Stemmers;
use yearbook_extract::tokens::folded;

use super::budget::Budget;
use super::word_building::{Part, Verdict, could_be_halves, first_parts};
use crate::access::text_index::{FilteredSegment, TextIndex};
use crate::error::Result;
use crate::index::{FIELDS, TextField};

/// Where the parts of words are looked for.
pub const FIELDS_WITH_PARTS: [TextField; 4] =
    [TextField::Title, TextField::Headings, TextField::About, TextField::Body];
/// A query's further words are not looked for inside longer ones.
const MAX_WORDS: usize = 16;
/// For each end of a word, so many of the commonest compounds are tried.
const MAX_COMPOUNDS: usize = 500;
/// A large archive has almost any run of letters somewhere. It is a word there if so many versions have it.
const USUAL_VERSIONS: u64 = 3;
/// One version is enough in an archive of up to so many.
const SMALL_ARCHIVE: u64 = 200;
/// Of the ways to halve a word, that with the commonest halves is taken. They are counted up to this.
const COMMON_VERSIONS: u64 = 50;

/// A word that has one of the query as a part.
pub struct Compound {
    /// Its stem.
    pub stem: String,
    /// Its term, which stands among the stems.
    pub term: String,
    /// A bit for each [`TextField`] that has it.
    pub fields: u8,
    /// How many versions have it, in each field.
    pub versions: u64,
}

/// The archive's words, for one query.
pub struct Dictionary<'a> {
    texts: TextIndex<'a>,
    segments: Vec<FilteredSegment<'a>>,
    budget: &'a Budget,
    lexicons: OnceCell<Vec<Lexicon>>,
    words_asked: Cell<usize>,
}

impl<'a> Dictionary<'a> {
    pub fn new(texts: TextIndex<'a>, budget: &'a Budget) -> Self {
        Self { texts, segments: texts.segments(), budget, lexicons: OnceCell::new(), words_asked: Cell::new(0) }
    }

    /// Those that any text follows.
    fn lexicons(&self) -> Result<&[Lexicon]> {
        if self.lexicons.get().is_none() {
            let mut present = Vec::new();
            for lexicon in Lexicon::all() {
                let mut is_used = false;
                self.each_term(&lexicon.term(End::First, ""), |_, _, _| {
                    is_used = true;
                    false
                })?;
                present.extend(is_used.then_some(lexicon));
            }
            self.lexicons.get_or_init(|| present);
        }
        Ok(self.lexicons.get().map_or(&[], Vec::as_slice))
    }

    /// The words that start or end with `word`. `others` are the query's other words.
    pub fn compounds(&self, word: &str, others: &[&str], in_identifiers: bool) -> Result<Vec<Compound>> {
        let mut compounds = Vec::<Compound>::new();
        if self.words_asked.replace(self.words_asked.get() + 1) >= MAX_WORDS {
            return Ok(compounds);
        }
        for &lexicon in self.lexicons()?.iter().filter(|&&own| in_identifiers || own != Lexicon::Identifiers) {
            let known = compounds.len();
            for part in Part::all(lexicon, word, others) {
                for (rest, compound) in self.with_part(&part)? {
                    let is_one = match part.judge(&rest) {
                        Verdict::Yes => true,
                        Verdict::No => false,
                        Verdict::IfAWord(rests) => self.has_any(lexicon, part.end, &rests)?,
                    };
                    if is_one && !compounds[known..].iter().any(|other| other.stem == compound.stem) {
                        compounds.push(compound);
                    }
                }
            }
        }
        Ok(compounds)
    }

    /// The commonest terms that have a part at its end, each with the rest of its stem.
    fn with_part(&self, Part { lexicon, end, letters, .. }: &Part) -> Result<Vec<(String, Compound)>> {
        let (start, mut found) = (lexicon.term(*end, letters), HashMap::<String, (u8, u64)>::default());
        self.each_term(&start, |term, field, versions| {
            if term[start.len()..].chars().count() >= MIN_PART_CHARS {
                let known = found.entry(term.into()).or_default();
                *known = (known.0 | 1 << field as u8, known.1 + u64::from(versions));
            }
            true
        })?;
        let mut found = Vec::from_iter(found);
        found.sort_unstable_by(|a, b| (Reverse(a.1.1), &a.0).cmp(&(Reverse(b.1.1), &b.0)));
        let with_rest = |(term, (fields, versions)): (String, _)| {
            let [rest, stem] = [start.len(), start.len() - letters.len()].map(|from| end.oriented(&term[from..]));
            (rest, Compound { stem, term, fields, versions })
        };
        Ok(found.into_iter().take(MAX_COMPOUNDS).map(with_rest).collect())
    }

    /// Visits the terms that have a prefix, with their fields and counts, for as long as `take` says.
    fn each_term(&self, prefix: &str, mut take: impl FnMut(&str, TextField, u32) -> bool) -> Result<()> {
        let past = [prefix.as_bytes(), &[u8::MAX]].concat();
        for segment in self.segments.iter().take_while(|_| !self.budget.is_spent()) {
            for field in FIELDS_WITH_PARTS {
                let index = segment.stems(field)?;
                let mut terms = index.terms().range().ge(prefix).lt(&past).into_stream().map_err(TantivyError::from)?;
                while let Some((term, info)) = terms.next() {
                    if !take(&String::from_utf8_lossy(term), field, info.doc_freq) {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether what stands beside a part is a word. After the part, it has been stemmed.
    fn has_any(&self, lexicon: Lexicon, end: End, rests: &[String]) -> Result<bool> {
        let enough = (1 + self.texts.versions() / SMALL_ARCHIVE).min(USUAL_VERSIONS);
        for rest in rests {
            let stem = (end == End::First).then(|| lexicon.stem_term(rest));
            if self.seen(rest, stem.as_deref(), lexicon.stemmer(), enough)? >= enough {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The two commonest words that a word could be made of, as a compound or else as it is written apart.
    pub fn halves(&self, word: &str, as_a_compound: bool) -> Result<Option<[String; 2]>> {
        let (plain, mut best) = (folded(word), None::<(u64, [String; 2])>);
        let languages = if as_a_compound { Stemmers::compounding() } else { Stemmers::ALL };
        let seen = |half: &str| self.seen(half, None, languages, COMMON_VERSIONS);
        let splits = plain.char_indices().map(|(at, _)| plain.split_at(at));
        for (first, last) in splits.filter(|(first, last)| could_be_halves(first, last, as_a_compound)) {
            let lasts = seen(last)?;
            let firsts = first_parts(first, as_a_compound).into_iter();
            for first in firsts.filter(|first| lasts > 0 && could_be_halves(first, last, as_a_compound)) {
                let both = lasts * seen(&first)?;
                if both > best.as_ref().map_or(0, |(most, _)| *most) {
                    best = Some((both, [first, last.into()]));
                }
            }
        }
        Ok(best.map(|(_, halves)| halves))
    }

    /// How often a version in some languages has a word or a stem, up to `enough`. A hidden version does not count, or
    /// the answer to a query would show which words it has.
    fn seen(&self, word: &str, stem: Option<&str>, languages: Stemmers, enough: u64) -> Result<u64> {
        let words = [TextField::Body, TextField::Title].map(|field| Term::from_field_text(FIELDS.words(field), word));
        let stem = stem.map(|stem| Term::from_field_text(FIELDS.stems(TextField::Body), stem));
        let (mut count, mut step) = (0, 0);
        for segment in self.segments.iter().take_while(|_| !self.budget.is_spent()) {
            for term in words.iter().chain(&stem) {
                let Some(mut postings) = segment.postings(term, IndexRecordOption::Basic)? else { continue };
                while postings.doc() != TERMINATED {
                    let is_in_language = segment.versions.stemmers(postings.doc()).0 & languages.0 != 0;
                    count += u64::from(is_in_language && segment.spans(postings.doc()).next().is_some());
                    step += 1;
                    if count >= enough || self.budget.is_spent_at(step) {
                        return Ok(count);
                    }
                    postings.advance();
                }
            }
        }
        Ok(count)
    }

    /// Whether any text is in a language that compounds.
    pub fn has_compounds(&self) -> Result<bool> {
        Ok(self.lexicons()?.iter().any(|&lexicon| lexicon != Lexicon::Identifiers))
    }
}
