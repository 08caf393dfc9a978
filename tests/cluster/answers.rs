//! What only the cluster's own spans and counts decide.

use serde_json::Value;

use super::{pages, settings, total, url};
use crate::support::opensearch::OpenSearch;
use crate::support::program::column;
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook, prose};

#[track_caller]
fn is_about(count: &Value, expected: u64) {
    assert!(count.as_u64().unwrap().abs_diff(expected) <= expected / 200, "{count} is not about {expected}");
}

pub fn a_broad_search_is_counted_by_the_cluster_within_the_reader_s_sight(cluster: &OpenSearch) {
    let yearbook = Yearbook::with(&settings(&[&cluster.urls[0]], "broad"));
    let best = response("http://h0.campus.test/best", "2020-06-01", &Reply::html("<title>Campus</title>campus"));
    let records = [pages(0..6000, "2019-06-01"), pages(0..3000, "2020-06-01"), vec![best]].concat();
    yearbook.file("all.warc", records.concat());
    assert!(yearbook.command(&["import", "all.warc"]).status().unwrap().success());

    let found = yearbook.json(&["search", "campus"]);
    assert_eq!((&found["engine"], &found["estimated"]), (&"opensearch".into(), &true.into()));
    assert_eq!(found["results"][0]["url"], "http://h0.campus.test/best");
    is_about(&found["total"], 6001);
    assert_eq!(column(&found["facets"]["year"], "value"), ["2020", "2019"]);
    is_about(&found["facets"]["year"][0]["count"], 3001);
    assert_eq!(column(&found["facets"]["host"], "value").len(), 3);
    is_about(&found["facets"]["host"][2]["count"], 2000);
    is_about(&yearbook.json(&["search", "campus", "--from", "2020-02"])["total"], 3001);
    assert_eq!(total(&yearbook, "opensearch", &["campus", "--sort", "newest"]), 6001);
    let paged = [1, 2].map(|page| yearbook.found(&["campus", "--limit", "250", "--page", &page.to_string()])).concat();
    // The cluster picks the pages of the first, and names every match for the second.
    assert_eq!(paged, yearbook.found(&["campus", "--limit", "600"])[..500]);

    // The cluster is told of none of these.
    yearbook.ok(&["hide", "h1.campus.test/*", "--reason", "asked"]);
    yearbook.ok(&["hide", "h0.campus.test/best", "--reason", "asked"]);
    yearbook.ok(&["hide", &url(0), "--from", "2020", "--reason", "asked"]);
    let found = yearbook.json(&["search", "campus"]);
    assert!(
        found["estimated"] == true && !found.to_string().contains("h1.") && !found.to_string().contains("best"),
        "{found}"
    );
    is_about(&found["total"], 4000);

    yearbook.configure(&(settings(&[&cluster.urls[0]], "broad") + "[access]\nreaders = 'anyone'"));
    let server = yearbook.serve(&[]);
    let ask = || serde_json::from_slice::<Value>(&server.get("/api/search?q=campus").body).unwrap();
    assert!(ask()["total"] == 0 && !ask().to_string().contains("campus.test"), "{}", ask());
    yearbook.ok(&["release", "h2.campus.test", "--reason", "public"]);
    assert_eq!(
        (column(&ask()["facets"]["host"], "value"), &ask()["engine"]),
        (vec!["h2.campus.test".into()], &"opensearch".into())
    );
    is_about(&ask()["total"], 2000);
    server.get("/search?q=campus").says(&["About "]);

    drop(server);
    let mut rules: Value = serde_json::from_str(&yearbook.read("custody/rules.json")).unwrap();
    rules["intranets"] = serde_json::json!({ "h0.campus.test": false });
    yearbook.write("custody/rules.json", rules.to_string());
    let token = format!("Bearer {}", yearbook.ok(&["token", "add", "reader"]).trim());
    let found = yearbook.serve(&[]).get_with("/api/search?q=campus", &[("Authorization", &token)]).text();
    assert!(found.contains("opensearch") && !found.contains("h0."), "{found}");
    is_about(&serde_json::from_str::<Value>(&found).unwrap()["total"], 2000);

    // Imports are in the collection with no name.
    for (department, is_seen) in [(r#"{"restricted": true}"#, false), (r#"{"readers": ["token:reader"]}"#, true)] {
        rules["departments"] = serde_json::json!({ "": serde_json::from_str::<Value>(department).unwrap() });
        yearbook.write("custody/rules.json", rules.to_string());
        let found = yearbook.serve(&[]).get_with("/api/search?q=campus", &[("Authorization", &token)]).text();
        assert_eq!([found.contains("h0."), !found.contains("\"total\":0")], [is_seen; 2], "{found}");
    }
}

pub fn a_marked_outage_is_not_found_and_ends_no_page(cluster: &OpenSearch) {
    let yearbook = Yearbook::with(&settings(&[&cluster.urls[0]], "outage"));
    let notices = (0..9).map(|number| response(&url(number), "2020-06-01", &Reply::html("We are upgrading")));
    yearbook.import(&[pages(0..9, "2019-06-01"), notices.collect()].concat());
    let searches = [&["upgrading"][..], &["even", "--removed"]];
    let totals = || searches.map(|words| total(&yearbook, "opensearch", words).min(1));
    assert_eq!(totals(), [1, 1]);
    yearbook.ok(&["outage", "add", "*.campus.test", "--from", "2020", "--reason", "upgrade"]);
    assert_eq!(totals(), [0, 0]);
    assert_eq!(total(&yearbook, "opensearch", &["even"]), 5);
}

pub fn a_broad_search_counts_no_variant_and_no_card(cluster: &OpenSearch) {
    let yearbook = Yearbook::with(&settings(&[&cluster.urls[0]], "variants"));
    let with_its_others = |number: u64| {
        let (url, text) = (url(number), format!("<p>campus {}", prose(number)));
        let variant = format!("<title>Print</title><link rel=canonical href={url}>{text}");
        [("", text.clone()), ("?print=1", variant), ("/embed/", format!("<div class=wp-embed>{text} in short"))]
            .map(|(ending, page)| response(&format!("{url}{ending}"), "2019-06-01", &Reply::html(page)))
    };
    yearbook.file("all.warc", (0..2000).flat_map(with_its_others).collect::<Vec<_>>().concat());
    assert!(yearbook.command(&["import", "all.warc"]).status().unwrap().success());
    let found = yearbook.json(&["search", "campus"]);
    assert_eq!((&found["engine"], &found["estimated"]), (&"opensearch".into(), &true.into()));
    is_about(&found["total"], 2000);
    assert!(
        column(&found["results"], "url")
            .iter()
            .all(|url| url.ends_with(|c: char| c.is_ascii_digit()) && !url.contains('?'))
    );
    assert_eq!(total(&yearbook, "opensearch", &["campus", "--sort", "newest"]), 2000);
    let trend = yearbook.serve(&[]).get("/trends.csv?q=campus").text();
    is_about(&trend.lines().nth(1).unwrap().split(',').nth(2).unwrap().parse().unwrap(), 2000);
}
