//! A visit to one URL: its `robots.txt` if that is due, the gate, the fetch, the record and the links.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use url::Url;
use yearbook_archive::http::Fields;
use yearbook_archive::markup::Content;
use yearbook_archive::{At, DataFolder, Exchange, Recorder};

use crate::candidate::{Candidate, Hop, host_of, origin_of};
use crate::discover::{Links, redirect_target};
use crate::fetch::{FetchError, Fetched, Fetcher, Request, retry_after};
use crate::gate::{Gate, Slot};
use crate::guard::Guard;
use crate::outcome::{Captured, Cause, Failure, Outcome};
use crate::policy::{Policy, Robots};
use crate::robots::{MAX_ROBOTS_BYTES, RobotsRules};
use crate::scope::Scope;
use crate::validators::Validators;
use crate::{Error, Result};

/// Both are RFC 9309's.
const ROBOTS_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MAX_ROBOTS_REDIRECTS: usize = 5;

/// A URL that the frontier has handed out.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: i64,
    pub candidate: Candidate,
    /// How many have failed.
    pub attempts: u32,
    /// As an earlier crawl noted them.
    pub validators: Option<Arc<Validators>>,
    /// Whether to make the request conditional on those.
    pub conditional: bool,
}

pub struct Report {
    pub job: Job,
    /// The captures of `robots.txt` that the visit needed first.
    pub prerequisites: Vec<(Candidate, Captured)>,
    pub outcome: Result<Outcome>,
}

/// What the visits of one crawl share.
pub struct Visitor {
    pub folder: DataFolder,
    pub policy: Policy,
    pub scope: Arc<Scope>,
    pub guard: Arc<Guard>,
    pub gate: Arc<Gate>,
    pub fetcher: Fetcher,
    pub recorder: Recorder,
    pub stop: CancellationToken,
    pub robots: Mutex<HashMap<String, HostRobots>>,
}

/// The rules of each origin of a host, and when they were read.
type HostRobots = HashMap<String, (Instant, Arc<RobotsRules>)>;

/// Why a visit ended without a capture.
enum Halt {
    Outcome(Box<Outcome>),
    Failed(Failure),
    Storage(Error),
}

impl From<yearbook_archive::Error> for Halt {
    fn from(fault: yearbook_archive::Error) -> Self {
        Self::Storage(fault.into())
    }
}

impl From<Outcome> for Halt {
    fn from(outcome: Outcome) -> Self {
        Self::Outcome(outcome.into())
    }
}

struct Answer {
    fetched: Fetched,
    began: DateTime<Utc>,
    took: Duration,
    _slot: Slot,
}

impl Visitor {
    pub async fn visit(self: Arc<Self>, job: Job) -> Report {
        let mut prerequisites = Vec::new();
        let outcome = match self.attempt(&job, &mut prerequisites).await {
            Ok(outcome) => Ok(outcome),
            Err(Halt::Outcome(outcome)) => Ok(*outcome),
            Err(Halt::Failed(failure)) if failure.is_passing() && !self.is_last(&job) => {
                Ok(Outcome::Retry { host_at_fault: true })
            }
            Err(Halt::Failed(failure)) => Ok(Outcome::Failed(failure)),
            Err(Halt::Storage(fault)) => Err(fault),
        };
        Report { job, prerequisites, outcome }
    }

    /// Makes the next visit to an origin begin with its `robots.txt`, which shows whether the server is up.
    pub fn forget_robots(&self, url: &Url) {
        if let Some(origins) = self.robots.lock().get_mut(host_of(url)) {
            origins.remove(origin_of(url));
        }
    }

    fn is_last(&self, job: &Job) -> bool {
        job.attempts >= self.policy.for_host(host_of(&job.candidate.url)).retries
    }

