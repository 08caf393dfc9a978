//! Who may read and who may change, however they show who they are.

mod accounts;
mod browsers;
mod departments;
mod providers;
mod readers;
mod restarts;
mod routes;
mod saved_forms;
mod sign_ins;

use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::support::browser::Browser;
use crate::support::program::{Running, Server};
use crate::support::session::{FORM, PASSWORD, cookie_of, form_token, post, sign_in};
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, until};

/// Settings by which a proxy on this machine makes `jo` a curator.
const PROXY: &str =
    "[access]\ntrusted_proxies = ['127.0.0.1']\n[access.header]\nuser = 'Remote-User'\ncurators = ['jo']";

/// With one page, and the accounts `reader` and `curator`.
fn archive(access: &str) -> Yearbook {
    let yearbook = Yearbook::with(&format!("[access]\n{access}"));
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("<title>Home</title>quartz"))]);
    yearbook.add_user(&["reader"]).add_user(&["Curator", "--curator"]);
    yearbook
}

/// A port that is free, as the next one is. It is below those that the system hands out, so it stays free over a restart.
fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 100) as u16 * 100;
    let is_free = |port: u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let ports = std::iter::repeat_with(|| first + TRIED.fetch_add(2, Ordering::Relaxed));
    ports.take(1000).find(|&port| is_free(port) && is_free(port + 1)).unwrap()
}

fn serving(yearbook: &Yearbook, port: u16) -> Command {
    yearbook.command(&["serve", "--listen", &format!("127.0.0.1:{port}")])
}

/// Cookies are for one port, so a restart needs the same.
fn serve_at(yearbook: &Yearbook, port: u16) -> Server {
    Yearbook::served(Running::start(serving(yearbook, port)))
}

/// An OpenID Connect provider for the archive at a port, and the `[access]` settings that name it.
fn provider(port: u16) -> (Running, String) {
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/access/provider.mjs")).arg(format!("http://127.0.0.1:{port}"));
    let provider = Running::start(node);
    let issuer = || Some(provider.said().split_once("issuer http")?.1.split_once(';')?.0.to_string());
    until("the provider listens", || issuer().is_some());
    let access = format!(
        "readers = 'staff'\n[access.oidc]\nissuer = 'http{}'\nclient_id = 'yearbook'\nclient_secret = 'shared'\n\
        reader_group = 'staff'\ncurator_group = 'archivists'",
        issuer().unwrap()
    );
    (provider, access)
}

impl Browser {
    /// From the sign-in form.
    fn sign_in(&self, name: &str) {
        self.type_into("[name=name]", name);
        self.type_into("[name=password]", &format!("{PASSWORD}\n"));
        self.expect("!document.querySelector('form[action=\"/account\"]')");
    }

    /// The same, for someone whom the provider has not seen yet.
    fn sign_in_at_the_provider(&self, name: &str) {
        self.click("#provider");
        self.type_into("[name=login]", name);
        self.type_into("[name=password]", "any\n");
        self.expect("!!document.querySelector('[value=consent]')");
        self.click("button[type=submit]");
    }
}
