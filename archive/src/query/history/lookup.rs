//! Which of its captures answers for a URL at a date.

use url::Url;
use yearbook_formats::digest::fingerprint;
use yearbook_formats::surt::surt;
use yearbook_formats::time::{Period, Timestamp};
use yearbook_formats::warc::field;

use super::difference::{Difference, difference};
use crate::access::view::View;
use crate::error::Result;
use crate::index::page_history::history_of;
use crate::store::capture::{Capture, CaptureClass, Change};

/// Longer than a crawl takes to follow a redirect, as a rule.
const SAME_VISIT_SECONDS: u64 = 3600;

/// A longer way round is left for the browser to notice.
const MAX_LOOP: usize = 8;

/// Imported captures name no crawl. This is longer than a crawl takes, and shorter than half the month between two.
const SAME_CRAWL_SECONDS: u64 = 14 * 24 * 3600;

/// Only so many of a URL's nearest captures are tested for being of a crawl, since each test reads a record.
const MAX_TESTED: usize = 16;

/// The time that a reader is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// As Wayback clients expect: the last capture within the period, or else the nearest on either side.
    Nearest(Period),
    /// The last conclusive capture by the date's end, or else the first after it.
    On(Period),
    /// The crawl's own capture. If it made none that is conclusive, the page is shown as it stood then.
    In(Crawl),
}

impl When {
    /// Whether a capture is of this time: made by the date, or by the crawl. Any other needs a warning.
    pub fn includes(&self, view: &View, capture: &Capture) -> bool {
        match self {
            Self::Nearest(_) => true,
            Self::On(date) => capture.time <= date.to,
            Self::In(crawl) => crawl.made(view, capture),
        }
    }

    /// The date, or the moment at which the reader entered the crawl.
    pub fn period(&self) -> Period {
        match *self {
            Self::Nearest(period) | Self::On(period) => period,
            Self::In(crawl) => Period::at(crawl.time),
        }
    }

    /// Orders the captures that different URLs have for this time, the best first.
    pub(super) fn rank(&self, view: &View, capture: &Capture) -> (bool, u64) {
        let period = self.period();
        let period = if matches!(self, Self::On(_)) { Period::at(period.to) } else { period };
        (!self.includes(view, capture), period.distance_to(capture.time))
    }
}

/// The crawl that made some capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crawl {
    /// Of that capture.
    pub time: Timestamp,
    /// A fingerprint of the crawl's id. `None` for another program's crawl, which is known only by its time.
    pub id: Option<u32>,
}

impl Crawl {
    /// It reads the capture's record.
    pub fn of(view: &View, capture: &Capture) -> Self {
        let header = view.records().header(capture).ok();
        let id = header.and_then(|header| header.fields.bytes(field::CRAWL).map(Self::fingerprint));
        Self { time: capture.time, id }
    }

    /// What stands for a crawl's id in [`id`](Self::id).
    pub fn fingerprint(id: &[u8]) -> u32 {
        fingerprint(&[id]) as u32
    }

    fn made(&self, view: &View, capture: &Capture) -> bool {
        match self.id {
            Some(_) => Self::of(view, capture).id == self.id,
            None => capture.time.0.abs_diff(self.time.0) <= SAME_CRAWL_SECONDS,
        }
    }

    /// When it came to the URL that has these captures, if it did. A retry that succeeded counts instead of a failure.
    fn visit(&self, view: &View, captures: &[Capture]) -> Option<Timestamp> {
        let mut near: Vec<&Capture> = captures.iter().collect();
        near.sort_by_key(|capture| capture.time.0.abs_diff(self.time.0));
        let mut own = near.into_iter().take(MAX_TESTED).filter(|capture| self.made(view, capture)).peekable();
        let first = own.peek()?.time;
        let is_a_retry = |time: Timestamp| self.id.is_some() || time.0.abs_diff(first.0) <= SAME_VISIT_SECONDS;
        Some(own.find(|capture| capture.is_conclusive() && is_a_retry(capture.time)).map_or(first, |good| good.time))
    }
}

/// Which captures are better than a nearer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// None but a whole answer. The capture of a URL's very second is given even if it leads nowhere.
    Nearest,
    /// For a page: those that show what stood there, unless another is of the very second that was asked for.
    Conclusive,
    /// For what a page loads: those that are no error.
    Success,
}

/// What a URL said at some time.
#[derive(Clone, Debug)]
pub struct StateAt {
    /// The last at or before that time.
    pub capture: Capture,
    /// The conclusive capture that came next.
    pub next: Option<Capture>,
    /// What a reader would find to differ in the next, if there is one.
    pub next_difference: Difference,
    /// Whether any capture came later, if only one that is corrupt or otherwise inconclusive.
    pub has_a_later: bool,
}

