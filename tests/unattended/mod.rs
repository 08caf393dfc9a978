//! What it takes to be left alone: verdicts, alerts, monitoring, backups and the package.

mod alerts;
mod backups;
mod buckets;
mod cluster_refusals;
mod decade;
mod deploy;
mod findings;
mod interceptions;
mod monitoring;
mod outages;
mod reference;
mod reports;
mod s3;
pub mod writers;

use crate::support::{Site, links, prose};

/// A home page that links to so many others.
fn site_of(number: u8, pages: u64) -> Site {
    let site = Site::on(number);
    site.page("/", format!("<title>Home</title>{}", links((0..pages).map(|page| format!("/{page}")))));
    for page in 0..pages {
        site.page(&format!("/{page}"), prose(u64::from(number) * 1000 + page));
    }
    site
}

/// One that nothing listens on just now.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Its certificate and key in PEM.
fn certificate_for(names: &[&str]) -> (String, String) {
    let made = rcgen::generate_simple_self_signed(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}
