//! Weighs each response as evidence on traps, guesses, session ids and sign-in pages, and skips URLs by that evidence.
//! `scope::traps` explains the method.

mod calendars;
mod evidence;
mod sessions;

use url::Url;
use yearbook_formats::media::Purpose;

use super::origins::Origins;
use crate::discover::ContentKind;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Confidence, Need, host_of, purpose};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::patterns::Patterns;
use crate::scope::Scope;
use crate::scope::sign_in::return_address_key;
use crate::scope::traps::family::Families;
use crate::visit::job::{Analysis, MadeUpAnswer};
use calendars::is_an_earlier_year;

/// A new shape that a firm page links to gets this many fetches even inside a trap, so that a trap does not hide a real
/// section beside it.
const PROBES: i64 = 5;
/// Probes stop at this multiple of the wider limits, since a trap can invent shapes without end.
const PROBE_SHARE: f64 = 1.75;
/// Figures, listings and generated files keep one kind of page going for this many pages in a row. That covers a large
/// catalogue, and bounds a trap that makes new ones for each request.
const MAX_WEAK_RUN: i64 = 2000;
/// Each listed item that proves to be a repeat uses up this many of those pages, so a listing of repeats ends after 50.
const REPEAT_PENALTY: i64 = 40;
/// How many skipped URLs a family gets back when it turns out to have content. A few are enough, since each fresh one
/// earns more.
const SECOND_CHANCES: u32 = 4;
/// How many stale pages above a fresh one are credited: enough for a year, a month and a day that lead to an event.
const MAX_CREDIT_DEPTH: usize = 3;

/// Guesses from one file stop when wrong ones outnumber right ones by this many. Its other strings are probably no URLs
/// either.
const WRONG_GUESSES_IN_A_FILE: i64 = 3;
/// The same for a whole host, which bounds the 404s in its administrator's log.
const WRONG_GUESSES_ON_A_HOST: i64 = 20;

/// Of the URLs that are to be skipped, the 8th, the 16th, the 32nd and so on are fetched, so that a wrong judgement can
/// be overturned.
const FIRST_SPOT_CHECK: i64 = 8;

fn is_a_spot_check(skipped: i64) -> bool {
    skipped >= FIRST_SPOT_CHECK && (skipped as u64).is_power_of_two()
}

#[derive(Default)]
pub struct Judgement {
    /// Its links are firm.
    pub has_firm_links: bool,
    /// It brought nothing new itself, and may yet lead to something that does.
    pub awaits_credit: bool,
    /// The same page of an endless calendar in earlier years, which are to be tried.
    pub earlier_years: Vec<Url>,
    /// It is such a try, and was empty too. Only what it needs in order to display is followed.
    pub is_a_dead_end: bool,
}

/// What makes a response fresh. Only content is strong evidence, since a program can make up the others without end.
#[derive(Clone, Copy, PartialEq)]
enum Merit {
    Content,
    Figures,
    Generated,
}

/// Its evidence is in the frontier's tallies, and so survives a restart.
pub struct TrapDetector<'a> {
    frontier: &'a Frontier,
    scope: &'a Scope,
    not_traps: &'a Patterns,
}

impl<'a> TrapDetector<'a> {
    pub fn new(frontier: &'a Frontier, scope: &'a Scope, not_traps: &'a Patterns) -> Self {
        Self { frontier, scope, not_traps }
    }

    /// Why the evidence so far says to skip a URL, if it does. A seed is never skipped.
    pub fn refusal(&self, candidate: &Candidate) -> Result<Option<Failure>> {
        let url = &candidate.url;
        if candidate.hops.is_empty() || self.not_traps.find(url).is_some() {
            return Ok(None);
        }
        if let Some(key) =
            return_address_key(url).filter(|_| candidate.redirects() > 0 && !self.scope.is_known_harmless(url))
            && self.frontier.tally(Tally::SignInPage, &key)? > 0
        {
            return Ok(Some(Failure::new(Cause::SignInRequired, "it is a sign-in page")));
        }
        if candidate.need == Need::Embed && candidate.confidence == Confidence::Firm {
            return Ok(None);
        }
        if let Some(refusal) = self.repeats_a_session(url)? {
            return Ok(Some(refusal));
        }
        match candidate.confidence {
            Confidence::Firm => Ok(None),
            _ if is_an_earlier_year(candidate) => Ok(None),
            Confidence::Doubtful | Confidence::Remote => self.in_a_trap(candidate),
            Confidence::Guess => {
                let [host, file] = guess_keys(candidate);
                let too_many = self.frontier.tally(Tally::WrongGuesses, &host)? >= WRONG_GUESSES_ON_A_HOST
                    || self.frontier.tally(Tally::WrongGuesses, &file)? >= WRONG_GUESSES_IN_A_FILE;
                Ok(too_many.then(|| {
                    Failure::new(Cause::WrongGuesses, "it only looks like a URL, and too many such guesses were wrong")
                }))
            }
        }
    }

