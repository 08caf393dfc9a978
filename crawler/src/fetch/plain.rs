//! HTTP/1.0 over a bare socket, for the servers whose responses the HTTP client refuses to read: a status line of their
//! own design, a length that is no number, chunks that are not chunks, or no head at all.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;
use yearbook_formats::http::Head;

use crate::model::candidate::host_of;

const MAX_HEAD_BYTES: usize = 256 << 10;

pub struct PlainResponse {
    pub head: Head,
    pub address: IpAddr,
    pub body: Box<dyn AsyncRead + Send + Unpin>,
}

/// Sends `request` to one of `addresses`, which the address filter has passed.
pub async fn get(url: &Url, addresses: &[IpAddr], tls: ClientConfig, request: &[u8]) -> io::Result<PlainResponse> {
    let port = url.port_or_known_default().unwrap_or(80);
    let sockets: Vec<SocketAddr> = addresses.iter().map(|&address| SocketAddr::new(address, port)).collect();
    let mut socket = TcpStream::connect(sockets.as_slice()).await?;
    let address = socket.peer_addr()?.ip();
    let mut stream: Box<dyn AsyncRead + Send + Unpin> = if url.scheme() == "https" {
        let name = ServerName::try_from(host_of(url).trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
        let mut secured = tokio_rustls::TlsConnector::from(Arc::new(tls)).connect(name, socket).await?;
        secured.write_all(request).await?;
        secured.flush().await?;
        Box::new(secured)
    } else {
        socket.write_all(request).await?;
        Box::new(socket)
    };

    let mut start = Vec::new();
    let ends_a_head = |start: &[u8]| {
        start.trim_ascii_start().windows(3).any(|bytes| matches!(bytes, [b'\n', b'\r', b'\n'] | [_, b'\n', b'\n']))
    };
    while !ends_a_head(&start) && start.len() < MAX_HEAD_BYTES {
        match stream.read_buf(&mut start).await {
            Ok(1..) => {}
            _ if start.is_empty() => return Err(io::ErrorKind::UnexpectedEof.into()),
            _ => break,
        }
    }
    let (head, body_start) = split(&start)?;
    Ok(PlainResponse { head, address, body: Box::new(io::Cursor::new(body_start).chain(stream)) })
}

/// The head, with a status line that other tools can read, and what came of the body with it.
fn split(start: &[u8]) -> io::Result<(Head, Vec<u8>)> {
    let trimmed = start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start).trim_ascii_start();
    let renamed = [&b"ICY "[..], b"HTTP "]
        .iter()
        .find_map(|name| trimmed.strip_prefix(*name))
        .map(|rest| [b"HTTP/1.0 ", rest].concat());
    let mut rest = renamed.as_deref().unwrap_or(trimmed);
    let (head, rest) = Head::read(&mut rest)?.map_or((Head::implied(None), start), |head| (head, rest));
    let reason = reqwest::StatusCode::from_u16(head.status)
        .ok()
        .and_then(|status| status.canonical_reason())
        .unwrap_or("Unknown");
    Ok((Head { status_line: format!("HTTP/1.0 {} {reason}", head.status).into(), ..head }, rest.into()))
}
