//! How people use the archive: its own pages on one origin, and archived content on another.
//!
//! Archived scripts run only on the second origin, where nothing can be changed and the first cannot be read.

mod address;
mod api;
mod assets;
mod pages;
mod problem;
mod replay;
mod routes;
mod script;
mod visit;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::Archive;

pub use script::{CHILD_COMMAND, rewrite_for_parent};

pub struct Listeners {
    pub pages: TcpListener,
    pub replay: TcpListener,
}

/// What every handler shares.
struct Site {
    archive: Arc<Archive>,
    pages_port: u16,
    replay_port: u16,
    engine: Arc<str>,
}

/// Serves both origins until `stop` is cancelled. With an `engine`, links to captures go to that replay engine.
pub async fn serve(
    archive: Arc<Archive>,
    listeners: Listeners,
    engine: Option<Url>,
    stop: CancellationToken,
) -> io::Result<()> {
    let (pages_port, replay_port) = (listeners.pages.local_addr()?.port(), listeners.replay.local_addr()?.port());
    let engine = engine.as_ref().map_or("/web", |engine| engine.as_str().trim_end_matches('/')).into();
    let site = Arc::new(Site { archive, pages_port, replay_port, engine });
    let serve = |listener: TcpListener, routes: Router<Arc<Site>>| {
        // A head and a body are written apart, and Nagle's algorithm would hold the body back.
        let listener = axum::serve::ListenerExt::tap_io(listener, |connection| drop(connection.set_nodelay(true)));
        axum::serve(listener, routes.with_state(site.clone()).into_make_service_with_connect_info::<SocketAddr>())
            .into_future()
    };
    let both =
        async { tokio::try_join!(serve(listeners.pages, routes::pages()), serve(listeners.replay, routes::replay())) };
    stop.run_until_cancelled(both).await.transpose().map(drop)
}
