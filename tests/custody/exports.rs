//! `export`

use std::fs;
use std::io::Cursor;

use super::{DEAN, DIGEST};
use crate::support::warcs::{self, flip_a_bit, record, response};
use crate::support::{Reply, Yearbook};

fn campus() -> Yearbook {
    let at = |path: &str| format!("http://campus.test/{path}");
    let head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n";
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(DEAN, "2019-06-01", &Reply::html("abc")),
        record("revisit", DEAN, "2020-06-01T12:00:00Z", DIGEST, head),
        record("revisit", DEAN, "2021-06-01T12:00:00Z", DIGEST, head),
        response(
            &at("news/1"),
            "2020-06-01",
            &Reply::html("<title>=1+1;@x</title>quartz <link rel=stylesheet href=/old.css><a href=/dean>d</a>"),
        ),
        response(&at("old.css"), "2020-06-01", &Reply::redirect("http://cdn.test/s.css")),
        response("http://cdn.test/s.css", "2019-06-01", &Reply::new("text/css", "p{b:url(i.png#a)}")),
        response("http://cdn.test/i.png", "2019-06-01", &Reply::new("image/png", "old")),
        response("http://cdn.test/i.png", "2020-06-02", &Reply::new("image/png", "new")),
    ]);
    yearbook
}

#[test]
fn a_query_a_host_a_prefix_or_a_period_selects() {
    let yearbook = campus();
    for (words, expected) in [
        (&["abc"][..], "dean 2019, dean 2020, dean 2021"),
        (&["abc", "--from", "2020-01", "--to", "2020-02"], "dean 2019"),
        (&["abc OR quartz", "year:2020", "-zzz"], "dean 2020, 1 2020"),
        (&["host:cdn.test"], "i.png 2019, i.png 2020, s.css 2019"),
        (&["campus.test/news/*"], "1 2020"),
        (&["*.campus.test", "--from", "2021"], "dean 2021"),
        (&["--to", "2019"], "dean 2019, i.png 2019, s.css 2019"),
    ] {
        let table =
            yearbook
                .ok(&[&["export", "--format", "csv", "--columns", "url,timestamp", "--output", "-"], words].concat());
        let rows = table
            .lines()
            .skip(1)
            .map(|row| row.rsplit('/').next().unwrap())
            .map(|row| row[..row.len() - 10].replace(',', " "));
        assert_eq!(rows.collect::<Vec<_>>().join(", "), expected, "{words:?}");
    }
    yearbook.ok(&["export", "quartz", "--columns", "title, Text", "--output", "t.csv"]);
    assert_eq!(fs::read_to_string(yearbook.path("t.csv")).unwrap(), "\u{feff}title,text\r\n'=1+1;'@x,quartz\r\n");
    yearbook.fails(&["export", "--output", "t.txt"], 2, "name the format");
    yearbook.fails(&["export", "--columns", "colour", "--output", "t.csv"], 2, "the columns are");
    yearbook.fails(&["export", "--output", "data/warcs/a.warc.gz"], 2, "the archive's own files");
}

#[test]
fn a_warc_stands_alone_with_each_page_s_resources() {
    let yearbook = campus();
    let _server = yearbook.serve(&[]);
    yearbook.ok(&["export", "host:campus.test", "--from", "2020", "--resources", "--output", "out.warc.gz"]);
    let records = warcs::read(&yearbook.path("out.warc.gz"));
    let kinds: Vec<String> = records[1..]
        .iter()
        .map(|record| format!("{} {}", record.kind(), record.url().rsplit('/').next().unwrap()))
        .collect();
    assert_eq!(
        kinds,
        ["response dean", "revisit dean", "response 1", "response old.css", "response s.css", "response i.png"]
    );
    assert_eq!((records[1].payload(), records[6].payload()), (&b"abc"[..], &b"new"[..]));
    assert_eq!(records[2].field("WARC-Refers-To-Date"), "2020-06-01T12:00:00Z");

    yearbook.ok(&["export", DEAN, "--from", "2020", "--output", "out.warc"]);
    assert!(fs::read(yearbook.path("out.warc")).unwrap().starts_with(b"WARC/1.1"));
    assert!(yearbook.ok(&["import", "out.warc"]).contains("already in the archive"));
    let other = Yearbook::new();
    other.ok(&["import", yearbook.path("out.warc").to_str().unwrap()]);
    assert_eq!((other.ok(&["get", DEAN]), other.json(&["verify"])["misstated"].as_u64()), ("abc".into(), Some(0)));
}

#[test]
fn the_index_of_a_wacz_is_sorted_and_points_at_its_records() {
    let yearbook = campus();
    yearbook.ok(&["export", "quartz", "--resources", "--output", "out.wacz"]);
    zip::ZipArchive::new(Cursor::new(fs::read(yearbook.path("out.wacz")).unwrap()))
        .unwrap()
        .extract(yearbook.path("out"))
        .unwrap();
    let (index, warc) = (
        fs::read_to_string(yearbook.path("out/indexes/index.cdx")).unwrap(),
        fs::read(yearbook.path("out/archive/data.warc.gz")).unwrap(),
    );
    assert!(index.lines().is_sorted() && index.lines().count() == 4, "{index}");
    for line in index.lines() {
        let fields: serde_json::Value = serde_json::from_str(line.splitn(3, ' ').nth(2).unwrap()).unwrap();
        let [offset, length] =
            ["offset", "length"].map(|name| fields[name].as_str().unwrap().parse::<usize>().unwrap());
        assert_eq!(warcs::read(&yearbook.file("one.gz", &warc[offset..offset + length]))[0].url(), fields["url"]);
    }
    assert_eq!(fs::read_to_string(yearbook.path("out/pages/pages.jsonl")).unwrap().lines().count(), 2);
}

#[test]
fn an_exported_index_has_pywb_s_keys_in_their_order_and_the_archive_keeps_its_own() {
    let paths = ["q?p=1&PHPSESSID=0123456789abcdef0123456789abcdef", "q?p=0", "a%2520b", "a%20c"];
    let yearbook = warcs::archive_of(&paths.map(|path| (path, "2019-06-01", Reply::html(path))));
    let index = yearbook.ok(&["export", "--format", "cdxj", "--output", "-"]);
    let keys: Vec<&str> = index.lines().map(|line| line.split([')', ' ']).nth(1).unwrap()).collect();
    assert_eq!(keys, ["/a%20b", "/a%20c", "/q?&p=1", "/q?p=0"]);
    yearbook.ok(&["hide", "http://campus.test/a%20b", "--reason", "another URL"]);
    assert_eq!(yearbook.ok(&["get", "http://campus.test/a%2520b"]), "a%2520b");
}

#[test]
fn a_damaged_capture_is_named_and_the_rest_is_written() {
    let yearbook = campus();
    flip_a_bit(
        &yearbook.warcs()[0],
        yearbook.json(&["captures", "campus.test/news/1"])[0]["offset"].as_u64().unwrap() + 150,
    );
    yearbook.fails(&["export", "--output", "out.warc.gz"], 1, "skipped: http://campus.test/news/1");
    assert_eq!(warcs::read(&yearbook.path("out.warc.gz")).len(), 8);
}
