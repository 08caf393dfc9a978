//! The parts of a page that could belong to its site's template: menus, sidebars, footers and what looks like them.
//!
//! A page alone cannot show that they do. That takes other pages with the same block, and is for the index to find.

use sha2::{Digest, Sha256};
use yearbook_formats::digest::{Sha1, fingerprint};

use super::display::EMPTY_CELL;
use super::{Placing, Text};

/// Lines that stand together, and are the template's or the page's as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    /// Of its words.
    pub fingerprint: u64,
    /// How much it looks like a part of a template.
    pub likelihood: Likelihood,
}

/// There are three signs of a template: the markup calls it a menu, sidebar, header or footer; it is outside the
/// main content; and it is a list of links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likelihood {
    /// It has one.
    Possible,
    /// It has two.
    Probable,
    /// It is the prose of a sidebar, and so has two.
    Sidebar,
    /// It has all three.
    Evident,
    /// A trail of links is made from other pages' titles, or from the visitor's way there. It is never content.
    Breadcrumbs,
}

impl Placing {
    /// Adds its line as a reader meets it.
    pub(crate) fn hash(&self, words: &str, hasher: &mut Sha256) {
        for _ in 0..self.empty_cells {
            hasher.update(EMPTY_CELL);
            hasher.update(" ");
        }
        hasher.update(self.shown.as_deref().unwrap_or(words));
        hasher.update(" ");
    }
}

/// Of the lines that the hasher has had.
pub(crate) fn finish(hasher: Sha256) -> u64 {
    fingerprint(&[&hasher.finalize()])
}

impl Text {
    /// Assigns each line to its block, if it has one.
    pub(crate) fn set_blocks(&mut self, blocks: &[Likelihood], by_line: &[Option<usize>]) {
        self.layout.iter_mut().zip(by_line).for_each(|(placing, block)| placing.block = *block);
        let mut hashers = vec![Sha256::new(); blocks.len()];
        for (placing, words) in self.placed_lines() {
            placing.block.into_iter().for_each(|block| placing.hash(words, &mut hashers[block]));
        }
        let block = |(hasher, &likelihood)| Block { fingerprint: finish(hasher), likelihood };
        self.blocks = hashers.into_iter().zip(blocks).map(block).collect();
    }

    /// Of the lines that are in no block, and so the same for the same bytes on any site. `None` if it has no blocks.
    pub fn core_hash(&self) -> Option<u64> {
        (!self.blocks.is_empty()).then(|| {
            let lines = self.hash_of_lines(|placing| placing.block.is_none());
            fingerprint(&[&lines.to_le_bytes(), self.metadata.title.as_bytes()])
        })
    }

    /// The lines of some blocks, which are given by their positions.
    pub fn words_of(&self, is_wanted: impl Fn(usize) -> bool) -> String {
        self.words_where(|placing| placing.block.is_some_and(&is_wanted))
    }

    /// Removes the lines of some blocks. Its [hash](Self::hash) is then that of a page that never had them.
    pub fn remove_blocks(&mut self, is_removed: impl Fn(usize) -> bool) {
        let stays = |placing: &Placing| !placing.block.is_some_and(&is_removed);
        if self.layout.iter().all(stays) {
            return;
        }
        self.order_hash = Some(self.hash_of_lines(stays));
        (self.headings, self.body, self.asides) = (
            self.words_where(|placing| stays(placing) && placing.is_heading),
            self.words_where(|placing| stays(placing) && !placing.is_aside),
            self.words_where(|placing| stays(placing) && placing.is_aside),
        );
        self.layout.retain(stays);
    }

    /// The [hash](Self::hash) that a page would have once some blocks were removed.
    pub fn hash_without(&self, payload: &Sha1, is_removed: impl Fn(usize) -> bool) -> u64 {
        self.hash_with(Some(self.hash_of_lines(|placing| !placing.block.is_some_and(&is_removed))), payload)
    }

    fn words_where(&self, is_wanted: impl Fn(&Placing) -> bool) -> String {
        Vec::from_iter(self.placed_lines().filter(|(placing, _)| is_wanted(placing)).map(|(_, line)| line)).join("\n")
    }

    fn hash_of_lines(&self, is_wanted: impl Fn(&Placing) -> bool) -> u64 {
        let (mut hasher, lines) = (Sha256::new(), self.placed_lines().filter(|(placing, _)| is_wanted(placing)));
        lines.for_each(|(placing, words)| placing.hash(words, &mut hasher));
        finish(hasher)
    }
}
