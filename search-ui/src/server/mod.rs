//! The connections of both origins.

use std::io;
use std::net::SocketAddr;

use axum::Router;
use axum::extract::Request;
use axum::handler::HandlerWithoutStateExt;
use tokio::net::TcpListener;
use tower_service::Service as _;

use crate::Listeners;
use crate::routes::Side;

/// Answers each request with the router that `routers` gives for its origin at that moment.
pub async fn run(
    listeners: Listeners,
    routers: impl Fn(Side) -> Router + Clone + Send + Sync + 'static,
) -> io::Result<()> {
    let serve = |listener: TcpListener, side: Side| {
        // A head and a body are written apart, and Nagle's algorithm would hold the body back.
        let listener = axum::serve::ListenerExt::tap_io(listener, |connection| drop(connection.set_nodelay(true)));
        let routers = routers.clone();
        let latest = move |request: Request| routers(side).call(request);
        axum::serve(listener, latest.into_make_service_with_connect_info::<SocketAddr>()).into_future()
    };
    tokio::try_join!(serve(listeners.pages, Side::Pages), serve(listeners.replay, Side::Replay)).map(drop)
}
