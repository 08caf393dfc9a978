//! The only way to the network: through the address filter and politeness.

use std::io::Read;
use std::time::{Duration, Instant};

use url::Url;
use yearbook_archive::error::At;
use yearbook_formats::http::{self, Fields};

use super::{Fetched, Job, LARGE_BYTES, VisitError, Visitor, no_room};
use crate::fetch::cookies::{CookieLines, Selection, SetCookies};
use crate::fetch::{FetchError, Received, Request, issuers, retry_after};
use crate::model::candidate::{Candidate, Hop, host_of};
use crate::model::host_policy::{Credentials, HostPolicy};
use crate::model::outcome::{Cause, Failure};
use crate::model::validators::Note;

const ISSUER_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ISSUER_REDIRECTS: usize = 3;

/// What came of one turn at a host.
enum Turn {
    Response(Box<Fetched>, CookieLines),
    /// The server's chain may be complete with the certificate at this address.
    NeedsIssuer(Url),
}

impl Visitor {
    /// A request beside the job's main one, for any URL. Nothing is recorded.
    pub(super) async fn fetch(&self, job: &Job, url: &Url, fields: &Fields) -> Result<Fetched, VisitError> {
        let (fetched, set) = self.fetch_with(job, &self.cookies.beside(job.id, &job.candidate, url), fields).await?;
        self.cookies.settle(set);
        Ok(fetched)
    }

    /// Whether the scope, `robots.txt` and the erasures allow a request that the frontier has not seen.
    pub(super) fn may_request(&self, candidate: &Candidate) -> bool {
        let url = &candidate.url;
        self.scope.decide(candidate).refusal().is_none()
            && self.robots.current(url).is_some_and(|robots| robots.forbids(url).is_none())
            && !self.recorder.refuses(url, self.clock.timestamp())
    }

    /// Fetches the URL that the cookies were selected for, and takes in those that it sets.
    pub(super) async fn fetch_with(
        &self,
        job: &Job,
        cookies: &Selection,
        fields: &Fields,
    ) -> Result<(Fetched, SetCookies), VisitError> {
        let (is_its_own, target) = (cookies.url == job.candidate.url, job.candidate.target());
        let (url, body) = if is_its_own { (&*target, job.body()) } else { (&cookies.url, None) };
        let is_anonymous = job.is_anonymous && is_its_own;
        let (mut policy, mut sent, mut fields) = (self.policy.for_host(host_of(url)), Some(cookies), fields);
        // The fields may be those of a script in the browser, with a token.
        let no_fields = Fields::default();
        if is_anonymous {
            (policy.credentials, sent) = (Credentials::default(), None);
            // No page of a host with credentials may post.
            fields = if body.is_some() { fields } else { &no_fields };
        }
        let oversize = match &job.note {
            Some(Note::Oversize(earlier)) if is_its_own => Some(earlier),
            _ => None,
        };
        // A server may fail only when it compresses, so a retry without it must be possible. A POST is sent once.
        let can_be_repeated = body.is_none() && job.attempts == 0 && !self.is_last(job);
        let accepts_gzip =
            is_its_own && can_be_repeated && job.note == Some(Note::Unencoded) && !self.fetcher.cuts_gzip_short(url);
        let has_a_login = policy.credentials.login.is_some();
        if has_a_login {
            self.logins.add_session(host_of(url), url, &mut policy);
        }
        let request =
            Request { body, cookies: sent, accepts_gzip, oversize, ..Request::new(self.clock, url, fields, &policy) };
        let (fetched, mut lines) = self.send(job, request).await?;
        if has_a_login {
            self.logins.take(host_of(url), url, &std::mem::take(&mut lines), false);
        }
        let (exchange, lines) = (&fetched.exchange, if is_anonymous { CookieLines::default() } else { lines });
        let set = self.cookies.take(cookies, &lines, exchange.head.redirect_target(url));
        Ok((fetched, set))
    }

