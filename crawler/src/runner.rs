//! Starting, steering and ending crawls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use url::Url;
use yearbook_archive::{Archive, Provenance};

use crate::engine::{Crawl, WAITING_FOR_ROOM};
use crate::error::Result;
use crate::fetch::politeness::Gate;
use crate::frontier::Frontier;
use crate::frontier::memory::Previous;
use crate::model::policy::Policy;
use crate::model::seeds::{Entry, SeedList};
use crate::report::summary::{CrawlSummary, Progress, State, crawls};
use crate::scope::Scope;
use crate::visit::Visitor;

/// After the disk has filled, crawling goes on only with this much free, however low `min_free` is.
const ROOM_TO_GO_ON: u64 = 16 << 20;

/// What to crawl, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub collection: String,
    pub seeds: SeedList,
    pub policy: Policy,
    /// With this, no link is followed.
    pub capture: Option<Wanted>,
}

/// Some URLs, which with what they need are all that is fetched.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub urls: SeedList,
    /// The page that lacks them. They are then its word and not the curator's, and have only the rights of its embeds.
    pub for_page: Option<Url>,
}

impl Plan {
    /// The place of the first of some URLs that lies within the seeds, excluded or not.
    pub fn first_covered(&self, urls: &[Url]) -> Option<usize> {
        let scope = Scope::new(self);
        urls.iter().position(|url| scope.contains(url))
    }

    /// Takes on another plan's exclusions too.
    pub fn also_excluding(mut self, other: Self) -> Self {
        self.policy.exclude.add_all(&other.policy.exclude);
        self.seeds.add(other.seeds.entries.into_iter().filter(Entry::excludes));
        self
    }

    pub(crate) fn starts(&self) -> &SeedList {
        self.capture.as_ref().map_or(&self.seeds, |wanted| &wanted.urls)
    }

    #[cfg(test)]
    pub(crate) fn of(list: &str) -> Self {
        Self {
            collection: "main".into(),
            seeds: SeedList::parse(list.as_bytes()).unwrap(),
            policy: Policy::default(),
            capture: None,
        }
    }
}

/// For watching and steering a crawl from another thread.
#[derive(Default)]
pub struct Control {
    pub progress: Mutex<Progress>,
    /// By origin, why each that is being waited for does not answer.
    pub outages: Mutex<BTreeMap<String, String>>,
    ending: Mutex<Option<State>>,
    pause: Mutex<Option<bool>>,
}

impl Control {
    /// Stops the crawl, and leaves it in this state. An order to end it for good outranks one to interrupt it.
    pub fn end_as(&self, state: State) {
        let mut ending = self.ending.lock();
        *ending = ending.filter(|&ordered| ordered != State::Unfinished).or(Some(state));
    }

    pub fn ending(&self) -> Option<State> {
        *self.ending.lock()
    }

    pub fn set_paused(&self, paused: bool) {
        *self.pause.lock() = Some(paused);
    }

    pub fn pause_order(&self) -> Option<bool> {
        *self.pause.lock()
    }
}

/// Runs crawls. Those that run at the same time share their politeness.
pub struct Crawler {
    archive: Arc<Archive>,
    runtime: Handle,
    gate: Arc<Gate>,
}

impl Crawler {
    pub fn new(archive: Arc<Archive>, runtime: Handle) -> Self {
        Self { archive, runtime, gate: Arc::default() }
    }

    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// Goes on with the collection's unfinished crawl, or starts a new one. It blocks until the crawl ends or is
    /// stopped, and all that it captured is sealed and searchable. If the disk fills, it waits for room, and goes on
    /// from its last checkpoint as it would after a crash.
    pub fn crawl(&self, plan: &Plan, control: &Control) -> Result<CrawlSummary> {
        let (folder, mut begun) = (self.archive.folder(), None);
        loop {
            let fault = match self.attempt(plan, control, &mut begun) {
                Err(fault) if fault.is_out_of_space() || folder.is_full() => fault,
                ended => return ended,
            };
            tracing::warn!("the disk is full, so the crawl waits for room: {fault}");
            control.progress.lock().activity = WAITING_FOR_ROOM.into();
            for waited in 0.. {
                if control.ending().is_some() {
                    return Err(fault);
                }
                if waited % 10 == 9
                    && folder.free_bytes()? >= plan.policy.min_free.max(ROOM_TO_GO_ON)
                    && !folder.is_full()
                {
                    break;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }

    fn attempt(&self, plan: &Plan, control: &Control, begun: &mut Option<CrawlSummary>) -> Result<CrawlSummary> {
        let folder = self.archive.folder();
        let mut earlier = if plan.capture.is_some() { Vec::new() } else { crawls(folder, &plan.collection)? };
        earlier.retain(|crawl| begun.as_ref().is_none_or(|begun| begun.id != crawl.id));
        let resumed = begun.clone().or_else(|| earlier.pop_if(|last| last.state == State::Unfinished));
        let mut summary =
            begun.insert(resumed.map_or_else(|| CrawlSummary::begin(folder, plan, &earlier), Ok)?).clone();
        control.progress.lock().crawl = summary.id.clone();

        let previous = earlier.iter().rev().find(|crawl| crawl.frontier(folder).exists()).map(|crawl| Previous {
            frontier: crawl.frontier(folder),
            partial: crawl.state == State::Partial,
            finished: crawl.state == State::Finished,
        });
        let frontier = Frontier::open(&summary.frontier(folder), previous)?;
        // The frontier now has all that the earlier ones knew.
        earlier.iter().rev().skip(1).try_for_each(|crawl| crawl.discard_frontier(folder))?;
        let recorder =
            self.archive.recorder(Provenance { crawl: summary.id.clone(), collection: summary.collection.clone() })?;
        let visitor = Visitor::new(plan, folder.clone(), self.gate.clone(), recorder)?;
        Crawl::new(plan, control, &self.archive, &mut summary, &self.runtime, visitor, frontier)?.run()?;
        if plan.capture.is_some() {
            summary.discard_frontier(folder)?;
        }
        Ok(summary)
    }
}