impl StateAt {
    /// A sentence that says whether the next capture differs.
    pub fn sequel(&self) -> String {
        let Some(next) = &self.next else {
            return if self.has_a_later { "No later capture gives a clear answer." } else { "It is the last capture." }
                .into();
        };
        let comparison = match next.change_since(&self.capture) {
            _ if self.next_difference == Difference::Content => "differs",
            _ if self.next_difference != Difference::None => "has the same main content",
            Change::Changed | Change::SameText if next.class() == CaptureClass::Content => "has the same text",
            _ => "is the same",
        };
        format!("The next, of {}, {comparison}.", next.time.readable())
    }
}

/// The last capture of a URL within a period, or else the nearest to it.
pub fn nearest(view: &View, url: &Url, period: Period, preference: Preference) -> Result<Option<Capture>> {
    // No rule below prefers another to this one, so the rest of a long history need not be read.
    if let Some(good) = view.index().only_nearest(url, period)?.filter(Capture::has_served) {
        return Ok(Some(good));
    }
    let is_named = |capture: &Capture| period == Period::at(capture.time) && capture.digest.is_some();
    if preference == Preference::Nearest
        && period.from == period.to
        && let Some(named) = view.history(url)?.into_iter().rfind(is_named)
    {
        return Ok(Some(soundest(view, named, &view.history(url)?)));
    }
    best(view, url, When::Nearest(period), preference)
}

/// The capture to replay for a URL. The preference applies only to [`When::Nearest`].
pub(super) fn choose(view: &View, url: &Url, when: When, preference: Preference) -> Result<Option<Capture>> {
    match when {
        When::Nearest(period) => nearest(view, url, period, preference),
        _ => best(view, url, when, preference),
    }
}

/// A redirect that leads back round to the URL, as a check for cookies does, is never the best.
fn best(view: &View, url: &Url, when: When, preference: Preference) -> Result<Option<Capture>> {
    let mut captures = candidates(view, url)?;
    captures.retain(|capture| !capture.redirects_to_itself());
    while let Some(best) = best_of(view, &captures, when, preference).cloned() {
        if !leads_round(view, &best, &surt(url), when, preference)? {
            return Ok(Some(soundest(view, best, &captures)));
        }
        captures.retain(|other| other.redirect != best.redirect);
    }
    Ok(None)
}

fn leads_round(view: &View, start: &Capture, key: &str, when: When, preference: Preference) -> Result<bool> {
    let mut at = Some(start.clone());
    for _ in 0..MAX_LOOP {
        let Some(target) = at.and_then(|capture| redirect_target(view, &capture)) else { break };
        if surt(&target) == key {
            return Ok(true);
        }
        at = best_of(view, &candidates(view, &target)?, when, preference).cloned();
    }
    Ok(false)
}

/// Of one page's history, the capture that stood at a time.
pub(crate) fn last_conclusive(history: &[Capture], time: Timestamp) -> Option<&Capture> {
    history.iter().rfind(|capture| capture.time <= time && capture.is_conclusive())
}

/// What a URL said then: its last capture at or before `time`, and a conclusive one if there is any.
pub fn as_of(view: &View, url: &Url, time: Timestamp) -> Result<Option<StateAt>> {
    let captures = candidates(view, url)?;
    let (before, after) = captures.split_at(captures.partition_point(|capture| capture.time <= time));
    let Some(capture) = last_conclusive(before, time).or(before.last()).cloned() else {
        return Ok(None);
    };
    let capture = soundest(view, capture, before);
    let next = after.iter().find(|next| next.is_conclusive()).cloned();
    let next_difference =
        next.as_ref().map_or(Ok(Difference::None), |next| difference(view.records(), &capture, next))?;
    Ok(Some(StateAt {
        has_a_later: captures.last().is_some_and(|last| last.time > capture.time),
        capture,
        next,
        next_difference,
    }))
}

/// The capture of the very second that is named, whatever it holds, or else what the URL said at the date's end.
pub fn capture_at(view: &View, url: &Url, date: Period) -> Result<Option<Capture>> {
    let history = view.history(url)?;
    match history.iter().rfind(|capture| date == Period::at(capture.time) && capture.digest.is_some()) {
        None => Ok(as_of(view, url, date.to)?.map(|said| said.capture)),
        Some(named) => Ok(Some(soundest(view, named.clone(), &history))),
    }
}

