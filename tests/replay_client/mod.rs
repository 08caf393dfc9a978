//! What a replayed page's scripts see, in Chromium and in Firefox. The reader's clock is a year on, in another zone.

mod embedded_pdf;
mod scenes;
mod storage;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::browser::PICTURE;
use crate::support::browser::{Reader, in_each_browser};
use crate::support::warcs::record;
use crate::support::{Reply, Yearbook};

const PRELUDE: &str = "<!doctype html><script>var cdn = ['http:/', 'cdn.test'].join('/'), done = seen => window.seen = seen,
    same = (...pairs) => done(pairs.filter(([seen, live]) => seen !== live).map(pair => pair.join(' is not ')).join('; ') || true),
    loaded = () => new PerformanceObserver(list => list.getEntries().some(e => e.name.endsWith('i.svg') && e.responseStatus == 200) && done(true)).observe({type: 'resource'});
    addEventListener('error', e => window.thrown = e.message); addEventListener('unhandledrejection', e => window.thrown = `${e.reason}`)</script>";

/// What the scenes load.
fn files() -> Vec<(String, Reply)> {
    let script = |text: &str| Reply::new("text/javascript", text);
    let list = Reply::new("application/json", "[]")
        .header("X-WP-TotalPages", "3")
        .header("Link", "</list?page=2>; rel=next")
        .header("Set-Cookie", "listed=1");
    let hall = Reply::redirect("/inside").header("Set-Cookie", "second=2").header("Set-Cookie", "secret=3; HttpOnly");
    vec![
        ("http://cdn.test/i.svg".to_string(), Reply::new("image/svg+xml", PICTURE)),
        ("http://cdn.test/data.json".into(), Reply::new("application/json", r#"{"link": "/a"}"#)),
        ("http://cdn.test/m.js".into(), script("export default import.meta.url")),
        ("http://cdn.test/done.js".into(), script("done(location.host == 'campus.test')")),
        (
            "http://cdn.test/frame".into(),
            Reply::html("<script>parent.postMessage(localStorage.getItem('k'), 'http://campus.test')</script>"),
        ),
        (
            "http://cdn.test/arrived".into(),
            Reply::html("<script>var seen = location.href.startsWith('http://cdn.test/arrived')</script>"),
        ),
        ("http://campus.test/list".into(), list),
        ("http://campus.test/enter".into(), Reply::redirect("/hall").header("Set-Cookie", "first=1; Path=/")),
        ("http://campus.test/hall".into(), hall),
        (
            "http://campus.test/inside".into(),
            Reply::html("<script>parent.postMessage(document.cookie + location.hash, '*')</script>"),
        ),
        ("http://campus.test/clock".into(), Reply::html("<script>parent.postMessage(Date(), '*')</script>")),
        ("http://campus.test/clock.js".into(), script("postMessage(name + Date())")),
        ("http://campus.test/a.pdf".into(), Reply::new("application/pdf", "%PDF-1.4")),
        ("http://campus.test/part.html".into(), Reply::html("<a href=/a>")),
        (
            "http://campus.test/w.js".into(),
            script(
                "'use strict'; fetch('http://cdn.test/data.json').then(r => r.json()).then(d => postMessage(location.host + d.link))",
            ),
        ),
    ]
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn scripts_see_the_live_site_at_its_own_time_and_load_from_the_archive() {
    let scenes =
        [scenes::ADDRESSES, scenes::CODE_AND_STYLES, scenes::REPLACED_GLOBALS, scenes::RESPONSES, scenes::TIME]
            .concat();
    let mut pages = files();
    pages.extend(scenes.iter().enumerate().map(|(number, scene)| {
        let page = Reply::html(format!("{PRELUDE}{scene}"))
            .header("Set-Cookie", "sent=1; Expires=Sat, 01 Jun 2019 13:00:00 GMT")
            .header("Last-Modified", "Tue, 15 Jan 2019 22:30:00 GMT");
        (format!("http://campus.test/scene/{number}"), page)
    }));
    let in_athens = |(url, reply): &(String, Reply)| {
        let date = if url.ends_with("/clock") { "2017-02-02T12:00:00Z" } else { "2019-06-01T12:00:00Z" };
        record("response", url, date, "Yearbook-Time-Zone: Europe/Athens\r\n", &reply.to_bytes())
    };
    let yearbook = Yearbook::new();
    yearbook.import(&pages.iter().map(in_athens).collect::<Vec<_>>());
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::NextYearAbroad, |browser| {
        let failure = |(number, scene): (usize, &&str)| {
            browser.open(&format!("{}/web/2019/http://campus.test/scene/{number}", server.origin));
            let began = Instant::now();
            let mut seen = Value::Null;
            while !(seen.is_boolean() || seen.is_string()) && began.elapsed() < Duration::from_secs(15) {
                seen = browser.replayed().evaluate("window.seen");
            }
            (seen != true)
                .then(|| format!("{scene}\n  gives {seen}, and throws {}\n", browser.evaluate("window.thrown")))
        };
        let failures: String = scenes.iter().enumerate().filter_map(failure).collect();
        assert!(failures.is_empty(), "{failures}");
        assert_eq!(browser.top().evaluate("document.cookie + localStorage.length"), "0");
    });
}
