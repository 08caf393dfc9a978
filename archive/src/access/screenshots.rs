//! The screenshots that a reader may see: those of a capture that they may see, together with all that it loaded.

use std::io::{Read, Write};

use url::Url;
use yearbook_extract::pictures::MAX_PICTURE_BYTES;
use yearbook_formats::surt::surt;
use yearbook_formats::time::Timestamp;

use super::view::View;
use crate::error::{At, Result};
use crate::index::capture_key;
use crate::index::captures::CaptureFilter;
use crate::index::notes::Note;
use crate::index::visits::Visit;
use crate::store::capture::{Capture, Location};
use crate::store::notes::{NoteKind, copy_list};

/// A home page can be the target of every URL that its site has lost. Only so many are asked what led to them.
const MAX_FOLLOWED_BACK: usize = 100;

/// What a screenshot is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shot {
    /// The page as the crawl's browser saw it.
    Capture,
    /// The page as the archive replayed it afterwards.
    Replay,
}

/// A screenshot that a view has given.
#[derive(Clone, Debug)]
pub struct Screenshot {
    /// The capture that it was taken of.
    pub capture: Capture,
    location: Location,
}

impl Screenshot {
    /// Where its record is, which never holds other bytes.
    pub fn location(&self) -> &Location {
        &self.location
    }
}

/// The screenshots of one page. Access to each is decided when it is asked for, since that takes a look-up for every
/// URL that the page loaded.
pub struct Screenshots<'a> {
    view: &'a View,
    /// Those that have a page, in the order of their pages.
    visits: Vec<Visit>,
}

impl View {
    /// The screenshots of a URL in all its spellings.
    pub fn screenshots(&self, url: &Url) -> Result<Screenshots<'_>> {
        let (all, key, mut visits) = (&self.filter.all, surt(url) + " ", Vec::new());
        let named = all.snapshot.urls_with_notes(&key, None)?;
        for url in named.union(&all.snapshot.urls_that_led_to(&key, MAX_FOLLOWED_BACK)?) {
            visits.extend(Visit::all(all, url)?);
        }
        visits.retain(|visit| visit.page.is_some() && visit.route.last().is_some_and(|last| surt(last) + " " == key));
        visits.sort_by_key(|visit| (visit.page.as_ref().map(|page| page.time), visit.time));
        Ok(Screenshots { view: self, visits })
    }

    /// The bytes of a screenshot that this view has given. One that is too large to decode is cut short.
    pub fn read_screenshot(&self, screenshot: &Screenshot) -> Result<Vec<u8>> {
        let (payload, mut bytes) = (self.records().stored(&screenshot.location)?.payload, Vec::new());
        let path = self.filter.all.folder.sealed_path(&screenshot.location.warc);
        payload.take(MAX_PICTURE_BYTES + 1).read_to_end(&mut bytes).at(path).map(|_| bytes)
    }

    /// The capture as this reader sees it, whichever method it answered.
    fn admitted(&self, capture: &Capture) -> Result<Option<Capture>> {
        let Ok(url) = Url::parse(&capture.url) else { return Ok(None) };
        let history = vec![Capture { obstacle: None, ..capture.clone() }];
        Ok(self.with_posts().filter.visible(&capture_key(&url), history)?.pop())
    }

    /// A rendering that is hidden had words from hidden data, and so the screenshot has them too.
    fn admits(&self, visit: &Visit) -> Result<bool> {
        let Some(page) = &visit.page else { return Ok(false) };
        if self.admitted(page)?.is_none_or(|seen| !seen.is_conclusive() || seen.is_rendered() != page.is_rendered()) {
            return Ok(false);
        }
        if !self.filter.may_withhold && !self.filter.has_closed_collections() && self.filter.rules.hides_nothing() {
            return Ok(true);
        }
        let Ok(loaded) = visit.loaded(&self.filter.all) else { return Ok(false) };
        let redirects = &visit.route[..visit.route.len() - 1];
        for url in redirects.iter().chain(loaded.iter().map(|loaded| &loaded.url)) {
            let given = visit.given(&self.filter.all, url)?;
            if self.hides(url, visit.time) || matches!(given.map(|own| self.admitted(&own)).transpose()?, Some(None)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Screenshots<'_> {
    /// The one that stands for the capture of a time. A screenshot is kept only when the page looks different, so that
    /// is the last by then. If it is hidden or erased, no earlier one takes its place. A replay's must be of that very time.
    pub fn standing(&self, time: Timestamp, shot: Shot) -> Result<Option<Screenshot>> {
        let is_it = |visit: &&Visit| {
            visit.page.as_ref().is_some_and(|page| match shot {
                // A list of ours outlives the screenshot that an erasure removes.
                Shot::Capture => page.time <= time && (best(visit, shot).is_some() || has_only_our_list(visit, page)),
                Shot::Replay => page.time == time && best(visit, shot).is_some(),
            })
        };
        self.visits.iter().rfind(is_it).map_or(Ok(None), |visit| self.shown(visit, shot))
    }

    /// Those that the reader may see of the page as it was captured, newest first. `is_wanted` is asked about each
    /// capture's time first, and is given the screenshots that have been chosen so far.
    pub fn choose(&self, is_wanted: impl Fn(Timestamp, &[Screenshot]) -> bool) -> Result<Vec<Screenshot>> {
        let mut chosen = Vec::new();
        for visit in self.visits.iter().rev() {
            if visit.page.as_ref().is_some_and(|page| is_wanted(page.time, &chosen)) {
                chosen.extend(self.shown(visit, Shot::Capture)?);
            }
        }
        Ok(chosen)
    }

    /// Copies the records of a capture's screenshots byte for byte, after the lists of what they show.
    pub(crate) fn copy(&self, capture: &Capture, out: &mut impl Write) -> Result<()> {
        let is_its_own = |visit: &&Visit| visit.page.as_ref().is_some_and(|page| page.location == capture.location);
        for visit in self.visits.iter().filter(is_its_own) {
            let shots = Vec::from_iter(visit.notes.iter().filter(|note| note.kind.is_a_screenshot()));
            if shots.is_empty() || !self.view.admits(visit)? {
                continue;
            }
            let records = self.view.records();
            for location in &visit.lists {
                let list = records.stored(location)?;
                copy_list(&list.header, list.payload, out).at(records.spool())?;
            }
            for shot in shots {
                records.copy_from(&shot.location, out)?.at(records.spool())?;
            }
        }
        Ok(())
    }

    fn shown(&self, visit: &Visit, shot: Shot) -> Result<Option<Screenshot>> {
        let (Some(page), Some(note)) = (&visit.page, best(visit, shot)) else { return Ok(None) };
        Ok(self.view.admits(visit)?.then(|| Screenshot { capture: page.clone(), location: note.location.clone() }))
    }
}

/// Of the kind that is preferred, the last.
fn best(visit: &Visit, shot: Shot) -> Option<&Note> {
    let is_of_it =
        |note: &&Note| note.kind.is_a_screenshot() && (note.kind == NoteKind::ReplayView) == (shot == Shot::Replay);
    visit.notes.iter().rev().filter(is_of_it).min_by_key(|note| note.kind)
}

fn has_only_our_list(visit: &Visit, page: &Capture) -> bool {
    visit.notes.iter().all(|note| note.kind == NoteKind::PageInfo && note.time == page.time)
}
