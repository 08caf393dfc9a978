//! Runs the server, for `serve` and `demo`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use tokio::net::TcpListener;
use tokio::sync::watch;
use yearbook_archive::access::secrets::new_secret;
use yearbook_search_ui::access::settings::Readers;
use yearbook_search_ui::app::{Service, WebSettings};
use yearbook_search_ui::server::Listeners;

use super::crawl::{note_unused_sections, shown};
use crate::cli::commands::OwnerCommand;
use crate::cli::console::Console;
use crate::cli::execution::listen;
use crate::cli::exit::Exit;
use crate::cli::signals;
use crate::config::Settings;
use crate::service::appliance::Appliance;
use crate::service::crawl_control::Controller;
use crate::service::maintenance;
use crate::service::scheduler::Scheduler;

#[derive(Args)]
pub struct ServerOptions {
    /// The address and port for the pages. Archived content is served from the next port
    #[arg(long, env = "YEARBOOK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = socket_address)]
    listen: SocketAddr,
    /// Require sign-in on a loopback address too, unless the settings name other readers. Use this on a shared machine
    #[arg(long)]
    staff_only: bool,
}

fn socket_address(typed: &str) -> Result<SocketAddr, &'static str> {
    // Of `localhost`'s two addresses, IPv4 sorts first.
    let address = typed.to_socket_addrs().ok().and_then(Iterator::min).filter(|address| address.port() < u16::MAX);
    address.ok_or("expected an address and a port below 65535, such as 127.0.0.1:8080")
}

impl ServerOptions {
    /// Until the appliance is asked to stop.
    pub fn serve(
        &self,
        appliance: &Arc<Appliance>,
        settings: Settings,
        listeners: Listeners,
        console: &mut dyn Console,
    ) -> anyhow::Result<Exit> {
        let (folder, address) = (appliance.folder(), appliance.address.as_deref().unwrap_or_default());
        signals::reload_on_signal(appliance)?;
        let server = listen::<OwnerCommand>(appliance)?;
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
        note_unused_sections(folder, &settings, console)?;
        let served = std::thread::scope(|threads| {
            threads.spawn(|| Scheduler::new(appliance).run(|settings| drop(publisher.send(of_the_site(settings)))));
            let pages =
                appliance.runtime.spawn(yearbook_search_ui::app::serve(service, listeners, appliance.stop.clone()));
            while !pages.is_finished() {
                show_crawls(appliance, console);
            }
            appliance.stop.cancel();
            appliance.notifier.notify();
            appliance.runtime.block_on(pages)
        });
        server.close(console);
        appliance.archive.ocr.seal()?;
        served??;
        Ok(Exit::Done)
    }

    /// Also prints who will be let in.
    fn service(
        &self,
        appliance: &Arc<Appliance>,
        settings: watch::Receiver<WebSettings>,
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
            console
                .note("passwords travel unencrypted here; put an https proxy in front of yearbook, and set public_url");
        }
        let first_key = (!appliance.archive.accounts.has_a_curator() && !access.has_curators()).then(new_secret);
        if let Some(key) = &first_key {
            let address = access.public_url.as_ref().map_or(address, |url| url.as_str());
            console.note(&format!(
                "to make the first curator, open this link, which works once: {address}account/first?key={key}"
            ));
        }
        let (archive, accounts) = (appliance.archive.clone(), appliance.archive.accounts.clone());
        Service { archive, accounts, crawl_control: Arc::new(Controller(appliance.clone(), None)), settings, first_key }
    }

    /// Also returns the address of the pages.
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

/// Shows the progress of the crawl with the longest queue, and waits a moment.
fn show_crawls(appliance: &Appliance, console: &mut dyn Console) {
    match appliance.crawls.all().iter().map(|run| run.progress()).max_by_key(|progress| progress.totals.queued) {
        // Serving continues though nobody can be shown.
        Some(progress) => drop(console.progress(&shown(progress))),
        None => console.end_progress(),
    }
    std::thread::sleep(Duration::from_millis(100));
}
