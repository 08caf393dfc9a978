//! The two origins, over plain HTTP.

use crate::support::Reply;
use crate::support::client::request;
use crate::support::warcs::archive_of;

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
        ("/search?q=os.path", 200, "<mark>os.path</mark>", "Not in the archive"),
        ("/search?q=story", 200, "page=2", "Previous"),
        ("/search?q=story&page=2", 200, "Previous", "Next"),
        ("/search?q=www.campus.test/fees", 200, "/web/20210601120000/http://campus.test/fees", "What it said "),
        (
            "/search?q=campus.test/fees&to=2020",
            200,
            "What it said at the end of 2020",
            "/web/20210601120000/http://campus.test/fees\">1 June",
        ),
        ("/search?q=florins&on=20+March+2020", 200, "<mark>florins</mark>", "No page matches"),
        ("/search?q=florins&on=2022", 200, "No page matches", "<mark>"),
        (
            "/search?q=guilders&on=2022-03-20",
            200,
            "/evidence?url=http%3A%2F%2Fcampus.test%2Ffees&#38;on=2022-03-20",
            "No page matches",
        ),
        ("/search?q=guilders&from=2022-03-20&to=2022-03-20", 200, "No page matches", "<mark>"),
        ("/search?q=guilders&on=2022&from=2021", 400, "and not both", "<mark>"),
        ("/search?q=&on=2018", 200, "Try a later date", "campus.test"),
        ("/search?q=http://campus.test/news/x", 404, "/web/*/http://campus.test/news/1\"", "/fees"),
        ("/web/*/campus.test/news/*", 200, "/web/*/http://campus.test/news/24\"", "/fees"),
        ("/web/2019/campus.test/absent", 404, "Not in the archive", "<iframe"),
        ("/web/2020-12/campus.test/fees", 200, "-20210601120000mp_/http://campus.test/fees", "guilders"),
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
    let yearbook = archive_of(&[
        ("a?'onerror=\"x()\"&amp;", "2019-06-01", hostile.clone()),
        ("", "2019-06-01", hostile),
        ("b", "2019-06-01", Reply::html("b")),
    ]);
    let named = "url=campus.test/a%3F'onerror=%22x()%22%26amp;";
    let server = yearbook.serve(&[]);
    for target in [
        "/search?q=onerror",
        "/search?q=%22%3E%3Cimg+src=x%3E&from=%22%3E%3Cscript%3E",
        "/web/*/campus.test/*",
        "/web/2019/<script>",
        "/",
        "/site?url=campus.test&on=%22%3E%3Cscript%3E",
        "/changes?url=campus.test",
        "/changes.atom?url=campus.test",
        &format!("/history?{named}"),
        &format!("/compare?{named}&with=campus.test/b"),
        &format!("/evidence?{named}"),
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
        "/cdx?url=campus.test",
        "/web/campus.test/",
        "/web/timemap/link/campus.test/",
        "/banner/2019/campus.test/",
    ];
    for url in pages.map(|target| format!("{}{target}", server.origin)).into_iter().chain([server.get(pages[5]).url]) {
        for header in [
            ("Host", "rebound.test"),
            ("Host", "localhost.rebound.test"),
            ("X-Forwarded-For", "192.0.2.1"),
            ("Forwarded", "for=x"),
            ("X-Real-IP", "x"),
        ] {
            assert_eq!(request("GET", &url, &[header], "").status, 401, "{url} with {header:?}");
        }
        assert!(request("GET", &url, &[("Host", "localhost:1")], "").status < 400);
    }
}
