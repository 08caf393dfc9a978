//! Builds links to our own pages.

use std::fmt::Display;

use url::{Url, form_urlencoded};
use yearbook_archive::store::capture::Capture;

/// Appends a query string, without the parameters that are empty.
pub fn with_query(path: &str, parameters: &[(&str, &dyn Display)]) -> String {
    let filled =
        parameters.iter().map(|(name, value)| (name, value.to_string())).filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish() {
        query if query.is_empty() => path.into(),
        query => format!("{path}?{query}"),
    }
}

/// The history of a URL.
pub fn history(url: impl Display) -> String {
    // Under `/web/*/`, a final star would make it a prefix.
    match url.to_string() {
        url if url.ends_with('*') => with_query("/history", &[("url", &url)]),
        url => format!("/web/*/{url}"),
    }
}

/// The history of a URL, with what it said on a date if that is not empty.
pub fn history_on(url: impl Display, on: impl Display) -> String {
    if on.to_string().is_empty() { history(url) } else { with_query("/history", &[("url", &url), ("on", &on)]) }
}

/// The comparison of two captures, which may be of different URLs.
pub fn compare(old: &Capture, new: &Capture) -> String {
    let with = if old.url == new.url { "" } else { &new.url };
    with_query("/compare", &[("url", &old.url), ("with", &with), ("from", &old.time), ("to", &new.time)])
}

/// The evidence sheet of a URL on a date.
pub fn evidence(url: impl Display, on: impl Display) -> String {
    with_query("/evidence", &[("url", &url), ("on", &on)])
}

/// The tree of a host or folder on a date. With an empty folder, the list of sites.
pub fn site(folder: impl Display, on: impl Display) -> String {
    with_query("/site", &[("url", &folder), ("on", &on)])
}

/// The changes in a host or folder.
pub fn changes(prefix: impl Display) -> String {
    changes_by(prefix, "")
}

/// The changes that the last crawl by a date found.
pub fn changes_by(prefix: impl Display, to: impl Display) -> String {
    with_query("/changes", &[("url", &prefix), ("to", &to)])
}

/// `SECTION/NAME`, with the name of a crawl or a collection escaped.
pub fn under(section: &str, name: impl AsRef<str>) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    format!("{section}/{}", percent_encoding::utf8_percent_encode(name.as_ref(), ESCAPED))
}

/// The folders that a URL lies in, from its host down.
pub fn folders_above(url: &Url) -> Vec<Url> {
    let mut folders: Vec<Url> =
        std::iter::successors(url.join(".").ok(), |folder| folder.join("..").ok().filter(|parent| parent != folder))
            .collect();
    folders.reverse();
    folders
}

/// The path if it is local, and `/` otherwise, so that no link can make an open redirect of a sign-in.
pub fn local_path(wanted: &str) -> String {
    let is_ours = wanted.starts_with('/')
        && !wanted[1..].starts_with(['/', '\\'])
        && wanted.bytes().all(|byte| byte.is_ascii_graphic());
    if is_ours { wanted } else { "/" }.into()
}

/// The sign-in form, which then leads to `next`.
pub fn sign_in_address(next: &str) -> String {
    with_query("/account", &[("next", &next)])
}
