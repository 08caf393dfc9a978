//! A seed without a scheme has several addresses: https before http, and the name before its `www`.

use std::collections::HashMap;

use url::Url;

use crate::error::Result;
use crate::frontier::Frontier;
use crate::model::candidate::origin_of;
use crate::model::seeds::SeedList;

/// The seeds that have no scheme, and so have several addresses to try.
#[derive(Default)]
pub struct FallbackAddresses<'a> {
    /// Each address with the one to try after it.
    by_origin: HashMap<&'a str, Vec<&'a [Url]>>,
    /// All addresses of the seeds that have this one.
    by_address: HashMap<&'a Url, Vec<&'a Url>>,
}

impl<'a> FallbackAddresses<'a> {
    pub fn of(list: &'a SeedList) -> Self {
        let mut fallbacks = Self::default();
        for (_, addresses) in list.seeds().filter(|(_, addresses)| addresses.len() > 1) {
            addresses
                .windows(2)
                .for_each(|pair| fallbacks.by_origin.entry(origin_of(&pair[0])).or_default().push(pair));
            addresses.iter().for_each(|address| fallbacks.by_address.entry(address).or_default().extend(addresses));
        }
        fallbacks
    }

    /// The next address of each seed that has no scheme, and is still to be fetched from an origin that is down.
    pub fn next_addresses(&self, origin: &str, frontier: &Frontier) -> Result<Vec<Url>> {
        let mut next = Vec::new();
        for pair in self.by_origin.get(origin).into_iter().flatten() {
            if frontier.url_status(&pair[0])?.is_some_and(|known| known.status.is_none()) {
                next.push(pair[1].clone());
            }
        }
        Ok(next)
    }

    /// Whether a URL was only a guess at a seed's address, and another guess has answered without leading back to it.
    pub fn responded_elsewhere(&self, guess: &Url, frontier: &Frontier) -> Result<bool> {
        let mut responded = false;
        for address in self.by_address.get(guess).into_iter().flatten() {
            let Some(known) = frontier.url_status(address)? else { continue };
            if known.redirect.as_ref() == Some(guess) {
                return Ok(false);
            }
            responded |= known.status > Some(0);
        }
        Ok(responded)
    }
}
