//! E-mail and webhooks.

use std::process::Command;
use std::sync::atomic::Ordering;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::{certificate_for, free_port, site_of};
use crate::support::clock::Clock;
use crate::support::hook::Hook;
use crate::support::program::Running;
use crate::support::relay::Relay;
use crate::support::warcs::flip_a_bit;
use crate::support::{Reply, Yearbook, until};

fn start() -> DateTime<Utc> {
    "2027-01-10T12:00:00Z".parse().unwrap()
}

#[test]
#[ignore = "needs aiosmtpd"]
fn mail_goes_over_starttls_with_a_password_and_waits_for_a_server_that_is_down() {
    let (site, port, (certificate, key)) = (site_of(1, 3), free_port(), certificate_for(&["localhost"]));
    let yearbook = Yearbook::new();
    yearbook.write("ca.pem", &certificate);
    let configure = |trust: &str, password: &str| {
        let mail = format!(
            "to = 'it@campus.test; Λ <dean@campus.test>'\nserver = 'localhost:{port}'\nusername = 'archive'\npassword = '{password}'"
        );
        yearbook.configure(&format!("{trust}\n[institution]\nname = 'Αθήνα'\n[mail]\n{mail}"));
    };
    configure("ca_file = 'ca.pem'", "s3cret");
    yearbook.write("seeds/main.txt", &site.origin);
    let clock = Clock::new(&yearbook, start());
    let server = clock.serve(&yearbook);
    until("it has failed", || server.metric("unsent_messages") == Some(1));
    assert!(yearbook.ok(&["status"]).contains("1 message could not be sent by e-mail"));
    drop(server);

    // The program `aiosmtpd` stands beside the Python that has its library.
    let path = std::env::var("PATH").unwrap();
    let bin =
        std::env::split_paths(&path).find(|folder| folder.join("aiosmtpd").exists()).expect("aiosmtpd is on PATH");
    let mut command = Command::new(bin.join("python3"));
    command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/smtp.py"), &port.to_string()]);
    command.args([yearbook.data.join("ca.pem"), yearbook.file("key.pem", key)]);
    let smtp = Running::start(command);
    until("it listens", || smtp.said().contains("listening"));
    let mails = || smtp.said().lines().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<Value>>();

    clock.set(start() + TimeDelta::minutes(5));
    let server = clock.serve(&yearbook);
    until("it arrives", || server.metric("unsent_messages") == Some(0));
    let [mail] = &mails()[..] else { panic!("{}", smtp.said()) };
    assert_eq!(mail["subject"], "[Αθήνα web archive] good: the crawl of main, 10 January 2027");
    assert_eq!(mail["recipients"], serde_json::json!(["it@campus.test", "dean@campus.test"]));
    let body = mail["body"].as_str().unwrap();
    assert!(
        body.starts_with("verdict: good")
            && body.contains("Pages: 4 (4 new")
            && body.contains("/crawls/2027-01-10-main-1")
            && body.lines().count() < 20,
        "{body}"
    );

    assert_eq!(yearbook.ok(&["test-alert"]), "the e-mail was sent\n");
    configure("ca_file = 'ca.pem'", "wrong");
    yearbook.fails(&["test-alert"], 1, "535");
    configure("", "s3cret");
    yearbook.fails(&["test-alert"], 1, "certificate");
    yearbook.configure(&format!("[mail]\nto = 'it@campus.test'\nserver = 'localhost:{port}'\nsecurity = 'none'"));
    yearbook.fails(&["test-alert"], 1, "set security = \"starttls\" under [mail]");
    assert_eq!(mails().len(), 2);
}

#[test]
fn a_refused_recipient_is_named_and_costs_the_others_nothing() {
    let (site, relay) = (site_of(1, 3), Relay::new());
    let settings = |to: &str| relay.settings(to);
    let yearbook = Yearbook::with(&settings("left@campus.test, it@campus.test, busy@campus.test"));
    yearbook.ok(&["crawl", &site.origin]);
    assert_eq!(relay.recipients(), ["<it@campus.test>"]);
    let status = yearbook.ok(&["status"]);
    assert!(status.contains("the mail server refused left@campus.test") && status.contains("User unknown"), "{status}");
    assert!(status.contains("tried again: busy@campus.test is refused") && status.contains("Greylisted"), "{status}");

    let server = Clock::new(&yearbook, Utc::now() + TimeDelta::minutes(2)).serve(&yearbook);
    until("it is sent again", || server.metric("unsent_messages") == Some(0));
    assert_eq!(relay.recipients(), ["<busy@campus.test>"]);
    drop(server);

    yearbook.fails(&["test-alert"], 1, "left@campus.test is refused");
    assert_eq!(relay.recipients(), ["<it@campus.test> <busy@campus.test>"]);
    yearbook.configure(&settings("it@campus.test"));
    assert!(!yearbook.ok(&["status"]).contains("left@"));
    yearbook.configure(&settings("left@campus.test"));
    yearbook.fails(&["test-alert"], 1, "the e-mail was not sent");
}

#[test]
fn a_webhook_gets_the_format_of_its_url_or_of_the_settings() {
    let hook = Hook::new();
    let body_with = |url: &str, more: &str| {
        Yearbook::with(&format!("[alerts]\nwebhook = '{url}'\n{more}")).ok(&["test-alert"]);
        hook.last()
    };
    let mattermost = hook.url.replace("covert-key", "abcdefghij1234567890klmnop");
    assert!(body_with(&mattermost, "")["text"].as_str().unwrap().starts_with("```\n["));
    assert_eq!(body_with(&mattermost, "webhook_format = 'json'")["event"], "test");
    assert_eq!(body_with(&hook.url, "")["event"], "test");
    assert_eq!(body_with(&hook.url, "webhook_format = 'teams'")["attachments"][0]["content"]["type"], "AdaptiveCard");
    Yearbook::with("[alerts]\nwebhook_format = 'irc'").fails(&["status"], 2, "google-chat");
}

