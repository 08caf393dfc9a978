//! The connection to Chromium, and the one to the crawler. Whatever is being waited for, both are served.
//!
//! The protocol is chromey's, and the transport is not: its connection needs a port, and cannot send more than 4 MB,
//! which a script can be.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::{fetch, page};
use chromiumoxide::types::{CallId, CdpJsonEventMessage, Message, MethodCall, Response};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines, Split, Stdin};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, timeout};

use crate::protocol::{Control, FromBrowser, Purpose, ToBrowser};
use crate::requests::{Reply, Requests};
use crate::send_to_crawler;

/// The timeouts of a call to a page that waits for no request, and of one to the browser, which may be starting.
const CALL_TIMEOUTS: [Duration; 2] = [Duration::from_secs(20), Duration::from_secs(60)];

/// The DevTools connection, with the state of the page that is open.
pub struct DevTools {
    to_chromium: UnboundedSender<Vec<u8>>,
    from_chromium: Split<BufReader<OwnedReadHalf>>,
    calls: usize,
    crawler: Lines<BufReader<Stdin>>,
    /// The page that the crawler has requested, and that is not open yet.
    next_page: Option<(String, Purpose)>,
    /// The crawler's reply to the last proposal.
    permission: Option<bool>,
    /// Of the page that is open.
    pub session: Option<String>,
    pub requests: Requests,
}

impl DevTools {
    /// Starts to intercept every request of the browser.
    pub async fn connect(pipe: UnixStream) -> Result<Self> {
        let ((reading, mut writing), (to_chromium, mut queued)) = (pipe.into_split(), unbounded_channel::<Vec<u8>>());
        tokio::spawn(async move {
            while let Some(message) = queued.recv().await
                && writing.write_all(&message).await.is_ok()
            {}
        });
        let (from_chromium, crawler) = (BufReader::new(reading).split(0), BufReader::new(tokio::io::stdin()).lines());
        let mut devtools = Self {
            to_chromium,
            from_chromium,
            calls: 0,
            crawler,
            next_page: None,
            permission: None,
            session: None,
            requests: Requests::default(),
        };
        // For the whole browser, so that it holds for workers and other sites' frames too.
        devtools.call(fetch::EnableParams::default()).await?;
        Ok(devtools)
    }

    /// Waits until the crawler sends a URL to open.
    pub async fn next_page(&mut self) -> Result<(String, Purpose)> {
        self.serve_until(|own| own.next_page.take()).await
    }

    /// Asks the crawler whether a control may be used.
    pub async fn propose(&mut self, control: Control) -> Result<bool> {
        send_to_crawler(&FromBrowser::Proposes(control))?;
        self.serve_until(|own| own.permission.take()).await
    }

    async fn serve_until<T>(&mut self, take: impl Fn(&mut Self) -> Option<T>) -> Result<T> {
        loop {
            match take(self) {
                Some(awaited) => return Ok(awaited),
                None => drop(self.serve().await?),
            }
        }
    }

    /// It goes to the page if one is open, and else to the browser.
    pub async fn call<C: Command>(&mut self, command: C) -> Result<C::Response> {
        let (id, mut since) = (self.send(&command, self.session.clone())?, Instant::now());
        loop {
            match timeout(Duration::from_secs(1), self.serve()).await.unwrap_or(Ok(None))? {
                Some(Response { id: other, result, error }) if other == id => match error {
                    Some(error) => bail!("Chromium refused {}: {}", command.identifier(), error.message),
                    None => return Ok(serde_json::from_value(result.unwrap_or_default())?),
                },
                // A script may be waiting for it, and nothing else then runs.
                _ if self.requests.are_waiting() => since = Instant::now(),
                _ if since.elapsed() > CALL_TIMEOUTS[usize::from(self.session.is_none())] => {
                    bail!("the page hung the browser")
                }
                _ => {}
            }
        }
    }

    /// Serves both connections for this long.
    pub async fn pause(&mut self, time: Duration) -> Result<()> {
        let serve = async {
            loop {
                self.serve().await?;
            }
        };
        timeout(time, serve).await.unwrap_or(Ok(()))
    }

    fn send(&mut self, command: &impl Command, session_id: Option<String>) -> Result<CallId> {
        self.calls += 1;
        let call = MethodCall {
            id: CallId::new(self.calls),
            method: command.identifier(),
            session_id,
            params: serde_json::to_value(command)?,
        };
        let mut message = serde_json::to_vec(&call)?;
        message.push(0);
        self.to_chromium.send(message).ok().context("Chromium crashed").map(|()| call.id)
    }

    /// Deals with one message, unless that is what a call returned. Nothing is lost if it is cancelled.
    async fn serve(&mut self) -> Result<Option<Response>> {
        let reply = tokio::select! {
            line = self.crawler.next_line() => match serde_json::from_str(&line?.context("the crawler has gone")?)? {
                ToBrowser::Open(url, purpose) => {
                    self.next_page = Some((url, purpose));
                    None
                }
                ToBrowser::Allows(permission) => {
                    self.permission = Some(permission);
                    None
                }
                ToBrowser::Answer(id, response) => self.requests.respond(&id, response),
            },
            message = self.from_chromium.next_segment() => {
                // A page can put half a character into an event, which is then invalid JSON.
                match serde_json::from_slice(&message.ok().flatten().context("Chromium crashed")?) {
                    Ok(Message::Response(response)) => return Ok(Some(response)),
                    Ok(Message::Event(event)) => self.handle_event(event)?,
                    Err(_) => None,
                }
            }
        };
        match reply {
            Some(Reply::Fulfil(command)) => self.send(&command, None).map(|_| None),
            Some(Reply::Fail(command)) => self.send(&command, None).map(|_| None),
            None => Ok(None),
        }
    }

    /// Events are not read by their types, since a later Chromium adds values that those lack.
    fn handle_event(&mut self, event: CdpJsonEventMessage) -> Result<Option<Reply>> {
        match &*event.method {
            "Fetch.requestPaused" => self.requests.intercept(&event.params),
            "Inspector.targetCrashed" => bail!("the page crashed the browser, or took too much memory"),
            "Page.javascriptDialogOpening" => {
                self.send(&page::HandleJavaScriptDialogParams::new(false), self.session.clone()).map(|_| None)
            }
            _ => Ok(None),
        }
    }
}
