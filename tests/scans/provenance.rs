//! Text from OCR says where it is from, and an imported record is never taken for the archive's own reading.

use std::fs;

use yearbook_formats::digest::Digester;

use super::{MINUTES, Scanned, at, capture, found, scan, without_programs};
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site};

fn minutes() -> Vec<u8> {
    scan(&[("Agenda", None), ("", Some(MINUTES))])
}

/// It claims words for both pages, and to be later than any true reading.
fn forgery() -> Vec<u8> {
    let mut digester = Digester::default();
    digester.update(&minutes());
    let fields = format!(
        "WARC-Refers-To-Date: 2019-06-01T12:00:00Z\r\nYearbook-OCR: tesseract 0.1 (eng)\r\nYearbook-OCR-Source: {}\r\n",
        digester.finish().sha1
    );
    record("conversion", &at("elsewhere"), "2099-01-01T00:00:00Z", &fields, b"bribery\x0cembezzled")
}

fn csv(scanned: &Scanned) -> String {
    let path = scanned.programs.with_file_name("all.csv");
    scanned.yearbook.ok(&["export", "--columns", "url,text", "--output", path.to_str().unwrap()]);
    fs::read_to_string(&path).and_then(|table| fs::remove_file(&path).map(|()| table)).unwrap()
}

#[test]
fn an_imported_text_says_so_and_gives_way_to_the_archives_own() {
    let typed = capture("typed", "2019-06-01", &scan(&[("Fees", None)]));
    let scanned = Scanned::of(&[capture("a", "2019-06-01", &minutes()), forgery(), typed]);
    let (yearbook, imported) = (&scanned.yearbook, "The text of page 2 came with an import");
    assert_eq!([found(yearbook, "embezzled"), found(yearbook, "bribery")], [vec![at("a")], vec![]]);
    assert!(csv(&scanned).contains(imported));
    let server = scanned.start(&["serve", "--listen", "127.0.0.1:0"]);
    let (server, sheet) = (crate::support::Yearbook::served(server), format!("/evidence?url={}", at("a")));
    server.get(&sheet).says(&[imported, "This archive did not read them", "Said to be read"]);
    assert!(!server.get(&sheet).text().contains("The archive read them"));

    yearbook.ok(&["ocr", "--again"]);
    server.get(&sheet).says(&["The archive read them", MINUTES]);
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!([found(yearbook, "sabbatical"), found(yearbook, "embezzled")], [vec![at("a")], vec![]]);
        yearbook.ok(&["rebuild"]);
    }
    let table = csv(&scanned);
    assert!(
        table.contains("[The text of page 2 was read from a scan by OCR, which can misread words and numbers.] Agenda")
    );
    assert!(table.contains(&format!("{},Fees", at("typed"))), "{table}");
}

#[test]
fn no_import_puts_words_into_what_the_archive_has_crawled() {
    let (site, scanned) = (Site::new(), Scanned::of(&[]));
    let (yearbook, url, reply) = (&scanned.yearbook, site.url("/m.pdf"), || Reply::new("application/pdf", minutes()));
    site.put("/m.pdf", reply());
    yearbook.import(&[response(&url, "2019-06-01", &reply()), forgery()]);
    yearbook.ok(&["crawl", &url]);
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(found(yearbook, "embezzled year:2019"), [&*url]);
        assert_eq!((found(yearbook, "embezzled after:2020"), scanned.waiting()), (vec![], [1, 1]));
        without_programs(yearbook, &["rebuild"]);
    }
    assert_eq!(scanned.run(&["ocr"]).out, "OCR has read 1 scanned page in 1 file.\n");
    yearbook.import(&[forgery()]);
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(
            [found(yearbook, "sabbatical year:2019"), found(yearbook, "embezzled")],
            [vec![url.clone()], vec![]]
        );
        yearbook.ok(&["verify"]);
        without_programs(yearbook, &["rebuild"]);
    }
}
