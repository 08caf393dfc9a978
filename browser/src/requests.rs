//! Intercepts each request that a page makes. None ever reaches the network.

use std::collections::{HashMap, HashSet};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use chromiumoxide::cdp::browser_protocol::fetch::{FailRequestParams, FulfillRequestParams, HeaderEntry};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use data_encoding::BASE64;
use serde_json::Value;

use crate::protocol::{Destination, FromBrowser, Purpose, Request, Response};
use crate::send_to_crawler;

/// A page's later requests fail.
const MAX_REQUESTS: usize = 3000;
/// The same for POSTs, each of which is work for a program on the server.
const MAX_POSTS: usize = 500;
/// A page that polls requests one thing with ever new numbers. This many of those are passed on between two scrolls.
const MAX_POLLS: usize = 4;
/// A GIF of one pixel. A picture that failed would make pages request their placeholders.
const PIXEL: &str = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";

/// The DevTools command that completes an intercepted request.
pub enum Reply {
    Fulfil(FulfillRequestParams),
    Fail(FailRequestParams),
}

/// The requests of the page that is open.
#[derive(Default)]
pub struct Requests {
    /// The id of the page's top frame. `None` between pages.
    frame: Option<String>,
    has_document: bool,
    /// The origin that each was made from, by its id.
    waiting: HashMap<String, Option<String>>,
    /// The URLs and bodies that have been reported to the crawler.
    requested: HashSet<String>,
    posts: usize,
    /// How often each was requested, by its URL and body without their times and random numbers.
    pub polls: HashMap<String, usize>,
    /// A response has been passed on since this was last reset.
    pub has_answered: bool,
    purpose: Purpose,
}

impl Requests {
    /// For the page whose top frame has this id.
    pub fn of(frame: &str, purpose: Purpose) -> Self {
        Self { frame: Some(frame.into()), purpose, ..Self::default() }
    }

    /// How many different ones the page has made.
    pub fn count(&self) -> usize {
        self.requested.len()
    }

    /// The limit beyond which the page's requests fail, if it has reached one.
    pub fn reached_limit(&self) -> Option<String> {
        let of_posts = (self.posts >= MAX_POSTS).then(|| format!("{MAX_POSTS} POST requests"));
        of_posts.or((self.count() >= MAX_REQUESTS).then(|| format!("{MAX_REQUESTS} requests")))
    }

