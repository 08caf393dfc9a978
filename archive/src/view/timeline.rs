//! A URL's history as a reader thinks of it: runs of captures that say the same, and what set each apart.

use url::Url;

use super::View;
use super::choice::answering;
use crate::{Capture, Change, Result};

/// What a conclusive capture found at its URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Content,
    Redirect,
    /// A 404, a 410, or a page that only reports an error.
    Gone,
    /// The server would not show it.
    Refused,
}

/// How a run differs from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    First,
    Changed,
    /// It has content again.
    Restored,
    Redirected,
    Refused,
    Removed,
    /// The URL has never answered conclusively.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub event: Event,
    /// Oldest first, and never empty. Inconclusive captures stand in the run that they interrupted.
    pub captures: Vec<Capture>,
}

pub struct Timeline {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// The captures of other spellings that do not answer for this one, and revisits whose originals are missing.
    pub others: Vec<Capture>,
}

impl Capture {
    pub fn standing(&self) -> Standing {
        match self.status {
            _ if self.is_redirect() => Standing::Redirect,
            404 | 410 => Standing::Gone,
            _ if self.is_soft_error() && self.is_success() => Standing::Gone,
            200..300 => Standing::Content,
            _ => Standing::Refused,
        }
    }
}

impl Run {
    /// The capture that showed the event.
    pub fn first(&self) -> &Capture {
        self.captures.iter().find(|capture| capture.is_conclusive()).unwrap_or(&self.captures[0])
    }

    /// The last capture that showed the same.
    pub fn last(&self) -> &Capture {
        self.captures.iter().rfind(|capture| capture.is_conclusive()).unwrap_or(&self.captures[self.captures.len() - 1])
    }
}

impl View {
    pub fn timeline(&self, url: &Url) -> Result<Timeline> {
        let mut others = self.captures(url)?;
        let own = answering(url, others.clone());
        others.retain(|other| own.binary_search_by(|capture| capture.order().cmp(&other.order())).is_err());
        Ok(Timeline { runs: self.runs(own)?, others })
    }

    pub(crate) fn runs(&self, history: Vec<Capture>) -> Result<Vec<Run>> {
        let mut runs: Vec<Run> = Vec::new();
        for capture in history {
            let has_had_content = || runs.iter().any(|run| run.event == Event::First);
            let event = match (runs.last().filter(|run| run.event != Event::Unknown), capture.standing()) {
                _ if !capture.is_conclusive() => None,
                (Some(run), _) if self.say_the_same(run.last(), &capture)? => None,
                (Some(run), Standing::Content) if run.last().standing() == Standing::Content => Some(Event::Changed),
                (_, Standing::Content) => Some(if has_had_content() { Event::Restored } else { Event::First }),
                (_, Standing::Redirect) => Some(Event::Redirected),
                (_, Standing::Gone) => Some(Event::Removed),
                (_, Standing::Refused) => Some(Event::Refused),
            };
            match (event, runs.last_mut()) {
                (None, Some(run)) => run.captures.push(capture),
                (event, _) => runs.push(Run { event: event.unwrap_or(Event::Unknown), captures: vec![capture] }),
            }
        }
        Ok(runs)
    }

    /// The same for the same text, at any URL.
    pub(crate) fn text_hash(&self, capture: &Capture) -> Result<Option<u64>> {
        let version = capture.version.map(|id| self.snapshot.version(id)).transpose()?.flatten();
        Ok(version.map(|(segment, document)| segment.versions.text_hash(document)))
    }

    /// Whether a reader would be told the same by two captures. Other markup round the same words is no difference.
    pub fn say_the_same(&self, a: &Capture, b: &Capture) -> Result<bool> {
        Ok(match a.standing() {
            standing if standing != b.standing() => false,
            Standing::Gone | Standing::Refused => true,
            Standing::Redirect => a.redirect == b.redirect,
            Standing::Content if b.change_since(a) != Change::Changed => true,
            // The id of a version is its own URL's.
            Standing::Content => a.url != b.url && a.version.is_some() && self.text_hash(a)? == self.text_hash(b)?,
        })
    }
}
