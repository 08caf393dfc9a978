//! The cookies of one crawl.
//!
//! A URL is captured as a visitor who arrives there would see it. Nothing shows beforehand that a link will change a
//! language in the server's session, so a link is followed without cookies, and its effects end with its redirects and
//! its page's resources.
//!
//! Only the cookies that a site has shown that it needs are *kept*, and sent with every request. They are kept apart
//! for each [`Choice`], so that even then a language link has a session of its own.

mod choice;
mod jar;
mod recent;

use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use crate::model::candidate::{Candidate, Hop, host_of, origin_of};
use crate::scope::traps::hash;
use choice::Choice;
use jar::{Cookie, Jar};
use recent::Recent;

/// A second try that changes nothing is made this often for a kind of response, and then ever more rarely.
const FREE_TRIES: u32 = 3;
/// How many URLs are requested to open a session for a choice.
const MAX_ENTRANCES: usize = 3;

#[derive(Default)]
pub struct Cookies(Mutex<State>);

#[derive(Default)]
struct State {
    /// By URL, and by job for the requests that a job makes beside its own.
    trails: Recent<u64, Trail>,
    /// By site and choice.
    sites: Recent<u64, SiteCookies>,
    /// By kind of response: how many there have been since a second try last helped.
    doubts: Recent<u64, u32>,
    created: u64,
}

/// The way to a response, which the requests that follow from it continue.
#[derive(Clone, Default)]
struct Trail {
    choice: Choice,
    /// All that were set on the way from the seed, whether or not they were sent.
    cookies: Jar,
    /// The URLs that have redirected, one to the next, since the last link.
    redirects: Vec<Url>,
    target: Option<Url>,
}

#[derive(Clone, Default)]
struct SiteCookies {
    kept: Jar,
    /// All that the site has set.
    seen: Jar,
}

/// The cookies for one request.
#[derive(Clone)]
pub struct Selection {
    /// What is to be requested.
    pub url: Url,
    /// Where the trail of the response is stored.
    key: u64,
    trail: Trail,
    sent: Jar,
}

/// What a response set.
pub struct SetCookies {
    cookies: Vec<Cookie>,
    key: u64,
    trail: Trail,
}

impl Selection {
    /// The value of `Cookie`.
    pub fn header(&self) -> Option<String> {
        self.sent.header_for(&self.url)
    }

    /// The same request with the new session ids that `appears` finds in URLs. `None` if there are none.
    pub fn with_session_ids(&self, set: &SetCookies, appears: impl Fn(&str) -> bool) -> Option<Self> {
        let is_new = |cookie: &&Cookie| cookie.is_a_token() && self.sent.counterpart(cookie).is_none();
        let ids: Vec<&Cookie> = set.cookies.iter().filter(is_new).filter(|cookie| appears(cookie.value())).collect();
        (!ids.is_empty()).then(|| Self { sent: self.sent.clone().with(ids), ..self.clone() })
    }
}

impl SetCookies {
    /// Whether one of them may be a session id.
    pub fn has_a_token(&self) -> bool {
        self.cookies.iter().any(Cookie::is_a_token)
    }
}

impl Cookies {
    /// For the request of a candidate.
    pub fn for_candidate(&self, candidate: &Candidate) -> Selection {
        let (state, url) = (&mut *self.0.lock(), &candidate.url);
        let before = candidate.via.as_ref().map(|via| state.trails.get(hash(via))).unwrap_or_default();
        let hop = [Hop::Redirect, Hop::Embed].into_iter().find(|hop| candidate.hops.ends_with(hop.letter()));
        state.select(url, hash(url), before, hop.unwrap_or(Hop::Link))
    }

    /// For another request of a job, such as that for `robots.txt`. The job follows the redirects of these itself, and
    /// the candidate's resources do not get the cookies that they set.
    pub fn beside(&self, job: i64, candidate: &Candidate, url: &Url) -> Selection {
        if *url == candidate.url {
            return Selection { key: hash(job), ..self.for_candidate(candidate) };
        }
        let (state, key) = (&mut *self.0.lock(), hash(job));
        match state.trails.get(key) {
            before if before.target.as_ref() == Some(url) => state.select(url, key, before, Hop::Redirect),
            _ => state.select(url, key, Trail::default(), Hop::Link),
        }
    }

