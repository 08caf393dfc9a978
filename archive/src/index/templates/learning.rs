//! Decides which blocks are a template's, as pages are indexed.
//!
//! A block only ever goes from a page's own to shared, and the pages that had it are then indexed again. So the
//! outcome does not depend on the order in which captures arrive.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use tantivy::Term;
use tantivy::schema::Field;
use url::Url;
use yearbook_extract::text::blocks::{Block, Likelihood};

use super::{HOME, block_id, is_a_home_page};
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
    /// It is shared, and this page holds its words in the index.
    Carried,
    Shared,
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
    /// With the pages that carry it.
    Shared(Vec<u64>),
}

/// The pages that have a block as their own.
#[derive(Default)]
struct Holders {
    /// The page and the text of each, until there are enough.
    seen: Vec<(u64, u64)>,
    /// Versions of one page count once, and so do copies of one text.
    distinct: usize,
    has_a_home_page: bool,
    uncommitted: Vec<(Arc<Url>, u64)>,
}

impl Holders {
    fn count(&mut self, page: u64, text: u64) {
        if self.distinct < MANY_PAGES {
            self.distinct += usize::from(self.seen.iter().all(|&(own, words)| own != page && words != text));
            self.seen.push((page, text));
        }
    }

    /// The less a block looks like a template's, the more it takes. A fee that many courses state is not on the home page.
    fn suffice_for(&self, likelihood: Likelihood) -> bool {
        let (are_few, are_many) = (self.distinct >= FEW_PAGES, self.distinct >= MANY_PAGES);
        match likelihood {
            Likelihood::Breadcrumbs => false,
            Likelihood::Evident => are_few,
            Likelihood::Probable => are_many || (are_few && self.has_a_home_page),
            Likelihood::Possible => are_many && self.has_a_home_page,
        }
    }
}

impl Learner {
    /// The id and the role of each of a page's blocks. `text` is the hash of all its words.
    pub fn meet(
        &mut self,
        committed: &Snapshot,
        url: &Url,
        text: u64,
        blocks: &[Block],
    ) -> Result<Vec<(u64, BlockRole)>> {
        let (page, is_home, mut roles) = (page_family(page_id(url)), is_a_home_page(url), Vec::new());
        for block in blocks {
            let id = block_id(url, block);
            if block.likelihood == Likelihood::Breadcrumbs {
                roles.push((id, BlockRole::Breadcrumbs));
                continue;
            }
            let known = match self.blocks.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(Known::load(committed, id)?),
            };
            if let Known::Own(holders) = known {
                holders.count(page, text);
                holders.has_a_home_page |= is_home;
                if holders.suffice_for(block.likelihood) {
                    let mut earlier = committed_holders(committed, id)?;
                    earlier.append(&mut holders.uncommitted);
                    // The page nearest to the top of the site is the likeliest to last.
                    let urls = earlier.iter().map(|(url, _)| &**url).chain([url]);
                    let carrier = urls.min_by_key(|url| (!is_a_home_page(url), url.as_str().len(), *url));
                    *known = Known::Shared(Vec::from_iter(carrier.map(|url| page_family(page_id(url)))));
                    self.outdated.append(&mut earlier);
                }
            }
            let role = match known {
                Known::Own(_) => BlockRole::Own,
                Known::Shared(carriers) if carriers.contains(&page) => BlockRole::Carried,
                Known::Shared(carriers) if carriers.is_empty() || is_home => {
                    carriers.push(page);
                    BlockRole::Carried
                }
                Known::Shared(_) => BlockRole::Shared,
            };
            roles.push((id, role));
        }
        Ok(roles)
    }

    /// Notes a new version, with the blocks that it was [met](Self::meet) with.
    pub fn note_version(&mut self, url: &Url, version: u64, blocks: &[(u64, BlockRole)]) {
        let url = Arc::new(url.clone());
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
        let term = |field: Field, id| Term::from_field_u64(field, id);
        if committed.first_with(&term(FIELDS.shared_blocks, id))?.is_some() {
            let carriers = committed.all_with(&term(FIELDS.carried_blocks, id))?.into_iter();
            return Ok(Self::Shared(carriers.map(|(segment, document)| segment.versions.family(document)).collect()));
        }
        let mut holders = Holders::default();
        for (segment, document) in committed.all_with(&term(FIELDS.own_blocks, id))? {
            holders.count(segment.versions.family(document), segment.versions.whole_hash(document));
        }
        holders.has_a_home_page =
            holders.distinct > 0 && committed.first_with(&term(FIELDS.own_blocks, id | HOME))?.is_some();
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
