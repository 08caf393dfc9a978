//! A visit to one URL: its `robots.txt` if that is due, the address filter, politeness and the fetch, and then
//! [`record`].

mod additions;
mod controls;
pub mod job;
mod login;
mod record;
pub mod rendering;
mod request;
mod robots;
mod session;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use url::Url;
use yearbook_archive::error::At;
use yearbook_archive::recording::Recording;
use yearbook_archive::store::exchange::Exchange;
use yearbook_archive::store::folder::DataFolder;
use yearbook_archive::store::recorder::{HeldPayload, Recorded};
use yearbook_extract::interception::sign_in::is_passive_check;
use yearbook_extract::interception::{self, Interception, START_BYTES};
use yearbook_formats::http;
use yearbook_formats::time::Clock;

use crate::discover::cache::ReadingCache;
use crate::discover::novelty::Novelty;
use crate::error::{Error, Result};
use crate::fetch::Fetcher;
use crate::fetch::address_filter::AddressFilter;
use crate::fetch::compression::is_encoded;
use crate::fetch::cookies::Cookies;
use crate::fetch::politeness::{FetchPermit, Politeness};
use crate::model::candidate::{Need, host_of, origin_of};
use crate::model::outcome::{Captured, Cause, Failure};
use crate::model::plan::Plan;
use crate::model::policy::Policy;
use crate::model::proxy::ProxyChoice;
use crate::model::validators::{Note, Validators};
use crate::scope::{Scope, overrules};
use additions::Additions;
use controls::Controls;
use job::{Job, Outcome, RobotsFetches, ScriptRequest, VisitResult};
use login::Logins;
use robots::RobotsCache;
use session::doubts::Doubts;

/// How many responses are parsed and stored at once. Each can take tens of megabytes.
const MAX_ANALYSES: usize = 4;
/// How many stored payloads are checked at once before conditional requests. Each takes a thread.
const MAX_VERIFICATIONS: usize = 8;
/// A file so large that the disk has no room for it fails alone, and does not hold up the crawl.
const LARGE_BYTES: u64 = 64 << 20;

/// What the visits of one crawl share.
pub struct Visitor {
    pub clock: Clock,
    pub scope: Arc<Scope>,
    pub recorder: Recording,
    folder: DataFolder,
    pub policy: Policy,
    filter: Arc<AddressFilter>,
    politeness: Arc<Politeness>,
    fetcher: Fetcher,
    cookies: Cookies,
    logins: Logins,
    doubts: Doubts,
    pub readings: ReadingCache,
    novelty: Novelty,
    controls: Controls,
    robots: RobotsCache,
    analyses: Arc<Semaphore>,
    verifications: Semaphore,
    /// The origins whose `favicon.ico` has been suggested.
    icons: Mutex<HashSet<String>>,
    /// What pages' scripts have sent with the URLs that are still in the frontier's queues. It may hold tokens, and so is
    /// never on disk: after a restart the pages ask again.
    pub script_requests: Mutex<HashMap<Url, Arc<ScriptRequest>>>,
    additions: Additions,
}

/// Why a visit ended without a capture.
enum VisitError {
    Abandoned,
    Failed(Failure),
    Storage(Error),
}

