//! When a page matched: from the spans of its matching versions to the periods that a search asks about.

use chrono::Datelike;
use serde::{Deserialize, Serialize};
use yearbook_formats::time::{Month, Period, Timestamp};

use super::Search;
use super::query::{Filter, Query};
use crate::index::{Span, collection_key};

/// Spans know no earlier one.
pub const FIRST_YEAR: i32 = 1970;

/// What must have happened to the words within the period, if more is asked than that they stood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    /// A capture has them, and the one before it did not or there was none.
    Added,
    /// A capture lacks them, and the one before it had them.
    Removed,
}

/// A period in which a page matched without a break, whatever else changed in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MatchRun {
    /// The first capture that had the words.
    pub appeared: Timestamp,
    /// The last capture that had them.
    pub last_seen: Timestamp,
    /// The first capture that lacked them.
    pub went: Option<Timestamp>,
}

/// A span of a matching version.
#[derive(Clone, Copy)]
pub struct MatchedSpan {
    pub span: Span,
    pub run: MatchRun,
    /// The version's position among the page's matches.
    pub version: usize,
    opens: bool,
    closes: bool,
}

impl MatchedSpan {
    /// As if the page had no other.
    pub fn alone(span: Span, version: usize) -> Self {
        let run = MatchRun { appeared: span.first, last_seen: span.last, went: span.next_change };
        Self { span, run, version, opens: true, closes: true }
    }
}

/// Puts the spans of one page in order, and joins those that follow each other or overlap into runs.
pub fn join(spans: &mut [MatchedSpan]) {
    if spans.len() < 2 {
        return;
    }
    spans.sort_unstable_by_key(|MatchedSpan { span, .. }| {
        (span.first, span.last, span.next_change.is_none(), span.next_change)
    });
    let end = |span: &Span| span.next_change.unwrap_or(Period::ALWAYS.to);
    let mut rest = spans;
    while let Some(MatchedSpan { span: first, .. }) = rest.first().copied() {
        // Two spellings of a page can overlap, so the span that ends last need not be the last to begin.
        let (mut last, mut length) = (0, 1);
        while let Some(next) = rest.get(length).filter(|next| next.span.first <= end(&rest[last].span)) {
            last = if end(&next.span) >= end(&rest[last].span) { length } else { last };
            length += 1;
        }
        let joined;
        (joined, rest) = rest.split_at_mut(length);
        let last_seen = joined.iter().map(|matched| matched.span.last).max().unwrap_or(first.last);
        let run = MatchRun { appeared: first.first, last_seen, went: joined[last].span.next_change };
        for (position, matched) in joined.iter_mut().enumerate() {
            *matched = MatchedSpan { run, opens: position == 0, closes: position == last, ..*matched };
        }
    }
}

/// All that a search asks about captures and not about texts.
pub struct When<'a> {
    pub period: Period,
    pub edit: Option<Edit>,
    pub is_as_of: bool,
    /// The period is of whole months, and each is asked about by itself. A span can stand in a month and not in its year, which has the next change.
    pub is_monthly: bool,
    pub conditions: Vec<&'a Query>,
}

impl<'a> When<'a> {
    pub fn of(search: &Search, conditions: Vec<&'a Query>) -> Self {
        let narrowed = conditions.iter().fold(search.period, |period, condition| match condition {
            Query::Filter(Filter::Years(years)) => common(period, *years),
            _ => period,
        });
        Self { period: narrowed, edit: search.edit, is_as_of: search.is_as_of, is_monthly: false, conditions }
    }

    pub fn admits(&self, matched: &MatchedSpan) -> bool {
        let is_in_time = if self.edit.is_some() {
            self.falls_in(matched, self.period, self.edit)
        } else {
            self.reaches(&matched.span)
        };
        is_in_time && self.conditions.iter().all(|part| self.holds(part, matched, self.edit))
    }

    /// Whether a span would be admitted if its page had no other.
    pub fn counts(&self, span: Span) -> bool {
        self.admits(&MatchedSpan::alone(span, 0))
    }

    pub fn reaches(&self, span: &Span) -> bool {
        let is_current = self.is_as_of && span.next_change.is_none();
        self.stood(span, self.period) || (is_current && span.first.max(self.period.from) <= self.period.to)
    }

    fn falls_in(&self, matched: &MatchedSpan, period: Period, edit: Option<Edit>) -> bool {
        match edit {
            None => self.stood(&matched.span, period),
            Some(Edit::Added) => matched.opens && period.contains(matched.span.first),
            Some(Edit::Removed) => matched.closes && matched.span.next_change.is_some_and(|time| period.contains(time)),
        }
    }

    fn stood(&self, span: &Span, period: Period) -> bool {
        if !self.is_monthly {
            return span.stood_during(period);
        }
        let lasts = || span.next_change.is_some_and(|change| Month::of(period.from) < Month::of(change));
        span.first.max(period.from) <= period.to && (period.from <= span.last || lasts())
    }

    /// Whether one capture of a span meets the conditions by itself.
    pub fn admits_capture(&self, span: Span, time: Timestamp) -> bool {
        let alone = MatchedSpan::alone(Span { first: time, last: time, next_change: None, ..span }, 0);
        self.conditions.iter().all(|part| self.holds(part, &alone, None))
    }

    pub fn holds_for(&self, query: &Query, span: Span) -> bool {
        self.reaches(&span) && self.holds(query, &MatchedSpan::alone(span, 0), None)
    }

    fn holds(&self, query: &Query, matched: &MatchedSpan, edit: Option<Edit>) -> bool {
        match query {
            Query::Filter(Filter::Years(years)) => self.falls_in(matched, common(self.period, *years), edit),
            Query::Filter(Filter::Collection(name)) => matched.span.collection == collection_key(name),
            Query::All(parts) => parts.iter().all(|part| self.holds(part, matched, edit)),
            Query::Any(parts) => parts.iter().any(|part| self.holds(part, matched, edit)),
            Query::Not(part) => !self.holds(part, matched, edit),
            Query::Words(_) | Query::Filter(_) => true,
        }
    }

    /// The years in which a span would be admitted, as a bit for each from [`FIRST_YEAR`].
    pub fn years(&self, matched: &MatchedSpan, calendar: &Calendar) -> u128 {
        let end = matched.span.next_change.unwrap_or(matched.span.last);
        let years = calendar.0.iter().enumerate().skip(calendar.0.partition_point(|year| year.to < matched.span.first));
        let admitted = years
            .take_while(|(_, year)| year.from <= end)
            .filter(|(_, year)| self.falls_in(matched, common(self.period, **year), self.edit));
        admitted.map(|(number, _)| 1 << number).sum()
    }
}

/// The 128 years from [`FIRST_YEAR`].
pub struct Calendar(Vec<Period>);

impl Calendar {
    pub fn new() -> Self {
        let start = |year| Timestamp(Timestamp(0).utc().with_year(year).map_or(0, |start| start.timestamp()));
        Self(
            (FIRST_YEAR..FIRST_YEAR + 128)
                .map(|year| Period { from: start(year), to: Timestamp(start(year + 1).0 - 1) })
                .collect(),
        )
    }
}

/// It ends before it starts if they have nothing in common.
pub fn common(a: Period, b: Period) -> Period {
    Period { from: a.from.max(b.from), to: a.to.min(b.to) }
}
