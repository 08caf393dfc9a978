//! The crawls that this process is running: at most one for each collection, and any number of captures.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio_util::sync::CancellationToken;
use yearbook_archive::archive::Archive;
use yearbook_archive::store::folder::DataFolder;
use yearbook_crawler::engine::control::Control;
use yearbook_crawler::model::plan::Plan;
use yearbook_crawler::model::progress::{Progress, State};
use yearbook_crawler::report::summary::CrawlSummary;
use yearbook_crawler::report::wording::headline;
use yearbook_crawler::report::{history, overrule};
use yearbook_crawler::runner::Crawler;

use crate::config::collection::Name;
use crate::service::departments;
use crate::service::notifier::Notifier;
use crate::service::replay::OwnReplay;

/// A large crawl can take long to seal its WARC before it continues, and a curator must not wait for that.
const MAX_SETTLING: Duration = Duration::from_secs(20);

pub struct Crawls {
    crawler: Crawler,
    folder: DataFolder,
    /// Its departments limit these crawls. For a test, it is not the archive that is written to.
    main: Arc<Archive>,
    stop: CancellationToken,
    /// Notified when one ends.
    notifier: Arc<Notifier>,
    running: Mutex<Vec<Arc<Run>>>,
    /// By collection, what stopped its last one, if an error did.
    errors: Mutex<HashMap<String, String>>,
    /// Crawls are then logged, and have a lower priority than readers.
    is_serving: bool,
    /// Those that were made [`beside`](Self::beside) it.
    others: Mutex<Vec<Weak<Self>>>,
}

/// A crawl on its thread.
pub struct Run {
    /// `None` for a capture.
    collection: Option<String>,
    state: Mutex<RunState>,
    ended: Condvar,
}

struct RunState {
    /// The latest. If it is not the one that the crawl has, the crawl has been asked to stop and continue under it.
    plan: Arc<Plan>,
    control: Arc<Control>,
    result: Option<Result<CrawlSummary, String>>,
}

/// What an order to pause, resume or cancel is for.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The crawl of this collection.
    Collection(&'a Name),
    /// A capture of single pages.
    Capture(&'a CrawlSummary),
}

impl<'a> From<&'a Name> for Target<'a> {
    fn from(name: &'a Name) -> Self {
        Self::Collection(name)
    }
}

impl Target<'_> {
    fn is(self, run: &Run) -> bool {
        match self {
            Self::Collection(name) => run.collection.as_deref() == Some(name.as_str()),
            Self::Capture(capture) => run.is_the_capture(&capture.id),
        }
    }
}

impl std::fmt::Display for Target<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Collection(name) => write!(out, "the crawl of {name}"),
            Self::Capture(capture) => write!(out, "the capture {}", capture.id),
        }
    }
}