    /// Whether any request waits for the crawler.
    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Handles a `Fetch.requestPaused` event. `None` if the crawler is to respond.
    pub fn intercept(&mut self, paused: &Value) -> Result<Option<Reply>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let (id, request, kind) = (text(&paused["requestId"]), &paused["request"], text(&paused["resourceType"]));
        let (url, origin) = (text(&request["url"]), request["headers"]["Origin"].as_str().map(String::from));
        let is_top = kind == "Document" && paused["frameId"].as_str() == self.frame.as_deref();
        let (method, body) = (text(&request["method"]), body_of(request));
        let whole = format!("{url} {}", String::from_utf8_lossy(body.as_deref().unwrap_or_default()));
        let (is_new, parts) =
            (!self.requested.contains(&whole), whole.split(|c: char| !c.is_alphanumeric() && c != '.'));
        let polls =
            self.polls.entry(parts.filter(|part| !is_volatile(part)).collect::<Vec<_>>().join(" ")).or_default();
        *polls += usize::from(is_new && method != "OPTIONS");
        let is_wanted =
            *polls <= MAX_POLLS && self.frame.is_some() && self.reached_limit().is_none() && url.starts_with("http");
        let is_a_look = self.purpose == Purpose::Look;
        let destination = match &*kind {
            _ if is_top => Destination::Page,
            "Document" => Destination::Frame,
            "XHR" | "Fetch" => Destination::Data,
            _ => Destination::Other,
        };
        // Unlike a failure, a 204 does not navigate away from the page.
        let stay = || fulfilled(&id, 204, Vec::new(), "");
        let (message, reply) = match (&*method, &*kind) {
            ("OPTIONS", _) if is_wanted => {
                let requested = (
                    "Access-Control-Allow-Headers".into(),
                    text(&request["headers"]["Access-Control-Request-Headers"]),
                );
                return Ok(Some(fulfilled(&id, 204, readable_by(origin).chain([requested]).collect(), "")));
            }
            // These only notify the server, or never end.
            ("GET", "Ping" | "CSPViolationReport" | "EventSource") => return Ok(Some(failed(&id))),
            ("GET", _) if is_wanted && is_top && self.has_document => (FromBrowser::GoesTo(url), Some(stay())),
            ("GET", "Image") if is_wanted && !is_a_look => {
                let headers = readable_by(origin).chain([("Content-Type".into(), "image/gif".into())]);
                (FromBrowser::Shows(url), Some(fulfilled(&id, 200, headers.collect(), PIXEL)))
            }
            ("GET", "Media" | "Font" | "TextTrack" | "Prefetch" | "Manifest")
                if is_wanted && !(is_a_look && kind == "Font") =>
            {
                (FromBrowser::Shows(url), Some(failed(&id)))
            }
            // A HEAD is passed on as a GET, whose capture answers both. Next.js asks so before it loads a page's data.
            ("GET", _) | ("POST" | "HEAD", "XHR" | "Fetch") if is_wanted && body.is_some() => {
                self.has_document |= is_top;
                self.posts += usize::from(is_new && method == "POST");
                self.waiting.insert(id.clone(), origin);
                let sent = request["headers"].as_object().into_iter().flatten();
                let headers = sent.map(|(name, value)| (name.clone(), text(value))).collect();
                let body = body.filter(|_| method == "POST").map(|body| BASE64.encode(&body));
                (FromBrowser::Needs(Request { id, url, headers, body, destination }), None)
            }
            _ => return Ok(Some(if is_top { stay() } else { failed(&id) })),
        };
        self.requested.insert(whole);
        send_to_crawler(&message).map(|()| reply)
    }

    /// Completes a request with the crawler's response. `None` if no such request is waiting.
    pub fn respond(&mut self, id: &str, response: Option<Response>) -> Option<Reply> {
        let origin = self.waiting.remove(id)?;
        self.has_answered = true;
        let Some(Response { status, mut headers, body, is_public }) = response else { return Some(failed(id)) };
        // It may have been fetched for a page of another origin, or for none.
        if is_public {
            headers.retain(|(name, _)| !name.to_ascii_lowercase().starts_with("access-control-allow-"));
            headers.extend(readable_by(origin));
        }
        Some(fulfilled(id, status, headers, &body))
    }
}

/// `None` if a part of it is a file or a stream, which Chromium does not show.
fn body_of(request: &Value) -> Option<Vec<u8>> {
    let Some(parts) = request["postDataEntries"].as_array() else {
        return (request["hasPostData"] != true).then(Vec::new);
    };
    let decoded = parts.iter().map(|part| BASE64.decode(part["bytes"].as_str()?.as_bytes()).ok());
    Some(decoded.collect::<Option<Vec<_>>>()?.concat())
}

/// Whether a value is `Math.random()`, or the time now in seconds or milliseconds.
fn is_volatile(value: &str) -> bool {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let is_now = |seconds: f64| (seconds - now).abs() < 3600.0;
    value.len() >= 10
        && value
            .parse()
            .is_ok_and(|number: f64| (0.0..1.0).contains(&number) || is_now(number) || is_now(number / 1000.0))
}

fn readable_by(origin: Option<String>) -> impl Iterator<Item = (String, String)> {
    origin.into_iter().flat_map(|origin| {
        [("Access-Control-Allow-Origin".into(), origin), ("Access-Control-Allow-Credentials".into(), "true".into())]
    })
}

fn fulfilled(id: &str, status: u16, headers: Vec<(String, String)>, body: &str) -> Reply {
    Reply::Fulfil(FulfillRequestParams {
        response_headers: Some(headers.into_iter().map(|(name, value)| HeaderEntry { name, value }).collect()),
        body: Some(body.to_string().into()),
        // Without a phrase, it refuses a status that it has none for.
        response_phrase: Some("Captured".into()),
        ..FulfillRequestParams::new(id.to_string(), status)
    })
}

fn failed(id: &str) -> Reply {
    Reply::Fail(FailRequestParams::new(id.to_string(), ErrorReason::Failed))
}
