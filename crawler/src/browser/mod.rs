//! A tab: a thread that has pages opened by a `yearbook-browser` of its own, and answers their requests from the WARCs.
//!
//! The crawl decides what is fetched. A tab asks it for each URL, and learns when that has been captured or refused.

mod helper;
mod protocol;

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use data_encoding::BASE64;
use url::Url;
use yearbook_archive::recording::Reopened;
use yearbook_archive::store::payload::Message;
use yearbook_archive::store::recorder::RecordLocations;
use yearbook_formats::http::{self, Fields};

use crate::error::Result;
use crate::model::candidate::Hop;
use crate::visit::Visitor;
use crate::visit::rendering::{CapturedPage, Rendering, Shown};
use helper::Helper;
use protocol::{FromBrowser, Response, ToBrowser};

/// A helper that is silent for this long, and waits for no response, is killed. Its own limits are shorter.
const SILENCE: Duration = Duration::from_secs(150);
/// Chromium takes hundreds of megabytes, and a crawl lasts days.
const IDLE: Duration = Duration::from_secs(60);
const PAGES_A_HELPER: u32 = 500;
/// A larger response is captured, and is not given to the page.
const MAX_BODY_BYTES: u64 = 32 << 20;
/// They would be untrue of the body that is given, or would have it ask for more.
const DROPPED_HEADERS: [&str; 5] = ["content-encoding", "content-length", "transfer-encoding", "link", "alt-svc"];

/// What a tab reports to the crawl about its page.
pub enum TabEvent {
    /// The page waits for [`Tab::respond`] with this id. It asks with these headers.
    Needs(String, Url, Fields),
    Found(Url, Hop),
    /// The inner error is the browser's, and the outer one that of storage.
    Ended(Result<Result<Rendering, String>>),
}

/// With its place, if the frontier has that.
type CapturedUrl = (Url, Option<RecordLocations>);

enum TabMessage {
    Open(Box<CapturedPage>),
    Respond(String, Option<CapturedUrl>),
    /// From the helper with this number. `None` when it has ended.
    Received(u64, Option<FromBrowser>),
    Close,
}

/// Dropping it kills its browser. Nothing is recorded afterwards.
pub struct Tab {
    messages: Sender<TabMessage>,
    thread: Option<JoinHandle<()>>,
}

impl Tab {
    pub fn start(visitor: Arc<Visitor>, notify: impl Fn(TabEvent) + Send + 'static) -> Self {
        let (messages, inbox) = mpsc::channel();
        let worker =
            Worker { visitor, messages: messages.clone(), inbox, notify: Box::new(notify), helper: None, pages: 0 };
        Self { messages, thread: Some(std::thread::spawn(move || worker.run())) }
    }

    pub fn open(&self, page: CapturedPage) {
        drop(self.messages.send(TabMessage::Open(page.into())));
    }

    pub fn respond(&self, id: String, fetched: Option<CapturedUrl>) {
        drop(self.messages.send(TabMessage::Respond(id, fetched)));
    }

    /// It can only have panicked.
    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        drop(self.messages.send(TabMessage::Close));
        drop(self.thread.take().map(JoinHandle::join));
    }
}

struct Worker {
    visitor: Arc<Visitor>,
    messages: Sender<TabMessage>,
    inbox: Receiver<TabMessage>,
    notify: Box<dyn Fn(TabEvent) + Send>,
    /// With the number of the page that it was started for.
    helper: Option<(Helper, u64)>,
    pages: u64,
}

impl Worker {
    fn run(mut self) {
        loop {
            match self.inbox.recv_timeout(IDLE) {
                Ok(TabMessage::Open(page)) => {
                    let Some(outcome) = self.render(&page) else { return };
                    self.helper.take_if(|(_, since)| {
                        !matches!(outcome, Ok(Ok(_))) || self.pages - *since >= PAGES_A_HELPER.into()
                    });
                    (self.notify)(TabEvent::Ended(outcome));
                }
                Ok(TabMessage::Close) => return,
                Ok(TabMessage::Received(number, None | Some(FromBrowser::Failed(_)))) => {
                    drop(self.helper.take_if(|(_, own)| *own == number))
                }
                Ok(_) => {}
                Err(_) => self.helper = None,
            }
        }
    }

