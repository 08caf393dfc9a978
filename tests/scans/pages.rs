//! A link to a page of a PDF opens the viewer at that page.

use super::{at, capture};
use crate::support::browser::{Browser, Engine, Reader};
use crate::support::scans::{Page, pdf_of};
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, until};

#[test]
#[ignore = "needs Firefox and its driver"]
fn a_pdf_opens_at_the_page_that_its_address_names_even_if_it_was_served_as_a_download() {
    let book = pdf_of(&Vec::from_iter((1..=9).map(|page| Page { text: format!("Page {page}"), picture: None })));
    let download = Reply::new("application/octet-stream", book.clone()).header("Content-Disposition", "attachment");
    let yearbook = Yearbook::new();
    yearbook.import(&[capture("book.pdf", "2019-06-01", &book), response(&at("get"), "2019-06-01", &download)]);
    let server = yearbook.serve(&[]);
    // Chromium's viewer is closed to its driver.
    let browser = Browser::of(Engine::Firefox, Reader::HereAndNow);
    for path in ["book.pdf", "get"] {
        browser.open(&format!("{}/web/2019/{}#page=7", server.origin, at(path)));
        until(path, || browser.replayed().evaluate("document.getElementById('pageNumber')?.value") == "7");
    }
}
