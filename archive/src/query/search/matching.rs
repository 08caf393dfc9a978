//! The versions that match a query, and from them the pages that did so at the right time.

use std::cell::Cell;
use std::ops::Range;

use foldhash::HashMap;
use tantivy::DocId;
use yearbook_formats::media::FileType;
use yearbook_formats::time::Timestamp;

use super::budget::{Budget, MAX_PAGES, MAX_VERSIONS};
use super::candidates::Candidates;
use super::dates::{Calendar, Edit, MatchedSpan, When, join};
use super::facets::Collections;
use super::pictures::Showing;
use super::plan::{Plan, Planner};
use super::pruning::{Sample, prune};
use super::ranking::Sort;
use super::scoring::{Scored, Scorer};
use crate::access::text_index::FilteredSegment;
use crate::access::view::View;
use crate::error::Result;
use crate::index::cluster::Engine;
use crate::index::{READ_AHEAD, Span, VersionRow, Versions, page_family};
use crate::query::variants::{Identity, representatives};

/// The last version that matches speaks for its page, unless it scores less than this share of an earlier one.
const NEARLY_AS_GOOD: f32 = 0.7;

/// What all steps of one search share.
pub struct Context<'a> {
    pub view: &'a View,
    /// Newest first, so that a search which is cut short has those.
    pub segments: Vec<FilteredSegment<'a>>,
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
    pub id: u64,
    pub segment: u16,
    pub document: DocId,
    pub row: VersionRow,
    pub kind: FileType,
    /// It is never a result.
    pub is_a_card: bool,
    pub score: f32,
}

