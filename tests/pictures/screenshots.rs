//! Screenshots: where they are shown, and how they follow the access rules.

use image::{ImageFormat, Rgba, RgbaImage};
use yearbook_archive::recording::screenshots::difference;

use super::{BLUE, GREEN, HOME, RED, encoded, is_about, note, pixels, png, years_of_screenshots};
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

const DAY: &str = "2019-06-01";
const PORTRAIT: &str = "http://campus.test/portrait.png";
const DATA: &str = "http://campus.test/staff.json";
const OLD: &str = "http://old.test/start";
const SHOT: &str = "/screenshot/20190601120000/http://campus.test/";

fn list(url: &str, loaded: &[&str]) -> Vec<u8> {
    let urls: serde_json::Map<_, _> = loaded.iter().map(|url| (url.to_string(), serde_json::json!({}))).collect();
    note("pageinfo", url, DAY, serde_json::json!({ "urls": urls }).to_string().as_bytes())
}

/// A home page that two redirects lead to, and what it loads. The picture was fetched hours earlier.
fn responses() -> Vec<Vec<u8>> {
    let portrait = Reply::new("image/png", png(BLUE));
    vec![
        record("response", PORTRAIT, "2019-06-01T08:00:00Z", "", &portrait.to_bytes()),
        response(OLD, DAY, &Reply::redirect("http://campus.test/start")),
        response("http://campus.test/start", DAY, &Reply::redirect(HOME)),
        response(HOME, DAY, &Reply::html("<title>Campus</title>Our staff<img src=portrait.png>")),
        response(DATA, DAY, &Reply::new("application/json", "[]")),
    ]
}

/// The text adds no word to the page, which therefore gets no rendering.
fn seen(url: &str) -> Vec<Vec<u8>> {
    vec![note("view", url, DAY, &png(RED)), note("text", url, DAY, b"Our staff")]
}

fn visited(url: &str) -> Yearbook {
    let yearbook = Yearbook::new();
    yearbook.import(&[responses(), vec![list(url, &[PORTRAIT, DATA])], seen(url)].concat());
    yearbook
}

/// The kinds of the notes that are stored, in order.
fn kinds(yearbook: &Yearbook) -> Vec<String> {
    let kind = |url: &str| Some(url.strip_prefix("urn:")?.split(':').next()?.to_owned());
    let mut kinds: Vec<String> = yearbook.records().iter().filter_map(|record| kind(record.url())).collect();
    kinds.sort();
    kinds
}

#[test]
fn a_card_shows_the_home_page_and_its_history_is_a_strip_of_pictures() {
    let yearbook = years_of_screenshots();
    yearbook.ok(&["rebuild"]);
    let server = yearbook.serve(&[]);
    let shown = |target: &str| server.get(target).all("<img src=\"(/screenshot-thumbnail/[^\"]*)");
    let of = |year: u32| format!("/screenshot-thumbnail/{year}0601120000/{HOME}");
    assert_eq!([shown("/"), shown("/site?on=2020-12-31")], [[of(2021)], [of(2020)]]);
    assert_eq!(shown("/web/*/campus.test/"), [of(2019), of(2020), of(2021)]);
    let targets = server.get("/web/*/campus.test/").all("href=\"([^\"]*)\"><span class=\"screenshot");
    assert_eq!(targets[0], format!("/web/20190601120000/{HOME}"));
    assert!(!server.get("/web/*/library.test/").text().contains("screenshot"));
    for (year, colour, size) in [(2019, RED, (64, 48)), (2020, GREEN, (64, 36)), (2022, BLUE, (480, 360))] {
        let picture = pixels(&server.get(&of(year)));
        assert!(picture.dimensions() == size && picture.pixels().all(|pixel| is_about(pixel, colour)), "{year}");
    }
    let full = server.get(SHOT);
    assert_eq!((full.header("content-type"), &full.body), (Some("image/png"), &png(RED)));
    for missing in [SHOT.replace("/s", "/replay-s"), SHOT.replace("2019", "2018"), SHOT.replace("0601", "0602")] {
        assert_eq!(server.get(&missing).status, 404, "{missing}");
    }
    let listed = server.get("/cdx?url=campus.test/*").text().lines().count();
    assert_eq!((listed, yearbook.found(&["type:image"]).len()), (4, 0));
}

