//! Puts the web application together and runs it. [`routes`] lists every address.

pub mod offline;
pub mod routes;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::access::accounts::Accounts;
use yearbook_archive::archive::Archive;

use crate::access::saved_forms::SavedForms;
use crate::access::sessions::Sessions;
use crate::access::settings::Access;
use crate::access::state::AccessState;
pub use crate::context::retired::RetiredHost;
use crate::context::state::AppState;
use crate::crawl_control::CrawlControl;
use crate::http::origin::OriginKind;
use crate::layout::brand::Brand;
use crate::server::{self, Listeners};

/// How often expired sessions and saved forms are dropped, and a failed write of the session file is retried.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(30);

/// What the program hands to the web application.
pub struct Service {
    /// What is served. Readers see it only with the access rules applied.
    pub archive: Arc<Archive>,
    /// The local accounts and API tokens.
    pub accounts: Arc<Accounts>,
    /// How the admin pages watch and control crawls.
    pub crawl_control: Arc<dyn CrawlControl>,
    /// A change applies from the next request on.
    pub settings: watch::Receiver<WebSettings>,
    /// With this secret, `/account/first?key=` makes the first curator, once. `None` turns that page off.
    pub first_key: Option<String>,
}

/// The settings that can change while the server runs.
#[derive(Clone, Default)]
pub struct WebSettings {
    /// Who may read and sign in.
    pub access: Access,
    /// It must change whenever `access` does. That ends the sessions that a proxy or a provider vouched for.
    pub access_revision: String,
    /// The institution's name, logo and colour.
    pub brand: Brand,
    /// Another replay engine, for links to captures. `None` for our own.
    pub engine: Option<Url>,
    /// The sites that are served under their own names.
    pub retired: Vec<RetiredHost>,
}

/// Serves both origins until `stop` is cancelled.
pub async fn serve(service: Service, listeners: Listeners, stop: CancellationToken) -> io::Result<()> {
    let Service { archive, accounts, crawl_control, mut settings, first_key } = service;
    let (address, replay_port) = (listeners.pages.local_addr()?, listeners.replay.local_addr()?.port());
    let first_settings = settings.borrow_and_update().clone();
    let sessions = Arc::new(Sessions::open(
        &archive.folder().custody(),
        accounts.clone(),
        archive.watches.clone(),
        &first_settings.access_revision,
    ));
    let (throttle, receipts, saved_forms) = (Arc::default(), Arc::default(), Arc::new(SavedForms::default()));
    let known_hosts = Mutex::new(Vec::<RetiredHost>::new());
    let routers_under = |WebSettings { access, access_revision, brand, engine, mut retired }: WebSettings| {
        // The settings come again each minute, and what is known of a host must outlast that.
        let mut earlier = known_hosts.lock();
        for host in &mut retired {
            let same = earlier.iter().find(|own| (&own.root, own.date) == (&host.root, host.date));
            same.into_iter().for_each(|own| host.survey = own.survey.clone());
        }
        earlier.clone_from(&retired);
        let access = AccessState {
            readers: access.readers(address.ip()),
            settings: access,
            revision: access_revision,
            first_key: first_key.clone(),
            pages_port: address.port(),
            replay_port,
            accounts: accounts.clone(),
            rules: archive.rules.clone(),
            sessions: sessions.clone(),
            throttle: Arc::clone(&throttle),
            saved_forms: saved_forms.clone(),
            receipts: Arc::clone(&receipts),
        };
        let app = Arc::new(AppState {
            archive: archive.clone(),
            crawl_control: crawl_control.clone(),
            access: access.into(),
            brand: brand.into(),
            retired,
            engine: engine.as_ref().map_or("/web", |engine| engine.as_str().trim_end_matches('/')).into(),
        });
        [OriginKind::Pages, OriginKind::Replay].map(|origin_kind| routes::router(&app, origin_kind))
    };
    let routers = Arc::new(Mutex::new(routers_under(first_settings)));
    let latest = {
        let routers = routers.clone();
        move |origin_kind: OriginKind| routers.lock()[origin_kind as usize].clone()
    };
    let apply_settings = async {
        while settings.changed().await.is_ok() {
            let current = settings.borrow_and_update().clone();
            let (sessions, revision) = (sessions.clone(), current.access_revision.clone());
            *routers.lock() = routers_under(current);
            spawn_blocking(move || sessions.apply_settings(&revision)).await?;
        }
        Ok(())
    };
    let maintain = || {
        let (sessions, saved_forms) = (sessions.clone(), saved_forms.clone());
        spawn_blocking(move || (sessions.maintain(), saved_forms.maintain()))
    };
    let maintenance = async {
        while maintain().await.is_ok() {
            tokio::time::sleep(MAINTENANCE_INTERVAL).await;
        }
        Ok(())
    };
    let all = async { tokio::try_join!(server::run(listeners, latest), apply_settings, maintenance) };
    let served = stop.run_until_cancelled(all).await.transpose().map(drop);
    maintain().await?;
    served
}
