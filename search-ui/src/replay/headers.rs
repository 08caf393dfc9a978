//! The head of a replayed response. Of the archived fields, only those named here are passed on: any other could set
//! a cookie, a policy or a cache lifetime on the archive's origin.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use url::Url;
use yearbook_archive::store::capture::Capture;
use yearbook_extract::markup::{self, Base};
use yearbook_formats::http::Head;

use super::rewrite::Rewriter;
use super::script_headers;
use crate::api::memento;
use crate::context::reader::ReaderContext;
use crate::http::wayback::{CaptureRequest, Modifier};
use crate::layout::assets::ASSET_VERSION;

/// The one header that a page can read for everything that it has loaded. It gives the banner each resource's date.
pub const SERVER_TIMING: HeaderName = HeaderName::from_static("server-timing");

const FIXITY: HeaderName = HeaderName::from_static("yearbook-fixity");

const PDF: &str = "application/pdf";

/// Whatever rewriting misses, the browser loads nothing from beyond this origin.
const BASE_POLICY: &str =
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; base-uri 'self'";

/// The policy of anything that a browser might show as a document.
pub fn sandbox_policy(reader: &ReaderContext, target: &CaptureRequest) -> HeaderMap {
    // Unrewritten markup has only live URLs in it, so it gets no scripts and no origin. No page may open a window.
    let sandbox = match target.modifier {
        Modifier::Identity | Modifier::Data | Modifier::Pdf => "allow-downloads",
        _ => "allow-scripts allow-same-origin allow-forms allow-modals allow-downloads",
    };
    policy(reader, &format!("; sandbox {sandbox}"))
}

fn policy(reader: &ReaderContext, more: &str) -> HeaderMap {
    let mut headers = HeaderMap::new();
    set(
        &mut headers,
        header::CONTENT_SECURITY_POLICY,
        Some(format!("{BASE_POLICY}; frame-ancestors 'self' {}{more}", reader.pages.as_source())),
    );
    headers
}

/// The status and headers for a capture. One that fails its fixity check gets 502.
pub fn replayed(
    reader: &ReaderContext,
    target: &CaptureRequest,
    capture: &Capture,
    head: &Head,
    url: &Url,
    rewriter: &mut Rewriter,
) -> (StatusCode, HeaderMap) {
    // Browsers show no PDF in a sandbox. The viewer runs none of the archived site's scripts.
    let is_viewed_pdf = match target.modifier {
        Modifier::Identity | Modifier::Data => false,
        modifier => modifier == Modifier::Pdf || &*capture.media_type == PDF,
    };
    let mut headers =
        if is_viewed_pdf { policy(reader, "; script-src 'none'") } else { sandbox_policy(reader, target) };
    for name in [header::CONTENT_TYPE, header::CONTENT_LANGUAGE, header::CONTENT_DISPOSITION] {
        let value = head.fields.iter().filter(|(candidate, _)| name == *candidate).last();
        set(&mut headers, name, value.map(|(_, value)| value));
    }
    // Of a list of types browsers take the last, which might not be the one that was judged here.
    if headers.get(header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().contains(&b',')) {
        set(&mut headers, header::CONTENT_TYPE, Some(&*capture.media_type));
    }
    if target.modifier == Modifier::Pdf {
        set(&mut headers, header::CONTENT_TYPE, Some(PDF));
        set(&mut headers, header::X_CONTENT_TYPE_OPTIONS, Some("nosniff"));
        headers.remove(header::CONTENT_DISPOSITION);
    }
    let for_scripts = (target.modifier == Modifier::Data).then(|| script_headers::packed(head));
    set(&mut headers, script_headers::PACKED, for_scripts);
    // The results page shows pictures and players. It is another origin, and need not be of the same site.
    let results_page = (target.modifier == Modifier::Image).then(|| reader.pages.join(""));
    set(&mut headers, header::ACCESS_CONTROL_ALLOW_ORIGIN, results_page);
    let base = Base::new(url);
    let location = head
        .fields
        .get("Location")
        .and_then(|location| Some(format!("#{}", location.split_once('#')?.1)))
        .unwrap_or_default();
    set(
        &mut headers,
        header::LOCATION,
        head.redirect_target(url).map(|to| target.modifier.path(&target.stamp, to) + &location),
    );

    let mut links = vec![memento::links(reader, &capture.url)];
    if !matches!(target.modifier, Modifier::Identity | Modifier::Pdf) {
        set(
            &mut headers,
            header::REFRESH,
            head.fields.get("Refresh").and_then(|refresh| markup::walk_refresh(&refresh, &base, rewriter)),
        );
        // Only what the page loads: other relations would be taken for the archive's own, or name live servers.
        let archived: Vec<String> =
            head.fields.all("Link").filter_map(|links| markup::walk_link_header(&links, &base, rewriter)).collect();
        let loads = |link: &&str| {
            link.starts_with("/web/") && ["preload", "stylesheet"].iter().any(|relation| link.contains(relation))
        };
        links.extend(
            archived
                .iter()
                .flat_map(|links| links.split('<'))
                .filter(loads)
                .map(|link| format!("<{}", link.trim_end_matches([',', ' ']))),
        );
    }
    set(&mut headers, header::LINK, Some(links.join(", ")));
    set(&mut headers, memento::DATETIME, Some(memento::http_date(capture.time)));
    set(&mut headers, header::ETAG, Some(tag(target, capture)));
    let date = if capture.status < 400 { capture.time.to_string() } else { "none".into() };
    set(&mut headers, SERVER_TIMING, Some(format!("capture;desc={date}")));
    // The body is still sent, so that a person can see it under the banner's warning. The status stops a program from
    // treating it as intact.
    set(&mut headers, FIXITY, capture.corrupt.then_some("failed; the record does not match its digest"));
    let status = if capture.corrupt { Ok(StatusCode::BAD_GATEWAY) } else { StatusCode::from_u16(capture.status) };
    (status.ok().filter(|status| !status.is_informational()).unwrap_or(StatusCode::OK), headers)
}

/// The ETag. It changes with the capture, the modifier and the program's version.
pub fn tag(target: &CaptureRequest, capture: &Capture) -> String {
    let mut hasher = DefaultHasher::new();
    (&capture.location, capture.digest, target.modifier as u8, *ASSET_VERSION).hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}

/// A 304 replaces the cached headers, but only the cached `Content-Type` fits the cached body.
pub fn for_not_modified(mut headers: HeaderMap) -> HeaderMap {
    headers.remove(header::CONTENT_TYPE);
    headers
}

/// Sets a header, unless the value is `None` or invalid.
pub fn set(headers: &mut HeaderMap, name: HeaderName, value: Option<impl AsRef<[u8]>>) {
    if let Some(value) = value.and_then(|value| HeaderValue::from_bytes(value.as_ref()).ok()) {
        headers.insert(name, value);
    }
}
