//! One request and its response, with the time and memory of both bodies counted against the connection.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use hyper::body::{Frame, Incoming, SizeHint};
use tokio_util::sync::CancellationToken;
use tower_service::Service as _;

use super::Peer;
use super::connections::{Connection, Memory};
use super::limits::SMALL_TRANSFER_BYTES;
use crate::http::error::HttpError;

/// The bytes of memory that a streamed response holds while it waits for its reader, as an extension of the response.
#[derive(Clone, Copy)]
pub struct Footprint(pub usize);

/// Routes a request. The response is 503 if there is no memory to receive the request or to send the response.
pub async fn handle(
    mut request: Request<Incoming>,
    mut router: Router,
    peer: Arc<Peer>,
) -> Result<Response<Sending>, Infallible> {
    let (connection, refused) = (peer.connection.clone(), CancellationToken::new());
    connection.note_responding();
    request.extensions_mut().insert(peer);
    let receiving = |body| Receiving { body, connection: connection.clone(), bytes: 0, refused: refused.clone() };
    let (response, memory) = measured(router.call(request.map(receiving)).await?).await;
    connection.note_responding();
    let has_room = !refused.is_cancelled() && connection.hold(memory, Instant::now());
    Ok(if has_room { response } else { HttpError::busy().as_text() }.map(|body| Sending { body, connection }))
}

async fn measured(response: Response) -> (Response, Memory) {
    if let Some(&Footprint(bytes)) = response.extensions().get() {
        return (response, Memory { bytes, address: None });
    }
    if response.body().size_hint().exact().is_none_or(|bytes| bytes <= SMALL_TRANSFER_BYTES as u64) {
        return (response, Memory::default());
    }
    // It is whole already, so this copies nothing.
    let (head, body) = response.into_parts();
    match axum::body::to_bytes(body, usize::MAX).await {
        Ok(whole) => {
            let memory = Memory { bytes: whole.len(), address: Some(whole.as_ptr().addr()) };
            (Response::from_parts(head, whole.into()), memory)
        }
        Err(error) => (HttpError::internal(error).as_text(), Memory::default()),
    }
}

/// The body of a request.
struct Receiving {
    body: Incoming,
    connection: Arc<Connection>,
    bytes: usize,
    /// It is cancelled if there is no memory for the rest.
    refused: CancellationToken,
}

impl HttpBody for Receiving {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let now = Instant::now();
        self.connection.note_receiving(0, now);
        let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(task)).transpose().map_err(io::Error::other)?
        else {
            self.connection.note_responding();
            return Poll::Ready(None);
        };
        let length = frame.data_ref().map_or(0, Bytes::len);
        self.bytes += length;
        self.connection.note_receiving(length, now);
        if self.bytes > SMALL_TRANSFER_BYTES && !self.connection.hold(Memory { bytes: self.bytes, address: None }, now)
        {
            self.refused.cancel();
            return Poll::Ready(Some(Err(io::ErrorKind::OutOfMemory.into())));
        }
        Poll::Ready(Some(Ok(frame)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// The body of a response. hyper drops it when it has taken the last of it.
pub struct Sending {
    body: Body,
    connection: Arc<Connection>,
}

impl HttpBody for Sending {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(task)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.connection.note_responded(Instant::now());
    }
}
