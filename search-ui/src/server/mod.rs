//! The connections of both origins, and the limits that keep one reader from taking the server from the others.
//!
//! [`connections`] shares out sockets and the memory of unsent responses, and [`queue`] shares out threads. Neither has
//! a quota for each client, since one address may be a whole campus. They refuse nothing while there is room, and
//! favour the client that has least when there is none. [`limits`] has the numbers.

mod connections;
pub(crate) mod exchange;
pub(crate) mod limits;
pub(crate) mod peer;
pub(crate) mod queue;
mod socket;
pub(crate) mod stream;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use crate::http::origin::OriginKind;
use connections::{Connection, Connections};
use peer::Peer;
use socket::Socket;

/// Connections that have been evicted and are not yet closed.
const MAX_CLOSING: usize = 16;
const PAUSE_AFTER_AN_ERROR: Duration = Duration::from_millis(50);

/// The bound sockets of the two origins.
pub struct Listeners {
    /// For our own pages and APIs.
    pub pages: TcpListener,
    /// For archived content.
    pub replay: TcpListener,
}

/// Serves each request with the router that `routers` returns for its origin at that moment.
pub(crate) async fn run(
    listeners: Listeners,
    routers: impl Fn(OriginKind) -> Router + Clone + Send + Sync + 'static,
) -> io::Result<()> {
    let capacity = limits::connections();
    let connections = Arc::new(Connections::new(capacity, limits::TRANSFER_BYTES));
    let sockets = Arc::new(Semaphore::new(capacity + MAX_CLOSING));
    let accept = async |listener: TcpListener, origin_kind: OriginKind| -> io::Result<()> {
        SockRef::from(&listener).listen(limits::MAX_CONNECTIONS as i32)?;
        loop {
            let permit = sockets.clone().acquire_owned().await.map_err(io::Error::other)?;
            match listener.accept().await {
                Ok((stream, address)) => match connections.admit(address.ip().into(), Instant::now()) {
                    Some(connection) => {
                        let routers = routers.clone();
                        tokio::spawn(async move {
                            // An error here is the client's: it has gone, or does not speak HTTP.
                            drop(serve(stream, address, connection, move || routers(origin_kind)).await);
                            drop(permit);
                        });
                    }
                    None => socket::refuse(&stream),
                },
                Err(error) => {
                    tracing::debug!("a connection was not accepted: {error}");
                    tokio::time::sleep(PAUSE_AFTER_AN_ERROR).await;
                }
            }
        }
    };
    let watch = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            connections.close_overdue(Instant::now());
        }
    };
    tokio::select! {
        ended = accept(listeners.pages, OriginKind::Pages) => ended,
        ended = accept(listeners.replay, OriginKind::Replay) => ended,
        ended = watch => ended,
    }
}

/// Serves one connection until either side closes it.
async fn serve(
    stream: TcpStream,
    address: SocketAddr,
    connection: Connection,
    router: impl Fn() -> Router,
) -> io::Result<()> {
    let connection = Arc::new(connection);
    let peer = Arc::new(Peer::new(address, stream.local_addr()?, connection.clone()));
    let socket = TokioIo::new(Socket::new(stream, connection.clone())?);
    let service = service_fn(|request| exchange::handle(request, router(), peer.clone()));
    let served = http1::Builder::new().max_buf_size(limits::HEAD_BYTES).serve_connection(socket, service);
    connection.closed().run_until_cancelled(served).await.transpose().map(drop).map_err(io::Error::other)
}
