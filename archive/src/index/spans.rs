//! The spans of time during which each version was current.
//!
//! That changes with every crawl, and documents in a shard cannot, so it is a table of its own: rows of 26 bytes
//! sorted by version, in two mapped files. `spans.recent` is small, is rewritten at each commit and overrides
//! `spans.base`, into which it is folded when it has grown.
//!
//! The table is written before the commit that it belongs to. After a crash between the two, the same records are
//! indexed again, and so the spans of the same URLs are computed again.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::{Month, Period, Timestamp};

use super::page_history::history_of;
use super::span_file::{READ_AHEAD, Row, SpanFile, overlay, position, version_of, write};
use crate::error::Result;
use crate::store::capture::Capture;

const BASE: &str = "spans.base";
const RECENT: &str = "spans.recent";
const MAX_RECENT_ROWS: usize = 1 << 16;

/// Captures of one URL that follow each other, and are alike in version, collection and being public.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub version: u64,
    pub first: Timestamp,
    pub last: Timestamp,
    /// The first capture that is not alike, or has no version.
    pub next_change: Option<Timestamp>,
    /// Its [`collection_key`].
    pub collection: u32,
    /// The fewest links from a seed.
    pub hops: u8,
    pub is_public: bool,
}

impl Span {
    /// Whether a capture of the span lies in the period, or is the earlier of two that the period falls between.
    pub fn stood_during(&self, period: Period) -> bool {
        self.first.max(period.from) <= period.to
            && (period.from <= self.last || self.next_change.is_some_and(|change| period.to < change))
    }

    /// Takes the place of a version's spans in the table when it no longer has any.
    pub(super) fn none(version: u64) -> Self {
        Self {
            version,
            first: Timestamp(3),
            last: Timestamp(1),
            next_change: None,
            collection: 0,
            hops: 0,
            is_public: false,
        }
    }

    /// Those that it [stood during](Self::stood_during).
    pub fn months(&self) -> RangeInclusive<Month> {
        let before_the_change = self.next_change.map(|change| Month(Month::of(change).0 - 1));
        Month::of(self.first)..=Month::of(self.last).max(before_the_change.unwrap_or(Month(0)))
    }

    /// Big-endian, so that rows sort as bytes. Times are clamped to the years 1970 to 2106.
    fn to_row(self) -> Row {
        let seconds = |time: Timestamp| (time.0.clamp(1, u32::MAX.into()) as u32).to_be_bytes();
        let mut row = [0; 26];
        row[..8].copy_from_slice(&self.version.to_be_bytes());
        row[8..12].copy_from_slice(&seconds(self.first));
        row[12..16].copy_from_slice(&seconds(self.last));
        row[16..20].copy_from_slice(&self.next_change.map_or([0; 4], seconds));
        row[20..24].copy_from_slice(&self.collection.to_be_bytes());
        (row[24], row[25]) = (self.hops, self.is_public.into());
        row
    }

    fn from_row(row: &Row) -> Self {
        let number = |at: usize| u32::from_be_bytes(std::array::from_fn(|byte| row[at + byte]));
        let time = |at: usize| Timestamp(number(at).into());
        Self {
            version: version_of(row),
            first: time(8),
            last: time(12),
            next_change: Some(time(16)).filter(|time| time.0 != 0),
            collection: number(20),
            hops: row[24],
            is_public: row[25] == 1,
        }
    }
}

/// The same for a name in any letter case.
pub fn collection_key(name: &str) -> u32 {
    fingerprint(&[name.to_lowercase().as_bytes()]) as u32
}

/// The spans of all spellings of a key, from all their captures in order. A span also ends where its page goes on
/// under another spelling.
pub fn spans_of_key(captures: &[Capture]) -> Vec<Span> {
    if captures.iter().all(|capture| capture.url == captures[0].url) {
        return spans_of(captures);
    }
    let mut versions = BTreeMap::<&str, HashSet<u64>>::new();
    for (url, version) in captures.iter().filter_map(|capture| Some((&capture.url, capture.version?))) {
        versions.entry(url).or_default().insert(version);
    }
    let own_spans = |(url, own): (&str, HashSet<u64>)| {
        spans_of(&history_of(url, captures.to_vec())).into_iter().filter(move |span| own.contains(&span.version))
    };
    versions.into_iter().flat_map(own_spans).collect()
}

/// The spans of one page's history.
fn spans_of(history: &[Capture]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for capture in history.iter().filter(|capture| capture.is_conclusive() && !capture.redirects_to_itself()) {
        let collection = collection_key(&capture.collection);
        if let Some(standing) = spans.last_mut().filter(|span| span.next_change.is_none()) {
            if capture.version == Some(standing.version)
                && (collection, capture.is_public) == (standing.collection, standing.is_public)
            {
                (standing.last, standing.hops) = (capture.time, standing.hops.min(capture.hops));
                continue;
            }
            standing.next_change = Some(capture.time);
        }
        spans.extend(capture.version.map(|version| Span {
            version,
            first: capture.time,
            last: capture.time,
            next_change: None,
            collection,
            hops: capture.hops,
            is_public: capture.is_public,
        }));
    }
    spans
}

