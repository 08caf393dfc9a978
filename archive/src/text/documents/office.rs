//! Word, Excel and PowerPoint, in their old and new formats.

use std::io::{BufReader, Cursor};
use std::sync::Arc;

use office_oxide::cfb::{CfbReader, oleps};
use office_oxide::{Document, DocumentFormat};
use zip::ZipArchive;

use super::{Answer, LOCKED, Metadata, Outcome, Part, Type, damaged, open_document};

type File = Cursor<Arc<[u8]>>;

/// Each format with the stream or folder that gives it away.
const OLD: [(&str, Type, DocumentFormat); 4] = [
    ("WordDocument", Type::Word, DocumentFormat::Doc),
    ("Workbook", Type::Excel, DocumentFormat::Xls),
    ("Book", Type::Excel, DocumentFormat::Xls),
    ("PowerPoint Document", Type::Powerpoint, DocumentFormat::Ppt),
];
const NEW: [(&str, Type, DocumentFormat); 3] = [
    ("word/", Type::Word, DocumentFormat::Docx),
    ("xl/", Type::Excel, DocumentFormat::Xlsx),
    ("ppt/", Type::Powerpoint, DocumentFormat::Pptx),
];

pub fn read_compound(bytes: Vec<u8>, answer: &mut Answer) -> Outcome {
    let file: File = Cursor::new(bytes.into());
    let mut streams = CfbReader::new(file.clone()).map_err(damaged)?;
    if streams.has_root_entry("EncryptedPackage") {
        return Err(LOCKED.into());
    }
    let Some(&(_, kind, format)) = OLD.iter().find(|(stream, ..)| streams.has_root_entry(stream)) else {
        return answer.tell(&Part::Type(Type::Other));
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
    answer.metadata(Metadata { title, author, description, keywords, created, modified, pixels: None })?;
    read_words(file, kind, format, answer)
}

/// office_oxide 0.1 gives properties in code page 65001, which LibreOffice writes, as a character for each byte.
fn as_written(value: String) -> String {
    let bytes: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(value)
}

pub fn read_package(bytes: Vec<u8>, answer: &mut Answer) -> Outcome {
    let file: File = Cursor::new(bytes.into());
    let mut package = ZipArchive::new(file.clone()).map_err(damaged)?;
    let has = |folder: &str| package.file_names().flatten().any(|name| name.starts_with(folder));
    let Some(&(_, kind, format)) = NEW.iter().find(|(folder, ..)| has(folder)) else {
        return match has("content.xml") {
            true => open_document::read_package(package, answer),
            false => answer.tell(&Part::Type(Type::Other)),
        };
    };
    if let Ok(properties) = package.by_name("docProps/core.xml") {
        open_document::read_properties(BufReader::new(properties), answer)?;
    }
    read_words(file, kind, format, answer)
}

fn read_words(file: File, kind: Type, format: DocumentFormat, answer: &mut Answer) -> Outcome {
    answer.tell(&Part::Type(kind))?;
    let explained = |fault: office_oxide::OfficeError| match fault.to_string() {
        fault if fault.contains("encrypted") || fault.contains("password") => LOCKED.into(),
        fault => damaged(fault),
    };
    let document = Document::from_reader(file, format).map_err(explained)?;
    answer.words(&document.plain_text())?;
    document.damage().into_iter().find(|damage| damage.is_loss()).map_or(Ok(()), |loss| Err(damaged(loss).into()))
}
