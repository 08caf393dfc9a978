//! The versions of one segment that match. There may be millions, so their columns are read a block at a time.

use tantivy::DocId;

use super::matching::Match;
use crate::index::{Batch, Batched, Versions};

const BLOCK: usize = 512;

pub struct Candidates<'a> {
    segment: u16,
    pub versions: &'a Versions,
    batch: Batch,
    scores: Vec<f32>,
}

impl<'a> Candidates<'a> {
    /// All the documents must be versions.
    pub fn new(segment: u16, versions: &'a Versions, scored: &[(DocId, f32)]) -> Self {
        let (documents, scores): (Vec<_>, _) = scored.iter().copied().unzip();
        Self { segment, versions, batch: versions.batch(&documents), scores }
    }

    pub fn len(&self) -> usize {
        self.batch.len()
    }

    /// Visits the position of each, with its values in some columns.
    #[inline]
    pub fn each_with<const N: usize>(&self, columns: [Batched; N], mut take: impl FnMut(usize, [u64; N])) {
        let mut blocks = [[0; BLOCK]; N];
        for start in (0..self.len()).step_by(BLOCK) {
            let length = BLOCK.min(self.len() - start);
            for (column, block) in columns.into_iter().zip(&mut blocks) {
                self.versions.read(column, &self.batch, start, &mut block[..length]);
            }
            (0..length).for_each(|at| take(start + at, std::array::from_fn(|column| blocks[column][at])));
        }
    }

    #[inline]
    pub fn each(&self, mut take: impl FnMut(Match)) {
        self.each_with(COLUMNS, |position, values| take(self.with_values(position, values)));
    }

    pub fn get(&self, position: usize) -> Match {
        let value = |column| {
            let mut value = [0];
            self.versions.read(column, &self.batch, position, &mut value);
            value[0]
        };
        self.with_values(position, COLUMNS.map(value))
    }

    #[inline]
    fn with_values(&self, position: usize, [page, id, nature]: [u64; 3]) -> Match {
        let ((document, row), (kind, is_a_card)) = (self.batch.get(position), Versions::nature_of(nature));
        Match { page, id, segment: self.segment, document, row, kind, is_a_card, score: self.scores[position] }
    }
}

const COLUMNS: [Batched; 3] = [Batched::Page, Batched::Id, Batched::Nature];
