//! A page's text, cut down to what can show that it is new: phrases of words, without numbers and dates, and
//! its figures.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::figures::Figures;
use super::noise::Noise;
use crate::scope::traps::hash;

/// Later words of a page are not looked at.
const MAX_WORDS: usize = 100_000;
/// The name of a filter is short. A longer link text is content.
const MAX_LABEL_WORDS: usize = 4;
/// Ends a phrase in the list of words.
const STOP: u64 = 0;

/// The months of a calendar differ by fewer texts than this.
const MIN_MORE_PASSAGES: u16 = 16;

/// How much a page has. That of a made-up URL shows what an empty page has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    /// Other than 0.
    pub figures: u16,
    pub hidden_figures: u16,
    pub passages: u16,
}

impl Measure {
    /// Months and grids vary in length, so it takes half as many figures again.
    pub fn exceeds(self, empty: Self) -> bool {
        let by_half = |own: u16, other: u16| 2 * u32::from(own) > 3 * u32::from(other);
        by_half(self.figures, empty.figures)
            || by_half(self.hidden_figures, empty.hidden_figures)
            || self.passages.saturating_sub(empty.passages) >= MIN_MORE_PASSAGES
    }
}

#[derive(Default)]
pub struct Prose {
    /// Each word's hash, with [`STOP`] after each phrase.
    pub(super) words: Vec<u64>,
    /// The words of links that only change the page's own query, such as the names of filters.
    pub(super) labels: Vec<u64>,
    /// The numbers, in order.
    pub(super) numbers: Vec<u64>,
    pub figures: Figures,
    /// For each text with words: its slot, and where it ends in `words`. A slot is a place in the markup, which is the
    /// same on other pages of the same template.
    passages: Vec<(u64, usize)>,
    /// The hashes of the last 2 start tags, with their classes.
    tags: [u64; 2],
    /// How many texts have followed each such pair.
    texts: HashMap<[u64; 2], u32>,
    /// The next text labels a link.
    is_a_label: bool,
    /// A control, or a link with a query, has begun in the current block. A number after it counts its results.
    follows_a_filter: bool,
}

