//! Shards that are built in other data folders, and attached.

use std::fs;

use crate::support::warcs::{flip_a_bit, record, response};
use crate::support::{Reply, Site, Yearbook, links, prose};

const SMALL: &str = "[storage]\nshard_size = '20kB'\nwarc_size = '8kB'";

fn folder(yearbook: &Yearbook) -> &str {
    yearbook.data.to_str().unwrap()
}

/// Four crawls, in which pages change, change back, go, and repeat each other. Gives the URLs too.
fn crawled() -> (Yearbook, Vec<String>) {
    let (site, yearbook) = (Site::new(), Yearbook::with(SMALL));
    site.page("/", links((0..12).map(|page| format!("/{page}"))));
    for crawl in 0..4 {
        for page in 0..12 {
            let edition = if page % 3 == 0 { crawl % 2 } else { 0 };
            let text = format!(
                "<title>Page</title>{} {} <a href=http://far.test/>far</a>",
                ["amber", "beryl"][edition],
                prose(page as u64 % 10)
            );
            site.put(&format!("/{page}"), Reply::html(text).status(if page == 5 && crawl == 2 { 404 } else { 200 }));
        }
        yearbook.ok(&["crawl", &site.origin]);
        std::thread::sleep(std::time::Duration::from_millis(1100));
    }
    (yearbook, (0..12).map(|page| site.url(&format!("/{page}"))).collect())
}

/// Each half has every other file, so that revisits and their originals are apart.
fn halves(whole: &Yearbook) -> [Yearbook; 2] {
    let halves = [(); 2].map(|()| Yearbook::with(SMALL));
    for (warc, half) in whole.warcs().iter().zip(halves.iter().cycle()) {
        half.write(&format!("warcs/{}", warc.file_name().unwrap().display()), fs::read(warc).unwrap());
    }
    halves.iter().for_each(|half| _ = half.ok(&["rebuild"]));
    halves
}

fn answers(yearbook: &Yearbook, urls: &[String]) -> Vec<String> {
    let searches = [&["amber"][..], &["beryl", "--added"], &["amber", "--removed"], &["page"]];
    let status = yearbook.json(&["status"]);
    let mut answers = vec![format!("{} {}", status["captures"], status["versions"])];
    answers.extend(searches.map(|words| yearbook.json(&[&["search"], words].concat()).to_string()));
    answers.extend(["cdxj", "csv", "links"].map(|format| yearbook.ok(&["export", "--format", format, "-o", "-"])));
    answers.extend(urls.iter().map(|url| yearbook.ok(&["get", url])));
    answers
}

#[test]
fn two_halves_indexed_apart_and_attached_answer_as_the_whole_does() {
    let (whole, urls) = crawled();
    let (expected, [a, b]) = (answers(&whole, &urls), halves(&whole));
    assert!(whole.warcs().len() > 3 && a.json(&["status"])["versions"] != whole.json(&["status"])["versions"]);
    for order in [[&a, &b], [&b, &a]] {
        let joined = Yearbook::new();
        joined.ok(&["import", "--shards", folder(order[0])]);
        let _server = joined.serve(&[]);
        joined.ok(&["import", "--shards", folder(order[1])]);
        assert_eq!(answers(&joined, &urls), expected);
        assert!(joined.ok(&["import", "--shards", folder(&a), folder(&whole)]).matches(": 0 captures").count() == 2);
        joined.ok(&["verify"]);
    }

    // A share that overlaps what is there, and a rebuild that finds an index or none.
    b.ok(&["import", "--shards", folder(&whole)]);
    assert_eq!(answers(&b, &urls), expected);
    for _ in 0..2 {
        whole.fails(&["rebuild", "--shards", folder(&a), folder(&b)], 0, "took the shards of");
        assert_eq!(answers(&whole, &urls), expected);
        fs::remove_dir_all(whole.data.join("index")).unwrap();
    }
}

