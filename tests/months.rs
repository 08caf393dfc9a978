//! Later crawls store what changed, and no more.

use crate::support::program::column;
use crate::support::warcs::flip_a_bit;
use crate::support::{Reply, Site, Yearbook, links, noise};

fn kinds(yearbook: &Yearbook, url: &str) -> Vec<String> {
    yearbook.captures_of(url).iter().map(|record| record.kind().into()).collect()
}

fn large(seed: u64, tag: &str) -> Reply {
    Reply::new("application/pdf", noise(seed, 100_000)).header("ETag", tag)
}

#[test]
fn a_payload_is_stored_once_across_urls_months_and_shards() {
    let site = Site::new();
    site.page("/", links(["fees", "copy"])).page("/fees", "9000 florins").page("/copy", "9000 florins");
    let yearbook = Yearbook::with("[storage]\nshard_size = '1kB'\nwarc_size = '1kB'");
    for fees in ["9000 florins", "9500 guilders", "9000 florins"] {
        site.page("/fees", fees);
        yearbook.ok(&["crawl", &site.origin]);
        assert_eq!(yearbook.ok(&["get", &site.url("/fees")]), fees);
    }
    assert_eq!(kinds(&yearbook, &site.url("/fees")), ["response", "response", "revisit"]);
    assert_eq!(kinds(&yearbook, &site.url("/copy")), ["revisit"; 3]);
    assert_eq!(column(&yearbook.json(&["captures", &site.url("/fees")]), "change"), ["first", "changed", "changed"]);

    let original = &yearbook.captures_of(&site.url("/fees"))[0];
    for revisit in yearbook.captures_of(&site.url("/copy")) {
        for (own, theirs) in [
            ("WARC-Refers-To", "WARC-Record-ID"),
            ("WARC-Refers-To-Target-URI", "WARC-Target-URI"),
            ("WARC-Refers-To-Date", "WARC-Date"),
        ] {
            assert_eq!(revisit.field(own), original.field(theirs));
        }
        assert_eq!(revisit.field("WARC-Payload-Digest"), original.field("WARC-Payload-Digest"));
        assert!(revisit.head().starts_with("http/1.1 200") && revisit.payload().is_empty());
    }

    let status = yearbook.json(&["status"]);
    let (shards, warcs) = (status["shards"].as_array().unwrap(), status["warcs"].as_array().unwrap());
    assert!(shards.len() > 3 && warcs.len() > 3 && shards.iter().all(|shard| shard["sealed"] == true));
    assert!(
        warcs.iter().all(|warc| warc["indexed"] == warc["bytes"] && warc["stretches"][0]["shard"].as_u64() > Some(0))
    );
    assert_eq!(
        status["captures"],
        yearbook.records().iter().filter(|record| matches!(record.kind(), "response" | "revisit")).count()
    );
    yearbook.ok(&["verify"]);
}

#[test]
fn a_file_but_no_page_or_data_is_asked_for_conditionally_and_once_in_twelve_crawls_whole() {
    let (site, now) = (Site::new(), "Mon, 04 Jan 2027 12:00:00 GMT");
    let small = |media_type: &str, body: &str| Reply::new(media_type, body).header("ETag", "\"s\"");
    site.put(
        "/",
        Reply::html(links(["large", "small", "twin", "feed", "vague", "fresh", "linking"]) + &" ".repeat(100_000))
            .header("ETag", "\"h\""),
    )
    .put("/large", large(1, "\"l\""))
    .put("/small", small("text/css", "p{}"))
    .put("/twin", small("text/javascript", "p{}"))
    .put("/feed", small("application/json", "{}"))
    .put("/vague", small("application/octet-stream", "\0"))
    .put("/fresh", small("text/css", "a{}").header("Last-Modified", now).header("Date", now))
    .put("/linking", small("text/css", "b{}").header("Link", "</small>; rel=preload"))
    .put("/sitemap.xml", Reply::new("text/xml", "<urlset></urlset>").header("ETag", "\"m\""));
    let yearbook = Yearbook::new();
    for _ in 0..13 {
        yearbook.ok(&["crawl", &site.origin]);
    }
    let mut conditional: Vec<String> =
        site.hits().into_iter().filter(|hit| hit.headers.contains_key("if-none-match")).map(|hit| hit.target).collect();
    conditional.sort();
    assert_eq!(conditional, [["/large"; 11], ["/small"; 11]].concat());

    let captures = yearbook.captures_of(&site.url("/large"));
    let not_modified: Vec<_> =
        captures.iter().filter(|record| record.field("WARC-Profile").ends_with("server-not-modified")).collect();
    assert_eq!(not_modified.len(), 11);
    assert!(not_modified.iter().all(|record| record.block.is_empty()
        && record.field("WARC-Payload-Digest") == captures[0].field("WARC-Payload-Digest")));
    let listed = yearbook.json(&["captures", &site.url("/large")]);
    assert_eq!(
        (column(&listed, "status"), column(&listed, "mime")),
        (vec!["200".into(); 13], vec!["application/pdf".into(); 13])
    );
    assert_eq!(yearbook.run(&["get", &site.url("/large")]).bytes, noise(1, 100_000));
}

