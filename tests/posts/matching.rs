//! The closest capture is given, and never another page or record.

use super::{DAY, JSON, answer, at, data, exchange, post, posted};
use crate::support::browser::Browser;
use crate::support::client::request;
use crate::support::files::picture;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Yearbook};

/// Noon on [`DAY`], in milliseconds.
const NOON: i64 = 1_709_294_400_000;
const DAYS: i64 = 86_400_000;

#[test]
fn a_post_gets_the_answer_with_the_closest_body_and_never_another_record_s() {
    let yearbook = Yearbook::new();
    let part = |boundary: &str, page: u8| {
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"page\"\r\n\r\n{page}\r\n--{boundary}--\r\n")
    };
    let query = |id: u8| format!(r#"{{"query": "{{ {} }}", "variables": {{"id": {id}}}}}"#, "name ".repeat(3000));
    yearbook.import(&[
        posted("list", DAY, "page=2&_wpnonce=aaaaaaaaaa", "two"),
        posted("list", DAY, "page=3&_wpnonce=aaaaaaaaaa", "three"),
        posted("list", "2024-06-01", "page=2&_wpnonce=bbbbbbbbbb", "two in June"),
        posted("list", DAY, &part("b", 5), "five"),
        posted("list?_=1709294400001", DAY, "page=6", "six"),
        posted("list?kind=staff", DAY, "page=7", "seven"),
        posted("find", DAY, r#"{"with": {"level": 1}, "page": 1, "screenWidth": 1280}"#, "wide"),
        posted("find", DAY, r#"{"with": {"level": 1}, "page": 1, "screenWidth": 400}"#, "narrow"),
        posted("find", DAY, "s=internationalisation", "a word"),
        posted("events", DAY, r#"{"start": "2024-03-01T00:00:00Z"}"#, "March"),
        posted("graphql", DAY, &query(7), "seventh"),
        posted("feed", DAY, r#"{"syncKeyToken": "aaaa1111"}"#, "first"),
        posted("empty", DAY, "", "nothing"),
        response(&at("page"), DAY, &Reply::html("a page")),
    ]);
    let server = yearbook.serve(&[]);
    for (day, path, body, expected) in [
        (DAY, "list", "page=2&_wpnonce=aaaaaaaaaa", Some("two")),
        (DAY, "list", "_wpnonce=cccccccccc&page=3", Some("three")),
        (DAY, "list", "page=2&_wpnonce=bbbbbbbbbb", Some("two")),
        ("2024-06-01", "list", "page=2&_wpnonce=aaaaaaaaaa", Some("two in June")),
        (DAY, "list", "page=4&_wpnonce=aaaaaaaaaa", None),
        (DAY, "list", "page=2&subject=law", None),
        (DAY, "list", "", None),
        (DAY, "list", &part("WebKit123", 5), Some("five")),
        (DAY, "list?_=1809294400001", "page=6", Some("six")),
        (DAY, "list?kind=students", "page=7", None),
        (DAY, "find", r#"{"screenWidth": 1400, "page": 1, "with": {"level": 1}}"#, Some("wide")),
        (DAY, "find", r#"{"with": {"level": 1}, "page": 1, "screenWidth": 390}"#, Some("narrow")),
        (DAY, "find", r#"{"without": {"level": 1}, "page": 1, "screenWidth": 400}"#, None),
        (DAY, "find", "s=telecommunications", None),
        (DAY, "events", r#"{"start": "2024-03-01T00:00:00-05:00"}"#, Some("March")),
        (DAY, "events", r#"{"start": "2024-04-01T00:00:00Z"}"#, None),
        (DAY, "graphql", &query(7), Some("seventh")),
        (DAY, "graphql", &query(8), None),
        (DAY, "feed", r#"{"syncKeyToken": "bbbb2222"}"#, None),
        (DAY, "empty", "", Some("nothing")),
        (DAY, "page", "", None),
    ] {
        assert_eq!(answer(&post(&server, day, path, body)).as_deref(), expected, "{day} {path} {body:.80}");
    }
    for modifier in ["xhr_", "mp_", "id_", ""] {
        assert_eq!(server.get(&format!("/web/2024{modifier}/{}", at("empty"))).status, 404);
    }
    let send = |modifier: &str, body: &str| {
        request("POST", &format!("{}/web/2024{modifier}/{}", server.replay_origin(), at("empty")), &[], body).status
    };
    assert_eq!([send("id_", ""), send("id_", "_=1"), send("mp_", "")], [200, 405, 405]);
    assert_eq!(send("xhr_", &"x".repeat((1 << 20) + 1)), 413);
}

#[test]
fn an_answer_repeats_the_counter_that_was_asked_with() {
    let (yearbook, rows) = (Yearbook::new(), r#"{"data": [{"draw": 2, "note": "} \"draw\": 2"}], "draw": 2}"#);
    yearbook.import(&[
        posted("rows", DAY, "draw=2&start=10&length=10", rows),
        response(&at("rows?draw=2&start=10&length=10&_=1"), DAY, &data(r#"{"draw":"2"}"#)),
        posted("rpc", DAY, r#"{"jsonrpc": "2.0", "id": 1, "params": {"id": 1}}"#, r#"{"id": 1, "result": {"id": 1}}"#),
    ]);
    let server = yearbook.serve(&[]);
    assert_eq!(post(&server, DAY, "rows", "draw=11&start=10&length=10").text(), rows.replace(" 2}", " 11}"));
    assert_eq!(server.get("/web/2024xhr_/campus.test/rows?draw=5&start=10&length=10&_=2").text(), r#"{"draw":"5"}"#);
    let call = |id| post(&server, DAY, "rpc", &format!(r#"{{"jsonrpc": "2.0", "id": 9, "params": {{"id": {id}}}}}"#));
    assert_eq!([call(1), call(2)].each_ref().map(answer), [Some(r#"{"id": 9, "result": {"id": 1}}"#.into()), None]);
}

#[test]
fn data_and_pictures_may_differ_by_the_screen_the_clock_or_a_random_value_and_by_nothing_else() {
    let time = |name: &str, offset: i64| format!("{name}{}", NOON + offset);
    let cases = [
        ("terms?id=4&screenWidth=1111".into(), "terms?screenWidth=390&id=4".into(), true),
        ("course?id=7&w=1111".into(), "course?id=8&w=1111".into(), false),
        ("week?w=7".into(), "week?w=8".into(), false),
        ("list?page=2&r=0.123456789".into(), "list?page=2&r=0.987654321".into(), true),
        ("more?page=2&r=0.123456789".into(), "more?page=3&r=0.123456789".into(), false),
        ("news.txt?_rsc=1x2ab".into(), "news.txt?_rsc=vusbg".into(), true),
        ("news?_rsc=1x2ab".into(), "news?_rsc=vusbg".into(), false),
        ("lottery?draw=2".into(), "lottery?draw=3".into(), false),
        ("map?lat=0.1234567890123456".into(), "map?lat=0.9234567890123456".into(), false),
        ("month/2024-03".into(), "month/2024-04".into(), false),
        ("day?date=2024-03-01".into(), "day?date=2024-03-02".into(), false),
        ("slot?at=2024-03-01T12:00:00Z".into(), "slot?at=2024-03-01T13:00:00Z".into(), false),
        ("news?at=2024-03-01T12:00:03.120Z".into(), "news?at=2024-03-01T12:20:41.007Z".into(), true),
        (time("week?from=", 2123 - 7 * DAYS), time("week?from=", 60_456 - 7 * DAYS), true),
        (time("next?from=", 2123), time("next?from=", 2123 + 31 * DAYS), false),
        (time("older?before=", 2123), time("older?before=", -7_200_321), false),
        (time("feed/", 2123), time("feed/", 60_456), true),
        (time("order?id=", 2123), time("order?id=", 60_456), false),
        ("hall.png?format=1111w".into(), "hall.png?format=390w".into(), true),
        ("fill/w_1111,h_400/a.png".into(), "fill/w_390,h_200/a.png".into(), true),
        ("fill/w_1111,h_400/b.png".into(), "fill/w_1111,h_400/c.png".into(), false),
        ("dean-1024x768.png".into(), "dean-300x225.png".into(), true),
        ("scan-1024.png".into(), "scan-1025.png".into(), false),
        ("thesis?thesisId=65f1a9c37e2b4d0012ab34cd".into(), "thesis?thesisId=65f1a9c37e2b4d0012ab34ce".into(), false),
        ("term?session=Undergraduate2024Fall".into(), "term?session=Postgraduate2025Spring".into(), false),
        ("me?sid=65f1a9c37e2b4d0012ab34cd".into(), "me?sid=75f1a9c37e2b4d0012ab34ce".into(), true),
        ("from?t=1706745600".into(), "from?t=1709251200".into(), false),
        ("topic?t=biology101".into(), "topic?t=biology102".into(), false),
        ("person?uniqueId=S1234567".into(), "person?uniqueId=S1234568".into(), false),
        ("shelf?callNumber=QA76.73".into(), "shelf?callNumber=QA76.74".into(), false),
        ("ad?annonce=5".into(), "ad?annonce=6".into(), false),
        ("senate?resolution=12".into(), "senate?resolution=13".into(), false),
        ("uploads/1709294300.png".into(), "uploads/1709294350.png".into(), false),
        ("room-101x2.png".into(), "room-205x1.png".into(), false),
        ("boards/100x200".into(), "boards/100x300".into(), false),
    ];
    let reply = |path: &str| Reply::new(if path.contains(".png") { "image/png" } else { JSON }, path);
    let captures = cases.iter().map(|(path, ..): &(String, String, bool)| (&**path, DAY, reply(path)));
    let yearbook = archive_of(&Vec::from_iter(captures.chain([
        ("fees?vw=800", "2019-06-01", data("old")),
        ("fees?vw=1280", DAY, data("new")),
        ("staff?vw=1280", DAY, Reply::html("a page")),
    ])));
    let server = yearbook.serve(&[]);
    let get = |modifier: &str, path: &str| server.get(&format!("/web/20240301120000{modifier}/{}", at(path)));
    for (captured, asked, is_given) in &cases {
        assert_eq!(answer(&get("xhr_", asked)).as_ref(), is_given.then_some(captured), "{asked}");
        assert_eq!(get("id_", asked).status, 404);
    }
    assert_eq!((&*get("xhr_", "fees?vw=800").text(), get("mp_", "staff?vw=800").status), ("new", 404));
    yearbook.ok(&["hide", &at("fees?vw=1280"), "--reason", "asked"]);
    assert_eq!(get("xhr_", "fees?vw=800").text(), "old");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_banner_says_which_resources_are_only_the_closest() {
    let yearbook = Yearbook::new();
    let page = "<img src=hall.png?w=390><img src=moved?_=2><script>for (const page of [1, 2]) \
        fetch('list', {method: 'POST', body: 'page=' + page}).then(r => r.ok && r.text()).then(text => self[page + 'th'] = text)</script>";
    yearbook.import(&[
        response(&at(""), DAY, &Reply::html(page)),
        response(&at("hall.png?w=1111"), DAY, &picture(16, 0)),
        response(&at("moved?_=1"), DAY, &Reply::redirect("/hall.png?w=1111")),
        exchange("response", "", "list", DAY, "page=1", &data("one").to_bytes()).concat(),
    ]);
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.open(&format!("{}/web/2024/{}", server.origin, at("")));
    browser.replayed().expect("self['1th'] == 'one' && self['2th'] === false && document.images[0].naturalWidth == 16");
    browser.top().sees("#resources summary", "4 resources, 1 missing, 2 approximate");
    browser.click("#resources summary");
    browser.sees("#resources li:nth-child(1)", "Missing POST http://campus.test/list");
    browser.sees("#resources", "hall.png?w=390 Closest capture");
}
