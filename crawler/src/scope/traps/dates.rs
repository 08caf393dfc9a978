//! The numbers in a URL, and the date that they may spell.

use std::ops::Range;

use chrono::NaiveDate;
use url::{Position, Url};

use super::tokens::is_dated;

/// Years before this one, each with a month in which most universities teach.
const EARLIER: [(i32, u32); 12] =
    [(2, 10), (3, 3), (4, 11), (5, 4), (6, 10), (7, 3), (8, 11), (10, 4), (12, 10), (15, 3), (19, 11), (24, 4)];
/// Seconds since 1970, in the years 2001 to 2096.
const UNIX_TIMES: Range<u64> = 1_000_000_000..4_000_000_000;

/// A dated URL, moved to 12 earlier months. It is empty if the date cannot be found.
pub fn in_earlier_years(url: &Url, this_year: i32) -> Vec<Url> {
    let rest = &url[Position::BeforePath..];
    let (spans, year) = (number_spans(rest), year_in(rest).map(|(span, _)| span));
    let number = |span: &Range<usize>| rest[span.clone()].parse::<u64>().unwrap_or_default();
    let time = spans.iter().find(|span| UNIX_TIMES.contains(&number(span)));
    // It follows the year in the same number, or is the number after it, or else the one before.
    let month = year.as_ref().and_then(|year| {
        let place = spans.iter().position(|span| span.start == year.start)?;
        let joined = (spans[place].len() > 4).then(|| year.end..year.end + 2);
        let beside = [spans.get(place + 1), place.checked_sub(1).map(|before| &spans[before])];
        joined.into_iter().chain(beside.into_iter().flatten().cloned()).find(|span| (1..=12).contains(&number(span)))
    });
    let moved = |(back, new_month): (i32, u32)| {
        let Some(year) = &year else {
            let start = NaiveDate::from_ymd_opt(this_year - back, new_month, 15)?.and_hms_opt(12, 0, 0)?;
            return replaced(url, time?, &start.and_utc().timestamp().to_string());
        };
        // The year keeps its length, so the month's place still holds.
        let url = replaced(url, year, &(this_year - back).to_string())?;
        let Some(month) = &month else { return Some(url) };
        let width = if is_padded(rest, month) { month.len() } else { 1 };
        replaced(&url, month, &format!("{new_month:0width$}"))
    };
    EARLIER.into_iter().filter_map(moved).collect()
}

/// From October on, only the form of the date shows it. A parameter of its own is seldom padded.
fn is_padded(rest: &str, month: &Range<usize>) -> bool {
    rest[month.clone()].starts_with('0') || !rest[..month.start].ends_with('=')
}

/// The place and the value of the year in a dated path and query.
pub fn year_in(rest: &str) -> Option<(Range<usize>, u64)> {
    number_spans(rest).into_iter().filter(|span| matches!(span.len(), 4 | 6 | 8)).find_map(|Range { start, .. }| {
        let year: u64 = rest[start..start + 4].parse().ok()?;
        ((1900..2200).contains(&year) && is_dated(rest)).then_some((start..start + 4, year))
    })
}

/// `span` is a part of the path and query.
pub fn replaced(url: &Url, span: &Range<usize>, text: &str) -> Option<Url> {
    let rest = &url[Position::BeforePath..];
    [&url[..Position::BeforePath], &rest[..span.start], text, &rest[span.end..]].concat().parse().ok()
}

/// The runs of digits, except those of percent-encoding.
pub fn number_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, bytes) = (Vec::<Range<usize>>::new(), text.as_bytes());
    let is_escaped = |at: usize| bytes[at.saturating_sub(2)..at].contains(&b'%');
    for at in (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit() && !is_escaped(at)) {
        match spans.last_mut() {
            Some(span) if span.end == at => span.end += 1,
            _ => spans.push(at..at + 1),
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_year_and_the_month_are_moved_in_the_url_s_own_form() {
        for (rest, moved) in [
            ("/c?y=2026&m=12", "/c?y=2024&m=3"),
            ("/c?day=30&month=06&year=2026", "/c?day=30&month=03&year=2024"),
            ("/diary/2026/11/02", "/diary/2024/03/02"),
            ("/c?on=20261102", "/c?on=20240302"),
            ("/view.php?course=1&time=1798761600", "/view.php?course=1&time=1710504000"),
        ] {
            let url = |rest| format!("http://c.test{rest}").parse::<Url>().unwrap();
            assert_eq!(in_earlier_years(&url(rest), 2027)[1], url(moved));
        }
    }
}
