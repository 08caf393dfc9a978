//! Noise: the parts of a page that change with each request, such as clocks, counters and rotating quotes.

use foldhash::HashSet;

use super::prose::Prose;

/// Places in a template, learnt from 2 fetches of one URL.
#[derive(Default)]
pub struct Noise {
    pub(super) passages: HashSet<u64>,
    pub(super) figures: HashSet<u64>,
}

impl Noise {
    /// Text that has only moved is no noise, so a list in random order keeps its content.
    pub fn between(first: &Prose, second: &Prose) -> Self {
        let mut noise = Self::default();
        for (one, other) in [(first, second), (second, first)] {
            noise.passages.extend(one.slots_beyond(other));
            noise.figures.extend(one.figures.slots_beyond(&other.figures));
        }
        noise
    }

    pub fn has_words(&self) -> bool {
        !self.passages.is_empty()
    }
}
