//! What search and research can reach of the index.
//!
//! Postings and statistics count every version, and give only numbers. A version's dates, address and words come through
//! the access filter, and one whose captures are all hidden has none of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use tantivy::fieldnorm::FieldNormReader;
use tantivy::index::SegmentId;
use tantivy::postings::SegmentPostings;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, InvertedIndexReader, TantivyError, Term};
use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use super::coverage::Coverage;
use super::filter::AccessFilter;
use crate::error::{Error, Result};
use crate::index::scans::Scan;
use crate::index::{FIELDS, FewestHops, READ_AHEAD, Segment, Snapshot, Span, StoredVersion, TextField, Versions};

/// The versions of a snapshot, for one reader.
#[derive(Clone, Copy)]
pub struct TextIndex<'a> {
    snapshot: &'a Snapshot,
    filter: &'a AccessFilter,
}

/// The versions of one segment, for one reader.
#[derive(Clone, Copy)]
pub struct FilteredSegment<'a> {
    pub versions: &'a Versions,
    segment: &'a Segment,
    filter: &'a AccessFilter,
}

impl<'a> TextIndex<'a> {
    pub(super) fn new(filter: &'a AccessFilter) -> Self {
        Self { snapshot: &filter.all.snapshot, filter }
    }

    /// Works out what the takedowns imply, if that is not known yet. A search does so before its time starts to run.
    pub fn prepare(self) -> Result<()> {
        self.filter.coverage().map(drop)
    }

    /// Newest first.
    pub fn segments(self) -> Vec<FilteredSegment<'a>> {
        self.snapshot.newest_first().into_iter().map(|segment| self.filtered(segment)).collect()
    }

    /// The document of the version with an id.
    pub fn version(self, id: u64) -> Result<Option<(FilteredSegment<'a>, DocId)>> {
        Ok(self.snapshot.version(id)?.map(|(segment, document)| (self.filtered(segment), document)))
    }

    /// Whether the version with an id is a card, or names another URL as canonical.
    pub fn is_a_card_or_variant(self, id: u64) -> Result<bool> {
        self.snapshot.segments().try_fold(false, |is, segment| Ok(is || segment.cards_and_variants()?.contains(&id)))
    }

    /// The time and version of each capture of exactly this URL that has one, oldest first.
    pub fn capture_versions(self, url: &Url) -> Result<Vec<(Timestamp, u64)>> {
        self.filter.capture_versions(url)
    }

    /// The versions that have scanned pages. Those that are hidden or superseded have no spans.
    pub fn scans(self) -> Result<Vec<(Scan, FilteredSegment<'a>, DocId)>> {
        let all = self.snapshot.scans(None)?.into_iter();
        Ok(all.map(|(scan, segment, document)| (scan, self.filtered(segment), document)).collect())
    }

    /// Makes the spans of the versions with some ids quick to get next.
    pub fn read_ahead(self, ids: [u64; READ_AHEAD]) {
        self.snapshot.spans.read_ahead(ids);
    }

    /// It counts hidden spans too, and is only for saving work.
    pub fn fewest_hops(self) -> &'a FewestHops {
        self.snapshot.spans.fewest_hops()
    }

    pub fn versions(self) -> u64 {
        self.snapshot.versions()
    }

    pub fn versions_with(self, term: &Term) -> Result<u64> {
        self.snapshot.versions_with(term)
    }

    /// Menus are excluded: a word that is in every page's menu still distinguishes the pages.
    pub fn versions_with_word(self, word: &str) -> Result<u64> {
        let counts = [TextField::Body, TextField::Title]
            .map(|field| self.versions_with(&Term::from_field_text(FIELDS.words(field), word)));
        counts.into_iter().try_fold(0, |most, count| Ok(most.max(count?)))
    }

    pub fn mean_length(self, field: TextField) -> Result<f32> {
        self.snapshot.mean_length(field)
    }

    pub fn collections(self) -> BTreeSet<Arc<str>> {
        let mut names = self.snapshot.collections();
        names.retain(|name| self.filter.sees_collection(name) != Some(false));
        names
    }

    /// What the keys start with that takedowns and outages are about, each with whether it is hidden for all time.
    pub fn hidden_prefixes(self) -> Result<Vec<(&'a str, bool)>> {
        Ok(self.filter.coverage()?.into_iter().flat_map(Coverage::prefixes).collect())
    }

    /// As [`Hosts`](super::rules::Hosts) are written.
    pub fn released_hosts(self) -> impl Iterator<Item = String> {
        self.filter.rules.rules.releases.iter().map(|release| release.hosts.to_string())
    }

    /// When all of a host is taken down, so that it is not to be named either.
    pub fn periods_hidden(self, host: &str) -> Vec<Period> {
        let Ok(root) = Url::parse(&format!("http://{host}/")) else { return Vec::new() };
        self.filter.rules.about_key(&surt(&root)).into_iter().map(|rule| rule.period).collect()
    }

    /// Visits in order each tag that has this start and then two names, with the page and the visible spans of each
    /// version that has the tag. A pair that has no such span is not given.
    pub fn each_pair<E: From<Error>>(
        self,
        start: &str,
        is_wanted: impl Fn(&str, &str) -> bool,
        mut take: impl FnMut(&str, &str, &mut dyn Iterator<Item = (u64, Span)>) -> Result<(), E>,
    ) -> Result<(), E> {
        let indexes =
            self.snapshot.segments().map(|segment| Ok((segment, segment.reader.inverted_index(FIELDS.tags)?)));
        let (indexes, mut streams) = (indexes.collect::<Result<Vec<_>>>()?, Vec::new());
        for (segment, index) in &indexes {
            let terms = index.terms().range().ge(start).lt([start.as_bytes(), &[u8::MAX]].concat()).into_stream();
            let mut terms = terms.map_err(|error| Error::from(TantivyError::from(error)))?;
            streams.extend(terms.advance().then_some((*segment, index, terms)));
        }
        while let Some(term) = streams.iter().map(|(.., terms)| terms.key()).min().map(<[u8]>::to_vec) {
            let names = str::from_utf8(&term[start.len()..]).ok().and_then(|names| names.split_once(' '));
            if let Some((source, target)) = names.filter(|(source, target)| is_wanted(source, target)) {
                let mut linking = Vec::new();
                for (segment, index, terms) in streams.iter().filter(|(.., terms)| terms.key() == term) {
                    linking.extend(segment.with_postings(index, terms.value())?.into_iter().map(|own| (*segment, own)));
                }
                let spans = linking.into_iter().flat_map(|(segment, document)| {
                    self.filter.spans(segment, document).map(move |span| (segment.versions.family(document), span))
                });
                let mut spans = spans.peekable();
                if spans.peek().is_some() {
                    take(source, target, &mut spans)?;
                }
            }
            streams.retain_mut(|(.., terms)| terms.key() != term || terms.advance());
        }
        Ok(())
    }

    fn filtered(self, segment: &'a Segment) -> FilteredSegment<'a> {
        FilteredSegment { versions: &segment.versions, segment, filter: self.filter }
    }
}

