//! A walk over the keys under a prefix, and the pages that each key stands for.

use std::collections::BTreeMap;

use url::Url;

use super::View;
use super::choice::answering;
use crate::index::{Cursor, put_in_order};
use crate::{Capture, Period, Result, Timestamp};

/// A 304 is read by the capture before it, so one is too few.
const LOOKED_BACK: usize = 2;

/// Gives each key with the captures of all its spellings that the reader may see, oldest first.
pub(crate) struct Walk<'a> {
    view: &'a View,
    cursor: Cursor<'a>,
    /// Of the captures before this, it need give only those that tell what then stood there.
    since: Timestamp,
}

impl View {
    pub(crate) fn walk(&self, prefix: &str, from: &str) -> Result<Walk<'_>> {
        Ok(Walk { view: self, cursor: self.snapshot.cursor(prefix, from)?, since: Period::ALWAYS.from })
    }

    /// The same for several prefixes, one after the other.
    pub(crate) fn walk_all(
        &self,
        prefixes: Vec<String>,
        since: Timestamp,
    ) -> impl Iterator<Item = Result<(String, Vec<Capture>)>> {
        prefixes.into_iter().flat_map(move |prefix| {
            let (walk, fault) = self
                .walk(&prefix, "")
                .map_or_else(|fault| (None, Some(fault)), |walk| (Some(Walk { since, ..walk }), None));
            fault.map(Err).into_iter().chain(walk.into_iter().flatten())
        })
    }
}

impl Walk<'_> {
    /// The next key, though all its captures may be hidden. It is for steering, and never for showing.
    pub fn key(&self) -> Option<&str> {
        self.cursor.key()?.split(' ').next()
    }

    /// Moves past one spelling of the next key.
    pub fn pass(&mut self) {
        self.cursor.skip();
    }

    fn read(&mut self, key: String) -> Result<(String, Vec<Capture>)> {
        let mut captures = Vec::new();
        while self.key() == Some(&key)
            && let Some((exact, history)) = self.cursor.read()?
        {
            // A decade has a hundred times as many captures as a question about its last month needs.
            let (latest, are_all) = history.since(self.since, LOOKED_BACK);
            let latest = self.view.seen_of(&exact, latest)?;
            let suffice = are_all || latest.iter().any(|capture| capture.time < self.since && capture.is_conclusive());
            captures.extend(if suffice {
                latest
            } else {
                self.view.seen_of(&exact, history.since(self.since, usize::MAX).0)?
            });
        }
        put_in_order(&mut captures);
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

/// The histories of the pages that share a key. `/Plan` and `/plan` may be two, and a page that has moved to https
/// or gained a last slash is one.
pub(crate) fn pages_of(mut captures: Vec<Capture>) -> Vec<Vec<Capture>> {
    captures.retain(|capture| capture.digest.is_some());
    if captures.iter().all(|capture| capture.url == captures[0].url && !capture.redirects_to_itself()) {
        return Vec::from_iter(Some(captures).filter(|captures| !captures.is_empty()));
    }
    let spellings: BTreeMap<_, _> =
        captures.iter().map(|capture| (capture.url.splitn(4, '/').nth(3), &capture.url)).collect();
    let urls = spellings.into_values().filter_map(|url| Url::parse(url).ok());
    let mut histories: Vec<Vec<Capture>> = urls.map(|url| answering(&url, captures.clone())).collect();
    histories.sort_by_key(|history| std::cmp::Reverse(history.len()));
    let mut pages: Vec<Vec<Capture>> = Vec::new();
    for history in histories {
        let is_new = |last: &Capture| pages.iter().flatten().all(|other| other.location != last.location);
        if history.last().is_some_and(is_new) {
            pages.push(history);
        }
    }
    pages
}
