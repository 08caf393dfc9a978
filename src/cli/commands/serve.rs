//! `yearbook serve`

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use tokio::net::TcpListener;
use tokio::sync::watch;
use yearbook_archive::{DataFolder, Ownership};
use yearbook_search_ui::{Listeners, Readers, Service, SiteSettings, new_secret};

use super::{Request, with_runtime};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::socket::{self, Access, Server};
use crate::config::Settings;
use crate::config::collection::{self, Name};
use crate::service::appliance::Appliance;
use crate::service::crawl_control::Helm;
use crate::service::maintenance;
use crate::service::scheduler::Scheduler;

/// Serve the archive's pages, and crawl each collection on its schedule
#[derive(Args)]
#[command(after_help = "Example:\n  yearbook serve https://www.example.edu/")]
pub struct Serve {
    /// Sites to add to the seeds of the collection "main", and to crawl at once if they are new
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub struct Place {
    /// Where to serve the pages. Archived content is served from the next port
    #[arg(long, env = "YEARBOOK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
    /// Have readers sign in on a loopback address too, unless the settings name other readers. For a shared machine
    #[arg(long)]
    staff_only: bool,
}

fn socket_address(typed: &str) -> Result<SocketAddr, &'static str> {
    // Of `localhost`'s two addresses, IPv4 sorts first.
    let address = typed.to_socket_addrs().ok().and_then(Iterator::min).filter(|address| address.port() < u16::MAX);
    address.ok_or("expected an address and a port below 65535, such as 127.0.0.1:8080")
}

impl Serve {
    pub fn run(self, folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let settings = Settings::load(folder)?;
        collection::entries(&self.urls)?;
        for name in collection::names(folder)? {
            collection::seeds(folder, &name)?;
        }
        let Some(ownership) = take_over(folder, console)? else { return Ok(Exit::Failed) };
        with_runtime(|runtime| {
            let (listeners, address) = runtime.block_on(self.place.bind())?;
            let appliance = Arc::new(Appliance::open(ownership.into(), &settings, runtime, Some(address), &[])?);
            appliance.stop_on_signal()?;
            maintenance::catch_up_at_the_start(&appliance);
            let main = Name::default();
            let (seeds, grew) = collection::add_seeds(folder, &main, &self.urls)?;
            if grew && seeds.has_seeds() {
                appliance.crawls.start(settings.plan(&main, seeds));
            }
            self.place.serve(&appliance, settings, listeners, console)
        })
    }
}

impl Place {
    /// Until the appliance is told to stop.
    pub fn serve(
        &self,
        appliance: &Arc<Appliance>,
        settings: Settings,
        listeners: Listeners,
        console: &mut dyn Console,
    ) -> anyhow::Result<Exit> {
        let (folder, address) = (appliance.folder(), appliance.address.as_deref().unwrap_or_default());
        appliance.reload_on_signal()?;
        let server = Server::start(appliance.clone())?;
        console.note(&format!("yearbook is serving {} at {address}", folder.root().display()));
        let is_sample = settings.brand.is_sample;
        let of_the_site = |settings: &Settings| {
            let mut site = settings.of_the_site();
            site.access.readers = site.access.readers.or(self.staff_only.then_some(Readers::Staff));
            site.brand.is_sample = is_sample;
            site
        };
        let (publisher, published) = watch::channel(of_the_site(&settings));
        console.note(&format!("archived content comes from port {}", listeners.replay.local_addr()?.port()));
        let service = self.service(appliance, published, address, console);
        maintenance::start(appliance);
        super::crawl::note_unused_sections(folder, &settings, console)?;
        let served = std::thread::scope(|threads| {
            threads.spawn(|| Scheduler::new(appliance).run(|settings| drop(publisher.send(of_the_site(settings)))));
            let pages = appliance.runtime.spawn(yearbook_search_ui::serve(service, listeners, appliance.stop.clone()));
            while !pages.is_finished() {
                show_crawls(appliance, console);
            }
            appliance.stop.cancel();
            appliance.bell.ring();
            appliance.runtime.block_on(pages)
        });
        server.close(console);
        served??;
        Ok(Exit::Done)
    }

