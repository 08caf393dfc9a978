//! Sending, through all that can go wrong on the way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{pages, settings, total, url};
use crate::support::client::request;
use crate::support::opensearch::OpenSearch;
use crate::support::site::Hit;
use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook};

fn forward(node: &str, hit: &Hit, body: &[u8]) -> Reply {
    let answer = request(&hit.method, &format!("{node}{}", hit.target), &[("Content-Type", "application/json")], body);
    Reply::new("application/json", answer.body).status(answer.status)
}

fn count(cluster: &OpenSearch, index: &str, relation: &str) -> u64 {
    cluster.ask("GET", &format!("/{index}/_count?q=relation:{relation}"))["count"].as_u64().unwrap_or_default()
}

fn lag(yearbook: &Yearbook) -> Value {
    yearbook.json(&["status"])["cluster"].take()
}

pub fn it_gets_through_tls_a_password_a_limit_of_size_and_refusals(cluster: &OpenSearch) {
    let ((proxy, certificate), node, turn) = (Site::secure(1), cluster.urls[0].clone(), AtomicUsize::new(0));
    proxy.route("/*", move |hit| {
        let is_bulk = hit.target.contains("_bulk");
        match (is_bulk && hit.body.len() <= 20_000).then(|| turn.fetch_add(1, SeqCst)) {
            // `archive:secret`
            _ if hit.headers.get("authorization").is_none_or(|sent| sent != "Basic YXJjaGl2ZTpzZWNyZXQ=") => {
                Reply::html("").status(401)
            }
            None if is_bulk => Reply::html("Too large").status(413),
            Some(0 | 1) => Reply::html("Busy").status(429),
            // The first item is refused and the others are taken, under a status of 200.
            Some(2) => {
                let reply = forward(&node, hit, hit.body.splitn(3, |&byte| byte == b'\n').last().unwrap());
                let mut answer: Value = serde_json::from_slice(&reply.body).unwrap();
                answer["items"]
                    .as_array_mut()
                    .unwrap()
                    .insert(0, json!({"index": {"status": 429, "error": {"reason": "busy"}}}));
                Reply::new("application/json", answer.to_string())
            }
            // It is taken, and the answer is lost.
            Some(3) => (forward(&node, hit, &hit.body), Reply::raw(|_| Ok(()))).1,
            _ => forward(&node, hit, &hit.body),
        }
    });
    let with = |trust: &str, password: &str| {
        format!("{trust}\n{}username = 'archive'\npassword = '{password}'", settings(&[&proxy.origin], "guarded"))
    };
    let yearbook = Yearbook::with(&with("", "secret"));
    yearbook.write("authority.pem", certificate);
    yearbook.import(&pages(0..100, "2019-06-01"));
    assert!(yearbook.ok(&["status"]).contains("certificate") && proxy.hits().is_empty());
    yearbook.configure(&with("ca_file = 'authority.pem'", "wrong"));
    yearbook.fails(&["rebuild"], 0, "check username and password");
    yearbook.configure(&with("ca_file = 'authority.pem'", "secret"));
    yearbook.ok(&["rebuild"]);
    assert_eq!((total(&yearbook, "opensearch", &["even"]), count(cluster, "guarded", "version")), (50, 100));

    proxy.forget_hits();
    yearbook.import(&pages(0..10, "2019-07-01"));
    yearbook.ok(&["rebuild"]);
    let sent: String = proxy.hits().iter().map(|hit| String::from_utf8_lossy(&hit.body).into_owned()).collect();
    assert_eq!(
        (sent.matches("\"span\"").count(), sent.matches("\"body\"").count()),
        (10, 0),
        "only what changed is sent"
    );
}

pub fn an_outage_only_delays_it_and_an_erasure_reaches_its_disks(cluster: &OpenSearch) {
    const SECRET: &str = "xqzjvkwpfhgbm";
    let (proxy, node) = (Site::new(), cluster.urls[0].clone());
    proxy.route("/*", move |hit| forward(&node, hit, &hit.body));
    let yearbook = Yearbook::with(&settings(&[&proxy.origin], "delayed"));
    yearbook
        .import(&[pages(0..10, "2019-06-01"), vec![response(&url(99), "2019-06-01", &Reply::html(SECRET))]].concat());
    assert!(total(&yearbook, "opensearch", &[SECRET]) == 1 && cluster.has_on_disk(SECRET));

    proxy.set_down(true);
    assert_eq!(total(&yearbook, "tantivy", &["even"]), 5);
    yearbook.import(&pages(10..14, "2019-06-01"));
    yearbook.fails(&["erase", &url(99), "--reason", "asked", "--yes"], 1, "not finished in the search cluster");
    let status = yearbook.ok(&["status"]);
    assert!(status.contains("5 versions behind") && status.contains("may still hold what was erased"), "{status}");
    assert_eq!([SECRET, "even"].map(|word| total(&yearbook, "tantivy", &[word])), [0, 7]);

    let server = yearbook.serve(&[]);
    assert_eq!(["cluster_lag_versions", "cluster_failing"].map(|name| server.metric(name)), [Some(5), Some(1)]);
    proxy.set_down(false);
    cluster.until("it has caught up", || lag(&yearbook)["fault"].is_null());
    assert_eq!([&lag(&yearbook)["versions"], &lag(&yearbook)["holds_erased"]], [&json!(0), &json!(false)]);
    assert_eq!([SECRET, "even"].map(|word| total(&yearbook, "opensearch", &[word])), [0, 7]);
    assert!(!cluster.has_on_disk(SECRET));
}