impl Prose {
    /// Takes note of a start tag, with a way to get its attributes.
    pub fn enter<'v>(&mut self, tag: &str, value: impl Fn(&str) -> Cow<'v, str>) {
        self.tags = [self.tags[1], hash((tag, value("class")))];
        match tag {
            "a" => (self.is_a_label, self.follows_a_filter) = (true, value("href").contains('?')),
            "label" | "option" | "button" => self.follows_a_filter = true,
            "span" | "b" | "i" | "em" | "strong" | "small" | "sup" | "img" | "input" => {}
            _ => (self.is_a_label, self.follows_a_filter) = (false, false),
        }
    }

    pub fn add(&mut self, text: &str) {
        if text.trim_start().is_empty() {
            return;
        }
        let (before, count) = (self.words.len(), self.texts.entry(self.tags).or_default());
        *count += 1;
        let slot = hash((self.tags, *count));
        self.figures.add(text, slot, std::mem::take(&mut self.is_a_label) || self.follows_a_filter);
        self.add_words(text);
        self.passages.extend((self.words.len() > before).then_some((slot, self.words.len())));
    }

    /// For a script, or the value of an attribute of the last start tag.
    pub fn add_hidden(&mut self, text: &str) {
        if text.bytes().any(|byte| byte.is_ascii_digit()) {
            let key = [!self.tags[0], self.tags[1]];
            let count = self.texts.entry(key).or_default();
            *count += 1;
            self.figures.add_hidden(text, hash((key, *count)));
        }
    }

    /// `echoes` are the numbers of the page's own URL.
    pub fn measure(&self, echoes: &[u64]) -> Measure {
        let capped = |count: usize| u16::try_from(count).unwrap_or(u16::MAX);
        Measure {
            figures: capped(
                self.figures.all.iter().filter(|own| own.value != 0 && !echoes.contains(&own.value)).count(),
            ),
            hidden_figures: capped(self.figures.hidden.len()),
            passages: capped(self.passages.len()),
        }
    }

    fn add_words(&mut self, text: &str) {
        let (mut phrase, mut after_number, mut word) = (self.words.len(), false, Word::EMPTY);
        for (at, c) in text.char_indices().chain([(text.len(), '.')]) {
            if is_in_words(c) {
                word.push(at, c);
                continue;
            }
            // The words on either side of a number go with it. In any language, that removes months and weekdays.
            match std::mem::replace(&mut word, Word::EMPTY) {
                Word { start: None, .. } => {}
                // In scripts written without spaces a "word" is a whole clause, which a digit does not make a number.
                Word { start: Some(start), has_a_digit: true, .. } if text[start..at].is_ascii() => {
                    if !std::mem::replace(&mut after_number, true) && self.words.len() > phrase {
                        self.words.pop();
                    }
                    self.numbers.extend(text[start..at].parse::<u64>().ok().filter(|_| self.numbers.len() < MAX_WORDS));
                }
                Word { .. } if std::mem::take(&mut after_number) || self.words.len() >= MAX_WORDS => {}
                Word { hash, .. } => self.words.push(hash),
            }
            if !c.is_whitespace() && !matches!(c, '-' | '\'' | '’') {
                self.words.extend((self.words.len() > phrase).then_some(STOP));
                (phrase, after_number) = (self.words.len(), false);
                if phrase >= MAX_WORDS {
                    return;
                }
            }
        }
    }

    pub fn add_label(&mut self, text: &str) {
        if words(text).count() <= MAX_LABEL_WORDS && self.labels.len() < MAX_WORDS {
            self.labels.extend(words(text).map(word_hash));
        }
    }

    /// Only its words.
    pub fn without_figures(self) -> Self {
        Self { words: self.words, passages: self.passages, ..Self::default() }
    }

    /// The memory that its words take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.passages[..])
    }

    pub fn words(&self) -> usize {
        self.words.iter().filter(|&&word| word != STOP).count()
    }

    pub(super) fn phrases(&self) -> impl Iterator<Item = &[u64]> {
        self.words.split(|&word| word == STOP).filter(|phrase| !phrase.is_empty())
    }

    /// How many different words it has that another lacks.
    pub fn words_lacking_in(&self, other: &Self) -> usize {
        let known: HashSet<&u64> = other.words.iter().chain([&STOP]).collect();
        self.words.iter().filter(|word| !known.contains(word)).collect::<HashSet<_>>().len()
    }

    fn passages(&self) -> impl Iterator<Item = (u64, &[u64])> {
        let starts = [0].into_iter().chain(self.passages.iter().map(|&(_, end)| end));
        self.passages.iter().zip(starts).map(|(&(slot, end), start)| (slot, &self.words[start..end]))
    }

    /// The slots of the phrases that another page lacks, wherever it might have them. A passage that mostly differs
    /// has its own slot listed, since it will have another number of phrases each time.
    pub(super) fn slots_beyond(&self, other: &Self) -> Vec<u64> {
        let (known, mut slots): (HashSet<&[u64]>, _) = (other.phrases().chain([&[][..]]).collect(), Vec::new());
        for (slot, words) in self.passages() {
            let lacking =
                || slotted_phrases(slot, words).filter(|(_, phrase)| !known.contains(&phrase[..phrase.len() - 1]));
            match 2 * lacking().map(|(_, phrase)| phrase.len()).sum::<usize>() > words.len() {
                true => slots.push(slot),
                false => slots.extend(lacking().map(|(slot, _)| slot)),
            }
        }
        slots
    }

    pub fn remove_all(&mut self, noise: &[Arc<Noise>]) {
        noise.iter().for_each(|own| self.remove(own));
    }

    fn remove(&mut self, noise: &Noise) {
        for figures in [&mut self.figures.all, &mut self.figures.hidden] {
            figures.retain(|figure| !noise.figures.contains(&figure.slot));
        }
        if noise.has_words() {
            let (mut words, mut passages) = (Vec::new(), Vec::new());
            for (slot, own) in self.passages().filter(|(slot, _)| !noise.passages.contains(slot)) {
                // An empty phrase stays, so that the later ones keep their slots.
                for (slot, phrase) in slotted_phrases(slot, own) {
                    words.extend(if noise.passages.contains(&slot) { &[STOP] } else { phrase });
                }
                passages.push((slot, words.len()));
            }
            (self.words, self.passages) = (words, passages);
        }
    }
}

/// Each phrase of a passage, with its [`STOP`] and a slot of its own.
fn slotted_phrases(slot: u64, words: &[u64]) -> impl Iterator<Item = (u64, &[u64])> {
    (1..)
        .zip(words.split_inclusive(|&word| word == STOP))
        .map(move |(place, phrase)| (slot.wrapping_add(place), phrase))
}

/// A word, as far as it has been read.
struct Word {
    start: Option<usize>,
    /// FNV-1a, over the letters in lower case.
    hash: u64,
    has_a_digit: bool,
}

impl Word {
    const EMPTY: Self = Self { start: None, hash: 0xcbf2_9ce4_8422_2325, has_a_digit: false };

    #[inline]
    fn push(&mut self, at: usize, c: char) {
        self.start.get_or_insert(at);
        let letter = match c {
            '0'..='9' => return self.has_a_digit = true,
            '\0'..='\x7f' => c.to_ascii_lowercase(),
            _ if is_han_or_kana(c) => c,
            _ if c.is_numeric() => return,
            _ => c.to_lowercase().next().unwrap_or(c),
        };
        self.hash = (self.hash ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3);
    }
}

/// These spare Unicode's tables.
fn is_han_or_kana(c: char) -> bool {
    matches!(c, '一'..='鿿' | 'ぁ'..='ゖ' | 'ァ'..='ヺ')
}

fn is_in_words(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { is_han_or_kana(c) || c.is_alphanumeric() }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_words(c)).filter(|word| !word.is_empty())
}

pub(super) fn word_hash(text: &str) -> u64 {
    let mut word = Word::EMPTY;
    text.char_indices().for_each(|(at, c)| word.push(at, c));
    word.hash
}
