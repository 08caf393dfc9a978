//! The text that Browsertrix stores beside a page.

use super::erasure::holding;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook, prose};

const PAGE: &str = "http://campus.test/courses";
const DATA: &str = "http://campus.test/courses.json";
const SHELL: &str = "<title>Courses</title><body><div id=root></div><script src=app.js></script></body>";

fn note(kind: &str, time: &str, content: &str) -> Vec<u8> {
    record(
        "resource",
        &format!("urn:{kind}:{PAGE}"),
        &format!("2019-06-01T{time}Z"),
        "Content-Type: text/plain\r\n",
        content.as_bytes(),
    )
}

/// The file with the page, and the one with its texts.
fn crawl() -> [Vec<Vec<u8>>; 2] {
    let info = serde_json::json!({ "url": PAGE, "urls": { PAGE: { "status": 200 }, DATA: { "status": 200 } } });
    [
        vec![
            response(DATA, "2019-06-01", &Reply::new("application/json", "[\"zymurgy\"]")),
            response(PAGE, "2019-06-01", &Reply::html(SHELL)),
            note("pageinfo", "12:00:20", &info.to_string()),
        ],
        vec![note("text", "12:00:03", "Loading"), note("textFinal", "12:00:15", "Autumn term\nzymurgy & <brewing>")],
    ]
}

fn imported(files: [Vec<Vec<u8>>; 2]) -> Yearbook {
    let yearbook = Yearbook::new();
    files.iter().for_each(|records| yearbook.import(records));
    yearbook
}

#[test]
fn the_text_of_a_scripted_page_is_found_whichever_file_comes_first() {
    let [pages, texts] = crawl();
    for yearbook in [crawl(), [texts.clone(), pages]].map(imported) {
        yearbook.import(&texts);
        yearbook.ok(&["rebuild"]);
        let found = yearbook.json(&["search", "zymurgy brewing"]);
        assert_eq!([&found["results"][0]["url"], &found["results"][0]["title"]], [PAGE, "Courses"]);
        assert_eq!((yearbook.found(&["loading"]).len(), yearbook.warcs().len()), (0, 3));
        assert_eq!(yearbook.ok(&["get", PAGE]), SHELL);
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn the_text_of_a_url_that_gained_a_slash_belongs_to_its_page() {
    let ([mut pages, texts], folder) = (crawl(), format!("{PAGE}/"));
    pages[1] = response(&folder, "2019-06-01", &Reply::html(SHELL));
    pages.push(response(PAGE, "2019-06-01", &Reply::redirect(&folder)));
    let yearbook = imported([pages, texts]);
    assert_eq!(yearbook.found(&["autumn"]), [folder]);
    yearbook.ok(&["erase", DATA, "--reason", "asked", "--yes"]);
    assert_eq!(holding(&yearbook, "Autumn"), [""; 0]);
}

#[test]
fn a_takedown_of_the_data_hides_the_text_and_an_erasure_of_the_page_removes_it() {
    let yearbook = imported(crawl());
    assert_eq!(yearbook.found(&["autumn"]).len(), 1);
    yearbook.ok(&["hide", DATA, "--reason", "asked"]);
    assert!(yearbook.found(&["autumn"]).is_empty());
    yearbook.ok(&["erase", PAGE, "--reason", "asked", "--yes"]);
    assert_eq!(holding(&yearbook, "Autumn"), [""; 0]);
    yearbook.ok(&["verify"]);
}

#[test]
fn an_erasure_of_the_data_removes_the_text_whatever_came_first() {
    let [mut pages, texts] = crawl();
    let files = [pages.split_off(2), pages, texts];
    // The files by their place, and 3 for the erasure.
    for order in [[0, 1, 2, 3], [3, 0, 1, 2], [1, 2, 0, 3]] {
        let yearbook = Yearbook::new();
        for step in order {
            match files.get(step) {
                Some(records) => yearbook.import(records),
                None => drop(yearbook.ok(&["erase", DATA, "--reason", "asked", "--yes"])),
            }
        }
        assert_eq!(holding(&yearbook, "Autumn"), [""; 0], "{order:?}");
        assert_eq!(yearbook.ok(&["get", PAGE]), SHELL);
        yearbook.ok(&["verify"]);
    }
}

#[test]
fn an_erasure_of_the_data_spares_the_text_of_the_next_visit() {
    let yearbook = imported(crawl());
    let again = record("response", PAGE, "2019-06-01T12:10:00Z", "", &Reply::html(SHELL).to_bytes());
    yearbook.import(&[again, note("text", "12:10:05", "Spring term")]);
    yearbook.ok(&["erase", DATA, "--reason", "asked", "--yes"]);
    let texts = yearbook.records().into_iter().filter(|record| record.url().starts_with("urn:text"));
    assert_eq!(texts.map(|record| record.field("WARC-Date").to_owned()).collect::<Vec<_>>(), ["2019-06-01T12:10:05Z"]);
}

#[test]
fn a_text_that_comes_late_or_shows_private_data_is_not_indexed() {
    let [mut pages, texts] = crawl();
    let late = [pages.clone(), vec![note("text", "13:00:00", "zymurgy")]];
    pages[1] = record(
        "response",
        PAGE,
        "2019-06-01T12:00:00Z",
        "WARC-IP-Address: 93.184.216.34\r\n",
        &Reply::html(SHELL).to_bytes(),
    );
    for files in [late, [pages, texts]] {
        let yearbook = imported(files);
        assert_eq!((yearbook.found(&["zymurgy"]).len(), yearbook.warcs().len()), (0, 2));
    }
}

#[test]
fn the_text_of_a_url_that_redirected_elsewhere_belongs_to_its_target() {
    let ([mut pages, texts], target) = (crawl(), "http://courses.test/list");
    pages[1] = response(target, "2019-06-01", &Reply::html(SHELL));
    pages.push(response(PAGE, "2019-06-01", &Reply::redirect(target)));
    let yearbook = imported([pages, texts]);
    assert_eq!(yearbook.found(&["autumn"]), [target]);
    yearbook.ok(&["erase", target, "--reason", "asked", "--yes"]);
    assert_eq!(holding(&yearbook, "Autumn"), [""; 0]);
}

#[test]
fn one_word_that_a_script_adds_is_found_and_a_cookie_notice_changes_no_page() {
    let (yearbook, url) = (Yearbook::new(), |number: u64| format!("{PAGE}/{number}"));
    let page = |number, day| response(&url(number), day, &Reply::html(format!("<main>{}</main>", prose(number))));
    let text = |number| {
        let text = format!("We use cookies\n{}\n{}", prose(number), if number == 1 { "Zymurgy" } else { "" });
        record("resource", &format!("urn:text:{}", url(number)), "2019-06-01T12:00:03Z", "", text.as_bytes())
    };
    let visits = (1..=3).flat_map(|number| [page(number, "2019-05-01"), page(number, "2019-06-01"), text(number)]);
    yearbook.import(&visits.collect::<Vec<_>>());
    assert_eq!((yearbook.found(&["zymurgy"]), yearbook.found(&["cookies"]).len()), (vec![url(1)], 0));
    let renderings = yearbook.records().into_iter().filter(|record| record.kind() == "conversion");
    assert_eq!(renderings.map(|record| record.url().to_owned()).collect::<Vec<_>>(), [url(1)]);
}
