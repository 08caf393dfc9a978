//! What a curator should know about a crawl: what kept URLs out and how it compares with earlier ones, with examples and what to do.

mod links;
mod trends;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use yearbook_archive::{Archive, Period, Reader, Timestamp};

use crate::Result;
use crate::frontier::{Fate, Frontier, Group, Tally};
use crate::history::{CrawlSummary, State};
use crate::outcome::Cause;
use crate::scope::Scope;

/// Of each kind, the largest so many are kept.
const MAX_OF_A_KIND: usize = 200;
/// A reason names so many.
const MAX_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Good,
    Attention,
    Failed,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(["good", "attention", "failed"][*self as usize])
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub what: String,
    pub advice: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// One of [`KINDS`].
    pub kind: String,
    /// A host, a family of URLs, or one URL.
    pub subject: String,
    pub urls: u64,
    pub reason: String,
    pub examples: Vec<String>,
    pub advice: String,
    /// Something that the curator wanted is probably missing.
    pub needs_attention: bool,
    /// The crawl before did not have it.
    #[serde(default)]
    pub is_new: bool,
}

/// Each kind with its heading and advice, in the order in which they are told.
const KINDS: [(&str, &str, &str); 19] = [
    (
        "vanished",
        "Hosts that have vanished",
        "Ask whoever runs the host. If it has moved, add its new address as a seed. If it is gone for good, exclude it. When it is back, crawl again.",
    ),
    (
        "shrunk",
        "Hosts that have shrunk",
        "See what was removed, under Sites, and what kept the host's URLs out, in this report. If the pages are still online, mend that and crawl again.",
    ),
    (
        "alike",
        "Pages that all say the same",
        "Open the example. If it is a notice of maintenance or a block, have it lifted and crawl again.",
    ),
    (
        "unreachable",
        "Failures",
        "Check the server, and crawl again when it is back. If it is gone for good, exclude it.",
    ),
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
    ("broken_link", "Broken links", "Pass these on to whoever edits the pages. The archive is not at fault."),
    (
        "missing_embed",
        "Missing pictures, styles and scripts",
        "If one is online, open its page in the archive and choose \"Fetch what is missing\".",
    ),
    ("new_host", "New hosts", "Nothing, unless you do not want one: then exclude it."),
    ("narrowed", "Hosts that your rules have narrowed", "Nothing, if you meant to leave these pages out."),
    ("excluded", "Excluded", "Nothing: your own rules left these out."),
    (
        "guess",
        "Guesses that were not tried",
        "Nothing, unless a page lacks something: then add its URL prefix to not_traps.",
    ),
];

impl Finding {
    fn new(kind: &str, subject: impl Into<String>, urls: u64, reason: impl Into<String>) -> Self {
        let advice = KINDS.iter().find(|(own, ..)| *own == kind).map_or("", |(.., advice)| advice).into();
        let (kind, subject, reason) = (kind.into(), subject.into(), reason.into());
        Self { kind, subject, urls, reason, examples: Vec::new(), advice, needs_attention: false, is_new: false }
    }

