//! `pause`, `resume`, `cancel` and `capture`, and a crawl that runs into its next slot.

use std::fs;

use serde_json::Value;

use crate::support::{Reply, Site, Yearbook, links, prose, until};

const PAGES: usize = 100;

fn wide_site() -> Site {
    let site = Site::new();
    site.page("/", links((0..PAGES).map(|page| format!("/p/{page}"))))
        .route("/p/*", |hit| Reply::html(prose(hit.numbers()[0])));
    site
}

#[test]
fn a_pause_outlasts_a_restart_and_resume_continues() {
    let (site, yearbook) = (wide_site(), Yearbook::with("min_delay = '20ms'"));
    yearbook.fails(&["pause"], 1, "no crawl is running");
    let server = yearbook.serve(&[&site.origin]);
    until("it is under way", || site.hits().len() > 10);
    yearbook.ok(&["pause"]);
    let asked = site.hits().len();
    server.process.terminate();
    assert!(yearbook.ok(&["status"]).contains("is paused"));

    let server = yearbook.serve(&[]);
    until("it is taken up as paused", || yearbook.json(&["status"])["collections"][0]["running"]["paused"] == true);
    assert!(site.hits().len() <= asked + 1 && asked < PAGES);
    yearbook.ok(&["resume", "--collection", "main"]);
    until("the crawl ends", || server.process.said().contains("finished"));
    assert!((PAGES..=PAGES + 1).contains(&site.times_asked_under("/p/")));
}

#[test]
fn a_cancelled_crawl_keeps_what_it_had_and_is_not_continued() {
    let (site, yearbook) = (wide_site(), Yearbook::with("min_delay = '50ms'"));
    for (number, running) in [(1, true), (2, false)] {
        site.forget_hits();
        let crawl = yearbook.start(&["crawl", &site.origin]);
        until("it is under way", || site.hits().len() > 10);
        let crawl = running.then_some(crawl);
        assert!(yearbook.ok(&["cancel"]).contains(&format!("-main-{number} was cancelled")));
        assert!(crawl.is_none_or(|crawl| crawl.wait().code == 1));
        assert_eq!((site.times_asked("/"), yearbook.found(&[&prose(0)[..6]]).len()), (1, 1));
    }
    yearbook.fails(&["resume"], 1, "no crawl is running");
}

#[test]
fn capture_takes_pages_with_what_they_need_beside_a_running_crawl() {
    let (site, single) = (wide_site(), Site::on(2));
    single
        .put("/old", Reply::redirect("/new"))
        .page("/new", "notice <link rel=stylesheet href=s.css><a href=other>x</a>");
    single.put("/s.css", Reply::new("text/css", "p{b:url(i.png)}"));
    let yearbook = Yearbook::with("[host.'127.0.0.1']\nmin_delay = '1h'");
    let _server = yearbook.serve(&[&site.origin]);
    yearbook.ok(&["capture", &single.url("/old")]);

    assert_eq!(single.asked(), ["/robots.txt", "/old", "/new", "/s.css", "/i.png"]);
    assert_eq!((single.times_asked("/sitemap.xml"), yearbook.found(&["notice"])), (0, vec![single.url("/new")]));
    assert_eq!(yearbook.read("seeds/main.txt"), format!("{}\n", site.origin));
    yearbook.fails(
        &["capture", &single.url("/new"), &single.url("/absent")],
        1,
        "/absent was not captured: the server answers 404",
    );
    assert!(yearbook.json(&["status"])["collections"][0]["running"]["crawl"].as_str().unwrap().ends_with("-main-1"));
}

#[test]
fn changed_rules_reach_a_running_crawl() {
    let (site, widened, yearbook) =
        (wide_site(), Site::on(2), Yearbook::with("min_delay = '30ms'\nallow_networks = ['127.0.0.2']"));
    site.page("/p/0", links([widened.url("/page")]));
    let first = yearbook.start(&["crawl", &site.origin]);
    until("it is under way", || site.hits().len() > 10);
    yearbook.write("seeds/main.txt", format!("{0}\n-{0}/p/9*\n+{1}\n", site.origin, widened.origin));
    yearbook.ok(&["crawl"]);
    assert_eq!(
        (first.wait().code, site.times_asked("/p/89"), site.times_asked("/p/99"), widened.times_asked("/page")),
        (0, 1, 0, 1)
    );
}

#[test]
fn a_crawl_that_runs_into_its_next_slot_is_partial_and_the_next_takes_the_unreached_first() {
    let (site, yearbook) = (wide_site(), Yearbook::with("schedule = '@yearly'\nmin_delay = '10ms'"));
    let crawl = yearbook.start(&["crawl", &site.origin]);
    until("it is under way", || site.hits().len() > 20);
    crawl.terminate();
    let path = yearbook.last_crawl().join("crawl.json");
    let mut summary: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    summary["started"] = "20150601000000".into();
    fs::write(path, summary.to_string()).unwrap();

    site.forget_hits();
    let server = yearbook.serve(&[]);
    until("the next crawl ends", || server.process.said().contains("-main-2 finished"));
    assert_eq!(yearbook.json(&["report", summary["id"].as_str().unwrap()])["state"], "partial");
    let place = |target: &str| site.asked().iter().position(|asked| asked == target).unwrap();
    assert!(place("/p/99") < place("/") && site.times_asked_under("/p/") == PAGES);
}
