//! HTTPS servers that the first try does not reach.

mod http2;
mod issuers;
mod legacy_tls;

use std::net::TcpStream;

use openssl::ssl::{Ssl, SslContext, SslContextBuilder, SslStream, SslVersion};

use crate::support::certificates::Certificate;
use crate::support::{Site, Yearbook};

fn accept(context: &SslContext, socket: TcpStream) -> Option<SslStream<TcpStream>> {
    Ssl::new(context).unwrap().accept(socket).ok()
}

fn site(number: u8, context: SslContextBuilder) -> Site {
    let context = context.build();
    let site = Site::start(number, "https", move |socket| accept(&context, socket));
    site.page("/", "arrived");
    site
}

/// A server with these ciphers alone, which it prefers in their order.
fn old_server(certificate: &Certificate, version: SslVersion, ciphers: &str) -> SslContextBuilder {
    let mut context = certificate.server();
    context.set_max_proto_version(Some(version)).unwrap();
    context.set_cipher_list(ciphers).unwrap();
    context.set_options(openssl::ssl::SslOptions::CIPHER_SERVER_PREFERENCE);
    context
}

fn trusting(root: &Certificate, settings: &str) -> Yearbook {
    let yearbook = Yearbook::with(&format!("ca_file = 'ca.pem'\n{settings}"));
    yearbook.write("ca.pem", root.pem());
    yearbook
}

/// What the first capture of a URL says of its certificate and of legacy TLS. Empty if there is no capture.
fn marks(yearbook: &Yearbook, url: &str) -> String {
    let captures = yearbook.captures_of(url);
    let fields = captures
        .iter()
        .take(1)
        .flat_map(|own| ["Yearbook-Certificate", "Yearbook-Legacy-TLS"].map(|name| own.field(name)));
    fields.collect::<Vec<_>>().join(" ").trim().into()
}
