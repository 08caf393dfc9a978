//! Rate limits on password attempts, for each account name and for each client address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use yearbook_archive::access::secrets::hash_of;

use crate::server::peer::Client;

/// The burst of attempts that is allowed, and the interval at which one more is allowed after that.
const FOR_A_NAME_AT_AN_ADDRESS: (u32, Duration) = (5, Duration::from_secs(60));
/// These are more than one address can use up, so that it cannot lock someone else out.
const FOR_A_NAME: (u32, Duration) = (30, Duration::from_secs(20));
const FOR_AN_ADDRESS: (u32, Duration) = (30, Duration::from_secs(10));

/// For each key, when its burst will be fully available again.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<String, Instant>>);

impl Throttle {
    /// Counts an attempt, or returns how long it is until the next is allowed.
    pub fn acquire(&self, name: &str, address: IpAddr) -> Result<(), Duration> {
        let (mut all, now) = (self.0.lock(), Instant::now());
        all.retain(|_, refilled_at| *refilled_at > now);
        let limits = keys(name, address);
        let wait = |(key, (attempts, pause)): &(String, (u32, Duration))| {
            all.get(key)
                .map_or(Duration::ZERO, |refilled_at| (*refilled_at - now).saturating_sub(*pause * (attempts - 1)))
        };
        if let Some(wait) = limits.iter().map(wait).max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        limits.into_iter().for_each(|(key, (_, pause))| *all.entry(key).or_insert(now) += pause);
        Ok(())
    }

    /// Uncounts an attempt that had the right password.
    pub fn refund(&self, name: &str, address: IpAddr) {
        for (key, (_, pause)) in keys(name, address) {
            self.0.lock().entry(key).and_modify(|refilled_at| *refilled_at -= pause);
        }
    }
}

fn keys(name: &str, address: IpAddr) -> [(String, (u32, Duration)); 3] {
    let network = Client::from(address).to_string();
    [(hash_of(name) + &network, FOR_A_NAME_AT_AN_ADDRESS), (hash_of(name), FOR_A_NAME), (network, FOR_AN_ADDRESS)]
}
