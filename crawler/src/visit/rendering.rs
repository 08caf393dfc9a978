//! What is done with a page's final DOM: it is read as the page was, and recorded if it says more.

use std::collections::BTreeSet;

use url::Url;
use yearbook_archive::recording::Reopened;
use yearbook_archive::store::payload::Message;
use yearbook_archive::store::recorder::RecordLocations;
use yearbook_formats::digest::Digester;
use yearbook_formats::http::Head;

use super::Visitor;
use crate::discover::novelty::Freshness;
use crate::discover::{Discovery, Link};
use crate::error::Result;
use crate::model::candidate::Candidate;

/// Words that scripts add count as content from 25% of the page's own. Less is usually a menu or a cookie notice.
const OWN_WORDS_FOR_ONE_ADDED: usize = 4;

/// An application that has drawn no more than this has only a frame, or a notice that it is loading.
const FEW_WORDS: usize = 12;

/// A page to open in the browser.
pub struct CapturedPage {
    pub candidate: Candidate,
    pub place: Option<RecordLocations>,
    /// Its last capture has a rendering, and without one it would seem to have changed.
    pub was_rendered: bool,
}

/// What a page did in the browser.
#[derive(Default)]
pub struct Shown {
    pub html: String,
    pub needed: BTreeSet<Url>,
    pub has_posted: bool,
    /// Why it was read before its end.
    pub stopped: Option<String>,
}

pub struct Rendering {
    /// Why some of its content is probably missing.
    pub shortfall: Option<String>,
    pub links: Vec<Link>,
    pub freshness: Freshness,
    /// It has words that the parser would have missed, and that are more than a menu or a notice on every page.
    pub says_more: bool,
    /// Added to the WARC.
    pub bytes: u64,
}

impl Visitor {
    pub fn keep_rendering(
        &self,
        page: &CapturedPage,
        capture: &Reopened,
        source: Message,
        Shown { html, needed, has_posted, stopped }: Shown,
    ) -> Result<Rendering> {
        let (candidate, mut digester) = (&page.candidate, Digester::default());
        let parsed = Discovery::of(candidate, &source.head, source.payload);
        let shown = Discovery::of(candidate, &Head::implied(Some("text/html; charset=utf-8")), html.as_bytes());
        digester.update(html.as_bytes());
        // The page's own words have been judged already, so what is fresh now is the scripts'.
        let news = self.novelty.judge(&candidate.url, &shown, digester.finish().sha1);
        let added = shown.prose.words_beyond(&parsed.prose);
        let freshness = if news.has_many_new_figures() { Freshness::Fresh } else { news.freshness };
        let says_more = added > 0
            && (freshness == Freshness::Fresh
                || parsed.is_a_shell()
                || OWN_WORDS_FOR_ONE_ADDED * added >= parsed.prose.words());
        let is_starved = has_posted && parsed.is_a_shell() && added <= FEW_WORDS;
        let shortfall =
            stopped.or(is_starved.then(|| "it stays empty, and asks for data by POST, which is not sent".into()));
        let loaded = needed.iter().filter(|url| **url != candidate.url);
        let bytes =
            if says_more || page.was_rendered { self.recorder.record_rendering(capture, html, loaded)? } else { 0 };
        Ok(Rendering { shortfall, links: shown.links, freshness, says_more, bytes })
    }
}
