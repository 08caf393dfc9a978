//! Captures that only send the reader elsewhere, and the content that the page had before them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};
use yearbook_extract::markup::{self, Base, Content, Element, Role, Visitor};
use yearbook_formats::surt::{parse_typed_url, surt};
use yearbook_formats::time::{Period, Timestamp};

use super::lookup::{as_of, candidates, redirect_target};
use crate::access::view::View;
use crate::error::Result;
use crate::store::capture::{Capture, CaptureClass};
use crate::store::payload::Message;

/// A `meta` refresh stands in the head, so only this much of a page is read.
const HEAD_BYTES: u64 = 32 << 10;
/// A page that stays longer than this is there to be read. Its refresh ends a session or turns a slide.
const MAX_STUB_SECONDS: u32 = 15;
/// More forwards in a row than this are taken for a loop.
const MAX_FORWARDS: usize = 8;

/// Each replayed page is examined, and one without this word need not be parsed for that.
static REFRESH: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)refresh").expect("the pattern is valid"));

/// A refresh in one of these applies only to a browser that lacks the feature.
static FALLBACKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<no(script|frames)\b.*?(</no(script|frames)|\z)").expect("the pattern is valid")
});

/// The last capture that had content of its own. For a URL that never had any, it is that of the URL it forwards to.
pub fn last_content(view: &View, url: &Url) -> Result<Option<Capture>> {
    let mut url = url.clone();
    for _ in 0..MAX_FORWARDS {
        if let Some(content) = content_by(view, &url, Period::ALWAYS.to)? {
            return Ok(Some(content));
        }
        let last = as_of(view, &url, Period::ALWAYS.to)?;
        let Some(target) = last.and_then(|last| forward_target(view, &last.capture)) else { break };
        url = target;
    }
    Ok(None)
}

/// If a capture forwards to this archive, which is at `origins`, the last content that its page had before.
pub fn retired_content(view: &View, capture: &Capture, origins: &[Url]) -> Result<Option<Capture>> {
    match Url::parse(&capture.url) {
        Ok(url) if leads_to_the_archive(view, capture, origins) => content_by(view, &url, capture.time),
        _ => Ok(None),
    }
}

/// The last capture at or before `time` that is whole, has content, and is no stub that forwards the reader.
fn content_by(view: &View, url: &Url, time: Timestamp) -> Result<Option<Capture>> {
    // A stub may have been captured for years, and is read once.
    let mut seen = HashSet::new();
    Ok(candidates(view, url)?.into_iter().rfind(|capture| {
        let has_content = capture.time <= time && capture.is_conclusive() && capture.class() == CaptureClass::Content;
        has_content && seen.insert(capture.digest) && refresh_target(view, capture).is_none()
    }))
}

/// Whether a capture forwards to one of `origins`, or to its own URL in an archive. The second finds this archive under
/// a name that it no longer has.
fn leads_to_the_archive(view: &View, capture: &Capture, origins: &[Url]) -> bool {
    let (Some(target), Ok(own)) = (forward_target(view, capture), Url::parse(&capture.url)) else { return false };
    let authority = |url: &Url| url[Position::BeforeHost..Position::AfterPort].to_owned();
    let path = &target[Position::BeforePath..Position::AfterQuery];
    let after_date = |rest| str::split_once(rest, '/').map(|(_, url)| url);
    let wayback = path.strip_prefix("/web/");
    let mut named = [path.strip_prefix("/last/"), wayback, wayback.and_then(after_date)].into_iter().flatten();
    authority(&target) != authority(&own)
        && (origins.iter().any(|origin| authority(origin) == authority(&target))
            || named.any(|named| parse_typed_url(named).is_some_and(|named| surt(&named) == surt(&own))))
}

fn forward_target(view: &View, capture: &Capture) -> Option<Url> {
    redirect_target(view, capture).or_else(|| refresh_target(view, capture))
}

/// The other page to which a `Refresh` header or a `meta` refresh soon takes the reader.
fn refresh_target(view: &View, capture: &Capture) -> Option<Url> {
    let url = Url::parse(&capture.url).ok().filter(|_| capture.is_success() && capture.is_page())?;
    let Message { head, payload } = view.records().open(capture).ok()?;
    let (base, mut refresh) = (Base::new(&url), Refresh(None));
    if let Some(value) = head.fields.get("Refresh") {
        refresh.read(&value, &base);
    }
    let start = Content::open(&head, payload).ok()?.into_text(HEAD_BYTES);
    if REFRESH.is_match(&start) {
        markup::walk_fragment(&FALLBACKS.replace_all(&start, ""), &base, &mut refresh);
    }
    refresh.0.filter(|target| surt(target) != surt(&url))
}

/// Finds the target of the first prompt refresh.
struct Refresh(Option<Url>);

impl Refresh {
    fn read(&mut self, value: &str, base: &Base) {
        let seconds = value.trim_start().split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        if self.0.is_none() && seconds.parse().is_ok_and(|seconds: u32| seconds <= MAX_STUB_SECONDS) {
            markup::walk_refresh(value, base, &mut |url: &Url, _: Role| {
                self.0 = Some(url.clone());
                None
            });
        }
    }
}

impl Visitor for Refresh {
    fn url(&mut self, _: &Url, _: Role) -> Option<String> {
        None
    }

    fn element(&mut self, element: &mut Element<'_>, base: &Base) {
        if element.name() == "meta"
            && element.get("http-equiv").is_some_and(|name| name.trim().eq_ignore_ascii_case("refresh"))
            && let Some(value) = element.get("content")
        {
            self.read(&value, base);
        }
    }
}
