//! The one way into the frontier: for seeds, for links, and for the URLs that only earlier crawls know.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use yearbook_formats::media::Purpose;

use super::origins::Origins;
use super::statistics::Statistics;
use crate::discover::Link;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::enqueue::Enqueued;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Anonymity, Candidate, Confidence, Hop, LinkSign, Priority, host_of, purpose};
use crate::model::outcome::Cause;
use crate::model::plan::Plan;
use crate::scope::signed::is_signed;
use crate::scope::unsafe_links::has_an_unsafe_address;
use crate::scope::{Scope, ScopeRule};

/// Bounds the memory of the fingerprints, at about 5 MB. Forgetting them costs only look-ups in the frontier.
const MAX_RECENT: usize = 450_000;

/// Enough for a frame in a frame, with a style sheet that imports another, which has a font.
const MAX_NEEDED_DEPTH: usize = 5;

pub struct Enqueuer<'a> {
    frontier: &'a Frontier,
    scope: &'a Scope,
    crawl_number: u64,
    /// Fingerprints of the latest candidates. Most links lead to URLs that were just seen, and those end here.
    recent: HashSet<u64>,
    hasher: RandomState,
}

impl<'a> Enqueuer<'a> {
    pub fn new(frontier: &'a Frontier, scope: &'a Scope, crawl_number: u64) -> Self {
        Self { frontier, scope, crawl_number, recent: HashSet::default(), hasher: RandomState::default() }
    }

    /// Queues the plan's starting URLs.
    pub fn enqueue_seeds(&mut self, plan: &Plan, origins: &mut Origins, statistics: &mut Statistics<'_>) -> Result<()> {
        let page = plan.capture.as_ref().and_then(|request| request.for_page.clone()).map(Candidate::seed);
        let is_anonymous = plan.capture.as_ref().is_some_and(|request| request.is_anonymous);
        for url in plan.starts().seeds().map(|(_, addresses)| addresses[0].clone()) {
            let start = match &page {
                Some(page) => {
                    // Other hosts may still need their cookies.
                    let has_credentials = plan.policy.for_host(host_of(&url)).credentials != Default::default();
                    let anonymity = if is_anonymous && has_credentials { Anonymity::Own } else { Anonymity::None };
                    self.scope.follow(&Candidate { anonymity, ..page.clone() }, url, Hop::Embed)
                }
                None => Some(self.scope.start_at(url)),
            };
            start.map(|start| self.enqueue(start, origins, statistics)).transpose()?;
        }
        origins.wake_all(self.frontier.origins_with_work()?);
        Ok(())
    }

    /// Applies the scope rules, and records the URL in the frontier. Returns whether it was queued.
    pub fn enqueue(
        &mut self,
        candidate: Candidate,
        origins: &mut Origins,
        statistics: &mut Statistics<'_>,
    ) -> Result<bool> {
        if self.was_just_seen(&candidate) {
            return Ok(false);
        }
        let rule = self.scope.decide(&candidate);
        if rule == ScopeRule::TooLong {
            return Ok(false);
        }
        let refusal = rule.refusal();
        match (self.frontier.enqueue(&candidate, refusal.as_ref())?, refusal) {
            (Enqueued::Queued, _) => {
                if candidate.is_vouched_for() && has_an_unsafe_address(&candidate.url) {
                    self.frontier.flag(Tally::Described, &candidate.url)?;
                }
                origins.wake(candidate.origin());
                Ok(true)
            }
            (Enqueued::Redirects(target, anonymity), _) => {
                let candidate = Candidate { anonymity, ..candidate };
                let Some(child) = self.scope.follow(&candidate, target, Hop::Redirect) else { return Ok(false) };
                let child = Candidate { confidence: candidate.confidence, parent: candidate.parent, ..child };
                self.enqueue(child, origins, statistics)
            }
            (Enqueued::Refused, Some(refusal)) if refusal.cause != Cause::OutOfScope => {
                statistics.count_failure(&candidate, &refusal, 0).map(|()| false)
            }
            _ => Ok(false),
        }
    }

