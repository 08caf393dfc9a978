//! Finds the capture for a request, with fuzzy matching when the exact URL was not captured.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history::{self, Preference};
use yearbook_archive::query::listing;
use yearbook_archive::store::capture::Capture;
use yearbook_formats::media::{Purpose, image_media_type};

use crate::http::error::HttpError;
use crate::http::wayback::{CaptureRequest, Modifier};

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

/// The capture that is replayed for a request.
pub struct CaptureMatch {
    pub capture: Capture,
    /// What the banner says, if the capture is not of exactly the URL that was requested.
    pub note: Option<&'static str>,
}

/// `None` if nothing matches. `id_` requests and URLs that are withheld get no fuzzy match.
pub fn find_capture(view: &View, target: &CaptureRequest) -> Result<Option<CaptureMatch>, HttpError> {
    let preference = match target.modifier {
        Modifier::Identity => Preference::Nearest,
        Modifier::Banner | Modifier::Page => Preference::Conclusive,
        _ => Preference::Success,
    };
    let nearest = |url: &Url| history::nearest(view, url, target.period, preference);
    let exact = nearest(&target.url)?;
    if exact.is_some() || target.modifier == Modifier::Identity || view.withholds(&target.url)? {
        return Ok(exact.map(|capture| CaptureMatch { capture, note: None }));
    }

    let mut bare = target.url.clone();
    bare.set_query(None);
    bare.set_path(target.url.path().split(';').next().unwrap_or_default());
    let meaningful = |url: &Url| meaningful(url, preference == Preference::Success);
    let (requested, siblings) = (meaningful(&target.url), listing::siblings(view, &bare, MAX_SIBLINGS)?);
    let distance = |capture: &Capture| (!capture.is_success(), target.period.distance_to(capture.time));
    let alike = siblings
        .iter()
        .filter(|sibling| meaningful(sibling) == requested)
        .filter_map(|sibling| nearest(sibling).transpose());
    if let Some(capture) = alike.collect::<Result<Vec<_>, _>>()?.into_iter().min_by_key(distance) {
        return Ok(Some(CaptureMatch { capture, note: Some("Captured under other tracking or session parameters") }));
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
    Ok(Some(CaptureMatch { capture, note: Some("Captured without the query") }))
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
