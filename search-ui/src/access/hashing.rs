//! The bounded queue for work that hashes a password. Each hash takes 19 MB and a core.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::http::error::HttpError;

/// It is more than the throttle allows one address, so that one address cannot keep the others out.
const MAX_QUEUED: usize = 32;
const RETRY_AFTER_SECONDS: u64 = 5;

static QUEUE: Semaphore = Semaphore::const_new(MAX_QUEUED);
static RUNNING: Semaphore = Semaphore::const_new(2);

/// A slot in the queue.
pub struct Slot(SemaphorePermit<'static>);

/// Why a password was not accepted, in words for whoever typed it.
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
    retry_after: Option<u64>,
}

impl Refusal {
    /// One that waiting does not cure.
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), retry_after: None }
    }

    /// One that lasts so many seconds.
    pub fn for_now(status: StatusCode, why: &str, seconds: u64) -> Self {
        Self { status, message: format!("{why} Wait {seconds} seconds, and try again."), retry_after: Some(seconds) }
    }

    /// Responds with a page that shows it.
    pub fn respond(&self, page: impl IntoResponse) -> Response {
        (self.status, self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]), page).into_response()
    }
}

/// Refuses at once if the queue is full.
pub fn enqueue() -> Result<Slot, Refusal> {
    let why = "The server is checking too many passwords.";
    QUEUE
        .try_acquire()
        .map(Slot)
        .map_err(|_| Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, RETRY_AFTER_SECONDS))
}

impl Slot {
    /// Runs the work off the async threads, in its turn. Once begun, it keeps its slot though the client leaves.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, HttpError> {
        let turn = RUNNING.acquire().await.map_err(HttpError::internal)?;
        tokio::task::spawn_blocking(move || (work(), turn, self.0).0).await.map_err(HttpError::internal)
    }
}
