//! `import` and the inbox.

use std::fs;

use super::{DEAN, DIGEST};
use crate::support::files::zip;
use crate::support::program::column;
use crate::support::warcs::{flip_a_bit, gzip, record, response};
use crate::support::{Reply, Yearbook, noise, until};

fn pages(count: usize) -> Vec<Vec<u8>> {
    (0..count)
        .map(|number| response(&format!("{DEAN}/{number}"), "2019-06-01", &Reply::html(format!("page {number}"))))
        .collect()
}

fn by_record(records: &[Vec<u8>]) -> Vec<u8> {
    records.iter().flat_map(|record| gzip(record)).collect()
}

fn held(yearbook: &Yearbook, count: usize) -> Vec<usize> {
    (0..count)
        .filter(|number| yearbook.run(&["get", &format!("{DEAN}/{number}")]).out == format!("page {number}"))
        .collect()
}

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
fn the_same_records_in_any_other_form_add_nothing() {
    let (yearbook, records) = (Yearbook::new(), pages(4));
    let in_blocks: Vec<u8> = records[..3].concat().chunks(100).flat_map(gzip).collect();
    let wacz = zip(&[("archive/a.warc.gz", &by_record(&records[..2])), ("archive/b.warc", &records[2..].concat())]);
    for (bytes, says) in [
        ([in_blocks, vec![0; 512]].concat(), "3 captures"),
        (records[..3].concat(), "already in the archive"),
        (wacz, "b.warc: 1 capture"),
        (by_record(&records), "already in the archive"),
    ] {
        yearbook.file("file", bytes);
        assert!(yearbook.ok(&["import", "file"]).contains(says), "{says}");
    }
    assert_eq!((yearbook.json(&["status"])["captures"].as_u64(), held(&yearbook, 4)), (Some(4), vec![0, 1, 2, 3]));
}

