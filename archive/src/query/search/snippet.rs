//! The passage of a text that shows best why it matched.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use foldhash::HashMap;
use serde::{Serialize, Serializer};
use yearbook_extract::compounds::{Lexicon, humps};
use yearbook_extract::stems::{Stem, Stemmers};
use yearbook_extract::text::PageStart;
use yearbook_extract::tokens::{folded, words};

use super::budget::Budget;
use super::leaf::Leaf;
use super::query::{Form, Scope, Words};

const LEAD_BYTES: usize = 60;
const LENGTH_BYTES: usize = 260;
/// Of each word or phrase. Later ones count only where they stand near one that is rarer.
const MAX_OCCURRENCES: usize = 100;
/// A query's further words are not marked.
const MAX_WORDS: usize = 128;
/// The most that a stemmer takes from the end of a compound.
const MAX_ENDING_BYTES: usize = 8;

/// Plain text, and where the query's words stand in it. It serialises as the text.
#[derive(Clone, Debug, Default)]
pub struct Snippet {
    /// Plain text, with nothing escaped.
    pub text: String,
    marks: Vec<Range<usize>>,
    /// If it is from the first of the texts: where its best match stands there, or 0 if it has none.
    pub(super) offset_in_first: Option<usize>,
}

/// Where one of the query's words or phrases stands, and which it is.
type Occurrence = (Range<usize>, usize);

enum Wanted<'a> {
    Word(Cow<'a, str>, Vec<Stem>),
    Prefix(&'a str),
}

pub struct Highlighter<'a> {
    words: Vec<Wanted<'a>>,
    /// Each as the places of its words.
    phrases: Vec<Range<usize>>,
    /// What the longer words start with that count for some of `words`, with a bit for each of those.
    within: HashMap<&'a str, u128>,
    /// The same for the stems of the parts of words such as `ProxyPass`.
    humps: HashMap<String, u128>,
    /// A bit for each ASCII character that a wanted word may start with, in lower case.
    initials: u128,
    stemmers: Stemmers,
    budget: &'a Budget,
}

impl<'a> Highlighter<'a> {
    /// For a text that is in the languages of `stemmers`. `leaves` say in which longer words the wanted ones count.
    pub fn new(wanted: &[&'a Words], leaves: &[&'a Leaf], stemmers: Stemmers, budget: &'a Budget) -> Self {
        let (mut words, mut phrases) = (Vec::new(), Vec::new());
        let (mut within, mut humps) = (HashMap::<&str, u128>::default(), HashMap::<String, u128>::default());
        for Words { folded: parts, form, .. } in wanted.iter().filter(|words| words.scope == Scope::Anywhere) {
            if let Form::Inflected(typed) = form
                && words.len() < MAX_WORDS
            {
                for leaf in leaves.iter().filter(|leaf| leaf.folded == *parts) {
                    leaf.within.iter().for_each(|start| *within.entry(start).or_default() |= 1 << words.len());
                    if leaf.is_in_identifiers {
                        *humps.entry(Lexicon::Identifiers.stem(typed)).or_default() |= 1 << words.len();
                    }
                }
                phrases.push(words.len()..words.len() + 1);
                words.push(Wanted::Word(folded(typed).into(), stemmers.stems(typed)));
                if parts.len() == 1 {
                    continue;
                }
            }
            let start = words.len();
            words.extend(parts.iter().enumerate().take(MAX_WORDS - start).map(|(position, word)| match form {
                Form::Prefix if position + 1 == parts.len() => Wanted::Prefix(word),
                _ => Wanted::Word(word.into(), Vec::new()),
            }));
            phrases.extend((start < words.len()).then_some(start..words.len()));
        }
        let starts = words.iter().map(|wanted| match wanted {
            Wanted::Word(word, _) => &**word,
            Wanted::Prefix(word) => word,
        });
        let initial = |word: &str| word.bytes().next().filter(u8::is_ascii).map_or(u128::MAX, |first| 1 << first);
        let initials = starts.chain(within.keys().copied()).map(initial).fold(0, |all, own| all | own);
        Self { words, phrases, within, humps, initials, stemmers, budget }
    }

