//! Whether a page gained or lost a shared block together with its site, or by itself.
//!
//! "Applications are open" can stand in the sidebar of many courses. When one of them changes it to "closed", that is an
//! edit of that page. So a sample of the pages in the same folder must have made the same change at the same time.

use std::sync::Arc;

use foldhash::HashMap;
use url::Url;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use crate::error::Result;
use crate::index::Snapshot;
use crate::index::keys::surt_of_key;
use crate::index::page_history::pages_of;
use crate::store::capture::{Capture, CaptureClass};

/// The sample is spread over a folder's first so many URLs.
const MAX_KEYS: usize = 8192;
/// Of those, so many are read. Most of a folder can be pictures.
const MAX_READ: usize = 512;
const SAMPLE_PAGES: usize = 48;
/// A folder with fewer pages is judged with the one above it.
const MIN_PAGES: usize = 8;
/// Half of the pages must have made a change, or `MIN_PAGES` and one in so many, since a site can have several layouts.
const CHANGED_SHARE: usize = 5;
/// At most one page may keep a block for every so many that changed it. Caches serve some pages late.
const KEPT_SHARE: usize = 4;
/// Two captures that are further apart are not of one crawl of a host.
const MAX_CRAWL_SECONDS: u64 = 10 * 24 * 3600;
/// Crawls that are closer may follow each other without a pause, and cannot be told apart by their times.
const MIN_GAP_SECONDS: u64 = 3600;
/// Of folders and of templates, before they are read again.
const MAX_CACHED: usize = 4096;

/// A shared block that one capture of a page has, and another lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockChange {
    /// The block's id, or 0 if blocks that both have are repeated or ordered differently.
    pub block: u64,
    /// The second capture has it.
    pub is_gained: bool,
    /// The pages around it made the same change.
    pub is_site_wide: bool,
}

/// Their ids, in the order of the page.
type Blocks = Arc<[u64]>;
/// When one page was captured, and with which blocks.
type History = Vec<(Timestamp, Blocks)>;

/// Keeps what it has read of one snapshot, since a list of changes asks about every page of a folder.
#[derive(Default)]
pub struct Neighbours {
    samples: HashMap<String, Arc<[History]>>,
    templates: HashMap<u64, Blocks>,
}

impl Neighbours {
    /// Between two captures of one page.
    pub fn changes(&mut self, snapshot: &Snapshot, a: &Capture, b: &Capture) -> Result<Vec<BlockChange>> {
        let (old, new) = (self.blocks(snapshot, a)?, self.blocks(snapshot, b)?);
        let Some(url) = (old != new).then(|| Url::parse(&b.url).ok()).flatten() else { return Ok(Vec::new()) };
        let sample = self.sample_around(snapshot, &url)?;
        let (times, earlier) = if a.time <= b.time { ([a.time, b.time], &old) } else { ([b.time, a.time], &new) };
        let around: Vec<_> = sample.iter().map(|history| spanning(history, times)).collect();
        let witnesses = around.iter().filter(|captures| lie_on_both_sides(captures, times)).count();
        let is_site_wide = |changed: usize, kept: usize| {
            let are_many = 2 * changed >= witnesses || (changed >= MIN_PAGES && CHANGED_SHARE * changed >= witnesses);
            changed >= 2 && are_many && KEPT_SHARE * kept <= changed
        };

        let judged = |(block, is_gained)| {
            let (mut changed, mut kept) = (0, 0);
            for captures in &around {
                let having = captures.iter().filter(|(_, blocks)| blocks.contains(&block)).count();
                // A page of another layout lacks the block throughout, and says nothing by that.
                let is_steady = having == captures.len() || (having == 0 && captures[0].1 == *earlier);
                kept += usize::from(is_steady && was_in_both_crawls(captures, times));
                changed += usize::from(having > 0 && having < captures.len());
            }
            BlockChange { block, is_gained, is_site_wide: is_site_wide(changed, kept) }
        };
        let lost = old.iter().filter(|block| !new.contains(block)).map(|&block| (block, false));
        let gained = new.iter().filter(|block| !old.contains(block)).map(|&block| (block, true));
        let mut changes: Vec<BlockChange> = lost.chain(gained).map(judged).collect();
        if are_rearranged(&old, &new) {
            let has_too =
                |captures: &&&[(_, Blocks)]| captures.windows(2).any(|two| are_rearranged(&two[0].1, &two[1].1));
            let changed = around.iter().filter(has_too).count();
            let is_site_wide = is_site_wide(changed, witnesses.saturating_sub(changed));
            changes.push(BlockChange { block: 0, is_gained: true, is_site_wide });
        }
        Ok(changes)
    }

