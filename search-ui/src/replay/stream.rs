//! Lets blocking code write a response as a stream, so that no capture is ever held in memory.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;

use crate::problem::Problem;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;

pub struct Responder {
    head: Option<oneshot::Sender<Response>>,
    chunks: Option<mpsc::Sender<io::Result<Bytes>>>,
}

/// Runs `work` off the async threads, and gives the response as soon as its head is known. A problem after that
/// breaks the connection, so that a damaged capture is never taken for a whole one.
pub async fn respond(
    work: impl FnOnce(&mut Responder) -> Result<(), Problem> + Send + 'static,
) -> Result<Response, Problem> {
    let (head, response) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let mut responder = Responder { head: Some(head), chunks: None };
        match (work(&mut responder), &responder.chunks) {
            (Ok(()), _) => {}
            (Err(problem), Some(chunks)) => drop(chunks.blocking_send(Err(io::Error::other(problem.detail)))),
            (Err(problem), None) => responder.whole(problem.into_response()),
        }
    });
    response.await.map_err(Problem::internal)
}

impl Responder {
    pub fn whole(&mut self, response: Response) {
        // The reader may have gone.
        drop(self.head.take().map(|head| head.send(response)));
    }

    /// Sends the head. Writing the body fails with `BrokenPipe` once the reader has gone.
    pub fn stream(&mut self, status: StatusCode, headers: HeaderMap) -> impl Write + use<> {
        let (chunks, body) = mpsc::channel(CHUNKS_AHEAD);
        self.whole((status, headers, Body::from_stream(ReceiverStream::new(body))).into_response());
        BufWriter::with_capacity(CHUNK_BYTES, Chunks(self.chunks.insert(chunks).clone()))
    }
}

struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
