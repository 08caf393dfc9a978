//! Lets blocking code write a response of any length, without a slow reader keeping its permit.
//!
//! Most responses are made whole, and then wait for their readers with no thread. A longer one is streamed by its
//! thread, which gives up its permit once the reader has kept it waiting. The memory for transfers bounds how many do
//! that.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use super::exchange::Footprint;
use super::peer::Client;
use crate::http::error::HttpError;
use crate::server::queue::{Permit, Queue};

/// A response up to this size is made whole before any of it is sent.
const WHOLE_BYTES: usize = 8 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// What a streaming thread is taken to hold, apart from the response's first part.
const THREAD_BYTES: usize = 8 << 20;
/// How long in all a stream may wait for its reader and keep its permit.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// Takes a response from blocking code.
pub struct Responder {
    response: Option<oneshot::Sender<Result<Response, HttpError>>>,
    /// Until the first chunk is full.
    head: Option<(StatusCode, HeaderMap)>,
    chunk: Vec<u8>,
    chunks: Option<mpsc::Sender<io::Result<Bytes>>>,
    footprint: usize,
    permit: Option<Permit>,
    waited: Duration,
    runtime: Handle,
}

/// Waits for a permit, runs `work`, and returns the response as soon as it is complete or must be streamed. An error
/// within the body aborts the connection, so that a damaged capture never looks complete.
pub async fn respond(
    queue: &'static Queue,
    client: Client,
    work: impl FnOnce(&mut Responder) -> Result<(), HttpError> + Send + 'static,
) -> Result<Response, HttpError> {
    let ((sender, response), runtime) = (oneshot::channel(), Handle::current());
    let respond = move |permit| {
        let mut responder = Responder {
            response: Some(sender),
            head: None,
            chunk: Vec::new(),
            chunks: None,
            footprint: WHOLE_BYTES + THREAD_BYTES,
            permit: Some(permit),
            waited: Duration::ZERO,
            runtime,
        };
        let outcome = work(&mut responder);
        responder.finish(outcome);
    };
    queue.start(client, respond).await?;
    response.await.map_err(HttpError::internal)?
}

impl Responder {
    /// Sends a response that no longer needs this thread.
    pub fn whole(&mut self, response: Response) {
        self.deliver(Ok(response));
    }

    /// Writing the body fails with `BrokenPipe` once the reader has gone.
    pub fn stream(&mut self, status: StatusCode, headers: HeaderMap) -> Chunks<'_> {
        self.head = Some((status, headers));
        Chunks(self)
    }

    /// Declares more memory that the work holds while it streams.
    pub fn holding(&mut self, bytes: usize) -> &mut Self {
        self.footprint += bytes;
        self
    }

    /// For work that can go on for long without writing.
    pub fn is_abandoned(&self) -> bool {
        self.response.as_ref().is_some_and(oneshot::Sender::is_closed)
            || self.chunks.as_ref().is_some_and(mpsc::Sender::is_closed)
    }

    fn deliver(&mut self, result: Result<Response, HttpError>) {
        // The reader may have gone.
        drop(self.response.take().map(|sender| sender.send(result)));
    }

    fn finish(mut self, outcome: Result<(), HttpError>) {
        // What came before damage is still worth seeing. What a busy server could not finish is requested again.
        if outcome.as_ref().is_err_and(|error| !error.is_temporary()) && !self.chunk.is_empty() {
            drop(self.send_chunk());
        }
        let rest = Bytes::from(std::mem::take(&mut self.chunk));
        match (outcome, self.chunks.is_some(), self.head.take()) {
            (Ok(()), true, _) => drop(self.send(Ok(rest))),
            (Ok(()), false, Some((status, headers))) => self.whole((status, headers, Body::from(rest)).into_response()),
            (Ok(()), false, None) => {}
            (Err(error), true, _) => drop(self.send(Err(io::Error::other(error.detail)))),
            (Err(error), false, _) => self.deliver(Err(error)),
        }
    }

    fn send_chunk(&mut self) -> io::Result<()> {
        if let Some((status, headers)) = self.head.take() {
            let (chunks, mut body) = mpsc::channel(1);
            let (footprint, body) = (
                Extension(Footprint(self.footprint)),
                Body::from_stream(futures_util::stream::poll_fn(move |context| body.poll_recv(context))),
            );
            self.whole((status, headers, footprint, body).into_response());
            self.chunks = Some(chunks);
        }
        let chunk = std::mem::replace(&mut self.chunk, Vec::with_capacity(CHUNK_BYTES));
        self.send(Ok(chunk.into()))
    }

    fn send(&mut self, chunk: io::Result<Bytes>) -> io::Result<()> {
        let (chunks, began) = (self.chunks.as_ref().ok_or(io::ErrorKind::BrokenPipe)?, Instant::now());
        let (max_wait, permit) = (MAX_WAIT.saturating_sub(self.waited), &mut self.permit);
        let room = self.runtime.block_on(async {
            if permit.is_some() && tokio::time::timeout(max_wait, chunks.reserve()).await.is_err() {
                *permit = None;
            }
            chunks.reserve().await
        });
        self.waited += began.elapsed();
        room.map(|room| room.send(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

/// The body of a response, as it is written.
pub struct Chunks<'a>(&'a mut Responder);

impl Chunks<'_> {
    /// See [`Responder::is_abandoned`].
    pub fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }

    fn room(&self) -> usize {
        (if self.0.chunks.is_some() { CHUNK_BYTES } else { WHOLE_BYTES }) - self.0.chunk.len()
    }
}

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.room() == 0 {
            self.0.send_chunk()?;
        }
        let count = bytes.len().min(self.room());
        self.0.chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
