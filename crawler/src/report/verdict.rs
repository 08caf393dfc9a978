//! A crawl's verdict, and the reasons for it.

use serde::Serialize;
use url::Url;

use super::finding::{Finding, FindingKind};
use super::summary::CrawlSummary;
use crate::model::candidate::origin_of;
use crate::model::progress::State;

/// A reason names this many subjects, so that it fits in an e-mail.
const MAX_NAMED: usize = 3;

/// Whether a crawl needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every seed was captured, and no finding needs attention.
    Good,
    /// There is at least one [`Reason`].
    Attention,
    /// No seed was captured.
    Failed,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(["good", "attention", "failed"][*self as usize])
    }
}

/// One reason why the verdict is not `good`.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    /// What happened, in a full sentence.
    pub what: String,
    /// What to do about it.
    pub advice: String,
}

impl CrawlSummary {
    /// It is computed from the state, the seeds and the findings, and is not stored.
    pub fn verdict(&self) -> Verdict {
        match self.state {
            State::Failed => Verdict::Failed,
            _ if self.reasons().is_empty() => Verdict::Good,
            _ => Verdict::Attention,
        }
    }

    /// Why the verdict is not `good`, the most serious first.
    pub fn reasons(&self) -> Vec<Reason> {
        let reason = |what: &str, advice: &str| Reason { what: what.into(), advice: advice.into() };
        let mut reasons = Vec::from_iter(match (self.state, &self.cut_by) {
            (State::Finished, _) => None,
            (State::Unfinished, _) => Some(reason("It has not ended.", "Wait, or resume it if it is paused.")),
            (State::Cancelled, _) => Some(reason("It was cancelled.", "Crawl again to get the remaining pages.")),
            (State::Failed, _) => {
                Some(reason("None of its starting URLs was captured.", "Check the network and the addresses."))
            }
            (State::Partial, Some(budget)) => Some(reason(
                &format!("It reached its {budget}."),
                "Raise that setting. The next crawl fetches the remaining URLs first.",
            )),
            (State::Partial, None) if self.findings.iter().any(|finding| finding.kind == FindingKind::Budget) => None,
            (State::Partial, None) => Some(reason(
                "It had not ended when the next crawl was due.",
                "Crawl less often, or shorten the delays of the largest hosts. The next crawl fetches the remaining URLs first.",
            )),
        });
        let failed = self.seeds.iter().filter_map(|seed| Some(format!("{}: {}", seed.seed, seed.problem.as_ref()?)));
        reasons.extend(some_of(failed).map(|named| {
            reason(&format!("Not captured: {named}."), "Fix the address or its server, or remove it from the list.")
        }));
        for alike in self.findings.chunk_by(|a, b| a.kind == b.kind) {
            let is_reported = |finding: &Finding| {
                let names_it = |seed: &str| Url::parse(seed).is_ok_and(|url| origin_of(&url) == finding.subject);
                finding.kind == FindingKind::Unreachable
                    && finding.urls == 1
                    && self.seeds.iter().any(|seed| seed.problem.is_some() && names_it(&seed.seed))
            };
            let grave =
                alike.iter().filter(|finding| finding.needs_attention && !is_reported(finding)).map(|finding| {
                    let is_counted = finding.kind.unit() == "URL" && finding.urls > 1;
                    let count = if is_counted { format!(" ({} URLs)", finding.urls) } else { String::new() };
                    format!("{}{count}: {}", finding.subject, finding.reason)
                });
            reasons.extend(
                some_of(grave).map(|named| reason(&format!("{}: {named}.", alike[0].kind.heading()), &alike[0].advice)),
            );
        }
        reasons
    }
}

/// `None` if there are none.
fn some_of(mut all: impl Iterator<Item = String>) -> Option<String> {
    let named = all.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join("; ");
    match all.count() {
        0 => Some(named).filter(|named| !named.is_empty()),
        more => Some(format!("{named}; and {more} more")),
    }
}
