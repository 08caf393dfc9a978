//! Keeps what a page looked like, when that has changed.

use std::collections::BTreeSet;

use url::Url;
pub use yearbook_extract::pictures::difference;

use super::{Recording, Reopened};
pub use crate::access::screenshots::Shot;
use crate::access::view::Reader;
use crate::error::Result;
use crate::store::notes::NoteKind;
use crate::store::subject::capture_of;

/// A page looks different if more than this share of its window does. It is about one word of a heading.
const NOTICEABLE: f32 = 0.001;

impl Recording {
    /// Keeps a JPEG of a capture's window. `loaded` is all that the page was given, so that a takedown or an erasure of
    /// any of it reaches the screenshot. Returns how many bytes that added to the WARC.
    ///
    /// A [`Shot::Capture`] is not kept if it looks like the one that would stand for the capture without it.
    pub fn record_screenshot<'a>(
        &self,
        capture: &Reopened,
        shot: Shot,
        jpeg: &[u8],
        loaded: impl Iterator<Item = &'a Url>,
    ) -> Result<u64> {
        let is_unchanged =
            |last: Vec<u8>| last == jpeg || difference(&last, jpeg).is_some_and(|share| share <= NOTICEABLE);
        let kind = match shot {
            Shot::Capture if self.last_screenshot(capture).is_some_and(is_unchanged) => return Ok(0),
            Shot::Capture => NoteKind::View,
            Shot::Replay => NoteKind::ReplayView,
        };
        let loaded = Vec::from_iter(loaded.collect::<BTreeSet<_>>());
        self.store.recorder.record_screenshot(&self.session, &capture.header, kind, jpeg, &loaded)
    }

    /// `None` if it cannot be read, or is hidden from some who may see this capture.
    fn last_screenshot(&self, capture: &Reopened) -> Option<Vec<u8>> {
        let (url, time) = capture_of(&capture.header)?;
        let view = self.views.of(if capture.is_public { Reader::Public } else { Reader::Staff }).ok()?;
        let last = view.screenshots(&url).ok()?.standing(time, Shot::Capture).ok()??;
        view.read_screenshot(&last).ok()
    }
}
