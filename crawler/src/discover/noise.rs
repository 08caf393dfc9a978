//! Noise: the parts of a page that change with each request, such as clocks, counters and rotating quotes.

use foldhash::HashSet;

use super::prose::Prose;

/// Places in a template, learnt from 2 fetches of one URL.
#[derive(Clone, Default)]
pub struct Noise {
    pub(super) passages: HashSet<u64>,
    pub(super) figures: HashSet<u64>,
}

impl Noise {
    /// Adds what differs between 2 fetches. Text that has only moved is no noise, so a list in random order keeps its
    /// content. Returns whether any words were added.
    pub fn learn(&mut self, first: &Prose, second: &Prose) -> bool {
        let before = self.passages.len();
        for (one, other) in [(first, second), (second, first)] {
            self.passages.extend(one.slots_beyond(other));
            self.figures.extend(one.figures.slots_beyond(&other.figures));
        }
        self.passages.len() > before
    }

    pub fn is_empty(&self) -> bool {
        self.passages.is_empty() && self.figures.is_empty()
    }

    pub(super) fn has_words(&self) -> bool {
        !self.passages.is_empty()
    }
}
