//! Which seeds a crawl captured, and why it did not capture the others.

use serde::{Deserialize, Serialize};
use url::Url;
use yearbook_extract::interception::sign_in::is_sign_in_address;

use super::exclusions::{excludes_every_seed, exclusion_of};
use super::failures::{advice_for, advice_if_withheld};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::UrlStatus;
use crate::model::candidate::origin_of;
use crate::model::outcome::Cause;
use crate::model::plan::Plan;
use crate::scope::Scope;

/// The problem of a seed that the crawl ended before.
pub(super) const NOT_REACHED: &str = "it was not reached";

/// What came of one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeedOutcome {
    /// Its line in the seed list.
    pub seed: String,
    /// Why the seed was not captured. `None` if it was.
    pub problem: Option<String>,
    /// What to do, if the problem has a remedy of its own. It is stored in the seed's finding.
    #[serde(skip)]
    pub(super) advice: Option<String>,
}

/// What came of each starting URL. A seed that the curator has excluded is not wanted, unless no other remains.
pub(super) fn outcomes(plan: &Plan, frontier: &Frontier, scope: &Scope) -> Result<Vec<SeedOutcome>> {
    let outcome = |(line, addresses): (&str, &[Url])| {
        let mut problems = Vec::new();
        for address in addresses {
            if let Some(known) = frontier.url_status(address)?.filter(|known| known.status.is_some()) {
                problems.push((known.status > Some(0), problem(address, frontier, scope)?));
            }
        }
        // Of the addresses that a bare host was tried at, one that answered has the most to say.
        let significant = problems.into_iter().min_by_key(|(responded, problem)| (problem.is_some(), !responded));
        let (problem, advice) = significant.map_or(Some((NOT_REACHED.into(), None)), |(_, problem)| problem).unzip();
        Ok(SeedOutcome { seed: line.into(), problem, advice: advice.flatten() })
    };
    let keeps_all = plan.capture.is_some() || excludes_every_seed(plan, scope);
    let wanted =
        plan.starts().seeds().filter(|(_, addresses)| keeps_all || exclusion_of(scope, &addresses[0]).is_none());
    wanted.map(outcome).collect()
}

/// Whether a sign-in page sent the crawler on to something else, as it does when the credentials are right.
fn leads_on(sign_in: &Url, frontier: &Frontier) -> Result<bool> {
    Ok(frontier.url_status(sign_in)?.and_then(|known| known.redirect).is_some_and(|next| !is_sign_in_address(&next)))
}

/// Follows a seed's redirects to their end. Returns the problem, with its advice.
fn problem(seed: &Url, frontier: &Frontier, scope: &Scope) -> Result<Option<(String, Option<String>)>> {
    let mut path = vec![seed.clone()];
    loop {
        let url = &path[path.len() - 1];
        let lead = if url == seed { String::new() } else { format!("it redirects to {url}, and ") };
        let Some(UrlStatus { status: Some(status), cause, reason, redirect, .. }) = frontier.url_status(url)? else {
            return Ok(Some((format!("{lead}that was not reached"), None)));
        };
        let reason = reason.unwrap_or_default();
        let advice = match (cause, status) {
            (Some(Cause::SignIn | Cause::SignInRequired), _) | (None, 401) => {
                let usual = "Add or renew the credentials of its host in the settings, or remove it from the list.";
                advice_if_withheld(frontier, origin_of(seed))?.or(Some(usual.into()))
            }
            (Some(Cause::Excluded), _) => Some("Lift the exclusion, or remove the address from the list.".into()),
            (Some(Cause::Robots), _) => Some("Change the host's robots.txt, or overrule the finding about it.".into()),
            (Some(cause), _) => advice_for(cause, &reason),
            (None, 403) => Some("Have the crawler allowed in the host's firewall, or remove it from the list.".into()),
            (None, _) => None,
        };
        let problem = match (status, redirect) {
            _ if matches!(cause, Some(Cause::Challenge | Cause::ProxyError)) => format!("{lead}{reason}"),
            (_, Some(target)) if cause == Some(Cause::SignInRequired) && !leads_on(&target, frontier)? => {
                format!("{lead}{reason}")
            }
            (_, Some(target)) if path.contains(&target) => "it redirects in a loop".into(),
            (_, Some(target)) => {
                path.push(target);
                continue;
            }
            (200..400, None) => return Ok(None),
            (400.., None) => format!("{lead}the server answers {status}"),
            _ if status == Cause::OutOfScope.code() && !scope.contains(url) => {
                format!("it redirects out of scope; add {url} as a seed to archive that")
            }
            _ => format!("{lead}{reason}"),
        };
        return Ok(Some((problem, advice)));
    }
}
