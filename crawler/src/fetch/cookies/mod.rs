//! The cookies of one crawl.
//!
//! A URL is captured as a visitor who arrives there would see it. Nothing shows beforehand that a link will change a
//! language in the server's session, so no cookie is kept for a whole site. A link is followed without cookies, and its
//! effects end with its page's resources.
//!
//! The cookies that were set on the way to each URL are remembered, for the sites that turn out to need them.

pub mod choice;
pub mod jar;

use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use crate::model::candidate::{Candidate, Hop, host_of};
use crate::model::recent::Recent;
use crate::scope::traps::hash;
use choice::Choice;
use jar::{Cookie, Jar};

/// How many URLs are requested to open a session.
const MAX_ENTRANCES: usize = 3;
/// Of a longer way from the seed, the first steps and the last are repeated.
const MAX_STEPS: usize = 6;

#[derive(Default)]
pub struct Cookies(Mutex<State>);

#[derive(Default)]
struct State {
    /// By URL, by job for the requests that a job makes beside its own, and by the start of a round trip.
    trails: Recent<u64, Trail>,
    /// By site: all that it has set.
    seen: Recent<u64, Jar>,
    created: u64,
}

/// The way to a response, which the requests that follow from it continue.
#[derive(Clone, Default)]
struct Trail {
    /// All that were set on the way from the seed, whether or not they were sent.
    cookies: Jar,
    /// The URLs on that way.
    steps: Vec<Arc<Url>>,
    /// What its request was sent.
    sent: Jar,
    /// The URLs that have redirected, one to the next, since the last link.
    redirects: Vec<Url>,
    target: Option<Url>,
}

/// The cookies for one request.
#[derive(Clone)]
pub struct Selection {
    /// What is to be requested.
    pub url: Url,
    /// Where the trail of the response is stored.
    key: u64,
    trail: Trail,
    /// They were added because the site may need them.
    is_needed: bool,
}

/// The `Set-Cookie` lines of a response.
#[derive(Default)]
pub struct CookieLines {
    pub lines: Vec<String>,
    /// They came over unverified or legacy TLS.
    pub are_exposed: bool,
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
        self.trail.sent.header_for(&self.url)
    }

    /// The same for unverified or legacy TLS: only what came that way, and only if the site may need it.
    pub fn exposed_header(&self) -> Option<String> {
        Jar::default().with(self.sent().filter(|cookie| self.is_needed && cookie.is_exposed)).header_for(&self.url)
    }

    /// Whether it has what may be a session id.
    pub fn has_a_token(&self) -> bool {
        self.sent().any(Cookie::is_a_token)
    }

    /// The same request with the cookies that its response set. `None`, as from the next 2, if that adds nothing.
    pub fn with_own(&self, set: &SetCookies) -> Option<Self> {
        self.with(set.cookies.iter())
    }

    /// The same request as from a visitor who has come all the way.
    pub fn with_trail(&self) -> Option<Self> {
        self.with(self.trail.cookies.iter())
    }

    /// The same, with only the session ids.
    pub fn with_its_session(&self) -> Option<Self> {
        self.with(self.trail.cookies.iter().filter(|cookie| cookie.is_a_token()))
    }

    /// The URLs that first set its session ids.
    pub fn entrances(&self) -> Vec<Url> {
        let mut entrances: Vec<Url> = Vec::new();
        for cookie in self.sent().filter(|cookie| cookie.is_a_token()) {
            if entrances.len() < MAX_ENTRANCES && !entrances.contains(&cookie.entrance) {
                entrances.push((*cookie.entrance).clone());
            }
        }
        entrances
    }

    /// The URLs on the way to it, without those that appear to choose something.
    pub fn steps(&self) -> Vec<Url> {
        let steps = self.trail.steps.iter().map(|step| (**step).clone());
        steps
            .enumerate()
            .filter(|(place, step)| *place == 0 || !Choice::of(step).is_beside(&self.url))
            .map(|(_, step)| step)
            .collect()
    }

    /// The same request without session ids, and without what was chosen on the way.
    pub fn without_a_session(&self) -> Self {
        let words = self.sent().filter(|cookie| !cookie.is_a_token() && !cookie.is_a_choice_beside(&self.url));
        Self { trail: Trail { sent: Jar::default().with(words), ..self.trail.clone() }, ..self.clone() }
    }

    /// The same cookies, for another URL.
    pub fn to(&self, url: Url) -> Self {
        Self { url, ..self.clone() }
    }

    fn sent(&self) -> impl Iterator<Item = &Cookie> {
        self.trail.sent.iter().filter(|cookie| cookie.goes_to(&self.url))
    }

    fn with<'a>(&self, cookies: impl Iterator<Item = &'a Cookie>) -> Option<Self> {
        let trail = Trail { sent: self.trail.sent.clone().with(cookies), ..self.trail.clone() };
        let more = Self { trail, is_needed: true, ..self.clone() };
        (more.header() != self.header() || more.exposed_header() != self.exposed_header()).then_some(more)
    }
}

impl SetCookies {
    /// The values that may be session ids.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.cookies.iter().filter(|cookie| cookie.is_a_token()).map(Cookie::value)
    }
}

