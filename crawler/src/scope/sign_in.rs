//! Tells a sign-in page at its own address from one that is shown in place of a page.

use url::Url;
use yearbook_extract::interception::sign_in::{is_passive_check, is_sign_in_address};

use crate::model::candidate::Candidate;

/// Whether a sign-in page is at its own address: one named for it, or one that another URL sent the crawler to with a
/// query. A passive check that asks for a password stands in place of the page that sent the crawler there.
pub fn is_own_address(candidate: &Candidate) -> bool {
    let url = &candidate.url;
    !is_passive_check(url)
        && (is_sign_in_address(url) || (candidate.redirects() > 0 && return_address_key(url).is_some()))
}

/// A URL that has a return address in its query, without the values of that query.
pub fn return_address_key(url: &Url) -> Option<String> {
    let keys: Vec<String> = url.query_pairs().map(|(key, _)| key.into_owned()).collect();
    url.query_pairs()
        .any(|(_, value)| value.contains('/'))
        .then(|| format!("{}?{}", &url[..url::Position::AfterPath], keys.join("&")))
}
