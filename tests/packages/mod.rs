//! Sites made with real packages from npm. Each is crawled with the default settings, and is then read with the site
//! off, a year later and in another time zone, in Chromium and in Firefox.

mod datatables;
mod fullcalendar;
mod generators;

use std::fs;
use std::path::Path;

use crate::support::browser::{Browser, Reader, in_each_browser};
use crate::support::{Reply, Site, Yearbook};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn file(path: &Path) -> Reply {
    let media_type = match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("json") => "application/json",
        Some("txt") => "text/plain",
        _ => "application/octet-stream",
    };
    fs::read(path).map_or_else(|_| Reply::html("No such file").status(404), |bytes| Reply::new(media_type, bytes))
}

/// A site that serves the packages' own files under `/node_modules/`.
fn site_with_packages() -> Site {
    let site = Site::new();
    site.route("/node_modules/*", |hit| file(&Path::new(ROOT).join(&hit.target[1..])));
    site
}

/// Reads a site's home page from its plain files, and as a retired host.
fn retire(yearbook: &Yearbook, site: &Site, read: impl Fn(&Browser)) {
    crate::retiring::release_all(yearbook);
    yearbook.ok(&["export", &site.url("/"), "--format", "site", "--output", "copy"]);
    yearbook.configure(&format!("[retired.'{}']", site.origin));
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    site.forget_hits();
    let proxy = format!("location / {{ proxy_pass {}; proxy_set_header Host $host; }}", server.replay_origin());
    for way in [format!("root {};", yearbook.path("copy").display()), proxy] {
        let (_nginx, port) = crate::retiring::nginx(yearbook, &way);
        browser.open(&format!("http://127.0.0.1:{port}/"));
        read(&browser);
    }
    assert_eq!(site.asked(), [""; 0]);
    yearbook.configure("");
}

/// Turns the site off, and reads its home page in each browser. `read` starts within the frame.
fn replay(yearbook: &Yearbook, site: Site, read: impl Fn(&Browser)) {
    site.set_down(true);
    site.forget_hits();
    let server = yearbook.serve(&[]);
    in_each_browser(Reader::NextYearAbroad, |browser| {
        browser.open(&format!("{}/web/9999/{}/", server.origin, site.origin));
        read(browser.replayed());
    });
    assert_eq!(site.asked(), [""; 0]);
}
