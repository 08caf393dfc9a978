//! A WARC that stands alone: a revisit stays one only if its payload is in the file before it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Seek, Write};
use std::sync::Arc;

use url::Url;
use yearbook_formats::digest::{Sha1, Sha256};
use yearbook_formats::time::{Period, Timestamp};
use yearbook_formats::warc::field;

use super::{ExportError, Selection, Watcher};
use crate::access::screenshots::Screenshots;
use crate::access::view::View;
use crate::index::materialise::{self, Pointer, digest_label};
use crate::index::posts::SentPost;
use crate::query::resources::gather_resources;
use crate::store::capture::{Capture, Location, RecordType};
use crate::store::exchange::write_warcinfo;
use crate::store::transcripts::Revision;

/// So many payloads are remembered. One that comes again after that is only written again.
const MAX_REMEMBERED: usize = 100_000;
pub const FILE_NAME: &str = "data.warc.gz";

/// A capture as it stands in the new file.
pub struct Written {
    pub capture: Capture,
    /// As its record states it.
    pub digest: String,
    /// It is there for a page's sake, and so is not listed as a page.
    pub is_resource: bool,
    pub sent: Option<SentPost>,
}

struct Writer<'a> {
    view: &'a View,
    out: &'a mut dyn Write,
    length: u64,
    originals: HashMap<(Sha1, Option<Sha256>), (Pointer, String)>,
    /// The payloads whose transcripts are written.
    transcribed: HashSet<Sha1>,
    /// Those of the last page, whose captures come one after the other.
    screenshots: Option<(Arc<str>, Screenshots<'a>)>,
    watcher: Watcher<'a>,
    written: &'a mut dyn FnMut(Written) -> Result<(), ExportError>,
}

pub fn write(
    view: &View,
    selection: &Selection,
    with_resources: bool,
    out: &mut dyn Write,
    watcher: Watcher<'_>,
    written: &mut dyn FnMut(Written) -> Result<(), ExportError>,
) -> Result<(), ExportError> {
    let mut opening = Vec::new();
    write_warcinfo(FILE_NAME, Timestamp::now(), &mut opening)?;
    out.write_all(&opening)?;
    let mut writer = Writer {
        view,
        out,
        length: opening.len() as u64,
        originals: HashMap::new(),
        transcribed: HashSet::new(),
        screenshots: None,
        watcher,
        written,
    };
    let mut resources = HashMap::new();
    if with_resources {
        let mut note = |_: &Url, found: Option<&Capture>| {
            found.is_some_and(|found| resources.insert(found.location.clone(), found.clone()).is_none())
        };
        selection.each(view, &mut |page| Ok(gather_resources(view, &page, Period::at(page.time), 0, &mut note)?))?;
    }
    selection.each(view, &mut |capture| {
        resources.remove(&capture.location);
        writer.add(capture, false)
    })?;
    let mut resources: Vec<Capture> = resources.into_values().collect();
    resources.sort_by(|a, b| a.order().cmp(&b.order()));
    resources.into_iter().try_for_each(|capture| writer.add(capture, true))
}