    /// Queues the URLs that responded in earlier crawls and were not linked in this one. Returns whether there were
    /// any.
    pub fn carry_forward(&mut self, origins: &mut Origins, statistics: &mut Statistics<'_>) -> Result<bool> {
        let (mut any, mut after) = (false, String::new());
        while let batch @ [.., (last, _)] = self.frontier.unvisited(&after)?.as_slice() {
            after = last.to_string();
            for (url, confidence) in batch {
                // Some URLs, and all outside the scope, are fetched only for a page that needs them, and none did.
                match confidence.filter(|_| self.scope.contains(url)) {
                    Some(confidence) => {
                        let mut known = Candidate::carried_forward(url.clone(), confidence);
                        // That it was fetched proves nothing: an exemption may have been withdrawn since.
                        if self.frontier.is_flagged(Tally::Described, url)? {
                            known.sign = LinkSign::Describes;
                        }
                        any |= self.enqueue(known, origins, statistics)?
                    }
                    None => self.frontier.forget(url)?,
                }
            }
        }
        Ok(any)
    }

    /// The candidate for a link on the page with this frontier id. `None` if the scope does not follow such a link.
    ///
    /// `has_firm_links` says whether the page had enough new content for its links to be trusted.
    pub fn candidate_for(
        &self,
        id: i64,
        page: &Candidate,
        link: Link,
        has_firm_links: bool,
    ) -> Result<Option<Candidate>> {
        let Some(child) = self.scope.follow(page, link.url, link.hop) else { return Ok(None) };
        let (confidence, parent) = match link.hop {
            Hop::Redirect => (page.confidence, page.parent),
            Hop::Guess => (Confidence::Guess, Some(id)),
            Hop::Embed if is_needed(page, &child) => (Confidence::Firm, Some(id)),
            _ if has_firm_links && !link.nofollow => (Confidence::Firm, Some(id)),
            _ if has_firm_links || page.confidence == Confidence::Firm => (Confidence::Doubtful, Some(id)),
            _ => (Confidence::Remote, Some(id)),
        };
        // What the last crawl did not get to leads to more that it did not.
        let unreached = page.priority < Priority::NORMAL
            && page.priority != Priority::URGENT
            && self.frontier.last_crawl_with_response(&child.url)? + 1 < self.crawl_number;
        // A redirect's target can be as short-lived as a signed URL, without showing it.
        let priority = match link.hop {
            _ if is_signed(&child.url) => Priority::URGENT,
            _ if unreached => page.priority,
            Hop::Redirect => Priority::URGENT,
            Hop::Link | Hop::Guess if child.is_anonymous() => Priority::LAST,
            _ => Priority::NORMAL,
        };
        Ok(Some(Candidate {
            confidence,
            parent,
            sign: if link.hop == Hop::Redirect { child.sign } else { link.sign },
            priority,
            ..child
        }))
    }

    /// Whether the URL was recently found in the same way, so that enqueueing it would change nothing.
    fn was_just_seen(&mut self, candidate: &Candidate) -> bool {
        if self.recent.len() == MAX_RECENT {
            self.recent.clear();
        }
        let Candidate { url, need, foreign, confidence, sign, anonymity, .. } = candidate;
        let way = (need, foreign, confidence, sign, anonymity, candidate.is_vouched_for());
        !self.recent.insert(self.hasher.hash_one((url.as_str(), way)))
    }
}

/// Whether an embed is fetched however stale the response that names it is. Only frames in frames, and the like, can go
/// on without end.
fn is_needed(page: &Candidate, embed: &Candidate) -> bool {
    let is_a_file = || purpose(&embed.url).is_some_and(Purpose::is_embed);
    page.embed_depth() == 0 || (embed.embed_depth() <= MAX_NEEDED_DEPTH && is_a_file())
}