    /// Sends a request, after any certificate that its server's chain lacks has been fetched.
    pub(super) async fn send(&self, job: &Job, request: Request<'_>) -> Result<(Fetched, CookieLines), VisitError> {
        let fetch = async {
            let mut tried = Vec::new();
            loop {
                match self.take_turn(Request { tried_issuers: Some(&tried), ..request }).await? {
                    Turn::Response(fetched, lines) => return Ok((*fetched, lines)),
                    Turn::NeedsIssuer(address) => {
                        let file = self.download_issuer(job, address.clone()).await.unwrap_or_default();
                        self.fetcher.issuers().insert(address.clone(), &file, request.policy.retry_delay);
                        tried.push(address);
                    }
                }
            }
        };
        job.abandon.run_until_cancelled(fetch).await.unwrap_or(Err(VisitError::Abandoned))
    }

    async fn take_turn(&self, mut request: Request<'_>) -> Result<Turn, VisitError> {
        let (host, policy) = (host_of(request.url), request.policy);
        loop {
            let address = self.filter.address(request.url, policy).await?;
            let (mut permit, fetch_permit) = self
                .politeness
                .enter(host, address, policy, self.robots.crawl_delay(host), self.policy.address_connections)
                .await;
            let (began, stopwatch) = (self.clock.now(), Instant::now());
            match self.fetcher.fetch(&request).await {
                Ok(Received { exchange, end, set_cookies }) => {
                    permit.responded(exchange.head.status, retry_after(&exchange.head));
                    permit.discount(end.throttled);
                    let fetched = Fetched {
                        exchange,
                        cut_short: end.cut_short,
                        interception: None,
                        began,
                        took: stopwatch.elapsed(),
                        fetch_permit: Some(fetch_permit),
                    };
                    return Ok(Turn::Response(fetched.into(), set_cookies));
                }
                Err(FetchError::MissingIssuer(address)) => return Ok(Turn::NeedsIssuer(address)),
                Err(FetchError::Encoded) => request.accepts_gzip = false,
                Err(FetchError::Malformed) if !request.plain => request.plain = true,
                Err(FetchError::Malformed) => {
                    return Err(Failure::new(Cause::Unfetchable, "the response is not HTTP").into());
                }
                Err(FetchError::Remote(failure)) => return Err(failure.into()),
                Err(FetchError::Spool(cause, LARGE_BYTES..)) if cause.kind() == std::io::ErrorKind::StorageFull => {
                    return Err(no_room().into());
                }
                Err(FetchError::Spool(cause, _)) => Err(cause).at(self.folder.spool())?,
            }
        }
    }

    /// The file at an address that a certificate names. Nobody vouches for that address, so it passes the rules for a
    /// page's resource, and gets no cookies or credentials.
    async fn download_issuer(&self, job: &Job, mut url: Url) -> Option<Vec<u8>> {
        let fields = Fields::default();
        for _ in 0..=MAX_ISSUER_REDIRECTS {
            let resource = job.candidate.child(url, Hop::Embed);
            if self.scope.decide(&resource).refusal().is_some() {
                return None;
            }
            let usual = self.policy.for_host(host_of(&resource.url));
            let policy = HostPolicy {
                max_size: issuers::MAX_FILE_BYTES,
                fetch_timeout: usual.fetch_timeout.min(ISSUER_TIMEOUT),
                credentials: Credentials::default(),
                ..usual
            };
            let turn = self.take_turn(Request::new(self.clock, &resource.url, &fields, &policy)).await;
            let Ok(Turn::Response(mut fetched, _)) = turn else { return None };
            let exchange = &mut fetched.exchange;
            if let Some(target) = exchange.head.redirect_target(&resource.url) {
                url = target;
                continue;
            }
            let (payload, mut file) = (http::decode(&exchange.head, exchange.body.reader().ok()?).ok()?, Vec::new());
            payload.take(issuers::MAX_FILE_BYTES).read_to_end(&mut file).ok()?;
            return (exchange.head.status == 200 && exchange.truncation.is_none()).then_some(file);
        }
        None
    }
}
