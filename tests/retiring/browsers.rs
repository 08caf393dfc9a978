//! Both ways out in Chromium, behind nginx.

use std::process::Command;

use super::{old_project, release_all};
use crate::support::browser::Browser;
use crate::support::program::Running;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, until};
use crate::unattended::free_port;

pub fn nginx(yearbook: &Yearbook, server: &str) -> (Running, u16) {
    let port = free_port();
    (nginx_on(port, yearbook, server), port)
}

fn nginx_on(port: u16, yearbook: &Yearbook, server: &str) -> Running {
    let scratch = yearbook.path("").display().to_string();
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {scratch}/nginx;"))
        .concat();
    let settings = format!(
        "daemon off; master_process off; pid {scratch}/nginx.pid; events {{}} \
         http {{ include /etc/nginx/mime.types; access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {server} }} }}"
    );
    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "stderr", "-c"]).arg(yearbook.file("nginx.conf", settings));
    let nginx = Running::start(nginx);
    until("nginx listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    nginx
}

fn the_site_works(browser: &Browser, home: &str, is_a_copy: bool) {
    browser.open(home);
    browser.expect("logo.naturalWidth == 77 && late.naturalWidth == 33 && document.title == 'Imported'");
    browser.expect("getComputedStyle(document.querySelector('main')).color == 'rgb(0, 128, 0)' && away.href == 'https://elsewhere.test/'");
    browser.evaluate("void (window.alert = text => document.body.append(text))");
    browser.click("#go");
    browser.sees("body", "no longer work");
    assert_eq!(browser.evaluate("fetch(report.href).then(own => own.headers.get('content-type'))"), "application/pdf");
    browser.click("#moved");
    browser.sees("body", "bequest α");
    for old_link in [false, true] {
        browser.open(&if old_link { format!("{home}index.php?page=team") } else { home.into() });
        if !old_link {
            browser.click("#team");
        }
        ["team", "Palaeographers", "Scriptorium", "Posted"].iter().for_each(|word| browser.sees("#out", word));
        browser.expect("window.inner?.naturalWidth == 77");
    }
    browser.open(&format!("{home}lab/odd.php"));
    ["Written", "Grüße", " Scriptorium"].iter().for_each(|word| browser.sees("#out", word));
    if is_a_copy {
        let drawing = "document.querySelector('object').contentWindow";
        browser.expect(&format!("{drawing}.document.querySelector('script').type == 'text/plain' && !self.isDrawn"));
    } else {
        browser.sees("#out", "DrawnScriptorium");
    }
    browser.click("#jump");
    browser.sees("body", "namespace");
    browser.open(&format!("{home}go"));
    browser.expect("location.hash == '#gifts'");
    for (old_link, word, choice) in [("twin", "castor", "li:first-child a"), ("twin/", "pollux", "li:last-child a")] {
        browser.open(&format!("{home}{old_link}"));
        if is_a_copy {
            browser.click(choice);
        }
        browser.sees("body", word);
    }
    let mut old_links = vec![
        ("lab/", "listing"),
        ("lab/index.html", "splash"),
        ("old", "bequest"),
        ("?p=7", "bequest"),
        ("Case", "upper"),
        ("index.php?utm_source=x&page=%74eam", "Palaeographers"),
        ("index.php?page=none", "archive"),
    ];
    if !home.ends_with("/copy/") {
        old_links.extend([("case", "lower"), ("lab/Help:Contents", "namespace"), ("lab/odd.php", "Computed")]);
    }
    for (old_link, word) in old_links {
        browser.open(&format!("{home}{old_link}"));
        browser.sees("body", word);
    }
}

#[test]
#[ignore = "needs chromium, chromedriver and nginx"]
fn a_copy_works_from_the_root_and_from_a_folder_of_a_plain_web_server() {
    let (yearbook, browser) = (old_project(""), Browser::start());
    release_all(&yearbook);
    yearbook.ok(&["export", "old.test", "--format", "site", "--at", "2019", "--output", "copy"]);
    for (root, home) in [("copy", "/"), ("", "/copy/")] {
        let (_nginx, port) =
            nginx(&yearbook, &format!("root {}; error_page 403 404 /404.html;", yearbook.path(root).display()));
        the_site_works(&browser, &format!("http://127.0.0.1:{port}{home}"), true);
    }
}

#[test]
#[ignore = "needs chromium, chromedriver and nginx"]
fn a_retired_host_works_behind_the_example_s_proxy() {
    let (yearbook, browser) = (old_project("[retired.'old.test']\nat = '2019'"), Browser::start());
    release_all(&yearbook);
    let server = yearbook.serve(&[]);
    let example = include_str!("../../deploy/nginx-retired.conf");
    let location = example[example.find("location /").unwrap()..].trim_end().trim_end_matches('}');
    // The browser cannot resolve the name, so the proxy states it.
    let location = location.replace("http://127.0.0.1:8081", &server.replay_origin()).replace("$host", "old.test");
    let (_nginx, port) = nginx(&yearbook, &location);
    the_site_works(&browser, &format!("http://127.0.0.1:{port}/"), false);
    browser.sees("#yearbook-notice", "no longer updated");
}

#[test]
#[ignore = "needs chromium, chromedriver and nginx"]
fn a_copy_of_several_hosts_leads_on_from_the_old_links_of_each() {
    let (yearbook, browser, port) = (Yearbook::new(), Browser::start(), free_port());
    let url = |host: &str, path: &str| format!("http://{host}.campus.localhost:{port}/{path}");
    let pages = [("a", "", "amber"), ("a", "fees.php?year=1", "beryl"), ("b", "fees.php?year=1", "coral")];
    yearbook.import(&pages.map(|(host, path, word)| {
        response(&url(host, path), "2019-06-01", &Reply::html(format!("<title>T</title>{word}")))
    }));
    let words = ["export", "*.campus.localhost", "--format", "site", "--include-private", "--output", "copy"];
    assert!(yearbook.run(&words).err.contains("3 old links"));
    let _nginx =
        nginx_on(port, &yearbook, &format!("root {}; error_page 404 /404.html;", yearbook.path("copy").display()));
    for (host, path, word) in pages {
        browser.open(&url(host, path));
        browser.sees("body", word);
    }
}
