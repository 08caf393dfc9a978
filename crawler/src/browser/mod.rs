//! A tab: a thread that has pages opened by a `yearbook-browser` of its own, and answers their requests from the WARCs.
//!
//! The crawl decides what is fetched. A tab asks it for each URL, and learns when that has been captured or refused.

mod check;
mod comparison;
mod helper;
mod opening;
mod protocol;
mod worker;

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use url::Url;
use yearbook_archive::store::recorder::RecordLocations;
use yearbook_formats::time::Timestamp;

use crate::error::Error;
use crate::model::candidate::Hop;
use crate::model::replay::Replay;
use crate::scope::interaction::Refusal;
use crate::visit::Visitor;
use crate::visit::job::ScriptRequest;
use crate::visit::rendering::{CapturedPage, Rendering};
pub use helper::is_installed;
use protocol::FromBrowser;
use worker::Worker;

/// What a tab reports to the crawl about its page.
pub enum TabEvent {
    /// The page waits for [`Tab::respond`] with this id. A request for data comes with what its script sends.
    Needs(String, Url, Option<ScriptRequest>),
    /// A script's request was not passed on.
    Withheld(Url, Refusal),
    Clicked,
    Found(Url, Hop),
    Ended(Result<Ending, Stop>),
}

/// What came of a page.
pub enum Ending {
    /// With why it was read before its end, if it was.
    Rendered(Rendering, Option<String>),
    Checked(Check),
}

/// What came of replaying a page.
pub struct Check {
    /// Of the capture.
    pub time: Timestamp,
    /// How its replay falls short, as a clause.
    pub fault: Option<String>,
    /// Added to the WARC.
    pub bytes: u64,
}

/// Why a page came to no [`Ending`].
pub enum Stop {
    /// The browser failed, for this reason.
    Failed(String),
    Storage(Error),
    /// The tab was closed.
    Closed,
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Storage(error.into())
    }
}

/// With its place, if the frontier has that.
type CapturedUrl = (Url, Option<RecordLocations>);

enum TabMessage {
    /// With a replay, the page is checked against that. Otherwise it is rendered.
    Open(Box<CapturedPage>, Option<Arc<dyn Replay>>),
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
        let worker = Worker::new(visitor, messages.clone(), inbox, Box::new(notify));
        Self { messages, thread: Some(std::thread::spawn(move || worker.run())) }
    }

    pub fn render(&self, page: CapturedPage) {
        drop(self.messages.send(TabMessage::Open(page.into(), None)));
    }

    pub fn check(&self, page: CapturedPage, replay: Arc<dyn Replay>) {
        drop(self.messages.send(TabMessage::Open(page.into(), Some(replay))));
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