    async fn attempt(
        self: &Arc<Self>,
        job: &Job,
        prerequisites: &mut Vec<(Candidate, Captured)>,
    ) -> Result<Outcome, Halt> {
        let candidate = &job.candidate;
        let robots = self.robots_of(candidate, prerequisites).await.map_err(|halt| match halt {
            Halt::Failed(failure) if failure.is_passing() => Outcome::OriginDown(failure).into(),
            halt => halt,
        })?;
        if let Some(line) = robots.forbids(&candidate.url) {
            return Err(Halt::Failed(Failure::new(Cause::Robots, format!("robots.txt forbids it ({line})"))));
        }

        let mut fields = Fields::default();
        // Some servers keep their pictures from other sites' pages. As in a browser, only the origin is told.
        if let Some(page) = candidate.via.as_ref().filter(|_| candidate.embed_depth() > 0) {
            fields.push("Referer", format!("{}/", origin_of(page)));
        }
        let condition = self.condition(job).await?;
        if let Some(validators) = &condition {
            validators.add_conditions(&mut fields);
        }
        let answer = self.fetch(&candidate.url, fields).await?;
        let status = answer.fetched.exchange.head.status;
        if (answer.fetched.cut_short || matches!(status, 408 | 429 | 500..600)) && !self.is_last(job) {
            return Ok(Outcome::Retry { host_at_fault: matches!(status, 502..=504) });
        }
        let job = job.clone();
        self.blocking(move |visitor| visitor.keep(&job, answer, condition)).await
    }

    /// The validators to ask with. A 304 is of use only while the archive holds the payload that it stands for.
    async fn condition(self: &Arc<Self>, job: &Job) -> Result<Option<Arc<Validators>>, Halt> {
        let Some((sha1, sha256)) =
            job.validators.as_ref().filter(|_| job.conditional).and_then(|validators| validators.payload())
        else {
            return Ok(None);
        };
        let held = self.blocking(move |visitor| Ok(visitor.recorder.holds(sha1, sha256)?)).await?;
        Ok(job.validators.clone().filter(|_| held))
    }

    /// Records an answer and finds its links.
    fn keep(&self, job: &Job, mut answer: Answer, condition: Option<Arc<Validators>>) -> Result<Outcome, Halt> {
        let exchange = &answer.fetched.exchange;
        if let Some((sha1, sha256)) =
            condition.as_ref().filter(|_| exchange.head.status == 304).and_then(|asked| asked.payload())
        {
            let recorded = self.recorder.record_not_modified(exchange, sha1, sha256)?;
            return Ok(Outcome::Captured(
                Captured { digest: sha1, validators: condition, ..answer.captured(recorded) },
                Vec::new(),
            ));
        }
        let mut captured = self.record(&mut answer)?;
        let Exchange { url, head, body, .. } = &mut answer.fetched.exchange;
        let links = Links::of(url, head, body.reader().at(self.folder.spool())?).found;
        let children: Vec<Candidate> =
            links.into_iter().map(|(url, hop)| self.scope.follow(&job.candidate, url, hop)).collect();

        let validators = Validators::of(&answer.fetched.exchange);
        captured.validators_lied =
            job.validators.as_ref().zip(validators.as_ref()).is_some_and(|(earlier, now)| earlier.contradict(now));
        // A 304 has no links, so whatever leads on must be fetched whole.
        captured.validators = validators.filter(|_| children.is_empty()).map(Arc::new);
        Ok(Outcome::Captured(captured, children))
    }

    fn record(&self, answer: &mut Answer) -> Result<Captured, Halt> {
        let recorded = self.recorder.record(&mut answer.fetched.exchange)?;
        Ok(answer.captured(recorded))
    }

    async fn robots_of(
        self: &Arc<Self>,
        candidate: &Candidate,
        captures: &mut Vec<(Candidate, Captured)>,
    ) -> Result<Arc<RobotsRules>, Halt> {
        let (host, origin) = (host_of(&candidate.url), candidate.origin());
        let known = self.robots.lock().get(host).and_then(|origins| origins.get(origin)).cloned();
        if let Some((_, rules)) = known.filter(|(read, _)| read.elapsed() < ROBOTS_LIFETIME) {
            return Ok(rules);
        }
        let ignored = self.policy.for_host(host).robots == Robots::Ignore && self.scope.has_host(host);
        let rules = match self.fetch_robots(candidate, captures).await {
            Ok(_) | Err(Halt::Failed(Failure { cause: Cause::RobotsUnavailable, .. })) if ignored => Arc::default(),
            fetched => Arc::new(fetched?),
        };
        self.robots.lock().entry(host.into()).or_default().insert(origin.into(), (Instant::now(), rules.clone()));
        Ok(rules)
    }

