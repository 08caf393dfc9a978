//! One page: it is opened, left to settle, scrolled until it asks for nothing new, and read.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chromiumoxide::cdp::browser_protocol::{browser, inspector, page, target};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde_json::Value;

use crate::devtools::DevTools;
use crate::protocol::FromBrowser;
use crate::requests::{MAX_REQUESTS, Requests};
use crate::tell;

const POLL: Duration = Duration::from_millis(30);
/// A page is settled when nothing has happened in it for so long.
const CALM: Duration = Duration::from_millis(100);
/// One with a clock or a carousel is, when it has asked for nothing for so long.
const RESTLESS: Duration = Duration::from_secs(3);
/// One that never stops asking is, after so long.
const INSISTENT: Duration = Duration::from_secs(15);
/// After this a page is read as it stands. Waiting for the crawler does not count towards these three.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_SCROLLS: usize = 200;
const MAX_ROUTES: usize = 250;

/// As `watch.js` tells it.
#[derive(Deserialize)]
struct State {
    changes: u64,
    is_busy: bool,
}

struct Page<'a> {
    devtools: &'a mut DevTools,
    spent: Duration,
}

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
    tell(&FromBrowser::Rendered(html))?;
    devtools.call(target::DisposeBrowserContextParams::new(context)).await.map(drop)
}

impl Page<'_> {
    async fn read(&mut self, url: &str) -> Result<String> {
        self.devtools.call(page::EnableParams::default()).await?;
        self.devtools.call(inspector::EnableParams::default()).await?;
        self.devtools.call(page::AddScriptToEvaluateOnNewDocumentParams::new(include_str!("watch.js"))).await?;
        if let Some(fault) = self.devtools.call(page::NavigateParams::new(url)).await?.error_text {
            bail!("Chromium cannot open its capture: {fault}");
        }
        if !self.explore().await? || self.spent > MAX_TIME || self.devtools.requests.asked.len() >= MAX_REQUESTS {
            tell(&FromBrowser::Stopped(
                "it has more routes, scrolling or requests than are followed in one page".into(),
            ))?;
        }
        Ok(self.run("kept").await?.as_str().context("its scripts keep it from being read")?.into())
    }

    /// Routes after a `#` are no URLs to a server, so they are all read as parts of this one. Tells whether it came to the end.
    async fn explore(&mut self) -> Result<bool> {
        let mut is_whole = true;
        for _ in 0..MAX_ROUTES {
            self.settle().await?;
            is_whole &= self.scroll().await?;
            if self.run("keepAndGoOn").await? != true || self.spent > MAX_TIME {
                return Ok(is_whole);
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
            self.spent += clock.elapsed().min(RESTLESS);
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
        let (began, mut calm, mut unasking, mut last) = (self.spent, Duration::ZERO, Duration::ZERO, (0, 0));
        while calm < CALM && unasking < RESTLESS && self.spent - began < INSISTENT && self.spent <= MAX_TIME {
            let clock = Instant::now();
            self.devtools.pause(POLL).await?;
            if self.devtools.requests.are_waiting() {
                (calm, unasking) = (Duration::ZERO, Duration::ZERO);
                continue;
            }
            let state: State =
                serde_json::from_value(self.run("state").await?).context("its scripts keep it from being read")?;
            // A slow machine is not a calm page.
            let (now, step) = ((self.devtools.requests.asked.len(), state.changes), clock.elapsed().min(2 * POLL));
            calm = if now == last && !state.is_busy { calm + step } else { Duration::ZERO };
            unasking = if now.0 == last.0 { unasking + step } else { Duration::ZERO };
            (last, self.spent) = (now, self.spent + clock.elapsed().min(RESTLESS));
        }
        Ok(())
    }
}
