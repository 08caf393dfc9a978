//! Adds the records of a part of a WARC, each with what the records beside it say about it.

use std::cell::LazyCell;
use std::io::BufRead;
use std::ops::Range;
use std::sync::Arc;

use yearbook_formats::warc::{Members, Record, field};

use super::entry::IndexEntry;
use super::request::{Pairing, Request};
use super::{Indexer, add_text, detours, pass_over_damage, posts, revisits};
use crate::error::{Error, Result};
use crate::index::ShardWriter;
use crate::index::notes::Note;
use crate::store::capture::{Capture, Location};
use crate::store::checksums;
use crate::store::names::is_imported;
use crate::store::notes::{NoteKind, read_list};
use crate::store::subject::subject_of;
use crate::store::transcripts::Reading;

impl Indexer {
    /// Adds those that start within a range. `done` gets what [`ShardWriter::advance`] takes, after each.
    pub(super) fn read_records(
        &self,
        mut slot: Option<ShardWriter>,
        warc: &Arc<str>,
        range: Range<u64>,
        done: fn(&mut ShardWriter, &Arc<str>, u64, u64, u64),
    ) -> Result<Option<ShardWriter>> {
        let (file, path) = self.folder.read_warc(warc)?;
        let mut members = Members::new(file, path, range)?;
        let (mut last_url, mut requests) = (None, Pairing::default());
        // What a crash left in a file before it was sealed is no damage, and cannot be repaired.
        let has_changed = LazyCell::new(|| checksums::has_changed(&self.folder, warc));
        let read = |record: &mut Record<&mut dyn BufRead>, offset| {
            // A request stands beside its response, and is erased with it.
            let subject = subject_of(&record.header).filter(|_| record.header.record_type() != "request");
            let kind = NoteKind::of(&record.header);
            let loaded = if kind == Some(NoteKind::PageInfo) { read_list(&mut *record)? } else { Vec::new() };
            let subject =
                subject.map(|subject| (subject, kind, loaded, Reading::of(&record.header, is_imported(warc))));
            // Our own responses say for themselves how they were fetched.
            let request = match record.header.fields.bytes(field::CRAWL) {
                Some(_) => None,
                None => Request::read(record, Location { warc: warc.clone(), offset })?,
            };
            Ok((subject, request, IndexEntry::read(record, is_imported(warc))?))
        };
        while let offset = members.position()
            && let Some(member) = members.next(|record| read(record, offset))
        {
            let mut writer = self.open_writer(slot)?;
            let (location, end) = (Location { warc: warc.clone(), offset }, members.position());
            if member.is_err() && *has_changed {
                writer.note_damage(warc);
            }
            let (subject, request, entry) =
                member.map(|(_, read)| Some(read)).map_err(Error::from).or_else(pass_over_damage)?.unwrap_or_default();
            let captures = entry.as_ref().is_some_and(|entry| !entry.is_a_rendering()).into();
            match (entry, subject) {
                (Some(entry), _) if entry.is_a_rendering() => {
                    let row = entry.capture(location, end - offset);
                    self.add(&mut writer, entry, row)?;
                }
                (Some(mut entry), _) => {
                    last_url = entry.header.web_url(field::TARGET_URI);
                    let mut capture = entry.capture(location, end - offset);
                    if entry.header.strong_digest().is_none() {
                        let next = Location { warc: warc.clone(), offset: end };
                        let (own, has_credentials) = requests.pair(&self.folder, &entry.header, next);
                        let own = own.as_ref().filter(|own| own.is_other_method);
                        capture.is_public &= !has_credentials;
                        if posts::apply(&self.folder, &mut entry, &mut capture, own)
                            && let Some(own) = own
                        {
                            // Exports and erasures find it by this, on whichever side it stands.
                            writer.add_companion(&entry.url, entry.time, &own.location)?;
                        }
                    }
                    self.add(&mut writer, entry, capture)?;
                }
                (None, Some(((url, time), .., Some(reading)))) => {
                    writer.add_transcript(&url, time, &location, reading)?
                }
                (None, Some(((url, time), Some(kind), loaded, _))) => {
                    writer.add_note(&url, &Note { kind, time, location }, &loaded)?
                }
                (None, Some(((url, time), ..))) if last_url.as_ref() != Some(&url) => {
                    writer.add_companion(&url, time, &location)?
                }
                _ => {}
            }
            requests.last = request;
            done(&mut writer, warc, offset, end, captures);
            slot = self.commit_if_due(writer)?;
        }
        Ok(slot)
    }

    fn add(&self, writer: &mut ShardWriter, mut entry: IndexEntry, mut capture: Capture) -> Result<()> {
        let original_keys = entry.original_keys();
        match entry.payload.take() {
            Some(payload) => {
                add_text(writer, &entry.url, payload.text?, &payload.digest, &mut capture)?;
                if capture.is_a_rendering() {
                    return writer.add_rendering(&entry.url, capture, &payload.loaded);
                }
            }
            None => revisits::resolve(&self.folder, writer, &entry, &mut capture)?,
        }
        let target = entry.head.and_then(|head| head.redirect_target(&entry.url));
        if let Some(target) = target.as_ref().filter(|_| capture.is_a_detour()) {
            detours::inherit(writer, &mut capture, target)?;
        }
        match target.filter(|_| is_imported(&capture.location.warc)) {
            Some(target) => writer.add_imported_redirect(&entry.url, capture.clone(), &original_keys, &target)?,
            None => writer.add_capture(&entry.url, capture.clone(), &original_keys)?,
        }
        detours::pass_back(&self.folder, writer, &capture)
    }
}
