//! Indexes scans again once a transcript has come that outranks the one they have.

use std::collections::{HashMap, HashSet};

use url::Url;

use super::entry::examine;
use super::{Indexer, add_text, pass_over_damage, whole_files};
use crate::error::{Error, Result};
use crate::index::pieces::rows;
use crate::index::records::Records;
use crate::index::writer::ShardWriter;
use crate::store::capture::Capture;
use crate::store::payload::Message;
use crate::store::pieces::{Assembly, Join};
use crate::store::transcripts::Standing;

impl Indexer {
    /// It goes by what is committed, and leaves the same state however often it is cut off and run again.
    pub(super) fn apply_transcripts(&self, slot: Option<ShardWriter>) -> Result<Option<ShardWriter>> {
        let mut slot = slot.map_or(Ok(None), |writer| self.commit(writer))?;
        let snapshot = self.index().snapshot();
        let whole = snapshot.transcripts(None)?.into_iter().filter(|(own, _)| !own.revision.is(Standing::Part));
        let latest: HashMap<_, _> = whole.rev().map(|(own, _)| (own.digest, own.revision)).collect();
        let records = Records::new(self.folder.clone(), snapshot.clone());
        let scans = snapshot.scans(None)?;
        let made: HashSet<_> = scans
            .iter()
            .map(|(own, segment, document)| {
                (segment.versions.page(*document), own.reading.digest, own.reading.revision)
            })
            .collect();
        for (scan, segment, document) in scans {
            let Some(&revision) = latest.get(&scan.reading.digest).filter(|&&own| own > scan.reading.revision) else {
                continue;
            };
            // A crash can leave the spans ahead of the rows, so they alone do not show that it is superseded.
            let (id, page) = (segment.versions.id(document), segment.versions.page(document));
            if made.contains(&(page, scan.reading.digest, revision)) && snapshot.spans.of(id).next().is_none() {
                continue;
            }
            let Ok(url) = Url::parse(&segment.contents.url(document)?) else { continue };
            let is_outdated =
                |own: &Capture| own.own_version() == Some(id) && own.transcript < revision && revision.holds_for(own);
            if let Some(capture) = snapshot.history(&url)?.into_iter().find(is_outdated) {
                let mut writer = self.open_writer(slot)?;
                self.index_again(&mut writer, &records, &url, capture)?;
                slot = self.commit_if_due(writer)?;
            }
        }
        Ok(slot)
    }

    /// Adds a new row for each that has the same version as a capture.
    fn index_again(&self, writer: &mut ShardWriter, records: &Records, url: &Url, mut old: Capture) -> Result<()> {
        old.drop_rendering();
        let message = match records.open(&old) {
            Err(Error::MissingOriginal { .. }) => None,
            opened => opened.map(Some).or_else(pass_over_damage)?,
        };
        let (Some(Message { head, payload }), Some(digest)) = (message, old.digest) else { return Ok(()) };
        // Of a damaged record, the text that the index has is worth more than what is left.
        let Some(text) = examine(url, &head, payload).0?.filter(|text| text.pages.iter().any(|page| page.is_scan))
        else {
            return Ok(());
        };
        let mut new = old.clone();
        add_text(writer, url, Some(text), &digest, &mut new)?;
        if new.transcript <= old.transcript {
            return Ok(());
        }
        let mut all = writer.rows(url)?;
        let about_files: Vec<Capture> = all.extract_if(.., |row| row.join_row().is_some()).collect();
        let takes_it = |row: &&Capture| row.version == old.version && new.transcript.holds_for(row);
        for row in all.iter().filter(takes_it) {
            writer.supersede(url, row, &new)?;
        }
        for row in rows::latest(&about_files).into_values().filter(takes_it) {
            let Some(join) = row.join_row() else { continue };
            // With no fingerprint of its pieces, it gets those again when the URL's files are next joined.
            let assembly =
                Assembly::Row(Join { revision: join.revision + 1, pieces: 0, parts: join.parts.clone() }.into());
            let again = Capture { assembly, version: new.version, transcript: new.transcript, ..row.clone() };
            writer.add_join(url, again, &[], row.version)?;
        }
        if about_files.is_empty() { Ok(()) } else { whole_files::join(&self.folder, writer, url, &[]) }
    }
}
