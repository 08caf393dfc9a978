//! A long scan is read on from where it was broken off.

use std::fs;

use super::{Scanned, at, capture, found, is_stored, scan, without_programs};
use crate::support::until;

/// A typed cover and 30 scans, whose reading was killed at the 28th.
fn broken_off() -> Scanned {
    let words: Vec<String> = (1..=30).map(|number| format!("motion{number}x")).collect();
    let pages = Vec::from_iter([("Agenda", None)].into_iter().chain(words.iter().map(|own| ("", Some(&**own)))));
    let scanned = Scanned::of(&[capture("a", "2019-06-01", &scan(&pages))]);
    let brake = scanned.programs.join("slow at motion28x");
    fs::write(&brake, "").unwrap();
    let server = scanned.start(&["serve", "--listen", "127.0.0.1:0"]);
    until("Tesseract is at the 28th", || scanned.readings().len() == 28);
    drop(server);
    fs::remove_file(brake).unwrap();
    scanned
}

#[test]
fn after_a_crash_and_a_rebuild_only_the_last_pages_are_read_again() {
    let scanned = broken_off();
    without_programs(&scanned.yearbook, &["rebuild"]);
    assert_eq!(scanned.waiting(), [1, 30]);
    assert_eq!(scanned.run(&["ocr"]).out, "OCR has read 30 scanned pages in 1 file.\n");
    assert_eq!(scanned.readings().len(), 28 + 5);
    for _ in ["as it was indexed", "after a rebuild"] {
        for number in [1, 25, 26, 30] {
            assert_eq!(
                scanned.yearbook.json(&["search", &format!("motion{number}x")])["results"][0]["page"],
                number + 1
            );
        }
        scanned.yearbook.ok(&["verify"]);
        without_programs(&scanned.yearbook, &["rebuild"]);
    }
}

#[test]
fn the_pages_that_were_kept_are_not_shown_and_are_erased_with_their_file() {
    let scanned = broken_off();
    let yearbook = &scanned.yearbook;
    assert!(found(yearbook, "motion1x").is_empty());
    assert!(yearbook.records().iter().any(|record| record.field("Yearbook-OCR-Part") == "1; eng"));
    yearbook.ok(&["erase", &at("a"), "--reason", "asked", "--yes"]);
    assert!(!is_stored(yearbook, "motion1x"));
}
