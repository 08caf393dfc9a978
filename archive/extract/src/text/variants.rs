//! What the variants of a page have in common: the canonical URL that they name, and their main content.

use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::http::Head;

use super::{Standing, Text};
use crate::markup::{Base, canonical_in};
use crate::tokens::words;

/// Fewer words, such as "Coming soon", do not show that two pages are one.
const TELLING_WORDS: usize = 5;
/// So much prose outside `main`, if it is more than is within, shows that `main` is misplaced.
const STRAY_PROSE_BYTES: usize = 300;

impl Text {
    /// Takes the canonical URL from the `Link` header, unless the markup has named one.
    pub fn note_link_header(&mut self, url: &Url, head: &Head) {
        let named = || head.fields.all("Link").find_map(|links| canonical_in(&links, &Base::new(url)));
        self.canonical = self.canonical.take().or_else(named);
    }

    /// Of the words of a page's main content, with its lines and rows in any order. The title and the asides have no
    /// part in it. `None` for a file that is no page, and for a page with too few words.
    pub fn main_hash(&self) -> Option<u64> {
        let (is_content, mut sum, mut count, mut row) = (self.main_content(), 0_u64, 0, String::new());
        let mut lines = self.placed_lines().filter(|(placing, _)| is_content(placing.standing)).peekable();
        while let Some((placing, line)) = lines.next() {
            row.extend(std::iter::repeat_n('\t', placing.empty_cells));
            line.split(|c| !has_meaning(c)).filter(|word| !word.is_empty()).for_each(|word| row.extend([word, " "]));
            count += words(line).take(TELLING_WORDS - count).count();
            if !row.is_empty() && !lines.peek().is_some_and(|(next, _)| next.follows_a_cell) {
                sum = sum.wrapping_add(fingerprint(&[row.as_bytes()]));
                row.clear();
            }
        }
        (count == TELLING_WORDS).then_some(sum)
    }

    /// The pictures of a page's main content, and the documents that it links to.
    pub fn main_exhibits(&self) -> impl Iterator<Item = &Url> {
        let is_content = self.main_content();
        self.exhibits.iter().filter(move |(standing, _)| is_content(*standing)).map(|(_, url)| url)
    }

    /// Which standings are main content in this page.
    fn main_content(&self) -> impl Fn(Standing) -> bool {
        let (mut within, mut outside, mut has_a_heading) = (0, 0, false);
        for (placing, line) in self.placed_lines() {
            match placing.standing {
                Standing::Main => within += line.len(),
                Standing::Unmarked if !placing.is_aside => outside += line.len(),
                standing => has_a_heading |= standing == Standing::Heading,
            }
        }
        move |standing| match standing {
            Standing::Main | Standing::Heading => true,
            Standing::Unmarked => within == 0 || outside > within.max(STRAY_PROSE_BYTES),
            Standing::Masthead => !has_a_heading,
            Standing::Apart => false,
        }
    }
}

/// Signs of currency, ticks and crosses have some. Punctuation and the arrows of a sorted table have none.
fn has_meaning(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '+' | '%' | '$' | '¢'..='¥' | '\u{20a0}'..='\u{20cf}' | '\u{2600}'..='\u{2793}')
}
