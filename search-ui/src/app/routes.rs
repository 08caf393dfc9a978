//! The table of routes: every address of both origins, with its permission, its handler and its menu entry.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{MethodRouter, any, get, post};
use yearbook_extract::markup::MAX_SOURCE_BYTES;
use yearbook_formats::product::ARCHIVE_HEADER;

use crate::access::authorize::{self, Authorizer};
use crate::access::permission::Permission::{self, AnyCurator, Anyone, Curator, Reader, SignedIn};
use crate::access::saved_forms;
use crate::access::sessions::ticket::TICKET_PATH;
use crate::context::reader::ReaderContext;
use crate::context::state::AppState;
use crate::http::csp::Allow;
use crate::http::error::HttpError;
use crate::http::origin::OriginKind;
use crate::layout::assets;
use crate::layout::menu::Menu::{self, Admin, Research};
use crate::layout::menu::MenuEntry;
use crate::layout::shell::{self, Shell};
use crate::pages::{self, pictures, research};
use crate::{admin, api, replay, sign_in};

pub(super) const ASSET_PATH: &str = "/_yearbook/{name}";

/// One row of the table.
struct Route {
    /// In axum's syntax. It is empty for the fallback, which gets every path that no other route matches.
    path: &'static str,
    permission: Permission,
    handlers: MethodRouter<Arc<AppState>>,
    menu: Option<(Menu, &'static str)>,
}

/// The permission is an argument, so that no route can be added without one.
fn route(path: &'static str, permission: Permission, handlers: MethodRouter<Arc<AppState>>) -> Route {
    Route { path, permission, handlers, menu: None }
}

impl Route {
    /// Lists the page in a menu. Entries are shown in the order of the table.
    fn in_menu(self, menu: Menu, label: &'static str) -> Self {
        Self { menu: Some((menu, label)), ..self }
    }
}

fn pages_origin() -> Vec<Route> {
    vec![
        // Reading
        route("/", Reader, get(pages::home::home)),
        route("/search", Reader, get(pages::search::search)),
        route("/web/{*address}", Reader, get(pages::wayback::dispatch)),
        route("/banner/{*address}", Reader, get(pages::banner::alone)),
        route("/history", Reader, get(pages::history::history)),
        route("/compare", Reader, get(pages::compare::compare)),
        route("/site", Reader, get(pages::site_tree::show)),
        route("/browse", Reader, get(pages::browse::show)),
        route("/browse.csv", Reader, get(pages::browse::csv)),
        route("/browse.xml", Reader, get(pages::browse::dublin_core)),
        route("/changes", Reader, get(pages::changes::changes)),
        route("/changes.atom", Reader, get(pages::changes::feed)),
        route("/evidence", Reader, get(pages::evidence::sheet)),
        route("/evidence.wacz", Reader, get(pages::evidence::wacz)),
        route("/watches", SignedIn, get(pages::watches::list).post(pages::watches::change)),
        route("/watches/stop", Anyone, get(pages::watches::ask_to_stop).post(pages::watches::stop)),
        route("/last/", Anyone, get(pages::last_capture::referred)),
        route("/last/{*address}", Reader, get(pages::last_capture::last)),
        route("/screenshot/{*address}", Reader, get(pictures::screenshot)),
        route("/replay-screenshot/{*address}", Reader, get(pictures::replay_screenshot)),
        route("/screenshot-thumbnail/{*address}", Reader, get(pictures::thumbnails::of_screenshot)),
        route("/thumbnail/{*address}", Reader, get(pictures::thumbnails::of_picture)),
        // Research
        route("/trends", Reader, get(research::trends::show)).in_menu(Research, "Trends"),
        route("/trends.csv", Reader, get(research::trends::csv)),
        route("/words", Reader, get(research::words::show)).in_menu(Research, "Word cloud"),
        route("/words.csv", Reader, get(research::words::csv)),
        route("/links", Reader, get(research::graph::show)).in_menu(Research, "Link graph"),
        route("/links.csv", Reader, get(research::graph::csv)),
        route("/links.gexf", Reader, get(research::graph::gexf)),
        route("/linked", Reader, get(research::linked::show)).in_menu(Research, "What linked here"),
        route("/linked.csv", Reader, get(research::linked::csv)),
        route("/statistics", Reader, get(research::statistics::show)).in_menu(Research, "Statistics"),
        route("/statistics.csv", Reader, get(research::statistics::csv)),
        // Admin pages
        route("/crawls", AnyCurator, get(admin::crawls::list)).in_menu(Admin, "Crawls"),
        route("/crawls/{id}", AnyCurator, get(admin::crawls::one).post(admin::crawls::control)),
        route("/crawls/{id}/log", AnyCurator, get(admin::crawl_log::log)),
        route("/crawls/{id}/report.txt", AnyCurator, get(admin::crawls::as_text)),
        route("/crawls/{id}/report.json", AnyCurator, get(admin::crawls::as_json)),
        route("/crawls/{id}/documents.csv", AnyCurator, get(admin::crawls::documents)),
        route("/collections", AnyCurator, get(admin::collections::list).post(admin::collections::add))
            .in_menu(Admin, "Collections"),
        route("/collections/{name}", AnyCurator, get(admin::collections::one).post(admin::collections::edit)),
        route(
            "/collections/{name}/descriptions",
            AnyCurator,
            get(admin::descriptions::form).post(admin::descriptions::save),
        ),
        route("/collections/{name}/department", AnyCurator, get(admin::department::form).post(admin::department::save)),
        route("/hosts", Curator, get(admin::hosts::list).post(admin::hosts::change)).in_menu(Admin, "Hosts"),
        route("/test-crawls", AnyCurator, get(admin::test_crawls::list).post(admin::test_crawls::start))
            .in_menu(Admin, "Test crawls"),
        route("/test-crawls/{id}", AnyCurator, get(admin::test_crawls::one).post(admin::test_crawls::decide)),
        route("/capture", AnyCurator, get(admin::capture::form).post(admin::capture::pages))
            .in_menu(Admin, "Capture now"),
        route("/capture/missing", AnyCurator, post(admin::capture::missing)),
        route("/export", AnyCurator, get(admin::export::form)).in_menu(Admin, "Export"),
        route("/export/download", AnyCurator, get(admin::export::download)),
        route("/retire", Curator, get(admin::retire::show).post(admin::retire::change)).in_menu(Admin, "Retire a site"),
        route("/takedowns", Curator, get(admin::takedowns::list).post(admin::takedowns::change))
            .in_menu(Admin, "Takedowns"),
        route("/accounts", Curator, get(admin::accounts::list).post(admin::accounts::change))
            .in_menu(Admin, "Accounts"),
        route("/storage", Curator, get(admin::storage::storage)).in_menu(Admin, "Storage"),
        route("/audit", Curator, get(admin::audit::audit)).in_menu(Admin, "Audit trail"),
        // Sign-in
        route("/account", Anyone, get(sign_in::account::show).post(sign_in::account::sign_in)),
        route("/account/sign-out", Anyone, post(sign_in::sign_out::sign_out)),
        route("/account/first", Anyone, get(sign_in::first_curator::show).post(sign_in::first_curator::make)),
        route(
            "/account/password",
            SignedIn,
            get(sign_in::change_password::show).post(sign_in::change_password::change),
        ),
        route(saved_forms::PATH, SignedIn, get(sign_in::saved_form::show)),
        route("/account/provider", Anyone, get(sign_in::oidc::begin)),
        route(sign_in::oidc::RETURN_PATH, Anyone, get(sign_in::oidc::finish)),
        // APIs
        route("/api/search", Reader, get(api::search::search)),
        route("/api/takedowns", Curator, get(api::takedowns::list).post(api::takedowns::change)),
        route("/api/openapi.json", Reader, get(api::curating::openapi)),
        route("/api/collections", AnyCurator, get(api::curating::collections)),
        route("/api/collections/{name}", AnyCurator, get(api::curating::collection)),
        route(
            "/api/collections/{name}/seeds",
            AnyCurator,
            post(api::curating::add_seeds).put(api::curating::replace_seeds),
        ),
        route("/api/collections/{name}/crawls", AnyCurator, post(api::curating::start)),
        route("/api/captures", AnyCurator, post(api::curating::capture)),
        route("/api/crawls/{id}", AnyCurator, get(api::curating::crawl).post(api::curating::signal)),
        route("/api/findings/{id}/accept", AnyCurator, post(api::curating::accept)),
        route("/cdx", Reader, get(api::cdx::cdx)),
        route("/healthz", Anyone, get(api::monitoring::health)),
        route("/metrics", Reader, get(api::monitoring::metrics)),
        route("", Anyone, any(not_found)),
    ]
}

/// The routes of the replay origin that a replayed page uses. They need only a reader, so a crawl's checks use them too.
pub(super) fn replaying<S>() -> [(&'static str, MethodRouter<S>); 3]
where
    S: Clone + Send + Sync + 'static,
    ReaderContext: FromRequestParts<S>,
{
    let script_limit = DefaultBodyLimit::max(MAX_SOURCE_BYTES as usize);
    [
        ("/web/{*address}", get(replay::capture).post(replay::post::answer).fallback(replay::post::reject_form)),
        ("/_yearbook/rewrite/{*address}", post(replay::rewrite_generated_code).layer(script_limit)),
        ("", get(replay::redirect_by_referrer)),
    ]
}

/// Archived scripts can request these, so none may change anything.
fn replay_origin() -> Vec<Route> {
    let mut routes = vec![
        route(TICKET_PATH, Reader, get(replay::with_ticket)),
        route(sign_in::sign_out::SIGNED_OUT_PATH, Anyone, get(sign_in::sign_out::signed_out)),
    ];
    routes.extend(replaying().map(|(path, handlers)| route(path, Reader, handlers)));
    routes
}

fn table(origin_kind: OriginKind) -> Vec<Route> {
    let mut routes = match origin_kind {
        OriginKind::Pages => pages_origin(),
        OriginKind::Replay => replay_origin(),
    };
    routes.push(route(ASSET_PATH, Anyone, get(asset)));
    routes.push(route("/robots.txt", Anyone, get(async || "User-agent: *\nDisallow: /\n")));
    routes
}

/// The path and the permission of each route of an origin, so that tests can check them all.
///
/// Paths are in axum's syntax, and the fallback's is empty.
pub fn permissions(origin_kind: OriginKind) -> Vec<(&'static str, Permission)> {
    table(origin_kind).into_iter().map(|route| (route.path, route.permission)).collect()
}

/// A request passes through the default headers, the shell and authorisation, in that order, to reach its handler.
/// One for a retired host reaches none of them.
pub(super) fn router(app: &Arc<AppState>, origin_kind: OriginKind) -> Router {
    let (mut router, mut menu_entries) = (Router::new(), Vec::new());
    for Route { path, permission, handlers, menu } in table(origin_kind) {
        let authorizer = Authorizer { state: app.access.clone(), origin_kind, permission };
        let handlers = handlers.layer(from_fn_with_state(authorizer, authorize::check));
        router = if path.is_empty() { router.fallback(handlers) } else { router.route(path, handlers) };
        menu_entries.extend(menu.map(|(menu, label)| MenuEntry { menu, label, path, permission }));
    }
    // The replay origin's error pages are shown in a frame.
    let allow = if origin_kind == OriginKind::Pages { Allow::Nothing } else { Allow::Embedding };
    let policy = HeaderValue::try_from(allow.policy()).expect("a policy that names no origin is ASCII");
    let shell = Shell { brand: app.brand.clone(), crawl_control: app.crawl_control.clone(), menu_entries };
    router = router
        .layer(from_fn_with_state(Arc::new(shell), shell::wrap))
        .layer(map_response(move |response| default_headers(policy.clone(), response)));
    if origin_kind == OriginKind::Replay && !app.retired.is_empty() {
        router = router.layer(from_fn_with_state(app.clone(), replay::retired::answer));
    }
    router.with_state(app.clone())
}

async fn default_headers(policy: HeaderValue, mut response: Response) -> Response {
    response.headers_mut().entry(header::CONTENT_SECURITY_POLICY).or_insert(policy);
    let defaults = [
        (ARCHIVE_HEADER, "1"),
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

async fn asset(State(app): State<Arc<AppState>>, Path(name): Path<String>) -> Response {
    assets::respond(&app.brand, &name)
}

async fn not_found() -> HttpError {
    HttpError::new(
        StatusCode::NOT_FOUND,
        "Page not found",
        "Start from the home page, and search for words or an address.",
    )
}
