//! A reader keeps the date that they asked for, or the crawl that they opened.

use crate::support::browser::{Reader, in_each_browser};
use crate::support::client::{Response, request};
use crate::support::program::Server;
use crate::support::warcs::{archive_of, record};
use crate::support::{Reply, Yearbook};

const MENU: &str = "<a id=rent href=/rent>rent</a> <a id=term href=/term>term</a> <a id=gym href=/gym>gym</a> \
    <a id=none href=/none>none</a> <a id=bare href=/bare>bare</a> <a id=plain href=/plain>plain</a> \
    <a id=empty href=/empty>empty</a>";

fn page(text: &str) -> Reply {
    Reply::html(format!("<title>Halls</title><nav>{MENU}</nav><p>{text}</p><img src=/map.svg>"))
}

fn picture(width: u32) -> Reply {
    Reply::new("image/svg+xml", format!("<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='8'/>"))
}

fn halls() -> Yearbook {
    archive_of(&[
        ("", "2021-05-01", page("Welcome")),
        ("rent", "2021-05-01", page("Rent 100")),
        ("term", "2021-05-01", page("Term in May")),
        ("map.svg", "2021-05-02", picture(5)),
        ("bare", "2021-05-01", Reply::html("Gone away").status(404)),
        ("plain", "2021-05-01", Reply::new("text/plain", "No <b>entry").status(403)),
        ("empty", "2021-05-01", Reply::html("").status(410)),
        ("term", "2021-06-01", page("Busy").status(503)),
        ("map.svg", "2021-06-20", picture(6)),
        ("rent", "2021-07-01", page("Rent 120")),
        ("term", "2021-07-01", page("Term in July")),
        ("gym", "2021-07-01", page("Gym opens")),
    ])
}

/// Follows redirects on the replay origin.
fn replayed(server: &Server, address: &str) -> Response {
    let origin = server.replay_origin();
    let response = request("GET", &format!("{origin}{}", address.trim_start_matches(&origin)), &[], "");
    match response.header("location") {
        Some(next) => replayed(server, next),
        None => response,
    }
}

fn framed(server: &Server, address: &str) -> Response {
    replayed(server, &server.get(address).all("<iframe[^>]* src=\"([^\"]*)")[0])
}

fn follow(server: &Server, from: &Response, path: &str) -> Response {
    replayed(server, &from.all(&format!("\"(/web/[^/]*/http://campus.test/{path})\""))[0])
}

#[test]
fn links_keep_the_date_and_resources_belong_with_their_page() {
    let yearbook = halls();
    let server = yearbook.serve(&[]);
    let home = framed(&server, "/web/20210625-asof/http://campus.test/");
    let rent = follow(&server, &home, "rent");
    follow(&server, &rent, "term").says(&["Term in May"]);
    assert!(follow(&server, rent.says(&["Rent 100"]), "map.svg").text().contains("width='5'"));
    follow(&server, &rent, "gym").says(&["Gym opens"]);
    server
        .get("/web/20210625-asof/http://campus.test/gym")
        .says(&["no usable copy of this page from 25 June 2021 or before"]);
    server.get("/web/20210625-asof/http://campus.test/rent").says(&[
        "Captured 1 May 2021",
        "25 June 2021",
        "!no usable",
    ]);
    yearbook.ok(&["hide", "/web/20210625-asof/http://campus.test/gym", "--reason", "a pasted address"]);
    follow(&server, &rent, "gym").says(&["Not in the archive"]);
    server.get("/web/20210625/http://campus.test/rent").says(&["Captured 1 July 2021", "!no usable"]);
}

#[test]
fn every_page_with_a_date_hands_it_on() {
    let yearbook = halls();
    let server = yearbook.serve(&[]);
    let (open, on) = ("/web/20210625-asof/http://campus.test/", "on=25+June+2021");
    for (address, links) in [
        (format!("/history?url=campus.test/rent&{on}"), &[open, "/evidence?", "/site?"][..]),
        (format!("/search?q=100&{on}"), &[open, "/evidence?", "/history?"]),
        (format!("/evidence?url=campus.test/rent&{on}"), &[open, "/history?", "/site?"]),
        (format!("/site?{on}"), &[open, "/site?"]),
        (format!("/site?url=campus.test&{on}"), &[open, "/history?"]),
        (format!("/search?q=http://campus.test/rennt&{on}"), &["/history?", "/search?"]),
        (format!("/search?q=http://campus.test/r*&{on}"), &["/history?", "/site?"]),
        (format!("{open}rent"), &["/history?", "/evidence?"]),
        (format!("{open}rennt"), &["/history?", "/search?"]),
    ] {
        let found = server.get(&address).all("href=\"([^\"]*)");
        for start in links {
            let keeps = |link: &String| link.starts_with(start) && (*start == open || link.contains(on));
            assert!(found.iter().any(keeps), "{address} has no {start}: {found:?}");
        }
    }
}