#[test]
fn a_host_whose_validators_lie_is_not_trusted_again() {
    let site = Site::new();
    site.page("/", links(["file"]));
    let yearbook = Yearbook::new();
    let mut whole_fetches = Vec::new();
    for month in 0..15 {
        site.put("/file", large(month, "\"never changes\"")).forget_hits();
        yearbook.ok(&["crawl", &site.origin]);
        whole_fetches.push(site.hits().iter().all(|hit| !hit.headers.contains_key("if-none-match")));
    }
    let audit = 1 + whole_fetches[1..].iter().position(|&whole| whole).unwrap();
    assert!(audit <= 12 && whole_fetches[audit..].iter().all(|&whole| whole), "{whole_fetches:?}");
    assert_eq!(yearbook.run(&["get", &site.url("/file")]).bytes, noise(14, 100_000));
}

#[test]
fn the_crawl_that_finds_wrong_validators_fetches_again_what_it_had_believed() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", links((0..200).map(|file| format!("file/{file}"))));
    for month in ["January", "February"] {
        site.route("/file/*", move |hit| {
            let is_conditional = hit.headers.contains_key("if-none-match");
            let style = Reply::new("text/css", format!("/* {} {month} */", hit.target));
            (if is_conditional { Reply::default().status(304) } else { style }).header("ETag", "\"never changes\"")
        });
        yearbook.ok(&["crawl", &site.origin]);
    }
    let server = yearbook.serve(&[]);
    for file in 0..200 {
        server.get(&format!("/web/2100id_/{}", site.url(&format!("/file/{file}")))).says(&["February"]);
    }
}

#[test]
fn known_pages_are_visited_after_linked_ones_until_two_crawls_find_them_gone() {
    let site = Site::new();
    site.page("/", links(["retired", "removed", "excluded", "never"]))
        .page("/retired", "r")
        .page("/removed", "m")
        .page("/excluded", "x");
    let yearbook = Yearbook::new();
    let crawl = |words: &[&str]| {
        site.forget_hits();
        yearbook.run(&[&["crawl"], words].concat());
        site.asked().into_iter().filter(|target| target != "/robots.txt").collect::<Vec<_>>()
    };
    crawl(&[&site.origin]);
    site.page("/", links(["a"])).page("/a", links(["b"])).remove("/removed");
    assert_eq!(crawl(&["--", &format!("-{}", site.url("/excluded"))]), ["/", "/a", "/b", "/removed", "/retired"]);
    // An outage finds nothing gone.
    site.set_down(true);
    assert_eq!(crawl(&[]), [""; 0]);
    site.set_down(false);
    assert_eq!(crawl(&[]), ["/", "/a", "/b", "/removed", "/retired"]);
    assert_eq!(crawl(&[]), ["/", "/a", "/b", "/retired"]);
}

#[test]
fn the_next_crawl_stores_again_what_was_damaged() {
    let site = Site::new();
    site.page("/", links(["file"])).put("/file", large(1, "\"f\""));
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    yearbook.ok(&["crawl"]);
    flip_a_bit(
        &yearbook.warcs()[0],
        yearbook.json(&["captures", &site.url("/file")])[0]["offset"].as_u64().unwrap() + 50_000,
    );
    yearbook.fails(&["get", &site.url("/file")], 1, "yearbook verify");

    yearbook.ok(&["crawl"]);
    assert_eq!(column(&yearbook.json(&["captures", &site.url("/file")]), "kind"), ["response", "revisit", "response"]);
    assert_eq!(yearbook.run(&["get", &site.url("/file")]).bytes, noise(1, 100_000));
}

#[test]
fn a_corrected_charset_reaches_search() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    for charset in ["iso-8859-1", "windows-1253"] {
        site.put("/", Reply::new(&format!("text/html; charset={charset}"), *b"\xf3\xf7\xef\xeb\xde"));
        yearbook.ok(&["crawl", &site.origin]);
    }
    assert_eq!(kinds(&yearbook, &site.url("/")), ["response", "revisit"]);
    assert_eq!(yearbook.found(&["σχολή"]).len(), 1);
}

#[test]
fn a_file_over_the_limit_is_stored_again_only_when_it_or_the_limit_changes() {
    let site = Site::new();
    site.page("/", links(["film", "radio"])).put("/film", large(1, "\"a\"")).route("/radio", |hit| {
        let music = noise(hit.attempt as u64, 60_000);
        Reply::raw(move |out| out.write_all(b"HTTP/1.0 200 OK\r\n\r\n").and_then(|()| out.write_all(&music)))
    });
    let yearbook = Yearbook::with("max_size = '20kB'");
    let stored_after_a_crawl = || {
        yearbook.ok(&["crawl", &site.origin]);
        ["/film", "/radio"].map(|target| yearbook.captures_of(&site.url(target)).len())
    };
    assert_eq!([stored_after_a_crawl(), stored_after_a_crawl(), stored_after_a_crawl()], [[1, 1]; 3]);
    assert_eq!(yearbook.findings("oversize")[0]["urls"], 2);
    site.put("/film", large(2, "\"b\""));
    assert_eq!(stored_after_a_crawl(), [2, 1]);
    yearbook.configure("");
    assert_eq!(stored_after_a_crawl(), [3, 2]);
    assert_eq!(yearbook.run(&["get", &site.url("/film")]).bytes, noise(2, 100_000));
}
