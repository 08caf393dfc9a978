//! What a reader may not see is taken out here, and everything else in a [`View`] is built on these.

use std::sync::Arc;

use tantivy::DocId;
use url::Url;

use super::View;
use crate::index::{Segment, Span, capture_key, put_in_order, spans_of, url_of_key};
use crate::takedown::Cover;
use crate::{Capture, Period, Result, Sha1, Timestamp, surt};

/// A segment's versions whose URLs some takedown is about, in order, each with whether it covers all time.
pub type Veiled = Arc<Vec<(DocId, bool)>>;

impl View {
    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(&self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_under(&format!("{} ", surt(url)))
    }

    /// The same by what their keys start with.
    pub(crate) fn captures_under(&self, prefix: &str) -> Result<Vec<Capture>> {
        self.captures_with_keys(self.snapshot.keys(prefix, usize::MAX)?)
    }

    /// The captures of exactly this URL, oldest first.
    pub fn history(&self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_with_keys([capture_key(url)])
    }

    /// The time and version of those that have one. It is quicker than their [`history`](Self::history).
    pub(crate) fn sightings(&self, url: &Url) -> Result<Vec<(Timestamp, u64)>> {
        let key = capture_key(url);
        let postings = self.snapshot.postings(&key)?;
        let is_covered = self.rules.as_ref().is_some_and(|rules| !rules.about_key(&key).is_empty())
            || self.cover()?.is_some_and(|cover| cover.pages.contains(&(surt(url) + " ")));
        let sees_all = !is_covered && !self.withholds(url.host_str().unwrap_or_default());
        if let Some(versions) = sees_all.then(|| postings.versions()).flatten() {
            return Ok(versions);
        }
        let seen = self.seen_of(&key, postings.all())?;
        Ok(seen.iter().filter_map(|capture| Some((capture.time, capture.version?))).collect())
    }

    /// The capture nearest to a period, if the URL has had one spelling and there is no doubt which that is.
    pub(super) fn only_nearest(&self, url: &Url, period: Period) -> Result<Option<Capture>> {
        let mut keys = self.snapshot.keys(&format!("{} ", surt(url)), 2)?;
        let Some(key) = keys.pop_first().filter(|_| keys.is_empty()) else { return Ok(None) };
        Ok(self.seen_of(&key, Vec::from_iter(self.snapshot.postings(&key)?.nearest(period)))?.pop())
    }

