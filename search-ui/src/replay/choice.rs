//! Which capture answers a request, when the URL that is asked for need not be one that was captured.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;
use yearbook_archive::{Capture, Preference, View};

use crate::address::{Modifier, Wanted};
use crate::problem::Problem;

/// How many other queries of a path are looked through.
const MAX_SIBLINGS: usize = 2000;

/// Parameters that never choose content: those of trackers, sessions and cache-busting.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let names = "_+|utm_.*|mtm_.*|pk_.*|mc_[ce]id|_ga|_gl|_hs.*|(fb|g|d|ms|y|tw)cl(k)?id|[gw]braid|igshid|\
        .*sess(ion)?_?id.*|sid|s_?id|cfid|cftoken|session|\
        .*cache_?bust.*|.*no_?cache.*|cache|bust|cb|_dc|_t|_ts|rand(om)?|rnd";
    Regex::new(&format!("(?i)^({names})$")).expect("the pattern is valid")
});
/// `Date.now()`, `Math.random()` and jQuery's names for its callbacks.
static MOMENTARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(1\d{9}|1\d{12}|0\.\d{6,}|(jQuery|jsonp)[\d_]+)$").expect("the pattern is valid"));

pub struct Choice {
    pub capture: Capture,
    /// The capture is of the page without the query that was asked for.
    pub query_dropped: bool,
}

pub fn choose(view: &View, wanted: &Wanted) -> Result<Option<Choice>, Problem> {
    let preference = match wanted.modifier {
        Modifier::Identity => Preference::Nearest,
        Modifier::Banner | Modifier::Page => Preference::Conclusive,
        _ => Preference::Success,
    };
    let nearest = |url: &Url| view.nearest(url, wanted.period, preference);
    let exact = nearest(&wanted.url)?;
    if exact.is_some() || wanted.modifier == Modifier::Identity {
        return Ok(exact.map(|capture| Choice { capture, query_dropped: false }));
    }

    let mut bare = wanted.url.clone();
    bare.set_query(None);
    bare.set_path(wanted.url.path().split(';').next().unwrap_or_default());
    let (asked, siblings) = (meaningful(&wanted.url), view.siblings(&bare, MAX_SIBLINGS)?);
    let distance = |capture: &Capture| (!capture.is_success(), wanted.period.distance_to(capture.time));
    let alike = siblings
        .iter()
        .filter(|sibling| meaningful(sibling) == asked)
        .filter_map(|sibling| nearest(sibling).transpose());
    if let Some(capture) = alike.collect::<Result<Vec<_>, _>>()?.into_iter().min_by_key(distance) {
        return Ok(Some(Choice { capture, query_dropped: false }));
    }

    // If the page was ever captured with one of these parameters and said something else, its server reads them.
    let Some(capture) =
        nearest(&bare)?.filter(|capture| capture.is_success() && (capture.is_page() || is_static(&bare)))
    else {
        return Ok(None);
    };
    let shares_a_name =
        |sibling: &&Url| meaningful(sibling).iter().any(|(name, _)| asked.iter().any(|(own, _)| own == name));
    for sibling in siblings.iter().filter(shares_a_name).take(8) {
        if nearest(sibling)?.is_some_and(|other| other.digest != capture.digest) {
            return Ok(None);
        }
    }
    Ok(Some(Choice { capture, query_dropped: true }))
}

/// Whether a server sends this as a file, whatever the query.
fn is_static(url: &Url) -> bool {
    let ending = url.path().rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).unwrap_or_default();
    [
        "js", "mjs", "css", "png", "jpg", "jpeg", "gif", "svg", "webp", "ico", "woff", "woff2", "ttf", "eot", "otf",
        "mp4", "webm", "mp3", "pdf",
    ]
    .contains(&ending.as_str())
}

/// The parameters that may choose content, in order.
fn meaningful(url: &Url) -> Vec<(String, String)> {
    let is_noise = |name: &str, value: &str| {
        let name = name.to_ascii_lowercase();
        let stamps = matches!(
            name.as_str(),
            "t" | "ts" | "r" | "v" | "x" | "d" | "time" | "timestamp" | "now" | "callback" | "jsonp"
        );
        let versions = matches!(name.as_str(), "v" | "ver" | "version" | "rev" | "h" | "hash") || value.is_empty();
        // A short `sid` is a story's or a student's.
        let is_an_id = matches!(name.as_str(), "sid" | "s_id" | "session") && value.len() < 16;
        (NOISE.is_match(&name) && !is_an_id)
            || (stamps && MOMENTARY.is_match(value))
            || (value.is_empty() && MOMENTARY.is_match(&name))
            || (versions && is_static(url))
    };
    let mut pairs: Vec<_> = url.query_pairs().into_owned().filter(|(name, value)| !is_noise(name, value)).collect();
    pairs.sort();
    pairs
}

/// The name that a JSONP request wants to be called by, and the one that the capture calls.
pub fn renamed_callback(asked: &Url, captured: &Url) -> Option<(String, String)> {
    let callback = |url: &Url| {
        url.query_pairs()
            .find(|(name, value)| matches!(&**name, "callback" | "jsonp") && MOMENTARY.is_match(value))
            .map(|(_, value)| value.into_owned())
    };
    callback(asked).zip(callback(captured))
}
