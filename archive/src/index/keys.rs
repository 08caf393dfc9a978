//! The term that a capture is found by: its SURT, a space, and its exact URL.
//!
//! Most URLs follow from their SURT and three facts, and are then written as one digit for those. That halves what an
//! unchanged capture costs in terms.

use std::borrow::Cow;

use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::surt;

const LAST_SLASH: u8 = 1;
const WWW: u8 = 2;
const HTTPS: u8 = 4;
const SPELLING_BITS: u32 = 12;

pub fn capture_key(url: &Url) -> String {
    let facts = [
        (url.path().len() > 1 && url.path().ends_with('/'), LAST_SLASH),
        (url.host_str().is_some_and(|host| host.starts_with("www.")), WWW),
        (url.scheme() == "https", HTTPS),
    ];
    let facts: u8 = facts.iter().filter(|(holds, _)| *holds).map(|(_, bit)| bit).sum();
    let mut key = surt(url);
    let follows = spelt_out(&key, facts) == url.as_str();
    key.push(' ');
    if follows {
        key.push(char::from(b'0' + facts))
    } else {
        key.push_str(url.as_str())
    }
    key
}

/// What all spellings of a key have in common.
pub fn surt_of_key(key: &str) -> &str {
    key.split(' ').next().unwrap_or_default()
}

/// Identifies an exact URL. Its high bits are its [`page_family`], so the spellings of a key sort together.
pub fn page_id(url: &Url) -> u64 {
    let key = capture_key(url);
    let spelling = match key.as_bytes() {
        [.., b' ', digit] => u64::from(digit - b'0'),
        _ => fingerprint(&[key.as_bytes()]) | 8,
    };
    fingerprint(&[surt_of_key(&key).as_bytes()]) << SPELLING_BITS | spelling & ((1 << SPELLING_BITS) - 1)
}

/// The same for the [`page_id`]s of all spellings of a key.
pub fn page_family(page: u64) -> u64 {
    page >> SPELLING_BITS << SPELLING_BITS
}

pub fn url_of_key(key: &str) -> Cow<'_, str> {
    let (surt, url) = key.split_once(' ').unwrap_or_default();
    match url.as_bytes() {
        [digit] => spelt_out(surt, digit.wrapping_sub(b'0')).into(),
        _ => url.into(),
    }
}

fn spelt_out(surt: &str, facts: u8) -> String {
    let given = |fact: u8, part: &'static str| if facts & fact == 0 { "" } else { part };
    let (authority, rest) = surt.split_once(')').unwrap_or_default();
    let (host, port) = authority.split_at(authority.find(':').unwrap_or(authority.len()));
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let mut url = String::with_capacity(surt.len() + 12);
    url.extend(["http", given(HTTPS, "s"), "://", given(WWW, "www.")]);
    host.rsplit(',').for_each(|label| url.extend([label, "."]));
    url.pop();
    url.extend([port, path, given(LAST_SLASH, "/"), query]);
    url
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_plain_url_is_one_digit() {
        let key = |url: &str| capture_key(&url.parse().unwrap());
        assert_eq!(key("https://www.campus.test:8443/news/?page=2"), "test,campus:8443)/news?page=2 7");
        assert_eq!(key("http://campus.test/News"), "test,campus)/news http://campus.test/News");
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn a_key_gives_its_url_back(url in r"https?://(u@)?(www[2]?\.)?(a|a\.b\.?|a,b|a\)|10\.0\.0\.1|\[::1\])(:8)?/([aA/?&=):]|%41|%20){0,6}") {
            if let Ok(url) = Url::parse(&url) {
                prop_assert_eq!(url_of_key(&capture_key(&url)).into_owned(), url.as_str());
            }
        }
    }
}
