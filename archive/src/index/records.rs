//! Reads what a capture holds: its record, its payload and its text.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use url::Url;
use yearbook_formats::http::Head;
use yearbook_formats::time::DEFAULT_ZONE;
use yearbook_formats::warc::{Header, Members, field};

use super::pieces::reader::JoinedPayload;
use super::scans::StoredTranscript;
use super::schema::original_key;
use super::shard::Original;
use super::snapshot::Snapshot;
use super::templates::{BlockChange, Neighbours};
use super::version::StoredVersion;
use crate::error::{At, Error, Result};
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::checksums;
use crate::store::folder::DataFolder;
use crate::store::payload::{Message, PayloadEnd, Stored};
use crate::store::pieces::Assembly;
use crate::store::transcripts::Revision;

/// A larger payload is not read twice in order to choose among its copies. Damage still ends it with an error.
const MAX_PROBED_BYTES: u64 = 64 << 20;

/// Reads the records of captures, as of one commit. It cannot list or find any, so whoever has it needs a capture too.
#[derive(Clone)]
pub struct Records {
    pub(super) folder: DataFolder,
    pub(super) snapshot: Arc<Snapshot>,
    neighbours: Arc<Mutex<Neighbours>>,
}

impl Records {
    pub(super) fn new(folder: DataFolder, snapshot: Arc<Snapshot>) -> Self {
        Self { folder, snapshot, neighbours: Arc::default() }
    }

    pub(crate) fn stored(&self, location: &Location) -> Result<Stored> {
        Stored::open(&self.folder, location)
    }

    /// The record of the rendering that a capture is shown by, if there is one.
    pub(crate) fn rendering(&self, capture: &Capture) -> Result<Option<Stored>> {
        capture.applied().map(|applied| self.stored(&applied.location)).transpose()
    }

    /// What OCR has read in a capture's payload, if its version was made with that.
    pub(crate) fn transcript(&self, capture: &Capture) -> Result<Option<StoredTranscript>> {
        let digest = capture.digest.filter(|_| capture.transcript != Revision::UNREAD);
        digest.map_or(Ok(None), |digest| self.snapshot.transcript(&self.folder, digest, |own| own.holds_for(capture)))
    }

    /// The recorded SHA-256 of a file, once it is sealed.
    pub(crate) fn checksum(&self, warc: &str) -> Result<Option<String>> {
        Ok(checksums::all(&self.folder)?.by_name.get(warc).cloned())
    }

    pub(crate) fn folder(&self) -> &DataFolder {
        &self.folder
    }

    /// Where temporary files may be written.
    pub(crate) fn spool(&self) -> PathBuf {
        self.folder.spool()
    }

    /// A joined file has that of its first piece, without the SHA-256.
    pub(crate) fn header(&self, capture: &Capture) -> Result<Header> {
        let mut header = Stored::open(&self.folder, &capture.location)?.header;
        if capture.is_joined() {
            header.fields.remove(field::STRONG_DIGEST);
        }
        Ok(header)
    }

    /// The IANA name of the time zone that a capture was made in. It reads the capture's record.
    pub fn zone(&self, capture: &Capture) -> Result<String> {
        Ok(self.header(capture)?.fields.get(field::ZONE).map_or_else(|| DEFAULT_ZONE.into(), String::from))
    }

    pub(crate) fn stored_version(&self, capture: &Capture) -> Result<Option<StoredVersion>> {
        let found = capture.version.map(|id| self.snapshot.version(id)).transpose()?.flatten();
        found.map(|(segment, document)| segment.contents.stored(document)).transpose()
    }

    /// The head and payload of a capture. A revisit gives its own head, if it has one, and its original's payload.
    pub fn open(&self, capture: &Capture) -> Result<Message> {
        let missing = || Error::MissingOriginal { url: capture.url.to_string() };
        let own = Stored::open(&self.folder, &capture.location)?;
        if let Assembly::Joined(join, _) = &capture.assembly {
            let (head, snapshot) = (own.head.ok_or_else(missing)?, self.snapshot.clone());
            let originals = move |key| snapshot.originals(key);
            let payload = Box::new(JoinedPayload::new(&self.folder, &capture.location, join.clone(), originals));
            return Ok(Message { head: head.for_the_whole_file(capture.size), payload });
        }
        let (head, payload) = match (capture.kind, capture.digest) {
            (RecordType::Response | RecordType::Resource, _) => (own.head, own.payload),
            (RecordType::Revisit, None) => return Err(missing()),
            (RecordType::Revisit, Some(_)) if capture.size == 0 => (own.head, Box::new(io::empty()) as _),
            (RecordType::Revisit, Some(_)) => {
                let (_, original) = self.original(capture, &own.header)?.ok_or_else(missing)?;
                (own.head.or_else(|| self.last_own_head(capture)).or(original.head), original.payload)
            }
        };
        Ok(Message { head: head.ok_or_else(missing)?, payload })
    }

    /// A capture's payload from shortly before a place in it. `None` if it has to be read from its start.
    pub fn open_near(&self, capture: &Capture, place: u64) -> Result<Option<PayloadEnd>> {
        let holder = match capture.kind {
            _ if capture.is_joined() => None,
            RecordType::Revisit => self.original(capture, &self.header(capture)?)?.map(|(location, _)| location),
            _ => Some(capture.location.clone()),
        };
        holder.map_or(Ok(None), |holder| Stored::enter(&self.folder, &holder, place))
    }

    /// Whether the crawler sent credentials for a capture. It reads the capture's record.
    pub fn had_credentials(&self, capture: &Capture) -> Result<bool> {
        Ok(self.header(capture)?.fields.bytes(field::CREDENTIALS).is_some())
    }

