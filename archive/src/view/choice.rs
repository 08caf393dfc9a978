//! Which of its captures answers for a URL at a date.

use url::{Position, Url};

use super::{Standing, View};
use crate::digest::fingerprint;
use crate::{Capture, Change, Period, Result, Timestamp, surt};

/// Longer than a crawl takes, and shorter than the month between two.
const SAME_ERA_SECONDS: u64 = 14 * 24 * 3600;

/// Longer than a crawl takes to follow a redirect, as a rule.
const SAME_VISIT_SECONDS: u64 = 3600;

/// A longer way round is left for the browser to notice.
const MAX_LOOP: usize = 8;

/// Which captures are better than a nearer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// None but a whole answer. The capture of a URL's very second is given even if it leads nowhere.
    Nearest,
    /// For a page: those that tell what stood there, unless another is of the very second that was asked for.
    Conclusive,
    /// For what a page loads: those that are no error.
    Success,
}

/// What a URL said at some time.
#[derive(Clone, Debug)]
pub struct Statement {
    pub capture: Capture,
    /// The conclusive capture that came next.
    pub next: Option<Capture>,
    pub next_says_the_same: bool,
    /// Whether any capture came later, if only one that is corrupt or otherwise inconclusive.
    pub has_a_later: bool,
}

impl Statement {
    /// A sentence that tells whether the next capture differs.
    pub fn sequel(&self) -> String {
        let Some(next) = &self.next else {
            return if self.has_a_later { "No later capture gives a clear answer." } else { "It is the last capture." }
                .into();
        };
        let comparison = match next.change_since(&self.capture) {
            _ if !self.next_says_the_same => "differs",
            Change::Changed | Change::SameText if next.standing() == Standing::Content => "has the same text",
            _ => "is the same",
        };
        format!("The next, of {}, {comparison}.", next.time.readable())
    }
}

impl View {
    /// The capture to replay for a URL and a date: the last one within the date's period, or else the nearest to it.
    /// A redirect that leads back round to the URL, as a check for cookies does, is never the one.
    pub fn nearest(&self, url: &Url, period: Period, preference: Preference) -> Result<Option<Capture>> {
        // No rule below prefers another to this one, so the rest of a long history need not be read.
        if let Some(good) = self.only_nearest(url, period)?.filter(Capture::has_served) {
            return Ok(Some(good));
        }
        let is_named = |capture: &Capture| period == Period::at(capture.time) && capture.digest.is_some();
        if preference == Preference::Nearest
            && period.from == period.to
            && let Some(named) = self.history(url)?.into_iter().rfind(is_named)
        {
            return Ok(Some(self.soundest(named, &self.history(url)?)));
        }
        let mut captures = self.candidates(url)?;
        captures.retain(|capture| !capture.redirects_to_itself());
        while let Some(best) = best_of(&captures, period, preference).cloned() {
            if !self.leads_round(&best, &surt(url), period, preference)? {
                return Ok(Some(self.soundest(best, &captures)));
            }
            captures.retain(|other| other.redirect != best.redirect);
        }
        Ok(None)
    }

    fn leads_round(&self, start: &Capture, key: &str, period: Period, preference: Preference) -> Result<bool> {
        let mut at = Some(start.clone());
        for _ in 0..MAX_LOOP {
            let Some(target) = at.and_then(|capture| self.redirect_target(&capture)) else { break };
            if surt(&target) == key {
                return Ok(true);
            }
            at = best_of(&self.candidates(&target)?, period, preference).cloned();
        }
        Ok(false)
    }

    /// What a URL said then: its last capture at or before `time`, and a conclusive one if there is any.
    pub fn as_of(&self, url: &Url, time: Timestamp) -> Result<Option<Statement>> {
        let captures = self.candidates(url)?;
        let (before, after) = captures.split_at(captures.partition_point(|capture| capture.time <= time));
        let Some(capture) = before.iter().rfind(|capture| capture.is_conclusive()).or(before.last()).cloned() else {
            return Ok(None);
        };
        let capture = self.soundest(capture, before);
        let next = after.iter().find(|next| next.is_conclusive()).cloned();
        let next_says_the_same = next.as_ref().map_or(Ok(false), |next| self.say_the_same(&capture, next))?;
        Ok(Some(Statement {
            has_a_later: captures.last().is_some_and(|last| last.time > capture.time),
            capture,
            next,
            next_says_the_same,
        }))
    }

    /// The capture of the very second that is named, whatever it holds, or else what the URL said at the date's end.
    pub fn at(&self, url: &Url, date: Period) -> Result<Option<Capture>> {
        let history = self.history(url)?;
        match history.iter().rfind(|capture| date == Period::at(capture.time) && capture.digest.is_some()) {
            None => Ok(self.as_of(url, date.to)?.map(|said| said.capture)),
            Some(named) => Ok(Some(self.soundest(named.clone(), &history))),
        }
    }