/// A record that was damaged on the disk gives way to a copy of it that came in later.
fn soundest(view: &View, chosen: Capture, captures: &[Capture]) -> Capture {
    let is_a_copy = |other: &&Capture| {
        (other.time, &other.url, other.digest) == (chosen.time, &chosen.url, chosen.digest)
            && other.location != chosen.location
    };
    let mut copies = captures.iter().filter(is_a_copy).peekable();
    let is_damaged = copies.peek().is_some() && !view.records().can_read(&chosen);
    copies.find(|copy| is_damaged && view.records().can_read(copy)).cloned().unwrap_or_else(|| chosen.clone())
}

/// What a URL said then, and what each URL that it redirected to said. Empty if it had not been captured.
pub fn followed(view: &View, url: &Url, time: Timestamp) -> Result<Vec<StateAt>> {
    let mut way = Vec::from_iter(as_of(view, url, time)?);
    while way.len() <= MAX_LOOP
        && let Some((redirect, target)) =
            way.last().and_then(|last| Some((last.capture.time, redirect_target(view, &last.capture)?)))
    {
        // A crawl comes to the target a little after the redirect, which may be a little after `time`.
        let is_of_the_same_crawl = |next: &Capture| {
            next.time.0.abs_diff(redirect.0) <= SAME_VISIT_SECONDS && time.0.abs_diff(redirect.0) <= SAME_VISIT_SECONDS
        };
        let then = nearest(view, &target, Period::at(redirect), Preference::Conclusive)?.filter(is_of_the_same_crawl);
        match as_of(view, &target, then.map_or(time, |then| then.time.max(time)))? {
            Some(said) if way.iter().all(|earlier| earlier.capture.location != said.capture.location) => way.push(said),
            _ => break,
        }
    }
    Ok(way)
}

/// The moment at which a crawl that was at `other` at `time` came to `url`. `None` if there was no such crawl, or it
/// did not come there.
pub fn in_the_same_crawl(view: &View, url: &Url, other: &Url, time: Timestamp) -> Result<Option<Timestamp>> {
    let visited = nearest(view, other, Period::at(time), Preference::Nearest)?;
    let Some(visited) = visited.filter(|capture| capture.time.0.abs_diff(time.0) <= SAME_VISIT_SECONDS) else {
        return Ok(None);
    };
    Ok(Crawl::of(view, &visited).visit(view, &candidates(view, url)?))
}

/// Whether a capture is the one that a reader gets who asks for its URL on a date.
pub fn stands_on(view: &View, capture: &Capture, date: Period) -> Result<bool> {
    let Ok(url) = Url::parse(&capture.url) else { return Ok(false) };
    let stood = choose(view, &url, When::On(date), Preference::Conclusive)?;
    Ok(capture.time <= date.to && stood.is_some_and(|stood| stood.location == capture.location))
}

pub(super) fn candidates(view: &View, url: &Url) -> Result<Vec<Capture>> {
    Ok(history_of(url.as_str(), view.captures(url)?))
}

/// Where a redirect leads.
pub fn redirect_target(view: &View, capture: &Capture) -> Option<Url> {
    capture
        .is_redirect()
        .then(|| view.records().open(capture).ok())??
        .head
        .redirect_target(&Url::parse(&capture.url).ok()?)
}

/// The same for showing. A takedown covers the name of a URL too.
pub fn named_target(view: &View, capture: &Capture) -> Option<Url> {
    redirect_target(view, capture).filter(|target| !view.hides(target, capture.time))
}

fn best_of<'a>(view: &View, captures: &'a [Capture], when: When, preference: Preference) -> Option<&'a Capture> {
    let end = match when {
        When::Nearest(period) => return nearest_of(captures, period, preference),
        When::On(date) => date.to,
        When::In(crawl) => crawl.visit(view, captures).unwrap_or(crawl.time),
    };
    let rank = |capture: &&Capture| (!capture.is_conclusive(), capture.time > end, capture.time.0.abs_diff(end.0));
    captures.iter().rev().min_by_key(rank)
}

fn nearest_of(captures: &[Capture], period: Period, preference: Preference) -> Option<&Capture> {
    let is_worse = |capture: &Capture| match preference {
        Preference::Nearest => matches!(capture.status, 206 | 304),
        Preference::Conclusive => !capture.is_conclusive() && period != Period::at(capture.time),
        Preference::Success => !capture.is_conclusive() || capture.status >= 400,
    };
    captures.iter().rev().min_by_key(|capture| (is_worse(capture), period.distance_to(capture.time)))
}
