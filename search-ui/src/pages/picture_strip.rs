//! The strip of pictures in a page's history.

use std::collections::BTreeSet;

use chrono::Datelike;
use url::Url;
use yearbook_archive::access::screenshots::Screenshot;
use yearbook_archive::access::view::View;
use yearbook_archive::query::history::Timeline;
use yearbook_formats::time::{Period, Timestamp};

use crate::http::error::HttpError;

/// With more than this, one picture stands for each month, and if those are too many, for each quarter or year.
const MAX_PICTURES: usize = 24;

/// The screenshots of a timeline's captures within a period, oldest first.
pub fn picture_strip(
    view: &View,
    url: &Url,
    timeline: &Timeline,
    period: Period,
) -> Result<Vec<Screenshot>, HttpError> {
    let captures = timeline.runs.iter().flat_map(|run| &run.captures);
    let times: BTreeSet<Timestamp> = captures.map(|own| own.time).filter(|time| period.contains(*time)).collect();
    let (screenshots, mut strip) = (view.screenshots(url)?, Vec::new());
    for months in [None, Some(1), Some(3), Some(6), Some(12)] {
        let step = |time: Timestamp| {
            months
                .map_or(time.0, |months| (i64::from(time.utc().year()) * 12 + i64::from(time.utc().month0())) / months)
        };
        // No year is left out, however many there are.
        let limit = if months == Some(12) { usize::MAX } else { MAX_PICTURES };
        strip = screenshots.choose(|time, chosen| {
            let is_new = chosen.last().is_none_or(|last| step(last.capture.time) != step(time));
            is_new && chosen.len() <= limit && times.contains(&time)
        })?;
        if strip.len() <= limit {
            break;
        }
    }
    strip.reverse();
    Ok(strip)
}
