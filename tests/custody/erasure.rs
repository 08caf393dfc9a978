//! `erase`: the bytes go, the rest stays whole, and the rule binds what comes later.

use std::fs;
use std::io::Read;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{DEAN, DIGEST};
use crate::faults::with_fault;
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Site, Yearbook, links, noise};

/// The files that have a word, gzipped or not. The index stores a short text as it is.
pub fn holding(yearbook: &Yearbook, word: &str) -> Vec<String> {
    let has_it = |path: &std::path::PathBuf| {
        let (mut bytes, mut plain) = (fs::read(path).unwrap_or_default(), Vec::new());
        drop(flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_end(&mut plain));
        // The index keeps its texts in zstd frames.
        for start in (0..bytes.len()).filter(|&start| bytes[start..].starts_with(&[0x28, 0xb5, 0x2f, 0xfd])) {
            drop(zstd::Decoder::new(&bytes[start..]).unwrap().single_frame().read_to_end(&mut plain));
        }
        bytes.extend(plain);
        bytes.windows(word.len()).any(|window| window == word.as_bytes())
    };
    yearbook
        .files()
        .into_iter()
        .filter(has_it)
        .map(|path| path.strip_prefix(&yearbook.data).unwrap().display().to_string())
        .collect()
}

/// Two crawls of a site whose `/gone/` pages come first, so that the others' revisits depend on them.
pub fn two_crawls(settings: &str) -> (Yearbook, Site) {
    let site = Site::new();
    let file = Reply::new("application/octet-stream", noise(1, 120_000)).header("ETag", "\"1\"");
    let conditional = file.clone();
    site.page("/", links(["gone/jones", "gone/twin", "gone/file", "kept", "twin", "file"]))
        .page("/gone/jones", "zymurgy <a href=/leaf>on</a>")
        .page("/gone/twin", "shared words")
        .put("/gone/file", file)
        .put("/twin", Reply::html("shared words").header("Content-Language", "cy"))
        .route("/file", move |hit| {
            if hit.headers.contains_key("if-none-match") { Reply::default().status(304) } else { conditional.clone() }
        });
    let yearbook = Yearbook::with(settings);
    for _ in 0..2 {
        yearbook.ok(&["crawl", &site.origin]);
    }
    (yearbook, site)
}

#[track_caller]
fn assert_erased_and_whole(yearbook: &Yearbook, site: &Site, after: &str) {
    let verified = yearbook.run(&["verify"]);
    assert_eq!(verified.code, 0, "{after}: {}{}", verified.out, verified.err);
    assert_eq!(holding(yearbook, "zymurgy"), [""; 0], "{after}");
    assert!(yearbook.warcs().iter().all(|path| path.extension().unwrap() == "gz"), "{after}");
    let records = yearbook.records();
    assert!(
        records
            .iter()
            .all(|record| !(record.url().to_owned() + record.field("WARC-Refers-To-Target-URI")).contains("/gone/")),
        "{after}"
    );
    for path in ["/twin", "/file"] {
        let own: Vec<_> =
            records.iter().filter(|record| record.url() == site.url(path) && record.kind() != "request").collect();
        assert_eq!(own.iter().map(|record| record.kind()).collect::<Vec<_>>(), ["response", "revisit"], "{after}");
        assert_eq!(own[1].field("WARC-Refers-To"), own[0].field("WARC-Record-ID"), "{after}");
    }
    assert_eq!(yearbook.run(&["get", &site.url("/file")]).bytes, noise(1, 120_000), "{after}");
    let found = yearbook.json(&["search", "shared OR zymurgy"]);
    assert_eq!(
        ["url", "copies"].map(|name| column(&found["results"], name).concat()),
        [site.url("/twin"), "[]".into()],
        "{after}"
    );
    let captures = records.iter().filter(|record| matches!(record.kind(), "response" | "revisit")).count();
    assert_eq!(yearbook.json(&["status"])["captures"], captures, "{after}");
}

