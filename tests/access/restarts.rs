//! A sign-in survives a restart, and so does its end.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use chrono::{TimeDelta, Utc};

use super::{FORM, PROXY, archive, cookie_of, form_token, free_port, post, serve_at, serving, sign_in};
use crate::support::client::request;
use crate::support::clock::Clock;
use crate::support::program::{Running, Server};
use crate::support::{Yearbook, noise, preloadable, until};

const FILE: &str = "custody/sessions.jsonl";
const CAPTURE: &str = "/web/2019id_/campus.test/";

/// All that a browser holds of a sign-in.
struct Held {
    /// The header that says who it is.
    proof: (&'static str, String),
    token: String,
    pass: String,
    ticket: String,
}

impl Held {
    fn by(server: &Server, header: &'static str, value: String) -> Self {
        let [page, capture] = ["/account", CAPTURE].map(|target| server.get_with(target, &[(header, &value)]));
        let page = if header == "Cookie" { page } else { server.get_with("/capture", &[(header, &value)]) };
        Self { token: form_token(&page), pass: cookie_of(&capture), ticket: capture.url, proof: (header, value) }
    }

    fn of(server: &Server, name: &str) -> Self {
        Self::by(server, "Cookie", sign_in(server, name))
    }

    /// Whether the ticket, the replay cookie and the session are admitted, in that order.
    fn works(&self, server: &Server) -> [bool; 3] {
        [
            request("GET", &self.ticket, &[], ""),
            request("GET", &format!("{}{CAPTURE}", server.replay_origin()), &[("Cookie", &self.pass)], ""),
            server.get_with("/", &[(self.proof.0, &self.proof.1)]),
        ]
        .map(|answer| answer.status == 200)
    }

