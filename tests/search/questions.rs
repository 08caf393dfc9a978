//! Stop words and partial matches.

use super::{answer, at, found_by, near, sorted};
use crate::support::warcs::{archive_of, response};
use crate::support::{Reply, Yearbook, prose};

const DAY: &str = "2020-01-10";

fn page(language: &str, title: &str, words: &str) -> Reply {
    Reply::html(format!("<html lang={language}><meta charset=utf-8><title>{title}</title><p>{words}"))
}

fn campus() -> Yearbook {
    archive_of(&[
        ("permits", DAY, page("en", "Parking permits", "Staff renew parking permits online each autumn.")),
        ("map", DAY, page("en", "Map", "How do I find the parking behind the hall? It is on the map.")),
        ("cards", DAY, page("en", "Library cards", "You can renew a card at the desk on an open day.")),
        ("memorial", DAY, page("en", "Memorial", "The memorial garden is behind the chapel and open to all.")),
        ("war", DAY, page("en", "Remembrance", "The war memorial was built by the students of the college.")),
        (
            "mensa",
            DAY,
            page("de", "Mensa", "Öffnungszeiten: täglich ab elf Uhr. Samstags bleibt unsere Küche geschlossen."),
        ),
        (
            "bourses",
            DAY,
            page("fr", "Bourses", "Chaque université accorde une bourse aux étudiants qui sont inscrits."),
        ),
    ])
}

#[test]
fn stop_words_need_not_match_unless_they_are_quoted_or_all_there_is() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    for (query, expected) in [
        ("How do I renew my parking permit?", &["permits"][..]),
        ("permits for staff", &["permits"]),
        ("Was sind die Öffnungszeiten der Mensa?", &["mensa"]),
        ("Küche der Mensa", &["mensa"]),
        ("qu'est-ce que la bourse de l'université", &["bourses"]),
        ("\"the\" parking", &["map"]),
        ("how do I", &["map"]),
        ("parking -how", &["permits"]),
        ("title:(the map)", &[]),
        // It is a stop word in German.
        ("war memorial", &["war"]),
    ] {
        assert_eq!(found_by(&server, query), expected, "{query}");
    }
    assert!(
        server
            .get("/search?q=where+is+the+map+of+parking")
            .text()
            .contains("find the <mark>parking</mark> behind the hall")
    );
}

#[test]
fn partial_matches_follow_and_name_what_they_lack() {
    let yearbook = campus();
    let server = yearbook.serve(&[]);
    let query = "how do I renew a Parking permit?";
    assert_eq!(answer(&server, query, "")["total"], 1);
    assert_eq!(sorted(near(&server, query, "")), ["cards lacks Parking, permit", "map lacks renew, permit"]);
    assert_eq!(near(&server, "renew parking zeppelin", "")[0], "permits lacks zeppelin");
    assert_eq!(near(&server, "permits bicycle OR scooter", ""), ["permits lacks bicycle OR scooter"]);
    server.get("/search?q=permits+%3Ci%3Ex%3C/i").says(&[
        "matches all the words",
        "lack some of the words",
        "Lacks: i&#62;x&#60;/i",
    ]);
    let printed = yearbook.ok(&["search", "permits", "zeppelin"]);
    assert!(printed.contains("0 pages found") && printed.contains("lacks: zeppelin"), "{printed}");
}

#[test]
fn all_but_plain_words_holds_for_partial_matches_too() {
    let yearbook = campus();
    yearbook.import(&[response("http://law.test/cars", "2022-05-01", &page("en", "Cars", "There is no parking."))]);
    let server = yearbook.serve(&[]);
    let pages = |query: &str, more: &str| {
        sorted(near(&server, query, more).iter().map(|line| line.split(' ').next().unwrap().into()).collect())
    };
    assert_eq!(pages("parking zeppelin", ""), ["cars", "map", "permits"]);
    assert_eq!(pages("parking zeppelin -staff host:campus.test", ""), ["map"]);
    assert_eq!(pages("parking zeppelin title:map", ""), ["map"]);
    assert_eq!(near(&server, "\"open day\" parking", ""), ["cards lacks parking"]);
    assert_eq!(pages("parking zeppelin", "&from=2022"), ["cars"]);
    assert_eq!(pages("parking zeppelin year:2020", ""), ["map", "permits"]);
    for (query, more) in [("parking \"zeppelin\"", ""), ("parking zeppelin", "&change=added"), ("the zeppelin", "")] {
        assert_eq!(pages(query, more), [""; 0], "{query}");
    }
    yearbook.ok(&["hide", &at("map"), "--reason", "asked"]);
    assert_eq!(pages("parking zeppelin", ""), ["cars", "permits"]);
}

