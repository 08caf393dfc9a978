//! DataTables, which POSTs for each page of rows and numbers its requests.

use std::collections::HashMap;

use serde_json::json;

use super::{replay, retire, site_with_packages};
use crate::custody::peers::pywb_with;
use crate::rendering::crawl;
use crate::support::browser::Browser;
use crate::support::client::request;
use crate::support::{Reply, Yearbook};

const STAFF: [&str; 8] =
    ["Abbott", "Baptiste", "Castellano", "Dunmore", "Eriksen", "Fairweather", "Gallagher", "Hollis"];
const PAGE: &str = "<!doctype html><title>Staff</title><h1>Staff</h1>
    <table id=staff><thead><tr><th>Name<th>Room</thead></table>
    <script src=/node_modules/datatables.net/js/dataTables.min.js></script>
    <script>new DataTable('#staff', {serverSide: true, pageLength: 2, ajax: {url: '/rows', type: 'POST'}})</script>";

#[test]
#[ignore = "needs chromium, firefox-esr, their drivers, the helper, pywb, nginx and npm ci"]
fn every_page_of_rows_is_found_and_shows_in_any_order() {
    let (site, yearbook) = (site_with_packages(), Yearbook::new());
    site.page("/", PAGE).route("/rows*", |hit| {
        let form: HashMap<_, _> = url::form_urlencoded::parse(&hit.body).collect();
        let [Some(draw), Some(start), Some(length)] =
            ["draw", "start", "length"].map(|name| form.get(name)?.parse::<usize>().ok())
        else {
            return Reply::html("POST only").status(405);
        };
        let rows = STAFF.iter().zip(101..).skip(start).take(length);
        let (rows, count) = (Vec::from_iter(rows), STAFF.len());
        let answer = json!({"draw": draw, "recordsTotal": count, "recordsFiltered": count, "data": rows});
        Reply::new("application/json", answer.to_string())
    });
    crawl(&yearbook, &site);
    site.forget_hits();
    crawl(&yearbook, &site);
    STAFF.iter().for_each(|name| assert_eq!(yearbook.found(&[name]), [site.url("/")], "{name}"));
    yearbook.ok(&["verify"]);

    // The second crawl stored revisits, which pywb must follow in the archive's own files.
    let posts = Vec::from_iter(site.hits().into_iter().filter(|hit| hit.method == "POST"));
    let revisits =
        yearbook.records().iter().filter(|own| own.kind() == "revisit" && own.url().contains("/rows")).count();
    assert!(posts.len() >= STAFF.len() / 2 && revisits >= STAFF.len() / 2, "{} {revisits}", posts.len());
    let pywb = pywb_with(&yearbook.warcs());
    for hit in posts {
        let (url, headers) = (site.url(&hit.target), [("Content-Type", &*hit.headers["content-type"])]);
        let answer = request("POST", &format!("{}/2999id_/{url}", pywb.collection), &headers, &hit.body);
        assert_eq!(answer.text(), request("POST", &url, &headers, &hit.body).text());
    }
    drop(pywb);

    let read = |browser: &Browser| {
        browser.sees("#staff tbody", "Abbott 101 Baptiste 102");
        for page in [3, 1, 2, 0] {
            browser.click(&format!("button[data-dt-idx='{page}']"));
            browser.sees("#staff tbody", STAFF[2 * page]);
        }
    };
    retire(&yearbook, &site, read);
    replay(&yearbook, site, |browser| {
        read(browser);
        browser.top().sees("#resources summary", "approximate");
    });
}
