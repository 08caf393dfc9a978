//! Which words a page's scripts have added, and which of those are the page's own.

use chrono::{DateTime, Local, TimeDelta, Utc};
use foldhash::HashSet;
use parking_lot::Mutex;
use yearbook_extract::text::Text;
use yearbook_extract::tokens::folded_words;

use crate::model::recent::Recent;
use crate::scope::traps::hash;

/// A line is boilerplate, such as a menu or a cookie notice, once scripts have added it to this many of a host's pages,
/// and to most of those that were opened.
const MIN_PAGES_WITH_BOILERPLATE: u32 = 3;
/// A longer line with the time is more than a clock.
const MAX_CLOCK_BYTES: usize = 80;
/// Most pages are read within this many minutes.
const MAX_CLOCK_MINUTES: i64 = 1;

/// By host, how many pages have been opened. By host and line, how many of them added it.
#[derive(Default)]
pub struct Additions(Mutex<Recent<u64, u32>>);

/// How many words and figures a page's scripts have added, other than in clocks.
pub struct Added {
    pub all: usize,
    /// Not in boilerplate.
    pub own: usize,
}

impl Additions {
    /// Compares a page with what it showed. `is_first` says that it has not been counted before.
    pub fn count(&self, host: &str, source: &Text, shown: &Text, is_first: bool) -> Added {
        let known: HashSet<String> = lines(source).flat_map(folded_words).collect();
        let new_words = |line| Vec::from_iter(folded_words(line).into_iter().filter(|word| !known.contains(word)));
        let added: HashSet<&str> = lines(shown).filter(|line| !is_a_clock(line)).collect();
        let added =
            Vec::from_iter(added.into_iter().map(|line| (line, new_words(line))).filter(|own| !own.1.is_empty()));
        let (mut counts, mut counted) = (self.0.lock(), HashSet::default());
        let mut count = |key| {
            let pages = counts.get(key) + u32::from(is_first && counted.insert(key));
            counts.insert(key, pages, 0);
            pages
        };
        let opened = count(hash(host));
        // The same words can be added to a line of the page's own.
        let is_its_own = |(line, words): &&(&str, Vec<String>)| {
            let pages = count(hash((host, line))).max(count(hash((host, words))));
            pages < MIN_PAGES_WITH_BOILERPLATE || 2 * pages <= opened
        };
        let words = |(_, words): &(&str, Vec<String>)| words.len();
        Added { all: added.iter().map(words).sum(), own: added.iter().filter(is_its_own).map(words).sum() }
    }
}

fn lines(text: &Text) -> impl Iterator<Item = &str> {
    text.body.lines().chain(text.asides.lines()).chain([&*text.metadata.title])
}

/// Whether it has the time of the last few minutes, here or in UTC, or is that in milliseconds.
fn is_a_clock(line: &str) -> bool {
    let now = Utc::now();
    let shows = |time: DateTime<Utc>| {
        let local = time.with_timezone(&Local).naive_local();
        let forms =
            [local, time.naive_utc()].into_iter().flat_map(|own| ["%H:%M", "%-I:%M"].map(|form| own.format(form)));
        forms.map(|form| form.to_string()).any(|form| line.split(' ').any(|word| word.starts_with(&form)))
    };
    let is_recent = || (0..=MAX_CLOCK_MINUTES).any(|minutes| shows(now - TimeDelta::minutes(minutes)));
    (line.len() <= MAX_CLOCK_BYTES && line.contains(':') && is_recent())
        || line.parse().is_ok_and(|time: i64| time.abs_diff(now.timestamp_millis()) < 3_600_000)
}
