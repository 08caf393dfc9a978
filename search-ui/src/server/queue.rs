//! A bounded, fair queue for one kind of blocking work.
//!
//! A request waits here without a thread. Clients are served round-robin, and none gets all permits if there are
//! several, so that another client's request can start at once.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::peer::Client;
use crate::http::error::HttpError;

/// Between the niceness of searches and that of crawls.
const BACKGROUND_NICENESS: i32 = 5;
/// Responses that have given up their permit to wait for a slow reader. The memory for transfers admits no more.
const MAX_SLOW_STREAMS: usize = 16;

/// The permits for one kind of work, and the requests that wait for them.
pub struct Queue {
    at_once: usize,
    max_waiting: usize,
    max_wait: Duration,
    /// `None` for work that runs on the server's common blocking threads.
    niceness: Option<i32>,
    max_threads: usize,
    threads: OnceLock<std::io::Result<Runtime>>,
    state: Mutex<State>,
}

struct State {
    clients: BTreeMap<Client, Share>,
    running: usize,
    waiting: usize,
    /// Counts requests and permits, to put them in order.
    clock: u64,
}

#[derive(Default)]
struct Share {
    running: usize,
    /// When it last got a permit, or else when it arrived.
    last_served: u64,
    /// By their tickets. Each is signalled when its permit is granted, and dropped if it is evicted.
    waiting: VecDeque<(u64, oneshot::Sender<()>)>,
}

/// A position in a queue, and then the right to run. Dropping it gives up either.
pub struct Permit {
    queue: &'static Queue,
    client: Client,
    ticket: u64,
    signal: oneshot::Receiver<()>,
    is_granted: bool,
}

impl Queue {
    /// With the number that run at once, the number that may wait, and the seconds that they may wait.
    pub const fn new(at_once: usize, max_waiting: usize, seconds: u64) -> Self {
        Self {
            at_once,
            max_waiting,
            max_wait: Duration::from_secs(seconds),
            niceness: None,
            max_threads: at_once,
            threads: OnceLock::new(),
            state: Mutex::new(State { clients: BTreeMap::new(), running: 0, waiting: 0, clock: 0 }),
        }
    }

    /// For work that takes much memory: the allocator keeps megabytes for each thread that has done it.
    pub const fn on_own_threads(mut self) -> Self {
        self.niceness = Some(0);
        self
    }

    /// On its own threads, which give way to those of searches and replay.
    pub const fn in_the_background(mut self) -> Self {
        self.niceness = Some(BACKGROUND_NICENESS);
        self
    }

    /// For work that may give up its permit and keep its thread, to wait for a slow reader.
    pub const fn streaming(mut self) -> Self {
        self.max_threads += MAX_SLOW_STREAMS;
        self
    }

    /// Waits for a permit, and runs `work` off the async threads. The work holds the permit until it ends, even if its
    /// reader disconnects.
    pub async fn run<T: Send + 'static>(
        &'static self,
        client: Client,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, HttpError> {
        self.start(client, move |permit| (work(), permit).0).await?.await.map_err(HttpError::internal)
    }

    /// Waits for a permit, and starts `work` with it. Fails with 429 or 503 if the queue is full or the wait too long.
    pub async fn start<T: Send + 'static>(
        &'static self,
        client: Client,
        work: impl FnOnce(Permit) -> T + Send + 'static,
    ) -> Result<JoinHandle<T>, HttpError> {
        let permit = self.join(client)?.acquire().await?;
        let Some(niceness) = self.niceness else { return Ok(tokio::task::spawn_blocking(move || work(permit))) };
        let threads = self.threads.get_or_init(|| {
            // On Linux each thread has a priority of its own. Keeping the old one does no harm.
            let give_way = move || _ = rustix::process::nice(niceness);
            Builder::new_current_thread().max_blocking_threads(self.max_threads).on_thread_start(give_way).build()
        });
        Ok(threads.as_ref().map_err(HttpError::internal)?.spawn_blocking(move || {
            let done = work(permit);
            // Or the server's memory would be the sum of each thread's largest piece of work.
            if niceness > 0 {
                mimalloc::collect(true);
            }
            done
        }))
    }

    fn join(&'static self, client: Client) -> Result<Permit, HttpError> {
        let mut state = self.state.lock();
        if state.waiting >= self.max_waiting {
            let its_waiting = state.clients.get(&client).map_or(0, |share| share.waiting.len());
            let longest = state.clients.values_mut().max_by_key(|share| share.waiting.len());
            match longest.filter(|longest| longest.waiting.len() > its_waiting + 1) {
                Some(longest) => drop(longest.waiting.pop_back()),
                None if its_waiting > self.max_waiting / 2 => return Err(too_many()),
                None => return Err(HttpError::busy()),
            }
            state.waiting -= 1;
        }
        state.clock += 1;
        state.waiting += 1;
        let (ticket, (sender, signal)) = (state.clock, oneshot::channel());
        let share = state.clients.entry(client).or_insert_with(|| Share { last_served: ticket, ..Share::default() });
        share.waiting.push_back((ticket, sender));
        self.hand_out(&mut state);
        Ok(Permit { queue: self, client, ticket, signal, is_granted: false })
    }

    fn hand_out(&self, state: &mut State) {
        let for_one_client = (self.at_once * 3 / 4).max(1);
        while state.running < self.at_once {
            let able = state.clients.values_mut().filter(|share| share.running < for_one_client);
            let next = able.filter(|share| !share.waiting.is_empty()).min_by_key(|share| share.last_served);
            let Some(share) = next else { return };
            state.clock += 1;
            (share.running, share.last_served) = (share.running + 1, state.clock);
            (state.running, state.waiting) = (state.running + 1, state.waiting - 1);
            // A permit removes itself from the queue before it drops its end of the channel.
            _ = share.waiting.pop_front().map(|(_, signal)| signal.send(()));
        }
    }
}

