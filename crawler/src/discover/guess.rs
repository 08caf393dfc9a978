//! Whether a string from a script or a `data-` attribute is likely to be a URL.

use url::Url;
use yearbook_extract::markup::Base;
use yearbook_formats::media::Purpose;

use super::{Discovery, anchor};
use crate::model::candidate::{Hop, LinkSign, extension};

/// Notes a string as a guess if it looks like a URL, or the URLs in it if it is markup.
pub fn consider(text: &str, base: &Base, found: &mut Discovery) {
    if text.contains('<') && ["src=", "href=", "srcset="].iter().any(|attribute| text.contains(attribute)) {
        anchor::read_fragment(text, base, found, |url, _| is_whole(url.path()).then_some(Hop::Guess));
    } else if let Some(url) = likely_url(text, base) {
        found.add_with(&url, Hop::Guess, if is_an_alternate(&url) { LinkSign::ForMachines } else { LinkSign::Neutral });
    }
}

/// Whether it has the form of a page's oEmbed document or REST record. A list can name these before the page does.
fn is_an_alternate(url: &Url) -> bool {
    let route = url.query_pairs().find(|(key, _)| key == "rest_route").map_or(url.path().into(), |(_, route)| route);
    match route.trim_end_matches('/').split('/').collect::<Vec<_>>().as_slice() {
        [.., "wp", "v2", _, id] => id.parse::<u64>().is_ok(),
        segments => {
            segments.iter().any(|own| own.starts_with("oembed")) && url.query_pairs().any(|(key, _)| key == "url")
        }
    }
}

/// Bundlers name a module's files by their paths from the site's root, or from the application's: `assets/map.css`.
pub fn consider_from_the_root(text: &str, module: &Base, page: &Base, found: &mut Discovery) {
    if text.starts_with('/') || text.contains([':', '<']) || likely_url(text, page).is_none() {
        return;
    }
    let own_folder = module.url.path().rsplit('/').nth(1);
    match text.split_once('/') {
        Some(("." | "..", _)) => consider(text, module, found),
        Some((folder, _)) if Some(folder) == own_folder => consider(&format!("../{text}"), module, found),
        _ => consider(&format!("/{text}"), page, found),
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
