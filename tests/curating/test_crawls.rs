//! Crawls outside the archive, and keeping or discarding them.

use crate::support::program::column;
use crate::support::session::sign_in;
use crate::support::{Site, Yearbook, links, prose, until, warcs};

fn site_of(pages: u64) -> Site {
    let site = Site::new();
    site.page("/", format!("quartz {}", links((0..pages).map(|page| format!("/p{page}")))));
    (0..pages).for_each(|page| _ = site.page(&format!("/p{page}"), prose(page)));
    site
}

fn try_out(yearbook: &Yearbook, site: &Site) -> String {
    yearbook.ok(&["crawl", "--test", &site.url("/")]).strip_suffix('\n').unwrap().into()
}

fn urls_in_tests(yearbook: &Yearbook) -> Vec<String> {
    let files = yearbook.files().into_iter().map(|path| path.to_str().unwrap().to_string());
    let own = files.filter(|path| path.contains("/test-crawls/") && path.contains(".warc.gz"));
    own.flat_map(|path| warcs::read(path.as_ref())).map(|record| record.url().to_string()).collect()
}

#[test]
fn a_test_is_outside_the_archive_until_it_is_kept() {
    let (site, yearbook) = (site_of(3), Yearbook::new());
    let id = try_out(&yearbook, &site);
    assert_eq!((yearbook.warcs().len(), yearbook.found(&["quartz"]).len()), (0, 0));
    let (report, status) = (yearbook.json(&["report", &id]), yearbook.json(&["status"]));
    assert_eq!((&report["pages"]["new"], &report["estimate"]["is_whole"]), (&4.into(), &true.into()));
    assert_eq!((&status["test_crawls"][0], status["collections"].as_array().unwrap().len()), (&id.clone().into(), 0));

    yearbook.ok(&["discard", &id]);
    assert!(yearbook.files().iter().all(|path| !path.to_str().unwrap().contains("test-crawls")));
    yearbook.fails(&["keep", &id], 2, "there is no test crawl");
    yearbook.fails(&["discard", "../warcs"], 2, "there is no test crawl");

    yearbook.ok(&["keep", &try_out(&yearbook, &site)]);
    assert_eq!((yearbook.found(&["quartz"]), urls_in_tests(&yearbook)), (vec![site.url("/")], vec![]));
    assert_eq!(yearbook.read("seeds/main.txt").trim(), site.url("/"));
    yearbook.ok(&["crawl"]);
    let report = yearbook.json(&["report"]);
    assert_eq!((&report["verdict"], &report["pages"]["unchanged"]), (&"good".into(), &4.into()));
    yearbook.ok(&["verify"]);
}

#[test]
fn a_test_keeps_to_its_budget_and_its_collection_s_exclusions_and_estimates_the_rest() {
    let (site, yearbook) = (site_of(60), Yearbook::new());
    yearbook.write("seeds/main.txt", format!("unreachable.invalid\n-{}\n", site.url("/p0")));
    let id = yearbook.ok(&["crawl", "--test", "--max-urls", "10", &site.url("/")]);
    assert!(site.asked().len() < 15 && site.times_asked("/p0") == 0, "{:?}", site.asked());
    let report = yearbook.json(&["report", id.trim()]);
    let (estimate, stored) = (&report["estimate"], report["totals"]["stored_bytes"].as_u64().unwrap());
    assert!((60..65).contains(&estimate["urls"].as_u64().unwrap()) && estimate["is_whole"] == false, "{report}");
    assert!(estimate["stored_bytes"].as_u64().unwrap() > 4 * stored);
    assert_eq!(column(&report["seeds"], "seed"), [site.url("/")]);
}

#[test]
fn a_test_shares_politeness_with_a_crawl() {
    let (site, yearbook) = (site_of(6), Yearbook::with("min_delay = '100ms'"));
    let _server = yearbook.serve(&[]);
    let crawl = yearbook.start(&["crawl", &site.url("/")]);
    try_out(&yearbook, &site);
    assert_eq!(crawl.wait().code, 0);
    let hits = site.hits();
    assert_eq!(site.times_asked("/p5"), 2);
    assert!(hits.windows(2).all(|pair| (pair[1].began - pair[0].began).as_millis() >= 95));
}

