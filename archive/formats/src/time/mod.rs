//! Moments and periods, in UTC and to the second, and the ways people and standards write them.

mod clock;
mod month;
mod zone;

use std::fmt;
use std::time::SystemTime;

use chrono::{DateTime, Months, NaiveDate, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

pub use clock::Clock;
pub use month::Month;
pub use zone::{DEFAULT_ZONE, zone};

/// Seconds since 1970. It displays and serialises as Wayback's 14 digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// By the system's clock.
    pub fn now() -> Self {
        Clock::SYSTEM.timestamp()
    }

    /// For calendar arithmetic.
    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default()
    }

    /// As in `WARC-Date`: `2027-03-15T09:30:00Z`.
    pub fn iso(self) -> String {
        self.utc().format("%Y-%m-%dT%H:%M:%SZ").to_string()
    }

    /// For people: `2027-03-15 09:30:00 UTC`.
    pub fn readable(self) -> String {
        self.utc().format("%Y-%m-%d %H:%M:%S UTC").to_string()
    }

    /// `15 March 2027`.
    pub fn date(self) -> String {
        self.utc().format("%-d %B %Y").to_string()
    }

    /// `15 March 2027, 09:30:00 UTC`.
    pub fn moment(self) -> String {
        self.utc().format("%-d %B %Y, %H:%M:%S UTC").to_string()
    }

    /// `2027-03-15`.
    pub fn day(self) -> String {
        self.utc().format("%Y-%m-%d").to_string()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.utc().format("%Y%m%d%H%M%S").fmt(out)
    }
}

impl From<Timestamp> for String {
    fn from(time: Timestamp) -> Self {
        time.to_string()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(DateTime::<Utc>::from(time).timestamp())
    }
}

impl TryFrom<String> for Timestamp {
    type Error = BadDate;

    fn try_from(text: String) -> Result<Self, BadDate> {
        Period::named(&text).map(|period| period.from)
    }
}

/// Why a date that someone typed cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadDate {
    /// It is in no form that is known.
    #[error(
        "{0:?} is not a date; write it with its year, as 15 March 2027, 2027-03-15, 2027-03, 2027 or 2027-03-15T09:30:00Z"
    )]
    Unreadable(String),
    /// It had to be in the future.
    #[error("{0} has begun already; an embargo ends at the start of its date")]
    Past(String),
    /// The period ends before it starts.
    #[error("the period starts ({from}) after it ends ({to}); swap the two dates")]
    Reversed {
        /// The first date, as it was typed.
        from: String,
        /// The second.
        to: String,
    },
}

/// A period that includes both its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    /// Its first second.
    pub from: Timestamp,
    /// Its last second.
    pub to: Timestamp,
}

impl Period {
    /// The years 1000 to 9999: all that four digits can name.
    pub const ALWAYS: Self = Self { from: Timestamp(-30_610_224_000), to: Timestamp(253_402_300_799) };

    /// The whole unit that a date names: all of 2027 for `2027`, one second for a full time. `today` and `yesterday`
    /// are days in UTC.
    pub fn named(date: &str) -> Result<Self, BadDate> {
        let date = date.trim();
        let period = match DateTime::parse_from_rfc3339(date) {
            Ok(moment) => Some(Self { from: Timestamp(moment.timestamp()), to: Timestamp(moment.timestamp()) }),
            Err(_) if date.bytes().all(|byte| byte.is_ascii_digit()) => from_digits(date),
            Err(_) => from_punctuated(date).or_else(|| from_words(date)).or_else(|| from_relative(date)),
        };
        let nameable = |period: &Self| Self::ALWAYS.contains(period.from) && Self::ALWAYS.contains(period.to);
        period.filter(nameable).ok_or_else(|| BadDate::Unreadable(date.into()))
    }

    /// From the start of one date to the end of another. A missing or blank date leaves that side open.
    pub fn between(from: Option<&str>, to: Option<&str>) -> Result<Self, BadDate> {
        let side =
            |date: Option<&str>| date.filter(|date| !date.trim().is_empty()).map_or(Ok(Self::ALWAYS), Self::named);
        let period = Self { from: side(from)?.from, to: side(to)?.to };
        if period.from > period.to {
            return Err(BadDate::Reversed { from: from.unwrap_or_default().into(), to: to.unwrap_or_default().into() });
        }
        Ok(period)
    }

    /// One second.
    pub fn at(time: Timestamp) -> Self {
        Self { from: time, to: time }
    }

