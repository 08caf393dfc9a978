//! What becomes of each request that a page makes. None is ever let through.

use std::collections::HashMap;

use anyhow::Result;
use chromiumoxide::cdp::browser_protocol::fetch::{FailRequestParams, FulfillRequestParams, HeaderEntry};
use chromiumoxide::cdp::browser_protocol::network::ErrorReason;
use serde_json::Value;

use crate::protocol::{FromBrowser, Response};
use crate::tell;

/// Later ones of a page fail.
const MAX_REQUESTS: usize = 3000;
/// A GIF of one pixel. A picture that failed would make pages ask for their stand-ins.
const PIXEL: &str = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";

pub enum Reply {
    Fulfil(FulfillRequestParams),
    Fail(FailRequestParams),
}

#[derive(Default)]
pub struct Requests {
    /// The id of the page's top frame. `None` between pages.
    frame: Option<String>,
    has_document: bool,
    /// The origin that each was made from, by its id.
    waiting: HashMap<String, Option<String>>,
    /// How many have been told to the crawler.
    pub count: usize,
}

impl Requests {
    pub fn of(frame: &str) -> Self {
        Self { frame: Some(frame.into()), ..Self::default() }
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// `None` if the crawler is to answer it.
    pub fn take(&mut self, paused: &Value) -> Result<Option<Reply>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let (id, request, kind) = (text(&paused["requestId"]), &paused["request"], text(&paused["resourceType"]));
        let (url, origin) = (text(&request["url"]), request["headers"]["Origin"].as_str().map(String::from));
        let is_top = kind == "Document" && paused["frameId"].as_str() == self.frame.as_deref();
        let is_wanted = self.frame.is_some() && self.count < MAX_REQUESTS && url.starts_with("http");
        // Unlike a failure, this leaves the page where it is.
        let stay = || fulfilled(&id, 204, Vec::new(), "");
        let (message, reply) = match (&*text(&request["method"]), &*kind) {
            ("OPTIONS", _) if is_wanted => {
                let asked = (
                    "Access-Control-Allow-Headers".into(),
                    text(&request["headers"]["Access-Control-Request-Headers"]),
                );
                return Ok(Some(fulfilled(&id, 204, readable_by(origin).chain([asked]).collect(), "")));
            }
            // These only tell the server something, or never end.
            ("GET", "Ping" | "CSPViolationReport" | "EventSource") => return Ok(Some(failed(&id))),
            ("GET", _) if is_wanted && is_top && self.has_document => (FromBrowser::GoesTo(url), Some(stay())),
            ("GET", "Image") if is_wanted => {
                let headers = readable_by(origin).chain([("Content-Type".into(), "image/gif".into())]);
                (FromBrowser::Shows(url), Some(fulfilled(&id, 200, headers.collect(), PIXEL)))
            }
            ("GET", "Media" | "Font" | "TextTrack" | "Prefetch" | "Manifest") if is_wanted => {
                (FromBrowser::Shows(url), Some(failed(&id)))
            }
            ("GET", _) if is_wanted => {
                self.has_document |= is_top;
                self.waiting.insert(id.clone(), origin);
                (FromBrowser::Needs(id, url), None)
            }
            _ => return Ok(Some(if is_top { stay() } else { failed(&id) })),
        };
        self.count += 1;
        tell(&message).map(|()| reply)
    }

    pub fn answer(&mut self, id: &str, response: Option<Response>) -> Option<Reply> {
        let origin = self.waiting.remove(id)?;
        let Some(Response { status, mut headers, body, is_public }) = response else { return Some(failed(id)) };
        // The crawler names no origin, so a server that echoes one has sent none.
        if is_public {
            headers.retain(|(name, _)| !name.to_ascii_lowercase().starts_with("access-control-allow-"));
            headers.extend(readable_by(origin));
        }
        Some(fulfilled(id, status, headers, &body))
    }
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
