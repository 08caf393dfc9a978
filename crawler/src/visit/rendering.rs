//! What is done with all that a page showed in the browser: it is read as the page was, and recorded if it says more.

use std::collections::BTreeSet;
use std::io::Read;

use url::Url;
use yearbook_archive::recording::Reopened;
use yearbook_archive::store::payload::Message;
use yearbook_archive::store::recorder::RecordLocations;
use yearbook_extract::markup::MAX_MARKUP_BYTES;
use yearbook_extract::payload::extract;
use yearbook_formats::digest::Digester;
use yearbook_formats::http::Head;

use super::Visitor;
use crate::discover::features::Features;
use crate::discover::novelty::Freshness;
use crate::discover::{Context, Discovery, Link};
use crate::error::Result;
use crate::model::candidate::{Candidate, host_of};

/// An application that has drawn no more than this has only a frame, or a notice that it is loading.
const FEW_WORDS: usize = 12;

/// A page to open in the browser.
pub struct CapturedPage {
    pub candidate: Candidate,
    pub place: Option<RecordLocations>,
    /// Its last capture has a rendering, and without one it would seem to have changed.
    pub was_rendered: bool,
    pub is_first_pass: bool,
}

/// Such a page, as its server sent it.
pub struct Source<'a> {
    pub page: &'a CapturedPage,
    pub capture: Reopened,
    pub needs_a_browser: bool,
    /// As [`Scripting::forms`](crate::discover::scripting::Scripting::forms).
    pub forms: Vec<Vec<String>>,
    head: Head,
    payload: Vec<u8>,
}

pub struct Rendering {
    pub links: Vec<Link>,
    pub freshness: Freshness,
    /// It has words that the parser would have missed, and that are more than a menu or a notice on every page.
    pub says_more: bool,
    /// It needs its scripts, and they have drawn next to nothing.
    pub is_empty: bool,
    /// Added to the WARC.
    pub bytes: u64,
}

impl Visitor {
    /// `None` if its capture cannot be read.
    pub fn source_of<'a>(&self, page: &'a CapturedPage) -> Option<Source<'a>> {
        let (capture, Message { head, payload: stored }) =
            self.recorder.reopen(&page.candidate.url, page.place.as_ref())?;
        let mut payload = Vec::new();
        stored.take(MAX_MARKUP_BYTES).read_to_end(&mut payload).ok()?;
        let parsed = Discovery::of(&Context::new(&page.candidate, &head), &payload[..]);
        let (needs_a_browser, forms) = (parsed.script_profile().needs_a_browser, parsed.scripting.forms());
        Some(Source { page, capture, needs_a_browser, forms, head, payload })
    }

    /// `loaded` has the URLs that the page asked for. `has_our_data` says that a script asked a host in scope for data.
    pub fn keep_rendering(
        &self,
        source: &Source<'_>,
        html: String,
        loaded: &BTreeSet<Url>,
        has_our_data: bool,
    ) -> Result<Rendering> {
        let CapturedPage { candidate, was_rendered, is_first_pass, .. } = source.page;
        let (url, head, mut digester) =
            (&candidate.url, Head::implied(Some("text/html; charset=utf-8")), Digester::default());
        let shown = Discovery::of(&Context::new(candidate, &head), html.as_bytes());
        digester.update(html.as_bytes());
        // The page's own words have been judged already, so what is fresh now is the scripts'.
        let news = self.novelty.judge(url, &Features::of(url, &shown), digester.finish().sha1);
        let freshness = if news.has_many_new_figures() { Freshness::Fresh } else { news.freshness };
        let text = |head, payload: &[u8]| extract(url, head, payload).ok().flatten().unwrap_or_default();
        let (before, after) = (text(&source.head, &source.payload), text(&head, html.as_bytes()));
        let added = self.additions.count(host_of(url), &before, &after, *is_first_pass);
        // Several pages can show the same data. A cookie notice comes with a script, or from its maker's host.
        let is_kept = added.own > 0 || *was_rendered || (added.all > 0 && (source.needs_a_browser || has_our_data));
        // A rendering is stored without the response's headers, which may have named the canonical URL.
        let html = match before.canonical.filter(|_| after.canonical.is_none()) {
            Some(canonical) => {
                format!("{html}<link rel=canonical href=\"{}\">", quick_xml::escape::escape(canonical.as_str()))
            }
            None => html,
        };
        let bytes = if is_kept { self.recorder.record_rendering(&source.capture, html, loaded.iter())? } else { 0 };
        let is_empty = source.needs_a_browser && added.own <= FEW_WORDS;
        Ok(Rendering { links: shown.links, freshness, says_more: added.own > 0, is_empty, bytes })
    }
}
