//! The style sheet, icon and scripts, which are built into the program.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

const SCRIPT: &str = "text/javascript; charset=utf-8";

pub async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (content_type, text) = match name.as_str() {
        "style.css" => ("text/css; charset=utf-8", include_str!("../assets/style.css")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        "banner.js" => (SCRIPT, include_str!("../assets/banner.js")),
        "replayed.js" => (SCRIPT, include_str!("../assets/replayed.js")),
        _ => return Err(StatusCode::NOT_FOUND),
    };
    Ok(([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "private, max-age=300")], text))
}
