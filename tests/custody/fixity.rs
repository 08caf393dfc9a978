//! `verify` and `rebuild`.

use std::fs;

use super::{DEAN, DIGEST};
use crate::support::program::column;
use crate::support::warcs::{flip_a_bit, record, response};
use crate::support::{Reply, Yearbook, noise, prose, until};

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
}

fn files(yearbook: &Yearbook, count: u64) {
    for number in 0..count {
        yearbook.import(&[response(
            &format!("{DEAN}/{number}"),
            "2019-06-01",
            &Reply::html(format!("page {}", prose(number))),
        )]);
    }
}

#[test]
fn a_digest_that_came_in_wrong_is_reported_and_is_no_damage() {
    let yearbook = Yearbook::new();
    yearbook.import(&[record("response", DEAN, "2021-06-01T00:00:00Z", DIGEST, &Reply::html("not abc").to_bytes())]);
    assert!(yearbook.ok(&["verify"]).contains("1 imported record came with a wrong digest"));
}

#[test]
fn rebuild_repairs_an_index_that_verify_finds_damaged_or_that_does_not_open() {
    let yearbook = Yearbook::new();
    files(&yearbook, 2);
    let store =
        yearbook.files().into_iter().find(|path| path.extension().is_some_and(|ending| ending == "store")).unwrap();
    flip_a_bit(&store, 20);
    assert!(yearbook.run(&["verify"]).out.contains("index is damaged\n  what to do: run: yearbook rebuild"));
    let server = yearbook.serve(&[]);
    assert!(yearbook.ok(&["rebuild"]).contains("with 2 captures"));
    assert!(!store.exists() && server.get("/search?q=page").text().contains("2 results"));
    yearbook.ok(&["verify"]);
    server.process.terminate();

    yearbook.write("index/2/shards/00001/meta.json", "rubbish");
    assert_eq!(yearbook.found(&["page"]).len(), 2);
    assert!(yearbook.ok(&["rebuild"]).contains("with 2 captures"));
}

#[test]
fn a_rebuild_that_is_cut_off_leaves_the_old_index_serving_and_continues() {
    let yearbook = Yearbook::with("[storage]\nshard_size = '1kB'");
    files(&yearbook, 4);
    assert_eq!(crate::faults::with_fault(&yearbook, &["rebuild"], "power", 250).0.wait().code, 99);
    let first = yearbook.data.join("index/2/shards/00001/meta.json");
    let made = || fs::metadata(&first).unwrap().modified().unwrap();
    let before = made();
    assert!(yearbook.found(&["page"]).len() == 4 && yearbook.ok(&["status"]).contains("a rebuild is not finished"));

    yearbook.import(&[response(DEAN, "2020-06-01", &Reply::html("a later page"))]);
    assert!(yearbook.run(&["rebuild"]).err.contains("continuing the interrupted rebuild"));
    assert_eq!((made(), yearbook.found(&["page"]).len(), yearbook.data.join("index/1").exists()), (before, 5, false));
    yearbook.ok(&["verify"]);
}

#[test]
fn a_server_verifies_a_share_each_day_and_status_shows_what_it_found() {
    let yearbook = Yearbook::with("[storage]\nverify_every = '4d'");
    files(&yearbook, 6);
    flip_a_bit(&yearbook.warcs()[3], 100);
    let schedule = || serde_json::from_str::<serde_json::Value>(&yearbook.read("custody/verified.json")).unwrap();
    let yesterday = (chrono::Utc::now() - chrono::TimeDelta::hours(25)).format("%Y%m%d%H%M%S").to_string();
    yearbook.write("custody/verified.json", r#"{"files": {}}"#);
    for (verified, is_found) in [(2, false), (4, true)] {
        yearbook.write(
            "custody/verified.json",
            serde_json::json!({ "last_share": yesterday, "files": schedule()["files"] }).to_string(),
        );
        let server = yearbook.serve(&[]);
        until("the share is verified", || server.process.said().contains("verified 2 files"));
        assert_eq!(
            (schedule()["files"].as_object().unwrap().len(), yearbook.ok(&["status"]).contains("has changed since")),
            (verified, is_found)
        );
    }
}