    /// The same request with all the cookies that a browser would have by now. `None` if that adds nothing.
    pub fn with_all(&self, request: &Selection) -> Option<Selection> {
        let (choice, trail) = (request.trail.choice, &request.trail.cookies);
        let seen = self.0.lock().sites.get(site_key(&request.url, choice)).seen;
        // A page that only the French pages link to may need their cookies. A choice never gets another's session.
        let sent = Jar::default()
            .with(trail.iter().filter(|_| !choice.is_made()))
            .with(seen.iter())
            .with(trail.iter().filter(|cookie| cookie.choice == choice))
            .with(request.sent.iter().filter(|cookie| cookie.is_a_token()));
        let all = Selection { sent: request.sent.clone().with(sent.iter()), ..request.clone() };
        (all.header() != request.header()).then_some(all)
    }

    /// The requests that would give a choice its own copy of the cookies that the rest of the site has got.
    pub fn entrances(&self, request: &Selection) -> Vec<Url> {
        if !request.trail.choice.is_made() {
            return Vec::new();
        }
        let state = &mut *self.0.lock();
        let [own, usual] =
            [request.trail.choice, Choice::default()].map(|choice| state.sites.get(site_key(&request.url, choice)));
        let all = usual.seen.with(request.trail.cookies.iter()).with(usual.kept.iter());
        let mut sources: Vec<Url> = Vec::new();
        for cookie in all.iter().filter(|cookie| cookie.goes_to(&request.url) && own.kept.counterpart(cookie).is_none())
        {
            if cookie.choice != request.trail.choice
                && sources.len() < MAX_ENTRANCES
                && !sources.contains(&cookie.source)
            {
                sources.push((*cookie.source).clone());
            }
        }
        sources
    }

    /// For the request of one of the [entrances](Self::entrances), after those before it.
    pub fn for_entrance(&self, request: &Selection, url: Url) -> Selection {
        let choice = request.trail.choice;
        let sent = self.0.lock().sites.get(site_key(&url, choice)).seen;
        Selection { key: hash((&url, choice)), url, trail: Trail { choice, ..Trail::default() }, sent }
    }

    /// Takes in the `Set-Cookie` lines of a response, which may redirect to `target`.
    pub fn take(
        &self,
        request: &Selection,
        lines: &[String],
        target: Option<Url>,
        with_credentials: bool,
    ) -> SetCookies {
        let (state, url, choice) = (&mut *self.0.lock(), Arc::new(request.url.clone()), request.trail.choice);
        let numbered = lines.iter().zip(state.created..);
        let set: Vec<Cookie> =
            numbered.filter_map(|(line, number)| Cookie::parse(line, &url, choice, number)).collect();
        state.created += lines.len() as u64;

        if !set.is_empty() {
            state.change_site(&url, choice, |SiteCookies { kept, seen }| {
                // A session id may be renewed. A kept word that changes is a preference, unless it turns out to be needed.
                let is_kept = |new: &&Cookie| match kept.counterpart(new) {
                    Some(old) => old.is_a_token() || old.value() == new.value(),
                    None if new.is_a_token() => with_credentials,
                    // What the first URL of a choice sets is that choice, which the other URLs with it should share.
                    None => choice.is_made() && seen.is_empty(),
                };
                SiteCookies { kept: kept.clone().with(set.iter().filter(is_kept)), seen: seen.with(&set) }
            });
        }

        let cookies = request.trail.cookies.clone().with(request.sent.iter()).with(&set);
        let redirects = request.trail.redirects.iter().chain([&*url]).filter(|_| target.is_some()).cloned().collect();
        let trail = Trail { choice, cookies, redirects, target };
        // Redirects that lead back to where they began are a check for the cookies that they set.
        if trail.target.as_ref().is_some_and(|target| trail.redirects.contains(target)) {
            state.keep(trail.set_by_redirects());
        }
        state.remember(request.key, trail.clone());
        SetCookies { cookies: set, key: request.key, trail }
    }

