//! What has not changed is transferred and parsed as little as can be, and the crawl captures the same for that.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use flate2::{Compression, GzBuilder};

use crate::custody::erasure::holding;
use crate::support::program::column;
use crate::support::site::Hit;
use crate::support::warcs::gzip;
use crate::support::{Reply, Site, Yearbook, links, prose};

/// The targets that a crawl asks for.
fn crawl(yearbook: &Yearbook, site: &Site) -> BTreeSet<String> {
    site.forget_hits();
    yearbook.ok(&["crawl", &site.origin]);
    site.asked().into_iter().collect()
}

fn cache(yearbook: &Yearbook) -> PathBuf {
    yearbook.data.join("cache/main.sqlite")
}

/// The picture and the font fail, so no crawl remembers them. Only the style sheets lead there.
fn styled_site() -> Site {
    let (site, sheet) = (Site::new(), |css: &str| Reply::new("text/css", css).header("ETag", "\"1\""));
    site.page("/", links((0..40).map(|page| format!("page/{page}"))) + "<link rel=stylesheet href=look>")
        .route("/page/*", |hit| Reply::html(prose(hit.numbers()[0]) + &links([format!("/gone{}", hit.target)])))
        .put("/look", sheet("@import 'more'; p { background: url(paper.png) }"))
        .put("/more", sheet("@font-face { src: url(face.woff2) }"));
    site
}

fn accepts_gzip(hit: &Hit) -> bool {
    hit.headers["accept-encoding"].contains("gzip")
}

#[test]
fn an_unchanged_month_parses_nothing_and_asks_for_the_same() {
    let (site, yearbook) = (styled_site(), Yearbook::new());
    let (first, parsed) = (crawl(&yearbook, &site), fs::read(cache(&yearbook)).unwrap());
    assert!(first.contains("/face.woff2") && first.contains("/gone/page/39"));
    for _ in 0..2 {
        assert_eq!(crawl(&yearbook, &site), first);
    }
    assert!(yearbook.captures_of(&site.url("/look")).iter().any(|own| own.field("WARC-Profile").ends_with("modified")));
    // Whatever is parsed is written there.
    assert!(fs::read(cache(&yearbook)).unwrap() == parsed);
}

#[test]
fn a_lost_or_damaged_cache_costs_no_url_and_no_transfer() {
    let (site, yearbook) = (styled_site(), Yearbook::new());
    let (first, sound) = (crawl(&yearbook, &site), fs::read(cache(&yearbook)).unwrap());
    let with_bytes_changed = |start: usize, step: usize| {
        let mut bytes = sound.clone();
        bytes[start..].iter_mut().step_by(step).for_each(|byte| *byte ^= 0x55);
        Some(bytes)
    };
    let cut = Some(sound[..sound.len() / 2].to_vec());
    let damages = [None, cut, with_bytes_changed(0, 1), with_bytes_changed(4096, 4096), with_bytes_changed(5000, 701)];
    let (months, mut conditional) = (damages.len(), 0);
    for (number, damaged) in damages.into_iter().enumerate() {
        fs::remove_dir_all(yearbook.data.join("cache")).unwrap();
        damaged.inspect(|bytes| yearbook.write("cache/main.sqlite", bytes));
        assert_eq!(crawl(&yearbook, &site), first, "damage {number}");
        conditional += usize::from(yearbook.logged(&site.url("/look"))[1] == "304");
    }
    // One month in 12 fetches it whole.
    assert!(conditional >= months - 1);

    fs::remove_dir_all(yearbook.data.join("cache")).unwrap();
    yearbook.write("cache", "a file in the place of the folder");
    assert_eq!(crawl(&yearbook, &site), first);
}

#[test]
fn the_same_bytes_are_read_again_at_another_url_or_under_other_headers() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let page = |charset: &str| Reply::new(&format!("text/html; charset={charset}"), *b"<a href=\xf3>on</a>");
    site.page("/", links(["a/", "b/"])).put("/a/", page("iso-8859-1")).put("/b/", page("iso-8859-1"));
    let asked = crawl(&yearbook, &site);
    assert!(asked.contains("/a/%C3%B3") && asked.contains("/b/%C3%B3"), "{asked:?}");

    site.put("/a/", page("windows-1253")).put("/b/", page("iso-8859-1").header("Link", "</b.css>; rel=stylesheet"));
    let asked = crawl(&yearbook, &site);
    assert!(asked.contains("/a/%CF%83") && asked.contains("/b.css") && !asked.contains("/a/%C3%B3"), "{asked:?}");
}

#[test]
fn a_wider_scope_reaches_the_links_of_a_file_that_is_not_modified() {
    let (site, yearbook) = (styled_site(), Yearbook::with("exclude = ['regex:woff2']"));
    assert!(!crawl(&yearbook, &site).contains("/face.woff2"));
    yearbook.configure("");
    assert!(crawl(&yearbook, &site).contains("/face.woff2"));
}

