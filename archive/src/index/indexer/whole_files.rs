//! Indexes the files that [pieces](crate::index::pieces) add up to.

use std::collections::HashSet;

use url::Url;
use yearbook_formats::digest::Digesting;

use super::add_text;
use super::entry::examine;
use crate::error::{Error, Result};
use crate::index::materialise::digest_label;
use crate::index::pieces::Pieces;
use crate::index::schema::original_key;
use crate::index::writer::ShardWriter;
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::folder::DataFolder;
use crate::store::payload::{Message, Stored};

/// Adds a capture for each file that the uncommitted pieces of a URL have completed.
pub(super) fn join_pieces(folder: &DataFolder, writer: &mut ShardWriter, url: &Url) -> Result<()> {
    let warcs = writer.warcs_with_new_pieces(url);
    if warcs.is_empty() {
        return Ok(());
    }
    let mut rows = writer.rows(url)?;
    rows.retain(|row| warcs.contains(&row.location.warc));
    let known: HashSet<Location> = rows.iter().filter(|row| row.is_joined).map(|row| row.location.clone()).collect();
    let head_of = |row: &Capture| Stored::open(folder, &row.location).ok()?.head;
    for file in Pieces::among(rows, head_of).iter().filter(|file| !known.contains(&file.last().location)) {
        let Some(head) = head_of(file.last()).map(|head| head.for_the_whole_file(file.length)) else { continue };
        let mut bytes = Digesting::new(file.read(|piece| open(folder, writer, piece)));
        let (text, _) = examine(url, &head, &mut bytes);
        // A piece that is damaged leaves the others as they are.
        let Ok(digests) = bytes.finish() else { continue };
        let mut capture = Capture {
            status: 200,
            digest: Some(digests.sha1),
            size: file.length,
            is_joined: true,
            kind: RecordType::Response,
            ..file.last().clone()
        };
        capture.is_public = file.are_public();
        add_text(writer, url, text?, &digests.sha1, &mut capture)?;
        writer.add_capture(url, capture, &[])?;
    }
    Ok(())
}

/// A piece may be a revisit of one that is not committed yet.
fn open(folder: &DataFolder, writer: &ShardWriter, piece: &Capture) -> Result<Message> {
    let missing = || Error::MissingOriginal { url: piece.url.to_string() };
    let location = match piece.kind {
        RecordType::Revisit => {
            writer.originals(original_key(&digest_label(piece)))?.first().ok_or_else(missing)?.location.clone()
        }
        _ => piece.location.clone(),
    };
    let Stored { head, payload, .. } = Stored::open(folder, &location)?;
    Ok(Message { head: head.ok_or_else(missing)?, payload })
}
