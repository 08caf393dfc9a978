//! The one way out. Whatever shows archived content or its traces does so through a [`View`].
//!
//! A view keeps its snapshot private, and each capture that it returns has passed the access rules. `query` is given
//! nothing else, so it cannot find a hidden capture. It reads records by the captures that it has found.

use std::sync::Arc;

use url::Url;
use yearbook_formats::digest::Sha1;
use yearbook_formats::surt::MatchType;
use yearbook_formats::time::Timestamp;

use super::coverage::CoverageCache;
use super::filter::AccessFilter;
use super::rules::{Principal, RuleBook};
use super::text_index::TextIndex;
use crate::error::{Error, Result};
use crate::index::capture_key;
use crate::index::captures::CaptureIndex;
use crate::index::cluster::{Cluster, Replica};
use crate::index::indexer::Indexer;
use crate::index::records::Records;
use crate::store::capture::Capture;

/// Who is reading. Nobody sees what is taken down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// A curator, or someone who is on the machine itself or is let into the data folder.
    Staff,
    /// Anyone else who has signed in. Of an intranet that is not granted, they see only what the public does. They see
    /// all that their departments' collections have captured, and nothing of another that is restricted.
    Member,
    /// Anyone else who is admitted. They see what the world could have fetched, and the hosts that are released.
    Public,
}

/// Makes views.
pub(crate) struct Views {
    indexer: Arc<Indexer>,
    rules: Arc<RuleBook>,
    replica: Arc<Replica>,
    coverages: Arc<CoverageCache>,
}

impl Views {
    pub fn new(indexer: Arc<Indexer>, rules: Arc<RuleBook>, replica: Arc<Replica>) -> Self {
        Self { indexer, rules, replica, coverages: Arc::default() }
    }

    /// There is none while the rules are lost or the index is incomplete, since it could show what is taken down.
    pub fn of(&self, reader: Reader) -> Result<View> {
        self.of_a_person(reader, &[])
    }

    pub fn of_a_person(&self, reader: Reader, principals: &[Principal]) -> Result<View> {
        let rules = self.rules.in_force()?;
        self.indexer.index().check_is_on_disk()?;
        if !self.indexer.index().is_complete() {
            return Err(Error::Rebuilding);
        }
        let all = self.indexer.unfiltered();
        let cluster = self.replica.answering(&all.snapshot);
        Ok(View { filter: AccessFilter::new(all, rules, self.coverages.clone(), (reader, principals)), cluster })
    }
}

/// The archive as one reader may see it, as of one commit.
#[derive(Clone)]
pub struct View {
    pub(super) filter: AccessFilter,
    cluster: Option<(Arc<Cluster>, String)>,
}

impl View {
    /// Whether it is for [`Reader::Public`].
    pub fn is_public(&self) -> bool {
        self.filter.reader == Reader::Public
    }

    /// The intranets that the reader is kept from.
    pub fn closed_intranets(&self) -> impl Iterator<Item = &str> {
        self.filter.rules.rules.intranets.keys().map(String::as_str).filter(|host| self.filter.withholds(host))
    }

    /// Whether a collection is restricted to others.
    pub fn is_closed(&self, collection: &str) -> bool {
        self.filter.sees_collection(collection) == Some(false)
    }

    /// The keys of the collections of which the reader sees every capture, or else of those that are closed.
    pub(crate) fn collection_keys(&self, are_seen: bool) -> impl Iterator<Item = u32> {
        self.filter.collections.iter().filter(move |(_, is_seen)| **is_seen == are_seen).map(|(key, _)| *key)
    }

    /// The same view, with the answers to POSTs too.
    pub(crate) fn with_posts(&self) -> Self {
        let mut view = self.clone();
        view.filter.with_posts = true;
        view
    }

    /// Whether nothing at all is indexed.
    pub fn is_empty(&self) -> bool {
        self.filter.all.snapshot.segments().next().is_none()
    }

    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(&self, url: &Url) -> Result<Vec<Capture>> {
        self.index().captures(url)
    }

    /// The captures of exactly this URL, oldest first.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.index().history(url)
    }

    /// Every capture that matches a URL, with its key: by key, and then by time.
    pub fn scan(&self, url: &Url, match_type: MatchType) -> impl Iterator<Item = Result<(String, Capture)>> {
        self.index().scan(url, match_type)
    }

    /// Reads the captures that this view has given.
    pub fn records(&self) -> &Records {
        &self.filter.all.records
    }

    /// Whether a takedown covers a URL at a time, so that it is not to be named either.
    pub fn hides(&self, url: &Url, time: Timestamp) -> bool {
        self.filter.rules.hides(url, time)
    }

    /// Whether a takedown is about a URL, or it has captures that the reader may not see. No other URL may be shown for it.
    pub fn withholds(&self, url: &Url) -> Result<bool> {
        let is_named = !self.filter.rules.about(url).is_empty();
        Ok(is_named || self.filter.all.index().captures(url)?.iter().any(|capture| capture.digest.is_some()))
    }

    /// The same for a URL that has captures which the reader may see too.
    pub(crate) fn withholds_some_of(&self, url: &Url) -> Result<bool> {
        let is_named = !self.filter.rules.about(url).is_empty();
        Ok(is_named || self.filter.all.index().captures(url)?.len() > self.captures(url)?.len())
    }

    /// Whether a capture that may not be indexed yet is hidden, by its address or by its bytes.
    pub(crate) fn would_hide(&self, url: &Url, time: Timestamp, digest: Option<Sha1>) -> Result<bool> {
        let is_bound = self
            .filter
            .coverage()?
            .zip(digest)
            .is_some_and(|(coverage, digest)| coverage.binds(&capture_key(url), digest));
        Ok(is_bound || self.hides(url, time))
    }

    /// The captures, by key.
    pub(crate) fn index(&self) -> CaptureIndex<'_> {
        self.filter.index()
    }

    /// The versions, by their words.
    pub(crate) fn texts(&self) -> TextIndex<'_> {
        TextIndex::new(&self.filter)
    }

    /// With the name of its index, if it can answer for this snapshot. It gives only ids and counts.
    pub(crate) fn cluster(&self) -> Option<&(Arc<Cluster>, String)> {
        self.cluster.as_ref()
    }
}
