//! Keeps the rows about [joined files](crate::index::pieces) in step with their pieces.

use std::io::{self, Read};
use std::sync::Arc;

use url::Url;
use yearbook_formats::digest::{Digesting, Sha1, fingerprint};

use super::entry::examine;
use super::{Indexer, add_text};
use crate::error::Result;
use crate::index::keys::url_of_key;
use crate::index::pieces::grouping::{File, files};
use crate::index::pieces::reader::JoinedPayload;
use crate::index::pieces::rows;
use crate::index::snapshot::put_in_order;
use crate::index::writer::ShardWriter;
use crate::store::capture::{Capture, RecordType};
use crate::store::folder::DataFolder;
use crate::store::payload::Stored;
use crate::store::pieces::{Assembly, Join, Part};

impl Indexer {
    /// Joins the pieces that stay when some WARCs leave the index. No writer may be open.
    pub(super) fn join_again_without(&self, leaving: &[&str]) -> Result<()> {
        let (snapshot, mut slot) = (self.index().snapshot(), None);
        for key in snapshot.keys_in(leaving)? {
            if snapshot.postings(&key)?.rows().iter().any(|row| row.piece().is_some())
                && let Ok(url) = Url::parse(&url_of_key(&key))
            {
                let mut writer = self.open_writer(slot)?;
                join(&self.folder, &mut writer, &url, leaving)?;
                slot = self.commit_if_due(writer)?;
            }
        }
        slot.map_or(Ok(()), |writer| self.close(writer))
    }
}

/// Adds a row for each file that a URL's pieces now make, and withdraws the rows of those that they no longer make.
/// Pieces in the WARCs that are `leaving` the index do not count. Only the bytes of new files are read.
pub(super) fn join(folder: &DataFolder, writer: &mut ShardWriter, url: &Url, leaving: &[&str]) -> Result<()> {
    let mut history = writer.rows(url)?;
    history.retain(|row| !row.assembly.is_none() && !leaving.contains(&&*row.location.warc));
    let about_files: Vec<Capture> = history.extract_if(.., |row| row.join_row().is_some()).collect();
    let mut known = rows::latest(&about_files);
    put_in_order(&mut history);
    for file in files(&history) {
        let first = file.pieces[0];
        let earlier = known.get(&first.location).and_then(|&row| Some((row, row.join_row()?)));
        let digests: Vec<Sha1> = file.pieces.iter().filter_map(|piece| piece.digest).collect();
        let join = Arc::new(Join {
            revision: earlier.map_or(0, |(_, join)| join.revision + 1),
            pieces: fingerprint(&Vec::from_iter(digests.iter().map(|digest| &digest.0[..]))),
            parts: parts_of(&file),
        });
        // The head is that of the first piece, even if no byte is read from it.
        let sources = || file.parts.iter().chain([&first]);
        let (is_public, unverified) = (sources().all(|own| own.is_public), sources().any(|own| own.unverified));
        let legacy_tls = sources().any(|own| own.legacy_tls);
        let row = match earlier.filter(|(_, own)| own.parts == join.parts) {
            Some((row, own))
                if (own.pieces, row.is_public, row.unverified, row.legacy_tls)
                    == (join.pieces, is_public, unverified, legacy_tls) =>
            {
                known.remove(&first.location);
                continue;
            }
            Some((row, _)) => Some(row.clone()),
            None => read(folder, writer, url, first, &join)?,
        };
        let Some(row) = row else { continue };
        let displaced = known.remove(&first.location).and_then(|earlier| earlier.version);
        let row = Capture { is_public, unverified, legacy_tls, assembly: Assembly::Row(join), ..row };
        writer.add_join(url, row, &digests, displaced)?;
    }
    for row in known.into_values() {
        if let Some(join) = row.join_row().filter(|join| !join.parts.is_empty()) {
            let assembly = Assembly::Row(Join { revision: join.revision + 1, pieces: 0, parts: Vec::new() }.into());
            writer.add_join(url, Capture { assembly, version: None, ..row.clone() }, &[], row.version)?;
        }
    }
    Ok(())
}

fn parts_of(file: &File<'_>) -> Vec<Part> {
    let part = |piece: &&Capture| {
        let is_at_hand = piece.kind == RecordType::Response && piece.location.warc == file.pieces[0].location.warc;
        let offset = is_at_hand.then_some(piece.location.offset);
        Some(Part { range: piece.piece()?.range.clone(), digest: piece.digest?, offset })
    };
    file.parts.iter().filter_map(part).collect()
}

/// The capture of the whole file, with its text indexed. `None` if a piece is damaged, or two disagree.
fn read(
    folder: &DataFolder,
    writer: &mut ShardWriter,
    url: &Url,
    first: &Capture,
    join: &Arc<Join>,
) -> Result<Option<Capture>> {
    let size = join.parts.last().map_or(0, |part| part.range.end);
    let examined = || {
        let head = Stored::open(folder, &first.location).map_err(io::Error::other)?.head;
        let head = head.ok_or(io::ErrorKind::InvalidData)?.for_the_whole_file(size);
        let payload = JoinedPayload::new(folder, &first.location, join.clone(), |key| writer.originals(key));
        payload.check_overlaps()?;
        let mut bytes = Digesting::new(payload);
        let (text, obstacle) = examine(url, &head, bytes.by_ref());
        io::Result::Ok((text, obstacle, bytes.finish()?.sha1))
    };
    let Ok((text, obstacle, digest)) = examined().inspect_err(|error| tracing::warn!("pieces not joined: {error}"))
    else {
        return Ok(None);
    };
    let mut capture =
        Capture { status: 200, kind: RecordType::Response, digest: Some(digest), size, obstacle, ..first.clone() };
    add_text(writer, url, text?, &digest, &mut capture)?;
    Ok(Some(capture))
}
