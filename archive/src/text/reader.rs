//! Has a document read by a child process, since parsers hang, panic and exhaust memory on real files.
//!
//! Each document gets a process of its own. Starting one takes a few milliseconds, and nothing that one file does can
//! then touch the next.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustix::process::Signal;

use super::documents::{MAX_FILE_BYTES, MAX_MEMORY_BYTES, Part};
use super::tidy::tidy;
use super::{MAX_TEXT_BYTES, Text, Type};
use crate::{Error, Result};

/// The hidden command of the program that calls [`read_for_parent`](super::read_for_parent).
pub const READER_COMMAND: &str = "read-document";

/// JSON can take six bytes for one.
const MAX_ANSWER_BYTES: u64 = 8 * MAX_TEXT_BYTES as u64;

pub fn read(claimed: Type, document: impl Read) -> Result<Text> {
    // Unlike the program's path, this still names it after an upgrade has replaced the file.
    let mut child = Command::new("/proc/self/exe")
        .args([READER_COMMAND, claimed.name()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        // Ctrl-C is for the parent, which ends in good order.
        .process_group(0)
        .spawn()
        .map_err(Error::Reader)?;
    // The child answers only when it has all of its input. If it ends sooner, its answer or its status tells why.
    let sent = child
        .stdin
        .take()
        .map(|mut input| io::copy(&mut document.take(MAX_FILE_BYTES + 1), &mut input).and(input.flush()));
    let kind = if claimed.is_document() { claimed } else { Type::Other };
    let (mut text, mut is_whole) = (Text { kind, ..Text::default() }, false);
    let lines =
        child.stdout.take().into_iter().flat_map(|output| BufReader::new(output.take(MAX_ANSWER_BYTES)).lines());
    for part in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
        match part {
            Part::Type(kind) => text.kind = kind,
            Part::Metadata(metadata) => text.metadata = metadata,
            Part::Language(tag) => text.languages.declare(&tag),
            Part::Words(words) => text.body.extend([&words, "\n"]),
            Part::Problem(problem) => text.problem = text.problem.or(Some(problem)),
            Part::End => is_whole = true,
        }
    }
    text.body = tidy(&text.body);
    let status = child.wait().map_err(Error::Reader)?;
    let problem = match status.signal().and_then(Signal::from_named_raw) {
        _ if is_whole => sent.and_then(io::Result::err).map(|fault| format!("it cannot be read to its end: {fault}")),
        Some(Signal::TERM | Signal::INT | Signal::HUP) => {
            return Err(Error::Reader(io::Error::other("it was stopped")));
        }
        Some(Signal::XCPU) => Some("reading it takes too long".into()),
        _ => Some(format!("it is malformed, or reading it takes more than {} MB of memory", MAX_MEMORY_BYTES >> 20)),
    };
    let is_blank = text.body.is_empty() && text.kind.is_document();
    text.problem = text.problem.or(problem).or_else(|| is_blank.then(|| "it holds no text, and may be a scan".into()));
    Ok(text)
}