#[test]
fn a_304_means_the_capture_before_it_in_the_joined_history() {
    let (url, [own, share]) = ("http://campus.test/", [(); 2].map(|()| Yearbook::new()));
    let profile = "WARC-Profile: http://netpreserve.org/warc/1.0/revisits/server-not-modified\r\n";
    share.import(&[
        response(url, "2010-06-01", &Reply::html("amber")),
        record("revisit", url, "2012-06-01T00:00:00Z", profile, b""),
    ]);
    own.import(&[response(url, "2011-06-01", &Reply::html("beryl"))]);
    own.ok(&["import", "--shards", folder(&share)]);
    assert_eq!((own.ok(&["get", url]), own.found(&["amber", "--from", "2012"])), ("beryl".into(), vec![]));
}

#[test]
fn the_takedowns_of_both_sides_hold() {
    let [own, share] = [(); 2].map(|()| Yearbook::new());
    share.import(&["erased", "hidden", "open"].map(|name| {
        response(&format!("http://campus.test/{name}"), "2019-06-01", &Reply::html(format!("amber {name}")))
    }));
    own.import(&[response("http://own.test/", "2019-06-01", &Reply::html("beryl"))]);
    share.ok(&["erase", "own.test/*", "--reason", "not its share", "--yes"]);
    own.ok(&["erase", "campus.test/erased", "--reason", "asked", "--yes"]);
    share.ok(&["hide", "campus.test/hidden", "--reason", "asked"]);
    for _ in 0..2 {
        own.ok(&["import", "--shards", folder(&share)]);
        assert_eq!(own.found(&["amber"]), ["http://campus.test/open"]);
        assert!(own.captures_of("http://campus.test/erased").is_empty() && own.warcs().len() == 2);
    }
    own.ok(&["unhide", "campus.test/hidden"]);
    own.ok(&["import", "--shards", folder(&share)]);
    assert_eq!(own.found(&["amber OR beryl"]).len(), 3);
}

#[test]
fn a_share_that_is_in_use_or_damaged_is_refused_and_nothing_comes_in() {
    let [own, share] = [(); 2].map(|()| Yearbook::new());
    share.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("amber"))]);
    let refused = |saying: &str| own.fails(&["import", "--shards", folder(&share)], 1, saying);
    own.fails(&["rebuild", "--shards", folder(&share)], 1, "none of its WARCs is in this archive");
    own.fails(&["import", "--shards", "."], 2, "is not another yearbook data folder");
    let server = share.serve(&[]);
    refused("another yearbook process is using it");
    drop(server);
    let store =
        share.files().into_iter().find(|path| path.extension().is_some_and(|ending| ending == "store")).unwrap();
    for (path, saying) in [(&share.warcs()[0], ".warc.gz is damaged"), (&store, "its index is damaged")] {
        flip_a_bit(path, 30);
        refused(saying);
        flip_a_bit(path, 30);
    }
    share.write("index/1/layout", "0\n");
    refused("no index that this version can use");
    assert!(own.warcs().is_empty() && own.found(&["amber"]).is_empty());
}

#[test]
fn a_kill_just_after_a_shard_has_come_in_is_repaired_at_the_next_start() {
    let (whole, urls) = crawled();
    let ([a, b], expected) = (halves(&whole), answers(&whole, &urls));
    let joined = Yearbook::new();
    joined.ok(&["import", "--shards", folder(&b)]);
    let shards = || fs::read_dir(joined.data.join("index/1/shards")).unwrap().count();
    let (all, attaching) = (
        shards() + a.json(&["status"])["shards"].as_array().unwrap().len(),
        joined.start(&["import", "--shards", folder(&a)]),
    );
    crate::support::until("the shards are in place", || shards() >= all);
    drop(attaching);
    assert_eq!(answers(&joined, &urls), expected);
    assert_eq!(joined.ok(&["audit"]).matches("with their shards").count(), 2);
}
