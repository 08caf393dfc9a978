//! Fields, facets, orders, suggestions and pictures, and the page that shows them.

use serde_json::json;

use super::{at, found_by};
use crate::support::browser::Browser;
use crate::support::files::{pdf, picture, sound};
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

fn campus() -> Yearbook {
    let crest = "<header><img src=/crest.bmp alt='University crest'></header>";
    let lake = format!(
        "{crest}<title>Rowing</title><img src=/dot.bmp><img src=/1.bmp alt='Eight at dawn'><img src=/2.bmp>The regatta on the lake."
    );
    let moving =
        |host| Reply::html(format!("<html lang=en><title>Club</title>Regatta <a href=http://{host}/entry>entries</a>"));
    let french = Reply::html("<html lang=fr><title>Régate</title>La regatta à l’hôpital").to_bytes();
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(&at("lake"), "2019-06-01", &Reply::html(&lake)),
        response(&at("lake"), "2021-06-01", &Reply::html("<title>Rowing</title>Closed.")),
        response(&at("crest.bmp"), "2019-06-01", &picture(90, 1)),
        response(&at("dot.bmp"), "2019-06-01", &picture(2, 2)),
        response(&at("1.bmp"), "2019-06-01", &picture(100, 3)),
        response(&at("1.bmp"), "2022-06-01", &picture(101, 4)),
        response(&at("2.bmp"), "2019-06-01", &picture(110, 5)),
        response(&at("club"), "2018-06-01", &moving("old.example.test")),
        response(&at("club"), "2019-06-01", &moving("new.example.test")),
        response(&at("regatta-song.wav"), "2020-06-01", &sound()),
        response(&at("rules.pdf"), "2021-06-01", &Reply::new("application/pdf", pdf("Rules", "regatta"))),
        record(
            "response",
            "http://fr.campus.test/fr",
            "2022-06-01T12:00:00Z",
            "Yearbook-Collection: Abroad\r\n",
            &french,
        ),
    ]);
    yearbook
}

#[test]
fn each_field_narrows_a_search() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    for (query, expected) in [
        ("regat* type:pdf", "rules.pdf"),
        ("content_type_norm:audio", "regatta-song.wav"),
        ("regatta domain:fr.campus.test", "fr"),
        ("regatta collection:abroad lang:fr", "fr"),
        ("regatta type:html -collection:abroad", "club lake"),
        ("regatta year:2020", "lake regatta-song.wav"),
        ("regatta (crawl_year:2018 OR year:2022)", "club fr"),
        ("(regatta year:2018) OR closed", "club lake"),
        ("links_domains:example.test", "club"),
        ("links:old.example.test year:2018", "club"),
        ("links:old.example.test year:2019", ""),
        ("links:https://new.example.test/entry/", "club"),
        ("url:http://campus.test/lake title:row*", "lake"),
    ] {
        let mut found = found_by(&server, query);
        found.sort();
        assert_eq!(found.join(" "), expected, "{query}");
    }
    let club = &yearbook.json(&["search", "entries", "year:2018 OR year:2017"])["results"][0];
    assert_eq!((&club["versions"], &club["timestamp"]), (&json!(1), &json!("20180601120000")));
}

