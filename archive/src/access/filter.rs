//! The access filter: takes out of histories and spans whatever one reader may not see.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use tantivy::DocId;
use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use super::coverage::{Coverage, CoverageCache};
use super::pieces;
use super::rules::{InForce, Principal};
use super::view::Reader;
use crate::error::Result;
use crate::index::captures::{CaptureFilter, CaptureIndex};
use crate::index::unfiltered::Unfiltered;
use crate::index::{HiddenVersions, Segment, Span, capture_key, collection_key, spans_of_key, url_of_key};
use crate::store::capture::{Capture, Obstacle};

/// The rules as they apply to one reader and one snapshot.
#[derive(Clone)]
pub(super) struct AccessFilter {
    pub all: Unfiltered,
    pub rules: Arc<InForce>,
    pub reader: Reader,
    /// There may be a host that it [withholds](Self::withholds).
    pub may_withhold: bool,
    /// By key, the collections of which the reader sees every capture, or none. That overrides what holds for a host.
    pub collections: Arc<BTreeMap<u32, bool>>,
    /// Whether the answers to POSTs are let through. They are no pages, so only replay and exports ask for them.
    pub with_posts: bool,
    /// There is a takedown or an outage.
    has_rules: bool,
    coverages: Arc<CoverageCache>,
    coverage: OnceLock<Arc<Coverage>>,
}

impl AccessFilter {
    pub fn new(
        all: Unfiltered,
        rules: Arc<InForce>,
        coverages: Arc<CoverageCache>,
        (reader, principals): (Reader, &[Principal]),
    ) -> Self {
        let has_rules = !rules.hides_nothing() || !rules.rules.outages.is_empty();
        let may_withhold = reader == Reader::Public || (reader == Reader::Member && !rules.rules.intranets.is_empty());
        let collections =
            Arc::new(if reader == Reader::Staff { BTreeMap::new() } else { rules.collections_for(principals) });
        let coverage = OnceLock::new();
        Self { all, rules, reader, may_withhold, collections, with_posts: false, has_rules, coverages, coverage }
    }

    /// Whether the reader sees every capture of a collection, or none. `None` if that depends on the capture.
    pub fn sees_collection(&self, name: &str) -> Option<bool> {
        (!self.collections.is_empty()).then(|| self.collections.get(&collection_key(name)).copied())?
    }

    /// Whether there is a collection of which the reader sees nothing.
    pub fn has_closed_collections(&self) -> bool {
        self.collections.values().any(|is_seen| !is_seen)
    }

    pub fn index(&self) -> CaptureIndex<'_> {
        CaptureIndex::new(&self.all.snapshot, self)
    }

    /// The time and version of those that have one. It is quicker than their whole history.
    pub fn capture_versions(&self, url: &Url) -> Result<Vec<(Timestamp, u64)>> {
        let key = capture_key(url);
        let postings = self.all.snapshot.postings(&key)?;
        let is_covered = !self.rules.about_key(&key).is_empty()
            || self.rules.outages_about(&key).next().is_some()
            || self.coverage()?.is_some_and(|coverage| coverage.pages.contains(&(surt(url) + " ")));
        let sees_all =
            !is_covered && !self.withholds(url.host_str().unwrap_or_default()) && !self.has_closed_collections();
        if let Some(versions) = sees_all.then(|| postings.versions()).flatten() {
            return Ok(versions);
        }
        let seen = self.visible(&key, postings.all())?.into_iter().filter(|capture| capture.obstacle.is_none());
        Ok(seen.filter_map(|capture| Some((capture.time, capture.version?))).collect())
    }

    /// What the takedowns and outages imply. `None` if there are none. It is made when it is first needed.
    pub fn coverage(&self) -> Result<Option<&Coverage>> {
        if !self.has_rules {
            return Ok(None);
        }
        if self.coverage.get().is_none() {
            drop(self.coverage.set(self.coverages.of(&self.all, &self.rules)?));
        }
        Ok(self.coverage.get().map(|coverage| &**coverage))
    }

    /// Whether the reader is kept from what a host served that the world could not have fetched.
    pub fn withholds(&self, host: &str) -> bool {
        self.rules.withholds(self.reader, host)
    }

    /// When a version stood, as if the captures that are taken down had never been made. A version with no span is
    /// not to be shown in any way, so that is also the answer if the index cannot be read.
    pub fn spans(&self, segment: &Segment, document: DocId) -> impl DoubleEndedIterator<Item = Span> {
        let mut spans = Vec::new();
        self.each_span(segment, document, segment.versions.id(document), |span| spans.push(span));
        spans.into_iter()
    }

    /// The same for a version whose id is known.
    #[inline]
    pub fn each_span(&self, segment: &Segment, document: DocId, id: u64, mut take: impl FnMut(Span)) {
        let withholds = self.may_withhold && self.withholds(segment.versions.host(document));
        let admit = |span: Span| {
            if self.collections.get(&span.collection).copied().unwrap_or(span.is_public || !withholds) {
                take(span);
            }
        };
        match self.has_rules.then(|| self.recomputed_spans(segment, document, id)) {
            None | Some(Ok(None)) => self.all.snapshot.spans.of(id).for_each(admit),
            Some(recomputed) => recomputed.into_iter().flatten().flatten().for_each(admit),
        }
    }

    /// `None` if no takedown or outage is about the version's URL.
    fn recomputed_spans(&self, segment: &Segment, document: DocId, id: u64) -> Result<Option<Vec<Span>>> {
        let Some(coverage) = self.coverage()? else { return Ok(None) };
        let hidden_versions = hidden_versions(coverage, segment)?;
        let Ok(position) = hidden_versions.binary_search_by_key(&document, |&(own, _)| own) else { return Ok(None) };
        if hidden_versions[position].1 {
            return Ok(Some(Vec::new()));
        }
        let spans = coverage.spans(segment.versions.page(document), || {
            let staff = Self { reader: Reader::Staff, collections: Arc::default(), ..self.clone() };
            let url = segment.contents.url(document)?;
            Ok(spans_of_key(&Url::parse(&url).map_or(Ok(Vec::new()), |url| staff.index().captures(&url))?))
        })?;
        let own = spans[spans.partition_point(|span| span.version < id)..].iter().take_while(|span| span.version == id);
        Ok(Some(own.copied().collect()))
    }
}

