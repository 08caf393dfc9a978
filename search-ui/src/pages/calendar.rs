//! Two views of a URL's runs of equal captures: a timeline strip for all years, and a calendar for one.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate};
use url::Url;
use yearbook_archive::query::history::{Event, Run};
use yearbook_archive::store::capture::Capture;
use yearbook_formats::time::{Period, Timestamp};

use crate::context::reader::ReaderContext;
use crate::http::links;
use crate::layout::wording::{Badge, count};

const MAX_YEAR_LABELS: usize = 6;

/// The timeline strip. Coordinates are percentages of its width.
pub struct Strip {
    /// Where each run starts, how wide it is, and its event.
    pub runs: Vec<(String, String, Badge)>,
    /// Captures that would fall on the same spot are one.
    pub captures: Vec<String>,
    pub years: Vec<(String, i32)>,
}

/// One year of a URL's captures.
pub struct Calendar {
    pub year: i32,
    /// Those that have captures, with their links.
    pub years: Vec<(i32, String)>,
    pub months: Vec<Month>,
}

/// One table of the calendar.
pub struct Month {
    pub name: String,
    /// From Monday. A day of another month is `None`.
    pub weeks: Vec<Vec<Option<Day>>>,
    pub has_captures: bool,
}

/// One cell of a month.
#[derive(Clone)]
pub struct Day {
    pub number: u32,
    /// Its link, its class and what happened, if it has captures.
    pub captured: Option<(String, &'static str, String)>,
}

impl Strip {
    /// The strip from the start of the first capture's year to the end of the last one's.
    pub fn of(runs: &[Run]) -> Self {
        let times: Vec<Timestamp> = runs.iter().flat_map(|run| &run.captures).map(|capture| capture.time).collect();
        let [first, last] = [times.first(), times.last()].map(|time| time.map_or(0, |time| time.utc().year()));
        let start_of = |year: i32| Period::named(&year.to_string()).unwrap_or(Period::ALWAYS);
        let (from, to) = (start_of(first).from, start_of(last).to);
        let x = |time: Timestamp| (time.0 - from.0) as f64 * 100.0 / (to.0 - from.0) as f64;
        let percent = |x: f64| format!("{x:.1}%");
        let ends = runs.iter().skip(1).map(|run| run.first().time).chain(times.last().copied());
        let drawn = |(run, end): (&Run, Timestamp)| {
            let start = x(run.first().time);
            (percent(start), percent((x(end) - start).max(0.4)), run.event.into())
        };
        let mut captures: Vec<String> = times.iter().map(|&time| percent(x(time))).collect();
        captures.dedup();
        let years = (first..=last).step_by(((last - first + 1) as usize).div_ceil(MAX_YEAR_LABELS));
        Self {
            runs: runs.iter().zip(ends).map(drawn).collect(),
            captures,
            years: years.map(|year| (percent(x(start_of(year).from)), year)).collect(),
        }
    }
}

impl Calendar {
    /// Without a year, it is the last that has captures and is not after `focus`.
    pub fn of(reader: &ReaderContext, url: &Url, runs: &[Run], year: Option<i32>, focus: Timestamp) -> Self {
        let mut days = BTreeMap::<NaiveDate, Vec<(&Capture, Option<Event>)>>::new();
        for run in runs {
            let first = &run.first().location;
            for capture in &run.captures {
                let event = (capture.location == *first).then_some(run.event);
                days.entry(capture.time.utc().date_naive()).or_default().push((capture, event));
            }
        }
        let years: BTreeSet<i32> = days.keys().map(Datelike::year).collect();
        let near = years.range(..=focus.utc().year()).next_back().or(years.first()).copied();
        let year = year.filter(|year| years.contains(year)).or(near).unwrap_or_default();
        let day = |date: NaiveDate| {
            let captured = days.get(&date).map(|captures| {
                let event = captures.iter().filter_map(|(_, event)| *event).max();
                let is_clear = captures.iter().any(|(capture, _)| capture.is_conclusive());
                let Badge { label, class } = event
                    .or((!is_clear).then_some(Event::Unknown))
                    .map_or(Badge::new("No change", "plain"), Badge::from);
                let (link, number) = match captures[..] {
                    [(only, _)] => (reader.link_to(only), String::new()),
                    _ => (
                        format!("/web/{}*/{url}", date.format("%Y%m%d")),
                        format!(", {}", count(captures.len(), "capture")),
                    ),
                };
                (link, class, format!("{}: {label}{number}", date.format("%-d %B %Y")))
            });
            Some(Day { number: date.day(), captured })
        };
        let month = |first: NaiveDate| {
            let days = first.iter_days().take_while(|date| date.month() == first.month()).map(day);
            let cells: Vec<_> =
                std::iter::repeat_n(None, first.weekday().num_days_from_monday() as usize).chain(days).collect();
            Month {
                name: first.format("%B").to_string(),
                has_captures: cells.iter().flatten().any(|day| day.captured.is_some()),
                weeks: cells.chunks(7).map(<[_]>::to_vec).collect(),
            }
        };
        let link = |year| (year, links::with_query("/history", &[("url", url), ("year", &year)]) + "#calendar");
        Self {
            year,
            years: years.into_iter().map(link).collect(),
            months: (1..=12).filter_map(|number| NaiveDate::from_ymd_opt(year, number, 1)).map(month).collect(),
        }
    }
}
