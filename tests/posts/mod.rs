//! POSTs that other programs recorded, and requests that differ from one visit to the next.

mod custody;
mod matching;
mod peers;
mod scripts;

use std::sync::atomic::{AtomicU32, Ordering};

use crate::support::Reply;
use crate::support::client::{Response, request};
use crate::support::program::Server;
use crate::support::warcs::record;

const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";
const DAY: &str = "2024-03-01";

fn at(path: &str) -> String {
    format!("http://campus.test/{path}")
}

fn data(text: &str) -> Reply {
    Reply::new(JSON, text)
}

/// The answer and then the request, as pywb and Browsertrix write them. Each pair has a second of its own.
fn exchange(kind: &str, fields: &str, path: &str, day: &str, body: &str, answer: &[u8]) -> [Vec<u8>; 2] {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let (url, second) = (at(path), COUNT.fetch_add(1, Ordering::Relaxed));
    let date = format!("{day}T12:{:02}:{:02}Z", second / 60, second % 60);
    let http = |kind| format!("Content-Type: application/http; msgtype={kind}\r\n");
    let link = format!("{}WARC-Concurrent-To: <urn:test:{kind}:{date}:{url}>\r\n", http("request"));
    let head = format!("POST /{path} HTTP/1.1\r\nContent-Type: {}\r\nContent-Length: {}", type_of(body), body.len());
    [
        record(kind, &url, &date, &(http("response") + fields), answer),
        record("request", &url, &date, &link, format!("{head}\r\n\r\n{body}").as_bytes()),
    ]
}

fn posted(path: &str, day: &str, body: &str, answer: &str) -> Vec<u8> {
    exchange("response", "", path, day, body, &data(answer).to_bytes()).concat()
}

fn type_of(body: &str) -> &'static str {
    match body.chars().next() {
        Some('{' | '[') => JSON,
        Some('-') => "multipart/form-data; boundary=b",
        _ => FORM,
    }
}

/// As the script of a page that was captured at noon on a day.
fn post(server: &Server, day: &str, path: &str, body: &str) -> Response {
    let url = format!("{}/web/{}120000xhr_/{}", server.replay_origin(), day.replace('-', ""), at(path));
    request("POST", &url, &[("Content-Type", type_of(body))], body)
}

/// `None` for a 404.
fn answer(response: &Response) -> Option<String> {
    assert!(matches!(response.status, 200 | 404), "{} {}", response.status, response.words());
    (response.status == 200).then(|| response.text())
}
