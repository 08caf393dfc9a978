//! A site on a date, what changed in it, and its feed.

use std::collections::{BTreeMap, BTreeSet};

use super::gone;
use crate::support::files::picture;
use crate::support::program::Server;
use crate::support::warcs::{archive_of, record, response};
use crate::support::{Reply, Yearbook, random};

/// Every capture that the tree leads to, from its root on.
fn walk(server: &Server, year: usize) -> BTreeSet<String> {
    let (mut found, mut seen, mut left) =
        (BTreeSet::new(), BTreeSet::new(), vec![format!("/site?url=campus.test&on={year}")]);
    while let Some(target) = left.pop() {
        let page = server.get(&target);
        found.extend(page.all(&format!("href=\"/web/{year}-asof/([^\"]*)")));
        left.extend(page.all("href=\"(/site\\?url=[^\"]*)").into_iter().filter(|link| seen.insert(link.clone())));
    }
    found
}

#[test]
fn the_tree_and_the_changes_agree_with_a_model() {
    let mut next = random(7);
    let mut paths: BTreeSet<String> =
        (0..130).flat_map(|number| [format!("flat/{number}"), format!("deep/{number}/x")]).collect();
    for _ in 0..150 {
        let segments: Vec<&str> =
            (0..=next() % 3).map(|_| ["a", "a-b", "a.html", "B", "%CF%83"][next() as usize % 5]).collect();
        let query = if next().is_multiple_of(3) { format!("?p={}/{}", next() % 9, next() % 2) } else { String::new() };
        paths.insert(segments.join("/") + &query);
    }
    // For each year, the text that each path was last seen with, and when.
    let (yearbook, mut stood) = (Yearbook::with("[storage]\nshard_size = '20kB'"), vec![BTreeMap::new()]);
    for year in 2019..2023 {
        let (mut now, mut records) = (stood[stood.len() - 1].clone(), Vec::new());
        for url in paths.iter().map(|path| format!("http://campus.test/{path}")) {
            let reply = match next() % 12 {
                0 => continue,
                1 => Reply::html("busy").status(503),
                2 => now.remove(&url).map_or(gone(), |_| Reply::redirect("/elsewhere")),
                choice => {
                    now.insert(url.clone(), (choice / 8, year));
                    Reply::html(format!("<p id={year}>text {}", choice / 8))
                }
            };
            records.push(response(&url, &format!("{year}-06-01"), &reply));
        }
        yearbook.import(&records);
        stood.push(now);
    }
    let server = yearbook.serve(&[]);
    for (year, pages) in (2018..).zip(&stood).step_by(2) {
        assert_eq!(walk(&server, year), pages.keys().cloned().collect(), "{year}");
        for (url, (_, captured)) in pages.iter().step_by(10) {
            server.get(&format!("/web/{year}-asof/{url}")).says(&[&format!("Captured 1 June {captured}")]);
        }
    }
    for (from, to, folder) in [(0, 1, ""), (1, 4, ""), (2, 3, "a/"), (3, 4, "flat/")] {
        let within = |url: &&String| {
            url.strip_prefix(&format!("http://campus.test/{}", folder.trim_end_matches('/')))
                .is_some_and(|rest| folder.is_empty() || rest.is_empty() || rest.starts_with(['/', '?']))
        };
        let text = |year: usize, url: &String| stood[year].get(url).map(|(text, _)| text);
        let urls: BTreeSet<&String> = stood[from]
            .keys()
            .chain(stood[to].keys())
            .filter(within)
            .filter(|url| text(from, url) != text(to, url))
            .collect();
        for (kind, sides) in [("changed", [true, true]), ("added", [false, true]), ("removed", [true, false])] {
            let expected: BTreeSet<String> = urls
                .iter()
                .filter(|url| [from, to].map(|year| text(year, url).is_some()) == sides)
                .map(|url| url.to_string())
                .collect();
            let target = format!("/changes?url=campus.test/{folder}&from={}&to={}&kind={kind}", 2018 + from, 2018 + to);
            let listed = (1..=4)
                .flat_map(|page| server.get(&format!("{target}&page={page}")).all("href=\"/history\\?([^\"]*)"))
                .filter_map(|query| Some(url::form_urlencoded::parse(query.as_bytes()).next()?.1.into_owned()));
            assert_eq!(listed.collect::<BTreeSet<_>>(), expected, "{target}");
            server.get(&target).says(&[&format!("{} {kind}", expected.len())]);
        }
    }
}

