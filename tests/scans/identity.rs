//! Files with the same typed words and other scans are other files.

use super::{MINUTES, Scanned, at, capture, found, is_stored, scan};
use crate::support::program::column;

#[test]
fn a_typed_cover_or_a_stamped_header_does_not_make_copies() {
    let covered = |shown| scan(&[(MINUTES, None), ("", Some(shown))]);
    let stamped = |shown| scan(&[(MINUTES, Some(shown))]);
    let with_terms = |shown| scan(&[("", Some(shown)), (MINUTES, None)]);
    let editions: [&dyn Fn(&'static str) -> Vec<u8>; 3] = [&covered, &stamped, &with_terms];
    for file in editions {
        let scanned = Scanned::read(&[
            capture("a", "2019-06-01", &file("zymurgy")),
            capture("b", "2019-06-01", &file("quorate")),
            capture("c", "2019-06-01", &file("medlars")),
            capture("c", "2020-06-01", &file("bursars")),
            capture("saved", "2019-06-01", &[&file("zymurgy")[..], b"% saved again\n"].concat()),
        ]);
        let yearbook = &scanned.yearbook;
        assert_eq!(yearbook.found(&["sabbatical"]).len(), 3);
        assert_eq!(column(&yearbook.json(&["captures", &at("c")]), "change"), ["first", "changed"]);
        assert!(yearbook.ok(&["search", "bursars"]).contains("2 versions"));
        yearbook.ok(&["erase", &at("a"), "--copies", "--reason", "asked", "--yes"]);
        assert_eq!(found(yearbook, "sabbatical"), [at("b"), at("c")]);
        assert!(is_stored(yearbook, "quorate") && !is_stored(yearbook, "zymurgy"));
    }
}

#[test]
fn scans_that_are_unread_are_not_said_to_have_the_same_words() {
    let letter = |shown| scan(&[("", Some(shown)), (MINUTES, None)]);
    let scanned = Scanned::of(&[
        capture("a", "2019-06-01", &letter("admitted")),
        capture("a", "2020-06-01", &letter("rejected")),
    ]);
    let unread = scanned.yearbook.run(&["diff", &at("a")]);
    assert!(unread.out.contains("so may the words that could not be read"), "{}", unread.out);
    assert!(unread.err.contains("OCR has not read its first page"), "{}", unread.err);
    assert_eq!(scanned.run(&["ocr"]).code, 0);
    let read = scanned.yearbook.run(&["diff", &at("a")]);
    assert!(read.out.contains("[-admitted-] {+rejected+}") && !read.err.contains("has not read"), "{}", read.out);
}
