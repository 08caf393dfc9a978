//! What a crawl's browser needs: the captures that were just made, and a record for what a page then showed.
//!
//! A rendering is a `conversion` record that names its capture's URL and time. It comes later, and perhaps in another
//! file, so it is indexed by itself and is joined to its capture when a history is read.

use std::sync::LazyLock;

use quick_xml::escape::{escape, unescape};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Recorder;
use super::entry::is_public;
use super::exchange::write_rendering;
use crate::payload::Stored;
use crate::restate::digest_label;
use crate::warc::{Header, field};
use crate::{At, Capture, Location, Message, Reader, Result, Sha1, Timestamp, View};

const PRELOAD: &str = "<link rel=preload as=fetch href=\"";

/// The URLs that a rendering says that its page loaded.
pub(super) fn loaded_by(rendering: &[u8]) -> Vec<Url> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{PRELOAD}([^\"]*)\">")).expect("the pattern is valid"));
    let url = |link: regex::bytes::Captures<'_>| unescape(str::from_utf8(&link[1]).ok()?).ok()?.parse().ok();
    LINK.captures_iter(rendering).filter_map(url).collect()
}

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
        let digest = header.fields.get(field::PAYLOAD_DIGEST).and_then(|label| Sha1::from_label(&label));
        // While that cannot be told, nothing is shown, and a rendering of hidden data is hidden afterwards.
        let is_hidden = self.archive.view(Reader::Staff).and_then(|view| view.would_hide(url, time, digest));
        Some((Reopened { is_hidden: is_hidden.unwrap_or(false), is_public: is_public(&header), header }, message))
    }

    /// Whether a takedown names a URL now.
    pub fn is_taken_down(&self, url: &Url) -> bool {
        self.archive.rules().is_ok_and(|rules| rules.hides(url, Timestamp::now()))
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

    /// `html` is what the page's DOM came to be. The URLs that it `loaded` are noted after it, for exports and
    /// takedowns. Tells how many bytes that added to the WARC.
    pub fn record_rendering<'a>(
        &self,
        capture: &Reopened,
        html: String,
        loaded: impl Iterator<Item = &'a Url>,
    ) -> Result<u64> {
        let links: String = loaded.map(|url| format!("{PRELOAD}{}\">", escape(url.as_str()))).collect();
        self.write(&capture.header, Some(&(html + &links)))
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
