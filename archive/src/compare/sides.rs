//! Which two captures are compared, and what is to be said of them as a whole.

use std::fmt;

use url::Url;

use super::Comparison;
use crate::{Capture, Period, Prose, Result, Standing, Timestamp, View};

pub struct Side {
    /// What the URL itself answered. If that is a redirect, `capture` is where it led.
    pub asked: Capture,
    pub capture: Capture,
    /// Empty unless there was content.
    pub prose: Prose,
}

#[derive(Debug, thiserror::Error)]
pub enum NoSide {
    #[error("{0} is not in the archive")]
    Never(String),
    #[error("{0} was first captured later, on {first}", first = .1.readable())]
    Later(String, Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    SameCapture,
    SameBytes,
    SameText,
    /// The bytes differ, and there are no words to tell how.
    OtherBytes,
    OtherText,
    /// One has content and the other has none.
    OtherAnswer,
    NoContent,
}

impl View {
    /// What two URLs, which may be one, said at two dates. Without dates it is the last change, and without the second
    /// it is the last capture.
    pub fn sides(&self, urls: [&Url; 2], dates: [Option<Period>; 2]) -> Result<Result<[Side; 2], NoSide>> {
        let dates = match dates {
            [None, later] if urls[0] == urls[1] => self.last_change(urls[0], later.unwrap_or(Period::ALWAYS))?,
            [earlier, later] => [earlier.or(later), later].map(|date| date.unwrap_or(Period::ALWAYS)),
        };
        let (old, new) = (self.side(urls[0], dates[0])?, self.side(urls[1], dates[1])?);
        Ok(old.and_then(|old| Ok([old, new?])))
    }

    fn last_change(&self, url: &Url, by: Period) -> Result<[Period; 2]> {
        let mut runs = self.timeline(url)?.runs;
        runs.retain(|run| run.first().time <= by.to);
        let times = match &runs[..] {
            [] => return Ok([by; 2]),
            [only] => [only.first().time, only.last().time.min(by.to)],
            [.., before, last] => [before.last().time, last.first().time],
        };
        Ok(times.map(Period::at))
    }

    fn side(&self, url: &Url, date: Period) -> Result<Result<Side, NoSide>> {
        let Some(asked) = self.at(url, date)? else {
            let first = self.captures(url)?.into_iter().find(|capture| capture.time > date.to);
            return Ok(Err(
                first.map_or(NoSide::Never(url.to_string()), |first| NoSide::Later(url.to_string(), first.time))
            ));
        };
        let end = if asked.is_redirect() { self.followed(url, date.to)?.pop() } else { None };
        let capture = end.map_or_else(|| asked.clone(), |said| said.capture);
        let mut prose = if capture.standing() == Standing::Content { self.prose(&capture)? } else { Prose::default() };
        prose.problem = capture.corrupt.then(|| "its record does not match its digest".into()).or(prose.problem);
        prose.problem = capture.truncated.then(|| "it was captured only in part".into()).or(prose.problem);
        Ok(Ok(Side { asked, capture, prose }))
    }
}

impl Verdict {
    pub fn of(view: &View, [old, new]: &[Side; 2], comparison: &Comparison) -> Self {
        match [old, new].map(|side| side.capture.standing() == Standing::Content) {
            _ if old.asked.location == new.asked.location => Self::SameCapture,
            [false, false] => Self::NoContent,
            [true, false] | [false, true] => Self::OtherAnswer,
            _ if comparison.differs() => Self::OtherText,
            _ if view.have_the_same_bytes(&old.capture, &new.capture) => Self::SameBytes,
            _ if comparison.blocks.is_empty() => Self::OtherBytes,
            _ => Self::SameText,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::SameCapture => "Both dates lead to the same capture.",
            Self::SameBytes => "Nothing differs: the two are the same, byte for byte.",
            Self::SameText => "The text is the same. Only the markup differs.",
            Self::OtherBytes => "The two differ, and have no text to compare.",
            Self::OtherText => "The text differs.",
            Self::OtherAnswer => "Only one of the two has content.",
            Self::NoContent => "Neither has content.",
        })
    }
}
