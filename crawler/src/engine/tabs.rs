//! Opens captured pages in the browser, and takes what they ask for to the frontier.
//!
//! A page's request is held until its URL has had its turn like any other, so a URL is fetched once in a crawl however
//! many pages ask for it. [`sampling`](super::sampling) chooses the pages.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use url::Url;
use yearbook_formats::time::Timestamp;

use super::control::Control;
use super::enqueuer::Enqueuer;
use super::event::Event;
use super::origins::Origins;
use super::sampling::Sampler;
use super::statistics::Statistics;
use super::traps::TrapDetector;
use crate::browser::{Tab, TabEvent};
use crate::discover::Link;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::Frontier;
use crate::frontier::renderings::{RenderJob, Stage};
use crate::model::candidate::{Hop, host_of};
use crate::model::outcome::Cause;
use crate::model::policy::Policy;
use crate::model::progress::Activity;
use crate::visit::Visitor;
use crate::visit::rendering::{CapturedPage, Rendering};

/// Each has a Chromium of its own.
const MAX_TABS: usize = 2;
/// How many pages are considered before the loop looks at results and orders again.
const MAX_BATCH: usize = 256;
/// A page that waited longer for a response may have given up, and gets a second pass at the end of the crawl.
const SLOW: Duration = Duration::from_secs(5);
/// A request fails after this, so that one slow host does not keep a tab from other pages.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// After this, all that a page still asks for fails. Politeness can make it hours.
const MAX_OPEN: Duration = Duration::from_secs(30 * 60);
/// A second pass finds its files captured already, so a third would add nothing.
const MAX_PASSES: u32 = 2;
/// After this many failures in a row the browser is probably broken, and only 1 page in as many is tried.
const FAILURES_IN_AN_OUTAGE: u32 = 20;

pub struct Tabs<'a> {
    frontier: &'a Frontier,
    policy: &'a Policy,
    visitor: &'a Arc<Visitor>,
    events: Sender<Event>,
    crawl_number: u64,
    crawl_start: Timestamp,
    uses_a_browser: bool,
    open: Vec<OpenTab>,
    /// How many tabs have been started. It numbers them.
    started: u64,
    /// How many pages in a row have failed, and why the last did.
    failures: (u32, String),
}

/// The parts that a tab's event changes, borrowed while it is handled.
pub struct TabIntake<'i, 'a> {
    pub traps: &'i TrapDetector<'a>,
    pub sampler: &'i Sampler<'a>,
    pub enqueuer: &'i mut Enqueuer<'a>,
    pub origins: &'i mut Origins,
    pub statistics: &'i mut Statistics<'a>,
}

struct OpenTab {
    number: u64,
    tab: Tab,
    pass: Option<Pass>,
}

/// One opening of a page.
struct Pass {
    of: RenderJob,
    began: Instant,
    /// Each request's id and URL, and when it was made.
    held: Vec<(String, Url, Instant)>,
    was_slow: bool,
    /// Something that it needs, and that the last crawl got, is unavailable for now.
    was_starved: bool,
    has_found: bool,
}

impl TabIntake<'_, '_> {
    fn follow(&mut self, pass: &mut Pass, link: Link, has_firm_links: bool) -> Result<()> {
        let (page, is_sure) = (&pass.of.page, link.hop != Hop::Guess);
        if let Some(child) = self.enqueuer.candidate_for(page.id, &page.candidate, link, has_firm_links)? {
            let url = child.url.clone();
            let is_new = self.enqueuer.enqueue(child, self.origins, self.statistics)?;
            pass.has_found |= is_new && is_sure && self.sampler.is_a_find(&url)?;
        }
        Ok(())
    }
}

