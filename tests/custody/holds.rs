//! Legal holds.

use crate::support::program::column;
use crate::support::warcs::{flip_a_bit, response};
use crate::support::{Reply, Yearbook, prose};

fn archive() -> Yearbook {
    let (yearbook, copied) = (Yearbook::new(), Reply::html(format!("quartz {}", prose(1))));
    let pages = [("fees/2019", &copied), ("copy", &copied), ("other", &Reply::html("feldspar"))];
    yearbook.import(&pages.map(|(path, reply)| response(&format!("http://campus.test/{path}"), "2019-06-01", reply)));
    yearbook
}

#[test]
fn no_way_of_naming_a_held_capture_erases_it() {
    let yearbook = archive();
    yearbook
        .curate()
        .send("/takedowns", &[("action", "hold"), ("url", "campus.test/fees/*"), ("reason", "claim 31")])
        .says(&["in force"]);
    for named in [
        &["https://WWW.campus.test/fees/2019"][..],
        &["campus.test/*"],
        &["*.campus.test"],
        &["campus.test/copy", "--copies"],
    ] {
        yearbook.fails(&[&["erase", "--reason", "asked", "--yes"], named].concat(), 1, "claim 31");
    }
    ["custody/rules.json", "rules.spare.json"].iter().for_each(|name| yearbook.write(name, "{"));
    yearbook.run(&["restore"]);
    yearbook.fails(&["erase", "campus.test/fees/2019", "--reason", "asked", "--dry-run"], 1, "legal hold");
    yearbook.ok(&["erase", "campus.test/other", "--reason", "asked", "--yes"]);
    assert_eq!(yearbook.captures_of("http://campus.test/fees/2019").len(), 1);

    yearbook.fails(&["unhold", "campus.test/fees/2019"], 2, "still in force");
    yearbook.ok(&["unhold", "campus.test/fees/*"]);
    yearbook.ok(&["erase", "campus.test/fees/2019", "--reason", "asked", "--yes"]);
    let acts = column(&yearbook.json(&["audit"]), "action");
    assert!(["hold", "unhold"].iter().all(|act| acts.contains(&act.to_string())));
}

#[test]
fn an_erasure_that_was_waiting_waits_for_the_hold_too() {
    let (yearbook, url) = (archive(), "http://campus.test/other");
    flip_a_bit(&yearbook.warcs()[0], 300);
    yearbook.fails(&["erase", url, "--reason", "asked", "--yes"], 1, "nothing is erased yet");
    yearbook.ok(&["hold", url, "--reason", "claim 31"]);
    flip_a_bit(&yearbook.warcs()[0], 300);
    for command in ["verify", "rebuild", "status"] {
        yearbook.ok(&[command]);
    }
    assert_eq!((yearbook.captures_of(url).len(), yearbook.found(&["feldspar"]).len()), (1, 0));
    yearbook.ok(&["unhold", url]);
    yearbook.ok(&["status"]);
    assert_eq!(yearbook.captures_of(url).len(), 0);
}

#[test]
fn only_unhold_lifts_a_hold_and_no_restore_brings_it_back() {
    let (yearbook, erase) = (archive(), ["erase", "campus.test/other", "--reason", "asked", "--yes"]);
    let (files, backup) = (["custody/rules.json", "rules.spare.json"], yearbook.path("backup"));
    yearbook.ok(&["hide", "campus.test/copy", "--reason", "asked"]);
    let without = yearbook.read(files[0]);
    yearbook.ok(&["hold", "campus.test/other", "--reason", "claim 31"]);
    files.iter().for_each(|name| yearbook.write(name, &without));
    yearbook.fails(&erase, 1, "claim 31");
    yearbook.ok(&["backup", backup.to_str().unwrap()]);
    yearbook.ok(&["unhold", "campus.test/other"]);
    yearbook.ok(&["restore", backup.to_str().unwrap()]);
    yearbook.ok(&erase);
}
