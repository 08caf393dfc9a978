//! Opens a capture as if it were the live page. Each request goes to the crawl, if the rules on interaction allow it.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use data_encoding::BASE64;
use url::Url;
use yearbook_archive::recording::Reopened;
use yearbook_archive::store::payload::Message;
use yearbook_formats::http::{self, Fields, post};

use super::protocol::{Destination, FromBrowser, Purpose, Request, Response, ToBrowser};
use super::worker::{Incoming, Worker};
use super::{CapturedUrl, Ending, Stop, TabEvent};
use crate::model::candidate::{Hop, host_in, host_of};
use crate::scope::interaction::{Post, Refusal, is_a_mutation_by_get, may_click};
use crate::visit::job::ScriptRequest;
use crate::visit::rendering::Source;

/// A larger response is captured, and is not given to the page.
pub const MAX_BODY_BYTES: u64 = 32 << 20;
/// They would be untrue of the body that is given, or would have it ask for more.
const DROPPED_HEADERS: [&str; 5] = ["content-encoding", "content-length", "transfer-encoding", "link", "alt-svc"];
/// The starts of the names of the headers that the crawler sets itself, or that would get it less than a whole response.
const OWN_HEADERS: &str = "user-agent from sec- referer cookie host accept-encoding accept-language connection \
    content-length transfer-encoding range if- upgrade proxy- cache-control pragma";

/// What a page did in the browser.
pub struct Opened {
    /// [`FromBrowser::Rendered`] or [`FromBrowser::Seen`].
    pub end: FromBrowser,
    /// What it asked for, other than itself. A record that names these goes down with any of them, so what a takedown
    /// kept from the page is left out.
    pub loaded: BTreeSet<Url>,
    /// Why it was read before its end.
    stopped: Option<String>,
    has_our_data: bool,
}

impl Worker {
    pub fn render(&mut self, source: &Source<'_>) -> Result<Ending, Stop> {
        let purpose = if self.has_credentials(&source.page.candidate.url) { Purpose::Read } else { Purpose::Reveal };
        let Opened { end: FromBrowser::Rendered(html), loaded, stopped, has_our_data } =
            self.open_capture(source, purpose)?
        else {
            return Err(mismatch());
        };
        Ok(Ending::Rendered(self.visitor.keep_rendering(source, html, &loaded, has_our_data)?, stopped))
    }

    pub fn open_capture(&mut self, source: &Source<'_>, purpose: Purpose) -> Result<Opened, Stop> {
        let page = &source.page.candidate.url;
        self.open(page.as_str(), purpose)?;
        let (mut waiting, mut loaded, mut stopped, mut has_our_data) = (HashMap::new(), BTreeSet::new(), None, false);
        let mut follows_a_guess = false;
        let is_named = |url: &Url| !self.visitor.recorder.is_taken_down(url);
        let found = |url: &str, hop| url.parse().into_iter().for_each(|url| (self.notify)(TabEvent::Found(url, hop)));
        loop {
            match self.receive(!waiting.is_empty())? {
                Incoming::Crawl(id, fetched) => {
                    let Some(url) = waiting.remove(&id) else { continue };
                    let response = fetched.and_then(|fetched| self.response(&source.capture, fetched));
                    loaded.extend(Some(url).filter(|url| response.is_some() || is_named(url)));
                    self.send(ToBrowser::Answer(id, response));
                }
                Incoming::Browser(FromBrowser::Needs(request)) => match self.pass_on(source, &request, follows_a_guess)
                {
                    Some(url) => {
                        has_our_data |=
                            request.destination == Destination::Data && self.visitor.scope.has_host(host_of(&url));
                        waiting.insert(request.id, url);
                    }
                    None => self.send(ToBrowser::Answer(request.id, None)),
                },
                Incoming::Browser(FromBrowser::Proposes(control)) => {
                    let is_allowed = may_click(&control.labels, control.is_a_view);
                    if is_allowed {
                        follows_a_guess = control.is_a_guess;
                        (self.notify)(TabEvent::Clicked);
                    }
                    self.send(ToBrowser::Allows(is_allowed));
                }
                Incoming::Browser(FromBrowser::Stopped(reason)) => stopped = Some(reason),
                Incoming::Browser(FromBrowser::Shows(url)) => found(&url, Hop::Embed),
                Incoming::Browser(FromBrowser::GoesTo(url)) => found(&url, Hop::Link),
                Incoming::Browser(end) => {
                    loaded.extend(waiting.into_values().filter(is_named));
                    loaded.remove(page);
                    return Ok(Opened { end, loaded, stopped, has_our_data });
                }
            }
        }
    }

