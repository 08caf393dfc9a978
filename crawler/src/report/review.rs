//! Fills in a summary: from the frontier while the crawl runs, and from the index and earlier crawls at its end.

use std::collections::{BTreeSet, HashMap};

use yearbook_archive::access::view::Reader;
use yearbook_archive::archive::Archive;
use yearbook_archive::recording::host_statistics::CrawlToCount;
use yearbook_archive::store::folder::DataFolder;
use yearbook_formats::time::{Period, Timestamp};

use super::finding::{FindingKind, in_order};
use super::summary::CrawlSummary;
use super::{failures, history, hosts, links, trends};
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::status::UrlStatus;
use crate::model::candidate::{Candidate, host_in};
use crate::model::outcome::Cause;
use crate::model::plan::Plan;
use crate::model::progress::State;
use crate::scope::{Scope, ScopeRule};

impl CrawlSummary {
    /// Ends a crawl that is not running.
    pub fn end_as(&mut self, state: State, archive: &Archive, plan: &Plan) -> Result<()> {
        self.conclude(state, archive, plan, Frontier::open_to_read(&self.frontier(archive.folder()))?.as_ref())?;
        Ok(self.save(archive.folder())?)
    }

    /// Gives an unfinished crawl the totals and findings of its last checkpoint.
    pub fn catch_up(&mut self, folder: &DataFolder, plan: &Plan) -> Result<()> {
        match Frontier::open_to_read(&self.frontier(folder))?.filter(|_| self.state == State::Unfinished) {
            Some(frontier) => self.read_frontier(&Scope::new(plan), &frontier),
            None => Ok(()),
        }
    }

    /// All that it captured must be indexed.
    pub(crate) fn conclude(
        &mut self,
        state: State,
        archive: &Archive,
        plan: &Plan,
        frontier: Option<&Frontier>,
    ) -> Result<()> {
        let scope = Scope::new(plan);
        if let Some(frontier) = frontier {
            self.read_frontier(&scope, frontier)?;
            self.seeds = plan.starts().outcomes(frontier, &scope)?;
        }
        self.state = match state {
            State::Finished if self.findings.iter().any(|finding| finding.kind == FindingKind::Budget) => {
                State::Partial
            }
            State::Finished if self.seeds.iter().all(|seed| seed.problem.is_some()) => State::Failed,
            state => state,
        };
        let now = plan.clock.timestamp();
        (self.ended, self.paused) = (Some(now), false);
        frontier.filter(|_| !self.capture).map_or(Ok(()), |frontier| self.review(archive, &scope, frontier, now))
    }

    fn read_frontier(&mut self, scope: &Scope, frontier: &Frontier) -> Result<()> {
        let is_ours = |origin: &str| scope.has_host(&host_in(origin));
        (self.totals, self.findings) = (frontier.totals()?, failures::findings(frontier, is_ours)?);
        self.hosts = hosts::totals(frontier)?;
        Ok(())
    }

    /// Adds what is known only at the end, from the index and the earlier crawls.
    fn review(&mut self, archive: &Archive, scope: &Scope, frontier: &Frontier, now: Timestamp) -> Result<()> {
        let mut all = std::mem::take(&mut self.findings);
        // The clock may have been set back meanwhile.
        let period = Period { from: self.started.min(now), to: self.started.max(now) };
        let mut earlier = history::crawls(archive.folder(), &self.collection)?;
        earlier.retain(|crawl| crawl.number < self.number);
        let baselines = trends::baselines(&earlier);
        let was_fetched = |url: &str| {
            url.parse().is_ok_and(|url| {
                matches!(frontier.url_status(&url), Ok(Some(UrlStatus { status: Some(200..500), .. })))
            })
        };
        let is_excluded = |url: &str| {
            url.parse().is_ok_and(|url| {
                !scope.contains(&url) || matches!(scope.decide(&Candidate::seed(url)), ScopeRule::Excluded(_))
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
            let counted = CrawlToCount {
                collection: &self.collection,
                period,
                baseline: baseline.map_or(period.from, |baseline| baseline.started),
                was_fetched: &was_fetched,
                is_excluded: &is_excluded,
            };
            let mut statistics = archive.host_statistics(&host, &counted)?;
            statistics.excluded += erased.get(&host).copied().unwrap_or_default();
            if let Ok(place) = self.hosts.binary_search_by_key(&&host, |totals| &totals.host)
                && scope.has_host(&host)
            {
                self.hosts[place].pages = statistics.pages;
            }
            // One that was cut short says so itself, and has not seen enough to be compared.
            let baseline = baseline.filter(|_| matches!(self.state, State::Finished | State::Failed));
            let loss = baseline.and_then(|baseline| trends::of_a_loss(&host, &statistics, baseline));
            all.extend(loss.or_else(|| trends::of_replaced_pages(&host, &statistics)));
            all.extend(trends::of_alike_pages(&host, &statistics));
        }
        self.pages = self.hosts.iter().map(|totals| totals.pages).sum();
        let links;
        (links, [self.broken_links, self.missing_embeds]) =
            links::findings(frontier, archive.view(Reader::Staff).ok().as_ref(), period)?;
        all.extend(
            links.into_iter().chain(failures::shortfalls(frontier, scope)?).chain(trends::of_new_hosts(self, &earlier)),
        );
        let last = earlier.iter().rfind(|crawl| crawl.state == State::Finished);
        trends::weigh(&mut all, self, last);
        self.findings = in_order(all);
        Ok(())
    }
}