    /// Also tells who will be let in.
    fn service(
        &self,
        appliance: &Arc<Appliance>,
        settings: watch::Receiver<SiteSettings>,
        address: &str,
        console: &mut dyn Console,
    ) -> Service {
        let access = settings.borrow().access.clone();
        match access.readers(self.listen.ip()) {
            Readers::Local => {}
            Readers::Staff => console.note("readers must sign in"),
            _ => console.note("without signing in, readers see what was fetched from a public address; yearbook release opens other hosts to them"),
        }
        if access.public_url.is_none() && !self.listen.ip().is_loopback() {
            console.note("passwords travel unencrypted here; put an https proxy before it, and set public_url");
        }
        let first_key = (!appliance.accounts.has_a_curator() && !access.has_curators()).then(new_secret);
        if let Some(key) = &first_key {
            let address = access.public_url.as_ref().map_or(address, |url| url.as_str());
            console.note(&format!(
                "to make the first curator, open this link, which works once: {address}account/first?key={key}"
            ));
        }
        let (archive, accounts) = (appliance.archive.clone(), appliance.accounts.clone());
        Service { archive, accounts, steering: Arc::new(Helm(appliance.clone())), settings, first_key }
    }

    /// Also gives the address of the pages.
    pub async fn bind(&self) -> anyhow::Result<(Listeners, String)> {
        let bind = async |address: SocketAddr, what: &str| {
            TcpListener::bind(address)
                .await
                .with_context(|| format!("cannot serve {what} at {address} (choose another port with --listen)"))
        };
        // Port 0 asks for any free port, for both.
        let next = SocketAddr::new(self.listen.ip(), self.listen.port() + u16::from(self.listen.port() > 0));
        let pages = bind(self.listen, "the pages").await?;
        let address = self.local_address(pages.local_addr()?);
        Ok((Listeners { pages, replay: bind(next, "archived content").await? }, address))
    }

    fn local_address(&self, bound: SocketAddr) -> String {
        if bound.ip().is_unspecified() {
            format!("http://localhost:{}/", bound.port())
        } else {
            format!("http://{bound}/")
        }
    }
}

/// Waits until a `crawl`, `import` or `verify` that owns the folder is done. `None` if a server has it.
fn take_over(folder: &DataFolder, console: &mut dyn Console) -> anyhow::Result<Option<Ownership>> {
    let mut told = false;
    loop {
        match socket::reach(folder, console)? {
            Access::Owner(ownership) => return Ok(Some(ownership)),
            Access::Client(socket) => {
                if socket::ask(socket, &Request::Takeover, console)?.is_some_and(|exit| exit != Exit::Done) {
                    return Ok(None);
                }
            }
        }
        if !std::mem::replace(&mut told, true) {
            console.note(&format!("waiting for another yearbook command, which is using {}", folder.root().display()));
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

pub fn make_way(owner: &Appliance) -> anyhow::Result<Exit> {
    match &owner.address {
        Some(address) if !owner.stop.is_cancelled() => {
            bail!("this data folder is already served, at {address}; to add a site to it, run: yearbook crawl URL")
        }
        _ => Ok(Exit::Done),
    }
}

/// Shows the progress of the crawl with most left to do, and waits a moment.
fn show_crawls(appliance: &Appliance, console: &mut dyn Console) {
    match appliance.crawls.all().iter().map(|run| run.progress()).max_by_key(|progress| progress.totals.queued) {
        // Serving goes on though nobody can be shown.
        Some(progress) => drop(console.progress(&super::crawl::shown(progress))),
        None => console.end_progress(),
    }
    std::thread::sleep(Duration::from_millis(100));
}
