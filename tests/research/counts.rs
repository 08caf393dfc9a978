//! A number on a research page is what a reader would count.

use super::rows;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

#[test]
fn a_cloud_counts_every_page_and_occurrence_of_a_word() {
    let page = |number: usize| {
        let repeated = if number < 4 { "<p>Apply by Michaelmas.</p><p>図書館の書図</p>" } else { "" };
        let late = if number == 4 {
            format!("{}<p>Michaelmas, at MICHAELMAS", "<p>1 2 3".repeat(9000))
        } else {
            String::new()
        };
        let text = format!("<html lang=en><h1>Course {number}</h1>{repeated}{late}<footer>Michaelmas term</footer>");
        response(&format!("http://campus.test/{number}"), "2020-01-01", &Reply::html(text))
    };
    // Past the size of the sample, and in several shards.
    for pages in [21, 1100] {
        let yearbook = Yearbook::with("[storage]\nshard_size = '500kB'");
        yearbook.import(&(0..pages).map(page).collect::<Vec<_>>());
        let table = rows(&yearbook.serve(&[]), "/words.csv?host=campus.test");
        for (word, counts) in [("michaelmas,", ",5,6"), ("図書,", ",4,4")] {
            assert!(table.iter().any(|row| row.starts_with(word) && row.ends_with(counts)), "{table:?}");
        }
    }
}

#[test]
fn a_weight_opens_the_pages_that_it_counts() {
    let page = |url: &str, text: &str, target: &str| {
        response(url, "2020-01-01", &Reply::html(format!("<p>{text} <a href=http://{target}/a>here</a>")))
    };
    let yearbook = Yearbook::new();
    yearbook.import(&[
        page("http://www.campus.test/a", "The same", "press.test"),
        page("http://www.campus.test/b", "The same", "www.press.test"),
        page("http://campus.test/c", "Another", "press.test"),
        page("http://campus.test/d", "To a subdomain", "shop.press.test"),
        page("http://law.campus.test/", "From a subdomain", "press.test"),
    ]);
    let server = yearbook.serve(&[]);
    let link = &server.get("/links?host=campus.test").all(r#"href="([^"]*)">3<span"#)[0];
    let list = server.get(link);
    list.says(&["3 pages of campus.test linked to press.test", "includes the subdomains"]);
    assert_eq!(list.all(r#"href="[^"]*campus.test/(\w)""#), ["c", "a", "b"]);
    assert_eq!(rows(&server, &link.replace("/linked", "/linked.csv")).len(), 4);
    yearbook.ok(&["hide", "*.press.test", "--reason", "asked"]);
    server.get(link).says(&["No archived page linked to it"]);
}
