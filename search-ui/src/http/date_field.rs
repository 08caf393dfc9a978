//! A date that a reader has entered in a form.

use axum::http::{StatusCode, Uri};
use chrono::Datelike;
use yearbook_archive::query::history::{Run, When};
use yearbook_archive::store::capture::Capture;
use yearbook_formats::time::{Period, Timestamp};

use super::query::parameter;

const DAY: i64 = 24 * 3600;

/// A date as it was entered. An invalid one is shown in its field again, with the error.
#[derive(Clone, Default)]
pub struct DateField {
    pub input: String,
    pub period: Option<Period>,
    pub error: Option<String>,
}

impl DateField {
    /// Parses the input. Empty input is no date, and no error.
    pub fn new(input: &str) -> Self {
        let input = completed(input);
        let read = Some(input.trim()).filter(|input| !input.is_empty()).map(Period::named).transpose();
        Self {
            input: input.trim().into(),
            error: read.as_ref().err().map(ToString::to_string),
            period: read.unwrap_or(None),
        }
    }

    /// The date that a reader has asked for, if they have.
    pub fn asked(when: When) -> Self {
        match when {
            When::On(date) => Self { input: date.name(), period: Some(date), error: None },
            _ => Self::default(),
        }
    }

    /// Parses a query parameter.
    pub fn of(uri: &Uri, name: &str) -> Self {
        Self::new(&parameter(uri, name))
    }

    /// The last moment that it names. Without a date, that is the end of time.
    pub fn end(&self) -> Timestamp {
        self.period.unwrap_or(Period::ALWAYS).to
    }

    /// `on 20 March 2027`, `at the end of 2027`. Empty without a date.
    pub fn formatted(&self) -> String {
        self.period.map_or(String::new(), |Period { from, to }| match to.0 + 1 - from.0 {
            DAY => format!("on {}", to.date()),
            ..DAY => format!("on {}", to.moment()),
            _ if (from..=to).contains(&Timestamp::now()) => format!("so far in {}", Period { from, to }.name()),
            length if length <= 31 * DAY => format!("at the end of {}", to.utc().format("%B %Y")),
            _ => format!("at the end of {}", to.utc().format("%Y")),
        })
    }

    /// Whether it has not begun yet.
    pub fn is_in_the_future(&self) -> bool {
        self.period.is_some_and(|date| date.from > Timestamp::now())
    }

    /// If the date is one day: an earlier capture of that day whose content differs from the day's last.
    pub fn earlier_that_day<'a>(&self, runs: &'a [Run], last: &Capture) -> Option<&'a Capture> {
        let day = self.period.filter(|date| date.to.0 + 1 - date.from.0 == DAY)?;
        let position =
            runs.iter().position(|run| run.captures.iter().any(|capture| capture.location == last.location))?;
        runs[..position].last().map(Run::last).filter(|capture| day.contains(capture.time))
    }

    /// 400 if the input is invalid, and 200 otherwise.
    pub fn status(&self) -> StatusCode {
        if self.error.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK }
    }
}

/// Completes a date that has only one sensible reading: a day without its year is the last such day, and `20/03/2027`
/// is 20 March. The result is written out, as is `today`, so that links keep their meaning and the reader sees
/// how it was understood.
pub fn completed(input: &str) -> String {
    let (now, input) = (Timestamp::now(), input.trim());
    let day =
        |date: String| Period::named(&date).ok().filter(|date| date.to.0 + 1 - date.from.0 == DAY).map(|day| day.from);
    let mut readings: Vec<Timestamp> = match input.split(['/', '.', '-']).map(str::trim).collect::<Vec<_>>()[..] {
        _ if input.chars().all(char::is_alphabetic) => Vec::from_iter(day(input.into())),
        _ if Period::named(input).is_ok() => Vec::new(),
        [a, b, year] if year.len() == 4 => {
            [(a, b), (b, a)].into_iter().filter_map(|(month, number)| day(format!("{year}-{month}-{number}"))).collect()
        }
        _ => Vec::from_iter(
            (0..=8).filter_map(|back| day(format!("{input} {}", now.utc().year() - back))).find(|day| *day <= now),
        ),
    };
    readings.dedup();
    if let [only] = readings[..] { only.date() } else { input.into() }
}
