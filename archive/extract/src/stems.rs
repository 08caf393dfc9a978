//! Stems, by which a word finds its other forms.
//!
//! A text is stemmed in the languages that it may be in, and a query word in all of them. Each stem is marked with
//! its language, so that a Finnish stem of an English word finds nothing in English pages.

use frostem::{Algorithm, Stemmer};

use crate::tokens::{MAX_WORD_CHARS, folded};

/// Shorter words have no other forms worth finding.
pub(crate) const MIN_WORD_CHARS: usize = 3;
const MIN_STEM_CHARS: usize = 2;

/// The first four have a script to themselves.
const STEMMERS: [(&str, Algorithm); 18] = [
    ("el", Algorithm::Greek),
    ("ru", Algorithm::Russian),
    ("ar", Algorithm::Arabic),
    ("ta", Algorithm::Tamil),
    ("da", Algorithm::Danish),
    ("de", Algorithm::German),
    ("en", Algorithm::English),
    ("es", Algorithm::Spanish),
    ("fi", Algorithm::Finnish),
    ("fr", Algorithm::French),
    ("hu", Algorithm::Hungarian),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("no", Algorithm::Norwegian),
    ("pt", Algorithm::Portuguese),
    ("ro", Algorithm::Romanian),
    ("sv", Algorithm::Swedish),
    ("tr", Algorithm::Turkish),
];
const OWN_SCRIPT: u64 = 0b1111;
/// The languages among them that write compounds as one word.
const COMPOUNDING: [&str; 7] = ["da", "de", "fi", "hu", "nl", "no", "sv"];
/// So many bits higher, a text's set has the stemmers whose compounds it is searched for. A guess is enough for
/// stems, but would find `port` in `passport`.
const COMPOUNDS_SHIFT: u32 = 32;

/// A set of the stemmers for Latin script, as a bit for each. Those for other scripts are in every set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stemmers(pub u64);

/// A folded stem, in the language of one stemmer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stem {
    stemmer: usize,
    /// Folded, and without the mark of its language.
    pub word: String,
}

impl Stem {
    /// As it is indexed: a capital for its stemmer, and then the word.
    pub fn term(&self) -> String {
        format!("{}{}", self.stemmers().mark(), self.word)
    }

    /// The set of just its own stemmer.
    pub fn stemmers(&self) -> Stemmers {
        Stemmers(1 << self.stemmer)
    }
}

impl Stemmers {
    /// For a query, whose language is not known.
    pub const ALL: Self = Self((1 << STEMMERS.len()) - 1);

    /// The set of the stemmer for an ISO 639-1 code, which is empty if there is none.
    pub fn of(language: &str) -> Self {
        let mut stemmers = Self::default();
        stemmers.add(language);
        stemmers
    }

    /// Those of the languages that write compounds as one word.
    pub fn compounding() -> Self {
        Self(COMPOUNDING.iter().map(|language| Self::of(language).0).sum())
    }

    /// Says that a text is written in some languages, so that its long words may be their compounds.
    pub(crate) fn allow_compounds(&mut self, languages: Self) {
        self.0 |= (languages.0 & Self::compounding().0) << COMPOUNDS_SHIFT;
    }

    /// Of a text's set: those in whose compounds it is searched.
    pub(crate) fn with_compounds(self) -> Self {
        Self(self.0 >> COMPOUNDS_SHIFT)
    }

    /// The set of each of its stemmers alone.
    pub fn each(self) -> impl Iterator<Item = Self> {
        self.numbers().into_iter().map(|stemmer| Self(1 << stemmer))
    }

    /// The capital that marks the terms of its first stemmer.
    pub(crate) fn mark(self) -> char {
        char::from(b'A' + self.0.trailing_zeros() as u8)
    }

    /// Adds the stemmer for an ISO 639-1 code, if there is one.
    pub fn add(&mut self, language: &str) {
        self.0 |=
            STEMMERS.iter().position(|(code, _)| *code == language).map_or(0, |position| 1 << position) & !OWN_SCRIPT;
    }

    /// Whether a language in Latin script has been added.
    pub fn has_any(self) -> bool {
        self.0 != 0
    }

    /// With the bits of the other scripts' stemmers set too.
    pub fn with_own_scripts(self) -> Self {
        Self(self.0 | OWN_SCRIPT)
    }

    /// Whether a text with this set was stemmed by any of `other`.
    pub fn overlaps(self, other: Self) -> bool {
        self.with_own_scripts().0 & other.0 != 0
    }

    /// The positions of its bits.
    pub fn numbers(self) -> Vec<usize> {
        (0..STEMMERS.len()).filter(|stemmer| self.0 >> stemmer & 1 == 1).collect()
    }

    /// Of a word as it is written. Stemmers need its accents, and people leave them out, so it is stemmed both ways.
    pub fn stems(self, word: &str) -> Vec<Stem> {
        let stemmers = match word.chars().next().map_or(0, u32::from) {
            _ if !(MIN_WORD_CHARS..MAX_WORD_CHARS).contains(&word.chars().take(MAX_WORD_CHARS).count()) => 0,
            0x41..=0x24f | 0x1e00..=0x1eff => self.0 & !OWN_SCRIPT,
            0x370..=0x3ff | 0x1f00..=0x1fff => 0b1,
            0x400..=0x4ff => 0b10,
            0x600..=0x6ff => 0b100,
            0xb80..=0xbff => 0b1000,
            _ => 0,
        };
        let mut stems = Vec::new();
        if stemmers == 0 {
            return stems;
        }
        let (lower, plain) = (word.to_lowercase().replace(['\u{ad}', '\u{307}'], ""), folded(word));
        // The Arabic stemmer gives a noun another stem when it has the article.
        let bare = ["ال", "وال", "بال", "لل"].iter().find_map(|article| plain.strip_prefix(article));
        let spellings = [Some(&*lower), (plain != lower).then_some(&plain), bare];
        for stemmer in (0..STEMMERS.len()).filter(|stemmer| stemmers >> stemmer & 1 == 1) {
            for spelling in spellings.into_iter().flatten() {
                let algorithm = STEMMERS[stemmer].1;
                let once = Stemmer::new(algorithm).stem(spelling);
                // These two stop at different points for a singular and its plural, as in υποτροφία and υποτροφίες.
                let twice = matches!(algorithm, Algorithm::Greek | Algorithm::Russian)
                    .then(|| Stemmer::new(algorithm).stem(&once));
                let twice = twice.filter(|stem| stem.chars().count() > MIN_WORD_CHARS);
                for stem in
                    [Some(&once), twice.as_ref()].into_iter().flatten().map(|stem| Stem { stemmer, word: folded(stem) })
                {
                    if stem.word.chars().count() >= MIN_STEM_CHARS && !stems.contains(&stem) {
                        stems.push(stem);
                    }
                }
            }
        }
        stems
    }
}
