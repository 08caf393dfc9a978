//! A `Link` header can name the canonical URL, of a page or of a file.

use super::at;
use crate::support::Reply;
use crate::support::warcs::archive_of;

#[test]
fn a_link_header_names_the_canonical_url() {
    let page = |title: &str| Reply::html(format!("<title>{title}</title><p>Tuition is due in two parts each year."));
    let file = Reply::new("text/plain", "Tuition, in short");
    let yearbook = archive_of(&[
        ("study/fees", "2020-01-10", page("Fees")),
        ("?p=1", "2020-01-10", page("Print").header("Link", "</a.css>; rel=preload, </study/fees>; rel=\"Canonical\"")),
        ("study/fees.txt", "2020-01-10", file.clone()),
        ("get?id=1", "2020-01-10", file.header("Link", "<study/fees.txt>; rel=canonical")),
    ]);
    let mut found = yearbook.found(&["tuition"]);
    found.sort();
    assert_eq!(found, [at("study/fees"), at("study/fees.txt")]);
    yearbook.serve(&[]).get("/trends.csv?q=tuition").says(&["2020-01,tuition,2,2,"]);
}
