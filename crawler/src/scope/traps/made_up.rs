//! A URL like a real one that cannot have real content: page 987654 of a list, or a month that is years ahead.
//!
//! A site that answers it like any other, and leads on from it, makes up its pages on demand.

use std::ops::Range;

use url::{Position, Url};

use super::family::Families;
use super::tokens::is_dated;

/// Added to a number. Few lists are that long, and 32 bits still hold the sum with a time in seconds.
const FAR: u64 = 987_654;
/// No figures exist yet for a date this far ahead, and calendars still show it.
const YEARS_AHEAD: u64 = 9;
/// Where a URL has no number. It tells the server's administrator who asked, and why.
const WORD: &str = "yearbook-control";
/// Filters carry the made-up value on in many links. A link to a print view or another language is not enough.
const MIN_LINKS_CARRYING_IT: usize = 3;

pub struct MadeUpUrl {
    pub url: Url,
    /// The real URL is one of a numbered or dated series.
    pub is_sequence: bool,
    /// What was put in.
    marker: String,
    is_dated: bool,
}

impl MadeUpUrl {
    /// `via` is the page that links to `real`.
    pub fn like(real: &Url, via: Option<&Url>, this_year: u64) -> Option<Self> {
        let rest = &real[Position::BeforePath..];
        let spans = number_spans(rest);
        let year_in = |span: &Range<usize>| {
            let year: u64 = rest[span.clone()].get(..4)?.parse().ok()?;
            let is_a_year = matches!(span.len(), 4 | 6 | 8) && (1900..2200).contains(&year) && is_dated(rest);
            is_a_year.then(|| (span.start..span.start + 4, (year.max(this_year) + YEARS_AHEAD).to_string()))
        };
        let far = |span: &Range<usize>| {
            Some((span.clone(), rest[span.clone()].parse::<u64>().ok()?.checked_add(FAR)?.to_string()))
        };
        let dated = spans.iter().find_map(year_in);
        let is_dated = dated.is_some();
        let (span, marker) =
            dated.or_else(|| spans.last().and_then(far)).unwrap_or_else(|| (last_name(rest), WORD.into()));
        let text = [&real[..Position::BeforePath], &rest[..span.start], &marker, &rest[span.end..]].concat();
        let letters = |url: &Url| url.as_str().replace(|c: char| c.is_ascii_digit(), "");
        let is_sequence = is_dated || spans.len() == 1 || via.is_some_and(|via| letters(via) == letters(real));
        Some(Self { url: text.parse().ok()?, is_sequence, marker, is_dated })
    }

    /// Whether the links on its page lead further into URLs that cannot be real.
    pub fn leads_on<'l>(&self, links: impl Iterator<Item = &'l Url>) -> bool {
        let own = Families::of(&self.url);
        let carries_it = |link: &Url| link[Position::BeforePath..].contains(&self.marker);
        let mut links = links.filter(|link| **link != self.url).map(|link| (link, Families::of(link)));
        if !self.is_sequence {
            let carriers = links.filter(|(link, families)| families.folder() == own.folder() && carries_it(link));
            return carriers.count() >= MIN_LINKS_CARRYING_IT;
        }
        let largest = numbers_in(&self.url).max();
        links.any(|(link, families)| {
            families.shape() == own.shape() && (numbers_in(link).max() > largest || (self.is_dated && carries_it(link)))
        })
    }
}

/// Whether a link leads to another page of the same series, and not to another view of this one.
pub fn is_a_step(page: &Url, link: &Url) -> bool {
    Families::of(page).shape() == Families::of(link).shape() && {
        let kept: Vec<u64> = numbers_in(link).collect();
        numbers_in(page).any(|number| !kept.contains(&number))
    }
}

/// The runs of digits, except those of percent-encoding.
fn number_spans(text: &str) -> Vec<Range<usize>> {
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

fn numbers_in(url: &Url) -> impl Iterator<Item = u64> {
    let rest = &url[Position::BeforePath..];
    number_spans(rest).into_iter().filter_map(|span| rest[span].parse().ok())
}

/// The last value of the query, or else the last segment of the path without its file extension.
fn last_name(rest: &str) -> Range<usize> {
    if let Some(query) = rest.find('?') {
        return rest.rfind(['=', '&']).filter(|&at| at > query).unwrap_or(query) + 1..rest.len();
    }
    let path = rest.trim_end_matches('/');
    let start = path.rfind('/').map_or(rest.len(), |at| at + 1);
    start..path.rfind('.').filter(|&at| at > start).unwrap_or(path.len().max(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(rest: &str) -> Url {
        format!("http://c.test:81{rest}").parse().unwrap()
    }

    #[test]
    fn only_the_part_that_varies_is_made_up() {
        for (real, expected, is_sequence) in [
            ("/results?page=6", "/results?page=987660", true),
            ("/cal?month=3&year=2019", "/cal?month=3&year=2036", true),
            ("/day/20310315.html", "/day/20400315.html", true),
            ("/x?id=2019", "/x?id=989673", true),
            ("/find?a=1&b=2", "/find?a=1&b=987656", false),
            ("/de/%C3%9Cber.html", "/de/yearbook-control.html", false),
            ("/lab/people/", "/lab/yearbook-control/", false),
            ("/list?sort=name", "/list?sort=yearbook-control", false),
            ("/", "/yearbook-control", false),
        ] {
            let made_up = MadeUpUrl::like(&at(real), None, 2027).unwrap();
            assert_eq!((made_up.url, made_up.is_sequence), (at(expected), is_sequence));
        }
    }

    #[test]
    fn a_way_back_or_to_another_view_does_not_lead_on() {
        let made_up = MadeUpUrl::like(&at("/r?page=6"), None, 2027).unwrap();
        assert!(!made_up.leads_on(["/r?page=987659", "/r?page=1", "/r?page=987660&lang=fr"].map(at).iter()));
        assert!(made_up.leads_on([at("/r?page=987661")].iter()));
        assert!(is_a_step(&at("/r?page=6&tab=a"), &at("/r?page=7&tab=a")));
        assert!(!is_a_step(&at("/r?page=6&tab=a"), &at("/r?page=6&tab=b")));
    }
}
