//! A crawl's verdict, and the reasons for it.

use serde::Serialize;
use yearbook_formats::time::Timestamp;

use super::finding::{Finding, FindingKind};
use super::summary::CrawlSummary;
use crate::model::progress::State;

/// Whether a crawl needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It has ended, and no finding is open.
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
    /// That of its finding. If the reason is that the crawl failed or has not ended, it is the crawl's.
    pub id: String,
    /// What happened, in a full sentence.
    pub what: String,
    /// What to do about it.
    pub advice: String,
    /// The start of the crawl in which it opened.
    pub since: Timestamp,
    /// A few of the URLs.
    pub examples: Vec<String>,
    /// Whether `yearbook accept` takes its id: it is a finding of the collection's last ended crawl.
    pub can_be_accepted: bool,
}

impl CrawlSummary {
    /// It is computed from the state and the findings, and is not stored.
    pub fn verdict(&self) -> Verdict {
        match self.state {
            State::Failed => Verdict::Failed,
            State::Unfinished => Verdict::Attention,
            _ if self.findings.iter().any(|finding| finding.needs_attention) => Verdict::Attention,
            _ => Verdict::Good,
        }
    }

    /// Why the verdict is not `good`, the most serious first. `is_last` says whether no later crawl of the collection
    /// has ended.
    pub fn reasons(&self, is_last: bool) -> Vec<Reason> {
        let of_the_crawl = |what: &str, advice: &str| Reason {
            id: self.id.clone(),
            what: what.into(),
            advice: advice.into(),
            since: self.started,
            examples: Vec::new(),
            can_be_accepted: false,
        };
        if self.state == State::Unfinished {
            return vec![of_the_crawl("It has not ended.", "Wait, or resume it if it is paused.")];
        }
        let failed = (self.state == State::Failed).then(|| {
            of_the_crawl("None of its starting URLs was captured.", "Fix the causes that follow, and crawl again.")
        });
        let of_a_finding = |finding: &Finding| {
            let is_counted =
                finding.kind.unit() == "URL" && finding.urls > 1 && finding.kind != FindingKind::Incomplete;
            let count = if is_counted { format!(" ({} URLs)", finding.urls) } else { String::new() };
            Reason {
                id: finding.id.clone(),
                what: format!("{}: {}{count}: {}.", finding.kind.heading(), finding.subject, finding.reason),
                advice: finding.advice.clone(),
                since: finding.since,
                examples: finding.examples.clone(),
                can_be_accepted: is_last && !self.capture,
            }
        };
        failed.into_iter().chain(self.findings.iter().filter(|own| own.needs_attention).map(of_a_finding)).collect()
    }
}
