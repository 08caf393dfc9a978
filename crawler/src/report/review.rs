//! Fills in a summary: from the frontier while the crawl runs, and from the index and earlier crawls at its end.

use yearbook_archive::access::view::Reader;
use yearbook_archive::archive::Archive;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::{Period, Timestamp};

use super::finding::{FindingKind, in_order};
use super::losses::{self, Evidence};
use super::summary::CrawlSummary;
use super::tracking::HANDOVER;
use super::{failures, history, hosts, links, seeds};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::model::plan::Plan;
use crate::model::progress::State;
use crate::scope::Scope;

impl CrawlSummary {
    /// Ends a crawl that is not running.
    pub fn end_as(&mut self, state: State, archive: &Archive, plan: &Plan) -> Result<()> {
        self.conclude(state, archive, plan, Frontier::open_to_read(&self.frontier(archive.folder()))?.as_ref())
    }

    /// Gives an unfinished crawl the totals and findings of its last checkpoint.
    pub fn catch_up(&mut self, folder: &DataFolder, plan: &Plan) -> Result<()> {
        match Frontier::open_to_read(&self.frontier(folder))?.filter(|_| self.state == State::Unfinished) {
            Some(frontier) => self.read_frontier(&Scope::new(plan), &frontier).map(|()| self.complete_findings()),
            None => Ok(()),
        }
    }

    /// Gives it its final state and findings, and saves it. All that it captured must be indexed.
    pub(crate) fn conclude(
        &mut self,
        state: State,
        archive: &Archive,
        plan: &Plan,
        frontier: Option<&Frontier>,
    ) -> Result<()> {
        let (scope, returns_to) = (Scope::new(plan), self.returns_to.take());
        // Only a crawl that was reopened has any.
        let before = std::mem::take(&mut self.findings);
        if let Some(frontier) = frontier {
            returns_to.map(|_| frontier.take_back()).transpose()?;
            self.read_frontier(&scope, frontier)?;
            self.seeds = seeds::outcomes(plan, frontier, &scope)?;
            self.excluded_seeds = (plan.starts().seeds().count() - self.seeds.len()) as u64;
        }
        self.state = match returns_to.unwrap_or(state) {
            State::Finished if self.findings.iter().any(|finding| finding.kind == FindingKind::Budget) => {
                State::Partial
            }
            State::Finished if self.seeds.iter().all(|seed| seed.problem.is_some()) => State::Failed,
            state => state,
        };
        let now = plan.clock.timestamp();
        (self.ended, self.paused, self.request) = (Some(now), false, None);
        if self.capture {
            self.complete_findings();
            return Ok(self.save(archive.folder())?);
        }
        let _alone = HANDOVER.lock();
        let mut earlier = history::crawls(archive.folder(), &self.collection)?;
        earlier.retain(|crawl| crawl.number < self.number && crawl.state != State::Unfinished);
        if let Some(frontier) = frontier {
            failures::weigh_sign_ins(&mut self.findings, frontier, &scope, &plan.policy)?;
            let (collection, period) = (&plan.collection, self.period_until(now));
            let mut kept = history::kept_tests(archive.folder(), collection)?;
            kept.retain(|test| earlier.last().is_none_or(|last| last.started <= test.started));
            self.review(&Evidence {
                kept: &kept,
                archive,
                scope: &scope,
                frontier,
                collection,
                period,
                earlier: &earlier,
            })?;
        }
        self.open_spent_overrules(&plan.policy);
        if let Some(last) = earlier.last_mut() {
            last.apply_exclusions(plan, &scope);
        }
        self.take_over(earlier.last(), &scope);
        self.keep_acceptances(&before);
        self.apply_exclusions(plan, &scope);
        Ok(self.save(archive.folder())?)
    }

    /// The clock may have been set back meanwhile.
    fn period_until(&self, now: Timestamp) -> Period {
        Period { from: self.started.min(now), to: self.started.max(now) }
    }

    fn read_frontier(&mut self, scope: &Scope, frontier: &Frontier) -> Result<()> {
        (self.totals, self.hosts) = (frontier.totals()?, hosts::totals(frontier)?);
        (self.opened_pages, self.checked_pages) = (frontier.opened_pages()?, frontier.checked_pages(None)?);
        self.findings = in_order(failures::findings(frontier, scope, self)?);
        Ok(())
    }

    /// Adds what is known only at the end, from the index and the earlier crawls.
    fn review(&mut self, evidence: &Evidence<'_>) -> Result<()> {
        let &Evidence { archive, scope, frontier, period, earlier, .. } = evidence;
        let (mut found, mut hosts, erased) = (Vec::new(), evidence.earlier_hosts(), evidence.erased()?);
        hosts.extend(self.hosts.iter().map(|totals| totals.host.clone()).filter(|host| scope.has_host(host)));
        for host in hosts {
            let statistics = evidence.statistics(&host)?;
            if let Ok(place) = self.hosts.binary_search_by_key(&&host, |totals| &totals.host)
                && scope.has_host(&host)
            {
                self.hosts[place].pages = statistics.pages;
                self.hosts[place].not_found = evidence.not_found(&statistics);
            }
            let loss = match self.has_seen_all_of(&host) {
                true => evidence.loss(&host, &statistics, erased.get(&host).copied().unwrap_or_default())?,
                false => None,
            };
            let replacement = evidence.replacement(&host, &statistics).filter(|_| loss.is_none());
            found.extend(replacement.or_else(|| evidence.open_replacement(&host, &statistics)));
            found.extend(loss.into_iter().chain(evidence.alike_pages(&host, &statistics)?));
        }
        self.pages = self.hosts.iter().map(|totals| totals.pages).sum();
        let links;
        (links, [self.broken_links, self.missing_embeds]) =
            links::findings(frontier, scope, archive.view(Reader::Staff).ok().as_ref(), period)?;
        found.extend(
            links.into_iter().chain(failures::shortfalls(frontier, scope)?).chain(losses::new_hosts(self, earlier)),
        );
        let documents;
        (documents, self.outside_documents) = links::outside_documents(frontier)?;
        self.findings.extend(found.into_iter().chain(documents));
        Ok(())
    }
}
