//! Every address of both origins, with who may ask it, and the headers that all their answers carry.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{MethodRouter, any, get, post};
use yearbook_archive::ARCHIVE_HEADER;
use yearbook_archive::markup::MAX_SOURCE_BYTES;

use crate::access::authorize::{self, Guard, Need};
use crate::access::{TICKET_PATH, saved_forms};
use crate::admin::{accounts, audit, capture, collections, crawl_log, crawls, storage, takedowns};
use crate::layout::assets;
use crate::pages::research::{graph, linked, statistics, trends, words};
use crate::sign_in::{self, oidc};
use crate::{Site, api, pages, replay};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Pages,
    Replay,
}

/// Its path is empty for all addresses that no other route has.
type Route = (&'static str, Need, MethodRouter<Arc<Site>>);

/// No route can be added without saying who may ask it.
fn table(side: Side) -> Vec<Route> {
    let mut routes: Vec<Route> = match side {
        Side::Pages => vec![
            ("/", Need::Reader, get(pages::home)),
            ("/search", Need::Reader, get(pages::search)),
            ("/api/search", Need::Reader, get(pages::search_api)),
            ("/web/{*address}", Need::Reader, get(pages::web)),
            ("/banner/{*address}", Need::Reader, get(pages::banner::alone)),
            ("/cdx", Need::Reader, get(api::cdx::cdx)),
            ("/history", Need::Reader, get(pages::history::history)),
            ("/compare", Need::Reader, get(pages::compare::compare)),
            ("/site", Need::Reader, get(pages::site_tree::site)),
            ("/changes", Need::Reader, get(pages::changes::changes)),
            ("/changes.atom", Need::Reader, get(pages::changes::feed)),
            ("/evidence", Need::Reader, get(pages::evidence::sheet)),
            ("/evidence.wacz", Need::Reader, get(pages::evidence::wacz)),
            ("/trends", Need::Reader, get(trends::show)),
            ("/trends.csv", Need::Reader, get(trends::csv)),
            ("/words", Need::Reader, get(words::show)),
            ("/words.csv", Need::Reader, get(words::csv)),
            ("/links", Need::Reader, get(graph::show)),
            ("/links.csv", Need::Reader, get(graph::csv)),
            ("/links.gexf", Need::Reader, get(graph::gexf)),
            ("/linked", Need::Reader, get(linked::show)),
            ("/linked.csv", Need::Reader, get(linked::csv)),
            ("/statistics", Need::Reader, get(statistics::show)),
            ("/statistics.csv", Need::Reader, get(statistics::csv)),
            ("/last/", Need::Nobody, get(pages::last_capture::referred)),
            ("/last/{*address}", Need::Reader, get(pages::last_capture::last)),
            ("/crawls", Need::Curator, get(crawls::list)),
            ("/crawls/{id}", Need::Curator, get(crawls::one).post(crawls::steer)),
            ("/crawls/{id}/log", Need::Curator, get(crawl_log::log)),
            ("/crawls/{id}/report.txt", Need::Curator, get(crawls::as_text)),
            ("/crawls/{id}/report.json", Need::Curator, get(crawls::as_json)),
            ("/collections", Need::Curator, get(collections::list).post(collections::add)),
            ("/collections/{name}", Need::Curator, get(collections::one).post(collections::edit)),
            ("/capture", Need::Curator, get(capture::form).post(capture::pages)),
            ("/capture/missing", Need::Curator, post(capture::missing)),
            ("/accounts", Need::Curator, get(accounts::list).post(accounts::change)),
            ("/storage", Need::Curator, get(storage::storage)),
            ("/audit", Need::Curator, get(audit::audit)),
            ("/takedowns", Need::Curator, get(takedowns::list).post(takedowns::change)),
            ("/api/takedowns", Need::Curator, get(api::takedowns::list).post(api::takedowns::change)),
            ("/account", Need::Nobody, get(sign_in::show).post(sign_in::sign_in)),
            ("/account/sign-out", Need::Nobody, post(sign_in::sign_out)),
            ("/account/first", Need::Nobody, get(sign_in::first_curator::show).post(sign_in::first_curator::make)),
            ("/account/password", Need::Session, get(sign_in::password::show).post(sign_in::password::change)),
            (saved_forms::PATH, Need::Session, get(sign_in::saved_form::show)),
            ("/account/provider", Need::Nobody, get(oidc::begin)),
            (oidc::RETURN_PATH, Need::Nobody, get(oidc::finish)),
            ("/healthz", Need::Nobody, get(api::monitoring::health)),
            ("/metrics", Need::Reader, get(api::monitoring::metrics)),
            ("", Need::Nobody, any(pages::not_found)),
        ],
        Side::Replay => vec![
            ("/web/{*address}", Need::Reader, get(replay::capture).fallback(replay::sent_form)),
            (TICKET_PATH, Need::Reader, get(replay::with_ticket)),
            (
                "/_yearbook/rewrite/{*address}",
                Need::Reader,
                post(replay::made_code).layer(DefaultBodyLimit::max(MAX_SOURCE_BYTES as usize)),
            ),
            (sign_in::SIGNED_OUT_PATH, Need::Nobody, get(sign_in::signed_out)),
            ("", Need::Reader, get(replay::stray)),
        ],
    };
    routes.push(("/_yearbook/{name}", Need::Nobody, get(assets::asset)));
    routes.push(("/robots.txt", Need::Nobody, get(async || "User-agent: *\nDisallow: /\n")));
    routes
}

/// The paths of an origin's routes, as axum writes them.
pub fn paths(side: Side) -> Vec<&'static str> {
    table(side).into_iter().map(|(path, ..)| path).collect()
}

pub fn router(site: &Arc<Site>, side: Side) -> Router {
    let add = |router: Router<Arc<Site>>, (path, need, handlers): Route| {
        let guarded = handlers.layer(from_fn_with_state(Guard { site: site.clone(), side, need }, authorize::check));
        if path.is_empty() { router.fallback(guarded) } else { router.route(path, guarded) }
    };
    table(side)
        .into_iter()
        .fold(Router::new(), add)
        .layer(map_response(move |response| common_headers(side, response)))
        .with_state(site.clone())
}

async fn common_headers(side: Side, mut response: Response) -> Response {
    // The second origin's messages stand in a frame.
    let policy =
        if side == Side::Pages { pages::POLICY } else { pages::POLICY.trim_end_matches("; frame-ancestors 'none'") };
    let defaults = [
        (ARCHIVE_HEADER, "1"),
        (header::CONTENT_SECURITY_POLICY.as_str(), policy),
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
