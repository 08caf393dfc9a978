//! The crawls that this process is running: at most one for each collection, each on a thread of its own.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use parking_lot::{Condvar, Mutex};
use tokio_util::sync::CancellationToken;
use yearbook_crawler::{Control, CrawlSummary, Crawler, Plan, Progress, State, Totals};

use crate::collection::Name;

pub struct Crawls {
    crawler: Crawler,
    stop: CancellationToken,
    running: Mutex<HashMap<Name, Arc<Run>>>,
    /// Whether to log how each crawl ends. A server does; a command tells its own user.
    logged: bool,
}

pub struct Run {
    state: Mutex<RunState>,
    ended: Condvar,
}

struct RunState {
    control: Arc<Control>,
    /// What to go on with, once the crawl has stopped for it.
    next: Option<Plan>,
    result: Option<Result<CrawlSummary, String>>,
}

impl Crawls {
    pub fn new(crawler: Crawler, stop: CancellationToken, logged: bool) -> Arc<Self> {
        Arc::new(Self { crawler, stop, running: Mutex::default(), logged })
    }

    /// Starts a crawl, or gives the one that is running. With `replan`, that one goes on under the new plan.
    pub fn start(self: &Arc<Self>, name: &Name, plan: Plan, replan: bool) -> Arc<Run> {
        let mut running = self.running.lock();
        if let Some(run) = running.get(name) {
            if replan {
                let mut state = run.state.lock();
                state.next = Some(plan);
                state.control.stop.cancel();
            }
            return run.clone();
        }
        let run = Arc::new(Run {
            state: Mutex::new(RunState { control: self.control(), next: None, result: None }),
            ended: Condvar::new(),
        });
        running.insert(name.clone(), run.clone());
        let (crawls, name, own) = (self.clone(), name.clone(), run.clone());
        std::thread::spawn(move || crawls.drive(&name, plan, &own));
        run
    }

    pub fn progress(&self, name: &Name) -> Option<Progress> {
        self.running.lock().get(name).map(|run| run.progress())
    }

    pub fn all(&self) -> Vec<Arc<Run>> {
        self.running.lock().values().cloned().collect()
    }

    fn control(&self) -> Arc<Control> {
        Arc::new(Control { stop: self.stop.child_token(), progress: Mutex::default() })
    }

    fn drive(&self, name: &Name, mut plan: Plan, run: &Run) {
        if self.logged {
            tracing::info!("crawling the collection {name}");
        }
        loop {
            let control = run.state.lock().control.clone();
            let result = catch_unwind(AssertUnwindSafe(|| {
                self.crawler.crawl(&plan, &control).map_err(|fault| fault.to_string())
            }));
            let (mut running, mut state) = (self.running.lock(), run.state.lock());
            match state.next.take().filter(|_| !self.stop.is_cancelled()) {
                Some(next) => (plan, state.control) = (next, self.control()),
                None => {
                    match state.result.insert(result.unwrap_or_else(|_| Err("an internal error".into()))) {
                        Ok(crawl) if self.logged => account(crawl).iter().for_each(|line| tracing::info!("{line}")),
                        Err(fault) if self.logged => tracing::error!("the crawl of {name} has stopped: {fault}"),
                        _ => {}
                    }
                    running.remove(name);
                    run.ended.notify_all();
                    return;
                }
            }
        }
    }
}

impl Run {
    pub fn progress(&self) -> Progress {
        self.state.lock().control.progress.lock().clone()
    }

    /// How the crawl ended, if it does so within `patience`.
    pub fn wait(&self, patience: Duration) -> Option<Result<CrawlSummary, String>> {
        let mut state = self.state.lock();
        self.ended.wait_while_for(&mut state, |state| state.result.is_none(), patience);
        state.result.clone()
    }
}

/// `120 captured (100 unchanged), 2 failed; 3.1 MB fetched, 410 kB stored`
pub fn describe(totals: &Totals) -> String {
    let optional = [(totals.failed, "failed"), (totals.forbidden, "forbidden"), (totals.queued, "queued")];
    let rest: String =
        optional.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect();
    let (fetched, stored) = (size(totals.fetched_bytes), size(totals.stored_bytes));
    format!("{} captured ({} unchanged){rest}; {fetched} fetched, {stored} stored", totals.captured, totals.unchanged)
}

/// A line on how a crawl stands, and one for each seed that it did not capture.
pub fn account(crawl: &CrawlSummary) -> Vec<String> {
    let state = match crawl.state {
        State::Finished => "finished",
        State::Failed => "failed, with no seed captured",
        State::Unfinished => "was interrupted, and will go on where it was",
    };
    let problems = crawl
        .seeds
        .iter()
        .filter_map(|seed| Some(format!("seed {} was not captured: {}", seed.seed, seed.problem.as_ref()?)));
    [format!("crawl {} {state}: {}", crawl.id, describe(&crawl.totals))].into_iter().chain(problems).collect()
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
