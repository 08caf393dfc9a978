//! Signed URLs, which work only for minutes or seconds.

use std::ops::Range;

use url::Url;

/// In lower case, after any vendor's prefix such as `X-Amz-`. They cover S3, CloudFront, Google Cloud, Azure and
/// Akamai.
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

/// The seconds from now within which a Unix time is taken for an expiry. It may just have passed, and S3 allows a week.
const EXPIRY: Range<i64> = -3600..7 * 86_400;
/// An MD5 digest in Base64 has 22 characters.
const MIN_SIGNATURE_BYTES: usize = 16;

/// Whether the query has a signature or a time at which it expires.
pub fn is_signed(url: &Url) -> bool {
    let by_name = url.query_pairs().any(|(key, value)| {
        let name = key.trim_matches('_').rsplit(['-', '_']).next().unwrap_or_default();
        !value.is_empty() && PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name))
    });
    // Under other names it takes both, since a calendar also has times in the near future.
    let has = |test: fn(&str) -> bool| url.query_pairs().any(|(_, value)| test(&value));
    by_name || (has(is_an_expiry) && has(|value| value.len() >= MIN_SIGNATURE_BYTES))
}

/// In seconds or milliseconds.
fn is_an_expiry(value: &str) -> bool {
    let is_soon = |time: i64| EXPIRY.contains(&time.saturating_sub(chrono::Utc::now().timestamp()));
    value.parse().is_ok_and(|time: i64| is_soon(time) || is_soon(time / 1000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_with_a_time_in_the_near_future_is_known_under_any_names() {
        let (soon, digest) = (chrono::Utc::now().timestamp() + 60, "q1Lw8Zr0c2VjdXJlbGluaw");
        for (query, expected) in [
            ("X-Amz-Expires=5".into(), true),
            (format!("st={digest}&e={soon}"), true),
            (format!("until={soon}000&h={digest}"), true),
            (format!("view=day&time={soon}"), false),
            (format!("id={digest}&published=1500000000"), false),
        ] {
            assert_eq!(is_signed(&format!("http://campus.test/a?{query}").parse().unwrap()), expected, "{query}");
        }
    }
}
