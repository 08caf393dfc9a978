//! Imports, exports, takedowns and erasures of POSTs.

use std::io::Read;

use super::{DAY, answer, at, data, exchange, post, posted};
use crate::support::warcs::{self, response};
use crate::support::{Reply, Yearbook};

/// As Browsertrix states it for the payload `one`.
const DIGEST: &str = "WARC-Payload-Digest: sha256:7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed\r\n";

/// The third page repeats the first, as a revisit.
pub fn three_pages() -> [[Vec<u8>; 2]; 3] {
    let revisit =
        format!("{DIGEST}WARC-Profile: http://netpreserve.org/warc/1.1/revisits/identical-payload-digest\r\n");
    [
        exchange("response", DIGEST, "list", DAY, "page=1", &data("one").to_bytes()),
        exchange("response", "", "list", DAY, "page=2", &data("two").to_bytes()),
        exchange("revisit", &revisit, "list", DAY, "page=3", &data("").to_bytes()),
    ]
}

fn pages(yearbook: &Yearbook) -> [String; 3] {
    let server = yearbook.serve(&[]);
    [1, 2, 3].map(|page| answer(&post(&server, DAY, "list", &format!("page={page}"))).unwrap_or_default())
}

#[test]
fn posts_and_their_revisits_come_in_any_order_and_go_out_with_their_requests() {
    for (is_request_first, is_linked) in [(false, true), (true, true), (false, false), (true, false)] {
        let pairs = three_pages().map(|mut pair| {
            if !is_linked {
                pair[1] = String::from_utf8_lossy(&pair[1]).replace("WARC-Concurrent-To", "X-Note").into();
            }
            pair.rotate_left(is_request_first.into());
            pair.concat()
        });
        let yearbook = Yearbook::new();
        yearbook.import(&pairs[2..]);
        if is_request_first || is_linked {
            yearbook.import(&pairs[..1]);
        }
        yearbook.import(&pairs);
        assert_eq!(pages(&yearbook), ["one", "two", "one"], "{is_request_first} {is_linked}");
        assert_ne!(yearbook.run(&["get", &at("list")]).code, 0);
        yearbook.ok(&["verify"]);

        yearbook.ok(&["export", "--output", "out.warc.gz"]);
        let (records, elsewhere) = (warcs::read(&yearbook.path("out.warc.gz")), Yearbook::new());
        assert!(records[1..].iter().all(|record| record.url() == at("list")));
        let mut sent = Vec::from_iter(records.iter().filter(|own| own.kind() == "request").map(|own| own.payload()));
        sent.sort();
        assert_eq!(sent, [b"page=1", b"page=2", b"page=3"]);
        elsewhere.ok(&["import", yearbook.path("out.warc.gz").to_str().unwrap()]);
        assert_eq!(pages(&elsewhere), ["one", "two", "one"]);
    }
}

#[test]
fn the_answers_follow_the_takedown_and_the_erasure_of_their_url() {
    let yearbook = Yearbook::new();
    let mut heir = exchange("revisit", DIGEST, "other", DAY, "page=1", &data("").to_bytes()).concat();
    heir.extend(response(&at("list"), DAY, &Reply::html("the page")));
    yearbook.import(&[three_pages().concat().concat(), heir]);
    assert_eq!(yearbook.json(&["captures", &at("list")]).as_array().unwrap().len(), 1);
    for pattern in ["list", "li*"] {
        yearbook.ok(&["hide", &at(pattern), "--reason", "asked"]);
        assert_eq!(pages(&yearbook), [""; 3]);
        assert!(!yearbook.ok(&["export", "--format", "cdxj", "--output", "-"]).contains("/list"));
        yearbook.ok(&["unhide", &at(pattern), "--reason", "settled"]);
        assert_eq!(pages(&yearbook), ["one", "two", "one"]);
    }
    yearbook.ok(&["erase", &at("list"), "--reason", "asked", "--yes"]);
    assert!(yearbook.records().iter().all(|record| record.url() != at("list")));
    yearbook.ok(&["verify"]);
    assert_eq!(post(&yearbook.serve(&[]), DAY, "other", "page=1").text(), "one");
}

