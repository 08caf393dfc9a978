//! Opens captured pages in the browser, and takes what they ask for to the frontier.
//!
//! A page's request is held until its URL has had its turn like any other, so a URL is fetched once in a crawl however
//! many pages ask for it. [`sampling`](super::sampling) chooses the pages.

use std::time::{Duration, Instant};

use url::Url;

use super::{Crawl, Event};
use crate::browser::{News, Page, Tab};
use crate::discover::Link;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::renderings::Unrendered;
use crate::frontier::tallies::Tally;
use crate::model::candidate::Hop;
use crate::scope::traps::family::Families;
use crate::visit::rendering::Rendering;

/// Each has a Chromium of its own.
const MAX_TABS: usize = 2;
const MAX_BATCH: usize = 256;
/// A page that waited longer for an answer may have given up, and gets a second pass at the end of the crawl.
const SLOW: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(120);
/// After this, all that a page still asks for fails. Politeness can make it hours.
const MAX_OPEN: Duration = Duration::from_secs(30 * 60);
const MAX_PASSES: u32 = 2;
/// After so many failures in a row, only one page in as many is tried.
const FAILURES_IN_AN_OUTAGE: u32 = 20;
/// How many of its parked URLs a family gets back when one of its shells turns out to have content.
const SECOND_CHANCES: u32 = 4;

#[derive(Default)]
pub struct Tabs {
    slots: Vec<Slot>,
    started: u64,
    /// How many pages in a row have failed, and why the last did.
    failures: (u32, String),
}

struct Slot {
    number: u64,
    tab: Tab,
    pass: Option<Pass>,
}

/// One opening of a page.
struct Pass {
    of: Unrendered,
    began: Instant,
    /// Each request's id and URL, and when it was made.
    held: Vec<(String, Url, Instant)>,
    was_slow: bool,
    /// Something that it needs, and that the last crawl got, could not be had for now.
    was_starved: bool,
    has_found: bool,
}

impl Tabs {
    /// Their pages stay queued.
    pub fn close(&mut self) {
        self.slots.clear();
    }

    fn open_pages(&self) -> Vec<i64> {
        self.slots.iter().filter_map(|slot| Some(slot.pass.as_ref()?.of.page.id)).collect()
    }
}

