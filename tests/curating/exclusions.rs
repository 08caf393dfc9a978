//! What an exclusion does to the queue and the verdict, and what a removed collection leaves.

use crate::support::{Reply, Site, Yearbook, links, prose, until};

#[test]
fn a_file_name_or_a_path_is_excluded_on_any_host() {
    let site = Site::new();
    let skipped = ["/calendar.php", "/a/Calendar.PHP?m=1", "/a/events.pl?x=1", "/tmp/a", "/b/print.aspx"];
    let kept = ["/my-calendar.php", "/a/tmp/b", "/find?q=/calendar.php"];
    site.page("/", links(skipped.iter().chain(&kept)));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    let curator = yearbook.curate();
    let exclude = |pattern| curator.send("/collections/main", &[("action", "exclude"), ("pattern", pattern)]);
    for pattern in ["calendar.php", "events.pl", "/tmp/"] {
        exclude(pattern).says(&["The pattern is excluded.", "!matches no URL"]);
    }
    exclude("wwww.campus.test/news").says(&["it matches no URL that the last crawl found"]);
    yearbook.write("seeds/main.txt", format!("{}\n-print.aspx\n", site.origin));
    site.forget_hits();
    yearbook.ok(&["crawl"]);
    assert_eq!(skipped.map(|target| site.times_asked(target)), [0; 5]);
    assert_eq!(kept.map(|target| site.times_asked(target)), [1; 3]);
}

#[test]
fn an_exclusion_leaves_the_queue_at_once_and_lifting_it_brings_the_urls_back() {
    let site = Site::new();
    site.page("/", links((0..50).map(|number| format!("/cal/{number}"))) + &links(["/news"]))
        .put("/cal/*", Reply::html("slow").after(60_000));
    let yearbook = Yearbook::with("idle_timeout = '5m'");
    yearbook.write("seeds/main.txt", &site.origin);
    let curator = yearbook.curate();
    until("it is under way", || site.times_asked_under("/cal/") > 0);
    yearbook.ok(&["pause"]);
    let counts = || {
        let totals = yearbook.json(&["status"])["collections"][0]["running"]["totals"].clone();
        assert_eq!(yearbook.json(&["report"])["hosts"][0]["queued"], totals["queued"]);
        ["queued", "left"].map(|name| totals[name].as_u64().unwrap())
    };
    curator.send("/collections/main", &[("action", "exclude"), ("pattern", &site.url("/cal/"))]);
    let [queued, skipped] = counts();
    assert!(queued <= 3 && skipped == 50, "{queued} {skipped}");
    curator.send("/collections/main", &[("action", "include"), ("excluded", &site.url("/cal/"))]);
    assert_eq!(counts(), [queued + 50, 0]);
}

#[test]
fn an_excluded_seed_needs_no_attention_while_it_is_excluded() {
    let (site, closed, yearbook) = (Site::new(), Site::on(2), Yearbook::with("retries = 0"));
    site.page("/", "home");
    closed.page("/", links(["/a", "/b"])).page("/a", prose(1)).page("/b", prose(2));
    yearbook.ok(&["crawl", &site.origin, &closed.origin]);
    closed.set_down(true);
    yearbook.ok(&["crawl"]);
    let (curator, verdict) = (yearbook.curate(), || yearbook.json(&["report"])["verdict"].clone());
    let send =
        |action, field, pattern: &str| curator.send("/collections/main", &[("action", action), (field, pattern)]);
    assert_eq!(verdict(), "attention");
    send("exclude", "pattern", &closed.url("/a"));
    assert_eq!(verdict(), "attention");
    send("exclude", "pattern", &closed.origin);
    assert_eq!(verdict(), "good", "{}", yearbook.ok(&["report"]));
    assert!(!yearbook.ok(&["status"]).contains("was not captured"));
    send("include", "excluded", &closed.origin);
    assert_eq!(verdict(), "attention");
    assert!(yearbook.ok(&["status"]).contains("was not captured"));
    send("exclude", "pattern", &closed.origin);
    yearbook.ok(&["crawl"]);
    assert_eq!(verdict(), "good", "{}", yearbook.ok(&["report"]));
    yearbook.ok(&["crawl"]);
    assert!(yearbook.ok(&["report"]).contains("Every seed that is not excluded was captured"));

    // A collection that captures nothing is not good.
    send("exclude", "pattern", &site.origin);
    yearbook.fails(&["crawl"], 1, "it is excluded by");
}

#[test]
fn a_new_collection_inherits_nothing_from_a_removed_one_of_its_name() {
    let (old, new) = (Site::new(), Site::on(2));
    old.page("/", links(["/a"])).page("/a", prose(1));
    new.page("/", links(["/print"])).page("/print", prose(2));
    let own = "# about the above\n[collection.news]\nschedule = '30 4 29 2 *'\nexclude = ['regex:print']\n[collection.other]\nretries = 1";
    for is_by_hand in [false, true] {
        let yearbook = Yearbook::with(own);
        yearbook.ok(&["crawl", "--collection", "news", &old.origin, &old.url("/absent")]);
        let (first, curator) = (yearbook.json(&["report"]), yearbook.curate());
        if is_by_hand {
            // As an earlier version removed it.
            let list = yearbook.data.join("seeds/news.txt");
            std::fs::rename(&list, list.with_added_extension(format!("removed-{}", first["ended"].as_str().unwrap())))
                .unwrap();
        } else {
            curator.send("/collections/news", &[("action", "remove")]);
            assert!(!yearbook.ok(&["status"]).contains("news"));
        }
        let add = [("action", &b"add"[..]), ("collection", b"news"), ("addresses", new.origin.as_bytes())];
        curator.upload("/collections", &add).says(&["!29 February", "!regex:print", "!Needs attention"]);
        yearbook.ok(&["crawl", "--collection", "news"]);

        let report = yearbook.json(&["report"]);
        assert_eq!((&report["verdict"], &report["pages"]["new"]), (&"good".into(), &2.into()));
        assert!(report["history"].as_array().unwrap().iter().all(|past| past["id"] != first["id"]));
        curator.get(&format!("/crawls/{}", first["id"].as_str().unwrap())).says(&["collection was removed", "!Accept"]);
        let settings = yearbook.read("yearbook.toml");
        assert!(
            settings.contains("# about the above") && settings.contains("retries = 1") && !settings.contains("news")
        );
        let saved = yearbook.files().into_iter().find(|path| path.to_string_lossy().contains("news.toml.removed"));
        assert!(
            std::fs::read_to_string(saved.unwrap()).unwrap().starts_with("[collection.news]\nschedule = '30 4 29 2 *'")
        );
    }
}
