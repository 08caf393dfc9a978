//! Every address of both origins, and the headers that all their answers carry.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use yearbook_archive::ARCHIVE_HEADER;
use yearbook_archive::markup::MAX_SOURCE_BYTES;

use crate::{Site, api, assets, pages, replay};

pub fn pages() -> Router<Arc<Site>> {
    let routes = Router::new()
        .route("/", get(pages::home))
        .route("/search", get(pages::search))
        .route("/api/search", get(pages::search_api))
        .route("/web/{*address}", get(pages::web))
        .route("/banner/{*address}", get(pages::banner::alone))
        .route("/cdx", get(api::cdx::cdx))
        .route("/healthz", get(async || "ok\n"))
        .fallback(pages::not_found);
    with_common_parts(routes)
}

pub fn replay() -> Router<Arc<Site>> {
    let routes = Router::new()
        .route("/web/{*address}", get(replay::capture).fallback(replay::sent_form))
        .route(
            "/_yearbook/rewrite/{*address}",
            post(replay::made_code).layer(DefaultBodyLimit::max(MAX_SOURCE_BYTES as usize)),
        )
        .fallback(get(replay::stray));
    with_common_parts(routes)
}

fn with_common_parts(routes: Router<Arc<Site>>) -> Router<Arc<Site>> {
    routes
        .route("/_yearbook/{name}", get(assets::asset))
        .route("/robots.txt", get(async || "User-agent: *\nDisallow: /\n"))
        .layer(map_response(common_headers))
}

async fn common_headers(mut response: Response) -> Response {
    let defaults = [
        (ARCHIVE_HEADER, "1"),
        (header::CONTENT_SECURITY_POLICY.as_str(), pages::POLICY),
        (header::CACHE_CONTROL.as_str(), "private, no-cache"),
        (header::REFERRER_POLICY.as_str(), "same-origin"),
        (header::X_DNS_PREFETCH_CONTROL.as_str(), "off"),
        // A page of the live web, open in the reader's browser, must not be able to load archived files.
        ("cross-origin-resource-policy", "same-site"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
