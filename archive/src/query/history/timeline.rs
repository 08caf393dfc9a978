//! A URL's history as a reader thinks of it: runs of captures that say the same, and what set each apart.

use url::Url;

use super::difference::{Difference, difference};
use crate::access::view::View;
use crate::error::Result;
use crate::index::page_history::history_of;
use crate::store::capture::{Capture, CaptureClass};

/// How a run differs from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// It has content for the first time.
    First,
    /// It has other content.
    Changed,
    /// It has content again.
    Restored,
    /// It leads elsewhere.
    Redirected,
    /// The server would not show it.
    Refused,
    /// It is gone.
    Removed,
    /// The URL has never answered conclusively.
    Unknown,
}

/// Captures in a row that have the same main content.
#[derive(Clone, Debug)]
pub struct Run {
    /// What began it.
    pub event: Event,
    /// Oldest first, and never empty. Inconclusive captures stand in the run that they interrupted.
    pub captures: Vec<Capture>,
    /// The captures before and after each change to the site's template, oldest first.
    pub template_changes: Vec<[Capture; 2]>,
}

/// A page's history, folded into runs.
pub struct Timeline {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// The captures of other spellings that do not answer for this one, and revisits whose originals are missing.
    pub others: Vec<Capture>,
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

/// It reads only the index.
pub fn timeline(view: &View, url: &Url) -> Result<Timeline> {
    let mut others = view.captures(url)?;
    let own = history_of(url.as_str(), others.clone());
    others.retain(|other| own.binary_search_by(|capture| capture.order().cmp(&other.order())).is_err());
    Ok(Timeline { runs: runs(view, own)?, others })
}

fn runs(view: &View, history: Vec<Capture>) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for capture in history {
        if let Some(run) = runs.last_mut().filter(|run| run.event != Event::Unknown && capture.is_conclusive())
            && let found @ (Difference::None | Difference::Template(_)) =
                difference(view.records(), run.last(), &capture)?
        {
            let change = (found != Difference::None).then(|| [run.last().clone(), capture.clone()]);
            run.template_changes.extend(change);
            run.captures.push(capture);
            continue;
        }
        let has_had_content = || runs.iter().any(|run| run.event == Event::First);
        let event = match (runs.last().filter(|run| run.event != Event::Unknown), capture.class()) {
            _ if !capture.is_conclusive() => None,
            (Some(run), CaptureClass::Content) if run.last().class() == CaptureClass::Content => Some(Event::Changed),
            (_, CaptureClass::Content) => Some(if has_had_content() { Event::Restored } else { Event::First }),
            (_, CaptureClass::Redirect) => Some(Event::Redirected),
            (_, CaptureClass::Gone) => Some(Event::Removed),
            (_, CaptureClass::Refused) => Some(Event::Refused),
        };
        match (event, runs.last_mut()) {
            (None, Some(run)) => run.captures.push(capture),
            (event, _) => runs.push(Run {
                event: event.unwrap_or(Event::Unknown),
                captures: vec![capture],
                template_changes: Vec::new(),
            }),
        }
    }
    Ok(runs)
}