    fn send(&self, server: &Server, path: &str, form: &str) -> u16 {
        let headers = [FORM, ("Origin", &server.origin), (self.proof.0, &self.proof.1)];
        request("POST", &format!("{}{path}", server.origin), &headers, format!("{form}&token={}", self.token)).status
    }
}

#[test]
fn a_sign_in_survives_a_kill_and_its_end_does_too() {
    let (yearbook, port) = (archive("readers = 'staff'"), free_port());
    let server = serve_at(yearbook.add_user(&["leaver"]), port);
    let [stays, signs_out, reader, leaver] =
        ["curator", "curator", "reader", "leaver"].map(|name| Held::of(&server, name));
    assert_eq!(signs_out.send(&server, "/account/sign-out", ""), 303);
    yearbook.ok(&["user", "password", "reader"]);
    drop(server);
    yearbook.ok(&["user", "remove", "leaver"]);
    yearbook.add_user(&["leaver"]);

    let server = serve_at(&yearbook, port);
    assert_eq!([&signs_out, &reader, &leaver].map(|ended| ended.works(&server)), [[false; 3]; 3]);
    assert_eq!(stays.works(&server), [true; 3]);
    assert_eq!(stays.send(&server, "/accounts", "action=add&kind=token&name=feed"), 303);
    let (ticket, expiry) = (&stays.ticket, stays.ticket.split('.').nth(4).unwrap());
    let prolonged = ticket.replace(expiry, &(expiry.parse::<i64>().unwrap() + 1).to_string());
    assert_eq!(request("GET", &prolonged, &[], "").status, 401);

    let stored = yearbook.read(FILE);
    assert_eq!(yearbook.data.join(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let [(session, cookie), (pass_name, pass)] =
        [&stays.proof.1, &stays.pass].map(|pair| pair.split_once('=').unwrap());
    assert!([cookie, pass, &stays.token, "argon2"].iter().all(|secret| !stored.contains(secret)));
    for word in stored.split('"').filter(|word| word.len() > 20 && word.chars().all(char::is_alphanumeric)) {
        let cookies = format!("{session}={word}; {pass_name}={word}");
        for origin in [&server.origin, &server.replay_origin()] {
            assert_eq!(request("GET", &format!("{origin}{CAPTURE}"), &[("Cookie", &cookies)], "").status, 401);
        }
    }
}

#[test]
fn a_change_of_the_settings_ends_for_good_what_a_proxy_vouched_for() {
    let (yearbook, port) = (archive(""), free_port());
    let settings = PROXY.replace("[access]\n", "[access]\nreaders = 'staff'\n");
    let changed = settings.replace("'jo'", "'al'");
    yearbook.configure(&settings);
    let server = serve_at(&yearbook, port);
    let (jo, local) = (Held::by(&server, "Remote-User", "jo".into()), Held::of(&server, "reader"));
    drop(server);
    let server = serve_at(&yearbook, port);
    assert_eq!(jo.works(&server), [true; 3]);
    assert_eq!(jo.send(&server, "/accounts", "action=add&kind=token&name=feed"), 303);

    drop(server);
    yearbook.configure(&changed);
    assert_eq!(jo.works(&serve_at(&yearbook, port)), [false; 3]);
    yearbook.configure(&settings);
    let server = serve_at(&yearbook, port);
    assert_eq!(jo.works(&server), [false, false, true]);

    let jo = Held::by(&server, "Remote-User", "jo".into());
    yearbook.configure(&changed);
    server.process.reload();
    until("the pass has ended", || jo.works(&server) == [false; 3]);
    server.process.terminate();
    yearbook.configure(&settings);
    let server = serve_at(&yearbook, port);
    assert_eq!([jo.works(&server), local.works(&server)], [[false, false, true], [true; 3]]);
}

#[test]
fn on_a_full_disk_people_sign_in_and_signing_out_holds() {
    let (yearbook, port, library) = (archive("readers = 'staff'"), free_port(), preloadable("faults"));
    let serve = || {
        let mut command = serving(&yearbook, port);
        command.env("LD_PRELOAD", &library).env("FAULT_KIND", "full").env("FAULT_AT", "0");
        command.env("FAULT_FOLDER", yearbook.data.join("custody")).env("FAULT_MARK", yearbook.path("full"));
        Yearbook::served(Running::start(command))
    };
    let server = serve();
    let [early, leaves] = ["reader"; 2].map(|name| Held::of(&server, name));
    drop(server);
    let full = yearbook.file("full", "");
    let server = serve();
    assert_eq!([&early, &leaves, &Held::of(&server, "reader")].map(|held| held.works(&server)), [[true; 3]; 3]);
    assert_eq!(leaves.send(&server, "/account/sign-out", ""), 303);
    drop(server);
    let server = serve();
    assert_eq!(leaves.works(&server), [false; 3]);

    // What could not be stored is stored when there is room.
    let late = Held::of(&server, "reader");
    fs::remove_file(full).unwrap();
    server.process.terminate();
    assert_eq!(late.works(&serve()), [true; 3]);
}

#[test]
fn damage_to_the_file_costs_only_the_sign_ins_that_it_touches() {
    let (yearbook, port) = (archive("readers = 'staff'"), free_port());
    let server = serve_at(&yearbook, port);
    let [damaged, sound] = ["reader"; 2].map(|name| Held::of(&server, name));
    drop(server);
    yearbook.write(FILE, [&noise(1, 5000), &yearbook.read(FILE).as_bytes()[9..], b"{\"id\":\"torn"].concat());
    let server = serve_at(&yearbook, port);
    let later = Held::of(&server, "reader");
    drop(server);
    let server = serve_at(&yearbook, port);
    assert_eq!([damaged, sound, later].map(|held| held.works(&server)), [[false; 3], [true; 3], [true; 3]]);

    drop(server);
    fs::remove_file(yearbook.data.join(FILE)).unwrap();
    fs::create_dir(yearbook.data.join(FILE)).unwrap();
    let server = serve_at(&yearbook, port);
    assert_eq!(Held::of(&server, "reader").works(&server), [true; 3]);
}

#[test]
fn a_ticket_lasts_half_an_hour_and_a_session_12_hours() {
    let yearbook = archive("readers = 'staff'");
    let clock = Clock::new(&yearbook, Utc::now());
    let server = clock.serve(&yearbook);
    let held = Held::of(&server, "reader");
    for (minutes, works) in [(25, [true; 3]), (31, [false, true, true]), (715, [false, true, true]), (721, [false; 3])]
    {
        clock.set(Utc::now() + TimeDelta::minutes(minutes));
        assert_eq!(held.works(&server), works, "after {minutes} minutes");
    }
    assert_eq!(post(&server, "/account/sign-out", &held.proof.1, "").status, 303);
    server.process.terminate();
    assert_eq!(yearbook.read(FILE), "");
}
