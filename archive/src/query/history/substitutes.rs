//! The capture that is shown for a URL, or its substitute: fuzzy matching, and the last content of a retired page.

use url::Url;
use yearbook_formats::http::post;
use yearbook_formats::parameters::is_a_stamp;
use yearbook_formats::surt::is_post;
use yearbook_formats::time::Timestamp;

use super::closest::{VISIT_SECONDS, closest, varies};
use super::forwarding::retired_content;
use super::likeness::{bare, is_static, meaningful};
use super::lookup::{Preference, When, choose};
use crate::access::view::View;
use crate::error::Result;
use crate::query::listing;
use crate::store::capture::Capture;

/// How many other queries of a path are looked through.
const MAX_SIBLINGS: usize = 2000;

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
    /// Its request differs only by the reader's screen, a time, a counter or a random value.
    Closest,
    /// Its URL lacks the query.
    WithoutQuery,
    /// The capture of this time redirects to the archive, so the page's last content is shown.
    LastContent(Timestamp),
}

/// `None` if nothing matches. [`Preference::Nearest`] gets no substitute, and nor does a URL that is withheld.
/// A POST is named by its lookup URL. `origins` are the archive's own, as far as the caller knows them.
pub fn find(view: &View, url: &Url, when: When, preference: Preference, origins: &[Url]) -> Result<Option<Match>> {
    if is_post(url.as_str()) {
        return answer_to_a_post(&view.with_posts(), url, when, preference);
    }
    let found = match choose(view, url, when, preference)? {
        Some(capture) if preference == Preference::Success => Some(of_the_page_s_time(view, url, when, capture)?),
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

/// The answer to a POST is never a page.
fn answer_to_a_post(view: &View, lookup: &Url, when: When, preference: Preference) -> Result<Option<Match>> {
    let found = match preference {
        Preference::Success if post::is_for_data(lookup) => closest(view, lookup, when)?,
        Preference::Nearest => {
            view.history(lookup)?.into_iter().filter(|own| own.digest.is_some()).min_by_key(|own| when.rank(view, own))
        }
        _ => None,
    };
    Ok(found.filter(|capture| !view.hides(lookup, capture.time)).map(|capture| {
        let substitution = (*capture.url != *lookup.as_str()).then_some(Substitution::Closest);
        Match { capture, substitution }
    }))
}

/// The URL's own capture may be of another year, and what its page was given differ from it only by a size or a time.
fn of_the_page_s_time(view: &View, url: &Url, when: When, own: Capture) -> Result<Match> {
    let seconds_off = |capture: &Capture| when.period().distance_to(capture.time);
    let may_be_bettered = seconds_off(&own) > VISIT_SECONDS && varies(url) && !view.withholds_some_of(url)?;
    let other = may_be_bettered.then(|| closest(view, url, when)).transpose()?.flatten();
    Ok(match other.filter(|other| other.is_success() && seconds_off(other) + VISIT_SECONDS < seconds_off(&own)) {
        Some(capture) => Match { capture, substitution: Some(Substitution::Closest) },
        None => Match { capture: own, substitution: None },
    })
}

fn similar(view: &View, url: &Url, when: When, preference: Preference) -> Result<Option<Match>> {
    let is_loaded = preference == Preference::Success;
    if is_loaded && let Some(capture) = closest(view, url, when)? {
        return Ok(Some(Match { capture, substitution: Some(Substitution::Closest) }));
    }
    let nearest = |url: &Url| choose(view, url, when, preference);
    let bare = bare(url);
    let (requested, siblings) = (meaningful(url), listing::siblings(view, &bare, MAX_SIBLINGS)?);
    let distance = |capture: &Capture| (!capture.is_success(), when.rank(view, capture));
    let alike = siblings
        .iter()
        .filter(|sibling| !is_loaded && meaningful(sibling) == requested)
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

/// The name that a JSONP request wants to be called by, and the one that the capture calls.
pub fn renamed_callback(requested: &Url, captured: &Url) -> Option<(String, String)> {
    let callback = |url: &Url| {
        url.query_pairs()
            .find(|(name, value)| matches!(&**name, "callback" | "jsonp") && is_a_stamp(value))
            .map(|(_, value)| value.into_owned())
    };
    callback(requested).zip(callback(captured))
}
