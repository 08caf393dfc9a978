//! Politeness, as the servers see it. Only least gaps are asserted, which a slow machine cannot break.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use crate::support::site::Hit;
use crate::support::{Reply, Site, Yearbook, links, until};

fn shortest_rest(mut hits: Vec<Hit>, after: impl Fn(&Hit) -> bool) -> Duration {
    hits.sort_by_key(|hit| hit.began);
    hits.windows(2).filter(|pair| after(&pair[0])).map(|pair| pair[1].began - pair[0].answered).min().unwrap()
}

fn small_site(number: u8) -> Site {
    let site = Site::on(number);
    site.page("/", links(["1", "2"]));
    site
}

#[test]
fn a_host_rests_for_as_long_as_settings_robots_and_retry_after_ask() {
    let [quick, slow, delayed, busy, special] = [1, 2, 3, 4, 5].map(small_site);
    slow.put("/1", Reply::html("slow").after(150));
    delayed.put("/robots.txt", Reply::new("text/plain", "User-agent: *\nCrawl-delay: 0.4"));
    busy.route("/1", |hit| Reply::html("").status(if hit.attempt == 1 { 429 } else { 200 }).header("Retry-After", "1"));
    let yearbook = Yearbook::with("min_delay = '100ms'\ndelay_factor = 4\n[host.'127.0.0.5']\nmin_delay = '300ms'");
    yearbook.ok(&["crawl", &quick.origin, &slow.origin, &delayed.origin, &busy.origin, &special.origin]);

    assert!(shortest_rest(quick.hits(), |_| true) >= Duration::from_millis(100));
    assert!(shortest_rest(slow.hits(), |hit| hit.target == "/1") >= Duration::from_millis(600));
    assert!(shortest_rest(delayed.hits(), |_| true) >= Duration::from_millis(400));
    assert!(shortest_rest(busy.hits(), |hit| hit.target == "/1" && hit.attempt == 1) >= Duration::from_secs(1));
    assert!(shortest_rest(special.hits(), |_| true) >= Duration::from_millis(300));
}

#[test]
fn with_no_settings_a_host_rests_a_second() {
    let site = Site::new();
    site.page("/", "alone");
    let yearbook = Yearbook::new();
    yearbook.write("yearbook.toml", "[crawl]\nmin_free = '1MB'");
    yearbook.ok(&["crawl", &site.origin]);
    assert!(shortest_rest(site.hits(), |_| true) >= Duration::from_secs(1));
}

#[test]
fn hosts_are_crawled_side_by_side() {
    let (sites, all_asked) = ([1, 2, 3].map(Site::on), Arc::new(Barrier::new(3)));
    for site in &sites {
        let all_asked = all_asked.clone();
        site.route("/", move |_| Reply::html(format!("{:?}", all_asked.wait())));
    }
    Yearbook::new().ok(&["crawl", &sites[0].origin, &sites[1].origin, &sites[2].origin]);
    assert!(sites.iter().all(|site| site.times_asked("/") == 1));
}

#[test]
fn two_collections_and_two_ports_share_a_hosts_rest() {
    let (first, second) = (small_site(1), small_site(1));
    let yearbook = Yearbook::with("min_delay = '100ms'");
    let _server = yearbook.serve(&[]);
    let crawls = [
        yearbook.start(&["crawl", &first.origin]),
        yearbook.start(&["crawl", &second.origin, "--collection", "second"]),
    ];
    assert_eq!(crawls.map(|crawl| crawl.wait().code), [0, 0]);
    assert!(shortest_rest([first.hits(), second.hits()].concat(), |_| true) >= Duration::from_millis(100));
}

#[test]
fn hosts_on_one_address_share_its_connections() {
    let site = Site::new();
    site.put("/*", Reply::html(links(["1", "2", "3"])).after(50));
    Yearbook::with("address_connections = 1").ok(&[
        "crawl",
        &site.origin,
        &site.origin.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
    ]);
    let hits = site.hits();
    assert!(hits.iter().any(|hit| hit.headers["host"].starts_with('[')));
    assert!(hits.windows(2).all(|pair| pair[0].answered <= pair[1].began));
}

#[test]
fn robots_txt_is_obeyed_through_redirects_and_forbids_all_while_it_fails() {
    let [ruled, failing, ours] = [1, 2, 3].map(small_site);
    let rules = Reply::new("text/plain", "User-agent: *\nDisallow: /1");
    ruled.put("/robots.txt", Reply::redirect("/rules")).put("/rules", rules.clone());
    failing.put("/robots.txt", Reply::html("down").status(500));
    ours.put("/robots.txt", rules);
    let yearbook = Yearbook::with("[host.'127.0.0.3']\nrobots = 'ignore'");
    yearbook.fails(&["crawl", &ruled.origin, &failing.origin, &ours.origin], 0, "robots.txt answers 500");

    assert_eq!((ruled.times_asked("/1"), ruled.times_asked("/2"), ours.times_asked("/1")), (0, 1, 1));
    assert_eq!(yearbook.logged(&ruled.url("/1"))[1], "-9998");
    assert!(failing.asked().iter().all(|target| target == "/robots.txt"));
}

#[test]
fn an_outage_costs_a_host_none_of_its_pages() {
    let (site, other) = (Arc::new(Site::new()), Site::on(2));
    let (falling, first) = (site.clone(), AtomicBool::new(true));
    site.page("/", links(0..40)).route("/*", move |hit| {
        if hit.target == "/5" && first.swap(false, Ordering::SeqCst) {
            falling.set_down(true);
        }
        Reply::html(&hit.target)
    });
    // The other host keeps the crawl going until the first has used up its retries.
    let rising = site.clone();
    other.route("/", move |_| {
        until("the host is set aside", || rising.times_asked("/robots.txt") >= 4);
        rising.set_down(false);
        Reply::html("done")
    });
    let yearbook = Yearbook::new();
    let said = yearbook.ok(&["crawl", &site.origin, &other.origin]);
    assert!(!said.contains("failed"), "{said}");
    let records = yearbook.records();
    assert!((0..40).all(|page| records.iter().any(|record| record.payload() == format!("/{page}").as_bytes())));
}

#[test]
fn a_crawl_waits_while_the_disk_is_nearly_full() {
    let site = small_site(1);
    let yearbook = Yearbook::with("min_free = '1000PB'");
    let _server = yearbook.serve(&[&site.origin]);
    until("it says why it waits", || yearbook.ok(&["status"]).contains("waiting for disk space"));
    assert_eq!(site.asked(), [""; 0]);
}
