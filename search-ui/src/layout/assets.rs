//! The style sheet, icon and scripts, which are built into the program, and the institution's logo.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::brand::Brand;
use super::client::CLIENT;

/// The script that runs first in every replayed page and worker.
pub const CLIENT_PATH: &str = "/_yearbook/client.js";
/// What stands where a picture is missing or cannot be decoded.
pub const NO_PICTURE: &str = include_str!("../../assets/no-picture.svg");
const LOGO_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const STYLE: &str = concat!(
    include_str!("../../assets/style/base.css"),
    include_str!("../../assets/style/controls.css"),
    include_str!("../../assets/style/search.css"),
    include_str!("../../assets/style/time.css"),
    include_str!("../../assets/style/sheets.css"),
    include_str!("../../assets/style/research.css"),
    include_str!("../../assets/style/banner.css"),
);
const BANNER: &str = concat!(include_str!("../../assets/banner.js"), include_str!("../../assets/viewers.js"));
const PAGES: &str = concat!(include_str!("../../assets/pages.js"), include_str!("../../assets/graph.js"));

/// Changes with the program, so that no browser reuses a page that an older version rewrote, or its style sheet.
pub static ASSET_VERSION: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    (yearbook_formats::product::SOFTWARE, &*CLIENT, STYLE, BANNER, PAGES).hash(&mut hasher);
    hasher.finish()
});

/// The file `/_yearbook/NAME`, or a 404.
pub fn respond(brand: &Brand, name: &str) -> Response {
    let (content_type, body): (_, Bytes) = match (name, &brand.logo) {
        ("style.css", _) => ("text/css; charset=utf-8", (brand.style() + STYLE).into()),
        ("icon.svg", _) => ("image/svg+xml", include_str!("../../assets/icon.svg").into()),
        ("no-picture.svg", _) => ("image/svg+xml", NO_PICTURE.into()),
        ("logo", Some(logo)) => (logo.media_type, logo.bytes.clone()),
        ("banner.js", _) => (SCRIPT, BANNER.into()),
        ("pages.js", _) => (SCRIPT, PAGES.into()),
        ("client.js", _) => (SCRIPT, CLIENT.as_str().into()),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    // A logo in SVG may need its own styles and pictures, and must run no script if it is opened by itself.
    let policy = (name == "logo").then_some([(header::CONTENT_SECURITY_POLICY, LOGO_POLICY)]);
    (policy, [(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "private, max-age=300")], body)
        .into_response()
}
