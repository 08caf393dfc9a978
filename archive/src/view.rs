//! The one way out. Whatever shows archived content or its traces does so through a [`View`].

use std::io;
use std::sync::Arc;

use serde::Serialize;
use url::{Position, Url};

use crate::digest::fingerprint;
use crate::http::Head;
use crate::index::{Snapshot, original_key};
use crate::payload::Stored;
use crate::search::{self, Results, Search};
use crate::{Archive, Capture, Change, DataFolder, Error, Kind, Message, Period, Result, Timestamp, surt};

/// Longer than a crawl takes, and shorter than the month between two.
const SAME_ERA_SECONDS: u64 = 14 * 24 * 3600;

/// Who is reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Someone whom the system lets into the data folder.
    Operator,
    /// Someone on this machine who addressed it as such, and not through a proxy.
    Local,
    Stranger,
}

#[derive(Debug, thiserror::Error)]
#[error("this archive can be read only on the machine that it runs on, at localhost or a loopback address")]
pub struct Denied;

/// The archive as one reader may see it, as of one commit.
#[derive(Clone)]
pub struct View {
    folder: DataFolder,
    snapshot: Arc<Snapshot>,
}

/// What a URL said at some time.
#[derive(Clone, Debug)]
pub struct Statement {
    pub capture: Capture,
    /// The conclusive capture that came next.
    pub next: Option<Capture>,
}

