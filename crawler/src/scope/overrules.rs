//! Which URLs the curators' overrules cover.

use url::Url;

use super::Scope;
use super::traps::family::Families;
use crate::model::candidate::{Candidate, host_of, origin_of};
use crate::model::host_policy::Robots;
use crate::model::outcome::{Cause, Failure};
use crate::model::overrule::{Overrule, OverruleKind};
use crate::model::policy::Policy;

/// The overrule of the trap or session id that a URL is skipped for.
///
/// That of a trap covers its family and what the family's pages link to, whichever family the refusal names. Pages
/// that are fetched against the evidence add to it, and would otherwise end in the trap of their folder or host.
pub(crate) fn covering<'p>(policy: &'p Policy, candidate: &Candidate, refusal: &Failure) -> Option<&'p Overrule> {
    let is_in = |url: &Url, pattern: &str| Families::of(url).0.iter().any(|family| family.pattern == pattern);
    let mut alike = policy.overrules.iter().filter(|own| own.kind.is_limited() && own.kind.cause() == refusal.cause);
    alike.clone().find(|own| refusal.subject.as_ref() == Some(&own.subject)).or_else(|| {
        let urls = || std::iter::once(&candidate.url).chain(&candidate.via);
        alike.find(|own| refusal.cause == Cause::Trap && urls().any(|url| is_in(url, &own.subject)))
    })
}

/// Whether a URL is fetched although `robots.txt` forbids it. That is only ever so on a host in scope.
pub(crate) fn disregards_robots(policy: &Policy, scope: &Scope, url: &Url) -> bool {
    let is_overruled = policy.overrules.iter().any(|own| own.is_about(OverruleKind::Robots, origin_of(url)));
    scope.has_host(host_of(url)) && (is_overruled || policy.for_host(host_of(url)).robots == Robots::Ignore)
}

/// Whether the settings now let in a URL that was skipped, apart from the limit of an overrule.
pub(crate) fn lifts(policy: &Policy, scope: &Scope, candidate: &Candidate, refusal: &Failure) -> bool {
    let url = &candidate.url;
    match refusal.cause {
        Cause::OutOfScope | Cause::Excluded => true,
        Cause::Trap | Cause::SessionId | Cause::WrongGuesses => {
            policy.not_traps.find(url).is_some() || covering(policy, candidate, refusal).is_some()
        }
        Cause::UnsafeLink | Cause::SignIn => scope.is_known_harmless(url),
        Cause::Robots => disregards_robots(policy, scope, url),
        _ => false,
    }
}
