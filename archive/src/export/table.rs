//! CSV, with a row for each capture, in which no cell can be taken for a formula.

use std::io::{self, Write};

use super::{ExportError, Selection, Watcher};
use crate::index::StoredVersion;
use crate::{Capture, View};

/// Those from `title` on are read from the capture's text.
pub const COLUMNS: [&str; 18] = [
    "date",
    "timestamp",
    "url",
    "host",
    "status",
    "mime",
    "size",
    "digest",
    "collection",
    "warc",
    "offset",
    "title",
    "author",
    "description",
    "keywords",
    "created",
    "modified",
    "text",
];
pub const DEFAULT_COLUMNS: &str = "date,url,title,status,mime,size,digest";
/// Excel takes no more in a cell.
const MAX_CELL_UNITS: usize = 32_000;

pub fn write(
    view: &View,
    selection: &Selection,
    columns: &[String],
    mut out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    // Without this mark, Excel reads the file in a local code page.
    out.write_all("\u{feff}".as_bytes())?;
    let mut table = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
    table.write_record(columns).map_err(io::Error::from)?;
    let needs_text =
        columns.iter().any(|column| COLUMNS.iter().skip_while(|own| **own != "title").any(|own| own == column));
    let (mut version, mut text) = (None, StoredVersion::default());
    selection.each(view, &mut |capture| {
        if needs_text && std::mem::replace(&mut version, capture.version) != capture.version {
            text = view.stored_version(&capture)?.unwrap_or_default();
        }
        table
            .write_record(columns.iter().map(|column| inert(&cell(column, &capture, &text))))
            .map_err(io::Error::from)?;
        Ok(watcher(&capture, None)?)
    })?;
    Ok(table.flush()?)
}

fn cell(column: &str, capture: &Capture, StoredVersion { metadata, body, .. }: &StoredVersion) -> String {
    match column {
        "date" => capture.time.iso(),
        "timestamp" => capture.time.to_string(),
        "url" => capture.url.to_string(),
        "host" => capture.url.parse::<url::Url>().ok().and_then(|url| Some(url.host_str()?.into())).unwrap_or_default(),
        "status" => capture.status.to_string(),
        "mime" => capture.media_type.to_string(),
        "size" => capture.size.to_string(),
        "digest" => crate::restate::digest_label(capture),
        "collection" => capture.collection.to_string(),
        "warc" => capture.location.warc.to_string(),
        "offset" => capture.location.offset.to_string(),
        "title" => metadata.title.clone(),
        "author" => metadata.author.clone(),
        "description" => metadata.description.clone(),
        "keywords" => metadata.keywords.clone(),
        "created" => metadata.created.clone(),
        "modified" => metadata.modified.clone(),
        _ => body[..body.floor_char_boundary(4 * MAX_CELL_UNITS)].into(),
    }
}

/// Puts `'` before what would start a formula. That includes after a `;`, where many locales part the cells.
fn inert(cell: &str) -> String {
    let (mut safe, mut units, mut starts_a_cell) = (String::new(), 0, true);
    for c in cell.chars().map(|c| if c.is_control() { ' ' } else { c }) {
        let is_guarded = starts_a_cell && "=+-@＝＋－＠".contains(c);
        units += c.len_utf16() + usize::from(is_guarded);
        if units > MAX_CELL_UNITS {
            break;
        }
        safe.extend(is_guarded.then_some('\'').into_iter().chain([c]));
        starts_a_cell = c == ';' || (starts_a_cell && (c == ' ' || c == '"'));
    }
    safe
}
