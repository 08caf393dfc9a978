//! Which pages are worth a browser.
//!
//! Here a family is the pages of one shape that have the same scripts and styles. Its 1st, 8th, 64th and so on are
//! opened. Where one shows something that the parser missed, so are its neighbours, for as long as that continues.

use url::Url;

use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::renderings::RenderJob;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Confidence, host_of};
use crate::model::outcome::Captured;
use crate::model::policy::Policy;
use crate::scope::Scope;
use crate::scope::traps::family::Families;
use crate::visit::job::{Analysis, Job};

/// The 1st, 8th, 64th and so on of a family are opened, so the cost grows only with the logarithm of its size.
const SAMPLE_STRIDE: u64 = 8;
/// A find is a URL or text that the parser missed. Each page with one earns its family this many pages in a row without
/// one.
const PAGES_FOR_A_FIND: i64 = 3;
/// The upper limit of that, so that a family whose finds have ended stops costing browser time.
const MAX_PAGES_WITHOUT_A_FIND: i64 = 50;
/// Where each page names its scripts differently, each is a family. After this many of one shape have shown nothing,
/// ever fewer are opened.
const BARREN_SAMPLES: i64 = 32;
/// A sample that fails is replaced by the next page, up to this many in a row. After that the family itself probably
/// breaks the browser.
const MAX_FAILED_SAMPLES: i64 = 3;
/// A value with this many digits is a time or a random number.
const NOISE_DIGITS: usize = 6;

/// Its evidence is in the frontier's tallies, and so survives a restart.
pub struct Sampler<'a> {
    frontier: &'a Frontier,
    scope: &'a Scope,
    policy: &'a Policy,
    uses_a_browser: bool,
}

impl<'a> Sampler<'a> {
    pub fn new(frontier: &'a Frontier, scope: &'a Scope, policy: &'a Policy) -> Self {
        Self { frontier, scope, policy, uses_a_browser: policy.uses_a_browser() }
    }

    /// Queues a page with scripts for the browser. Where no browser is set, it marks an empty shell for the report.
    pub fn note_capture(
        &self,
        Job { id, candidate, .. }: &Job,
        captured: &Captured,
        analysis: &Analysis,
    ) -> Result<()> {
        if let Some(place) = captured.recorded.locations.as_ref().filter(|_| self.uses_a_browser) {
            self.frontier.set_record_place(*id, place)?;
        }
        let is_of_interest =
            |_: &u64| (self.uses_a_browser || analysis.is_a_shell) && self.scope.contains(&candidate.url);
        match analysis.scripts.filter(is_of_interest) {
            Some(scripts) if self.policy.for_host(host_of(&candidate.url)).browser => {
                self.queue_rendering(*id, &candidate.url, scripts)
            }
            Some(_) if analysis.is_a_shell && candidate.confidence != Confidence::Guess => {
                self.frontier.mark_shell(*id)
            }
            _ => Ok(()),
        }
    }

    /// `scripts` is the same for pages that have the same ones.
    fn queue_rendering(&self, id: i64, url: &Url, scripts: u64) -> Result<()> {
        let family = format!("{} {scripts:x}", Families::of(url).shape());
        self.frontier.queue_rendering(id, &family, self.frontier.add(Tally::Scripted, &family, 1)?)
    }

    pub fn is_worth_opening(&self, RenderJob { page, family, number, passes }: &RenderJob) -> Result<bool> {
        let tally = |kind| self.frontier.tally(kind, family);
        let limit = (PAGES_FOR_A_FIND * tally(Tally::Finds)?).min(MAX_PAGES_WITHOUT_A_FIND);
        if *passes > 0 || page.candidate.is_seed() || tally(Tally::Barren)? < limit {
            return Ok(true);
        }
        let families = Families::of(&page.candidate.url);
        let is_due = SAMPLE_STRIDE.pow(number.ilog(SAMPLE_STRIDE)) == *number;
        let replaces_a_failure = (1..=MAX_FAILED_SAMPLES).contains(&tally(Tally::FailedSamples)?);
        if !is_due && !replaces_a_failure {
            return Ok(false);
        }
        let barren = self.frontier.add(Tally::Barren, families.shape(), 1)?;
        Ok(barren <= BARREN_SAMPLES || (barren as u64).is_power_of_two())
    }

    pub fn note_yield(&self, RenderJob { page, family, passes, .. }: &RenderJob, has_found: bool) -> Result<()> {
        self.frontier.reset(Tally::FailedSamples, family)?;
        if !has_found {
            // Its first pass has taken what there was to find.
            return self.frontier.count(Tally::Barren, family, i64::from(*passes == 0));
        }
        self.frontier.count(Tally::Finds, family, 1)?;
        self.frontier.reset(Tally::Barren, family)?;
        self.frontier.reset(Tally::Barren, Families::of(&page.candidate.url).shape())?;
        self.frontier.reconsider_renderings(family, MAX_PAGES_WITHOUT_A_FIND)
    }

    pub fn note_failed_sample(&self, RenderJob { family, .. }: &RenderJob) -> Result<()> {
        self.frontier.count(Tally::FailedSamples, family, 1)?;
        self.frontier.reconsider_renderings(family, 1)
    }

    /// Whether a URL that was new to the frontier differs from earlier ones by more than what counters add.
    pub fn is_a_find(&self, url: &Url) -> Result<bool> {
        let is_ours = self.scope.contains(url);
        let significant = url
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|part| is_ours && part.matches(char::is_numeric).count() < NOISE_DIGITS);
        let key = std::iter::once(&url[..url::Position::AfterPath]).chain(significant).collect::<Vec<_>>();
        Ok(self.frontier.add(Tally::Asked, &format!("{:x}", crate::scope::traps::hash(key)), 1)? == 1)
    }
}
