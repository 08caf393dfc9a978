//! Questions about all of a host, answered by the [marks](crate::index::marks) and the columns of the index.
//!
//! Those know nothing of takedowns and outages. So each key that a rule may bear on is read through the access filter
//! in full, as if it were marked throughout.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use foldhash::{HashMap, HashSet};
use url::Url;
use yearbook_formats::time::{Month, Period, Timestamp};

use super::view::View;
use crate::error::Result;
use crate::index::captures::CaptureFilter;
use crate::index::marks::MarkKind;
use crate::index::tallies::{Share, Tally};
use crate::index::{Snapshot, surt_of_key};
use crate::store::capture::{Capture, Location};

impl View {
    fn snapshot(&self) -> &Snapshot {
        &self.filter.all.snapshot
    }

    /// The SURTs under some prefixes of which a rule may hide or mark a capture.
    fn ruled(&self, prefixes: &[String]) -> Result<BTreeSet<String>> {
        let Some(coverage) = self.filter.coverage()? else { return Ok(BTreeSet::new()) };
        let (implied, mut surts) = (coverage.keys(self.snapshot())?, BTreeSet::new());
        for ruled in self.filter.rules.prefixes().map(|(own, _)| own).chain(implied.iter().map(|own| &**own)) {
            for prefix in prefixes.iter().filter(|own| own.starts_with(ruled) || ruled.starts_with(*own)) {
                let keys = self.snapshot().keys(ruled.max(prefix), usize::MAX)?;
                surts.extend(keys.iter().map(|key| surt_of_key(key).to_string()));
            }
        }
        Ok(surts)
    }

    /// Visits, in order, each key under some prefixes that may have changed after one time and by another. It comes
    /// with its captures since then, and those that show what stood there before.
    pub(crate) fn each_changed(
        &self,
        prefixes: &[String],
        [earlier, later]: [Timestamp; 2],
        take: impl FnMut(Vec<Capture>) -> Result<()>,
    ) -> Result<()> {
        let marked = self.snapshot().marked(
            MarkKind::Changed,
            prefixes,
            Period { from: Timestamp(earlier.0 + 1), to: later },
        )?;
        let mut surts = Vec::from_iter(marked.into_iter().map(|(surt, _)| surt).chain(self.ruled(prefixes)?));
        surts.sort();
        surts.dedup();
        self.index().each_of(surts, earlier, take)
    }

    /// Visits the captures of the keys under some prefixes, those that have changed most lately first. `take` returns
    /// the earliest place in the order of captures at which a change is still wanted.
    pub(crate) fn each_lately_changed(
        &self,
        prefixes: &[String],
        mut take: impl FnMut(Vec<Capture>) -> Result<(Timestamp, Location)>,
    ) -> Result<()> {
        let (mut seen, mut earliest) = (self.ruled(prefixes)?, (Period::ALWAYS.from, Location::default()));
        for surt in &seen {
            earliest = take(self.index().captures_under(&format!("{surt} "))?)?;
        }
        let marks = self.snapshot().marks(MarkKind::Changed, prefixes, Period::ALWAYS)?;
        let mut times = BinaryHeap::from_iter(marks.iter().zip(0..).map(|(mark, position)| (mark.time, position)));
        while let Some(&(time, _)) = times.peek().filter(|(time, _)| *time >= earliest.0) {
            let second = std::iter::from_fn(|| (times.peek()?.0 == time).then(|| times.pop()).flatten());
            let mut second =
                BinaryHeap::from_iter(second.map(|(_, position): (_, usize)| (marks[position].place(), position)));
            while let Some((place, position)) = second.pop() {
                if (time, place) < (earliest.0, Some((&earliest.1.warc, earliest.1.offset))) {
                    break;
                }
                let surt = marks[position].surt()?;
                if seen.insert(surt.clone()) {
                    earliest = take(self.index().captures_under(&(surt + " "))?)?;
                }
            }
        }
        Ok(())
    }

    /// Visits each URL's last capture in each month, within a period and in no order. `prefixes` take in the keys of
    /// all the hosts that are wanted. It stops early if `goes_on` says so.
    pub(crate) fn each_monthly_capture(
        &self,
        prefixes: &[String],
        is_wanted: impl Fn(&str) -> bool,
        period: Period,
        goes_on: impl Fn() -> bool,
        mut take: impl FnMut(Tally),
    ) -> Result<()> {
        // A repeated month is marked by its later rows, which may lie after the period.
        let months = Month::of(period.from).through(Month::of(period.to));
        let mut irregular = BTreeMap::<String, Vec<Period>>::new();
        for (surt, month) in self.snapshot().marked(MarkKind::Repeated, prefixes, months)? {
            irregular.entry(surt).or_default().push(month.period());
        }
        irregular.extend(self.ruled(prefixes)?.into_iter().map(|surt| (surt, vec![months])));

        let (mut counted, mut cursor) = (HashMap::<_, HashSet<_>>::default(), self.snapshot().cursor("", "")?);
        for (surt, periods) in irregular.iter().take_while(|_| goes_on()) {
            cursor.seek(surt)?;
            while cursor.key().is_some_and(|key| surt_of_key(key) == surt)
                && let Some((key, rows)) = cursor.read()?
            {
                for rows in periods.iter().map(|&part| rows.during(part)) {
                    for (_, segment, document) in rows.places() {
                        counted.entry(segment.reader.segment_id()).or_default().insert(*document);
                    }
                    let mut captures = self.filter.visible(&key, rows.all())?;
                    captures.retain(|capture| period.contains(capture.time));
                    let url = captures.first().and_then(|capture| Url::parse(&capture.url).ok());
                    if url.as_ref().and_then(Url::host_str).is_some_and(&is_wanted) {
                        let months = captures.chunk_by(|a, b| Month::of(a.time) == Month::of(b.time));
                        months.filter_map(<[_]>::last).map(Tally::of).for_each(&mut take);
                    }
                }
            }
        }

        let share = |host: &str| match is_wanted(host) {
            false => Share::None,
            true if self.filter.withholds(host) => Share::Public,
            true => Share::All,
        };
        for segment in self.snapshot().segments().take_while(|_| goes_on()) {
            let counted = counted.remove(&segment.reader.segment_id()).unwrap_or_default();
            segment.each_tally(
                period,
                share,
                |name| self.filter.sees_collection(name),
                |document, tally| {
                    if !counted.contains(&document) {
                        take(tally);
                    }
                },
            );
        }
        Ok(())
    }
}
