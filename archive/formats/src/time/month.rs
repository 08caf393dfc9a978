//! A calendar month, in UTC.

use std::fmt;

use chrono::{Datelike, NaiveDate, NaiveTime};

use super::{Period, Timestamp};

/// Counted from January of the year 0. It displays as `2027-03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(pub i32);

impl Month {
    /// The month in which a time lies.
    pub fn of(time: Timestamp) -> Self {
        let time = time.utc().naive_utc();
        Self(time.year() * 12 + time.month0() as i32)
    }

    /// Such as 2027.
    pub fn year(self) -> i32 {
        self.0 / 12
    }

    /// From its first second to its last.
    pub fn period(self) -> Period {
        self.through(self)
    }

    /// From its start to the end of another.
    pub fn through(self, last: Self) -> Period {
        let start = |Self(number)| {
            let day = NaiveDate::from_ymd_opt(number / 12, number as u32 % 12 + 1, 1).unwrap_or_default();
            day.and_time(NaiveTime::MIN).and_utc().timestamp()
        };
        Period { from: Timestamp(start(self)), to: Timestamp(start(Self(last.0 + 1)) - 1) }
    }

    /// `March 2027`.
    pub fn name(self) -> String {
        self.period().from.utc().format("%B %Y").to_string()
    }
}

impl fmt::Display for Month {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04}-{:02}", self.year(), self.0 % 12 + 1)
    }
}
