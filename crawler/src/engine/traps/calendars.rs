//! An empty future says nothing of the past, so a calendar gets more tries than another endless series.

use chrono::{DateTime, Datelike, Utc};
use url::{Position, Url};

use super::TrapDetector;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Hop};
use crate::scope::traps::dates::in_earlier_years;
use crate::scope::traps::family::Families;
use crate::scope::traps::tokens::is_dated;
use crate::visit::job::MadeUpAnswer;

/// Filters make up calendars of one shape without end. A stop among further ones is unproven.
const MAX_CALENDARS_OF_A_SHAPE: i64 = 5;

/// Whether it comes from [`TrapDetector::look_back`].
pub(super) fn is_an_earlier_year(candidate: &Candidate) -> bool {
    candidate.via.is_some() && candidate.hops.ends_with(Hop::Inferred.letter())
}

impl TrapDetector<'_> {
    /// For an empty page of an endless calendar: the same page in earlier years, once for each calendar.
    pub(super) fn look_back(&self, page: &Candidate, families: &Families, now: DateTime<Utc>) -> Result<Vec<Url>> {
        let earlier = match self.is_an_endless_calendar(page, families)? {
            true => in_earlier_years(&page.url, now.year()),
            false => Vec::new(),
        };
        let calendar = page.url.as_str().replace(|c: char| c.is_ascii_digit(), "");
        if earlier.is_empty() || self.frontier.add(Tally::LookedBack, &calendar, 1)? > 1 {
            return Ok(Vec::new());
        }
        if self.frontier.add(Tally::LookedBack, families.shape(), 1)? > MAX_CALENDARS_OF_A_SHAPE {
            self.frontier.count(Tally::Discounted, families.shape(), 1)?;
            return Ok(Vec::new());
        }
        Ok(earlier)
    }

    /// For a page with an event. Its calendar may have others, so it gets twice the usual run of empty pages.
    pub(super) fn allow_for_gaps(&self, page: &Candidate, families: &Families) -> Result<()> {
        let shape = &families.0[0];
        if is_dated(&page.url[Position::BeforePath..]) {
            self.frontier.reset(Tally::StaleRun, &shape.pattern)?;
            self.frontier.count(Tally::StaleRun, &shape.pattern, -i64::from(shape.limit))?;
        }
        Ok(())
    }

    fn is_an_endless_calendar(&self, page: &Candidate, families: &Families) -> Result<bool> {
        Ok(is_dated(&page.url[Position::BeforePath..])
            && matches!(self.made_up_answer(&families.0[..1])?, Some(MadeUpAnswer::Endless(_))))
    }
}
