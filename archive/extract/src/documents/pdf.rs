//! PDF, a page at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_oxide::PdfDocument;
use pdf_oxide::converters::ConversionOptions;
use pdf_oxide::object::Object;
use pdf_oxide::optional_content::decode_pdf_text_string;
use yearbook_formats::media::FileType;

use super::child::{LOCKED, Outcome, Output, Part, damaged};
use crate::text::Metadata;

pub fn read(bytes: Vec<u8>, output: &mut Output) -> Outcome {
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

    // Looking for tables takes a fifth of the time, and parts more rows than it joins.
    let options = ConversionOptions { extract_tables: false, ..ConversionOptions::default() };
    for page in 0..document.page_count().map_err(damaged)? {
        match catch_unwind(AssertUnwindSafe(|| document.extract_text_with_options(page, &options))) {
            Ok(Ok(words)) => output.words(&words)?,
            _ => output.send(&Part::Problem(format!("page {} cannot be read", page + 1)))?,
        }
        if output.is_full() {
            break;
        }
    }
    Ok(())
}