#[test]
fn a_long_strip_has_a_picture_for_each_quarter() {
    let days = (2019..2022).flat_map(|year| (1..=12).map(move |month| format!("{year}-{month:02}-01")));
    let visit = |day: String| [response(HOME, &day, &Reply::html(&day)), note("view", HOME, &day, &png(RED))];
    let yearbook = Yearbook::new();
    yearbook.import(&days.flat_map(visit).collect::<Vec<_>>());
    let months = yearbook.serve(&[]).get("/web/*/campus.test/").all("screenshot-thumbnail/(\\d{6})");
    assert_eq!((months.len(), &*months[0], &*months[11]), (12, "201903", "202112"));
}

#[test]
fn a_note_that_is_no_picture_is_not_served() {
    let yearbook = Yearbook::new();
    yearbook.import(&[response(HOME, DAY, &Reply::html("a")), note("view", HOME, DAY, b"<script>quartz</script>")]);
    let server = yearbook.serve(&[]);
    assert_eq!(server.get(SHOT).status, 404);
    assert!(!server.get(&SHOT.replace("shot/", "shot-thumbnail/")).text().contains("quartz"));
}

#[test]
fn a_screenshot_is_hidden_with_its_page_and_with_anything_that_the_page_loaded() {
    let yearbook = visited(OLD);
    let (server, small) = (yearbook.serve(&[]), SHOT.replace("shot/", "shot-thumbnail/"));
    let is_shown = || {
        let listed = ["/", "/web/*/campus.test/"].map(|page| server.get(page).text().contains("screenshot-thumbnail"));
        [server.get(SHOT).status == 200, server.get(&small).status == 200, listed[0], listed[1]]
    };
    for (url, terms) in
        [(HOME, ["--from", "2019"]), (DATA, ["--until", "9000"]), (PORTRAIT, ["--to", "20190601080000"])]
    {
        assert_eq!(is_shown(), [true; 4], "{url}");
        yearbook.ok(&[&["hide", url, "--reason", "asked"][..], &terms].concat());
        assert_eq!(is_shown(), [false; 4], "{url}");
        yearbook.ok(&["unhide", url, "--reason", "settled"]);
    }
}

#[test]
fn the_public_sees_no_screenshot_of_a_page_that_loaded_something_private() {
    let public = |url, reply: Reply| {
        record("response", url, "2019-06-01T12:00:00Z", "WARC-IP-Address: 93.184.216.34\r\n", &reply.to_bytes())
    };
    for (loaded, status) in [(PORTRAIT, 200), (DATA, 404)] {
        let yearbook = Yearbook::with("[access]\nreaders = 'anyone'");
        let pages = vec![
            public(HOME, Reply::html("Our staff")),
            public(PORTRAIT, Reply::new("image/png", png(BLUE))),
            response(DATA, DAY, &Reply::new("application/json", "[]")),
            list(HOME, &[loaded]),
        ];
        yearbook.import(&[pages, seen(HOME)].concat());
        let server = yearbook.serve(&[]);
        let as_the_public = || server.get_with(SHOT, &[("X-Forwarded-For", "192.0.2.7")]).status;
        assert_eq!(as_the_public(), status, "{loaded}");
        yearbook.ok(&["release", "campus.test", "--reason", "agreed"]);
        assert_eq!(as_the_public(), 200, "{loaded}");
        yearbook.ok(&["withhold", "campus.test", "--reason", "asked"]);
        assert_eq!(as_the_public(), status, "{loaded}");
    }
}

