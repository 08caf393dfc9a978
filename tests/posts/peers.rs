//! pywb and ReplayWeb.page answer POSTs from our exports, and we answer those that pywb recorded.

use super::custody::three_pages;
use super::{DAY, at, posted, type_of};
use crate::custody::peers::{VIEWED_PAGE, in_replayweb_page, listening, pywb_with, start};
use crate::support::client::request;
use crate::support::warcs::response;
use crate::support::{Reply, Site, Yearbook, until};

/// The bodies that are sent to `/list`, each with its answer.
fn exported() -> (Yearbook, Vec<(String, String)>) {
    let pairs = [1, 2].map(|page| {
        [
            format!("q=caf%C3%A9+%26+bar&columns%5B0%5D%5Bname%5D=&start={page}"),
            format!(
                r#"{{"filter": {{"tags": ["a b", "é*~"], "open": true, "none": null, "text": ""}}, "at": {page}}}"#
            ),
            format!("--b\r\nContent-Disposition: form-data; name=\"part\"\r\n\r\n{page}\r\n--b--\r\n"),
        ]
    });
    let mut cases = Vec::from_iter(pairs.concat().into_iter().zip((0..).map(|number| format!("answer {number}"))));
    let mut records = Vec::from_iter(cases.iter().map(|(body, answer)| posted("list", DAY, body, answer)));
    records.extend([three_pages().concat().concat(), response(&at(""), DAY, &Reply::html("<title>Home</title>home"))]);
    cases.extend([(1, "one"), (2, "two"), (3, "one")].map(|(page, answer)| (format!("page={page}"), answer.into())));
    let yearbook = Yearbook::new();
    yearbook.import(&records);
    ["out.warc.gz", "out.wacz"].iter().for_each(|name| drop(yearbook.ok(&["export", "--output", name])));
    (yearbook, cases)
}

#[test]
#[ignore = "needs pywb"]
fn pywb_answers_each() {
    let (yearbook, cases) = exported();
    for name in ["out.warc.gz", "out.wacz"] {
        let pywb = pywb_with(&[yearbook.path(name)]);
        for (body, expected) in &cases {
            let url = format!("{}/2024id_/{}", pywb.collection, at("list"));
            assert_eq!(
                request("POST", &url, &[("Content-Type", type_of(body))], body).text(),
                *expected,
                "{name} {body}"
            );
        }
    }
}

#[test]
#[ignore = "needs Chromium and ReplayWeb.page"]
fn replayweb_page_answers_each() {
    let (yearbook, cases) = exported();
    for name in ["out.warc.gz", "out.wacz"] {
        let (_site, browser) = in_replayweb_page(&yearbook.path(name));
        browser.expect(&format!("{VIEWED_PAGE}?.title === 'Home'"));
        for (body, expected) in &cases {
            let options =
                serde_json::json!({"method": "POST", "headers": {"Content-Type": type_of(body)}, "body": body});
            let fetch =
                format!("{VIEWED_PAGE}.defaultView.fetch('{}', {options}).then(answer => answer.text())", at("list"));
            assert_eq!(browser.evaluate(&fetch), **expected, "{name} {body}");
        }
    }
}

#[test]
#[ignore = "needs pywb"]
fn what_pywb_recorded_is_answered() {
    let (site, yearbook, bodies) = (Site::new(), Yearbook::new(), ["q=caf%C3%A9&page=1", r#"{"list": {"page": 2}}"#]);
    site.route("/list", |hit| Reply::new("text/plain", &*hit.body));
    assert_eq!(start(&yearbook, "wb-manager", &["init", "web"]).wait().code, 0);
    let (_pywb, port) = listening(&yearbook, "wayback", &["--record", "--live", "-b", "127.0.0.1", "-p"]);
    let send = |prefix: &str, body: &str| {
        request("POST", &format!("{prefix}/{}", site.url("/list")), &[("Content-Type", type_of(body))], body).text()
    };
    assert_eq!(bodies.map(|body| send(&format!("http://127.0.0.1:{port}/web/record/id_"), body)), bodies);
    let server = yearbook.serve(&[]);
    // It writes a little after it has answered.
    until("both are answered", || {
        yearbook.run(&["import", yearbook.path("collections/web/archive").to_str().unwrap()]);
        bodies.map(|body| send(&format!("{}/web/9999xhr_", server.replay_origin()), body)) == bodies
    });
    assert_eq!(site.times_asked("/list"), 2);
}
