//! The two origins, over plain HTTP.

use crate::support::client::request;
use crate::support::warcs::{flip_a_bit, gzip, response};
use crate::support::{Reply, Yearbook, noise};

const HOME: &str = "http://campus.test/";

fn archive_of(pages: &[(&str, &str, Reply)]) -> Yearbook {
    let yearbook = Yearbook::new();
    yearbook.import(
        &pages.iter().map(|(path, day, reply)| response(&format!("{HOME}{path}"), day, reply)).collect::<Vec<_>>(),
    );
    yearbook
}

#[test]
fn one_box_takes_words_or_an_address_with_dates() {
    let mut pages = vec![
        ("fees", "2019-06-01", Reply::html("florins")),
        ("fees", "2021-06-01", Reply::html("guilders")),
        ("", "2019-06-01", Reply::html("os.path")),
    ];
    let many: Vec<String> = (0..25).map(|number| format!("news/{number}")).collect();
    pages.extend(many.iter().map(|path| (path.as_str(), "2019-06-01", Reply::html(format!("story {path}")))));
    let yearbook = archive_of(&pages);
    let server = yearbook.serve(&[]);
    for (target, status, shows, lacks) in [
        ("/", 200, "/web/20190601120000/http://campus.test/\"", "Nothing is archived"),
        ("/search?q=florins&from=2020&to=2020", 200, "<mark>florins</mark>", "guilders"),
        ("/search?q=florins&from=2021", 200, "No page matches", "<mark>"),
        ("/search?q=florins&from=1/2/2020", 400, "1/2/2020&#34; is not a date", "<mark>"),
        ("/search?q=os.path", 200, "<mark>os</mark>", "Not in the archive"),
        ("/search?q=story", 200, "page=2", "Previous"),
        ("/search?q=story&page=2", 200, "Previous", "Next"),
        ("/search?q=www.campus.test/fees", 200, "/web/20210601120000/http://campus.test/fees", "What it said then"),
        (
            "/search?q=campus.test/fees&to=2020",
            200,
            "The next, of 2021-06-01 12:00:00 UTC, differs.",
            "/web/20210601120000/",
        ),
        ("/search?q=http://campus.test/news/x", 404, "/web/*/http://campus.test/news/1\"", "/fees"),
        ("/web/*/campus.test/news/*", 200, "/web/*/http://campus.test/news/24\"", "/fees"),
        ("/web/2019/campus.test/absent", 404, "Not in the archive", "<iframe"),
        ("/web/2020-12/campus.test/fees", 200, "/web/20210601120000mp_/http://campus.test/fees", "guilders"),
        (
            "/api/search?q=guilders",
            200,
            r#"{"total":1,"results":[{"url":"http://campus.test/fees","title":"","timestamp":"20210601120000""#,
            "florins",
        ),
        ("/api/search?q=x&to=soon", 400, r#"{"error":"\"soon\" is not a date"#, "total"),
    ] {
        let answer = server.get(target);
        assert!(
            answer.status == status && answer.text().contains(shows) && !answer.text().contains(lacks),
            "{target}: {} {}",
            answer.status,
            answer.text()
        );
    }
}

#[test]
fn archived_and_typed_text_stays_text() {
    let hostile = Reply::html("<title>&lt;script&gt;x()&lt;/script&gt;</title>&lt;img src=x onerror=x()&gt;");
    let yearbook = archive_of(&[("a?'onerror=\"x()\"&amp;", "2019-06-01", hostile)]);
    let server = yearbook.serve(&[]);
    for target in [
        "/search?q=onerror",
        "/search?q=%22%3E%3Cimg+src=x%3E&from=%22%3E%3Cscript%3E",
        "/web/*/campus.test/*",
        "/web/2019/<script>",
    ] {
        let page = server.get(target);
        assert!(
            !page.text().contains("<script>") && !page.text().contains("<img") && !page.text().contains("&amp;\""),
            "{target}: {}",
            page.text()
        );
        assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
    }
}

#[test]
fn replay_is_on_the_second_origin_with_urls_led_back_into_the_archive() {
    let page = b"<meta charset=windows-1253><link rel=stylesheet integrity=x href=//cdn.test/s.css><a href=/a>\xf3</a>";
    let packed = Reply::new("text/html", gzip(page))
        .header("Content-Encoding", "gzip")
        .header("Set-Cookie", "a=1")
        .header("X-Frame-Options", "DENY");
    let yearbook = archive_of(&[
        ("", "2019-06-01", packed),
        ("d/s.css", "2019-06-01", Reply::new("text/css", "p{background:url(../i.png)}")),
        ("old", "2019-06-01", Reply::redirect("d/s.css")),
        ("loop", "2019-06-01", Reply::redirect("https://campus.test/loop")),
    ]);
    let server = yearbook.serve(&[]);

    let rewritten = server.get("/web/2019mp_/campus.test/");
    assert!(!rewritten.url.starts_with(&format!("{}/", server.origin)));
    assert!(rewritten.body.ends_with(b"<link rel=stylesheet href=\"/web/2019cs_/http://cdn.test/s.css\"><a href=\"/web/2019mp_/http://campus.test/a\">\xf3</a>"));
    assert_eq!(rewritten.header("content-type"), Some("text/html; charset=windows-1253"));
    assert_eq!(["set-cookie", "x-frame-options", "content-encoding"].map(|name| rewritten.header(name)), [None; 3]);
    assert!(rewritten.header("content-security-policy").unwrap().starts_with("default-src 'self'"));
    assert_eq!(
        server.get("/web/2019cs_/campus.test/old").text(),
        "p{background:url(\"/web/2019oe_/http://campus.test/i.png\")}"
    );
    assert_eq!(server.get("/web/2019mp_/campus.test/loop").status, 404);

    let raw = server.get("/web/2019id_/campus.test/");
    assert_eq!((&raw.body, raw.header("content-encoding")), (&gzip(page), Some("gzip")));
    assert_eq!(raw.header("memento-datetime"), Some("Sat, 01 Jun 2019 12:00:00 GMT"));
    assert!(raw.header("content-security-policy").unwrap().contains("; sandbox"));
    assert_eq!(request("POST", &raw.url, &[], "").status, 405);
    assert_eq!(request("GET", &raw.url, &[("Service-Worker", "script")], "").status, 403);
}

#[test]
fn only_a_local_reader_is_admitted_on_either_origin() {
    let yearbook = archive_of(&[("", "2019-06-01", Reply::html("secret"))]);
    let server = yearbook.serve(&[]);
    let pages = [
        "/",
        "/search?q=secret",
        "/api/search?q=secret",
        "/web/2019/campus.test/",
        "/web/*/campus.test/",
        "/web/2019id_/campus.test/",
    ];
    for url in pages.map(|target| format!("{}{target}", server.origin)).into_iter().chain([server.get(pages[5]).url]) {
        for header in [
            ("Host", "rebound.test"),
            ("Host", "localhost.rebound.test"),
            ("X-Forwarded-For", "192.0.2.1"),
            ("Forwarded", "for=x"),
            ("X-Real-IP", "x"),
        ] {
            assert_eq!(request("GET", &url, &[header], "").status, 403, "{url} with {header:?}");
        }
        assert!(request("GET", &url, &[("Host", "localhost:1")], "").status < 400);
    }
}

#[test]
fn a_damaged_capture_is_never_served_as_if_it_were_whole() {
    for size in [2000, 300_000] {
        let yearbook = archive_of(&[("", "2019-06-01", Reply::new("image/png", noise(1, size)))]);
        let server = yearbook.serve(&[]);
        assert_eq!(server.get("/web/2019id_/campus.test/").body, noise(1, size));
        flip_a_bit(&yearbook.warcs()[0], size as u64 / 2);
        let answer = server.get("/web/2019id_/campus.test/");
        assert!(answer.status == 500 || !answer.whole, "{size} bytes");
    }
}
