//! Each write, sync and rename of a crawl fails in turn, and the archive is whole afterwards.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::program::Running;
use crate::support::{Reply, Site, Yearbook, links, noise, preloadable, until};

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| preloadable("faults"));

/// Enough for a response, a revisit and a body that is spooled to disk.
fn small_site() -> Site {
    let site = Site::new();
    site.page("/", links(["page", "twin", "file"]) + "<link rel=icon href=file>home")
        .page("/page", "twice")
        .page("/twin", "twice")
        .put("/file", Reply::new("image/png", [noise(1, 1000), vec![0; 300_000]].concat()));
    site
}

/// Starts a command during which the disk fails at a call. The path is made when it does.
pub fn with_fault(yearbook: &Yearbook, words: &[&str], kind: &str, call: usize) -> (Running, PathBuf) {
    let (mut command, mark) = (yearbook.command(words), yearbook.data.with_file_name("struck"));
    command.env("LD_PRELOAD", &*LIBRARY).env("FAULT_FOLDER", &yearbook.data).env("FAULT_MARK", &mark);
    command.env("FAULT_KIND", kind).env("FAULT_AT", call.to_string());
    (Running::start(command), mark)
}

#[track_caller]
fn assert_whole(yearbook: &Yearbook, site: &Site, after: &str) {
    let verified = yearbook.run(&["verify"]);
    assert_eq!(verified.code, 0, "{after}: {}{}", verified.out, verified.err);
    assert!(yearbook.warcs().iter().all(|path| path.extension().unwrap() == "gz"), "{after}");
    let (records, found) = (yearbook.records(), yearbook.json(&["search", "twice OR home"]));
    assert!(
        ["/", "/page", "/twin", "/file"]
            .iter()
            .all(|target| records.iter().any(|record| record.url() == site.url(target))),
        "{after}"
    );
    let copies: usize =
        found["results"].as_array().unwrap().iter().map(|hit| hit["copies"].as_array().unwrap().len()).sum();
    assert!(found["total"] == 2 && copies == 1, "{after}: {found}");
}

/// Tries every `step`th call, until there is one that the crawl does not get to.
fn fail_in_turn(kind: &str, step: usize) {
    let next = AtomicUsize::new(1);
    let work = || {
        let site = small_site();
        loop {
            let (yearbook, call) = (
                Yearbook::with("[storage]\nwarc_size = '3kB'\nshard_size = '4kB'"),
                next.fetch_add(step, Ordering::SeqCst),
            );
            let (crawl, mark) = with_fault(&yearbook, &["crawl", &site.origin], kind, call);
            let first = crawl.wait();
            let after = format!("{kind} at call {call}, which gave {} {}", first.code, first.err);
            assert!(matches!((first.code, kind), (0, _) | (1, "error") | (99, "power")), "{after}");
            // Only an unfinished crawl is gone on with: a new one would hide what a finished one had lost.
            let summary = fs::read_dir(yearbook.data.join("crawls"))
                .into_iter()
                .flatten()
                .find_map(|crawl| fs::read_to_string(crawl.ok()?.path().join("crawl.json")).ok());
            if !summary.is_some_and(|summary| summary.contains("\"finished\"")) {
                let second = yearbook.run(&["crawl", &site.origin]);
                assert!(first.code != 0 && second.code == 0, "{after}, and then {}", second.err);
            }
            assert_whole(&yearbook, &site, &after);
            if !mark.exists() {
                return assert!(call > 100, "only {call} calls were seen");
            }
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(work);
        work();
    });
}

#[test]
fn a_sample_of_disk_faults_loses_nothing() {
    fail_in_turn("error", 41);
    fail_in_turn("power", 43);
}

#[test]
#[ignore = "takes minutes"]
fn an_error_at_each_write_sync_and_rename_loses_nothing() {
    fail_in_turn("error", 1);
}

#[test]
#[ignore = "takes minutes"]
fn a_power_cut_at_each_write_sync_and_rename_loses_nothing() {
    fail_in_turn("power", 1);
}

#[test]
fn a_full_disk_pauses_the_crawl_while_reading_goes_on_and_it_resumes_by_itself() {
    let site = small_site();
    for call in [60, 90, 120, 150] {
        let yearbook = Yearbook::new();
        let (crawl, mark) = with_fault(&yearbook, &["crawl", &site.origin], "full", call);
        until("it waits", || crawl.said().contains("the disk is full") || crawl.said().contains("crawl 2"));
        yearbook.ok(&["search", "home"]);
        fs::remove_file(mark).unwrap();
        let output = crawl.wait();
        assert_eq!(output.code, 0, "at call {call}: {}", output.err);
        assert_whole(&yearbook, &site, &format!("a full disk at call {call}"));
    }
}
