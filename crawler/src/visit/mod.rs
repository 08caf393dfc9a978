//! A visit to one URL: its `robots.txt` if that is due, the guard, the gate and the fetch, and then [`keep`].

mod keep;
pub mod rendering;
mod robots;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::http::Fields;
use yearbook_archive::{At, DataFolder, Exchange, Recorded, Recorder, Timestamp};

use crate::discover::novelty::Novelty;
use crate::error::{Error, Result};
use crate::fetch::address_filter::Guard;
use crate::fetch::politeness::{Gate, Slot};
use crate::fetch::{FetchError, Fetcher, Request, retry_after};
use crate::model::candidate::{Candidate, Need, host_of, origin_of};
use crate::model::outcome::{Captured, Cause, Failure, Outcome};
use crate::model::policy::Policy;
use crate::model::validators::{Note, Validators};
use crate::runner::Plan;
use crate::scope::Scope;
use robots::RobotsCache;

/// How many answers are parsed and stored at once. Each can take tens of megabytes.
const MAX_READINGS: usize = 4;
/// A file so large that the disk has no room for it fails alone, and does not hold up the crawl.
const LARGE_BYTES: u64 = 64 << 20;

/// A URL that the frontier has handed out.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: i64,
    pub candidate: Candidate,
    /// How many have failed.
    pub attempts: u32,
    pub note: Option<Note>,
    /// Whether the request may be conditional on the note's validators.
    pub conditional: bool,
    /// Cancels the fetch, and leaves the URL queued.
    pub abandon: CancellationToken,
}

pub struct Report {
    pub job: Job,
    pub prelude: Prelude,
    pub outcome: Result<Outcome>,
    /// With the wait at the gate.
    pub took: Duration,
}

/// What came of reading `robots.txt` first.
#[derive(Default)]
pub struct Prelude {
    pub captures: Vec<(Candidate, Captured)>,
    pub sitemaps: Vec<Candidate>,
}

/// What the visits of one crawl share.
pub struct Visitor {
    pub scope: Arc<Scope>,
    pub recorder: Recorder,
    folder: DataFolder,
    policy: Policy,
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    fetcher: Fetcher,
    novelty: Novelty,
    robots: RobotsCache,
    readings: Arc<Semaphore>,
    /// The origins whose `favicon.ico` has been suggested.
    icons: Mutex<HashSet<String>>,
    /// The headers of the requests that pages in the browser are waiting on.
    pub awaited: Mutex<HashMap<Url, Fields>>,
}

/// Why a visit ended without a capture.
enum Halt {
    Abandoned,
    Failed(Failure),
    Storage(Error),
}

