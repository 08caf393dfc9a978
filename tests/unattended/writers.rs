//! A backup has one writer, and keeps private files private.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use yearbook_archive::store::durable::entries;

use crate::support::hook::Hook;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Yearbook};

const FEES: &str = "campus.test/fees";

/// With the path of its backup.
fn backed_up(settings: &str) -> (Yearbook, String) {
    let real = archive_of(&[("fees", "2019-06-01", Reply::html("tuition")), ("", "2019-06-01", Reply::html("home"))]);
    let copy = real.path("copy").display().to_string();
    real.configure(&format!("[backup]\nto = '{copy}'\n{settings}"));
    real.ok(&["backup"]);
    (real, copy)
}

fn restored(copy: &str) -> Yearbook {
    let other = Yearbook::new();
    fs::remove_file(other.data.join("yearbook.toml")).unwrap();
    other.fails(&["restore", copy], 0, "only reads the backup");
    other
}

fn copied(real: &Yearbook) -> Yearbook {
    let other = Yearbook::new();
    assert!(Command::new("cp").arg("-aT").args([&real.data, &other.data]).status().unwrap().success());
    other
}

/// Each file with its bytes.
pub fn contents(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let within = |path: std::path::PathBuf| match path.is_dir() {
        true => contents(&path),
        false => vec![(path.display().to_string(), fs::read(path).unwrap())],
    };
    entries(folder).unwrap().into_iter().flat_map(within).collect()
}

#[test]
fn a_restored_or_copied_folder_only_reads_the_backup() {
    for is_restored in [true, false] {
        let hook = Hook::new();
        let (real, copy) = backed_up(&format!("[alerts]\nwebhook = '{}'", hook.url));
        let (trial, before) = (if is_restored { restored(&copy) } else { copied(&real) }, contents(copy.as_ref()));
        assert!(trial.ok(&["status"]).contains("backup --take-over"));
        let server = trial.serve(&[]);
        assert!(hook.await_text("backup", 1).contains("only reads the backup"));
        assert_eq!(server.metric("backup_failing"), Some(1));
        trial.import(&[response("http://campus.test/new", "2020-06-01", &Reply::html("new"))]);
        trial.fails(&["erase", FEES, "--reason", "trying it", "--yes"], 1, "is left as it is");
        trial.fails(&["backup"], 1, "another data folder");
        assert!(contents(copy.as_ref()) == before);
        trial.ok(&["backup", "its-own"]);
        real.ok(&["backup"]);
    }
}

#[test]
fn a_take_over_refuses_the_former_writer_and_no_advice_costs_that_a_page() {
    let (real, copy) = backed_up("");
    let other = restored(&copy);
    other.ok(&["backup", "--take-over"]);
    assert!(!other.ok(&["status"]).contains("Attention") && other.ok(&["audit"]).contains("take over"));
    other.ok(&["erase", FEES, "--reason", "by mistake", "--yes"]);

    real.fails(&["backup"], 1, "has been written by another data folder");
    assert!(real.ok(&["status"]).contains("another data folder"));
    real.fails(&["backup", "--take-over"], 1, "run yearbook restore");
    real.fails(&["restore"], 0, "is erased in the backup, and is only hidden here");
    real.ok(&["backup", "--take-over"]);
    real.ok(&["unhide", FEES]);
    real.ok(&["backup"]);
    assert_eq!([&real, &restored(&copy)].map(|own| own.ok(&["get", FEES])), ["tuition"; 2]);
    other.fails(&["backup"], 1, "another data folder");
}

#[test]
fn a_folder_that_is_renamed_or_restored_in_place_stays_the_writer() {
    let (mut real, _) = backed_up("");
    let moved = real.path("moved");
    fs::rename(std::mem::replace(&mut real.data, moved), &real.data).unwrap();
    fs::remove_file(&real.warcs()[0]).unwrap();
    real.ok(&["restore"]);
    real.ok(&["backup"]);
    assert!(!real.ok(&["status"]).contains("Attention"));
}

#[test]
fn a_backup_in_a_folder_that_all_may_enter_is_for_its_owner_alone() {
    let yearbook = archive_of(&[("", "2019-06-01", Reply::html("home"))]);
    let copy = yearbook.path("disk");
    fs::create_dir(&copy).unwrap();
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o755)).unwrap();
    yearbook.write("cluster-key", "covert");
    drop(yearbook.curate());
    yearbook.ok(&["backup", "disk"]);
    for (path, bytes) in contents(&copy) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path}");
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("covert") && !text.contains("sessions"), "{path}");
    }
}
