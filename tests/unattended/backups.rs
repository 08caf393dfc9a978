//! Backing up to a folder, restoring and repairing.

use std::fs;
use std::path::{Path, PathBuf};

use super::site_of;
use crate::faults::with_fault;
use crate::support::warcs::{flip_a_bit, read, response};
use crate::support::{Reply, Site, Yearbook, links, noise, prose, until};

/// What `/cdx` and a search give.
pub fn answers(yearbook: &Yearbook, site: &Site) -> [String; 2] {
    let server = yearbook.serve(&[]);
    [format!("/cdx?url={}*", site.url("/")), "/api/search?q=type:html".into()].map(|target| server.get(&target).text())
}

fn crawled() -> (Site, Yearbook, PathBuf) {
    let (site, yearbook) = (site_of(1, 4), Yearbook::with("# ours"));
    site.page("/0", "the marks of Jane Roe");
    yearbook.ok(&["crawl", &site.origin]);
    site.page("/1", "changed");
    yearbook.ok(&["crawl"]);
    let copy = yearbook.data.with_file_name("copy");
    (site, yearbook, copy)
}

fn warcs_in(copy: &Path) -> Vec<PathBuf> {
    yearbook_archive::store::durable::entries(&copy.join("warcs")).unwrap()
}

fn holds_the_marks(warcs: &[PathBuf]) -> bool {
    warcs.iter().flat_map(|warc| read(warc)).any(|record| String::from_utf8_lossy(&record.block).contains("Jane Roe"))
}

#[test]
fn a_lost_folder_comes_back_whole_and_a_second_backup_sends_only_what_is_new() {
    let (site, yearbook, _) = crawled();
    yearbook.write("art/crest.svg", "<svg/>");
    yearbook.configure("# ours\n[institution]\nlogo = 'art/crest.svg'");
    yearbook.add_user(&["clerk"]).ok(&["hide", &site.url("/2"), "--reason", "asked"]);
    yearbook.ok(&["backup", "copy"]);
    assert_eq!(yearbook.json(&["backup"])["sent_files"], 0);
    yearbook.import(&[response(&site.url("/old"), "2019-06-01", &Reply::html("imported"))]);
    assert_eq!(yearbook.json(&["backup"])["sent_files"], 2);

    let kept = || {
        let files = ["yearbook.toml", "seeds/main.txt", "custody/accounts.json"].map(|name| yearbook.read(name));
        (answers(&yearbook, &site), files, yearbook.json(&["report"])["findings"].clone(), yearbook.ok(&["rules"]))
    };
    let before = kept();
    fs::remove_dir_all(&yearbook.data).unwrap();
    yearbook.fails(&["restore", "elsewhere"], 1, "No such file");
    yearbook.ok(&["restore", "copy"]);
    assert_eq!(kept(), before);
    assert!(yearbook.ok(&["verify"]).contains("all is intact") && yearbook.ok(&["audit"]).contains("user add"));
    assert_eq!(yearbook.json(&["restore", "copy"])["files"].as_u64().map(|files| files <= 1), Some(true));
    // It still knows the pages that nothing links to.
    site.page("/", "no links").forget_hits();
    yearbook.ok(&["crawl"]);
    assert_eq!(site.times_asked("/3"), 1);
    yearbook.ok(&["backup", "--take-over"]);
}

#[test]
fn an_empty_or_other_archive_never_overwrites_a_copy() {
    let (_site, yearbook, copy) = crawled();
    yearbook.ok(&["backup", "copy"]);
    let manifest = fs::read(copy.join("manifest.json")).unwrap();
    Yearbook::new().fails(&["backup", copy.to_str().unwrap()], 1, "that this archive lacks");
    yearbook.fails(&["backup", "data/inner"], 2, "is in a data folder");
    yearbook.fails(&["backup", "s3://bucket"], 2, "S3 needs access_key");
    yearbook.fails(&["backup", "ftp://host/x"], 2, "expected a folder");
    assert_eq!(fs::read(copy.join("manifest.json")).unwrap(), manifest);

    fs::write(copy.join("manifest.json"), String::from_utf8(manifest).unwrap().replace("seeds/main.txt", "../escape"))
        .unwrap();
    Yearbook::new().fails(&["restore", copy.to_str().unwrap()], 1, "names a file that no backup has");
}

