//! How the seeds fare in a crawl: which address to try next, and why one was not captured.

use std::collections::HashMap;

use url::Url;

use super::summary::SeedOutcome;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::Fate;
use crate::model::candidate::origin_of;
use crate::model::outcome::Cause;
use crate::model::seeds::SeedList;
use crate::scope::Scope;

/// The seeds that have no scheme, and so have several addresses to try.
#[derive(Default)]
pub(crate) struct Guesses<'a> {
    /// Each address with the one to try after it.
    by_origin: HashMap<&'a str, Vec<&'a [Url]>>,
    /// All addresses of the seeds that have this one.
    by_address: HashMap<&'a Url, Vec<&'a Url>>,
}

impl<'a> Guesses<'a> {
    pub(crate) fn of(list: &'a SeedList) -> Self {
        let mut guesses = Self::default();
        for (_, addresses) in list.seeds().filter(|(_, addresses)| addresses.len() > 1) {
            addresses.windows(2).for_each(|pair| guesses.by_origin.entry(origin_of(&pair[0])).or_default().push(pair));
            addresses.iter().for_each(|address| guesses.by_address.entry(address).or_default().extend(addresses));
        }
        guesses
    }

    /// The next address of each seed that has no scheme, and is still to be fetched from an origin that is down.
    pub(crate) fn next_addresses(&self, origin: &str, frontier: &Frontier) -> Result<Vec<Url>> {
        let mut next = Vec::new();
        for pair in self.by_origin.get(origin).into_iter().flatten() {
            if frontier.fate(&pair[0])?.is_some_and(|fate| fate.status.is_none()) {
                next.push(pair[1].clone());
            }
        }
        Ok(next)
    }

    /// Whether a URL was only a guess at a seed's address, and another guess has answered without leading back to it.
    pub(crate) fn answered_elsewhere(&self, guess: &Url, frontier: &Frontier) -> Result<bool> {
        let mut answered = false;
        for address in self.by_address.get(guess).into_iter().flatten() {
            let Some(fate) = frontier.fate(address)? else { continue };
            if fate.redirect.as_ref() == Some(guess) {
                return Ok(false);
            }
            answered |= fate.status > Some(0);
        }
        Ok(answered)
    }
}

impl SeedList {
    pub(crate) fn outcomes(&self, frontier: &Frontier, scope: &Scope) -> Result<Vec<SeedOutcome>> {
        let outcome = |(line, addresses): (&str, &[Url])| {
            let mut problems = Vec::new();
            for address in addresses {
                if let Some(fate) = frontier.fate(address)?.filter(|fate| fate.status.is_some()) {
                    problems.push((fate.status > Some(0), problem(address, frontier, scope)?));
                }
            }
            // Of the addresses that a bare host was tried at, one that answered has the most to say.
            let telling = problems.into_iter().min_by_key(|(answered, problem)| (problem.is_some(), !answered));
            Ok(SeedOutcome {
                seed: line.into(),
                problem: telling.map_or(Some("it was not reached".into()), |(_, problem)| problem),
            })
        };
        self.seeds().map(outcome).collect()
    }
}

/// Follows a seed's redirects to their end.
fn problem(seed: &Url, frontier: &Frontier, scope: &Scope) -> Result<Option<String>> {
    let mut path = vec![seed.clone()];
    loop {
        let url = &path[path.len() - 1];
        let lead = if url == seed { String::new() } else { format!("it redirects to {url}, and ") };
        let Some(Fate { status: Some(status), reason, redirect, .. }) = frontier.fate(url)? else {
            return Ok(Some(format!("{lead}that was not reached")));
        };
        return Ok(match (status, redirect) {
            (_, Some(target)) if path.contains(&target) => Some("it redirects in a circle".into()),
            (_, Some(target)) => {
                path.push(target);
                continue;
            }
            (200..400, None) => None,
            (400.., None) => Some(format!("{lead}the server answers {status}")),
            _ if status == Cause::OutOfScope.code() && !scope.contains(url) => {
                Some(format!("it redirects out of scope; add {url} as a seed to archive that"))
            }
            _ => Some(format!("{lead}{}", reason.unwrap_or_default())),
        });
    }
}
