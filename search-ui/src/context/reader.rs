//! A reader's request. A handler can reach the archive only through a [`Visit`].

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use url::Url;
use yearbook_archive::{Capture, View};

use crate::Site;
use crate::access::caller::Caller;
use crate::http::error::Problem;
use crate::layout::brand::Brand;
use crate::server::Client;
use crate::server::queue::Queue;

pub struct Visit {
    pub view: View,
    pub pages: Origin,
    pub replay: Origin,
    /// What stands before `/DATE/URL` in a link to a capture.
    pub engine: Arc<str>,
    pub brand: Arc<Brand>,
    /// What the forms of a curator must carry. Other readers have none.
    pub curator_s_token: Option<String>,
    /// Whose share of the server its work counts against.
    pub client: Client,
    /// For a reader who has signed in.
    ticket: Option<String>,
}

/// One of the two origins, as it is set or else under the name that the reader used.
#[derive(Clone)]
pub struct Origin {
    is_secure: bool,
    host: String,
    port: u16,
}

impl Origin {
    /// That of the pages, and that of replay.
    pub fn both(site: &Site, named: &str) -> (Self, Self) {
        let of = |url: &Url| Self {
            is_secure: url.scheme() == "https",
            host: url.host_str().unwrap_or_default().into(),
            port: url.port_or_known_default().unwrap_or_default(),
        };
        let pages = site
            .access
            .public_url
            .as_ref()
            .map_or_else(|| Self { is_secure: false, host: named.into(), port: site.pages_port }, of);
        let replay =
            site.access.replay_url.as_ref().map_or_else(|| Self { port: site.replay_port, ..pages.clone() }, of);
        (pages, replay)
    }

    pub fn join(&self, path: &str) -> String {
        self.written(&self.host) + path
    }

    /// As a source in a Content-Security-Policy, whose grammar has no IPv6 addresses.
    pub fn as_source(&self) -> String {
        let is_plain = self.host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        self.written(if is_plain { &self.host } else { "*" })
    }

    /// As browsers write it in `Origin`.
    fn written(&self, host: &str) -> String {
        match (self.is_secure, self.port) {
            (true, 443) => format!("https://{host}"),
            (false, 80) => format!("http://{host}"),
            (is_secure, port) => format!("http{}://{host}:{port}", if is_secure { "s" } else { "" }),
        }
    }

    pub fn is_secure(&self) -> bool {
        self.is_secure
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl FromRequestParts<Arc<Site>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, site: &Arc<Site>) -> Result<Self, Problem> {
        let caller = request.extensions.get::<Caller>().and_then(|caller| Some((caller.reader?, caller.clone())));
        let (reader, Caller { pages, replay, session, is_curator, address, .. }) =
            caller.ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, "Not open to you", "Sign in first."))?;
        let curator_s_token = session.as_ref().filter(|_| is_curator).map(|(session, _)| session.form_token.clone());
        let ticket = session.map(|(session, _)| site.sessions.ticket(&session));
        Ok(Self {
            view: site.archive.view(reader)?,
            engine: site.engine.clone(),
            brand: site.brand.clone(),
            curator_s_token,
            client: address.into(),
            pages,
            replay,
            ticket,
        })
    }
}

impl Visit {
    /// Reads the archive off the async threads, when the queue for that kind of work gives it a turn.
    pub async fn read<T: Send + 'static>(
        self,
        queue: &'static Queue,
        work: impl FnOnce(Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        queue.run(self.client, move || work(self)).await?
    }

    /// To a capture under its banner, or in the engine that is set.
    pub fn link_to(&self, capture: &Capture) -> String {
        format!("{}/{}/{}", self.engine, capture.time, capture.url)
    }

    /// The link that takes this reader to a `/web/` path on the second origin.
    pub fn to_replay(&self, path: &str) -> String {
        self.replay.join(
            &self.ticket.as_ref().map_or_else(|| path.into(), |ticket| format!("/_yearbook/ticket/{ticket}{path}")),
        )
    }
}

/// Whether a browser is going to show the answer as a document.
pub fn wants_a_page(request: &HeaderMap) -> bool {
    request
        .get(header::ACCEPT)
        .and_then(|accepted| accepted.to_str().ok())
        .is_some_and(|accepted| accepted.contains("text/html"))
}

/// Empty if the query lacks it.
pub fn parameter(uri: &Uri, name: &str) -> String {
    let mut parameters = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    parameters.find(|(own, _)| own == name).map(|(_, value)| value.into()).unwrap_or_default()
}
