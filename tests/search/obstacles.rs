//! Responses that are not the page: challenges, other methods, and part of a file.

use super::at;
use crate::support::files::pdf;
use crate::support::program::column;
use crate::support::warcs::{gzip, record, response};
use crate::support::{Reply, Yearbook};

pub fn challenges() -> [Reply; 4] {
    let wall = "<title>Checking</title><p>Prove that you are human";
    let anubis = format!("{wall}<script src='/.within.website/x/cmd/anubis/static/js/main.mjs'></script>");
    [
        Reply::new("text/html", gzip(anubis.as_bytes())).header("Content-Encoding", "gzip"),
        Reply::html(wall).status(403).header("cf-mitigated", "challenge"),
        Reply::html(wall).status(202).header("x-amzn-waf-action", "challenge"),
        Reply::redirect("https://sso.campus.test/cas/login?service=https%3A%2F%2Fcampus.test%2F").status(302),
    ]
}

#[test]
fn a_challenge_is_stored_and_says_nothing_even_as_a_revisit() {
    for challenge in challenges() {
        let (yearbook, url) = (Yearbook::new(), at("fees"));
        let bytes = challenge.to_bytes();
        let head = &bytes[..bytes.windows(4).position(|own| own == b"\r\n\r\n").unwrap() + 4];
        let again = format!("WARC-Refers-To-Target-URI: {url}\r\nWARC-Refers-To-Date: 2025-02-01T12:00:00Z\r\n");
        yearbook.import(&[
            response(&url, "2025-01-01", &Reply::html("florins")),
            response(&url, "2025-02-01", &challenge),
            record("revisit", &url, "2025-03-01T12:00:00Z", &again, head),
        ]);
        let captures = yearbook.json(&["captures", &url]);
        assert_eq!(column(&captures, "change"), ["first", "inconclusive", "inconclusive"]);
        assert!(
            captures[1]["obstacle"].is_string() && captures[1]["obstacle"] == captures[2]["obstacle"],
            "{captures}"
        );
        assert_eq!(yearbook.ok(&["get", &url]), "florins");
        assert_eq!([yearbook.found(&["florins", "--removed"]), yearbook.found(&["human"])], [[""; 0]; 2]);
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn the_response_to_another_method_is_no_capture_in_any_order_of_records() {
    let url = at("fees");
    let pair = |second: u32, method: &str, words: &str, is_linked: bool| {
        let date = format!("2025-01-01T12:00:0{second}Z");
        let link =
            if is_linked { format!("WARC-Concurrent-To: <urn:test:response:{date}:{url}>\r\n") } else { String::new() };
        let request = record("request", &url, &date, &link, format!("{method} /fees HTTP/1.1\r\n\r\n").as_bytes());
        [record("response", &url, &date, "", &Reply::html(words).to_bytes()), request]
    };
    for (method, is_request_first, is_linked) in
        [("POST", false, true), ("HEAD", true, true), ("OPTIONS", false, false)]
    {
        let yearbook = Yearbook::new();
        let pairs = [pair(1, "GET", "florins", is_linked), pair(2, method, "Thanks Jane", is_linked)];
        let records = |mut pair: [Vec<u8>; 2]| {
            pair.rotate_left(is_request_first.into());
            let gap = (!is_linked).then(|| record("metadata", &at("other"), "2025-01-01T12:00:00Z", "", b""));
            pair.into_iter().chain(gap)
        };
        yearbook.import(&pairs.into_iter().flat_map(records).collect::<Vec<_>>());
        assert_eq!((yearbook.ok(&["get", &url]), yearbook.found(&["jane"])), ("florins".into(), vec![]), "{method}");
        assert_eq!(column(&yearbook.json(&["captures", &url]), "timestamp"), ["20250101120001"]);
        yearbook.ok(&["verify"]);
        yearbook.ok(&["erase", &url, "--yes", "--reason", "asked"]);
        assert!(yearbook.records().iter().all(|record| record.kind() != "response"), "{method}");
    }
}

#[test]
fn a_lone_206_is_the_file_only_if_it_has_every_byte() {
    let (yearbook, book) = (Yearbook::new(), pdf("Book", "palimpsest"));
    let first = |name: &str, length: usize| {
        let range = format!("bytes 0-{}/{}", length - 1, book.len());
        let reply = Reply::new("application/pdf", &book[..length]).status(206).header("Content-Range", &range);
        response(&at(name), "2025-01-01", &reply)
    };
    yearbook.import(&[first("whole", book.len()), first("part", book.len() - 1)]);
    let change = |name| column(&yearbook.json(&["captures", &at(name)]), "change");
    assert_eq!(["whole", "part"].map(change), [["first"], ["inconclusive"]]);
}

#[test]
fn a_detour_to_a_sign_in_page_says_nothing_in_any_order_of_records() {
    let hop = |from: &str, to: &str| response(&at(from), "2020-02-01", &Reply::redirect(to).status(302));
    let hops = [hop("fees", "/gate"), hop("gate", "/start"), hop("start", "https://id.test/sso?SAMLRequest=x")];
    for (order, batch) in [([0, 1, 2], 1), ([0, 1, 2], 3), ([2, 1, 0], 3), ([0, 2, 1], 1)] {
        let yearbook = Yearbook::new();
        yearbook.import(&[response(&at("fees"), "2020-01-01", &Reply::html("Paid in florins"))]);
        order.map(|position| hops[position].clone()).chunks(batch).for_each(|records| yearbook.import(records));
        assert_eq!(yearbook.found(&["florins", "--removed"]), [""; 0], "{order:?}");
        assert_eq!(yearbook.ok(&["get", &at("fees")]), "Paid in florins");
        yearbook.ok(&["verify"]);
    }
}