    /// Makes the URL's redirect, resources and links follow from this response, though another came after it.
    pub fn return_to(&self, response: SetCookies) {
        self.0.lock().remember(response.key, response.trail);
    }

    /// From now on, sends what `better` added to a request with every request of its choice.
    ///
    /// If some of those were set on the way to the URL, only they are kept. The others may be any link's preference.
    pub fn keep(&self, request: &Selection, better: &Selection) {
        let is_own = |cookie: &&Cookie| cookie.choice == request.trail.choice && cookie.goes_to(&request.url);
        let added = better.sent.iter().filter(is_own).filter(|cookie| !request.sent.has(cookie));
        let (on_the_way, others): (Vec<_>, Vec<_>) = added.partition(|cookie| request.trail.cookies.has(cookie));
        self.0.lock().keep(if on_the_way.is_empty() { others } else { on_the_way }.into_iter());
    }

    /// Counts a response that the lack of a cookie may explain, and returns whether to try it again with them all.
    pub fn is_worth_a_try(&self, request: &Selection, kind: impl Hash) -> bool {
        let (doubts, key) = (&mut self.0.lock().doubts, doubt_key(request, kind));
        let count = doubts.get(key).saturating_add(1);
        doubts.insert(key, count, 0);
        count <= FREE_TRIES || count.is_power_of_two()
    }

    /// Notes that the second try got a better response.
    pub fn has_helped(&self, request: &Selection, kind: impl Hash) {
        self.0.lock().doubts.insert(doubt_key(request, kind), 0, 0);
    }
}

impl Trail {
    fn set_by_redirects(&self) -> impl Iterator<Item = &Cookie> {
        self.cookies.iter().filter(|cookie| cookie.choice == self.choice && self.redirects.contains(&cookie.source))
    }
}

impl State {
    fn select(&mut self, url: &Url, key: u64, before: Trail, hop: Hop) -> Selection {
        let choice = if hop == Hop::Link { Choice::of(url) } else { before.choice };
        let kept = self.sites.get(site_key(url, choice)).kept;
        let sent = match hop {
            Hop::Redirect => kept.with(before.set_by_redirects()),
            Hop::Embed => before.cookies.clone().with(kept.iter()),
            _ => kept,
        };
        let redirects = if hop == Hop::Redirect { before.redirects } else { Vec::new() };
        Selection {
            url: url.clone(),
            key,
            trail: Trail { choice, cookies: before.cookies, redirects, target: None },
            sent,
        }
    }

    fn remember(&mut self, key: u64, trail: Trail) {
        if trail.cookies.is_empty() && trail.target.is_none() && !trail.choice.is_made() {
            return self.trails.remove(key);
        }
        let urls: usize = trail.redirects.iter().chain(&trail.target).map(|url| url.as_str().len()).sum();
        let bytes = trail.cookies.bytes() + urls;
        self.trails.insert(key, trail, bytes);
    }

    fn keep<'a>(&mut self, cookies: impl Iterator<Item = &'a Cookie>) {
        for cookie in cookies {
            self.change_site(&cookie.source, cookie.choice, |site| SiteCookies {
                kept: site.kept.with([cookie]),
                ..site
            });
        }
    }

    fn change_site(&mut self, url: &Url, choice: Choice, change: impl FnOnce(SiteCookies) -> SiteCookies) {
        let key = site_key(url, choice);
        let site = change(self.sites.get(key));
        let bytes = site.kept.bytes() + site.seen.bytes();
        self.sites.insert(key, site, bytes);
    }
}

/// A site is a registered domain, since its hosts can share cookies.
fn site_key(url: &Url, choice: Choice) -> u64 {
    hash((url.domain().and_then(psl::domain_str).unwrap_or(host_of(url)), choice))
}

/// Each top folder is counted apart, since it may be another application.
fn doubt_key(request: &Selection, kind: impl Hash) -> u64 {
    let folder = request.url.path()[1..].split_once('/').map(|(folder, _)| folder);
    hash((origin_of(&request.url), folder, request.trail.choice, kind))
}