    fn in_a_trap(&self, candidate: &Candidate) -> Result<Option<Failure>> {
        let families = Families::of(&candidate.url);
        let is_probe = candidate.confidence == Confidence::Doubtful
            && self.frontier.tally(Tally::StaleRun, families.shape())? < PROBES;
        let share = if is_probe { PROBE_SHARE } else { 1.0 };
        for family in &families.0 {
            let (pattern, run) = (&family.pattern, self.frontier.tally(Tally::StaleRun, &family.pattern)?);
            if (run as f64) < f64::from(family.limit) * share {
                continue;
            }
            if is_a_spot_check(self.frontier.add(Tally::Skipped, pattern, 1)?) {
                return Ok(None);
            }
            let detail = if self.is_proven(&families, family)? {
                format!(
                    "it lies in a trap: {run} pages in a row at {pattern} brought nothing new, and a made-up URL there gives such a page too"
                )
            } else {
                self.frontier.count(Tally::Unproven, pattern, 1)?;
                format!("it may lie in a trap: {run} pages in a row at {pattern} seemed to bring nothing new")
            };
            return Ok(Some(Failure::new(Cause::Trap, detail).about(pattern)));
        }
        Ok(None)
    }

    /// Notes what a response shows.
    pub fn weigh(
        &self,
        candidate: &Candidate,
        captured: &Captured,
        analysis: &Analysis,
        origins: &mut Origins,
    ) -> Result<Judgement> {
        let families = Families::of(&candidate.url);
        self.take_controls(candidate, &analysis.controls)?;
        let mut freshness = analysis.news.map(|news| self.freshness(&families, news, analysis)).transpose()?;
        match freshness {
            Some(Freshness::Fresh) => self.frontier.reset(Tally::WeakRun, &families.kind())?,
            Some(Freshness::Figures | Freshness::Listing)
                if self.frontier.add(Tally::WeakRun, &families.kind(), 1)? > MAX_WEAK_RUN =>
            {
                if freshness == Some(Freshness::Figures) {
                    self.frontier.count(Tally::Discounted, families.shape(), 1)?;
                }
                freshness = Some(Freshness::Stale)
            }
            _ => {}
        }
        let has_firm_links =
            candidate.is_seed() || candidate.is_sitemap() || freshness.is_some_and(|freshness| !freshness.is_stale());

        match freshness {
            _ if !candidate.confidence.is_doubtful() => {}
            Some(Freshness::Fresh | Freshness::Figures | Freshness::Listing) => {
                self.revive(&families, origins)?;
                // A link that redirects to something new has brought that.
                if let Some(link) = candidate.via.as_ref().filter(|_| candidate.redirects() > 0) {
                    self.revive(&Families::of(link), origins)?;
                }
            }
            Some(Freshness::Code) => {}
            _ if is_an_earlier_year(candidate) => {}
            Some(Freshness::Stale | Freshness::Repeat) | None => self.count_stale(&families)?,
        }
        match freshness {
            Some(Freshness::Fresh) if analysis.is_generated => self.credit(candidate, Merit::Generated, origins)?,
            Some(Freshness::Fresh) => self.credit(candidate, Merit::Content, origins)?,
            Some(Freshness::Figures) => self.credit(candidate, Merit::Figures, origins)?,
            Some(Freshness::Repeat) if candidate.confidence == Confidence::Firm && candidate.need == Need::Page => {
                self.blame(candidate, &families)?
            }
            Some(_)
                if analysis.content_kind == ContentKind::Page
                    && purpose(&candidate.url).is_some_and(Purpose::is_embed) =>
            {
                self.charge_its_page(candidate)?
            }
            _ => {}
        }
        if candidate.confidence == Confidence::Guess && captured.redirect.is_none() {
            // A catch-all page is as much a miss as a 404.
            let wrong = freshness.is_none() || (!has_firm_links && analysis.content_kind == ContentKind::Page);
            guess_keys(candidate)
                .iter()
                .try_for_each(|key| self.frontier.count(Tally::WrongGuesses, key, if wrong { 1 } else { -1 }))?;
        }
        if let Some(key) = return_address_key(&candidate.url).filter(|_| analysis.is_sign_in_page) {
            self.frontier.count(Tally::SignInPage, &key, 1)?;
        }
        analysis
            .signature
            .map(|signature| {
                let is_new = matches!(freshness, Some(Freshness::Fresh | Freshness::Figures));
                self.compare_tokens(&candidate.url, signature as i64 | 1, is_new, origins)
            })
            .transpose()?;
        let earlier_years =
            if has_firm_links { Vec::new() } else { self.look_back(candidate, &families, captured.began)? };
        if freshness == Some(Freshness::Fresh) {
            self.allow_for_gaps(candidate, &families)?;
        }
        let is_a_dead_end = !has_firm_links && captured.redirect.is_none() && is_an_earlier_year(candidate);
        Ok(Judgement {
            has_firm_links,
            awaits_credit: freshness != Some(Freshness::Fresh),
            earlier_years,
            is_a_dead_end,
        })
    }

