//! The replay origin, over plain HTTP: which capture is served, and how.

use crate::support::client::request;
use crate::support::warcs::{archive_of, flip_a_bit, gzip, record, response};
use crate::support::{Reply, Site, Yearbook, noise};

#[test]
fn replay_is_on_the_replay_origin_with_urls_led_back_into_the_archive() {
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
    assert!(rewritten.body.ends_with(b"<link rel=stylesheet href=\"/web/2019cs_/http://cdn.test/s.css\" data-yb-href=\"//cdn.test/s.css\"><a href=\"/web/2019mp_/http://campus.test/a\" data-yb-href=\"/a\">\xf3</a>"));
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

#[test]
fn the_right_capture_is_chosen_and_id_substitutes_nothing() {
    let (day, later) = ("2019-06-01", "2019-07-01");
    let script = |text: &str| Reply::new("text/javascript", text);
    let yearbook = archive_of(&[
        ("logo", day, Reply::new("image/png", "good")),
        ("logo", later, Reply::html("gone").status(404)),
        ("busy", day, Reply::html("calm")),
        ("busy", later, Reply::html("later").status(503)),
        ("wall", day, Reply::html("inside")),
        ("wall", later, Reply::redirect("/set")),
        ("set", later, Reply::redirect("/wall")),
        ("data?id=1&_=1559390400000", day, Reply::html("one")),
        ("data?id=2&PHPSESSID=abc", day, Reply::html("two")),
        ("data", day, Reply::html("list")),
        ("app.js?ver=5.1", day, script("app")),
        ("feed?callback=jQuery1_2", day, script("jQuery1_2(7)")),
        ("term?session=2018-2019-winter", day, Reply::html("winter")),
        ("cal?t=1546300800", day, Reply::html("January")),
        ("film", day, Reply::new("video/mp4", "0123456789").status(206).header("Content-Range", "bytes 0-9/10")),
        ("film", later, Reply::new("video/mp4", "45").status(206).header("Content-Range", "bytes 4-5/10")),
        ("search.html", day, Reply::html("form")),
    ]);
    let server = yearbook.serve(&[]);
    for (address, shows) in [
        ("201907im_/campus.test/logo", "good"),
        ("201907mp_/campus.test/logo", "gone"),
        ("201907mp_/campus.test/busy", "calm"),
        ("20190701120000mp_/campus.test/busy", "later"),
        ("201907mp_/campus.test/wall", "inside"),
        ("2019xhr_/campus.test/data?_=1900000000000&id=1", "one"),
        ("2019mp_/campus.test/data;jsessionid=9?id=2&utm_source=mail&fbclid=x", "two"),
        ("2019mp_/campus.test/data?id=3", "Not in the archive"),
        ("2019mp_/campus.test/term?session=2019-2020-summer", "Not in the archive"),
        ("2019mp_/campus.test/cal?t=1561939200", "Not in the archive"),
        ("201907id_/campus.test/film", "0123456789"),
        ("2019js_/campus.test/app.js?ver=6", "app"),
        ("2019js_/campus.test/feed?callback=jQuery8_9&_=1900000000000", "jQuery8_9(7)"),
        ("2019mp_/campus.test/search.html?q=fees", "form"),
        ("2019/campus.test/search.html?q=fees", "without the query"),
        ("2019id_/campus.test/search.html?q=fees", "Not in the archive"),
        ("2019id_/campus.test/data?id=1", "Not in the archive"),
    ] {
        let answer = server.get(&format!("/web/{address}"));
        assert!(answer.text().contains(shows), "{address}: {}", answer.text());
    }
    assert_eq!(server.get("/cdx?url=campus.test/search.html?q=fees").text(), "");
}

#[test]
fn ranges_are_served_through_a_revisit_and_a_browser_must_ask_before_reusing_anything() {
    let (yearbook, film) = (Yearbook::new(), noise(1, 900_000));
    let refers = "WARC-Refers-To-Target-URI: http://campus.test/a\r\nWARC-Refers-To-Date: 2019-06-01T12:00:00Z\r\n";
    yearbook.import(&[
        response(
            "http://campus.test/a",
            "2019-06-01",
            &Reply::new("video/mp4", film.clone()).header("Cache-Control", "max-age=31536000"),
        ),
        record("revisit", "http://campus.test/b", "2020-06-01T00:00:00Z", refers, b""),
    ]);
    let server = yearbook.serve(&[]);
    for modifier in ["id_", "oe_"] {
        let get = |headers: &[(&str, &str)]| server.get_with(&format!("/web/2020{modifier}/campus.test/b"), headers);
        for (range, part) in [
            ("bytes=800000-800099", 800_000..800_100),
            ("bytes=899990-", 899_990..900_000),
            ("bytes=-5", 899_995..900_000),
            ("bytes=7-9999999", 7..900_000),
        ] {
            let answer = get(&[("Range", range)]);
            assert_eq!(
                answer.header("content-range").unwrap(),
                format!("bytes {}-{}/900000", part.start, part.end - 1)
            );
            assert!(answer.status == 206 && answer.body == film[part], "{range}");
        }
        assert_eq!(get(&[("Range", "bytes=900000-")]).status, 416);
        assert_eq!(
            (get(&[("Range", "bytes=0-1,5-6")]).status, get(&[("Range", "bytes=0-1"), ("If-Range", "\"old\"")]).status),
            (200, 200)
        );

        let whole = get(&[]);
        assert_eq!(whole.header("cache-control"), Some("private, no-cache"));
        assert_eq!(get(&[("If-None-Match", whole.header("etag").unwrap())]).status, 304);
    }
}

#[test]
fn a_crawled_film_is_entered_near_a_range_and_damage_there_ends_the_response() {
    let (site, yearbook, film) = (Site::new(), Yearbook::new(), noise(1, 7_000_000));
    let reply = Reply::new("video/mp4", film.clone());
    site.page("/", "<a href=a>a</a> <a href=b>b</a>").put("/a", reply.clone()).put("/b", reply);
    yearbook.ok(&["crawl", &site.origin]);
    let server = yearbook.serve(&[]);
    let from = |name, start: usize| {
        server.get_with(&format!("/web/2100id_/{}", site.url(name)), &[("Range", &format!("bytes={start}-"))])
    };
    for (name, start) in [("/a", 200_000), ("/a", 2_097_000), ("/a", 4_500_000), ("/b", 6_999_999)] {
        assert!(from(name, start).body == film[start..], "{name} from {start}");
    }
    // A read from the start would meet this, and find the member's checksum wrong.
    flip_a_bit(&yearbook.warcs()[0], 3_000_000);
    assert!(from("/b", 4_500_000).whole && !from("/b", 2_500_000).whole);
}

#[test]
fn svg_headers_and_scripts_in_a_legacy_charset_are_rewritten() {
    let links =
        "<https://cdn.test>; rel=preconnect, </f.woff>; rel=preload; as=font, <http://campus.test/>; rel=canonical";
    let yearbook = archive_of(&[
        ("", "2019-06-01", Reply::html("").header("Link", links).header("Refresh", "9; url=/next")),
        (
            "a.svg",
            "2019-06-01",
            Reply::new("image/svg+xml", "<svg><style>a{fill:url(p?a&amp;b)}</style><image xlink:href='/i.png'/></svg>"),
        ),
        ("a.js", "2019-06-01", Reply::new("text/plain", *b"alert('\xf3\xf7\xef\xeb\xde' + location)")),
    ]);
    let server = yearbook.serve(&[]);
    let page = server.get("/web/2019mp_/campus.test/");
    assert_eq!(page.header("refresh"), Some("9; url=/web/2019mp_/http://campus.test/next"));
    assert!(
        page.header("link")
            .unwrap()
            .ends_with("link-format\", </web/2019oe_/http://campus.test/f.woff>; rel=preload; as=font")
    );
    let svg = server.get("/web/2019im_/campus.test/a.svg").text();
    assert!(
        svg.contains("<image xlink:href=\"/web/2019im_/http://campus.test/i.png\"")
            && !svg.contains("script")
            && !svg.contains('&'),
        "{svg}"
    );
    let script = server.get("/web/2019js_/campus.test/a.js");
    assert_eq!(
        (&script.body[..], script.header("content-type")),
        (&b"alert('\xf3\xf7\xef\xeb\xde' + __yb(location))"[..], Some("text/javascript"))
    );
}

#[test]
fn what_is_past_the_limits_is_served_safely_and_the_server_stays_up() {
    let script = |text: String| Reply::new("text/javascript", text);
    let (deep, long) = (format!("{}location", "[".repeat(3_000_000)), format!("{}location", "a;".repeat(50_000)));
    let yearbook = archive_of(&[
        ("deep.js", "2019-06-01", script(deep.clone())),
        ("long.js", "2019-06-01", script(long)),
        (
            "",
            "2019-06-01",
            Reply::html(format!("<p>start<img src=http://live.test/ alt='{}'>end", "x".repeat(65 << 20))),
        ),
    ]);
    let server = yearbook.serve(&[]);
    assert!(server.get("/web/2019js_/campus.test/deep.js").text() == deep);
    assert!(server.get("/web/2019js_/campus.test/long.js").text().ends_with("a;__yb(location)"));
    let page = server.get("/web/2019mp_/campus.test/");
    assert!(
        page.whole
            && page.text().contains("<p>start")
            && page.text().contains("shows no more of this page")
            && !page.text().contains("live.test")
    );
}

#[test]
fn links_to_captures_can_go_to_another_engine() {
    let yearbook = archive_of(&[("", "2019-06-01", Reply::html("welcome"))]);
    yearbook.configure("[replay]\nengine = 'https://wayback.test/campus/'");
    let server = yearbook.serve(&[]);
    for page in ["/", "/search?q=welcome", "/web/*/campus.test/"] {
        assert!(
            server.get(page).text().contains("href=\"https://wayback.test/campus/20190601120000/http://campus.test/\""),
            "{page}"
        );
    }
}

#[test]
fn archived_headers_reach_scripts_only_in_a_form_that_no_browser_or_proxy_obeys() {
    let list = Reply::new("application/json", "[]")
        .header("X-WP-TotalPages", "3")
        .header("X-Long", &"x".repeat(5000))
        .header("X-Accel-Redirect", "/internal")
        .header("X-Auth-Token", "secret")
        .header("Set-Cookie", "session=secret; HttpOnly")
        .header("Set-Cookie", "seen=1");
    let yearbook = archive_of(&[("list", "2019-06-01", list)]);
    let server = yearbook.serve(&[]);
    let answer = server.get("/web/2019xhr_/campus.test/list");
    assert_eq!(
        answer.header("yearbook-headers"),
        Some("x-wp-totalpages=3&x-accel-redirect=%2Finternal&set-cookie=seen%3D1")
    );
    assert_eq!(["x-accel-redirect", "set-cookie"].map(|name| answer.header(name)), [None; 2]);
}

#[test]
fn playlists_lead_into_the_archive() {
    // Each `@` is where the archive's prefix belongs, followed by what the reference lacks in brackets.
    let hls = "#EXTM3U\r\n#EXT-X-KEY:METHOD=AES-128,URI=\"@https://keys.test/k?a=1\",IV=0x1\r\n#EXT-X-MAP:URI=\"@(http://campus.test)/init.mp4\"\r\n\
        #EXT-X-SESSION-KEY:URI=\"skd://k\"\r\n#EXTINF:4,http://title.test/\r\n@http://cdn.test/{$n}/1.ts\r\n@(http:)//cdn.test/2.ts\r\n3.ts\r\n";
    let dash = "<?xml version='1.0'?><MPD xmlns='urn:mpeg:dash:schema:mpd:2011' xmlns:xlink='http://www.w3.org/1999/xlink'>\
        <Location>@http://campus.test/next.mpd</Location><Period><BaseURL> @https://cdn.test/v/</BaseURL><BaseURL>@(http://campus.test)/spare/</BaseURL>\
        <AdaptationSet><BaseURL>hd/</BaseURL><SegmentTemplate media=\"@(https://cdn.test)/$Number%05d$.m4s?a&amp;b\" initialization='init.mp4'/></AdaptationSet></Period>\
        <!-- <BaseURL>http://old.test/</BaseURL> --><Period><SegmentURL media='@(http://campus.test)/1.m4s'/></Period></MPD>";
    let marks = regex::Regex::new(r"@(?:\((.*?)\))?").unwrap();
    for (path, media_type, text) in [
        ("live", "application/x-mpegURL", hls),
        ("a.m3u8?token=1.2", "text/plain", hls),
        ("film", "application/dash+xml", dash),
        ("a.mpd", "application/octet-stream", dash),
    ] {
        let live = marks.replace_all(text, "");
        let yearbook = archive_of(&[(path, "2019-06-01", Reply::new(media_type, live.as_bytes()))]);
        let server = yearbook.serve(&[]);
        let served = |modifier: &str| server.get(&format!("/web/2019{modifier}/campus.test/{path}")).text();
        assert_eq!(served("oe_"), marks.replace_all(text, "/web/2019oe_/$1"));
        assert_eq!([served("xhr_"), served("id_")], [&*live; 2]);
    }
}

#[test]
fn a_page_gets_the_cookies_of_the_redirects_that_led_back_to_it() {
    let at = |path: &str, time: &str, reply: Reply| {
        record("response", &format!("http://campus.test/{path}"), &format!("2019-06-01T{time}Z"), "", &reply.to_bytes())
    };
    let yearbook = Yearbook::new();
    yearbook.import(&[
        at("page", "09:00:00", Reply::redirect("/page").header("Set-Cookie", "stale=1")),
        at("page", "12:00:00", Reply::redirect("/set").header("Set-Cookie", "a=1")),
        at("set", "12:00:01", Reply::redirect("/page").header("Set-Cookie", "b=2")),
        at("page", "12:00:02", Reply::html("<p>inside").header("Set-Cookie", "c=3")),
    ]);
    let page = yearbook.serve(&[]).get("/web/2019mp_/campus.test/page").text();
    let cookies = "http://campus.test/page a=1\nhttp://campus.test/set b=2\nhttp://campus.test/page c=3";
    assert!(page.contains(&format!("data-cookies=\"{cookies}\"")), "{page}");
}

#[test]
fn a_playlist_of_nothing_but_urls_grows_only_so_far() {
    let playlist = Reply::new("audio/mpegurl", "/\n".repeat(1_000_000));
    let served = archive_of(&[("a", "2019-06-01", playlist)]).serve(&[]).get("/web/2019oe_/campus.test/a").text();
    assert!(
        served.starts_with("/web/2019oe_/http://campus.test/\n")
            && served.ends_with("\n/\n")
            && served.len() < 19 << 20
    );
}

#[test]
fn a_body_that_was_sent_before_is_sent_for_its_own_date_and_only_while_it_may_be_seen() {
    let (day, script) = ("2019-06-01", |text: &str| Reply::new("text/javascript", text));
    let yearbook = archive_of(&[
        ("page", day, Reply::html("<img src=logo>")),
        ("style", day, Reply::new("text/css", "p{background:url(logo)}")),
        ("module", day, script("import './plain'")),
        ("plain", day, script("top.x")),
        ("plain", "2021-06-01", script("top.y")),
        ("logo", day, Reply::new("image/png", "drawn")),
    ]);
    let server = yearbook.serve(&[]);
    let asked = [("mp_", "page"), ("cs_", "style"), ("js_", "module"), ("js_", "plain"), ("im_", "logo")];
    let get = |date: &str, (modifier, path)| server.get(&format!("/web/{date}{modifier}/http://campus.test/{path}"));
    for own in asked {
        let [first, again, later] = ["2019", "2019", "201907"].map(|date| get(date, own));
        assert_eq!((again.text(), again.header("content-type")), (first.text(), first.header("content-type")));
        assert_eq!(later.text(), first.text().replace("/web/2019", "/web/201907"));
        assert_eq!(later.text().contains("/web/201907"), !matches!(own.1, "plain" | "logo"), "{}", later.text());
    }
    assert!(get("2021", asked[3]).text().ends_with(".y"));
    assert_eq!(get("2019", ("id_", "plain")).text(), "top.x");
    yearbook.ok(&["hide", "campus.test/*", "--reason", "asked"]);
    assert_eq!(asked.map(|own| get("2019", own).status), [404; 5]);
}
