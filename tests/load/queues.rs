//! Costly requests, and responses that are too long to be sent at once.

use std::io::Read;

use super::{ask, head};
use crate::support::warcs::{archive_of, gzip, response};
use crate::support::{Reply, Yearbook, prose};

#[test]
fn a_flood_of_comparisons_is_refused_and_holds_up_no_search_and_no_other_client() {
    let page =
        |edition: u64| Reply::html((0..1500).map(|line| format!("<p>{}", prose(edition + line))).collect::<String>());
    let yearbook = archive_of(&[
        ("long", "2020-01-01", page(0)),
        ("long", "2021-01-01", page(10_000)),
        ("fees", "2020-01-01", Reply::html("tuition")),
    ]);
    let server = yearbook.serve(&[]);
    let mut flood: Vec<_> = (0..60).map(|_| ask(&server.origin, 1, "/compare?url=campus.test/long")).collect();
    let refusal = flood.iter_mut().rev().map(head).find(|head| !head.contains(" 200 ")).unwrap();
    assert!(refusal.starts_with("http/1.1 429") && refusal.contains("retry-after: "), "{refusal}");
    for target in ["/api/search?q=tuition", "/compare?url=campus.test/fees", "/evidence?url=campus.test/fees"] {
        assert_eq!(server.get(target).status, 200, "{target}");
    }
}

#[test]
fn a_change_is_found_anywhere_in_a_text_that_is_too_long_to_compare_whole() {
    let filler = format!("<p>{}", prose(1).repeat(20)).repeat(2000);
    let yearbook = archive_of(&[
        ("long", "2020-01-01", Reply::html(format!("{filler}<p>Fees rise"))),
        ("long", "2021-01-01", Reply::html(format!("{filler}<p>Fees fall"))),
        ("long", "2022-01-01", Reply::html(format!("<p>Notice{filler}"))),
    ]);
    let server = yearbook.serve(&[]);
    let compare = |dates: &str| server.get(&format!("/compare?url=campus.test/long&{dates}"));
    compare("from=2020&to=2021").says(&["rise", "fall", "!too long"]);
    compare("from=2021&to=2022").says(&["Notice", "too long for this page"]);
}

#[test]
fn paused_readers_of_long_lists_keep_no_permit_and_get_every_line() {
    let (yearbook, padding) = (Yearbook::new(), "x".repeat(3000));
    let capture = |number| {
        response(&format!("http://campus.test/{number}/{padding}"), "2020-01-01", &Reply::new("image/gif", "GIF89a"))
    };
    yearbook.import(&(0..400).map(capture).collect::<Vec<_>>());
    let server = yearbook.serve(&[]);
    // Each line has 30 kB, so that the list is too long to be made whole.
    let list = format!("/cdx?url=campus.test/*&fl={}", ["url"; 10].join(","));
    for target in [list.clone(), list + "&sort=reverse"] {
        let mut paused: Vec<_> = (1..=5).map(|client| ask(&server.origin, client, &target)).collect();
        assert!(paused.iter_mut().all(|socket| head(socket).starts_with("http/1.1 200")));
        let whole = server.get(&target);
        assert!(whole.whole && whole.text().lines().count() == 400);
        let mut late = String::new();
        paused[0].read_to_string(&mut late).unwrap();
        assert!(late.len() >= whole.body.len());
    }
    assert_eq!(server.get(&format!("/cdx?url=campus.test/*{}", "&filter=~url:a".repeat(33))).status, 400);
}

#[test]
fn a_large_page_is_rewritten_to_its_end_however_small_it_is_compressed() {
    let page = format!("{}<a href=/end>end</a>", "<!-- padding -->".repeat(600_000));
    let packed = Reply::new("text/html", gzip(page.as_bytes())).header("Content-Encoding", "gzip");
    let yearbook = archive_of(&[("packed", "2020-01-01", packed)]);
    let answer = yearbook.serve(&[]).get("/web/2020mp_/http://campus.test/packed");
    assert!(answer.whole && answer.body.len() > page.len() && answer.text().contains("_/http://campus.test/end"));
}
