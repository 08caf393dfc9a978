//! The clock that a crawl stamps its captures with.

use chrono::{DateTime, TimeDelta, Utc};

use super::Timestamp;

/// The system's clock, or one that runs at a fixed distance from it. The default is the system's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    offset: TimeDelta,
}

impl Clock {
    /// The real time.
    pub const SYSTEM: Self = Self { offset: TimeDelta::zero() };

    /// A clock that reads `time` now, and runs on from there.
    pub fn starting_at(time: DateTime<Utc>) -> Self {
        Self { offset: time - Utc::now() }
    }

    /// Its reading, with fractions of a second.
    pub fn now(self) -> DateTime<Utc> {
        Utc::now() + self.offset
    }

    /// Its reading, in whole seconds.
    pub fn timestamp(self) -> Timestamp {
        Timestamp(self.now().timestamp())
    }
}
