//! From a payload to its text: decides how it is to be read, and has it read.

mod sniff;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use percent_encoding::percent_decode_str;
use url::Url;
use yearbook_formats::http::Head;
use yearbook_formats::media::FileType;

use crate::documents::{self, Purpose, ReaderError};
use crate::markup::Content;
use crate::page;
use crate::text::tidy::{tidy, tidy_line};
use crate::text::{MAX_TEXT_BYTES, Metadata, Text};
use sniff::Reading;

/// A picture's size can stand behind this much camera data.
const MAX_PICTURE_HEAD_BYTES: u64 = 1 << 20;

/// `None` for what nobody searches for, such as styles and scripts. Of a file that cannot be read to its end, this
/// is the part before the error. An error is never caused by the file, so it must be read again later.
pub fn extract(url: &Url, head: &Head, payload: impl Read) -> Result<Option<Text>, ReaderError> {
    extract_for(Purpose::Index, url, head, payload)
}

/// The same for any purpose.
pub fn extract_for(purpose: Purpose, url: &Url, head: &Head, payload: impl Read) -> Result<Option<Text>, ReaderError> {
    // A file that trips a parser would otherwise stop the indexer at the same record after every restart.
    catch_unwind(AssertUnwindSafe(|| read(purpose, url, head, payload))).unwrap_or(Ok(None))
}

fn read(purpose: Purpose, url: &Url, head: &Head, payload: impl Read) -> Result<Option<Text>, ReaderError> {
    let (media_type, file_name) = (head.media_type(), file_name(url, head));
    let claimed = FileType::claimed(&media_type, &file_name);
    let mut reading = Reading::Name(claimed);
    let content = Content::open_as(head, payload, |start| {
        reading = Reading::of(url, head, claimed, start);
        reading.format()
    });
    let named = |kind| Text { kind, ..Text::default() };
    let mut text = match (reading, content) {
        (Reading::Nothing, _) => return Ok(None),
        (_, Err(_)) if claimed == FileType::Other => return Ok(None),
        (_, Err(error)) => Text { problem: Some(format!("it cannot be decoded: {error}")), ..named(claimed) },
        (Reading::Page, Ok(content)) => page::read(url, content, media_type.ends_with("xml")),
        (Reading::Plain, Ok(content)) => {
            // No charset takes more than four bytes for a character.
            Text { body: tidy(&content.into_text(4 * MAX_TEXT_BYTES as u64)), ..named(FileType::Text) }
        }
        (Reading::Document, Ok(content)) => documents::read(claimed, purpose, content)?,
        (Reading::Name(FileType::Image), Ok(content)) => {
            Text { metadata: Metadata { pixels: pixels(content), ..Metadata::default() }, ..named(FileType::Image) }
        }
        (Reading::Name(kind), _) if kind.is_document() => {
            Text { problem: Some("its content is not of a format that can be read".into()), ..named(kind) }
        }
        (Reading::Name(kind), _) => named(kind),
    };
    if text.body.len() + text.asides.len() >= MAX_TEXT_BYTES {
        text.body.truncate(text.body.floor_char_boundary(MAX_TEXT_BYTES));
        text.pages.iter_mut().for_each(|page| page.offset = page.offset.min(text.body.len()));
        text.problem = Some(format!("only its first {} MB of text are searched", MAX_TEXT_BYTES >> 20));
    }
    if text.kind != FileType::Html {
        text.file_name = file_name;
    }
    text.metadata.tidy();
    text.note_link_header(url, head);
    text.problem = text.problem.map(|problem| tidy_line(&problem, 300));
    text.languages.declare(head.fields.get("Content-Language").as_deref().unwrap_or_default());
    text.languages.detect(&text.metadata.title, if text.body.is_empty() { &text.asides } else { &text.body });
    Ok(Some(text))
}

fn pixels(picture: Content<'_>) -> Option<(u32, u32)> {
    let mut start = Vec::new();
    picture.take(MAX_PICTURE_HEAD_BYTES).read_to_end(&mut start).ok()?;
    let size = imagesize::blob_size(&start).ok()?;
    Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// The name that a browser would save it under.
fn file_name(url: &Url, head: &Head) -> String {
    let disposition = head.fields.get("Content-Disposition").unwrap_or_default();
    let parameter = |name: &str| {
        let mut parameters = disposition.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters
            .find(|(own, _)| own.trim().eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim().trim_matches('"'))
    };
    let given = parameter("filename*").and_then(|value| value.splitn(3, '\'').nth(2)).or_else(|| parameter("filename"));
    let name = given.filter(|name| !name.is_empty()).or_else(|| url.path().rsplit('/').next()).unwrap_or_default();
    tidy_line(&percent_decode_str(name).decode_utf8_lossy(), 300)
}

#[cfg(test)]
pub(crate) fn text_of(content_type: &str, body: &str) -> Text {
    let url = "http://campus.test/d/My%20notes.x".parse().unwrap();
    extract(&url, &Head::implied(Some(content_type)), body.as_bytes()).unwrap().unwrap()
}
