//! How people use the archive: its own pages on one origin, and archived content on another.
//!
//! Archived scripts run only on the second origin, where nothing can be changed and the first cannot be read.

mod access;
mod admin;
mod api;
mod app;
mod context;
mod http;
mod layout;
mod pages;
mod replay;
mod server;
mod sign_in;
pub mod steering;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::Archive;

pub use access::accounts::{Account, AccountError, Accounts, Kind, new_password};
use access::receipts::Receipts;
use access::saved_forms::KeptForms;
use access::sessions::Sessions;
use access::throttle::Throttle;
pub use access::{Access, HeaderSignIn, Readers, Role, Roles, new_secret};
use app::routes;
pub use app::routes::{Side, paths};
pub use layout::brand::{Brand, Colour, Logo};
pub use replay::script::{CHILD_COMMAND, rewrite_for_parent};
pub use sign_in::oidc::Provider;
use steering::Steering;

/// How often expired sessions and forms are forgotten, and a file of sessions that is behind is tried again.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(30);

pub struct Listeners {
    pub pages: TcpListener,
    pub replay: TcpListener,
}

/// What is served, and to whom.
pub struct Service {
    pub archive: Arc<Archive>,
    pub accounts: Arc<Accounts>,
    pub steering: Arc<dyn Steering>,
    /// A change holds from the next request on.
    pub settings: watch::Receiver<SiteSettings>,
    /// With this, `/account/first?key=` makes the first curator, once.
    pub first_key: Option<String>,
}

#[derive(Clone, Default)]
pub struct SiteSettings {
    pub access: Access,
    /// It changes whenever `access` does.
    pub access_revision: String,
    pub brand: Brand,
    /// Another replay engine, for links to captures.
    pub engine: Option<Url>,
}

/// What every handler shares. It is made anew when the settings change.
struct Site {
    archive: Arc<Archive>,
    accounts: Arc<Accounts>,
    steering: Arc<dyn Steering>,
    access: Access,
    access_revision: String,
    brand: Arc<Brand>,
    readers: Readers,
    sessions: Arc<Sessions>,
    throttle: Arc<Throttle>,
    kept_forms: Arc<KeptForms>,
    receipts: Arc<Receipts>,
    first_key: Option<String>,
    pages_port: u16,
    replay_port: u16,
    engine: Arc<str>,
}

/// Serves both origins until `stop` is cancelled.
pub async fn serve(service: Service, listeners: Listeners, stop: CancellationToken) -> io::Result<()> {
    let Service { archive, accounts, steering, mut settings, first_key } = service;
    let (address, replay_port) = (listeners.pages.local_addr()?, listeners.replay.local_addr()?.port());
    let first_settings = settings.borrow_and_update().clone();
    let sessions =
        Arc::new(Sessions::open(&archive.folder().custody(), accounts.clone(), &first_settings.access_revision));
    let (throttle, receipts, kept_forms) = (Arc::default(), Arc::default(), Arc::new(KeptForms::default()));
    let routers_under = |SiteSettings { access, access_revision, brand, engine }: SiteSettings| {
        let site = Arc::new(Site {
            archive: archive.clone(),
            accounts: accounts.clone(),
            steering: steering.clone(),
            readers: access.readers(address.ip()),
            access,
            access_revision,
            brand: brand.into(),
            sessions: sessions.clone(),
            throttle: Arc::clone(&throttle),
            kept_forms: kept_forms.clone(),
            receipts: Arc::clone(&receipts),
            first_key: first_key.clone(),
            pages_port: address.port(),
            replay_port,
            engine: engine.as_ref().map_or("/web", |engine| engine.as_str().trim_end_matches('/')).into(),
        });
        [Side::Pages, Side::Replay].map(|side| routes::router(&site, side))
    };
    let routers = Arc::new(Mutex::new(routers_under(first_settings)));
    let latest = {
        let routers = routers.clone();
        move |side: Side| routers.lock()[side as usize].clone()
    };
    let follow = async {
        while settings.changed().await.is_ok() {
            let current = settings.borrow_and_update().clone();
            let (sessions, revision) = (sessions.clone(), current.access_revision.clone());
            *routers.lock() = routers_under(current);
            spawn_blocking(move || sessions.follow(&revision)).await?;
        }
        Ok(())
    };
    let maintain = || {
        let (sessions, kept_forms) = (sessions.clone(), kept_forms.clone());
        spawn_blocking(move || (sessions.maintain(), kept_forms.maintain()))
    };
    let maintenance = async {
        while maintain().await.is_ok() {
            tokio::time::sleep(MAINTENANCE_INTERVAL).await;
        }
        Ok(())
    };
    let all = async { tokio::try_join!(server::run(listeners, latest), follow, maintenance) };
    let served = stop.run_until_cancelled(all).await.transpose().map(drop);
    maintain().await?;
    served
}
