//! Opens one page and waits until it settles. Then it takes a screenshot, or reveals and reads all that the page has.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chromiumoxide::cdp::browser_protocol::{browser, emulation, inspector, page, target};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::devtools::DevTools;
use crate::protocol::{Appearance, FromBrowser, Purpose};
use crate::requests::Requests;
use crate::send_to_crawler;

/// A page can replace any global, so these are taken before it runs.
const SCRIPT: &str = concat!(
    "(() => {'use strict'; const { Array, Date, Element, Intl, Map, Math, Promise, Proxy, Set, String, Text } = window;",
    include_str!("../../search-ui/assets/client/random.js"),
    include_str!("scripts/activity.js"),
    include_str!("scripts/restraint.js"),
    include_str!("scripts/transcript.js"),
    include_str!("scripts/controls.js"),
    include_str!("scripts/reader.js"),
    include_str!("scripts/start.js"),
    "})()"
);
const POLL: Duration = Duration::from_millis(30);
/// A page has settled when nothing has happened in it for this long.
const IDLE_TIME: Duration = Duration::from_millis(100);
/// The same after a click that has requested nothing.
const IDLE_TIME_AFTER_A_CLICK: Duration = POLL;
/// A page with a clock or a carousel has settled when it has requested nothing for this long.
const NETWORK_IDLE_TIME: Duration = Duration::from_secs(3);
/// A page that never stops requesting counts as settled after this long.
const MAX_SETTLE_TIME: Duration = Duration::from_secs(15);
/// After this a page is read as it is. Time spent waiting for the crawler does not count towards any of these limits.
const MAX_TIME: Duration = Duration::from_secs(90);
const MAX_SCROLLS: usize = 200;
/// Enough to load the pictures that wait for a reader, and not to read an endless list.
const SCROLLS_FOR_A_LOOK: usize = 2;
/// Clicks and routes. That is enough for a table of 10,000 rows.
const MAX_STEPS: usize = 1000;
const WIDTH: i64 = 1366;
const HEIGHT: i64 = 1024;
const JPEG_QUALITY: i64 = 70;

/// As `start.js` reports it.
#[derive(Deserialize)]
struct State {
    changes: u64,
    is_busy: bool,
}

struct Page<'a> {
    devtools: &'a mut DevTools,
    spent: Duration,
}

/// Opens a page in a new browser context, and sends the crawler what it asked for.
pub async fn open(devtools: &mut DevTools, url: &str, purpose: Purpose) -> Result<()> {
    let context = devtools.call(target::CreateBrowserContextParams::default()).await?.browser_context_id;
    let browser_context_id = Some(context.clone());
    let no_downloads = browser::SetDownloadBehaviorParams::new(browser::SetDownloadBehaviorBehavior::Deny);
    devtools
        .call(browser::SetDownloadBehaviorParams { browser_context_id: browser_context_id.clone(), ..no_downloads })
        .await?;
    let blank = target::CreateTargetParams::new("about:blank");
    let tab = devtools
        .call(target::CreateTargetParams { browser_context_id, width: Some(WIDTH), height: Some(HEIGHT), ..blank })
        .await?
        .target_id;
    let session =
        devtools.call(target::AttachToTargetParams { target_id: tab.clone(), flatten: Some(true) }).await?.session_id;
    // A top frame has the id of its target.
    (devtools.session, devtools.requests) = (Some(session.into()), Requests::of(tab.as_ref(), purpose));
    let outcome = Page { devtools, spent: Duration::ZERO }.visit(url, purpose).await?;
    (devtools.session, devtools.requests) = (None, Requests::default());
    send_to_crawler(&outcome)?;
    devtools.call(target::DisposeBrowserContextParams::new(context)).await.map(drop)
}

