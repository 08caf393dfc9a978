//! Which captures are one page's, when several spellings of a URL share a key. Spans, and so search, go by the same
//! rules as histories, changes, reports and replay.
//!
//! Spellings that differ in the scheme, `www` or a last slash are one page, and so are any two of which one has redirected
//! to the other. The exception is a time at which both were answering by themselves, since they may then be two sites.

use std::collections::BTreeMap;

use yearbook_formats::digest::fingerprint;
use yearbook_formats::time::Timestamp;

use crate::store::capture::{Capture, CaptureClass};

/// Two spellings that are both online are captured by one crawl within this time.
pub const SAME_CRAWL_SECONDS: i64 = 2 * 24 * 3600;

/// The captures of one exact URL.
struct Spelling<'a> {
    url: &'a str,
    /// Without its redirects to other spellings.
    responses: Vec<OwnResponse<'a>>,
    /// The fingerprints of the spellings that it has redirected to, each with when it began to.
    targets: BTreeMap<u64, Timestamp>,
}

#[derive(Clone, Copy)]
struct OwnResponse<'a> {
    capture: &'a Capture,
    /// When its spelling first answered by itself.
    since: Timestamp,
    /// The next conclusive capture of its spelling is a redirect to another.
    is_last_before_a_move: bool,
}

impl<'a> Spelling<'a> {
    fn all_of(captures: &'a [Capture]) -> Vec<Self> {
        let mut by_url = BTreeMap::<&str, Vec<&Capture>>::new();
        captures.iter().for_each(|capture| by_url.entry(&capture.url).or_default().push(capture));
        by_url.into_iter().map(|(url, captures)| Self::new(url, &captures)).collect()
    }

    fn new(url: &'a str, captures: &[&'a Capture]) -> Self {
        let first = captures.iter().find(|capture| capture.is_conclusive() && !capture.redirects_to_itself());
        let (mut responses, mut targets, mut has_moved) = (Vec::new(), BTreeMap::new(), false);
        for &capture in captures.iter().rev() {
            if let Some(redirect) = capture.redirect.filter(|redirect| redirect.loops) {
                targets.insert(redirect.target, capture.time);
                has_moved = true;
                continue;
            }
            responses.push(OwnResponse {
                capture,
                since: first.unwrap_or(&capture).time,
                is_last_before_a_move: has_moved,
            });
            has_moved &= !capture.is_conclusive();
        }
        Self { url, responses, targets }
    }

    fn leads_to(&self, other: &Self) -> bool {
        self.leads_since(other).is_some()
    }

    fn leads_since(&self, other: &Self) -> Option<Timestamp> {
        self.targets.get(&fingerprint(&[other.url.as_bytes()])).copied()
    }
}

impl OwnResponse<'_> {
    /// Whether two spellings were online side by side, as opposed to one having taken over from the other.
    fn is_concurrent_with(self, other: Self) -> bool {
        let (earlier, later) = if self.capture.order() < other.capture.order() { (self, other) } else { (other, self) };
        !(earlier.is_last_before_a_move && later.since >= earlier.capture.time)
    }

    fn has_content(self) -> bool {
        self.capture.is_conclusive() && self.capture.class() == CaptureClass::Content
    }
}

