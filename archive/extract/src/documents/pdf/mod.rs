//! PDF, a page at a time.

mod accents;
mod aligned;
mod borders;
mod fragments;
mod ruled;
pub mod scans;
mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_oxide::PdfDocument;
use pdf_oxide::converters::ConversionOptions;
use pdf_oxide::object::Object;
use pdf_oxide::optional_content::decode_pdf_text_string;
use yearbook_formats::media::FileType;

use super::Purpose;
use super::child::{LOCKED, Outcome, Output, Part, damaged};
use crate::text::Metadata;
use crate::text::tidy::tidy;
use borders::Borders;
use scans::Scans;

/// A page with more pieces of text is a map or a chart, and is not searched for tables.
const MAX_FRAGMENTS: usize = 5000;

pub fn read(bytes: Vec<u8>, purpose: Purpose, output: &mut Output) -> Outcome {
    output.send(&Part::Type(FileType::Pdf))?;
    let document = PdfDocument::from_bytes(bytes).map_err(damaged)?;
    if document.is_encrypted() && !document.is_authenticated() {
        return Err(LOCKED.into());
    }
    let entry = |dictionary: &Object, key: &str| document.resolve_object(dictionary.as_dict()?.get(key)?).ok();
    let string = |dictionary: &str, key: &str| match entry(document.trailer(), dictionary)
        .and_then(|found| entry(&found, key))
    {
        Some(Object::String(bytes)) => decode_pdf_text_string(&bytes),
        _ => String::new(),
    };
    // As in `D:20270315093000Z`.
    let day = |key| {
        let date = string("Info", key);
        let digits = date.trim_start_matches("D:");
        [0..4, 4..6, 6..8].map(|part| digits.get(part).unwrap_or_default()).join("-")
    };
    let [title, author, description, keywords] =
        ["Title", "Author", "Subject", "Keywords"].map(|key| string("Info", key));
    let (created, modified) = (day("CreationDate"), day("ModDate"));
    output.metadata(Metadata { title, author, description, keywords, created, modified, pixels: None })?;
    output.send(&Part::Language(string("Root", "Lang")))?;

    // The library's search for tables takes a fifth of the time, and parts more rows than it joins.
    let options = ConversionOptions { extract_tables: false, ..ConversionOptions::default() };
    let mut scans = Scans::default();
    for page in 0..document.page_count().map_err(damaged)? {
        let words = attempt(|| document.extract_text_with_options(page, &options).ok());
        let scan = attempt(|| scans.examine(&document, page, words.as_deref().unwrap_or_default()));
        output.send(&Part::Page { scan })?;
        if scan.is_some() {
            output.send(&Part::Drawing(attempt(|| Some(scans::drawing(&document, page))).unwrap_or_default()))?;
        }
        let Some(unmended) = words else {
            output.send(&Part::Problem(format!("page {} cannot be read", page + 1)))?;
            continue;
        };
        let mended = attempt(|| accents::mend(&document, page, &unmended));
        let words = mended.as_ref().unwrap_or(&unmended);
        match (purpose == Purpose::Display).then(|| attempt(|| with_tables(&document, page, words))).flatten() {
            Some(shown) => output.words_with_cells(shown)?,
            None => output.words(words)?,
        }
        if mended.is_some() {
            output.send(&Part::Unmended(tidy(&unmended)))?;
        }
        if output.is_full() {
            break;
        }
    }
    Ok(())
}

/// `None` also if the library panics, which must not cost the other pages.
fn attempt<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

/// A page's words, with a line for each row of its tables. `None` if its layout cannot be read.
fn with_tables(document: &PdfDocument, page: usize, words: &str) -> Option<String> {
    let borders = Borders::of(&document.extract_paths(page).ok()?);
    let mut fragments = fragments::of_page(document, page, &borders).ok().filter(|all| all.len() <= MAX_FRAGMENTS)?;
    let mut lines: Vec<String> = tidy(words).lines().map(String::from).collect();
    let ruled = ruled::tables(&borders, &mut fragments);
    ruled.iter().chain(&aligned::tables(fragments)).for_each(|table| table.replace_in(&mut lines));
    Some(lines.join("\n"))
}