impl<'a> Tabs<'a> {
    pub fn new(
        frontier: &'a Frontier,
        policy: &'a Policy,
        visitor: &'a Arc<Visitor>,
        events: Sender<Event>,
        crawl_number: u64,
        crawl_start: Timestamp,
    ) -> Self {
        let (uses_a_browser, open, failures) = (policy.uses_a_browser(), Vec::new(), Default::default());
        Self {
            frontier,
            policy,
            visitor,
            events,
            crawl_number,
            crawl_start,
            uses_a_browser,
            open,
            started: 0,
            failures,
        }
    }

    /// Kills the browsers. Their pages stay queued.
    pub fn close(&mut self) {
        self.open.clear();
    }

    /// Whether any page is open or waits to be.
    pub fn have_work(&self) -> Result<bool> {
        Ok(self.uses_a_browser && self.frontier.next_rendering(&[])?.is_some())
    }

    /// Responds to the requests whose URLs have been visited, and gives each free tab a page.
    pub fn advance(&mut self, intake: &mut TabIntake<'_, 'a>, control: &Control) -> Result<()> {
        if !self.uses_a_browser {
            return Ok(());
        }
        self.respond_to_held_requests()?;
        if let Some(number) = self.open.iter().find(|tab| tab.tab.has_ended()).map(|tab| tab.number) {
            self.handle(number, TabEvent::Ended(Ok(Err("an internal error".into()))), intake)?;
            self.open.retain(|tab| tab.number != number);
        }
        for _ in 0..MAX_BATCH {
            let open: Vec<i64> = self.open.iter().filter_map(|tab| Some(tab.pass.as_ref()?.of.page.id)).collect();
            let next = (open.len() < MAX_TABS).then(|| self.frontier.next_rendering(&open)).transpose()?;
            let Some(next) = next.flatten() else { break };
            self.consider(next, intake, control)?;
        }
        Ok(())
    }

    fn respond_to_held_requests(&mut self) -> Result<()> {
        for OpenTab { tab, pass, .. } in &mut self.open {
            let Some(Pass { held, began, was_slow, was_starved, .. }) = pass else { continue };
            for (id, url, since) in std::mem::take(held) {
                *was_slow |= since.elapsed() > SLOW;
                let status = self.frontier.url_status(&url)?.map(|known| known.status);
                if status == Some(None) && since.elapsed() < MAX_WAIT && began.elapsed() < MAX_OPEN {
                    held.push((id, url, since));
                    continue;
                }
                // An error, as opposed to a rule of ours or a 404.
                let is_lost = matches!(status, Some(None | Some(-100..0 | 401 | 403 | 408 | 429 | 500..)));
                *was_starved |= is_lost
                    && self.crawl_number > 1
                    && self.frontier.last_crawl_with_response(&url)? + 1 == self.crawl_number;
                self.visitor.awaited.lock().remove(&url);
                let place = self.frontier.place(&url)?;
                // The browser would run a challenge's script, and so solve it.
                let is_challenge =
                    self.frontier.url_status(&url)?.is_some_and(|known| known.cause == Some(Cause::Challenge));
                *was_starved |= is_challenge && self.frontier.last_crawl_with_response(&url)? > 0;
                tab.respond(id, (matches!(status, Some(Some(100..))) && !is_challenge).then_some((url, place)));
            }
        }
        Ok(())
    }

