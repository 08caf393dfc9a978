//! Headless Chromium, driven through chromedriver. Both must be on PATH.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::client::request;
use super::program::Running;
use super::until;

pub struct Browser {
    session: String,
    _driver: Running,
}

impl Browser {
    pub fn start() -> Self {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0");
        let driver = Running::start(command);
        let port = || Some(driver.said().split_once("successfully on port ")?.1.split_once('.')?.0.to_string());
        until("chromedriver listens", || port().is_some());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            // Whatever a test page asks for, nothing but loopback can be reached.
            "--host-resolver-rules=MAP replay.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let sessions = format!("http://127.0.0.1:{}/session", port().unwrap());
        let opened =
            call(&sessions, &json!({ "capabilities": { "alwaysMatch": { "timeouts": { "pageLoad": 30_000 }, "goog:chromeOptions": { "args": flags } } } }))
                .unwrap();
        Self { session: format!("{sessions}/{}", opened["sessionId"].as_str().unwrap()), _driver: driver }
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

    pub fn type_into(&self, selector: &str, text: &str) {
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
