//! Corrupt records, a damaged index and a full disk.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{DEAN, DIGEST};
use crate::support::program::column;
use crate::support::warcs::{archive_of, flip_a_bit, record, response};
use crate::support::{Reply, Site, Yearbook, noise, prose, until};

const DATE: &str = "2019-06-01T12:00:00Z";

fn dean(body: &str) -> Vec<u8> {
    record("response", DEAN, DATE, DIGEST, &Reply::html(body).to_bytes())
}

#[test]
fn a_corrupt_record_gives_way_to_its_sound_copy_in_any_order() {
    let revisit = record("revisit", "http://campus.test/copy", "2020-06-01T00:00:00Z", DIGEST, b"");
    let files = [dean("abd"), dean("abc"), revisit];
    for order in [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 0, 1], [1, 2, 0]] {
        let yearbook = Yearbook::new();
        order.iter().for_each(|&place| yearbook.import(&files[place..=place]));
        for _ in ["as it came in", "after a rebuild"] {
            assert_eq!([DEAN, "campus.test/copy"].map(|url| yearbook.ok(&["get", url])), ["abc"; 2], "{order:?}");
            assert_eq!(column(&yearbook.json(&["captures", DEAN]), "corrupt"), ["false"]);
            assert!(yearbook.found(&["abd"]).is_empty());
            yearbook.ok(&["rebuild"]);
        }
        yearbook.ok(&["erase", DEAN, "--reason", "x", "--yes"]);
        assert!(yearbook.captures_of(DEAN).is_empty() && yearbook.ok(&["get", "campus.test/copy"]) == "abc");
    }
}

#[test]
fn a_corrupt_record_with_no_sound_copy_is_shown_as_that() {
    let yearbook = Yearbook::new();
    yearbook.import(&[dean("abd")]);
    let got = yearbook.run(&["get", DEAN]);
    assert!(got.code == 1 && got.out == "abd" && got.err.contains("is corrupt"), "{}", got.err);
    let server = yearbook.serve(&[]);
    let replayed = server.get("/web/2019id_/campus.test/dean");
    assert_eq!(
        (replayed.status, replayed.text(), replayed.header("yearbook-fixity").is_some()),
        (502, "abd".into(), true)
    );
    server.get("/web/2019/campus.test/dean").says(&["Corrupt"]);
    server.get("/evidence?url=campus.test/dean").says(&["digests that its bytes do not match"]);
}

#[test]
fn an_export_that_was_altered_is_not_taken_at_its_word() {
    let (site, yearbook, other) = (Site::new(), Yearbook::new(), Yearbook::new());
    site.page("/", "the fee is 9250");
    yearbook.ok(&["capture", &site.origin]);
    let plain =
        std::io::read_to_string(flate2::read::MultiGzDecoder::new(fs::File::open(&yearbook.warcs()[0]).unwrap()));
    other.import(&[plain.unwrap().replace("is 9250", "is 1250").into()]);
    other.fails(&["get", &site.origin], 1, "is corrupt");
    other.ok(&["capture", &site.origin]);
    assert_eq!(other.ok(&["get", &site.origin]), "the fee is 9250");
}

#[test]
fn no_flipped_bit_is_read_as_sound() {
    let yearbook = archive_of(&[("dean", "2019-06-01", Reply::html(prose(1)))]);
    let warc = yearbook.warcs().remove(0);
    let sound = fs::read(&warc).unwrap();
    for offset in (20..300).step_by(7).map(|back| sound.len() - back) {
        fs::write(&warc, [&sound[..offset], &[sound[offset] ^ 4], &sound[offset + 1..]].concat()).unwrap();
        let got = yearbook.run(&["get", DEAN]);
        assert!(got.code == 1 || got.out == prose(1), "at {offset}");
    }
}

#[test]
fn a_later_corrupt_capture_is_not_denied() {
    let yearbook = archive_of(&[("dean", "2018-06-01", Reply::html("earlier"))]);
    yearbook.import(&[dean("abd")]);
    yearbook.fails(&["get", DEAN], 0, "No later capture gives a clear answer");
    yearbook.fails(&["export", "-o", "all.warc"], 0, "corrupt, and exported as it is");
    let sheet = yearbook.serve(&[]).get(&format!("/evidence?on=2030&url={DEAN}"));
    sheet.says(&["ignores 1 later capture", "it is corrupt", "!There is no later capture"]);
}

#[test]
fn a_record_that_rots_gives_way_to_a_copy_that_is_imported_later() {
    for seed in 0..4 {
        let (yearbook, file) = (Yearbook::new(), noise(seed, 5000));
        let film = response(DEAN, "2019-06-01", &Reply::new("video/mp4", file.clone()));
        yearbook.import(std::slice::from_ref(&film));
        flip_a_bit(&yearbook.warcs()[0], 3000);
        yearbook.import(&[film, response(DEAN, "2001-06-01", &Reply::html("earlier"))]);
        assert!(yearbook.run(&["get", DEAN]).bytes == file);
        assert!(yearbook.serve(&[]).get("/web/2019id_/campus.test/dean").body == file);
    }
}

