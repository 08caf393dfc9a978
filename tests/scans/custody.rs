//! The text from OCR goes wherever its file goes, and nowhere else.

use super::{MINUTES, Scanned, at, capture, found, is_stored, scan, without_programs};
use crate::support::program::column;
use crate::support::warcs::{self, record};
use crate::support::{Reply, Yearbook};

fn minutes() -> Vec<u8> {
    scan(&[("", Some(MINUTES))])
}

fn transcripts(records: &[warcs::Record]) -> Vec<&str> {
    records.iter().filter(|record| record.kind() == "conversion").map(warcs::Record::url).collect()
}

#[test]
fn the_text_outlives_the_capture_that_it_names_and_is_erased_with_the_last() {
    let scanned =
        Scanned::read(&[capture("older", "2019-06-01", &minutes()), capture("zymurgy", "2020-06-01", &minutes())]);
    let yearbook = &scanned.yearbook;
    assert_eq!(transcripts(&yearbook.records()), [at("zymurgy")]);
    yearbook.ok(&["erase", &at("zymurgy"), "--reason", "asked", "--yes"]);
    assert_eq!(transcripts(&yearbook.records()), [at("older")]);
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(found(yearbook, "sabbatical"), [at("older")]);
        without_programs(yearbook, &["rebuild"]);
    }
    yearbook.import(&[capture("copy", "2021-06-01", &minutes())]);
    yearbook.ok(&["export", &at("older"), "--output", "kept.warc.gz"]);
    assert!(is_stored(yearbook, "sabbatical"));
    yearbook.ok(&["erase", &at("older"), "--copies", "--reason", "asked", "--yes"]);
    assert!(!is_stored(yearbook, "sabbatical"));
    yearbook.ok(&["import", "kept.warc.gz"]);
    assert!(!is_stored(yearbook, "sabbatical"));
    yearbook.ok(&["verify"]);
}

#[test]
fn an_export_has_the_text_once_and_names_no_other_url_and_an_import_needs_no_ocr() {
    let days = [("open", "2019-06-01"), ("open", "2019-07-01"), ("secret", "2020-06-01")];
    let records = days.map(|(path, day)| capture(path, day, &minutes()));
    let (scanned, empty, unread) = (Scanned::read(&records), Yearbook::new(), Yearbook::new());
    scanned.yearbook.ok(&["hide", &at("secret"), "--reason", "asked"]);
    let exported = scanned.programs.with_file_name("all.warc.gz");
    scanned.yearbook.ok(&["export", "--output", "all.warc.gz"]);
    assert_eq!(transcripts(&warcs::read(&exported)), [at("open")]);
    unread.import(&records[..2]);
    for other in [&empty, &unread, &scanned.yearbook] {
        without_programs(other, &["import", exported.to_str().unwrap()]);
        assert_eq!((found(other, "sabbatical"), transcripts(&other.records()).len()), (vec![at("open")], 1));
    }
}

#[test]
fn a_restored_backup_and_an_attached_folder_need_no_ocr() {
    let scanned = Scanned::read(&[capture("a", "2019-06-01", &minutes())]);
    let (restored, other) = (Yearbook::new(), Yearbook::new());
    let backup = scanned.programs.with_file_name("backup");
    scanned.yearbook.ok(&["backup", backup.to_str().unwrap()]);
    without_programs(&restored, &["restore", backup.to_str().unwrap()]);
    assert_eq!(found(&restored, "sabbatical"), [at("a")]);
    other.import(&[capture("a", "2018-06-01", &minutes()), capture("b", "2018-06-01", &minutes())]);
    without_programs(&other, &["import", scanned.yearbook.data.to_str().unwrap()]);
    assert_eq!(found(&other, "sabbatical year:2018"), [at("a"), at("b")]);
}

#[test]
fn a_takedown_by_content_holds_before_and_after_ocr_and_spares_other_scans_with_the_same_stamp() {
    let stamp = "Scanned with CamScanner";
    let mixed = |saved: &str| [&scan(&[(MINUTES, None), ("", Some("zymurgy"))]), saved.as_bytes()].concat();
    let stamped = |words: &str| scan(&[(stamp, Some(&format!("{words} {MINUTES}")))]);
    let scanned = Scanned::read(&[
        capture("marks", "2019-06-01", &mixed("")),
        capture("mirror", "2019-06-01", &mixed("% saved again\n")),
        capture("one", "2019-06-01", &stamped("zymurgy")),
        capture("two", "2019-06-01", &stamped("medlar")),
    ]);
    let yearbook = &scanned.yearbook;
    assert_eq!(yearbook.found(&["camscanner"]).len(), 2);
    for path in ["marks", "one"] {
        yearbook.ok(&["hide", &at(path), "--copies", "--reason", "asked"]);
    }
    yearbook.import(&[
        capture("later", "2020-06-01", &mixed("% saved once more\n")),
        capture("same", "2020-06-01", &stamped("zymurgy")),
    ]);
    assert_eq!((scanned.waiting(), found(yearbook, "senate")), ([0, 0], vec![at("two")]));
}

#[test]
fn an_embargo_and_a_private_host_keep_the_text_back() {
    let scanned = Scanned::read(&[capture("a", "2019-06-01", &minutes())]);
    let yearbook = &scanned.yearbook;
    yearbook.configure("\n[access]\nreaders = 'anyone'");
    let server = yearbook.serve(&[]);
    let is_shown = || {
        let pages = ["/api/search?q=sabbatical".into(), format!("/evidence?url={}", at("a"))];
        pages.map(|page| server.get(&page).text().contains("professor"))
    };
    assert_eq!(is_shown(), [false; 2]);
    yearbook.ok(&["release", "campus.test", "--reason", "public"]);
    assert_eq!(is_shown(), [true; 2]);
    yearbook.ok(&["hide", &at("a"), "--until", "2100", "--reason", "embargo"]);
    assert_eq!(is_shown(), [false; 2]);
}

#[test]
fn a_scan_that_came_in_pieces_is_read_and_its_text_goes_with_a_piece() {
    let file = minutes();
    let pieces = [(1, 0..300), (2, 300..file.len())].map(|(second, range)| {
        let stated = format!("bytes {}-{}/{}", range.start, range.end - 1, file.len());
        let reply = Reply::new("application/pdf", &file[range]).status(206).header("Content-Range", &stated);
        record("response", &at("a"), &format!("2019-06-01T12:00:0{second}Z"), "", &reply.to_bytes())
    });
    let scanned = Scanned::read(&pieces);
    let yearbook = &scanned.yearbook;
    for _ in ["as it was indexed", "after a rebuild"] {
        assert_eq!(column(&yearbook.json(&["search", "sabbatical"])["results"], "url"), [at("a")]);
        yearbook.ok(&["verify"]);
        without_programs(yearbook, &["rebuild"]);
    }
    yearbook.ok(&["erase", &at("a"), "--from", "20190601120002", "--reason", "asked", "--yes"]);
    assert!(!is_stored(yearbook, "sabbatical"));
}
