//! Indexes captures again once a block that they held as their own has proved to be their site's template.

use url::Url;
use yearbook_extract::text::Text;

use super::entry::examine;
use super::revisits::entry_at;
use super::{add_text, pass_over_damage};
use crate::error::Result;
use crate::index::original_key;
use crate::index::writer::ShardWriter;
use crate::store::capture::Capture;
use crate::store::folder::DataFolder;
use crate::store::payload::Stored;

/// Adds a new row for each. It has more shared blocks than the old one, and so takes its place in the history.
pub(super) fn index_again(folder: &DataFolder, writer: &mut ShardWriter) -> Result<()> {
    while let outdated @ [_, ..] = &writer.take_outdated()[..] {
        for versions in outdated.chunk_by(|a, b| a.0 == b.0) {
            let url = &*versions[0].0;
            let mut rows = writer.rows(url)?;
            rows.sort_by_key(|row| (row.digest.map(|own| own.0), row.location.clone(), u8::MAX - row.shared_blocks()));
            rows.dedup_by(|a, b| (a.digest, &a.location) == (b.digest, &b.location));
            rows.retain(|row| versions.iter().any(|(_, version)| row.version == Some(*version)));
            for alike in rows.chunk_by(|a, b| (a.digest, a.version) == (b.digest, b.version)) {
                let mut new = alike[0].clone();
                let (Some(digest), Some(text)) = (new.digest, text_of(folder, writer, url, &new)?) else { continue };
                add_text(writer, url, Some(text), &digest, &mut new)?;
                for old in alike.iter().filter(|old| old.shared_blocks() < new.shared_blocks()) {
                    writer.supersede(url, old, &new)?;
                }
            }
        }
    }
    Ok(())
}

/// `None` if its record can no longer be read.
fn text_of(folder: &DataFolder, writer: &ShardWriter, url: &Url, row: &Capture) -> Result<Option<Text>> {
    let Some((entry, digest)) = entry_at(folder, &row.location).zip(row.digest) else { return Ok(None) };
    if let Some(payload) = entry.payload {
        return Ok(payload.text?);
    }
    let Some(original) = writer.originals(original_key(&digest.to_string()))?.into_iter().next() else {
        return Ok(None);
    };
    let stored = Stored::open(folder, &original.location).map(Some).or_else(pass_over_damage)?;
    let Some(Stored { head: Some(head), payload, .. }) = stored else { return Ok(None) };
    Ok(examine(url, entry.head.as_ref().unwrap_or(&head), payload).0?)
}
