//! Finds captures by URL or by prefix. Each history passes through a filter on its way out.

use std::sync::Arc;

use serde::Serialize;
use url::Url;
use yearbook_formats::surt::{MatchType, surt};
use yearbook_formats::time::{Period, Timestamp};

use super::cursor::Cursor;
use super::keys::capture_key;
use super::page_history::{SAME_CRAWL_SECONDS, has_one_spelling};
use super::shard::Segment;
use super::snapshot::{Snapshot, put_in_order};
use crate::error::Result;
use crate::store::capture::Capture;

/// How many keys are read at a time.
const BATCH: usize = 256;
/// One URL is not captured under more spellings than this.
const MAX_SPELLINGS: usize = 20;

/// Takes out of a URL's history what a reader may not see.
pub(crate) trait CaptureFilter: Sync {
    /// `history` is that of one exact URL, whose [`capture_key`] is `key`.
    fn visible(&self, key: &str, history: Vec<Capture>) -> Result<Vec<Capture>>;
}

/// The captures of a snapshot that pass a filter. Whoever is given one cannot get round the filter.
#[derive(Clone, Copy)]
pub(crate) struct CaptureIndex<'a> {
    snapshot: &'a Snapshot,
    filter: &'a dyn CaptureFilter,
}

/// One exact URL, and what a reader may see of its history.
#[derive(Clone, Debug, Serialize)]
pub struct UrlSummary {
    /// As it was captured.
    pub url: Arc<str>,
    /// How many.
    pub captures: usize,
    /// The time of the oldest.
    pub first: Timestamp,
    /// The time of the newest.
    pub last: Timestamp,
}

