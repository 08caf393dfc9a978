//! Lets blocking code write a response as a stream, so that no large capture is ever held in memory.

use std::io::{self, Write};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;

use crate::problem::Problem;

/// Most bodies are smaller, and go out with their heads in one write.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 1;

pub struct Responder {
    response: Option<oneshot::Sender<Response>>,
    /// Until the first chunk is full.
    head: Option<(StatusCode, HeaderMap)>,
    chunk: Vec<u8>,
    chunks: Option<mpsc::Sender<io::Result<Bytes>>>,
}

/// Runs `work` off the async threads, and gives the response as soon as it is whole or a chunk is full. A problem
/// within the body breaks the connection, so that a damaged capture is never taken for a whole one.
pub async fn respond(
    work: impl FnOnce(&mut Responder) -> Result<(), Problem> + Send + 'static,
) -> Result<Response, Problem> {
    let (sender, response) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let mut responder = Responder { response: Some(sender), head: None, chunk: Vec::new(), chunks: None };
        let outcome = work(&mut responder);
        responder.finish(outcome);
    });
    response.await.map_err(Problem::internal)
}

impl Responder {
    pub fn whole(&mut self, response: Response) {
        // The reader may have gone.
        drop(self.response.take().map(|sender| sender.send(response)));
    }

    /// Writing the body fails with `BrokenPipe` once the reader has gone.
    pub fn stream(&mut self, status: StatusCode, headers: HeaderMap) -> impl Write {
        self.head = Some((status, headers));
        Chunks(self)
    }

    fn finish(mut self, outcome: Result<(), Problem>) {
        // What came before a fault is still worth seeing.
        if outcome.is_err() && !self.chunk.is_empty() {
            drop(self.send_chunk());
        }
        let rest = Bytes::from(std::mem::take(&mut self.chunk));
        match (outcome, self.chunks.take(), self.head.take()) {
            (Ok(()), Some(chunks), _) => drop(chunks.blocking_send(Ok(rest))),
            (Ok(()), None, Some((status, headers))) => self.whole((status, headers, Body::from(rest)).into_response()),
            (Ok(()), None, None) => {}
            (Err(problem), Some(chunks), _) => drop(chunks.blocking_send(Err(io::Error::other(problem.detail)))),
            (Err(problem), None, _) => self.whole(problem.into_response()),
        }
    }

    fn send_chunk(&mut self) -> io::Result<()> {
        if let Some((status, headers)) = self.head.take() {
            let (chunks, body) = mpsc::channel(CHUNKS_AHEAD);
            self.whole((status, headers, Body::from_stream(ReceiverStream::new(body))).into_response());
            self.chunks = Some(chunks);
        }
        let chunk = std::mem::replace(&mut self.chunk, Vec::with_capacity(CHUNK_BYTES));
        let sent = self.chunks.as_ref().and_then(|chunks| chunks.blocking_send(Ok(chunk.into())).ok());
        sent.ok_or(io::ErrorKind::BrokenPipe.into())
    }
}

struct Chunks<'a>(&'a mut Responder);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.chunk.len() == CHUNK_BYTES {
            self.0.send_chunk()?;
        }
        let count = bytes.len().min(CHUNK_BYTES - self.0.chunk.len());
        self.0.chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