#[test]
fn the_bytes_go_and_the_duplicates_stay_and_no_crawl_brings_them_back() {
    let (yearbook, site) = two_crawls("");
    let gone = site.url("/gone/*");
    assert!(holding(&yearbook, "zymurgy").iter().any(|path| path.starts_with("index")));
    yearbook.fails(&["erase", &gone, "--reason", "asked"], 2, "6 captures would be erased");
    let server = yearbook.serve(&[]);
    yearbook.ok(&["erase", &gone, "--reason", "asked", "--yes"]);
    assert_eq!(server.get(&format!("/web/2000id_/{}", site.url("/twin"))).header("content-language"), Some("cy"));
    assert_erased_and_whole(&yearbook, &site, "erase");
    // The home page still links to it.
    assert!(
        holding(&yearbook, "jones").iter().all(|path| path.starts_with("warcs")),
        "{:?}",
        holding(&yearbook, "jones")
    );
    assert_eq!(yearbook.logged(&site.url("/leaf"))[5], "-");
    yearbook.fails(&["unhide", &gone], 1, "erased");

    site.forget_hits();
    yearbook.ok(&["crawl", &site.origin]);
    assert!(site.asked().iter().all(|target| !target.contains("gone")) && holding(&yearbook, "zymurgy").is_empty());
    assert!(!fs::read_to_string(yearbook.last_crawl().join("crawl.log")).unwrap().contains("jones"));
    assert_eq!(column(&yearbook.json(&["audit"]), "action"), ["erase", "erased"]);
}

#[test]
fn the_records_that_stay_are_not_indexed_again_and_are_found_after_each_erasure() {
    let (yearbook, url) = (Yearbook::with("[storage]\nshard_size = '8kB'"), |n| format!("http://campus.test/{n}"));
    let text = |n: usize, year: u32| format!("page{n}x of {year} {}", "long ".repeat(n));
    for year in [2019, 2020] {
        let page = |n| response(&url(n), &format!("{year}-06-01"), &Reply::html(text(n, year)));
        yearbook.import(&Vec::from_iter((0..30).map(page)));
    }
    let shards = || yearbook.json(&["status"])["shards"].as_array().unwrap().clone();
    let before = shards();
    assert!(before.len() > 3);

    let mut left = Vec::from_iter(0..30);
    for gone in [17, 0, 29, 16] {
        yearbook.ok(&["erase", &url(gone), "--reason", "asked", "--yes"]);
        left.retain(|&n| n != gone);
        yearbook.ok(&["verify"]);
        assert_eq!(holding(&yearbook, &format!("page{gone}x")), [""; 0]);
        assert_eq!(yearbook.json(&["status"])["captures"], 2 * left.len());
    }
    let captures = |shard: &serde_json::Value| shard["captures"].as_u64().unwrap();
    assert_eq!(shards().len(), before.len());
    assert!(shards().iter().zip(&before).all(|(now, then)| captures(now) <= captures(then)));
    let server = yearbook.serve(&[]);
    for (n, year) in left.iter().flat_map(|&n| [(n, 2019), (n, 2020)]) {
        assert_eq!(server.get(&format!("/web/{year}id_/{}", url(n))).text(), text(n, year));
    }
}

#[test]
fn a_note_that_outlives_the_capture_beside_it_goes_with_its_own() {
    for fields in [String::new(), format!("Yearbook-Lookup-URI: {DEAN}?__wb_method=POST&q=1\r\n")] {
        let yearbook = Yearbook::new();
        yearbook.import(&[
            record("response", DEAN, "2019-06-01T12:00:00Z", &fields, &Reply::html("earlier").to_bytes()),
            record("metadata", DEAN, "2021-06-01T12:00:00Z", "", b"zymurgy"),
        ]);
        yearbook.import(&[response(DEAN, "2021-06-01", &Reply::html("later"))]);
        yearbook.ok(&["erase", DEAN, "--to", "2019", "--reason", "asked", "--yes"]);
        assert_eq!(holding(&yearbook, "zymurgy").len(), 1);
        yearbook.ok(&["erase", DEAN, "--reason", "asked", "--yes"]);
        assert_eq!(holding(&yearbook, "zymurgy"), [""; 0], "{fields}");
    }
}

#[test]
fn a_304_keeps_its_content_when_the_revisit_that_it_repeats_is_erased() {
    let (yearbook, profile) =
        (Yearbook::new(), "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified\r\n");
    yearbook.import(&[
        response("http://campus.test/other", "2018-06-01", &Reply::html("abc")),
        response(DEAN, "2019-06-01", &Reply::html("earlier")),
        record("revisit", DEAN, "2020-06-01T12:00:00Z", DIGEST, b""),
        record("revisit", DEAN, "2021-06-01T12:00:00Z", profile, b""),
    ]);
    yearbook.ok(&["erase", DEAN, "--from", "2020", "--to", "2020", "--reason", "asked", "--yes"]);
    yearbook.ok(&["rebuild"]);
    assert_eq!(yearbook.ok(&["get", DEAN]), "abc");
}

