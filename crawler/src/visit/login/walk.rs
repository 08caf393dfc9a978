//! Goes the way that a browser would to sign in: through redirects, the form, and the forms that pass a visitor on.
//! Nothing on that way is recorded or logged.

use std::sync::Arc;

use url::Url;
use yearbook_extract::interception::sign_in::is_sign_in_address;
use yearbook_formats::http::Fields;

use super::failed;
use super::forms::{Form, Page};
use crate::fetch::Request;
use crate::model::candidate::{Hop, host_of, origin_of};
use crate::model::login::Account;
use crate::model::outcome::{Cause, Failure};
use crate::scope::ScopeRule;
use crate::visit::{Job, VisitError, Visitor};

/// Browsers follow as many redirects.
const MAX_STEPS: usize = 20;
/// Of a page on the way.
const MAX_BYTES: u64 = 4 << 20;

/// Where a walk has come to.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// To a page that offers to sign out.
    SignedIn,
    /// To a refusal, to another host, or to a form that may not be filled in.
    Closed,
    /// To anything else.
    Open,
}

pub struct Walk<'a> {
    pub visitor: &'a Arc<Visitor>,
    pub job: &'a Job,
    /// `None` if the session comes from a cookie file.
    pub account: Option<&'a Account>,
    /// Where it starts, a redirect to any host can only be the way to sign in.
    may_leave: bool,
    /// It has been to another host or sent a form, so it may have a new session.
    pub has_travelled: bool,
    pub has_sent_the_password: bool,
    has_sent_the_name: bool,
}

/// A request: a URL, with the body and the page of a form.
struct Step(Url, Option<(Vec<u8>, Url)>);

impl<'a> Walk<'a> {
    pub fn new(visitor: &'a Arc<Visitor>, job: &'a Job, account: Option<&'a Account>, may_leave: bool) -> Self {
        let (has_travelled, has_sent_the_password, has_sent_the_name) = Default::default();
        Self { visitor, job, account, may_leave, has_travelled, has_sent_the_password, has_sent_the_name }
    }

    /// The password is sent at most once.
    pub async fn from(&mut self, start: &Url) -> Result<End, VisitError> {
        let (mut step, mut is_at_the_form, mut was_sent_back) = (Step(start.clone(), None), false, false);
        for _ in 0..MAX_STEPS {
            let (status, target, page) = self.take(&step).await?;
            let Step(url, posted) = step;
            self.has_travelled |= !self.is_at_home(&url) || posted.is_some();
            is_at_the_form |= self.account.is_some_and(|account| is_the_same_page(&account.url, &url));
            let is_elsewhere = |account: &Account| !self.is_at_home(&account.url);
            was_sent_back |=
                self.has_sent_the_password && self.is_at_home(&url) && self.account.is_some_and(is_elsewhere);
            step = match target {
                Some(target) if self.may_follow(&target) => Step(target, None),
                Some(_) => return Ok(End::Open),
                None if status >= 500 || status == 429 => return Err(super::unavailable(&url, status)),
                // The provider took the password, and the session has ended at once.
                None if was_sent_back && page.password_form().is_some() => return Ok(End::Closed),
                None => match self.answer(&url, &page, is_at_the_form)? {
                    Some(next) => next,
                    None if page.offers_to_sign_out && self.is_at_home(&url) => return Ok(End::SignedIn),
                    None if matches!(status, 401 | 403) || page.password_form().is_some() => return Ok(End::Closed),
                    // Asked by no site, a provider only says that it knows the visitor now.
                    None if self.has_sent_the_password && !self.is_at_home(start) && page.offers_to_sign_out => {
                        return Ok(End::SignedIn);
                    }
                    None if self.has_sent_the_password && !self.is_at_home(start) && page.forms.is_empty() => {
                        return Ok(End::Open);
                    }
                    None if !self.is_at_home(&url) && self.has_sent_the_password => {
                        let host = host_of(&url);
                        return Err(failed(format!(
                            "after the password, {host} did not lead back; if it wants a second factor, use cookie_file"
                        )));
                    }
                    None => return Ok(if self.is_at_home(&url) && status != 404 { End::Open } else { End::Closed }),
                },
            };
        }
        if self.has_sent_the_password { Err(failed("signing in leads round in a circle")) } else { Ok(End::Closed) }
    }

    fn is_at_home(&self, url: &Url) -> bool {
        let home = &self.job.candidate.url;
        host_of(url) == host_of(home) && url.port() == home.port()
    }