impl<'a> FilteredSegment<'a> {
    pub fn id(self) -> SegmentId {
        self.segment.reader.segment_id()
    }

    /// When a version stood, as if the captures that are hidden had never been made.
    pub fn spans(self, document: DocId) -> impl DoubleEndedIterator<Item = Span> {
        self.filter.spans(self.segment, document)
    }

    /// The same for a version whose id is known.
    #[inline]
    pub fn each_span(self, document: DocId, id: u64, take: impl FnMut(Span)) {
        self.filter.each_span(self.segment, document, id, take);
    }

    /// Empty if the version is hidden.
    pub fn url(self, document: DocId) -> Result<String> {
        self.spans(document).next().map_or(Ok(String::new()), |_| self.segment.contents.url(document))
    }

    /// Empty if the version is hidden.
    pub fn stored(self, document: DocId) -> Result<StoredVersion> {
        self.spans(document).next().map_or(Ok(StoredVersion::default()), |_| self.segment.contents.stored(document))
    }

    /// The dictionary and the postings of a field. A word of it may be shown only once a visible version is found to have it.
    pub fn words(self, field: TextField) -> Result<&'a InvertedIndexReader> {
        self.segment.index(FIELDS.words(field))
    }

    /// The same for the stems of a field, and the parts of its words.
    pub fn stems(self, field: TextField) -> Result<&'a InvertedIndexReader> {
        self.segment.index(FIELDS.stems(field))
    }

    /// The same for the words of links.
    pub fn link_text(self) -> Result<&'a InvertedIndexReader> {
        self.segment.index(FIELDS.link_text)
    }

    /// How many words each version has in a field.
    pub fn lengths(self, field: TextField) -> Result<FieldNormReader> {
        Ok(self.segment.reader.get_fieldnorms_reader(FIELDS.words(field))?)
    }

    pub fn postings(self, term: &Term, detail: IndexRecordOption) -> Result<Option<SegmentPostings>> {
        Ok(self.segment.index(term.field())?.read_postings(term, detail).map_err(TantivyError::from)?)
    }

    /// The documents that have a term.
    pub fn with_term(self, term: &Term) -> Result<Vec<DocId>> {
        self.segment.with_term(term)
    }
}
