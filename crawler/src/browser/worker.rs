//! A tab's thread: it starts and ends helpers, and hears both its helper and the crawl.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::helper::Helper;
use super::protocol::{FromBrowser, Purpose, ToBrowser};
use super::{CapturedUrl, Ending, Stop, TabEvent, TabMessage};
use crate::model::replay::Replay;
use crate::visit::Visitor;
use crate::visit::rendering::CapturedPage;

/// A helper that is silent for this long, and waits for no response, is killed. Its own limits are shorter.
const SILENCE: Duration = Duration::from_secs(150);
/// Chromium takes hundreds of megabytes, and a crawl lasts days.
const IDLE: Duration = Duration::from_secs(60);
const PAGES_A_HELPER: u64 = 500;

pub struct Worker {
    pub visitor: Arc<Visitor>,
    pub notify: Box<dyn Fn(TabEvent) + Send>,
    messages: Sender<TabMessage>,
    inbox: Receiver<TabMessage>,
    /// With the number of the page that it was started for.
    helper: Option<(Helper, u64)>,
    pages: u64,
}

pub enum Incoming {
    Browser(FromBrowser),
    /// The crawl's response to the request with this id.
    Crawl(String, Option<CapturedUrl>),
}

impl Worker {
    pub(super) fn new(
        visitor: Arc<Visitor>,
        messages: Sender<TabMessage>,
        inbox: Receiver<TabMessage>,
        notify: Box<dyn Fn(TabEvent) + Send>,
    ) -> Self {
        Self { visitor, notify, messages, inbox, helper: None, pages: 0 }
    }

    pub fn run(mut self) {
        loop {
            match self.inbox.recv_timeout(IDLE) {
                Ok(TabMessage::Open(page, replay)) => {
                    let ending = self.work_on(&page, replay.as_deref());
                    if matches!(ending, Err(Stop::Closed)) {
                        return;
                    }
                    self.helper.take_if(|(_, since)| ending.is_err() || self.pages - *since >= PAGES_A_HELPER);
                    (self.notify)(TabEvent::Ended(ending));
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

    fn work_on(&mut self, page: &CapturedPage, replay: Option<&dyn Replay>) -> Result<Ending, Stop> {
        let source = self.visitor.source_of(page).ok_or_else(|| Stop::Failed("its capture cannot be read".into()))?;
        match replay {
            Some(replay) => self.check(&source, replay).map(Ending::Checked),
            None => self.render(&source),
        }
    }

    /// Has the helper open a page, and starts one if none is running.
    pub fn open(&mut self, address: &str, purpose: Purpose) -> Result<(), Stop> {
        self.pages += 1;
        if self.helper.is_none() {
            let (messages, number) = (self.messages.clone(), self.pages);
            let helper = Helper::start(move |received| drop(messages.send(TabMessage::Received(number, received))));
            self.helper = Some((helper.map_err(Stop::Failed)?, number));
        }
        self.send(ToBrowser::Open(address.into(), purpose));
        Ok(())
    }

    pub fn send(&self, order: ToBrowser) {
        if let Some((helper, _)) = &self.helper {
            helper.send(order);
        }
    }

    /// `is_waiting` says that the crawl owes a response, so the helper may be silent.
    pub fn receive(&self, is_waiting: bool) -> Result<Incoming, Stop> {
        let (own, failed) =
            (self.helper.as_ref().map(|(_, number)| *number), |why: &str| Err(Stop::Failed(why.into())));
        loop {
            return match self.inbox.recv_timeout(SILENCE) {
                Ok(TabMessage::Received(number, received)) if Some(number) == own => match received {
                    Some(FromBrowser::Failed(reason)) => failed(&reason),
                    Some(received) => Ok(Incoming::Browser(received)),
                    None => failed("the browser crashed"),
                },
                Ok(TabMessage::Respond(id, fetched)) => Ok(Incoming::Crawl(id, fetched)),
                Ok(TabMessage::Close) | Err(RecvTimeoutError::Disconnected) => Err(Stop::Closed),
                Err(RecvTimeoutError::Timeout) if !is_waiting => failed("the browser stopped responding"),
                _ => continue,
            };
        }
    }
}
