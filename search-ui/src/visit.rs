//! Who is asking. A handler can reach the archive only through a [`Visit`].

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use yearbook_archive::{Reader, View};

use crate::Site;
use crate::problem::Problem;

pub struct Visit {
    pub view: View,
    pub pages: Origin,
    pub replay: Origin,
    /// What stands before `/DATE/URL` in a link to a capture.
    pub engine: Arc<str>,
}

/// One of the two origins, under the name that the reader used.
#[derive(Clone)]
pub struct Origin {
    host: String,
    port: u16,
}

impl Origin {
    pub fn join(&self, path: &str) -> String {
        format!("http://{}:{}{path}", self.host, self.port)
    }

    /// As a source in a Content-Security-Policy, whose grammar has no IPv6 addresses.
    pub fn as_source(&self) -> String {
        format!("http://{}:{}", if self.host.starts_with('[') { "*" } else { &self.host }, self.port)
    }
}

impl FromRequestParts<Arc<Site>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, site: &Arc<Site>) -> Result<Self, Problem> {
        let authority = request.headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = authority.map(|authority| authority.host().to_ascii_lowercase()).unwrap_or_default();
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        // The name matters too: any web page can have its own name resolve to 127.0.0.1.
        let named_local = host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback);
        let local = peer.is_some_and(is_loopback) && named_local && !is_forwarded(&request.headers);
        let view = site.archive.view(if local { Reader::Local } else { Reader::Stranger });
        let view = view.map_err(|denied| Problem::new(StatusCode::FORBIDDEN, "Not open to you", denied))?;
        Ok(Self {
            view,
            engine: site.engine.clone(),
            pages: Origin { host: host.clone(), port: site.pages_port },
            replay: Origin { host, port: site.replay_port },
        })
    }
}

impl Visit {
    /// Reads the archive off the async threads.
    pub async fn read<T: Send + 'static>(
        self,
        work: impl FnOnce(Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        tokio::task::spawn_blocking(move || work(self)).await.map_err(Problem::internal)?
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    let marks_a_proxy = |name: &str| name.contains("forwarded") || name == "via" || name.ends_with("-ip");
    headers.keys().any(|name| marks_a_proxy(name.as_str()))
}
