//! What differs between two texts. Only words count: where lines break, and so all markup, is no difference.
//!
//! Lines are matched first, which is quick and keeps paragraphs whole. Each chunk of lines that is left is then
//! compared word by word.

mod layout;
mod sides;
mod words;

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use yearbook_extract::text::{Line, Metadata};

use super::plain_text::PlainText;
use layout::Layout;
pub use sides::{ComparisonOutcome, MissingSide, Side, sides};
use words::{Word, words_of};

/// After this, what is left is marked as replaced, which is still true.
const MAX_TIME: Duration = Duration::from_secs(3);
/// So few words between two changes are shown as a part of them, unless the changes are smaller still.
const MAX_ISLAND: usize = 3;

/// Which of two texts a piece is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Both.
    Same,
    /// Only the old one.
    Deleted,
    /// Only the new one.
    Inserted,
}

/// Words that follow each other and have one mark.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Piece {
    /// Which text they are in.
    pub mark: Mark,
    /// With the space before it, or the tab before a table's cell.
    pub text: String,
}

/// A paragraph, a heading, a table's row or a line of a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Block {
    /// In reading order.
    pub pieces: Vec<Piece>,
    /// It is a heading in its text.
    #[serde(skip)]
    pub is_heading: bool,
}

/// Two texts laid out as one.
#[derive(Debug, Default)]
pub struct Comparison {
    /// In reading order.
    pub blocks: Vec<Block>,
    /// In words. So is `inserted`.
    pub deleted: usize,
    /// In words.
    pub inserted: usize,
}

/// Blocks that follow each other, and are all near a change or all far from one.
pub struct Passage<'a> {
    /// Never empty.
    pub blocks: &'a [Block],
    /// Otherwise it can be folded away.
    pub is_near_a_change: bool,
}

impl Block {
    /// Whether any of its pieces is in only one text.
    pub fn is_changed(&self) -> bool {
        self.pieces.iter().any(|piece| piece.mark != Mark::Same)
    }

    /// As plain text, with `[-deleted-]` and `{+inserted+}` words.
    pub fn marked(&self) -> String {
        let marked = |Piece { mark, text }: &Piece| {
            let (gap, words) = text.split_at(text.len() - text.trim_start().len());
            match mark {
                Mark::Same => text.clone(),
                Mark::Deleted => format!("{gap}[-{words}-]"),
                Mark::Inserted => format!("{gap}{{+{words}+}}"),
            }
        };
        self.pieces.iter().map(marked).collect()
    }
}

impl Comparison {
    /// Compares the metadata, and then the lines. After a few seconds, the rest is marked as replaced.
    pub fn of(old: &PlainText, new: &PlainText) -> Self {
        let (mut layout, deadline) = (Layout::default(), Some(Instant::now() + MAX_TIME));
        for ((label, old), (_, new)) in details(&old.metadata).into_iter().zip(details(&new.metadata)) {
            if old != new {
                let line = |value: &str| [Line { text: format!("{label}: {value}"), is_heading: false }];
                compare_words(&line(old), &line(new), deadline, &mut layout);
            }
        }
        let [old_texts, new_texts] =
            [old, new].map(|text| text.lines.iter().map(|line| &*line.text).collect::<Vec<_>>());
        // Matching lines could tear apart words that have only been broken into other lines.
        if words::spelt(&old.lines).eq(words::spelt(&new.lines)) {
            new.lines.iter().for_each(|line| layout.keep(line));
            return layout.finish();
        }
        let operations = capture_diff_slices_deadline(Algorithm::Patience, &old_texts, &new_texts, deadline);
        for group in operations.chunk_by(|a, b| (a.tag() == DiffTag::Equal) == (b.tag() == DiffTag::Equal)) {
            let old_lines: Vec<Line> = group.iter().flat_map(|step| &old.lines[step.old_range()]).cloned().collect();
            let new_lines: Vec<Line> = group.iter().flat_map(|step| &new.lines[step.new_range()]).cloned().collect();
            match group[0].tag() {
                DiffTag::Equal => new_lines.iter().for_each(|line| layout.keep(line)),
                _ => compare_words(&old_lines, &new_lines, deadline, &mut layout),
            }
        }
        layout.finish()
    }

    /// Compares the lines that two texts have apart, as their templates.
    pub fn of_templates(old: &PlainText, new: &PlainText) -> Self {
        let [old, new] = [old, new].map(|text| PlainText { lines: text.template.clone(), ..PlainText::default() });
        Self::of(&old, &new)
    }

    /// Whether any word differs.
    pub fn differs(&self) -> bool {
        self.deleted + self.inserted > 0
    }

    /// `context` is how many unchanged blocks on either side of a change are near it.
    pub fn passages(&self, context: usize) -> Vec<Passage<'_>> {
        let changed: Vec<usize> =
            (0..self.blocks.len()).filter(|&position| self.blocks[position].is_changed()).collect();
        let is_near = |position: usize| {
            changed
                .get(changed.partition_point(|&own| own + context < position))
                .is_some_and(|&own| own <= position.saturating_add(context))
        };
        let (near, mut rest): (Vec<bool>, _) = ((0..self.blocks.len()).map(is_near).collect(), &self.blocks[..]);
        let passage = |alike: &[bool]| {
            let blocks;
            (blocks, rest) = rest.split_at(alike.len());
            Passage { blocks, is_near_a_change: alike[0] }
        };
        near.chunk_by(|a, b| a == b).map(passage).collect()
    }
}