fn too_many() -> HttpError {
    let advice = "Too many requests of this kind from your network address are waiting. Send fewer at a time, and try again soon.";
    HttpError::new(StatusCode::TOO_MANY_REQUESTS, "Too many requests", advice)
}

impl Permit {
    async fn acquire(mut self) -> Result<Self, HttpError> {
        match tokio::time::timeout(self.queue.max_wait, &mut self.signal).await {
            Ok(Ok(())) => {
                self.is_granted = true;
                Ok(self)
            }
            Ok(Err(_)) => Err(too_many()),
            Err(_) => Err(HttpError::busy()),
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let state = &mut *self.queue.state.lock();
        let Some(share) = state.clients.get_mut(&self.client) else { return };
        if self.is_granted || self.signal.try_recv().is_ok() {
            share.running -= 1;
            state.running -= 1;
        } else if let Ok(index) = share.waiting.binary_search_by_key(&self.ticket, |(ticket, _)| *ticket) {
            share.waiting.remove(index);
            state.waiting -= 1;
        }
        if share.running == 0 && share.waiting.is_empty() {
            state.clients.remove(&self.client);
        }
        self.queue.hand_out(state);
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    fn join(queue: &'static Queue, client: u8) -> Result<Permit, StatusCode> {
        queue.join(IpAddr::from([10, 0, 0, client]).into()).map_err(|error| error.status)
    }

    fn runs(permit: &Permit) -> bool {
        !permit.signal.is_empty()
    }

    #[test]
    fn one_client_leaves_a_turn_for_others_and_rotates_with_them() {
        static QUEUE: Queue = Queue::new(2, 8, 1);
        let [a1, a2, a3, b, c] = [1, 1, 1, 2, 3].map(|client| join(&QUEUE, client).unwrap());
        assert_eq!([&a1, &a2, &b, &c].map(runs), [true, false, true, false]);
        drop(a1);
        assert_eq!([&a2, &c].map(runs), [true, false]);
        drop(a2);
        assert_eq!([&a3, &c].map(runs), [false, true]);
        drop((a3, b, c));
        let state = QUEUE.state.lock();
        assert_eq!((state.running, state.waiting, state.clients.len()), (0, 0, 0));
    }

    #[tokio::test]
    async fn a_full_queue_turns_away_the_client_that_fills_it() {
        static QUEUE: Queue = Queue::new(1, 3, 0);
        let [_running, _first, _second, last] = [1; 4].map(|client| join(&QUEUE, client).unwrap());
        assert_eq!(join(&QUEUE, 1).err(), Some(StatusCode::TOO_MANY_REQUESTS));
        let (other, _third_party) = (join(&QUEUE, 2).unwrap(), join(&QUEUE, 3).unwrap());
        assert_eq!(last.acquire().await.err().map(|error| error.status), Some(StatusCode::TOO_MANY_REQUESTS));
        assert_eq!(join(&QUEUE, 4).err(), Some(StatusCode::SERVICE_UNAVAILABLE));
        assert_eq!(other.acquire().await.err().map(|error| error.status), Some(StatusCode::SERVICE_UNAVAILABLE));
        assert!(join(&QUEUE, 4).is_ok());
    }
}