    async fn fetch_robots(
        self: &Arc<Self>,
        candidate: &Candidate,
        captures: &mut Vec<(Candidate, Captured)>,
    ) -> Result<RobotsRules, Halt> {
        let mut step =
            candidate.child(candidate.url.join("/robots.txt").expect("a path joins any http URL"), Hop::Prerequisite);
        loop {
            let mut answer = match self.fetch(&step.url, Fields::default()).await {
                // A redirect to where the crawler may not go leaves the file unavailable, which forbids nothing.
                Err(Halt::Failed(failure)) if step.redirects() > 0 && !failure.is_passing() => {
                    return Ok(RobotsRules::default());
                }
                answer => answer?,
            };
            let cut_short = answer.fetched.cut_short;
            let (captured, text) = self
                .blocking(move |visitor| {
                    let captured = visitor.record(&mut answer)?;
                    let Exchange { head, body, .. } = &mut answer.fetched.exchange;
                    let content = body.reader().and_then(|payload| Content::open(head, payload));
                    Ok((captured, content.map(|content| content.into_text(MAX_ROBOTS_BYTES)).unwrap_or_default()))
                })
                .await?;
            let (status, redirect) = (captured.status, captured.redirect.clone());
            captures.push((step.clone(), captured));
            let unavailable = |how: String| {
                Err(Halt::Failed(Failure::new(
                    Cause::RobotsUnavailable,
                    format!("robots.txt {how}, which forbids all crawling"),
                )))
            };
            match (status, redirect) {
                (429 | 500..600, _) => return unavailable(format!("answers {status}")),
                (200..300, _) if cut_short => return unavailable("breaks off".into()),
                (200..300, _) => return Ok(RobotsRules::parse(&text)),
                (_, Some(target)) if step.redirects() < MAX_ROBOTS_REDIRECTS => {
                    step = step.child(target, Hop::Redirect)
                }
                _ => return Ok(RobotsRules::default()),
            }
        }
    }

    /// The only way to the network: through the guard and the gate.
    async fn fetch(&self, url: &Url, fields: Fields) -> Result<Answer, Halt> {
        let host = host_of(url);
        let policy = self.policy.for_host(host);
        let polite_fetch = async {
            let address = self.guard.addresses(host).await.map_err(Halt::Failed)?[0];
            let crawl_delay = self
                .robots
                .lock()
                .get(host)
                .and_then(|origins| origins.values().map(|(_, rules)| rules.crawl_delay).max());
            let (mut turn, slot) = self
                .gate
                .enter(host, address, &policy, crawl_delay.unwrap_or_default(), self.policy.address_connections)
                .await;
            let (began, clock) = (Utc::now(), Instant::now());
            let request = Request { url, fields, policy: &policy, accept_bad_certificate: self.scope.has_host(host) };
            let fetched = match self.fetcher.fetch(request, self.recorder.spool()).await {
                Ok(fetched) => fetched,
                Err(FetchError::Remote(failure)) => return Err(Halt::Failed(failure)),
                Err(FetchError::Spool(cause)) => Err(cause).at(self.folder.spool())?,
            };
            if let Some(asked) = retry_after(&fetched.exchange.head) {
                turn.retry_after(asked);
            }
            Ok(Answer { fetched, began, took: clock.elapsed(), _slot: slot })
        };
        self.stop.run_until_cancelled(polite_fetch).await.unwrap_or(Err(Outcome::Abandoned.into()))
    }

    /// Runs compression and parsing off the async threads.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Halt> + Send + 'static,
    ) -> Result<T, Halt> {
        let visitor = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&visitor)).await;
        done.unwrap_or_else(|fault| Err(Halt::Failed(Failure::new(Cause::Internal, fault.to_string()))))
    }
}

impl Answer {
    fn captured(&self, recorded: yearbook_archive::Recorded) -> Captured {
        let exchange = &self.fetched.exchange;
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
            redirect: redirect_target(&exchange.url, &exchange.head),
            validators: None,
            validators_lied: false,
        }
    }
}