#[test]
fn the_feed_has_the_latest_changes_first_and_files_come_only_on_request() {
    let yearbook = archive_of(&[
        ("news/a", "2019-01-01", Reply::html("<title>A &amp; \u{ffff}</title>one")),
        ("news/a", "2020-01-01", Reply::html("<title>A &amp; \u{ffff}</title>two")),
        ("news/a", "2020-06-01", Reply::html("<title>A &amp; \u{ffff}</title><p>two")),
        ("news/b", "2019-02-01", Reply::html("<title>B</title>")),
        ("news/b", "2021-01-01", gone()),
        ("news/c.bmp", "2022-01-01", picture(70, 1)),
        ("newsletter", "2022-01-01", Reply::html("<title>Letter</title>")),
    ]);
    let server = yearbook.serve(&[]);
    let feed = server.get("/changes.atom?url=campus.test/news");
    assert_eq!(feed.header("content-type"), Some("application/atom+xml; charset=utf-8"));
    assert_eq!(
        feed.all("<title>(\\w+: [^<]*)"),
        ["Removed: B", "Changed: A & \u{fffd}", "Added: B", "Added: A & \u{fffd}"]
    );
    assert_eq!(feed.all("<updated>([^<]*)")[0], "2021-01-01T12:00:00Z");
    let link = &feed.all("<link href=\"([^\"]*)")[1];
    assert!(server.get(link.strip_prefix(&server.origin).unwrap()).text().contains("<del>one</del> <ins>two</ins>"));
    server.get("/changes.atom?url=campus.test/news&all=1").says(&["Added: c.bmp"]);
    server.get("/site?url=campus.test/news").says(&["!c.bmp"]);
    server.get("/site?url=campus.test/news&all=1").says(&["c.bmp"]);
    server.get("/changes?url=campus.test&from=2020&to=2020").says(&["1 changed 0 added 0 removed"]);
}

#[test]
fn without_dates_the_changes_are_those_of_the_last_crawl() {
    let yearbook = Yearbook::new();
    let server = yearbook.serve(&[]);
    let crawl = |time: &str, pages: &[(u32, &str)]| {
        let record = |&(number, text): &(u32, &str)| {
            let (url, date) = (format!("http://campus.test/{number}"), format!("{time}:0{number}Z"));
            record("response", &url, &date, "", &Reply::html(text).to_bytes())
        };
        yearbook.import(&pages.iter().map(record).collect::<Vec<_>>());
        server.get("/changes?url=campus.test")
    };
    crawl("2019-01-01T02:00", &[(1, "a"), (2, "b"), (3, "c")]).says(&["0 changed 3 added"]);
    crawl("2019-02-01T02:00", &[(0, "new"), (1, "a"), (2, "B"), (3, "c")]).says(&["1 changed 1 added"]);
    crawl("2019-02-01T02:05", &[(0, "new"), (1, "A"), (2, "B"), (3, "C")]).says(&["2 changed 0 added"]);
}

#[test]
fn what_is_hidden_or_not_public_is_on_no_page() {
    let pages = |path| {
        [
            (path, "2019-01-01", Reply::html("<title>Secret</title>one")),
            (path, "2020-01-01", Reply::html("<title>Secret</title>two")),
        ]
    };
    let open = [("open", "2019-01-01", Reply::html("open"))];
    let yearbook = archive_of(&[&pages("covert/deep/page")[..], &pages(""), &open].concat());
    let shows_any = || {
        let server = yearbook.serve(&[]);
        let lists = [
            "/",
            "/site",
            "/site?url=campus.test",
            "/changes?url=campus.test&from=2018",
            "/changes.atom?url=campus.test",
        ];
        let singles =
            ["history", "compare", "evidence", "evidence.wacz"].map(|page| format!("/{page}?url=campus.test/"));
        let others = ["/compare?url=campus.test/open&with=campus.test/", "/last/campus.test/"];
        let answers =
            lists.into_iter().chain(singles.iter().map(String::as_str)).chain(others).map(|target| server.get(target));
        answers
            .map(|answer| {
                answer.url.contains("/web/2") || ["Secret", "covert"].iter().any(|sign| answer.text().contains(sign))
            })
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(shows_any(), [true].into());
    yearbook.configure("[access]\nreaders = 'anyone'");
    assert_eq!(shows_any(), [false].into());
    yearbook.configure("");
    for urls in ["campus.test/", "campus.test/covert/*"] {
        yearbook.ok(&["hide", urls, "--reason", "asked"]);
    }
    assert_eq!(shows_any(), [false].into());
}
