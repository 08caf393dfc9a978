//! The figures of a page: its numbers, without those that date it, label a link or count a filter's results.

use foldhash::HashSet;

use crate::scope::traps::hash;
use crate::scope::traps::tokens::is_dated;

/// Later figures of a page are not looked at.
const MAX_FIGURES: usize = 100_000;
/// Smaller numbers are also days, weeks, hours and minutes, so one says little by itself.
const MIN_LARGE: u64 = 60;
/// A date with a time has no more numbers. A line with a year and more than these is data.
const MAX_NUMBERS_IN_A_DATE: usize = 8;

const MAX_RESULTS_ON_A_PAGE: u64 = 100;
/// In markup, a shorter run of letters and digits is a colour, a size or the name of a variable.
const MIN_HIDDEN_CODE_BYTES: usize = 8;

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

impl Figure {
    /// Whether it could be the first or last result on the page with this number or offset.
    pub fn may_count_to(self, page: u64) -> bool {
        let is_a_multiple = |of: u64| self.value.checked_rem(of).is_some_and(|rest| rest <= 1);
        self.value.wrapping_sub(page) <= MAX_RESULTS_ON_A_PAGE
            || [page.wrapping_sub(1), page, page.wrapping_add(1)].into_iter().any(is_a_multiple)
    }
}

#[derive(Default)]
pub struct Figures {
    pub all: Vec<Figure>,
    /// Those in scripts and attributes, such as the data of a chart. Small numbers and times are not among them.
    pub hidden: Vec<Figure>,
    /// A bit for each of the numbers 1 to 28 that stands alone, as the days of a month do.
    days: u32,
    label: u64,
}

fn is_a_year(number: u64) -> bool {
    (1900..2200).contains(&number)
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty())
}

/// The value of a figure such as `B12`, in either case.
fn code(run: &str) -> u64 {
    run.bytes().fold(0, |value, byte| hash((value, byte.to_ascii_lowercase())))
}

/// The values that the parts of an address would have as codes.
pub fn codes_in(address: &str) -> Vec<u64> {
    runs(address).map(code).collect()
}

impl Figures {
    /// `is_navigation` says that the text labels a link or a control, or follows a filter in the same block.
    pub fn add(&mut self, text: &str, slot: u64, is_navigation: bool) {
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            self.label = text.split_whitespace().next_back().map_or(self.label, hash);
            return;
        }
        if let Ok(day @ 1..=28) = text.trim().parse::<u32>() {
            self.days |= 1 << (day - 1);
        }
        if is_navigation {
            return;
        }
        // As in "Biology (12)".
        let counted = text.trim_end().strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
        let text = counted.filter(|(_, count)| !count.contains(char::is_alphabetic)).map_or(text, |(label, _)| label);
        let mut slot = slot;
        for line in text.lines() {
            let numbers = || runs(line).filter_map(|run| run.parse::<u64>().ok());
            let is_a_date = numbers().any(is_a_year) && numbers().nth(MAX_NUMBERS_IN_A_DATE).is_none();
            for run in runs(line) {
                let (value, is_large) = match run.parse::<u64>() {
                    Ok(number) if is_a_year(number) => continue,
                    Ok(number) => (number, number >= MIN_LARGE),
                    // The code of a room, a course or a student.
                    Err(_) if run.bytes().any(|byte| byte.is_ascii_digit()) => (code(run), false),
                    Err(_) => {
                        self.label = hash(run);
                        continue;
                    }
                };
                slot = slot.wrapping_add(1);
                if (is_large || !is_a_date) && self.all.len() < MAX_FIGURES {
                    self.all.push(Figure { slot, label: self.label, value, is_large });
                }
            }
        }
    }

    pub fn add_hidden(&mut self, code_or_value: &str, slot: u64) {
        let with_digits = runs(code_or_value).filter(|run| run.bytes().any(|byte| byte.is_ascii_digit()));
        for (place, run) in (0..).zip(with_digits).take(MAX_FIGURES - self.hidden.len()) {
            let (value, is_large) = match run.parse::<u64>() {
                Ok(number) if number >= MIN_LARGE && !is_a_year(number) => (number, true),
                Err(_) if run.len() >= MIN_HIDDEN_CODE_BYTES => (code(run), false),
                _ => continue,
            };
            let figure = Figure { slot: slot.wrapping_add(place), label: 0, value, is_large };
            self.hidden.extend((!is_dated(run)).then_some(figure));
        }
    }

    pub fn has_a_month_of_days(&self) -> bool {
        self.days.count_ones() == 28
    }

    /// Whether the figures could all be days and hours: they count up or belong to a dated URL, and few are left over.
    pub fn may_be_a_calendar(&self, is_dated: bool) -> bool {
        let counts_up = |at: usize| {
            let before = &self.all[at.saturating_sub(2)..at];
            before.iter().any(|figure| figure.value.wrapping_add(1) == self.all[at].value)
        };
        let others: Vec<u64> = (0..self.all.len()).filter(|&at| !counts_up(at)).map(|at| self.all[at].value).collect();
        let is_regular = 3 * others.len() <= 2 * self.all.len();
        // The grid of a month starts again in each row, after the number of its week.
        let most = if self.has_a_month_of_days() { 2 * MAX_NUMBERS_IN_A_DATE } else { MAX_NUMBERS_IN_A_DATE };
        (is_dated || is_regular) && others.into_iter().collect::<HashSet<_>>().len() < most
    }

    /// Whether it has any, and another page has them all.
    pub fn are_among(&self, other: &Self) -> bool {
        let known: HashSet<u64> = other.all.iter().map(|figure| figure.value).collect();
        !self.all.is_empty() && self.all.iter().all(|figure| known.contains(&figure.value))
    }

    /// The slots of the figures that another page lacks, wherever it might have them.
    pub fn slots_beyond(&self, other: &Self) -> impl Iterator<Item = u64> {
        let known: HashSet<u64> = other.all.iter().chain(&other.hidden).map(|figure| figure.value).collect();
        self.all
            .iter()
            .chain(&self.hidden)
            .filter(move |figure| !known.contains(&figure.value))
            .map(|figure| figure.slot)
    }
}