/// What a text's hash covers besides its words.
fn details(metadata: &Metadata) -> [(&'static str, &str); 4] {
    let Metadata { title, author, description, keywords, .. } = metadata;
    [("Title", title), ("Author", author), ("Description", description), ("Keywords", keywords)]
}

fn compare_words(old: &[Line], new: &[Line], deadline: Option<Instant>, layout: &mut Layout) {
    let (old, new) = (words_of(old), words_of(new));
    let [old_texts, new_texts] = [&old, &new].map(|words| words.iter().map(|word| word.text).collect::<Vec<_>>());
    // How many words of each side a chunk has, and whether they are the same.
    let mut groups: Vec<(usize, usize, bool)> = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_texts, &new_texts, deadline) {
        let mut group = (step.old_range().len(), step.new_range().len(), step.tag() == DiffTag::Equal);
        // What begins a line or fills a cell shows which row a change belongs to.
        let leads_a_row = |island: usize| {
            let end = step.new_range().start;
            new[end.saturating_sub(island)..end].iter().any(|word| word.gap >= words::Gap::Cell)
        };
        loop {
            let joined = match groups[..] {
                [.., (.., is_same)] if is_same == group.2 => 1,
                [.., (deleted, inserted, false), (island, _, true)]
                    if island <= MAX_ISLAND
                        && !leads_a_row(island)
                        && island < deleted.max(inserted).min(group.0.max(group.1)) =>
                {
                    2
                }
                _ => break,
            };
            for (deleted, inserted, _) in groups.split_off(groups.len() - joined) {
                group = (group.0 + deleted, group.1 + inserted, group.2);
            }
        }
        groups.push(group);
    }
    let (mut old, mut new): (&[Word<'_>], &[Word<'_>]) = (&old, &new);
    for (old_count, new_count, is_same) in groups {
        let ((deleted, old_rest), (inserted, new_rest)) = (old.split_at(old_count), new.split_at(new_count));
        match is_same {
            true => layout.same(inserted),
            false => layout.replace([deleted, inserted], [old_rest.first(), new_rest.first()]),
        }
        (old, new) = (old_rest, new_rest);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(text: &str) -> PlainText {
        PlainText {
            lines: text.lines().map(|text| Line { text: text.into(), is_heading: false }).collect(),
            ..PlainText::default()
        }
    }

    fn marked(old: &str, new: &str) -> String {
        let piece = |Piece { mark, text }: &Piece| {
            let (gap, words) = text.split_at(text.len() - text.trim_start().len());
            let [open, close] = [["", ""], ["[", "]"], ["{", "}"]][*mark as usize];
            format!("{gap}{open}{words}{close}")
        };
        let blocks = Comparison::of(&text(old), &text(new)).blocks;
        blocks.iter().map(|block| block.pieces.iter().map(piece).collect()).collect::<Vec<String>>().join("\n")
    }

    #[test]
    fn changes_are_marked_where_a_reader_would_mark_them() {
        for (old, new, expected) in [
            ("Pay by 1 March.\nThanks", "Pay by 9 March.\nThanks", "Pay by [1] {9} March.\nThanks"),
            ("BA\t100\t200\nMA\t300", "BA\t110\t220\nMA\t300", "BA\t[100] {110}\t[200] {220}\nMA\t300"),
            (
                "BA\t1\t2\nMA\t3\t4",
                "BA\t5\t6\nMA\t7\t8\nPhD\t9",
                "BA\t[1] {5}\t[2] {6}\nMA\t[3] {7}\t[4] {8}\n{PhD\t9}",
            ),
            ("a\nc", "a\nb b\nc", "a\n{b b}\nc"),
            ("Old rules hold", "A note\nNew rules hold", "{A note}\n[Old] {New} rules hold"),
            ("Some rules hold", "rules hold", "[Some] rules hold"),
            ("one two\nthree 4", "one\ntwo three 5", "one\ntwo three [4] {5}"),
            ("x\ny x", "x y\nx", "x y\nx"),
            ("we ate the red apples", "they saw the blue cars", "[we ate the red apples] {they saw the blue cars}"),
            ("学費は五万円です", "学費は六万円です", "学費は[五]{六}万円です"),
        ] {
            assert_eq!(marked(old, new), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn each_side_can_be_read_back(old in "([a-d][ \n\t]){0,24}", new in "([a-d][ \n\t]){0,24}") {
            let comparison = Comparison::of(&text(&old), &text(&new));
            for (text, other) in [(&old, Mark::Inserted), (&new, Mark::Deleted)] {
                let pieces = comparison.blocks.iter().flat_map(|block| &block.pieces).filter(|piece| piece.mark != other);
                let words: Vec<&str> = pieces.flat_map(|piece| piece.text.split_whitespace()).collect();
                prop_assert_eq!(words, text.split_whitespace().collect::<Vec<_>>());
            }
            prop_assert_eq!(comparison.differs(), !old.split_whitespace().eq(new.split_whitespace()));
        }
    }
}
