//! The capture that is closest to what a page loads, when the request differs from one visit to the next.

use std::collections::BTreeSet;

use url::Url;
use yearbook_formats::http::post;
use yearbook_formats::surt::{POST_MARK, surt};

use super::likeness::{Circumstances, Request};
use super::lookup::When;
use crate::access::view::View;
use crate::error::Result;
use crate::index::{surt_of_key, url_of_key};
use crate::store::capture::Capture;

/// How many URLs that start alike are looked through.
const MAX_CANDIDATES: usize = 5000;
/// Captures that are no further apart count as one visit's, so that the closer request wins over the nearer time.
pub const VISIT_SECONDS: u64 = 24 * 3600;

/// Of the captures that answer the same question as `url`, which may be a lookup URL: of those that succeeded, the
/// ones nearest in time, and of those the closest.
pub fn closest(view: &View, url: &Url, when: When) -> Result<Option<Capture>> {
    let (asked, index) = (Request::of(url), view.index());
    let body_hash = |key: &str| surt_of_key(key).split_once(POST_MARK).map(|(_, hash)| hash.to_string());
    let (own_hash, mut keys) = (body_hash(&surt(url)), BTreeSet::new());
    for prefix in prefixes(url, &asked) {
        keys.extend(index.keys_where(&prefix, MAX_CANDIDATES, |key| body_hash(key) == own_hash)?);
    }
    let mut found = Vec::new();
    for key in keys {
        let Ok(recorded) = url_of_key(&key).parse().map(|url| Request::of(&url)) else { continue };
        // Most are ruled out before their history is read.
        if asked.distance_to(&recorded, Circumstances { is_a_picture: true, times: None }).is_none() {
            continue;
        }
        found.extend(index.captures_with_keys([key])?.into_iter().filter_map(|capture| {
            let known = Circumstances {
                is_a_picture: capture.media_type.starts_with("image/"),
                times: Some((capture.time, when.period().to)),
            };
            let is_an_answer = capture.digest.is_some() && !capture.redirects_to_itself();
            let distance = asked.distance_to(&recorded, known).filter(|_| is_an_answer)?;
            let has_failed = !capture.is_conclusive() || capture.status >= 400;
            Some(((has_failed, when.rank(view, &capture)), distance, capture))
        }));
    }
    let Some((failed, (outside, nearest))) = found.iter().map(|(rank, ..)| *rank).min() else { return Ok(None) };
    found.retain(|(rank, ..)| *rank <= (failed, (outside, nearest.saturating_add(VISIT_SECONDS))));
    let best = found.into_iter().min_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    Ok(best.map(|(.., capture)| capture))
}

/// Whether a capture of another URL could be closer to a page's time, and answer the same question.
pub fn varies(url: &Url) -> bool {
    let request = Request::of(url);
    request.first_variable.is_some() || request.first_varying().is_some()
}

/// What the keys of the candidates start with. The longer ones find them among more than [`MAX_CANDIDATES`].
fn prefixes(url: &Url, request: &Request) -> Vec<String> {
    let (own, bare) = (surt(url), surt(&request.bare));
    let body = own.find(POST_MARK).map_or("", |mark| &own[mark..]);
    let mut prefixes = vec![format!("{own} "), format!("{bare}{body} "), format!("{bare}?"), format!("{bare};")];
    if let Some(name) = request.first_varying() {
        let target = surt(post::target(url).as_ref().unwrap_or(url));
        prefixes.extend(target.find(&format!("&{name}=")).map(|end| target[..end].to_string()));
    }
    if let Some(end) = request.first_variable {
        let mut start = request.bare.clone();
        start.set_path(&request.bare.path()[..end]);
        prefixes.push(surt(&start));
    }
    prefixes
}