#[test]
fn each_side_repairs_the_other_and_damage_never_spreads() {
    let (site, yearbook, copy) = crawled();
    yearbook.fails(&["verify", "--repair"], 2, "no backup is known");
    yearbook.ok(&["backup", "copy"]);
    let (before, warcs) = (answers(&yearbook, &site), yearbook.warcs());
    flip_a_bit(&warcs[0], 700);
    fs::remove_file(&warcs[1]).unwrap();
    yearbook.fails(&["backup", "--check"], 1, "is missing here, and the backup keeps it");
    assert!(yearbook.run(&["verify"]).code == 1 && yearbook.ok(&["verify", "--repair"]).contains("all is intact"));
    assert_eq!(answers(&yearbook, &site), before);

    flip_a_bit(&warcs_in(&copy)[0], 700);
    fs::remove_file(&warcs_in(&copy)[1]).unwrap();
    let other = Yearbook::new();
    other.fails(&["restore", copy.to_str().unwrap()], 1, "is damaged");
    assert!(other.warcs().is_empty());
    assert_eq!(
        [yearbook.json(&["backup"]), yearbook.json(&["backup", "--check"])]
            .map(|copied| copied["sent_bytes"].as_u64().unwrap() > 0),
        [true; 2]
    );
    other.ok(&["restore", copy.to_str().unwrap()]);
    assert_eq!(answers(&other, &site), before);
}

#[test]
fn an_erasure_reaches_every_copy_and_no_restore_brings_it_back() {
    let (site, yearbook, copy) = crawled();
    let (stale, away) = (copy.with_file_name("stale"), copy.with_file_name("away"));
    yearbook.ok(&["backup", "copy"]);
    yearbook.ok(&["backup", "stale"]);
    fs::rename(&stale, &away).unwrap();
    yearbook.fails(
        &["erase", &site.url("/0"), "--reason", "asked", "--yes"],
        1,
        "stale may still have what was erased",
    );
    assert!(
        !holds_the_marks(&warcs_in(&copy))
            && !stale.exists()
            && yearbook.ok(&["status"]).contains("may still hold what was erased")
    );
    let logs = yearbook_archive::store::durable::entries(&copy.join("files"))
        .unwrap()
        .into_iter()
        .map(|file| fs::read(file).unwrap());
    assert!(
        !logs
            .filter_map(|bytes| String::from_utf8(bytes).ok())
            .any(|text| text.contains(&format!(" {} ", site.url("/0"))) && text.contains("sha1:"))
    );

    // From the stale copy: into the archive as it is, and into one that has only its custody left.
    let after = answers(&yearbook, &site);
    for lost in [&[][..], &["warcs", "index", "crawls", "custody/checksums.sha256", "custody/replaced.sha256"]] {
        lost.iter()
            .map(|name| yearbook.data.join(name))
            .for_each(|path| fs::remove_dir_all(&path).or_else(|_| fs::remove_file(path)).unwrap());
        yearbook.ok(&["restore", "away"]);
        assert!(!holds_the_marks(&yearbook.warcs()) && yearbook.found(&["marks"]).is_empty());
        assert_eq!(answers(&yearbook, &site)[1], after[1]);
        yearbook.ok(&["verify"]);
    }
    // A backup that got no further than the rules.
    fs::copy(copy.join("rules.json"), away.join("rules.json")).unwrap();
    let other = Yearbook::new();
    other.ok(&["restore", away.to_str().unwrap()]);
    assert!(holds_the_marks(&warcs_in(&away)) && !holds_the_marks(&other.warcs()));
    other.ok(&["backup", "--take-over"]);
    assert!(!holds_the_marks(&warcs_in(&away)));
}

#[test]
fn once_it_is_set_a_backup_follows_each_crawl_and_a_copy_that_has_gone_is_not_made_anew() {
    let (_site, yearbook, copy) = crawled();
    yearbook.configure("[backup]\nto = '../copy'");
    yearbook.ok(&["crawl"]);
    assert_eq!(warcs_in(&copy).len(), 3);
    let server = yearbook.serve(&[]);
    yearbook.ok(&["crawl"]);
    until("it is backed up", || server.process.said().contains("backed up"));
    assert_eq!(warcs_in(&copy).len(), 4);
    fs::remove_dir_all(&copy).unwrap();
    fs::create_dir(&copy).unwrap();
    yearbook.ok(&["crawl"]);
    until("it fails", || server.metric("backup_failing") == Some(1));
    assert!(
        yearbook.ok(&["status"]).contains("If its disk is not mounted") && copy.read_dir().unwrap().next().is_none()
    );
}

