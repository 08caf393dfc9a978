//! Verdicts, and how a crawl compares with those before it.

use serde_json::json;

use super::findings::accept_all;
use super::site_of;
use crate::support::program::column;
use crate::support::{Reply, Site, Yearbook, links, prose};

pub(super) fn verdict_of_a_crawl(yearbook: &Yearbook) -> (String, String) {
    yearbook.run(&["crawl"]);
    let report = yearbook.json(&["report"]);
    (report["verdict"].as_str().unwrap().into(), column(&report["reasons"], "what").join(" "))
}

#[test]
fn a_crawl_that_ends_in_good_order_with_pages_missing_is_not_good() {
    type Harm = fn(&Site, &str);
    let harms: [(Harm, &str); 9] = [
        (
            |site, path| {
                _ = site.page(
                    path,
                    format!(
                        "The request for {path} was rejected. Support ID: a{}f",
                        path.len() * 7 + path.as_bytes()[1] as usize
                    ),
                )
            },
            "Pages that all say the same: 127.0.0.1",
        ),
        (
            |site, path| {
                _ = site
                    .put(path, Reply::redirect(&format!("/sorry{path}")))
                    .page(&format!("/sorry{path}"), "We regret this.")
            },
            "6 of its 13 pages were gone, and 6 others had come",
        ),
        (|site, path| _ = site.put(path, Reply::html("Forbidden").status(403)), "(6 URLs): it answers 403"),
        (|site, path| _ = site.put(path, Reply::html("Slow down").status(429)), "(6 URLs): it answers 429"),
        (|site, path| site.remove(path), "Hosts that have shrunk: 127.0.0.1: it had 13 pages on"),
        (|site, path| _ = site.put(path, Reply::html("Forbidden").status(403)), "and now has 7"),
        (|site, path| _ = site.put(path, Reply::redirect("/")), "and now has 7"),
        (
            |site, path| _ = site.page(path, format!("<!-- {path} --><h1>Checking your browser</h1>")),
            "Pages that all say the same: 127.0.0.1",
        ),
        (
            |site, _| _ = site.put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /\nAllow: /$")),
            "and now has 1",
        ),
    ];
    for (harm, says) in harms {
        let (site, yearbook) = (site_of(1, 12), Yearbook::with("retries = 0"));
        yearbook.write("seeds/main.txt", &site.origin);
        assert_eq!(verdict_of_a_crawl(&yearbook), ("good".into(), "".into()));
        (0..6).for_each(|page| harm(&site, &format!("/{page}")));
        let (verdict, reasons) = verdict_of_a_crawl(&yearbook);
        assert!(verdict == "attention" && reasons.contains(says), "{verdict}: {reasons}");
    }
}

#[test]
fn a_slow_loss_is_seen_and_what_the_curator_excludes_is_no_loss() {
    let (site, other, yearbook) = (site_of(1, 30), site_of(2, 3), Yearbook::new());
    yearbook.write("seeds/main.txt", format!("{}\n{}", site.origin, other.origin));
    let lose = |pages: std::ops::Range<u32>| {
        pages.for_each(|page| site.remove(&format!("/{page}")));
        verdict_of_a_crawl(&yearbook).0
    };
    assert_eq!(
        [lose(0..0), lose(0..4), lose(4..8), lose(0..0), lose(0..0), lose(0..0)],
        ["good", "good", "attention", "attention", "attention", "attention"]
    );
    accept_all(&yearbook);
    assert_eq!(lose(0..0), "good");

    // Captures are dated to the second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    yearbook.write("seeds/main.txt", format!("{}\n-{}", site.origin, site.url("/1*")));
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
    assert_eq!(column(&json!(yearbook.findings("narrowed")), "subject"), ["127.0.0.1", "127.0.0.2"]);
    assert_eq!([lose(0..0), lose(20..25)], ["good", "attention"]);
}

