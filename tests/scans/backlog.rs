//! How scans get read, and what stands in the way.

use std::fs;

use super::{MINUTES, Scanned, at, capture, found, scan, without_programs};
use crate::support::program::column;
use crate::support::scans::{Page, pdf_of};
use crate::support::{Reply, Site, Yearbook, until};

#[test]
fn a_payload_is_read_once_at_the_lowest_priority_and_nothing_looks_changed() {
    let minutes = scan(&[("Agenda", None), ("Page 2", Some(MINUTES)), ("", Some("quorum"))]);
    let scanned = Scanned::of(&[capture("a.pdf", "2019-06-01", &minutes), capture("b.pdf", "2019-06-01", &minutes)]);
    let yearbook = &scanned.yearbook;
    assert_eq!((scanned.waiting(), found(yearbook, "sabbatical")), ([1, 2], vec![]));
    assert_eq!(column(&yearbook.json(&["unreadable"]), "reason"), ["OCR has not read its 2 scanned pages"; 2]);
    assert!(scanned.run(&["status"]).out.contains("OCR backlog: 2 scanned pages in 1 file. To read them,"));
    assert!(without_programs(yearbook, &["status"]).contains("apt install tesseract-ocr poppler-utils"));

    assert_eq!(scanned.run(&["ocr"]).out, "OCR has read 2 scanned pages in 1 file.\n");
    assert!(scanned.readings().iter().all(|line| line.ends_with(" 19 idle 30 1572864")), "{:?}", scanned.readings());
    yearbook.import(&[capture("a.pdf", "2019-07-01", &minutes), capture("c.pdf", "2018-01-01", &minutes)]);
    assert_eq!(scanned.run(&["ocr"]).out, "No scanned page is waiting for OCR.\n");
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(found(yearbook, "agenda sabbatical quorum"), ["a.pdf", "b.pdf", "c.pdf"].map(at));
        assert_eq!(column(&yearbook.json(&["captures", &at("a.pdf")]), "change"), ["first", "unchanged"]);
        assert_eq!((scanned.waiting(), yearbook.json(&["unreadable"])), ([0, 0], serde_json::json!([])));
        assert!(yearbook.ok(&["search", "sabbatical url:a.pdf"]).contains("1 version"));
        yearbook.ok(&["verify"]);
        without_programs(yearbook, &["rebuild"]);
    }
    assert_eq!(scanned.readings().len(), 2);
    let records = yearbook.records();
    let [record] = &Vec::from_iter(records.iter().filter(|record| record.kind() == "conversion"))[..] else { panic!() };
    let original = records.iter().find(|own| own.field("WARC-Record-ID") == record.field("WARC-Refers-To")).unwrap();
    assert_eq!((record.url(), record.field("Yearbook-OCR")), (original.url(), "tesseract 0.1 (eng)"));
    assert_eq!(record.block, format!("\x0c{MINUTES}\x0cquorum").as_bytes());
}

#[test]
fn a_server_reads_what_it_crawls_and_its_pages_say_where_the_text_is_from() {
    let (site, scanned) = (Site::new(), Scanned::of(&[]));
    let (url, edition) = (site.url("/m.pdf"), |words| scan(&[("Agenda", None), ("", Some(words))]));
    site.put("/m.pdf", Reply::new("application/pdf", edition(MINUTES)));
    assert!(scanned.run(&["crawl", &url]).err.contains("run: yearbook ocr"));
    let server = Yearbook::served(scanned.start(&["serve", "--listen", "127.0.0.1:0"]));
    until("the scan is read", || !found(&scanned.yearbook, "sabbatical").is_empty());
    server.get("/search?q=sabbatical").says(&["read from a scan by OCR", "Opens page 2 of"]);
    let is_ocr = |word| scanned.yearbook.json(&["search", word])["results"][0]["ocr"] == true;
    assert_eq!(["sabbatical", "agenda"].map(is_ocr), [true, false]);
    let notice = "The text of page 2 was read from a scan by OCR";
    server.get(&format!("/evidence?url={url}")).says(&[notice, MINUTES, "tesseract 0.1 (eng)"]);

    let crawl = || {
        let second = chrono::Utc::now().timestamp();
        until("the next second", || chrono::Utc::now().timestamp() > second);
        scanned.yearbook.ok(&["crawl"]);
    };
    crawl();
    site.put("/m.pdf", Reply::new("application/pdf", edition("The senate withdrew the resolution")));
    crawl();
    until("the new scan is read", || !found(&scanned.yearbook, "withdrew").is_empty());
    assert_eq!(column(&scanned.yearbook.json(&["captures", &url]), "change"), ["first", "unchanged", "changed"]);
    server.get(&format!("/compare?url={url}")).says(&["The text differs", notice, "withdrew"]);
    assert!(scanned.yearbook.run(&["diff", &url]).err.contains(notice));
    assert_eq!(scanned.readings().len(), 2);
}