#[test]
fn an_erasure_removes_the_notes_that_show_what_it_erases_whatever_came_first() {
    let cases: [(&[&str], &[&str]); 3] =
        [(&[HOME], &[]), (&[DATA], &["pageinfo"]), (&[PORTRAIT, "--to", "20190601080000"], &["pageinfo", "text"])];
    for (erased, left) in cases {
        for texts_come_later in [false, true] {
            let yearbook = Yearbook::new();
            yearbook.import(&[responses(), vec![list(OLD, &[PORTRAIT, DATA])]].concat());
            let import = || yearbook.import(&seen(OLD));
            let erase = || drop(yearbook.ok(&[&["erase", "--reason", "asked", "--yes"], erased].concat()));
            let steps: [&dyn Fn(); 2] = if texts_come_later { [&erase, &import] } else { [&import, &erase] };
            steps.iter().for_each(|step| step());
            assert_eq!(kinds(&yearbook), left, "{erased:?}, {texts_come_later}");
            yearbook.ok(&["verify"]);
        }
    }
}

#[test]
fn an_erasure_spares_the_screenshots_of_other_crawls() {
    let (yearbook, later) = (visited(HOME), "2019-06-02");
    let info = serde_json::json!({ "urls": { PORTRAIT: {} } }).to_string();
    yearbook.import(&[
        response(PORTRAIT, later, &Reply::new("image/png", png(GREEN))),
        response(HOME, later, &Reply::html("Our new staff")),
        note("pageinfo", HOME, later, info.as_bytes()),
        note("view", HOME, later, &png(GREEN)),
    ]);
    let preview = |url| yearbook.run(&["erase", url, "--to", DAY, "--dry-run"]).err;
    assert!(preview(PORTRAIT).contains("\n1 screenshot of pages that loaded this would be erased"));
    let whole_site = preview("campus.test/*");
    assert!(whole_site.contains("captures would be erased") && !whole_site.contains("screenshot"), "{whole_site}");
    yearbook.ok(&["erase", PORTRAIT, "--to", DAY, "--reason", "asked", "--yes"]);
    let server = yearbook.serve(&[]);
    assert_eq!((server.get(SHOT).status, server.get(&SHOT.replace("0601", "0602")).body), (404, png(GREEN)));
}

#[test]
fn without_a_list_a_screenshot_goes_with_what_its_markup_its_styles_and_its_scripts_loaded() {
    let (page, crest, other) = ("http://campus.test/law", "http://campus.test/crest.png", "http://campus.test/b.png");
    let earlier = |url, reply: Reply| record("response", url, "2019-06-01T08:00:00Z", "", &reply.to_bytes());
    let styled = vec![
        response(page, DAY, &Reply::html("<link rel=stylesheet href=a.css>Our staff")),
        earlier("http://campus.test/a.css", Reply::new("text/css", "body {background: url(crest.png)}")),
        earlier(crest, Reply::new("image/png", png(RED))),
        earlier(other, Reply::new("image/png", "another")),
    ];
    for (visited, erased, stays) in
        [(OLD, PORTRAIT, false), (OLD, DATA, false), (page, crest, false), (page, other, true)]
    {
        let yearbook = Yearbook::new();
        yearbook.import(&[responses(), styled.clone(), seen(visited)].concat());
        yearbook.ok(&["erase", erased, "--reason", "asked", "--yes"]);
        assert_eq!(kinds(&yearbook).contains(&"view".into()), stays, "{erased}");
        if erased == PORTRAIT {
            assert_eq!(kinds(&yearbook), ["pageinfo", "text"]);
        }
    }
}

#[test]
fn an_export_has_the_screenshots_that_are_not_hidden_with_their_lists() {
    let (yearbook, other) = (visited(HOME), Yearbook::new());
    let export = |name: &str| {
        let path = yearbook.path(name);
        yearbook.ok(&["export", "--output", path.to_str().unwrap()]);
        path
    };
    let whole = export("whole.warc.gz");
    for archive in [&yearbook, &other] {
        archive.ok(&["import", whole.to_str().unwrap()]);
    }
    assert_eq!((kinds(&yearbook), kinds(&other).len()), (["pageinfo", "text", "view"].map(String::from).into(), 2));
    let server = other.serve(&[]);
    assert_eq!(server.get(SHOT).body, png(RED));
    for archive in [&yearbook, &other] {
        archive.ok(&["hide", PORTRAIT, "--reason", "asked"]);
    }
    assert_eq!(server.get(SHOT).status, 404);
    assert!(crate::support::warcs::read(&export("part.warc.gz")).iter().all(|own| !own.url().starts_with("urn:")));
}