#[test]
fn what_was_always_excluded_hides_no_loss() {
    let (site, yearbook) = (site_of(1, 12), Yearbook::new());
    site.page("/11", links((0..60).map(|day| format!("/calendar/{day}"))));
    yearbook.write("seeds/main.txt", format!("{}\n-{}", site.origin, site.url("/calendar/")));
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
    (0..8).for_each(|page| site.remove(&format!("/{page}")));
    assert!(verdict_of_a_crawl(&yearbook).1.starts_with("Hosts that have shrunk"));
}

#[test]
fn pictures_that_are_newly_kept_from_the_crawler_stay_open_until_they_are_back() {
    let (site, yearbook) = (site_of(1, 3), Yearbook::new());
    site.page("/0", (0..8).map(|picture| format!("<img src=/art/{picture}>")).collect::<String>());
    (0..8).for_each(|picture| _ = site.put(&format!("/art/{picture}"), Reply::new("image/png", [picture; 9].to_vec())));
    yearbook.write("seeds/main.txt", &site.origin);
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
    site.put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /art/"));
    let (_, reasons) = verdict_of_a_crawl(&yearbook);
    assert!(reasons.contains("(8 URLs): pages need"), "{reasons}");
    assert_eq!(verdict_of_a_crawl(&yearbook).1, reasons);
    site.remove("/robots.txt");
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
}

#[test]
fn replaced_pages_stay_open_and_accepting_them_hides_no_later_loss() {
    let (site, yearbook) = (site_of(1, 20), Yearbook::new());
    yearbook.write("seeds/main.txt", &site.origin);
    let replace = |pages: std::ops::Range<u64>| {
        for page in pages {
            site.put(&format!("/{page}"), Reply::redirect(&format!("/{}", page + 20)));
            site.page(&format!("/{}", page + 20), prose(page + 7000));
        }
        verdict_of_a_crawl(&yearbook).0
    };
    assert_eq!([0..0, 0..6, 0..0].map(&replace), ["good", "attention", "attention"]);
    accept_all(&yearbook);
    assert_eq!([6..12, 0..0].map(&replace), ["attention", "attention"]);
    accept_all(&yearbook);
    assert_eq!(replace(0..0), "good");
}

#[test]
fn an_ordinary_month_is_good() {
    let (site, dead, yearbook) = (site_of(1, 40), site_of(2, 0), Yearbook::with("retries = 0"));
    yearbook.write("seeds/main.txt", format!("{}\n+{}", site.origin, dead.origin));
    yearbook.configure("retries = 0\nallow_networks = ['127.0.0.0/24']");
    dead.set_down(true);
    site.page("/0", links([&dead.origin])).put("/1", Reply::html("Oops").status(500));
    (2..8).for_each(|page| _ = site.put(&format!("/{page}"), Reply::html("Staff only").status(403)));
    let month = |month: u32| {
        (8..22).for_each(|page| _ = site.page(&format!("/{page}"), format!("Room {page} has {month} seats")));
        verdict_of_a_crawl(&yearbook)
    };
    let (_, reasons) = month(1);
    assert!(reasons.starts_with(&format!("Failures: {}: ", dead.origin)), "{reasons}");
    accept_all(&yearbook);
    assert_eq!(month(2), ("good".into(), "".into()));
    for page in 22..40 {
        site.put(&format!("/{page}"), Reply::redirect(&format!("/moved/{page}")));
        site.page(&format!("/moved/{page}"), prose(1000 + page));
    }
    assert_eq!(month(3), ("good".into(), "".into()));
}

