//! Which pages are worth a browser.
//!
//! Here a family is the pages of one shape that have the same scripts and styles. Its 1st, 8th, 64th and so on are
//! opened. Where one shows something that the parser missed, so are its neighbours, for as long as that goes on.

use url::Url;

use super::Crawl;
use crate::error::Result;
use crate::frontier::renderings::Unrendered;
use crate::frontier::tallies::Tally;
use crate::scope::traps::family::Families;

const SAMPLE_STRIDE: u64 = 8;
/// Each page with a find earns its family so many in a row without one, up to a limit.
const PATIENCE_A_FIND: i64 = 3;
const MAX_PATIENCE: i64 = 50;
/// Where each page names its scripts differently, each is a family. After so many of one shape have shown nothing,
/// ever fewer are opened.
const BARREN_SAMPLES: i64 = 32;
const MAX_FAILED_SAMPLES: i64 = 3;
/// A value with so many digits is a time or a random number.
const NOISE_DIGITS: usize = 6;

impl Crawl<'_> {
    /// `scripts` is the same for pages that have the same ones.
    pub(super) fn queue_rendering(&self, id: i64, url: &Url, scripts: u64) -> Result<()> {
        let family = format!("{} {scripts:x}", Families::of(url).shape());
        self.frontier.queue_rendering(id, &family, self.frontier.add(Tally::Scripted, &family, 1)?)
    }

    pub(super) fn is_worth_opening(&self, Unrendered { page, family, number, passes }: &Unrendered) -> Result<bool> {
        let tally = |kind| self.frontier.tally(kind, family);
        let patience = (PATIENCE_A_FIND * tally(Tally::Finds)?).min(MAX_PATIENCE);
        if *passes > 0 || page.candidate.is_seed() || tally(Tally::Barren)? < patience {
            return Ok(true);
        }
        let families = Families::of(&page.candidate.url);
        let is_due = SAMPLE_STRIDE.pow(number.ilog(SAMPLE_STRIDE)) == *number;
        let stands_in = (1..=MAX_FAILED_SAMPLES).contains(&tally(Tally::FailedSamples)?);
        if !is_due && !stands_in {
            return Ok(false);
        }
        let barren = self.frontier.add(Tally::Barren, families.shape(), 1)?;
        Ok(barren <= BARREN_SAMPLES || (barren as u64).is_power_of_two())
    }

    pub(super) fn note_yield(
        &self,
        Unrendered { page, family, passes, .. }: &Unrendered,
        has_found: bool,
    ) -> Result<()> {
        self.frontier.reset(Tally::FailedSamples, family)?;
        if !has_found {
            // Its first pass has taken what there was to find.
            return self.frontier.count(Tally::Barren, family, i64::from(*passes == 0));
        }
        self.frontier.count(Tally::Finds, family, 1)?;
        self.frontier.reset(Tally::Barren, family)?;
        self.frontier.reset(Tally::Barren, Families::of(&page.candidate.url).shape())?;
        self.frontier.reconsider_renderings(family, MAX_PATIENCE)
    }

    pub(super) fn note_failed_sample(&self, Unrendered { family, .. }: &Unrendered) -> Result<()> {
        self.frontier.count(Tally::FailedSamples, family, 1)?;
        self.frontier.reconsider_renderings(family, 1)
    }

    /// Whether a URL that was new to the frontier differs from earlier ones by more than what counters add.
    pub(super) fn is_a_find(&self, url: &Url) -> Result<bool> {
        let is_ours = self.visitor.scope.contains(url);
        let telling = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|part| is_ours && part.matches(char::is_numeric).count() < NOISE_DIGITS);
        let key = std::iter::once(&url[..url::Position::AfterPath]).chain(telling).collect::<Vec<_>>();
        Ok(self.frontier.add(Tally::Asked, &format!("{:x}", crate::scope::traps::hash(key)), 1)? == 1)
    }
}
