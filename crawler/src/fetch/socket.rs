//! Connections that the HTTP client does not make: for the lenient client, for OpenSSL, and to ask a server which
//! protocols it speaks.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::Url;
use yearbook_formats::http::{Fields, Head};

use super::errors::HandshakeFailed;
use super::{DynError, Fetcher, Request};
use crate::model::candidate::host_of;

const MAX_PROXY_HEAD_BYTES: usize = 16 << 10;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

impl Fetcher {
    /// Connects to the request's server, through the address filter or the proxy. The address is unknown with a proxy.
    pub(super) async fn connect(&self, request: &Request<'_>) -> Result<(Stream, Option<IpAddr>), DynError> {
        let url = request.url;
        let Some(proxy) = &request.proxy() else {
            let addresses = self.filter.addresses(host_of(url)).await?;
            let sockets: Vec<_> = addresses.into_iter().map(|address| SocketAddr::new(address, port(url))).collect();
            let socket = TcpStream::connect(sockets.as_slice()).await?;
            let address = socket.peer_addr()?.ip();
            return Ok((Box::new(socket), Some(address)));
        };
        let mut stream: Stream = Box::new(TcpStream::connect((bare_host(proxy), port(proxy))).await?);
        if proxy.scheme() == "https" {
            stream = Box::new(secure(stream, proxy, self.trust.config(true, &[])).await?);
        }
        tunnel(&mut stream, proxy, url).await?;
        Ok((stream, None))
    }
}

/// The TLS handshake, with rustls.
pub async fn secure(stream: Stream, url: &Url, config: ClientConfig) -> Result<TlsStream<Stream>, DynError> {
    let name = ServerName::try_from(bare_host(url).to_owned())?;
    Ok(TlsConnector::from(Arc::new(config)).connect(name, stream).await.map_err(HandshakeFailed)?)
}

/// Without the brackets of an IPv6 address.
pub fn bare_host(url: &Url) -> &str {
    host_of(url).trim_matches(['[', ']'])
}

fn port(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or(80)
}

async fn tunnel(stream: &mut Stream, proxy: &Url, url: &Url) -> io::Result<()> {
    let (target, mut fields) = (format!("{}:{}", host_of(url), port(url)), Fields::default());
    fields.push("Host", &target);
    if !proxy.username().is_empty() || proxy.password().is_some() {
        let pair = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
        let encoded = data_encoding::BASE64.encode(&percent_decode_str(&pair).collect::<Vec<_>>());
        fields.push("Proxy-Authorization", format!("Basic {encoded}"));
    }
    stream.write_all(&fields.under(format!("CONNECT {target} HTTP/1.1").as_bytes())).await?;
    stream.flush().await?;

    // Byte by byte, since what follows the head is the server's.
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if head.len() == MAX_PROXY_HEAD_BYTES {
            return Err(io::Error::other("the proxy's response is too long"));
        }
        head.push(stream.read_u8().await?);
    }
    match Head::read(&mut head.as_slice())?.map(|head| head.status) {
        Some(200..300) => Ok(()),
        Some(status) => Err(io::Error::other(format!("the proxy answers {status}"))),
        None => Err(io::Error::other("the proxy's response is not HTTP")),
    }
}
