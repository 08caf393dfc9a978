//! The list of the URLs that a page loaded, which follows the markup in its rendering.

use std::sync::LazyLock;

use quick_xml::escape::{escape, unescape};
use regex::bytes::Regex;
use url::Url;
use yearbook_formats::http::post;

const PRELOAD: &str = "<link rel=preload as=fetch href=\"";

/// What is added to a rendering to name the URLs that its page loaded.
pub fn list_of_loaded<'a>(loaded: impl Iterator<Item = &'a Url>) -> String {
    loaded.map(|url| format!("{PRELOAD}{}\">", escape(post::canonical(url.clone()).as_str()))).collect()
}

/// The URLs that a rendering says that its page loaded.
pub(super) fn loaded_by(rendering: &[u8]) -> Vec<Url> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{PRELOAD}([^\"]*)\">")).expect("the pattern is valid"));
    let url = |link: regex::bytes::Captures<'_>| unescape(str::from_utf8(&link[1]).ok()?).ok()?.parse().ok();
    LINK.captures_iter(rendering).filter_map(url).map(post::canonical).collect()
}