#[test]
fn a_reader_who_opens_a_capture_stays_within_its_crawl() {
    let yearbook = Yearbook::new();
    let captures = [
        ("a", "rent", "2021-04-30", page("Rent of April")),
        ("a", "term", "2021-04-20", page("Term of April")),
        ("b", "", "2021-05-01", page("Welcome")),
        ("b", "rent", "2021-05-20", page("Rent of May")),
        ("b", "term", "2021-05-20", page("Busy").status(503)),
        ("c", "", "2021-05-21", page("Welcome back")),
        ("c", "term", "2021-05-21", page("Term of June")),
        ("c", "gym", "2021-05-21", page("Gym opens")),
    ];
    yearbook.import(&captures.map(|(crawl, path, day, reply)| {
        let fields = format!("{}: {crawl}\r\n", yearbook_formats::warc::field::CRAWL);
        let (url, date) = (format!("http://campus.test/{path}"), format!("{day}T12:00:00Z"));
        record("response", &url, &date, &fields, &reply.to_bytes())
    }));
    let server = yearbook.serve(&[]);
    let rent = follow(&server, &framed(&server, "/web/20210501120000/http://campus.test/"), "rent");
    assert_eq!(rent.says(&["Rent of May"]).all("data-stamp=\"([^\"]*)"), ["20210520120000"]);
    follow(&server, &rent, "term").says(&["Term of April"]);
    for (path, warning) in [("term", "From before the crawl of 1 May 2021"), ("gym", "as it was later, on 21 May 2021")]
    {
        let stamp = &follow(&server, &rent, path).all("data-stamp=\"([^\"]*)")[0];
        let address = format!("/web/{stamp}/http://campus.test/{path}");
        server.get(&address).says(&[warning]);
        follow(&server, &framed(&server, &address), "rent").says(&["Rent of May"]);
    }
    server
        .get("/compare?url=campus.test/&with=campus.test/rent&from=20210501120000&to=20210501120000")
        .says(&["Rent of May", "!Rent of April"]);
}

#[test]
fn a_page_that_forwards_to_the_archive_shows_its_last_content() {
    let stub = |to: &str| Reply::html(format!("<meta http-equiv=Refresh content='3; URL={to}'><p>We have moved"));
    let yearbook = archive_of(&[
        ("a", "2021-05-01", page("Old a")),
        ("a", "2021-06-01", Reply::redirect("https://archive.test/last/http://campus.test/a")),
        ("b", "2021-05-01", page("Old b")),
        ("b", "2021-06-01", stub("https://archive.test/web/2021/http://campus.test/b")),
        ("c", "2021-05-01", page("Old c")),
        ("c", "2021-06-01", stub("/d")),
        ("d", "2021-05-01", page("Old d")),
        ("d", "2021-06-01", page("New d <noscript><meta http-equiv=refresh content='0;url=/c'></noscript>")),
        ("e", "2021-06-01", stub("/d")),
        ("f", "2021-05-01", page("Old f")),
        ("g", "2021-05-01", page("Old g")),
        ("g", "2021-06-01", Reply::redirect("/d")),
    ]);
    let server = yearbook.serve(&[]);
    let home = Reply::redirect(&format!("{}/", server.origin));
    yearbook.import(&[crate::support::warcs::response("http://campus.test/f", "2021-06-01", &home)]);
    for (name, stamp) in [("a", "2022"), ("b", "2022-asof"), ("f", "20210601120000")] {
        let address = format!("/web/{stamp}/http://campus.test/{name}");
        server.get(&address).says(&["Captured 1 May 2021", "before it redirected to the archive", "!Later"]);
        framed(&server, &address).says(&[&format!("Old {name}")]);
        let got = yearbook.run(&["get", &format!("campus.test/{name}")]);
        assert!(got.out.contains(&format!("Old {name}")) && got.err.contains("It is the last content"), "{}", got.err);
    }
    framed(&server, "/web/2022/http://campus.test/g").says(&["New d"]);
    assert!(yearbook.ok(&["get", "campus.test/g"]).contains("New d"));
    let original = request("GET", &format!("{}/web/2022id_/http://campus.test/a", server.replay_origin()), &[], "");
    assert!(original.header("location").unwrap().contains("archive.test"));
    for (name, last) in [("c", "20210501120000/http://campus.test/c"), ("e", "20210601120000/http://campus.test/d")] {
        assert_eq!(server.get(&format!("/last/campus.test/{name}")).url, format!("{}/web/{last}", server.origin));
    }
}

