//! What a takedown covers beyond the URL that it names: its content elsewhere, renderings, and their data.

use crate::rendering::rendering;
use crate::support::files::picture;
use crate::support::hook::Hook;
use crate::support::program::column;
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Site, Yearbook, prose};

const MARKS: &str = "campus.test/marks";

fn marks() -> String {
    format!("<title>Marks</title><p>zymurgy {}", prose(1))
}

fn page(path: &str, day: &str, html: &str) -> Vec<u8> {
    response(&format!("http://campus.test/{path}"), day, &Reply::html(html))
}

/// The paths that readers can see any capture of.
fn readable(yearbook: &Yearbook) -> Vec<String> {
    let sheet = yearbook.ok(&["export", "--format", "csv", "--columns", "url", "--output", "-"]);
    let mut paths: Vec<String> = sheet.lines().filter_map(|url| url.splitn(4, '/').nth(3).map(String::from)).collect();
    paths.dedup();
    paths
}

fn is_stored(yearbook: &Yearbook, word: &str) -> bool {
    yearbook.records().iter().any(|record| String::from_utf8_lossy(&record.block).contains(word))
}

#[test]
fn copies_are_bound_by_bytes_and_by_text_in_later_imports_and_crawls() {
    for verb in [&["hide"][..], &["erase", "--yes"]] {
        let (site, hook) = (Site::new(), Hook::new());
        let yearbook = Yearbook::with(&format!("[alerts]\nwebhook = '{}'", hook.url));
        let json = Reply::new("application/json", format!("{{\"marks\": \"{}\"}}", prose(2)));
        let files = |folder: &str, day| {
            [("a.json", &json), ("a.bmp", &picture(80, 1))]
                .map(|(name, reply)| response(&format!("http://campus.test/{folder}/{name}"), day, reply))
                .concat()
        };
        yearbook.import(&[page("marks/a", "2019-06-01", &marks()), files("marks", "2019-06-01")]);
        let server = yearbook.serve(&[]);
        yearbook.ok(&[verb, &["campus.test/marks/*", "--copies", "--reason", "x"]].concat());

        yearbook.import(&[
            page("older", "2015-06-01", &marks()),
            page("restyled", "2021-06-01", &marks().replace("<p>", "<div>")),
            page("restyled", "2022-06-01", "harmless"),
            files("moved", "2021-06-01"),
        ]);
        site.page("/new", marks());
        yearbook.ok(&["capture", &site.url("/new")]);
        let mut seen = readable(&yearbook);
        seen.retain(|path| !["robots.txt", "favicon.ico"].contains(&&**path));
        assert_eq!((seen, yearbook.found(&["zymurgy OR type:image"]).len()), (vec!["restyled".into()], 0), "{verb:?}");
        assert_eq!(server.get("/web/2015id_/campus.test/older").status, 404);
        assert!(is_stored(&yearbook, "zymurgy"), "later matches are not erased");

        assert!(yearbook.ok(&["status"]).contains("has appeared at 5 URLs"));
        assert!(yearbook.ok(&["rules"]).contains("http://campus.test/moved/a.json: 1 capture hidden"));
        assert!(yearbook.ok(&["explain", "campus.test/older"]).contains("is taken down"));
        assert!(hook.await_text("takedown", 1).contains("is hidden there"));
        yearbook.ok(&["rebuild"]);
        assert!(yearbook.found(&["zymurgy"]).is_empty());

        yearbook.ok(&["unhide", "campus.test/older"]);
        assert_eq!(yearbook.found(&["zymurgy"]), ["http://campus.test/older"]);
    }
}

#[test]
fn what_a_hidden_page_comes_to_say_later_is_bound_too() {
    let yearbook = Yearbook::new();
    yearbook.ok(&["hide", MARKS, "--copies", "--reason", "x"]);
    let server = yearbook.serve(&[]);
    yearbook.import(&[page("mirror", "2019-06-01", &marks())]);
    assert!(server.get("/api/search?q=zymurgy").text().contains("mirror"));
    yearbook.import(&[page("marks", "2019-06-01", &marks())]);
    assert!(!server.get("/api/search?q=zymurgy").text().contains("mirror"));
}

