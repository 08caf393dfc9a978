//! Who reads without signing in, and what a proxy is believed about.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{archive, sign_in};
use crate::support::client::request;
use crate::support::program::Running;
use crate::support::warcs::record;
use crate::support::{Reply, Yearbook, until};

#[test]
fn the_public_sees_what_the_world_could_fetch_and_the_hosts_that_are_released() {
    let yearbook = archive("readers = 'anyone'");
    let page = |host: &str, fields: &str| {
        record(
            "response",
            &format!("http://{host}.campus.test/"),
            "2019-06-01T00:00:00Z",
            &format!("WARC-IP-Address: {fields}\r\n"),
            &Reply::html(format!("quartz {host}")).to_bytes(),
        )
    };
    yearbook.import(&[
        page("open", "130.88.0.1"),
        page("inner", "10.0.0.1"),
        page("locked", "130.88.0.1\r\nYearbook-Credentials: sent"),
        page("member", "130.88.0.1"),
        record(
            "request",
            "http://member.campus.test/",
            "2019-06-01T00:00:00Z",
            "",
            b"GET / HTTP/1.1\r\nCookie: session=1\r\n\r\n",
        ),
    ]);
    let server = yearbook.serve(&[]);
    let seen = |cookie: &str| {
        let has = |target: &str, sign: &str| server.get_with(target, &[("Cookie", cookie)]).text().contains(sign);
        ["open.", "inner.", "locked.", "member.", ""].map(|host| {
            let (url, replayed) = (format!("http://{host}campus.test/"), format!("/web/2019id_/{host}campus.test/"));
            let ways = [
                has("/api/search?q=quartz", &url),
                has("/cdx?url=*.campus.test", &url),
                has("/", &url),
                has(&replayed, "quartz"),
            ];
            assert!(ways == [ways[0]; 4], "{host}: {ways:?}");
            ways[0]
        })
    };
    assert_eq!((seen(""), seen(&sign_in(&server, "reader"))), ([true, false, false, false, false], [true; 5]));
    yearbook.ok(&["release", "https://Inner.campus.test/", "--reason", "public"]);
    assert_eq!(seen(""), [true, true, false, false, false]);
    yearbook.ok(&["release", "*", "--reason", "public"]);
    yearbook.ok(&["withhold", "inner.campus.test", "--reason", "no need"]);
    assert_eq!(seen(""), [true; 5]);
}

#[test]
fn an_address_is_taken_only_from_the_connection_or_a_trusted_proxy() {
    for (access, forwarded_for, status) in [
        ("readers = ['127.0.0.0/8']", "", 200),
        ("readers = ['127.0.0.0/8']", "192.0.2.1", 401),
        ("readers = ['10.0.0.0/8']", "10.0.0.1", 401),
        ("readers = ['10.0.0.0/8']\ntrusted_proxies = ['127.0.0.1']", "192.0.2.1, 10.0.0.1", 200),
        ("readers = ['10.0.0.0/8']\ntrusted_proxies = ['127.0.0.1']", "10.0.0.1, 192.0.2.1", 401),
        ("readers = ['127.0.0.0/8']\ntrusted_proxies = ['127.0.0.1']", "", 401),
        ("public_url = 'https://archive.campus.test'", "", 401),
    ] {
        let yearbook = Yearbook::with(&format!("[access]\n{access}"));
        let name = if forwarded_for.is_empty() { "X" } else { "X-Forwarded-For" };
        assert_eq!(
            yearbook.serve(&[]).get_with("/", &[(name, forwarded_for)]).status,
            status,
            "{access} for {forwarded_for}"
        );
    }
}