#[test]
fn date_boxes_take_what_the_pages_write_and_a_year_can_start_a_period() {
    let yearbook = halls();
    let server = yearbook.serve(&[]);
    let today = yearbook_formats::time::Timestamp::now().date();
    server.get("/history?url=campus.test/rent&on=today").says(&[&format!("What it said on {today}")]);
    server.get("/history?url=campus.test/rent&on=1+May+2021,+12:00:00+UTC").says(&["is that of 1 May 2021"]);
    server.get("/changes?url=campus.test&from=2021&to=2021-05").says(&["at the start of 2021", "3 added", "0 changed"]);
    server.get("/compare?url=campus.test/rent&from=2021&to=2021-07").says(&["The text differs"]);
}

#[test]
fn an_empty_search_says_why_its_dates_found_nothing() {
    let yearbook = halls();
    let server = yearbook.serve(&[]);
    let offered = |page: &Response| server.get(&page.all("notice hint\">[^<]*<a href=\"([^\"]*)")[0]);
    let after = server.get("/search?q=120&from=2022-01&to=2022-02");
    offered(after.says(&["after the last capture of the pages that match, on 1 July 2021"])).says(&["1 result"]);
    let removed = server.get("/search?q=100&change=removed&on=2021-06-15");
    offered(removed.says(&["dated by the first capture that lacks the words"])).says(&["gone by 1 July 2021"]);
    server.get("/search?q=unheard&from=2022").says(&["Try fewer words", "!last capture"]);
}

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn the_date_and_the_banner_outlast_links_reloads_new_tabs_and_errors() {
    let yearbook = halls();
    let server = yearbook.serve(&[]);
    in_each_browser(Reader::HereAndNow, |browser| {
        // Firefox's driver would wait for the top page to load, and only the frame goes back.
        let back = || browser.top().evaluate("history.back()");
        // And its own reload is a forced one, which drops the frame's history.
        let reload = || {
            browser.top().evaluate("window.isOld = true, location.reload()");
            browser.expect("!window.isOld && document.readyState == 'complete'");
        };
        let is_at = |path: &str| {
            browser.top().expect(&format!("location.pathname == '/web/20210625-asof/http://campus.test/{path}'"));
            browser.sees("#address", &format!("campus.test/{path}"));
        };
        browser.open(&format!("{}/history?url=campus.test/&on=25+June+2021", server.origin));
        browser.click("#answer .button");
        browser.replayed().click("#gym");
        is_at("gym");
        browser.sees("#later", "as it was later");
        reload();
        browser.replayed().click("#rent");
        is_at("rent");
        browser.expect("!document.getElementById('later')");
        browser.replayed().sees("p", "Rent 100");
        browser.expect("document.images[0].naturalWidth == 5");

        for (link, status) in [("bare", "404"), ("plain", "403"), ("empty", "410")] {
            browser.replayed().click(&format!("#{link}"));
            is_at(link);
            browser.sees("#banner", status);
            back();
            is_at("rent");
        }
        browser.replayed().click("#none");
        browser.top().sees("#captured", "Not captured");
        reload();
        browser.sees("#banner", "25 June 2021");
        browser.replayed().sees("h1", "Not in the archive");
        back();
        is_at("rent");
        browser.replayed().sees("p", "Rent 100");

        // A new tab opens the link's address on the replay origin.
        let link = &framed(&server, "/web/20210625-asof/http://campus.test/").all("\"(/web/[^\"]*/term)\"")[0];
        browser.open(&format!("{}{link}", server.replay_origin()));
        is_at("term");
        browser.replayed().sees("p", "Term in May");
    });
}

#[test]
fn get_knows_the_archive_by_its_public_url_when_nothing_is_served() {
    let home = Reply::redirect("https://archive.test/");
    let yearbook = archive_of(&[("a", "2021-05-01", page("Old a")), ("a", "2021-06-01", home)]);
    yearbook.fails(&["get", "campus.test/a"], 1, "https://archive.test/ is not in the archive");
    yearbook.configure("[access]\npublic_url = 'https://archive.test'\nreplay_url = 'https://replay.archive.test'");
    assert!(yearbook.ok(&["get", "campus.test/a"]).contains("Old a"));
}
