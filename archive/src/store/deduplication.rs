//! Deduplication: finds the original record of a payload, so that the payload can be stored as a revisit.
//! `exchange.rs` writes the revisit.
//!
//! An original must have the same SHA-256 and the same HTTP status. The index knows the originals that it has committed,
//! and [`PendingOriginals`] has the rest.

use std::collections::{HashMap, VecDeque};
use std::io;

use yearbook_formats::digest::{Sha1, Sha256};
use yearbook_formats::warc::{self, field};

use super::capture::Location;
use super::exchange::Referent;
use super::folder::DataFolder;
use super::payload::Stored;

/// The originals that are written, and that no shard has committed yet.
#[derive(Default)]
pub(super) struct PendingOriginals {
    by_payload: HashMap<(Sha256, u16), Referent>,
    /// In the order of writing, which is the order in which they get committed.
    arrivals: VecDeque<(Location, (Sha256, u16))>,
}

impl PendingOriginals {
    pub fn len(&self) -> usize {
        self.arrivals.len()
    }

    pub fn get(&self, sha256: Sha256, status: u16) -> Option<&Referent> {
        self.by_payload.get(&(sha256, status))
    }

    pub fn insert(&mut self, original: Referent, status: u16) {
        self.arrivals.push_back((original.location.clone(), (original.sha256, status)));
        self.by_payload.insert((original.sha256, status), original);
    }

    /// Drops those that lie before the offset that `committed` gives for their file.
    pub fn forget_committed(&mut self, committed: impl Fn(&str) -> u64) {
        while let Some(warc) = self.arrivals.front().map(|(location, _)| location.warc.clone()) {
            let committed = committed(&warc);
            while let Some((_, key)) = self.arrivals.pop_front_if(|(own, _)| own.warc == warc && own.offset < committed)
            {
                self.by_payload.remove(&key);
            }
            if self.arrivals.front().is_some_and(|(own, _)| own.warc == warc) {
                return;
            }
        }
    }
}

/// The record at a location, if a revisit can safely point at it. It is read to its end, so that a payload whose only
/// copy is damaged or lost gets stored again. It is inflated only if it has no checksum of its stored bytes.
pub(super) fn verified_original(
    folder: &DataFolder,
    location: &Location,
    sha1: Sha1,
    sha256: Sha256,
) -> Option<Referent> {
    let (file, _) = folder.read_warc(&location.warc).ok()?;
    let header = warc::header_at(&file, location.offset).ok()?;
    // Other tools find the original by its stated digest, and gzip's checksum vouches for our own records.
    let is_named = header.record_type() == "response" && header.fields.get(field::PAYLOAD_DIGEST)? == sha1.to_string();
    let payload = || Stored::open(folder, location).ok().map(|stored| stored.payload);
    let held = match header.strong_digest() {
        Some(stated) if warc::is_intact(&file, location.offset) => Some(stated),
        Some(stated) => io::copy(&mut payload()?, &mut io::sink()).ok().map(|_| stated),
        None => Sha256::of(payload()?).ok(),
    };
    (is_named && held? == sha256).then(|| Referent::of(location.clone(), &header, sha1, sha256))?
}