#[test]
fn an_erasure_ends_no_binding() {
    let [original, mirror] = ["marks", "mirror"].map(|path| page(path, "2019-06-01", &marks()));
    let yearbook = Yearbook::new();
    yearbook.ok(&["hide", MARKS, "--copies", "--reason", "x"]);
    yearbook.import(&[original.clone(), mirror.clone()]);
    yearbook.ok(&["erase", MARKS, "--reason", "x", "--yes"]);
    assert!(readable(&yearbook).is_empty() && is_stored(&yearbook, "zymurgy"));

    let yearbook = Yearbook::new();
    yearbook.ok(&["erase", MARKS, "--copies", "--reason", "x", "--yes"]);
    yearbook.import(&[original, mirror]);
    assert!(readable(&yearbook).is_empty() && yearbook.ok(&["status"]).contains("has appeared at 1 URL"));
}

#[test]
fn a_page_that_a_server_gives_in_place_of_a_hidden_one_is_not_bound() {
    let (yearbook, home, news) = (Yearbook::new(), prose(2), prose(3));
    yearbook.import(&[page("marks", "2019-06-01", &marks()), page("news", "2019-06-01", &news)]);
    yearbook.ok(&["hide", MARKS, "--copies", "--reason", "x"]);
    yearbook.import(&[
        page("", "2020-06-01", &home),
        page("marks", "2020-06-01", &home),
        page("marks", "2090-06-01", &news),
    ]);
    yearbook.import(&[response("http://campus.test/error", "2020-06-01", &Reply::html(marks()).status(404))]);
    assert_eq!(readable(&yearbook), ["", "news"]);
}

/// Rules keep these, so another value would free what archives have erased.
#[test]
fn the_fingerprints_of_what_was_erased_stay_the_same() {
    let yearbook = archive_of(&[("marks", "2019-06-01", Reply::html(marks()))]);
    yearbook.ok(&["erase", MARKS, "--copies", "--reason", "x", "--yes"]);
    assert_eq!(
        yearbook.json(&["rules"])["takedowns"][0]["content"],
        serde_json::json!(["sha1:HUORFI57HGGV5SRR2A6TR4XUFH7AHOYO", "text:41ed9e2f3e21c8fb"])
    );
}

#[test]
fn a_shell_or_a_trivial_text_binds_nothing() {
    let shell = format!("<footer-note>{}</footer-note><div id=root>Loading</div><script src=/a.js></script>", prose(3));
    for html in [&*shell, "<h1>Coming soon</h1><p>Please come back later."] {
        let yearbook = archive_of(&[("marks", "2019-06-01", Reply::html(html))]);
        yearbook.fails(&["hide", MARKS, "--copies", "--reason", "x"], 0, "to be recognised in later crawls");
        yearbook.import(&[page("marks?other", "2020-06-01", html), page("staff", "2020-06-01", html)]);
        assert_eq!(readable(&yearbook), ["marks?other", "staff"], "{html}");
    }
    let yearbook =
        archive_of(&[("marks", "2019-06-01", Reply::html(&shell)), ("staff", "2019-06-01", Reply::html(&shell))]);
    yearbook.ok(&["erase", MARKS, "--copies", "--reason", "x", "--yes"]);
    assert_eq!(readable(&yearbook), ["staff"]);
}

