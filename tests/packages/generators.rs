//! VitePress and Next.js, whose routers load the next page as a script or as data.

use std::process::Command;

use tempfile::TempDir;

use super::{ROOT, file, replay, retire};
use crate::rendering::crawl;
use crate::support::browser::Browser;
use crate::support::{Reply, Site, Yearbook};

/// Builds a copy of a folder beside this file, and serves what that leaves in `output` as a static host does.
fn built(name: &str, program: &str, output: &str) -> (Site, TempDir) {
    // Within the project, where Node.js finds the packages.
    let (site, copy) = (Site::new(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let source = format!("{ROOT}/tests/packages/{name}/.");
    assert!(Command::new("cp").args(["-r", &source]).arg(copy.path()).status().unwrap().success());
    let mut command = Command::new(format!("{ROOT}/node_modules/.bin/{program}"));
    let build = command.arg("build").current_dir(&copy).env("NEXT_TELEMETRY_DISABLED", "1").output().unwrap();
    assert!(build.status.success(), "{build:?}");
    let folder = copy.path().join(output);
    site.route("/*", move |hit| {
        let path = hit.target[1..].split('?').next().unwrap().replace("%24", "$");
        let names = [format!("{path}index.html"), format!("{path}.html"), path];
        let found = names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        file(&found.unwrap_or_default())
    });
    (site, copy)
}

#[test]
#[ignore = "needs chromium, firefox-esr, their drivers, the helper and npm ci"]
fn vitepress_goes_from_page_to_page_without_loading_one() {
    let ((site, _files), yearbook) = (built("handbook", "vitepress", ".vitepress/dist"), Yearbook::new());
    crawl(&yearbook, &site);
    assert_eq!(yearbook.found(&["bursary"]), [site.url("/fees.html")]);
    replay(&yearbook, site, |browser| {
        browser.sees("main", "Welcome to the college");
        browser.sees("main", "The page is running");
        browser.evaluate("self.isTheFirstPage = true");
        browser.click("main a[href*=fees]");
        browser.sees("main", "bursary");
        browser.click(".tabs label:nth-of-type(2)");
        browser.sees("main", "9500 guilders");
        browser.expect("self.isTheFirstPage");
        browser.top().expect("location.href.endsWith('/fees.html')");
    });
}

#[test]
#[ignore = "needs chromium, firefox-esr, their drivers, the helper, nginx and npm ci"]
fn a_next_js_export_goes_from_page_to_page_and_loads_more() {
    let ((site, _files), yearbook) = (built("newsroom", "next", "out"), Yearbook::new());
    let stories = ["Carillon restored", "Bequest received", "Observatory opened"];
    site.route("/api/stories?page=*", move |hit| {
        let page = hit.numbers()[0] as usize;
        let answer = serde_json::json!({"title": stories.get(page), "isLast": page + 1 >= stories.len()});
        Reply::new("application/json", answer.to_string())
    });
    crawl(&yearbook, &site);
    stories.iter().for_each(|story| assert_eq!(yearbook.found(&[story]), [site.url("/news")], "{story}"));
    let read = |browser: &Browser| {
        browser.sees("main", "The page is running");
        browser.evaluate("self.isTheFirstPage = true");
        browser.click("a[href*=news]");
        for story in &stories[..2] {
            browser.sees("main", story);
            browser.click("main button");
        }
        browser.sees("main", stories[2]);
    };
    retire(&yearbook, &site, read);
    replay(&yearbook, site, |browser| {
        read(browser);
        browser.expect("self.isTheFirstPage");
        browser.top().expect("location.href.endsWith('/news')");
    });
}
