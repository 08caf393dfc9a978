//! Each way in which a replayed script can post.

use serde_json::json;

use super::{DAY, at, posted};
use crate::support::browser::{Reader, in_each_browser};
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

const PAGE: &str = r#"<form method=post action=/list><input name=page value=1></form><script>
const method = 'POST', headers = {'Content-Type': 'application/json'}, body = '{"page":2}';
const fetched = (...args) => fetch(...args).then(response => response.text());
const sent = body => new Promise(tell => {
    const request = new XMLHttpRequest();
    request.open('post', 'list');
    request.onload = () => tell(request.response);
    request.send(body);
});
const worker = new Worker(URL.createObjectURL(new Blob([
    `fetch(new Request(location.origin + '/list', {method: 'POST', body: new URLSearchParams('page=1')})).then(r => r.text()).then(postMessage)`,
])));
Promise.all([
    fetched('/list', {method, body: new URLSearchParams('page=1')}),
    fetched(new URL('list', location), {method, headers, body}),
    fetched(new Request('/list', {method, headers, body})),
    fetched(new Request('/list', {method, headers, body: '{"page":9}'}), {body}),
    fetched('/upload', {method, body: new FormData(document.forms[0])}),
    sent(new URLSearchParams('page=1')),
    sent(new Blob([body], {type: 'application/json'})),
    new Promise(tell => worker.onmessage = event => tell(event.data)),
]).then(all => window.seen = all.join(' '));
navigator.sendBeacon('/beacon', 'page=1');
</script>"#;

#[test]
#[ignore = "needs Chromium, Firefox and their drivers"]
fn scripts_get_the_answers_to_their_bodies_and_forms_and_beacons_get_none() {
    let yearbook = Yearbook::new();
    let parts = "--b\r\nContent-Disposition: form-data; name=\"page\"\r\n\r\n1\r\n--b--\r\n";
    yearbook.import(&[
        response(&at(""), DAY, &Reply::html(PAGE)),
        posted("list", DAY, "page=1", "one"),
        posted("list", DAY, r#"{"page":2}"#, "two"),
        posted("upload", DAY, parts, "parts"),
    ]);
    let server = yearbook.serve(&[]);

    in_each_browser(Reader::NextYearAbroad, |browser| {
        browser.open(&format!("{}/web/2024/{}", server.origin, at("")));
        browser.replayed().expect("!!window.seen");
        let beacons = "performance.getEntriesByType('resource').filter(entry => entry.name.endsWith('beacon')).length";
        assert_eq!(browser.evaluate(&format!("[seen, {beacons}]")), json!(["one two two two parts one two one", 0]));
        browser.evaluate("document.forms[0].submit()");
        browser.replayed().sees("h1", "Nothing was sent");
    });
}
