//! Whether a response brings anything that its host has not shown before in this crawl.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;
use parking_lot::Mutex;
use url::{Position, Url};
use yearbook_formats::digest::Sha1;

use super::features::{ContentFeatures, Feature, Features, FigureFeatures, TextFeatures, echoes_of};
use super::prose::Measure;
use crate::scope::traps::family::repeats_a_segment;
use crate::scope::traps::hash;

/// 16 MB. What is forgotten for want of room seems new again, which errs towards crawling.
const SLOTS: usize = 1 << 22;
/// A shorter phrase is new only if one of its words is, since a few labels combine in many ways.
const MIN_PHRASE_WORDS: usize = 4;
/// A page is a listing with this many new items of one kind. "Previous" and "next" make only 2.
const MIN_LISTED_ITEMS: usize = 3;
/// A page is new by its figures alone with this many. 1 or 2 are more often a count of results, or a range of them.
pub const MIN_NEW_FIGURES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It has new words, or is a new file.
    Fresh,
    /// It has no new words, and new figures.
    Figures,
    /// It says nothing new, and lists items that its kind of page has not listed before.
    Listing,
    /// New code. What it loads is needed, and it does no credit to the page that loads it.
    Code,
    /// Only a number or two may be new.
    Stale,
    /// Not even those are, but for dates.
    Repeat,
}

impl Freshness {
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Stale | Self::Repeat)
    }
}

/// What a response brings. Whether its figures count depends on the evidence on its family.
#[derive(Clone, Copy, Debug)]
pub struct News {
    /// By all but its figures, so never [`Freshness::Figures`].
    pub freshness: Freshness,
    pub measure: Measure,
    /// Its small figures count as 1 together.
    pub new_figures: u32,
    /// Any new figures follow from its number, as in "Results 401 to 420".
    pub has_only_a_range: bool,
    pub new_hidden_figures: u32,
    /// No other page has had the same words and figures together, in any order. A new month of a calendar may be so.
    pub is_a_new_mix: bool,
}

impl News {
    /// Whether its figures make it new, unless there is evidence that they are made up.
    pub fn has_many_new_figures(self) -> bool {
        self.new_figures >= MIN_NEW_FIGURES
    }
}

/// Keeps apart the features of different kinds that have the same value.
#[derive(Clone, Copy)]
enum Kind {
    Bytes,
    Naming,
    Imports,
    Phrase,
    Word,
    Label,
    Item,
    LargeFigure,
    HiddenFigure,
    AllFigures,
    Mix,
}

/// What one crawl has seen.
pub struct Novelty {
    seen: Vec<AtomicU32>,
    /// The origins that have shown labels. On any other, no word need be looked up as one.
    labelled: Mutex<HashSet<u64>>,
}

impl Default for Novelty {
    fn default() -> Self {
        Self { seen: std::iter::repeat_with(AtomicU32::default).take(SLOTS).collect(), labelled: Mutex::default() }
    }
}

impl Novelty {
    /// Judges a successful response, and remembers what it had.
    pub fn judge(&self, url: &Url, features: &Features, payload: Sha1) -> News {
        let site = Site { novelty: self, origin: hash(&url[..Position::BeforePath]) };
        let new_bytes = site.is_new(Kind::Bytes, hash(payload.0));
        // Code may name the same files as other code has, from a path that has begun to repeat itself.
        let is_in_a_loop = |imports| !site.is_new(Kind::Imports, imports) && repeats_a_segment(url);
        let freshness = match &features.content {
            ContentFeatures::File if new_bytes => Freshness::Fresh,
            ContentFeatures::Code(imports) if new_bytes && !is_in_a_loop(*imports) => Freshness::Code,
            ContentFeatures::File | ContentFeatures::Code(_) => Freshness::Stale,
            ContentFeatures::Text(text) => {
                let is_named = text.naming.is_some_and(|naming| site.is_new(Kind::Naming, naming));
                match (site.has_new_words(url, text), site.lists_new_items(text)) {
                    (true, _) => Freshness::Fresh,
                    (false, true) => Freshness::Listing,
                    (false, false) if is_named => Freshness::Stale,
                    (false, false) => Freshness::Repeat,
                }
            }
        };
        site.weigh_figures(&features.figures, freshness)
    }

    /// Whether some page has had this [`likeness`](super::features::likeness) before.
    pub fn repeats(&self, likeness: u64) -> bool {
        !self.insert(likeness)
    }