#[test]
fn a_restore_that_is_cut_off_goes_on_and_shows_nothing_hidden_meanwhile() {
    let (site, yearbook, copy) = crawled();
    yearbook.ok(&["hide", &site.url("/0"), "--reason", "asked"]);
    yearbook.ok(&["backup", "copy"]);
    let (before, copy) = (answers(&yearbook, &site), copy.to_str().unwrap());
    for call in (5..).step_by(17) {
        let other = Yearbook::new();
        let (restoring, struck) = with_fault(&other, &["restore", copy], "power", call);
        restoring.wait();
        if !struck.exists() {
            assert!(call > 40);
            break;
        }
        assert!(other.found(&["marks"]).is_empty());
        other.ok(&["restore", copy]);
        assert_eq!(answers(&other, &site), before, "cut at {call}");
    }
}

#[test]
fn erasing_from_a_damaged_file_never_costs_the_sound_copy() {
    for is_in_reach in [true, false] {
        let (site, yearbook, copy) = crawled();
        yearbook.ok(&["backup", "copy"]);
        let (warc, away) = (yearbook.warcs().remove(0), copy.with_file_name("away"));
        fs::File::options().write(true).open(&warc).unwrap().set_len(warc.metadata().unwrap().len() / 3).unwrap();
        let erase = ["erase", &site.url("/0"), "--reason", "asked", "--yes"];
        if is_in_reach {
            yearbook.ok(&erase);
        } else {
            fs::rename(&copy, &away).unwrap();
            yearbook.fails(&erase, 1, "nothing is erased yet");
            fs::rename(&away, &copy).unwrap();
            assert!(yearbook.found(&["marks"]).is_empty());
            yearbook.ok(&["verify", "--repair"]);
        }
        assert!(yearbook.ok(&["verify"]).contains("all is intact"));
        assert!(!holds_the_marks(&yearbook.warcs()) && !holds_the_marks(&warcs_in(&copy)));
        assert_eq!(yearbook.ok(&["get", &site.url("/3")]), prose(1003));
        assert_eq!(answers(&yearbook, &site)[0].matches(&site.url("/3")).count(), 2);
        yearbook.ok(&["backup"]);
    }
}

#[test]
fn an_erasure_reaches_a_copy_whose_first_backup_did_not_end_well() {
    for call in (3..).step_by(7) {
        let (site, yearbook, copy) = crawled();
        let (backing_up, struck) = with_fault(&yearbook, &["backup", "copy"], "power", call);
        backing_up.wait();
        yearbook.ok(&["erase", &site.url("/0"), "--reason", "asked", "--yes"]);
        assert!(!copy.join("warcs").exists() || !holds_the_marks(&warcs_in(&copy)), "cut at {call}");
        if !struck.exists() {
            break;
        }
    }
    let (site, yearbook, copy) = crawled();
    flip_a_bit(&yearbook.warcs()[1], 700);
    yearbook.fails(&["backup", "copy"], 1, "is damaged here");
    yearbook.run(&["erase", &site.url("/0"), "--reason", "asked", "--yes", "--despite-damage"]);
    assert!(!holds_the_marks(&warcs_in(&copy)[..1]));
}

#[test]
fn a_list_report_or_setting_that_is_lost_or_damaged_here_stays_in_the_backup() {
    let (_site, yearbook, copy) = crawled();
    yearbook.add_user(&["clerk"]).write("seeds/news.txt", "# none yet");
    yearbook.configure(&format!("[backup]\nto = '{}'", copy.display()));
    yearbook.ok(&["backup"]);
    let kept = |own: &Yearbook| {
        let files = ["yearbook.toml", "seeds/main.txt", "seeds/news.txt"].map(|name| own.read(name));
        (files, own.json(&["report"])["history"].clone())
    };
    let before = kept(&yearbook);
    fs::remove_dir_all(yearbook.data.join("crawls")).unwrap();
    fs::create_dir(yearbook.data.join("crawls")).unwrap();
    fs::remove_file(yearbook.data.join("seeds/main.txt")).unwrap();
    let server = yearbook.serve(&[]);
    let backups = |count| until("it is backed up", || server.process.said().matches("backed up").count() >= count);
    backups(1);
    for (name, content, count) in
        [("seeds/news.txt", "htp://wrong", 2), ("yearbook.toml", "", 3), ("yearbook.toml", "oops = 1", 4)]
    {
        yearbook.write("../draft", content);
        fs::rename(yearbook.path("draft"), yearbook.data.join(name)).unwrap();
        server.process.reload();
        backups(count);
    }
    drop(server);
    yearbook.configure("");
    yearbook.write("custody/audit.jsonl", "");
    yearbook.fails(&["backup"], 1, "lines of custody/audit.jsonl");

    let other = Yearbook::new();
    fs::remove_file(other.data.join("yearbook.toml")).unwrap();
    other.ok(&["restore", copy.to_str().unwrap()]);
    assert_eq!(kept(&other), before);
    assert!(other.ok(&["audit"]).contains("user add"));
}

