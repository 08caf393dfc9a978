//! Has a document read by a child process, since parsers hang, panic and exhaust memory on real files.
//!
//! Each document gets a process of its own. Starting one takes a few milliseconds, and nothing that one file does can
//! then touch the next.

mod child;
pub mod ocr;
mod office;
mod open_document;
mod pages;
mod pdf;
mod rtf;
mod tables;
mod workbook;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustix::process::Signal;
use yearbook_formats::digest::{Sha1, fingerprint};
use yearbook_formats::media::FileType;

use crate::text::tidy::tidy;
use crate::text::{MAX_TEXT_BYTES, Placing, Text};
pub(crate) use child::Container;
pub use child::{MAX_FILE_BYTES, read_for_parent};
use child::{MAX_MEMORY_BYTES, Part};
use pages::Page;
pub use workbook::Sheet;

/// The hidden command of the program that calls [`read_for_parent`](read_for_parent).
pub const READER_COMMAND: &str = "read-document";

/// What a document is read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its words, in the form that is hashed and searched.
    Index,
    /// Comparing and quoting. The tables of PDF and RTF are laid out in rows, which is slower and can reorder words.
    Display,
}

impl Purpose {
    /// As the child process is told it.
    fn name(self) -> &'static str {
        match self {
            Self::Index => "index",
            Self::Display => "display",
        }
    }
}

/// JSON can take six bytes for one.
const MAX_OUTPUT_BYTES: u64 = 8 * MAX_TEXT_BYTES as u64;

/// The child process could not be run, or was stopped. The document may be intact, so it must be read again later.
#[derive(Debug, thiserror::Error)]
#[error("the process that reads documents failed: {0}")]
pub struct ReaderError(io::Error);

/// The visible sheets of an .xlsx file. The error is a phrase about the file.
pub fn read_workbook(file: &[u8]) -> Result<Vec<Sheet>, String> {
    let Answer { text, sheets, .. } =
        ask_a_child(FileType::Excel, workbook::AS_CELLS, file).map_err(|error| error.to_string())?;
    text.problem.map_or(Ok(sheets), Err)
}

pub(crate) fn read(claimed: FileType, purpose: Purpose, document: impl Read) -> Result<Text, ReaderError> {
    let mut text = ask_a_child(claimed, purpose.name(), document)?.text;
    text.problem = text.problem.take().or_else(|| pages::unread_scans(&text));
    let is_blank = text.body.is_empty() && text.kind.is_document();
    text.problem = text.problem.or_else(|| is_blank.then(|| pages::BLANK.into()));
    Ok(text)
}

/// All that a child process has found.
struct Answer {
    text: Text,
    sheets: Vec<Sheet>,
    /// For each page of a PDF, what [`Part::Page`] said.
    scans: Vec<Option<u32>>,
}

fn ask_a_child(claimed: FileType, purpose: &str, document: impl Read) -> Result<Answer, ReaderError> {
    // Unlike the program's path, this still names it after an upgrade has replaced the file.
    let mut child = Command::new("/proc/self/exe")
        .args([READER_COMMAND, claimed.name(), purpose])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        // Ctrl-C is for the parent, which ends in good order.
        .process_group(0)
        .spawn()
        .map_err(ReaderError)?;
    // The child answers only when it has all of its input. If it ends sooner, its answer or its status shows why.
    let sent = child
        .stdin
        .take()
        .map(|mut input| io::copy(&mut document.take(MAX_FILE_BYTES + 1), &mut input).and(input.flush()));
    let kind = if claimed.is_document() { claimed } else { FileType::Other };
    let (mut text, mut sheets, mut is_whole) = (Text { kind, ..Text::default() }, Vec::new(), false);
    let (mut parts, mut unmended, mut starts, mut scans) = (Vec::new(), HashMap::new(), Vec::new(), Vec::new());
    let mut drawings = Vec::new();
    let lines =
        child.stdout.take().into_iter().flat_map(|output| BufReader::new(output.take(MAX_OUTPUT_BYTES)).lines());
    for part in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
        match part {
            Part::Type(kind) => text.kind = kind,
            Part::Metadata(metadata) => text.metadata = metadata,
            Part::Language(tag) => text.languages.declare(&tag),
            Part::Page { scan } => {
                starts.push(parts.len());
                scans.push(scan);
            }
            Part::Words(words) => parts.push(words),
            Part::Unmended(words) => _ = unmended.insert(parts.len(), words),
            Part::Drawing(own) => drawings.extend(own.to_le_bytes()),
            Part::Problem(problem) => text.problem = text.problem.or(Some(problem)),
            Part::Sheet(sheet) => sheets.push(sheet),
            Part::End => is_whole = true,
        }
    }
    if !drawings.is_empty() || !unmended.is_empty() {
        let former: Vec<&str> =
            parts.iter().zip(1..).map(|(own, count)| &**unmended.get(&count).unwrap_or(own)).collect();
        let former = Text { body: tidy(&former.join("\n")), metadata: text.metadata.clone(), ..Text::default() };
        // The payload's digest counts only where there are no words.
        text.former_hash = (!former.body.is_empty()).then(|| former.hash(&Sha1([0; 20])));
    }
    text.body = parts.join("\n");
    if text.body.contains('\t') {
        text.layout =
            tables::rows(&text.body, text.kind == FileType::Excel).into_iter().map(Placing::in_the_body).collect();
    }
    if starts.is_empty() {
        text.body = tidy(&text.body);
    } else {
        let ends = starts[1..].iter().copied().chain([parts.len()]);
        let page = |((&start, end), scan): ((&usize, usize), &Option<u32>)| Page {
            words: tidy(&parts[start..end].join("\n")),
            is_scan: scan.is_some(),
            is_ocr: false,
        };
        pages::set(&mut text, starts.iter().zip(ends).zip(&scans).map(page).collect());
    }
    if !drawings.is_empty() && !text.body.is_empty() {
        text.order_hash = Some(fingerprint(&[text.body.as_bytes(), &drawings]));
    }
    let status = child.wait().map_err(ReaderError)?;
    let problem = match status.signal().and_then(Signal::from_named_raw) {
        _ if is_whole => sent.and_then(io::Result::err).map(|error| format!("it cannot be read to its end: {error}")),
        Some(Signal::TERM | Signal::INT | Signal::HUP) => {
            return Err(ReaderError(io::Error::other("it was stopped")));
        }
        Some(Signal::XCPU) => Some("reading it takes too long".into()),
        _ => Some(format!("it is malformed, or reading it takes more than {} MB of memory", MAX_MEMORY_BYTES >> 20)),
    };
    text.problem = text.problem.or(problem);
    Ok(Answer { text, sheets, scans })
}
