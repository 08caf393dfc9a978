//! What was added, changed and removed under a prefix: between two times, or most lately.

use std::collections::BTreeMap;

use url::Url;

use super::walk::pages_of;
use super::{Files, Reach, Standing, View};
use crate::{Capture, Period, Result, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alteration {
    Changed,
    Added,
    /// It is gone, is refused, or redirects.
    Removed,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub alteration: Alteration,
    /// `None` if the URL had not been captured.
    pub before: Option<Capture>,
    pub after: Capture,
}

impl Difference {
    /// The side that has content; the later, if both have.
    pub fn content(&self) -> &Capture {
        self.before.as_ref().filter(|_| self.alteration == Alteration::Removed).unwrap_or(&self.after)
    }
}

impl View {
    /// Gives each page under a prefix that did not say at the later time what it said at the earlier, by key.
    pub fn differences(
        &self,
        prefix: &Url,
        [earlier, later]: [Timestamp; 2],
        files: Files,
        mut take: impl FnMut(Difference),
    ) -> Result<()> {
        self.each_page(prefix, earlier, |history| {
            let said = |time| history.iter().rfind(|capture| capture.time <= time && capture.is_conclusive());
            let found = said(later).map(|after| self.difference(said(earlier), after, files)).transpose()?;
            found.flatten().into_iter().for_each(&mut take);
            Ok(())
        })
    }

    /// The last so many alterations under a prefix, newest first.
    pub fn latest_differences(&self, prefix: &Url, files: Files, limit: usize) -> Result<Vec<Difference>> {
        let mut latest = BTreeMap::new();
        self.each_page(prefix, Period::ALWAYS.from, |mut history| {
            history.retain(Capture::is_conclusive);
            for (place, after) in history.iter().enumerate().rev() {
                if latest.len() == limit && latest.first_key_value().is_some_and(|((time, _), _)| after.time < *time) {
                    break;
                }
                if let Some(difference) = self.difference(history[..place].last(), after, files)? {
                    latest.insert((after.time, after.location.clone()), difference);
                    if latest.len() > limit {
                        latest.pop_first();
                    }
                }
            }
            Ok(())
        })?;
        Ok(latest.into_values().rev().collect())
    }

    /// The gap before the last crawl by some time, to judge by the first pages under a prefix. It starts with all time
    /// if there was no crawl before. `None` if nothing had been captured.
    pub fn before_the_last_crawl(&self, prefix: &Url, by: Timestamp) -> Result<Option<Period>> {
        const SAMPLE: usize = 200;
        let mut histories: Vec<Vec<Timestamp>> = Vec::new();
        for row in self.walk_all(Reach::Prefix.prefixes(prefix), Period::ALWAYS.from) {
            let times =
                |page: Vec<Capture>| page.iter().map(|own| own.time).filter(|time| *time <= by).collect::<Vec<_>>();
            histories.extend(pages_of(row?.1).into_iter().map(times).filter(|times| !times.is_empty()));
            if histories.len() >= SAMPLE {
                break;
            }
        }
        // Medians, since some pages are new, some are long gone, and some were captured by themselves since.
        let median = |back: usize| {
            let mut times: Vec<Timestamp> =
                histories.iter().filter_map(|times| times.iter().nth_back(back).copied()).collect();
            times.sort_unstable();
            times.get(times.len() / 2).copied()
        };
        let Some(last) = median(0) else { return Ok(None) };
        let earlier = median(1).filter(|earlier| *earlier < last).unwrap_or(Period::ALWAYS.from);
        let mut between: Vec<Timestamp> =
            histories.concat().into_iter().filter(|time| (earlier..=last).contains(time)).collect();
        between.push(earlier);
        between.sort_unstable();
        Ok(between.windows(2).map(|pair| Period { from: pair[0], to: pair[1] }).max_by_key(|gap| gap.to.0 - gap.from.0))
    }

    fn each_page(
        &self,
        prefix: &Url,
        since: Timestamp,
        mut take: impl FnMut(Vec<Capture>) -> Result<()>,
    ) -> Result<()> {
        self.walk_all(Reach::Prefix.prefixes(prefix), since)
            .try_for_each(|row| pages_of(row?.1).into_iter().try_for_each(&mut take))
    }

    fn difference(&self, before: Option<&Capture>, after: &Capture, files: Files) -> Result<Option<Difference>> {
        let has_content = |capture: &Capture| capture.standing() == Standing::Content;
        let (alteration, content) = match (before.filter(|before| has_content(before)), has_content(after)) {
            (None, true) => (Alteration::Added, after),
            (Some(before), false) => (Alteration::Removed, before),
            (Some(before), true) if !self.say_the_same(before, after)? => (Alteration::Changed, after),
            _ => return Ok(None),
        };
        Ok(files.include(content).then(|| Difference { alteration, before: before.cloned(), after: after.clone() }))
    }
}