/// A page that matches.
pub struct Found {
    /// The version that speaks for it.
    pub version: Match,
    /// Pages with the same one share a result. That of a variant is its canonical page's.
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
        Planner { texts: self.view.texts(), budget: self.budget, is_for_main_content: self.when.edit.is_some() }
    }

    pub fn versions(&self, found: Match) -> &'a Versions {
        self.segment(found).versions
    }

    pub fn segment(&self, found: Match) -> FilteredSegment<'a> {
        self.segments[found.segment as usize]
    }

    /// `None` for a card.
    pub fn identity(&self, found: Match) -> Option<Identity> {
        Identity::of(self.versions(found), found.document)
    }

    /// A card has none, so it is never a result.
    pub fn spans(&self, found: Match) -> impl Iterator<Item = Span> {
        self.segment(found).spans(found.document).filter(move |_| !found.is_a_card)
    }

    /// Sorted by page.
    pub fn matches(&self, plan: &Plan<'_>) -> Result<Vec<Match>> {
        self.remotely(plan, |remote| remote.matches())?.map_or_else(|| self.local_matches(plan), Ok)
    }

    /// The version with an id, as a match.
    pub fn located(&self, id: u64, score: f32) -> Result<Option<Match>> {
        let Some((found, document)) = self.view.texts().version(id)? else { return Ok(None) };
        let segment = self.segments.iter().position(|own| own.id() == found.id());
        let mut located = None;
        if let Some(segment) = segment {
            Candidates::new(segment as u16, found.versions, &[(document, score)]).each(|own| located = Some(own));
        }
        Ok(located)
    }

    pub fn local_matches(&self, plan: &Plan<'_>) -> Result<Vec<Match>> {
        self.gather(|scorer| scorer.matches(plan, None))
    }

    /// The same, or only enough of them for the first so many results and for an estimate of the rest.
    pub fn best_local_matches(
        &self,
        plan: &Plan<'_>,
        words: &[&str],
        wanted: usize,
    ) -> Result<(Vec<Match>, Option<Sample>)> {
        let all = self.candidates(|scorer| scorer.matches(plan, None))?;
        Ok(match self.can_prune(wanted).then(|| prune(self, &all, words)).transpose()?.flatten() {
            Some((matches, sample)) => (by_their_pages(matches), Some(sample)),
            None => (every_match(all), None),
        })
    }

    /// Asks each segment in turn for its matches.
    pub fn gather(&self, ask: impl FnMut(&Scorer<'_>) -> Result<Scored>) -> Result<Vec<Match>> {
        self.candidates(ask).map(every_match)
    }

    fn candidates(&self, mut ask: impl FnMut(&Scorer<'_>) -> Result<Scored>) -> Result<Vec<Candidates<'a>>> {
        let (mut all, mut count) = (Vec::new(), 0);
        for (segment, number) in self.segments.iter().zip(0..) {
            let scored = ask(&Scorer { segment: *segment, when: &self.when, budget: self.budget })?;
            count += scored.len();
            if self.budget.is_spent() || self.budget.exceeds(count, MAX_VERSIONS) {
                break;
            }
            all.extend((!scored.is_empty()).then(|| Candidates::new(number, segment.versions, &scored)));
        }
        Ok(all)
    }

    /// Groups matches that are sorted by page. The spellings of a page that has moved come together. Their spans lie
    /// far apart in memory, so those of many are read ahead.
    pub fn by_page<'m>(&self, matches: &'m [Match]) -> impl Iterator<Item = &'m [Match]> {
        let (mut blocks, mut ahead) = (matches.as_chunks::<READ_AHEAD>().0.iter(), 0_isize);
        matches.chunk_by(|a, b| page_family(a.page) == page_family(b.page)).flat_map(move |family| {
            ahead -= family.len() as isize;
            while ahead < 0
                && let Some(block) = blocks.next()
            {
                self.view.texts().read_ahead(block.each_ref().map(|own| own.id));
                ahead += READ_AHEAD as isize;
            }
            let is_one = family[0].page == family[family.len() - 1].page || !self.are_separate_pages(family);
            family.chunk_by(move |a, b| is_one || a.page == b.page)
        })
    }

    /// Whether two spellings among some matches are both online still, or had different texts side by side.
    fn are_separate_pages(&self, family: &[Match]) -> bool {
        let own_spans = |&found: &Match| self.spans(found).map(move |span| (span, found));
        let mut spans: Vec<(Span, Match)> = family.iter().flat_map(own_spans).collect();
        spans.sort_unstable_by_key(|(span, _)| span.first);
        let text = |found: Match| self.versions(found).text_hash(found.row);
        let differs_from_a_concurrent_one = |(position, &(span, own)): (usize, &(Span, Match))| {
            let mut concurrent = spans[position + 1..].iter().take_while(|(later, _)| later.first <= span.last);
            concurrent.any(|&(_, other)| other.page != own.page && text(other) != text(own))
        };
        spans.iter().filter(|(span, _)| span.next_change.is_none()).count() > 1
            || spans.iter().enumerate().any(differs_from_a_concurrent_one)
    }

    /// Replaces `spans` with those of one page's matches, in order.
    pub fn matched_spans(&self, versions: &[Match], spans: &mut Vec<MatchedSpan>) {
        spans.clear();
        for (position, &version) in versions.iter().enumerate().filter(|(_, version)| !version.is_a_card) {
            let key = || self.versions(version).key(version.row);
            let showing = (!self.shown.is_empty()).then(|| self.shown.get(&key())).flatten();
            self.segment(version).each_span(version.document, version.id, |span| match showing {
                Some(showing) if !showing.is_named => {
                    spans.extend(showing.during(span).map(|span| MatchedSpan::alone(span, position)))
                }
                _ => spans.push(MatchedSpan::alone(span, position)),
            });
        }
        join(spans);
    }

    /// The one that a result shows.
    pub fn leading<'s>(&self, versions: &[Match], spans: &'s [MatchedSpan]) -> Option<&'s MatchedSpan> {
        let mut admitted = spans.iter().filter(|matched| self.when.admits(matched));
        let best = admitted.clone().map(|matched| versions[matched.version].score).fold(0.0, f32::max);
        admitted.rfind(|matched| versions[matched.version].score >= NEARLY_AS_GOOD * best)
    }

    pub fn pages(&self, matches: &[Match]) -> Vec<Found> {
        let (mut pages, mut spans, mut start, calendar) = (Vec::new(), Vec::new(), 0, Calendar::new());
        let mut identities = Vec::new();
        let has_variants = self.segments.iter().any(|segment| segment.versions.has_variants())
            && matches.iter().any(|&own| self.versions(own).canonical(own.document).is_some());
        for (step, versions) in self.by_page(matches).enumerate() {
            if self.budget.is_spent_at(step) || self.budget.exceeds(pages.len(), MAX_PAGES) {
                break;
            }
            let positions = start..start + versions.len() as u32;
            start = positions.end;
            self.matched_spans(versions, &mut spans);
            let Some(&MatchedSpan { span, version, .. }) = self.leading(versions, &spans) else { continue };
            let (mut years, mut collections, mut date) = (0, 0, None);
            for matched in spans.iter().filter(|matched| self.when.admits(matched)) {
                let own =
                    matched.run.went.filter(|_| self.when.edit == Some(Edit::Removed)).unwrap_or(matched.run.appeared);
                date = date.filter(|_| self.sort == Sort::Oldest).or(Some(own));
                years |= self.when.years(matched, &calendar);
                collections |= self.collections.bit(matched.span.collection);
            }
            if has_variants {
                let admitted = spans.iter().filter(|matched| self.when.admits(matched) && matched.version != version);
                let own = admitted.map(|matched| matched.version).chain([version]);
                identities.extend(own.filter_map(|own| Some((pages.len() as u64, self.identity(versions[own])?))));
            }
            let version = versions[version];
            pages.push(Found {
                version,
                text_hash: self.versions(version).text_hash(version.row),
                versions: positions,
                hops: span.hops,
                date: date.unwrap_or(span.first),
                years,
                collections,
            });
        }
        fold_variants(&mut pages, &identities);
        pages
    }
}

/// In the order that [`Context::pages`] needs.
fn every_match(all: Vec<Candidates<'_>>) -> Vec<Match> {
    let mut matches = Vec::with_capacity(all.iter().map(Candidates::len).sum());
    all.into_iter().for_each(|own| own.each(|found| matches.push(found)));
    by_their_pages(matches)
}

fn by_their_pages(mut matches: Vec<Match>) -> Vec<Match> {
    matches.sort_unstable_by_key(|found| found.page);
    matches
}

/// Makes each variant, and every copy of its text, a copy of the page that stands for it. `identities` are by position.
fn fold_variants(pages: &mut [Found], identities: &[(u64, Identity)]) {
    // A forest of texts. Each path is shortened as it is walked.
    fn root(parents: &mut HashMap<u64, u64>, text: u64) -> u64 {
        let path: Vec<u64> = std::iter::successors(parents.get(&text), |own| parents.get(own)).copied().collect();
        let Some((&root, between)) = path.split_last() else { return text };
        parents.extend(between.iter().chain([&text]).map(|&own| (own, root)));
        root
    }
    let mut parents = HashMap::default();
    for (variant, page) in representatives(identities.iter().copied()) {
        let [from, to] = [variant, page].map(|own| root(&mut parents, pages[own as usize].text_hash));
        if from != to {
            parents.insert(from, to);
        }
    }
    for page in pages {
        page.text_hash = root(&mut parents, page.text_hash);
    }
}
