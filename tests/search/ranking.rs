//! Which result comes first.

use super::{at, found_by};
use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook, prose};

#[test]
fn a_word_in_every_menu_does_not_bury_its_page_and_link_text_lifts_one() {
    let menu = "<table><tr><td><a href=/x>Parking</a><br><a href=/y>Parking map</a><td>";
    let page = |path: &str, body: String| {
        response(&at(path), "2019-06-01", &Reply::html(format!("{menu}{body}<footer>Parking</footer>")))
    };
    let mut records: Vec<_> = (0..30)
        .map(|number| page(&format!("n{number}"), format!("News {number}, from <a href=/b>the bursary</a> today")))
        .collect();
    records.push(page("travel", format!("{} There is parking behind the hall. {}", prose(1), prose(2))));
    records.extend(["a", "b", "c"].map(|path| page(path, format!("<title>Bursary {path}</title>"))));
    let yearbook = Yearbook::new();
    yearbook.import(&records);
    let server = yearbook.serve(&[]);
    assert_eq!(found_by(&server, "parking")[0], "travel");
    assert_eq!(found_by(&server, "bursary")[0], "b");
}

#[test]
fn of_two_like_pages_the_one_nearer_a_seed_leads_after_a_rebuild_too() {
    let site = Site::new();
    site.page("/", "<a href=/x/y/near>on</a><a href=/step>on</a>")
        .page("/step", "Another <a href=/far>on</a>")
        .page("/x/y/near", "Timetable one")
        .page("/far", "Timetable two");
    let yearbook = Yearbook::new();
    yearbook.ok(&["crawl", &site.origin]);
    std::fs::remove_dir_all(yearbook.data.join("index")).unwrap();
    yearbook.ok(&["rebuild"]);
    assert_eq!(yearbook.found(&["timetable"]), [site.url("/x/y/near"), site.url("/far")]);
}

#[test]
fn the_version_that_is_about_the_words_speaks_for_its_page() {
    let yearbook = Yearbook::new();
    yearbook.import(&[
        response(&at("a"), "2019-06-01", &Reply::html("<title>Asbestos</title>Asbestos was found.")),
        response(&at("a"), "2020-06-01", &Reply::html("<nav>Asbestos</nav>All is well.")),
    ]);
    assert_eq!(yearbook.json(&["search", "asbestos"])["results"][0]["timestamp"], "20190601120000");
}
