//! A URL like a real one that cannot have real content: page 987654 of a list, or a month that is years ahead.
//!
//! A site that answers it like any other, and leads on from it, makes up its pages on demand.

use std::ops::Range;

use url::{Position, Url};

use super::dates::{number_spans, replaced, year_in};
use super::family::Families;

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
    /// The likeliest first. `via` is the page that links to `real`. There are 2 if a year may be only a parameter that
    /// the site carries along, while another number counts the pages.
    pub fn like(real: &Url, via: Option<&Url>, this_year: u64) -> Vec<Self> {
        let rest = &real[Position::BeforePath..];
        let (spans, year) = (number_spans(rest), year_in(rest));
        let letters = |url: &Url| url.as_str().replace(|c: char| c.is_ascii_digit(), "");
        let before: Option<Vec<u64>> =
            via.filter(|via| letters(via) == letters(real)).map(|via| numbers_in(via).collect());
        let is_sequence = year.is_some() || spans.len() == 1 || before.is_some();
        let put = |span: &Range<usize>, marker: String, is_dated| {
            Some(Self { url: replaced(real, span, &marker)?, is_sequence, marker, is_dated })
        };
        let far = |span: &Range<usize>| {
            put(span, rest[span.clone()].parse::<u64>().ok()?.checked_add(FAR)?.to_string(), false)
        };
        let mut steps = spans.iter().zip(before.as_deref().unwrap_or_default());
        let counter = steps.rfind(|(span, before)| rest[(*span).clone()].parse() != Ok(**before)).map(|(span, _)| span);
        match year {
            Some((span, year)) => {
                let other = counter.filter(|counter| counter.start != span.start).and_then(far);
                put(&span, (year.max(this_year) + YEARS_AHEAD).to_string(), true).into_iter().chain(other).collect()
            }
            None => Vec::from_iter(
                counter.or(spans.last()).and_then(far).or_else(|| put(&last_name(rest), WORD.into(), false)),
            ),
        }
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
            let made_up = MadeUpUrl::like(&at(real), None, 2027).remove(0);
            assert_eq!((made_up.url, made_up.is_sequence), (at(expected), is_sequence));
        }
    }

    #[test]
    fn the_number_that_counts_the_pages_is_made_up() {
        let made_up = |real, via| MadeUpUrl::like(&at(real), Some(&at(via)), 2027).into_iter().map(|own| own.url);
        assert!(made_up("/r?p=6&menu=53", "/r?p=5&menu=53").eq([at("/r?p=987660&menu=53")]));
        assert!(made_up("/r?p=6&y=2024", "/r?p=5&y=2024").eq(["/r?p=6&y=2036", "/r?p=987660&y=2024"].map(at)));
    }

    #[test]
    fn a_way_back_or_to_another_view_does_not_lead_on() {
        let made_up = MadeUpUrl::like(&at("/r?page=6"), None, 2027).remove(0);
        assert!(!made_up.leads_on(["/r?page=987659", "/r?page=1", "/r?page=987660&lang=fr"].map(at).iter()));
        assert!(made_up.leads_on([at("/r?page=987661")].iter()));
        assert!(is_a_step(&at("/r?page=6&tab=a"), &at("/r?page=7&tab=a")));
        assert!(!is_a_step(&at("/r?page=6&tab=a"), &at("/r?page=6&tab=b")));
    }
}
