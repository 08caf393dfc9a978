//! Keeps a session on each host that has a [`Login`].
//!
//! A response that may stand for an ended session is never recorded as it is. The crawl first looks at a URL that is
//! known to need the session, signs in again if that is closed too, and asks once more.

mod cookie_file;
mod forms;
mod tries;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;
use yearbook_extract::interception::Interception;
use yearbook_formats::http::Fields;

use super::{Fetched, Job, VisitError, Visitor};
use crate::fetch::cookies::CookieLines;
use crate::fetch::cookies::jar::{Cookie, Jar};
use crate::model::candidate::{Candidate, Need, host_of};
use crate::model::host_policy::HostPolicy;
use crate::model::login::Login;
use crate::model::outcome::{Cause, Failure};
use crate::model::policy::Policy;
use crate::scope::signed::is_signed;
use forms::Page;
use tries::Tries;
use walk::{End, Walk};

/// How often one URL may have the session renewed. It can end again before the URL's turn.
const MAX_RENEWALS: usize = 2;

pub struct Logins {
    /// By host.
    sessions: Mutex<HashMap<String, Session>>,
    /// The hosts that this crawl has had restricted.
    restricted: Mutex<HashSet<String>>,
    /// Held while signing in, since hosts can share an account and its tries.
    walking: tokio::sync::Mutex<()>,
    tries: Tries,
    /// Some host has a login.
    are_in_use: bool,
}

#[derive(Clone, Default)]
struct Session {
    /// With those of the identity provider.
    cookies: Jar,
    /// How many times it has been looked after.
    renewals: u64,
    /// A URL that is closed without it.
    entrance: Option<Url>,
    /// Why there is none in this crawl.
    failure: Option<Failure>,
}

impl Logins {
    pub fn new(policy: &Policy, crawl_folder: &Path) -> Self {
        let (sessions, restricted, walking) = Default::default();
        Self {
            sessions,
            restricted,
            walking,
            tries: Tries::in_folder(crawl_folder),
            are_in_use: policy.logins().next().is_some(),
        }
    }

    /// Adds an intranet's cookies for a URL to the credentials, which travel only over verified TLS and are not stored.
    pub fn add_session(&self, intranet: &str, url: &Url, policy: &mut HostPolicy) {
        let cookies = self.change(intranet, |session| session.cookies.header_for(url));
        policy.credentials.headers.extend(cookies.map(|cookies| ("Cookie".into(), cookies)));
    }

    /// Takes in the cookies that a URL has set.
    pub fn take(&self, intranet: &str, url: &Url, set: &CookieLines) {
        let source = Arc::new(url.clone());
        let lines = set.lines.iter().filter(|_| !set.are_exposed);
        let new: Vec<Cookie> = lines.filter_map(|line| Cookie::parse(line, &source, u64::MAX, false)).collect();
        self.change(intranet, |session| session.cookies = std::mem::take(&mut session.cookies).with(&new));
    }

    fn change<T>(&self, intranet: &str, change: impl FnOnce(&mut Session) -> T) -> T {
        change(self.sessions.lock().entry(intranet.into()).or_default())
    }
}

impl Visitor {
    /// Whether a URL is on an intranet, or is a file elsewhere that only an intranet gives the address of. If so, its
    /// host is kept from readers before anything is fetched.
    pub(super) async fn restrict_if_private(self: &Arc<Self>, candidate: &Candidate) -> Result<bool, VisitError> {
        let (host, restricted) = (host_of(&candidate.url), &self.logins.restricted);
        let has_a_login = |host: &str| self.policy.for_host(host).credentials.login.is_some();
        let is_handed_out = |via: &Url| {
            let is_a_redirect = candidate.redirects() > 0;
            (has_a_login(host_of(via)) || (is_a_redirect && restricted.lock().contains(host_of(via))))
                && !self.scope.is_a_page_of_ours(candidate)
                && (is_a_redirect || candidate.need == Need::Document || is_signed(&candidate.url))
        };
        let is_private =
            self.logins.are_in_use && (has_a_login(host) || candidate.via.as_ref().is_some_and(is_handed_out));
        if is_private && !restricted.lock().contains(host) {
            let own = host.to_string();
            self.blocking(move |visitor| Ok(visitor.recorder.restrict(&own)?)).await?;
            restricted.lock().insert(host.into());
        }
        Ok(is_private)
    }

    /// As [`fetch_content`](Self::fetch_content), and with a session if the host has a login.
    pub(super) async fn fetch_signed_in(
        self: &Arc<Self>,
        job: &Job,
        fields: &Fields,
    ) -> Result<(Fetched, Vec<Url>), VisitError> {
        let (url, host) = (&job.candidate.url, host_of(&job.candidate.url));
        let login = (self.logins.are_in_use && !job.is_anonymous).then(|| self.policy.for_host(host).credentials.login);
        let Some(login) = login.flatten() else { return self.fetch_content(job, fields).await };
        let (mut was_closed, mut renewed) = (false, 0);
        loop {
            let Session { renewals, failure, entrance, .. } = self.logins.change(host, |session| session.clone());
            failure.map_or(Ok(()), Err)?;
            let (fetched, again) = self.fetch_content(job, fields).await?;
            let (mut fetched, is_closed) = self.judge(fetched, entrance.is_some()).await?;
            if was_closed && !is_closed && fetched.exchange.head.status < 400 {
                let _alone = self.logins.walking.lock().await;
                self.logins.change(host, |session| _ = session.entrance.get_or_insert_with(|| url.clone()));
                login.account().map(|account| self.logins.tries.reset(account)).transpose()?;
            }
            // A site may show strangers a part of itself, so the first URL signs in whatever it gets.
            if !is_closed && renewals > 0 {
                return Ok((fetched, again));
            }
            if renewed == MAX_RENEWALS {
                return Err(Failure::new(Cause::SignInRequired, "it stays closed after signing in again").into());
            }
            fetched.fetch_permit = None;
            if !self.renew(job, &login, renewals, is_closed).await? {
                return Ok((fetched, again));
            }
            (was_closed, renewed) = (is_closed, renewed + 1);
        }
    }

