//! The passage of a text that shows best why it matched.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::words::{fold, words};

const LEAD_BYTES: usize = 60;
const LENGTH_BYTES: usize = 260;
/// Later occurrences are not considered.
const MAX_OCCURRENCES: usize = 500;

/// Plain text, and where the query's words stand in it. It serialises as the text.
#[derive(Clone, Debug, Default)]
pub struct Snippet {
    pub text: String,
    marks: Vec<Range<usize>>,
}

impl Snippet {
    pub(super) fn of(text: &str, wanted: &[&str]) -> Self {
        let mut folded = String::new();
        let occurrence = |word: Range<usize>| {
            fold(&text[word.clone()], &mut folded);
            wanted.iter().position(|own| *own == folded).map(|which| (word, which))
        };
        let occurrences: Vec<_> =
            words(text).filter_map(occurrence).take(if wanted.is_empty() { 0 } else { MAX_OCCURRENCES }).collect();
        // The most different words in one passage; then a passage of prose rather than of menu items; then the first.
        let merit = |from: usize| {
            let start = occurrences[from].0.start;
            let near = occurrences[from..].iter().take_while(|(word, _)| word.end <= start + LENGTH_BYTES - LEAD_BYTES);
            let breaks = text[start..text.floor_char_boundary(start + LEAD_BYTES)].matches('\n').count();
            (near.map(|(_, which)| which).collect::<HashSet<_>>().len(), breaks == 0)
        };
        let anchor =
            (0..occurrences.len()).rev().max_by_key(|&from| merit(from)).map_or(0, |best| occurrences[best].0.start);

        let earliest = text.ceil_char_boundary(anchor.saturating_sub(LEAD_BYTES));
        let lead = &text[earliest..anchor];
        let start =
            lead.rfind('\n').or(lead.find(' ').filter(|_| earliest > 0)).map_or(earliest, |at| earliest + at + 1);
        let latest = text.floor_char_boundary(start + LENGTH_BYTES);
        let gap = text[anchor..latest].rfind([' ', '\n']).filter(|_| latest < text.len());
        let end = gap.map_or(latest, |at| anchor + at);

        let opening = if start > 0 && !text[..start].ends_with('\n') { "… " } else { "" };
        let closing = if end < text.len() { " …" } else { "" };
        let shown = occurrences.into_iter().map(|(word, _)| word).filter(|word| start <= word.start && word.end <= end);
        Self {
            text: format!("{opening}{}{closing}", text[start..end].replace('\n', " ")),
            marks: shown.map(|word| word.start - start + opening.len()..word.end - start + opening.len()).collect(),
        }
    }

    /// The text in pieces, each with whether it is a word of the query.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        for mark in &self.marks {
            pieces.extend([(&self.text[at..mark.start], false), (&self.text[mark.clone()], true)]);
            at = mark.end;
        }
        pieces.push((&self.text[at..], false));
        pieces
    }
}

impl Serialize for Snippet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_passage_with_most_of_the_words_is_shown() {
        let filler = "lorem ".repeat(100);
        let snippet = Snippet::of(&format!("Fees\n{filler}\nThe Fées for tuition."), &["fees", "tuition"]);
        assert_eq!(
            snippet.pieces(),
            [("The ", false), ("Fées", true), (" for ", false), ("tuition", true), (".", false)]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_word_is_marked_wherever_it_stands(before in "[σ学x \n]{0,300}", after in "[σ学x \n]{0,300}") {
            let snippet = Snippet::of(&format!("{before} wórd {after}"), &["word"]);
            prop_assert!(snippet.pieces().contains(&("wórd", true)));
        }
    }
}
