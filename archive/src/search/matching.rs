//! The versions that match a query, and from them the pages that did so at the right time.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;
use tantivy::DocId;

use super::budget::{Budget, MAX_PAGES, MAX_VERSIONS};
use super::dates::{Calendar, Edit, Stand, When, join};
use super::facets::Collections;
use super::pictures::Showing;
use super::plan::Planner;
use super::query::Query;
use super::ranking::Sort;
use super::scoring::{Scored, Scorer};
use crate::cluster::Engine;
use crate::index::{Segment, Span, Versions};
use crate::{Result, Timestamp, View};

/// The last version that matches speaks for its page, unless it scores less than this share of an earlier one.
const NEARLY_AS_GOOD: f32 = 0.7;

/// What all steps of one search share.
pub struct Context<'a> {
    pub view: &'a View,
    /// Newest first, so that a search which is cut short has those.
    pub segments: Vec<&'a Segment>,
    pub when: When<'a>,
    pub collections: Collections,
    pub budget: &'a Budget,
    pub sort: Sort,
    /// It falls back to the shards once the cluster has failed it.
    pub engine: Cell<Engine>,
    /// In a search for pictures, the pages that lend them their words, by the pictures' keys.
    pub shown: HashMap<u64, Showing>,
}

/// A version that has the words, at whatever time.
#[derive(Clone, Copy)]
pub struct Match {
    pub page: u64,
    pub segment: u32,
    pub document: DocId,
    pub score: f32,
}

/// A page that matches.
pub struct Found {
    /// The version that speaks for it.
    pub version: Match,
    pub text_hash: u64,
    /// Where all its versions stand among the matches.
    pub versions: Range<u32>,
    pub hops: u8,
    /// When the words appeared or, if that is what is asked, when they went: the first time or the last, by the order.
    pub date: Timestamp,
    /// As bits, for the facets.
    pub years: u128,
    pub collections: u64,
}

impl<'a> Context<'a> {
    pub fn planner(&self) -> Planner<'_> {
        Planner { snapshot: &self.view.snapshot, budget: self.budget }
    }

    pub fn versions(&self, found: Match) -> &'a Versions {
        &self.segments[found.segment as usize].versions
    }

    pub fn spans(&self, found: Match) -> impl Iterator<Item = Span> {
        self.view.spans(self.segments[found.segment as usize], found.document)
    }

    /// Sorted by page.
    pub fn matches(&self, conditions: &[&Query]) -> Result<Vec<Match>> {
        self.remotely(conditions, |remote| remote.matches())?.map_or_else(|| self.local_matches(conditions), Ok)
    }

    /// The version with an id, as a match.
    pub fn located(&self, id: u64, score: f32) -> Result<Option<Match>> {
        Ok(self.view.snapshot.version(id)?.and_then(|(found, document)| {
            let segment = self.segments.iter().position(|own| std::ptr::eq(*own, found))? as u32;
            Some(Match { page: found.versions.page(document), segment, document, score })
        }))
    }

    pub fn local_matches(&self, conditions: &[&Query]) -> Result<Vec<Match>> {
        let plan = self.planner().all(conditions)?;
        self.gather(|scorer| scorer.matches(&plan, None))
    }

    /// Asks each segment in turn for its matches.
    pub fn gather(&self, mut ask: impl FnMut(&Scorer<'_>) -> Result<Scored>) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        for (segment, number) in self.segments.iter().zip(0..) {
            let scored = ask(&Scorer { segment, view: self.view, when: &self.when, budget: self.budget })?;
            if self.budget.is_spent() || self.budget.exceeds(matches.len() + scored.len(), MAX_VERSIONS) {
                break;
            }
            let page = |document| segment.versions.page(document);
            matches.extend(scored.into_iter().map(|(document, score)| Match {
                page: page(document),
                segment: number,
                document,
                score,
            }));
        }
        matches.sort_unstable_by_key(|found| found.page);
        Ok(matches)
    }

    /// Replaces `stands` with those of one page's matches, in order.
    pub fn stands(&self, versions: &[Match], stands: &mut Vec<Stand>) {
        stands.clear();
        for (place, &version) in versions.iter().enumerate() {
            let spans = self.spans(version);
            let key = || self.versions(version).key(version.document);
            match (!self.shown.is_empty()).then(|| self.shown.get(&key())).flatten().filter(|showing| !showing.is_named)
            {
                Some(showing) => {
                    stands.extend(spans.flat_map(|span| showing.during(span)).map(|span| Stand::alone(span, place)))
                }
                None => stands.extend(spans.map(|span| Stand::alone(span, place))),
            }
        }
        join(stands);
    }

    /// The one that a result shows.
    pub fn leading<'s>(&self, versions: &[Match], stands: &'s [Stand]) -> Option<&'s Stand> {
        let mut admitted = stands.iter().filter(|stand| self.when.admits(stand));
        let best = admitted.clone().map(|stand| versions[stand.version].score).fold(0.0, f32::max);
        admitted.rfind(|stand| versions[stand.version].score >= NEARLY_AS_GOOD * best)
    }

    pub fn pages(&self, matches: &[Match]) -> Vec<Found> {
        let (mut pages, mut stands, mut start, calendar) = (Vec::new(), Vec::new(), 0, Calendar::new());
        for (step, versions) in matches.chunk_by(|a, b| a.page == b.page).enumerate() {
            if self.budget.is_spent_at(step) || self.budget.exceeds(pages.len(), MAX_PAGES) {
                break;
            }
            let places = start..start + versions.len() as u32;
            start = places.end;
            self.stands(versions, &mut stands);
            let Some(&Stand { span, version, .. }) = self.leading(versions, &stands) else { continue };
            let (mut years, mut collections, mut date) = (0, 0, None);
            for stand in stands.iter().filter(|stand| self.when.admits(stand)) {
                let own =
                    stand.run.went.filter(|_| self.when.edit == Some(Edit::Removed)).unwrap_or(stand.run.appeared);
                date = date.filter(|_| self.sort == Sort::Oldest).or(Some(own));
                years |= self.when.years(stand, &calendar);
                collections |= self.collections.bit(stand.span.collection);
            }
            let version = versions[version];
            pages.push(Found {
                version,
                text_hash: self.versions(version).text_hash(version.document),
                versions: places,
                hops: span.hops,
                date: date.unwrap_or(span.first),
                years,
                collections,
            });
        }
        pages
    }
}
