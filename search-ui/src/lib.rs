//! How people use the archive: its own pages on one origin, and archived content on another.
//!
//! Archived scripts run only on the second origin, where nothing can be changed and the first cannot be read.

mod access;
mod address;
mod api;
mod assets;
mod brand;
mod curating;
mod frame;
mod links;
mod pages;
mod problem;
mod replay;
mod routes;
mod script;
pub mod steering;
mod takedown;
mod visit;
mod wording;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::Archive;

pub use access::accounts::{Account, AccountError, Accounts, Kind};
pub use access::oidc::Provider;
use access::sessions::Sessions;
use access::throttle::Throttle;
pub use access::{Access, HeaderSignIn, Readers, Role, Roles, new_secret};
pub use brand::{Brand, Colour, Logo};
pub use routes::{Side, paths};
pub use script::{CHILD_COMMAND, rewrite_for_parent};
use steering::Steering;

pub struct Listeners {
    pub pages: TcpListener,
    pub replay: TcpListener,
}

/// What is served, and to whom.
pub struct Service {
    pub archive: Arc<Archive>,
    pub accounts: Arc<Accounts>,
    pub steering: Arc<dyn Steering>,
    pub access: Access,
    pub brand: Brand,
    /// Another replay engine, for links to captures.
    pub engine: Option<Url>,
    /// With this, `/account/first?key=` makes the first curator, once.
    pub first_key: Option<String>,
}

/// What every handler shares.
struct Site {
    archive: Arc<Archive>,
    accounts: Arc<Accounts>,
    steering: Arc<dyn Steering>,
    access: Access,
    brand: Arc<Brand>,
    readers: Readers,
    sessions: Sessions,
    throttle: Throttle,
    first_key: Mutex<Option<String>>,
    pages_port: u16,
    replay_port: u16,
    engine: Arc<str>,
}

/// Serves both origins until `stop` is cancelled.
pub async fn serve(service: Service, listeners: Listeners, stop: CancellationToken) -> io::Result<()> {
    let (Service { archive, accounts, steering, access, brand, engine, first_key }, address) =
        (service, listeners.pages.local_addr()?);
    let site = Arc::new(Site {
        archive,
        sessions: Sessions::new(accounts.clone()),
        accounts,
        readers: access.readers(address.ip()),
        access,
        steering,
        brand: brand.into(),
        throttle: Throttle::default(),
        first_key: first_key.into(),
        pages_port: address.port(),
        replay_port: listeners.replay.local_addr()?.port(),
        engine: engine.as_ref().map_or("/web", |engine| engine.as_str().trim_end_matches('/')).into(),
    });
    let serve = |listener: TcpListener, side| {
        // A head and a body are written apart, and Nagle's algorithm would hold the body back.
        let listener = axum::serve::ListenerExt::tap_io(listener, |connection| drop(connection.set_nodelay(true)));
        axum::serve(listener, routes::router(&site, side).into_make_service_with_connect_info::<SocketAddr>())
            .into_future()
    };
    let both = async { tokio::try_join!(serve(listeners.pages, Side::Pages), serve(listeners.replay, Side::Replay)) };
    stop.run_until_cancelled(both).await.transpose().map(drop)
}