#[test]
fn a_post_in_a_list_counts_as_its_url_and_its_body_is_not_exported() {
    let (yearbook, post) = (Yearbook::new(), format!("{DATA}?__wb_method=POST&password=quartz"));
    yearbook.import(
        &[
            responses(),
            vec![list(HOME, &[&post]), note("text", HOME, DAY, b"Zymurgy")],
            vec![note("view", HOME, DAY, &png(RED))],
        ]
        .concat(),
    );
    yearbook.ok(&["export", "--output", "all.warc"]);
    let exported = std::fs::read(yearbook.path("all.warc")).unwrap();
    let exported = String::from_utf8_lossy(&exported);
    assert!(exported.contains("urn:view:") && exported.contains("<p>Zymurgy") && !exported.contains("quartz"));
    yearbook.ok(&["erase", DATA, "--reason", "asked", "--yes"]);
    assert_eq!(kinds(&yearbook), ["pageinfo"]);
}

#[test]
fn a_screenshot_goes_with_the_answer_to_a_post_however_its_list_names_that() {
    let (sent, early) = ("{\"filter\":{\"q\":\"law\"}}", "2019-06-01T09:00:00Z");
    let head = format!("POST /staff.json HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}", sent.len());
    let its_answer = format!("WARC-Concurrent-To: <urn:test:response:{early}:{DATA}>\r\n");
    for query in ["?__wb_method=POST&q=law", "?__wb_method=POST&q=l", ""] {
        let yearbook = Yearbook::new();
        yearbook.import(&[
            record("response", DATA, early, "", &Reply::new("application/json", "[\"Ann\"]").to_bytes()),
            record("request", DATA, early, &its_answer, format!("{head}\r\n\r\n{sent}").as_bytes()),
            response(HOME, DAY, &Reply::html("Our staff")),
            list(HOME, &[&format!("{DATA}{query}")]),
            note("view", HOME, DAY, &png(RED)),
        ]);
        let (server, order) = (yearbook.serve(&[]), [DATA, "--to", "20190601100000", "--reason", "asked"]);
        assert_eq!(server.get(SHOT).status, 200, "{query}");
        let said = yearbook.run(&[&["hide"][..], &order].concat()).err;
        assert_eq!((server.get(SHOT).status, said.contains("1 screenshot")), (404, true), "{query}: {said}");
        yearbook.ok(&[&["erase", "--yes"][..], &order].concat());
        assert_eq!(kinds(&yearbook), ["pageinfo"], "{query}");
    }
}

#[test]
fn screenshots_differ_by_what_changed_and_not_by_compression() {
    let window = |changed: u32, paper: u8| {
        RgbaImage::from_fn(320, 160, |x, y| {
            let stroke = if x < changed { x + 3 } else { x };
            Rgba(if y % 20 < 12 && stroke % 7 < 2 { [20, 20, 120, 255] } else { [paper, paper, 255, 255] })
        })
    };
    let jpeg = |picture: RgbaImage, quality| {
        let mut file = Vec::new();
        let encoder = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, quality);
        image::DynamicImage::from(picture).into_rgb8().write_with_encoder(encoder).unwrap();
        file
    };
    let to = |other: &[u8]| difference(&jpeg(window(0, 255), 90), other);
    assert_eq!(to(&jpeg(window(0, 255), 40)), Some(0.0));
    assert_eq!(to(&jpeg(window(80, 255), 40)), Some(0.25));
    assert_eq!(to(&encoded(window(0, 220), ImageFormat::Png)), Some(1.0));
    assert_eq!([to(&png(RED)), to(b"no picture")], [None; 2]);
}