/// The spans of a key for [`SpanTable::updated`], which also needs the versions that renderings have displaced.
pub fn spans_to_store(history: &[Capture]) -> Vec<Span> {
    let mut spans = spans_of_key(history);
    let mut known: HashSet<u64> = spans.iter().map(|span| span.version).collect();
    let displaced = history.iter().filter_map(Capture::applied).flat_map(|applied| &applied.displaced).flatten();
    spans.extend(displaced.filter(|&&version| known.insert(version)).map(|&version| Span::none(version)));
    spans
}

#[derive(Clone)]
pub struct SpanTable {
    base: Arc<SpanFile>,
    recent: Arc<SpanFile>,
    fewest_hops: Arc<OnceLock<FewestHops>>,
}

/// For each run of version ids, the fewest hops of any of their spans. Most runs have one version or none.
pub struct FewestHops(Vec<u8>);

impl FewestHops {
    /// No span of the version has fewer.
    pub fn of(&self, version: u64) -> u8 {
        self.0[position(version, self.0.len())]
    }
}

impl SpanTable {
    pub fn exists(folder: &Path) -> bool {
        [BASE, RECENT].iter().all(|name| folder.join(name).exists())
    }

    pub fn create(folder: &Path) -> Result<()> {
        [BASE, RECENT].iter().try_for_each(|name| write(&folder.join(name), std::iter::empty()))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let (base, recent) = (SpanFile::open(&folder.join(BASE))?, SpanFile::open(&folder.join(RECENT))?);
        Ok(Self { base, recent, fewest_hops: Arc::default() })
    }

    /// For an index that could not be made.
    pub fn empty() -> std::io::Result<Self> {
        let nothing = SpanFile::empty()?;
        Ok(Self { base: nothing.clone(), recent: nothing, fewest_hops: Arc::default() })
    }

