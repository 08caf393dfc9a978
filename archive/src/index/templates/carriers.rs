//! Chooses the pages that hold a shared block's words in the index.
//!
//! The words are then found, hidden and erased with those pages. A page that has carried a block always does, so that
//! it never seems to lose the words.

use std::sync::Arc;

use foldhash::HashSet;
use tantivy::Term;
use url::Url;
use yearbook_extract::text::blocks::Likelihood;
use yearbook_formats::time::Period;

use super::learning::Sighting;
use super::{is_a_home_page, is_above};
use crate::error::Result;
use crate::index::{FIELDS, Snapshot};

/// Pages other than a home page come and go, so several stand in for one.
const SPARE_CARRIERS: usize = 3;
/// A carrier that was not seen within this time of a capture does not stand for it.
const REACH_SECONDS: u64 = 200 * 24 * 3600;
/// Of a block that every page carries, only so many are asked whether they stand for another.
const MAX_KNOWN: usize = 64;

/// Those of one block.
#[derive(Default)]
pub struct Carriers {
    pages: HashSet<u64>,
    /// Each with its URL, and when it was seen.
    known: Vec<(u64, Arc<Url>, Period)>,
}

impl Carriers {
    pub fn load(committed: &Snapshot, block: u64) -> Result<Self> {
        let mut carriers = Self::default();
        for (segment, document) in committed.all_with(&Term::from_field_u64(FIELDS.carried_blocks, block))? {
            let page = segment.versions.family(document);
            for span in committed.spans.of(segment.versions.id(document)) {
                let url = || Some(Arc::new(Url::parse(&segment.contents.url(document).ok()?).ok()?));
                carriers.note(page, Period { from: span.first, to: span.last }, url);
            }
        }
        Ok(carriers)
    }

    pub fn add(&mut self, seen: &Sighting) {
        self.note(seen.page, Period::at(seen.time), || Some(seen.url.clone()));
    }

    /// Whether a page carries the block. The prose of a sidebar can be a fact about its page, such as "Full-time", so
    /// only a home page stands for the others.
    pub fn take_on(&mut self, seen: &Sighting, likelihood: Likelihood) -> bool {
        let mut standing = self.known.iter().filter(|(.., period)| period.distance_to(seen.time) <= REACH_SECONDS);
        let is_covered = (likelihood != Likelihood::Sidebar && standing.clone().count() >= SPARE_CARRIERS)
            || standing.any(|(_, url, _)| is_a_home_page(url) || is_above(url, &seen.url));
        let carries = !is_covered || self.pages.contains(&seen.page) || is_a_home_page(&seen.url);
        if carries {
            self.add(seen);
        }
        carries
    }

    fn note(&mut self, page: u64, seen: Period, url: impl FnOnce() -> Option<Arc<Url>>) {
        let is_new = self.pages.insert(page);
        if let Some((.., period)) = self.known.iter_mut().find(|(own, ..)| *own == page) {
            *period = Period { from: period.from.min(seen.from), to: period.to.max(seen.to) };
        } else if is_new && self.known.len() < MAX_KNOWN {
            self.known.extend(url().map(|url| (page, url, seen)));
        }
    }
}
