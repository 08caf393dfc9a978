//! The limits of one search. Past any of them it stops, and gives what it has as incomplete.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// These two bound its memory.
pub const MAX_VERSIONS: usize = 8_000_000;
pub const MAX_PAGES: usize = 2_000_000;

/// Each step may take so many seconds, so that one which runs out leaves the next its part.
#[derive(Clone, Copy)]
pub enum Stage {
    Matching = 4,
    Dating = 2,
    Ranking = 1,
    Describing = 3,
}

/// For all the steps of all the spellings that are tried. A search that found nothing has not used its last two.
const SUGGESTING: Duration = Duration::from_secs(2);

pub struct Budget {
    deadline: Cell<Instant>,
    has_steps: bool,
    has_limits: bool,
    is_overrun: Cell<bool>,
}

impl Budget {
    pub fn start() -> Self {
        Self { deadline: Cell::new(Instant::now()), has_steps: true, has_limits: true, is_overrun: Cell::new(false) }
    }

    pub fn for_suggesting() -> Self {
        Self::lasting(SUGGESTING)
    }

    /// For all its steps together.
    pub fn lasting(time: Duration) -> Self {
        Self { deadline: Cell::new(Instant::now() + time), has_steps: false, ..Self::start() }
    }

    pub fn unlimited() -> Self {
        Self { has_limits: false, ..Self::start() }
    }

    pub fn begin(&self, step: Stage) {
        if self.has_steps {
            self.deadline.set(Instant::now() + Duration::from_secs(step as u64));
        }
    }

    /// Gives a budget without steps a new deadline.
    pub fn renew(&self, time: Duration) {
        self.deadline.set(Instant::now() + time);
    }

    /// For whoever has another way to finish.
    pub fn has_time(&self) -> bool {
        Instant::now() <= self.deadline.get()
    }

    /// If it is, the caller must stop, and the answer is then incomplete.
    pub fn is_spent(&self) -> bool {
        self.stops_if(Instant::now() > self.deadline.get())
    }

    /// The same, for a loop whose steps are too short to read the clock at each.
    pub fn is_spent_at(&self, step: usize) -> bool {
        step % 256 == 255 && self.is_spent()
    }

    pub fn exceeds(&self, count: usize, most: usize) -> bool {
        self.stops_if(count > most)
    }

    fn stops_if(&self, is_over: bool) -> bool {
        let is_over = is_over && self.has_limits;
        self.is_overrun.set(self.is_overrun.get() || is_over);
        is_over
    }

    /// For an answer that is worthless unless it is whole.
    pub fn check(&self) -> Result<()> {
        if self.is_overrun() { Err(Error::TooBroad) } else { Ok(()) }
    }

    pub fn is_overrun(&self) -> bool {
        self.is_overrun.get()
    }
}
