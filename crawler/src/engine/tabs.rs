//! Gives the browser's tabs their pages, and takes in what came of each. [`sampling`](super::sampling) chooses the pages.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use url::Url;
use yearbook_formats::time::Timestamp;

use super::control::Control;
use super::event::Event;
use super::pass::{Pass, TabIntake, Task};
use crate::browser::{Check, Ending, Stop, Tab, TabEvent};
use crate::discover::Link;
use crate::discover::novelty::Freshness;
use crate::error::Result;
use crate::frontier::checks::Verdict;
use crate::frontier::renderings::{RenderJob, Stage};
use crate::frontier::tallies::Tally;
use crate::frontier::{Frontier, Queued};
use crate::model::candidate::host_of;
use crate::model::host_policy::BrowserUse;
use crate::model::progress::Activity;
use crate::model::replay::Replay;
use crate::visit::Visitor;
use crate::visit::rendering::{CapturedPage, Rendering};

/// Each has a Chromium of its own.
const MAX_TABS: usize = 2;
/// How many pages are considered before the loop looks at results and orders again.
const MAX_BATCH: usize = 256;
/// A second pass finds its files captured already, so a third would add nothing.
const MAX_PASSES: u32 = 2;
/// After this many failures in a row the browser is probably broken, and only 1 page in as many is tried.
const FAILURES_IN_AN_OUTAGE: u32 = 20;

pub struct Tabs<'a> {
    frontier: &'a Frontier,
    visitor: &'a Arc<Visitor>,
    replay: &'a Arc<dyn Replay>,
    events: Sender<Event>,
    crawl_start: Timestamp,
    uses_a_browser: bool,
    open: Vec<OpenTab>,
    /// How many tabs have been started. It numbers them.
    started: u64,
    /// How many pages in a row have failed, and why the last did.
    failures: (u32, String),
}

struct OpenTab {
    number: u64,
    tab: Tab,
    pass: Option<Pass>,
}

impl<'a> Tabs<'a> {
    pub fn new(
        frontier: &'a Frontier,
        visitor: &'a Arc<Visitor>,
        replay: &'a Arc<dyn Replay>,
        events: Sender<Event>,
        crawl_start: Timestamp,
        uses_a_browser: bool,
    ) -> Self {
        let (open, started, failures) = Default::default();
        Self { frontier, visitor, replay, events, crawl_start, uses_a_browser, open, started, failures }
    }

    /// Kills the browsers. Their pages stay queued.
    pub fn close(&mut self) {
        self.open.clear();
    }

    /// Whether any page is being read or waits to be.
    pub fn have_renderings(&self) -> Result<bool> {
        Ok(self.uses_a_browser && self.frontier.next_rendering(&[])?.is_some())
    }

    /// The same, or for a replay check.
    pub fn have_work(&self) -> Result<bool> {
        Ok(self.have_renderings()? || (self.uses_a_browser && self.frontier.next_check(&[])?.is_some()))
    }

