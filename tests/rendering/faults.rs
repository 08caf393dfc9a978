//! A browser that is missing, crashes or hangs, and a crawl that is killed.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use super::{HELPER, crawl, crawl_with_faults, crawling, fetching};
use crate::support::program::{Running, column};
use crate::support::{Reply, Site, Yearbook, links, until};

fn site() -> Site {
    let site = Site::new();
    site.page("/", format!("amber {}{}", links(["/next"]), fetching("a")))
        .page("/next", "coral")
        .put("/data/a", Reply::new("text/x-part", "beryl"));
    site
}

fn reasons(yearbook: &Yearbook) -> String {
    super::reasons(yearbook, "browser")
}

#[test]
fn a_helper_that_is_missing_or_dies_costs_a_line_in_the_report() {
    for (script, reason) in
        [(None, "yearbook-browser is not installed"), (Some("#!/bin/sh\necho nonsense"), "the browser crashed")]
    {
        let (site, yearbook) = (site(), Yearbook::with("browser = true"));
        script.inspect(|script| {
            set_permissions(yearbook.file("bin/yearbook-browser", script), Permissions::from_mode(0o755)).unwrap()
        });
        let mut command = yearbook.command(&["crawl", &site.origin]);
        command.env("PATH", yearbook.path("bin"));
        assert_eq!(Running::start(command).wait().code, 0);
        assert_eq!((reasons(&yearbook), &yearbook.json(&["report"])["verdict"]), (reason.into(), &"attention".into()));
        assert_eq!(yearbook.found(&["amber OR coral"]).len(), 2);
    }
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_page_that_hangs_or_crashes_it_costs_only_its_own_pass() {
    let (site, yearbook) = (site(), Yearbook::with("browser = true"));
    site.page("/next", links(["/hangs/a", "/crashes/a", "/sound/a"]))
        .page("/hangs/a", "delta<script>for (;;);</script>")
        .page("/crashes/a", "ember<script>for (const all = []; ; ) all.push(new Array(1e6).fill(0.5))</script>")
        .page("/sound/a", format!("fable {}", fetching("a")));
    crawl_with_faults(&yearbook, &site);
    assert!(
        reasons(&yearbook).contains("the page hung") && reasons(&yearbook).contains("the page crashed"),
        "{}",
        reasons(&yearbook)
    );
    assert_eq!([yearbook.found(&["delta OR ember"]).len(), yearbook.found(&["beryl type:html"]).len()], [2, 2]);

    let mut without_chromium = yearbook.command(&["crawl"]);
    without_chromium.env("PATH", HELPER);
    assert_eq!(
        (Running::start(without_chromium).wait().code, reasons(&yearbook)),
        (0, "Chromium is not installed".into())
    );
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_crawl_that_is_killed_with_a_page_open_opens_it_again() {
    let (site, yearbook) = (site(), Yearbook::with("browser = true"));
    site.route("/data/a", |hit| Reply::new("text/x-part", "beryl").after(if hit.attempt == 1 { 20_000 } else { 0 }));
    let mut command = crawling(&yearbook, &site, HELPER.as_ref());
    command.env("TMPDIR", yearbook.path(""));
    let first = Running::start(command);
    until("the page waits", || site.times_asked("/data/a") == 1);
    drop(first);
    let is_ours = |process: std::fs::DirEntry| {
        std::fs::read(process.path().join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains(yearbook.path("").to_str().unwrap()))
    };
    until("no browser is left", || !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours));
    crawl(&yearbook, &site);
    assert_eq!(yearbook.found(&["beryl type:html"]), [site.url("/")]);
}

#[test]
#[ignore = "needs root, chromium with its sandbox, and the helper"]
fn for_any_user_but_root_chromium_has_its_sandbox() {
    let (site, yearbook) = (site(), Yearbook::with("browser = true"));
    site.put("/data/a", Reply::new("text/x-part", "beryl").after(3000));
    // The program runs as the owner of its data folder, who may not be let into the checkout.
    std::fs::copy(format!("{HELPER}/yearbook-browser"), yearbook.file("bin/yearbook-browser", "")).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_yearbook"), yearbook.path("bin/yearbook")).unwrap();
    assert!(
        std::process::Command::new("chown")
            .args(["-R", "65534:65534"])
            .arg(yearbook.path(""))
            .status()
            .unwrap()
            .success()
    );
    let mut command = std::process::Command::new(yearbook.path("bin/yearbook"));
    command
        .arg("--data")
        .arg(&yearbook.data)
        .args(["crawl", &site.origin])
        .env("TMPDIR", yearbook.path(""))
        .env_remove("SSL_CERT_FILE");
    let running = Running::start(command);
    until("the page waits", || site.times_asked("/data/a") == 1);
    let renderers = std::fs::read_dir("/proc").unwrap().flatten().filter_map(|process| {
        let read = |name| {
            std::fs::read(process.path().join(name)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        read("cmdline")
            .zip(read("status"))
            .filter(|(line, status)| line.contains("--type=renderer") && status.contains("Uid:\t65534"))
    });
    let renderers: Vec<_> = renderers.collect();
    assert!(
        !renderers.is_empty()
            && renderers.iter().all(|(line, status)| !line.contains("--no-sandbox") && status.contains("Seccomp:\t2")),
        "{renderers:?}"
    );
    assert_eq!((running.wait().code, yearbook.found(&["beryl type:html"]).len()), (0, 1));
}

#[test]
#[ignore = "needs chromium and the helper"]
fn a_month_without_a_page_s_data_or_the_browser_is_no_change() {
    let (site, yearbook) = (site(), Yearbook::new());
    let pause = || std::thread::sleep(std::time::Duration::from_millis(1100));
    crawl(&yearbook, &site);
    yearbook.ok(&["export", &site.url("/"), "--resources", "-o", "page.warc"]);
    assert!(
        String::from_utf8_lossy(&std::fs::read(yearbook.path("page.warc")).unwrap())
            .contains(&format!("WARC-Target-URI: {}", site.url("/data/a")))
    );
    site.put("/data/a", Reply::html("No").status(403));
    pause();
    crawl_with_faults(&yearbook, &site);
    assert_eq!(reasons(&yearbook), "it did not get data that it asked for: the server answers 403");
    pause();
    assert!(yearbook.command(&["crawl"]).env("PATH", "").status().unwrap().success());
    site.put("/data/a", Reply::new("text/x-part", "beryl"));
    pause();
    crawl(&yearbook, &site);
    assert_eq!(
        column(&yearbook.json(&["captures", &site.url("/")]), "change"),
        ["first", "inconclusive", "inconclusive", "unchanged"]
    );
    assert!(yearbook.found(&["beryl type:html", "--removed"]).is_empty());
    yearbook.ok(&["verify"]);
}