impl CaptureFilter for AccessFilter {
    /// Those of an exact URL's captures that the reader may see. A corrupt one gives way to its intact copy, and
    /// the response to a HEAD or the like is no capture of the URL.
    fn visible(&self, key: &str, mut history: Vec<Capture>) -> Result<Vec<Capture>> {
        history.retain(|capture| {
            capture.obstacle != Some(Obstacle::OtherMethod) && (self.with_posts || !capture.is_post())
        });
        if history.iter().any(|capture| capture.corrupt) {
            let intact: Vec<Timestamp> = history.iter().filter(|own| own.is_conclusive()).map(|own| own.time).collect();
            history.retain(|capture| !capture.corrupt || intact.binary_search(&capture.time).is_err());
        }
        let (takedowns, url) = (self.rules.about_key(key), || Url::parse(&url_of_key(key)).ok());
        let withholds = self.may_withhold && self.withholds(url().as_ref().and_then(Url::host_str).unwrap_or_default());
        let coverage = self.coverage()?;
        let permit = |captures: &mut Vec<Capture>| {
            captures.retain(|capture| !takedowns.iter().any(|rule| rule.period.contains(capture.time)));
            coverage.inspect(|coverage| coverage.apply(key, captures));
        };
        history.retain(|capture| self.sees_collection(&capture.collection).unwrap_or(capture.is_public || !withholds));
        permit(&mut history);
        if history.iter().any(|capture| !capture.assembly.is_none()) {
            // `history` may be only a part, and a file's pieces may lie outside it.
            let whole = self.all.snapshot.history_of_key(key)?;
            let withheld = pieces::withheld(&whole, permit);
            history.retain(|capture| !withheld.contains(&capture.location));
        }
        self.rules.mark_outages(key, &mut history);
        Ok(history)
    }
}

fn hidden_versions(coverage: &Coverage, segment: &Segment) -> Result<HiddenVersions> {
    let mut known = segment.hidden_versions.lock();
    if let Some((_, hidden_versions)) = known.as_ref().filter(|(fingerprint, _)| *fingerprint == coverage.fingerprint) {
        return Ok(hidden_versions.clone());
    }
    let mut hidden_versions = Vec::new();
    for (prefix, is_for_always) in coverage.prefixes() {
        hidden_versions.extend(segment.versions_under(prefix)?.into_iter().map(|document| (document, is_for_always)));
    }
    hidden_versions.sort_unstable_by_key(|&(document, is_for_always)| (document, !is_for_always));
    hidden_versions.dedup_by_key(|&mut (document, _)| document);
    Ok(known.insert((coverage.fingerprint, Arc::new(hidden_versions))).1.clone())
}