impl Cookies {
    /// For the request of a candidate.
    pub fn for_candidate(&self, candidate: &Candidate) -> Selection {
        let url = &candidate.url;
        let trails = &mut self.0.lock().trails;
        let round_trip = Some(trails.get(round_trip_key(url))).filter(|trail| trail.target.is_some());
        let is_a_redirect = round_trip.is_some() || candidate.hops.ends_with(Hop::Redirect.letter());
        let before = round_trip.or_else(|| candidate.via.as_ref().map(|via| trails.get(hash(via)))).unwrap_or_default();
        if is_a_redirect {
            // A target without a query is a page in its own right, as when a language link leads to the news.
            let is_part_of_it = url.query().is_some() || before.redirects.contains(url);
            return before.redirect(url, hash(url), is_part_of_it);
        }
        let is_embed = candidate.hops.ends_with(Hop::Embed.letter());
        let of_its_page = before.cookies.iter().filter(|cookie| is_embed && !cookie.is_a_choice_beside(url));
        let trail = Trail {
            sent: Jar::default().with(of_its_page),
            cookies: before.cookies,
            steps: before.steps,
            ..Trail::default()
        };
        Selection { url: url.clone(), key: hash(url), trail, is_needed: false }
    }

    /// For another request of a job, such as that for `robots.txt` or a control request. It gets the cookies with which
    /// the job's URL was captured, if it has been. The job follows the redirects of these itself.
    pub fn beside(&self, job: i64, candidate: &Candidate, url: &Url) -> Selection {
        let (trails, key) = (&mut self.0.lock().trails, hash(job));
        match trails.get(key) {
            before if before.target.as_ref() == Some(url) => before.redirect(url, key, true),
            _ => {
                let trail = Trail { sent: trails.get(hash(&candidate.url)).sent, ..Trail::default() };
                Selection { url: url.clone(), key, trail, is_needed: true }
            }
        }
    }

    /// The same request with the cookies that other pages of the site have set, such as one for accepting its terms.
    /// `None` if that adds nothing. A session that a choice has opened is among them only `with_any_session`.
    pub fn with_all_seen(&self, request: &Selection, with_any_session: bool) -> Option<Selection> {
        let seen = self.0.lock().seen.get(site_key(&request.url));
        let is_a_preference =
            |cookie: &Cookie| !(with_any_session && cookie.is_a_token()) && cookie.is_a_choice_beside(&request.url);
        request.with(seen.iter().filter(|new| request.trail.sent.counterpart(new).is_none() && !is_a_preference(new)))
    }

    /// Whether the URL's site has set any since the program started.
    pub fn has_seen(&self, url: &Url) -> bool {
        !self.0.lock().seen.get(site_key(url)).is_empty()
    }

    /// Takes in the cookies of a response, which may redirect to `target`.
    pub fn take(&self, request: &Selection, set: &CookieLines, target: Option<Url>) -> SetCookies {
        let (state, url) = (&mut *self.0.lock(), Arc::new(request.url.clone()));
        let parse = |(line, number): (&String, u64)| Cookie::parse(line, &url, number, set.are_exposed);
        let cookies: Vec<Cookie> = set.lines.iter().zip(state.created..).filter_map(parse).collect();
        state.created += set.lines.len() as u64;
        if !cookies.is_empty() {
            let seen = state.seen.get(site_key(&url)).with(&cookies);
            state.seen.insert(site_key(&url), seen.clone(), seen.bytes());
        }
        let Trail { cookies: before, mut steps, sent, redirects, .. } = request.trail.clone();
        steps.truncate(MAX_STEPS - 1);
        steps.push(url.clone());
        let redirects = redirects.into_iter().chain([(*url).clone()]).filter(|_| target.is_some()).collect();
        let trail = Trail { cookies: before.with(sent.iter()).with(&cookies), steps, sent, redirects, target };
        SetCookies { cookies, key: request.key, trail }
    }

    /// Lets the other links of `page` try the session that was opened for one of them.
    pub fn share(&self, page: &Url, request: &Selection) {
        let mut trail = self.0.lock().trails.get(hash(page));
        trail.cookies = trail.cookies.with(request.sent());
        self.settle(SetCookies { cookies: Vec::new(), key: hash(page), trail });
    }

    /// Makes the URL's redirect, resources and links follow from this response.
    pub fn settle(&self, SetCookies { key, trail, .. }: SetCookies) {
        let trails = &mut self.0.lock().trails;
        if trail.cookies.is_empty() && trail.target.is_none() {
            return trails.remove(key);
        }
        let steps = trail.steps.iter().map(|step| &**step);
        let urls: usize = trail.redirects.iter().chain(&trail.target).chain(steps).map(|url| url.as_str().len()).sum();
        let bytes = trail.cookies.bytes() + trail.sent.bytes() + urls;
        // Redirects that lead back to where they began are a check for the cookies that they set.
        if let Some(start) = trail.target.as_ref().filter(|target| trail.redirects.contains(target)) {
            trails.insert(round_trip_key(start), trail.clone(), bytes);
        }
        trails.insert(key, trail, bytes);
    }
}

impl Trail {
    /// The request for its target, with the cookies of the redirects so far or without any.
    fn redirect(self, url: &Url, key: u64, with_cookies: bool) -> Selection {
        let on_the_way = self.cookies.iter().filter(|cookie| self.redirects.contains(&cookie.source));
        let sent = Jar::default().with(self.sent.iter().chain(on_the_way).filter(|_| with_cookies));
        let is_needed = self.redirects.contains(url);
        Selection { url: url.clone(), key, trail: Self { sent, target: None, ..self }, is_needed }
    }
}

fn round_trip_key(start: &Url) -> u64 {
    hash((start, Hop::Redirect))
}

/// A site is a registered domain, since its hosts can share cookies.
fn site_key(url: &Url) -> u64 {
    hash(url.domain().and_then(psl::domain_str).unwrap_or(host_of(url)))
}