impl Writer<'_> {
    fn add(&mut self, capture: Capture, is_resource: bool) -> Result<(), ExportError> {
        // A record is made apart, so that one which proves damaged leaves nothing behind.
        let mut record = tempfile::SpooledTempFile::new_in(1 << 20, self.view.records().spool());
        let sent = self.view.records().sent_post(&capture);
        let made = match &sent {
            Some(sent) => self.make_post(&capture, sent, &mut record),
            None => self.make(&capture, &mut record).and_then(|made| Ok((made, record.stream_position()?))),
        };
        let ((kind, digest), length) = match made {
            Ok(made) => made,
            Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error.into()),
            Err(error) => return Ok((self.watcher)(&capture, Some(error.to_string()))?),
        };
        record.rewind()?;
        let location = Location { warc: FILE_NAME.into(), offset: self.length };
        self.length += io::copy(&mut record, self.out)?;
        let mut rendering = Vec::new();
        let error = self.view.records().copy_rendering(&capture, &mut rendering).err();
        let error = self.copy_screenshots(&capture, &mut rendering).err().or(error);
        let mut error = error.map(|error| format!("what it showed in a browser: {error}"));
        match self.transcript(&capture) {
            Ok(transcript) => rendering.extend(transcript),
            Err(cause) => error = Some(format!("its text from OCR: {cause}")),
        }
        self.out.write_all(&rendering)?;
        self.length += rendering.len() as u64;
        (self.watcher)(&capture, error)?;
        (self.written)(Written { capture: Capture { kind, location, length, ..capture }, digest, is_resource, sent })
    }

    /// The record of what OCR has read in a capture's payload. Empty if there is none, or the file has it already.
    fn transcript(&mut self, capture: &Capture) -> io::Result<Vec<u8>> {
        let (records, mut record) = (self.view.records(), Vec::new());
        if capture.transcript != Revision::UNREAD
            && capture.digest.is_some_and(|digest| self.transcribed.insert(digest))
        {
            let stored = records.transcript(capture).map_err(io::Error::other)?;
            let stored = stored.ok_or_else(|| io::Error::other("its record is damaged or missing"))?;
            materialise::transcript_for(records, capture, &stored.location, &mut record)?;
        }
        Ok(record)
    }

    fn copy_screenshots(&mut self, capture: &Capture, out: &mut impl Write) -> crate::error::Result<()> {
        self.screenshots.take_if(|(url, _)| *url != capture.url);
        if self.screenshots.is_none()
            && let Some(url) = capture.url.parse().ok().filter(|_| capture.is_page())
        {
            self.screenshots = Some((capture.url.clone(), self.view.screenshots(&url)?));
        }
        self.screenshots.as_ref().map_or(Ok(()), |(_, screenshots)| screenshots.copy(capture, out))
    }

    /// Returns what kind of record it wrote, and the digest that it states.
    fn make(&mut self, capture: &Capture, record: &mut impl Write) -> io::Result<(RecordType, String)> {
        // If rewritten, it would get digests that agree. A response keeps its own, which reveal the damage.
        if capture.corrupt && capture.kind == RecordType::Revisit {
            return Err(io::Error::other("its original does not match its digest"));
        }
        let header = materialise::header_of(self.view.records(), capture)?;
        let payload = capture.digest.map(|digest| (digest, header.strong_digest()));
        let (kind, digest) = match (capture.kind, payload.and_then(|payload| self.originals.get(&payload))) {
            (RecordType::Revisit, Some((original, digest))) => {
                return materialise::pointing_at(self.view.records(), capture, Some(original), record)
                    .map(|()| (RecordType::Revisit, digest.clone()));
            }
            (kind, _) if kind == RecordType::Revisit || capture.is_joined() => (
                materialise::as_response(self.view.records(), capture, record).map(|()| RecordType::Response)?,
                digest_label(capture),
            ),
            (kind, _) => {
                self.view.records().copy(capture, record).map_err(io::Error::other)??;
                (kind, header.fields.get(field::PAYLOAD_DIGEST).map_or_else(|| digest_label(capture), String::from))
            }
        };
        if self.originals.len() == MAX_REMEMBERED {
            self.originals.clear();
        }
        let is_original = kind == RecordType::Response && capture.size > 0 && !capture.truncated && !capture.corrupt;
        self.originals.extend(
            payload.filter(|_| is_original).map(|payload| (payload, (Pointer::to(&header, &digest), digest.clone()))),
        );
        Ok((kind, digest))
    }

    /// The same for a POST, with the length of the response that its request follows. It is never an original.
    fn make_post(
        &self,
        capture: &Capture,
        sent: &SentPost,
        records: impl Write + Seek,
    ) -> io::Result<((RecordType, String), u64)> {
        if capture.corrupt {
            return Err(io::Error::other("it does not match its digest"));
        }
        let length = materialise::as_exchange(self.view.records(), capture, sent, records)?;
        Ok(((RecordType::Response, digest_label(capture)), length))
    }
}