pub fn a_lost_index_is_filled_again_and_another_archive_s_is_left_alone(cluster: &OpenSearch) {
    let [yearbook, other] = [(); 2].map(|()| Yearbook::with(&settings(&[&cluster.urls[0]], "shared")));
    yearbook.import(&pages(0..10, "2019-06-01"));
    other.import(&pages(0..2, "2019-06-01"));
    assert!(other.ok(&["status"]).contains("was not made from this data folder"));
    assert_eq!([total(&other, "tantivy", &["campus"]), total(&yearbook, "opensearch", &["campus"])], [2, 10]);

    cluster.ask("DELETE", "/shared-*");
    assert_eq!(total(&yearbook, "tantivy", &["campus"]), 10);
    yearbook.import(&pages(10..11, "2019-06-01"));
    assert_eq!(total(&yearbook, "opensearch", &["campus"]), 11);

    let address = format!("{}/shared/_delete_by_query?refresh=true", cluster.urls[0]);
    request("POST", &address, &[("Content-Type", "application/json")], r#"{"query": {"match": {"body": "odd"}}}"#);
    yearbook.fails(&["rebuild"], 0, "will be filled again");
    assert_eq!(total(&yearbook, "tantivy", &["odd"]), 5);
    yearbook.ok(&["rebuild"]);
    assert_eq!(total(&yearbook, "opensearch", &["odd"]), 5);

    std::fs::remove_dir_all(yearbook.data.join("index")).unwrap();
    yearbook.ok(&["rebuild"]);
    assert_eq!(total(&yearbook, "opensearch", &["campus"]), 11);
    assert_eq!(cluster.ask("GET", "/shared-*/_alias").as_object().unwrap().len(), 1);

    std::fs::remove_dir_all(&other.data).unwrap();
    assert!(std::process::Command::new("cp").arg("-a").args([&yearbook.data, &other.data]).status().unwrap().success());
    other.fails(&["rebuild"], 0, "was not made from this data folder");
    yearbook.configure(&settings(&[&cluster.urls[0]], "renamed"));
    yearbook.ok(&["rebuild"]);
    assert_eq!([count(cluster, "shared*", "version"), count(cluster, "renamed", "version")], [0, 11]);
    yearbook.configure("");
    yearbook.fails(&["erase", &url(0), "--reason", "asked", "--yes"], 0, "no erasure reaches the index renamed-");
}

pub fn killing_the_sender_and_then_a_node_loses_and_doubles_nothing(cluster: &mut OpenSearch) {
    // A way to the second node that takes small requests, so that the sending takes many.
    let (proxy, node) = (Site::new(), cluster.urls[1].clone());
    let (passed, is_gone) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    let (counter, gone) = (passed.clone(), is_gone.clone());
    proxy.route("/*", move |hit| match hit.body.len() {
        _ if gone.load(SeqCst) => Reply::raw(|_| Ok(())),
        30_000.. => Reply::html("Too large").status(413),
        _ if hit.target.contains("_bulk") => {
            (counter.fetch_add(1, SeqCst), forward(&node, hit, &hit.body).after(100)).1
        }
        _ => forward(&node, hit, &hit.body),
    });
    let yearbook = Yearbook::with(&settings(&[&proxy.origin, &cluster.urls[0]], "killed"));
    yearbook.import(&pages(0..10, "2018-06-01"));
    cluster.until("each shard has a replica", || cluster.ask("GET", "/_cluster/health/killed")["active_shards"] == 4);
    let name = cluster.ask("GET", "/killed/_alias");

    yearbook.file("more.warc", pages(0..3000, "2019-06-01").concat());
    let sender = yearbook.start(&["import", "more.warc"]);
    cluster.until("it is sending", || passed.load(SeqCst) > 4);
    drop(sender);
    assert_eq!(lag(&yearbook)["versions"], 3000);

    let (before, _server) = (passed.load(SeqCst), yearbook.serve(&[]));
    cluster.until("it is sending again", || passed.load(SeqCst) > before + 10);
    drop(cluster.nodes.pop());
    is_gone.store(true, SeqCst);
    assert!(passed.load(SeqCst) < before + 60, "the node was killed before the end");
    cluster.until("it has caught up", || lag(&yearbook)["versions"] == 0 && lag(&yearbook)["fault"].is_null());

    cluster.ask("POST", "/killed/_refresh");
    assert_eq!(["version", "span"].map(|relation| count(cluster, "killed", relation)), [3000, 3000]);
    assert_eq!(cluster.ask("GET", "/killed/_alias"), name, "it was not filled anew");
    assert_eq!(
        [&["campus"][..], &["campus", "--to", "2018"]].map(|words| total(&yearbook, "opensearch", words)),
        [3000, 10]
    );
}