#[test]
fn both_versions_of_arc_come_in() {
    let entry = |url: &str, more: &str, block: &str| {
        format!("{url} 192.0.2.1 20080430204825 text/html{more} {}\n{block}\n", block.len())
    };
    for more in ["", " 200 - - 0 old.arc"] {
        let records = [
            entry("filedesc://old.arc", more, "1 0 Alexa\nURL IP-address Archive-date Content-type Archive-length\n"),
            entry("dns:campus.test", more, "20080430204825\ncampus.test. 60 IN A 192.0.2.1"),
            entry("http://campus.test/a b", more, "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nquartz\n"),
            entry(DEAN, more, "<p>basalt"),
        ];
        let yearbook = Yearbook::new();
        yearbook.file("old.arc.gz", by_record(&records.clone().map(String::into_bytes)));
        yearbook.file("old.arc", records.concat());
        assert!(yearbook.ok(&["import", "old.arc.gz"]).contains("2 captures"));
        assert!(yearbook.ok(&["import", "old.arc"]).contains("already in the archive"));
        assert_eq!(
            [yearbook.ok(&["get", "http://campus.test/a%20b", "--at", "2008"]), yearbook.ok(&["get", DEAN])],
            ["quartz\n", "<p>basalt"]
        );
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn a_bad_record_is_named_by_its_offset_and_costs_no_other() {
    let good = pages(3);
    let with = |middle: Vec<u8>| [good[0].clone(), middle, good[2].clone()];
    let replaced = |from: &str, to: &str| with(String::from_utf8_lossy(&good[1]).replacen(from, to, 1).into());
    let mut flipped = by_record(&good);
    flipped[gzip(&good[0]).len() + 60] ^= 1;
    let (plain, member) = (good[0].len(), gzip(&good[0]).len());
    for (bytes, offset, says, kept) in [
        (
            replaced("2019-06-01T12:00:00Z\r\nC", "June\r\nC").concat(),
            plain,
            "the record has no valid date",
            &[0, 2][..],
        ),
        (
            by_record(&replaced("Content-Length", "Content-Size")),
            member,
            "the record has no valid Content-Length",
            &[0, 2],
        ),
        (replaced("Content-Length: ", "Content-Length: 999").concat(), plain, "the record is shorter", &[0, 2]),
        (with(b"<html>".to_vec()).concat(), plain, "6 bytes are no WARC or ARC record", &[0, 2]),
        (good[..2].concat()[..2 * plain - 10].to_vec(), plain, "the record is shorter", &[0]),
        (with(good[1][..plain - 10].to_vec()).concat(), plain, "the record does not end where", &[0, 2]),
        (flipped, member, "", &[0, 2]),
        (by_record(&good)[..member + 100].to_vec(), member, "", &[0]),
    ] {
        let yearbook = Yearbook::new();
        yearbook.file("bad.warc", bytes);
        yearbook.fails(&["import", "bad.warc"], 1, &format!("bad.warc, offset {offset}: {says}"));
        assert_eq!(held(&yearbook, 3), kept, "{says}");
        yearbook.ok(&["verify"]);
    }
    let yearbook = Yearbook::new();
    for bytes in [&b"<html>"[..], b"", &noise(1, 100_000), &zip(&[("a.txt", b"a")])] {
        yearbook.file("bad.warc", bytes);
        yearbook.fails(&["import", "bad.warc"], 1, "bad.warc");
    }
    assert!(yearbook.warcs().is_empty());
    yearbook.fails(&["import", "absent.warc"], 2, "absent.warc");
}

#[test]
fn a_length_that_is_a_little_off_is_repaired() {
    let good = pages(3);
    let length = Reply::html("page 0").to_bytes().len() as i64;
    for off in [-20, -2, -1, 1, 2, 4, 5, 30] {
        let wrong = |record: &Vec<u8>| {
            String::from_utf8_lossy(record)
                .replacen(&format!("Length: {length}"), &format!("Length: {}", length + off), 1)
                .into()
        };
        let records = [wrong(&good[0]), good[1].clone(), wrong(&good[2])];
        for bytes in [records.concat(), by_record(&records)] {
            let yearbook = Yearbook::new();
            yearbook.file("off.warc", bytes);
            let output = yearbook.run(&["import", "off.warc"]);
            assert!(output.code == 0 && output.err.matches("was corrected").count() == 2, "{off}: {}", output.err);
            assert_eq!(held(&yearbook, 3), [0, 1, 2], "{off}");
        }
    }
}

#[test]
fn what_other_writers_say_of_a_payload_is_not_taken_at_its_word() {
    let not_modified = "WARC-Profile: http://netpreserve.org/warc/1.0/revisits/server-not-modified\r\n\
        WARC-Payload-Digest: sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ\r\n";
    let by_sha256 = "WARC-Payload-Digest: sha-256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\r\n";
    let yearbook = Yearbook::new();
    yearbook.import(&[
        record("revisit", DEAN, "2021", not_modified, b"HTTP/1.1 304 Not Modified\r\n\r\n"),
        record("revisit", "http://campus.test/copy", "2020-06", by_sha256, b""),
        record(
            "response",
            DEAN,
            "2019-06-01",
            "",
            b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 23\r\n\r\nabc",
        ),
    ]);
    let server = yearbook.serve(&[]);
    for target in ["2019id_/campus.test/dean", "2021id_/campus.test/dean", "2020id_/campus.test/copy"] {
        let answer = server.get(&format!("/web/{target}"));
        assert_eq!((answer.text(), answer.header("content-encoding")), ("abc".into(), None), "{target}");
        assert!(answer.header("memento-datetime").unwrap().contains(&target[..4]));
    }
}

#[test]
fn a_304_that_names_no_original_repeats_the_capture_before_it_in_any_order_of_arrival() {
    let profile = "WARC-Profile: http://netpreserve.org/warc/1.0/revisits/server-not-modified\r\n";
    let not_modified = |year| record("revisit", DEAN, year, profile, b"HTTP/1.1 304 Not Modified\r\n\r\n");
    let files = [
        vec![response(DEAN, "2019-06-01", &Reply::html("quartz"))],
        vec![response(DEAN, "2020-06-01", &Reply::new("text/plain", "onyx"))],
        vec![not_modified("2021"), not_modified("2022")],
    ];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let yearbook = Yearbook::new();
        order.iter().for_each(|&file| yearbook.import(&files[file]));
        let check = || {
            for year in ["2021", "2022"] {
                assert_eq!(yearbook.ok(&["get", DEAN, "--at", year]), "onyx", "{order:?}");
            }
            let found = |word| yearbook.found(&[word, "--from", "2022"]).len();
            assert_eq!((found("quartz"), found("onyx")), (0, 1), "{order:?}");
            yearbook.ok(&["verify"]);
        };
        check();
        yearbook.ok(&["rebuild"]);
        check();
        yearbook.ok(&["erase", DEAN, "--to", "2019", "--reason", "asked", "--yes"]);
        check();
        assert!(yearbook.found(&["quartz"]).is_empty());
    }
}

#[test]
fn no_content_is_lost_as_a_duplicate_and_none_is_forged_by_a_cut() {
    let (yearbook, date) = (Yearbook::new(), "2019-06-01T00:00:00Z");
    let dean = |body| record("response", DEAN, date, DIGEST, &Reply::html(body).to_bytes());
    yearbook.file("flipped.warc", [dean("abd"), dean("abd")].concat());
    assert!(
        yearbook.run(&["import", "flipped.warc"]).err.contains("offset 0: the payload does not match its digest; kept")
    );
    yearbook.import(&[dean("abc")]);
    yearbook.import(&[dean("abc"), record("resource", "ftp://campus.test/a", date, "", b"new")]);
    assert_eq!(
        (yearbook.json(&["status"])["captures"].as_u64(), yearbook.captures_of("ftp://campus.test/a").len()),
        (Some(2), 1)
    );

    let download =
        response("http://campus.test/a.warc", "2019-06-01", &Reply::new("application/warc", pages(2).concat()));
    yearbook.file("cut.warc", &download[..download.len() - 30]);
    yearbook.fails(&["import", "cut.warc"], 1, "the record is shorter");
    assert!(held(&yearbook, 2).is_empty());
}

#[test]
fn importing_a_source_again_restores_its_damaged_copy() {
    let yearbook = Yearbook::new();
    yearbook.import(&pages(3));
    flip_a_bit(&yearbook.warcs()[0], 100);
    assert!(yearbook.ok(&["import", "import.warc"]).contains("is restored"));
    yearbook.ok(&["verify"]);
}

#[test]
fn the_inbox_takes_what_is_complete_and_what_is_added_later() {
    let (yearbook, records) = (Yearbook::new(), pages(4));
    let server = yearbook.serve(&[]);
    let total = || server.get("/api/search?q=page").text()[9..10].to_string();
    yearbook.write("inbox/busy.warc.gz.open", by_record(&records[3..]));
    yearbook.write("inbox/deep/a.warc.gz", &by_record(&records[..2])[..gzip(&records[0]).len() + 50]);
    until("the first is found", || total() == "1");
    until("the cut is told", || yearbook.ok(&["status"]).contains("a.warc.gz, offset"));
    yearbook.write("inbox/deep/a.warc.gz", by_record(&records[..3]));
    until("the rest is found", || total() == "3");
    until("the cut is forgotten", || !yearbook.ok(&["status"]).contains("Attention"));
    assert_eq!(yearbook.json(&["status"])["captures"], 3);

    // The source is in the data folder too.
    yearbook.ok(&["erase", &format!("{DEAN}/0"), "--reason", "asked", "--yes"]);
    assert_eq!((yearbook.data.join("inbox/deep/a.warc.gz").exists(), held(&yearbook, 4)), (false, vec![1, 2]));
}