    /// Asks the crawl for a request's URL, and returns that. For a POST it is the lookup URL. `None` if it is not sent.
    pub fn pass_on(&self, source: &Source<'_>, request: &Request, follows_a_guess: bool) -> Option<Url> {
        let mut target: Url = request.url.parse().ok()?;
        target.set_fragment(None);
        let body = request.body.as_ref().map(|body| BASE64.decode(body.as_bytes())).transpose().ok()?;
        let mut fields = fields_of(request);
        for (name, _) in &request.headers {
            if OWN_HEADERS.split_whitespace().any(|start| name.to_ascii_lowercase().starts_with(start)) {
                fields.remove(name);
            }
        }
        let (url, refusal) = match &body {
            None => (target.clone(), is_a_mutation_by_get(&target).then_some(Refusal::Mutation)),
            Some(body) => {
                let lookup = post::lookup_url(&target, &fields.get("Content-Type").unwrap_or_default(), body);
                let is_ours = self.visitor.scope.has_host(host_of(&target));
                let is_known_harmless = self.visitor.scope.is_known_harmless(&target);
                let post = Post {
                    url: &target,
                    lookup: &lookup,
                    fields: &fields,
                    body,
                    forms: &source.forms,
                    is_ours,
                    follows_a_guess,
                    is_known_harmless,
                };
                let refusal = post.refusal().or_else(|| self.refusal_by_host(source, &post));
                (lookup, refusal)
            }
        };
        if let Some(refusal) = refusal {
            (self.notify)(TabEvent::Withheld(url, refusal));
            return None;
        }
        // Its data would show in a page that more readers may see.
        let is_an_intranet = self.visitor.policy.for_host(host_of(&url)).credentials.login.is_some();
        if is_an_intranet && host_of(&url) != host_of(&source.page.candidate.url) {
            return None;
        }
        let sent = (request.destination == Destination::Data).then_some(ScriptRequest { fields, body });
        (self.notify)(TabEvent::Needs(request.id.clone(), url.clone(), sent));
        Some(url)
    }

    fn refusal_by_host(&self, source: &Source<'_>, post: &Post<'_>) -> Option<Refusal> {
        // A page with a strict referrer policy has "null" there.
        let frame = post.fields.get("Origin").map(|origin| host_in(&origin)).filter(|host| !host.is_empty());
        if frame.is_some_and(|host| !self.visitor.scope.has_host(&host)) {
            return Some(Refusal::Foreign);
        }
        [post.url, &source.page.candidate.url]
            .into_iter()
            .any(|url| self.has_credentials(url))
            .then_some(Refusal::Credentials)
    }

    fn has_credentials(&self, url: &Url) -> bool {
        self.visitor.policy.for_host(host_of(url)).credentials != Default::default()
    }

    fn response(&self, page: &Reopened, (url, place): CapturedUrl) -> Option<Response> {
        let (capture, Message { head, payload }) = self.visitor.recorder.reopen(&url, place.as_ref())?;
        let mut body = Vec::new();
        http::decode(&head, payload).ok()?.take(MAX_BODY_BYTES + 1).read_to_end(&mut body).ok()?;
        (page.may_show(&capture) && body.len() as u64 <= MAX_BODY_BYTES)
            .then(|| response_of(head.status, &head.fields, &body, capture.is_public))
    }
}

/// Only a helper of another version ends a page in a way that was not asked for.
pub fn mismatch() -> Stop {
    Stop::Failed("yearbook-browser is of another version than yearbook".into())
}

pub fn fields_of(request: &Request) -> Fields {
    let mut fields = Fields::default();
    let valid = request.headers.iter().filter(|(_, value)| !value.contains(char::is_control));
    valid.for_each(|(name, value)| fields.push(name, value));
    fields
}

pub fn response_of(status: u16, fields: &Fields, body: &[u8], is_public: bool) -> Response {
    let kept =
        fields.iter().filter(|(name, _)| !DROPPED_HEADERS.iter().any(|dropped| name.eq_ignore_ascii_case(dropped)));
    let headers = kept.map(|(name, value)| (name.into(), String::from_utf8_lossy(value).into())).collect();
    Response { status, headers, body: BASE64.encode(body), is_public }
}