impl From<yearbook_archive::Error> for Halt {
    fn from(fault: yearbook_archive::Error) -> Self {
        Self::Storage(fault.into())
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

struct Answer {
    exchange: Exchange,
    cut_short: bool,
    began: DateTime<Utc>,
    took: Duration,
    _slot: Slot,
}

impl Visitor {
    pub fn new(plan: &Plan, folder: DataFolder, gate: Arc<Gate>, recorder: Recorder) -> Result<Self> {
        let (policy, scope) = (plan.policy.clone(), Arc::new(Scope::new(plan)));
        let guard = Arc::new(Guard::new(scope.clone(), policy.allow_networks.clone()));
        let fetcher = Fetcher::new(&policy, folder.spool(), scope.clone(), guard.clone(), gate.clone())?;
        let (novelty, robots, icons) = Default::default();
        Ok(Self {
            scope,
            recorder,
            folder,
            policy,
            guard,
            gate,
            fetcher,
            novelty,
            robots,
            readings: Semaphore::new(MAX_READINGS).into(),
            icons,
            awaited: Mutex::default(),
        })
    }

    pub async fn visit(self: Arc<Self>, job: Job) -> Report {
        let (began, mut prelude) = (Instant::now(), Prelude::default());
        let outcome = match self.attempt(&job, &mut prelude).await {
            Ok(outcome) => Ok(outcome),
            Err(Halt::Abandoned) => Ok(Outcome::Abandoned),
            Err(Halt::Failed(failure)) if failure.is_outage() && !self.is_last(&job) => {
                Ok(Outcome::Retry(Some(failure)))
            }
            Err(Halt::Failed(failure)) if failure.cause == Cause::NoRoom && !self.is_last(&job) => {
                Ok(Outcome::Retry(None))
            }
            Err(Halt::Failed(failure)) => Ok(Outcome::Failed(failure)),
            Err(Halt::Storage(fault)) => Err(fault),
        };
        Report { job, prelude, outcome, took: began.elapsed() }
    }

    fn is_last(&self, job: &Job) -> bool {
        job.attempts >= self.policy.for_host(host_of(&job.candidate.url)).retries
    }

    async fn attempt(self: &Arc<Self>, job: &Job, prelude: &mut Prelude) -> Result<Outcome, Halt> {
        let candidate = &job.candidate;
        if self.recorder.refuses(&candidate.url, Timestamp::now()) {
            return Err(Failure::new(Cause::Erased, "it was erased, which binds every later crawl").into());
        }
        let robots = match self.robots_of(job, prelude).await {
            Err(Halt::Failed(failure)) if failure.is_outage() => return Ok(Outcome::OriginDown(failure)),
            robots => robots?,
        };
        if let Some(line) = robots.forbids(&candidate.url) {
            return Err(Failure::new(Cause::Robots, format!("robots.txt forbids it ({line})")).into());
        }

        let mut fields = self.awaited.lock().get(&candidate.url).cloned().unwrap_or_default();
        // Some servers keep their pictures from other sites' pages. As in a browser, only the origin is told.
        if let Some(page) = candidate.via.as_ref().filter(|_| candidate.need == Need::Embed) {
            fields.push("Referer", format!("{}/", origin_of(page)));
        }
        let condition = self.condition(job).await?;
        if let Some(validators) = &condition {
            validators.add_conditions(&mut fields);
        }
        let answer = self.fetch(job, &candidate.url, &fields).await?;
        let status = answer.exchange.head.status;
        if (answer.cut_short || matches!(status, 408 | 429 | 500..600)) && !self.is_last(job) {
            let overloaded = matches!(status, 429 | 502..=504)
                .then(|| Failure::new(Cause::Overloaded, format!("the server keeps answering {status}")));
            let stalled = answer.cut_short.then(|| Failure::new(Cause::Broken, "the server keeps breaking off"));
            return Ok(Outcome::Retry(overloaded.or(stalled)));
        }
        self.keep(job, answer, condition).await
    }

    /// The validators to ask with. A 304 is of use only while the archive holds the payload that it stands for.
    async fn condition(self: &Arc<Self>, job: &Job) -> Result<Option<Validators>, Halt> {
        let Some(Note::Validators(validators)) = job.note.clone().filter(|_| job.conditional) else { return Ok(None) };
        let Some((sha1, sha256)) = validators.payload() else { return Ok(None) };
        self.blocking(move |visitor| Ok(visitor.recorder.holds(sha1, sha256).then_some(validators))).await
    }

    /// The only way to the network: through the guard and the gate.
    async fn fetch(&self, job: &Job, url: &Url, fields: &Fields) -> Result<Answer, Halt> {
        let (host, mut plain) = (host_of(url), false);
        let policy = self.policy.for_host(host);
        let oversize = match &job.note {
            Some(Note::Oversize(earlier)) if *url == job.candidate.url => Some(earlier),
            _ => None,
        };
        let polite_fetch = async {
            loop {
                let address = self.guard.address(url, &policy).await?;
                let (mut turn, slot) = self
                    .gate
                    .enter(host, address, &policy, self.robots.crawl_delay(host), self.policy.address_connections)
                    .await;
                let (began, clock) = (yearbook_archive::clock::now(), Instant::now());
                match self.fetcher.fetch(Request { url, fields, policy: &policy, plain, oversize }).await {
                    Ok((exchange, ending)) => {
                        turn.answered(exchange.head.status, retry_after(&exchange.head));
                        turn.discount(ending.throttled);
                        return Ok(Answer {
                            exchange,
                            cut_short: ending.cut_short,
                            began,
                            took: clock.elapsed(),
                            _slot: slot,
                        });
                    }
                    Err(FetchError::Malformed) if !plain => plain = true,
                    Err(FetchError::Malformed) => {
                        return Err(Failure::new(Cause::Unfetchable, "the answer is not HTTP").into());
                    }
                    Err(FetchError::Remote(failure)) => return Err(failure.into()),
                    Err(FetchError::Spool(cause, LARGE_BYTES..)) if cause.kind() == std::io::ErrorKind::StorageFull => {
                        return Err(no_room().into());
                    }
                    Err(FetchError::Spool(cause, _)) => Err(cause).at(self.folder.spool())?,
                }
            }
        };
        job.abandon.run_until_cancelled(polite_fetch).await.unwrap_or(Err(Halt::Abandoned))
    }

    /// Runs compression and parsing off the async threads.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Halt> + Send + 'static,
    ) -> Result<T, Halt> {
        let visitor = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&visitor)).await;
        done.unwrap_or_else(|fault| Err(Failure::new(Cause::Internal, fault.to_string()).into()))
    }
}

fn no_room() -> Failure {
    Failure::new(Cause::NoRoom, "the disk has no room for so large a file")
}

impl Answer {
    fn captured(&self, recorded: Recorded) -> Captured {
        let exchange = &self.exchange;
        Captured {
            status: exchange.head.status,
            media_type: exchange.head.media_type(),
            size: exchange.body.digests.length,
            digest: exchange.body.digests.sha1,
            began: self.began,
            took: self.took,
            recorded,
            truncation: exchange.truncation,
            unverified: exchange.certificate_verified == Some(false),
            redirect: exchange.head.redirect_target(&exchange.url),
        }
    }
}
