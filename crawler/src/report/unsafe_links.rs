//! The findings about unsafe links. One opens if the crawler may have taken pages for commands.

use std::collections::HashMap;

use super::finding::{Finding, FindingKind};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::EXAMPLES;
use crate::model::candidate::{Candidate, Confidence, LinkSign, host_in};
use crate::model::outcome::Cause;
use crate::scope::Scope;
use crate::scope::unsafe_links::judge;

/// Gives each origin's finding a reason that is true of all its URLs. An open one counts and shows only the doubtful
/// ones, so that an acceptance covers those and no more.
pub(super) fn weigh(all: &mut [Finding], frontier: &Frontier, scope: &Scope) -> Result<()> {
    let mut doubts = HashMap::<String, (u64, Vec<String>)>::new();
    frontier.for_each_skipped(Cause::UnsafeLink, |candidate| {
        if may_be_a_page(&candidate) {
            let (count, examples) = doubts.entry(candidate.origin().into()).or_default();
            *count += 1;
            examples.extend((examples.len() < EXAMPLES).then(|| candidate.url.into()));
        }
    })?;
    for finding in all.iter_mut().filter(|own| own.kind == FindingKind::UnsafeLink) {
        let Some((count, examples)) =
            doubts.remove(&finding.subject).filter(|_| scope.has_host(&host_in(&finding.subject)))
        else {
            if finding.urls > 1 {
                finding.reason = "following them could change something on the server".into();
            }
            continue;
        };
        finding.reason =
            "these may be ordinary pages, but a label or a path suggests that following them could change \
            something on the server"
                .into();
        if finding.urls > count {
            finding.reason += &format!("; the crawler also skipped {} more with no such doubt", finding.urls - count);
        }
        finding.advice = "Look at these links on the pages that have them. Overrule this finding for those that are \
            ordinary pages, and accept it for the rest."
            .into();
        (finding.urls, finding.examples, finding.needs_attention) = (count, examples, true);
    }
    Ok(())
}

/// A string in a script is no reader's way to a page, unless it belongs to a control with a label.
fn may_be_a_page(candidate: &Candidate) -> bool {
    let is_a_string = candidate.confidence == Confidence::Guess && candidate.sign < LinkSign::Invites;
    !is_a_string && judge(candidate).is_none_or(|evidence| !evidence.is_sure)
}
