//! Whether a string from a script or a `data-` attribute is likely to be a URL.

use url::Url;
use yearbook_extract::markup::{self, Base, Role};
use yearbook_formats::media::Purpose;

use super::{Discovery, hop_for};
use crate::model::candidate::{Hop, extension};

/// Notes a string as a guess if it looks like a URL, or the URLs in it if it is markup.
pub fn consider(text: &str, base: &Base, found: &mut Discovery) {
    if text.contains('<') && ["src=", "href=", "srcset="].iter().any(|attribute| text.contains(attribute)) {
        let mut note = |url: &Url, role: Role| {
            hop_for(role).filter(|_| is_whole(url.path())).and_then(|_| found.add(url, Hop::Guess));
            None
        };
        markup::walk_fragment(text, base, &mut note);
    } else if let Some(url) = likely_url(text, base) {
        found.add(&url, Hop::Guess);
    }
}

pub fn likely_url(text: &str, base: &Base) -> Option<Url> {
    if !is_whole(text) || !text.contains(['/', '.']) || text.len() > 2000 {
        return None;
    }
    let url = base.resolve(text)?;
    let ext = extension(&url).unwrap_or_default();
    let named = !url.path().rsplit('/').next()?.starts_with('.');
    let purpose = Purpose::of_extension(&ext);
    let is_file = named && purpose.is_some_and(|own| own.is_embed() || own.is_document() || own.is_page());
    let plausible = if text.starts_with("http://") || text.starts_with("https://") {
        true
    } else if text.starts_with("//") {
        url.domain().is_some_and(|name| name.contains('.')) || is_file
    } else if text.starts_with('/') {
        is_file || (ext.is_empty() && text.chars().filter(|c| c.is_alphabetic()).count() >= 3)
    } else {
        // A bare `vue.js` or `app.json` is more often a name than an address.
        is_file && (text.contains('/') || !matches!(ext.as_str(), "js" | "mjs" | "json" | "css"))
    };
    plausible.then_some(url)
}

/// Not prose, a pattern, a template or the first half of a URL.
pub fn is_whole(text: &str) -> bool {
    let foreign = |c: char| c.is_whitespace() || c.is_control() || "<>{}|\\^*$`\"".contains(c);
    let has_placeholder = ["/:", "%s", "%7B", "%3C"].iter().any(|mark| text.contains(mark));
    !text.is_empty() && !text.contains(foreign) && !text.ends_with(['=', '?', '&', '-', '_', '.']) && !has_placeholder
}
