//! A payload that is sent as it was captured. Each chunk is read when the reader has taken the one before, so a paused
//! download holds no thread.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use tokio::sync::Semaphore;

use crate::server::exchange::Footprint;

/// Most payloads are smaller, and go out with their heads in one write.
pub const CHUNK_BYTES: u64 = 128 << 10;
/// A chunk, the rest of the one before, and the buffers of the WARC's reader.
const FOOTPRINT: usize = 320 << 10;
/// Another program's record can be entered only at its start. The bytes before a range are skipped in steps, so that
/// this can be cancelled.
const SEEK_STEP_BYTES: u64 = 4 << 20;

/// Downloads take these in rotation, a chunk at a time.
static READING: Semaphore = Semaphore::const_new(8);
/// Separate permits, so that seeks in long videos slow no other download.
static SEEKING: Semaphore = Semaphore::const_new(2);

struct Download {
    payload: Box<dyn Read + Send>,
    to_skip: u64,
    to_send: u64,
    /// For the log.
    url: Arc<str>,
}

/// A response whose body is that part of the payload. This blocks for no more than one chunk.
pub fn response(url: Arc<str>, payload: Box<dyn Read + Send>, part: Range<u64>) -> io::Result<Response> {
    let mut download = Download { payload, to_skip: part.start, to_send: part.end - part.start, url };
    let mut first = Bytes::new();
    if part.start <= CHUNK_BYTES {
        download.skip()?;
        first = download.read()?;
    }
    if download.to_send == 0 {
        return Ok(Body::from(first).into_response());
    }
    let rest = stream::try_unfold(download, Download::next);
    let chunks = futures_util::StreamExt::chain(stream::iter([Ok(first)]), rest);
    Ok((Extension(Footprint(FOOTPRINT)), Body::from_stream(chunks)).into_response())
}

impl Download {
    async fn next(mut self) -> io::Result<Option<(Bytes, Self)>> {
        if self.to_send == 0 {
            return Ok(None);
        }
        while self.to_skip > 0 {
            ((), self) = self.with_permit(&SEEKING, Self::skip).await?;
        }
        self.with_permit(&READING, Self::read).await.map(Some)
    }

    async fn with_permit<T: Send + 'static>(
        mut self,
        permits: &'static Semaphore,
        step: fn(&mut Self) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let permit = permits.acquire().await.map_err(io::Error::other)?;
        let work = move || {
            let (done, _) = (step(&mut self), permit);
            done.inspect_err(|error| tracing::error!("the capture of {} cannot be read to its end: {error}", self.url))
                .map(|done| (done, self))
        };
        tokio::task::spawn_blocking(work).await?
    }

    fn skip(&mut self) -> io::Result<()> {
        let step = self.to_skip.min(SEEK_STEP_BYTES);
        self.to_skip -= step;
        io::copy(&mut self.payload.by_ref().take(step), &mut io::sink()).map(drop)
    }

    fn read(&mut self) -> io::Result<Bytes> {
        let mut chunk = vec![0; self.to_send.min(CHUNK_BYTES) as usize];
        self.payload.read_exact(&mut chunk)?;
        self.to_send -= chunk.len() as u64;
        Ok(chunk.into())
    }
}