    /// The fewest digits that name it, such as `202703`. A period that no date names gives its last second.
    pub fn digits(&self) -> String {
        let first = self.from.to_string();
        let mut dates = (4..=14).step_by(2).filter_map(|length| first.get(..length));
        dates.find(|date| from_digits(date) == Some(*self)).map_or_else(|| self.to.to_string(), String::from)
    }

    /// For people, and for [`named`](Self::named): `2027`, `March 2027`, `15 March 2027` or `15 March 2027, 09:30 UTC`.
    pub fn name(&self) -> String {
        let format = match self.digits().len() {
            4 => "%Y",
            6 => "%B %Y",
            8 => "%-d %B %Y",
            12 => "%-d %B %Y, %H:%M UTC",
            _ => return self.to.moment(),
        };
        self.to.utc().format(format).to_string()
    }

    /// Whether it has begun by the end of `other` and ends after it, as 2027 does with March 2027. As the first of two
    /// dates, it then means its start, although a date otherwise means its end.
    pub fn outlasts(&self, other: Self) -> bool {
        self.from <= other.to && other.to < self.to
    }

    /// In seconds. Zero for a time within the period.
    pub fn distance_to(&self, time: Timestamp) -> u64 {
        time.0.abs_diff(time.clamp(self.from, self.to).0)
    }

    /// Both ends count.
    pub fn contains(&self, time: Timestamp) -> bool {
        (self.from..=self.to).contains(&time)
    }

    /// Whether some second lies in both.
    pub fn overlaps(&self, other: Self) -> bool {
        self.from.max(other.from) <= self.to.min(other.to)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.from == Self::ALWAYS.from, self.to == Self::ALWAYS.to) {
            (true, true) => out.write_str("of any date"),
            (true, false) => write!(out, "up to {}", self.to.readable()),
            (false, true) => write!(out, "from {}", self.from.readable()),
            (false, false) => write!(out, "from {} to {}", self.from.readable(), self.to.readable()),
        }
    }
}

/// `2027-03`, `2027-3-5`, `2027-03-15 09:30`: the year always comes first, so nothing is ambiguous.
fn from_punctuated(date: &str) -> Option<Period> {
    let date = date.trim_end_matches(" UTC").trim_end_matches('Z');
    let (day, time) = date.split_once(['T', ' ']).map_or((date, None), |(day, time)| (day, Some(time)));
    let mut parts: Vec<&str> = day.split(['-', '/']).collect();
    if parts[0].len() != 4 || parts.len() > 3 || (time.is_some() && parts.len() < 3) {
        return None;
    }
    parts.extend(time.iter().flat_map(|time| time.split(':')));
    let plain = |part: &&str| matches!(part.len(), 1 | 2) && part.bytes().all(|byte| byte.is_ascii_digit());
    if parts.len() > 6 || !parts[1..].iter().all(plain) {
        return None;
    }
    unit(&parts.iter().map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?)
}

/// `15 March 2027`, `Mar. 15th, 2027`, `March 2027`: the month has its name, so nothing is ambiguous. A day may have
/// its weekday and a time, as in a citation or an HTTP header.
fn from_words(date: &str) -> Option<Period> {
    let lower = date.to_lowercase();
    let is_filler = |word: &str| {
        matches!(word, "" | "of" | "on" | "at" | "utc" | "gmt" | "captured") || word.parse::<chrono::Weekday>().is_ok()
    };
    let words = lower.split([' ', '\u{a0}', ',', '.', '-', '/']).filter(|word| !is_filler(word));
    let (times, words): (Vec<&str>, Vec<&str>) = words.partition(|word| word.contains(':'));
    let (names, mut numbers): (Vec<&str>, Vec<&str>) =
        words.into_iter().partition(|word| word.starts_with(char::is_alphabetic));
    let [name] = names[..] else { return None };
    let month = name.replace("sept", "sep").parse::<chrono::Month>().or(name.parse()).ok()?.number_from_month();
    let year =
        numbers.remove(numbers.iter().position(|word| word.len() == 4 && word.parse::<u32>().is_ok())?).parse().ok()?;
    let day = |day: &str| {
        ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day).parse::<u32>().ok()
    };
    match (&numbers[..], &times[..]) {
        ([], []) => unit(&[year, month]),
        ([number], []) => unit(&[year, month, day(number)?]),
        ([number], [time]) => from_punctuated(&format!("{year}-{month}-{} {time}", day(number)?)),
        _ => None,
    }
}

