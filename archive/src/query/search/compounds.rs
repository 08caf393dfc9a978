//! The longer words that a word of a query is a part of, and the parts that it has itself. The archive's own words are
//! the dictionary.

use std::cell::OnceCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use tantivy::{TantivyError, Term};
use yearbook_extract::compounds::{End, Lexicon, MIN_PART_CHARS};
use yearbook_extract::tokens::folded;

use super::budget::Budget;
use super::stop_words;
use crate::access::text_index::{FilteredSegment, TextIndex};
use crate::error::Result;
use crate::index::{FIELDS, TextField};

/// Where the parts of words are looked for.
pub const FIELDS_WITH_PARTS: [TextField; 4] =
    [TextField::Title, TextField::Headings, TextField::About, TextField::Body];
/// A word this long, with a stem at most a letter shorter, is seldom inside another by chance. Beside a shorter one,
/// the rest must be a word too.
const TELLING_CHARS: usize = 6;
/// For each end of a word, so many of the commonest compounds are tried.
const MAX_COMPOUNDS: usize = 500;
/// What can stand between the parts of a compound, with the endings that a stemmer takes from the first.
const LINKS: [&str; 12] = ["", "s", "e", "n", "en", "er", "es", "ern", "ens", "ungs", "ings", "ions"];
/// What the first part loses, as `Schule` in `Schuljahr` and `drehen` in `Drehtür`.
const LOST: [&str; 3] = ["", "e", "en"];
/// They make another word of a word, often its opposite, so they are no parts. Suffixes are given as stems too.
const AFFIXES: &str = "anti com con counter dis inter mis non out over per post pre pro sub super trans under able \
    ful hood ing ion ism ist ity ize less ment ness ship tion \
    durch gegen hinter miss nach uber unter voll wider zuruck bar chen erei falls haft heit isch keit lein lich los \
    mass massig schaft sam tum ung weis achter onder tegen voor baar heid lijk loos schap efter fore lig lighet ning skap";
/// Stands before a word, so that it is stemmed as the end of a long one is.
const FIRST_PART: &str = "tatatat";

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
}

impl<'a> Dictionary<'a> {
    pub fn new(texts: TextIndex<'a>, budget: &'a Budget) -> Self {
        Self { texts, segments: texts.segments(), budget, lexicons: OnceCell::new() }
    }

    /// Those that any text follows.
    pub fn lexicons(&self) -> Result<&[Lexicon]> {
        if self.lexicons.get().is_none() {
            let mut present = Vec::new();
            for lexicon in Lexicon::all() {
                let mut is_used = false;
                self.each_term(&lexicon.term(End::First, ""), |_, _, _| !std::mem::replace(&mut is_used, true))?;
                present.extend(is_used.then_some(lexicon));
            }
            self.lexicons.get_or_init(|| present);
        }
        Ok(self.lexicons.get().map_or(&[], Vec::as_slice))
    }

    /// The words of a lexicon that start or end with `word`. `others` are the query's other words.
    pub fn compounds(&self, lexicon: Lexicon, word: &str, others: &[&str]) -> Result<Vec<Compound>> {
        let (stem, plain) = (lexicon.stem(word), folded(word));
        if plain.chars().count() < MIN_PART_CHARS || is_an_affix(&plain) {
            return Ok(Vec::new());
        }
        // A stemmer takes more from the end of a long word than from a short one.
        let as_last =
            lexicon.stem(&format!("{FIRST_PART}{word}")).get(FIRST_PART.len()..).unwrap_or_default().to_string();
        let mut parts = vec![(End::First, stem.clone()), (End::Last, stem), (End::Last, as_last)];
        parts.dedup();
        let others: Vec<String> = others.iter().flat_map(|other| [lexicon.stem(other), folded(other)]).collect();
        let mut compounds = Vec::<Compound>::new();
        for (end, part) in parts.into_iter().filter(|(_, part)| part.chars().count() >= MIN_PART_CHARS) {
            let least = MIN_PART_CHARS + usize::from(lexicon != Lexicon::Identifiers);
            for (rest, mut compound) in self.starting_with(lexicon, end, &part, least)? {
                let rests = without_links(lexicon != Lexicon::Identifiers, end, &rest);
                let is_asked =
                    |rest: &String| others.iter().any(|other| other.starts_with(rest) || rest.starts_with(other));
                let is_one = !rests.iter().any(|rest| is_an_affix(rest))
                    && (plain.chars().count().min(part.chars().count() + 1) >= TELLING_CHARS
                        || rests.iter().any(is_asked)
                        || self.has_any(lexicon, end, &rests, least)?);
                compound.stem = if end == End::First { format!("{part}{rest}") } else { format!("{rest}{part}") };
                if is_one && !compounds.iter().any(|known| known.stem == compound.stem) {
                    compounds.push(compound);
                }
            }
        }
        Ok(compounds)
    }

