//! `import` and `verify`.

use std::fs;

use crate::support::program::column;
use crate::support::warcs::{flip_a_bit, gzip, record, response};
use crate::support::{Reply, Yearbook, noise};

const DEAN: &str = "http://campus.test/dean";
/// Of `abc`.
const DIGEST: &str = "WARC-Payload-Digest: sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5\r\n";

#[test]
fn a_warc_comes_in_whatever_its_framing_and_only_once() {
    let chunked = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nqua\r\n3\r\nrtz\r\n0\r\n\r\n";
    let records = [
        record("response", "dns:campus.test", "2019-06-01T00:00:00Z", "", b"A 192.0.2.1"),
        record("request", DEAN, "2019-06-01T00:00:00Z", "", b"GET /dean HTTP/1.1\r\n\r\n"),
        record("response", &format!("<{DEAN}>"), "2019-06-01T00:00:00.5Z", "", chunked),
        record(
            "resource",
            "http://campus.test/note",
            "2019-06-01T00:00:00Z",
            "Content-Type: text/plain\r\n",
            b"basalt",
        ),
    ];
    let by_record: Vec<u8> = records.iter().flat_map(|record| gzip(record)).collect();
    for (name, bytes) in
        [("a.warc", records.concat()), ("a.warc.gz", gzip(&records.concat())), ("b.WARC.GZ", by_record.clone())]
    {
        let yearbook = Yearbook::new();
        let source = yearbook.file(&format!("old/2019/{name}"), &bytes);
        assert!(yearbook.ok(&["import", "old"]).contains("2 captures"));
        yearbook.file("renamed.warc", &bytes);
        assert!(yearbook.ok(&["import", "renamed.warc"]).contains("already in the archive"));

        assert_eq!(fs::read(source).unwrap(), bytes);
        assert_eq!((yearbook.warcs().len(), yearbook.records().len()), (1, 4));
        assert_eq!(fs::read(&yearbook.warcs()[0]).unwrap() == bytes, bytes == by_record);
        assert_eq!(
            (yearbook.ok(&["get", DEAN]), yearbook.found(&["basalt"])),
            ("quartz".into(), vec!["http://campus.test/note".into()])
        );
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn a_revisit_resolves_when_its_original_arrives() {
    let yearbook = Yearbook::with("[storage]\nshard_size = '1kB'");
    let refers = format!("WARC-Refers-To-Target-URI: {DEAN}\r\nWARC-Refers-To-Date: 2019-06-01T12:00:00Z\r\n");
    yearbook.import(&[
        record(
            "revisit",
            "http://campus.test/copy",
            "2021-06-01T00:00:00Z",
            DIGEST,
            b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n",
        ),
        record("revisit", DEAN, "2022-06-01T00:00:00Z", &refers, b""),
    ]);
    assert!(yearbook.run(&["verify"]).out.contains("the revisit of http://campus.test/copy has no original"));
    yearbook.fails(&["get", "campus.test/copy"], 1, "no capture with content");

    yearbook.import(&[response(DEAN, "2019-06-01", &Reply::html("abc"))]);
    assert_eq!(yearbook.ok(&["get", "campus.test/copy"]), "abc");
    assert_eq!(yearbook.found(&["abc", "--from", "2022"]), [DEAN]);
    assert_eq!(column(&yearbook.json(&["captures", DEAN]), "change"), ["first", "unchanged"]);
    yearbook.ok(&["verify"]);
}

#[test]
fn a_file_that_is_not_well_formed_is_named_and_adds_nothing() {
    let yearbook = Yearbook::new();
    let good = response(DEAN, "2019-06-01", &Reply::html("quartz"));
    for (bytes, says) in [
        (
            [&good[..], &good[..good.len() - 10]].concat(),
            format!("bad.warc, offset {}: the record is shorter", good.len()),
        ),
        (record("response", DEAN, "June", "", b""), "bad.warc, offset 0: the record has no valid WARC-Date".into()),
        (b"<html>".to_vec(), "bad.warc, offset 0: no WARC record starts here".into()),
        (Vec::new(), "bad.warc, offset 0: the file is empty".into()),
    ] {
        yearbook.file("bad.warc", bytes);
        yearbook.fails(&["import", "bad.warc"], 1, &says);
        assert!(yearbook.warcs().is_empty());
    }
    yearbook.file("good.warc", good);
    yearbook.fails(&["import", "bad.warc", "good.warc"], 1, "bad.warc");
    assert_eq!(yearbook.found(&["quartz"]), [DEAN]);
    yearbook.fails(&["import", "absent.warc"], 2, "absent.warc");
}

#[test]
fn verify_names_each_kind_of_damage() {
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(DEAN, "2019-06-01", &Reply::new("image/png", noise(1, 5000))),
        response(DEAN, "2020-06-01", &Reply::html("later")),
    ]);
    let (path, findings) = (yearbook.warcs().remove(0), || {
        let output = yearbook.run(&["verify", "--json"]);
        assert_eq!(output.code, 1);
        column(&serde_json::from_str::<serde_json::Value>(&output.out).unwrap()["findings"], "problem").join("; ")
    });

    flip_a_bit(&path, 3000);
    assert!(findings().starts_with("the file has changed since it was sealed; the record is damaged"));
    assert!(yearbook.run(&["verify"]).out.contains(path.file_name().unwrap().to_str().unwrap()));
    // The damage keeps no other record out of a new index.
    fs::remove_dir_all(yearbook.data.join("index")).unwrap();
    assert_eq!(yearbook.found(&["later"]), [DEAN]);
    fs::remove_file(&path).unwrap();
    assert_eq!(findings(), "the file is missing");

    yearbook.import(&[record("response", DEAN, "2021-06-01T00:00:00Z", DIGEST, &Reply::html("not abc").to_bytes())]);
    assert!(findings().contains("the record does not match its WARC-Payload-Digest"));
}