#[test]
fn a_crawl_of_the_copy_is_kept_beside_a_new_one_of_the_same_id() {
    let (site, yearbook, copy) = crawled();
    yearbook.ok(&["backup", "copy"]);
    let other = Yearbook::new();
    std::thread::sleep(std::time::Duration::from_secs(1));
    other.ok(&["crawl", &site.origin]);
    let id = other.json(&["report"])["id"].as_str().unwrap().to_string();
    other.ok(&["restore", copy.to_str().unwrap()]);
    assert_eq!(
        other.read(&format!("crawls/{id}.from-backup/crawl.log")),
        yearbook.read(&format!("crawls/{id}/crawl.log"))
    );
}

#[test]
fn a_payload_that_another_url_shares_outlives_an_erasure_among_damaged_files() {
    for (harmed, offset) in [(0, Some(20_000)), (1, Some(700)), (1, None), (0, None)] {
        let (site, yearbook, file) = (Site::new(), Yearbook::new(), noise(1, 60_000));
        site.page("/", links(["first"])).put("/first", Reply::new("application/zip", file.clone()));
        yearbook.ok(&["crawl", &site.origin]);
        site.page("/", links(["twin"])).put("/twin", Reply::new("application/zip", file.clone())).remove("/first");
        yearbook.ok(&["crawl"]);
        yearbook.ok(&["backup", "copy"]);
        let warc = yearbook.warcs().remove(harmed);
        offset.map_or_else(|| fs::remove_file(&warc).unwrap(), |offset| flip_a_bit(&warc, offset));
        yearbook.ok(&["erase", &site.url("/first"), "--reason", "asked", "--yes"]);
        assert!(yearbook.run(&["get", &site.url("/twin")]).bytes == file, "{harmed} {offset:?}");
        assert!(yearbook.ok(&["verify"]).contains("all is intact") && yearbook.warcs().len() == 2);
    }
}

#[test]
fn an_erasure_that_waits_for_a_repair_costs_no_shared_payload_and_holds_up_no_other() {
    let (yearbook, file) = (Yearbook::new(), Reply::new("application/zip", noise(1, 60_000)));
    let site = Site::new();
    site.page("/", links(["first"])).put("/first", file.clone());
    yearbook.ok(&["crawl", &site.origin]);
    site.page("/", links(["twin"])).put("/twin", file).remove("/first");
    yearbook.ok(&["crawl"]);
    let warc = yearbook.warcs().remove(0);
    let sound = fs::read(&warc).unwrap();
    flip_a_bit(&warc, 20_000);
    yearbook.fails(&["erase", &site.url("/first"), "--reason", "asked", "--yes"], 1, "nothing is erased yet");
    yearbook.fails(&["get", &site.url("/first")], 1, "");

    yearbook.import(&[response("http://campus.test/marks", "2019-06-01", &Reply::html("the marks of Jane Roe"))]);
    let import = || yearbook.warcs().into_iter().filter(|own| *own != warc).collect::<Vec<_>>();
    assert!(holds_the_marks(&import()));
    yearbook.ok(&["erase", "campus.test/marks", "--reason", "asked", "--yes"]);
    assert!(!holds_the_marks(&import()) && warc.exists());

    fs::write(&warc, sound).unwrap();
    yearbook.ok(&["verify"]);
    assert!(yearbook.run(&["get", &site.url("/twin")]).bytes == noise(1, 60_000) && !warc.exists());
    assert!(yearbook.ok(&["verify"]).contains("all is intact"));
}