#[test]
fn the_same_content_under_another_query_goes_too_and_nothing_stands_in_for_a_hidden_url() {
    let yearbook = Yearbook::new();
    yearbook.import(&[
        page("marks", "2019-06-01", &marks()),
        page("marks?utm_source=mail", "2019-06-01", &marks()),
        page("marks?utm_source=poster", "2019-06-01", "another text"),
        page("mirror", "2019-06-01", &marks()),
    ]);
    let hidden = yearbook.run(&["hide", MARKS, "--reason", "x"]);
    assert!(hidden.err.contains("2 captures: hidden\nstill readable: 1 capture with the same content at other URLs"));
    yearbook.import(&[page("marks;jsessionid=1?print", "2020-06-01", &marks())]);
    assert_eq!(readable(&yearbook), ["marks?utm_source=poster", "mirror"]);
    let server = yearbook.serve(&[]);
    for target in ["marks", "marks?utm_source=mail"] {
        assert_eq!(server.get(&format!("/web/2019mp_/campus.test/{target}")).status, 404, "{target}");
    }
}

#[test]
fn an_erasure_destroys_only_the_captures_of_a_copy_that_it_listed() {
    let yearbook = Yearbook::new();
    yearbook.import(&["marks", "mirror"].map(|path| page(path, "2019-06-01", &marks())));
    yearbook.import(&[page("mirror", "2021-06-01", &marks())]);
    yearbook.ok(&["erase", MARKS, "--copies", "--reason", "x", "--yes"]);
    yearbook.import(&[page("mirror", "2020-06-01", "between"), page("mirror", "2022-06-01", "afterwards")]);
    assert!(!is_stored(&yearbook, "zymurgy") && is_stored(&yearbook, "between") && is_stored(&yearbook, "afterwards"));
    yearbook.ok(&["unhide", "campus.test/mirror"]);
    assert_eq!(yearbook.ok(&["get", "campus.test/mirror"]), "afterwards");
}

/// Two routes of an application. Each has data of its own, and both load the menu and the program.
fn application(day: &str) -> Vec<Vec<u8>> {
    let url = |path: &str| format!("http://campus.test/{path}");
    let file = |path, media_type, text: &str| response(&url(path), day, &Reply::new(media_type, text));
    let route = |name: &str, text: &str, data: &[&str]| {
        let loaded = data.iter().chain(&["menu.json", "app.js"]);
        let links: String = loaded.map(|path| format!("<link rel=preload as=fetch href=\"{}\">", url(path))).collect();
        [
            page(name, day, "<div id=app></div><script src=/app.js></script>"),
            rendering(&url(name), day, &format!("{text}{links}")),
        ]
        .concat()
    };
    let line = "Those who have failed may appeal by Friday";
    vec![
        route("marks", &format!("<p>zymurgy<p>{line}<p>Quist is out"), &["marks.json", "chunk.js", "chart.js"]),
        route("staff", "<p>beryl", &["staff.json"]),
        file("marks.json", "application/json", "[\"zymurgy\"]"),
        file("staff.json", "application/json", "[\"beryl\"]"),
        file("menu.json", "application/json", "[\"home\"]"),
        file("chunk.js", "text/javascript", &format!("show('{line}')")),
        file("chart.js", "text/javascript", "draw(['Quist'])"),
        file("app.js", "text/javascript", "start()"),
    ]
}

#[test]
fn what_only_a_page_was_built_from_goes_with_it() {
    for verb in [&["hide"][..], &["erase", "--yes"]] {
        let yearbook = Yearbook::new();
        yearbook.import(&application("2019-06-01"));
        let listed = yearbook.json(&[verb, &[MARKS, "--reason", "x"]].concat());
        assert_eq!(column(&listed["data"], "url"), ["http://campus.test/chunk.js", "http://campus.test/marks.json"]);
        assert_eq!(column(&listed["shared_data"], "url"), ["http://campus.test/menu.json"]);
        assert_eq!(readable(&yearbook), ["app.js", "chart.js", "menu.json", "staff", "staff.json"]);
        assert_eq!((is_stored(&yearbook, "zymurgy"), yearbook.found(&["beryl"]).len()), (verb == ["hide"], 1));
        yearbook.ok(&["verify"]);
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["hide", MARKS, "--reason", "x"]);
    yearbook.import(&application("2019-06-01"));
    yearbook.fails(&["get", "campus.test/marks.json"], 1, "is not in the archive");
}

