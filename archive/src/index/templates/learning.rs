//! Decides which blocks are a template's, as pages are indexed.
//!
//! A block only ever goes from a page's own to shared, and the pages that had it are then indexed again. So it does not
//! matter whether a capture arrives before or after that.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use tantivy::Term;
use url::Url;
use yearbook_extract::text::blocks::{Block, Likelihood};
use yearbook_formats::time::Timestamp;

use super::carriers::Carriers;
use super::{block_id, is_a_home_page, is_above};
use crate::error::Result;
use crate::index::keys::{page_family, page_id};
use crate::index::{FIELDS, Snapshot};

/// Two pages with the same list can be a page and its translation.
const FEW_PAGES: usize = 3;
/// More than share a box of facts by chance, or list the same article.
const MANY_PAGES: usize = 10;

/// What a block is to one page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockRole {
    Own,
    /// It is the page's alone, and is no part of its content.
    Breadcrumbs,
    /// It is shared, and may still be a fact about this page, so its words are searched as the page's own.
    Repeated,
    /// It is shared, and this page holds its words in the index.
    Carried,
    Shared,
}

/// One capture of a page.
pub struct Sighting {
    pub url: Arc<Url>,
    /// The same for all its spellings.
    pub page: u64,
    pub time: Timestamp,
    /// The hash of all its words.
    pub text: u64,
}

/// What is known of the blocks that were met since the last commit.
#[derive(Default)]
pub struct Learner {
    blocks: HashMap<u64, Known>,
    /// The versions that hold as their own a block that has since proved to be shared.
    outdated: Vec<(Arc<Url>, u64)>,
}

enum Known {
    Own(Holders),
    Shared(Carriers),
}

/// The pages that have a block as their own.
#[derive(Default)]
struct Holders {
    /// The page and the text of each, until there are enough.
    seen: Vec<(u64, u64)>,
    /// Versions of one page count once, and so do copies of one text.
    distinct: Vec<Arc<Url>>,
    uncommitted: Vec<(Arc<Url>, u64)>,
}

impl Sighting {
    pub fn new(url: &Url, time: Timestamp, text: u64) -> Self {
        Self { url: Arc::new(url.clone()), page: page_family(page_id(url)), time, text }
    }
}

impl Holders {
    /// Returns whether it is to be added to the distinct ones.
    fn is_new(&mut self, page: u64, text: u64) -> bool {
        self.distinct.len() < MANY_PAGES && {
            let is_new = self.seen.iter().all(|&(own, words)| own != page && words != text);
            self.seen.push((page, text));
            is_new
        }
    }

    /// One that is the front page of its host, or of a folder that has others of them.
    fn home<'a>(&'a self, latest: &'a Arc<Url>) -> Option<&'a Arc<Url>> {
        let leads = |url: &Url| self.distinct.iter().filter(|other| is_above(url, other)).count() + 1 >= FEW_PAGES;
        self.distinct.iter().chain([latest]).find(|url| is_a_home_page(url) || leads(url))
    }

    /// The less a block looks like a template's, the more it takes. A fee that many courses state is not on a home page.
    fn suffice_for(&self, likelihood: Likelihood, latest: &Arc<Url>) -> bool {
        let (are_few, are_many) = (self.distinct.len() >= FEW_PAGES, self.distinct.len() >= MANY_PAGES);
        match likelihood {
            Likelihood::Breadcrumbs => false,
            Likelihood::Evident => are_few,
            Likelihood::Probable | Likelihood::Sidebar => are_many || (are_few && self.home(latest).is_some()),
            Likelihood::Possible => are_many && self.home(latest).is_some(),
        }
    }
}

impl Learner {
    /// The id and the role of each of a page's blocks.
    pub fn meet(&mut self, committed: &Snapshot, seen: &Sighting, blocks: &[Block]) -> Result<Vec<(u64, BlockRole)>> {
        let role = |block: &Block| {
            let id = block_id(&seen.url, block);
            Ok((id, self.role(committed, seen, id, block.likelihood)?))
        };
        blocks.iter().map(role).collect()
    }

    fn role(&mut self, committed: &Snapshot, seen: &Sighting, id: u64, likelihood: Likelihood) -> Result<BlockRole> {
        let known = match self.blocks.entry(id) {
            _ if likelihood == Likelihood::Breadcrumbs => return Ok(BlockRole::Breadcrumbs),
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Known::load(committed, id)?),
        };
        if let Known::Own(holders) = known {
            if holders.is_new(seen.page, seen.text) {
                holders.distinct.push(seen.url.clone());
            }
            if holders.suffice_for(likelihood, &seen.url) {
                self.outdated.extend(committed_holders(committed, id)?);
                self.outdated.append(&mut holders.uncommitted);
                let mut carriers = Carriers::default();
                holders.home(&seen.url).into_iter().for_each(|home| carriers.add(&Sighting::new(home, seen.time, 0)));
                *known = Known::Shared(carriers);
            }
        }
        let Known::Shared(carriers) = known else { return Ok(BlockRole::Own) };
        Ok(match carriers.take_on(seen, likelihood) {
            true if likelihood == Likelihood::Sidebar && !is_a_home_page(&seen.url) => BlockRole::Repeated,
            true => BlockRole::Carried,
            false => BlockRole::Shared,
        })
    }

    /// Notes a new version, with the blocks that it was [met](Self::meet) with.
    pub fn note_version(&mut self, url: &Arc<Url>, version: u64, blocks: &[(u64, BlockRole)]) {
        for (id, _) in blocks {
            if let Some(Known::Own(holders)) = self.blocks.get_mut(id) {
                holders.uncommitted.push((url.clone(), version));
            }
        }
    }

    /// The versions whose captures must be indexed again, in the order of their URLs.
    pub fn take_outdated(&mut self) -> Vec<(Arc<Url>, u64)> {
        let mut outdated = std::mem::take(&mut self.outdated);
        outdated.sort_unstable();
        outdated.dedup();
        outdated
    }
}

impl Known {
    fn load(committed: &Snapshot, id: u64) -> Result<Self> {
        if committed.first_with(&Term::from_field_u64(FIELDS.shared_blocks, id))?.is_some() {
            return Carriers::load(committed, id).map(Self::Shared);
        }
        let mut holders = Holders::default();
        for (segment, document) in committed.all_with(&Term::from_field_u64(FIELDS.own_blocks, id))? {
            if holders.is_new(segment.versions.family(document), segment.versions.whole_hash(document)) {
                holders.distinct.extend(Url::parse(&segment.contents.url(document)?).map(Arc::new));
            }
        }
        Ok(Self::Own(holders))
    }
}

fn committed_holders(committed: &Snapshot, block: u64) -> Result<Vec<(Arc<Url>, u64)>> {
    let mut holders = Vec::new();
    for (segment, document) in committed.all_with(&Term::from_field_u64(FIELDS.own_blocks, block))? {
        let url = Url::parse(&segment.contents.url(document)?);
        holders.extend(url.map(|url| (Arc::new(url), segment.versions.id(document))));
    }
    Ok(holders)
}