#[test]
fn an_erasure_leaves_nothing_of_a_page_in_the_cache_and_a_backup_has_none() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["jones"])).page("/jones", links(["mailto:x", "http://127.0.0.9:9/zymurgy"]));
    crawl(&yearbook, &site);
    let in_the_cache = || holding(&yearbook, "zymurgy").iter().any(|file| file.starts_with("cache/"));
    assert!(in_the_cache());

    let backup = yearbook.path("backup");
    yearbook.ok(&["backup", backup.to_str().unwrap()]);
    assert!(!fs::read_to_string(backup.join("manifest.json")).unwrap().contains("cache"));

    yearbook.ok(&["erase", &site.url("/jones"), "--reason", "request", "--yes"]);
    assert!(!in_the_cache());
    crawl(&yearbook, &site);
    assert!(cache(&yearbook).exists() && !in_the_cache());
}

#[test]
fn a_page_that_is_compressed_differently_each_time_is_stored_once_and_as_it_is_without_compression() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    let page = |text: String| {
        move |hit: &Hit| {
            if !accepts_gzip(hit) {
                return Reply::html(&text);
            }
            let mut packed = GzBuilder::new().mtime(hit.attempt as u32).write(Vec::new(), Compression::fast());
            packed.write_all(text.as_bytes()).unwrap();
            Reply::new("text/html; charset=utf-8", packed.finish().unwrap()).header("Content-Encoding", "gzip")
        }
    };
    for seed in [1, 1, 1, 2, 2] {
        site.route("/", page(prose(seed)));
        yearbook.ok(&["crawl", &site.origin]);
    }
    let compressed: Vec<bool> = site.hits().iter().filter(|hit| hit.target == "/").map(accepts_gzip).collect();
    assert_eq!(compressed, [false, true, true, true, true]);
    let listed = yearbook.json(&["captures", &site.url("/")]);
    assert_eq!(column(&listed, "kind"), ["response", "revisit", "revisit", "response", "revisit"]);

    let changed = &yearbook.captures_of(&site.url("/"))[3];
    let head = changed.head();
    assert_eq!(changed.payload(), prose(2).as_bytes());
    assert!(head.contains("\nx-crawler-content-encoding: gzip") && !head.contains("\ncontent-encoding"), "{head}");
    assert!(head.contains(&format!("\ncontent-length: {}\r", prose(2).len())), "{head}");
    assert_eq!(yearbook.ok(&["get", &site.url("/")]), prose(2));
}

#[test]
fn a_page_whose_compression_is_faulty_is_fetched_again_without() {
    let (site, yearbook) = (Site::new(), Yearbook::with("max_size = '50kB'"));
    let packed = gzip(prose(1).as_bytes());
    let faults = [
        ("/cut", "gzip", packed[..packed.len() - 9].to_vec()),
        ("/trailing", "gzip", [&packed[..], b"PHP notice"].concat()),
        ("/twice", "gzip", gzip(&packed)),
        ("/mislabelled", "gzip", prose(1).into()),
        ("/other", "br", packed.clone()),
        ("/huge", "gzip", gzip(&[b' '; 60_000])),
    ];
    let targets = faults.each_ref().map(|(target, ..)| *target);
    site.page("/", links(targets));
    for (target, coding, body) in faults {
        site.route(target, move |hit| match accepts_gzip(hit) {
            true => Reply::new("text/html", body.clone()).header("Content-Encoding", coding),
            false => Reply::html(prose(1)),
        });
    }
    crawl(&yearbook, &site);
    crawl(&yearbook, &site);
    for target in targets {
        assert_eq!(site.times_asked(target), 2, "{target}");
        let captures = yearbook.captures_of(&site.url(target));
        assert_eq!(captures[1].field("WARC-Payload-Digest"), captures[0].field("WARC-Payload-Digest"), "{target}");
    }
}

#[test]
fn what_a_server_compresses_unasked_is_stored_as_it_was_sent() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    for seed in [1, 2] {
        let packed = gzip(prose(seed).as_bytes());
        site.put("/", Reply::new("text/html", packed.clone()).header("Content-Encoding", "gzip"));
        crawl(&yearbook, &site);
        assert_eq!(yearbook.captures_of(&site.url("/")).last().unwrap().payload(), packed);
    }
}

#[test]
fn a_page_is_captured_from_a_server_that_fails_only_when_it_compresses() {
    for settings in ["", "retries = 0"] {
        let (site, yearbook) = (Site::new(), Yearbook::with(settings));
        let faults = [
            ("/error", Reply::html("oops").status(500)),
            ("/empty", Reply::html("").header("Content-Encoding", "gzip")),
        ];
        site.page("/", links(faults.each_ref().map(|(target, _)| *target)));
        for (target, fault) in faults {
            site.route(target, move |hit| if accepts_gzip(hit) { fault.clone() } else { Reply::html(target) });
        }
        crawl(&yearbook, &site);
        crawl(&yearbook, &site);
        for target in ["/error", "/empty"] {
            assert_eq!(column(&yearbook.json(&["captures", &site.url(target)]), "kind"), ["response", "revisit"]);
        }
    }
}

#[test]
fn a_304_that_names_another_version_is_not_believed() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links(["look"]));
    for version in ["1", "2", "3"] {
        site.route("/look", move |hit| {
            let is_conditional = hit.headers.contains_key("if-none-match");
            let reply = if is_conditional { Reply::default().status(304) } else { Reply::new("text/css", version) };
            reply.header("ETag", &format!("\"{version}\""))
        });
        crawl(&yearbook, &site);
        assert_eq!(yearbook.ok(&["get", &site.url("/look")]), version);
    }
}
