//! Which page some [notes](crate::store::notes) show, and what that page loaded.
//!
//! Browsertrix names a note after the URL that it asked for, dates it a little after the response, and may put it in
//! another file. So this is worked out when it is needed, from whatever has come in. Screenshots, imported texts,
//! takedowns and erasures all go by it.

use url::Url;
use yearbook_formats::http::post;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};

use super::notes::Note;
use super::unfiltered::Unfiltered;
use crate::error::{At, Result};
use crate::store::capture::{Capture, Location, Obstacle};
use crate::store::notes::{Loaded, NoteKind, read_list};

/// A browser does not stay longer on one page.
const VISIT_SECONDS: i64 = 15 * 60;
/// A crawl stores a URL once, however many pages load it or lead to it, and at most so long before or after them.
pub const SAME_CRAWL_SECONDS: u64 = 2 * 24 * 3600;
/// A browser follows no more.
const MAX_REDIRECTS: usize = 20;

/// One stay of a browser on a page.
pub struct Visit {
    /// The URL that was asked for, and then each that it was redirected to.
    pub route: Vec<Url>,
    /// When it began.
    pub time: Timestamp,
    /// The capture at the end of the route, if the archive has it and it is a page.
    pub page: Option<Capture>,
    /// Oldest first.
    pub notes: Vec<Note>,
    /// The notes that list what it loaded.
    pub lists: Vec<Location>,
}

impl Visit {
    /// All that are named after a URL, oldest first.
    pub fn all(view: &Unfiltered, url: &Url) -> Result<Vec<Self>> {
        let notes = view.snapshot.notes(url)?;
        let history = if notes.is_empty() { Vec::new() } else { responses(view, url)? };
        let (mut visits, mut last_response) = (Vec::<Self>::new(), None);
        for note in &notes {
            let is_recent = |time: Timestamp| (0..=VISIT_SECONDS).contains(&(note.time.0 - time.0));
            let response = history.iter().rfind(|capture| is_recent(capture.time));
            let location = response.map(|response| &response.location);
            let goes_on = |last: &&mut Self| {
                last.notes.last().is_some_and(|last| is_recent(last.time))
                    && (location.is_none() || location == last_response)
            };
            match visits.last_mut().filter(goes_on) {
                Some(last) => last.notes.push(note.clone()),
                None => {
                    visits.push(Self::starting_with(view, url, note, response)?);
                    last_response = location;
                }
            }
        }
        let is_a_list = |note: &&Note| note.kind == NoteKind::PageInfo;
        for visit in &mut visits {
            // The list is written last, so a page that loads itself again has it with its second capture.
            let end = visit.notes.last().map_or(visit.time, |last| last.time).0;
            let next = notes.iter().filter(is_a_list).find(|list| (end..=end + VISIT_SECONDS).contains(&list.time.0));
            let own: Vec<&Note> = visit.notes.iter().filter(is_a_list).collect();
            let lists = if own.is_empty() { Vec::from_iter(next) } else { own };
            visit.lists = lists.into_iter().map(|list| list.location.clone()).collect();
        }
        Ok(visits)
    }

    fn starting_with(view: &Unfiltered, url: &Url, note: &Note, response: Option<&Capture>) -> Result<Self> {
        let (mut route, mut capture) = (vec![url.clone()], response.cloned());
        while let Some(redirect) = capture.take_if(|capture| capture.is_redirect())
            && route.len() <= MAX_REDIRECTS
            && let Some(target) = target_of(view, &redirect)
        {
            let distance = |capture: &Capture| capture.time.0.abs_diff(note.time.0);
            let near = responses(view, &target)?.into_iter().rev().filter(|own| distance(own) <= SAME_CRAWL_SECONDS);
            capture = near.min_by_key(|capture| (capture.time > note.time, distance(capture)));
            route.push(target);
        }
        let (time, page) =
            (response.map_or(note.time, |own| own.time), capture.filter(|page| page.has_served() && page.is_page()));
        Ok(Self { route, time, page, notes: vec![note.clone()], lists: Vec::new() })
    }

    /// What its lists name, apart from its route. It is an error if one cannot be read.
    pub fn loaded(&self, view: &Unfiltered) -> Result<Vec<Loaded>> {
        let (route, mut loaded): (Vec<String>, _) = (self.route.iter().map(surt).collect(), Vec::new());
        for list in &self.lists {
            loaded.extend(read_list(view.records.stored(list)?.payload).at(view.folder.sealed_path(&list.warc))?);
        }
        loaded.retain(|loaded| !route.contains(&surt(&loaded.url)));
        Ok(loaded)
    }

    /// The capture of a URL that the page is taken to have been given: the nearest in time.
    pub fn given(&self, view: &Unfiltered, url: &Url) -> Result<Option<Capture>> {
        if let Some(only) = view.index().only_nearest(url, Period::at(self.time))? {
            return Ok(Some(only));
        }
        let mut captures = view.index().captures(url)?;
        // Another program may have listed a POST with part of its body or none, and a sign-in stays under its real URL.
        if captures.is_empty() {
            let target = post::target(url).unwrap_or_else(|| url.clone());
            captures = [view.snapshot.posts_to(&target)?, view.index().captures(&target)?].concat();
        }
        Ok(captures.into_iter().min_by_key(|own| own.time.0.abs_diff(self.time.0)))
    }
}

fn responses(view: &Unfiltered, url: &Url) -> Result<Vec<Capture>> {
    let mut history = view.index().history(url)?;
    history.retain(|capture| capture.obstacle != Some(Obstacle::OtherMethod) && capture.status != 206);
    Ok(history)
}

fn target_of(view: &Unfiltered, redirect: &Capture) -> Option<Url> {
    let own = view.records.stored(&redirect.location).ok()?.head;
    own.or_else(|| Some(view.records.open(redirect).ok()?.head))?.redirect_target(&redirect.url.parse().ok()?)
}
