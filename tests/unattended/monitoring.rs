//! Health, metrics, the log under journald, and reloading.

use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use super::site_of;
use crate::support::session::sign_in;
use crate::support::{Reply, Yearbook, prose, until};

#[test]
fn the_example_alerts_use_metrics_that_exist_and_only_staff_see_them() {
    let site = site_of(1, 3);
    let yearbook = Yearbook::with("schedule = '0 2 1 * *'\n[backup]\nto = '../copy'");
    yearbook.ok(&["crawl", &site.origin]);
    // A disk that fills within a century.
    let free = yearbook.json(&["status"])["disk"]["free_bytes"].as_u64().unwrap();
    yearbook.configure(&format!(
        "schedule = '0 2 1 * *'\nmin_free = '{}B'\n[backup]\nto = '../copy'\n[search]\nopensearch = '{}'",
        2 * free,
        site.origin
    ));
    let server = yearbook.serve(&[]);
    let metrics = server.get("/metrics");
    let rules = include_str!("../../deploy/prometheus-rules.yml");
    for name in regex::Regex::new("yearbook_\\w+").unwrap().find_iter(rules) {
        assert!(metrics.text().contains(&format!("\n{}", name.as_str())), "{}: {}", name.as_str(), metrics.text());
    }
    let values = [
        "last_crawl_verdict{collection=\"main\",verdict=\"good\"}",
        "last_crawl_pages{collection=\"main\",change=\"new\"}",
        "backup_failing",
    ];
    assert_eq!(values.map(|name| server.metric(name)), [1, 4, 0].map(Some));

    yearbook.configure("[access]\nreaders = 'anyone'");
    server.process.reload();
    until("the public is refused", || server.get("/metrics").status == 403);
    assert_eq!(server.get("/healthz").text(), "ok\n");
    std::fs::rename(yearbook.data.join("warcs"), yearbook.data.join("away")).unwrap();
    assert_eq!(server.get("/healthz").status, 503);
}

#[test]
fn settings_reload_with_no_crawl_or_session_lost_and_wrong_ones_change_nothing() {
    let site = site_of(1, 60);
    (0..60).for_each(|page| {
        _ = site.put(&format!("/{page}"), Reply::html(prose(page)).after(if page < 8 { 200 } else { 0 }))
    });
    let yearbook = Yearbook::new();
    let server = yearbook.add_user(&["clerk"]).serve(&[&site.origin]);
    let cookie = sign_in(&server, "clerk");
    until("it is crawling", || site.times_asked("/1") == 1);
    yearbook.configure("contact = 'it@campus.test'\n[institution]\nname = 'Renamed'\n[access]\nreaders = 'staff'");
    server.process.reload();
    until("strangers are refused", || server.get("/").status == 401);
    server.get_with("/", &[("Cookie", &cookie)]).says(&["Renamed"]);

    let good = yearbook.read("yearbook.toml");
    yearbook.write("yearbook.toml", "[access]\nreaders = 'anyone'\noops = 1");
    server.process.reload();
    until("it is told", || server.process.said().contains("the earlier settings stay in force"));
    assert_eq!(server.get("/").status, 401);
    yearbook.write("yearbook.toml", good);
    until("the crawl ends", || server.process.said().contains("-main-1 finished"));
    assert_eq!(yearbook.json(&["report"])["pages"]["new"], 61);
    assert!(
        yearbook
            .records()
            .iter()
            .any(|record| record.kind() == "request"
                && String::from_utf8_lossy(&record.block).contains("it@campus.test"))
    );
}

#[test]
fn under_journald_each_event_is_a_line_with_its_priority() {
    let yearbook = Yearbook::with("contact = 1");
    let log = yearbook.file("journal", "");
    let stream = log.metadata().map(|file| format!("{}:{}", file.dev(), file.ino())).unwrap();
    let logged = |words: &[&str], stream: &str| {
        yearbook
            .command(words)
            .env("JOURNAL_STREAM", stream)
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).unwrap())
            .status()
            .unwrap();
        std::fs::read_to_string(&log).unwrap()
    };
    let said = logged(&["serve"], &stream);
    assert!(
        said.starts_with("<3>error: ") && said.ends_with(" | contact = 1\n") && said.lines().count() == 1,
        "{said}"
    );
    assert!(logged(&["serve"], "1:1").starts_with("error: "));
    yearbook.configure("");
    yearbook.write("crawls/2027-01-01-main-1/crawl.json", "{");
    assert!(logged(&["report"], &stream).starts_with("<4>/"));
}

#[test]
fn a_password_of_digits_without_quotes_is_not_repeated() {
    let yearbook = Yearbook::with("[mail]\npassword = 80412277");
    yearbook.fails(&["status"], 2, "this value must be in quotes");
    assert!(!yearbook.run(&["status"]).err.contains("80412277"));
}
