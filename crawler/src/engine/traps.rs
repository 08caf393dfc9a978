//! Weighs each response as evidence on traps, guesses, session ids and sign-in pages, and skips URLs by that evidence.
//! `scope::traps` explains the method.

use url::Url;

use super::origins::Origins;
use crate::discover::ContentKind;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Confidence, Need, host_of};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::patterns::Patterns;
use crate::scope::Scope;
use crate::scope::sign_in::return_address_key;
use crate::scope::traps::family::Families;
use crate::scope::traps::tokens::tokens;
use crate::visit::job::Analysis;

/// A family that was a trap in the last crawl gets only this share of its limit. It still gets some, since the site may
/// have changed.
const LEARNT_SHARE: f64 = 0.4;
/// A new shape that a firm page links to gets this many fetches even inside a trap, so that a trap does not hide a real
/// section beside it.
const PROBES: i64 = 5;
/// Probes stop at this multiple of the wider limits, since a trap can invent shapes without end.
const PROBE_SHARE: f64 = 1.75;
/// Listings and generated files keep one kind of page going for this many pages in a row. That covers a large
/// catalogue, and bounds a trap that makes a new file for each request.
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

/// A token is a session id when it has made no difference to this many pages. 1 or 2 could be chance.
const PAGES_TO_PROVE_A_SESSION: i64 = 3;
/// Its repeats must also outnumber its differences by this factor, since a page can change between two fetches.
const REPEATS_FOR_A_DIFFERENCE: i64 = 4;

/// The 1st skipped repeat is fetched anyway as a check, then the 9th, the 25th, the 57th and so on.
const FIRST_SESSION_CHECK: u64 = 8;

pub struct Judgement {
    /// Its links are firm.
    pub has_firm_links: bool,
    /// It brought nothing new itself, and may yet lead to something that does.
    pub awaits_credit: bool,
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
        if let Some(refusal) = self.repeats_a_session(url)? {
            return Ok(Some(refusal));
        }
        match candidate.confidence {
            Confidence::Firm => Ok(None),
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
        for family in &families.0 {
            let learnt = if self.frontier.tally(Tally::Learnt, &family.pattern)? > 0 { LEARNT_SHARE } else { 1.0 };
            let share = learnt * if is_probe { PROBE_SHARE } else { 1.0 };
            let run = self.frontier.tally(Tally::StaleRun, &family.pattern)?;
            if run as f64 >= f64::from(family.limit) * share {
                let detail =
                    format!("it lies in a trap: {run} pages in a row at {} brought nothing new", family.pattern);
                return Ok(Some(Failure::new(Cause::Trap, detail).about(&family.pattern)));
            }
        }
        Ok(None)
    }

    fn is_session_id(&self, name: &str) -> Result<bool> {
        let (agreed, repeats) =
            (self.frontier.tally(Tally::TokenAgreed, name)?, self.frontier.tally(Tally::TokenRepeats, name)?);
        Ok(agreed >= PAGES_TO_PROVE_A_SESSION
            && repeats >= REPEATS_FOR_A_DIFFERENCE * self.frontier.tally(Tally::TokenDiffered, name)?)
    }