    /// Responds to the requests whose URLs have been visited, and gives each free tab a page.
    pub fn advance(&mut self, intake: &mut TabIntake<'_, 'a>, control: &Control) -> Result<()> {
        if !self.uses_a_browser {
            return Ok(());
        }
        for OpenTab { tab, pass, .. } in &mut self.open {
            pass.as_mut().map(|pass| pass.respond(tab, intake)).transpose()?;
        }
        if let Some(number) = self.open.iter().find(|tab| tab.tab.has_ended()).map(|tab| tab.number) {
            self.handle(number, TabEvent::Ended(Err(Stop::Failed("an internal error".into()))), intake)?;
            self.open.retain(|tab| tab.number != number);
        }
        for _ in 0..MAX_BATCH {
            let open: Vec<i64> = self.open.iter().filter_map(|tab| Some(tab.pass.as_ref()?.task.page().id)).collect();
            if open.len() == MAX_TABS {
                break;
            } else if let Some(job) = self.frontier.next_rendering(&open)? {
                self.consider_rendering(job, intake, control)?;
            } else if let Some(page) = self.frontier.next_check(&open)? {
                self.consider_check(page, intake, control)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    fn consider_rendering(&mut self, job: RenderJob, intake: &mut TabIntake<'_, 'a>, control: &Control) -> Result<()> {
        let (id, url) = (job.page.id, &job.page.candidate.url);
        let was_rendered = self.visitor.recorder.was_rendered(url, self.crawl_start)?;
        intake.statistics.mark_unsaved();
        if intake.sampler.browser_use(url)? == BrowserUse::Off
            || !(was_rendered || intake.sampler.is_worth_opening(&job)?)
        {
            return self.frontier.set_stage(id, Stage::Skipped, job.passes, None);
        }
        if !self.visitor.policy.for_host(host_of(url)).hours.allow_now() && !intake.origins.is_idle() {
            return self.frontier.set_stage(id, Stage::Later, job.passes, None);
        }
        self.start(Task::Render(job), was_rendered, control)
    }

    fn consider_check(&mut self, page: Queued, intake: &mut TabIntake<'_, 'a>, control: &Control) -> Result<()> {
        let url = &page.candidate.url;
        intake.statistics.mark_unsaved();
        // The replay of a hidden page is meant to show nothing.
        let is_shown =
            self.visitor.recorder.reopen(url, self.frontier.place(url)?.as_ref()).is_some_and(|own| !own.0.is_hidden);
        if !is_shown || intake.sampler.browser_use(url)? == BrowserUse::Off {
            return self.frontier.end_check(page.id, Verdict::Skipped);
        }
        self.start(Task::Check(page), false, control)
    }

    fn start(&mut self, task: Task, was_rendered: bool, control: &Control) -> Result<()> {
        if self.failures.0 >= FAILURES_IN_AN_OUTAGE && !self.failures.0.is_multiple_of(FAILURES_IN_AN_OUTAGE) {
            return self.fail(&task, self.failures.1.clone());
        }
        if self.open.iter().all(|tab| tab.pass.is_some()) {
            self.started += 1;
            let (number, events) = (self.started, self.events.clone());
            let tab = Tab::start(self.visitor.clone(), move |event| drop(events.send(Event::Browsed(number, event))));
            self.open.push(OpenTab { number, tab, pass: None });
        }
        let Some(OpenTab { tab, pass, .. }) = self.open.iter_mut().find(|tab| tab.pass.is_none()) else {
            return Ok(());
        };
        let (candidate, is_first_pass) =
            (task.page().candidate.clone(), matches!(&task, Task::Render(job) if job.passes == 0));
        let (url, place) = (candidate.url.clone(), self.frontier.place(&candidate.url)?);
        let page = CapturedPage { candidate, place, was_rendered, is_first_pass };
        if matches!(task, Task::Check(_)) {
            control.set_activity(Activity::Checking(url));
            tab.check(page, self.replay.clone());
        } else {
            control.set_activity(Activity::Rendering(url));
            tab.render(page);
        }
        *pass = Some(Pass::new(task));
        Ok(())
    }

    /// An event from a tab that has been closed is dropped.
    pub fn handle(&mut self, number: u64, event: TabEvent, intake: &mut TabIntake<'_, 'a>) -> Result<()> {
        let Some(open) = self.open.iter_mut().find(|tab| tab.number == number) else { return Ok(()) };
        let Some(pass) = &mut open.pass else { return Ok(()) };
        intake.statistics.mark_unsaved();
        match event {
            TabEvent::Found(url, hop) => pass.follow(Link::new(url, hop), true, intake),
            TabEvent::Needs(id, url, sent) => pass.hold(id, url, sent, intake),
            TabEvent::Withheld(url, refusal) => pass.note_withheld(url, refusal, intake),
            TabEvent::Clicked => {
                pass.note_click();
                Ok(())
            }
            TabEvent::Ended(ending) => open.pass.take().map_or(Ok(()), |pass| self.end_pass(pass, ending, intake)),
        }
    }

    fn end_pass(&mut self, pass: Pass, ending: Result<Ending, Stop>, intake: &mut TabIntake<'_, 'a>) -> Result<()> {
        self.failures.0 *= u32::from(ending.is_err());
        match ending {
            Ok(Ending::Rendered(rendering, stopped)) => self.take_rendering(pass, rendering, stopped, intake),
            Ok(Ending::Checked(Check { time, fault, bytes })) => {
                intake.statistics.add_stored_bytes(bytes);
                let verdict = fault.as_deref().map_or(Verdict::Sound, |fault| Verdict::Broken(fault, time));
                self.frontier.end_check(pass.task.page().id, verdict)
            }
            Err(Stop::Failed(error)) => {
                self.fail(&pass.task, error)?;
                // It shows nothing about its family, so the next page is sampled in its place.
                match &pass.task {
                    Task::Render(job) => intake.sampler.note_failed_sample(job),
                    Task::Check(_) => Ok(()),
                }
            }
            Err(Stop::Storage(error)) => Err(error),
            Err(Stop::Closed) => Ok(()),
        }
    }

    fn fail(&mut self, task: &Task, error: String) -> Result<()> {
        match task {
            Task::Check(page) => self.frontier.end_check(page.id, Verdict::Failed(&error))?,
            Task::Render(RenderJob { page, passes, needs_a_browser, .. }) => {
                let url = &page.candidate.url;
                let is_a_loss = *needs_a_browser || self.visitor.recorder.was_rendered(url, self.crawl_start)?;
                let stage = if is_a_loss { Stage::Incomplete } else { Stage::Done };
                self.frontier.set_stage(page.id, stage, passes + 1, Some(&error))?;
                if *passes == 0 {
                    self.mark_unknown(url)?;
                }
            }
        }
        self.failures = (self.failures.0 + 1, error);
        Ok(())
    }

    /// So that a pass which failed is not taken for a page that has lost its words.
    fn mark_unknown(&self, url: &Url) -> Result<()> {
        let Some((capture, _)) = self.visitor.recorder.reopen(url, self.frontier.place(url)?.as_ref()) else {
            return Ok(());
        };
        Ok(self.visitor.recorder.record_failed_rendering(&capture)?)
    }

    fn take_rendering(
        &self,
        mut pass: Pass,
        Rendering { links, freshness, says_more, is_empty, bytes }: Rendering,
        stopped: Option<String>,
        intake: &mut TabIntake<'_, 'a>,
    ) -> Result<()> {
        intake.statistics.add_stored_bytes(bytes);
        let page = pass.task.page().candidate.clone();
        if pass.was_starved {
            self.mark_unknown(&page.url)?;
        }
        if freshness == Freshness::Fresh {
            intake.traps.credit_rendering(&page.url, intake.origins)?;
        }
        if says_more {
            self.frontier.count(Tally::Rendered, host_of(&page.url), 1)?;
        }
        let has_firm_links = page.is_seed() || !freshness.is_stale();
        links.into_iter().try_for_each(|link| pass.follow(link, has_firm_links, intake))?;
        // A page that has no end would only ask for as much again.
        let is_worth_repeating = pass.was_slow && stopped.is_none();
        let shortfall = stopped.or(pass.shortfall(is_empty));
        let Task::Render(job) = &pass.task else { return Ok(()) };
        let stage = match shortfall {
            _ if is_worth_repeating && job.passes + 1 < MAX_PASSES => Stage::Later,
            Some(_) => Stage::Incomplete,
            None => Stage::Done,
        };
        self.frontier.set_stage(job.page.id, stage, job.passes + 1, shortfall.as_deref())?;
        intake.sampler.note_yield(job, pass.has_found || says_more)
    }
}