    /// `None` if the tab was closed meanwhile.
    fn render(&mut self, page: &CapturedPage) -> Option<Result<Result<Rendering, String>>> {
        let (url, failed) = (&page.candidate.url, |reason: &str| Some(Ok(Err(reason.into()))));
        let Some((capture, message)) = self.visitor.recorder.reopen(url, page.place.as_ref()) else {
            return failed("its capture cannot be read");
        };
        self.pages += 1;
        if self.helper.is_none() {
            let (messages, number) = (self.messages.clone(), self.pages);
            match Helper::start(move |received| drop(messages.send(TabMessage::Received(number, received)))) {
                Ok(helper) => self.helper = Some((helper, number)),
                Err(reason) => return failed(&reason),
            }
        }
        let ((helper, own), mut waiting) = (self.helper.as_ref()?, HashMap::new());
        let mut shown = Shown::default();
        helper.send(ToBrowser::Open(url.to_string()));
        loop {
            let received = match self.inbox.recv_timeout(SILENCE) {
                Ok(TabMessage::Received(number, received)) if number == *own => received,
                Ok(TabMessage::Respond(id, fetched)) if waiting.contains_key(&id) => {
                    let response = fetched.and_then(|fetched| self.response(&capture, fetched));
                    // A rendering goes down with all that it names, so it does not name what a takedown kept from it.
                    let is_named = |url: &Url| response.is_some() || !self.visitor.recorder.is_taken_down(url);
                    shown.needed.extend(waiting.remove(&id).filter(is_named));
                    helper.send(ToBrowser::Answer(id, response));
                    continue;
                }
                Ok(TabMessage::Close) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) if waiting.is_empty() => {
                    return failed("the browser stopped responding");
                }
                _ => continue,
            };
            let found =
                |url: &str, hop| url.parse().into_iter().for_each(|url| (self.notify)(TabEvent::Found(url, hop)));
            match received {
                Some(FromBrowser::Needs(id, url, headers)) => match url.parse::<Url>() {
                    Ok(url) if !waiting.contains_key(&id) => {
                        let mut fields = Fields::default();
                        headers
                            .iter()
                            .filter(|(_, value)| !value.contains(char::is_control))
                            .for_each(|(name, value)| fields.push(name, value));
                        waiting.insert(id.clone(), url.clone());
                        (self.notify)(TabEvent::Needs(id, url, fields))
                    }
                    _ => helper.send(ToBrowser::Answer(id, None)),
                },
                Some(FromBrowser::Posted) => shown.has_posted = true,
                Some(FromBrowser::Stopped(reason)) => shown.stopped = Some(reason),
                Some(FromBrowser::Shows(url)) => found(&url, Hop::Embed),
                Some(FromBrowser::GoesTo(url)) => found(&url, Hop::Link),
                Some(FromBrowser::Rendered(html)) => {
                    shown.needed.extend(waiting.into_values().filter(|url| !self.visitor.recorder.is_taken_down(url)));
                    return Some(self.visitor.keep_rendering(page, &capture, message, Shown { html, ..shown }).map(Ok));
                }
                Some(FromBrowser::Failed(reason)) => return failed(&reason),
                None => return failed("the browser crashed"),
            }
        }
    }

    fn response(&self, page: &Reopened, (url, place): CapturedUrl) -> Option<Response> {
        let (capture, Message { head, payload }) = self.visitor.recorder.reopen(&url, place.as_ref())?;
        let mut body = Vec::new();
        http::decode(&head, payload).ok()?.take(MAX_BODY_BYTES + 1).read_to_end(&mut body).ok()?;
        let is_kept = |name: &str| !DROPPED_HEADERS.iter().any(|dropped| name.eq_ignore_ascii_case(dropped));
        let headers = head
            .fields
            .iter()
            .filter(|(name, _)| is_kept(name))
            .map(|(name, value)| (name.into(), String::from_utf8_lossy(value).into()));
        (page.may_show(&capture) && body.len() as u64 <= MAX_BODY_BYTES).then(|| Response {
            status: head.status,
            headers: headers.collect(),
            body: BASE64.encode(&body),
            is_public: capture.is_public,
        })
    }
}