impl<'a> CaptureIndex<'a> {
    pub fn new(snapshot: &'a Snapshot, filter: &'a dyn CaptureFilter) -> Self {
        Self { snapshot, filter }
    }

    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_under(&format!("{} ", surt(url)))
    }

    /// The same by what their keys start with.
    pub fn captures_under(self, prefix: &str) -> Result<Vec<Capture>> {
        self.captures_with_keys(self.snapshot.keys(prefix, usize::MAX)?)
    }

    /// The captures of exactly this URL, oldest first.
    pub fn history(self, url: &Url) -> Result<Vec<Capture>> {
        self.captures_with_keys([capture_key(url)])
    }

    /// Of the first `limit` URLs whose keys start with `prefix`, the keys that pass a test. Some may be hidden, so
    /// they are only for [`captures_with_keys`](Self::captures_with_keys).
    pub fn keys_where(self, prefix: &str, limit: usize, test: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        Ok(self.snapshot.keys(prefix, limit)?.into_iter().filter(|key| test(key)).collect())
    }

    pub fn captures_with_keys(self, keys: impl IntoIterator<Item = String>) -> Result<Vec<Capture>> {
        let mut captures = Vec::new();
        for key in keys {
            captures.extend(self.filter.visible(&key, self.snapshot.history_of_key(&key)?)?);
        }
        put_in_order(&mut captures);
        Ok(captures)
    }

    pub fn walk(self, prefix: &str, from: &str) -> Result<Walk<'a>> {
        Ok(Walk { index: self, cursor: self.snapshot.cursor(prefix, from)?, since: Period::ALWAYS.from })
    }

    /// The same for several prefixes, one after the other.
    pub fn walk_all(
        self,
        prefixes: Vec<String>,
        since: Timestamp,
    ) -> impl Iterator<Item = Result<(String, Vec<Capture>)>> {
        prefixes.into_iter().flat_map(move |prefix| {
            let (walk, error) = self
                .walk(&prefix, "")
                .map_or_else(|error| (None, Some(error)), |walk| (Some(Walk { since, ..walk }), None));
            error.map(Err).into_iter().chain(walk.into_iter().flatten())
        })
    }

    /// As [`walk_all`](Self::walk_all), for only some SURTs, which are in order. It asks the older segments only about
    /// those for which the newer leave a doubt.
    pub fn each_of(
        self,
        surts: impl IntoIterator<Item = String>,
        since: Timestamp,
        mut take: impl FnMut(Vec<Capture>) -> Result<()>,
    ) -> Result<()> {
        let mut segments = Vec::from_iter(self.snapshot.segments());
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.period().to));
        let last_before = segments.iter().map(|segment| segment.period().to).find(|end| *end < since).unwrap_or(since);
        let is_newer = |segment: &&Segment| segment.period().to.0 >= last_before.0 - LOOKED_BACK_SECONDS;
        let (newer, older) = segments.split_at(segments.partition_point(is_newer));
        let horizon = older.first().map(|segment| segment.period().to.0 + SAME_CRAWL_SECONDS);
        let mut walk = Walk { index: self, cursor: Cursor::over(newer.iter().copied(), "", "")?, since };
        for surt in surts {
            walk.cursor.seek(&surt)?;
            let (surt, captures) = walk.read(surt)?;
            let is_known = |horizon| {
                let stood = |own: &Capture| (horizon..since.0).contains(&own.time.0) && own.has_served();
                has_one_spelling(&captures) && captures.iter().any(|own| stood(own) && !own.is_soft_error())
            };
            take(if horizon.is_none_or(is_known) { captures } else { self.captures_under(&(surt + " "))? })?;
        }
        Ok(())
    }

    /// Every capture within reach of a URL, with its key: by key, and then by time.
    pub fn scan(self, url: &Url, match_type: MatchType) -> impl Iterator<Item = Result<(String, Capture)>> + use<'a> {
        self.scan_keys(match_type.prefixes(url))
    }

    pub fn scan_keys(self, prefixes: Vec<String>) -> impl Iterator<Item = Result<(String, Capture)>> {
        self.walk_all(prefixes, Period::ALWAYS.from).flat_map(|row| match row {
            Ok((key, captures)) => captures.into_iter().map(|capture| Ok((key.clone(), capture))).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// The first `limit` URLs that the reader may see, of those whose keys start with one of some prefixes.
    pub fn summaries(self, prefixes: impl IntoIterator<Item = String>, limit: usize) -> Result<Vec<UrlSummary>> {
        let mut urls = Vec::new();
        for prefix in prefixes {
            let mut keys = self.snapshot.keys(&prefix, limit - urls.len())?;
            while let Some(from) = keys.last().map(|last| format!("{last}\0")) {
                for key in keys {
                    if let captures @ [first, ..] = self.captures_with_keys([key])?.as_slice() {
                        let last = captures[captures.len() - 1].time;
                        urls.push(UrlSummary {
                            url: first.url.clone(),
                            captures: captures.len(),
                            first: first.time,
                            last,
                        });
                    }
                    if urls.len() == limit {
                        return Ok(urls);
                    }
                }
                keys = self.snapshot.keys_from(&prefix, &from, BATCH)?;
            }
        }
        Ok(urls)
    }

    /// How many URLs lie below a folder, up to `limit`. Its own are not counted.
    pub fn urls_below(self, folder: &Url, limit: usize) -> Result<usize> {
        let own = surt(folder);
        let mut urls = self.summaries([format!("{}/", own.trim_end_matches('/'))], limit + MAX_SPELLINGS)?;
        urls.retain(|found| found.url.parse().is_ok_and(|url| surt(&url) != own));
        Ok(urls.len().min(limit))
    }

    /// Whether more than one exact URL has the same key. It counts those that are hidden, and is only for saving work.
    pub fn has_several_spellings(self, url: &Url) -> Result<bool> {
        Ok(self.snapshot.keys(&format!("{} ", surt(url)), 2)?.len() > 1)
    }

    /// The capture nearest to a period, if the URL has had one spelling and there is no doubt which that is.
    pub fn only_nearest(self, url: &Url, period: Period) -> Result<Option<Capture>> {
        let mut keys = self.snapshot.keys(&format!("{} ", surt(url)), 2)?;
        let Some(key) = keys.pop_first().filter(|_| keys.is_empty()) else { return Ok(None) };
        Ok(self.filter.visible(&key, Vec::from_iter(self.snapshot.postings(&key)?.nearest(period)))?.pop())
    }
}

/// A 304 is read by the capture before it, so one is too few.
const LOOKED_BACK: usize = 2;
/// The whole of a crawl lies within this time before its end.
const LOOKED_BACK_SECONDS: i64 = 45 * 24 * 3600;

/// Visits each key with the captures of all its spellings that the reader may see, oldest first.
pub(crate) struct Walk<'a> {
    index: CaptureIndex<'a>,
    cursor: Cursor<'a>,
    /// Of the captures before this, it need give only those that show what then stood there.
    since: Timestamp,
}

impl Walk<'_> {
    /// The next key, though all its captures may be hidden. It is for navigating, and never for showing.
    pub fn key(&self) -> Option<&str> {
        self.cursor.key()?.split(' ').next()
    }

    /// Moves past one spelling of the next key.
    pub fn pass(&mut self) {
        self.cursor.skip();
    }

    fn read(&mut self, key: String) -> Result<(String, Vec<Capture>)> {
        let (mut captures, mut spellings) = (Vec::new(), 0);
        while self.key() == Some(&key)
            && let Some((exact, history)) = self.cursor.read()?
        {
            // A decade has a hundred times as many captures as a question about its last month needs.
            let (latest, are_all) = history.since(self.since, LOOKED_BACK);
            let latest = self.index.filter.visible(&exact, latest)?;
            let suffice = are_all || latest.iter().any(|capture| capture.time < self.since && capture.is_conclusive());
            let mut own = if suffice { latest } else { self.index.filter.visible(&exact, history.all())? };
            if spellings == 0 {
                captures = own
            } else {
                captures.append(&mut own)
            }
            spellings += 1;
        }
        if spellings > 1 {
            put_in_order(&mut captures);
        }
        Ok((key, captures))
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<(String, Vec<Capture>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let key = self.key()?.to_string();
        Some(self.read(key).inspect_err(|_| self.cursor.end()))
    }
}