    /// The commonest terms with `part` at one end, each with the rest of its stem, which has at least `least` letters.
    fn starting_with(&self, lexicon: Lexicon, end: End, part: &str, least: usize) -> Result<Vec<(String, Compound)>> {
        let (start, mut found) = (lexicon.term(end, part), HashMap::<String, (u8, u64)>::default());
        self.each_term(&start, |term, field, versions| {
            if term[start.len()..].chars().count() >= least {
                let known = found.entry(term.into()).or_default();
                *known = (known.0 | 1 << field as u8, known.1 + u64::from(versions));
            }
            true
        })?;
        let mut found = Vec::from_iter(found);
        found.sort_unstable_by(|a, b| (Reverse(a.1.1), &a.0).cmp(&(Reverse(b.1.1), &b.0)));
        let with_rest = |(term, (fields, versions)): (String, _)| {
            (end.oriented(&term[start.len()..]), Compound { stem: String::new(), term, fields, versions })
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
    fn has_any(&self, lexicon: Lexicon, end: End, rests: &[String], least: usize) -> Result<bool> {
        for rest in rests.iter().filter(|rest| rest.chars().count() >= least && !is_a_stop_word(rest)) {
            let as_a_stem = Term::from_field_text(FIELDS.stems(TextField::Body), &lexicon.stem_term(rest));
            let is_a_stem =
                || Ok::<_, crate::error::Error>(end == End::First && self.texts.versions_with(&as_a_stem)? > 0);
            if !self.budget.is_spent() && (self.texts.versions_with_word(rest)? > 0 || is_a_stem()?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The two commonest words that a word could be made of. With `has_links`, something may stand between them.
    pub fn halves(&self, word: &str, has_links: bool) -> Result<Option<[String; 2]>> {
        let (plain, mut best) = (folded(word), None::<(u64, [String; 2])>);
        let least = MIN_PART_CHARS + usize::from(has_links);
        let is_a_part = |part: &str| part.chars().count() >= least && !is_an_affix(part) && !is_a_stop_word(part);
        for (first, last) in plain.char_indices().map(|(at, _)| plain.split_at(at)) {
            let lasts = if is_a_part(first) && is_a_part(last) && !self.budget.is_spent() {
                self.texts.versions_with_word(last)?
            } else {
                0
            };
            for first in
                without_links(has_links, End::Last, first).into_iter().filter(|first| lasts > 0 && is_a_part(first))
            {
                let both = lasts * self.texts.versions_with_word(&first)?;
                if both > best.as_ref().map_or(0, |(most, _)| *most) {
                    best = Some((both, [first, last.into()]));
                }
            }
        }
        Ok(best.map(|(_, halves)| halves))
    }
}

/// The words that the rest of a compound could be, beside a part at one end.
fn without_links(has_links: bool, end: End, rest: &str) -> Vec<String> {
    let links = if has_links { &LINKS[..] } else { &LINKS[..1] };
    let rests = links
        .iter()
        .filter_map(|link| if end == End::First { rest.strip_prefix(link) } else { rest.strip_suffix(link) });
    let lost = if end == End::Last && has_links { &LOST[..] } else { &LOST[..1] };
    let rests = rests.filter(|rest| rest.chars().count() >= MIN_PART_CHARS);
    rests.flat_map(|rest| lost.iter().map(move |ending| format!("{rest}{ending}"))).collect()
}

fn is_an_affix(word: &str) -> bool {
    AFFIXES.split_ascii_whitespace().any(|affix| affix == word)
}

fn is_a_stop_word(word: &str) -> bool {
    stop_words::languages_of(word).iter().any(|code| ["en", "de", "nl", "sv", "da", "no"].contains(code))
}
