//! CSV, with a row for each capture.

use std::io::Write;

use super::sheet::MAX_CELL_UNITS;
use super::{ExportError, Selection, Sheet, Watcher};
use crate::access::view::View;
use crate::index::StoredVersion;
use crate::index::materialise::digest_label;
use crate::query::plain_text::ocr_notice;
use crate::store::capture::Capture;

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
/// As `--columns` takes them.
pub const DEFAULT_COLUMNS: &str = "date,url,title,status,mime,size,digest";

pub fn write(
    view: &View,
    selection: &Selection,
    columns: &[String],
    out: impl Write,
    watcher: Watcher<'_>,
) -> Result<(), ExportError> {
    let mut table = Sheet::new(out, columns)?;
    let needs_text =
        columns.iter().any(|column| COLUMNS.iter().skip_while(|own| **own != "title").any(|own| own == column));
    let (mut version, mut text) = (None, StoredVersion::default());
    selection.each(view, &mut |capture| {
        if needs_text && std::mem::replace(&mut version, capture.version) != capture.version {
            text = view.records().stored_version(&capture)?.unwrap_or_default();
        }
        table.row(columns.iter().map(|column| cell(column, &capture, &text)))?;
        Ok(watcher(&capture, None)?)
    })?;
    Ok(table.finish()?)
}

fn cell(column: &str, capture: &Capture, StoredVersion { metadata, body, pages, .. }: &StoredVersion) -> String {
    match column {
        "date" => capture.time.iso(),
        "timestamp" => capture.time.to_string(),
        "url" => capture.url.to_string(),
        "host" => capture.url.parse::<url::Url>().ok().and_then(|url| Some(url.host_str()?.into())).unwrap_or_default(),
        "status" => capture.status.to_string(),
        "mime" => capture.media_type.to_string(),
        "size" => capture.size.to_string(),
        "digest" => digest_label(capture),
        "collection" => capture.collection.to_string(),
        "warc" => capture.location.warc.to_string(),
        "offset" => capture.location.offset.to_string(),
        "title" => metadata.title.clone(),
        "author" => metadata.author.clone(),
        "description" => metadata.description.clone(),
        "keywords" => metadata.keywords.clone(),
        "created" => metadata.created.clone(),
        "modified" => metadata.modified.clone(),
        _ => {
            let notice = ocr_notice(pages, capture.transcript).map(|notice| format!("[{notice}] "));
            notice.unwrap_or_default() + &body[..body.floor_char_boundary(4 * MAX_CELL_UNITS)]
        }
    }
}
