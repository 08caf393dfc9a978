//! A WARC that stands alone: a revisit stays one only if its payload is in the file before it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Seek, Write};

use url::Url;

use super::{ExportError, Selection, Watcher};
use crate::ingest::write_warcinfo;
use crate::markup::{self, Base, Content, Format, MAX_SOURCE_BYTES, Role};
use crate::restate::{self, Pointer, digest_label};
use crate::warc::{Members, field};
use crate::{At, Capture, Kind, Location, Message, Period, Preference, Sha1, Sha256, View};

/// So many payloads are remembered. One that comes again after that is only written again.
const MAX_REMEMBERED: usize = 100_000;
/// A frame's style sheet may import another, which names a font.
const MAX_DEPTH: usize = 5;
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
        selection.each(view, &mut |page| Ok(gather(view, &page, Period::at(page.time), 0, &mut resources)?))?;
    }
    selection.each(view, &mut |capture| {
        resources.remove(&capture.location);
        writer.add(capture, false)
    })?;
    let mut resources: Vec<Capture> = resources.into_values().collect();
    resources.sort_by(|a, b| a.order().cmp(&b.order()));
    resources.into_iter().try_for_each(|capture| writer.add(capture, true))
}

/// Adds the captures that replay would load for a page at a time.
fn gather(
    view: &View,
    capture: &Capture,
    time: Period,
    depth: usize,
    found: &mut HashMap<Location, Capture>,
) -> crate::Result<()> {
    for url in needs(view, capture, depth > 0).into_iter().filter(|_| depth < MAX_DEPTH) {
        if let Some(resource) = view.nearest(&url, time, Preference::Success)?
            && found.insert(resource.location.clone(), resource.clone()).is_none()
        {
            gather(view, &resource, time, depth + 1, found)?;
        }
    }
    Ok(())
}

fn needs(view: &View, capture: &Capture, is_resource: bool) -> HashSet<Url> {
    let mut urls: HashSet<Url> = is_resource.then(|| view.redirect_target(capture)).flatten().into_iter().collect();
    let format = if capture.is_page() { Some(Format::Html) } else { Format::named(&capture.media_type) };
    let mut note = |url: &Url, role| {
        let mut url = url.clone();
        url.set_fragment(None);
        urls.extend((!matches!(role, Role::Link | Role::Form | Role::Base)).then_some(url));
        None
    };
    // What cannot be read is told of when it is written.
    if matches!(format, Some(Format::Html | Format::Svg | Format::Css))
        && let (Ok(url), Ok(Message { head, payload })) = (capture.url.parse(), view.open(capture))
        && let Ok(content) = Content::open(&head, payload)
    {
        match format {
            Some(Format::Css) => {
                drop(markup::walk_css(&content.into_text(MAX_SOURCE_BYTES), &Base::new(&url), &mut note))
            }
            _ => drop(markup::walk_html(content, &url, &mut note, &mut io::sink())),
        }
    }
    urls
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
        (self.watcher)(&capture, None)?;
        (self.written)(Written { capture: Capture { kind, location, length, ..capture }, digest, is_resource })
    }

    /// Tells what kind of record it wrote, and the digest that it states.
    fn make(&mut self, capture: &Capture, record: &mut impl Write) -> io::Result<(Kind, String)> {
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
                self.copy(capture, record).map_err(io::Error::other)??;
                (kind, header.fields.get(field::PAYLOAD_DIGEST).map_or_else(|| digest_label(capture), String::from))
            }
        };
        if self.originals.len() == MAX_REMEMBERED {
            self.originals.clear();
        }
        let is_original = kind == Kind::Response && capture.size > 0 && !capture.truncated;
        self.originals.extend(
            payload.filter(|_| is_original).map(|payload| (payload, (Pointer::to(&header, &digest), digest.clone()))),
        );
        Ok((kind, digest))
    }

    /// Byte for byte, once it has proved sound.
    fn copy(&self, Capture { location, .. }: &Capture, record: &mut impl Write) -> crate::Result<io::Result<u64>> {
        let (mut file, path) = self.view.folder.read_warc(&location.warc)?;
        let mut members =
            Members::new(file.try_clone().at(&path)?, path.clone(), location.offset..location.offset + 1)?;
        members.next(|_| Ok(())).transpose()?;
        file.seek(io::SeekFrom::Start(location.offset)).at(&path)?;
        Ok(io::copy(&mut io::Read::take(file, members.position() - location.offset), record))
    }
}