impl Page<'_> {
    async fn visit(&mut self, url: &str, purpose: Purpose) -> Result<FromBrowser> {
        self.devtools.call(page::EnableParams::default()).await?;
        self.devtools.call(inspector::EnableParams::default()).await?;
        self.devtools.call(emulation::SetDeviceMetricsOverrideParams::new(WIDTH, HEIGHT, 1.0, false)).await?;
        self.devtools.call(page::AddScriptToEvaluateOnNewDocumentParams::new(SCRIPT)).await?;
        if let Some(error) = self.devtools.call(page::NavigateParams::new(url)).await?.error_text {
            bail!("Chromium cannot open its capture: {error}");
        }
        self.settle(IDLE_TIME).await?;
        if purpose == Purpose::Look {
            return self.look().await.map(FromBrowser::Seen);
        }
        let limit = self.explore(purpose == Purpose::Reveal).await?;
        let limit = match self.devtools.requests.reached_limit() {
            _ if self.spent > MAX_TIME => Some(format!("{} seconds", MAX_TIME.as_secs())),
            _ if self.run("isFull()").await? => Some("16 MB of markup".into()),
            of_requests => of_requests.or(limit),
        };
        if let Some(limit) = limit {
            send_to_crawler(&FromBrowser::Stopped(format!("it had not come to an end at the limit of {limit}")))?;
        }
        self.run("html()").await.map(FromBrowser::Rendered)
    }

    async fn look(&mut self) -> Result<Appearance> {
        self.run::<Value>("holdStill()").await?;
        let (format, quality) = (Some(page::CaptureScreenshotFormat::Jpeg), Some(JPEG_QUALITY));
        let shot = self.devtools.call(page::CaptureScreenshotParams { format, quality, ..Default::default() }).await?;
        self.scroll(SCROLLS_FOR_A_LOOK).await?;
        Ok(Appearance { screenshot: shot.data.into(), ..self.run("appearance()").await? })
    }

    /// Routes after a `#` are no URLs to a server, so they are all read as parts of this one. Returns the limit that
    /// it reached, if it did not come to the end.
    async fn explore(&mut self, may_click: bool) -> Result<Option<String>> {
        let (mut has_news, mut limit) = (true, None);
        for _ in 0..MAX_STEPS {
            if has_news && limit.is_none() && !self.scroll(MAX_SCROLLS).await? {
                limit = Some(format!("{MAX_SCROLLS} scrolls"));
            }
            let is_over = self.spent > MAX_TIME || self.devtools.requests.reached_limit().is_some();
            let control: Option<_> = self.run(&format!("choose({may_click})")).await?;
            let Some(control) = control.filter(|_| !is_over) else { return Ok(limit) };
            let is_allowed = self.devtools.propose(control).await?;
            self.devtools.requests.polls.clear();
            has_news = false;
            if !self.run(&format!("take({is_allowed})")).await? {
                continue;
            }
            self.settle(IDLE_TIME_AFTER_A_CLICK).await?;
            match &*self.run::<String>("judge()").await? {
                "left" => {
                    self.settle(IDLE_TIME).await?;
                    if !self.run("isBack()").await? {
                        return Ok(limit);
                    }
                }
                verdict => has_news = verdict == "news",
            }
        }
        Ok(Some(format!("{MAX_STEPS} clicks")))
    }

    /// Returns whether it came to the end.
    async fn scroll(&mut self, most: usize) -> Result<bool> {
        for _ in 0..most {
            self.devtools.requests.polls.clear();
            if !self.run("scroll()").await? || self.spent > MAX_TIME {
                return Ok(true);
            }
            self.settle(IDLE_TIME).await?;
        }
        self.run::<Value>("note()").await.map(|_| false)
    }

    /// Calls a function of `start.js`.
    async fn run<T: DeserializeOwned>(&mut self, call: &str) -> Result<T> {
        let (call, clock) = (EvaluateParams::new(format!("__yearbook.{call}")), Instant::now());
        let call = EvaluateParams { await_promise: Some(true), return_by_value: Some(true), ..call };
        let returned = self.devtools.call(call).await?;
        self.spent += clock.elapsed().min(NETWORK_IDLE_TIME);
        let value = returned.exception_details.is_none().then(|| returned.result.value.unwrap_or_default());
        value.and_then(|value| serde_json::from_value(value).ok()).context("its scripts keep it from being read")
    }

    /// Waits until nothing has happened for `quiet`, or for [`IDLE_TIME`] if the page requests anything.
    async fn settle(&mut self, mut quiet: Duration) -> Result<()> {
        let (began, mut idle, mut network_idle, mut last) = (self.spent, Duration::ZERO, Duration::ZERO, None);
        while idle < quiet
            && network_idle < NETWORK_IDLE_TIME
            && self.spent - began < MAX_SETTLE_TIME
            && self.spent <= MAX_TIME
        {
            let clock = Instant::now();
            // The first look at the page only shows where it stands.
            self.devtools
                .pause(if last.is_some() || self.devtools.requests.are_waiting() { POLL } else { Duration::ZERO })
                .await?;
            if self.devtools.requests.are_waiting() {
                (idle, network_idle) = (Duration::ZERO, Duration::ZERO);
                continue;
            }
            self.spent += clock.elapsed().min(POLL);
            let state: State = self.run("state()").await?;
            if std::mem::take(&mut self.devtools.requests.has_answered) {
                (quiet, idle) = (IDLE_TIME, Duration::ZERO);
            }
            // A slow machine must not make a page look idle.
            let (now, step) = ((self.devtools.requests.count(), state.changes), clock.elapsed().min(2 * POLL));
            idle = if last == Some(now) && !state.is_busy { idle + step } else { Duration::ZERO };
            network_idle = if last.is_some_and(|last| last.0 == now.0) { network_idle + step } else { Duration::ZERO };
            last = Some(now);
        }
        Ok(())
    }
}
