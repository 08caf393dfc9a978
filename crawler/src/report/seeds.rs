//! Which seeds a crawl captured, and why it did not capture the others.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::UrlStatus;
use crate::model::outcome::Cause;
use crate::model::seeds::SeedList;
use crate::scope::Scope;

/// What came of one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedOutcome {
    /// Its line in the seed list.
    pub seed: String,
    /// Why the seed was not captured. `None` if it was.
    pub problem: Option<String>,
}

impl SeedList {
    pub(crate) fn outcomes(&self, frontier: &Frontier, scope: &Scope) -> Result<Vec<SeedOutcome>> {
        let outcome = |(line, addresses): (&str, &[Url])| {
            let mut problems = Vec::new();
            for address in addresses {
                if let Some(known) = frontier.url_status(address)?.filter(|known| known.status.is_some()) {
                    problems.push((known.status > Some(0), problem(address, frontier, scope)?));
                }
            }
            // Of the addresses that a bare host was tried at, one that answered has the most to say.
            let significant = problems.into_iter().min_by_key(|(responded, problem)| (problem.is_some(), !responded));
            Ok(SeedOutcome {
                seed: line.into(),
                problem: significant.map_or(Some("it was not reached".into()), |(_, problem)| problem),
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
        let Some(UrlStatus { status: Some(status), reason, redirect, .. }) = frontier.url_status(url)? else {
            return Ok(Some(format!("{lead}that was not reached")));
        };
        return Ok(match (status, redirect) {
            (_, Some(target)) if path.contains(&target) => Some("it redirects in a loop".into()),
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
