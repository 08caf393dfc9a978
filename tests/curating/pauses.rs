//! What may and may not end a pause.

use std::fs;

use serde_json::Value;

use crate::support::session::{form_token, post, sign_in};
use crate::support::{Reply, Site, Yearbook, links, prose, until};

#[test]
fn a_paused_capture_outlasts_a_restart() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/first", "first").put("/second", Reply::html("second").after(60_000)).page("/third", "third");
    let curator = yearbook.curate();
    let urls = ["/first", "/second", "/third"].map(|target| site.url(target)).join("\n");
    let page = &curator.send("/capture", &[("urls", &urls)]).url.replace(&curator.server.origin, "");
    until("it is under way", || site.times_asked("/second") == 1);
    curator.send(page, &[("action", "pause")]);
    until("it has paused", || yearbook.json(&["report"])["paused"] == true);
    curator.server.process.terminate();

    site.page("/second", "second");
    let server = yearbook.serve(&[]);
    let cookie = &sign_in(&server, "curator");
    let get = |target: &str| server.get_with(target, &[("Cookie", cookie)]);
    let token = form_token(get(page).says(&["Paused", "Resume", &site.url("/third")]));
    assert_eq!(site.times_asked("/third"), 0);
    post(&server, page, cookie, &format!("action=resume&token={token}"));
    until("it has ended", || get(page).words().contains("Every page was captured"));
    assert_eq!((site.times_asked("/first"), site.times_asked("/third")), (1, 1));
    assert_eq!(get("/crawls").words().matches("(single pages)").count(), 1);
}

#[test]
fn the_commands_pause_resume_and_cancel_a_capture_with_or_without_a_server() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/first", "first").put("/slow", Reply::html("slow").after(60_000));
    let urls = ["/first", "/slow"].map(|target| site.url(target)).join("\n");
    let curator = yearbook.curate();
    curator.send("/capture", &[("urls", &urls)]);
    until("it is under way", || site.times_asked("/slow") == 1);
    yearbook.fails(&["pause", "--collection", "other"], 1, "no crawl of other");
    assert!(yearbook.ok(&["pause"]).contains("-capture-1 is paused"));
    assert!(yearbook.ok(&["resume"]).contains("-capture-1 continues"));
    until("it has continued", || site.times_asked("/slow") == 2);
    assert!(yearbook.ok(&["cancel"]).contains("-capture-1 was cancelled"));

    curator.send("/capture", &[("urls", &urls)]);
    until("the second is under way", || site.times_asked("/slow") == 3);
    yearbook.ok(&["pause"]);
    curator.server.process.terminate();
    assert!(yearbook.ok(&["resume"]).contains("-capture-2 will continue when the server starts"));
    assert!(yearbook.ok(&["cancel"]).contains("-capture-2 was cancelled"));
    yearbook.fails(&["cancel"], 1, "no crawl is running");
}

#[test]
fn a_new_schedule_leaves_a_paused_crawl_alone_and_crawl_now_continues_it() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["/slow"])).put("/slow", Reply::html(prose(1)).after(60_000));
    let crawl = yearbook.start(&["crawl", &site.origin]);
    until("it is under way", || site.times_asked("/slow") == 1);
    yearbook.ok(&["pause"]);
    crawl.terminate();
    let path = yearbook.last_crawl().join("crawl.json");
    let mut summary: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    summary["started"] = "20150601000000".into();
    fs::write(path, summary.to_string()).unwrap();

    let curator = yearbook.curate();
    let send = |action| curator.send("/collections/main", &[("action", action), ("schedule", "@yearly")]);
    send("preview").says(&["Not saved yet", "!Within a minute"]);
    send("schedule").says(&["The schedule is saved", "Paused", "!Within a minute"]);
    // The end of a capture has the scheduler look.
    yearbook.ok(&["capture", &site.url("/")]);
    send("start").says(&["continues where it stopped", "Running"]);
    until("it has continued", || site.times_asked("/slow") == 2);
    send("start").says(&["is running already"]);

    site.page("/slow", prose(1));
    yearbook.ok(&["pause"]);
    assert!(yearbook.ok(&["crawl"]).contains("-main-1 finished"));
    let status = yearbook.json(&["status"])["collections"][0].clone();
    assert!(status["running"].is_null() && status["next_run"].as_str().unwrap().ends_with("0101000000"), "{status}");
    assert!(status["next_run"].as_str() > status["last_crawl"]["ended"].as_str());
}
