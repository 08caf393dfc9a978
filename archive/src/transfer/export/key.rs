//! The key of a line in an exported index, as Python's `surt` package forms it.
//!
//! pywb computes this key for each request and searches the index for it, so any difference loses a capture. The
//! archive's own key merges fewer URLs, and stays as it is because the index and the rules depend on it.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use regex::Regex;
use url::Url;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

/// ASP.NET's cookieless sessions, new and old. Each pattern captures what stands before and after the id.
static PATH_SESSIONS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"(?:[a-z]\([a-z0-9]{24}\))+", "[a-z0-9]{24}"].map(|id| pattern(&format!(r"^(.*/)\({id}\)/([^?]+\.aspx.*)$")))
});
/// The name may be the end of a longer one, and an `&` before it stays. pywb's keys have both oddities.
static QUERY_SESSIONS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        "jsessionid=[a-z0-9]{32}",
        "phpsessid=[a-z0-9]{32}",
        "sid=[a-z0-9]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    ]
    .map(|id| pattern(&format!("^(.*){id}(?:&(.*))?$")))
});
static WWW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^www[0-9]*\."));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// `http://www.campus.test/A%2520b/?sid=ID&p=1` gives `test,campus)/a%20b?p=1`.
pub fn export_key(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().replace("..", ".");
    let host = WWW.replace(host.trim_matches(['.', '[', ']']), "");
    let mut key = host.rsplit('.').collect::<Vec<_>>().join(",");
    if let Some(port) = url.port().filter(|&port| port != 0) {
        key += &format!(":{port}");
    }
    let path = without_sessions(resolved(&escaped_once(url.path())), &*PATH_SESSIONS);
    key.extend([")", path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(&path)]);
    let query = without_sessions(escaped_once(url.query().unwrap_or_default()), &*QUERY_SESSIONS);
    if !query.is_empty() {
        let mut parameters: Vec<&str> = query.split('&').collect();
        parameters.sort_by(|a, b| a.splitn(2, '=').cmp(b.splitn(2, '=')));
        key.extend(["?", &parameters.join("&")]);
    }
    key
}

/// In lower case, however many times it was escaped before.
fn escaped_once(part: &str) -> String {
    let mut bytes = part.as_bytes().to_vec();
    while let Cow::Owned(decoded) = percent_decode(&bytes).into() {
        bytes = decoded;
    }
    percent_encode(&bytes, ESCAPED).to_string().to_ascii_lowercase()
}

/// Unescaping can reveal dot segments that the URL parser did not see. A `..` at the root stays.
fn resolved(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1).filter(|&segment| segment != ".") {
        if segment != ".." || segments.pop().is_none() {
            segments.push(segment);
        }
    }
    let last = segments.pop().unwrap_or_default();
    segments.retain(|segment| !segment.is_empty());
    segments.push(last);
    format!("/{}", segments.join("/"))
}

fn without_sessions(part: String, sessions: &[Regex]) -> String {
    sessions.iter().fold(part, |part, id| if id.is_match(&part) { id.replace(&part, "${1}${2}").into() } else { part })
}
