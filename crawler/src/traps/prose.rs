//! A page's text, cut down to what can show that it is new: phrases of words, without numbers and dates.

/// Later words of a page are not looked at.
const MAX_WORDS: usize = 100_000;
/// Ends a phrase in the list of words.
const STOP: u64 = 0;

#[derive(Default)]
pub struct Prose {
    /// Each word's hash, with [`STOP`] after each phrase.
    words: Vec<u64>,
    /// The words of links that only change the page's own query, such as the names of filters.
    pub(super) labels: Vec<u64>,
    /// A bit for each of the numbers 1 to 28 that stands alone, as the days of a month do.
    days: u32,
    /// The numbers, in order.
    pub(super) numbers: Vec<u64>,
}

impl Prose {
    pub fn add(&mut self, text: &str) {
        if let Ok(day @ 1..=28) = text.trim().parse::<u32>() {
            self.days |= 1 << (day - 1);
        }
        for phrase in text.split(|c: char| !c.is_alphanumeric() && !c.is_whitespace() && !matches!(c, '-' | '\'' | '’'))
        {
            let start = self.words.len();
            if start >= MAX_WORDS {
                return;
            }
            // The words on either side of a number go with it. In any language, that removes months and weekdays.
            let mut after_number = false;
            for word in words(phrase).take(MAX_WORDS) {
                if is_number(word) {
                    if !after_number && self.words.len() > start {
                        self.words.pop();
                    }
                    self.numbers.extend(word.parse::<u64>().ok().filter(|_| self.numbers.len() < MAX_WORDS));
                    after_number = true;
                } else if !std::mem::take(&mut after_number) {
                    self.words.push(word_hash(word));
                }
            }
            self.words.extend((self.words.len() > start).then_some(STOP));
        }
    }

    pub fn add_label(&mut self, text: &str) {
        if words(text).count() <= 4 && self.labels.len() < MAX_WORDS {
            self.labels.extend(words(text).map(word_hash));
        }
    }

    pub fn words(&self) -> usize {
        self.words.iter().filter(|&&word| word != STOP).count()
    }

    pub(super) fn phrases(&self) -> impl Iterator<Item = &[u64]> {
        self.words.split(|&word| word == STOP).filter(|phrase| !phrase.is_empty())
    }

    pub(super) fn has_a_month_of_days(&self) -> bool {
        self.days.count_ones() == 28
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// In scripts written without spaces a "word" is a whole clause, which a digit does not make a number.
fn is_number(word: &str) -> bool {
    word.is_ascii() && word.bytes().any(|byte| byte.is_ascii_digit())
}

/// FNV-1a, over the letters in lower case.
pub(super) fn word_hash(word: &str) -> u64 {
    let letters = word
        .chars()
        .filter(|c| !c.is_numeric())
        .map(|c| if c.is_ascii() { c.to_ascii_lowercase() } else { c.to_lowercase().next().unwrap_or(c) });
    letters.fold(0xcbf2_9ce4_8422_2325, |hash, c| (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3))
}
