//! Politeness: the gate that every request of every crawl passes.
//!
//! A host has one request at a time, and rests after each. A server address has a few at a time, however many hosts
//! it carries. governor spaces the starts for both.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::policy::HostPolicy;

/// Bounds the sockets and spooled bodies of the whole process.
const MAX_FETCHES: usize = 128;
/// Each connection to an address may start this many requests in one `min_delay`.
const STARTS_PER_CONNECTION: u32 = 10;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub struct Gate {
    hosts: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Host>>>>,
    addresses: Mutex<HashMap<(IpAddr, usize), Arc<Address>>>,
    fetches: Arc<Semaphore>,
}

#[derive(Default)]
struct Host {
    pace: Pace,
    /// When the last fetch ended, and how long it took.
    last: Option<(Instant, Duration)>,
    /// What the host asked for with `Retry-After`.
    asked: Duration,
}

struct Address {
    pace: tokio::sync::Mutex<Pace>,
    connections: Arc<Semaphore>,
}

/// A rate limit that allows no burst, and follows the period of whichever crawl is asking.
#[derive(Default)]
struct Pace(Option<(Duration, DefaultDirectRateLimiter)>);

impl Pace {
    async fn wait(&mut self, period: Duration) {
        if self.0.as_ref().is_none_or(|(own, _)| *own != period) {
            self.0 = Quota::with_period(period).map(|quota| (period, RateLimiter::direct(quota)));
        }
        if let Some((_, limiter)) = &self.0 {
            limiter.until_ready().await;
        }
    }
}

/// Leave for one request. The host's rest begins when this is dropped.
pub struct Turn {
    host: OwnedMutexGuard<Host>,
    began: Instant,
    _connection: OwnedSemaphorePermit,
}

/// Counts against the bound on fetches for as long as it is held.
pub struct Slot(#[expect(dead_code, reason = "held for its drop")] OwnedSemaphorePermit);

impl Default for Gate {
    fn default() -> Self {
        Self { hosts: Mutex::default(), addresses: Mutex::default(), fetches: Arc::new(Semaphore::new(MAX_FETCHES)) }
    }
}

impl Gate {
    pub async fn enter(
        &self,
        name: &str,
        address: IpAddr,
        policy: &HostPolicy,
        crawl_delay: Duration,
        connections: usize,
    ) -> (Turn, Slot) {
        let host = self.hosts.lock().entry(name.trim_end_matches('.').into()).or_default().clone();
        let mut host = host.lock_owned().await;
        if let Some((ended, took)) = host.last {
            let rest = policy.rest_after(took).max(crawl_delay).max(host.asked);
            // The timer's tick is a millisecond, which would be most of a fetch on a fast network.
            if ended.elapsed() < rest {
                sleep_until(ended + rest).await;
            }
        }
        host.pace.wait(policy.min_delay).await;

        let new_address =
            || Arc::new(Address { pace: Default::default(), connections: Arc::new(Semaphore::new(connections)) });
        let address =
            self.addresses.lock().entry((address.to_canonical(), connections)).or_insert_with(new_address).clone();
        let connection = address.connections.clone().acquire_owned().await.expect("the semaphore is never closed");
        address.pace.lock().await.wait(policy.min_delay / (STARTS_PER_CONNECTION * connections as u32)).await;
        let slot = Slot(self.fetches.clone().acquire_owned().await.expect("the semaphore is never closed"));
        host.asked = Duration::ZERO;
        (Turn { host, began: Instant::now(), _connection: connection }, slot)
    }
}

impl Turn {
    /// Holds the whole host for as long as it asked.
    pub fn retry_after(&mut self, asked: Duration) {
        self.host.asked = asked.min(MAX_RETRY_AFTER);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.host.last = Some((Instant::now(), self.began.elapsed()));
    }
}