    /// The names of its files that do not match their checksums.
    pub fn damaged_files(&self) -> impl Iterator<Item = &'static str> {
        [(BASE, &self.base), (RECENT, &self.recent)]
            .into_iter()
            .filter(|(_, table)| table.is_damaged())
            .map(|(name, _)| name)
    }

    /// The spans of a version, oldest first.
    #[inline]
    pub fn of(&self, version: u64) -> impl DoubleEndedIterator<Item = Span> {
        self.rows_of(version).iter().map(Span::from_row).filter(move |span| *span != Span::none(version))
    }

    /// Makes the spans of some versions quick to get next.
    pub fn read_ahead(&self, versions: [u64; READ_AHEAD]) {
        self.recent.read_ahead(versions);
        self.base.read_ahead(versions);
    }

    /// It reads the whole table once, and is then far quicker than a lookup.
    pub fn fewest_hops(&self) -> &FewestHops {
        self.fewest_hops.get_or_init(|| {
            let tables = [self.base.rows(), self.recent.rows()];
            let mut fewest = vec![u8::MAX; 1 + 2 * (tables[0].len() + tables[1].len())];
            for span in tables.into_iter().flatten().map(Span::from_row).filter(|span| span.first <= span.last) {
                let run = position(span.version, fewest.len());
                fewest[run] = fewest[run].min(span.hops);
            }
            FewestHops(fewest)
        })
    }

    /// Whether a span of a version has a capture of this time within it.
    pub fn covers(&self, version: u64, time: Timestamp) -> bool {
        let (rows, time) = (self.rows_of(version), time.max(Timestamp(1)));
        let begun = rows.partition_point(|row| Span::from_row(row).first <= time);
        rows[..begun].last().is_some_and(|row| time <= Span::from_row(row).last)
    }

    fn rows_of(&self, version: u64) -> &[Row] {
        let recent = self.recent.rows_of(version);
        if recent.is_empty() { self.base.rows_of(version) } else { recent }
    }

    /// The version of each span, in order.
    pub fn versions(&self) -> impl Iterator<Item = u64> {
        overlay(self.recent.rows(), self.base.rows()).map(|row| version_of(&row))
    }

    /// Writes the table without some versions, which are in order.
    pub fn remove(&self, folder: &Path, versions: &[u64]) -> Result<()> {
        [(BASE, &self.base), (RECENT, &self.recent)].into_iter().try_for_each(|(name, table)| {
            write(
                &folder.join(name),
                table.rows().iter().copied().filter(|row| versions.binary_search(&version_of(row)).is_err()),
            )
        })
    }

    /// All spans of the versions in the end of a history, which starts with a conclusive capture that the table has.
    /// `None` if it turns out not to. Later spans that a crash has left in the table count for nothing, and so do
    /// those that a purge has left of a version that `is_new` to the shards.
    pub fn carried_on(&self, latest: &[Capture], is_new: impl Fn(u64) -> bool) -> Option<Vec<Span>> {
        let (first, mut spans) = (latest.first()?, spans_of(latest));
        let versions: HashSet<u64> = spans.iter().map(|span| span.version).filter(|&id| !is_new(id)).collect();
        let mut earlier: Vec<Span> =
            versions.into_iter().flat_map(|version| self.of(version)).filter(|span| span.first <= first.time).collect();
        if let Some(version) = first.version {
            let standing = earlier.iter().position(|span| span.version == version && first.time <= span.last)?;
            let standing = earlier.swap_remove(standing);
            (spans[0].first, spans[0].hops) = (standing.first, standing.hops.min(spans[0].hops));
        }
        Some([earlier, spans].concat())
    }

    /// Writes the table in which `spans` take the place of all earlier spans of their versions.
    pub fn updated(&self, folder: &Path, spans: &[Span]) -> Result<Self> {
        let mut new: Vec<Row> = spans.iter().map(|span| span.to_row()).collect();
        new.sort_unstable();
        let mut recent: Vec<Row> = overlay(&new, self.recent.rows()).collect();
        if recent.len() > MAX_RECENT_ROWS {
            write(&folder.join(BASE), overlay(&recent, self.base.rows()))?;
            recent.clear();
        }
        write(&folder.join(RECENT), recent.into_iter())?;
        Self::open(folder)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use yearbook_formats::digest::Sha1;

    use super::*;
    use crate::store::capture::{Location, RecordType};

    fn span(version: u64, first: i64, next_change: Option<i64>) -> Span {
        Span {
            version,
            first: Timestamp(first),
            last: Timestamp(first + 1),
            next_change: next_change.map(Timestamp),
            collection: 7,
            hops: 2,
            is_public: true,
        }
    }

    #[test]
    fn new_spans_replace_those_of_their_version_before_and_after_a_fold() {
        let folder = tempfile::tempdir().unwrap();
        SpanTable::create(folder.path()).unwrap();
        let many: Vec<Span> = (0..=MAX_RECENT_ROWS as u64).map(|version| span(version, 10, None)).collect();
        let again = [span(7, 10, Some(20)), span(7, 30, None)];
        let mut table = SpanTable::open(folder.path()).unwrap();
        for (update, recent_rows) in [(&many[..], 0), (&again, 2), (&many[8..], many.len() - 6), (&many[..7], 0)] {
            table = table.updated(folder.path(), update).unwrap();
            assert_eq!(table.recent.rows().len(), recent_rows);
            assert_eq!(table.of(7).count(), if update.len() == many.len() { 1 } else { 2 });
            assert_eq!(table.of(6).collect::<Vec<_>>(), [many[6]]);
        }
        assert_eq!(table.of(7).collect::<Vec<_>>(), again);
        assert_eq!(table.of(u64::MAX).count(), 0);
    }

    /// Version 0 stands for none.
    fn capture(time: usize, (version, status, hops, is_public): (u64, u16, u8, bool)) -> Capture {
        Capture {
            url: "http://campus.test/".into(),
            time: Timestamp(time as i64 + 1),
            status,
            media_type: "".into(),
            kind: RecordType::Response,
            digest: Some(Sha1([0; 20])),
            size: 1,
            truncated: false,
            corrupt: false,
            is_a_shell: false,
            unverified: false,
            legacy_tls: false,
            is_public,
            collection: "".into(),
            location: Location { warc: "".into(), offset: 0 },
            length: 1,
            version: Some(version.wrapping_mul(u64::MAX / 3)).filter(|&id| id != 0),
            template: None,
            transcript: Default::default(),
            hops,
            reads_as_html: false,
            charset: "".into(),
            redirect: None,
            obstacle: None,
            assembly: Default::default(),
            rendering: Default::default(),
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn spans_that_are_carried_on_are_those_of_the_whole_history(
            captures in prop::collection::vec((0..4u64, prop::sample::select(vec![200u16, 200, 503]), 0..3u8, prop::bool::weighted(0.9)), 2..12),
            committed in any::<prop::sample::Index>(),
            has_crashed in any::<bool>(),
        ) {
            let mut history: Vec<Capture> = captures.into_iter().enumerate().map(|(time, own)| capture(time, own)).collect();
            let last = committed.index(history.len());
            history[last].status = 200;
            let folder = tempfile::tempdir().unwrap();
            SpanTable::create(folder.path()).unwrap();
            let stored = spans_of(if has_crashed { &history } else { &history[..=last] });
            let is_new = |id| history[..=last].iter().all(|capture| capture.version != Some(id));
            let purged = (1..4).map(|n| span(n * (u64::MAX / 3), 1, Some(2))).filter(|span| is_new(span.version));
            let stored: Vec<Span> = stored.into_iter().chain(purged).collect();
            let table = SpanTable::open(folder.path()).unwrap().updated(folder.path(), &stored).unwrap();
            let table = table.updated(folder.path(), &table.carried_on(&history[last..], is_new).unwrap()).unwrap();
            for version in spans_of(&history).iter().map(|span| span.version) {
                let expected: Vec<_> = spans_of(&history).into_iter().filter(|span| span.version == version).collect();
                prop_assert_eq!(table.of(version).collect::<Vec<_>>(), expected);
            }
        }
    }
}
