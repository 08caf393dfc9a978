//! A PDF's text as a row of pages.

use yearbook_formats::quantity::count;

use crate::text::{PageStart, Text};

/// The problem of a document without words.
pub const BLANK: &str = "it holds no text, and may be a scan";

/// One page, apart from the others.
pub struct Page {
    /// Tidy.
    pub words: String,
    pub is_scan: bool,
    pub is_ocr: bool,
}

/// The pages of a text, in order.
pub fn of(text: &Text) -> Vec<Page> {
    let ends = text.pages.iter().skip(1).map(|next| next.offset).chain([text.body.len()]);
    let page = |(&PageStart { offset, is_scan, is_ocr }, end): (&PageStart, usize)| Page {
        words: text.body.get(offset..end).unwrap_or_default().trim_end().into(),
        is_scan,
        is_ocr,
    };
    text.pages.iter().zip(ends).map(page).collect()
}

/// Makes a text's body of some pages.
pub fn set(text: &mut Text, pages: Vec<Page>) {
    (text.body, text.pages) = Default::default();
    for Page { words, is_scan, is_ocr } in pages {
        text.pages.push(PageStart { offset: text.body.len(), is_scan, is_ocr });
        if !words.is_empty() {
            text.body.extend([&words, "\n"]);
        }
    }
    text.body.pop();
    text.pages.iter_mut().for_each(|page| page.offset = page.offset.min(text.body.len()));
}

/// The problem of a text whose scanned pages have not been through OCR. `None` if that costs no words.
pub fn unread_scans(text: &Text) -> Option<String> {
    match text.pages.iter().filter(|page| page.is_scan).count() {
        0 => None,
        _ if text.body.is_empty() => Some("it holds no text, and OCR has not read its scans".into()),
        // Books and reports have pictures for covers. OCR reads those too, but little is missing until then.
        1 if text.pages.len() > 1 && text.pages[0].is_scan => None,
        scans => Some(format!("OCR has not read its {}", count(scans as u64, "scanned page"))),
    }
}

/// Lines that were broken to fit a page, with each word that is hyphenated at the end of one made whole.
pub fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    let mut text = String::new();
    for line in lines {
        let is_hyphenated = text.strip_suffix(['-', '\u{ad}']).is_some_and(|start| start.ends_with(char::is_lowercase));
        if is_hyphenated && line.starts_with(char::is_lowercase) {
            text.pop();
            let (end_of_word, rest) = line.split_once(' ').unwrap_or((&line, ""));
            text.extend([end_of_word, if rest.is_empty() { "" } else { "\n" }, rest]);
        } else {
            text.extend([if text.is_empty() { "" } else { "\n" }, &line]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_without_words_starts_where_the_next_does() {
        let (words, mut text) = (["", "é\nb", "", "c", ""], Text::default());
        set(&mut text, words.map(|words| Page { words: words.into(), is_scan: false, is_ocr: false }).into());
        assert_eq!(text.body, "é\nb\nc");
        assert_eq!(Vec::from_iter(text.pages.iter().map(|page| page.offset)), [0, 0, 5, 5, 6]);
        assert_eq!(Vec::from_iter(of(&text).into_iter().map(|page| page.words)), words);
    }

    #[test]
    fn only_a_word_is_joined_across_lines() {
        let lines = ["the regu-", "lations of Baden-", "Baden 1-", "and"].map(String::from);
        assert_eq!(join_lines(lines), "the regulations\nof Baden-\nBaden 1-\nand");
    }
}
