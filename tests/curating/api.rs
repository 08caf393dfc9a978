//! Curating from a program.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use yearbook_search_ui::app::routes::permissions;
use yearbook_search_ui::http::origin::OriginKind;

use crate::support::client::request;
use crate::support::{Site, Yearbook, until};

#[test]
fn a_program_adds_seeds_crawls_accepts_a_finding_and_captures_a_page() {
    let (site, yearbook) = (Site::new(), Yearbook::new());
    site.page("/", "quartz").page("/news", "feldspar");
    let token = format!("Bearer {}", yearbook.ok(&["token", "add", "cms", "--curator"]).trim());
    let server = yearbook.serve(&[]);
    let call = |method: &str, path: &str, body: Value| {
        let answer =
            request(method, &format!("{}/api/{path}", server.origin), &[("Authorization", &token)], body.to_string());
        (answer.status, serde_json::from_str::<Value>(&answer.text()).unwrap())
    };
    let ended = |(status, started): (u16, Value)| {
        assert_eq!(status, 202, "{started}");
        let report = || call("GET", &format!("crawls/{}", started["id"].as_str().unwrap()), Value::Null).1;
        until("it has ended", || report()["state"] != "unfinished");
        report()
    };
    let seeds = json!([site.url("/"), site.url("/gone scope=page")]);
    let (_, made) = call("POST", "collections/labs/seeds", json!({ "seeds": seeds }));
    assert_eq!(made["seeds"], seeds);
    let report = ended(call("POST", "collections/labs/crawls", Value::Null));
    let (id, finding) = (report["id"].as_str().unwrap(), report["reasons"][0]["id"].as_str().unwrap());
    assert_eq!(call("POST", &format!("findings/{finding}/accept"), json!({ "reason": "closed" })).0, 200);
    assert_eq!(call("GET", &format!("crawls/{id}"), Value::Null).1["verdict"], "good");
    assert_eq!(call("GET", "collections", Value::Null).1["collections"][0]["last_crawl"], id);
    assert_eq!(ended(call("POST", "captures", json!({ "urls": [site.url("/news")] })))["verdict"], "good");
    assert_eq!(yearbook.found(&["feldspar"]), [site.url("/news")]);

    let replacement = json!({ "seeds": [site.url("/")], "revision": made["revision"] });
    assert_eq!(call("PUT", "collections/labs/seeds", replacement.clone()).1["seeds"], json!([site.url("/")]));
    for (method, path, body, status, says) in [
        ("PUT", "collections/labs/seeds", replacement, 400, "changed elsewhere"),
        ("POST", "collections/labs/seeds", json!({ "seeds": ["a.test scope=all"] }), 400, "has the scope"),
        ("POST", "captures", json!({ "url": "a.test" }), 400, "unknown field `url`"),
        ("POST", "captures", json!({ "urls": ["a.test"], "collection": "lab" }), 404, "no collection"),
        ("POST", &format!("crawls/{id}"), json!({ "action": "pause" }), 400, "has ended"),
        ("GET", "crawls/none", Value::Null, 404, "no crawl"),
    ] {
        let answer = call(method, path, body);
        assert!(answer.0 == status && answer.1["error"].as_str().unwrap().contains(says), "{path}: {answer:?}");
    }

    let described = call("GET", "openapi.json", Value::Null).1;
    let others = ["/api/search", "/api/takedowns", "/api/openapi.json"];
    let routes = permissions(OriginKind::Pages).into_iter().map(|(path, _)| path);
    assert_eq!(
        described["paths"].as_object().unwrap().keys().map(String::as_str).collect::<BTreeSet<_>>(),
        routes.filter(|path| path.starts_with("/api/") && !others.contains(path)).collect()
    );
}