    /// What `urls` counts.
    pub fn unit(&self) -> &'static str {
        if ["vanished", "shrunk", "alike", "new_host", "narrowed", "broken_link"].contains(&&*self.kind) {
            "page"
        } else {
            "URL"
        }
    }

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
fn findings(frontier: &Frontier, is_ours: impl Fn(&str) -> bool) -> Result<Vec<Finding>> {
    let finding = |kind: &str, subject: String, urls, reason: String, examples| Finding {
        needs_attention: matches!(kind, "budget" | "certificate") || (kind == "unreachable" && is_ours(&subject)),
        examples,
        ..Finding::new(kind, subject, urls, reason)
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
    Ok(in_order(all))
}

/// By the curator's own rules.
fn left_out_by_host(frontier: &Frontier) -> Result<HashMap<String, u64>> {
    let mut counts: HashMap<_, _> =
        frontier.tallies(Tally::Dropped)?.into_iter().map(|(host, count)| (host, count as u64)).collect();
    for group in frontier.groups()?.into_iter().filter(|group| matches!(group.cause, Cause::Excluded | Cause::Erased)) {
        let host = url::Url::parse(&group.subject).map(|origin| crate::candidate::host_of(&origin).to_string());
        *counts.entry(host.unwrap_or_default()).or_default() += group.count;
    }
    Ok(counts)
}

fn in_order(mut all: Vec<Finding>) -> Vec<Finding> {
    all.sort_by(|a, b| (b.needs_attention, b.urls, &a.subject).cmp(&(a.needs_attention, a.urls, &b.subject)));
    let of_a_kind =
        |&(kind, ..): &(&'static str, _, _)| all.iter().filter(move |finding| finding.kind == kind).take(MAX_OF_A_KIND);
    KINDS.iter().flat_map(of_a_kind).cloned().collect()
}

impl CrawlSummary {
    pub(crate) fn take_stock(&mut self, scope: &Scope, frontier: &Frontier) -> Result<()> {
        let is_ours =
            |origin: &str| url::Url::parse(origin).is_ok_and(|url| scope.has_host(crate::candidate::host_of(&url)));
        (self.totals, self.findings) = (frontier.totals()?, findings(frontier, is_ours)?);
        self.hosts = crate::hosts::totals(frontier)?;
        Ok(())
    }

    /// Adds what can be told only at the end, from the index and the earlier crawls.
    pub(crate) fn review(&mut self, archive: &Archive, scope: &Scope, frontier: &Frontier) -> Result<()> {
        // The clock may have been set back meanwhile.
        let (now, mut all) = (Timestamp::now(), std::mem::take(&mut self.findings));
        let period = Period { from: self.started.min(now), to: self.started.max(now) };
        let was_fetched = |url: &str| {
            url.parse().is_ok_and(|url| matches!(frontier.fate(&url), Ok(Some(Fate { status: Some(200..500), .. }))))
        };
        for totals in self.hosts.iter_mut().filter(|totals| scope.has_host(&totals.host)) {
            let census = archive.census(&totals.host, &self.collection, period, was_fetched)?;
            totals.pages = census.pages;
            all.extend(census.alike.and_then(|(count, example)| trends::of_alike_pages(totals, count, &example)));
        }
        self.pages = self.hosts.iter().map(|totals| totals.pages).sum();
        let links;
        (links, [self.broken_links, self.missing_embeds]) =
            links::findings(frontier, &archive.view(Reader::Staff), period)?;
        all.extend(links);
        let mut earlier = crate::crawls(archive.folder(), &self.collection)?;
        earlier.retain(|crawl| crawl.number < self.number);
        // One that was cut short says so itself, and has not seen enough to be compared.
        if matches!(self.state, State::Finished | State::Failed) {
            all.extend(trends::of_hosts(self, &earlier, scope, &left_out_by_host(frontier)?));
        }
        if let Some(last) = earlier.iter().rfind(|crawl| crawl.state == State::Finished) {
            let known: HashSet<_> = last.findings.iter().map(|finding| (&finding.kind, &finding.subject)).collect();
            all.iter_mut().for_each(|finding| finding.is_new = !known.contains(&(&finding.kind, &finding.subject)));
        }
        self.findings = in_order(all);
        Ok(())
    }

    pub fn verdict(&self) -> Verdict {
        match self.state {
            State::Failed => Verdict::Failed,
            _ if self.reasons().is_empty() => Verdict::Good,
            _ => Verdict::Attention,
        }
    }

    /// Why the verdict is not `good`, the gravest first.
    pub fn reasons(&self) -> Vec<Reason> {
        let reason = |what: &str, advice: &str| Reason { what: what.into(), advice: advice.into() };
        let mut reasons = Vec::from_iter(match (self.state, &self.cut_by) {
            (State::Finished, _) => None,
            (State::Unfinished, _) => Some(reason("It has not ended.", "Wait, or resume it if it is paused.")),
            (State::Cancelled, _) => Some(reason("It was cancelled.", "Crawl again, to get the rest.")),
            (State::Failed, _) => {
                Some(reason("Nothing that it was to start from was captured.", "Check the network and the addresses."))
            }
            (State::Partial, Some(budget)) => Some(reason(
                &format!("It reached its {budget}."),
                "Raise that setting. The next crawl takes the rest first.",
            )),
            (State::Partial, None) if self.findings.iter().any(|finding| finding.kind == "budget") => None,
            (State::Partial, None) => Some(reason(
                "It had not ended when the next was due.",
                "Crawl less often, or shorten the delays of the largest hosts. The next crawl takes the rest first.",
            )),
        });
        let failed = self.seeds.iter().filter_map(|seed| Some(format!("{}: {}", seed.seed, seed.problem.as_ref()?)));
        reasons.extend(some_of(failed).map(|named| {
            reason(&format!("Not captured: {named}."), "Mend the address or its server, or take it out of the list.")
        }));
        for alike in self.findings.chunk_by(|a, b| a.kind == b.kind) {
            let grave = alike
                .iter()
                .filter(|finding| finding.needs_attention)
                .map(|finding| format!("{}: {}", finding.subject, finding.reason));
            reasons.extend(
                some_of(grave).map(|named| reason(&format!("{}: {named}.", alike[0].heading()), &alike[0].advice)),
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