fn from_relative(date: &str) -> Option<Period> {
    let days_ago = ["today", "yesterday"].iter().position(|word| word.eq_ignore_ascii_case(date))?;
    from_punctuated(&Timestamp(Timestamp::now().0 - days_ago as i64 * 24 * 3600).day())
}

/// 4 to 14 digits. An odd last digit covers every value that begins with it: `20271` is October to December.
fn from_digits(digits: &str) -> Option<Period> {
    if !(4..=14).contains(&digits.len()) {
        return None;
    }
    if digits.len() % 2 == 1 {
        let mut units = (0..=9).filter_map(|last| from_digits(&format!("{digits}{last}")));
        let first = units.next()?;
        return Some(Period { from: first.from, to: units.next_back().unwrap_or(first).to });
    }
    let pairs = (4..digits.len()).step_by(2).map(|at| &digits[at..at + 2]);
    unit(&std::iter::once(&digits[..4]).chain(pairs).map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?)
}

fn unit(parts: &[u32]) -> Option<Period> {
    let part = |index: usize, least: u32| parts.get(index).copied().unwrap_or(least);
    let day = NaiveDate::from_ymd_opt(parts[0].try_into().ok()?, part(1, 1), part(2, 1))?;
    let start = day.and_hms_opt(part(3, 0), part(4, 0), part(5, 0))?.and_utc();
    let next = match parts.len() {
        1 => start + Months::new(12),
        2 => start + Months::new(1),
        3 => start + TimeDelta::days(1),
        4 => start + TimeDelta::hours(1),
        5 => start + TimeDelta::minutes(1),
        _ => start + TimeDelta::seconds(1),
    };
    Some(Period { from: Timestamp(start.timestamp()), to: Timestamp(next.timestamp() - 1) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_covers_the_whole_unit_that_it_names() {
        for (date, from, to) in [
            ("2027", "20270101000000", "20271231235959"),
            ("2028-02", "20280201000000", "20280229235959"),
            (" 2027-3-5 ", "20270305000000", "20270305235959"),
            ("2027-03-15 09:30", "20270315093000", "20270315093059"),
            ("2027-03-15 09:30:07 UTC", "20270315093007", "20270315093007"),
            ("2027-03-15T09:30:00.25+02:00", "20270315073000", "20270315073000"),
            ("2027/03/15", "20270315000000", "20270315235959"),
            ("15 March 2027", "20270315000000", "20270315235959"),
            ("Sept. 2nd, 2027", "20270902000000", "20270902235959"),
            ("september 2027", "20270901000000", "20270930235959"),
            ("Captured 15 March 2027, 09:30:07 UTC", "20270315093007", "20270315093007"),
            ("Mon, 15 Mar 2027 09:30:07 GMT", "20270315093007", "20270315093007"),
            ("15 March 2027 at 9:30", "20270315093000", "20270315093059"),
            ("2027031509", "20270315090000", "20270315095959"),
            ("20271", "20271001000000", "20271231235959"),
            ("9999", "99990101000000", "99991231235959"),
        ] {
            let period = Period::named(date).unwrap();
            assert_eq!((period.from.to_string(), period.to.to_string()), (from.into(), to.into()), "{date}");
        }
    }

    #[test]
    fn what_is_not_a_date_is_refused() {
        for date in [
            "",
            "27",
            "2027-13",
            "2027-02-30",
            "01/02/2027",
            "15-03-2027",
            "March",
            "20 March",
            "20 March 27",
            "31 June 2027",
            "2027 03",
            "March 2027, 09:30",
            "15 March 2027, 25:00",
            "15 March 2027, 09:30 CET",
            "202713",
            "２０２７",
        ] {
            assert_eq!(Period::named(date), Err(BadDate::Unreadable(date.into())));
        }
        assert!(matches!(Period::between(Some("2028"), Some("2027")), Err(BadDate::Reversed { .. })));
    }

    #[test]
    fn a_date_is_read_as_it_is_written() {
        for digits in ["2027", "202701", "20270101", "202701010000", "20270101000000"] {
            let period = Period::named(digits).unwrap();
            assert_eq!((period.digits(), Period::named(&period.name())), (digits.into(), Ok(period)));
        }
        let [yesterday, today] = ["yesterday", "Today"].map(|date| Period::named(date).unwrap());
        assert!(yesterday.to < today.from && today.distance_to(Timestamp::now()) < 60);
    }

    #[test]
    fn an_open_period_survives_json() {
        let json = serde_json::to_string(&Period::between(None, Some("")).unwrap()).unwrap();
        assert_eq!(serde_json::from_str::<Period>(&json).unwrap(), Period::ALWAYS);
    }
}
