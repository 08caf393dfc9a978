//! Watching and controlling crawls, capturing pages, and fetching what a page lacks.

use crate::support::files::picture;
use crate::support::session::Curator;
use crate::support::{Reply, Site, Yearbook, links, prose, until};

fn path_of(curator: &Curator, url: &str) -> String {
    url.strip_prefix(&curator.server.origin).unwrap().into()
}

#[test]
fn a_crawl_is_started_watched_paused_narrowed_and_cancelled() {
    let site = Site::new();
    let paths: Vec<String> =
        ["slow", "more"].iter().flat_map(|folder| (0..300).map(move |number| format!("/{folder}/{number}"))).collect();
    site.page("/", links(["/broken", "/covert"]) + &links(&paths))
        .page("/covert", "covert")
        .put("/broken", Reply::html("no").status(403));
    for (path, seed) in paths.iter().zip(0..) {
        site.put(path, Reply::html(prose(seed)).after(100));
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["hide", &site.url("/covert"), "--reason", "asked"]);
    let curator = yearbook.curate();
    let started = curator.upload(
        "/collections",
        &[("action", b"add-and-start"), ("collection", b"main"), ("addresses", site.origin.as_bytes())],
    );
    let crawl = &path_of(&curator, &started.url);
    let (page, steer) = (|| curator.get(crawl), |action| curator.send(crawl, &[("action", action)]));
    until("its end is foreseen", || {
        page().words().contains("Expected to end in") && page().words().contains("/broken Found on")
    });
    page().says(&["Running", "1 host", "Failed 403", "!robots.txt Failed"]);
    curator.get("/crawls").says(&["Running", "!Past crawls"]);

    steer("pause").says(&["Paused", "Resume"]);
    yearbook.ok(&["pause"]);
    let asked = site.times_asked_under("/slow/");
    curator
        .send(crawl, &[("action", "exclude"), ("pattern", &site.url("/slow/"))])
        .says(&["The pattern is excluded", "Paused"]);
    steer("resume").says(&["Running"]);
    until("it goes on elsewhere", || site.times_asked_under("/more/") > 1);
    assert_eq!(site.times_asked_under("/slow/"), asked);
    steer("cancel").says(&["Cancelled", "Excluded", "not reached"]);
    steer("resume").says(&["this crawl has ended meanwhile"]);
    curator.get("/crawls").says(&["No crawl is running", "Past crawls", "Cancelled"]);
    curator.get("/audit").says(&["start crawl main", "pause 2", "exclude main", "cancel 2"]);

    let (mut lines, mut next) = (Vec::new(), vec![format!("{crawl}/log")]);
    while let Some(target) = next.pop() {
        let page = curator.get(&target);
        lines.extend(page.says(&["!covert"]).all("(<span class=\"badge)"));
        next = page.all("href=\"([^\"]*)\" rel=\"next\"");
    }
    assert_eq!(
        lines.len() + 1,
        std::fs::read_to_string(yearbook.last_crawl().join("crawl.log")).unwrap().lines().count()
    );
    curator.get(&format!("{crawl}/log?only=left&q=SLOW/299")).says(&["/slow/299 it is excluded by", "!/slow/298"]);
    assert_eq!(curator.get("/crawls/..%2Fseeds/log").status, 404);
}

#[test]
fn a_host_that_is_down_says_why_while_the_crawl_waits_for_it() {
    let (site, down) = (Site::new(), Site::on(2));
    site.page("/", "home");
    down.put("/robots.txt", Reply::html("busy").status(500).after(500));
    let yearbook = Yearbook::with("retry_delay = '1h'");
    let curator = yearbook.curate();
    let seeds = format!("{}\n{}", site.origin, down.origin);
    let started = curator.upload(
        "/collections",
        &[("action", b"add-and-start"), ("collection", b"main"), ("addresses", seeds.as_bytes())],
    );
    until("the reason shows", || {
        curator.get(&path_of(&curator, &started.url)).words().contains("127.0.0.2 Down robots.txt")
    });
}

#[test]
fn a_page_is_captured_now_and_what_it_lacks_is_fetched_with_no_more_rights_than_its_own() {
    let (site, neighbour) = (Site::new(), Site::on(2));
    site.page("/fees", "<title>Fees</title><img src=/late.bmp><a href=/other>other</a>");
    let yearbook = Yearbook::new();
    let curator = yearbook.curate();
    curator.send("/capture", &[("urls", "two words")]).says(&["line 1", "two words"]);
    let capture = path_of(&curator, &curator.send("/capture", &[("urls", &site.url("/fees"))]).url);
    until("it is captured", || curator.get(&capture).words().contains("Good"));
    assert!(site.times_asked("/other") == 0 && !yearbook.data.join("seeds/main.txt").exists());

    site.put("/late.bmp", picture(70, 1)).put("/by-script.bmp", picture(70, 2)).forget_hits();
    let fetch = |page: &str, reported: &[String]| {
        let resources = reported.iter().map(|url| ("resource", url.as_str()));
        curator.send(
            "/capture/missing",
            &[("page", page), ("time", "9999")].into_iter().chain(resources).collect::<Vec<_>>(),
        )
    };
    let back = fetch(&site.url("/fees"), &[site.url("/by-script.bmp"), site.url("/fees")]);
    assert!(back.url.contains("/web/2") && back.url.ends_with("/fees"), "{}", back.url);
    assert_eq!(["/late.bmp", "/by-script.bmp", "/fees"].map(|path| site.times_asked(path)), [1, 1, 0]);
    assert_eq!(curator.server.get(&format!("/web/2000im_/{}", site.url("/late.bmp"))).status, 200);

    yearbook.write("seeds/a.txt", format!("+{}", site.url("/fees")));
    yearbook.write("seeds/b.txt", format!("+{}\n-{}", site.origin, site.url("/private.bmp")));
    fetch(&site.url("/fees"), &[site.url("/private.bmp")]).says(&["it is excluded by"]);

    // An archived script can report anything.
    fetch(&site.url("/fees"), &[neighbour.url("/admin"), site.url("/account?action=delete")]).says(&[
        "is not a public address",
        "could change something",
        "Back to the page",
    ]);
    fetch(&neighbour.url("/"), &[neighbour.url("/admin")]).says(&["that page is not in the archive"]);
    assert_eq!((neighbour.hits().len(), site.times_asked_under("/account")), (0, 0));
}
