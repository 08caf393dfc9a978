//! Which origins may have a visit started. The URLs themselves are in the frontier.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Instant;

use crate::model::outcome::Failure;

/// After so many faults in a row, the host is taken to be down.
pub const FAULTS_IN_AN_OUTAGE: u32 = 5;
const LAST_CHANCES: u32 = 2;

#[derive(Default)]
pub struct Queues {
    origins: HashMap<String, Origin>,
    ready: VecDeque<String>,
    held: BTreeSet<(Instant, String)>,
    visiting: usize,
}

#[derive(Default)]
struct Origin {
    state: State,
    health: Health,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Empty,
    Ready,
    Visiting,
    Held,
    /// Out of retries, until the rest of the crawl is done.
    SetAside,
}

#[derive(Default)]
pub struct Health {
    /// How many visits in a row have failed through the host's fault.
    pub faults: u32,
    /// How many times in a row it has been held for being down.
    pub outages: u32,
    /// How many attempts are left to it, once the rest of the crawl is done.
    pub last_chances: Option<u32>,
    /// Once set, its URLs fail with this and nothing is asked.
    pub given_up: Option<Failure>,
}

impl Health {
    /// Whether each visit is a test of whether the host is back.
    pub fn is_probed(&self) -> bool {
        self.faults >= FAULTS_IN_AN_OUTAGE && self.given_up.is_none()
    }
}

impl Queues {
    /// Notes that an origin's queue has a URL in it.
    pub fn wake(&mut self, origin: &str) {
        if self.origins.get(origin).is_none_or(|known| known.state == State::Empty) {
            self.set(origin, State::Ready);
        }
    }

    /// An origin whose turn it is. It must be handed back with one of the four calls below.
    pub fn take(&mut self) -> Option<String> {
        while let Some((_, origin)) = self.held.first().filter(|(until, _)| *until <= Instant::now()).cloned() {
            self.held.pop_first();
            self.set(&origin, State::Ready);
        }
        let origin = self.ready.pop_front()?;
        self.set(&origin, State::Visiting);
        Some(origin)
    }

    pub fn go_on(&mut self, origin: &str) {
        self.set(origin, State::Ready);
    }

    pub fn found_empty(&mut self, origin: &str) {
        self.set(origin, State::Empty);
    }

    pub fn hold(&mut self, origin: &str, until: Instant) {
        self.set(origin, State::Held);
        self.held.insert((until, origin.into()));
    }

    pub fn set_aside(&mut self, origin: &str) {
        self.set(origin, State::SetAside);
    }

    /// Gives the origins that were set aside their last attempts, and tells whether there were any.
    pub fn grant_last_chance(&mut self) -> bool {
        let aside: Vec<String> = self
            .origins
            .iter()
            .filter(|(_, origin)| origin.state == State::SetAside)
            .map(|(name, _)| name.clone())
            .collect();
        for origin in &aside {
            self.health(origin).last_chances = Some(LAST_CHANCES);
            self.set(origin, State::Ready);
        }
        !aside.is_empty()
    }

    pub fn health(&mut self, origin: &str) -> &mut Health {
        &mut self.origins.entry(origin.into()).or_default().health
    }

    /// The origin whose hold ends first, and when.
    pub fn next_release(&self) -> Option<&(Instant, String)> {
        self.held.first()
    }

    pub fn visiting(&self) -> usize {
        self.visiting
    }

    /// Whether no origin is being visited, ready or held.
    pub fn is_idle(&self) -> bool {
        self.visiting == 0 && self.ready.is_empty() && self.held.is_empty()
    }

    fn set(&mut self, name: &str, state: State) {
        let origin = self.origins.entry(name.into()).or_default();
        self.visiting =
            self.visiting + usize::from(state == State::Visiting) - usize::from(origin.state == State::Visiting);
        if state == State::Ready {
            self.ready.push_back(name.into());
        }
        origin.state = state;
    }
}
