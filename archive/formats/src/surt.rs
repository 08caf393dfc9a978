//! The key under which a URL is looked up: its SURT, as Wayback tools form it.
//!
//! The key merges spellings that usually mean one page: http and https, `www`, letter case, a last slash, needless
//! escapes and the order of parameters. They do not always, so nothing but lookup may rely on it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use url::{Host, Url, form_urlencoded};

use crate::digest::fingerprint;
use crate::parameters::{is_tracking, variation};

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

/// In the query of a [lookup URL](crate::http::post), the request's body follows this.
pub const POST_PARAMETER: &str = "__wb_method=POST";
/// The parameter that tells apart bodies with the same names and values, nested differently.
pub const POST_SHAPE: &str = "__wb_shape";
/// In the key of a POST, this follows the key of its real URL. No other key holds it.
pub const POST_MARK: char = '#';

/// The real URL and the encoded body, if `url` is the lookup URL of a POST.
pub fn split_post(url: &Url) -> Option<(Url, &str)> {
    let (own, body) = around_the_method(url.as_str())?;
    Some((own.parse().ok()?, body))
}

/// Whether a URL is the lookup URL of a POST.
pub fn is_post(url: &str) -> bool {
    around_the_method(url).is_some()
}

/// What the keys of the POSTs to a URL start with. A cache-buster would give each request a URL of its own, which no
/// takedown could name, so it is left out.
pub fn post_prefix(target: &Url) -> String {
    let stays = |pair: &&str| pair.split_once('=').is_none_or(|(name, value)| !is_tracking(name, value));
    let query = Vec::from_iter(target.query().unwrap_or_default().split('&').filter(stays)).join("&");
    let mut steady = target.clone();
    steady.set_query(Some(&*query).filter(|query| !query.is_empty()));
    format!("{}{POST_MARK}", surt(&steady))
}

fn around_the_method(url: &str) -> Option<(&str, &str)> {
    let query = url.find('?')?;
    url[query..].match_indices(POST_PARAMETER).find_map(|(offset, _)| {
        let (before, after) = (&url[..query + offset], &url[query + offset + POST_PARAMETER.len()..]);
        let before = before.strip_suffix(if offset == 1 { '?' } else { '&' })?;
        Some((before, after.strip_prefix('&').or(after.is_empty().then_some(""))?))
    })
}

/// `https://www.Campus.test/A/?b=1&a=2` gives `test,campus)/a?a=2&b=1`. A key never holds a space.
///
/// The key of a POST is the [`post_prefix`] of its real URL, and a hash of the fields that choose the answer. So a
/// URL's POSTs stand together, and requests that differ only by a counter or a nonce are spellings of one key.
pub fn surt(url: &Url) -> String {
    if let Some((target, body)) = split_post(url) {
        // Other programs drop empty values, and lack the shape.
        let mut fields: Vec<_> = form_urlencoded::parse(body.as_bytes())
            .filter(|(name, value)| !value.is_empty() && name != POST_SHAPE && variation(name, value, false).is_none())
            .collect();
        fields.sort();
        let parts: Vec<&[u8]> = fields.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]).collect();
        return format!("{}{:016x}", post_prefix(&target), fingerprint(&parts));
    }
    let mut key = String::with_capacity(url.as_str().len());
    let name = match url.host() {
        Some(Host::Domain(name)) => without_www(name.trim_end_matches('.')),
        Some(Host::Ipv4(_)) => url.host_str().unwrap_or_default(),
        Some(Host::Ipv6(address)) => &address.to_string(),
        None => url.scheme(),
    };
    if matches!(url.host(), Some(Host::Domain(_) | Host::Ipv4(_))) {
        name.rsplit('.').for_each(|label| key.extend([label, ","]));
        key.pop();
    } else {
        key.push_str(name);
    }
    if let Some(port) = url.port() {
        key += &format!(":{port}");
    }
    key.push(')');
    plainly_escaped(url.path()).split('/').filter(|part| !part.is_empty()).for_each(|part| key.extend(["/", part]));
    if !key.contains('/') {
        key.push('/');
    }
    if let Some(query) = url.query().filter(|query| !query.is_empty()) {
        let query = plainly_escaped(query);
        let mut parameters: Vec<&str> = query.split('&').collect();
        parameters.sort_by_key(|parameter| parameter.split_once('=').unwrap_or((parameter, "")));
        key += &format!("?{}", parameters.join("&"));
    }
    key
}