impl Statement {
    /// A sentence that tells whether the next capture differs.
    pub fn sequel(&self) -> String {
        let Some(next) = &self.next else { return "It is the last capture.".into() };
        let comparison = match next.change_since(&self.capture) {
            Change::Unchanged => "is the same",
            Change::SameText => "has the same text",
            _ => "differs",
        };
        format!("The next, of {}, {comparison}.", next.time.readable())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct UrlSummary {
    pub url: Arc<str>,
    pub captures: usize,
    pub first: Timestamp,
    pub last: Timestamp,
}

impl Archive {
    pub fn view(&self, reader: Reader) -> Result<View, Denied> {
        match reader {
            Reader::Operator | Reader::Local => {
                Ok(View { folder: self.folder.clone(), snapshot: self.index.snapshot() })
            }
            Reader::Stranger => Err(Denied),
        }
    }
}

impl View {
    pub fn is_empty(&self) -> bool {
        self.snapshot.segments().next().is_none()
    }

    /// The captures of a URL in all its spellings, oldest first.
    pub fn captures(&self, url: &Url) -> Result<Vec<Capture>> {
        self.snapshot.captures(url)
    }

    /// The first `limit` URLs that start like `prefix`, in the order of their keys.
    pub fn urls_under(&self, prefix: &Url, limit: usize) -> Result<Vec<UrlSummary>> {
        let key = surt(prefix);
        // A key has no last slash, and `/news/` must not take in `/newsletter`.
        let folder = prefix.query().is_none() && prefix.path().ends_with('/') && !key.ends_with('/');
        let endings: &[&str] = if folder { &[" ", "/", "?"] } else { &[""] };
        let mut urls = Vec::new();
        for ending in endings {
            for key in self.snapshot.keys(&format!("{key}{ending}"), limit - urls.len())? {
                if let captures @ [first, ..] = self.snapshot.captures_with_keys([key])?.as_slice() {
                    let last = captures[captures.len() - 1].time;
                    urls.push(UrlSummary { url: first.url.clone(), captures: captures.len(), first: first.time, last });
                }
            }
        }
        Ok(urls)
    }

    /// The first `limit` sites that have a home page in the archive.
    pub fn home_pages(&self, limit: usize) -> Result<Vec<Capture>> {
        let (mut homes, mut from) = (Vec::new(), String::new());
        while homes.len() < limit
            && let Some((host, _)) = self.snapshot.first_key_from(&from)?.as_deref().and_then(|key| key.split_once(')'))
        {
            let captures = self.snapshot.captures_with_keys(self.snapshot.keys(&format!("{host})/ "), usize::MAX)?)?;
            homes.extend(captures.into_iter().rfind(|capture| capture.version.is_some()));
            // The character after the parenthesis, so that the rest of this host is passed.
            from = format!("{host}*");
        }
        Ok(homes)
    }

    /// The capture to replay for a URL and a date: the last one within the date's period, or else the nearest to it.
    pub fn nearest(&self, url: &Url, period: Period) -> Result<Option<Capture>> {
        let mut captures = self.candidates(url)?;
        captures.reverse();
        Ok(captures
            .into_iter()
            .min_by_key(|capture| capture.time.0.abs_diff(capture.time.clamp(period.from, period.to).0)))
    }

    /// What a URL said then: its last capture at or before `time`, and a conclusive one if there is any.
    pub fn as_of(&self, url: &Url, time: Timestamp) -> Result<Option<Statement>> {
        let captures = self.candidates(url)?;
        let (before, after) = captures.split_at(captures.partition_point(|capture| capture.time <= time));
        let capture = before.iter().rfind(|capture| capture.is_conclusive()).or(before.last()).cloned();
        Ok(capture.map(|capture| Statement { capture, next: after.iter().find(|next| next.is_conclusive()).cloned() }))
    }

    /// The captures that can answer for a URL, oldest first.
    ///
    /// A redirect to another spelling of the same key gives way to the page that it leads to, or replay would loop.
    /// Of the rest, those with the very same path and query win, since `/Plan` and `/plan` may be two pages.
    /// Other schemes and `www` stay in, since a site that moved to https is still the same site.
    fn candidates(&self, url: &Url) -> Result<Vec<Capture>> {
        let mut all = self.captures(url)?;
        all.retain(|capture| capture.digest.is_some());
        let (looping, mut captures): (Vec<_>, Vec<_>) = all.iter().cloned().partition(Capture::redirects_to_itself);
        let is_exact = |capture: &Capture| *capture.url == *url.as_str();
        let exact: Vec<&Capture> = all.iter().filter(|capture| is_exact(capture)).collect();
        let exact_near = |time: Timestamp| {
            let after = exact.partition_point(|own| own.time < time);
            exact[after.saturating_sub(1)..exact.len().min(after + 1)]
                .iter()
                .min_by_key(|own| own.time.0.abs_diff(time.0))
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
        Ok(if captures.is_empty() { looping } else { captures })
    }

    /// Where a redirect leads.
    pub fn redirect_target(&self, capture: &Capture) -> Option<Url> {
        self.open(capture).ok().filter(|_| capture.is_redirect())?.head.redirect_target(&Url::parse(&capture.url).ok()?)
    }

    /// The head and payload of a capture. A revisit gives its own head, if it has one, and its original's payload.
    pub fn open(&self, capture: &Capture) -> Result<Message> {
        let missing = || Error::MissingOriginal { url: capture.url.to_string() };
        let own = Stored::open(&self.folder, &capture.location)?;
        let (head, payload) = match (capture.kind, capture.digest) {
            (Kind::Response | Kind::Resource, _) => (own.head, own.payload),
            (Kind::Revisit, None) => return Err(missing()),
            (Kind::Revisit, Some(_)) if capture.size == 0 => (own.head, Box::new(io::empty()) as _),
            (Kind::Revisit, Some(digest)) => {
                let agrees = |original: &Stored| {
                    own.header.strong_digest().zip(original.header.strong_digest()).is_none_or(|(a, b)| a == b)
                };
                let originals = self.snapshot.originals(original_key(&digest.to_string()))?;
                let mut opened =
                    originals.iter().filter_map(|original| Stored::open(&self.folder, &original.location).ok());
                let original = opened.find(agrees).ok_or_else(missing)?;
                (own.head.or_else(|| self.last_own_head(capture)).or(original.head), original.payload)
            }
        };
        Ok(Message { head: head.ok_or_else(missing)?, payload })
    }

    /// The head that the same URL last sent with the same payload. The original's may be another URL's.
    fn last_own_head(&self, revisit: &Capture) -> Option<Head> {
        let history = self.snapshot.history(&Url::parse(&revisit.url).ok()?).ok()?;
        let mut earlier =
            history.iter().rev().filter(|other| other.digest == revisit.digest && other.order() < revisit.order());
        earlier.find_map(|other| Stored::open(&self.folder, &other.location).ok()?.head)
    }

    pub fn search(&self, search: &Search) -> Result<Results> {
        search::run(&self.snapshot, search)
    }
}

fn same_path(url: &Url, other: &str) -> bool {
    other.splitn(4, '/').nth(3) == url[Position::BeforePath..Position::AfterQuery].strip_prefix('/')
}