/// Of the captures of a key, which are in order, those that are the history of the page at `url`.
///
/// A redirect to another spelling gives way to the page that it leads to. It stays only if there is nothing else.
pub fn history_of(url: &str, mut all: Vec<Capture>) -> Vec<Capture> {
    all.retain(|capture| capture.digest.is_some());
    if has_one_spelling(&all) {
        return all;
    }
    let spellings = Spelling::all_of(&all);
    let alike: Vec<&Spelling<'_>> = spellings.iter().filter(|own| bare_path(own.url) == bare_path(url)).collect();
    let is_related = |own: &&Spelling<'_>| {
        alike.iter().any(|other| other.url == own.url || other.leads_to(own) || own.leads_to(other))
    };
    let mut related: Vec<&Spelling<'_>> = spellings.iter().filter(is_related).collect();
    // `/Plan` and `/plan` may be two pages, so one stands for the other only if it has no answer itself.
    if related.iter().all(|own| own.responses.is_empty()) {
        related = spellings.iter().collect();
    }
    let target_since = |own: &Spelling<'_>| {
        related.iter().filter(|other| other.url != own.url).filter_map(|other| other.leads_since(own)).min()
    };
    let mut ranked = related.clone();
    ranked.sort_by_cached_key(|own| {
        (own.url != url, target_since(own).is_none(), path(own.url) != path(url), !own.url.starts_with("https:"))
    });

    let mut history: Vec<OwnResponse<'_>> = Vec::new();
    for (rank, spelling) in ranked.into_iter().enumerate() {
        let alone = |response: &&OwnResponse<'_>| {
            !near(&history, response.capture.time).any(|other| response.is_concurrent_with(other))
        };
        let (content, rest): (Vec<OwnResponse<'_>>, Vec<_>) =
            spelling.responses.iter().filter(alone).partition(|own| own.has_content());
        insert(&mut history, content);
        // An error under a spelling that the page does not use, such as that of a broken link, says nothing of the page.
        let is_in_use = |response: &OwnResponse<'_>| {
            let before = &history[..history.partition_point(|other| other.capture.order() < response.capture.order())];
            before.iter().rfind(|other| other.has_content()).is_none_or(|last| *last.capture.url == *spelling.url)
        };
        let moved_at = target_since(spelling);
        let is_moved_to =
            |own: &OwnResponse<'_>| moved_at.is_some_and(|time| time.0 <= own.capture.time.0 + SAME_CRAWL_SECONDS);
        let rest = rest.into_iter().filter(|own| rank == 0 || is_moved_to(own) || is_in_use(own)).collect();
        insert(&mut history, rest);
    }
    if history.is_empty() { all } else { history.into_iter().map(|response| response.capture.clone()).collect() }
}

/// The histories of the pages that share a key. `/Plan` and `/plan` may be two, and a page that has moved to https
/// or gained a last slash is one.
pub fn pages_of(mut captures: Vec<Capture>) -> Vec<Vec<Capture>> {
    captures.retain(|capture| capture.digest.is_some());
    if has_one_spelling(&captures) {
        return Vec::from_iter(Some(captures).filter(|captures| !captures.is_empty()));
    }
    // For each path, the spelling that has most lately had content.
    let mut by_use: Vec<&Capture> = captures.iter().collect();
    by_use.sort_by_key(|capture| capture.has_served());
    let urls: BTreeMap<_, _> = by_use.into_iter().map(|capture| (path(&capture.url), &capture.url)).collect();
    let mut histories: Vec<Vec<Capture>> = urls.into_values().map(|url| history_of(url, captures.clone())).collect();
    histories.sort_by_key(|history| std::cmp::Reverse(history.len()));
    let mut pages: Vec<Vec<Capture>> = Vec::new();
    for history in histories {
        let is_new = |last: &Capture| pages.iter().flatten().all(|other| other.location != last.location);
        if history.last().is_some_and(is_new) {
            pages.push(history);
        }
    }
    pages
}

/// Whether they are all of one URL, which has never redirected to another spelling of itself.
pub fn has_one_spelling(captures: &[Capture]) -> bool {
    captures.iter().all(|capture| capture.url == captures[0].url && !capture.redirects_to_itself())
}

/// The conclusive ones that the same crawl could have made.
fn near<'a>(history: &[OwnResponse<'a>], time: Timestamp) -> impl Iterator<Item = OwnResponse<'a>> {
    let start = history.partition_point(|other| other.capture.time.0 < time.0 - SAME_CRAWL_SECONDS);
    let within = history[start..].iter().take_while(move |other| other.capture.time.0 <= time.0 + SAME_CRAWL_SECONDS);
    within.filter(|other| other.capture.is_conclusive()).copied()
}

fn insert<'a>(history: &mut Vec<OwnResponse<'a>>, more: Vec<OwnResponse<'a>>) {
    history.extend(more);
    history.sort_by_key(|response| response.capture.order());
}

/// With the query.
fn path(url: &str) -> &str {
    url.splitn(4, '/').nth(3).unwrap_or_default()
}

/// The path without a last slash, and the query.
fn bare_path(url: &str) -> (&str, &str) {
    let (path, query) = path(url).split_once('?').unwrap_or((path(url), ""));
    (path.strip_suffix('/').unwrap_or(path), query)
}