    /// Until it is on the way to sign in, a redirect is an ordinary one and the crawl's rules hold. Showing a dashboard
    /// changes things, as WordPress's does.
    fn may_follow(&self, target: &Url) -> bool {
        let (scope, link) = (&self.visitor.scope, self.job.candidate.child(target.clone(), Hop::Redirect));
        let is_harmful = scope.excludes(target) || matches!(scope.sign_of_harm(&link), Some(ScopeRule::UnsafeLink(_)));
        let is_the_way = is_sign_in_address(target)
            || self.account.is_some_and(|own| own.url.origin() == target.origin() && !self.is_at_home(target));
        match self.is_at_home(target) {
            _ if is_the_way => true,
            true => !target.path().contains("/wp-admin") && (self.has_travelled || !is_harmful),
            false => self.has_travelled || self.may_leave,
        }
    }

    /// The form to send, if the page has one that belongs to signing in.
    fn answer(&mut self, url: &Url, page: &Page, is_at_the_form: bool) -> Result<Option<Step>, VisitError> {
        let send =
            |form: &Form, name, password| Step(form.action.clone(), Some((form.filled(name, password), url.clone())));
        if let Some(form) = page.relay(!self.is_at_home(url)) {
            return Ok(Some(send(form, None, None)));
        }
        // The site's own pages may have forms that make an account or delete one.
        let is_named =
            |account: &&Account| account.url.origin() == url.origin() && (is_at_the_form || !self.is_at_home(url));
        let Some(account) = self.account.filter(is_named) else { return Ok(None) };
        let name = Some(account.username.as_str());
        if let Some(form) = page.password_form().filter(|form| form.asks_for_text() || self.has_sent_the_name) {
            return match () {
                _ if self.has_sent_the_password && page.offers_to_sign_out => Ok(None),
                _ if self.has_sent_the_password => {
                    Err(failed(format!("{} has rejected the password of {}", host_of(url), account.username)))
                }
                _ if form.action.origin() != account.url.origin() => Err(failed(format!(
                    "the form would send the password to {}, which the login does not name",
                    origin_of(&form.action)
                ))),
                _ if !self.visitor.logins.tries.spend(account)? => {
                    Err(failed(format!("the password of {} was sent twice, and opened nothing", account.username)))
                }
                _ => {
                    self.has_sent_the_password = true;
                    Ok(Some(send(form, name, Some(&account.password))))
                }
            };
        }
        // An identity provider may ask for the name first, and for consent afterwards.
        let is_a_step = |form: &&Form| {
            let is_for_the_name = !self.has_sent_the_name && !self.has_sent_the_password;
            form.action.origin() == url.origin()
                && !form.asks_for_a_password()
                && (!form.asks_for_text() || is_for_the_name)
        };
        let is_at_a_provider = !self.is_at_home(url) && !page.offers_to_sign_out && page.forms.len() == 1;
        let Some(form) = page.forms.first().filter(|_| is_at_a_provider).filter(is_a_step) else { return Ok(None) };
        self.has_sent_the_name |= form.asks_for_text();
        Ok(Some(send(form, name, None)))
    }

    /// Returns the response's status, where it redirects to, and its forms.
    async fn take(&self, Step(url, posted): &Step) -> Result<(u16, Option<Url>, Page), VisitError> {
        let (visitor, intranet, mut fields) = (self.visitor, host_of(&self.job.candidate.url), Fields::default());
        if let Some((_, page)) = posted {
            if !visitor.scope.may_send_credentials(url) {
                return Err(failed(format!("signing in would post to {} without TLS", origin_of(url))));
            }
            fields.push("Content-Type", "application/x-www-form-urlencoded");
            fields.push("Origin", origin_of(page));
            fields.push("Referer", if page.origin() == url.origin() { page.as_str() } else { origin_of(page) });
        }
        let mut policy = visitor.policy.for_host(host_of(url));
        policy.max_size = policy.max_size.min(MAX_BYTES);
        visitor.logins.add_session(intranet, url, &mut policy);
        let body = posted.as_ref().map(|(body, _)| body.as_slice());
        let request = Request { body, is_secret: true, ..Request::new(visitor.clock, url, &fields, &policy) };
        let (mut fetched, lines) = match visitor.send(self.job, request).await {
            // Only the host of the form is let through the address filter unasked.
            Err(VisitError::Failed(Failure { cause: Cause::Blocked, .. })) if !self.has_sent_the_password => {
                return Ok((403, None, Page::default()));
            }
            sent => sent.map_err(|error| super::on_the_way(url, error))?,
        };
        let named = self.account.map(|account| account.url.clone());
        visitor.logins.take(intranet, url, &lines, true);
        let (status, target) = (fetched.exchange.head.status, fetched.exchange.head.redirect_target(url));
        Ok((status, target, visitor.blocking(move |_| Ok(Page::of(&mut fetched.exchange, named.as_ref()))).await?))
    }
}

/// Whether a URL is the one in the settings, perhaps with more parameters.
pub(super) fn is_the_same_page(named: &Url, url: &Url) -> bool {
    let has = |pair| url.query_pairs().any(|own| own == pair);
    named.origin() == url.origin() && named.path() == url.path() && named.query_pairs().all(has)
}