/// A crawl or capture that has not ended.
enum Unfinished<'a> {
    Running(&'a Arc<Run>),
    Interrupted(&'a mut CrawlSummary),
}

impl Crawls {
    pub fn new(
        crawler: Crawler,
        main: Arc<Archive>,
        stop: CancellationToken,
        notifier: Arc<Notifier>,
        is_serving: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            folder: crawler.archive().folder().clone(),
            crawler,
            main,
            stop,
            notifier,
            running: Mutex::default(),
            errors: Mutex::default(),
            is_serving,
            others: Mutex::default(),
        })
    }

    /// The crawls of another archive. They share politeness with these, and are interrupted with them.
    pub fn beside(&self, archive: &Arc<Archive>) -> Arc<Self> {
        let replay = Arc::new(OwnReplay::new(archive.clone(), self.crawler.runtime().clone()));
        let crawler = self.crawler.beside(archive.clone(), replay);
        let other = Self::new(crawler, self.main.clone(), self.stop.clone(), Arc::default(), self.is_serving);
        let mut others = self.others.lock();
        others.retain(|own| own.strong_count() > 0);
        others.push(Arc::downgrade(&other));
        other
    }

    /// Starts a crawl. If the collection has one running, that one continues under this plan.
    pub fn start(self: &Arc<Self>, plan: Plan) -> Arc<Run> {
        self.begin(&mut self.running.lock(), plan, self.is_serving)
    }

    /// The same with nothing in the log.
    pub fn start_quietly(self: &Arc<Self>, plan: Plan) -> Arc<Run> {
        self.begin(&mut self.running.lock(), plan, false)
    }

    /// Has a collection's last crawl fetch what this plan newly allows, and reopens it if it has ended. A new crawl is
    /// never started, so this returns `None` if there is none to continue.
    pub fn revisit(self: &Arc<Self>, name: &Name, plan: Plan) -> anyhow::Result<Option<Arc<Run>>> {
        if let Some(run) = self.of(name) {
            run.replan(plan.clone());
            if run.settle() {
                return Ok(Some(run));
            }
        }
        let mut running = self.running.lock();
        let is_running = running.iter().any(|run| run.collection.as_deref() == Some(name.as_str()));
        let can_continue = is_running || overrule::reopen(&self.folder, name.as_str())?;
        Ok(can_continue.then(|| self.begin(&mut running, plan, self.is_serving)))
    }

    fn begin(self: &Arc<Self>, running: &mut Vec<Arc<Run>>, plan: Plan, logged: bool) -> Arc<Run> {
        let collection = plan.capture.is_none().then(|| plan.collection.clone());
        let continued = plan.capture.as_ref().and_then(|request| request.continues.as_ref());
        if let Some(run) = running.iter().find(|run| continued.is_some_and(|id| run.is_the_capture(id))) {
            return run.clone();
        }
        if let Some(run) = running.iter().find(|run| collection.is_some() && run.collection == collection) {
            run.replan(plan);
            return run.clone();
        }
        let state = RunState { plan: Arc::new(plan), control: Arc::default(), result: None };
        let run = Arc::new(Run { collection, state: Mutex::new(state), ended: Condvar::new() });
        running.push(run.clone());
        let (crawls, own) = (self.clone(), run.clone());
        std::thread::spawn(move || {
            if crawls.is_serving {
                crate::service::priority::lower_priority();
            }
            crawls.drive(&own, logged)
        });
        run
    }

    pub fn of<'a>(&self, target: impl Into<Target<'a>>) -> Option<Arc<Run>> {
        let target = target.into();
        self.running.lock().iter().find(|run| target.is(run)).cloned()
    }

    pub fn last_error(&self, name: &Name) -> Option<String> {
        self.errors.lock().get(name.as_str()).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Run>> {
        self.running.lock().clone()
    }

    /// The crawl or capture with an id, if it is running.
    pub fn with_id(&self, id: &str) -> Option<Arc<Run>> {
        self.all().into_iter().find(|run| run.progress().crawl == id)
    }

    /// Acts on the target, if it is unfinished. Meanwhile none starts or ends.
    fn with_unfinished<T>(
        &self,
        target: Target<'_>,
        action: impl FnOnce(Unfinished<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        let running = self.running.lock();
        if let Some(run) = running.iter().find(|run| target.is(run)) {
            return action(Unfinished::Running(run)).map(Some);
        }
        let mut last = match target {
            Target::Collection(name) => history::crawls(&self.folder, name.as_str())?.pop(),
            Target::Capture(capture) => history::find_crawl(&self.folder, Some(&capture.id))?,
        };
        last.as_mut()
            .filter(|last| last.state == State::Unfinished)
            .map(Unfinished::Interrupted)
            .map(action)
            .transpose()
    }

    /// Returns whether there was a crawl to pause or resume.
    pub fn set_paused<'a>(&self, target: impl Into<Target<'a>>, paused: bool) -> anyhow::Result<bool> {
        let set = self.with_unfinished(target.into(), |unfinished| {
            match unfinished {
                Unfinished::Running(run) => run.control().set_paused(paused),
                Unfinished::Interrupted(crawl) => CrawlSummary { paused, ..crawl.clone() }.save(&self.folder)?,
            }
            Ok(())
        });
        Ok(set?.is_some())
    }

    /// Ends an unfinished crawl or capture permanently, and returns it when it has ended.
    pub fn end<'a>(
        &self,
        target: impl Into<Target<'a>>,
        state: State,
        plan: &Plan,
    ) -> anyhow::Result<Option<CrawlSummary>> {
        let ordered = self.with_unfinished(target.into(), |unfinished| match unfinished {
            Unfinished::Running(run) => {
                run.control().end_as(state);
                Ok(Err(run.clone()))
            }
            Unfinished::Interrupted(crawl) => {
                Ok(crawl.end_as(state, self.crawler.archive(), plan).map(|()| Ok(crawl.clone()))?)
            }
        })?;
        ordered.map(|ended| ended.or_else(|run| run.outcome()).map_err(anyhow::Error::msg)).transpose()
    }

    /// For after the appliance has been asked to stop.
    pub fn interrupt_all(&self) {
        self.all().iter().for_each(|run| run.control().end_as(State::Unfinished));
        self.others.lock().iter().filter_map(Weak::upgrade).for_each(|other| other.interrupt_all());
    }

    fn drive(&self, run: &Arc<Run>, logged: bool) {
        loop {
            let (plan, control) = {
                let state = run.state.lock();
                (state.plan.clone(), state.control.clone())
            };
            if self.stop.is_cancelled() {
                control.end_as(State::Unfinished);
            } else if logged {
                tracing::info!("crawling the collection {}", plan.collection);
            }
            let result = catch_unwind(AssertUnwindSafe(|| {
                let rules = self.main.rules.in_force().ok();
                let confined = rules.and_then(|rules| departments::confined(self.main.folder(), &rules.rules, &plan));
                self.crawler.crawl(confined.as_ref().unwrap_or(&plan), &control).map_err(|error| error.to_string())
            }));
            let result = result.unwrap_or_else(|_| Err("an internal error".into()));

            let (mut running, mut state) = (self.running.lock(), run.state.lock());
            let ordered = control.stop_order().filter(|&state| state != State::Unfinished);
            // An order that came just as the crawl was stopping for another reason is still to be carried out.
            let is_order_pending =
                ordered.is_some() && result.as_ref().is_ok_and(|crawl| crawl.state == State::Unfinished);
            // If the crawl ended just as its plan changed, only other seeds are a reason for a whole new one.
            let has_ended = result.as_ref().is_ok_and(|crawl| crawl.state != State::Unfinished);
            let is_outdated = if has_ended { state.plan.seeds != plan.seeds } else { !Arc::ptr_eq(&state.plan, &plan) };
            let replanned = ordered.is_none() && is_outdated && !self.stop.is_cancelled();
            if replanned {
                state.control = Arc::new(control.for_restart());
            }
            if replanned || is_order_pending {
                continue;
            }
            if logged {
                log(&plan.collection, &result);
            }
            if let Some(collection) = &run.collection {
                let mut errors = self.errors.lock();
                errors.remove(collection);
                errors.extend(result.as_ref().err().map(|error| (collection.clone(), error.clone())));
            }
            state.result = Some(result);
            running.retain(|other| !Arc::ptr_eq(other, run));
            run.ended.notify_all();
            self.notifier.notify();
            return;
        }
    }
}

