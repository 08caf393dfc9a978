//! The answer to a POST is indexed under a *lookup URL*: the real URL, with the request's body added to its query.
//!
//! The form is pywb's, `…?__wb_method=POST&name=value`. It departs from pywb's where that would hold a secret or be
//! the same for two requests. [`peers`] has the exact forms of other programs, for exports.

mod body;
pub mod peers;
mod secrets;
#[cfg(test)]
mod tests;

use url::{Url, form_urlencoded};

use crate::digest::fingerprint;
use crate::parameters::variation;
use crate::surt::{MAX_URL_BYTES, POST_PARAMETER, POST_SHAPE, split_post};
use body::{Body, Field};
pub use secrets::Secrecy;

/// A POST with a larger body is neither indexed nor answered.
pub const MAX_BODY_BYTES: usize = 1 << 20;
/// The media type of a form's body.
pub const FORM: &str = "application/x-www-form-urlencoded";
/// The name under which a lookup URL has the `id` that counts the calls of JSON-RPC.
pub const JSON_RPC_ID: &str = "jsonrpc_id";

/// The parameter that stands for what is too long, or has no fields.
const DIGEST: &str = "__wb_digest";
/// The parameter that names the method, if another program's URL was for a PUT or the like.
const OTHER_METHOD: &str = "__wb_other";
/// A longer name or value is replaced by its digest, so that a long query leaves room for its variables.
const MAX_VALUE_BYTES: usize = 200;

/// The URL under which the answer to a POST is indexed. It holds no password or token, and has at most
/// [`MAX_URL_BYTES`] unless `url` itself comes within 50 bytes of that.
pub fn lookup_url(url: &Url, content_type: &str, body: &[u8]) -> Url {
    with_fields(url, Body::read(content_type, body))
}

/// The real URL, if `url` is a lookup URL.
pub fn target(url: &Url) -> Option<Url> {
    split_post(url).map(|(target, _)| target)
}

/// The passwords and access tokens in a body. A CSRF token or a nonce is neither.
pub fn secrets_in(content_type: &str, body: &[u8]) -> Vec<String> {
    let fields = Body::read(content_type, body).fields;
    let graded = secrets::grade(&fields).into_iter().zip(fields);
    graded.filter(|(secrecy, _)| *secrecy >= Secrecy::Token).map(|(_, field)| field.value).collect()
}

/// The most secret of the values that a lookup URL withholds.
pub fn secrecy(lookup: &Url) -> Secrecy {
    body_of(lookup).map(|(_, value)| Secrecy::withheld_by(&value)).max().unwrap_or_default()
}

/// Whether a lookup URL is that of a request for data, as opposed to a sign-in or another method than POST.
pub fn is_for_data(lookup: &Url) -> bool {
    secrecy(lookup) < Secrecy::Password && body_of(lookup).all(|(name, _)| name != OTHER_METHOD)
}

/// The fields of a lookup URL as a form's body, to stand for one that is secret or lost.
pub fn form_of(lookup: &Url) -> String {
    encode(body_of(lookup).filter(|(name, _)| name != POST_SHAPE))
}

/// Our lookup URL for one that pywb or Browsertrix built, which may hold secrets. Any other URL stays as it is.
pub fn canonical(url: Url) -> Url {
    let Some(query) = url.query().filter(|query| query.contains("wb_method=")) else { return url };
    let parameters: Vec<&str> = query.split('&').collect();
    let marked = parameters.iter().enumerate().find_map(|(position, own)| {
        Some((position, own.strip_prefix("__wb_method=").or(own.strip_prefix("__pywb_method="))?))
    });
    let Some((position, method)) = marked else { return url };
    let mut target = url.clone();
    target.set_query((position > 0).then(|| parameters[..position].join("&")).as_deref());
    let mut body = Body::of_a_peer(&parameters[position + 1..].join("&"));
    if !method.eq_ignore_ascii_case("POST") {
        body.fields.push(Field::new(OTHER_METHOD, method));
    }
    with_fields(&target, body)
}

/// The fields of the body in a lookup URL. Any other URL has none.
pub fn body_of(lookup: &Url) -> impl Iterator<Item = (String, String)> {
    form_urlencoded::parse(split_post(lookup).map_or("", |(_, body)| body).as_bytes()).into_owned()
}

fn with_fields(url: &Url, Body { fields, shape }: Body) -> Url {
    let short = |text: String| if text.len() > MAX_VALUE_BYTES { digest(text.as_bytes()) } else { text };
    let (mut pairs, grades) = (Vec::new(), secrets::grade(&fields));
    // Who signed in is no more to be shown than how.
    if secrets::signs_in(url, &fields) || grades.contains(&Secrecy::Password) {
        return joined(url, &encode(secrets::shown(Field::new(DIGEST, ""), Secrecy::Password)));
    }
    for (secrecy, field) in grades.into_iter().zip(fields) {
        pairs.extend(secrets::shown(field, secrecy).into_iter().map(|(name, value)| (short(name), short(value))));
    }
    pairs.extend(shape.map(|shape| (POST_SHAPE.into(), shape)));
    let whole = joined(url, &encode(pairs.iter().cloned()));
    if whole.as_str().len() <= MAX_URL_BYTES {
        return whole;
    }
    // What varies stays out of the digest, so that the request still matches when that has changed.
    let (mut varying, steady): (Vec<_>, Vec<_>) =
        pairs.into_iter().partition(|(name, value)| variation(name, value, false).is_some());
    varying.sort_by_key(|(_, value)| std::cmp::Reverse(Secrecy::withheld_by(value)));
    let mut kept = varying.len().min(MAX_URL_BYTES / MAX_VALUE_BYTES);
    loop {
        let rest = encode(steady.iter().chain(&varying[kept..]).cloned());
        let pairs = varying[..kept].iter().cloned().chain([(DIGEST.into(), digest(rest.as_bytes()))]);
        let shorter = joined(url, &encode(pairs));
        if kept == 0 || shorter.as_str().len() <= MAX_URL_BYTES {
            return shorter;
        }
        kept /= 2;
    }
}

fn joined(url: &Url, body: &str) -> Url {
    let parts = [url.query().unwrap_or_default(), POST_PARAMETER, body];
    let mut joined = url.clone();
    joined.set_query(Some(&Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("&")));
    joined.set_fragment(None);
    joined
}

fn encode(pairs: impl IntoIterator<Item = (String, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// It starts with a letter, so that it is never taken for a time or a size.
fn digest(bytes: &[u8]) -> String {
    format!("h{:016x}", fingerprint(&[bytes]))
}
