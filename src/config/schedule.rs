//! Schedules as crontab reads them.
//!
//! The cron crate wants seconds, counts Sunday as 1 and ANDs the two day fields, so the fields are translated for it.
//! It is asked about wall-clock times alone, and those are then placed in the time zone here.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, NaiveDateTime, TimeDelta, TimeZone};

const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A field's name, its least and greatest numbers, and the names of those from the least on.
type FieldKind = (&'static str, u32, u32, &'static [&'static str]);

const FIELDS: [FieldKind; 5] = [
    ("minute", 0, 59, &[]),
    ("hour", 0, 23, &[]),
    ("day of the month", 1, 31, &[]),
    ("month", 1, 12, &MONTHS),
    ("day of the week", 0, 7, &DAYS),
];

#[derive(Clone, Debug)]
pub struct Schedule {
    written: String,
    /// A time is a slot if any of these has it. There are none for `never`.
    alternatives: Vec<cron::Schedule>,
}

impl Default for Schedule {
    fn default() -> Self {
        "0 2 1 * *".parse().expect("the default schedule is valid")
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(out)
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let lower = written.trim().to_lowercase();
        let fields = match lower.as_str() {
            "never" => return Ok(Self { written: lower, alternatives: Vec::new() }),
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            fields => fields,
        };
        let fields: [&str; 5] = fields.split_whitespace().collect::<Vec<_>>().try_into().map_err(|_| {
            "expected crontab's 5 fields (minute, hour, day, month, weekday) such as \"0 2 1 * *\", or \"@monthly\", or \"never\""
        })?;
        let [minutes, hours, days, months, weekdays] = std::array::from_fn(|at| listed(fields[at], FIELDS[at]));
        let (minutes, hours, days, months, weekdays) = (minutes?, hours?, days?, months?, weekdays?);
        // When both day fields are restricted, either is enough.
        let day_fields = match fields[2].starts_with('*') || fields[4].starts_with('*') {
            true => vec![(&*days, &*weekdays)],
            false => vec![(&*days, "*"), ("*", &*weekdays)],
        };
        let alternatives =
            day_fields.iter().map(|(days, weekdays)| format!("0 {minutes} {hours} {days} {months} {weekdays}").parse());
        let schedule = Self {
            written: written.trim().into(),
            alternatives: alternatives.collect::<Result<_, cron::error::Error>>().map_err(|error| error.to_string())?,
        };
        schedule.next_local_time(NaiveDateTime::default()).map(|_| schedule).ok_or("there is no such day".into())
    }
}

/// Every value of a field, as a list that the cron crate reads the same way.
fn listed(field: &str, (name, least, greatest, names): FieldKind) -> Result<String, String> {
    let number = |text: &str| {
        let named = || {
            names
                .iter()
                .position(|own| text.starts_with(own) && text.chars().all(char::is_alphabetic))
                .map(|at| at as u32 + least)
        };
        text.parse().ok().or_else(named).filter(|number| (least..=greatest).contains(number))
    };
    let range = |part: &str| {
        let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
        let (from, to) = match range.split_once('-') {
            Some((from, to)) => (number(from)?, number(to)?),
            None if range == "*" => (least, greatest),
            None => (number(range)?, if step.is_some() { greatest } else { number(range)? }),
        };
        // Sunday is both 0 and 7, so it can end a range too.
        let to = if names == DAYS && to == 0 && from > 0 { 7 } else { to };
        let step = step.map_or(Some(1), |step| step.parse().ok()).filter(|&step: &usize| step > 0 && from <= to)?;
        Some((from..=to).step_by(step))
    };
    let ranges = field.split(',').map(range).collect::<Option<Vec<_>>>();
    let ranges =
        ranges.ok_or_else(|| format!("{field:?} is wrong for the {name}, which goes from {least} to {greatest}"))?;
    let spelt = |value: u32| if names == DAYS { DAYS[value as usize % 7].into() } else { value.to_string() };
    Ok(ranges.into_iter().flatten().map(spelt).collect::<Vec<String>>().join(","))
}

impl Schedule {
    pub fn is_never(&self) -> bool {
        self.alternatives.is_empty()
    }

    /// The first slot after a moment. A slot that a clock change skips comes when the clock has jumped, and one that
    /// it repeats comes the first time only.
    pub fn next_after<Zone: TimeZone>(&self, moment: &DateTime<Zone>) -> Option<DateTime<Zone>> {
        let local_times =
            std::iter::successors(self.next_local_time(moment.naive_local()), |&slot| self.next_local_time(slot));
        let placed = |slot: NaiveDateTime| {
            (0..=24 * 60).find_map(|minutes| {
                let readings = moment.timezone().from_local_datetime(&(slot + TimeDelta::minutes(minutes)));
                // The system's zones do not give the two readings of a repeated time in order.
                readings.clone().earliest().into_iter().chain(readings.latest()).min()
            })
        };
        local_times.filter_map(placed).find(|slot| slot > moment)
    }

    fn next_local_time(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        self.alternatives
            .iter()
            .filter_map(|alternative| alternative.after(&after.and_utc()).next())
            .min()
            .map(|slot| slot.naive_utc())
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::Europe::Athens;

    use super::*;

    fn slots(schedule: &str, after: &str, count: usize) -> Vec<String> {
        let schedule: Schedule = schedule.parse().unwrap();
        let start = DateTime::parse_from_rfc3339(after).unwrap().with_timezone(&Athens);
        let slots = std::iter::successors(schedule.next_after(&start), |slot| schedule.next_after(slot));
        slots.take(count).map(|slot| slot.format("%a %m-%d %H:%M%:::z").to_string()).collect()
    }

    #[test]
    fn fields_mean_what_they_do_in_crontab() {
        for (schedule, expected) in [
            ("0 2 1 * *", ["Mon 02-01 02:00+02", "Mon 03-01 02:00+02", "Thu 04-01 02:00+03"]),
            ("@monthly", ["Mon 02-01 00:00+02", "Mon 03-01 00:00+02", "Thu 04-01 00:00+03"]),
            ("0 2 * * 0", ["Sun 01-10 02:00+02", "Sun 01-17 02:00+02", "Sun 01-24 02:00+02"]),
            ("0 2 * * 1,7", ["Sun 01-10 02:00+02", "Mon 01-11 02:00+02", "Sun 01-17 02:00+02"]),
            ("0 2 * * Sat-Sun", ["Sat 01-09 02:00+02", "Sun 01-10 02:00+02", "Sat 01-16 02:00+02"]),
            ("0 2 13 * 5", ["Fri 01-08 02:00+02", "Wed 01-13 02:00+02", "Fri 01-15 02:00+02"]),
            ("0 2 */2 * 5", ["Fri 01-15 02:00+02", "Fri 01-29 02:00+02", "Fri 02-05 02:00+02"]),
            ("5 4 31 */2 *", ["Sun 01-31 04:05+02", "Wed 03-31 04:05+03", "Mon 05-31 04:05+03"]),
            ("10-50/25 13 * jan *", ["Tue 01-05 13:10+02", "Tue 01-05 13:35+02", "Wed 01-06 13:10+02"]),
        ] {
            assert_eq!(slots(schedule, "2027-01-05T12:00:00+02:00", 3), expected, "{schedule}");
        }
        assert_eq!(slots("never", "2027-01-05T12:00:00Z", 1), [""; 0]);
    }

    #[test]
    fn a_clock_change_neither_skips_nor_doubles_a_slot() {
        assert_eq!(slots("30 3 * * *", "2027-03-27T12:00:00Z", 2), ["Sun 03-28 04:00+03", "Mon 03-29 03:30+03"]);
        assert_eq!(slots("30 3 * * *", "2027-10-30T12:00:00Z", 2), ["Sun 10-31 03:30+03", "Mon 11-01 03:30+02"]);
        assert_eq!(slots("30 3 * * *", "2027-10-31T03:10:00+02:00", 1), ["Mon 11-01 03:30+02"]);
    }

    #[test]
    fn a_wrong_schedule_says_which_field() {
        for (schedule, says) in [
            ("0 0 2 1 * *", "5 fields"),
            ("monthly", "5 fields"),
            ("0 24 1 * *", "\"24\" is wrong for the hour"),
            ("*/0 2 1 * *", "minute"),
            ("0 2 9-3 * *", "day of the month"),
            ("0 2 * * 8", "day of the week"),
            ("0 2 30 2 *", "no such day"),
        ] {
            assert!(schedule.parse::<Schedule>().unwrap_err().contains(says), "{schedule}");
        }
    }
}
