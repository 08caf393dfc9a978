//! What a crawl's browser needs: the captures that were just made, and a record for what a page then showed.
//!
//! A rendering is a `conversion` record that names its capture's URL and time. It comes later, and perhaps in another
//! file, so it is indexed by itself and is joined to its capture when a history is read.

use url::Url;
use yearbook_formats::digest::Sha1;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::{Header, field};

use super::Recording;
use crate::access::view::Reader;
use crate::error::Result;
use crate::index::indexer::loaded::list_of_loaded;
use crate::index::materialise::digest_label;
use crate::store::capture::Capture;
use crate::store::payload::{Message, Stored};
use crate::store::recorder::RecordLocations;
use crate::store::subject::{capture_of, is_public};

/// A capture without its payload.
pub struct Reopened {
    pub(super) header: Header,
    /// When it was made.
    pub time: Timestamp,
    /// A takedown covers it.
    pub is_hidden: bool,
    /// It was fetched from a public address, and without credentials.
    pub is_public: bool,
}

impl Reopened {
    /// Whether all who may see this page may see the other capture, whose words could become the page's.
    pub fn may_show(&self, other: &Self) -> bool {
        (other.is_public || !self.is_public) && (self.is_hidden || !other.is_hidden)
    }
}

impl Recording {
    /// The capture at a place or, if an erasure has moved that, the URL's last in the index.
    pub fn reopen(&self, url: &Url, position: Option<&RecordLocations>) -> Option<(Reopened, Message)> {
        let folder = &self.store.folder;
        let last_in_the_index = |is_wanted: &dyn Fn(&Capture) -> bool| {
            let view = self.indexer.unfiltered();
            let last = view.index().history(url).ok()?.into_iter().rfind(is_wanted)?;
            view.records.header(&last).ok().zip(view.records.open(&last).ok())
        };
        let at_its_location = || {
            let (own, original) =
                (Stored::open(folder, &position?.record).ok()?, Stored::open(folder, &position?.original).ok()?);
            // A 304 has no head of its own, and the original's may be another URL's.
            let earlier = || last_in_the_index(&|earlier| earlier.digest == digest_of(&own.header));
            let head = own.head.or_else(|| Some(earlier()?.1.head)).or(original.head)?;
            Some((own.header, Message { head, payload: original.payload }))
        };
        let (header, message) = at_its_location().or_else(|| last_in_the_index(&|_| true))?;
        let time = header.date(field::DATE).filter(|&time| !self.refuses(url, time))?;
        // While that is not known, nothing is shown, and a rendering of hidden data is hidden afterwards.
        let is_hidden = self.views.of(Reader::Staff).and_then(|view| view.would_hide(url, time, digest_of(&header)));
        Some((Reopened { time, is_hidden: is_hidden.unwrap_or(false), is_public: is_public(&header), header }, message))
    }

    /// Whether a takedown names a URL now.
    pub fn is_taken_down(&self, url: &Url) -> bool {
        self.rules.in_force().is_ok_and(|rules| rules.hides(url, Timestamp::now()))
    }

    /// Whether the last page that a URL served before a time has a rendering.
    pub fn was_rendered(&self, url: &Url, before: Timestamp) -> Result<bool> {
        Ok(self.last_rendered(url, before)?.is_some())
    }

    fn last_rendered(&self, url: &Url, before: Timestamp) -> Result<Option<Capture>> {
        let history = self.indexer.unfiltered().index().history(url)?;
        Ok(history
            .into_iter()
            .rfind(|capture| capture.time < before && capture.has_served())
            .filter(Capture::is_rendered))
    }

    /// `html` is what the page's DOM came to be. The URLs that it `loaded` are noted after it, for exports and
    /// takedowns. Returns how many bytes that added to the WARC.
    pub fn record_rendering<'a>(
        &self,
        capture: &Reopened,
        html: String,
        loaded: impl Iterator<Item = &'a Url>,
    ) -> Result<u64> {
        self.store.recorder.record_rendering(&self.session, &capture.header, Some(&(html + &list_of_loaded(loaded))))
    }

    /// Makes a capture inconclusive, if its bytes are those of the last one and only that one's rendering had words that showed it.
    pub fn record_failed_rendering(&self, Reopened { header, .. }: &Reopened) -> Result<()> {
        let last = capture_of(header).map(|(url, time)| self.last_rendered(&url, time)).transpose()?.flatten();
        let is_the_same = last
            .is_some_and(|last| header.fields.get(field::PAYLOAD_DIGEST).is_some_and(|own| own == digest_label(&last)));
        if is_the_same { self.store.recorder.record_rendering(&self.session, header, None).map(drop) } else { Ok(()) }
    }
}

fn digest_of(record: &Header) -> Option<Sha1> {
    Sha1::from_label(&record.fields.get(field::PAYLOAD_DIGEST)?)
}
