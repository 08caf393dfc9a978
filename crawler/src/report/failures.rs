//! The findings that the frontier shows: what failed, what a rule skipped, and what servers refused.

use super::finding::{Finding, FindingKind, in_order};
use super::thresholds::{FEW, is_much, is_notable};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::{FailureGroup, OriginCount};
use crate::frontier::tallies::Tally;
use crate::model::candidate::host_in;
use crate::model::outcome::Cause;
use crate::scope::Scope;

/// Browser failures need attention from this share of a host's opened pages. Below it, single pages are the cause.
const BROWSER_FAILURE_SHARE: f64 = 0.5;

fn kind_of(cause: Cause) -> FindingKind {
    match cause {
        Cause::Budget => FindingKind::Budget,
        Cause::Trap => FindingKind::Trap,
        Cause::SessionId => FindingKind::SessionId,
        Cause::SignIn => FindingKind::SignIn,
        Cause::UnsafeLink => FindingKind::UnsafeLink,
        Cause::Oversize => FindingKind::Oversize,
        Cause::Blocked => FindingKind::Blocked,
        Cause::Robots => FindingKind::Robots,
        Cause::Excluded | Cause::Erased | Cause::OutOfScope => FindingKind::Excluded,
        Cause::WrongGuesses => FindingKind::Guess,
        _ => FindingKind::Unreachable,
    }
}

/// `is_ours` says whether an origin is the institution's own.
pub fn findings(frontier: &Frontier, is_ours: impl Fn(&str) -> bool) -> Result<Vec<Finding>> {
    let finding = |kind: FindingKind, subject: String, urls, reason: String, examples| Finding {
        needs_attention: matches!(kind, FindingKind::Budget | FindingKind::Certificate)
            || (kind == FindingKind::Unreachable && is_ours(&subject)),
        examples,
        ..Finding::new(kind, subject, urls, reason)
    };
    let of_group = |FailureGroup { cause, subject, count, reason, examples }| {
        finding(kind_of(cause), subject, count, reason, if cause == Cause::Erased { Vec::new() } else { examples })
    };
    let mut all: Vec<Finding> = frontier.groups()?.into_iter().map(of_group).collect();
    for (origin, count) in frontier.tallies(Tally::Unverified)? {
        all.push(finding(
            FindingKind::Certificate,
            origin,
            count as u64,
            "its certificate is not valid, so its captures are marked as unverified".into(),
            Vec::new(),
        ));
    }
    for (origin, count) in frontier.tallies(Tally::ServerErrors)? {
        let reason = "the server answered with an error of its own (5xx)".into();
        all.push(finding(FindingKind::Unreachable, origin, count as u64, reason, Vec::new()));
    }
    for OriginCount { origin, count, example, .. } in frontier.shells()? {
        all.push(finding(
            FindingKind::Shell,
            origin,
            count,
            "the crawler found almost nothing but scripts there".into(),
            vec![example],
        ));
    }
    for (OriginCount { origin, count, whole, example }, error) in frontier.failed_renderings()? {
        all.push(Finding {
            needs_attention: count as f64 >= whole as f64 * BROWSER_FAILURE_SHARE,
            ..finding(FindingKind::Browser, origin, count, error, vec![example])
        });
    }
    Ok(in_order(all))
}

/// What was refused, and where much of what pages need is missing.
pub fn shortfalls(frontier: &Frontier, scope: &Scope) -> Result<Vec<Finding>> {
    let finding = |kind, OriginCount { origin, count, example, .. }, reason| Finding {
        examples: vec![example],
        ..Finding::new(kind, origin, count, reason)
    };
    let mut all = Vec::new();
    for (status, meaning) in [(403, "forbidden"), (429, "too many requests")] {
        for share in frontier.with_status(status)?.into_iter().filter(|share| scope.has_host(&host_in(&share.origin))) {
            // A server that is busy has shown nothing of its pages, however often it has been so.
            let needs_attention = status == 429 && is_notable(share.count, share.whole);
            all.push(Finding {
                needs_attention,
                ..finding(FindingKind::Refused, share, format!("it answers {status}, {meaning}"))
            });
        }
    }
    let embeds = frontier.missing_embeds_by_origin()?.into_iter();
    for share in embeds.filter(|share| share.count >= FEW && is_much(share.count, share.whole)) {
        let reason = format!("pages need {} files from it, and these could not be fetched", share.whole);
        all.push(finding(FindingKind::Stripped, share, reason));
    }
    Ok(all)
}
