//! Crawls with a browser. Those that open pages need Chromium, and the helper that `cargo build` makes in `browser/`.

mod application;
mod checks;
mod faults;
mod interaction;
mod limits;
mod mediawiki;
mod pdf_viewer;
mod sampling;

use std::path::Path;
use std::process::Command;

use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site, Yearbook, links, prose};

const HELPER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/browser/target/debug");

/// With a folder before the others on PATH.
fn crawling(yearbook: &Yearbook, site: &Site, first: &Path) -> Command {
    let mut command = yearbook.command(&["crawl", &site.origin]);
    command.env("PATH", format!("{}:{HELPER}:{}", first.display(), std::env::var("PATH").unwrap()));
    command
}

#[track_caller]
pub fn crawl(yearbook: &Yearbook, site: &Site) {
    let output = crawling(yearbook, site, Path::new(HELPER)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!([reasons(yearbook, "browser"), reasons(yearbook, "replay")], ["", ""]);
}

/// A crawl that may have findings.
#[track_caller]
fn crawl_with_faults(yearbook: &Yearbook, site: &Site) {
    let output = crawling(yearbook, site, Path::new(HELPER)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn reasons(yearbook: &Yearbook, kind: &str) -> String {
    column(&yearbook.findings(kind).into(), "reason").join("; ")
}

/// A page that shows what is at an address which no parser can find.
fn fetching(name: &str) -> String {
    format!(
        "<p id=to></p><script>fetch(['', 'data', '{name}'].join('/')).then(r => r.text()).then(text => to.innerHTML = text)</script>"
    )
}

#[test]
fn without_a_browser_shells_are_an_open_finding() {
    let (site, yearbook) = (Site::new(), Yearbook::with("browser = false"));
    let script = "<script src=/a.js></script>";
    site.page("/", format!("{script}{} {}", links(["/app", "/photo", "/long", "/framed"]), prose(1)))
        .page("/app", format!("<title>Staff</title><noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>{script}"))
        .page("/framed", format!("<img src=/logo.png>{}<div id=app><img src=/spinner.gif>Loading</div><footer>All rights are reserved by us</footer>{script}", links(["/", "/app", "/long"])))
        .page("/photo", format!("<img src=/a.png>{script}"))
        .page("/long", format!("{} {} {script}", prose(2), prose(3)));
    yearbook.ok(&["crawl", &site.origin]);
    let shells = yearbook.findings("shell");
    assert_eq!((&shells[0]["urls"], &shells[0]["examples"][0]), (&2.into(), &site.url("/app").into()));
    let report = yearbook.ok(&["report"]);
    assert!(report.starts_with("verdict: attention") && report.contains("Install chromium-headless-shell"), "{report}");
    assert!(yearbook.ok(&["explain", &site.url("/app")]).contains("not opened in the browser, since its host has"));
}

#[test]
fn so_are_inline_scripts_that_load_content_and_routers_and_no_other_scripts() {
    let write = ".then(r => r.text()).then(text => to.innerHTML = text)";
    for (markup, needs_one) in [
        (format!("<script>fetch('/data/' + name){write}</script>"), true),
        (format!("<script>fetch('/list', {{method: 'POST'}}){write}</script>"), true),
        ("<script>$.post('/list', rows => $('#to').append(rows))</script>".into(), true),
        ("<script>new DataTable('#to', {serverSide: true, ajax: '/rows'})</script>".into(), true),
        ("<a href=#/staff>Staff</a><script src=/a.js></script>".into(), true),
        ("<div hx-post=/list hx-trigger=load></div><script src=/a.js></script>".into(), true),
        ("<div id=courses>Loading the courses for you</div><script src=/a.js></script>".into(), true),
        (format!("<script>form.onsubmit = () => fetch('/mail', {{method: 'POST'}}){write}</script>"), false),
        ("<router-outlet></router-outlet><script src=/a.js></script>".into(), true),
        (format!("<script>fetch('/data/known'){write}</script>"), false),
        ("<script>to.textContent = new Date().getFullYear()</script><a href=#!top>Top</a>".into(), false),
        ("<script>fetch('/count', {method: 'POST'})</script>".into(), false),
    ] {
        let (site, yearbook) = (Site::new(), Yearbook::with("browser = false"));
        site.page("/", format!("<p id=to></p>{markup}<p>{}</p>", Vec::from_iter((0..9).map(prose)).join(" ")));
        yearbook.ok(&["crawl", &site.origin]);
        assert_eq!(yearbook.json(&["report"])["verdict"] == "attention", needs_one, "{markup}");
    }
}

#[test]
fn the_setting_names_its_values() {
    Yearbook::with("browser = 'sometimes'").fails(
        &["crawl", "http://127.0.0.1:9/"],
        2,
        r#""auto", "always", true or false"#,
    );
}

pub fn rendering(url: &str, day: &str, html: &str) -> Vec<u8> {
    let fields = format!(
        "WARC-Refers-To-Date: {day}T12:00:00Z\r\nYearbook-Rendering: dom\r\nContent-Type: text/html; charset=utf-8\r\n"
    );
    record("conversion", url, &format!("{day}T18:00:00Z"), &fields, html.as_bytes())
}

#[test]
fn a_rendering_is_its_capture_s_text_in_whatever_order_they_come_and_goes_with_it() {
    let (url, other, shell) = ("http://campus.test/app", "http://campus.test/other", Reply::html("Loading"));
    let captures = [
        response(url, "2019-06-01", &shell),
        response(url, "2020-06-01", &shell),
        response(other, "2020-06-01", &shell),
    ];
    let renderings = [
        rendering(url, "2019-06-01", "amber"),
        rendering(url, "2020-06-01", "beryl"),
        rendering(other, "2020-06-01", "coral"),
    ];
    for files in [
        vec![captures.concat(), renderings.concat()],
        vec![renderings.concat(), captures.concat()],
        vec![[captures.concat(), renderings.concat()].concat()],
    ] {
        let yearbook = Yearbook::new();
        files.into_iter().for_each(|file| yearbook.import(&[file]));
        let found = |yearbook: &Yearbook| {
            ["amber year:2019", "amber year:2020", "beryl", "coral", "loading"]
                .map(|query| yearbook.found(&[query]).len())
        };
        assert_eq!(found(&yearbook), [1, 0, 1, 1, 0]);
        assert_eq!(column(&yearbook.json(&["captures", url]), "change"), ["first", "changed"]);
        assert!(yearbook.ok(&["diff", url]).contains("[-amber-]") && yearbook.ok(&["get", url]) == "Loading");
        assert_eq!(yearbook.json(&["status"])["captures"], 3);
        yearbook.ok(&["verify"]);

        let elsewhere = Yearbook::new();
        yearbook.ok(&["export", "-o", "all.warc.gz"]);
        elsewhere.ok(&["import", yearbook.path("all.warc.gz").to_str().unwrap()]);
        assert_eq!(found(&elsewhere), found(&yearbook));

        yearbook.ok(&["erase", url, "--to", "2019-06-01 12:00:00", "--copies", "--reason", "asked", "--yes"]);
        assert!(yearbook.records().iter().all(|record| record.block != b"amber"));
        assert_eq!(found(&yearbook), [0, 0, 1, 1, 0]);
        yearbook.ok(&["rebuild"]);
        assert_eq!(found(&yearbook), [0, 0, 1, 1, 0]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_rendered_page_keeps_the_canonical_url_of_its_header() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let reply = |title: &str| {
        Reply::html(format!("<title>{title}</title>{}", fetching("fees"))).header("Link", "</fees>; rel=canonical")
    };
    site.page("/", links(["/fees", "/tuition"])).put("/fees", reply("Fees")).put("/tuition", reply("Tuition"));
    site.put("/data/fees", Reply::new("application/octet-stream", format!("Bursaries {}", prose(1))));
    crawl(&yearbook, &site);
    let found = yearbook.json(&["search", "bursaries type:html"]);
    assert_eq!(column(&found["results"], "url"), [site.url("/fees")]);
    assert_eq!(found["results"][0]["copies"][0], site.url("/tuition"));
}
