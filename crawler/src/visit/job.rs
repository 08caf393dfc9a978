//! What a visit is given, and what it returns.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use yearbook_formats::http::Fields;

use super::controls::Sample;
use crate::discover::novelty::News;
use crate::discover::prose::Measure;
use crate::discover::scripting::ScriptProfile;
use crate::discover::{ContentKind, Link};
use crate::error::Result;
use crate::model::candidate::Candidate;
use crate::model::outcome::{Captured, Failure};
use crate::model::validators::Note;

/// A URL that the frontier has handed out.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: i64,
    pub candidate: Candidate,
    /// It is sent no credentials and no cookies, and its cookies are not kept.
    pub is_anonymous: bool,
    /// How many have failed.
    pub attempts: u32,
    pub note: Option<Note>,
    /// Whether the request may be conditional on the note's validators.
    pub conditional: bool,
    /// Its site has set cookies in this crawl, perhaps before a restart.
    pub expects_cookies: bool,
    /// Set if a page's script waits for it.
    pub script_request: Option<Arc<ScriptRequest>>,
    /// Cancels the fetch, and leaves the URL queued.
    pub abandon: CancellationToken,
}

/// What a script in the browser sends beside its URL. For a POST, the frontier has the lookup URL.
#[derive(Debug)]
pub struct ScriptRequest {
    pub fields: Fields,
    /// With one, it is a POST.
    pub body: Option<Vec<u8>>,
}

impl Job {
    /// `None` for a GET.
    pub fn body(&self) -> Option<&[u8]> {
        self.script_request.as_ref()?.body.as_deref()
    }
}

pub struct VisitResult {
    pub job: Job,
    pub robots_fetches: RobotsFetches,
    pub outcome: Result<Outcome>,
    /// With the politeness delay.
    pub took: Duration,
}

/// What came of reading `robots.txt` first.
#[derive(Default)]
pub struct RobotsFetches {
    pub captures: Vec<(Candidate, Captured)>,
    pub sitemaps: Vec<Candidate>,
}

/// What a response means for the rest of the crawl.
#[derive(Default)]
pub struct Analysis {
    pub links: Vec<Link>,
    /// URLs to fetch again, since this one has shown that they got a notice for want of a cookie.
    pub again: Vec<url::Url>,
    /// Its site has set cookies.
    pub has_cookies: bool,
    pub content_kind: ContentKind,
    /// `None` for a redirect or an error.
    pub news: Option<News>,
    /// It looks like a file on the server's disk, and those cannot go on without end.
    pub is_static: bool,
    /// Set until the control requests that are due for it have been sent.
    pub sample: Option<Box<Sample>>,
    pub controls: Vec<ControlResult>,
    /// Of a page whose URL has what may be a session id.
    pub signature: Option<u64>,
    /// It is a sign-in page, at its own address.
    pub is_sign_in_page: bool,
    /// It is a file that may have been made for this very request, and so be new every time.
    pub is_generated: bool,
    /// Set for a page that a browser could open.
    pub scripts: Option<ScriptProfile>,
    pub note: Option<Note>,
    /// The validators that an earlier crawl noted are unchanged, and the bytes are not.
    pub validators_lied: bool,
    /// Its permit as one of the few responses that may be analysed at once, if it still holds that.
    pub permit: Option<tokio::sync::OwnedSemaphorePermit>,
}

/// What a control request has shown about the family with this pattern.
pub enum ControlResult {
    /// Some of its words change with each request, so its pages have seemed newer than they are.
    NoisyWords(String),
    MadeUp(String, MadeUpAnswer),
}

/// How a site answers a made-up URL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MadeUpAnswer {
    /// With an error, a redirect, a notice or the last page of a series: it knows which pages it has.
    Refused { is_sequence: bool },
    /// With the same words as the real URL, which is therefore no more real.
    Alike,
    /// With a page that leads on to more, and has this much.
    Endless(Measure),
}

pub enum Outcome {
    Captured(Box<(Captured, Analysis)>),
    Failed(Failure),
    /// The attempt failed in a way that may pass, and nothing was recorded. With the failure, if it is an outage.
    Retry(Option<Failure>),
    /// The origin's `robots.txt` could not be fetched, so nothing may be fetched from it yet.
    OriginDown(Failure),
    /// The crawl is pausing or stopping, and the URL stays queued.
    Abandoned,
}