impl From<yearbook_archive::error::Error> for VisitError {
    fn from(error: yearbook_archive::error::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl From<Failure> for VisitError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// What a conditional request asks about.
struct Condition {
    validators: Validators,
    held: HeldPayload,
}

struct Fetched {
    exchange: Exchange,
    cut_short: bool,
    /// `None` until [`Visitor::inspect`] has seen it.
    interception: Option<Interception>,
    began: DateTime<Utc>,
    took: Duration,
    fetch_permit: Option<FetchPermit>,
}

impl Visitor {
    /// `own_folder` is the crawl's.
    pub fn new(
        plan: &Plan,
        folder: DataFolder,
        own_folder: PathBuf,
        politeness: Arc<Politeness>,
        recorder: Recording,
    ) -> Result<Self> {
        let (policy, scope) = (plan.policy.clone(), Arc::new(Scope::new(plan)));
        let proxies = policy.overrides.iter().filter_map(|(_, own)| own.proxy.as_ref()).chain([&policy.hosts.proxy]);
        proxies
            .filter(|own| **own == ProxyChoice::Environment)
            .try_for_each(ProxyChoice::check)
            .map_err(Error::Client)?;
        let filter = Arc::new(AddressFilter::new(scope.clone(), policy.allow_networks.clone()));
        let fetcher = Fetcher::new(&policy, folder.spool(), scope.clone(), filter.clone(), politeness.clone())?;
        let (novelty, robots, icons) = Default::default();
        let readings = if plan.capture.is_some() {
            ReadingCache::default()
        } else {
            ReadingCache::open(&folder, &plan.collection)
        };
        Ok(Self {
            clock: plan.clock,
            scope,
            recorder,
            folder,
            policy,
            filter,
            politeness,
            fetcher,
            cookies: Cookies::default(),
            logins: Logins::new(&plan.policy, &own_folder),
            doubts: Doubts::default(),
            readings,
            novelty,
            controls: Controls::default(),
            robots,
            analyses: Semaphore::new(MAX_ANALYSES).into(),
            verifications: Semaphore::new(MAX_VERIFICATIONS),
            icons,
            script_requests: Mutex::default(),
            additions: Additions::default(),
        })
    }

    pub async fn visit(self: Arc<Self>, job: Job) -> VisitResult {
        let (began, mut robots_fetches) = (Instant::now(), RobotsFetches::default());
        let outcome = match self.attempt(&job, &mut robots_fetches).await {
            Ok(outcome) => Ok(outcome),
            Err(VisitError::Abandoned) => Ok(Outcome::Abandoned),
            Err(VisitError::Failed(failure)) if failure.is_outage() && !self.is_last(&job) => {
                Ok(Outcome::Retry(Some(failure)))
            }
            Err(VisitError::Failed(failure)) if failure.cause == Cause::NoRoom && !self.is_last(&job) => {
                Ok(Outcome::Retry(None))
            }
            Err(VisitError::Failed(failure)) => Ok(Outcome::Failed(failure)),
            Err(VisitError::Storage(error)) => Err(error),
        };
        if matches!(outcome, Ok(Outcome::Captured(_) | Outcome::Failed(_))) {
            self.script_requests.lock().remove(&job.candidate.url);
        }
        VisitResult { job, robots_fetches, outcome, took: began.elapsed() }
    }

    fn is_last(&self, job: &Job) -> bool {
        job.attempts >= self.policy.for_host(host_of(&job.candidate.url)).retries
    }

    async fn attempt(self: &Arc<Self>, job: &Job, robots_fetches: &mut RobotsFetches) -> Result<Outcome, VisitError> {
        let (candidate, target) = (&job.candidate, job.candidate.target());
        if self.recorder.refuses(&candidate.url, self.clock.timestamp()) {
            return Err(Failure::new(Cause::Erased, "it was erased, so every later crawl skips it").into());
        }
        let is_private = self.restrict_if_private(candidate).await?;
        let robots = match self.robots_of(job, robots_fetches).await {
            Err(VisitError::Failed(failure)) if failure.is_outage() => return Ok(Outcome::OriginDown(failure)),
            robots => robots?,
        };
        if let Some(line) = robots.forbids(&target)
            && !overrules::disregards_robots(&self.policy, &self.scope, &target)
        {
            return Err(Failure::new(Cause::Robots, format!("robots.txt forbids it ({line})")).into());
        }

        let mut fields = job.script_request.as_ref().map(|request| request.fields.clone()).unwrap_or_default();
        // Some servers keep their pictures from other sites' pages. As in a browser, only the origin is sent.
        if let Some(page) = candidate.via.as_ref().filter(|_| candidate.need == Need::Embed) {
            fields.push("Referer", format!("{}/", origin_of(page)));
        }
        let (mut condition, mut conditional) = (self.condition(job).await?, fields.clone());
        condition.iter().for_each(|own| own.validators.add_conditions(&mut conditional));
        let (mut fetched, mut again) = self.fetch_signed_in(job, &conditional).await?;
        let head = &fetched.exchange.head;
        if condition.take_if(|own| head.status == 304 && own.validators.are_denied_by(head)).is_some() {
            drop(fetched);
            (fetched, again) = self.fetch_signed_in(job, &fields).await?;
        }
        fetched.exchange.with_credentials |= is_private;
        let status = fetched.exchange.head.status;
        if (fetched.cut_short || matches!(status, 408 | 429 | 500..600)) && !self.is_last(job) {
            let overloaded = matches!(status, 429 | 502..=504).then(|| {
                let busy = || Failure::new(Cause::Overloaded, format!("the server keeps answering {status}"));
                fetched.interception.map_or_else(busy, Failure::from)
            });
            let stalled =
                fetched.cut_short.then(|| Failure::new(Cause::Broken, "the server keeps closing the connection early"));
            return Ok(Outcome::Retry(overloaded.or(stalled)));
        }
        let mut outcome = self.keep(job, fetched, condition).await?;
        if let Outcome::Captured(captured) = &mut outcome {
            (captured.1.again, captured.1.has_cookies) = (again, self.cookies.has_seen(&candidate.url));
        }
        Ok(outcome)
    }

    /// Finds out whether something answered in place of the page. A passive check for a session is an ordinary
    /// redirect here, since following it leads to the page.
    async fn inspect(self: &Arc<Self>, mut fetched: Fetched) -> Result<Fetched, VisitError> {
        let is_quick = fetched.exchange.body.is_in_memory() && !is_encoded(&fetched.exchange.head);
        let inspect = move |visitor: &Self| {
            let (Exchange { url, head, body, .. }, mut start) =
                (&mut fetched.exchange, Vec::with_capacity(START_BYTES));
            let payload = body.reader().at(visitor.folder.spool())?;
            // A payload that cannot be decoded is judged by what came before the error.
            _ = http::decode(head, payload)
                .and_then(|payload| payload.take(START_BYTES as u64).read_to_end(&mut start));
            let is_passive = head.redirect_target(url).is_some_and(|target| is_passive_check(&target));
            fetched.interception = interception::detect(url, head, &start).filter(|_| !is_passive);
            Ok(fetched)
        };
        // Handing it to another thread would take longer than the work.
        if is_quick { inspect(self) } else { self.blocking(inspect).await }
    }

    /// What to ask with. A 304 is of use only while the archive holds the payload that it stands for.
    async fn condition(self: &Arc<Self>, job: &Job) -> Result<Option<Condition>, VisitError> {
        let Some(Note::Validators(validators)) = job.note.clone().filter(|_| job.conditional) else { return Ok(None) };
        let Some((sha1, sha256)) = validators.payload() else { return Ok(None) };
        let _permit = self.verifications.acquire().await;
        let held = self.blocking(move |visitor| Ok(visitor.recorder.held(sha1, sha256))).await?;
        // A 304 has no head of its own, so other programs show it with that of its original.
        let is_worth_it = |held: &HeldPayload| validators.is_large() || held.url() == job.candidate.url.as_str();
        Ok(held.filter(is_worth_it).map(|held| Condition { validators, held }))
    }

    /// Runs compression and parsing off the async threads.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, VisitError> + Send + 'static,
    ) -> Result<T, VisitError> {
        let visitor = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&visitor)).await;
        done.unwrap_or_else(|error| Err(Failure::new(Cause::Internal, error.to_string()).into()))
    }
}

fn no_room() -> Failure {
    Failure::new(Cause::NoRoom, "the disk has no room for a file this large")
}

impl Fetched {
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
            legacy_tls: exchange.legacy_tls.clone(),
            redirect: exchange.head.redirect_target(&exchange.url),
            interception: self.interception,
        }
    }
}
