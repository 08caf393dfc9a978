//! What the variants of a page have in common: the canonical URL that they name, and their main content.

use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::http::Head;

use super::{Standing, Text};
use crate::markup::{Base, canonical_in};
use crate::tokens::words;

/// Fewer words, such as "Coming soon", do not show that two pages are one.
const TELLING_WORDS: usize = 5;

impl Text {
    /// Takes the canonical URL from the `Link` header, unless the markup has named one.
    pub fn note_link_header(&mut self, url: &Url, head: &Head) {
        let named = || head.fields.all("Link").find_map(|links| canonical_in(&links, &Base::new(url)));
        self.canonical = self.canonical.take().or_else(named);
    }

    /// Of the words of a page's main content, with its lines and rows in any order. The title and the asides have no
    /// part in it. `None` for a file that is no page, and for a page with too few words.
    pub fn main_hash(&self, with_its_heading: bool) -> Option<u64> {
        let has_a_main = self.layout.iter().any(|placing| placing.standing == Standing::Main);
        let content = if has_a_main { Standing::Main } else { Standing::Unmarked };
        let is_wanted = |own: Standing| own == content || (with_its_heading && own == Standing::Heading);
        let (mut sum, mut count, mut row) = (0_u64, 0, Vec::<u8>::new());
        let mut lines = self.placed_lines().filter(|(placing, _)| is_wanted(placing.standing)).peekable();
        while let Some((placing, line)) = lines.next() {
            row.extend(std::iter::repeat_n(b'\t', placing.empty_cells));
            for word in words(line) {
                row.extend(line[word].bytes().chain([b' ']));
                count += 1;
            }
            if !row.is_empty() && !lines.peek().is_some_and(|(next, _)| next.follows_a_cell) {
                sum = sum.wrapping_add(fingerprint(&[&row]));
                row.clear();
            }
        }
        (count >= TELLING_WORDS).then_some(sum)
    }
}