fn without_www(host: &str) -> &str {
    let rest = host.strip_prefix("www").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    rest.and_then(|rest| rest.strip_prefix('.')).unwrap_or(host)
}

fn plainly_escaped(part: &str) -> String {
    let bytes: Cow<'_, [u8]> = percent_decode_str(part).into();
    Cow::from(percent_encode(&bytes, ESCAPED)).to_ascii_lowercase()
}

/// A web address as someone types it, with or without its scheme. The fragment and any password are dropped.
pub fn parse_typed_url(typed: &str) -> Option<Url> {
    let typed = typed.trim();
    let scheme = typed.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    let mut url = match scheme.as_deref() {
        Some("http" | "https") => Url::parse(typed).ok()?,
        Some(scheme) if typed[scheme.len()..].starts_with("://") && !scheme.contains('/') => return None,
        // Without a scheme, a user name means that this was an e-mail address.
        _ => Url::parse(&format!("https://{typed}")).ok().filter(|url| url.username().is_empty())?,
    };
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url)
}

/// Longer URLs are neither crawled nor indexed. Common servers refuse them too.
pub const MAX_URL_BYTES: usize = 8192;

/// Which URLs go with a given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchType {
    /// The URL in all its spellings, with the POSTs to it.
    Exact,
    /// All that start like it.
    Prefix,
    /// All on its host.
    Host,
    /// All on its host and the hosts below that.
    Domain,
}

impl MatchType {
    /// What their keys start with, in order.
    pub fn prefixes(self, url: &Url) -> Vec<String> {
        let key = surt(url);
        let host = key.split(')').next().unwrap_or_default();
        // A key has no last slash, and `/news/` must not take in `/newsletter`.
        let is_folder = url.query().is_none() && url.path().ends_with('/') && !key.ends_with('/');
        let (start, suffixes): (&str, &[&str]) = match self {
            Self::Exact => (&key, &[" "]),
            Self::Prefix if is_folder => (&key, &[" ", "/", "?"]),
            Self::Prefix => (&key, &[""]),
            Self::Host => (host, &[")"]),
            Self::Domain => (host, &[")", ",", ":"]),
        };
        let mut prefixes: Vec<String> = suffixes.iter().map(|suffix| format!("{start}{suffix}")).collect();
        let posts = post_prefix(url);
        if !prefixes.iter().any(|prefix| posts.starts_with(prefix)) {
            prefixes.push(posts);
        }
        prefixes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn key(typed: &str) -> String {
        surt(&parse_typed_url(typed).unwrap())
    }

    #[test]
    fn keys_are_those_of_wayback_tools() {
        for (url, expected) in [
            ("https://www.Campus.test/A/?b=1&a=2#top", "test,campus)/a?a=2&b=1"),
            ("campus.test", "test,campus)/"),
            ("https:/www2.campus.test:443/%66ees.html?", "test,campus)/fees.html"),
            ("http://127.0.0.1:8000/a b//c", "1,0,0,127:8000)/a%20b/c"),
            ("localhost:8000/σ", "localhost:8000)/%cf%83"),
            ("campus.test/go?to=http://other.test/", "test,campus)/go?to=http://other.test/"),
        ] {
            assert_eq!(key(url), expected);
        }
    }

    #[test]
    fn other_schemes_and_mail_addresses_are_not_web_addresses() {
        for typed in ["ftp://campus.test/", "mailto:dean@campus.test", "dean@campus.test", "two words", ""] {
            assert_eq!(parse_typed_url(typed), None, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn spellings_of_one_address_share_a_key(path in "[a-zA-Z0-9~_é-]{1,12}", a in "[a-z]{1,4}=[a-z0-9]{0,4}", b in "[a-z]{1,4}=\\d{0,2}") {
            let escaped: String = path.bytes().map(|byte| format!("%{byte:02X}")).collect();
            prop_assert_eq!(key(&format!("http://campus.test/{path}?{a}&{b}")), key(&format!("https://WWW.campus.test:443/{escaped}/?{b}&{a}#f")));
        }

        #[test]
        fn a_key_is_printable_ascii_without_spaces(rest in "\\PC{0,40}") {
            let key = key(&format!("http://campus.test/{rest}"));
            prop_assert!(key.starts_with("test,campus)/") && key.bytes().all(|byte| byte.is_ascii_graphic()));
        }
    }
}