#[test]
fn no_password_goes_to_a_server_without_starttls() {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!(
        "[mail]\nto = 'it@campus.test'\nserver = '{}'\nusername = 'a'\npassword = 'b'",
        listener.local_addr().unwrap()
    );
    let heard = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.write_all(b"220 plain\r\n").unwrap();
        let lines = BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok);
        lines.inspect(|_| drop(socket.write_all(b"250-plain\r\n250 AUTH PLAIN\r\n"))).collect::<String>()
    });
    Yearbook::with(&settings).fails(
        &["test-alert"],
        1,
        "does not offer STARTTLS; if it is a relay on your own network, set security = \"none\"",
    );
    assert!(!heard.join().unwrap().contains("AUTH"));
    Yearbook::with(&format!("{settings}\nsecurity = 'none'")).fails(
        &["status"],
        2,
        "a password is not sent unencrypted",
    );
    Yearbook::new().fails(&["test-alert"], 2, "no alert channel is set");
}

#[test]
fn a_crawl_from_the_shell_is_reported_and_a_refused_webhook_is_sent_again() {
    let (site, hook) = (site_of(1, 3), Hook::new());
    let yearbook = Yearbook::with(&format!("[alerts]\nwebhook = '{}'", hook.url));
    hook.refusals.store(1, Ordering::SeqCst);
    let said = yearbook.run(&["crawl", &site.origin]).err;
    assert!(
        said.contains("127.0.0.1 answers 503 Service Unavailable: the channel of /hooks/… is archived")
            && !said.contains("covert-key")
            && hook.all("crawl").is_empty(),
        "{said}"
    );
    let server = Clock::new(&yearbook, Utc::now() + TimeDelta::minutes(2)).serve(&yearbook);
    assert!(hook.await_text("crawl", 1).contains("the archive has one copy"));
    let message = &hook.all("crawl")[0];
    assert_eq!((&message["verdict"], &message["pages"]["new"]), (&"good".into(), &4.into()));
    drop(server);

    yearbook.configure(&format!("[alerts]\nwebhook = '{}'\ngood_crawls = false", hook.url));
    yearbook.ok(&["crawl"]);
    (0..3).for_each(|page| site.remove(&format!("/{page}")));
    yearbook.ok(&["crawl"]);
    assert!(hook.await_text("crawl", 2).contains("attention: the crawl of main") && hook.all("crawl").len() == 2);
}

#[test]
fn each_problem_is_reported_once_it_has_lasted_and_again_after_a_week() {
    let (site, hook) = (site_of(1, 3), Hook::new());
    let yearbook = Yearbook::new();
    let configure = |more: &str| {
        yearbook.configure(&format!(
            "schedule = '@monthly'\n{more}\n[alerts]\nwebhook = '{}'\n[storage]\nverify_every = '1d'",
            hook.url
        ))
    };
    configure("");
    yearbook.write("seeds/main.txt", &site.origin);
    let clock = Clock::new(&yearbook, start());
    let server = clock.serve(&yearbook);
    let mut now = start();
    let mut pass = |hours| {
        now += TimeDelta::hours(hours);
        clock.move_to(now, &server);
    };
    // Lets time pass until it is told.
    let mut told = |event: &str, number: usize, hours: i64| {
        until(event, || {
            hook.all(event).len() >= number
                || (pass(hours), std::thread::sleep(std::time::Duration::from_millis(100)), false).2
        });
        hook.await_text(event, number)
    };
    hook.await_text("crawl", 1);

    flip_a_bit(&yearbook.warcs()[0], 600);
    assert!(told("damage", 1, 25).contains("1 WARC damaged or missing"));
    told("damage", 2, 48);
    let times: Vec<_> = hook
        .all("damage")
        .iter()
        .map(|message| {
            yearbook_formats::time::Timestamp::try_from(message["time"].as_str().unwrap().to_string()).unwrap().0
        })
        .collect();
    assert!(times[1] - times[0] >= 7 * 24 * 3600);

    configure("min_free = '900PB'");
    assert!(told("disk", 1, 0).contains("it is full, and crawls wait"));
    configure(&format!("[backup]\nto = '{}/sub'", yearbook.file("a-file", "").display()));
    assert!(told("backup", 1, 0).contains("Not a directory"));
    configure("oops = 1");
    assert!(told("settings", 1, 1).contains("unknown field `oops`"));
    std::fs::remove_file(yearbook.data.join("yearbook.toml")).unwrap();
    assert!(told("settings", 2, 24).contains("yearbook.toml has gone"));
    configure("");

    std::fs::remove_file(yearbook.data.join("seeds/main.txt")).unwrap();
    assert!(told("missed", 1, 240).contains("seeds/main.txt is gone"));
    assert!(server.metric("next_crawl_timestamp_seconds{collection=\"main\"}").is_some());
    yearbook.write("seeds/main.txt", "htp://wrong");
    assert!(told("missed", 2, 24).contains("main.txt, line 1"));
    site.put("/", Reply::html("slow").after(60_000));
    yearbook.write("seeds/main.txt", &site.origin);
    assert!(told("missed", 3, 0).contains("started late"));
    yearbook.ok(&["pause"]);
    assert!(told("paused", 1, 24).contains("the crawl of main is paused"));
}