    fn insert(&self, key: u64) -> bool {
        // Not a swap, which would wait for memory at each word. One origin's pages are never judged at once.
        let is_new = !self.holds(key);
        self.seen[key as usize % SLOTS].store(mark(key), Relaxed);
        is_new
    }

    /// Reads the slots of some keys. Nothing depends on one read, so the processor waits for many at once, and the
    /// look-ups that follow find them in its cache.
    fn warm(&self, keys: impl Iterator<Item = u64>) {
        std::hint::black_box(keys.fold(0, |all, key| all ^ self.seen[key as usize % SLOTS].load(Relaxed)));
    }

    fn holds(&self, key: u64) -> bool {
        self.seen[key as usize % SLOTS].load(Relaxed) == mark(key)
    }
}

/// What one origin has shown.
struct Site<'a> {
    novelty: &'a Novelty,
    origin: u64,
}

impl Site<'_> {
    fn weigh_figures(&self, figures: &FigureFeatures, freshness: Freshness) -> News {
        let large = figures.large.iter().filter(|(figure, _)| self.is_new(Kind::LargeFigure, *figure));
        let (large, bounds) = large.fold((0, 0), |(all, bounds), own| (all + 1, bounds + u32::from(own.1)));
        let are_new_together =
            figures.together.is_some_and(|all| self.is_new(Kind::AllFigures, all)) && !figures.may_be_a_calendar;
        News {
            freshness,
            measure: figures.measure,
            new_figures: large.max(u32::from(are_new_together)),
            has_only_a_range: large <= 2
                && bounds == large
                && !(large == 0 && are_new_together && figures.has_a_small_one),
            new_hidden_figures: self.count_new(Kind::HiddenFigure, &figures.hidden) as u32,
            is_a_new_mix: self.is_new(Kind::Mix, figures.mix),
        }
    }

    /// A page that only echoes its own URL, or the filters that were chosen, says nothing new.
    fn has_new_words(&self, url: &Url, text: &TextFeatures) -> bool {
        let (mut echoes, has_labels) = (echoes_of(url), self.novelty.labelled.lock().contains(&self.origin));
        echoes.sort_unstable();
        let is_a_label = |word: Feature| has_labels && self.novelty.holds(self.key(Kind::Label, word));
        let mut phrases = Vec::from_iter(text.phrases().map(|phrase| (phrase, self.key(Kind::Phrase, hash(phrase)))));
        self.novelty.warm(phrases.iter().map(|&(_, key)| key));
        phrases.retain(|&(_, key)| !self.novelty.holds(key));
        self.novelty.warm(phrases.iter().flat_map(|&(phrase, _)| phrase).map(|&word| self.key(Kind::Word, word)));

        let (mut new, mut own) = (false, Vec::<Feature>::new());
        for (phrase, _) in phrases.into_iter().filter(|&(_, key)| self.novelty.insert(key)) {
            own.clear();
            own.extend(phrase.iter().filter(|&word| echoes.binary_search(word).is_err() && !is_a_label(*word)));
            let new_words = self.count_new(Kind::Word, &own);
            new |= match own.len() {
                ..MIN_PHRASE_WORDS => new_words > 0,
                length => length == phrase.len() || self.is_new(Kind::Phrase, hash(&own[..])),
            };
        }
        if !text.labels.is_empty() {
            self.count_new(Kind::Label, &text.labels);
            self.novelty.labelled.lock().insert(self.origin);
        }
        new
    }

    /// Whether the page links to several new things of one kind. So a catalogue is crawled though its entries differ
    /// only in their numbers, and so is a list of known posts.
    fn lists_new_items(&self, text: &TextFeatures) -> bool {
        let most = text.items.iter().map(|items| self.count_new(Kind::Item, items)).max();
        most >= Some(MIN_LISTED_ITEMS) && !text.has_a_month_of_days
    }

    fn count_new(&self, kind: Kind, features: &[Feature]) -> usize {
        features.iter().filter(|&&feature| self.is_new(kind, feature)).count()
    }

    fn is_new(&self, kind: Kind, value: impl Into<u64>) -> bool {
        self.novelty.insert(self.key(kind, value))
    }

    fn key(&self, kind: Kind, value: impl Into<u64>) -> u64 {
        hash((self.origin.wrapping_add(kind as u64), value.into()))
    }
}

fn mark(key: u64) -> u32 {
    (key >> 32) as u32 | 1
}