#[test]
fn a_cache_buster_does_not_keep_a_post_from_its_url_s_takedown() {
    let yearbook = Yearbook::new();
    yearbook.import(&[
        posted("list?_=1", DAY, "page=1", "one"),
        posted("list?_=2", DAY, "page=2", "two"),
        posted("list?_=3&kind=staff", DAY, "page=1", "staff"),
    ]);
    for pattern in ["list", "list?_=1", "list?_=1*"] {
        assert_eq!(pages(&yearbook), ["one", "two", ""]);
        yearbook.ok(&["hide", &at(pattern), "--reason", "asked"]);
        assert_eq!(pages(&yearbook), [""; 3]);
        yearbook.ok(&["unhide", &at(pattern)]);
    }
    yearbook.ok(&["erase", &at("list"), "--reason", "asked", "--yes"]);
    assert!(yearbook.records().iter().all(|record| record.url().ends_with("staff")));
    yearbook.ok(&["verify"]);
    assert_eq!(post(&yearbook.serve(&[]), DAY, "list?kind=staff", "page=1").text(), "staff");
}

#[test]
fn a_password_or_a_token_is_never_shown_indexed_or_exported() {
    let (yearbook, secret) = (Yearbook::new(), "hunter2secret");
    yearbook.import(&[
        posted("account", DAY, &format!("user=ann&password={secret}"), "welcome"),
        posted("login", DAY, &format!("u=ann&p={secret}"), "welcome"),
        posted("list", DAY, &format!(r#"{{"page": 1, "auth": {{"accessToken": "{secret}"}}}}"#), "one"),
        posted("list", DAY, &format!("page=2&csrf_token={secret}"), "two"),
        posted("list", DAY, &format!("page=3&token={secret}"), &format!("three for {secret}")),
        response(&at(&format!("list?__wb_method=POST&page=4&api_key={secret}")), DAY, &data("four")),
        response(&at(&format!("signin?__wb_method=POST&u=ann&p={secret}")), DAY, &data("welcome")),
        response(&at("list?__wb_method=POST&page=5"), DAY, &data("five")),
    ]);
    let mut given = Vec::new();
    for format in ["warc", "wacz", "cdxj", "csv"] {
        let name = format!("out.{format}");
        yearbook.ok(&["export", "--format", format, "--output", &name]);
        given.extend(std::fs::read(yearbook.path(&name)).unwrap());
    }
    let mut package = zip::ZipArchive::new(std::fs::File::open(yearbook.path("out.wacz")).unwrap()).unwrap();
    flate2::read::MultiGzDecoder::new(package.by_name("archive/data.warc.gz").unwrap())
        .read_to_end(&mut given)
        .unwrap();
    let index = yearbook.files().into_iter().filter(|path| !path.starts_with(yearbook.data.join("warcs")));
    given.extend(index.flat_map(|path| std::fs::read(path).unwrap_or_default()));
    given.extend(yearbook.ok(&["hide", &at("*"), "--reason", "asked", "--dry-run"]).bytes());

    let server = yearbook.serve(&[]);
    for target in ["/cdx?url=campus.test/*", "/web/*/campus.test/*", "/site?url=campus.test", "/search?q=url:list"] {
        given.extend(server.get(target).body);
    }
    for (path, body, expected) in [
        ("account", "user=ann&password=guess", None),
        ("account", "user=ann", None),
        ("list", r#"{"page": 1, "auth": {"accessToken": "another"}}"#, Some("one")),
        ("list", "page=2&csrf_token=another", Some("two")),
        ("list", "page=3&token=another", None),
        ("list", "page=5", Some("five")),
    ] {
        let response = post(&server, DAY, path, body);
        assert_eq!(answer(&response).as_deref(), expected, "{body}");
        given.extend(format!("{:?}", response.headers).bytes());
    }
    let given = String::from_utf8_lossy(&given);
    assert!(given.contains("page=2") && !given.contains(secret) && !given.contains("welcome"));
}
