//! Findings from crawl to crawl: they stay open until they are mended, accepted or closed by time.

use chrono::{TimeDelta, Utc};

use super::reports::verdict_of_a_crawl;
use super::site_of;
use crate::support::clock::Clock;
use crate::support::program::column;
use crate::support::{Reply, Site, Yearbook, links, prose};

pub(super) fn accept_all(yearbook: &Yearbook) {
    let ids = column(&yearbook.json(&["report"])["reasons"], "id");
    assert!(!ids.is_empty());
    ids.iter().for_each(|id| _ = yearbook.ok(&["accept", id, "--reason", "as intended"]));
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");
}

fn verdict(yearbook: &Yearbook) -> String {
    verdict_of_a_crawl(yearbook).0
}

fn crawling(sites: &[&Site]) -> Yearbook {
    let yearbook = Yearbook::with("retries = 0\nschedule = 'never'");
    yearbook.write("seeds/main.txt", sites.iter().map(|site| format!("{}\n", site.origin)).collect::<String>());
    assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()));
    yearbook
}

#[test]
fn a_dead_host_stays_open_until_it_is_accepted_and_the_acceptance_is_backed_up() {
    let (site, department) = (site_of(1, 3), site_of(2, 12));
    let yearbook = crawling(&[&site, &department]);
    department.set_down(true);
    let open = || {
        assert_eq!(verdict(&yearbook), "attention");
        let reasons = yearbook.json(&["report"])["reasons"].take();
        (column(&reasons, "id"), column(&reasons, "since"))
    };
    let first = open();
    std::thread::sleep(std::time::Duration::from_secs(1));
    (0..4).for_each(|_| assert_eq!(open(), first));
    assert!(yearbook.ok(&["report"]).contains(&format!("Finding {}, open since", first.0[0])));

    yearbook.fails(&["accept", "vanished-0", "--reason", "closed"], 2, "has a finding");
    yearbook.fails(&["accept", &first.0[0], "--reason", " "], 2, "a reason is needed");
    accept_all(&yearbook);
    yearbook.fails(&["accept", &first.0[0], "--reason", "again"], 0, "is not open");
    assert_eq!(yearbook.ok(&["audit"]).matches("as intended").count(), first.0.len());

    let (backup, restored) = (yearbook.path("backup").display().to_string(), Yearbook::new());
    yearbook.ok(&["backup", &backup]);
    restored.ok(&["restore", &backup]);
    assert_eq!(verdict(&restored), "good");
    let text = restored.ok(&["report"]);
    assert!(text.contains("as intended") && !text.contains("none of your hosts failed"), "{text}");

    // Neither a return with half of its pages nor a second death is covered.
    department.set_down(false);
    (0..6).for_each(|page| department.remove(&format!("/{page}")));
    assert!(verdict_of_a_crawl(&yearbook).1.contains("it had 13 pages"));
    accept_all(&yearbook);
    department.set_down(true);
    assert!(verdict_of_a_crawl(&yearbook).1.contains("it had 7 pages"));
}

#[test]
fn a_maintenance_notice_stays_open_until_the_pages_are_back() {
    let site = site_of(1, 12);
    let yearbook = crawling(&[&site]);
    for crawl in 0..4 {
        // Half of the site changes for real, and the notice carries a number that changes too.
        (0..6).for_each(|page| _ = site.page(&format!("/{page}"), prose(crawl * 100 + page)));
        (6..12).for_each(|page| _ = site.page(&format!("/{page}"), format!("Back soon. Ticket {crawl}{page}")));
        assert!(verdict_of_a_crawl(&yearbook).1.starts_with("Pages that all say the same"), "crawl {crawl}");
    }
    site.set_down(true);
    assert!(verdict_of_a_crawl(&yearbook).1.contains("could not check it"));
    site.set_down(false);
    assert!(verdict_of_a_crawl(&yearbook).1.starts_with("Pages that all say the same"));
    (6..12).for_each(|page| _ = site.page(&format!("/{page}"), prose(1000 + page)));
    assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()));
}

#[test]
fn an_acceptance_covers_no_worse_failure_and_a_5xx_is_no_capture() {
    let site = site_of(1, 60);
    let yearbook = crawling(&[&site]);
    let break_pages = |count| {
        (0..count).for_each(|page| _ = site.put(&format!("/{page}"), Reply::html("Fatal error").status(500)));
        verdict(&yearbook)
    };
    assert_eq!([6, 6].map(break_pages), ["attention", "attention"]);
    let report = yearbook.json(&["report"]);
    let count = |name: &str| report["totals"][name].as_u64().unwrap();
    assert!(count("failed") == 6 && count("captured") < 61 && count("unchanged") <= count("captured"), "{report}");
    assert_eq!(report["reasons"][0]["examples"][0], site.url("/0"));
    assert!(report["reasons"][0]["advice"].as_str().unwrap().contains("error log"));
    accept_all(&yearbook);
    assert_eq!([6, 7, 12].map(break_pages), ["good", "good", "attention"]);
}

