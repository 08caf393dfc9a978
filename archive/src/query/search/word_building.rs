//! Whether some letters in a longer word are a part of it, or stand there by chance.

use yearbook_extract::compounds::{End, Lexicon, MIN_PART_CHARS};
use yearbook_extract::tokens::folded;

use super::stop_words;

/// What can stand between the parts of a compound, with the endings that a stemmer takes from the first.
const LINKS: [&str; 12] = ["", "s", "n", "en", "er", "es", "ern", "ens", "ungs", "ings", "ions", "e"];
/// What the first part loses, as `Schule` in `Schuljahr` and `drehen` in `Drehtür`.
const LOST: [&str; 3] = ["", "e", "en"];
/// They make another word of a word, often its opposite, so they are no parts. Suffixes are given as stems too.
const AFFIXES: &str = "anti com con counter dis inter mis non out over per post pre pro sub super trans under able \
    ation ful hood ing ion ism ist ity ize less ment ness ship tion \
    durch gegen hinter miss nach uber unter voll wider zuruck bar chen end erei falls haft heit isch keit lein lich los \
    mass massig schaft sam tum ung weis achter onder tegen voor baar heid lijk loos schap efter fore lig lighet ning skap";
/// English writes these both ways, as in `login` and `log in`.
const PARTICLES: [&str; 7] = ["in", "up", "out", "on", "off", "down", "back"];
/// Stands before a word, so that it is stemmed as the end of a long one is.
const FIRST_PART: &str = "tatatat";
/// The most that two stems of one word differ by.
const ENDING_CHARS: usize = 4;
/// A word of up to so many letters ends many others by chance.
const SHORT_CHARS: usize = 4;

/// A word of a query, as it would stand at one end of a longer word's stem.
pub struct Part {
    pub lexicon: Lexicon,
    pub end: End,
    pub letters: String,
    word_chars: usize,
    /// The stems of the query's other words.
    others: Vec<String>,
}

pub enum Verdict {
    Yes,
    No,
    /// If any of these is a word.
    IfAWord(Vec<String>),
}

impl Part {
    /// `others` are the query's other words.
    pub fn all(lexicon: Lexicon, word: &str, others: &[&str]) -> Vec<Self> {
        // A stemmer takes more from the end of a long word than from a short one.
        let as_last = lexicon.stem(&format!("{FIRST_PART}{word}")).get(FIRST_PART.len()..).map(String::from);
        let mut parts = vec![(End::First, as_first(lexicon, word)), (End::Last, lexicon.stem(word))];
        parts.extend(as_last.map(|letters| (End::Last, letters)));
        parts.dedup();
        parts.retain(|(_, letters)| letters.chars().count() >= MIN_PART_CHARS);
        let mut others: Vec<String> = others.iter().map(|other| as_first(lexicon, other)).collect();
        others.retain(|other| other.chars().count() >= MIN_PART_CHARS);
        let word_chars = folded(word).chars().count();
        parts
            .into_iter()
            .map(|(end, letters)| Self { lexicon, end, letters, word_chars, others: others.clone() })
            .collect()
    }

    /// Of the word that has `rest` beside this part.
    pub fn judge(&self, rest: &str) -> Verdict {
        let mut rests = self.words_in(rest);
        if rests.iter().any(|rest| self.is_asked_for(rest)) {
            return Verdict::Yes;
        }
        let least = self.lexicon.least_rest();
        if rest.chars().count() < least || rests.iter().chain([&self.letters]).any(|own| is_an_affix(own)) {
            return Verdict::No;
        }
        // A long word is seldom inside another by chance.
        if self.word_chars.min(self.letters.chars().count() + 1) >= least + MIN_PART_CHARS {
            return Verdict::Yes;
        }
        let least = least + usize::from(self.is_short_ending());
        rests.retain(|rest| rest.chars().count() >= least && !is_a_stop_word(rest));
        Verdict::IfAWord(rests)
    }

    fn is_short_ending(&self) -> bool {
        self.end == End::Last && self.word_chars <= SHORT_CHARS && self.lexicon != Lexicon::Identifiers
    }

    /// The words that the rest of a compound could be.
    fn words_in(&self, rest: &str) -> Vec<String> {
        match self.end {
            _ if self.lexicon == Lexicon::Identifiers => vec![rest.into()],
            End::First => LINKS.iter().filter_map(|link| rest.strip_prefix(link)).map(String::from).collect(),
            // Without the last link, or `Rat` would end every Swedish verb in `-erat`.
            End::Last if self.is_short_ending() => unlinked(rest, &LINKS[..LINKS.len() - 1], &LOST[..2]),
            End::Last => first_parts(rest, true),
        }
    }

    fn is_asked_for(&self, rest: &str) -> bool {
        let is = |other: &String| {
            let is_its_stem = other.strip_prefix(rest).is_some_and(|ending| ending.len() <= ENDING_CHARS);
            rest.starts_with(other) || (other.len() > MIN_PART_CHARS && rest.contains(other)) || is_its_stem
        };
        rest.len() >= MIN_PART_CHARS && self.others.iter().any(is)
    }
}

/// A first part loses a Latin ending too, as `Studium` does in `Studiengebühr`.
fn as_first(lexicon: Lexicon, word: &str) -> String {
    let stem = lexicon.stem(word);
    stem.strip_suffix("um").filter(|rest| rest.len() > SHORT_CHARS).map_or(stem.clone(), String::from)
}

/// The words that could be written so at the start of a longer one.
pub fn first_parts(written: &str, in_a_compound: bool) -> Vec<String> {
    if in_a_compound { unlinked(written, &LINKS, &LOST) } else { vec![written.into()] }
}

fn unlinked(written: &str, links: &[&str], lost: &[&str]) -> Vec<String> {
    let stems = links.iter().filter_map(|link| written.strip_suffix(link)).filter(|stem| stem.len() >= MIN_PART_CHARS);
    stems.flat_map(|stem| lost.iter().map(move |ending| format!("{stem}{ending}"))).collect()
}

/// Whether a word can consist of these two, as a compound or else as it is written apart.
pub fn could_be_halves(first: &str, last: &str, as_a_compound: bool) -> bool {
    let least = MIN_PART_CHARS + usize::from(as_a_compound);
    let is_a_part = |part: &str| part.chars().count() >= least && !is_an_affix(part) && !is_a_stop_word(part);
    is_a_part(first) && (is_a_part(last) || (!as_a_compound && PARTICLES.contains(&last)))
}

fn is_an_affix(word: &str) -> bool {
    AFFIXES.split_ascii_whitespace().any(|affix| affix == word)
}

fn is_a_stop_word(word: &str) -> bool {
    stop_words::languages_of(word).iter().any(|code| ["en", "de", "nl", "sv", "da", "no"].contains(code))
}
