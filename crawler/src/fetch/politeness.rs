//! Politeness: the limits that every request of every crawl waits for.
//!
//! A host has one request at a time, with a delay after each. A server address has a few at a time, however many hosts
//! it carries. The governor crate spaces the starts for both.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::model::host_policy::HostPolicy;

/// Bounds the sockets and spooled bodies of the whole process.
const MAX_FETCHES: usize = 128;
/// Each connection to an address may start this many requests in one `min_delay`.
const STARTS_PER_CONNECTION: u32 = 10;
/// The most that overload adds to a delay. Beyond it, retries and outages take over.
const MAX_BACK_OFF: Duration = Duration::from_secs(5 * 60);
/// Each step about doubles the back-off. The limit lets a host recover within 5 good responses.
const MAX_OVERLOAD: u32 = 5;
/// Bandwidth is counted in these.
const UNIT_BYTES: u64 = 1024;
/// A longer `Retry-After` is cut to this, so that one response cannot stop a host for the whole crawl.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// An address, and how many connections to it are allowed.
type AddressKey = (Option<IpAddr>, usize);

pub struct Politeness {
    hosts: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Host>>>>,
    addresses: Mutex<HashMap<AddressKey, Arc<Address>>>,
    fetches: Arc<Semaphore>,
    /// By their rate. Crawls with the same cap share it.
    bandwidths: Mutex<HashMap<u64, Arc<DefaultDirectRateLimiter>>>,
}

#[derive(Default)]
struct Host {
    pace: Pace,
    /// When the last fetch ended, and how long it took.
    last: Option<(Instant, Duration)>,
    /// What the host asked for with `Retry-After`.
    retry_after: Duration,
    /// Rises with each response that says the server is overloaded, and falls with each other.
    overload: u32,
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

/// Permission for one request. The host's delay begins when this is dropped.
pub struct HostPermit {
    host: OwnedMutexGuard<Host>,
    began: Instant,
    _connection: OwnedSemaphorePermit,
}

/// Counts against the bound on fetches for as long as it is held.
pub struct FetchPermit(#[expect(dead_code, reason = "held for its drop")] OwnedSemaphorePermit);

impl Default for Politeness {
    fn default() -> Self {
        Self {
            hosts: Mutex::default(),
            addresses: Mutex::default(),
            fetches: Arc::new(Semaphore::new(MAX_FETCHES)),
            bandwidths: Mutex::default(),
        }
    }
}

impl Politeness {
    /// Waits until this many more bytes fit under a cap, in bytes a second.
    pub async fn throttle(&self, cap: u64, bytes: usize) {
        // A twentieth of a second's worth may come at once, so that the timer's tick does not lower a high cap.
        let burst = NonZeroU32::new((cap / UNIT_BYTES / 20).min(1 << 20) as u32).unwrap_or(NonZeroU32::MIN);
        let Some(quota) = Quota::with_period(Duration::from_secs_f64(UNIT_BYTES as f64 / cap as f64)) else { return };
        let limiter = self
            .bandwidths
            .lock()
            .entry(cap)
            .or_insert_with(|| RateLimiter::direct(quota.allow_burst(burst)).into())
            .clone();
        let mut units = (bytes as u64).div_ceil(UNIT_BYTES) as u32;
        while let Some(part) = NonZeroU32::new(units.min(burst.get())) {
            limiter.until_n_ready(part).await.expect("no more than the burst is asked for");
            units -= part.get();
        }
    }

    /// `address` is unknown where a proxy resolves the name.
    pub async fn enter(
        &self,
        name: &str,
        address: Option<IpAddr>,
        policy: &HostPolicy,
        crawl_delay: Duration,
        connections: usize,
    ) -> (HostPermit, FetchPermit) {
        let host = self.hosts.lock().entry(name.trim_end_matches('.').into()).or_default().clone();
        let mut host = host.lock_owned().await;
        if let Some((ended, took)) = host.last {
            let back_off = policy.min_delay.max(policy.retry_delay / 32) * ((1 << host.overload) - 1);
            let delay = (policy.delay_after(took) + back_off.min(MAX_BACK_OFF)).max(crawl_delay).max(host.retry_after);
            // The timer's tick is a millisecond, which would be most of a fetch on a fast network.
            if ended.elapsed() < delay {
                sleep_until(ended + delay).await;
            }
        }
        host.pace.wait(policy.min_delay).await;

        let new_address =
            || Arc::new(Address { pace: Default::default(), connections: Arc::new(Semaphore::new(connections)) });
        let address = self
            .addresses
            .lock()
            .entry((address.map(|address| address.to_canonical()), connections))
            .or_insert_with(new_address)
            .clone();
        let connection = address.connections.clone().acquire_owned().await.expect("the semaphore is never closed");
        address.pace.lock().await.wait(policy.min_delay / (STARTS_PER_CONNECTION * connections as u32)).await;
        let permit = FetchPermit(self.fetches.clone().acquire_owned().await.expect("the semaphore is never closed"));
        host.retry_after = Duration::ZERO;
        (HostPermit { host, began: Instant::now(), _connection: connection }, permit)
    }
}

impl HostPermit {
    /// Takes note of the response's status, and of any `Retry-After`. Both bear on the whole host.
    pub fn responded(&mut self, status: u16, retry_after: Option<Duration>) {
        self.host.retry_after = retry_after.unwrap_or_default().min(MAX_RETRY_AFTER);
        let overloaded = matches!(status, 429 | 502..=504);
        self.host.overload =
            if overloaded { (self.host.overload + 1).min(MAX_OVERLOAD) } else { self.host.overload.saturating_sub(1) };
    }

    /// Subtracts the time that the bandwidth limit added from the length of the fetch. The server was not slow.
    pub fn discount(&mut self, throttled: Duration) {
        self.began += throttled;
    }
}

impl Drop for HostPermit {
    fn drop(&mut self) {
        self.host.last = Some((Instant::now(), self.began.elapsed()));
    }
}