#[test]
fn taking_data_down_takes_its_words_out_of_renderings() {
    for verb in [&["hide"][..], &["erase", "--yes"]] {
        for (data, word) in [("marks.json", "zymurgy"), ("chunk.js", "appeal"), ("chart.js", "Quist")] {
            let yearbook = Yearbook::new();
            yearbook.import(&application("2019-06-01"));
            let listed = yearbook.json(&[verb, &[&format!("campus.test/{data}"), "--reason", "x"]].concat());
            assert_eq!(column(&listed["renderings"], "url"), ["http://campus.test/marks"]);
            let server = yearbook.serve(&[]);
            server.get("/evidence?url=campus.test/marks").says(&["campus.test/marks", &format!("!{word}")]);
            assert_eq!([word, "beryl"].map(|word| yearbook.found(&[word]).len()), [0, 1]);
            assert_eq!(is_stored(&yearbook, word), verb == ["hide"]);
            yearbook.ok(&["verify"]);
        }
    }
    let yearbook = Yearbook::new();
    yearbook.ok(&["hide", "campus.test/marks.json", "--reason", "x"]);
    yearbook.ok(&["hide", "campus.test/app.js", "--reason", "x"]);
    yearbook.import(&application("2019-06-01"));
    assert_eq!(["zymurgy", "beryl"].map(|word| yearbook.found(&[word]).len()), [0, 1]);
    yearbook.ok(&["unhide", "campus.test/marks.json"]);
    assert_eq!(yearbook.found(&["zymurgy"]).len(), 1);
}

/// A page that was built from one URL alone, and that URL.
fn built(path: &str, data: &str, day: &str) -> Vec<Vec<u8>> {
    let (url, data) = (format!("http://campus.test/{path}"), format!("http://campus.test/{data}"));
    vec![
        page(path, day, "<div id=app></div>"),
        rendering(&url, day, &format!("{}<link rel=preload as=fetch href=\"{data}\">", marks())),
        response(&data, day, &Reply::new("application/json", format!("[{:?}]", marks()))),
    ]
}

#[test]
fn renderings_and_data_go_with_a_later_match() {
    for (order, path, data, left) in [
        (&["hide", "campus.test/a.json"][..], "app", "a.json?_=2", &["app"][..]),
        (&["hide", "campus.test/a.json", "--copies"], "app", "v2/a.json", &["app"]),
        (&["hide", "campus.test/app", "--copies"], "moved", "v2/a.json", &[]),
        (&["erase", "campus.test/app", "--yes"], "app", "b.json", &[]),
    ] {
        let yearbook = Yearbook::new();
        yearbook.import(&built("app", "a.json", "2019-06-01"));
        yearbook.ok(&[order, &["--reason", "x"]].concat());
        let _server = yearbook.serve(&[]);
        assert!(yearbook.found(&["zymurgy"]).is_empty());
        yearbook.import(&built(path, data, "2020-06-01"));
        assert_eq!(readable(&yearbook), left, "{order:?}");
        assert!(
            yearbook.found(&["zymurgy"]).is_empty()
                && !yearbook.ok(&["export", "-o", "-", "--format", "csv", "--columns", "text"]).contains("zymurgy")
        );
    }
}

#[test]
fn data_that_only_hidden_pages_share_is_not_said_to_stay() {
    let yearbook = Yearbook::new();
    yearbook.import(&application("2019-06-01"));
    yearbook.fails(&["hide", MARKS, "--reason", "x"], 0, "of data that other pages use too");
    assert!(!yearbook.run(&["hide", "campus.test/staff", "--reason", "x"]).err.contains("still readable"));
    assert_eq!(readable(&yearbook), ["app.js", "chart.js"]);
}
