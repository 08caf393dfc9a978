//! The hosts that archived pages name.

use serde_json::json;

use crate::support::program::column;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, links};

fn archive() -> Yearbook {
    let yearbook = Yearbook::with("schedule = 'never'");
    yearbook.write("seeds/main.txt", "http://www.ashgrove.test/news/\nlibrary.ashgrove.test\n");
    let page = |path: &str, day, html: String| {
        response(&format!("http://www.ashgrove.test/news/{path}"), day, &Reply::html(format!("{path} {day} {html}")))
    };
    let lasting = links(["http://video.test/a", "https://video.test/b", "https://library.ashgrove.test/", "/news/"])
        + "<script src=//cdn.test:8443/a.js></script><link rel=stylesheet href=https://fonts.test/a.css>";
    yearbook.import(&[
        page("a", "2019-01-01", lasting.clone() + &links(["http://old.test/"])),
        page("b", "2019-01-02", lasting.clone() + "<img src=http://video.test/still.png>"),
        page("a", "2019-03-01", lasting + &links(["http://www.lab.ashgrove.test/x", "https://ashgrove-rowing.test/"])),
    ]);
    yearbook
}

#[test]
fn the_inventory_has_likely_campus_sites_first_and_says_what_is_new_and_gone() {
    let yearbook = archive();
    let hosts = yearbook.json(&["hosts"]);
    let facts = ["url", "standing", "linking_pages", "loading_pages", "is_new", "is_gone"];
    let rows: Vec<_> = hosts.as_array().unwrap().iter().map(|host| facts.map(|fact| &host[fact])).collect();
    let expected = json!([
        ["https://ashgrove-rowing.test/", "likely", 1, 0, true, false],
        ["http://www.lab.ashgrove.test/", "likely", 1, 0, true, false],
        ["http://cdn.test:8443/", "other", 0, 2, false, false],
        ["https://fonts.test/", "other", 0, 2, false, false],
        ["https://video.test/", "other", 2, 1, false, false],
        ["http://old.test/", "other", 1, 0, false, true],
        ["https://library.ashgrove.test/", "in_scope", 2, 0, false, false],
    ]);
    assert_eq!(json!(rows), expected);
    let line = yearbook.ok(&["hosts"]).lines().find(|line| line.starts_with("video.test")).unwrap().to_string();
    assert_eq!(line.split_whitespace().skip(4).collect::<Vec<_>>(), ["2019-01-01", "2019-03-01"]);

    yearbook.ok(&["hosts", "--ignore", "HTTPS://Video.test/watch"]);
    yearbook.ok(&["hide", "www.ashgrove.test/news/a", "--reason", "private"]);
    yearbook.ok(&["hide", "fonts.test/*", "--reason", "private"]);
    assert_eq!(column(&yearbook.json(&["hosts"]), "host"), ["cdn.test:8443", "library.ashgrove.test", "video.test"]);
    yearbook.write("seeds/main.txt", "https://library.ashgrove.test/ scope=page\n");
    assert_eq!(column(&yearbook.json(&["hosts"]), "standing"), ["likely", "other", "ignored"]);
    yearbook.ok(&["hosts", "--ignore", "*.ashgrove.test"]);
    assert_eq!(column(&yearbook.json(&["hosts"]), "standing"), ["other", "ignored", "ignored"]);
    yearbook.fails(&["hosts", "--unignore", "cdn.test"], 2, "is not ignored by name");
    yearbook.fails(&["hosts", "--ignore", "two words"], 2, "is not a host");
}

#[test]
fn a_curator_adds_and_ignores_hosts_on_its_page() {
    let yearbook = archive();
    let (curator, lab) = (yearbook.curate(), "http://www.lab.ashgrove.test/");
    curator.get("/hosts").says(&["Not in scope (6)", "Likely campus (2)", "New (2)", "Gone (1)"]);
    curator.send("/hosts", &[("collection", "main"), ("add", lab)]).says(&["is a seed now", "In scope (2)"]);
    assert!(yearbook.read("seeds/main.txt").ends_with(&format!("{lab}\n")));
    curator.send("/hosts?q=vid", &[("ignore", "https://video.test/")]).says(&["Not in scope (0)", "Ignored (1)"]);
    curator.send("/hosts", &[("unignore", "https://video.test/")]).says(&["Not in scope (5)", "Ignored (0)"]);
}
