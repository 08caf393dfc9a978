//! OpenDocument, and the Dublin Core properties that it shares with Office's new formats.

use std::io::{self, BufRead, BufReader, Read, Seek};

use quick_xml::events::Event;
use yearbook_formats::media::FileType;
use zip::ZipArchive;

use super::child::{LOCKED, Outcome, Output, Part, damaged};
use super::tables::MAX_EMPTY_CELLS;
use crate::text::Metadata;

/// Elements that part words. Others, such as `span`, can stand inside one.
const BREAKS: [(&str, char); 7] = [
    ("table-row", '\n'),
    ("p", '\n'),
    ("h", '\n'),
    ("line-break", '\n'),
    ("note-citation", ' '),
    ("s", ' '),
    ("tab", ' '),
];
/// Words are passed on in pieces of about this size.
const PIECE_BYTES: usize = 64 << 10;
/// A longer cell that stands for several columns is given once, so that a small file cannot grow without bound.
const MAX_REPEATED_BYTES: usize = 1000;

enum Step<'a> {
    Start(&'a str),
    End(&'a str),
    Text(&'a str),
    /// The start of a table's cell, which stands for so many columns.
    Cell(usize),
    /// Of a table or a sheet.
    Name(&'a str),
}

pub fn read_package(mut package: ZipArchive<impl Read + Seek>, output: &mut Output) -> Outcome {
    let mut start_of = |name| io::read_to_string(package.by_name(name).ok()?.take(1 << 20)).ok();
    let kind = start_of("mimetype").and_then(|name| FileType::named(&name)).unwrap_or(FileType::Word);
    output.send(&Part::Type(kind))?;
    if start_of("META-INF/manifest.xml").is_some_and(|manifest| manifest.contains(":encryption-data")) {
        return Err(LOCKED.into());
    }
    if let Ok(properties) = package.by_name("meta.xml") {
        read_properties(BufReader::new(properties), output)?;
    }
    read_words(BufReader::new(package.by_name("content.xml").map_err(damaged)?), output)?;
    // A text's headers and footers are there. For sheets and slides it has only the program's own placeholders.
    match package.by_name("styles.xml") {
        Ok(styles) if kind == FileType::Word => read_words(BufReader::new(styles), output),
        _ => Ok(()),
    }
}

pub fn read_flat(xml: &[u8], output: &mut Output) -> Outcome {
    let start = String::from_utf8_lossy(&xml[..xml.len().min(16 << 10)]);
    let media_type = start.split_once("office:mimetype=\"").and_then(|(_, rest)| rest.split('"').next());
    output.send(&Part::Type(media_type.and_then(FileType::named).unwrap_or(FileType::Word)))?;
    read_properties(xml, output)?;
    read_words(xml, output)
}

pub fn read_properties(xml: impl BufRead, output: &Output) -> Outcome {
    let (mut metadata, mut language, mut value) = (Metadata::default(), String::new(), String::new());
    let take = |step: Step<'_>| {
        match step {
            Step::Start("body") => return Ok(false),
            Step::Start(_) | Step::Name(_) | Step::Cell(_) => value.clear(),
            Step::Text(text) => value.push_str(text),
            Step::End(name) => match name {
                "title" => metadata.title.clone_from(&value),
                // In OpenDocument the creator is whoever saved it last.
                "initial-creator" => metadata.author.clone_from(&value),
                "creator" if metadata.author.is_empty() => metadata.author.clone_from(&value),
                "description" | "subject" => metadata.description.extend([&value, " "]),
                "keyword" | "keywords" => metadata.keywords.extend([&value, " "]),
                "created" | "creation-date" => metadata.created.clone_from(&value),
                "modified" | "date" => metadata.modified.clone_from(&value),
                "language" => language.clone_from(&value),
                _ => {}
            },
        }
        Ok(true)
    };
    // The words matter more than properties that cannot be read.
    drop(walk(xml, take));
    output.metadata(metadata).and(output.send(&Part::Language(language)))
}

fn read_words(xml: impl BufRead, output: &mut Output) -> Outcome {
    let (mut words, mut paragraphs, mut unseen, mut has_sheets) = (String::new(), 0usize, 0usize, false);
    // How deep it is in cells, and for how many columns the last one stands and where its words start.
    let (mut cells, mut columns, mut start) = (0usize, 1, 0);
    let walked = walk(xml, |step| {
        match step {
            Step::Cell(repeated) => (cells, columns, start) = (cells + 1, repeated, words.len()),
            Step::End("table-cell" | "covered-table-cell") => {
                words.push('\t');
                let cell = words.get(start..).filter(|cell| cell.len() <= MAX_REPEATED_BYTES).unwrap_or_default();
                words += &cell.repeat(columns.clamp(1, MAX_EMPTY_CELLS) - 1);
                (cells, columns) = (cells.saturating_sub(1), 1);
            }
            Step::End("table-row") => {
                // A sheet's rows go on to its last column, and a table's have a tab after their last cell.
                let end =
                    if has_sheets { words.trim_end_matches('\t') } else { words.strip_suffix('\t').unwrap_or(&words) };
                words.truncate(end.len());
            }
            Step::Start("p" | "h") => paragraphs += 1,
            Step::End("p" | "h") => paragraphs = paragraphs.saturating_sub(1),
            // Deleted words and embedded files.
            Step::Start("tracked-changes" | "binary-data") => unseen += 1,
            Step::End("tracked-changes" | "binary-data") => unseen = unseen.saturating_sub(1),
            Step::Start("spreadsheet") => has_sheets = true,
            Step::Name(name) if has_sheets => words.push_str(name),
            Step::Text(text) if paragraphs > 0 && unseen == 0 => words.push_str(text),
            _ => {}
        }
        if let Step::Start(name) | Step::End(name) = step
            && let Some((_, gap)) = BREAKS.iter().find(|(own, _)| *own == name)
        {
            // A row is one line, however many paragraphs its cells have. Only a table within a table is left in lines.
            let gap = if cells == 1 { ' ' } else { *gap };
            words.push(gap);
            if words.len() > PIECE_BYTES && (cells == 0 || words.len() > 16 * PIECE_BYTES) {
                output.words_with_cells(std::mem::take(&mut words))?;
            }
        }
        Ok(!output.is_full())
    });
    output.words_with_cells(words).and(walked)
}

/// Names come without their prefixes. `take` says whether to continue.
fn walk(xml: impl BufRead, mut take: impl FnMut(Step<'_>) -> Result<bool, Box<dyn std::error::Error>>) -> Outcome {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(xml), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        buffer.clear();
        let should_continue = match reader.read_event_into(&mut buffer).map_err(damaged)? {
            Event::Start(tag) if tag.name().as_ref() == "table:table" => {
                let name = tag.try_get_attribute("table:name").ok().flatten();
                take(Step::Name(&htmlize::unescape(name.map(|name| name.value).unwrap_or_default())))?
            }
            Event::Start(tag) if matches!(tag.local_name().as_ref(), "table-cell" | "covered-table-cell") => {
                let repeated = tag.try_get_attribute("table:number-columns-repeated").ok().flatten();
                take(Step::Cell(repeated.and_then(|count| count.value.parse().ok()).unwrap_or(1)))?
            }
            Event::Start(tag) => take(Step::Start(tag.local_name().as_ref()))?,
            Event::End(tag) => take(Step::End(tag.local_name().as_ref()))?,
            Event::Text(text) => take(Step::Text(&text))?,
            Event::CData(text) => take(Step::Text(&text))?,
            Event::GeneralRef(name) => take(Step::Text(&htmlize::unescape(format!("&{};", &*name))))?,
            event => event != Event::Eof,
        };
        if !should_continue {
            return Ok(());
        }
    }
}
