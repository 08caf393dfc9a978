//! The style sheet, icon and scripts, which are built into the program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

pub const CLIENT_PATH: &str = "/_yearbook/client.js";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// One function, so that the page sees none of its names.
const CLIENT: &str = concat!(
    "(() => {\n\"use strict\";\n",
    include_str!("../assets/client/urls.js"),
    include_str!("../assets/client/patches.js"),
    include_str!("../assets/client/location.js"),
    include_str!("../assets/client/network.js"),
    include_str!("../assets/client/markup.js"),
    include_str!("../assets/client/dom.js"),
    include_str!("../assets/client/storage.js"),
    include_str!("../assets/client/navigation.js"),
    include_str!("../assets/client/report.js"),
    include_str!("../assets/client/start.js"),
    "})();\n",
);

/// Changes with the program, so that no browser keeps a page that an older one rewrote.
pub static EDITION: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    (yearbook_archive::SOFTWARE, CLIENT).hash(&mut hasher);
    hasher.finish()
});

pub async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (content_type, text) = match name.as_str() {
        "style.css" => ("text/css; charset=utf-8", include_str!("../assets/style.css")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        "banner.js" => (SCRIPT, include_str!("../assets/banner.js")),
        "client.js" => (SCRIPT, CLIENT),
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "private, max-age=300")], text))
}
