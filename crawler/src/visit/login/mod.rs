//! Keeps a session on each host that has a [`Login`].
//!
//! A response that may stand for an ended session is never recorded as it is. The crawl first looks at a URL that is
//! known to need the session, signs in again if that is closed too, and asks once more.

mod cookie_file;
mod forms;
mod standing;
mod tries;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;
use yearbook_formats::http::Fields;

use super::{Fetched, Job, VisitError, Visitor};
use crate::fetch::Request;
use crate::fetch::cookies::CookieLines;
use crate::fetch::cookies::choice::Choice;
use crate::fetch::cookies::jar::{Cookie, Jar};
use crate::model::candidate::{Candidate, Need, host_of};
use crate::model::host_policy::HostPolicy;
use crate::model::login::Login;
use crate::model::outcome::{Cause, Failure};
use crate::model::policy::Policy;
use crate::scope::signed::is_signed;
use standing::{Entrance, Standing};
use tries::Tries;
use walk::{End, Walk};

/// How often one URL may have the session renewed. It can end again before the URL's turn.
const MAX_RENEWALS: usize = 2;
/// Until an entrance is known, this many pages are also requested as a stranger, and then 1 in this many.
const FIRST_TESTED: u64 = 20;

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
    entrance: Option<Entrance>,
    /// How many pages have been open while no entrance was known.
    open_pages: u64,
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

    /// Takes in the cookies that a URL has set. What a language link chooses would change every later page, so of its
    /// cookies only a session id is kept. On the way to sign in, any may be needed.
    pub fn take(&self, intranet: &str, url: &Url, set: &CookieLines, is_signing_in: bool) {
        let source = Arc::new(url.clone());
        let lines = set.lines.iter().filter(|_| !set.are_exposed);
        let is_a_choice = Choice::of(url).is_made() && !is_signing_in;
        let parsed = lines.filter_map(|line| Cookie::parse(line, &source, u64::MAX, false));
        let new: Vec<Cookie> = parsed.filter(|cookie| !is_a_choice || cookie.is_a_token()).collect();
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
        let host = host_of(&job.candidate.url);
        let login = (self.logins.are_in_use && !job.is_anonymous).then(|| self.policy.for_host(host).credentials.login);
        let Some(login) = login.flatten() else { return self.fetch_content(job, fields).await };
        for renewed in 0.. {
            let Session { renewals, failure, entrance, .. } = self.logins.change(host, |session| session.clone());
            failure.map_or(Ok(()), Err)?;
            let (fetched, again) = self.fetch_content(job, fields).await?;
            let (mut fetched, standing) = self.standing_of(fetched, &login).await?;
            let is_closed = standing.may_be_closed(&job.candidate, entrance.as_ref());
            // A site may show strangers a part of itself, so the first URL signs in whatever it gets.
            if renewals > 0 && !is_closed {
                if entrance.is_none() || renewed > 0 {
                    fetched.fetch_permit = None;
                    self.learn_from(job, &login, standing, renewed > 0).await?;
                }
                return Ok((fetched, again));
            }
            fetched.fetch_permit = None;
            // Without an entrance, only a new session can show whether the URL is closed to this account too.
            let is_closed_to_it = entrance.is_none() && renewed > 0 && !job.candidate.is_seed();
            if is_closed_to_it || !self.renew(job, &login, renewals, is_closed).await? {
                return Ok((fetched, again));
            }
            if renewed == MAX_RENEWALS {
                break;
            }
        }
        Err(Failure::new(Cause::SignInRequired, "it stays closed after signing in again").into())
    }

    /// Finds out whether an open page is closed to a stranger. It is then an entrance, and shows that the password works.
    async fn learn_from(
        self: &Arc<Self>,
        job: &Job,
        login: &Arc<Login>,
        open: Standing,
        is_renewed: bool,
    ) -> Result<(), VisitError> {
        let (url, host) = (&job.candidate.url, host_of(&job.candidate.url));
        let number = self.logins.change(host, |session| {
            session.open_pages += u64::from(open.is_a_page);
            session.open_pages
        });
        let is_due = is_renewed || number <= FIRST_TESTED || number.is_multiple_of(FIRST_TESTED);
        if !open.is_a_page || !is_due || job.body().is_some() {
            return Ok(());
        }
        let (policy, fields) =
            (HostPolicy { credentials: Default::default(), ..self.policy.for_host(host) }, Fields::default());
        let fetched = match self.send(job, Request::new(self.clock, url, &fields, &policy)).await {
            Err(VisitError::Failed(_)) => return Ok(()),
            sent => self.inspect(sent?.0).await?,
        };
        let entrance = Entrance { url: url.clone(), offers_to_sign_out: open.offers_to_sign_out };
        if self.standing_of(fetched, login).await?.1.may_be_closed(&job.candidate, Some(&entrance)) {
            let _alone = self.logins.walking.lock().await;
            self.logins.change(host, |session| _ = session.entrance.get_or_insert(entrance));
            login.account().map(|account| self.logins.tries.reset(account)).transpose()?;
        }
        Ok(())
    }

    async fn standing_of(
        self: &Arc<Self>,
        mut fetched: Fetched,
        login: &Arc<Login>,
    ) -> Result<(Fetched, Standing), VisitError> {
        let login = login.clone();
        self.blocking(move |_| Ok((Standing::of(&mut fetched, &login), fetched)))
            .await
            .map(|(own, fetched)| (fetched, own))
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
            (session.entrance.as_ref().map_or(url, |own| &own.url), Walk::new(self, job, login.account(), is_telling));
        let expects_a_way_out = session.entrance.as_ref().is_some_and(|own| own.offers_to_sign_out);
        let is_over = |end| end == End::Closed || (end == End::Open && expects_a_way_out);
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
                return match is_closed && is_over(walk.from(start).await?) {
                    true if is_telling => Err(failed("the session in its cookie file has ended")),
                    is_over => Ok(walk.has_travelled && !is_over),
                };
            }
        };
        // A page that is closed to this account too must not end the crawl of the others.
        if !is_first && !is_telling && !job.candidate.is_seed() && !self.logins.tries.are_left(account)? {
            return Ok(false);
        }
        // Single sign-on must start at the site, which tells the provider where to send the visitor back.
        let mut end = if is_closed { walk.from(start).await? } else { End::Closed };
        let goes_to_the_form = !walk.has_sent_the_password && (is_over(end) || (is_first && end == End::Open));
        if goes_to_the_form {
            end = walk.from(&account.url).await?;
        }
        match end {
            End::Open if session.entrance.is_some() && walk.has_sent_the_password && !goes_to_the_form => {
                self.logins.tries.reset(account)?
            }
            End::SignedIn => self.logins.tries.reset(account)?,
            _ if walk.has_sent_the_password || !(is_first || (goes_to_the_form && is_telling)) => {}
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