#[test]
fn a_bad_page_is_given_up_and_a_broken_program_is_not_held_against_the_file() {
    let scanned = Scanned::of(&[capture("a.pdf", "2019-06-01", &scan(&[("", Some("fatal")), ("", Some(MINUTES))]))]);
    fs::write(scanned.programs.join("broken"), "").unwrap();
    let output = scanned.run(&["ocr"]);
    assert!(output.code == 1 && output.err.contains("a library is missing"), "{}", output.err);
    assert_eq!(scanned.waiting(), [1, 2]);

    fs::remove_file(scanned.programs.join("broken")).unwrap();
    assert!(scanned.run(&["ocr"]).err.contains("it failed on 1 page"));
    assert_eq!((scanned.waiting(), found(&scanned.yearbook, "sabbatical")), ([0, 0], vec![at("a.pdf")]));
    assert_eq!(column(&scanned.yearbook.json(&["unreadable"]), "reason"), ["OCR failed on 1 scanned page"]);
}

#[test]
fn tesseract_ends_with_the_server_and_the_file_is_read_after_a_restart() {
    let scanned = Scanned::of(&[capture("a.pdf", "2019-06-01", &scan(&[("", Some(MINUTES))]))]);
    fs::write(scanned.programs.join("slow"), "").unwrap();
    for (is_killed, runs) in [(false, 1), (true, 2)] {
        let server = scanned.start(&["serve", "--listen", "127.0.0.1:0"]);
        until("Tesseract runs", || scanned.readings().len() == runs);
        if is_killed {
            drop(server)
        } else {
            assert_eq!(server.terminate().code, 0)
        }
        let id = scanned.readings()[runs - 1].split(['|', ' ']).rev().nth(4).unwrap().to_string();
        until("Tesseract has ended", || fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty());
    }
    fs::remove_file(scanned.programs.join("slow")).unwrap();
    assert_eq!(scanned.run(&["ocr"]).code, 0);
    assert_eq!(found(&scanned.yearbook, "sabbatical"), [at("a.pdf")]);
}

#[test]
fn a_file_is_read_again_on_request_and_the_later_text_counts() {
    let files = ["a", "b"].map(|name| capture(name, "2019-06-01", &scan(&[("", Some(name))])));
    let scanned = Scanned::read(&files);
    fs::write(scanned.programs.join("more"), "bursar").unwrap();
    assert_eq!(scanned.run(&["ocr", "--again", &at("b")]).code, 0);
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(found(&scanned.yearbook, "bursar"), [at("b")]);
        without_programs(&scanned.yearbook, &["rebuild"]);
    }
}

#[test]
fn the_settings_turn_it_off_and_name_its_languages() {
    let scanned = Scanned::of(&[capture("a.pdf", "2019-06-01", &scan(&[("", Some(MINUTES))]))]);
    for (setting, code, said) in [
        ("enabled = false", 2, "OCR is turned off"),
        ("languages = ['ell']", 1, "apt install tesseract-ocr-ell"),
        ("languages = ['eng -c x']", 2, "expected a language"),
    ] {
        scanned.yearbook.configure(&format!("\n[ocr]\n{setting}"));
        let (output, status) = (scanned.run(&["ocr"]), scanned.run(&["status"]));
        assert!(output.code == code && output.err.contains(said), "{}", output.err);
        assert!((status.out + &status.err).contains(said));
    }
    assert!(scanned.readings().is_empty());
}

#[test]
fn prose_beside_a_picture_and_the_backdrop_of_slides_are_no_scans() {
    let slide = |text: &str| Page {
        text: text.into(),
        picture: Some(("/Width 1600 /Height 900 /Filter /DCTDecode".into(), vec![0; 99])),
    };
    let slides = pdf_of(&["Welcome", "Fees", "Rooms"].map(slide));
    let report = scan(&[(&format!("{MINUTES}) Tj 0 -14 Td (").repeat(6), Some("photograph")), ("", None)]);
    let scanned = Scanned::of(&[capture("slides", "2019-06-01", &slides), capture("report", "2019-06-01", &report)]);
    // Only the next slide shows that the first one's picture is a backdrop.
    assert_eq!(scanned.waiting(), [1, 1]);
}