    /// The shared blocks of a capture.
    pub fn blocks(&mut self, snapshot: &Snapshot, capture: &Capture) -> Result<Blocks> {
        let Some(template) = capture.template else { return Ok(Blocks::default()) };
        if let Some(known) = self.templates.get(&template.id) {
            return Ok(known.clone());
        }
        if self.templates.len() >= MAX_CACHED {
            self.templates.clear();
        }
        let blocks = snapshot.blocks_of(template.id)?.unwrap_or_default();
        Ok(self.templates.entry(template.id).insert_entry(blocks.into()).get().clone())
    }

    /// Of the nearest folder that has enough pages.
    fn sample_around(&mut self, snapshot: &Snapshot, url: &Url) -> Result<Arc<[History]>> {
        let (key, mut sample) = (surt(url), Arc::<[History]>::default());
        let path = key.split('?').next().unwrap_or_default();
        for (end, _) in path.rmatch_indices('/') {
            let folder = &path[..=end];
            sample = match self.samples.get(folder) {
                Some(known) => known.clone(),
                None => self.read_sample(snapshot, folder)?,
            };
            if sample.len() >= MIN_PAGES {
                break;
            }
        }
        Ok(sample)
    }

    fn read_sample(&mut self, snapshot: &Snapshot, folder: &str) -> Result<Arc<[History]>> {
        let keys = snapshot.keys(folder, MAX_KEYS)?;
        let mut surts: Vec<&str> = keys.iter().map(|key| surt_of_key(key)).collect();
        surts.dedup();
        // In this order, any number of the first are spread evenly.
        let mut order: Vec<usize> = (0..surts.len()).collect();
        order.sort_unstable_by_key(|position| position.reverse_bits());
        let mut sample = Vec::new();
        for position in order.into_iter().take(MAX_READ) {
            let pages = pages_of(snapshot.captures_of_spellings(surts[position], |_| true)?);
            let mut captures = pages.into_iter().next().unwrap_or_default();
            captures.retain(|capture| capture.is_conclusive() && capture.class() == CaptureClass::Content);
            if captures.iter().any(|capture| capture.template.is_some()) {
                let seen = captures.iter().map(|capture| Ok((capture.time, self.blocks(snapshot, capture)?)));
                sample.push(seen.collect::<Result<History>>()?);
            }
            if sample.len() == SAMPLE_PAGES {
                break;
            }
        }
        if self.samples.len() >= MAX_CACHED / SAMPLE_PAGES {
            self.samples.clear();
        }
        Ok(self.samples.entry(folder.into()).insert_entry(sample.into()).get().clone())
    }
}

/// Whether the blocks that two captures have in common differ in their order or their number.
fn are_rearranged(a: &[u64], b: &[u64]) -> bool {
    a.iter().filter(|block| b.contains(block)).ne(b.iter().filter(|block| a.contains(block)))
}

/// A page's captures from the crawl of one time to the crawl of another. A crawl takes a while, so the page's capture
/// may lie on either side of that time.
fn spanning(history: &History, times @ [from, to]: [Timestamp; 2]) -> &[(Timestamp, Blocks)] {
    let within = history.partition_point(|(time, _)| *time < from)..history.partition_point(|(time, _)| *time <= to);
    let are_apart = to.0.abs_diff(from.0) >= MIN_GAP_SECONDS;
    let [before, after] =
        times.map(|end| usize::from(!(are_apart && has_one_near(&history[within.clone()], end, times))));
    &history[within.start.saturating_sub(before)..history.len().min(within.end + after)]
}

/// Whether the crawl of one of two times made any of some captures.
fn has_one_near(captures: &[(Timestamp, Blocks)], end: Timestamp, [from, to]: [Timestamp; 2]) -> bool {
    let reach = MAX_CRAWL_SECONDS.min(to.0.abs_diff(from.0) / 2);
    captures.iter().any(|(time, _)| time.0.abs_diff(end.0) <= reach)
}

/// Of the middle between two times. A page that is new or gone could not have shown a change.
fn lie_on_both_sides(captures: &[(Timestamp, Blocks)], [from, to]: [Timestamp; 2]) -> bool {
    matches!(captures, [(first, _), .., (last, _)] if (2 * first.0..=2 * last.0).contains(&(from.0 + to.0)))
}

/// A page that one of the crawls missed may have lost a block and regained it unseen.
fn was_in_both_crawls(captures: &[(Timestamp, Blocks)], times: [Timestamp; 2]) -> bool {
    captures.len() > 1 && times.iter().all(|&end| has_one_near(captures, end, times))
}
