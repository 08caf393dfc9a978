//! Which origins may have a visit started. The URLs themselves are in the frontier.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Instant;

#[derive(Default)]
pub struct Origins {
    states: HashMap<String, OriginState>,
    ready: VecDeque<String>,
    held: BTreeSet<(Instant, String)>,
    visiting: usize,
}

#[derive(Default, PartialEq)]
enum OriginState {
    #[default]
    Empty,
    Ready,
    Visiting,
    Held,
    /// Out of retries, until the rest of the crawl is done.
    SetAside,
}

impl Origins {
    /// Notes that an origin's queue has a URL in it.
    pub fn wake(&mut self, origin: &str) {
        if self.states.get(origin).is_none_or(|state| *state == OriginState::Empty) {
            self.set(origin, OriginState::Ready);
        }
    }

    pub fn wake_all(&mut self, origins: Vec<String>) {
        origins.iter().for_each(|origin| self.wake(origin));
    }

    /// An origin whose turn it is. It must be handed back with one of the four calls below.
    pub fn take(&mut self) -> Option<String> {
        while let Some((_, origin)) = self.held.first().filter(|(until, _)| *until <= Instant::now()).cloned() {
            self.held.pop_first();
            self.set(&origin, OriginState::Ready);
        }
        let origin = self.ready.pop_front()?;
        self.set(&origin, OriginState::Visiting);
        Some(origin)
    }

    pub fn release(&mut self, origin: &str) {
        self.set(origin, OriginState::Ready);
    }

    pub fn release_empty(&mut self, origin: &str) {
        self.set(origin, OriginState::Empty);
    }

    pub fn hold(&mut self, origin: &str, until: Instant) {
        self.set(origin, OriginState::Held);
        self.held.insert((until, origin.into()));
    }

    pub fn set_aside(&mut self, origin: &str) {
        self.set(origin, OriginState::SetAside);
    }

    /// Makes the origins that were set aside ready again, and returns them.
    pub fn release_set_aside(&mut self) -> Vec<String> {
        let is_aside = |(name, state): (&String, &OriginState)| (*state == OriginState::SetAside).then(|| name.clone());
        let aside: Vec<String> = self.states.iter().filter_map(is_aside).collect();
        aside.iter().for_each(|origin| self.set(origin, OriginState::Ready));
        aside
    }

    /// The origin whose hold ends first, and when.
    pub fn next_hold_end(&self) -> Option<&(Instant, String)> {
        self.held.first()
    }

    pub fn visiting(&self) -> usize {
        self.visiting
    }

    /// Whether no origin is being visited, ready or held.
    pub fn is_idle(&self) -> bool {
        self.visiting == 0 && self.ready.is_empty() && self.held.is_empty()
    }

    fn set(&mut self, name: &str, state: OriginState) {
        let current = self.states.entry(name.into()).or_default();
        self.visiting = self.visiting + usize::from(state == OriginState::Visiting)
            - usize::from(*current == OriginState::Visiting);
        if state == OriginState::Ready {
            self.ready.push_back(name.into());
        }
        *current = state;
    }
}
