//! Which words a page's scripts have added, and which of those are the page's own.

use foldhash::HashSet;
use parking_lot::Mutex;
use yearbook_extract::text::Text;
use yearbook_extract::tokens::folded_words;

use crate::model::recent::Recent;
use crate::scope::traps::hash;

/// A line is boilerplate, such as a menu or a cookie notice, once scripts have added it to this many of a host's pages,
/// and to most of those that were opened.
const MIN_PAGES_WITH_BOILERPLATE: u32 = 3;
/// A longer line with a time to the second is more than a clock.
const MAX_CLOCK_BYTES: usize = 80;

/// By host, how many pages have been opened. By host and line, how many of them added it.
#[derive(Default)]
pub struct Additions(Mutex<Recent<u64, u32>>);

impl Additions {
    /// How many words and figures `shown` has that `source` lacks, other than in boilerplate and clocks. `is_first` says
    /// that the page has not been counted before.
    pub fn count(&self, host: &str, source: &Text, shown: &Text, is_first: bool) -> usize {
        let known: HashSet<String> = lines(source).flat_map(folded_words).collect();
        let added: HashSet<&str> = lines(shown).filter(|line| !is_a_clock(line)).collect();
        let added = added.into_iter().map(|line| (line, folded_words(line).iter().filter(|word| !known.contains(*word)).count()));
        let added: Vec<_> = added.filter(|(_, words)| *words > 0).collect();
        let mut counts = self.0.lock();
        let mut count = |key| {
            let pages = counts.get(key) + u32::from(is_first);
            counts.insert(key, pages, 0);
            pages
        };
        let opened = count(hash(host));
        let is_its_own = |(line, _): &(&str, usize)| {
            let pages = count(hash((host, line)));
            pages < MIN_PAGES_WITH_BOILERPLATE || 2 * pages <= opened
        };
        added.into_iter().filter(is_its_own).map(|(_, words)| words).sum()
    }
}

fn lines(text: &Text) -> impl Iterator<Item = &str> {
    text.body.lines().chain(text.asides.lines()).chain([&*text.metadata.title])
}

/// Whether it has a time to the second, or is one in milliseconds.
fn is_a_clock(line: &str) -> bool {
    let is_a_time = |own: &[u8]| own.iter().enumerate().all(|(at, byte)| if at % 3 == 1 { *byte == b':' } else { byte.is_ascii_digit() });
    let is_now = |time: i64| (time - chrono::Utc::now().timestamp_millis()).abs() < 3_600_000;
    (line.len() <= MAX_CLOCK_BYTES && line.as_bytes().windows(7).any(is_a_time)) || line.parse().is_ok_and(is_now)
}
