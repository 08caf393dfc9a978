//! The figures of a page: its numbers, without those that date it, label a link or count a filter's results.

use foldhash::HashSet;

use crate::scope::traps::hash;

/// Later figures of a page are not looked at.
const MAX_FIGURES: usize = 100_000;
/// Smaller numbers are also days, weeks, hours and minutes, so one says little by itself.
const MIN_LARGE: u64 = 60;
/// A longer mix of letters and digits is an id for the request, and not the code of a room or a course.
const MAX_CODE_BYTES: usize = 7;

#[derive(Clone, Copy)]
pub struct Figure {
    /// Where it stands in the markup. It is the same on other pages of the same template.
    pub slot: u64,
    /// The hash of the word before it.
    pub label: u64,
    pub value: u64,
    /// It could not be part of a date or a time.
    pub is_large: bool,
}

#[derive(Default)]
pub struct Figures {
    pub all: Vec<Figure>,
    /// A bit for each of the numbers 1 to 28 that stands alone, as the days of a month do.
    days: u32,
    label: u64,
}

pub fn is_a_year(number: u64) -> bool {
    (1900..2200).contains(&number)
}

impl Figures {
    /// `is_navigation` says that the text is a link's or a control's, or follows one in the same block.
    pub fn add(&mut self, text: &str, slot: u64, is_navigation: bool) {
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            self.label = text.split_whitespace().next_back().map_or(self.label, hash);
            return;
        }
        if let Ok(day @ 1..=28) = text.trim().parse::<u32>() {
            self.days |= 1 << (day - 1);
        }
        if is_navigation || (text.trim_end().ends_with(')') && text.matches(['(', ' ']).count() < 6) {
            return;
        }
        let runs = || text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty());
        let has_a_date = runs().any(|run| run.parse().is_ok_and(is_a_year));
        for (place, run) in runs().enumerate() {
            let (value, is_large) = match run.parse::<u64>() {
                Ok(number) if is_a_year(number) => continue,
                Ok(number) => (number, number >= MIN_LARGE),
                Err(_) if !run.bytes().any(|byte| byte.is_ascii_digit()) => {
                    self.label = hash(run);
                    continue;
                }
                Err(_) if run.len() <= MAX_CODE_BYTES => (hash(run), false),
                Err(_) => continue,
            };
            if (is_large || !has_a_date) && self.all.len() < MAX_FIGURES {
                self.all.push(Figure { slot: slot.wrapping_add(place as u64), label: self.label, value, is_large });
            }
        }
    }

    pub fn has_a_month_of_days(&self) -> bool {
        self.days.count_ones() == 28
    }

    /// The slots of the figures that another page lacks, wherever it might have them.
    pub fn slots_beyond(&self, other: &Self) -> impl Iterator<Item = u64> {
        let known: HashSet<u64> = other.all.iter().map(|figure| figure.value).collect();
        self.all.iter().filter(move |figure| !known.contains(&figure.value)).map(|figure| figure.slot)
    }
}
