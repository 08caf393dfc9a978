//! One capture as the fields of a CDX line.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use yearbook_archive::access::view::View;
use yearbook_archive::query::listing::original_of;
use yearbook_archive::store::capture::{Capture, RecordType};
use yearbook_formats::digest::Sha1;

use crate::http::error::HttpError;

/// The names of a row's fields. The last three are there only with `resolveRevisits`.
pub const FIELDS: [&str; 12] = [
    "urlkey",
    "timestamp",
    "url",
    "mime",
    "status",
    "digest",
    "length",
    "offset",
    "filename",
    "orig.length",
    "orig.offset",
    "orig.filename",
];
pub const KEY: usize = 0;
pub const TIMESTAMP: usize = 1;
pub const URL: usize = 2;
const MIME: usize = 3;
pub const STATUS: usize = 4;
/// The first of the fields about a revisit's original.
pub const ORIGINAL: usize = 9;
const MAX_REMEMBERED: usize = 1000;

/// The values of the [`FIELDS`].
pub type Row = Vec<String>;

/// A field's place in a row. The Wayback Machine's names are accepted too.
pub fn field_named(name: &str) -> Result<usize, HttpError> {
    let name = match name.trim() {
        "original" => "url",
        "mimetype" => "mime",
        "statuscode" => "status",
        name => name,
    };
    FIELDS
        .iter()
        .position(|candidate| *candidate == name)
        .ok_or_else(|| HttpError::bad_request(format!("{name:?} is not a field; the fields are {}", FIELDS.join(", "))))
}

/// The row of a capture, without the fields about its original.
pub fn row(key: String, capture: &Capture) -> Row {
    let mime = match (capture.kind, &*capture.media_type) {
        (RecordType::Revisit, _) => "warc/revisit",
        (_, "") => "unk",
        (_, stated) => stated,
    };
    let digest = capture.digest.map_or("-".into(), |digest| digest.to_string().replace("sha1:", ""));
    let Capture { time, url, status, length, location, .. } = capture;
    vec![
        key,
        time.to_string(),
        url.to_string(),
        mime.into(),
        status.to_string(),
        digest,
        length.to_string(),
        location.offset.to_string(),
        location.warc.to_string(),
    ]
}

/// Finds the originals of revisits. That reads records, so recent answers are remembered.
#[derive(Default)]
pub struct Originals(HashMap<Sha1, Option<Capture>>);

impl Originals {
    /// Adds the fields about the original to a capture's row, and gives a revisit its real media type.
    pub fn resolve(&mut self, view: &View, capture: &Capture, row: &mut Row) -> yearbook_archive::error::Result<()> {
        if let Some(digest) = capture.digest.filter(|_| capture.kind == RecordType::Revisit) {
            if self.0.len() > MAX_REMEMBERED {
                self.0.clear();
            }
            let original = match self.0.entry(digest) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(original_of(view, capture)?),
            };
            if let Some(Capture { length, location, .. }) = original {
                row[MIME] = if capture.media_type.is_empty() { "unk".into() } else { capture.media_type.to_string() };
                row.extend([length.to_string(), location.offset.to_string(), location.warc.to_string()]);
            }
        }
        row.resize(FIELDS.len(), "-".into());
        Ok(())
    }
}
