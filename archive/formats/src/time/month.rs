//! A calendar month, in UTC.

use std::fmt;

use chrono::{NaiveDate, NaiveTime};

use super::{Period, Timestamp};

/// Counted from January of the year 0. It displays as `2027-03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(pub i32);

impl Month {
    /// The month in which a time lies.
    #[inline]
    pub fn of(time: Timestamp) -> Self {
        // Counts ask this of every span, and a whole date takes 5 times as long. These years start in March, and
        // the calendar repeats every 400 of them.
        let days = time.0.clamp(Period::ALWAYS.from.0, Period::ALWAYS.to.0).div_euclid(86_400) + 719_468;
        let quarters = 4 * days as u32 + 3;
        let (century, in_century) = (quarters / 146_097, (quarters % 146_097) | 3);
        let (year, day) = (100 * century + in_century / 1461, in_century % 1461 / 4);
        Self((12 * year + (5 * day + 2) / 153 + 2) as i32)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_month_has_its_first_and_last_second() {
        for month in (1000 * 12..10_000 * 12).map(Month) {
            let Period { from, to } = month.period();
            assert_eq!([from, to].map(Month::of), [month; 2]);
        }
    }
}
