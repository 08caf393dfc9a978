//! Search on a real OpenSearch cluster. One test does all that needs one, since a cluster is slow to start.

mod answers;
mod sending;

use std::process::Command;

use crate::support::opensearch::{OpenSearch, VARIABLE};
use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook, prose};

fn settings(nodes: &[&str], index: &str) -> String {
    format!("[search]\nopensearch = {nodes:?}\nindex = '{index}'\nshards = 2\n")
}

fn url(number: u64) -> String {
    format!("http://h{}.campus.test/{}{number}", number % 3, if number.is_multiple_of(20) { "" } else { "deep/down/" })
}

/// Each has the word `campus`, and every other one `even`.
fn pages(numbers: std::ops::Range<u64>, day: &str) -> Vec<Vec<u8>> {
    let page = |number| Reply::html(format!("campus {} {}", ["even", "odd"][number as usize % 2], prose(number)));
    numbers.map(|number| response(&url(number), day, &page(number))).collect()
}

#[track_caller]
fn total(yearbook: &Yearbook, engine: &str, words: &[&str]) -> u64 {
    let found = yearbook.json(&[&["search"], words].concat());
    assert_eq!(found["engine"], engine, "{words:?}");
    found["total"].as_u64().unwrap()
}

#[test]
#[ignore = "needs conda-forge's opensearch"]
fn a_cluster_of_two_nodes() {
    let mut cluster = OpenSearch::start();
    let suite = Command::new(std::env::current_exe().unwrap())
        .args(["search::", "research::"])
        .env(VARIABLE, &cluster.urls[0])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&suite.stdout);
    assert!(suite.status.success() && said.contains("dated_results_agree_with_a_model ... ok"), "{said}");
    cluster.ask("DELETE", "/tmp*");

    answers::a_broad_search_is_counted_by_the_cluster_within_the_reader_s_sight(&cluster);
    answers::a_broad_search_counts_no_variant_and_no_card(&cluster);
    answers::a_marked_outage_is_not_found_and_ends_no_page(&cluster);
    sending::it_gets_through_tls_a_password_a_limit_of_size_and_refusals(&cluster);
    sending::an_outage_only_delays_it_and_an_erasure_reaches_its_disks(&cluster);
    sending::a_lost_index_is_filled_again_and_another_archive_s_is_left_alone(&cluster);
    sending::killing_the_sender_and_then_a_node_loses_and_doubles_nothing(&mut cluster);
}

#[test]
fn what_is_not_a_cluster_is_named_and_the_shards_answer() {
    let site = Site::new();
    site.page("/*", "Welcome");
    let yearbook = Yearbook::with(&settings(&[&site.origin], "yearbook"));
    yearbook.import(&pages(0..4, "2019-06-01"));
    assert_eq!(total(&yearbook, "tantivy", &["even"]), 2);
    let status = yearbook.ok(&["status"]);
    assert!(
        status.contains("not filled yet, with 4 versions to send") && status.contains("is not OpenSearch's"),
        "{status}"
    );
}

#[test]
fn wrong_settings_are_refused_without_showing_a_password() {
    for (section, saying) in [
        ("opensearch = 'search.campus.test:9200'", "expected an address"),
        ("opensearch = []", "expected an address"),
        ("opensearch = 'https://admin:hunter2@search.campus.test'", "not in the address"),
        ("opensearch = 'http://search.campus.test'\nusername = 'a'\npassword = 'hunter2'", "not sent unencrypted"),
        ("opensearch = 'https://search.campus.test'\npassword = 'hunter2'", "needed together"),
        ("opensearch = 'https://search.campus.test'\nindex = '*'", "lower-case letters"),
    ] {
        let output = Yearbook::with(&format!("[search]\n{section}")).run(&["status"]);
        assert!(output.code == 2 && output.err.contains(saying) && !output.err.contains("hunter2"), "{}", output.err);
    }
}
