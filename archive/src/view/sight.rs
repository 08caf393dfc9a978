//! What a reader may not see is taken out here, and everything else in a [`View`] is built on these.

use std::sync::Arc;

use tantivy::DocId;
use url::Url;

use super::View;
use crate::index::{Segment, Span, capture_key, put_in_order, spans_of, url_of_key};
use crate::{Capture, Period, Result, Timestamp, surt};

/// A segment's versions whose URLs some takedown is about, in order, each with whether it covers all time.
pub type Veiled = Arc<Vec<(DocId, bool)>>;

impl View {
    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(&self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_with_keys(self.snapshot.keys(&format!("{} ", surt(url)), usize::MAX)?)
    }

    /// The captures of exactly this URL, oldest first.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_with_keys([capture_key(url)])
    }

    /// The time and version of those that have one. It is quicker than their [`history`](Self::history).
    pub(crate) fn sightings(&self, url: &Url) -> Result<Vec<(Timestamp, u64)>> {
        let key = capture_key(url);
        let postings = self.snapshot.postings(&key)?;
        let is_covered = self.rules.as_ref().is_some_and(|rules| !rules.about_key(&key).is_empty());
        let sees_all = !is_covered && !self.withholds(url.host_str().unwrap_or_default());
        Ok(sees_all.then(|| postings.versions()).flatten().unwrap_or_else(|| {
            self.seen_of(&key, postings.all())
                .iter()
                .filter_map(|capture| Some((capture.time, capture.version?)))
                .collect()
        }))
    }

    /// The capture nearest to a period, if the URL has had one spelling and there is no doubt which that is.
    pub(super) fn only_nearest(&self, url: &Url, period: Period) -> Result<Option<Capture>> {
        let mut keys = self.snapshot.keys(&format!("{} ", surt(url)), 2)?;
        let Some(key) = keys.pop_first().filter(|_| keys.is_empty()) else { return Ok(None) };
        Ok(self.seen_of(&key, Vec::from_iter(self.snapshot.postings(&key)?.nearest(period))).pop())
    }

    /// Whether a takedown covers a URL at a time, so that it is not to be named either.
    pub fn hides(&self, url: &Url, time: Timestamp) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.hides(url, time))
    }

    /// When all of a host is taken down, so that it is not to be named either.
    pub(crate) fn periods_hidden(&self, host: &str) -> Vec<Period> {
        let Some((rules, root)) = self.rules.as_ref().zip(Url::parse(&format!("http://{host}/")).ok()) else {
            return Vec::new();
        };
        rules.about_key(&surt(&root)).into_iter().map(|rule| rule.period).collect()
    }

    /// What the keys start with that takedowns are about, each with whether it is hidden for all time.
    pub(crate) fn hidden_prefixes(&self) -> impl Iterator<Item = (&str, bool)> {
        self.rules.iter().flat_map(|rules| rules.prefixes())
    }

    /// As [`Hosts`](crate::Hosts) are written.
    pub(crate) fn released_hosts(&self) -> impl Iterator<Item = String> {
        self.rules.iter().flat_map(|rules| &rules.rules.releases).map(|release| release.hosts.to_string())
    }

    pub(crate) fn captures_with_keys(&self, keys: impl IntoIterator<Item = String>) -> Result<Vec<Capture>> {
        let mut captures = Vec::new();
        for key in keys {
            captures.extend(self.seen_of(&key, self.snapshot.history_of_key(&key)?));
        }
        put_in_order(&mut captures);
        Ok(captures)
    }

    /// Those of an exact URL's captures that the reader may see.
    pub(super) fn seen_of(&self, key: &str, mut history: Vec<Capture>) -> Vec<Capture> {
        let takedowns = self.rules.as_ref().map(|rules| rules.about_key(key)).unwrap_or_default();
        let url = || Url::parse(&url_of_key(key)).ok();
        let withholds = self.is_public && self.withholds(url().as_ref().and_then(Url::host_str).unwrap_or_default());
        history.retain(|capture| {
            (capture.is_public || !withholds) && !takedowns.iter().any(|rule| rule.period.contains(capture.time))
        });
        history
    }

    /// Whether the reader is kept from what a host served that the world could not have fetched.
    fn withholds(&self, host: &str) -> bool {
        self.is_public && !self.rules.as_ref().is_some_and(|rules| rules.releases(host))
    }

    /// When a version stood, as if the captures that are taken down had never been made. A version with no span is
    /// not to be shown in any way, so that is also the answer if the index cannot be read.
    pub(crate) fn spans(&self, segment: &Segment, document: DocId) -> impl DoubleEndedIterator<Item = Span> {
        let id = segment.versions.id(document);
        let recomputed = self.recomputed_spans(segment, document, id).unwrap_or(Some(Vec::new()));
        let stored = recomputed.is_none().then(|| self.snapshot.spans.of(id));
        let withholds = self.is_public && self.withholds(segment.versions.host(document));
        stored
            .into_iter()
            .flatten()
            .chain(recomputed.into_iter().flatten())
            .filter(move |span| span.is_public || !withholds)
    }

    /// `None` if no takedown is about the version's URL.
    fn recomputed_spans(&self, segment: &Segment, document: DocId, id: u64) -> Result<Option<Vec<Span>>> {
        let Some(veiled) = self.veiled(segment)? else { return Ok(None) };
        let Ok(place) = veiled.binary_search_by_key(&document, |&(own, _)| own) else { return Ok(None) };
        let history = match veiled[place] {
            (_, true) => Vec::new(),
            _ => Url::parse(&segment.versions.url(document)?).map_or(Ok(Vec::new()), |url| self.history(&url))?,
        };
        Ok(Some(spans_of(&history).into_iter().filter(|span| span.version == id).collect()))
    }

    fn veiled(&self, segment: &Segment) -> Result<Option<Veiled>> {
        let Some(rules) = self.rules.as_ref().filter(|rules| !rules.hides_nothing()) else { return Ok(None) };
        let mut known = segment.veiled.lock();
        if known.as_ref().is_none_or(|(fingerprint, _)| *fingerprint != rules.fingerprint) {
            let mut veiled = Vec::new();
            for (prefix, is_for_always) in rules.prefixes() {
                veiled.extend(segment.versions_under(prefix)?.into_iter().map(|document| (document, is_for_always)));
            }
            veiled.sort_unstable_by_key(|&(document, is_for_always)| (document, !is_for_always));
            veiled.dedup_by_key(|&mut (document, _)| document);
            *known = Some((rules.fingerprint, Arc::new(veiled)));
        }
        Ok(known.as_ref().map(|(_, veiled)| veiled.clone()))
    }
}
