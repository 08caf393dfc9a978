//! A search cluster that refuses a text or fails its searches, as a mock.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::site_of;
use crate::support::{Reply, Site, Yearbook};

fn reply(body: Value) -> Reply {
    Reply::new("application/json", body.to_string())
}

/// It refuses the word "poison" with a status: for the whole request, or else for its item. Also gives its documents.
fn cluster(status: u16, is_of_the_request: bool) -> (Site, Arc<Mutex<BTreeMap<String, String>>>) {
    let (node, documents) = (Site::new(), Arc::new(Mutex::new(BTreeMap::new())));
    let (held, index) = (documents.clone(), Mutex::new(json!({})));
    node.route("/*", move |hit| {
        let (body, mut held) = (String::from_utf8_lossy(&hit.body), held.lock().unwrap());
        let error = json!({"type": "illegal_argument_exception", "reason": "poison"});
        match hit.target.split(['/', '?']).nth(2).unwrap_or_default() {
            "" => {
                index.lock().unwrap()[&hit.target[1..]] = json!({});
                reply(json!({}))
            }
            "_alias" => reply(index.lock().unwrap().clone()),
            "_bulk" if is_of_the_request && body.contains("poison") => reply(json!({"error": error})).status(status),
            "_bulk" => {
                let (mut lines, mut items) = (body.lines(), Vec::new());
                while let Some(action) = lines.next().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
                    let mut item = json!({"status": 200});
                    match action.get("index").map(|target| (target["_id"].to_string(), lines.next().unwrap())) {
                        Some((_, source)) if source.contains("poison") => {
                            item = json!({"status": status, "error": error})
                        }
                        Some((id, source)) => drop(held.insert(id, source.to_owned())),
                        None => drop(held.remove(&action["delete"]["_id"].to_string())),
                    }
                    items.push(json!({"index": item}));
                }
                reply(json!({"items": items}))
            }
            "_search" if body.contains("failing") => {
                reply(json!({"error": {"reason": "scripts are disabled"}})).status(400)
            }
            _ => reply(json!({
                "took": 1, "count": held.len(), "_shards": {"failed": 0}, "_all": {"total": {"docs": {"deleted": 0}}},
            })),
        }
    });
    (node, documents)
}

/// Without the section that the suite adds when it runs against a real cluster.
fn archive_with(node: &Site) -> Yearbook {
    let yearbook = Yearbook::new();
    let settings = yearbook.read("yearbook.toml");
    let own = settings.split("[search]").next().unwrap();
    yearbook.write("yearbook.toml", format!("{own}\n[search]\nopensearch = ['{}']", node.origin));
    yearbook
}

#[test]
fn a_text_that_the_cluster_refuses_is_skipped_and_reported() {
    for (status, is_of_the_request) in [(400, false), (400, true), (413, true)] {
        let (site, (node, documents)) = (site_of(1, 4), cluster(status, is_of_the_request));
        site.page("/1", "poison").page("/3", "wholesome");
        let yearbook = archive_with(&node);
        yearbook.ok(&["crawl", &site.origin]);
        let state = yearbook.json(&["status"])["cluster"].take();
        assert!(state["fault"].is_null() && state["versions"] == 0 && state["answers"] == true, "{state}");
        assert!(documents.lock().unwrap().values().any(|source| source.contains("wholesome")));
        let said = yearbook.ok(&["status"]);
        assert!(
            said.contains("refused 1 text") && said.contains(&format!("{} (status {status}", site.url("/1"))),
            "{said}"
        );

        node.forget_hits();
        yearbook.ok(&["crawl"]);
        assert!(node.hits().iter().all(|hit| !String::from_utf8_lossy(&hit.body).contains("poison")));
        yearbook.ok(&["erase", &site.url("/1"), "--reason", "asked", "--yes"]);
        assert!(!yearbook.ok(&["status"]).contains("refused"));
    }
}

#[test]
fn a_cluster_that_refuses_everything_is_an_error() {
    let (site, (node, _)) = (site_of(1, 2), cluster(400, true));
    node.put("/yearbook/_bulk*", reply(json!({"error": {"reason": "no such pipeline"}})).status(400));
    let yearbook = archive_with(&node);
    yearbook.run(&["crawl", &site.origin]);
    let state = yearbook.json(&["status"])["cluster"].take();
    assert!(state["fault"]["reason"].as_str().unwrap().contains("no such pipeline") && state["refused"] == json!([]));
}

#[test]
fn a_cluster_that_fails_searches_shows_in_status_until_it_answers_one() {
    let (site, (node, _)) = (site_of(1, 2), cluster(400, false));
    site.page("/0", "failing").page("/1", "wholesome");
    let yearbook = archive_with(&node);
    yearbook.ok(&["crawl", &site.origin]);
    assert!(yearbook.ok(&["search", "failing"]).contains(&site.url("/0")));
    let said = yearbook.ok(&["status"]);
    assert!(said.contains("has failed every search since") && said.contains("scripts are disabled"), "{said}");
    yearbook.run(&["search", "wholesome"]);
    assert!(!yearbook.ok(&["status"]).contains("failed every search"));
}
