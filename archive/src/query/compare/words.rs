//! The units that are compared.

use yearbook_extract::text::Line;
use yearbook_extract::text::display::is_unspaced;

/// What stands before a word, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// In a script that has no spaces.
    None,
    Space,
    Cell,
    Line,
}

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub gap: Gap,
    pub is_heading: bool,
}

pub fn spelt(lines: &[Line]) -> impl Iterator<Item = &str> {
    lines.iter().flat_map(|line| line.text.split_whitespace())
}

pub fn words_of(lines: &[Line]) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for line in lines {
        let mut gap = Gap::Line;
        for cell in line.text.split('\t') {
            for mut rest in cell.split_whitespace() {
                while let Some(first) = rest.chars().next() {
                    let end = if is_unspaced(first) {
                        first.len_utf8()
                    } else {
                        rest.find(is_unspaced).unwrap_or(rest.len())
                    };
                    words.push(Word { text: &rest[..end], gap, is_heading: line.is_heading });
                    (rest, gap) = (&rest[end..], Gap::None);
                }
                gap = Gap::Space;
            }
            gap = gap.max(Gap::Cell);
        }
    }
    words
}