    /// A record that was damaged on the disk gives way to a copy of it that came in later.
    fn soundest(&self, chosen: Capture, captures: &[Capture]) -> Capture {
        let is_a_copy = |other: &&Capture| {
            (other.time, &other.url, other.digest) == (chosen.time, &chosen.url, chosen.digest)
                && other.location != chosen.location
        };
        let mut copies = captures.iter().filter(is_a_copy).peekable();
        let is_damaged = copies.peek().is_some() && !self.can_read(&chosen);
        copies.find(|copy| is_damaged && self.can_read(copy)).cloned().unwrap_or_else(|| chosen.clone())
    }

    /// What a URL said then, and what each URL that it redirected to said. Empty if it had not been captured.
    pub fn followed(&self, url: &Url, time: Timestamp) -> Result<Vec<Statement>> {
        let mut way = Vec::from_iter(self.as_of(url, time)?);
        while way.len() <= MAX_LOOP
            && let Some((redirect, target)) =
                way.last().and_then(|last| Some((last.capture.time, self.redirect_target(&last.capture)?)))
        {
            // A crawl comes to the target a little after the redirect, which may be a little after `time`.
            let is_of_the_same_crawl = |next: &Capture| {
                next.time.0.abs_diff(redirect.0) <= SAME_VISIT_SECONDS
                    && time.0.abs_diff(redirect.0) <= SAME_VISIT_SECONDS
            };
            let then =
                self.nearest(&target, Period::at(redirect), Preference::Conclusive)?.filter(is_of_the_same_crawl);
            match self.as_of(&target, then.map_or(time, |then| then.time.max(time)))? {
                Some(said) if way.iter().all(|earlier| earlier.capture.location != said.capture.location) => {
                    way.push(said)
                }
                _ => break,
            }
        }
        Ok(way)
    }

    /// The last capture that had content, and was whole.
    pub fn last_good(&self, url: &Url) -> Result<Option<Capture>> {
        let is_good = |capture: &Capture| capture.is_conclusive() && capture.standing() == Standing::Content;
        Ok(self.candidates(url)?.into_iter().rfind(is_good))
    }

    fn candidates(&self, url: &Url) -> Result<Vec<Capture>> {
        Ok(answering(url, self.captures(url)?))
    }

    /// Where a redirect leads.
    pub fn redirect_target(&self, capture: &Capture) -> Option<Url> {
        capture.is_redirect().then(|| self.open(capture).ok())??.head.redirect_target(&Url::parse(&capture.url).ok()?)
    }

    /// The same for showing. A takedown covers the name of a URL too.
    pub fn named_target(&self, capture: &Capture) -> Option<Url> {
        self.redirect_target(capture).filter(|target| !self.hides(target, capture.time))
    }
}

/// Of the captures of a key, those that can answer for a URL, oldest first.
///
/// A redirect to another spelling of the same key gives way to the page that it leads to, or replay would loop.
/// Of the rest, those with the very same path and query win, since `/Plan` and `/plan` may be two pages.
/// Other schemes and `www` stay in, since a site that moved to https is still the same site.
pub(super) fn answering(url: &Url, mut all: Vec<Capture>) -> Vec<Capture> {
    all.retain(|capture| capture.digest.is_some());
    let (looping, mut captures): (Vec<_>, Vec<_>) = all.iter().cloned().partition(Capture::redirects_to_itself);
    let is_exact = |capture: &Capture| *capture.url == *url.as_str();
    let exact: Vec<&Capture> = all.iter().filter(|capture| is_exact(capture)).collect();
    let exact_near = |time: Timestamp| {
        let after = exact.partition_point(|own| own.time < time);
        exact[after.saturating_sub(1)..exact.len().min(after + 1)].iter().min_by_key(|own| own.time.0.abs_diff(time.0))
    };
    let targets: Vec<u64> = looping.iter().filter_map(|capture| Some(capture.redirect?.target)).collect();
    let answers = |capture: &Capture| match exact_near(capture.time) {
        _ if is_exact(capture) => true,
        // At that time the URL led to another spelling, which was therefore the same page.
        Some(own) if own.redirects_to_itself() => {
            same_path(url, &capture.url) || targets.contains(&fingerprint(&[capture.url.as_bytes()]))
        }
        // What answered under another scheme or host at the same time as the URL itself may have been another site.
        Some(own) if own.time.0.abs_diff(capture.time.0) <= SAME_ERA_SECONDS => false,
        _ => same_path(url, &capture.url),
    };
    if captures.iter().any(answers) {
        captures.retain(answers);
    }
    if captures.is_empty() { looping } else { captures }
}

fn best_of(captures: &[Capture], period: Period, preference: Preference) -> Option<&Capture> {
    let is_worse = |capture: &Capture| match preference {
        Preference::Nearest => matches!(capture.status, 206 | 304),
        Preference::Conclusive => !capture.is_conclusive() && period != Period::at(capture.time),
        Preference::Success => !capture.is_conclusive() || capture.status >= 400,
    };
    captures.iter().rev().min_by_key(|capture| (is_worse(capture), period.distance_to(capture.time)))
}

fn same_path(url: &Url, other: &str) -> bool {
    other.splitn(4, '/').nth(3) == url[Position::BeforePath..Position::AfterQuery].strip_prefix('/')
}
