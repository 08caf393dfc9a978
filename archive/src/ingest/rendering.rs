//! What a crawl's browser needs: the captures that were just made, and a record for what a page then showed.
//!
//! A rendering is a `conversion` record that names its capture's URL and time. It comes later, and perhaps in another
//! file, so it is indexed by itself and is joined to its capture when a history is read.

use serde::{Deserialize, Serialize};
use url::Url;

use super::Recorder;
use super::entry::is_public;
use super::exchange::write_rendering;
use crate::payload::Stored;
use crate::restate::digest_label;
use crate::warc::{Header, field};
use crate::{At, Capture, Location, Message, Result, Timestamp, View};

/// Where a capture stands, by which it can be read before it is indexed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub(super) record: Location,
    /// The same, unless it is a revisit.
    pub(super) original: Location,
}

/// A capture without its payload.
pub struct Reopened {
    header: Header,
    is_hidden: bool,
    pub is_public: bool,
}

impl Reopened {
    /// Whether all who may see this page may see the other capture, whose words could become the page's.
    pub fn may_show(&self, other: &Self) -> bool {
        (other.is_public || !self.is_public) && (self.is_hidden || !other.is_hidden)
    }
}

impl Recorder {
    /// The capture at a place or, if an erasure has moved that, the URL's last in the index.
    pub fn reopen(&self, url: &Url, place: Option<&Place>) -> Option<(Reopened, Message)> {
        let folder = &self.archive.folder;
        let at_its_place = || {
            let (own, original) =
                (Stored::open(folder, &place?.record).ok()?, Stored::open(folder, &place?.original).ok()?);
            Some((own.header, Message { head: own.head.or(original.head)?, payload: original.payload }))
        };
        let in_the_index = || {
            let view = View::of_everything(&self.archive);
            let last = view.history(url).ok()?.pop()?;
            view.header(&last).ok().zip(view.open(&last).ok())
        };
        let (header, message) = at_its_place().or_else(in_the_index)?;
        let time = header.date(field::DATE).filter(|&time| !self.refuses(url, time))?;
        Some((
            Reopened { is_hidden: self.archive.rules().hides(url, time), is_public: is_public(&header), header },
            message,
        ))
    }

    /// Whether the last page that a URL served before a time has a rendering.
    pub fn was_rendered(&self, url: &Url, before: Timestamp) -> Result<bool> {
        Ok(self.last_rendered(url, before)?.is_some())
    }

    fn last_rendered(&self, url: &Url, before: Timestamp) -> Result<Option<Capture>> {
        let history = View::of_everything(&self.archive).history(url)?;
        Ok(history
            .into_iter()
            .rfind(|capture| capture.time < before && capture.has_served())
            .filter(Capture::is_rendered))
    }

    /// `html` is what the page's DOM came to be. Tells how many bytes that added to the WARC.
    pub fn record_rendering(&self, capture: &Reopened, html: &str) -> Result<u64> {
        self.write(&capture.header, Some(html))
    }

    /// Makes a capture inconclusive, if its bytes are those of the last one and only that one's rendering had words to tell.
    pub fn record_failed_rendering(&self, Reopened { header, .. }: &Reopened) -> Result<()> {
        let last = super::capture_of(header).map(|(url, time)| self.last_rendered(&url, time)).transpose()?.flatten();
        let is_the_same = last
            .is_some_and(|last| header.fields.get(field::PAYLOAD_DIGEST).is_some_and(|own| own == digest_label(&last)));
        if is_the_same { self.write(header, None).map(drop) } else { Ok(()) }
    }

    fn write(&self, capture: &Header, html: Option<&str>) -> Result<u64> {
        let _under_way = self.archive.recording.read();
        if super::capture_of(capture).is_none_or(|(url, time)| self.refuses(&url, time)) {
            return Ok(0);
        }
        let mut record = Vec::new();
        write_rendering(capture, html, &mut record).at(self.archive.folder.spool())?;
        self.append(&mut self.archive.writing.lock(), record.as_slice()).map(|_| record.len() as u64)
    }
}