#[test]
fn the_rule_binds_imports_and_files_that_are_put_back() {
    let date = "2019-06-01T12:00:00Z";
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(DEAN, "2019-06-01", &Reply::html("zymurgy")),
        response(DEAN, "2021-06-01", &Reply::html("later")),
    ]);
    let (first, bytes) = (yearbook.warcs().remove(0), fs::read(&yearbook.warcs()[0]).unwrap());
    yearbook.import(&[record("resource", &format!("urn:text:{DEAN}"), "2019-06-01T12:00:03Z", "", b"zymurgy")]);
    yearbook.ok(&["erase", DEAN, "--to", date, "--reason", "asked", "--yes"]);
    assert_eq!((holding(&yearbook, "zymurgy").len(), yearbook.found(&["later"]).len()), (0, 1));

    fs::write(first, bytes).unwrap();
    yearbook.import(&[
        response(DEAN, "2018-06-01", &Reply::html("abc")),
        record("metadata", DEAN, "2018-06-01T12:00:00Z", "", b"zymurgy"),
        record("revisit", "http://campus.test/copy", date, DIGEST, b""),
    ]);
    assert_eq!((holding(&yearbook, "zymurgy").len(), yearbook.captures_of(DEAN).len()), (0, 1));
    assert_eq!(yearbook.ok(&["get", "campus.test/copy"]), "abc");
    yearbook.ok(&["verify"]);
}

#[test]
fn an_erasure_passes_no_loss_off_as_whole_and_the_source_repairs_it() {
    let page = |name: &str| response(&format!("{DEAN}/{name}"), "2019-06-01", &Reply::html(format!("page of {name}")));
    for (is_missing, is_despite_damage) in [(false, false), (false, true), (true, false), (true, true)] {
        let yearbook = Yearbook::new();
        yearbook.import(&["zymurgy", "b", "c"].map(page));
        let (path, last) =
            (yearbook.warcs().remove(0), yearbook.json(&["captures", &format!("{DEAN}/c")])[0]["offset"].as_u64());
        if is_missing {
            fs::remove_file(path)
        } else {
            fs::File::options().write(true).open(path).unwrap().set_len(last.unwrap())
        }
        .unwrap();
        let erase = ["erase", &format!("{DEAN}/zymurgy"), "--reason", "asked", "--yes", "--despite-damage"];
        yearbook.fails(&erase[..5], 1, "nothing is erased yet");
        assert!(yearbook.found(&["zymurgy"]).is_empty() && yearbook.ok(&["status"]).contains("damaged"));
        if is_despite_damage {
            yearbook.ok(&erase);
        }
        assert_eq!(yearbook.run(&["verify"]).code, 1);
        if is_despite_damage && !is_missing {
            yearbook.fails(&["import", "import.warc"], 1, "delete it and import this again");
            fs::remove_file(yearbook.warcs().remove(0)).unwrap();
        }
        yearbook.ok(&["import", "import.warc"]);
        assert_eq!((yearbook.found(&["page"]).len(), holding(&yearbook, "of zymurgy").len()), (2, 0));
        yearbook.ok(&["verify"]);
    }
}

/// Tries every `step`th call, until there is one that the erasure does not get to.
fn cut_off_in_turn(kind: &str, step: usize) {
    let (model, site) = two_crawls("[storage]\nshard_size = '30kB'");
    let (next, gone) = (AtomicUsize::new(1), site.url("/gone/*"));
    let work = || {
        loop {
            let (yearbook, call) = (Yearbook::new(), next.fetch_add(step, Ordering::SeqCst));
            assert!(Command::new("cp").arg("-aT").args([&model.data, &yearbook.data]).status().unwrap().success());
            let words = ["erase", &gone, "--reason", "asked", "--yes"];
            let (erasure, mark) = with_fault(&yearbook, &words, kind, call);
            let first = erasure.wait();
            let after = format!("{kind} at call {call}, which gave {} {}", first.code, first.err);
            // Before the rule is written, nothing has been promised.
            if !yearbook.data.join("custody/rules.json").exists() {
                assert!(first.code != 0 && !first.err.contains("hidden"), "{after}");
                yearbook.ok(&words);
            }
            assert_erased_and_whole(&yearbook, &site, &after);
            assert!(
                yearbook.ok(&["rules"]).contains(": erased") && holding(&yearbook, "/jones ").is_empty(),
                "{after}"
            );
            if !mark.exists() {
                return assert!(call > 50, "only {call} calls were seen");
            }
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(work);
        work();
    });
}

#[test]
fn an_erasure_that_is_cut_off_at_a_sample_of_steps_ends_whole() {
    cut_off_in_turn("power", 23);
}

#[test]
#[ignore = "takes minutes"]
fn an_erasure_that_is_cut_off_or_fails_at_each_step_ends_whole() {
    cut_off_in_turn("power", 1);
    cut_off_in_turn("error", 1);
}
