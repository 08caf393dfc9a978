//! Lays out two texts as one, so that what was deleted stands beside what took its place.

use yearbook_extract::text::Line;

use super::words::{Gap, Word};
use super::{Block, Comparison, Mark, Piece};

/// The deleted words, and the inserted ones.
type Pair<'a> = [&'a [Word<'a>]; 2];

#[derive(Default)]
pub struct Layout {
    comparison: Comparison,
    /// The next word is placed on a line that the words before it have begun, whatever the newer text has there.
    gap: Option<Gap>,
}

impl Layout {
    pub fn finish(self) -> Comparison {
        self.comparison
    }

    pub fn keep(&mut self, line: &Line) {
        let pieces = vec![Piece { mark: Mark::Same, text: line.text.clone() }];
        self.comparison.blocks.push(Block { pieces, is_heading: line.is_heading });
    }

    pub fn same(&mut self, words: &[Word<'_>]) {
        let gap = self.gap.take();
        self.add(words, Mark::Same, gap);
    }

    /// `next` is the word after each side.
    pub fn replace<'a>(&mut self, sides: Pair<'a>, next: [Option<&Word<'_>>; 2]) {
        let mut lines = sides.map(|words| split(words, Gap::Line));
        // The parts that share a line with unchanged words belong together, however many whole lines lie between.
        let heads = lines.each_mut().map(|lines| match lines.first() {
            Some(line) if line[0].gap != Gap::Line => lines.remove(0),
            _ => &[],
        });
        let should_continue = next.map(|word| word.is_some_and(|word| word.gap != Gap::Line));
        let tails = [0, 1].map(|side| lines[side].pop_if(|_| should_continue[side]).unwrap_or_default());
        self.line(heads);
        let [deleted, inserted] = lines;
        if deleted.len() == inserted.len() {
            deleted.into_iter().zip(inserted).for_each(|(old, new)| self.line([old, new]));
        } else {
            deleted.into_iter().for_each(|line| self.line([line, &[]]));
            inserted.into_iter().for_each(|line| self.line([&[], line]));
        }
        self.line(tails);
        self.gap = next[0].filter(|_| !tails[0].is_empty() && !should_continue[1]).map(|word| word.gap);
    }

    /// Cell by cell, if both sides have as many.
    fn line(&mut self, sides: Pair<'_>) {
        let [deleted, inserted] = sides.map(|words| split(words, Gap::Cell));
        let is_alike = deleted.len() == inserted.len();
        let pairs: Vec<Pair<'_>> =
            if is_alike { deleted.into_iter().zip(inserted).map(Into::into).collect() } else { vec![sides] };
        for [deleted, inserted] in pairs {
            self.add(deleted, Mark::Deleted, None);
            self.add(inserted, Mark::Inserted, deleted.first().map(|word| word.gap.min(Gap::Space)));
        }
    }

    fn add(&mut self, words: &[Word<'_>], mark: Mark, mut first_gap: Option<Gap>) {
        let Comparison { blocks, deleted, inserted } = &mut self.comparison;
        *deleted += if mark == Mark::Deleted { words.len() } else { 0 };
        *inserted += if mark == Mark::Inserted { words.len() } else { 0 };
        for word in words {
            let gap = first_gap.take().unwrap_or(word.gap);
            if gap == Gap::Line || blocks.is_empty() {
                blocks.push(Block { pieces: Vec::new(), is_heading: word.is_heading });
            }
            let last = blocks.len() - 1;
            let (pieces, space) = (&mut blocks[last].pieces, ["", " ", "\t", ""][gap as usize]);
            match pieces.last_mut().filter(|piece| piece.mark == mark) {
                Some(piece) => piece.text.extend([space, word.text]),
                None => pieces.push(Piece { mark, text: format!("{space}{}", word.text) }),
            }
        }
    }
}

/// Before each word whose gap is at least so strong.
fn split<'a>(words: &'a [Word<'a>], gap: Gap) -> Vec<&'a [Word<'a>]> {
    words.chunk_by(|_, next| next.gap < gap).collect()
}