    /// From the first of some texts that has a word of the query, or else from the start of the first. It stays
    /// within one of the first text's `pages`.
    pub fn snippet(&self, texts: &[&str], pages: &[PageStart]) -> Snippet {
        let found = texts.iter().map(|text| (*text, self.occurrences(text))).find(|(_, found)| !found.is_empty());
        let (text, occurrences) =
            found.unwrap_or((texts.iter().find(|text| !text.is_empty()).unwrap_or(&""), Vec::new()));
        let is_first = texts.first().is_some_and(|first| std::ptr::eq(*first, text));
        let (passage, anchor) = passage(text, &occurrences, if is_first { pages } else { &[] });
        let offset_in_first = is_first.then_some(anchor);
        let opening = if passage.start > 0 && !text[..passage.start].ends_with('\n') { "… " } else { "" };
        let closing = if passage.end < text.len() { " …" } else { "" };
        let mut marks: Vec<Range<usize>> = Vec::new();
        for (mark, _) in self.occurrences(&text[passage.clone()]) {
            let mark = mark.start + opening.len()..mark.end + opening.len();
            match marks.last_mut().filter(|last| last.end >= mark.start) {
                Some(last) => last.end = last.end.max(mark.end),
                None => marks.push(mark),
            }
        }
        Snippet { text: format!("{opening}{}{closing}", text[passage].replace('\n', " ")), marks, offset_in_first }
    }

    /// In order.
    fn occurrences(&self, text: &str) -> Vec<Occurrence> {
        let (mut found, mut counts) = (Vec::new(), vec![0; self.phrases.len()]);
        let (mut known, mut recent) = (HashMap::<&str, u128>::default(), VecDeque::new());
        let (mut last_rare, mut passed_over) = (0, vec![None; self.phrases.len()]);
        for (step, word) in words(text).enumerate().take_while(|_| !self.phrases.is_empty()) {
            if known.len() > 1 << 16 {
                known.clear();
            }
            let has_humps = || {
                !self.humps.is_empty() && text.as_bytes()[word.start + 1..word.end].iter().any(u8::is_ascii_uppercase)
            };
            let matched = match text.as_bytes()[word.start].to_ascii_lowercase() {
                first @ ..0x80 if self.initials >> first & 1 == 0 && !has_humps() => 0,
                _ => *known.entry(&text[word.clone()]).or_insert_with_key(|word| self.matched_by(word)),
            };
            recent.truncate(if matched == 0 { 0 } else { MAX_WORDS });
            recent.push_front((word.start, matched));
            for (which, phrase) in self.phrases.iter().enumerate().filter(|_| matched != 0) {
                let spans = phrase.len() <= recent.len()
                    && phrase.clone().rev().zip(&recent).all(|(position, (_, bits))| bits >> position & 1 == 1);
                if !spans {
                    continue;
                }
                counts[which] += 1;
                passed_over[which] = Some((recent[phrase.len() - 1].0..word.end, which));
                if counts[which] <= MAX_OCCURRENCES {
                    last_rare = word.end;
                }
                if word.end < last_rare + LENGTH_BYTES {
                    found.extend(passed_over.iter_mut().filter_map(Option::take));
                }
            }
            if self.budget.is_spent_at(step) || (matched != 0 && counts.iter().all(|&count| count > MAX_OCCURRENCES)) {
                break;
            }
        }
        found.sort_by_key(|(position, _)| position.start);
        found
    }

    /// A bit for each word of the query that this word is.
    fn matched_by(&self, word: &str) -> u128 {
        let (plain, stems) = (folded(word), std::cell::LazyCell::new(|| self.stemmers.stems(word)));
        let is = |wanted: &Wanted<'_>| match wanted {
            Wanted::Prefix(prefix) => plain.starts_with(prefix),
            // Stemming is slow, and in Latin script it hardly ever changes the first letter.
            Wanted::Word(own, _)
                if own
                    .as_bytes()
                    .first()
                    .is_some_and(|first| first.is_ascii() && Some(first) != plain.as_bytes().first()) =>
            {
                false
            }
            Wanted::Word(own, own_stems) => {
                **own == plain || own_stems.iter().any(|stem| stem.word == plain || stems.contains(stem))
            }
        };
        let whole = self.words.iter().enumerate().filter(|(_, wanted)| is(wanted)).map(|(position, _)| 1 << position);
        let starts = (plain.len().saturating_sub(MAX_ENDING_BYTES)..=plain.len()).filter_map(|end| plain.get(..end));
        let parts = humps(word).into_iter().filter_map(|part| self.humps.get(&Lexicon::Identifiers.stem(part)));
        starts
            .filter_map(|start| self.within.get(start))
            .chain(parts)
            .copied()
            .chain(whole)
            .fold(0, |all, own| all | own)
    }
}

