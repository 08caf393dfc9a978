//! Word, Excel and PowerPoint, in their old and new formats.

use std::io::{BufReader, Cursor};
use std::sync::Arc;

use office_oxide::cfb::{CfbReader, oleps};
use office_oxide::{Document, DocumentFormat};
use yearbook_formats::media::FileType;
use zip::ZipArchive;

use super::child::{LOCKED, Outcome, Output, Part, damaged};
use super::open_document;
use crate::text::Metadata;

type File = Cursor<Arc<[u8]>>;

/// Each format with the stream or folder that gives it away.
const OLD: [(&str, FileType, DocumentFormat); 4] = [
    ("WordDocument", FileType::Word, DocumentFormat::Doc),
    ("Workbook", FileType::Excel, DocumentFormat::Xls),
    ("Book", FileType::Excel, DocumentFormat::Xls),
    ("PowerPoint Document", FileType::Powerpoint, DocumentFormat::Ppt),
];
const NEW: [(&str, FileType, DocumentFormat); 3] = [
    ("word/", FileType::Word, DocumentFormat::Docx),
    ("xl/", FileType::Excel, DocumentFormat::Xlsx),
    ("ppt/", FileType::Powerpoint, DocumentFormat::Pptx),
];

pub fn read_compound(bytes: Vec<u8>, output: &mut Output) -> Outcome {
    let file: File = Cursor::new(bytes.into());
    let mut streams = CfbReader::new(file.clone()).map_err(damaged)?;
    if streams.has_root_entry("EncryptedPackage") {
        return Err(LOCKED.into());
    }
    let Some(&(_, kind, format)) = OLD.iter().find(|(stream, ..)| streams.has_root_entry(stream)) else {
        return output.send(&Part::Type(FileType::Other));
    };
    let summary = oleps::read_document_properties(&mut streams).unwrap_or_default();
    let [title, author, description, keywords, created, modified] = [
        summary.title,
        summary.author,
        summary.comments.or(summary.subject),
        summary.keywords,
        summary.created,
        summary.modified,
    ]
    .map(|value| as_written(value.unwrap_or_default()));
    output.metadata(Metadata { title, author, description, keywords, created, modified, pixels: None })?;
    read_words(file, kind, format, output)
}

/// office_oxide 0.1 gives properties in code page 65001, which LibreOffice writes, as a character for each byte.
fn as_written(value: String) -> String {
    let bytes: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(value)
}

pub fn read_package(bytes: Vec<u8>, output: &mut Output) -> Outcome {
    let file: File = Cursor::new(bytes.into());
    let mut package = ZipArchive::new(file.clone()).map_err(damaged)?;
    let has = |folder: &str| package.file_names().flatten().any(|name| name.starts_with(folder));
    let Some(&(_, kind, format)) = NEW.iter().find(|(folder, ..)| has(folder)) else {
        return match has("content.xml") {
            true => open_document::read_package(package, output),
            false => output.send(&Part::Type(FileType::Other)),
        };
    };
    if let Ok(properties) = package.by_name("docProps/core.xml") {
        open_document::read_properties(BufReader::new(properties), output)?;
    }
    read_words(file, kind, format, output)
}

fn read_words(file: File, kind: FileType, format: DocumentFormat, output: &mut Output) -> Outcome {
    output.send(&Part::Type(kind))?;
    let explained = |error: office_oxide::OfficeError| match error.to_string() {
        error if error.contains("encrypted") || error.contains("password") => LOCKED.into(),
        error => damaged(error),
    };
    let document = Document::from_reader(file, format).map_err(explained)?;
    output.words_with_cells(document.plain_text())?;
    document.damage().into_iter().find(|damage| damage.is_loss()).map_or(Ok(()), |loss| Err(damaged(loss).into()))
}