fn log(collection: &str, result: &Result<CrawlSummary, String>) {
    match result {
        Ok(crawl) => {
            tracing::info!("{}", headline(crawl));
            if crawl.state != State::Unfinished {
                crawl
                    .reasons(true)
                    .iter()
                    .for_each(|reason| tracing::warn!("crawl {}: {} {}", crawl.id, reason.what, reason.advice));
            }
        }
        Err(error) => tracing::error!("the crawl of {collection} has stopped: {error}"),
    }
}

impl Run {
    pub fn control(&self) -> Arc<Control> {
        self.state.lock().control.clone()
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.state.lock().plan.clone()
    }

    pub fn progress(&self) -> Progress {
        self.control().progress()
    }

    /// A capture that continues is known by its plan before it reports any progress.
    fn is_the_capture(&self, id: &str) -> bool {
        let plan = self.plan();
        plan.capture.as_ref().is_some_and(|request| request.continues.as_deref() == Some(id))
            || self.progress().crawl == id
    }

    /// Has the crawl continue under another plan, if this one differs from its own.
    pub fn replan(&self, plan: Plan) {
        let mut state = self.state.lock();
        if *state.plan != plan {
            state.plan = Arc::new(plan);
            state.control.end_as(State::Unfinished);
        }
    }

    /// Waits until the crawl's queues reflect its latest plan. Returns `false` if it ends instead.
    pub fn settle(&self) -> bool {
        let began = Instant::now();
        loop {
            let control = self.control();
            if (control.is_under_way() && control.stop_order().is_none()) || began.elapsed() > MAX_SETTLING {
                return true;
            }
            if self.wait(Duration::from_millis(10)).is_some() {
                return false;
            }
        }
    }

    /// How the crawl ended, if it does so within `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<Result<CrawlSummary, String>> {
        let mut state = self.state.lock();
        self.ended.wait_while_for(&mut state, |state| state.result.is_none(), timeout);
        state.result.clone()
    }

    pub fn outcome(&self) -> Result<CrawlSummary, String> {
        loop {
            if let Some(result) = self.wait(Duration::from_secs(3600)) {
                return result;
            }
        }
    }
}