/// The one with the most different words; then one of prose rather than of short lines; then the first. With it
/// comes the offset of the match that it is built around.
fn passage(text: &str, occurrences: &[Occurrence], pages: &[PageStart]) -> (Range<usize>, usize) {
    // A line break stands before each page.
    let page_end = |at: usize| {
        let next = pages.get(pages.partition_point(|page| page.offset <= at));
        next.filter(|page| page.offset < text.len())
            .map_or(text.len(), |page| text.floor_char_boundary(page.offset - 1))
    };
    let merit = |from: usize| {
        let start = occurrences[from].0.start;
        let near = occurrences[from..]
            .iter()
            .take(MAX_WORDS)
            .take_while(|(word, _)| word.end <= page_end(start).min(start + LENGTH_BYTES - LEAD_BYTES));
        let breaks = text[start..text.floor_char_boundary(start + LEAD_BYTES)].matches('\n').count();
        (near.map(|(_, which)| which).collect::<HashSet<_>>().len(), breaks == 0)
    };
    let best = (0..occurrences.len().min(20 * MAX_OCCURRENCES)).rev().max_by_key(|&from| merit(from));
    let anchor = best.map_or(0..0, |best| occurrences[best].0.clone());

    let earliest = text.ceil_char_boundary(anchor.start.saturating_sub(LEAD_BYTES));
    let lead = &text[earliest..anchor.start];
    let start = lead.rfind('\n').or(lead.find(' ').filter(|_| earliest > 0)).map_or(earliest, |at| earliest + at + 1);
    let wanted_end = anchor.end.min(text.floor_char_boundary(start + 4 * LENGTH_BYTES));
    let latest = text.floor_char_boundary(page_end(anchor.start).min(start + LENGTH_BYTES)).max(wanted_end);
    let gap = text[wanted_end..latest].rfind([' ', '\n']).filter(|_| latest < page_end(anchor.start));
    (start..gap.map_or(latest, |at| wanted_end + at), anchor.start)
}

impl Snippet {
    pub(super) fn has_a_match(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The text in pieces, each with whether it is a word of the query.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        for mark in &self.marks {
            pieces.extend([(&self.text[at..mark.start], false), (&self.text[mark.clone()], true)]);
            at = mark.end;
        }
        pieces.push((&self.text[at..], false));
        pieces
    }
}

impl Serialize for Snippet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::query::search::budget::Stage;
    use crate::query::search::query::Query;

    fn marked(query: &str, text: &str) -> String {
        let (query, budget) = (Query::parse(query), Budget::start());
        budget.begin(Stage::Matching);
        let snippet = Highlighter::new(&query.wanted(), &[], Stemmers::ALL, &budget).snippet(&[text], &[]);
        snippet
            .pieces()
            .iter()
            .map(|(text, marked)| if *marked { format!("[{text}]") } else { text.to_string() })
            .collect()
    }

    #[test]
    fn the_passage_with_most_of_the_words_is_shown() {
        let text = format!("{}\nThe Fées for tuition.", "Fees and more. ".repeat(1000));
        assert!(marked("fees tuition", &text).ends_with("The [Fées] for [tuition]."));
    }

    #[test]
    fn forms_prefixes_and_whole_phrases_are_marked() {
        assert_eq!(marked("scholarship bio*", "Scholarships in biology"), "[Scholarships] in [biology]");
        assert_eq!(marked("\"open day\" day -an", "An open door, open day"), "An open door, [open day]");
        assert_eq!(marked("图书馆", "图画和图书馆"), "图画和[图书馆]");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_word_is_marked_wherever_it_stands(before in "[σ学x \n]{0,300}", after in "[σ学x \n]{0,300}") {
            let text = format!("{before} wórd {after}");
            prop_assert!(marked("word", &text).contains("[wórd]"));
        }
    }
}
