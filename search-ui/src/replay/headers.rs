//! The head of a replayed response. Of the archived fields, only those named here are passed on: any other could set
//! a cookie, a policy or a cache lifetime on the archive's origin.

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use yearbook_archive::Capture;
use yearbook_archive::http::Head;
use yearbook_archive::markup::{self, Base};

use super::rewrite::Rewriter;
use crate::address::{Modifier, Wanted};
use crate::visit::Visit;

/// Whatever rewriting misses, the browser loads nothing from beyond this origin.
const CONFINED: &str =
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; base-uri 'self'";

pub fn replayed(
    visit: &Visit,
    wanted: &Wanted,
    capture: &Capture,
    head: &Head,
    base: &Base,
    rewriter: &mut Rewriter<'_>,
) -> (StatusCode, HeaderMap) {
    let mut headers = HeaderMap::new();
    for name in [header::CONTENT_TYPE, header::CONTENT_LANGUAGE, header::CONTENT_DISPOSITION] {
        let value = head.fields.iter().filter(|(own, _)| name == *own).last();
        set(&mut headers, name, value.map(|(_, value)| value));
    }
    let target = head.redirect_target(&base.url);
    set(&mut headers, header::LOCATION, target.map(|target| wanted.modifier.path(&wanted.date, target)));
    set(
        &mut headers,
        header::REFRESH,
        head.fields.get("Refresh").and_then(|refresh| markup::walk_refresh(&refresh, base, rewriter)),
    );
    set(
        &mut headers,
        HeaderName::from_static("memento-datetime"),
        Some(httpdate::fmt_http_date(capture.time.max(Default::default()).into())),
    );
    set(&mut headers, header::LINK, Some(format!("<{}>; rel=\"original\"", capture.url)));

    // Unrewritten markup has only live URLs in it, so it gets no scripts and no origin.
    let sandbox = if wanted.modifier == Modifier::Identity { "; sandbox allow-downloads" } else { "" };
    let policy = format!("{CONFINED}; frame-ancestors 'self' {}{sandbox}", visit.pages.as_source());
    set(&mut headers, header::CONTENT_SECURITY_POLICY, Some(policy));
    (
        StatusCode::from_u16(capture.status).ok().filter(|status| !status.is_informational()).unwrap_or(StatusCode::OK),
        headers,
    )
}

/// Adds the fields of a payload that is sent as it was captured.
pub fn add_unchanged_body(headers: &mut HeaderMap, head: &Head, size: u64) {
    set(
        headers,
        header::CONTENT_ENCODING,
        Some(head.fields.list("Content-Encoding").join(", ")).filter(|codings| !codings.is_empty()),
    );
    headers.insert(header::CONTENT_LENGTH, size.into());
}

pub fn set(headers: &mut HeaderMap, name: HeaderName, value: Option<impl AsRef<[u8]>>) {
    if let Some(value) = value.and_then(|value| HeaderValue::from_bytes(value.as_ref()).ok()) {
        headers.insert(name, value);
    }
}