    fn repeats_a_session(&self, url: &Url) -> Result<Option<Failure>> {
        for token in tokens(url) {
            // A few are fetched all the same, ever more rarely, so that a wrong verdict can be overturned.
            if self.frontier.tally(Tally::TokenPage, &token.remainder)? != 0
                && self.is_session_id(&token.name)?
                && !(self.frontier.add(Tally::TokenSkipped, &token.name, 1)? as u64 + FIRST_SESSION_CHECK - 1)
                    .is_power_of_two()
            {
                let detail =
                    format!("the same page was fetched under another value of {}, which is a session id", token.name);
                return Ok(Some(Failure::new(Cause::SessionId, detail).about(token.name)));
            }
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
        let mut freshness = analysis.freshness;
        match freshness {
            Some(Freshness::Fresh) => self.frontier.reset(Tally::WeakRun, &families.kind())?,
            Some(Freshness::Listing) if self.frontier.add(Tally::WeakRun, &families.kind(), 1)? > MAX_WEAK_RUN => {
                freshness = Some(Freshness::Stale)
            }
            _ => {}
        }
        let has_firm_links =
            candidate.is_seed() || candidate.is_sitemap() || freshness.is_some_and(|freshness| !freshness.is_stale());

        if candidate.confidence.is_doubtful() {
            for family in &families.0 {
                match freshness {
                    Some(Freshness::Fresh | Freshness::Listing) => {
                        self.frontier.reset(Tally::StaleRun, &family.pattern)?
                    }
                    Some(Freshness::Code) => {}
                    Some(Freshness::Stale | Freshness::Repeat) | None => {
                        self.frontier.count(Tally::StaleRun, &family.pattern, 1)?;
                    }
                }
            }
        }
        match freshness {
            Some(Freshness::Fresh) => self.credit(candidate, analysis.is_generated, origins)?,
            Some(Freshness::Repeat) if candidate.confidence == Confidence::Firm && candidate.need == Need::Page => {
                self.blame(candidate, &families)?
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
                self.compare_tokens(&candidate.url, signature as i64 | 1, freshness == Some(Freshness::Fresh), origins)
            })
            .transpose()?;
        Ok(Judgement { has_firm_links, awaits_credit: freshness != Some(Freshness::Fresh) })
    }

    /// For a page that was judged stale as an empty shell, and showed new content in the browser.
    pub fn credit_rendering(&self, url: &Url, origins: &mut Origins) -> Result<()> {
        for family in Families::of(url).0 {
            self.frontier.reset(Tally::StaleRun, &family.pattern)?;
            origins.wake_all(self.frontier.unpark(&family.pattern, SECOND_CHANCES)?);
        }
        Ok(())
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
    fn credit(&self, fresh: &Candidate, weakly: bool, origins: &mut Origins) -> Result<()> {
        let mut below = fresh.clone();
        for _ in 0..MAX_CREDIT_DEPTH {
            let Some(page) = below.parent.map(|id| self.frontier.stale_page(id)).transpose()?.flatten() else { break };
            let families = Families::of(&page.candidate.url);
            let fruitful = Families::of(&below.url);
            if below.need != Need::Embed && families.shape() == fruitful.shape() {
                break;
            }
            if !weakly {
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
            for family in families.0.iter().filter(|_| page.candidate.confidence.is_doubtful()) {
                self.frontier.reset(Tally::StaleRun, &family.pattern)?;
                origins.wake_all(self.frontier.unpark(&family.pattern, SECOND_CHANCES)?);
            }
            below = page.candidate;
        }
        Ok(())
    }

    fn compare_tokens(&self, url: &Url, signature: i64, fresh: bool, origins: &mut Origins) -> Result<()> {
        for token in tokens(url) {
            match self.frontier.tally(Tally::TokenPage, &token.remainder)? {
                0 => self.frontier.count(Tally::TokenPage, &token.remainder, signature)?,
                first if first == signature && !fresh => {
                    self.frontier.count(Tally::TokenRepeats, &token.name, 1)?;
                    if self.frontier.add(Tally::TokenPageAgreed, &token.remainder, 1)? == 1 {
                        self.frontier.count(Tally::TokenAgreed, &token.name, 1)?;
                    }
                }
                _ => {
                    self.frontier.count(Tally::TokenDiffered, &token.name, 1)?;
                    if !self.is_session_id(&token.name)? {
                        origins.wake_all(self.frontier.unpark(&token.name, u32::MAX)?);
                    }
                }
            }
        }
        Ok(())
    }
}

fn guess_keys(guess: &Candidate) -> [String; 2] {
    [host_of(&guess.url).into(), format!("#{}", guess.parent.unwrap_or_default())]
}