    fn consider(&mut self, next: RenderJob, intake: &mut TabIntake<'_, 'a>, control: &Control) -> Result<()> {
        let (id, url) = (next.page.id, &next.page.candidate.url);
        let (policy, was_rendered) =
            (self.policy.for_host(host_of(url)), self.visitor.recorder.was_rendered(url, self.crawl_start)?);
        intake.statistics.mark_unsaved();
        if !policy.browser || !(was_rendered || intake.sampler.is_worth_opening(&next)?) {
            return self.frontier.set_stage(id, Stage::Skipped, next.passes, None);
        }
        if !policy.hours.allow_now() && !intake.origins.is_idle() {
            return self.frontier.set_stage(id, Stage::Later, next.passes, None);
        }
        if self.failures.0 >= FAILURES_IN_AN_OUTAGE && !self.failures.0.is_multiple_of(FAILURES_IN_AN_OUTAGE) {
            self.failures.0 += 1;
            self.mark_unknown(url)?;
            return self.frontier.set_stage(id, Stage::Done, next.passes + 1, Some(&self.failures.1));
        }
        if self.open.iter().all(|tab| tab.pass.is_some()) {
            self.started += 1;
            let (number, events) = (self.started, self.events.clone());
            let tab = Tab::start(self.visitor.clone(), move |event| drop(events.send(Event::Browsed(number, event))));
            self.open.push(OpenTab { number, tab, pass: None });
        }
        control.set_activity(Activity::Rendering(url.clone()));
        let page =
            CapturedPage { candidate: next.page.candidate.clone(), place: self.frontier.place(url)?, was_rendered };
        if let Some(tab) = self.open.iter_mut().find(|tab| tab.pass.is_none()) {
            tab.tab.open(page);
            tab.pass = Some(Pass {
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

    /// An event from a tab that has been closed is dropped.
    pub fn handle(&mut self, number: u64, event: TabEvent, intake: &mut TabIntake<'_, 'a>) -> Result<()> {
        let Some(place) = self.open.iter().position(|tab| tab.number == number) else { return Ok(()) };
        let Some(mut pass) = self.open[place].pass.take() else { return Ok(()) };
        intake.statistics.mark_unsaved();
        match event {
            TabEvent::Ended(outcome) => return self.end_pass(pass, outcome?, intake),
            TabEvent::Found(url, hop) => intake.follow(&mut pass, Link::new(url, hop), true)?,
            TabEvent::Needs(id, url, headers) => {
                self.visitor.awaited.lock().insert(url.clone(), headers);
                intake.follow(&mut pass, Link::new(url.clone(), Hop::Embed), true)?;
                self.frontier.hurry(&url)?;
                pass.held.push((id, url, Instant::now()));
            }
        }
        self.open[place].pass = Some(pass);
        Ok(())
    }

    /// So that a pass which failed is not taken for a page that has lost its words.
    fn mark_unknown(&self, url: &Url) -> Result<()> {
        let Some((capture, _)) = self.visitor.recorder.reopen(url, self.frontier.place(url)?.as_ref()) else {
            return Ok(());
        };
        Ok(self.visitor.recorder.record_failed_rendering(&capture)?)
    }

    fn end_pass(
        &mut self,
        mut pass: Pass,
        outcome: Result<Rendering, String>,
        intake: &mut TabIntake<'_, 'a>,
    ) -> Result<()> {
        let (id, passes) = (pass.of.page.id, pass.of.passes + 1);
        let Rendering { shortfall, links, freshness, says_more, bytes } = match outcome {
            Ok(rendering) => rendering,
            Err(error) => {
                self.frontier.set_stage(id, Stage::Done, passes, Some(&error))?;
                if passes == 1 {
                    self.mark_unknown(&pass.of.page.candidate.url)?;
                }
                self.failures = (self.failures.0 + 1, error);
                // It shows nothing about its family, so the next page is sampled in its place.
                return intake.sampler.note_failed_sample(&pass.of);
            }
        };
        self.failures.0 = 0;
        intake.statistics.add_stored_bytes(bytes);
        let candidate = pass.of.page.candidate.clone();
        if pass.was_starved {
            self.mark_unknown(&candidate.url)?;
        }
        if freshness == Freshness::Fresh {
            intake.traps.credit_rendering(&candidate.url, intake.origins)?;
        }
        let has_firm_links = candidate.is_seed() || !freshness.is_stale();
        links.into_iter().try_for_each(|link| intake.follow(&mut pass, link, has_firm_links))?;
        self.frontier.set_stage(
            id,
            if pass.was_slow && passes < MAX_PASSES { Stage::Later } else { Stage::Done },
            passes,
            shortfall.as_deref(),
        )?;
        intake.sampler.note_yield(&pass.of, pass.has_found || says_more)
    }
}