#[test]
fn a_host_that_no_seed_names_can_vanish_and_another_be_new() {
    let (site, old, new, yearbook) = (Site::new(), site_of(2, 3), site_of(3, 2), Yearbook::with("retries = 0"));
    site.page("/", links([&old.origin]));
    yearbook.write("seeds/main.txt", format!("{}\n+{}\n+{}", site.origin, old.origin, new.origin));
    yearbook.configure("retries = 0\nallow_networks = ['127.0.0.0/24']");
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "good");
    site.page("/", links([&new.origin]));
    old.set_down(true);
    let (verdict, reasons) = verdict_of_a_crawl(&yearbook);
    assert!(
        verdict == "attention" && reasons.starts_with("Hosts that have vanished: 127.0.0.2: it had 4 pages"),
        "{reasons}"
    );
    assert_eq!(column(&json!(yearbook.findings("new_host")), "subject"), ["127.0.0.3"]);
    site.set_down(true);
    assert_eq!(verdict_of_a_crawl(&yearbook).0, "failed");
}

#[test]
fn the_report_counts_pages_bytes_and_links_as_text_json_and_a_page() {
    let (site, yearbook) = (site_of(1, 20), Yearbook::with("schedule = '@monthly'"));
    yearbook.ok(&["crawl", &site.origin]);
    let carrier = |seed| format!("{}<a href=/gone>gone</a><img src=/lost.png><a href=/new>new</a>", prose(seed));
    site.page("/0", carrier(1))
        .page("/1", carrier(2))
        .page("/new", prose(3))
        .page("/2", format!("<p class=new>{}", prose(1002)))
        .remove("/3");
    yearbook.ok(&["crawl"]);

    let report = yearbook.json(&["report"]);
    assert_eq!(report["pages"], json!({ "new": 1, "changed": 2, "template_only": 0, "unchanged": 18, "removed": 1 }));
    assert_eq!(report["totals"]["new_bytes"], carrier(1).len() * 2 + 2 * 120 + 13);
    assert_eq!(
        (&report["verdict"], &report["broken_links"], &report["missing_embeds"]),
        (&json!("good"), &json!(2), &json!(1))
    );
    let broken = &yearbook.findings("broken_link")[0];
    assert_eq!(
        (&broken["subject"], &broken["examples"], &broken["is_new"]),
        (&json!(site.url("/gone")), &json!([site.url("/0"), site.url("/1")]), &json!(true))
    );
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["advice"] != ""));
    let (a_year, stored) =
        (report["disk"]["bytes_a_year"].as_u64().unwrap(), report["totals"]["stored_bytes"].as_u64().unwrap());
    let log = yearbook.data.join("crawls").join(report["id"].as_str().unwrap()).join("crawl.log");
    let stored = stored + log.metadata().unwrap().len();
    assert!(a_year >= 12 * stored && report["history"].as_array().unwrap().len() == 2, "{report}");

    // With room for half a year.
    let free = report["disk"]["free_bytes"].as_u64().unwrap();
    yearbook.configure(&format!(
        "schedule = '* * * * *'\nmin_free = '{}B'",
        free - (a_year / 12 * 525_960 / 2).min(free / 2)
    ));
    assert!(yearbook.ok(&["report"]).contains("the disk will be full on about"));
    yearbook.configure("");

    let curator = yearbook.curate();
    let crawl = format!("/crawls/{}", report["id"].as_str().unwrap());
    let page = curator.get(&crawl);
    page.says(&[
        "Verdict: good",
        "1 new 2 changed 18 unchanged 1 removed",
        "Pages in each crawl",
        "Broken links",
        "2 pages",
        "lost.png",
        "What to do",
    ]);
    assert_eq!(page.all("<rect class=\"(\\w+)").len(), 2 * 2 * 3);
    let text = curator.get(&format!("{crawl}/report.txt")).text();
    assert!(
        text.starts_with("verdict: good\n")
            && text.contains("Pages: 21 (1 new, 2 changed, 18 unchanged), and 1 removed. The previous crawl had 21."),
        "{text}"
    );
    yearbook.ok(&["hide", &site.url("/1"), "--reason", "asked"]);
    let json: serde_json::Value = serde_json::from_slice(&curator.get(&format!("{crawl}/report.json")).body).unwrap();
    assert!(json["pages"] == report["pages"] && !json.to_string().contains(&format!("\"{}\"", site.url("/1"))));
}
