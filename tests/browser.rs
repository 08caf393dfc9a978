//! What a reader sees in Chromium.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::browser::Browser;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook};

const PICTURE: &str = "<svg xmlns='http://www.w3.org/2000/svg' width='77' height='8'/>";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_search_leads_to_a_styled_page_and_the_banner_follows_its_links() {
    let site = Site::new();
    let head = format!("<title>Upkeep</title><link rel=stylesheet href={}>", site.url("/s.css"));
    site.page("/", format!("{head}<p>Run vacuum weekly. <img src=/i.svg><a id=on href=/next target=another>on</a>"))
        .put("/s.css", Reply::new("text/css", "@import '/green.css';"))
        .put("/green.css", Reply::new("text/css", "p { color: green }"))
        .put("/i.svg", Reply::new("image/svg+xml", PICTURE))
        .page("/next", "<title>Next</title><a id=notes href=notes.txt>notes</a>")
        .put("/notes.txt", Reply::new("text/plain", "plain notes"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    browser.open(&server.origin);
    browser.type_into("[name=q]", "vacuum\n");
    browser.click(".results h2 a");
    browser.replayed().expect("getComputedStyle(document.querySelector('p')).color == 'rgb(0, 128, 0)' && document.images[0].naturalWidth == 77");
    browser.click("#on");
    browser.top().expect(&format!(
        "location.href.endsWith('/{0}') && document.getElementById('address').textContent == '{0}' && document.title.startsWith('Next')",
        site.url("/next")
    ));
    browser.replayed().click("#notes");
    browser.top().expect("document.getElementById('address').textContent.endsWith('/notes.txt')");
    browser.replayed().expect("document.body.innerText.includes('plain notes')");
    browser.top().click("#close");
    browser.expect("!document.getElementById('banner')");
    assert_eq!(site.asked(), [""; 0]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn custom_elements_and_a_modules_files_are_captured_and_replayed() {
    let site = Site::new();
    let module = "const picture = src => Object.assign(new Image(), { src });
        customElements.define('x-picture', class extends HTMLElement {
            static observedAttributes = ['src'];
            attributeChangedCallback(name, old, value) { this.append(picture(value)) }
        });
        customElements.define('x-include', class extends HTMLElement {
            async connectedCallback() { this.innerHTML = await (await fetch(this.getAttribute('src'))).text() }
        });
        document.body.append(...['media/map.svg'].map(path => picture('/' + path)));";
    let elements = format!("<x-picture src={}></x-picture><x-include src=part?n=1></x-include>", site.url("/i"));
    site.page("/news/", elements + "<script type=module src=/js/main.js></script>")
        .put("/js/main.js", Reply::new("text/javascript", module))
        .page("/news/part?n=1", "<p>Included <img src=/inner.svg>");
    for path in ["/i", "/inner.svg", "/media/map.svg"] {
        site.put(path, Reply::new("image/svg+xml", PICTURE));
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.url("/news/")]);
    site.forget_hits();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    browser.open(&format!("{}/web/2999/{}", server.origin, site.url("/news/")));
    browser.replayed().expect("[...document.images].map(image => image.naturalWidth).join() == '77,77,77'");
    assert_eq!(site.asked(), [""; 0]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_replayed_script_reaches_neither_the_live_site_nor_the_pages_origin() {
    let site = Site::new();
    let script = format!(
        "const live = ['http:/', '{}', 'live'].join('/');
        const tried = act => Promise.resolve().then(act).then(result => result ? 'reached' : 'stopped', () => 'stopped');
        go.onclick = async () => {{
            new Image().src = live;
            document.body.append(Object.assign(document.createElementNS('http://www.w3.org/2000/svg', 'svg'), {{ innerHTML: `<filter><feImage href=${{live}} /></filter>` }}));
            navigator.sendBeacon(live);
            const acts = [() => fetch(live).then(r => r.ok), () => window['to' + 'p'].document.title, () => fetch(home + '/api/search?q=x').then(r => r.ok)];
            document.title = (await Promise.all(acts.map(tried))).join();
        }};
        leave.onclick = () => {{ try {{ window['to' + 'p']['loca' + 'tion'] = live }} catch {{}} window['loca' + 'tion'] = live }};",
        site.address
    );
    site.page("/", format!("<button id=go>go</button><button id=leave>leave</button><script>{script}</script>"));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    site.forget_hits();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    browser.open(&format!("{}/web/9999/{}", server.origin, site.url("/")));
    browser.replayed().evaluate(&format!("window.home = '{}'", server.origin));
    browser.click("#go");
    browser.expect("document.title == 'stopped,stopped,stopped'");
    browser.click("#leave");
    browser.replayed().expect("!document.getElementById('leave')");
    browser.top().expect(&format!("location.origin == '{}'", server.origin));
    assert_eq!(site.asked(), [""; 0]);
}

/// Each is a page's body, whose script calls `done` with whether it saw what it would have seen live.
const SCENES: [&str; 42] = [
    "<script>done(location.host == 'campus.test' && document.location.pathname.startsWith('/scene/') && document.URL == window.location.href)</script>",
    "<script>const {location: l} = window; done(l.origin == origin && origin == 'http://campus.test' && document.domain == 'campus.test')</script>",
    "<script>done(top === self && window.top === window && parent === window && !frameElement && top.location.host == location.host)</script>",
    "<script>const word = location.host; class A {} var v = 1</script><script>done(word == 'campus.test' && !!A && window.v == 1)</script>",
    "<script>'use strict'; done((function (location, top) { location = 'x'; return !this && location + top == 'x2' })(1, 2))</script>",
    "<script>const o = {location: 'Room 1', top: 3}; o.top++; done(o.location == 'Room 1' && o.top == 4 && o.a?.b.top === undefined)</script>",
    "<script>done(eval('location.host') == 'campus.test' && new Function('return location.host')() == 'campus.test')</script>",
    "<img src=/none onerror=\"done(location.host == 'campus.test')\">",
    "<a href=/x?y>x</a><script>const a = document.querySelector('a[href=\"/x?y\"]'); done(a.getAttribute('href') == '/x?y' && a.href == 'http://campus.test/x?y' && a.pathname == '/x' && a.outerHTML == '<a href=\"/x?y\">x</a>')</script>",
    "<style>a[href^='/x'] {color: green}</style><a href=/x>x</a><script>done(getComputedStyle(document.links[0]).color == 'rgb(0, 128, 0)')</script>",
    "<script>document.cookie = 'a=1; path=/; domain=campus.test'; document.cookie = 'b=2; path=/other'; document.cookie = 'c=3; max-age=0'; done(document.cookie == 'sent=1; a=1')</script>",
    "<script>localStorage.k = 1; onmessage = e => done(e.data === null && e.source === frames[0] && e.origin == 'http://cdn.test' && Object.keys(localStorage) == 'k')</script><iframe src=http://cdn.test/frame></iframe>",
    "<script>fetch(new Request(cdn + '/data.json')).then(async r => done((await r.json()).link == '/a' && r.url == cdn + '/data.json'))</script>",
    "<script>const x = new XMLHttpRequest(); x.open('GET', '/part.html?_=' + Date.now()); x.onload = () => done(x.responseText == '<a href=/a>'); x.send()</script>",
    "<script>history.pushState(0, '', '/app/deep'); fetch('../part.html').then(r => done(r.ok && location.pathname == '/app/deep'))</script>",
    "<script type=module>import url from 'http://cdn.test/m.js'; done(url == cdn + '/m.js' && (await import(cdn + '/m.js')).default == url)</script>",
    "<script type=importmap>{\"imports\": {\"lib/\": \"http://cdn.test/\"}}</script><script type=module>import url from 'lib/m.js'; done(!!url)</script>",
    "<script>new Worker('/w.js').onmessage = e => done(e.data == 'campus.test/a')</script>",
    "<script>new Worker('/w.js', {type: 'module'}).onmessage = e => done(e.data == 'campus.test/a')</script>",
    "<script>const b = URL.createObjectURL(new Blob([`fetch('${cdn}/data.json').then(r => postMessage(r.ok))`])); new Worker(b).onmessage = e => done(e.data); URL.revokeObjectURL(b)</script>",
    "<script>const i = new Image(); i.onload = () => done(i.src == cdn + '/i.svg' && i.currentSrc == i.src); i.src = cdn + '/i.svg'</script>",
    "<script>const i = new Image(); i.onload = () => done(true); i.setAttribute('srcset', `${cdn}/i.svg 1x, ${cdn}/i.svg 2x`)</script>",
    "<p></p><script>document.querySelector('p').innerHTML = `<table><tr><td><img onload=done(true) src=\"${cdn}/i.svg\">`</script>",
    "<script>document.write('<scr' + 'ipt src=\"' + cdn); document.write('/done.js\"></scr' + 'ipt>')</script>",
    "<script>const s = document.createElement('script'); s.integrity = 'sha256-wrong'; s.src = cdn + '/done.js'; document.head.append(s)</script>",
    "<script>const s = document.createElement('script'); s.textContent = 'done(loca' + 'tion.host == `campus.test`)'; document.head.append(s)</script>",
    "<p>x</p><script>document.querySelector('p').style.backgroundImage = `url(${cdn}/i.svg)`; loaded()</script>",
    "<p>x</p><script>document.head.appendChild(document.createElement('style')).append(`p {background: url('${cdn}/i.svg')}`); loaded()</script>",
    "<p>x</p><style></style><script>document.styleSheets[0].insertRule(`p {background: url(${cdn}/i.svg)}`); loaded()</script>",
    "<body><script>const f = document.body.appendChild(document.createElement('iframe')); f.contentDocument.write(`<img onload=parent.done(true) src=${cdn}/i.svg>`); f.contentDocument.close()</script>",
    "<p></p><iframe srcdoc=\"<script>fetch(parent.cdn + '/data.json').then(r => parent.done(r.ok && top === parent))</script>\"></iframe>",
    "<script>location = ['http:/', 'cdn.test', 'arrived'].join('/')</script>",
    "<script>onload = () => window['loca' + 'tion'].href = cdn + '/arrived'</script>",
    "<script>navigator.serviceWorker.register('/w.js'); navigator.serviceWorker.getRegistrations().then(all => done(!all.length && !window.RTCPeerConnection))</script>",
    "<script>done(done.constructor === Function && document.cookie.includes('sent=1'))</script>",
    "<script>try { document.querySelector('a[href*=#]') } catch { done(true) }</script>",
    "<form action=http://cdn.test/arrived target=_top></form><script>onload = () => document.forms[0].submit()</script>",
    "<script>document.write(`<img title=Dean's alt=\"a > b\" `); document.write(`onload=done(true) src=\"${cdn}/i.svg\">`)</script>",
    "<script>for (const part of ['<script>', 'done(loca' + 'tion.host == `campus.test`)', '</scr' + 'ipt>']) document.write(part)</script>",
    "<script>const s = document.createElement('script'); s.appendChild(new Text('done(loca' + 'tion.host == `campus.test`)')); document.head.append(s)</script>",
    "<script>onmessage = e => done(e.data === null)</script><iframe sandbox=allow-scripts src=http://cdn.test/frame></iframe>",
    "<iframe src=/a.pdf onload=\"done(this.contentDocument.links[0].textContent == 'Open http://campus.test/a.pdf')\"></iframe>",
];

#[test]
#[ignore = "needs chromium and chromedriver"]
fn scripts_see_the_live_site_and_load_from_the_archive() {
    let prelude = "<!doctype html><script>var cdn = ['http:/', 'cdn.test'].join('/'), done = seen => window.seen = seen,
        loaded = () => new PerformanceObserver(list => list.getEntries().some(e => e.name.endsWith('i.svg') && e.responseStatus == 200) && done(true)).observe({type: 'resource'})</script>";
    let script = |text: &str| Reply::new("text/javascript", text);
    let mut pages = vec![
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
        ("http://campus.test/a.pdf".into(), Reply::new("application/pdf", "%PDF-1.4")),
        ("http://campus.test/part.html".into(), Reply::html("<a href=/a>")),
        (
            "http://campus.test/w.js".into(),
            script(
                "'use strict'; fetch('http://cdn.test/data.json').then(r => r.json()).then(d => postMessage(location.host + d.link))",
            ),
        ),
    ];
    pages.extend(SCENES.iter().enumerate().map(|(number, scene)| {
        (
            format!("http://campus.test/scene/{number}"),
            Reply::html(format!("{prelude}{scene}"))
                .header("Set-Cookie", "sent=1; Expires=Sat, 01 Jun 2019 13:00:00 GMT"),
        )
    }));
    let yearbook = Yearbook::new();
    yearbook.import(&pages.iter().map(|(url, reply)| response(url, "2019-06-01", reply)).collect::<Vec<_>>());
    let (server, browser) = (yearbook.serve(&[]), Browser::start());

    let fails = |&(number, _): &(usize, &&str)| {
        browser.open(&format!("{}/web/2019/http://campus.test/scene/{number}", server.origin));
        let began = Instant::now();
        let mut seen = Value::Null;
        while !seen.is_boolean() && began.elapsed() < Duration::from_secs(15) {
            seen = browser.replayed().evaluate("window.seen");
        }
        seen != true
    };
    assert_eq!(SCENES.iter().enumerate().filter(fails).collect::<Vec<_>>(), []);
    assert_eq!(browser.top().evaluate("document.cookie + localStorage.length"), "0");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_banner_leads_to_changes_and_lists_resources_with_their_dates() {
    let page = |words: &str| {
        Reply::html(format!(
            "<p>{words}</p><img src=i.svg><img src=lost.png><button onclick=\"history.pushState(0, '', '/tab')\">tab</button>"
        ))
    };
    let yearbook = archive_of(&[
        ("", "2017-06-01", page("old")),
        ("", "2018-06-01", page("same")),
        ("", "2019-06-01", page("same")),
        ("", "2020-06-01", page("same")),
        ("", "2021-06-01", page("new")),
        ("i.svg", "2016-03-04", Reply::new("image/svg+xml", PICTURE)),
    ]);
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.open(&format!("{}/web/2019/campus.test/", server.origin));
    browser.expect("document.querySelector('#resources summary').textContent == '2 resources, 1 missing'");
    browser.expect("document.querySelector('#resources ul').textContent == 'Missinghttp://campus.test/lost.png2016-03-04 12:00http://campus.test/i.svg'");
    browser.expect("previous.href.includes('/20170601120000/') && live.href == 'http://campus.test/'");
    browser.click("#next");
    browser.expect("captured.textContent.includes('1 June 2021') && !document.getElementById('next')");
    browser.replayed().click("button");
    browser.top().expect("location.pathname == '/web/20210601120000/http://campus.test/tab'");
}
