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
/// At least one in so many pages must have made a change. A site can have several layouts.
const CHANGED_SHARE: usize = 5;
/// At most one page may keep a block for every so many that changed it. Caches serve some pages late.
const KEPT_SHARE: usize = 4;
/// Two captures that are further apart are not of one crawl of a host.
const MAX_CRAWL_SECONDS: u64 = 10 * 24 * 3600;
/// Of folders and of templates, before they are read again.
const MAX_CACHED: usize = 4096;

/// A shared block that one capture of a page has, and another lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockChange {
    /// The block's id.
    pub block: u64,
    /// The second capture has it.
    pub is_gained: bool,
    /// The pages around it made the same change.
    pub is_site_wide: bool,
}

/// Sorted ids.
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
        let lacks = |blocks: &Blocks, block: &u64| blocks.binary_search(block).is_err();
        let lost = old.iter().filter(|block| lacks(&new, block)).map(|&block| (block, false));
        let gained = new.iter().filter(|block| lacks(&old, block)).map(|&block| (block, true));
        let changed: Vec<(u64, bool)> = lost.chain(gained).collect();
        let Some(url) = Url::parse(&b.url).ok().filter(|_| !changed.is_empty()) else { return Ok(Vec::new()) };

        let sample = self.sample_around(snapshot, &url)?;
        let times = [a.time.min(b.time), a.time.max(b.time)];
        let around: Vec<_> = sample.iter().map(|history| spanning(history, times)).collect();
        let witnesses = around.iter().filter(|captures| lie_on_both_sides(captures, times)).count();
        let judged = |(block, is_gained)| {
            let (mut changed, mut kept) = (0, 0);
            for captures in &around {
                let lacking = captures.iter().filter(|(_, blocks)| lacks(blocks, &block)).count();
                kept += usize::from(lacking == 0 && was_in_both_crawls(captures, times));
                changed += usize::from(lacking > 0 && lacking < captures.len());
            }
            let is_site_wide = changed >= 2 && CHANGED_SHARE * changed >= witnesses && KEPT_SHARE * kept <= changed;
            BlockChange { block, is_gained, is_site_wide }
        };
        Ok(changed.into_iter().map(judged).collect())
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
        let mut blocks = snapshot.blocks_of(template.id)?.unwrap_or_default();
        blocks.sort_unstable();
        blocks.dedup();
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

/// A page's captures between two times, and the one on either side. A crawl takes a while, so that covers the page's
/// own captures in the two crawls.
fn spanning(history: &History, [from, to]: [Timestamp; 2]) -> &[(Timestamp, Blocks)] {
    let start = history.partition_point(|(time, _)| *time < from).saturating_sub(1);
    &history[start..history.len().min(history.partition_point(|(time, _)| *time <= to) + 1)]
}

/// Of the middle between two times. A page that is new or gone could not have shown a change.
fn lie_on_both_sides(captures: &[(Timestamp, Blocks)], [from, to]: [Timestamp; 2]) -> bool {
    matches!(captures, [(first, _), .., (last, _)] if (2 * first.0..=2 * last.0).contains(&(from.0 + to.0)))
}

/// A page that one of the crawls missed may have lost a block and regained it unseen.
fn was_in_both_crawls(captures: &[(Timestamp, Blocks)], [from, to]: [Timestamp; 2]) -> bool {
    let reach = MAX_CRAWL_SECONDS.min(to.0.abs_diff(from.0) / 2);
    let is_near = |end: Timestamp| captures.iter().any(|(time, _)| time.0.abs_diff(end.0) <= reach);
    captures.len() > 1 && is_near(from) && is_near(to)
}
