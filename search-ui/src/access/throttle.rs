//! Slows the guessing of passwords, for each name and for each address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::secrets::hash_of;
use crate::server::peer::Client;

/// So many tries at once, and then one for each pause.
const FOR_A_NAME_AT_AN_ADDRESS: (u32, Duration) = (5, Duration::from_secs(60));
/// These are more than one address can use up, so that it cannot keep someone else out.
const FOR_A_NAME: (u32, Duration) = (30, Duration::from_secs(20));
const FOR_AN_ADDRESS: (u32, Duration) = (30, Duration::from_secs(10));

/// For each, when all its tries will be back.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<String, Instant>>);

impl Throttle {
    /// Takes a try, or tells how long it is until the next.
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

    /// For a try that was right.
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