#[test]
fn a_partial_match_has_the_dates_of_the_words_that_it_has() {
    let says = |words| page("en", "Notice", words);
    let yearbook = archive_of(&[
        ("notice", "2018-01-10", says("Tuition")),
        ("notice", "2019-01-10", says("Tuition waiver")),
        ("notice", "2020-01-10", says("Tuition waiver deadline")),
        ("notice", "2021-01-10", says("Tuition")),
    ]);
    let server = yearbook.serve(&[]);
    assert_eq!(near(&server, "tuition waiver deadline", ""), [""; 0], "a result is not listed again");
    assert_eq!(near(&server, "tuition waiver deadline", "&on=2019-06-01"), ["notice lacks deadline"]);
    let hit = &answer(&server, "tuition waiver deadline", "&on=2019-06-01")["near"][0];
    assert_eq!((&hit["appeared"], &hit["went"]), (&"20190110120000".into(), &"20210110120000".into()));
}

#[test]
fn partial_matches_only_fill_the_last_page() {
    let yearbook = Yearbook::new();
    let page = |number: u64| {
        let words = format!("lecture {} {}", if number < 25 { "recording" } else { "" }, prose(number));
        response(&at(&number.to_string()), DAY, &Reply::html(words))
    };
    yearbook.import(&(0..60).map(page).collect::<Vec<_>>());
    let server = yearbook.serve(&[]);
    let pages = [1, 2, 3, 4].map(|page| near(&server, "lecture recording", &format!("&page={page}")));
    assert_eq!(pages.each_ref().map(Vec::len), [0, 15, 20, 0]);
    let mut all = sorted(pages.concat());
    all.dedup();
    assert_eq!(all.len(), 35);
    server.get("/search?q=lecture+zeppelin").says(&["Next", "!Previous"]);
    server.get("/search?q=lecture+recording&page=3").says(&["Previous", "Lacks: recording"]);
}

#[test]
fn a_page_with_more_of_a_question_leads_one_with_a_word_in_its_title() {
    let mut pages = vec![
        ("title", DAY, page("en", "Refund", "Refund of deposits")),
        ("answer", DAY, page("en", "Leaving", "Students who withdraw get a refund of their tuition.")),
    ];
    let others = [("a", "They withdraw."), ("b", "Tuition is due."), ("c", "Nothing"), ("d", "More of that")];
    pages.extend(others.map(|(path, words)| (path, DAY, page("en", "Other", words))));
    let yearbook = archive_of(&pages);
    assert_eq!(near(&yearbook.serve(&[]), "tuition refund if I withdraw early", "")[0], "answer lacks early");
}

#[test]
fn a_stop_word_that_carries_the_meaning_decides_the_order() {
    let yearbook = archive_of(&[
        ("a", DAY, page("en", "After you arrive", "When you arrive, register. Those who arrive late must call.")),
        ("b", DAY, page("en", "Before you arrive", "Pack your bags.")),
        ("c", DAY, page("en", "Campus housing", "Campus housing has halls.")),
        ("d", DAY, page("en", "Off-campus housing", "Rent a flat in town.")),
    ]);
    let server = yearbook.serve(&[]);
    assert_eq!(found_by(&server, "before you arrive"), ["b", "a"]);
    assert_eq!(found_by(&server, "off campus housing"), ["d", "c"]);
    server.get("/search?q=before+you+arrive").says(&["need not have these common words: before, you."]);
}
