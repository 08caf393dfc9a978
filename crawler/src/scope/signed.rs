//! Signed URLs, which work only for minutes or seconds.

use url::Url;

/// In lower case, after any vendor's prefix such as `X-Amz-`. They cover S3, CloudFront, Google Cloud, Azure, Akamai
/// and nginx's `secure_link`.
const PARAMETERS: [&str; 12] = [
    "signature",
    "sig",
    "hmac",
    "token",
    "hdnts",
    "jwt",
    "expires",
    "expire",
    "expiry",
    "expiration",
    "exp",
    "validto",
];

/// Whether the query has a signature or a time at which it expires.
pub fn is_signed(url: &Url) -> bool {
    url.query_pairs().any(|(key, value)| {
        let name = key.trim_matches('_').rsplit(['-', '_']).next().unwrap_or_default();
        !value.is_empty() && PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name))
    })
}
