//! A search that matches much of the archive has the same first results, and estimates its counts.

use serde_json::Value;

use super::answer;
use crate::support::program::column;
use crate::support::warcs::{record, response};
use crate::support::{Reply, Yearbook};

const PAGES: usize = 28_000;
const SEEDS: usize = 12;

fn count(found: &Value, facet: &str, value: &str) -> Option<f64> {
    found["facets"][facet].as_array().unwrap().iter().find(|own| own["value"] == value)?["count"].as_f64()
}

#[track_caller]
fn assert_near(estimate: Option<f64>, truth: usize) {
    assert!((estimate.unwrap() / truth as f64 - 1.0).abs() < 0.06, "{estimate:?} for {truth}");
}

#[test]
fn a_broad_search_ranks_as_a_whole_one_and_estimates_only_what_may_be_seen() {
    let yearbook = Yearbook::new();
    // A quarter are on another host, as copies of the page before. A few have the word often, and a few are older.
    let page = |n: usize| {
        let (host, own) = if n % 4 == 3 { ("mirror", n - 1) } else { ("campus", n) };
        let text = format!("{}{}{own}", "term ".repeat(if own % 1000 == 2 { 9 } else { 1 }), "x ".repeat(own % 37));
        let day = if n.is_multiple_of(500) { "2015-06-01" } else { "2020-06-01" };
        response(&format!("http://{host}.test/{n}"), day, &Reply::new("text/plain", text))
    };
    // Some have since become seeds, with the same text.
    let hops = |n: usize, (year, hops)| {
        let (date, fields) = (format!("{year}-06-01T12:00:00Z"), format!("Yearbook-Hops: {hops}\r\n"));
        let reply = Reply::new("text/plain", format!("seed {n}"));
        record("response", &format!("http://campus.test/seed/{n}"), &date, &fields, &reply.to_bytes())
    };
    let seeds = [(2019, 6), (2020, 0)].into_iter().flat_map(|own| (0..SEEDS).map(move |n| hops(n, own)));
    Vec::from_iter((0..PAGES).map(page).chain(seeds)).chunks(5000).for_each(|records| yearbook.import(records));
    let server = yearbook.serve(&[]);

    let (found, whole) = (answer(&server, "term", ""), yearbook.json(&["search", "term", "--limit", "501"]));
    assert_eq!((&found["estimated"], &whole["estimated"]), (&true.into(), &Value::Null));
    assert_eq!(whole["total"], PAGES * 3 / 4);
    assert_near(found["total"].as_f64(), PAGES * 3 / 4);
    assert_near(count(&found, "host", "mirror.test"), PAGES / 4);
    let second = answer(&server, "term", "&page=2");
    for name in ["url", "copies"] {
        let first_pages = [column(&found["results"], name), column(&second["results"], name)].concat();
        assert_eq!(first_pages, column(&whole["results"], name)[..40]);
    }

    let by_nearness = answer(&server, "type:text", "");
    assert_eq!(by_nearness["estimated"], true);
    assert!(column(&by_nearness["results"], "url")[..SEEDS].iter().all(|url| url.contains("/seed/")));

    let older = answer(&server, "term", "&to=2015");
    assert_eq!((&older["total"], &older["estimated"]), (&(PAGES / 500).into(), &Value::Null));

    yearbook.ok(&["hide", "mirror.test/*", "--reason", "asked"]);
    let found = answer(&server, "term", "");
    assert_eq!((&found["estimated"], count(&found, "host", "mirror.test")), (&true.into(), None));
    assert!(!found.to_string().contains("mirror"));
}
