//! Weighs each answer as evidence on traps, guesses, session ids and sign-in walls, and refuses URLs on it.
//! [`crate::scope::traps`] tells the idea.

use url::Url;

use super::Crawl;
use crate::discover::Substance;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::tallies::Tally;
use crate::model::candidate::{Candidate, Need, host_of};
use crate::model::outcome::{Captured, Cause, Failure, Reading};
use crate::scope::sign_in::way_back_key;
use crate::scope::traps::Standing;
use crate::scope::traps::family::Families;
use crate::scope::traps::tokens::tokens;
use crate::visit::Job;

/// A family that the last crawl left as a trap gets this share of its patience.
const LEARNT_SHARE: f64 = 0.4;
/// A new shape close to firm ground gets so many tries, until its wider families are at this share of their patience.
const PROBES: i64 = 5;
const PROBE_SHARE: f64 = 1.75;
/// Listings and generated files keep a kind of page going for so many pages in a row, and no more.
const MAX_WEAK_RUN: i64 = 2000;
/// How many of those it loses for each listed item that proves to be a repeat.
const REPEAT_PENALTY: i64 = 40;
/// How many of its parked URLs a family gets back when it turns out to have been left too soon.
const SECOND_CHANCES: u32 = 4;
const MAX_CREDIT_DEPTH: usize = 3;

/// How far wrong guesses may outnumber right ones, in one file and on one host.
const WRONG_GUESSES_IN_A_FILE: i64 = 3;
const WRONG_GUESSES_ON_A_HOST: i64 = 20;

/// A token is a session id when it has made no difference to so many pages, and seldom has to any.
const PAGES_TO_PROVE_A_SESSION: i64 = 3;
const SELDOM: i64 = 4;

pub struct Judgement {
    /// Its links are firm.
    pub leads_on: bool,
    /// It brought nothing new itself, and may yet lead to something that does.
    pub awaits_credit: bool,
}

impl Crawl<'_> {
    pub(super) fn refusal_on_evidence(&mut self, candidate: &Candidate) -> Result<Option<Failure>> {
        let url = &candidate.url;
        if candidate.hops.is_empty() || self.plan.policy.not_traps.find(url).is_some() {
            return Ok(None);
        }
        if let Some(key) =
            way_back_key(url).filter(|_| candidate.redirects() > 0 && !self.visitor.scope.is_known_harmless(url))
            && self.frontier.tally(Tally::Wall, &key)? > 0
        {
            return Ok(Some(Failure::new(Cause::SignIn, "it is a sign-in page")));
        }
        if let Some(refusal) = self.repeats_a_session(url)? {
            return Ok(Some(refusal));
        }
        match candidate.standing {
            Standing::Firm => Ok(None),
            Standing::Doubtful | Standing::Remote => self.in_a_trap(candidate),
            Standing::Guess => {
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
        let is_probe = candidate.standing == Standing::Doubtful
            && self.frontier.tally(Tally::StaleRun, families.shape())? < PROBES;
        for family in &families.0 {
            let learnt = if self.frontier.tally(Tally::Learnt, &family.pattern)? > 0 { LEARNT_SHARE } else { 1.0 };
            let share = learnt * if is_probe { PROBE_SHARE } else { 1.0 };
            let run = self.frontier.tally(Tally::StaleRun, &family.pattern)?;
            if run as f64 >= f64::from(family.patience) * share {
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
        Ok(agreed >= PAGES_TO_PROVE_A_SESSION && repeats >= SELDOM * self.frontier.tally(Tally::TokenDiffered, name)?)
    }

    fn repeats_a_session(&self, url: &Url) -> Result<Option<Failure>> {
        for token in tokens(url) {
            // A few are fetched all the same, ever more rarely, so that a wrong verdict can be overturned.
            if self.frontier.tally(Tally::TokenPage, &token.remainder)? != 0
                && self.is_session_id(&token.name)?
                && !(self.frontier.add(Tally::TokenSkipped, &token.name, 1)? as u64 + 7).is_power_of_two()
            {
                let detail =
                    format!("the same page was fetched under another value of {}, which is a session id", token.name);
                return Ok(Some(Failure::new(Cause::SessionId, detail).about(token.name)));
            }
        }
        Ok(None)
    }

    /// Notes what an answer shows. `None` stands for one that was not the URL's own.
    pub(super) fn weigh(&mut self, job: &Job, answer: Option<(&Captured, &Reading)>) -> Result<Judgement> {
        let (candidate, families) = (&job.candidate, Families::of(&job.candidate.url));
        let mut freshness = answer.and_then(|(_, reading)| reading.freshness);
        match freshness {
            Some(Freshness::Fresh) => self.frontier.reset(Tally::WeakRun, &families.kind())?,
            Some(Freshness::Listing) if self.frontier.add(Tally::WeakRun, &families.kind(), 1)? > MAX_WEAK_RUN => {
                freshness = Some(Freshness::Stale)
            }
            _ => {}
        }
        let leads_on =
            candidate.is_seed() || candidate.is_sitemap() || freshness.is_some_and(|freshness| !freshness.is_stale());

        if candidate.standing.is_doubtful() {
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
            Some(Freshness::Fresh) => {
                self.credit(candidate, answer.is_some_and(|(_, reading)| reading.is_generated))?
            }
            Some(Freshness::Repeat) if candidate.standing == Standing::Firm && candidate.need == Need::Page => {
                self.blame(candidate, &families)?
            }
            _ => {}
        }
        if let Some((captured, reading)) = answer {
            if candidate.standing == Standing::Guess && captured.redirect.is_none() {
                // A catch-all page is as much a miss as a 404.
                let wrong = freshness.is_none() || (!leads_on && reading.substance == Substance::Page);
                guess_keys(candidate)
                    .iter()
                    .try_for_each(|key| self.frontier.count(Tally::WrongGuesses, key, if wrong { 1 } else { -1 }))?;
            }
            if let Some(key) = way_back_key(&candidate.url).filter(|_| reading.is_wall) {
                self.frontier.count(Tally::Wall, &key, 1)?;
            }
            reading
                .signature
                .map(|signature| {
                    self.compare_tokens(&candidate.url, signature as i64 | 1, freshness == Some(Freshness::Fresh))
                })
                .transpose()?;
        }
        Ok(Judgement { leads_on, awaits_credit: freshness != Some(Freshness::Fresh) })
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
    fn credit(&mut self, fresh: &Candidate, weakly: bool) -> Result<()> {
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
            let mut origins = self.frontier.credit(&page, deserves)?;
            for family in families.0.iter().filter(|_| page.candidate.standing.is_doubtful()) {
                self.frontier.reset(Tally::StaleRun, &family.pattern)?;
                origins.extend(self.frontier.unpark(&family.pattern, SECOND_CHANCES)?);
            }
            self.wake(origins);
            below = page.candidate;
        }
        Ok(())
    }

    fn compare_tokens(&mut self, url: &Url, signature: i64, fresh: bool) -> Result<()> {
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
                        let origins = self.frontier.unpark(&token.name, u32::MAX)?;
                        self.wake(origins);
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
