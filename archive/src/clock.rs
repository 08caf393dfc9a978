//! The time that captures, crawls and acts are stamped with.

use std::sync::atomic::{AtomicI64, Ordering};

use chrono::{DateTime, TimeDelta, Utc};

/// From the system's clock, in seconds. Like that clock, it is one for the whole process.
static SHIFT: AtomicI64 = AtomicI64::new(0);

pub fn now() -> DateTime<Utc> {
    Utc::now() + TimeDelta::seconds(SHIFT.load(Ordering::Relaxed))
}

/// Does some work with the clock running on from another time. It is how sample data gets a past.
pub fn pretending<T>(time: DateTime<Utc>, work: impl FnOnce() -> T) -> T {
    SHIFT.store((time - Utc::now()).num_seconds(), Ordering::Relaxed);
    let result = work();
    SHIFT.store(0, Ordering::Relaxed);
    result
}