    /// When the sealed files that may hold a capture's payload were last written, for whoever keeps what was read from them.
    pub fn written(&self, capture: &Capture) -> Result<Vec<Option<SystemTime>>> {
        let digest = capture.digest.filter(|_| capture.kind == RecordType::Revisit);
        let originals = digest.map(|digest| self.snapshot.originals(original_key(&digest.to_string()))).transpose()?;
        let holders = originals.iter().flatten().map(|original| &original.location).chain([&capture.location]);
        let written = |holder: &Location| self.folder.sealed_path(&holder.warc).metadata().ok()?.modified().ok();
        Ok(holders.map(written).collect())
    }

    /// Whether its payload can be read to its end.
    pub(crate) fn can_read(&self, capture: &Capture) -> bool {
        self.open(capture).is_ok_and(|message| is_whole(message.payload))
    }

    /// The record that holds a revisit's payload. Of several, it is one that can be read to its end.
    pub(crate) fn original(&self, revisit: &Capture, header: &Header) -> Result<Option<(Location, Stored)>> {
        let Some(digest) = revisit.digest else { return Ok(None) };
        let agrees =
            |original: &Stored| header.strong_digest().zip(original.header.strong_digest()).is_none_or(|(a, b)| a == b);
        let open = |original: &Original| Stored::open(&self.folder, &original.location).ok().filter(agrees);
        let mut originals = self.snapshot.originals(original_key(&digest.to_string()))?;
        originals.retain(|original| original.digest == digest);
        if originals.len() > 1 && revisit.size <= MAX_PROBED_BYTES {
            let intact = originals.iter().position(|own| open(own).is_some_and(|stored| is_whole(stored.payload)));
            originals.swap(0, intact.unwrap_or(0));
        }
        Ok(originals.iter().find_map(|original| Some((original.location.clone(), open(original)?))))
    }

    /// The head that the same URL last sent with the same payload. The original's may be another URL's.
    fn last_own_head(&self, revisit: &Capture) -> Option<Head> {
        let history = self.snapshot.history(&Url::parse(&revisit.url).ok()?).ok()?;
        let mut earlier =
            history.iter().rev().filter(|other| other.digest == revisit.digest && other.order() < revisit.order());
        earlier.find_map(|other| Stored::open(&self.folder, &other.location).ok()?.head)
    }

    /// The same for the same main content, at any URL.
    pub(crate) fn text_hash(&self, capture: &Capture) -> Result<Option<u64>> {
        let version = capture.version.map(|id| self.snapshot.version(id)).transpose()?.flatten();
        Ok(version.map(|(segment, document)| segment.versions.text_hash(document)))
    }

    /// The ids of the blocks that a capture shares with its site.
    pub(crate) fn shared_blocks(&self, capture: &Capture) -> Result<Arc<[u64]>> {
        self.neighbours.lock().blocks(&self.snapshot, capture)
    }

    /// The shared blocks that only one of two captures of a page has.
    pub(crate) fn template_changes(&self, a: &Capture, b: &Capture) -> Result<Vec<BlockChange>> {
        self.neighbours.lock().changes(&self.snapshot, a, b)
    }

    /// SHA-1 can collide, so where both records state a SHA-256, that must agree too.
    pub fn have_the_same_bytes(&self, a: &Capture, b: &Capture) -> bool {
        let strong = |capture| self.header(capture).ok()?.strong_digest();
        a.digest.is_some() && a.digest == b.digest && strong(a).zip(strong(b)).is_none_or(|(a, b)| a == b)
    }

    /// A name that only captures with the same payload share: its digests if it has a SHA-256, and else its record's place.
    pub fn payload_identity(&self, capture: &Capture) -> String {
        let header = self.header(capture).ok();
        let holder = |header: &Header| self.original(capture, header).ok().flatten().map(|(location, _)| location);
        match (capture.digest, header.as_ref().and_then(Header::strong_digest)) {
            (Some(sha1), Some(sha256)) => format!("{sha1} {sha256}"),
            (sha1, _) => {
                let original = header.filter(|_| capture.kind == RecordType::Revisit).as_ref().and_then(holder);
                format!("{sha1:?} {:?}", original.as_ref().unwrap_or(&capture.location))
            }
        }
    }

    /// Empty if it has none.
    pub fn title(&self, capture: &Capture) -> Result<String> {
        Ok(self.stored_version(capture)?.map(|stored| stored.metadata.title).unwrap_or_default())
    }

    /// Copies a capture's record byte for byte, once it has proved intact.
    pub(crate) fn copy(&self, capture: &Capture, record: &mut impl Write) -> Result<io::Result<u64>> {
        self.copy_from(&capture.location, record)
    }

    /// The same for its rendering. Without one, nothing is written.
    pub(crate) fn copy_rendering(&self, capture: &Capture, record: &mut impl Write) -> Result<io::Result<u64>> {
        capture.applied().map_or(Ok(Ok(0)), |applied| self.copy_from(&applied.location, record))
    }

    pub(crate) fn copy_from(&self, location: &Location, record: &mut impl Write) -> Result<io::Result<u64>> {
        let (mut file, path) = self.folder.read_warc(&location.warc)?;
        let mut members =
            Members::new(file.try_clone().at(&path)?, path.clone(), location.offset..location.offset + 1)?;
        members.next(|_| Ok(())).transpose()?;
        file.seek(io::SeekFrom::Start(location.offset)).at(&path)?;
        Ok(io::copy(&mut io::Read::take(file, members.position() - location.offset), record))
    }
}

fn is_whole(mut payload: impl io::Read) -> bool {
    io::copy(&mut payload, &mut io::sink()).is_ok()
}
