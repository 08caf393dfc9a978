//! The capture that is shown for a URL, or its substitute: fuzzy matching, and the last content of a retired page.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;
use yearbook_formats::media::{Purpose, image_media_type};
use yearbook_formats::time::Timestamp;

use super::forwarding::retired_content;
use super::lookup::{Preference, When, choose};
use crate::access::view::View;
use crate::error::Result;
use crate::query::listing;
use crate::store::capture::Capture;

/// How many other queries of a path are looked through.
const MAX_SIBLINGS: usize = 2000;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Parameters that never choose content: those of trackers, well-known sessions and cache-busting.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(_+|utm_.*|(mtm|pk)_(campaign|kwd|keyword|source|medium|content|cid)|mc_[ce]id|_ga|_gl|_hs.*|(fb|g|d|ms|y|tw)cl(k)?id|\
        [gw]braid|igshid|phpsessid|jsessionid|aspsessionid.*|cfid|cftoken|.*cache_?bust.*|.*no_?cache.*|bust|cb|_dc|_t|_ts|rand(om)?|rnd)$",
    )
});
/// A name and value that look like a session's. A short `sid` is a story's or a student's, and a term is a session too.
static SESSION: LazyLock<Regex> =
    LazyLock::new(|| pattern("^(.*sess.*|.*sid|s_id|s)=.*([0-9A-Za-z]{16}|[0-9a-f]{8}-[0-9a-f]{4}-)"));
/// `Date.now()`, `Math.random()` and jQuery's names for its callbacks.
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(1\d{9}|1\d{12}|0\.\d{6,}|(jQuery|jsonp)[\d_]+)$"));

/// The capture that is shown for a URL.
pub struct Match {
    /// It may be of another URL.
    pub capture: Capture,
    /// Set if it is not the URL's own capture for that time.
    pub substitution: Option<Substitution>,
}

/// Why one capture is shown for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substitution {
    /// Its URL differs only in tracking, session or cache-busting parameters.
    OtherParameters,
    /// Its URL lacks the query.
    WithoutQuery,
    /// The capture of this time redirects to the archive, so the page's last content is shown.
    LastContent(Timestamp),
}

/// `None` if nothing matches. [`Preference::Nearest`] gets no substitute, and nor does a URL that is withheld.
/// `origins` are the archive's own, as far as the caller knows them.
pub fn find(view: &View, url: &Url, when: When, preference: Preference, origins: &[Url]) -> Result<Option<Match>> {
    let found = match choose(view, url, when, preference)? {
        Some(capture) => Some(Match { capture, substitution: None }),
        None if preference == Preference::Nearest || view.withholds(url)? => None,
        None => similar(view, url, when, preference)?,
    };
    if let Some(Match { capture, .. }) = &found
        && preference != Preference::Nearest
        && let Some(content) = retired_content(view, capture, origins)?
    {
        return Ok(Some(Match { capture: content, substitution: Some(Substitution::LastContent(capture.time)) }));
    }
    Ok(found)
}

fn similar(view: &View, url: &Url, when: When, preference: Preference) -> Result<Option<Match>> {
    let nearest = |url: &Url| choose(view, url, when, preference);
    let mut bare = url.clone();
    bare.set_query(None);
    bare.set_path(url.path().split(';').next().unwrap_or_default());
    let meaningful = |url: &Url| meaningful(url, preference == Preference::Success);
    let (requested, siblings) = (meaningful(url), listing::siblings(view, &bare, MAX_SIBLINGS)?);
    let distance = |capture: &Capture| (!capture.is_success(), when.rank(view, capture));
    let alike = siblings
        .iter()
        .filter(|sibling| meaningful(sibling) == requested)
        .filter_map(|sibling| nearest(sibling).transpose());
    if let Some(capture) = alike.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(distance) {
        return Ok(Some(Match { capture, substitution: Some(Substitution::OtherParameters) }));
    }

    // If the page was ever captured with one of these parameters and had other content, its server reads them.
    let Some(capture) =
        nearest(&bare)?.filter(|capture| capture.is_success() && (capture.is_page() || is_static(&bare)))
    else {
        return Ok(None);
    };
    let shares_a_name = |sibling: &&Url| {
        meaningful(sibling).iter().any(|(name, _)| requested.iter().any(|(candidate, _)| candidate == name))
    };
    for sibling in siblings.iter().filter(shares_a_name).take(8) {
        if nearest(sibling)?.is_some_and(|other| other.digest != capture.digest) {
            return Ok(None);
        }
    }
    Ok(Some(Match { capture, substitution: Some(Substitution::WithoutQuery) }))
}

/// Whether it is a part of a page that a server sends as a file, whatever the query.
fn is_static(url: &Url) -> bool {
    let extension =
        url.path().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default();
    matches!(Purpose::of_extension(&extension), Some(Purpose::Script | Purpose::Style))
        || image_media_type(&extension).is_some()
}

/// The parameters of the path and the query that may choose content, in order.
/// A time in a page's URL may be a calendar's, so it is noise only in what a page loads.
fn meaningful(url: &Url, is_loaded: bool) -> Vec<(String, String)> {
    let is_noise = |name: &str, value: &str| {
        let name = name.to_ascii_lowercase();
        let stamps =
            matches!(name.as_str(), "t" | "ts" | "r" | "v" | "x" | "time" | "timestamp" | "now" | "callback" | "jsonp");
        let versions = matches!(name.as_str(), "v" | "ver" | "version" | "rev" | "hash") || value.is_empty();
        let volatile = (stamps && VOLATILE.is_match(value)) || (value.is_empty() && VOLATILE.is_match(&name));
        NOISE.is_match(&name)
            || SESSION.is_match(&format!("{name}={value}"))
            || (is_loaded && volatile)
            || (versions && is_static(url))
    };
    let in_path = url.path().split(';').skip(1).flat_map(|part| url::form_urlencoded::parse(part.as_bytes()));
    let mut pairs: Vec<_> = in_path
        .chain(url.query_pairs())
        .filter(|(name, value)| !is_noise(name, value))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    pairs.sort();
    pairs
}

/// The name that a JSONP request wants to be called by, and the one that the capture calls.
pub fn renamed_callback(requested: &Url, captured: &Url) -> Option<(String, String)> {
    let callback = |url: &Url| {
        url.query_pairs()
            .find(|(name, value)| matches!(&**name, "callback" | "jsonp") && VOLATILE.is_match(value))
            .map(|(_, value)| value.into_owned())
    };
    callback(requested).zip(callback(captured))
}
