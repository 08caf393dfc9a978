//! The findings that the frontier shows: what failed, what a rule skipped, and what servers refused.

use std::collections::HashSet;

use super::finding::{Finding, FindingKind};
use super::summary::CrawlSummary;
use super::thresholds::{FEW, is_much, is_notable};
use super::{browser, unsafe_links};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::{FailureGroup, OriginCount};
use crate::frontier::tallies::Tally;
use crate::model::candidate::host_in;
use crate::model::outcome::{Cause, remedy_for_challenge};
use crate::model::policy::Policy;
use crate::scope::Scope;

/// The variant of a `SignIn` finding that counts pages, and not links to the sign-in page.
pub const REQUIRED: &str = "required";

/// For legacy TLS whose version and cipher suite are modern.
const ADVICE_ON_KEYS: &str = "The server's TLS version and cipher are current, so check its curves, key and signatures. \
    Ask its administrator for the curve X25519, P-256 or P-384, a certificate with a P-256, P-384 or 2,048-bit RSA key, \
    and SHA-256 signatures. Until then, the crawler sends no cookies or credentials to the host.";

fn kind_of(cause: Cause) -> FindingKind {
    match cause {
        Cause::Budget => FindingKind::Budget,
        Cause::Trap => FindingKind::Trap,
        Cause::SessionId => FindingKind::SessionId,
        Cause::Challenge => FindingKind::Challenge,
        Cause::ProxyError => FindingKind::ProxyError,
        Cause::SignIn | Cause::SignInRequired | Cause::SignInFailed => FindingKind::SignIn,
        Cause::UnsafeLink => FindingKind::UnsafeLink,
        Cause::Oversize => FindingKind::Oversize,
        Cause::Blocked => FindingKind::Blocked,
        Cause::Robots => FindingKind::Robots,
        Cause::Excluded | Cause::Erased | Cause::OutOfScope => FindingKind::Excluded,
        Cause::WrongGuesses => FindingKind::Guess,
        _ => FindingKind::Unreachable,
    }
}

/// What to do about a cause, where the advice of its kind of finding would not fit.
pub fn advice_for(cause: Cause, reason: &str) -> Option<String> {
    let advice = match cause {
        Cause::Challenge => {
            let remedy = remedy_for_challenge(reason)?;
            return Some(format!(
                "The crawler never solves a challenge. Ask the owner of the site to {remedy}. Then crawl again."
            ));
        }
        Cause::Dns => {
            "Check the spelling of the host's name, and whether this server can resolve it. If the host is gone permanently, accept this finding or exclude the host."
        }
        Cause::ServerError => {
            "Send the examples to the administrator of the site, whose error log has the cause. Then crawl again."
        }
        Cause::Overloaded => {
            "Check whether the site is down or overloaded. If it limits the rate of requests, raise the host's min_delay. Then crawl again."
        }
        Cause::Timeout => {
            "Check whether the server is overloaded, or a firewall drops the crawler's requests. Then crawl again."
        }
        Cause::RobotsUnavailable => {
            "Have the administrator of the host fix /robots.txt, so that it answers 200 or 404. Then crawl again."
        }
        Cause::SignInFailed => "Correct the host's login in the settings, or renew its cookie file. Then crawl again.",
        Cause::NoRoom => "Free some disk space on this server, and crawl again.",
        Cause::SignIn => "No action is needed. These URLs are the sign-in page, each with another return address.",
        _ => return None,
    };
    Some(advice.into())
}

/// What to do when an origin asks for credentials, if the crawler withholds them from it whatever the settings say.
pub fn advice_if_withheld(frontier: &Frontier, origin: &str) -> Result<Option<String>> {
    for (tally, cause) in [(Tally::LegacyTls, "has only legacy TLS"), (Tally::Unverified, "has an invalid certificate")]
    {
        if frontier.tally(tally, origin)? > 0 {
            return Ok(Some(format!(
                "The crawler sends no credentials to this server, because it {cause}. Have that fixed first, as this \
                 report describes. Then crawl again, with the host's credentials in the settings."
            )));
        }
    }
    Ok(None)
}

/// Joins the failures of one origin into one finding, which keeps its id when the error changes.
fn merged(mut groups: Vec<FailureGroup>) -> Vec<FailureGroup> {
    groups.sort_by(|a, b| (&a.subject, b.count).cmp(&(&b.subject, a.count)));
    let (mut failures, rest): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|group| kind_of(group.cause) == FindingKind::Unreachable);
    failures.dedup_by(|other, largest| {
        let is_same = other.subject == largest.subject;
        if is_same {
            largest.count += other.count;
            largest.reason += &format!("; for {}, {}", other.count, other.reason);
        }
        is_same
    });
    failures.into_iter().chain(rest).collect()
}

