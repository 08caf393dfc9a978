//! `export --format site`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{old_project, release_all};
use crate::support::warcs::{flip_a_bit, response};
use crate::support::{Reply, Yearbook};

/// By their paths within it.
fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![folder.to_path_buf()]);
    while let Some(within) = folders.pop() {
        for path in within.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => drop(files.insert(
                    path.strip_prefix(folder).unwrap().to_str().unwrap().into(),
                    String::from_utf8_lossy(&bytes).into(),
                )),
                Err(_) => folders.push(path),
            }
        }
    }
    files
}

fn export(yearbook: &Yearbook, name: &str, words: &[&str]) -> BTreeMap<String, String> {
    yearbook.ok(&[&["export", "--format", "site", "--output", name], words].concat());
    files_in(&yearbook.path(name))
}

#[test]
fn a_copy_has_the_site_of_its_date_and_only_what_the_public_may_see() {
    let yearbook = old_project("");
    yearbook.fails(&["export", "old.test", "--format", "site", "--output", "copy"], 1, "--include-private");
    assert!(!yearbook.path("copy").exists());
    let has = |files: &BTreeMap<String, String>, words: &str| files.values().any(|text| text.contains(words));
    let private = export(&yearbook, "private", &["old.test", "--include-private"]);
    assert!(has(&private, "pills") && has(&private, "color:green") && !has(&private, "grades"));

    yearbook.ok(&["release", "old.test", "--reason", "a public site"]);
    let said = yearbook.run(&["export", "old.test/*", "--format", "site", "--output", "partial"]).err;
    assert!(
        said.contains("that the public may not see")
            && said.contains("https://old.test/never")
            && said.contains("https://api.test/rooms")
            && said.contains("/404.html, which leads on from 2 old links")
            && !said.contains("secret"),
        "{said}"
    );
    assert!(!has(&files_in(&yearbook.path("partial")), "color:green"));

    release_all(&yearbook);
    let _server = yearbook.serve(&[]);
    std::fs::create_dir(yearbook.path("copy")).unwrap();
    let files = export(&yearbook, "copy/.", &["https://old.test/*", "--at", "2019-06"]);
    assert!(files["index.html"].contains("Welcome") && files["about/index.html"].contains("bequest"));
    assert!(files["old/index.html"].contains("url=../about/") && !files["index.html"].contains("preconnect"));
    assert!(
        ["pills", "grades", "neighbour"].iter().all(|words| !has(&files, words))
            && files.keys().all(|path| !path.contains("unneeded"))
    );
    yearbook.fails(&["export", "old.test", "--format", "site", "--output", "copy"], 2, "not an empty folder");
    yearbook.fails(&["export", "two words", "--format", "site", "--output", "other"], 2, "name the site");
}

#[test]
fn no_url_leaves_the_folder_runs_on_a_server_or_shares_a_name() {
    let (long, deep) = ("x".repeat(600), "folder/".repeat(600));
    let paths = [
        "..%2f..%2fescape",
        "%2e%2e%2f%2e%2e%2fescape",
        "a/..%5c..%5cescape",
        "/etc/passwd",
        "Read.txt",
        "read.txt",
        "A/b.txt",
        "a/b.txt",
        "caf%C3%A9.txt",
        "cafe%CC%81.txt",
        "thing.txt",
        "thing.txt/below.txt",
        ".htaccess",
        "shell.php",
        "shell.php.txt",
        "nul.txt",
        "a%00b",
        "%ff",
        "%fe",
        "dot.",
        "a:b",
        "text.html",
        "yearbook-files/client.js",
        "q.txt?a",
        "q.txt?A",
        &long,
        &deep,
    ];
    let text = |number: usize| Reply::new("text/plain", format!("content {number}."));
    let yearbook = Yearbook::new();
    let records = paths
        .iter()
        .enumerate()
        .map(|(number, path)| response(&format!("http://old.test/{path}"), "2019-06-01", &text(number)));
    yearbook.import(&Vec::from_iter(records));
    std::fs::create_dir_all(yearbook.path("a/b")).unwrap();
    let files = export(&yearbook, "a/b/copy", &["old.test", "--include-private"]);
    assert_eq!(files_in(&yearbook.path("a")).len(), files.len());
    for (number, path) in paths.iter().enumerate() {
        let (name, _) =
            files.iter().find(|(_, own)| **own == format!("content {number}.")).unwrap_or_else(|| panic!("{path}"));
        let last = name.rsplit('/').next().unwrap();
        assert!(
            !last.starts_with('.') && !last.contains(".php") && !last.ends_with(".html") && name.len() < 1000,
            "{name}"
        );
    }
    let folded: BTreeSet<String> = files.keys().map(|path| path.to_lowercase().replace("e\u{301}", "é")).collect();
    assert_eq!(folded.len(), files.len());
    assert!(files["yearbook-files/client.js"].contains("yearbookFiles"));
}

#[test]
fn a_domain_gets_a_folder_for_each_host_and_damage_is_reported() {
    let yearbook = Yearbook::new();
    let pages = [("a", "<title>A</title><a href=//b.old.test/>B</a>"), ("b", "<title>B</title>second")];
    yearbook.import(
        &pages.map(|(host, html)| response(&format!("http://{host}.old.test/"), "2019-06-01", &Reply::html(html))),
    );
    let files = export(&yearbook, "copy", &["*.old.test", "--include-private"]);
    assert!(files["index.html"].contains("./a.old.test/") && files["a.old.test/index.html"].contains("../b.old.test/"));

    let offset = yearbook.json(&["captures", "b.old.test"])[0]["offset"].as_u64().unwrap();
    flip_a_bit(&yearbook.warcs()[0], offset + 150);
    yearbook.fails(
        &["export", "*.old.test", "--include-private", "--format", "site", "--output", "other"],
        1,
        "cannot be read",
    );
}

#[test]
fn a_page_that_an_xslt_makes_has_the_policy() {
    let yearbook = Yearbook::new();
    let sheet = |name: &str, body: &str| {
        let text =
            format!("<x:stylesheet><x:output method='html'/><x:template match='/'>{body}</x:template></x:stylesheet>");
        response(&format!("http://old.test/{name}.xsl"), "2019-06-01", &Reply::new("text/xsl", text))
    };
    yearbook.import(&[sheet("whole", "<html><p/></html>"), sheet("part", "<p/>")]);
    let files = export(&yearbook, "copy", &["old.test", "--include-private"]);
    for (name, lead) in [("whole.xsl", "<html>"), ("part.xsl", "match='/'>")] {
        assert!(files[name].contains(&format!("{lead}<meta http-equiv=\"Content-Security-Policy")), "{}", files[name]);
    }
}
