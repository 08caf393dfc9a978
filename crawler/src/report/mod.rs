//! What a curator should know about a crawl: what kept URLs out and how it compares with earlier ones, with examples and what to do.

pub mod explain;
pub mod finding;
pub mod hosts;
mod links;
pub mod log;
pub(crate) mod seeds;
pub mod summary;
mod trends;

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use url::Url;
use yearbook_archive::{Archive, Counted, Period, Reader, Timestamp};

use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::{Fate, Group, Share};
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, host_of, origin_of};
use crate::model::outcome::Cause;
use crate::scope::{Rule, Scope};
use finding::{Finding, MAX_OF_A_KIND, in_order};
use summary::{CrawlSummary, State};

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
        let reason = "the server answered with an error of its own (5xx)".into();
        all.push(finding("unreachable", origin, count as u64, reason, Vec::new()));
    }
    for Share { origin, count, example, .. } in frontier.shells()? {
        all.push(finding(
            "shell",
            origin,
            count,
            "the crawler found next to nothing but scripts there".into(),
            vec![example],
        ));
    }
    for (Share { origin, count, whole, example }, fault) in frontier.failed_renderings()? {
        all.push(Finding {
            needs_attention: 2 * count >= whole,
            ..finding("browser", origin, count, fault, vec![example])
        });
    }
    Ok(in_order(all))
}

/// What was refused, and where much of what pages need is missing.
fn shortfalls(frontier: &Frontier, scope: &Scope) -> Result<Vec<Finding>> {
    let finding = |kind, Share { origin, count, example, .. }, reason| Finding {
        examples: vec![example],
        ..Finding::new(kind, origin, count, reason)
    };
    let mut all = Vec::new();
    for (status, meaning) in [(403, "forbidden"), (429, "too many requests")] {
        for share in frontier.answered_with(status)?.into_iter().filter(|share| scope.has_host(&host_in(&share.origin)))
        {
            // A server that is busy has told nothing of its pages, however often it has been so.
            let needs_attention = status == 429 && trends::is_notable(share.count, share.whole);
            all.push(Finding {
                needs_attention,
                ..finding("refused", share, format!("it answers {status}, {meaning}"))
            });
        }
    }
    let embeds = frontier.missing_embeds_by_origin()?.into_iter();
    for share in embeds.filter(|share| share.count >= trends::FEW && trends::is_much(share.count, share.whole)) {
        let reason = format!("pages need {} files from it, and these could not be had", share.whole);
        all.push(finding("stripped", share, reason));
    }
    Ok(all)
}

fn host_in(origin: &str) -> String {
    Url::parse(origin).map(|url| host_of(&url).to_owned()).unwrap_or_default()
}

impl CrawlSummary {
    pub(crate) fn take_stock(&mut self, scope: &Scope, frontier: &Frontier) -> Result<()> {
        let is_ours = |origin: &str| scope.has_host(&host_in(origin));
        (self.totals, self.findings) = (frontier.totals()?, findings(frontier, is_ours)?);
        self.hosts = hosts::totals(frontier)?;
        Ok(())
    }

    /// Adds what can be told only at the end, from the index and the earlier crawls.
    pub(crate) fn review(&mut self, archive: &Archive, scope: &Scope, frontier: &Frontier) -> Result<()> {
        // The clock may have been set back meanwhile.
        let (now, mut all) = (Timestamp::now(), std::mem::take(&mut self.findings));
        let period = Period { from: self.started.min(now), to: self.started.max(now) };
        let mut earlier = summary::crawls(archive.folder(), &self.collection)?;
        earlier.retain(|crawl| crawl.number < self.number);
        let baselines = trends::baselines(&earlier);
        let was_fetched = |url: &str| {
            url.parse().is_ok_and(|url| matches!(frontier.fate(&url), Ok(Some(Fate { status: Some(200..500), .. }))))
        };
        let is_left_out = |url: &str| {
            url.parse().is_ok_and(|url| {
                !scope.contains(&url) || matches!(scope.decide(&Candidate::seed(url)), Rule::Excluded(_))
            })
        };
        // The index no longer knows of these.
        let mut erased = HashMap::<String, u64>::new();
        for group in frontier.groups()?.into_iter().filter(|group| group.cause == Cause::Erased) {
            *erased.entry(host_in(&group.subject)).or_default() += group.count;
        }
        let hosts = self.hosts.iter().map(|totals| totals.host.clone()).filter(|host| scope.has_host(host));
        for host in hosts.chain(baselines.keys().map(|host| host.to_string())).collect::<BTreeSet<_>>() {
            let baseline = baselines.get(&*host);
            let counted = Counted {
                collection: &self.collection,
                period,
                baseline: baseline.map_or(period.from, |baseline| baseline.started),
                was_fetched: &was_fetched,
                is_left_out: &is_left_out,
            };
            let mut census = archive.census(&host, &counted)?;
            census.left_out += erased.get(&host).copied().unwrap_or_default();
            if let Ok(place) = self.hosts.binary_search_by_key(&&host, |totals| &totals.host)
                && scope.has_host(&host)
            {
                self.hosts[place].pages = census.pages;
            }
            // One that was cut short says so itself, and has not seen enough to be compared.
            let baseline = baseline.filter(|_| matches!(self.state, State::Finished | State::Failed));
            let loss = baseline.and_then(|baseline| trends::of_a_loss(&host, &census, baseline));
            all.extend(loss.or_else(|| trends::of_replaced_pages(&host, &census)));
            all.extend(trends::of_alike_pages(&host, &census));
        }
        self.pages = self.hosts.iter().map(|totals| totals.pages).sum();
        let links;
        (links, [self.broken_links, self.missing_embeds]) =
            links::findings(frontier, archive.view(Reader::Staff).ok().as_ref(), period)?;
        all.extend(links.into_iter().chain(shortfalls(frontier, scope)?).chain(trends::of_new_hosts(self, &earlier)));
        let last = earlier.iter().rfind(|crawl| crawl.state == State::Finished);
        trends::weigh(&mut all, self, last);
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
            let is_told = |finding: &Finding| {
                let names_it = |seed: &str| Url::parse(seed).is_ok_and(|url| origin_of(&url) == finding.subject);
                (&*finding.kind, finding.urls) == ("unreachable", 1)
                    && self.seeds.iter().any(|seed| seed.problem.is_some() && names_it(&seed.seed))
            };
            let grave = alike.iter().filter(|finding| finding.needs_attention && !is_told(finding)).map(|finding| {
                let is_counted = finding.unit() == "URL" && finding.urls > 1;
                let count = if is_counted { format!(" ({} URLs)", finding.urls) } else { String::new() };
                format!("{}{count}: {}", finding.subject, finding.reason)
            });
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