/// `crawl` must have its hosts' totals.
pub fn findings(frontier: &Frontier, scope: &Scope, crawl: &CrawlSummary) -> Result<Vec<Finding>> {
    let finding = |kind: FindingKind, subject: String, urls, reason: String, examples| {
        let host = host_in(&subject);
        let tried = crawl.host(&host).map_or(0, |totals| totals.captured + totals.failed);
        let needs_attention = match kind {
            FindingKind::Budget | FindingKind::Certificate => true,
            FindingKind::Unreachable | FindingKind::ProxyError => scope.has_host(&host) && is_notable(urls, tried),
            FindingKind::Challenge => scope.has_host(&host) && (urls >= FEW || is_notable(urls, tried)),
            _ => false,
        };
        Finding { needs_attention, examples, ..Finding::new(kind, subject, urls, reason) }
    };
    let unproven: HashSet<String> = frontier.tallies(Tally::Unproven)?.into_iter().map(|(family, _)| family).collect();
    let of_group = |FailureGroup { cause, subject, count, reason, examples }| {
        let advice = advice_for(cause, &reason);
        let is_unproven = cause == Cause::Trap && unproven.contains(&subject);
        let variant = match cause {
            Cause::SignInRequired => REQUIRED,
            Cause::SignInFailed => "failed",
            Cause::Erased => "erased",
            _ => "",
        };
        let usual =
            finding(kind_of(cause), subject, count, reason, if cause == Cause::Erased { Vec::new() } else { examples });
        let is_ours = || usual.examples.iter().any(|example| scope.has_host(&host_in(example)));
        let needs_attention = usual.needs_attention || cause == Cause::SignInFailed || (is_unproven && is_ours());
        Finding { advice: advice.unwrap_or(usual.advice), variant: variant.into(), needs_attention, ..usual }
    };
    let mut all: Vec<Finding> = merged(frontier.groups()?).into_iter().map(of_group).collect();
    for trap in all.iter_mut().filter(|own| own.kind == FindingKind::Trap) {
        let spread = frontier.examples_of_trap(&trap.subject)?;
        if !spread.is_empty() {
            trap.examples = spread;
        }
    }
    unsafe_links::weigh(&mut all, frontier, scope)?;
    for (origin, count) in frontier.tallies(Tally::Unverified)? {
        let (reason, examples) =
            ("its certificate is not valid, so its captures are marked as unverified", vec![format!("{origin}/")]);
        all.push(finding(FindingKind::Certificate, origin, count as u64, reason.into(), examples));
    }
    for (origin, count) in frontier.tallies(Tally::LegacyTls)? {
        let (reason, examples) =
            ("it could be reached only with legacy TLS, so its captures are marked", vec![format!("{origin}/")]);
        let mut legacy = finding(FindingKind::LegacyTls, origin, count as u64, reason.into(), examples);
        if frontier.tally(Tally::ModernCipher, &legacy.subject)? == count {
            legacy.advice = ADVICE_ON_KEYS.into();
        }
        all.push(legacy);
    }
    all.extend(browser::findings(frontier)?);
    Ok(all)
}

/// Opens the findings of hosts that hid many pages behind a sign-in. With credentials, a few are too many.
pub fn weigh_sign_ins(all: &mut [Finding], frontier: &Frontier, scope: &Scope, policy: &Policy) -> Result<()> {
    for OriginCount { origin, count, whole, .. } in frontier.pages_behind_sign_in()? {
        let host = host_in(&origin);
        let Some(finding) = all.iter_mut().find(|own| own.variant == REQUIRED && own.subject == origin) else {
            continue;
        };
        if policy.for_host(&host).credentials == Default::default() {
            finding.needs_attention = scope.has_host(&host) && count > 1 && is_much(count, whole);
            finding.advice +=
                " If they should be public, ask the administrator of the site why it asks the crawler to sign in.";
        } else {
            finding.needs_attention = is_notable(count, whole);
            finding.advice = "The host's credentials in the settings were refused, or their session ended. Renew them, and crawl again.".into();
        }
        if let Some(advice) = advice_if_withheld(frontier, &origin)? {
            finding.advice = advice;
        }
    }
    Ok(())
}

/// What was refused, and where much of what pages need is missing.
pub fn shortfalls(frontier: &Frontier, scope: &Scope) -> Result<Vec<Finding>> {
    let finding = |kind, OriginCount { origin, count, example, .. }, reason| Finding {
        examples: vec![example],
        ..Finding::new(kind, origin, count, reason)
    };
    let mut all = Vec::new();
    for (status, meaning, advice) in [
        (
            401,
            "unauthorized",
            Some("To archive these pages, add or correct the username and password of their host in the settings."),
        ),
        (403, "forbidden", None),
        (
            429,
            "too many requests",
            Some("Raise the host's min_delay, or have the crawler exempted from its rate limit. Then crawl again."),
        ),
    ] {
        for share in
            frontier.pages_with_status(status)?.into_iter().filter(|share| scope.has_host(&host_in(&share.origin)))
        {
            // Every large site has some closed pages, but none is meant to be busy.
            let needs_attention = if status == 429 { is_notable } else { is_much }(share.count, share.whole);
            let usual = finding(FindingKind::Refused, share, format!("it answers {status}, {meaning}"));
            let withheld = advice_if_withheld(frontier, &usual.subject)?.filter(|_| status == 401);
            let advice = withheld.or(advice.map(String::from)).unwrap_or(usual.advice);
            all.push(Finding { needs_attention, advice, variant: status.to_string(), ..usual });
        }
    }
    let embeds = frontier.missing_embeds_by_origin()?.into_iter();
    for share in embeds.filter(|share| share.count >= FEW && is_much(share.count, share.whole)) {
        let reason = format!("pages need {} files from it, and these could not be fetched", share.whole);
        all.push(finding(FindingKind::Stripped, share, reason));
    }
    Ok(all)
}
