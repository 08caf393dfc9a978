//! Which pages are worth a browser.
//!
//! Here a family is the pages of one shape that have the same code, styles and kinds of widget. Its first page is opened,
//! and so is the first to give its scripts other arguments. Where a page shows something that the parser missed, so are
//! its neighbours, for as long as that continues.

use url::{Position, Url};

use crate::discover::scripting::ScriptProfile;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::renderings::RenderJob;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Confidence, Need, host_of};
use crate::model::host_policy::BrowserUse;
use crate::model::outcome::Captured;
use crate::model::plan::Plan;
use crate::model::policy::Policy;
use crate::scope::Scope;
use crate::scope::traps::family::Families;
use crate::visit::job::{Analysis, Job};

/// Of the pages with the same code, the 8th, the 64th and so on are opened, so the cost grows only with their logarithm.
const SAMPLE_STRIDE: u64 = 8;
/// A find is a URL or text that the parser missed. Each page with one earns its family this many pages in a row without
/// one.
const PAGES_FOR_A_FIND: i64 = 3;
/// The upper limit of that, so that a family whose finds have ended stops costing browser time.
const MAX_PAGES_WITHOUT_A_FIND: i64 = 50;
/// Where each page names its scripts at random, each is a family. No real site has this many of one shape, so after as
/// many have shown nothing, ever fewer are opened.
const BARREN_FAMILIES: i64 = 256;
/// Where each page passes its own title to a script, that is no sign of other content. After this many different
/// arguments to one code, further ones are not looked at.
const MAX_ARGUMENTS: i64 = 6;
/// The same if the script loads data, which its arguments may well choose.
const MAX_ARGUMENTS_OF_A_LOADER: i64 = 64;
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
    /// Whether the helper and Chromium are.
    is_installed: bool,
    uses_a_browser: bool,
    checks_replay: bool,
}

impl<'a> Sampler<'a> {
    pub fn new(frontier: &'a Frontier, scope: &'a Scope, plan: &'a Plan) -> Result<Self> {
        let (policy, is_installed) = (&plan.policy, crate::browser::is_installed());
        let is_expected = is_installed || !frontier.tallies(Tally::Rendered)?.is_empty();
        let uses_a_browser =
            policy.browser_uses().any(|own| own != BrowserUse::Off && (own != BrowserUse::Auto || is_expected));
        Ok(Self {
            frontier,
            scope,
            policy,
            is_installed,
            uses_a_browser,
            checks_replay: is_installed && plan.capture.is_none(),
        })
    }

    /// Whether any host does.
    pub fn uses_a_browser(&self) -> bool {
        self.uses_a_browser
    }

    /// Never `Auto`. A host whose pages have had words from the browser goes on asking for it, so that its absence is
    /// not taken for their removal.
    pub fn browser_use(&self, url: &Url) -> Result<BrowserUse> {
        Ok(match self.policy.for_host(host_of(url)).browser {
            _ if !self.uses_a_browser => BrowserUse::Off,
            BrowserUse::Auto if self.is_installed || self.frontier.tally(Tally::Rendered, host_of(url))? > 0 => {
                BrowserUse::On
            }
            BrowserUse::Auto => BrowserUse::Off,
            own => own,
        })
    }

    /// Queues a page for the browser and for the replay check, and marks one that needs a browser for the report.
    pub fn note_capture(
        &self,
        Job { id, candidate, .. }: &Job,
        captured: &Captured,
        analysis: &Analysis,
    ) -> Result<()> {
        if let Some(place) = captured.recorded.locations.as_ref().filter(|_| self.uses_a_browser) {
            self.frontier.set_record_place(*id, place)?;
        }
        let (url, is_a_guess) = (&candidate.url, candidate.confidence == Confidence::Guess);
        let is_of_interest = |own: &ScriptProfile| {
            (self.uses_a_browser || own.needs_a_browser) && self.scope.is_a_page_of_ours(candidate)
        };
        let Some(scripts) = analysis.scripts.filter(is_of_interest) else { return Ok(()) };
        if scripts.needs_a_browser && !is_a_guess {
            self.frontier.mark_shell(*id)?;
        }
        let browser_use = self.browser_use(url)?;
        if browser_use == BrowserUse::Off {
            return Ok(());
        }
        let family = format!("{} {:x}", Families::of(url).shape(), scripts.code);
        if scripts.has_scripts || browser_use == BrowserUse::Always {
            self.frontier.queue_rendering(*id, &family, self.number_of(url, &family, scripts)?)?;
        }
        // A site's card and its history have a picture of its home page.
        let is_home = candidate.is_seed() || &url[Position::BeforePath..] == "/";
        if self.checks_replay && (is_home || (candidate.need == Need::Page && !is_a_guess)) {
            self.frontier.note_for_a_check(*id, &if is_home { id.to_string() } else { family }, is_home)?;
        }
        Ok(())
    }

    /// A page's place among those of its host that have its code, or 1 if its shape or its arguments set it apart.
    fn number_of(&self, url: &Url, family: &str, scripts: ScriptProfile) -> Result<i64> {
        let code = format!("{} {:x}", host_of(url), scripts.code);
        let (number, count) =
            (self.frontier.add(Tally::Scripted, &code, 1)?, |key: &str| self.frontier.add(Tally::Alike, key, 1));
        let most = if scripts.loads_data { MAX_ARGUMENTS_OF_A_LOADER } else { MAX_ARGUMENTS };
        let has_new_arguments =
            count(&format!("{code} {:x}", scripts.arguments))? == 1 && count(&format!("{code} all"))? <= most;
        Ok(if count(family)? == 1 || has_new_arguments { 1 } else { number })
    }

    pub fn is_worth_opening(&self, RenderJob { page, family, number, passes, .. }: &RenderJob) -> Result<bool> {
        let tally = |kind| self.frontier.tally(kind, family);
        let limit = (PAGES_FOR_A_FIND * tally(Tally::Finds)?).min(MAX_PAGES_WITHOUT_A_FIND);
        let is_always = self.browser_use(&page.candidate.url)? == BrowserUse::Always;
        if is_always || *passes > 0 || page.candidate.is_seed() || tally(Tally::Barren)? < limit {
            return Ok(true);
        }
        let families = Families::of(&page.candidate.url);
        let is_due = SAMPLE_STRIDE.pow(number.ilog(SAMPLE_STRIDE)) == *number;
        let replaces_a_failure = (1..=MAX_FAILED_SAMPLES).contains(&tally(Tally::FailedSamples)?);
        if !is_due && !replaces_a_failure {
            return Ok(false);
        }
        let barren = self.frontier.add(Tally::Barren, families.shape(), 1)?;
        Ok(barren <= BARREN_FAMILIES || (barren as u64).is_power_of_two())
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
        let key = std::iter::once(&url[..Position::AfterPath]).chain(significant).collect::<Vec<_>>();
        Ok(self.frontier.add(Tally::Asked, &format!("{:x}", crate::scope::traps::hash(key)), 1)? == 1)
    }
}