#[test]
fn a_header_signs_someone_in_only_from_the_named_proxy() {
    for (proxy, is_believed) in [("127.0.0.1", true), ("10.0.0.1", false)] {
        let yearbook = archive(&format!(
            "public_url = 'https://archive.campus.test'\nreplay_url = 'https://replay.test'\ntrusted_proxies = ['{proxy}']\n\
            [access.header]\nuser = 'Remote-User'\ngroups = 'Member-Of'\nreader_group = 'staff'\ncurator_group = 'cn=archive,dc=campus'"
        ));
        let server = yearbook.serve(&[]);
        let ask =
            |target: &str, headers: &[(&str, &str)]| request("GET", &format!("{}{target}", server.origin), headers, "");
        for (user, groups, expected) in [
            (&["jo"][..], "students", [401, 401]),
            (&["jo"], "students, staff", [200, 403]),
            (&["jo"], "a;cn=archive,dc=campus", [200, 200]),
            (&[""], "staff", [401, 401]),
            (&["jo", "al"], "staff", [401, 401]),
        ] {
            let headers: Vec<_> =
                user.iter().map(|name| ("Remote-User", *name)).chain([("Member-Of", groups)]).collect();
            assert_eq!(
                ["/", "/takedowns"].map(|target| ask(target, &headers).status),
                if is_believed { expected } else { [401; 2] },
                "{headers:?}"
            );
        }
        let sent_on = ask("/web/2019id_/campus.test/", &[("Remote-User", "jo"), ("Member-Of", "staff")]);
        assert_eq!(
            sent_on.header("location").is_some_and(|to| to.starts_with("https://replay.test/_yearbook/ticket/")),
            is_believed
        );
        assert_eq!(ask("/healthz", &[("Host", "replay.test")]).status, 421);
    }
}

/// The status that curl gets when this account runs it.
fn status_for(uid: u32, url: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out", "%{http_code}", url]);
    String::from_utf8(curl.uid(uid).gid(uid).output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs root and curl"]
fn a_local_reader_is_the_archive_s_own_account_or_root() {
    let (owner, stranger) = (54_321, 54_322);
    for listen in ["127.0.0.1:0", "[::1]:0", "[::ffff:127.0.0.1]:0"] {
        // Root starts the program again as the folder's owner.
        let yearbook = Yearbook::new();
        [yearbook.path(""), yearbook.data.clone()].iter().for_each(|path| chown(path, Some(owner), None).unwrap());
        let server = Yearbook::served(yearbook.start(&["serve", "--listen", listen]));
        let replay = server.replay_origin().replace("127.0.0.1", listen.trim_end_matches(":0"));
        for (url, admitted) in [(format!("{}/", server.origin), "200"), (replay + "/web/2020id_/campus.test/", "404")] {
            assert_eq!([owner, 0, stranger].map(|uid| status_for(uid, &url)), [admitted, admitted, "401"], "{url}");
        }
    }
}

#[test]
#[ignore = "needs root, curl and nginx"]
fn a_proxy_on_the_same_machine_makes_nobody_a_local_reader() {
    let yearbook = archive("");
    let server = yearbook.serve(&[]);
    let forwarding = "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;";
    for (place, (user, options)) in
        [("daemon", "proxy_http_version 1.1;"), ("root", ""), ("root", forwarding)].iter().enumerate()
    {
        let (port, folder) = (TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap(), yearbook.path(""));
        let (folder, origin) = (folder.display(), &server.origin);
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {folder}/n;"));
        let settings = format!(
            "daemon off; user {user}; pid {folder}/{place}.pid; events {{}} http {{ access_log off; {}
            server {{ listen {port}; location / {{ proxy_pass {origin}; {options} }} }} }}",
            temporary.concat()
        );
        let mut nginx = Command::new("nginx");
        nginx.args(["-e", "stderr", "-c"]).arg(yearbook.file("nginx.conf", settings));
        let nginx = Running::start(nginx);
        until("nginx listens", || TcpStream::connect(port).is_ok());
        let status = status_for(0, &format!("http://{port}/"));
        nginx.terminate();
        assert_eq!(status, "401", "as {user} with {options:?}");
    }
}