fn index_file(yearbook: &Yearbook, ending: &str) -> PathBuf {
    let is_it =
        |path: &PathBuf| path.starts_with(yearbook.data.join("index")) && path.to_string_lossy().ends_with(ending);
    yearbook.files().into_iter().find(is_it).unwrap()
}

#[test]
fn damage_to_any_file_of_the_index_stops_nothing_and_is_repaired_by_itself() {
    for (ending, is_emptied) in [
        (".idx", true),
        (".term", true),
        ("/meta.json", true),
        ("spans.recent", true),
        (".store", false),
        ("spans.recent", false),
    ] {
        let yearbook = archive_of(&["a", "b"].map(|path| (path, "2019-06-01", Reply::html(format!("common {path}")))));
        let path = index_file(&yearbook, ending);
        if is_emptied {
            fs::write(&path, "").unwrap()
        } else {
            flip_a_bit(&path, 9)
        }
        yearbook.ok(&["hide", "campus.test/b", "--reason", "x"]);
        yearbook.ok(&["backup", "copy"]);
        let server = yearbook.serve(&[]);
        until(&format!("{ending} is mended"), || yearbook.run(&["verify"]).code == 0);
        assert_eq!(server.get("/api/search?q=common").all("\"url\":\"([^\"]*)"), ["http://campus.test/a"], "{ending}");
    }
}

#[test]
fn a_server_without_a_place_for_its_index_says_so_and_makes_it_when_there_is_one() {
    let yearbook = archive_of(&[("a", "2019-06-01", Reply::html("common"))]);
    let (index, disk) = (yearbook.data.join("index"), yearbook.path("disk"));
    fs::remove_dir_all(&index).unwrap();
    std::os::unix::fs::symlink(&disk, &index).unwrap();
    let server = yearbook.serve(&[]);
    assert_eq!(server.get("/search?q=common").says(&["cannot be opened"]).status, 503);
    yearbook.fails(&["hide", "campus.test/b", "--reason", "x"], 0, "cannot be listed just now");
    yearbook.fails(&["erase", "campus.test/a", "--reason", "x", "--yes"], 1, "nothing was erased");
    yearbook.ok(&["backup", "copy"]);
    assert!(yearbook.ok(&["status"]).contains("has 0 of 1 WARC"));
    fs::create_dir(disk).unwrap();
    server.process.reload();
    until("it is made", || server.get("/search?q=common").status == 200);
}

/// A small file system in memory.
struct Disk(PathBuf);

impl Drop for Disk {
    fn drop(&mut self) {
        drop(Command::new("umount").arg("--lazy").arg(&self.0).status());
    }
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_stops_neither_serving_nor_hiding_nor_backups() {
    let yearbook = Yearbook::new();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=8m", "none"])
            .arg(&yearbook.data)
            .status()
            .unwrap()
            .success()
    );
    let _disk = Disk(yearbook.data.clone());
    yearbook.configure("");
    let year = |year: u64| {
        let page = |number| {
            response(&format!("{DEAN}/{number}"), &format!("{year}-06-01"), &Reply::html(prose(year * 1000 + number)))
        };
        (0..200).map(page).collect::<Vec<_>>()
    };
    yearbook.import(&year(2019));
    // A file that is in its place, and for whose index there is no room.
    yearbook.write(
        "warcs/later.warc.gz",
        year(2020).iter().flat_map(|record| crate::support::warcs::gzip(record)).collect::<Vec<_>>(),
    );
    let filler = yearbook.data.join("inbox/filler");
    assert!(fs::write(&filler, vec![1; 9 << 20]).is_err());

    for number in 0..5 {
        yearbook.ok(&["hide", &format!("{DEAN}/{number}"), "--reason", "x"]);
    }
    yearbook.ok(&["backup", "copy"]);
    let server = yearbook.serve(&[]);
    yearbook.ok(&["hide", &format!("{DEAN}/5"), "--reason", "x"]);
    assert_eq!([4, 5, 6].map(|number| server.get(&format!("/web/2019id_/{DEAN}/{number}")).status), [404, 404, 200]);
    fs::remove_file(filler).unwrap();
    server.process.reload();
    until("it catches up", || yearbook.ok(&["get", &format!("{DEAN}/6")]) == prose(2020 * 1000 + 6));
}

#[test]
fn many_files_come_in_together_and_a_record_in_two_of_them_comes_once() {
    let yearbook = Yearbook::new();
    let page = |number: u64| response(&format!("{DEAN}/{number}"), "2019-06-01", &Reply::html(prose(number)));
    for number in 0..120 {
        yearbook.file(&format!("many/{number}.warc"), [page(number), page(number + 1)].concat());
    }
    yearbook.ok(&["import", "many"]);
    assert_eq!(yearbook.json(&["status"])["captures"], 121);
    yearbook.ok(&["verify"]);
}