#[test]
fn only_a_loss_by_404_closes_after_90_days() {
    for (status, later) in [(404, "good"), (403, "attention")] {
        let site = site_of(1, 12);
        let yearbook = crawling(&[&site]);
        (0..6).for_each(|page| _ = site.put(&format!("/{page}"), Reply::html("No").status(status)));
        let (start, clock) = (Utc::now(), Clock::new(&yearbook, Utc::now()));
        let _server = clock.serve(&yearbook);
        for day in [0, 1, 2, 3, 89] {
            clock.set(start + TimeDelta::days(day) + TimeDelta::minutes(1));
            assert_eq!(verdict(&yearbook), "attention", "day {day}");
        }
        clock.set(start + TimeDelta::days(91));
        assert_eq!(yearbook.json(&["report"])["verdict"], later, "without a crawl");
        assert_eq!([verdict(&yearbook), verdict(&yearbook)], [later; 2]);
        assert_eq!(yearbook.json(&["report"])["history"][2]["verdict"], "attention");
    }
}

#[test]
fn a_trap_is_no_loss_and_hides_none() {
    let site = site_of(1, 8);
    site.page("/0", links(["/agenda?week=1"])).route("/agenda*", |hit| {
        Reply::html(format!("Nothing planned {}", links([format!("?week={}", hit.numbers()[0] + 1)])))
    });
    let yearbook = crawling(&[&site]);
    (0..3).for_each(|_| assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into())));
    assert!(yearbook.findings("narrowed").is_empty());
    site.put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /\nAllow: /$"));
    assert!(verdict_of_a_crawl(&yearbook).1.starts_with("Hosts that have shrunk"));
}

#[test]
fn a_crawl_that_is_cut_short_mends_nothing() {
    let site = site_of(1, 12);
    let yearbook = crawling(&[&site]);
    (0..6).for_each(|page| site.remove(&format!("/{page}")));
    assert_eq!(verdict(&yearbook), "attention");
    yearbook.configure("max_urls = 3");
    let (_, reasons) = verdict_of_a_crawl(&yearbook);
    assert!(reasons.contains("it reached its max_urls") && reasons.contains("could not check it"), "{reasons}");
    yearbook.configure("");
    let (_, reasons) = verdict_of_a_crawl(&yearbook);
    assert!(reasons.starts_with("Hosts that have shrunk") && reasons.ends_with("now has 7."), "{reasons}");
}

#[test]
fn a_curator_accepts_a_finding_on_the_page_of_the_last_crawl() {
    let site = site_of(1, 12);
    let yearbook = crawling(&[&site]);
    (0..6).for_each(|page| site.remove(&format!("/{page}")));
    let [older, last] = [0, 1].map(|_| {
        yearbook.ok(&["crawl"]);
        format!("/crawls/{}", yearbook.json(&["report"])["id"].as_str().unwrap())
    });
    let curator = yearbook.curate();
    let ids = |path: &str| curator.get(path).all("name=\"finding\" value=\"([^\"]+)");
    assert!(ids(&older).is_empty());
    curator.get(&older).says(&["This is how it stood then"]);
    assert!(!curator.get(&last).says(&["open since", "close by itself on"]).all("href=\"(/web/[^\"]+)").is_empty());

    let id = ids(&last).remove(0);
    let accept = |reason| curator.send(&last, &[("action", "accept"), ("finding", &id), ("reason", reason)]);
    assert_eq!(accept(" ").status, 400);
    accept("The course has ended");
    curator.get(&last).says(&["Verdict: good", "Accepted by", "The course has ended"]);
    assert!(yearbook.ok(&["audit"]).contains(&id));
}

#[test]
fn an_open_finding_of_an_earlier_version_gets_an_id_and_stays_open() {
    let (site, department) = (site_of(1, 3), site_of(2, 3));
    let yearbook = crawling(&[&site, &department]);
    department.set_down(true);
    verdict(&yearbook);
    let ids = || column(&yearbook.json(&["report"])["reasons"], "id");
    let (before, path) = (ids(), yearbook.last_crawl().join("crawl.json"));
    let mut stored: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let findings = stored["findings"].as_array_mut().unwrap();
    findings.retain(|finding| finding["kind"] != "seed");
    for finding in findings {
        finding.as_object_mut().unwrap().retain(|key, _| !["id", "since", "baseline"].contains(&&**key));
    }
    std::fs::write(&path, stored.to_string()).unwrap();
    assert_eq!(ids(), before);
    assert_eq!((verdict(&yearbook), ids()), ("attention".into(), before));
}
