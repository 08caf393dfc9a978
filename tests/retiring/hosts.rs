//! `[retired."host"]`, and the page that leads to it.

use super::{old_project, release_all};
use crate::support::client::request;
use crate::support::{Site, Yearbook, files, until};

#[test]
fn a_retired_host_serves_only_its_public_site_and_what_that_needs() {
    let yearbook = old_project(
        "[access]\nreaders = 'staff'\n[retired.'Old.test']\nat = 2019-06-30\n[retired.'elsewhere.test']\nnotice = false",
    );
    let server = yearbook.serve(&[]);
    let replay = server.process.said().split_once("from port ").unwrap().1.lines().next().unwrap().to_string();
    let ask = |method, host: &str, target: &str, body: &str| {
        let headers = [("Host", host), ("Accept", "text/html"), crate::support::session::FORM];
        request(method, &format!("http://127.0.0.1:{replay}{target}"), &headers, body)
    };
    let get = |target: &str| ask("GET", "www.old.test", target, "");
    assert_eq!(get("/").status, 404);
    release_all(&yearbook);
    get("/").says(&["Welcome", "Archived on 1 June 2019"]);
    assert!(
        get("/").text().contains("\"/_yearbook/from/https/cdn.test/logo\"")
            && get("/").text().contains("href=\"/old\"")
    );
    assert!(!ask("GET", "elsewhere.test", "/", "").says(&["neighbour"]).text().contains("Archived on"));
    assert_eq!(get("/download?id=1").body, files::pdf("Report", "final"));
    assert_eq!(["/old", "/about", "/?p=7"].map(|old| get(old).header("location").unwrap().to_string()), ["/about/"; 3]);
    assert_eq!([get("/Case"), get("/case")].map(|own| own.text().contains("upper")), [true, false]);
    assert_eq!(
        [ask("POST", "old.test", "/ajax.php", "action=list"), ask("POST", "old.test", "/", "s=x")]
            .map(|own| own.status),
        [200, 405]
    );
    get("/about/").says(&["bequest"]);

    let foreign = |url: &str| get(&format!("/_yearbook/from/https/{url}")).status;
    assert_eq!(["cdn.test/logo", "cdn.test/back.png", "cdn.test/lib/b.js", "api.test/rooms"].map(foreign), [200; 4]);
    assert_eq!(["cdn.test/unneeded.png", "elsewhere.test/", "old.test/secret"].map(foreign), [404; 3]);
    for target in
        ["/secret", "/later", "/web/2019id_/https://elsewhere.test/", "//elsewhere.test/", "/_yearbook/client.js"]
    {
        assert_eq!(get(target).status, 404, "{target}");
    }
    assert_eq!(foreign("cdn.test/written.js"), 200);
    yearbook.ok(&["hide", "old.test/lab/odd.php", "--reason", "asked"]);
    assert_eq!(foreign("cdn.test/written.js"), 404);
    ["old.test/about/", "cdn.test/logo"].iter().for_each(|url| drop(yearbook.ok(&["hide", url, "--reason", "asked"])));
    assert_eq!([get("/about/").status, get("/old").status, foreign("cdn.test/logo")], [404; 3]);
    assert!(!get("/?p=7").text().contains("bequest") && get("/?p=7").header("location").is_none());
    assert_eq!(ask("GET", "127.0.0.1", "/web/2019id_/https://old.test/", "").header("memento-datetime"), None);
}

#[test]
fn a_retired_host_is_not_crawled_and_is_no_finding() {
    let (old, other, yearbook) = (Site::on(2), Site::on(3), Yearbook::new());
    old.page("/", "<title>Old</title>old");
    other.page("/", format!("<title>Other</title><a href={}>old</a>", old.origin));
    let crawl =
        |collection: &str, seeds: &[&str]| yearbook.run(&[&["crawl", "--collection", collection], seeds].concat());
    let both = || (crawl("alone", &[&old.origin]), crawl("main", &[&old.origin, &other.origin]));
    both();
    old.set_down(true);
    both();
    assert_eq!(yearbook.json(&["report"])["verdict"], "attention");

    yearbook.configure(&format!("[retired.'{}']", old.origin));
    old.set_down(false);
    old.forget_hits();
    assert!(both().0.err.contains("on a retired host"));
    assert_eq!(yearbook.json(&["report"])["verdict"], "good");
    let server = yearbook.serve(&[]);
    let last = |own: &serde_json::Value| own["next_run"].is_null();
    until("it is not due", || yearbook.json(&["status"])["collections"].as_array().unwrap().iter().any(last));
    let status = yearbook.ok(&["status"]);
    assert!(old.hits().is_empty() && !status.contains("failed") && !status.contains("attention"), "{status}");
    assert!(status.contains("its hosts are retired"), "{status}");
    assert!(!server.get("/metrics").text().contains("verdict=\"failed\"} 1"));
}

#[test]
fn the_page_checks_a_site_and_offers_both_ways_out() {
    let yearbook = old_project("# ours");
    let (curator, page) = (yearbook.curate(), "/retire?host=old.test&at=June+2019");
    curator.get(&format!("{page}&check=1")).says(&["can replay 0 pages", "that the public may not see", "release it"]);
    release_all(&yearbook);
    let checked = curator.get(&format!("{page}&check=1"));
    checked.says(&[
        "can replay 12 pages",
        "1 URL that pages link to",
        "old.test/never",
        "A search that is sent to old.test",
    ]);
    assert!(!checked.text().contains("secret"));
    let zip = curator.get(&checked.all("id=\"download\"[^>]*href=\"([^\"]+)")[0].replace("&#38;", "&")).body;
    assert!(zip::ZipArchive::new(std::io::Cursor::new(zip)).unwrap().by_name("about/index.html").is_ok());

    curator.send(page, &[("action", "retire")]).says(&["now serves this host", "without a notice"]);
    assert!(
        yearbook.read("yearbook.toml").contains("# ours")
            && yearbook.read("yearbook.toml").contains("at = \"June 2019\"")
    );
    let port = curator.server.process.said().split_once("from port ").unwrap().1.lines().next().unwrap().to_string();
    let is_served = || {
        request("GET", &format!("http://127.0.0.1:{port}/about/"), &[("Host", "old.test")], "")
            .text()
            .contains("bequest")
    };
    until("it is served", is_served);
    curator.send(page, &[("action", "revive")]).says(&["no longer serves"]);
    until("it is not", || !is_served());
    curator.get("/retire?host=old.test/a").says(&["is not a host"]);
}

#[test]
fn wrong_settings_are_named() {
    for (settings, saying) in [
        ("[retired.'*.old.test']", "one host's name"),
        ("[retired.'old.test']\nat = 'Junuary'", "Junuary"),
        ("[access]\npublic_url = 'https://old.test'\n[retired.'old.test']", "the archive's own name"),
    ] {
        Yearbook::with(&format!("\n{settings}")).fails(&["status"], 2, saying);
    }
}
