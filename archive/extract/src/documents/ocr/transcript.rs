//! What OCR has read in one file, and how that becomes a part of the file's text.

use std::collections::HashSet;
use std::io::{self, Read};

use yearbook_formats::quantity::count;

use crate::documents::pages;
use crate::text::tidy::tidy;
use crate::text::{MAX_TEXT_BYTES, Placing, Text};

/// It separates pages, as in the output of `pdftotext`.
const FORM_FEED: &str = "\x0c";
/// All that stands for a page on which OCR failed.
const FAILED: &str = "\u{fffd}";

/// What OCR has read in one PDF.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    /// The program and its languages, such as `tesseract 5.3.0 (deu+eng)`.
    pub engine: String,
    /// The words of each page, as far as the last that was tried. Empty for one that is no scan, and `None` if it failed.
    pub pages: Vec<Option<String>>,
}

impl Transcript {
    /// How it names a program and the languages that were used.
    pub(super) fn engine_of(program: &str, languages: &[String]) -> String {
        format!("{program} ({})", languages.join("+"))
    }

    /// Those that [`engine_of`](Self::engine_of) was given.
    pub(super) fn languages(&self) -> impl Iterator<Item = &str> {
        let list = self.engine.rsplit_once('(').map_or("", |(_, list)| list.trim_end_matches(')'));
        list.split('+').filter(|own| !own.is_empty())
    }

    /// As plain text, with a form feed between pages.
    pub fn to_plain_text(&self) -> String {
        Vec::from_iter(self.pages.iter().map(|page| page.as_deref().unwrap_or(FAILED))).join(FORM_FEED)
    }

    /// Reads what [`to_plain_text`](Self::to_plain_text) gave.
    pub fn read(engine: String, plain_text: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        plain_text.take(MAX_TEXT_BYTES as u64).read_to_end(&mut bytes)?;
        let page = |page: &str| (page != FAILED).then(|| tidy(page));
        Ok(Self { engine, pages: String::from_utf8_lossy(&bytes).split(FORM_FEED).map(page).collect() })
    }

    /// Adds its words to the text of its file, after those that each page has of its own. The text's
    /// [hash](Text::hash) must be taken before this, so that OCR never makes it another text.
    pub fn apply_to(&self, text: &mut Text) {
        let other_problem = text.problem.take().filter(|own| Some(own) != pages::unread_scans(text).as_ref());
        let (mut all, mut unread, mut room) = (pages::of(text), 0, MAX_TEXT_BYTES.saturating_sub(text.body.len()));
        let (has_a_layout, mut placings) = (!text.layout.is_empty(), std::mem::take(&mut text.layout).into_iter());
        for (number, page) in all.iter_mut().enumerate() {
            text.layout.extend(placings.by_ref().take(page.words.lines().count()));
            // An imported transcript can claim words for any page.
            if !page.is_scan {
                continue;
            }
            let Some(words) = self.pages.get(number).and_then(Option::as_ref).filter(|words| words.len() < room) else {
                unread += 1;
                continue;
            };
            // OCR also reads the stamps, and whatever else the page has as text.
            let own: HashSet<String> = page.words.lines().chain([""]).map(letters).collect();
            for line in words.lines().filter(|line| !own.contains(&letters(line))) {
                page.words.extend([if page.words.is_empty() { "" } else { "\n" }, line]);
                page.is_ocr = true;
                text.layout.extend(has_a_layout.then(|| Placing::in_the_body(None)));
            }
            room -= words.len();
        }
        pages::set(text, all);
        text.problem = other_problem.or_else(|| match unread {
            0 => text.body.is_empty().then(|| "it holds no text, and OCR found none".into()),
            _ => Some(format!("OCR failed on {}", count(unread, "scanned page"))),
        });
        text.languages.detect(&text.metadata.title, &text.body);
    }
}

/// With its digits, and without what two readings of a line can differ in.
fn letters(line: &str) -> String {
    line.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::documents::pages::Page;

    #[test]
    fn its_words_join_those_of_their_pages_and_a_stamp_is_not_doubled() {
        let page = |(words, is_scan): (&str, bool)| Page { words: words.into(), is_scan, is_ocr: false };
        let mut text = Text::default();
        pages::set(&mut text, [("Agenda", false), ("Page 2", true), ("", true), ("Page 4", true)].map(page).into());
        text.problem = pages::unread_scans(&text);
        let stored = "\x0cMinutes\nPage 2.\x0c\u{fffd}\x0cpage 4";
        let transcript = Transcript::read(String::new(), stored.as_bytes()).unwrap();
        assert_eq!(transcript.to_plain_text(), stored);
        transcript.apply_to(&mut text);
        assert_eq!(text.body, "Agenda\nPage 2\nMinutes\nPage 4");
        let starts = Vec::from_iter(text.pages.iter().map(|page| (page.offset, page.is_ocr)));
        assert_eq!(starts, [(0, false), (7, true), (22, false), (22, false)]);
        assert_eq!(text.problem.unwrap(), "OCR failed on 1 scanned page");
    }
}
