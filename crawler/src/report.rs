//! What a curator should know about a crawl: what kept URLs out, with examples and what to do.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::frontier::{Frontier, Group, Tally};
use crate::history::{CrawlSummary, State};
use crate::outcome::Cause;

/// Of each kind, the largest so many are kept.
const MAX_OF_A_KIND: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Good,
    Attention,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `unreachable`, `budget`, `certificate`, `trap`, `session_id`, `sign_in`, `action`, `oversize`, `guarded`,
    /// `robots`, `excluded` or `guess`.
    pub kind: String,
    /// A host, or a family of URLs.
    pub subject: String,
    pub urls: u64,
    pub reason: String,
    pub examples: Vec<String>,
    pub advice: String,
    /// Something that the curator wanted is probably missing.
    pub needs_attention: bool,
}

/// Each kind with its heading and advice, in the order in which they are told.
const KINDS: [(&str, &str, &str); 12] = [
    ("unreachable", "Failures", "Check the server. What it had before is asked for again by the next crawl."),
    ("budget", "Budgets reached", "The next crawl takes these first. Raise the host's budget to get them all in one."),
    (
        "certificate",
        "Bad certificates",
        "Mend the certificate, or name its authority in ca_file. Until then the host gets no cookies or credentials.",
    ),
    ("trap", "Traps", "If real pages are missing here, add their URL prefix to not_traps."),
    ("session_id", "Session ids", "If these are different pages, add their URL prefix to not_traps."),
    ("sign_in", "Sign-in walls", "To archive what lies behind one, give its host credentials in the settings."),
    ("action", "Links that act", "If these are ordinary pages, add them to not_actions."),
    ("oversize", "Files over a limit", "To archive them whole, raise max_size or fetch_timeout."),
    ("guarded", "Addresses that may not be contacted", "Nothing, unless the address is one of yours."),
    ("robots", "Forbidden by robots.txt", "For a host of your own, change its robots.txt or set robots = \"ignore\"."),
    ("excluded", "Excluded", "Nothing: your own rules left these out."),
    (
        "guess",
        "Guesses that were not tried",
        "Nothing, unless a page lacks something: then add its URL prefix to not_traps.",
    ),
];

impl Finding {
    pub fn heading(&self) -> &'static str {
        KINDS.iter().find(|(kind, ..)| *kind == self.kind).map_or("Other", |(_, heading, _)| heading)
    }
}

fn kind_of(cause: Cause) -> &'static str {
    match cause {
        Cause::Budget => "budget",
        Cause::Trap => "trap",
        Cause::SessionId => "session_id",
        Cause::SignIn => "sign_in",
        Cause::Acts => "action",
        Cause::Oversize => "oversize",
        Cause::Guarded => "guarded",
        Cause::Robots => "robots",
        Cause::Excluded | Cause::Erased | Cause::OutOfScope => "excluded",
        Cause::WrongGuesses => "guess",
        _ => "unreachable",
    }
}

/// `is_ours` tells whether an origin is the institution's own.
pub(crate) fn findings(frontier: &Frontier, is_ours: impl Fn(&str) -> bool) -> Result<Vec<Finding>> {
    let finding = |kind: &str, subject: String, urls, reason, examples| Finding {
        needs_attention: matches!(kind, "budget" | "certificate") || (kind == "unreachable" && is_ours(&subject)),
        advice: KINDS.iter().find(|(own, ..)| *own == kind).map_or("", |(.., advice)| advice).into(),
        kind: kind.into(),
        subject,
        urls,
        reason,
        examples,
    };
    let of_group = |Group { cause, subject, count, reason, examples }| {
        finding(kind_of(cause), subject, count, reason, if cause == Cause::Erased { Vec::new() } else { examples })
    };
    let mut all: Vec<Finding> = frontier.groups()?.into_iter().map(of_group).collect();
    for (origin, count) in frontier.tallies(Tally::Unverified)? {
        all.push(finding(
            "certificate",
            origin,
            count as u64,
            "its certificate fails, so its captures are marked as unverified".into(),
            Vec::new(),
        ));
    }
    for (origin, count) in frontier.tallies(Tally::ServerErrors)? {
        let host = url::Url::parse(&origin).map(|url| crate::candidate::host_of(&url).to_owned()).unwrap_or_default();
        let errors = finding(
            "unreachable",
            origin,
            count as u64,
            "the server answered with an error of its own (5xx)".into(),
            Vec::new(),
        );
        // Every large site has a few broken pages.
        all.push(Finding {
            needs_attention: errors.needs_attention && count * 20 >= frontier.tally(Tally::Urls, &host)?,
            ..errors
        });
    }
    all.sort_by_key(|finding| std::cmp::Reverse((finding.needs_attention, finding.urls)));
    Ok(KINDS
        .iter()
        .flat_map(|(kind, ..)| all.iter().filter(move |finding| finding.kind == *kind).take(MAX_OF_A_KIND))
        .cloned()
        .collect())
}

impl CrawlSummary {
    pub fn verdict(&self) -> Verdict {
        let wanting = self.seeds.iter().any(|seed| seed.problem.is_some())
            || self.findings.iter().any(|finding| finding.needs_attention);
        match self.state {
            State::Failed => Verdict::Failed,
            State::Finished if !wanting => Verdict::Good,
            _ => Verdict::Attention,
        }
    }
}
