//! Tesseract itself, on scans of real books.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use super::{at, capture, found, without_programs};
use crate::support::Yearbook;
use crate::support::scans::scan_of;

fn words(text: &[u8]) -> HashSet<String> {
    let text = String::from_utf8_lossy(text).to_lowercase();
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 3).map(String::from).collect()
}

#[test]
#[ignore = "needs Tesseract with German, poppler, and the Debian Reference in English and German"]
fn a_scan_of_a_real_book_is_found_by_its_words_and_after_a_rebuild_without_tesseract() {
    const PAGE: u32 = 31;
    let book = |language| PathBuf::from(format!("/usr/share/debian-reference/debian-reference.{language}.pdf"));
    let (yearbook, languages) = (Yearbook::new(), ["de", "en"]);
    yearbook.import(&languages.map(|own| capture(own, "2019-06-01", &scan_of(&book(own), PAGE..=PAGE))));
    assert!(found(&yearbook, "debian").is_empty());
    // At its priority it waits for all other tests, so it has no time limit.
    let output = yearbook.command(&["ocr"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let records = yearbook.records();
    for language in languages {
        let page = PAGE.to_string();
        let printed = Command::new("pdftotext").args(["-f", &page, "-l", &page]).arg(book(language)).arg("-").output();
        let printed = words(&printed.unwrap().stdout);
        let record = records.iter().find(|own| own.kind() == "conversion" && own.url() == at(language)).unwrap();
        let recalled = printed.intersection(&words(&record.block)).count();
        assert!(printed.len() > 50 && recalled * 10 >= printed.len() * 9, "{recalled} of {}", printed.len());
    }
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(found(&yearbook, "privilege untrusted lang:en"), [at("en")]);
        assert_eq!(found(&yearbook, "Dateizugriffsrechte Lösung lang:de"), [at("de")]);
        assert_eq!(yearbook.json(&["unreadable"]), serde_json::json!([]));
        without_programs(&yearbook, &["rebuild"]);
    }
}
