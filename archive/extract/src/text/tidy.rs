//! Text in the one form in which it is hashed, stored and shown.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Composes accents, and drops empty lines, runs of spaces, and the characters that could control a terminal.
pub fn tidy(text: &str) -> String {
    let mut tidied = String::with_capacity(text.len());
    text.split(['\n', '\r', '\x0b', '\x0c']).for_each(|line| push_line(&mut tidied, line));
    tidied
}

/// The lines of a tidy text. They are short, for which [`str::lines`] is several times slower.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let last = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain(last);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

/// As one line of at most so many characters.
pub fn tidy_line(text: &str, most: usize) -> String {
    let mut line = String::new();
    push_line(&mut line, text);
    line.truncate(line.char_indices().nth(most).map_or(line.len(), |(end, _)| end));
    line
}

/// Adds all of `line` to `text` as one line, unless it is blank.
pub fn push_line(text: &mut String, line: &str) {
    if line.is_ascii() {
        return push_ascii_line(text, line);
    }
    let is_gap = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
    for (number, word) in line.split(is_gap).filter(|word| !word.is_empty()).enumerate() {
        if !text.is_empty() {
            text.push(if number == 0 { '\n' } else { ' ' });
        }
        match word.is_ascii() || is_nfc_quick(word.chars()) == IsNormalized::Yes {
            true => text.push_str(word),
            false => text.extend(word.nfc()),
        }
    }
}

fn push_ascii_line(text: &mut String, line: &str) {
    let (bytes, mut start, mut gap) = (line.as_bytes(), 0, '\n');
    let is_gap = |at: usize| bytes.get(at).is_none_or(|byte| !byte.is_ascii_graphic());
    while let Some(first) = (start..bytes.len()).find(|&at| !is_gap(at)) {
        // Words with single spaces between them are copied at once.
        start =
            (first..bytes.len()).find(|&at| is_gap(at) && (bytes[at] != b' ' || is_gap(at + 1))).unwrap_or(bytes.len());
        text.extend((!text.is_empty()).then_some(gap));
        text.push_str(&line[first..start]);
        gap = ' ';
    }
}