    /// Whether a response may be what a visitor without a session gets.
    async fn judge(
        self: &Arc<Self>,
        mut fetched: Fetched,
        has_an_entrance: bool,
    ) -> Result<(Fetched, bool), VisitError> {
        self.blocking(move |_| {
            let (page, status) = (Page::of(&mut fetched.exchange), fetched.exchange.head.status);
            let is_closed = fetched.interception == Some(Interception::SignIn)
                || matches!(status, 302 | 303 | 307 | 401 | 403)
                // Some sites deny to strangers that a page exists, which would make it look removed.
                || (status == 404 && has_an_entrance)
                || page.password_form().is_some()
                || page.relay().is_some();
            Ok((fetched, is_closed && !page.offers_to_sign_out))
        })
        .await
    }

    /// Makes sure of the session. Returns whether it may be another than the one after `renewals` of them.
    async fn renew(
        self: &Arc<Self>,
        job: &Job,
        login: &Login,
        renewals: u64,
        is_closed: bool,
    ) -> Result<bool, VisitError> {
        let host = host_of(&job.candidate.url);
        let walking = job.abandon.run_until_cancelled(self.logins.walking.lock()).await;
        let _alone = walking.ok_or(VisitError::Abandoned)?;
        let before = self.logins.change(host, |session| session.clone());
        if before.renewals != renewals || before.failure.is_some() {
            return Ok(true);
        }
        let result = self.sign_in(job, login, &before, is_closed).await;
        self.logins.change(host, |session| match result {
            Ok(has_travelled) => {
                let is_another = has_travelled || renewals == 0;
                session.renewals += u64::from(is_another);
                Ok(is_another)
            }
            Err(VisitError::Failed(failure)) if failure.cause == Cause::SignInFailed => {
                Err(session.failure.insert(failure).clone().into())
            }
            Err(error) => Err(error),
        })
    }

    /// Returns whether it may have opened a session.
    async fn sign_in(
        self: &Arc<Self>,
        job: &Job,
        login: &Login,
        session: &Session,
        is_closed: bool,
    ) -> Result<bool, VisitError> {
        let (url, is_first) = (&job.candidate.url, session.renewals == 0);
        let is_telling = session.entrance.is_some() || (is_first && job.candidate.is_seed());
        let (start, mut walk) =
            (session.entrance.as_ref().unwrap_or(url), Walk::new(self, job, login.account(), is_telling));
        let account = match login {
            Login::Form(account) => account,
            Login::CookieFile(path) => {
                if is_first {
                    let cookies = cookie_file::read(path).map_err(failed)?;
                    if !cookies.iter().any(|cookie| cookie.goes_to(url)) {
                        return Err(failed("its cookie file has no cookie for it that is still valid"));
                    }
                    self.logins.change(host_of(url), |session| session.cookies = Jar::default().with(&cookies));
                }
                // The provider's cookies may still open a session.
                return match is_closed && walk.from(start).await? == End::Closed {
                    true if is_telling => Err(failed("the session in its cookie file has ended")),
                    is_over => Ok(walk.has_travelled && !is_over),
                };
            }
        };
        // Single sign-on must start at the site, which tells the provider where to send the visitor back.
        let mut end = if is_closed { walk.from(start).await? } else { End::Closed };
        let goes_to_the_form = !walk.has_sent_the_password && (end == End::Closed || (is_first && end == End::Open));
        if goes_to_the_form {
            end = walk.from(&account.url).await?;
        }
        match end {
            End::Open if session.entrance.is_some() && walk.has_sent_the_password && !goes_to_the_form => {
                self.logins.tries.reset(account)?
            }
            End::SignedIn => self.logins.tries.reset(account)?,
            _ if walk.has_sent_the_password || (!is_first && !(goes_to_the_form && is_telling)) => {}
            // The provider still knew the visitor.
            End::Open if !is_first && walk.has_travelled => {}
            _ => return Err(failed(format!("neither the site nor {} leads to a sign-in form there", account.url))),
        }
        Ok(walk.has_sent_the_password || (walk.has_travelled && end != End::Closed))
    }
}

/// No URL of the host is fetched after this.
fn failed(why: impl std::fmt::Display) -> VisitError {
    Failure::new(Cause::SignInFailed, format!("the crawler cannot sign in: {why}")).into()
}

fn unavailable(url: &Url, status: u16) -> VisitError {
    Failure::new(Cause::Overloaded, format!("the crawler cannot sign in: {} answers {status}", host_of(url))).into()
}

/// An error names the host alone, since a URL on the way may hold a ticket.
fn on_the_way(url: &Url, error: VisitError) -> VisitError {
    match error {
        VisitError::Failed(failure) if failure.is_outage() => {
            let detail = format!("the crawler cannot sign in at {}: {}", host_of(url), failure.detail);
            Failure::new(failure.cause, detail).into()
        }
        VisitError::Failed(failure) => failed(format!("{}: {}", host_of(url), failure.detail)),
        other => other,
    }
}