#[test]
fn results_are_counted_by_facet_sorted_and_paged() {
    let yearbook = campus();
    let facets = &yearbook.json(&["search", "regatta"])["facets"];
    let counts = |name: &str| {
        let pairs = column(&facets[name], "value").into_iter().zip(column(&facets[name], "count"));
        pairs.map(|(value, count)| format!("{value}={count}")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(counts("host"), "campus.test=5 fr.campus.test=1");
    assert_eq!(counts("type"), "html=3 audio=1 pdf=1");
    assert_eq!(counts("year"), "2022=1 2021=1 2020=2 2019=2 2018=1");
    assert_eq!(counts("collection"), "Abroad=1");
    assert!(counts("language").contains("fr=1"));
    assert_eq!(yearbook.found(&["regatta", "--sort", "oldest", "--limit", "2"]), [at("club"), at("lake")]);
    assert_eq!(
        yearbook.found(&["regatta", "--sort", "newest", "--limit", "2", "--page", "2"]),
        [at("regatta-song.wav"), at("lake")]
    );
    assert!(
        yearbook
            .ok(&["search", "regatta", "--removed", "--from", "2021"])
            .contains("first seen 2019-06-01, gone by 2021-06-01")
    );
}

#[test]
fn a_suggestion_is_a_spelling_that_finds_something() {
    let yearbook = campus();
    let suggested = |words: &[&str]| yearbook.json(&[&["search"], words].concat())["suggestion"].clone();
    assert_eq!(suggested(&["title:Rowing regtata -typo"]), "title:Rowing regatta -typo");
    assert_eq!(suggested(&["hopitl regata"]), "hôpital regatta");
    assert_eq!(
        [suggested(&["hopitl", "--to", "2020"]), suggested(&["regatta"]), suggested(&["zzzzzz"])],
        [(); 3].map(|()| json!(null))
    );
}

#[test]
fn pictures_are_found_by_their_alt_text_and_their_pages() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    assert_eq!(found_by(&server, "dawn type:image"), ["1.bmp", "2.bmp", "dot.bmp"]);
    assert_eq!(found_by(&server, "regatta type:image").len(), 3);
    assert_eq!(found_by(&server, "university crest type:image")[0], "crest.bmp");
    assert_eq!(found_by(&server, "dawn"), ["lake"]);
    let eight = &yearbook.json(&["search", "dawn type:image"])["results"][0];
    assert_eq!(
        [&eight["title"], &eight["timestamp"], &eight["shown_on"]["url"]],
        ["Eight at dawn", "20190601120000", &at("lake")]
    );
    assert_eq!(eight["pixels"], json!([100, 100]));
    assert_eq!(yearbook.json(&["search", "dawn"])["results"][0]["thumbnail"]["url"], at("1.bmp"));
}

#[test]
fn a_picture_is_dated_by_the_words_of_its_page_and_follows_a_changed_query() {
    let page = |alt, id| Reply::html(format!("<img src=/p?id={id} alt={alt}><a href=/d?id={id}>more</a>"));
    let yearbook = Yearbook::new();
    let years = [("2020", "tiger", 1), ("2021", "tiger", 1), ("2022", "lynx", 1), ("2023", "lynx", 2)];
    let records = years.map(|(year, alt, id)| {
        let shown = response(&at(&format!("p?id={id}")), &format!("{year}-06-02"), &picture(70, id));
        [response(&at("zoo"), &format!("{year}-06-01"), &page(alt, id)), shown].concat()
    });
    yearbook.import(&records);
    let tiger = &yearbook.json(&["search", "tiger", "type:image", "--removed"])["results"];
    assert_eq!(["timestamp", "went"].map(|name| column(tiger, name).concat()), ["20210602120000", "20220601120000"]);
    assert_eq!(yearbook.found(&["lynx type:image", "--added", "--to", "2022"]), [at("p?id=1")]);
    assert_eq!(yearbook.found(&["lynx type:image year:2020"]), [""; 0]);
    assert_eq!(yearbook.found(&["lynx type:image year:2023", "-url:1", "--sort", "newest"])[0], at("p?id=2"));
    assert_eq!([1, 2].map(|id| yearbook.found(&[&format!("links:campus.test/d?id={id}"), "year:2023"]).len()), [0, 1]);
}

#[test]
fn no_query_is_an_error() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let (deep, long) = ("-(".repeat(400), "regatta+".repeat(2000));
    for query in [
        "%00%ff%fe",
        "*",
        "-",
        "OR",
        "%22",
        "year:99999",
        "year:2021-2019",
        "host:",
        "links:/",
        "a*+b*+-c*",
        "x&q=y",
        &deep,
        &long,
    ] {
        for page in ["/search", "/api/search"] {
            assert_eq!(
                server.get(&format!("{page}?q={query}&page=18446744073709551615")).status,
                200,
                "{page} {query}"
            );
        }
    }
    assert!(server.get(&format!("/search?q={long}")).text().contains("Only the first 1000 characters"));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_shows_each_type_in_its_own_way_and_narrows_by_a_click() {
    let yearbook = campus();
    let (server, browser) = (yearbook.serve(&[]), Browser::start());
    browser.open(&format!("{}/search?q=regtata", server.origin));
    browser.click(".suggestion a");
    browser.expect("document.querySelector('.thumbnail img').naturalWidth == 100");
    browser.evaluate("document.querySelector('audio').preload = 'auto'");
    browser.expect("document.querySelector('audio').duration == 1");
    browser.expect("!!document.querySelector('a[rel~=external][href=\"http://campus.test/lake\"]')");

    browser.click("#facets a[href$='year%3A2020']");
    browser.expect("document.querySelectorAll('.results > li').length == 2");
    browser.click("#facets a[aria-label^=Remove]");
    browser.click(".tabs a");
    browser.expect("[...document.querySelectorAll('.pictures img')].map(picture => picture.naturalWidth).sort().join() == '100,110,2'");
    browser.click(".tabs a");
    browser.click("option[value=removed]");
    browser.click(".options button");
    browser.expect("document.querySelector('.results').innerText.includes('gone by 1 June 2021') && document.querySelectorAll('.results > li').length == 1");
}
