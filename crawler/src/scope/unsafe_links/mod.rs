//! Unsafe links: those that change state. Following one can lock a wiki page, fill a cart or delete a record, so this
//! rule cannot wait for evidence.
//!
//! A link is judged by its address, its label and its markup. A verb in a path is the only sign that a label can
//! outweigh: a link to an article about voting is safe. Pages have verbs in their titles and paths too, so either sign
//! alone leaves a doubt, which the report shows.

pub(super) mod address;
mod label;
mod markup;
pub(super) mod vocabulary;

use std::fmt;

use url::Url;

use crate::model::candidate::{Candidate, LinkSign};
use address::{is_a_file, is_a_static_page, path_verbs, unsafe_parameter};
pub use label::{sign_of_icon, sign_of_label};
pub use markup::Markup;

/// What shows a link to be unsafe. It displays as a clause that starts with "judging".
#[derive(Debug, PartialEq)]
pub struct Evidence {
    what: String,
    /// Otherwise the link may lead to an ordinary page.
    pub is_sure: bool,
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "judging {}by {}", if self.is_sure { "" } else { "only " }, self.what)
    }
}

/// `None` for a link that is safe to follow.
pub fn judge(candidate: &Candidate) -> Option<Evidence> {
    weigh(&candidate.url, candidate.sign, candidate.is_vouched_for())
}

/// Whether a link is presented as a command, such as "Sign out", and leads to what looks like a file of HTML. That is
/// mostly a page, so it is fetched, but with no session that it could end.
pub fn may_end_a_session(candidate: &Candidate) -> bool {
    candidate.sign.is_binding() && !candidate.is_seed() && is_a_static_page(&candidate.url)
}

/// Whether a URL is unsafe when nothing is known of its link.
pub fn has_an_unsafe_address(url: &Url) -> bool {
    weigh(url, LinkSign::Neutral, false).is_some()
}

/// In the path of a URL that is vouched for as content, a verb is only a word, unless the path is that of a real
/// log-out link or a cart.
fn weigh(url: &Url, sign: LinkSign, is_vouched_for: bool) -> Option<Evidence> {
    let evidence = |is_sure, what: &str| Some(Evidence { what: what.into(), is_sure });
    if let Some(key) = unsafe_parameter(url) {
        return evidence(true, &format!("its parameter {key}"));
    }
    let verb = path_verbs(url).into_iter().min_by_key(|verb| !verb.is_unmistakable());
    let by_path = verb.as_ref().map(|verb| format!("{} in its path", verb.segment));
    match (sign, by_path) {
        (_, Some(path)) if verb.is_some_and(|verb| verb.is_unmistakable()) => evidence(true, &path),
        (LinkSign::Acts | LinkSign::Commands | LinkSign::Invites, Some(path)) => {
            evidence(true, &format!("{path} and how the page marks the link"))
        }
        (_, Some(path)) if !is_vouched_for => evidence(false, &path),
        (LinkSign::Acts | LinkSign::Commands | LinkSign::Invites, None) if !is_a_file(url) => {
            evidence(sign == LinkSign::Acts, "how the page marks the link")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests;
