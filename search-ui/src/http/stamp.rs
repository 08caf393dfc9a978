//! The date in a Wayback URL. Beyond Wayback's own, it can keep a reader on a date or within a crawl.
//!
//! | Stamp | Pages | Their resources |
//! |---|---|---|
//! | `DATE` | The nearest | The nearest |
//! | `DATE-asof` | As they were on that date | The same |
//! | `TIME-crawlID`, `TIME-crawl` | Those of a crawl | The same |
//! | `…-asof-PAGE`, `…-crawl-PAGE` | As without `PAGE` | The nearest to `PAGE`, the time of the page that loads them |
//!
//! All URLs in a replayed page have one stamp, so those that its scripts make need no rule of their own. Each
//! stamp starts with its date, by which takedowns recognise a pasted address of the archive.

use std::fmt;

use yearbook_archive::query::history::{Crawl, When};
use yearbook_formats::time::{BadDate, Period, Timestamp};

/// It displays as it stands in a URL.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    /// By which pages are chosen.
    pub when: When,
    /// The time of the capture whose resources are meant.
    pub page: Option<Timestamp>,
    text: String,
}

impl Stamp {
    /// The stamp for a reader's time, without a page.
    pub fn of(when: When) -> Self {
        let text = match when {
            When::Nearest(Period::ALWAYS) => String::new(),
            When::Nearest(date) => date.digits(),
            When::On(date) => format!("{}-asof", date.digits()),
            When::In(Crawl { time, id: None }) => format!("{time}-crawl"),
            When::In(Crawl { time, id: Some(id) }) => format!("{time}-crawl{id}"),
        };
        Self { when, page: None, text }
    }

    /// The stamp for one capture.
    pub fn at(time: Timestamp) -> Self {
        Self::of(When::Nearest(Period::at(time)))
    }

    /// The stamp for the URLs within a page that was captured at `time`. A plain Wayback date stays as it is.
    pub fn within(&self, time: Timestamp) -> Self {
        match self.when {
            When::Nearest(_) => self.clone(),
            when => Self { when, page: Some(time), text: format!("{}-{time}", Self::of(when)) },
        }
    }

    /// The stamp for a link that led to no capture. It names a page, which tells it from an address that was typed.
    pub fn linked(&self) -> Self {
        let time = self.page.unwrap_or(self.when.period().to);
        match self.when {
            When::Nearest(_) => Self::of(When::In(Crawl { time, id: None })).within(time),
            _ => self.within(time),
        }
    }

    /// `None` if the text is no stamp, and may be a host. It fails for digits that are no date.
    pub fn parse(text: &str) -> Option<Result<Self, BadDate>> {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_date = |text: &str| is_digits(text) || (text.contains('-') && Period::named(text).is_ok());
        let time = |text: &str| Period::named(text).ok().filter(|_| text.len() == 14 && is_digits(text));
        let paged = text.rsplit_once('-').and_then(|(rest, page)| Some((rest, Some(time(page)?.to))));
        let (rest, page) = paged.unwrap_or((text, None));
        let when = if let Some(date) = rest.strip_suffix("-asof").filter(|date| is_date(date)) {
            Period::named(date).map(When::On)
        } else if let Some((start, id)) = rest.split_once("-crawl") {
            let id = Some(id).filter(|id| !id.is_empty()).map(str::parse).transpose().ok()?;
            Ok(When::In(Crawl { time: time(start)?.to, id }))
        } else if is_date(text) {
            Period::between(Some(text), Some(text)).map(When::Nearest)
        } else {
            return None;
        };
        Some(when.map(|when| Self { when, page, text: text.into() }))
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_read_as_it_is_written() {
        let (date, time) = (Period::named("2027-03").unwrap(), Timestamp(1_800_000_000));
        let crawls = [None, Some(7)].map(|id| When::In(Crawl { time, id }));
        for when in [When::Nearest(date), When::Nearest(Period::ALWAYS), When::On(date)].into_iter().chain(crawls) {
            for stamp in [Stamp::of(when), Stamp::of(when).within(time)] {
                assert_eq!(Stamp::parse(&stamp.to_string()), Some(Ok(stamp)));
            }
        }
        for host in ["web-crawl", "2027-crawl", "2027-asof.test", "20270115080000-crawler", "2027-20270115080000"] {
            assert_eq!(Stamp::parse(host), None);
        }
        assert!(Stamp::parse("202713-asof").unwrap().is_err());
    }
}