#[test]
fn takedowns_hold_in_tests_whenever_they_were_ordered() {
    let (site, yearbook) = (site_of(3), Yearbook::new());
    let [before, after, lifted] = ["/p0", "/p1", "/p2"].map(|target| site.url(target));
    yearbook.ok(&["erase", &before, "--reason", "private", "--yes"]);
    yearbook.ok(&["hide", &lifted, "--reason", "doubtful"]);
    let id = try_out(&yearbook, &site);
    assert!(!urls_in_tests(&yearbook).contains(&before) && urls_in_tests(&yearbook).contains(&after));
    yearbook.ok(&["erase", &after, "--reason", "private", "--yes"]);
    assert!(!urls_in_tests(&yearbook).contains(&after));
    yearbook.ok(&["unhide", &lifted]);
    yearbook.ok(&["keep", &id]);
    assert_eq!([&before, &after, &lifted].map(|url| yearbook.captures_of(url).len()), [0, 0, 1]);
    yearbook.ok(&["get", &lifted]);
}

#[test]
fn a_test_that_was_killed_can_be_kept() {
    let (site, yearbook) = (site_of(100), Yearbook::with("min_delay = '50ms'"));
    let running = yearbook.start(&["crawl", "--test", &site.url("/")]);
    until("it is under way", || site.asked().len() > 5);
    drop(running);
    let id = yearbook.json(&["status"])["test_crawls"][0].as_str().unwrap().to_string();
    assert_eq!(yearbook.json(&["report", &id])["state"], "cancelled");
    yearbook.ok(&["keep", &id]);
    assert_eq!(yearbook.found(&["quartz"]), [site.url("/")]);
}

#[test]
fn only_a_curator_replays_a_test_and_keeps_it_from_its_page() {
    let (site, yearbook) = (site_of(2), Yearbook::with("schedule = 'never'"));
    let curator = yearbook.add_user(&["reader"]).curate();
    let form = |addresses| [("collection", "labs"), ("addresses", addresses)];
    curator.send("/test-crawls", &form("no address")).says(&["That was not done", "no address"]);
    let home = site.url("/");
    let path = curator.send("/test-crawls", &form(&home)).all("action=\"(/test-crawls/[^\"]+)").remove(0);
    until("it has ended", || curator.get(&path).text().contains("Keep it"));
    let replay = curator.get(&path).says(&["The test reached everything"]).all("href=\"(/web/[^\"]+)").remove(0);
    let raw = replay.replacen("/http", "id_/http", 1);
    curator.get(&replay).says(&["Test crawl: not in the archive"]);
    curator.get(&raw).says(&["quartz"]);
    let reader = sign_in(&curator.server, "reader");
    let as_a_reader = |target: &str| curator.server.get_with(target, &[("Cookie", &reader)]).status;
    assert_eq!([as_a_reader(&replay), as_a_reader(&raw), curator.server.get(&raw).status], [404; 3]);

    curator.send(&path, &[("action", "keep")]).says(&["is in the archive now"]);
    assert_eq!([as_a_reader(&replay), as_a_reader(&raw), curator.get(&path).status], [200, 200, 404]);
    assert_eq!(yearbook.read("seeds/labs.txt").trim(), home);
}

#[test]
fn a_loss_right_after_a_test_was_kept_is_no_good_crawl() {
    let (site, yearbook) = (site_of(12), Yearbook::new());
    let id = try_out(&yearbook, &site);
    yearbook.ok(&["keep", &id]);
    assert_eq!(yearbook.json(&["report", &id])["pages"]["new"], 13);
    (0..10).for_each(|page| site.remove(&format!("/p{page}")));
    yearbook.ok(&["crawl"]);
    assert_eq!((&yearbook.json(&["report"])["verdict"], yearbook.findings("shrunk").len()), (&"attention".into(), 1));
}

#[test]
fn what_is_erased_or_has_failed_cannot_be_kept() {
    let (site, yearbook) = (site_of(1), Yearbook::new());
    let failed = yearbook.run(&["crawl", "--test", &site.url("/none/")]).out;
    yearbook.fails(&["keep", &failed], 2, "no seed that could be kept");
    let id = try_out(&yearbook, &site);
    yearbook.ok(&["erase", &site.url("/"), "--reason", "private", "--yes"]);
    yearbook.fails(&["keep", &id], 2, "no seed that could be kept");
    let erased = yearbook.run(&["erase", &site.url("/p0"), "--copies", "--reason", "private", "--yes"]);
    assert!(erased.err.contains(&format!("{id}, and the erasure discards it")) && urls_in_tests(&yearbook).is_empty());
}
