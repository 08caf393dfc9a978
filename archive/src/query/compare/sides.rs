//! Which two captures are compared, and what is to be said of them as a whole.

use std::fmt;

use url::Url;
use yearbook_formats::time::{Period, Timestamp};

use super::Comparison;
use crate::access::view::View;
use crate::error::Result;
use crate::query::history;
use crate::query::plain_text::{PlainText, apart_from};
use crate::store::capture::{Capture, CaptureClass};

/// One of the two things that are compared.
pub struct Side {
    /// What the URL itself answered. If that is a redirect, `capture` is where it led.
    pub asked: Capture,
    /// The capture whose content is compared.
    pub capture: Capture,
    /// Empty unless there was content. What changed across the site between the two sides is set apart as its template.
    pub text: PlainText,
}

/// Why a URL has nothing to compare at a date.
#[derive(Debug, thiserror::Error)]
pub enum MissingSide {
    /// It was never captured.
    #[error("{0} is not in the archive")]
    Never(String),
    /// It was first captured at this later time.
    #[error("{0} was first captured later, on {first}", first = .1.readable())]
    Later(String, Timestamp),
}

/// What two sides come to as a whole. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonOutcome {
    /// They are one capture.
    SameCapture,
    /// Their payloads are identical.
    SameBytes,
    /// Only their markup differs.
    SameText,
    /// Only menus, sidebars or footers differ, which changed across the site, or breadcrumbs.
    TemplateOnly,
    /// Two documents have the same words, and differ in something else.
    SameWords,
    /// The same, but some words of one are missing, such as those of a scan that OCR has not read.
    SameAsFarAsRead,
    /// The bytes differ, and there are no words to show how.
    OtherBytes,
    /// Their words differ.
    OtherText,
    /// One has content and the other has none.
    OtherAnswer,
    /// Both are errors or redirects.
    NoContent,
}

/// What two URLs, which may be one, said at two dates. Without dates it is the last change, and without the second
/// it is the last capture.
pub fn sides(view: &View, urls: [&Url; 2], dates: [Option<Period>; 2]) -> Result<Result<[Side; 2], MissingSide>> {
    let dates = match dates {
        [None, later] if urls[0] == urls[1] => last_change(view, urls[0], later.unwrap_or(Period::ALWAYS))?,
        [Some(earlier), Some(later)] if urls[0] == urls[1] && earlier.outlasts(later) => {
            [start_of(view, urls[0], earlier)?, later]
        }
        [earlier, later] => [earlier.or(later), later].map(|date| date.unwrap_or(Period::ALWAYS)),
    };
    let second = if urls[0] == urls[1] { dates[1] } else { counterpart(view, urls, dates[1])? };
    let [old, new] = match (answer(view, urls[0], dates[0])?, answer(view, urls[1], second)?) {
        (Ok(old), Ok(new)) => [old, new],
        (Err(missing), _) | (_, Err(missing)) => return Ok(Err(missing)),
    };
    let mut changes = view.records().template_changes(&old[1], &new[1])?;
    changes.retain(|change| change.is_site_wide && [&old, &new].iter().all(|[_, own]| own.version.is_some()));
    let site_wide: Vec<u64> = changes.iter().map(|change| change.block).collect();
    Ok(Ok([side(view, old, &site_wide)?, side(view, new, &site_wide)?]))
}

/// The start of a period, or the URL's first capture if that came within it.
fn start_of(view: &View, url: &Url, period: Period) -> Result<Period> {
    let first = history::timeline(view, url)?.runs.first().map(|run| run.first().time);
    Ok(Period::at(first.filter(|first| period.contains(*first)).unwrap_or(period.from)))
}

/// The date for the second of two URLs. The time of a capture of the first means its crawl, which may have come to the
/// second a little later.
fn counterpart(view: &View, [first, second]: [&Url; 2], date: Period) -> Result<Period> {
    if date.from != date.to || view.captures(second)?.iter().any(|capture| capture.time == date.to) {
        return Ok(date);
    }
    Ok(history::in_the_same_crawl(view, second, first, date.to)?.map_or(date, Period::at))
}

fn last_change(view: &View, url: &Url, by: Period) -> Result<[Period; 2]> {
    let mut runs = history::timeline(view, url)?.runs;
    runs.retain(|run| run.first().time <= by.to);
    let times = match &runs[..] {
        [] => return Ok([by; 2]),
        [only] => [only.first().time, only.last().time.min(by.to)],
        [.., before, last] => [before.last().time, last.first().time],
    };
    Ok(times.map(Period::at))
}

/// What a URL answered, and where that led.
fn answer(view: &View, url: &Url, date: Period) -> Result<Result<[Capture; 2], MissingSide>> {
    let Some(asked) = history::capture_at(view, url, date)? else {
        let first = view.captures(url)?.into_iter().find(|capture| capture.time > date.to);
        return Ok(Err(
            first.map_or(MissingSide::Never(url.to_string()), |first| MissingSide::Later(url.to_string(), first.time))
        ));
    };
    let end = if asked.is_redirect() { history::followed(view, url, date.to)?.pop() } else { None };
    let capture = end.map_or_else(|| asked.clone(), |said| said.capture);
    Ok(Ok([asked, capture]))
}

fn side(view: &View, [asked, capture]: [Capture; 2], site_wide: &[u64]) -> Result<Side> {
    let mut text = if capture.class() == CaptureClass::Content {
        apart_from(view, &capture, site_wide)?
    } else {
        PlainText::default()
    };
    text.problem = capture.corrupt.then(|| "its record does not match its digest".into()).or(text.problem);
    text.problem = capture.truncated.then(|| "it was captured only in part".into()).or(text.problem);
    Ok(Side { asked, capture, text })
}

impl ComparisonOutcome {
    /// `comparison` is that of the two sides' texts.
    pub fn of(view: &View, [old, new]: &[Side; 2], comparison: &Comparison) -> Self {
        match [old, new].map(|side| side.capture.class() == CaptureClass::Content) {
            _ if old.asked.location == new.asked.location => Self::SameCapture,
            [false, false] => Self::NoContent,
            [true, false] | [false, true] => Self::OtherAnswer,
            _ if comparison.differs() => Self::OtherText,
            _ if old.text.template != new.text.template => Self::TemplateOnly,
            _ if view.records().have_the_same_bytes(&old.capture, &new.capture) => Self::SameBytes,
            _ if comparison.blocks.is_empty() => Self::OtherBytes,
            _ if old.capture.is_all_text() && new.capture.is_all_text() => Self::SameText,
            _ if old.text.problem.is_some() || new.text.problem.is_some() => Self::SameAsFarAsRead,
            _ => Self::SameWords,
        }
    }
}

impl fmt::Display for ComparisonOutcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::SameCapture => "Both dates lead to the same capture.",
            Self::SameBytes => "Nothing differs: the two are the same, byte for byte.",
            Self::SameText => "The text is the same. Only the markup differs.",
            Self::TemplateOnly => "The main content is the same. Only a menu, sidebar or footer differs.",
            Self::SameWords => "The files differ, though their words are the same. Compare their pictures and layout.",
            Self::SameAsFarAsRead => {
                "The files differ, and so may the words that could not be read. The others are the same."
            }
            Self::OtherBytes => "The two differ, and have no text to compare.",
            Self::OtherText => "The text differs.",
            Self::OtherAnswer => "Only one of the two has content.",
            Self::NoContent => "Neither has content.",
        })
    }
}
