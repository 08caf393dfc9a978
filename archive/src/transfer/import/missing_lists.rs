//! Works out what an imported screenshot may show, where its crawler did not list what the page loaded. It errs towards
//! too much, since the list decides which takedowns reach the screenshot.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use url::Url;
use yearbook_extract::markup::{Base, Content, MAX_SOURCE_BYTES, Role, walk_css, walk_html};
use yearbook_formats::media::Format;
use yearbook_formats::time::Timestamp;
use yearbook_formats::warc::Header;

use crate::error::Result;
use crate::index::unfiltered::Unfiltered;
use crate::index::visits::Visit;
use crate::store::capture::Capture;
use crate::store::payload::Message;

/// A response can be recorded this long after the screenshot that shows it.
const SLACK_SECONDS: i64 = 30;
/// No page loads more, so style sheets and frames that name more are not followed.
const MAX_FOLLOWED: usize = 3000;

type UrlsByTime = BTreeMap<Timestamp, Vec<Url>>;

pub struct MissingLists<'a> {
    view: &'a Unfiltered,
    /// By WARC, its captures that are no pages. Each is read when it is first needed.
    resources: BTreeMap<String, UrlsByTime>,
}

impl<'a> MissingLists<'a> {
    pub fn new(view: &'a Unfiltered) -> Self {
        Self { view, resources: BTreeMap::new() }
    }

    /// For a visit with a screenshot and no list: the header of its first response, and what the page may have loaded.
    pub fn for_visit(&mut self, visit: &Visit, url: &Url, page: &Capture) -> Result<Option<(Header, BTreeSet<Url>)>> {
        let last_shot = visit.notes.iter().rfind(|note| note.kind.is_a_screenshot());
        let Some(shot) = last_shot.filter(|_| visit.lists.is_empty()) else { return Ok(None) };
        let (mut loaded, mut unread) = (BTreeSet::new(), self.embeds_of(url, page));
        // What scripts asked for was captured while the page was open.
        let open = page.time..=Timestamp(shot.time.max(page.time).0 + SLACK_SECONDS);
        unread.extend(self.resources_in(&page.location.warc)?.range(open).flat_map(|(_, urls)| urls).cloned());
        while let Some(url) = unread.pop() {
            if loaded.insert(url.clone()) && loaded.len() <= MAX_FOLLOWED {
                unread.extend(visit.given(self.view, &url)?.iter().flat_map(|given| self.embeds_of(&url, given)));
            }
        }
        let first = visit.given(self.view, &visit.route[0])?.filter(|_| !loaded.is_empty());
        Ok(first.and_then(|first| self.view.records.header(&first).ok()).map(|header| (header, loaded)))
    }

    /// What a page or a style sheet names.
    fn embeds_of(&self, url: &Url, capture: &Capture) -> Vec<Url> {
        let (is_css, mut embeds) = (Format::named(&capture.media_type) == Some(Format::Css), Vec::new());
        let mut note = |url: &Url, role| {
            embeds.extend(
                (!matches!(role, Role::Link | Role::ForMachines | Role::Form | Role::Base)).then(|| url.clone()),
            );
            None
        };
        if (is_css || capture.is_page())
            && let Ok(Message { head, payload }) = self.view.records.open(capture)
            && let Ok(content) = Content::open(&head, payload)
        {
            match is_css {
                true => drop(walk_css(&content.into_text(MAX_SOURCE_BYTES), &Base::new(url), &mut note)),
                false => drop(walk_html(content, url, &mut note, &mut io::sink())),
            }
        }
        embeds
    }

    fn resources_in(&mut self, warc: &str) -> Result<&UrlsByTime> {
        if !self.resources.contains_key(warc) {
            let mut urls = UrlsByTime::new();
            for found in self.view.index().scan_keys(vec![String::new()]) {
                let (_, capture) = found?;
                if *capture.location.warc == *warc && !capture.is_page() && !capture.is_redirect() {
                    urls.entry(capture.time).or_default().extend(capture.url.parse::<Url>());
                }
            }
            self.resources.insert(warc.into(), urls);
        }
        Ok(&self.resources[warc])
    }
}
