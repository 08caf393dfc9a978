//! A table that was found on a page, and its place among the page's other lines.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::fragments::Fragment;
use crate::documents::tables;
use crate::text::display::MERGED_CELL;
use crate::text::tidy::tidy_line;

/// A line of a cell has fewer words than this.
const MAX_WORDS: usize = 60;

#[derive(Clone, Debug)]
pub enum Cell {
    /// Its lines. An empty cell has none.
    Text(Vec<Fragment>),
    /// A cell above it or to its left extends over it.
    Merged,
}

impl Cell {
    pub fn fragments(&self) -> &[Fragment] {
        if let Self::Text(fragments) = self { fragments } else { &[] }
    }

    fn text(&self) -> String {
        let lines: Vec<&str> = self.fragments().iter().map(|fragment| &*fragment.text).collect();
        if let Self::Merged = self { MERGED_CELL.into() } else { tidy_line(&lines.join(" "), usize::MAX) }
    }
}

/// Its rows, from the top. Each has some text.
pub struct Table(pub Vec<Vec<Cell>>);

impl Table {
    /// Puts its rows in place of those of a page's lines that have its words. Unless those are exactly its words,
    /// nothing changes, so a table never adds to what a page says, or takes from it.
    pub fn replace_in(&self, lines: &mut Vec<String>) {
        let mut texts = self.0.iter().flatten().flat_map(Cell::fragments).map(|own| bare(&own.text)).peekable();
        let first = texts.peek().cloned().unwrap_or_default();
        let mut unseen = HashMap::<String, usize>::new();
        texts.for_each(|text| *unseen.entry(text).or_default() += 1);
        // A heading above the table may have the words of one of its cells.
        let is_free = |place: &usize| !lines[*place].contains('\t');
        let start =
            (0..lines.len()).filter(is_free).find(|&place| bare(&lines[place]).starts_with(&first)).unwrap_or(0);
        let places = (start..lines.len()).chain((0..start).rev()).filter(is_free);
        let mut own: Vec<usize> = places.filter(|&place| take_from(&mut unseen, &lines[place])).collect();
        own.sort_unstable();
        if let Some(&place) = own.first().filter(|_| unseen.values().all(|&count| count == 0)) {
            own.iter().rev().for_each(|&place| _ = lines.remove(place));
            let rows = self.0.iter().map(|cells| tables::row(&cells.iter().map(Cell::text).collect::<Vec<_>>()).into());
            lines.splice(place..place, rows);
        }
    }
}

/// If a line consists of some of the fragments, takes those out and returns true.
fn take_from(fragments: &mut HashMap<String, usize>, line: &str) -> bool {
    let words: Vec<&str> = line.split(' ').collect();
    let (mut rest, mut taken) = (&words[..], Vec::new());
    while !rest.is_empty() {
        let mut starts = (1..=rest.len().min(MAX_WORDS)).rev().map(|length| (length, bare(&rest[..length].concat())));
        let Some((length, text)) = starts.find(|(_, text)| fragments.get(text).is_some_and(|&count| count > 0)) else {
            taken.into_iter().for_each(|text| *fragments.entry(text).or_default() += 1);
            return false;
        };
        fragments.entry(text.clone()).and_modify(|count| *count -= 1);
        taken.push(text);
        rest = &rest[length..];
    }
    true
}

/// Without what two readings of the same glyphs can differ in: spaces and ligatures.
fn bare(text: &str) -> String {
    text.nfkc().filter(|c| !c.is_whitespace() && !c.is_control()).collect()
}
