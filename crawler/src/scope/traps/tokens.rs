//! The parts of a URL that could be a session id, whatever they are called.
//!
//! One proves to be that when URLs that differ only in it show the same page, for several different pages.

use url::{Position, Url};

/// Bounds the tallies for one URL. A real one has 1 or 2.
const MAX_TOKENS: usize = 4;
/// A shorter number is more likely the id of an article.
const MIN_RANDOM_DIGITS: usize = 6;
/// As in `20270315`.
const DATE_DIGITS: usize = 8;
/// A shorter run is more likely a course code or a name. A session id that short could be guessed.
const MIN_RANDOM_LENGTH: usize = 8;
/// A run of this length counts as random whatever its characters, since hardly any word is that long.
const LONGER_THAN_A_WORD: usize = 24;

pub struct UrlToken {
    /// The host and the parameter's name, or the segment's place in the path.
    pub name: String,
    pub value: String,
    /// The URL without the token's value.
    pub remainder: String,
}

pub fn tokens(url: &Url) -> Vec<UrlToken> {
    let (origin, rest) = (&url[..Position::BeforePath], &url[Position::BeforePath..Position::AfterQuery]);
    let (mut tokens, mut start) = (Vec::new(), 0);
    for (place, part) in rest.split(['/', '?', '&', ';']).enumerate() {
        let (name, value) = part.split_once('=').map_or((None, part), |(name, value)| (Some(name), value));
        if looks_random(value) && tokens.len() < MAX_TOKENS {
            let end = start + part.len();
            let name =
                name.map_or_else(|| format!("segment {place} of the path"), |name| format!("the parameter {name}"));
            let remainder = format!("{origin}{}*{}", &rest[..end - value.len()], &rest[end..]);
            tokens.push(UrlToken {
                name: format!("{name} on {}", &url[Position::BeforeHost..Position::AfterPort]),
                value: value.into(),
                remainder,
            });
        }
        start += part.len() + 1;
    }
    tokens
}

/// Has a long run that no person would write: letters mixed with digits, many digits, or letters of mixed case.
fn looks_random(value: &str) -> bool {
    let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let changes = |class: fn(&u8) -> bool| {
            run.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count()
        };
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        if digits == run.len() {
            // A date, or a round time in seconds, names a page of a calendar.
            return digits >= MIN_RANDOM_DIGITS && !(digits <= DATE_DIGITS && is_dated(run)) && !run.ends_with("00");
        }
        run.len() >= MIN_RANDOM_LENGTH
            && (digits >= MIN_RANDOM_LENGTH
                || changes(u8::is_ascii_digit) >= 2
                || changes(u8::is_ascii_uppercase) * 3 > run.len()
                || run.len() >= LONGER_THAN_A_WORD)
    })
}

pub fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty())
}

/// Whether it has a year with a month or day, a run-together date, or seconds since 1970.
pub fn is_dated(text: &str) -> bool {
    let has = |lengths: std::ops::RangeInclusive<usize>| numbers(text).any(|number| lengths.contains(&number.len()));
    let run_together = |number: &str| {
        matches!(number.len(), 6 | 8)
            && matches!(&number[..2], "19" | "20" | "21")
            && matches!(number[4..6].parse(), Ok(1..=12))
    };
    (has(4..=4) && has(1..=2)) || has(9..=13) || numbers(text).any(run_together)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_found_in_queries_and_paths_and_words_are_not() {
        let found = |rest: &str| {
            tokens(&format!("http://c.test{rest}").parse().unwrap())
                .into_iter()
                .map(|token| token.remainder)
                .collect::<Vec<_>>()
        };
        assert_eq!(found("/v?topic=12&visit=9f3a77c2e1&x=1"), ["http://c.test/v?topic=12&visit=*&x=1"]);
        assert_eq!(
            found("/(S(qZxKwTpLmNaB))/a;jsessionid=0123456789"),
            ["http://c.test/*/a;jsessionid=0123456789", "http://c.test/(S(qZxKwTpLmNaB))/a;jsessionid=*"]
        );
        assert_eq!(
            found("/internationalisation/2027-03-15/Physics101?id=4711&d=20270315&q=%CE%B1%CE%B2%CE%B3"),
            [""; 0]
        );
    }
}