    /// For a page that was judged stale as an empty shell, and showed new content in the browser.
    pub fn credit_rendering(&self, url: &Url, origins: &mut Origins) -> Result<()> {
        self.revive(&Families::of(url), origins)
    }

    /// Ends the families' runs of stale pages, and gives them back some of the URLs that were skipped.
    fn revive(&self, families: &Families, origins: &mut Origins) -> Result<()> {
        for family in &families.0 {
            self.frontier.reset(Tally::StaleRun, &family.pattern)?;
            origins.wake_all(self.frontier.unpark(&family.pattern, SECOND_CHANCES)?);
        }
        Ok(())
    }

    fn count_stale(&self, families: &Families) -> Result<()> {
        // A page that was fetched beyond its family's limit, as by an overrule, says nothing of the wider ones.
        for family in &families.0 {
            if self.frontier.add(Tally::StaleRun, &family.pattern, 1)? > i64::from(family.limit) {
                break;
            }
        }
        Ok(())
    }

    /// An embed is never skipped. So when a page answers in its place, that counts against the stale page that named it.
    fn charge_its_page(&self, embed: &Candidate) -> Result<()> {
        match embed.parent.map(|id| self.frontier.stale_page(id)).transpose()?.flatten() {
            Some(page) if page.candidate.confidence.is_doubtful() => {
                self.count_stale(&Families::of(&page.candidate.url))
            }
            _ => Ok(()),
        }
    }

    /// Holds a repeat against the listing that made it firm.
    fn blame(&self, repeat: &Candidate, own: &Families) -> Result<()> {
        let listing = repeat
            .parent
            .map(|id| self.frontier.stale_page(id))
            .transpose()?
            .flatten()
            .map(|page| Families::of(&page.candidate.url));
        if let Some(listing) = listing.filter(|listing| listing.shape() != own.shape()) {
            self.frontier.count(Tally::WeakRun, &listing.kind(), REPEAT_PENALTY)?;
        }
        Ok(())
    }

    /// Credits the stale pages that led to something fresh. One month of a calendar earns nothing from the next.
    fn credit(&self, fresh: &Candidate, merit: Merit, origins: &mut Origins) -> Result<()> {
        let mut below = fresh.clone();
        for _ in 0..MAX_CREDIT_DEPTH {
            let Some(page) = below.parent.map(|id| self.frontier.stale_page(id)).transpose()?.flatten() else { break };
            let families = Families::of(&page.candidate.url);
            let fruitful = Families::of(&below.url);
            if below.need != Need::Embed && families.shape() == fruitful.shape() {
                break;
            }
            // The days of an endless calendar may all have figures, such as the time of sunrise.
            if merit == Merit::Figures
                && matches!(self.made_up_answer(&families.0[..1])?, Some(MadeUpAnswer::Endless(_)))
            {
                return self.frontier.count(Tally::Discounted, families.shape(), 1);
            }
            if merit == Merit::Content {
                self.frontier.reset(Tally::WeakRun, &families.kind())?;
            } else if self.frontier.add(Tally::WeakRun, &families.kind(), 1)? > MAX_WEAK_RUN {
                break;
            }
            // More of what was fresh, and more pages like this one. Not the empty days of a month that had an event.
            let deserves = |link: &Candidate| {
                link.need == Need::Embed
                    || [fruitful.shape(), families.shape()].contains(&Families::of(&link.url).shape())
            };
            origins.wake_all(self.frontier.credit(&page, deserves)?);
            if page.candidate.confidence.is_doubtful() {
                self.revive(&families, origins)?;
            }
            below = page.candidate;
        }
        Ok(())
    }
}

fn guess_keys(guess: &Candidate) -> [String; 2] {
    [host_of(&guess.url).into(), format!("#{}", guess.parent.unwrap_or_default())]
}
