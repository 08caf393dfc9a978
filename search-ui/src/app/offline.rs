//! The replay origin without a server, as staff see it. A crawl checks its pages in it.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, Request, StatusCode, Uri};
use axum::routing::get;
use tower_service::Service;
use url::{Position, Url};
use yearbook_archive::access::view::Reader;
use yearbook_archive::archive::Archive;
use yearbook_formats::http::Fields;
use yearbook_formats::time::Timestamp;

use super::routes;
use crate::api::memento;
use crate::context::reader::ReaderContext;
use crate::http::error::HttpError;
use crate::http::origin::Origin;
use crate::http::wayback::{Modifier, WaybackPath};
use crate::layout::assets;
use crate::layout::brand::Brand;

/// Browsers give this name all that they give to https. Nothing is ever sent to it.
const HOST: &str = "localhost";
const PORTS: [u16; 2] = [8080, 8081];
/// A larger response is a film or a download, which no screenshot needs.
const MAX_BODY_BYTES: usize = 32 << 20;

/// It has the handlers of the replay origin, and no listener, so it needs no sign-in.
pub struct OfflineReplay(Router);

/// A response, with what it was asked for.
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The header fields.
    pub fields: Fields,
    /// The whole of it.
    pub body: Vec<u8>,
    /// The URL whose capture was asked for, if one was.
    pub original: Option<Url>,
    /// The archive has no such capture.
    pub is_lacking: bool,
}

fn origins() -> [Origin; 2] {
    PORTS.map(|port| Origin::http(HOST, port))
}

impl FromRequestParts<Arc<Archive>> for ReaderContext {
    type Rejection = HttpError;

    async fn from_request_parts(_: &mut Parts, archive: &Arc<Archive>) -> Result<Self, HttpError> {
        Ok(Self::offline(archive.view(Reader::Staff)?, origins()))
    }
}

impl OfflineReplay {
    /// It shows what the archive's index has at the time of each request.
    pub fn new(archive: Arc<Archive>) -> Self {
        let asset =
            async |axum::extract::Path(name): axum::extract::Path<String>| assets::respond(&Brand::default(), &name);
        let router = routes::replaying().into_iter().fold(Router::new(), |router, (path, handlers)| match path {
            "" => router.fallback(handlers),
            _ => router.route(path, handlers),
        });
        Self(router.route(routes::ASSET_PATH, get(asset)).with_state(archive))
    }

    /// Where the capture of a page is, without the banner.
    pub fn address_of(page: &Url, time: Timestamp) -> String {
        origins()[1].join(&Modifier::Page.path(time, page))
    }

    /// A request with a body is a POST. `None` if it is for another origin, or its response cannot be read whole.
    pub async fn respond(&self, address: &Url, fields: &Fields, body: Option<Vec<u8>>) -> Option<Answer> {
        let is_ours = address[..Position::BeforePath] == origins()[1].join("");
        let uri: Uri = address[Position::BeforePath..Position::AfterQuery].parse().ok().filter(|_| is_ours)?;
        let original = match WaybackPath::of(&uri) {
            Ok(WaybackPath::Capture(target)) => Some(target.url),
            _ => None,
        };
        let request = Request::builder().method(if body.is_some() { Method::POST } else { Method::GET }).uri(uri);
        let request = fields.iter().fold(request, |request, (name, value)| request.header(name, value));
        let Ok(response) = self.0.clone().call(request.body(Body::from(body.unwrap_or_default())).ok()?).await;
        let (head, mut fields) = (response.headers(), Fields::default());
        head.iter().for_each(|(name, value)| fields.push(name.as_str(), value));
        let (status, is_a_capture) = (response.status(), head.contains_key(memento::DATETIME));
        let body = to_bytes(response.into_body(), MAX_BODY_BYTES).await.ok()?.into();
        Some(Answer {
            status: status.as_u16(),
            fields,
            body,
            original,
            is_lacking: status == StatusCode::NOT_FOUND && !is_a_capture,
        })
    }
}
