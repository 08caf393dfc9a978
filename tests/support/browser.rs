//! Headless Chromium and Firefox, driven through chromedriver and geckodriver. All must be on PATH.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::client::request;
use super::program::Running;
use super::{clock, until};

/// The zone of a [`Reader::NextYearAbroad`]. It is 14 hours ahead of UTC.
pub const READERS_ZONE: &str = "Pacific/Kiritimati";
/// A year and some weeks, so that the month differs too.
const YEAR_ON_SECONDS: i64 = 410 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Chromium,
    Firefox,
}

/// When and where the browser runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    HereAndNow,
    /// The browser's whole process has a clock that is a year on, and is in [`READERS_ZONE`].
    NextYearAbroad,
}

pub struct Browser {
    session: String,
    _driver: Running,
    _folder: TempDir,
}

/// Runs a test's body in Chromium, and then in Firefox.
pub fn in_each_browser(reader: Reader, mut body: impl FnMut(&Browser)) {
    for engine in [Engine::Chromium, Engine::Firefox] {
        // It is shown if the test fails.
        println!("In {engine:?}:");
        body(&Browser::of(engine, reader));
    }
}

impl Engine {
    /// Its driver, and what that says just before its port.
    fn driver(self, folder: &Path) -> (Command, &'static str) {
        let (program, lead) = match self {
            Self::Chromium => ("chromedriver", "successfully on port "),
            Self::Firefox => ("geckodriver", "Listening on 127.0.0.1:"),
        };
        let mut command = Command::new(program);
        command.arg("--port=0");
        if self == Self::Firefox {
            command.arg("--websocket-port=0").arg("--profile-root").arg(folder).env("HOME", folder);
        }
        (command, lead)
    }

    /// Whatever a test page asks for, no name is resolved but `replay.test`, which is loopback.
    fn capabilities(self) -> Value {
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP replay.test 127.0.0.1, MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let preferences = json!({
            "network.dns.disabled": true, "network.dns.localDomains": "replay.test", "network.proxy.type": 0,
            // Processes that are started in advance only cost time here.
            "dom.ipc.processPrelaunch.enabled": false,
            "pdfjs.disabled": false,
        });
        let (name, options) = match self {
            Self::Chromium => ("goog:chromeOptions", json!({ "args": flags })),
            Self::Firefox => ("moz:firefoxOptions", json!({ "args": ["-headless"], "prefs": preferences })),
        };
        json!({ "capabilities": { "alwaysMatch": { "timeouts": { "pageLoad": 30_000 }, name: options } } })
    }
}

impl Browser {
    /// Chromium, here and now.
    pub fn start() -> Self {
        Self::of(Engine::Chromium, Reader::HereAndNow)
    }

    pub fn of(engine: Engine, reader: Reader) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (mut command, lead) = engine.driver(folder.path());
        if reader == Reader::NextYearAbroad {
            let seconds = folder.path().join("clock");
            std::fs::write(&seconds, YEAR_ON_SECONDS.to_ne_bytes()).unwrap();
            clock::shift(&mut command, &seconds).env("TZ", READERS_ZONE);
        }
        let driver = Running::start(command);
        let port = || Some(driver.said().split_once(lead)?.1.split_once(['.', '\n'])?.0.to_string());
        until("the driver listens", || port().is_some());
        let sessions = format!("http://127.0.0.1:{}/session", port().unwrap());
        let opened = call(&sessions, &engine.capabilities()).unwrap();
        let session = format!("{sessions}/{}", opened["sessionId"].as_str().unwrap());
        let browser = Self { session, _driver: driver, _folder: folder };
        if reader == Reader::NextYearAbroad {
            let soonest = (chrono::Utc::now().timestamp() + YEAR_ON_SECONDS - 60) * 1000;
            let zone = "Intl.DateTimeFormat().resolvedOptions().timeZone";
            browser.open("data:text/html,");
            assert_eq!(browser.evaluate(&format!("[Date.now() > {soonest}, {zone}]")), json!([true, READERS_ZONE]));
        }
        browser
    }

    fn call(&self, command: &str, body: &Value) -> Result<Value, Value> {
        call(&format!("{}/{command}", self.session), body)
    }

    pub fn open(&self, url: &str) {
        self.call("url", &json!({ "url": url })).unwrap();
    }

    pub fn back(&self) {
        self.call("back", &json!({})).unwrap();
    }

    pub fn reload(&self) {
        self.call("refresh", &json!({})).unwrap();
    }

    pub fn download_into(&self, folder: &Path) {
        self.devtools("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": folder }));
    }

    pub fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("goog/cdp/execute", &json!({ "cmd": command, "params": params })).unwrap()
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes: Vec<Value> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.call("actions", &json!({ "actions": [{ "type": "key", "id": "keys", "actions": strokes }] })).unwrap();
    }

    /// Waits until an element has some text.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        self.expect(&format!(
            "!!document.querySelector({selector:?})?.innerText.replace(/\\s+/g, ' ').includes({text:?})"
        ));
    }

    /// Makes later calls act on the top page.
    pub fn top(&self) -> &Self {
        self.call("frame", &json!({ "id": null })).unwrap();
        self
    }

    /// Makes later calls act on the archived page under the banner.
    pub fn replayed(&self) -> &Self {
        until("there is a frame", || self.top().call("frame", &json!({ "id": 0 })).is_ok());
        self
    }

    pub fn click(&self, selector: &str) {
        // A page that keeps itself up to date may replace the element meanwhile.
        until(selector, || self.call(&format!("element/{}/click", self.element(selector)), &json!({})).is_ok());
    }

    /// A line break presses Enter.
    pub fn type_into(&self, selector: &str, text: &str) {
        let text = text.replace('\n', "\u{e007}");
        self.call(&format!("element/{}/value", self.element(selector)), &json!({ "text": text })).unwrap();
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("execute/sync", &json!({ "script": format!("return {expression}"), "args": [] }))
            .unwrap_or_else(|error| error)
    }

    /// Waits until a JavaScript expression is true.
    #[track_caller]
    pub fn expect(&self, expression: &str) {
        until(expression, || self.evaluate(expression) == true);
    }

    fn element(&self, selector: &str) -> String {
        let find = || self.call("element", &json!({ "using": "css selector", "value": selector }));
        until(selector, || find().is_ok());
        find().unwrap().as_object().unwrap().values().next().unwrap().as_str().unwrap().into()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request("DELETE", &self.session, &[], "");
    }
}

fn call(url: &str, body: &Value) -> Result<Value, Value> {
    let answer = request("POST", url, &[("Content-Type", "application/json")], body.to_string());
    let value = serde_json::from_slice::<Value>(&answer.body).unwrap()["value"].take();
    if answer.status == 200 { Ok(value) } else { Err(value) }
}
