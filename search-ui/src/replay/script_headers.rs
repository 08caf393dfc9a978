//! The archived headers that a script may read.
//!
//! No list can name all the headers that a browser or a proxy obeys, such as `X-Accel-Redirect`. So none is sent under
//! its own name. They are packed into one header, which only the client unpacks.

use std::borrow::Cow;

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use url::form_urlencoded;
use yearbook_formats::http::Head;

/// Its value is a query string, with names in lower case.
pub const PACKED: HeaderName = HeaderName::from_static("yearbook-headers");
/// With this, the client asks to see a redirect, and not to have it followed.
const MANUAL_REDIRECT: &str = "yearbook-redirect";
/// Many proxies take no more than 4 kB of head. The longest headers are the ones that are omitted.
const MAX_PACKED_BYTES: usize = 2500;

/// Parts of the names of headers that are of no use to a script: those about the connection or the body as it was
/// sent, policies, and credentials. Cookies have a rule of their own.
const OMITTED: [&str; 13] = [
    "accept-ranges",
    "auth",
    "connection",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-length",
    "content-range",
    "content-type",
    "cookie",
    "keep-alive",
    "-policy",
    "transfer-encoding",
];

/// The `Set-Cookie` lines whose cookies a script could read.
pub fn cookies(head: &Head) -> impl Iterator<Item = Cow<'_, str>> {
    let is_hidden = |line: &str| line.split(';').skip(1).any(|part| part.trim().to_lowercase().starts_with("httponly"));
    head.fields.all("Set-Cookie").filter(move |line| line.contains('=') && !is_hidden(line))
}

/// The value of [`PACKED`].
pub fn packed(head: &Head) -> String {
    let pair =
        |name: &str, value: &str| form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish();
    let readable = head.fields.iter().filter_map(|(name, value)| {
        let (name, value) = (HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value).ok()?);
        let is_omitted = OMITTED.iter().any(|part| name.as_str().contains(part));
        value.to_str().ok().filter(|_| !is_omitted).map(|value| pair(name.as_str(), value))
    });
    let all = readable.chain(cookies(head).map(|line| pair("set-cookie", &line)));
    let mut pairs: Vec<(usize, String)> = all.enumerate().collect();

    pairs.sort_by_key(|(_, pair)| pair.len());
    let mut bytes = 0;
    pairs.retain(|(_, pair)| {
        bytes += pair.len() + 1;
        bytes <= MAX_PACKED_BYTES
    });
    pairs.sort();
    pairs.into_iter().map(|(_, pair)| pair).collect::<Vec<_>>().join("&")
}

/// Whether the client asks for a redirect's own headers, to find its cookies.
pub fn wants_the_redirect(request: &HeaderMap) -> bool {
    request.contains_key(MANUAL_REDIRECT)
}