impl Crawl<'_> {
    pub(super) fn has_renderings(&self) -> Result<bool> {
        Ok(self.uses_a_browser && self.frontier.next_rendering(&[])?.is_some())
    }

    /// Answers the requests whose URLs have had their turn, and gives each free tab a page.
    pub(super) fn tend_tabs(&mut self) -> Result<()> {
        for Slot { tab, pass, .. } in &mut self.tabs.slots {
            let Some(Pass { held, began, was_slow, was_starved, .. }) = pass else { continue };
            for (id, url, since) in std::mem::take(held) {
                *was_slow |= since.elapsed() > SLOW;
                let fate = self.frontier.fate(&url)?.map(|fate| fate.status);
                if fate == Some(None) && since.elapsed() < MAX_WAIT && began.elapsed() < MAX_OPEN {
                    held.push((id, url, since));
                    continue;
                }
                // A fault, and not a rule of ours or word that it has gone.
                let is_lost = matches!(fate, Some(None | Some(-100..0 | 401 | 403 | 408 | 429 | 500..)));
                *was_starved |=
                    is_lost && self.summary.number > 1 && self.frontier.last_answered(&url)? + 1 == self.summary.number;
                self.visitor.awaited.lock().remove(&url);
                let place = self.frontier.place(&url)?;
                tab.answer(id, matches!(fate, Some(Some(100..))).then_some((url, place)));
            }
        }
        if let Some(number) = self.tabs.slots.iter().find(|slot| slot.tab.has_ended()).map(|slot| slot.number) {
            self.hear(number, News::Ended(Ok(Err("an internal error".into()))))?;
            self.tabs.slots.retain(|slot| slot.number != number);
        }
        for _ in 0..MAX_BATCH {
            let open = self.tabs.open_pages();
            let Some(next) =
                (open.len() < MAX_TABS).then(|| self.frontier.next_rendering(&open)).transpose()?.flatten()
            else {
                break;
            };
            self.consider(next)?;
        }
        Ok(())
    }

    fn consider(&mut self, next: Unrendered) -> Result<()> {
        let (id, url) = (next.page.id, &next.page.candidate.url);
        let (policy, was_rendered) =
            (self.host_policy(url), self.visitor.recorder.was_rendered(url, self.summary.started)?);
        self.unsaved = true;
        if !policy.browser || !(was_rendered || self.is_worth_opening(&next)?) {
            return self.frontier.set_stage(id, "passed", next.passes, None);
        }
        if !policy.hours.allow_now() && !self.queues.is_idle() {
            return self.frontier.set_stage(id, "later", next.passes, None);
        }
        if self.tabs.failures.0 >= FAILURES_IN_AN_OUTAGE && !self.tabs.failures.0.is_multiple_of(FAILURES_IN_AN_OUTAGE)
        {
            self.tabs.failures.0 += 1;
            self.mark_unknown(url)?;
            return self.frontier.set_stage(id, "done", next.passes + 1, Some(&self.tabs.failures.1));
        }
        if self.tabs.slots.iter().all(|slot| slot.pass.is_some()) {
            self.tabs.started += 1;
            let (number, reporter) = (self.tabs.started, self.reporter.clone());
            let tab = Tab::start(self.visitor.clone(), move |news| drop(reporter.send(Event::Browsed(number, news))));
            self.tabs.slots.push(Slot { number, tab, pass: None });
        }
        self.control.progress.lock().activity = format!("{url}, in the browser");
        let page = Page { candidate: next.page.candidate.clone(), place: self.frontier.place(url)?, was_rendered };
        if let Some(slot) = self.tabs.slots.iter_mut().find(|slot| slot.pass.is_none()) {
            slot.tab.open(page);
            slot.pass = Some(Pass {
                of: next,
                began: Instant::now(),
                held: Vec::new(),
                was_slow: false,
                was_starved: false,
                has_found: false,
            });
        }
        Ok(())
    }

    /// News from a tab that has been closed is dropped.
    pub(super) fn hear(&mut self, tab: u64, news: News) -> Result<()> {
        let Some(place) = self.tabs.slots.iter().position(|slot| slot.number == tab) else { return Ok(()) };
        let Some(mut pass) = self.tabs.slots[place].pass.take() else { return Ok(()) };
        let link = |url, hop| Link { url, hop, nofollow: false, acts: false };
        self.unsaved = true;
        match news {
            News::Ended(outcome) => return self.end_pass(pass, outcome?),
            News::Found(url, hop) => self.follow(&mut pass, link(url, hop), true)?,
            News::Needs(id, url, headers) => {
                self.visitor.awaited.lock().insert(url.clone(), headers);
                self.follow(&mut pass, link(url.clone(), Hop::Embed), true)?;
                self.frontier.hurry(&url)?;
                pass.held.push((id, url, Instant::now()));
            }
        }
        self.tabs.slots[place].pass = Some(pass);
        Ok(())
    }

    fn follow(&mut self, pass: &mut Pass, link: Link, leads_on: bool) -> Result<()> {
        let (page, is_sure) = (&pass.of.page, link.hop != Hop::Guess);
        if let Some(child) = self.child(page.id, &page.candidate, link, leads_on)? {
            let url = child.url.clone();
            pass.has_found |= self.offer(child)? && is_sure && self.is_a_find(&url)?;
        }
        Ok(())
    }

    /// So that a pass which failed is not taken for a page that has lost its words.
    fn mark_unknown(&self, url: &Url) -> Result<()> {
        let Some((capture, _)) = self.visitor.recorder.reopen(url, self.frontier.place(url)?.as_ref()) else {
            return Ok(());
        };
        Ok(self.visitor.recorder.record_failed_rendering(&capture)?)
    }

    fn end_pass(&mut self, mut pass: Pass, outcome: Result<Rendering, String>) -> Result<()> {
        let (id, passes) = (pass.of.page.id, pass.of.passes + 1);
        let Rendering { shortfall, links, freshness, says_more, bytes } = match outcome {
            Ok(rendering) => rendering,
            Err(fault) => {
                self.frontier.set_stage(id, "done", passes, Some(&fault))?;
                if passes == 1 {
                    self.mark_unknown(&pass.of.page.candidate.url)?;
                }
                self.tabs.failures = (self.tabs.failures.0 + 1, fault);
                // It tells nothing of its family, so the next page stands in for it.
                return self.note_failed_sample(&pass.of);
            }
        };
        (self.tabs.failures.0, self.summary.totals.stored_bytes) = (0, self.summary.totals.stored_bytes + bytes);
        let candidate = pass.of.page.candidate.clone();
        if pass.was_starved {
            self.mark_unknown(&candidate.url)?;
        }
        if freshness == Freshness::Fresh {
            // Its shell was judged stale, as was every other of its application.
            for family in Families::of(&candidate.url).0 {
                self.frontier.reset(Tally::StaleRun, &family.pattern)?;
                let origins = self.frontier.unpark(&family.pattern, SECOND_CHANCES)?;
                self.wake(origins);
            }
        }
        let leads_on = candidate.is_seed() || !freshness.is_stale();
        links.into_iter().try_for_each(|link| self.follow(&mut pass, link, leads_on))?;
        self.frontier.set_stage(
            id,
            if pass.was_slow && passes < MAX_PASSES { "later" } else { "done" },
            passes,
            shortfall.as_deref(),
        )?;
        self.note_yield(&pass.of, pass.has_found || says_more)
    }
}
