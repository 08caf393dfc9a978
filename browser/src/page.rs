//! Renders one page: opens it, waits until it settles, scrolls until it requests nothing new, and reads it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chromiumoxide::cdp::browser_protocol::{browser, inspector, page, target};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde_json::Value;

use crate::devtools::DevTools;
use crate::protocol::FromBrowser;
use crate::requests::{MAX_REQUESTS, Requests};
use crate::send_to_crawler;

const POLL: Duration = Duration::from_millis(30);
/// A page has settled when nothing has happened in it for this long.
const IDLE_TIME: Duration = Duration::from_millis(100);
/// A page with a clock or a carousel has settled when it has requested nothing for this long.
const NETWORK_IDLE_TIME: Duration = Duration::from_secs(3);
/// A page that never stops requesting counts as settled after this long.
const MAX_SETTLE_TIME: Duration = Duration::from_secs(15);
/// After this a page is read as it is. Time spent waiting for the crawler does not count towards any of these limits.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_SCROLLS: usize = 200;
const MAX_ROUTES: usize = 250;

/// As `watch.js` reports it.
#[derive(Deserialize)]
struct State {
    changes: u64,
    is_busy: bool,
}

struct Page<'a> {
    devtools: &'a mut DevTools,
    spent: Duration,
}

/// Renders a page in a new browser context, and sends its HTML to the crawler.
pub async fn render(devtools: &mut DevTools, url: &str) -> Result<()> {
    let context = devtools.call(target::CreateBrowserContextParams::default()).await?.browser_context_id;
    let browser_context_id = Some(context.clone());
    let no_downloads = browser::SetDownloadBehaviorParams::new(browser::SetDownloadBehaviorBehavior::Deny);
    devtools
        .call(browser::SetDownloadBehaviorParams { browser_context_id: browser_context_id.clone(), ..no_downloads })
        .await?;
    let blank = target::CreateTargetParams::new("about:blank");
    let tab = devtools
        .call(target::CreateTargetParams { browser_context_id, width: Some(1366), height: Some(1024), ..blank })
        .await?
        .target_id;
    let session =
        devtools.call(target::AttachToTargetParams { target_id: tab.clone(), flatten: Some(true) }).await?.session_id;
    // A top frame has the id of its target.
    (devtools.session, devtools.requests) = (Some(session.into()), Requests::of(tab.as_ref()));
    let html = Page { devtools, spent: Duration::ZERO }.read(url).await?;
    (devtools.session, devtools.requests) = (None, Requests::default());
    send_to_crawler(&FromBrowser::Rendered(html))?;
    devtools.call(target::DisposeBrowserContextParams::new(context)).await.map(drop)
}

impl Page<'_> {
    async fn read(&mut self, url: &str) -> Result<String> {
        self.devtools.call(page::EnableParams::default()).await?;
        self.devtools.call(inspector::EnableParams::default()).await?;
        self.devtools.call(page::AddScriptToEvaluateOnNewDocumentParams::new(include_str!("watch.js"))).await?;
        if let Some(error) = self.devtools.call(page::NavigateParams::new(url)).await?.error_text {
            bail!("Chromium cannot open its capture: {error}");
        }
        if !self.explore().await? || self.spent > MAX_TIME || self.devtools.requests.requested.len() >= MAX_REQUESTS {
            send_to_crawler(&FromBrowser::Stopped(
                "it has more routes, scrolling or requests than are followed in one page".into(),
            ))?;
        }
        Ok(self.run("html").await?.as_str().context("its scripts keep it from being read")?.into())
    }

    /// Routes after a `#` are no URLs to a server, so they are all read as parts of this one. Returns whether it came
    /// to the end.
    async fn explore(&mut self) -> Result<bool> {
        let mut is_complete = true;
        for _ in 0..MAX_ROUTES {
            self.settle().await?;
            is_complete &= self.scroll().await?;
            if self.run("saveAndAdvance").await? != true || self.spent > MAX_TIME {
                return Ok(is_complete);
            }
            self.devtools.requests.polls.clear();
        }
        Ok(false)
    }

    async fn scroll(&mut self) -> Result<bool> {
        for _ in 0..MAX_SCROLLS {
            let clock = Instant::now();
            self.devtools.requests.polls.clear();
            if self.spent > MAX_TIME || self.run("scroll").await? != true {
                return Ok(true);
            }
            self.spent += clock.elapsed().min(NETWORK_IDLE_TIME);
            self.settle().await?;
        }
        Ok(false)
    }

    /// Calls a function of `watch.js`.
    async fn run(&mut self, function: &str) -> Result<Value> {
        let call = EvaluateParams::new(format!("__yearbook.{function}()"));
        let call = EvaluateParams { await_promise: Some(true), return_by_value: Some(true), ..call };
        Ok(self.devtools.call(call).await?.result.value.unwrap_or_default())
    }

    async fn settle(&mut self) -> Result<()> {
        let (began, mut idle, mut network_idle, mut last) = (self.spent, Duration::ZERO, Duration::ZERO, (0, 0));
        while idle < IDLE_TIME
            && network_idle < NETWORK_IDLE_TIME
            && self.spent - began < MAX_SETTLE_TIME
            && self.spent <= MAX_TIME
        {
            let clock = Instant::now();
            self.devtools.pause(POLL).await?;
            if self.devtools.requests.are_waiting() {
                (idle, network_idle) = (Duration::ZERO, Duration::ZERO);
                continue;
            }
            let state: State =
                serde_json::from_value(self.run("state").await?).context("its scripts keep it from being read")?;
            // A slow machine must not make a page look idle.
            let (now, step) = ((self.devtools.requests.requested.len(), state.changes), clock.elapsed().min(2 * POLL));
            idle = if now == last && !state.is_busy { idle + step } else { Duration::ZERO };
            network_idle = if now.0 == last.0 { network_idle + step } else { Duration::ZERO };
            (last, self.spent) = (now, self.spent + clock.elapsed().min(NETWORK_IDLE_TIME));
        }
        Ok(())
    }
}
