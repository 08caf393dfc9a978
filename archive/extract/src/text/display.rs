//! A page's line as a reader meets it, where that is more or less than its words.
//!
//! Search wants the bare words. A comparison and an evidence sheet must not pass off what is struck out or hidden as
//! what the page said, nor take an invisible character for a change.

use super::tidy::tidy_line;

// Noncharacters, which Unicode keeps for a program's own use. They stand in a line only while it is being read.
/// Starts text that is struck out.
pub(crate) const STRUCK: char = '\u{fdd0}';
/// Starts text that a reader does not see at first.
pub(crate) const HIDDEN: char = '\u{fdd1}';
/// Ends either of those.
pub(crate) const END: char = '\u{fdd2}';
/// Starts a superscript.
pub(crate) const RAISED: char = '\u{fdd3}';
/// Ends it.
pub(crate) const LOWERED_AGAIN: char = '\u{fdd4}';

/// What is shown for a table's cell that has no text.
pub const EMPTY_CELL: &str = "(empty)";
/// What is shown in the place of a cell that another extends over.
pub(crate) const MERGED_CELL: &str = "(merged)";

/// Whether it is one of the marks above.
pub(crate) fn is_a_mark(c: char) -> bool {
    (STRUCK..=LOWERED_AGAIN).contains(&c)
}

/// Chinese and Japanese have no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff0f}' | '\u{20000}'..='\u{3ffff}')
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}')
}

/// A footnote's number is no part of the word before it.
pub fn bare(line: &str) -> String {
    line.replace([RAISED, LOWERED_AGAIN], " ").replace(is_a_mark, "")
}

/// `None` if it is just its words. Menus are mostly hidden until they are opened, so that is not marked for them.
pub fn shown(line: &str, is_aside: bool) -> Option<String> {
    if line.is_ascii() || !line.contains(|c| is_a_mark(c) || is_invisible(c) || is_unspaced(c)) {
        return None;
    }
    let (mut shown, mut open, mut has_a_gap) = (String::new(), None, false);
    let (mut wanted, mut last) = (None, ' ');
    for c in line.chars().filter(|c| !is_invisible(*c) && *c != LOWERED_AGAIN) {
        match c {
            STRUCK => wanted = Some("[struck out: "),
            HIDDEN => wanted = (!is_aside).then_some("[hidden at first: "),
            END => wanted = None,
            _ if c.is_whitespace() => has_a_gap = true,
            _ => {
                shown.extend((open.is_some() && open != wanted).then_some(']'));
                shown.extend((std::mem::take(&mut has_a_gap) && !(is_unspaced(last) && is_unspaced(c))).then_some(' '));
                shown.extend(wanted.filter(|_| open != wanted));
                (open, last) = (wanted, c);
                shown.push(if c == RAISED { '^' } else { c });
            }
        }
    }
    shown.extend(open.map(|_| ']'));
    Some(tidy_line(&shown, usize::MAX))
}