    /// Whether a takedown covers a URL at a time, so that it is not to be named either.
    pub fn hides(&self, url: &Url, time: Timestamp) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.hides(url, time))
    }

    /// Whether a capture that may not be indexed yet is hidden, by its address or by its bytes.
    pub(crate) fn would_hide(&self, url: &Url, time: Timestamp, digest: Option<Sha1>) -> Result<bool> {
        let is_bound = self.cover()?.zip(digest).is_some_and(|(cover, digest)| cover.binds(&capture_key(url), digest));
        Ok(is_bound || self.hides(url, time))
    }

    /// Whether a takedown is about a URL, or it has captures that the reader may not see. No other URL stands in for it.
    pub fn keeps_back(&self, url: &Url) -> Result<bool> {
        let is_named = self.rules.as_ref().is_some_and(|rules| !rules.about(url).is_empty());
        Ok(is_named || self.unfiltered().captures(url)?.iter().any(|capture| capture.digest.is_some()))
    }

    /// When all of a host is taken down, so that it is not to be named either.
    pub(crate) fn periods_hidden(&self, host: &str) -> Vec<Period> {
        let Some((rules, root)) = self.rules.as_ref().zip(Url::parse(&format!("http://{host}/")).ok()) else {
            return Vec::new();
        };
        rules.about_key(&surt(&root)).into_iter().map(|rule| rule.period).collect()
    }

    /// What the keys start with that takedowns are about, each with whether it is hidden for all time.
    pub(crate) fn hidden_prefixes(&self) -> Result<Vec<(&str, bool)>> {
        Ok(self.cover()?.into_iter().flat_map(Cover::prefixes).collect())
    }

    /// As [`Hosts`](crate::Hosts) are written.
    pub(crate) fn released_hosts(&self) -> impl Iterator<Item = String> {
        self.rules.iter().flat_map(|rules| &rules.rules.releases).map(|release| release.hosts.to_string())
    }

    /// What the takedowns imply. `None` if there are none. It is made when it is first needed.
    pub(crate) fn cover(&self) -> Result<Option<&Cover>> {
        let Some(rules) = self.rules.as_ref().filter(|rules| !rules.hides_nothing()) else { return Ok(None) };
        if self.cover.get().is_none() {
            drop(self.cover.set(self.covers.of(&self.unfiltered(), rules)?));
        }
        Ok(self.cover.get().map(|cover| &**cover))
    }

    pub(crate) fn captures_with_keys(&self, keys: impl IntoIterator<Item = String>) -> Result<Vec<Capture>> {
        let mut captures = Vec::new();
        for key in keys {
            captures.extend(self.seen_of(&key, self.snapshot.history_of_key(&key)?)?);
        }
        put_in_order(&mut captures);
        Ok(captures)
    }

    /// Those of an exact URL's captures that the reader may see. A corrupt one gives way to its sound copy.
    pub(super) fn seen_of(&self, key: &str, mut history: Vec<Capture>) -> Result<Vec<Capture>> {
        let Some(rules) = &self.rules else { return Ok(history) };
        if history.iter().any(|capture| capture.corrupt) {
            let sound: Vec<Timestamp> = history.iter().filter(|own| own.is_conclusive()).map(|own| own.time).collect();
            history.retain(|capture| !capture.corrupt || sound.binary_search(&capture.time).is_err());
        }
        let (takedowns, url) = (rules.about_key(key), || Url::parse(&url_of_key(key)).ok());
        let withholds = self.is_public && self.withholds(url().as_ref().and_then(Url::host_str).unwrap_or_default());
        history.retain(|capture| {
            (capture.is_public || !withholds) && !takedowns.iter().any(|rule| rule.period.contains(capture.time))
        });
        self.cover()?.inspect(|cover| cover.apply(key, &mut history));
        Ok(history)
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
        let Some(cover) = self.cover()? else { return Ok(None) };
        let veiled = veiled(cover, segment)?;
        let Ok(place) = veiled.binary_search_by_key(&document, |&(own, _)| own) else { return Ok(None) };
        if veiled[place].1 {
            return Ok(Some(Vec::new()));
        }
        let spans = cover.spans(segment.versions.page(document), || {
            let (staff, url) = (Self { is_public: false, ..self.clone() }, segment.versions.url(document)?);
            Ok(spans_of(&Url::parse(&url).map_or(Ok(Vec::new()), |url| staff.history(&url))?))
        })?;
        let own = spans[spans.partition_point(|span| span.version < id)..].iter().take_while(|span| span.version == id);
        Ok(Some(own.copied().collect()))
    }
}

fn veiled(cover: &Cover, segment: &Segment) -> Result<Veiled> {
    let mut known = segment.veiled.lock();
    if let Some((_, veiled)) = known.as_ref().filter(|(fingerprint, _)| *fingerprint == cover.fingerprint) {
        return Ok(veiled.clone());
    }
    let mut veiled = Vec::new();
    for (prefix, is_for_always) in cover.prefixes() {
        veiled.extend(segment.versions_under(prefix)?.into_iter().map(|document| (document, is_for_always)));
    }
    veiled.sort_unstable_by_key(|&(document, is_for_always)| (document, !is_for_always));
    veiled.dedup_by_key(|&mut (document, _)| document);
    Ok(known.insert((cover.fingerprint, Arc::new(veiled))).1.clone())
}
