//! What a released program stored opens whole. `make.sh` made each package, with that program's answers to `questions.txt`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::session::sign_in;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

/// Of 43d82dc: data folder format 1, and backup format 1.
fn format_1() -> Yearbook {
    let (yearbook, package) = (Yearbook::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1.tar.gz"));
    assert!(Command::new("tar").args(["xzf", package, "-C"]).arg(yearbook.path("")).status().unwrap().success());
    // It knows its backup by where that stood.
    let place = yearbook.data.display().to_string();
    yearbook.write("custody/backups.json", yearbook.read("custody/backups.json").replace("/srv/data", &place));
    yearbook
}

#[track_caller]
fn assert_same_answers(yearbook: &Yearbook, released: &Yearbook) {
    for (question, number) in include_str!("questions.txt").lines().zip(1..) {
        let expected = fs::read_to_string(released.path(&format!("answers/{number}"))).unwrap();
        assert_eq!(yearbook.run(&question.split(' ').collect::<Vec<_>>()).out, expected, "{question}");
    }
    yearbook.ok(&["verify"]);
}

#[test]
fn a_data_folder_of_format_1_gives_the_same_answers_and_continues_with_its_backup() {
    let yearbook = format_1();
    assert_same_answers(&yearbook, &yearbook);
    yearbook.ok(&["backup"]);
    assert!(!yearbook.ok(&["status"]).contains("Attention"));
    assert!(!fs::read_to_string(yearbook.path("backup/manifest.json")).unwrap().contains("cluster-key"));
    assert_eq!(yearbook.path("backup/files").metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(sign_in(&yearbook.serve(&[]), "registrar").contains("session"));

    let marks = "<title>Marks</title><h1>Marks</h1>Jane Roe has failed anatomy, physiology and biochemistry, and may sit \
                 all three papers again in August.";
    yearbook.import(&[response("http://campus.test/later", "2020-06-01", &Reply::html(marks))]);
    assert!(yearbook.found(&["anatomy"]).is_empty(), "its takedown with copies binds what comes later");
    yearbook.ok(&["unhide", "http://127.0.0.1:8000/marks.html"]);
    assert!(yearbook.ok(&["get", "http://127.0.0.1:8000/mirror.html"]).contains("anatomy"));
}

#[test]
fn a_backup_of_format_1_restores_to_the_same_answers_and_is_only_read() {
    let (released, yearbook) = (format_1(), Yearbook::new());
    let backup = released.path("backup").display().to_string();
    yearbook.ok(&["restore", &backup]);
    assert_same_answers(&yearbook, &released);
    assert!(!yearbook.data.join("cluster-key").exists());
    yearbook.fails(&["backup", &backup], 1, "only reads the backup");
    released.ok(&["backup"]);
}

#[test]
fn a_data_folder_of_format_1_that_has_lost_its_rules_shows_nothing() {
    let yearbook = format_1();
    fs::remove_file(yearbook.data.join("custody/rules.json")).unwrap();
    yearbook.fails(&["search", "anatomy"], 1, "run: yearbook restore");
    yearbook.ok(&["restore"]);
    assert_same_answers(&yearbook, &yearbook);
}

#[test]
fn no_erasure_in_a_copy_of_a_format_1_folder_or_in_a_rehearsal_claims_the_backup() {
    // Unpacking it has made it a copy.
    let (copied, rehearsal) = (format_1(), Yearbook::new());
    let backup = copied.path("backup");
    let before = crate::unattended::writers::contents(&backup);
    rehearsal.ok(&["restore", backup.to_str().unwrap()]);
    rehearsal.ok(&["backup", "--take-over", "elsewhere"]);
    for yearbook in [&copied, &rehearsal] {
        yearbook.fails(&["erase", "http://127.0.0.1:8000/*", "--reason", "trying it", "--yes"], 1, "is left as it is");
    }
    assert!(crate::unattended::writers::contents(&backup) == before);
}
