//! A WARC that stands alone: a revisit stays one only if its payload is in the file before it.

use std::collections::HashMap;
use std::io::{self, Seek, Write};

use url::Url;

use super::{ExportError, Selection, Watcher};
use crate::ingest::write_warcinfo;
use crate::restate::{self, Pointer, digest_label};
use crate::warc::{Members, field};
use crate::{At, Capture, Kind, Location, Period, Sha1, Sha256, View};

/// So many payloads are remembered. One that comes again after that is only written again.
const MAX_REMEMBERED: usize = 100_000;
pub const FILE_NAME: &str = "data.warc.gz";

/// A capture as it stands in the new file.
pub struct Written {
    pub capture: Capture,
    /// As its record states it.
    pub digest: String,
    /// It is there for a page's sake, and so does not come in the order of keys.
    pub is_resource: bool,
}

struct Writer<'a> {
    view: &'a View,
    out: &'a mut dyn Write,
    length: u64,
    originals: HashMap<(Sha1, Option<Sha256>), (Pointer, String)>,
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
    write_warcinfo(FILE_NAME, &mut opening)?;
    out.write_all(&opening)?;
    let mut writer = Writer { view, out, length: opening.len() as u64, originals: HashMap::new(), watcher, written };
    let mut resources = HashMap::new();
    if with_resources {
        let mut note = |_: &Url, found: Option<&Capture>| {
            found.is_some_and(|found| resources.insert(found.location.clone(), found.clone()).is_none())
        };
        selection.each(view, &mut |page| Ok(view.gather_resources(&page, Period::at(page.time), 0, &mut note)?))?;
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
        let mut record = tempfile::SpooledTempFile::new_in(1 << 20, self.view.folder.spool());
        let (kind, digest) = match self.make(&capture, &mut record) {
            Ok(made) => made,
            Err(fault) if fault.kind() == io::ErrorKind::StorageFull => return Err(fault.into()),
            Err(fault) => return Ok((self.watcher)(&capture, Some(fault.to_string()))?),
        };
        record.rewind()?;
        let (length, location) =
            (io::copy(&mut record, self.out)?, Location { warc: FILE_NAME.into(), offset: self.length });
        self.length += length;
        let mut rendering = Vec::new();
        let fault = capture.applied().and_then(|applied| self.copy(&applied.location, &mut rendering).err());
        self.out.write_all(&rendering)?;
        self.length += rendering.len() as u64;
        (self.watcher)(&capture, fault.map(|fault| format!("what it showed in a browser: {fault}")))?;
        (self.written)(Written { capture: Capture { kind, location, length, ..capture }, digest, is_resource })
    }

    /// Tells what kind of record it wrote, and the digest that it states.
    fn make(&mut self, capture: &Capture, record: &mut impl Write) -> io::Result<(Kind, String)> {
        // Written anew, it would get digests that agree. A response keeps its own, which tell of it.
        if capture.corrupt && capture.kind == Kind::Revisit {
            return Err(io::Error::other("its original does not match its digest"));
        }
        let header = self.view.header(capture).map_err(io::Error::other)?;
        let payload = capture.digest.map(|digest| (digest, header.strong_digest()));
        let (kind, digest) = match (capture.kind, payload.and_then(|payload| self.originals.get(&payload))) {
            (Kind::Revisit, Some((original, digest))) => {
                return restate::pointing_at(self.view, capture, Some(original), record)
                    .map(|()| (Kind::Revisit, digest.clone()));
            }
            (Kind::Revisit, None) => {
                (restate::as_response(self.view, capture, record).map(|()| Kind::Response)?, digest_label(capture))
            }
            (kind, _) => {
                self.copy(&capture.location, record).map_err(io::Error::other)??;
                (kind, header.fields.get(field::PAYLOAD_DIGEST).map_or_else(|| digest_label(capture), String::from))
            }
        };
        if self.originals.len() == MAX_REMEMBERED {
            self.originals.clear();
        }
        let is_original = kind == Kind::Response && capture.size > 0 && !capture.truncated && !capture.corrupt;
        self.originals.extend(
            payload.filter(|_| is_original).map(|payload| (payload, (Pointer::to(&header, &digest), digest.clone()))),
        );
        Ok((kind, digest))
    }

    /// Byte for byte, once it has proved sound.
    fn copy(&self, location: &Location, record: &mut impl Write) -> crate::Result<io::Result<u64>> {
        let (mut file, path) = self.view.folder.read_warc(&location.warc)?;
        let mut members =
            Members::new(file.try_clone().at(&path)?, path.clone(), location.offset..location.offset + 1)?;
        members.next(|_| Ok(())).transpose()?;
        file.seek(io::SeekFrom::Start(location.offset)).at(&path)?;
        Ok(io::copy(&mut io::Read::take(file, members.position() - location.offset), record))
    }
}
